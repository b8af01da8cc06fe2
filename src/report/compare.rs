//! A schedule that is kept by hand, against what its jobs read and write.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::compare::{Comparison, Gap, JobId, Needs, Work, WrongDay};
use crate::compile::Doubt;
use crate::history::{History, State};
use crate::lineage::listed_tables;
use crate::model::{Length, Name, Place, TableName, count, join};
use crate::script::task_id;
use crate::secret::Shown;
use crate::timing::statistics::median;

/// A list that holds no errors is cut after so many lines.
const MAX_LISTED: usize = 10;

#[derive(Serialize, JsonSchema)]
pub struct CompareJson<'a> {
    schedules: Vec<ScheduleJson<'a>>,
    /// Readers whose writer is in another schedule.
    across: Vec<GapJson<'a>>,
    /// Sensors that wait for another day than the job after them reads.
    wrong_days: Vec<WrongDayJson<'a>>,
    /// The scripts that lie beside those of the jobs, and that no job runs.
    idle_scripts: &'a [&'a str],
}

#[derive(Serialize, JsonSchema)]
struct ScheduleJson<'a> {
    path: &'a str,
    /// The schedule's name, if its file holds several.
    name: Option<&'a str>,
    jobs: Vec<JobJson<'a>>,
    /// The edges that are kept by hand.
    edges: Vec<EdgeJson<'a>>,
    missing: Vec<GapJson<'a>>,
    reversed: Vec<GapJson<'a>>,
    needless: Vec<EdgeJson<'a>>,
    depth: Lengths,
    /// The seconds that the longest chain takes, if there is a history.
    seconds: Option<Lengths>,
    /// What is wrong with the schedule itself.
    faults: Vec<String>,
    /// What is in doubt about the schedule, apart from its jobs.
    doubts: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct JobJson<'a> {
    name: &'a str,
    /// The file that declares the job.
    defined_in: &'a str,
    script: Option<&'a str>,
    reads: Vec<&'static str>,
    writes: Vec<&'static str>,
    /// Why some of the job's tables may be unknown.
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct EdgeJson<'a> {
    from: &'a str,
    to: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct GapJson<'a> {
    from: &'a str,
    to: &'a str,
    tables: Vec<&'static str>,
    /// The two jobs are in different flows, so only the clock orders them.
    other_flow: bool,
    help: String,
}

#[derive(Serialize, JsonSchema)]
struct WrongDayJson<'a> {
    job: &'a str,
    table: &'static str,
    /// The day that the sensor names, counted from the run day, so -1 is `ds`.
    awaited_day: i32,
    /// The newest day that the job reads. 0 stands for any after `ds`.
    read_day: i32,
    help: String,
}

#[derive(Serialize, JsonSchema)]
struct Lengths {
    kept: i64,
    inferred: i64,
}

fn lengths(comparison: &Comparison<'_>, index: usize, needs: &Needs, length: impl Fn(usize) -> i64) -> Lengths {
    let (kept, inferred) = comparison.longest_chains(index, needs, length);
    Lengths { kept, inferred }
}

fn does_work(comparison: &Comparison<'_>, id: JobId) -> bool {
    !matches!(comparison.job(id).action.work, Work::Nothing)
}

fn stages(comparison: &Comparison<'_>, index: usize, needs: &Needs) -> Lengths {
    lengths(comparison, index, needs, |job| does_work(comparison, (index, job)).into())
}

/// A job is known to the history by its name, or by its script's task id.
fn seconds(comparison: &Comparison<'_>, index: usize, needs: &Needs, history: &History) -> Option<Lengths> {
    let duration = |job: &crate::compare::Job| {
        let runs = history
            .runs
            .get(&Name::from(&job.name))
            .or_else(|| history.runs.get(&Name::from(&task_id(job.script()?))))?;
        median(
            runs.iter()
                .rev()
                .filter(|run| run.state == State::Success)
                .filter_map(|run| Some(run.end? - run.start))
                .take(7),
        )
    };
    let durations: Vec<Option<i64>> = comparison.schedules[index].jobs.iter().map(duration).collect();
    durations.iter().any(Option::is_some).then(|| lengths(comparison, index, needs, |job| durations[job].unwrap_or(0)))
}

