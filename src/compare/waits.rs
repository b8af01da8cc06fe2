//! What a job's sensors and other waits make sure of, across all schedules.

use std::collections::BTreeSet;

use super::days::newest_day_read;
use super::{Comparison, JobId};
use crate::graph::FolderIndex;
use crate::lineage::{Filter, Term, Write};
use crate::model::{HashMap, HashSet, TableName};
use crate::script::{Awaited, Wait};
use crate::settings::Project;
use crate::sql::{Folder, FolderRole};

/// A wait, with what it turns out to wait for.
#[derive(Clone)]
pub struct Resolved {
    pub wait: Wait,
    pub tables: Vec<TableName>,
    /// The jobs that the wait names, or that write its tables.
    pub jobs: Vec<JobId>,
    /// The writers of the wait's tables that it does not wait for, since it names a partition that is not, or not all,
    /// theirs.
    pub passed_over: Vec<JobId>,
}

impl Resolved {
    /// Returns whether the wait is for an earlier run than tonight's.
    pub fn is_stale(&self) -> bool {
        self.wait.day.is_some_and(|day| day < -1)
    }
}

/// All that is done, for certain, before a job starts.
#[derive(Default)]
pub struct Upstream<'a> {
    pub jobs: HashSet<JobId>,
    /// The tables that any wait on the way names, for whichever day, each with those waits.
    pub tables: HashMap<TableName, Vec<&'a Resolved>>,
    /// The waits of the job's own schedule that it comes after.
    pub waits: Vec<&'a Resolved>,
}

impl Upstream<'_> {
    pub fn has_wait_for(&self, table: TableName, writer: JobId) -> bool {
        self.tables.get(&table).into_iter().flatten().any(|resolved| !resolved.passed_over.contains(&writer))
    }
}

struct Names<'a> {
    by_key: HashMap<(&'a str, Option<&'a str>), Vec<JobId>>,
    by_bare_name: HashMap<&'static str, BTreeSet<TableName>>,
    writers: HashMap<TableName, Vec<JobId>>,
    locations: FolderIndex<'a, TableName>,
    written_folders: FolderIndex<'a, JobId>,
}

pub fn resolve(comparison: &Comparison<'_>, project: &Project) -> HashMap<JobId, Vec<Resolved>> {
    let names = Names::of(comparison);
    let mut resolved: HashMap<JobId, Vec<Resolved>> = HashMap::default();
    for id in comparison.job_ids() {
        let job = comparison.job(id);
        let mut waits = job.waits.clone();
        // A sensor that runs a query waits for the tables that it reads.
        if let Some(task) = comparison.task(id).filter(|_| comparison.is_sensor(id)) {
            for read in &task.access.reads {
                // A query with no filter may pass on the rows of earlier nights, so what it waits for is not known.
                let target = match read.filter {
                    Filter::Anything => Awaited::Other(String::new()),
                    _ => Awaited::Table(read.table.to_string(), Vec::new()),
                };
                let day = newest_day_read(comparison, task, read.table, project).map(|(day, _)| day);
                waits.push(Wait { target, day, place: job.place.clone() });
            }
        }
        if !waits.is_empty() {
            let narrowed = |wait: Wait| without_other_partitions(names.resolved(wait, project), id, comparison);
            resolved.insert(id, waits.into_iter().map(narrowed).collect());
        }
    }
    resolved
}

/// A sensor on `site=us` says nothing of the job that writes `site=uk`, nor one on an early hour of the day's later hours.
fn without_other_partitions(mut resolved: Resolved, waiter: JobId, comparison: &Comparison<'_>) -> Resolved {
    let Awaited::Table(_, fixed) = &resolved.wait.target else { return resolved };
    let awaits_a_day =
        !comparison.schedules[waiter.0].firing.is_hourly_dag && resolved.wait.day.is_none_or(|day| day < 0);
    let is_elsewhere = |write: &Write| {
        write.values.iter().any(|(column, written)| {
            let Some((_, awaited)) = fixed.iter().find(|(name, _)| *name == column.as_str()) else { return false };
            match written {
                Term::Text(text) => text.as_str() != awaited,
                Term::Integer(number) => awaited.parse() != Ok(*number),
                Term::Date(date) => awaits_a_day && date.format.ends_with('H') && awaited != "23",
                _ => false,
            }
        })
    };
    let is_passed_over = |job: &JobId| {
        let writes = comparison.task(*job).into_iter().flat_map(|task| task.access.results());
        writes.filter(|write| resolved.tables.contains(&write.table)).map(is_elsewhere).min() == Some(true)
    };
    (resolved.passed_over, resolved.jobs) = resolved.jobs.iter().partition(|job| is_passed_over(job));
    resolved
}

