//! `sqldag render` prints the statements and the command line of one run of a task.

use std::sync::Arc;

use clap::Args;

use super::Outcome;
use super::session::{Session, When, note, parse_when, print, terminal, today};
use crate::airflow::secrets;
use crate::graph::Analysis;
use crate::model::{Error, Period, Result, Variable, Variables, join};
use crate::report::findings;
use crate::rules;
use crate::secret::{MASK, masked_command, masked_sql, masked_words};
use crate::settings::{filled, shell_word};
use crate::sql;

/// Print the statements that the engine gets from a task in one run; the command line goes to stderr
#[derive(Args)]
#[command(after_help = "Example:\n  sqldag render daily.ads.revenue --date 2026-03-02")]
pub struct Render {
    /// A task's id, its script, or a table that it writes
    task: String,
    /// The run day; for an hourly task, also the hour in which the run is scheduled [default: now]
    #[arg(long, value_name = "D[THH]", value_parser = parse_when)]
    date: Option<When>,
}

impl Render {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let analysis = session.work_tree()?;
        let Analysis { project, scripts, graph } = analysis;
        let found = graph.find(&session.name(&self.task), project)?;
        let task = match &found.iter().filter_map(|node| graph.tasks.get(*node)).collect::<Vec<_>>()[..] {
            [task] => *task,
            [] => {
                return Err(Error::new(format!("`{}` is a source, which no task fills", self.task)).help("name a task"));
            }
            several => {
                let help = format!("name one: {}", join(several.iter().take(10).map(|task| task.id), ", "));
                return Err(Error::new(format!("`{}` names {} tasks", self.task, several.len())).help(help));
            }
        };
        let calendar = &project.calendar;
        let launch = project.launch(task.settings());
        let period = match (self.date, task.cadence.is_hourly()) {
            (None, false) => Period::day(today(project)),
            (None, true) => calendar.hour_at(jiff::Timestamp::now()),
            (Some(When(day, None)), false) => Period::day(day),
            (Some(When(day, Some(hour))), true) => calendar.hour(day, hour),
            (Some(When(day, _)), is_hourly) => {
                let help = format!("give `--date {day}{}`", if is_hourly { "T05" } else { "" });
                return Err(Error::new(format!("{} is {}", task.id, task.cadence.as_str())).help(help));
            }
        };
        let script = task.script(scripts);
        let mut launch = script.map_or(launch, |script| script.launch(project));
        let mut spec = task.spec.clone();
        // Every task is given every variable, also one that only another task uses as a secret.
        let secrets = secrets::in_settings(analysis);
        for value in Arc::make_mut(&mut spec.variables).values_mut() {
            if value.text().is_some_and(|text| secrets.contains(text)) {
                *value = Variable::Text(MASK.into());
            }
        }
        for value in Arc::make_mut(&mut spec.settings).env.values_mut().filter(|value| secrets.contains(*value)) {
            *value = MASK.into();
        }
        if let Some(((_, arguments), script)) = launch.program.as_mut().zip(script) {
            *arguments = masked_words(arguments, &script.side_effects.secrets);
        }
        let values: Variables =
            spec.variables.iter().map(|(name, value)| (*name, value.on(period, calendar))).collect();
        let assignment = |(name, value): (&String, &String)| format!("{name}={} ", shell_word(&filled(value, &values)));
        let line = launch.command_line(task.settings(), task.path().unwrap_or_default(), &values);
        note(masked_command(&(join(spec.settings.env.iter().map(assignment), "") + &line)));
        let Some(script) = script else { return Ok(Outcome::Fine) };
        let (unit, _) = script.source.unit(project, &spec, Some(period));
        let context = sql::Context { variables: values.into(), ..unit.context.clone() };
        let entering = launch.database.map(|name| format!("USE `{name}`"));
        print(masked_sql(&unit.file.text, |text| {
            let statements = entering.into_iter().chain(sql::render(text, &context));
            // What a call does without any SQL is shown as a comment, which is no statement.
            let end = |statement: &str| if statement.starts_with("--") && !statement.contains('\n') { "" } else { ";" };
            join(statements.map(|statement| format!("{statement}{}\n", end(&statement))), "\n")
        }))?;
        let reasons = rules::why_it_cannot_run(script);
        if !reasons.is_empty() {
            note(findings::human(&reasons, terminal(&std::io::stderr())).trim_end());
        }
        Ok(Outcome::failed_if(findings::has_error(&reasons)))
    }
}
