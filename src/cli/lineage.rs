//! `sqldag lineage` shows the tables and columns that some files read and write.

use std::path::{Path, PathBuf};

use clap::Args;
use rayon::prelude::*;

use super::session::{Session, print, terminal};
use super::{Format, Outcome};
use crate::compile::{Script, Scripts};
use crate::model::{Dialect, Error, HashMap, HashSet, Name, Namespace, Result, Variable, Variables, join};
use crate::repo::{Snapshot, slashed};
use crate::report::{
    self,
    lineage::{LineageJson, ScriptLineage},
};
use crate::rules;
use crate::script::{Form, ScriptFile};
use crate::settings::{Project, Role, find_root};

/// The tables and columns that scripts read and write; needs no project
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag lineage daily/dwd/orders.sql\n  \
    sqldag lineage bin/load.sh --arg all --arg 2026-03-01\n  \
    sqldag lineage scripts/ --var env=prod --format json")]
pub struct Lineage {
    /// Files of SQL, Jinja, shell, Python or DataX, or folders to search for scripts
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// spark or hive
    #[arg(long, value_parser = parse_dialect)]
    dialect: Option<Dialect>,
    /// Give a variable a value
    #[arg(long = "var", value_name = "K=V", value_parser = parse_variable)]
    variables: Vec<(Name, Variable)>,
    /// Give shell and Python scripts an argument; with none, their arguments count as unknown
    #[arg(long = "arg", value_name = "V", allow_hyphen_values = true)]
    arguments: Vec<String>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

fn parse_dialect(name: &str) -> Result<Dialect, String> {
    serde_json::from_value(name.to_lowercase().into()).map_err(|_| "give spark or hive".into())
}

fn parse_variable(raw: &str) -> Result<(Name, Variable), String> {
    let (name, value) = raw.split_once('=').ok_or("give it as name=value")?;
    Ok((
        Name::from(name.trim_start_matches("hivevar:").trim_start_matches("hiveconf:")),
        Variable::Text(value.to_owned()),
    ))
}

/// Only programs, templates and notebooks name other files.
fn names_others(file: &Path) -> bool {
    let has_marks = |text: String| text.contains("{%") || text.contains("-- MAGIC");
    Form::of(&slashed(file)) != Some(Form::Sql) || std::fs::read_to_string(file).is_ok_and(has_marks)
}

impl Lineage {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let files = self.files(session)?;
        let holds_all = |root: &PathBuf| files.iter().all(|(_, file)| file.starts_with(root));
        let settled = find_root(&session.directory).filter(holds_all);
        let places: Vec<PathBuf> = files.iter().map(|(_, file)| file.clone()).collect();
        let root = settled
            .clone()
            .or_else(|| session.surroundings(&places).filter(|_| places.iter().any(|file| names_others(file))));
        let mut project =
            Project::open(root.as_deref().map_or(Ok(Snapshot::empty(&session.directory)), Snapshot::work_tree)?)?;
        if settled.is_none() {
            project.namespace = Namespace::default();
        }
        project.settings.dialect = self.dialect.unwrap_or(project.settings.dialect);
        let overrides: Variables = self.variables.iter().cloned().collect();
        let project_path = |(raw, file): &(String, PathBuf)| {
            root.as_ref().and_then(|root| file.strip_prefix(root).ok()).map_or(raw.clone(), slashed)
        };
        let is_ours = |file: &(String, PathBuf)| project.is_generated(&project_path(file));
        let files: Vec<(String, PathBuf)> = files.into_iter().filter(|file| !is_ours(file)).collect();
        if files.is_empty() {
            return Err(
                Error::new("these are DAG files that sqldag has generated").help("name the scripts that they run")
            );
        }
        let wanted: Vec<String> = files.iter().map(project_path).collect();
        let mut paths: Vec<&str> = wanted
            .iter()
            .map(String::as_str)
            .chain(project.script_paths().into_iter().filter(|_| settled.is_some()))
            .collect();
        paths.sort_unstable();
        paths.dedup();
        let asked: HashSet<&str> = wanted.iter().map(String::as_str).collect();
        let read = |path: &str| {
            let mut source = ScriptFile::read(&project, path)?;
            if asked.contains(path) {
                source = source.on_its_own(&self.arguments);
            }
            // A file that is asked for lends its tables to the others, whatever the schedule makes of it.
            if asked.contains(path) && matches!(source.role, Role::Unscheduled | Role::Excluded) {
                source.role = Role::Schema;
            }
            Ok(source)
        };
        let scripts = Scripts::compile(&project, &paths, read, &overrides, &session.cache)?;
        let mut by_path: HashMap<&str, Vec<&Script>> = HashMap::default();
        for script in &scripts.all {
            by_path.entry(script.path()).or_default().push(script);
        }
        let shown: Vec<(&str, &Script)> = files
            .iter()
            .zip(&wanted)
            .flat_map(|((raw, _), path)| by_path[path.as_str()].iter().map(|script| (raw.as_str(), *script)))
            .collect();
        let lineages: Vec<ScriptLineage<'_>> = shown
            .par_iter()
            .map(|(path, script)| ScriptLineage::of(path, script, &scripts, self.format == Format::Json))
            .collect();
        let screen = terminal(&std::io::stdout());
        let human = |((_, script), lineage): (&(&str, &Script), &ScriptLineage<'_>)| {
            rules::why_unreadable(script).map_or_else(|| lineage.human(), |error| screen.finding(&error))
        };
        print(match self.format {
            Format::Json => report::json(&LineageJson { scripts: lineages }),
            Format::Human => join(shown.iter().zip(&lineages).map(human), "\n"),
        })?;
        Ok(Outcome::failed_if(shown.iter().any(|(_, script)| script.error().is_some())))
    }

    /// Each file as the user would name it, and where it is.
    fn files(&self, session: &Session) -> Result<Vec<(String, PathBuf)>> {
        let mut files = Vec::new();
        for raw in &self.paths {
            let unreadable = |error| Error::cannot(format!("read {}", raw.display()), error);
            let path = session.path(raw);
            let known = files.len();
            if path.metadata().map_err(unreadable)?.is_dir() {
                let folder = path.canonicalize().map_err(unreadable)?;
                let name = |below: &str| slashed(&raw.join(below)).trim_start_matches("./").to_owned();
                files.extend(
                    Snapshot::work_tree(&folder)?
                        .paths()
                        .filter(|path| Form::of(path).is_some_and(|form| form != Form::DataX))
                        .map(|below| (name(below), folder.join(below))),
                );
            } else {
                let folder = path.parent().unwrap_or(Path::new("/")).canonicalize().map_err(unreadable)?;
                files.push((slashed(raw), folder.join(path.file_name().unwrap_or_default())));
            }
            if files.len() == known {
                return Err(Error::new(format!("there is no *.sql, *.hql or other script in {}", raw.display()))
                    .help("name the files themselves if they end otherwise"));
            }
        }
        let mut seen = HashSet::default();
        files.retain(|(_, file)| seen.insert(file.clone()));
        Ok(files)
    }
}