pub fn to_json<'a>(comparison: &'a Comparison<'_>, idle_scripts: &'a [&'a str], history: &History) -> CompareJson<'a> {
    let names = |tables: &mut dyn Iterator<Item = TableName>| {
        tables.map(TableName::as_str).filter(|table| !table.contains("${unknown}")).collect()
    };
    let gap = |gap: &Gap| GapJson {
        from: &comparison.job(gap.writer).name,
        to: &comparison.job(gap.reader).name,
        tables: names(&mut gap.tables.iter().copied()),
        other_flow: gap.is_across_flows,
        help: comparison.remedy(gap),
    };
    let job = |id: JobId| {
        let job = comparison.job(id);
        let script = comparison.script(id);
        let (reads, writes) = script.map(|script| listed_tables(&comparison.scripts.bound(script))).unwrap_or_default();
        let called = || {
            // The tasks of a DAG file share all that it opens, so only the place of a task's SQL tells its script.
            let script = script?;
            let raw = script.unit.file.raw_files().find(|path| *path != script.path());
            if script.source.is_dag_file {
                raw
            } else {
                script.side_effects.files.first().map(|file| file.path.as_str())
            }
        };
        JobJson {
            name: &job.name,
            defined_in: &job.defined_in,
            script: job.script().or_else(called),
            reads: names(&mut reads.into_iter()),
            writes: names(&mut writes.into_iter()),
            error: comparison.doubt(id).map(|doubt| doubt.detail),
        }
    };
    let schedule = |index: usize| {
        let schedule = &comparison.schedules[index];
        let needs = comparison.needs(index);
        let edge =
            |(from, to): &(usize, usize)| EdgeJson { from: &schedule.jobs[*from].name, to: &schedule.jobs[*to].name };
        let within = comparison.gaps_into(index).iter().filter(|gap| gap.writer.0 == index);
        let gaps = |is_reversed: bool| within.clone().filter(|gap| gap.is_reversed == is_reversed).map(gap).collect();
        ScheduleJson {
            path: &schedule.path,
            name: schedule.name.as_deref(),
            jobs: (0..schedule.jobs.len()).map(|at| job((index, at))).collect(),
            edges: schedule.edges.iter().map(edge).collect(),
            missing: gaps(false),
            reversed: gaps(true),
            needless: comparison.needless(index, &needs).iter().map(edge).collect(),
            depth: stages(comparison, index, &needs),
            seconds: seconds(comparison, index, &needs, history),
            faults: schedule.findings.iter().map(ToString::to_string).collect(),
            doubts: &schedule.doubts,
        }
    };
    let wrong_day = |wrong: &WrongDay| WrongDayJson {
        job: &comparison.job(wrong.reader).name,
        table: wrong.table.as_str(),
        awaited_day: wrong.awaited_day,
        read_day: wrong.read_day,
        help: comparison.about_day(wrong).1,
    };
    CompareJson {
        schedules: (0..comparison.schedules.len()).map(schedule).collect(),
        across: comparison.gaps.iter().filter(|gap| gap.writer.0 != gap.reader.0).map(gap).collect(),
        wrong_days: comparison.wrong_days.iter().map(wrong_day).collect(),
        idle_scripts,
    }
}

/// Says how many jobs were read. Sensors, and tasks that certainly touch no table, are not counted.
pub fn understood(comparison: &Comparison<'_>) -> String {
    let jobs: Vec<JobId> = comparison.job_ids().filter(|id| does_work(comparison, *id)).collect();
    let doubts: Vec<Doubt> = jobs.iter().filter_map(|id| comparison.doubt(*id)).collect();
    let opening =
        format!("{} in {} may hold SQL", count(jobs.len(), "job"), count(comparison.schedules.len(), "schedule"));
    super::understood::summary(&opening, jobs.len(), &doubts)
}

struct Section {
    title: &'static str,
    lines: Vec<String>,
    /// A section of errors is listed in full, and any other only up to a limit.
    is_error: bool,
}

fn sections(comparison: &Comparison<'_>, needs: &[Needs], idle_scripts: &[&str]) -> Vec<Section> {
    let gaps = |is_wanted: &dyn Fn(&Gap) -> bool| {
        comparison.gaps.iter().filter(|gap| is_wanted(gap)).map(|gap| explained(comparison, gap)).collect()
    };
    let lacks_a_sensor = |gap: &Gap| gap.writer.0 != gap.reader.0 && comparison.is_error(gap);
    let wrong_day = |wrong: &WrongDay| {
        let (finding, remedy) = comparison.about_day(wrong);
        format!("{finding}\n    to fix:  {remedy}")
    };
    let findings: BTreeSet<String> =
        comparison.schedules.iter().flat_map(|schedule| &schedule.findings).map(ToString::to_string).collect();
    let unread = comparison
        .job_ids()
        .filter_map(|id| Some(format!("{}: {}", comparison.job(id).name, comparison.doubt(id)?.detail)));
    let doubts = comparison.schedules.iter().flat_map(|schedule| schedule.doubts.iter().cloned());
    let mut needless = Vec::new();
    for (index, schedule) in comparison.schedules.iter().enumerate() {
        let line = |(from, to): (usize, usize)| format!("{} → {}", schedule.jobs[from].name, schedule.jobs[to].name);
        needless.extend(comparison.needless(index, &needs[index]).into_iter().map(line));
    }
    let section = |title, lines, is_error| Section { title, lines, is_error };
    let mut sections = vec![
        section(
            "Missing edges: a job can start before its input is written",
            gaps(&|gap| !gap.is_reversed && !gap.is_across_flows),
            true,
        ),
        section("Reversed edges: a job always runs before its input is written", gaps(&|gap| gap.is_reversed), true),
        section(
            "Ordered only by the clock: the writer is in another flow",
            gaps(&|gap| gap.is_across_flows && !lacks_a_sensor(gap)),
            false,
        ),
        section("Faults in the schedule itself", findings.into_iter().collect(), true),
        section("Jobs that could not be read in full", unread.collect(), false),
        section("Needless edges: no table calls for them", needless, false),
        section("Scripts that no job runs", idle_scripts.iter().map(ToString::to_string).collect(), false),
    ];
    // Only DAG files have these sections, so they are named only if there are any.
    let of_dags = [
        section("Missing sensors: a job does not wait for the DAG that writes its input", gaps(&lacks_a_sensor), true),
        section(
            "Sensors that wait for another day than is read",
            comparison.wrong_days.iter().map(wrong_day).collect(),
            true,
        ),
        section("Doubts about a DAG as a whole", doubts.collect(), false),
    ];
    sections.splice(2..2, of_dags.into_iter().filter(|section| !section.lines.is_empty()));
    sections
}

pub fn human(comparison: &Comparison<'_>, idle_scripts: &[&str], history: &History) -> String {
    let needs: Vec<Needs> = (0..comparison.schedules.len()).map(|index| comparison.needs(index)).collect();
    let sections = sections(comparison, &needs, idle_scripts);
    let counts: Vec<Vec<String>> =
        sections.iter().map(|it| vec![it.lines.len().to_string(), it.title.into()]).collect();
    let mut text = format!("{}\n{}\n", understood(comparison), super::table(&counts));
    let mut depths: Vec<(usize, Lengths)> =
        needs.iter().enumerate().map(|(index, needs)| (index, stages(comparison, index, needs))).collect();
    depths.sort_by_key(|(_, depth)| (depth.inferred - depth.kept, -depth.kept));
    for (index, depth) in depths.into_iter().take(5) {
        let schedule = &comparison.schedules[index];
        let name = schedule.name.as_ref().map_or(schedule.path.clone(), |name| format!("{} ({name})", schedule.path));
        let time = seconds(comparison, index, &needs[index], history);
        let time = time.map(|it| format!(" By the history, that is {} and {}.", Length(it.kept), Length(it.inferred)));
        let kept = count(depth.kept as usize, "stage");
        text += &format!("{name} runs in {kept}, and its SQL needs {}.{}\n", depth.inferred, time.unwrap_or_default());
    }
    for Section { title, lines, is_error } in sections.iter().filter(|section| !section.lines.is_empty()) {
        let most = if *is_error { lines.len() } else { MAX_LISTED };
        text += &format!("\n{title}\n{}", join(lines.iter().take(most).map(|line| format!("  {line}\n")), ""));
        if lines.len() > most {
            text += &format!("  and {} more, which `--format json` lists\n", lines.len() - most);
        }
    }
    text
}

fn explained(comparison: &Comparison<'_>, gap: &Gap) -> String {
    let line = |place: &Place| {
        let shown = Shown::of(&[&place.file], &[place.span]).text;
        let raw = shown.lines().nth(place.line() - 1).unwrap_or_default().trim();
        format!("{}:{}  {}", place.path(), place.line(), &raw[..raw.floor_char_boundary(100)])
    };
    format!(
        "{} reads {}, which {} writes\n    written  {}\n    read     {}\n    to fix:  {}",
        comparison.job(gap.reader).name,
        join(&gap.tables, ", "),
        comparison.job(gap.writer).name,
        line(&gap.write),
        line(&gap.read),
        comparison.remedy(gap)
    )
}
