//! Spells the jobs that are carried over as the entries of `tasks`.

use std::collections::{BTreeMap, BTreeSet};

use super::carry::Lines;
use crate::compare::{Action, Comparison, Draft, JobId};
use crate::model::{Cadence, ClockTime, HashMap, HashSet, Length, TableName, Variable, join};
use crate::report::json_line as quoted;
use crate::script::{Awaited, task_id};

/// What a task runs until the user has given it its command.
const FAILING_COMMAND: &str = "echo 'this job needs a command' >&2; exit 1";

/// One task, for one job or for several that do the same.
pub struct Entry {
    pub jobs: Vec<JobId>,
    pub script: Option<String>,
    pub draft: Draft,
    /// The cadence, if the script's folder would give the task another.
    pub cadence: Option<Cadence>,
    pub not_before: Option<ClockTime>,
    /// The tables that a command reads. It has no script that would tell them.
    pub reads: BTreeSet<TableName>,
    pub writes: BTreeSet<TableName>,
    retries: Option<u32>,
    retry_delay: Option<Length>,
    timeout: Option<Length>,
}

type Field = (&'static str, Option<String>);

impl Entry {
    pub fn new(job: JobId, draft: Draft, action: &Action) -> Self {
        Self {
            jobs: vec![job],
            script: None,
            draft,
            cadence: None,
            not_before: None,
            reads: BTreeSet::new(),
            writes: BTreeSet::new(),
            retries: action.retries,
            retry_delay: action.retry_delay,
            timeout: action.timeout,
        }
    }
}

pub fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_")
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let items = join(items.into_iter().map(|item| quoted(&item.as_ref())), ", ");
    (!items.is_empty()).then(|| format!("[{items}]"))
}

fn mapping(pairs: impl IntoIterator<Item = (impl AsRef<str>, Option<String>)>) -> Option<String> {
    let pairs = join(pairs.into_iter().filter_map(|(key, value)| Some(format!("{}: {}", key.as_ref(), value?))), ", ");
    (!pairs.is_empty()).then(|| format!("{{ {pairs} }}"))
}

fn variable(value: &Variable) -> Option<String> {
    let date = match value {
        Variable::Text(text) => return Some(quoted(text)),
        Variable::Date(date) => date,
    };
    let amount = |amount: i16| (amount != 0).then(|| amount.to_string());
    mapping([
        ("hours", amount(date.hours)),
        ("months", amount(date.months)),
        ("days", amount(date.days)),
        ("start_of", date.start_of.map(|period| period.as_str().into())),
        ("then", (!date.then.is_empty()).then(|| quoted(&date.then))),
        ("format", Some(quoted(&date.format))),
    ])
}

fn lines_of(fields: &[Field]) -> String {
    fields.iter().filter_map(|(key, value)| Some(format!("    {key}: {}\n", value.as_ref()?))).collect()
}

/// All that says what a task does and when, whatever the other tasks are.
pub fn own_fields(entry: &Entry) -> String {
    let draft = &entry.draft;
    let command = draft.command.as_deref().or(entry.script.is_none().then_some(FAILING_COMMAND));
    let exactly = |length: Length| {
        if length.0 % 60 == 0 && length.0 > 0 { format!("{}m", length.0 / 60) } else { format!("{}s", length.0) }
    };
    let named = |tables: &BTreeSet<TableName>| {
        list(tables.iter().map(|table| table.as_str()).filter(|table| !table.contains("${")))
    };
    lines_of(&[
        ("command", command.map(|command| quoted(&command))),
        ("cadence", entry.cadence.map(|cadence| cadence.as_str().into())),
        ("cron", draft.cron.as_ref().map(|cron| quoted(&cron.text))),
        ("not_before", entry.not_before.map(|time| quoted(&time.to_string()))),
        ("engine", mapping([("program", draft.program.as_ref().map(quoted)), ("options", list(&draft.options))])),
        ("args", list(&draft.arguments)),
        ("vars", mapping(draft.variables.iter().map(|(name, value)| (quoted(name), variable(value))))),
        ("fill", list(draft.fill.iter().map(|name| name.as_str()))),
        ("env", mapping(draft.environment.iter().map(|(name, value)| (quoted(name), Some(quoted(value)))))),
        ("folder", draft.folder.as_ref().map(|folder| quoted(&if folder.is_empty() { "." } else { folder }))),
        ("retries", entry.retries.map(|count| count.to_string())),
        ("retry_delay", entry.retry_delay.map(exactly)),
        ("timeout", entry.timeout.map(exactly)),
        ("reads", named(&entry.reads)),
        ("writes", named(&entry.writes)),
    ])
}

