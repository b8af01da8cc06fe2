//! `sqldag try` runs tasks in a sandbox, and shows which numbers a change moves.

use clap::Args;

use super::diff::analyse_base;
use super::host::Host;
use super::session::{Session, When, note, parse_when, print, terminal, today, variable};
use super::{Format, Outcome, sandbox};
use crate::graph::Analysis;
use crate::model::{Error, Result};
use crate::net::review::Part;
use crate::repo::Git;
use crate::report;
use crate::report::trial::Summary;
use crate::sandbox::{Fixtures, Request, Site, State, Trial};

/// Run tasks in a sandbox; with --base, run what the change affects on both sides, and compare the data
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag try --base main\n  \
    sqldag try daily.ads.revenue\n  \
    sqldag try --base main --scratch sandbox --date 2026-03-02")]
pub struct Try {
    /// Tasks by their ids, scripts or tables [default: all, or with --base those that the change affects]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// The branch or commit to compare with
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The run day; for hourly tasks, also the hour in which the run is scheduled [default: today, and hour 00]
    #[arg(long, value_name = "D[THH]", value_parser = parse_when)]
    date: Option<When>,
    /// Use the project's own engine: read production, and write only to this database [default: a local Spark]
    #[arg(long, value_name = "DB", value_parser = parse_database)]
    scratch: Option<String>,
    /// Add the result to the review's comment, which needs GITLAB_TOKEN or GITHUB_TOKEN [default: the job's own host]
    #[arg(long, value_enum, value_name = "HOST")]
    post: Option<Option<Host>>,
    /// Show sample rows in the note, in JSON and in CI's log too, though they may be personal data
    #[arg(long)]
    show_rows: bool,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

fn parse_database(raw: &str) -> Result<String, String> {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if raw.split('.').all(is_word) && raw.matches('.').count() < 2 {
        Ok(raw.to_lowercase())
    } else {
        Err("give a database's name, of letters, digits and `_`".to_owned())
    }
}

/// The guard keeps each write within the scratch database, so nothing of value may be there.
fn require_unused(database: &str, Analysis { project, scripts, graph }: &Analysis) -> Result<()> {
    let named = scripts.all.iter().flat_map(|script| &script.outline.tables).copied();
    let declared =
        graph.tasks.iter().flat_map(|task| task.access.read_tables().into_iter().chain(task.access.written_tables()));
    let database = project.table(&format!("{database}.t")).database().unwrap_or(database);
    let user = named.chain(declared).find(|table| table.database() == Some(database));
    let is_default = ["default", "global_temp", &project.settings.default_database.to_lowercase()].contains(&database);
    let reason = match user {
        Some(table) => format!("the project uses {table}"),
        None if is_default => "names without a database lead there".to_owned(),
        None => return Ok(()),
    };
    Err(Error::new(format!("{database} cannot be the scratch database, as {reason}"))
        .help("name one that is only for trying"))
}

impl Try {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let analysis = session.work_tree()?;
        let request = self.request(analysis, session)?;
        let project = &analysis.project;
        let has_fixtures = self.scratch.is_none() && !Fixtures::read(analysis, request.period())?.is_empty();
        let has_work = request.has_work();
        let trial = match &self.scratch {
            _ if !has_work => Trial::default(),
            Some(database) => sandbox::beside_production(project, database, request.period(), |it| request.run(it))?,
            None => sandbox::locally(project, |it| request.run(it))?,
        };
        let summary = Summary {
            trial: &trial,
            base: self.base.as_deref(),
            scratch: self.scratch.as_deref(),
            has_fixtures,
            day: request.day,
            shows_rows: self.show_rows,
        };
        print(match self.format {
            // A job's log is kept, and many can read it.
            Format::Human => Summary { shows_rows: self.show_rows || variable("CI").is_none(), ..summary }
                .human(terminal(&std::io::stdout())),
            Format::Json => report::json(&summary.to_json()),
        })?;
        if let Some(host) = self.post {
            note(host.unwrap_or_else(Host::of_the_job).post(
                &project.settings.name,
                Part::Trial,
                &summary.markdown(),
            )?);
        }
        let has_failed = trial.tasks.iter().any(|task| task.state == State::Failed);
        if has_work && !has_failed && trial.tables.is_empty() && !trial.tasks.iter().any(|task| task.state.has_run()) {
            return Err(
                Error::new("no task could be run, so nothing was tried").help("the reason for each stands above")
            );
        }
        Ok(Outcome::failed_if(has_failed))
    }

    fn request<'a>(&self, analysis: &'a Analysis, session: &'a Session) -> Result<Request<'a>> {
        let Analysis { project, graph, .. } = analysis;
        let mut named = Vec::new();
        for raw in &self.tasks {
            let mut found = graph.find(&session.name(raw), project)?;
            found.retain(|node| *node < graph.tasks.len());
            if found.is_empty() {
                return Err(Error::new(format!("`{raw}` is a source, which no task fills")).help("name a task"));
            }
            named.extend(found);
        }
        let mut base = None;
        if let Some(raw) = &self.base {
            let git = Git::around(&session.root)?;
            base = Some(analyse_base(git.base(raw)?.0, &git, &analysis.project.snapshot, session)?);
            git.all_read()?;
        }
        if let Some(database) = &self.scratch {
            for side in [Some(analysis), base].into_iter().flatten() {
                require_unused(database, side)?;
            }
        }
        let When(day, hour) = self.date.unwrap_or(When(today(project), None));
        let site = if self.scratch.is_some() { Site::Scratch } else { Site::Local };
        Ok(Request { branch: analysis, base, named, day, hour: hour.unwrap_or(0), site })
    }
}
