//! Reports the edges that a schedule kept by hand lacks, as `compare` finds them.

use super::Context;
use crate::cache::Cache;
use crate::compare::{self, Comparison, Found, Gap, JobGraph, WrongDay};
use crate::model::{Error, Finding, Place, Result, join};
use crate::settings::Project;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    if context.project.settings.compare.raw.is_empty() {
        return Vec::new();
    }
    findings(context).unwrap_or_else(|error| vec![of_error(error, context.project)])
}

fn findings(&Context { project, scripts, graph, .. }: &Context<'_>) -> Result<Vec<Finding>> {
    let found = compare::read_settled(project)?;
    // The tasks of DAG files are in the project's own graph already.
    if found.schedules.is_empty() {
        return Ok(of_comparison(&Comparison::of(Vec::new(), scripts, graph, project)?, project));
    }
    let jobs = JobGraph::of(&found, project, &Cache::default())?;
    let Found { schedules, .. } = found;
    Ok(of_comparison(&Comparison::of(schedules, &jobs.scripts, &jobs.graph, project)?, project))
}

fn of_error(error: Error, project: &Project) -> Finding {
    let setting = project.settings.compare.raw.0.first().map(|glob| glob.place.clone());
    let place = error.place.or(setting).unwrap_or(Place::whole(&project.settings_file));
    Finding::new(place, error.message, error.help.unwrap_or_default())
}

fn of_comparison(comparison: &Comparison<'_>, project: &Project) -> Vec<Finding> {
    let mut findings: Vec<Finding> = comparison.gaps.iter().map(|gap| of_gap(gap, comparison)).collect();
    findings.extend(comparison.wrong_days.iter().map(|wrong| of_wrong_day(wrong, comparison)));
    let errors = comparison.schedules.iter().flat_map(|schedule| schedule.findings.clone());
    findings.extend(errors.map(|error| of_error(error, project)));
    let hopeless = comparison.schedules.iter().flat_map(|schedule| schedule.hopeless_waits.clone());
    findings.extend(hopeless.map(|wait| Finding { is_doubtful: true, ..of_error(wait, project) }));
    if !comparison.has_any_table() {
        let error = Error::new("no table was found in any job of these schedules, so nothing was compared");
        findings.push(of_error(error.help("`sqldag compare` on them says why"), project));
    }
    findings
}

fn of_gap(gap: &Gap, comparison: &Comparison<'_>) -> Finding {
    let writer = &comparison.job(gap.writer).name;
    let reader = &comparison.job(gap.reader).name;
    let cause = match (gap.is_reversed, gap.is_across_flows) {
        (true, _) => "always runs first",
        (_, true) => "only the clock orders the two",
        _ => "does not wait for it",
    };
    let message = format!("the job {reader} reads {}, which {writer} writes, and {cause}", join(&gap.tables, ", "));
    let finding = Finding::new(gap.read.clone(), message, comparison.remedy(gap)).about(&format!("{writer} {reader}"));
    let lacks_a_sensor = gap.writer.0 != gap.reader.0 && gap.is_proved && comparison.is_error(gap);
    Finding {
        is_doubtful: gap.is_across_flows && !lacks_a_sensor || comparison.schedules[gap.reader.0].has_unknown_edges,
        ..finding.label(gap.write.clone(), format!("{writer} writes it here")).task(comparison.task_of_dag(gap.reader))
    }
}

fn of_wrong_day(wrong: &WrongDay, comparison: &Comparison<'_>) -> Finding {
    let (cause, remedy) = comparison.about_day(wrong);
    let finding =
        Finding::new(wrong.read.clone(), format!("the job {cause}"), remedy).task(comparison.task_of_dag(wrong.reader));
    Finding { is_doubtful: !wrong.is_too_early(), ..finding.label(wrong.sensor.clone(), "this is the sensor") }
}