/// The id of each entry's task. A script that several run has an instance for each.
fn ids(entries: &[Entry], comparison: &Comparison<'_>) -> Vec<String> {
    let mut users: HashMap<&str, usize> = HashMap::default();
    for path in entries.iter().filter_map(|entry| entry.script.as_deref()) {
        *users.entry(path).or_default() += 1;
    }
    let mut taken: HashMap<String, usize> = HashMap::default();
    let id = |entry: &Entry| {
        let name = plain(&comparison.job(entry.jobs[0]).name);
        let id = match entry.script.as_deref() {
            Some(path) if users[path] > 1 => format!("{}.{name}", task_id(path)),
            Some(path) => return task_id(path).to_string(),
            None => format!("job.{name}"),
        };
        let count = taken.entry(id.clone()).or_default();
        *count += 1;
        if *count == 1 { id } else { format!("{id}-{count}") }
    };
    entries.iter().map(id).collect()
}

/// The jobs of other schedules that one waits for by name. Any other wait is undecided.
fn awaited_by(
    job: JobId,
    comparison: &Comparison<'_>,
    is_live: impl Fn(&JobId) -> bool,
    undecided: &mut Lines,
) -> Vec<JobId> {
    let mut jobs = Vec::new();
    for resolved in comparison.waits_of(job) {
        let awaited = match &resolved.wait.target {
            Awaited::Job { .. } if resolved.is_stale() => "an earlier run of a workflow".into(),
            Awaited::Job { .. } if !resolved.jobs.is_empty() && resolved.jobs.iter().all(&is_live) => {
                jobs.extend(&resolved.jobs);
                continue;
            }
            Awaited::Job { schedule, .. } => {
                format!("the workflow {schedule}, which is not among those that are carried over")
            }
            Awaited::Table(name, _) | Awaited::Files(name) | Awaited::Other(name) => name.clone(),
        };
        let line = format!("it waits for {awaited}: give its source a `sensor`, or the task a `depends_on`");
        undecided.add(&comparison.job(job).name, line);
    }
    jobs
}

pub fn text(
    entries: &[Entry],
    comparison: &Comparison<'_>,
    undecided: &mut Lines,
    remarks: &mut Vec<String>,
) -> String {
    let ids = ids(entries, comparison);
    let id_of: HashMap<JobId, &str> = entries
        .iter()
        .zip(&ids)
        .flat_map(|(entry, id)| entry.jobs.iter().map(move |job| (*job, id.as_str())))
        .collect();
    // These would be taken for DDL, or for parts of other tasks.
    let mut must_be_told_to_run: HashSet<&str> = HashSet::default();
    for script in &comparison.scripts.all {
        must_be_told_to_run.extend(script.side_effects.files.iter().map(|file| file.path.as_str()));
    }
    let mut blind_waits: HashMap<usize, Vec<BTreeSet<usize>>> = HashMap::default();
    let mut text = String::new();
    let mut instances = BTreeMap::<String, Vec<String>>::new();
    for (entry, id) in entries.iter().zip(&ids) {
        let mut earlier = BTreeSet::new();
        let mut previous = BTreeSet::new();
        for &job in &entry.jobs {
            let waits = blind_waits.entry(job.0).or_insert_with(|| comparison.waits_beyond_tables(job.0));
            let own = waits[job.1].iter().map(|other| (job.0, *other));
            let others = awaited_by(job, comparison, |other| id_of.contains_key(other), undecided);
            earlier.extend(own.chain(others).map(|other| id_of[&other]).filter(|other| other != id));
            previous.extend(
                comparison
                    .gaps_of(job)
                    .iter()
                    .filter(|gap| gap.is_reversed)
                    .flat_map(|gap| &gap.tables)
                    .map(|table| table.as_str()),
            );
        }
        for table in &previous {
            remarks.push(format!("{id} runs before the writer of {table}, as in the schedule: if that is a mistake, remove its `reads_previous`"));
        }
        let only_declares =
            comparison.script(entry.jobs[0]).is_some_and(|script| script.outline.only_declares.is_some());
        let must_be_told =
            entry.script.as_deref().is_some_and(|path| only_declares || must_be_told_to_run.contains(path));
        let order = [
            ("depends_on", list(earlier)),
            ("reads_previous", list(previous)),
            ("run", must_be_told.then(|| "true".into())),
        ];
        let fields = own_fields(entry) + &lines_of(&order);
        if !fields.is_empty() {
            text += &format!("  {}:\n{fields}", quoted(id));
        }
        if let Some(base) = entry.script.as_deref().map(task_id).filter(|base| base.len() < id.len()) {
            instances.entry(base.to_string()).or_default().push(format!("{}: {{}}", quoted(&&id[base.len() + 1..])));
        }
    }
    let heads = instances
        .iter()
        .map(|(base, names)| format!("  {}:\n    instances: {{ {} }}\n", quoted(base), names.join(", ")));
    heads.collect::<String>() + &text
}