impl<'a> Names<'a> {
    fn of(comparison: &'a Comparison<'_>) -> Self {
        let mut by_key: HashMap<_, Vec<_>> = HashMap::default();
        let mut by_bare_name: HashMap<_, BTreeSet<_>> = HashMap::default();
        let mut writers: HashMap<_, Vec<_>> = HashMap::default();
        let mut written_folders = Vec::new();
        for id in comparison.job_ids() {
            for (schedule, key) in &comparison.job(id).keys {
                for name in [None, Some(key.as_str())] {
                    let jobs: &mut Vec<JobId> = by_key.entry((schedule.as_str(), name)).or_default();
                    if jobs.last() != Some(&id) {
                        jobs.push(id);
                    }
                }
            }
            let Some((task, script)) = comparison.task(id).zip(comparison.script(id)) else { continue };
            for table in task.access.written_tables() {
                writers.entry(table).or_default().push(id);
            }
            for table in task.access.read_tables().into_iter().chain(task.access.written_tables()) {
                by_bare_name.entry(table.bare()).or_default().insert(table);
            }
            // A path with a whole part unknown would answer the sensors of every table below its start.
            let is_definite = |folder: &Folder| !folder.0.iter().any(|part| part.starts_with('*'));
            let folders =
                script.outline.folders.iter().filter(|used| matches!(used.role, FolderRole::Write | FolderRole::Mark));
            let folders = folders.filter(|used| is_definite(&used.folder));
            written_folders.extend(folders.map(|used| (&used.folder, id)));
        }
        let locations = FolderIndex::of_locations(comparison.scripts);
        Self { by_key, by_bare_name, writers, locations, written_folders: FolderIndex::of(written_folders.into_iter()) }
    }

    /// The tables that a path or another text names by one of its words. A database among the words narrows them.
    fn named_in(&self, text: &str) -> Vec<TableName> {
        let text = text.to_lowercase();
        let words: Vec<&str> = text.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
        let mut tables = Vec::new();
        for candidates in words.iter().filter_map(|word| self.by_bare_name.get(word)) {
            let is_named = |table: &&TableName| table.database().is_some_and(|database| words.contains(&database));
            let has_database = candidates.iter().any(|table| is_named(&table));
            tables.extend(
                candidates.iter().filter(|table| !has_database || is_named(table) || table.database().is_none()),
            );
        }
        tables
    }

    fn resolved(&self, wait: Wait, project: &Project) -> Resolved {
        let mut tables = Vec::new();
        let mut jobs = Vec::new();
        match &wait.target {
            Awaited::Job { schedule, name, .. } => {
                jobs = self.by_key.get(&(schedule.as_str(), name.as_deref())).cloned().unwrap_or_default();
            }
            Awaited::Table(name, _) => {
                let named = project.table(name);
                let may_be_it =
                    |table: &&TableName| **table == named || table.database().is_none() || named.database().is_none();
                tables.extend(self.by_bare_name.get(named.bare()).into_iter().flatten().filter(may_be_it));
                tables.push(named);
            }
            Awaited::Files(path) => {
                tables = self.named_in(path);
                if let Some(folder) = Folder::of(path) {
                    tables.extend(self.locations.meeting(&folder).map(|(_, table)| table));
                    jobs.extend(self.written_folders.meeting(&folder).map(|(_, job)| job));
                }
            }
            Awaited::Other(text) => tables = self.named_in(text),
        }
        tables.sort();
        tables.dedup();
        jobs.extend(tables.iter().filter_map(|table| self.writers.get(table)).flatten());
        Resolved { wait, tables, jobs, passed_over: Vec::new() }
    }
}

impl Comparison<'_> {
    pub fn waits_of(&self, job: JobId) -> &[Resolved] {
        self.waits.get(&job).map_or(&[], Vec::as_slice)
    }

    /// The waits that a job comes after, among those of the `waiting` jobs of its own schedule.
    pub(super) fn waits_before(&self, job: JobId, waiting: &[JobId]) -> Vec<&Resolved> {
        let is_before = |other: &&JobId| **other == job || self.orders[job.0].is_before(other.1, job.1);
        waiting.iter().filter(is_before).flat_map(|other| self.waits_of(*other)).collect()
    }

    pub(super) fn upstream_of(&self, start: JobId) -> Upstream<'_> {
        let mut upstream = Upstream::default();
        // With no wait in its schedule, a job comes only after what the schedule's own order says.
        let mut open = Vec::from_iter(self.waiting_schedules.contains(&start.0).then_some(start));
        while let Some(job) = open.pop() {
            let mut earlier: Vec<JobId> =
                self.orders[job.0].before[job.1].iter().map(|other| (job.0, *other)).collect();
            for resolved in self.waits_of(job) {
                if job.0 == start.0 {
                    upstream.waits.push(resolved);
                }
                if job.0 == start.0 || !resolved.is_stale() {
                    for table in &resolved.tables {
                        upstream.tables.entry(*table).or_default().push(resolved);
                    }
                }
                // A sensor on the schedule's own table looks at an earlier run, whatever day it names.
                earlier.extend(
                    resolved.jobs.iter().filter(|other| !resolved.is_stale() && other.0 != job.0 && other.0 != start.0),
                );
            }
            open.extend(earlier.into_iter().filter(|other| upstream.jobs.insert(*other)));
        }
        upstream
    }
}
