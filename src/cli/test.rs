//! `sqldag test` runs the unit tests on a local Spark.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::session::{Session, print, terminal};
use super::{Outcome, sandbox};
use crate::model::{Error, Result, join};
use crate::report::{self, unit_tests};
use crate::sandbox::{TestResult, UnitTest};
use crate::settings::Project;

/// Run the unit tests of scripts on a local Spark: given rows, and expected rows
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag test\n  \
    sqldag test tests/order_totals.yml\n  \
    sqldag test --format junit > tests.xml")]
pub struct Test {
    /// Test files, or folders of them [default: those that the setting `tests` names]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
    Junit,
}

fn is_yaml(path: &str) -> bool {
    path.ends_with(".yml") || path.ends_with(".yaml")
}

impl Test {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let analysis = session.work_tree()?;
        let paths = self.paths(&analysis.project, session)?;
        let tests: Vec<UnitTest<'_>> =
            paths.iter().map(|path| UnitTest::read(path, analysis)).collect::<Result<_>>()?;
        let results: Vec<TestResult> = sandbox::locally(&analysis.project, |sandbox| {
            tests.iter().enumerate().map(|(number, test)| test.run(number, sandbox)).collect()
        })?;
        print(match self.format {
            Format::Human => unit_tests::human(&results, terminal(&std::io::stdout())),
            Format::Json => report::json(&unit_tests::to_json(&results)),
            Format::Junit => unit_tests::junit(&results),
        })?;
        Ok(Outcome::failed_if(!results.iter().all(TestResult::has_passed)))
    }

    fn paths<'a>(&self, project: &'a Project, session: &Session) -> Result<Vec<&'a str>> {
        let snapshot = &project.snapshot;
        let tests = &project.settings.tests;
        let mut paths = Vec::new();
        for raw in &self.files {
            let whole = session
                .path(raw)
                .canonicalize()
                .map_err(|error| Error::cannot(format!("read {}", raw.display()), error))?;
            let is_meant = |path: &&str| {
                let own = session.root.join(path);
                own == whole || own.starts_with(&whole) && is_yaml(path) && tests.is_match(path)
            };
            let known = paths.len();
            paths.extend(snapshot.paths().filter(is_meant));
            if paths.len() == known {
                let help = "name a YAML file of the project that git does not ignore";
                return Err(Error::new(format!("there is no test in {}", raw.display())).help(help));
            }
        }
        if self.files.is_empty() {
            paths.extend(snapshot.paths().filter(|path| tests.is_match(path) && is_yaml(path)));
        }
        if paths.is_empty() {
            let help = "docs/trying.md shows how to write one";
            return Err(Error::new(format!("there is no test in {}", join(tests.raw.iter(), " or "))).help(help));
        }
        Ok(paths)
    }
}
