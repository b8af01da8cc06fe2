//! Any other scheduler's jobs, as rows of `job,command,upstream`.

use indexmap::IndexMap;
use regex_lite::{Captures, Regex};

use super::command::Site;
use super::outline::{FlowStep, StepKind};
use super::{Schedule, Scheduler, placeholder};
use crate::model::{Cadence, DateName, Grain, Result, Variable, built_in_variables};
use crate::repo::table::Table;
use crate::script::folder_of;
use crate::settings::Project;

/// Reads the schedule. A job may have several rows, or several upstream jobs in one.
pub fn read(project: &Project, path: &str) -> Result<Option<Schedule>> {
    let file = project.snapshot.text(path, project.settings.encoding.0)?;
    let Some(table) = Table::find(&file, &[&["job"], &["command"], &["upstream"]]) else { return Ok(None) };
    let reference = Regex::new(r"\$\[[^\]]*\]|(\$?)\{([\w.]+)\}").expect("it is constant");
    let site = Site { project, folder: folder_of(path) };
    let built_in = built_in_variables(Cadence::Daily);
    let date = |found: &Captures<'_>| match found.get(2).map(|name| name.as_str()) {
        Some(name) if let Some(Variable::Date(date)) = built_in.get(&name.into()) => placeholder::date(*date),
        Some(name) if !found[1].is_empty() && DateName::is_data_day(name) => placeholder::from_launch_form(name),
        _ => project.calendar.macros(Grain::Day).read(&found[0]).map_or(found[0].to_owned(), placeholder::date),
    };
    let mut steps: IndexMap<String, FlowStep> = IndexMap::default();
    let mut commands: IndexMap<String, String> = IndexMap::default();
    table.for_each_row(|row| {
        let step =
            steps.entry(row.cell(0).into()).or_insert_with(|| FlowStep::new(row.cell(0), row.place(), StepKind::Pass));
        if !row.cell(1).is_empty() {
            let mut action = site.shell(&reference.replace_all(row.whole_cell(1), date));
            if commands.insert(row.cell(0).into(), row.cell(1).into()).is_some_and(|other| other != row.cell(1)) {
                action.undecided.push("its rows give different commands, and only the last is carried over".into());
            }
            step.kind = StepKind::job(action);
        }
        let upstream = row.cell(2).split([';', ',', '|', ' ', '；', '，']);
        step.after.extend(upstream.filter(|name| !name.is_empty()).map(str::to_owned));
        Ok(())
    })?;
    Ok(Some(Schedule::of(path, Scheduler::Csv, steps.into_values().collect())))
}
