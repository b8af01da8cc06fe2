//! Sensors that wait for another day's partition than the SQL after them reads.

use std::collections::BTreeMap;

use super::{Comparison, JobId};
use crate::graph::Task;
use crate::lineage::Reach;
use crate::model::{Cadence, Days, Place, TableName};
use crate::settings::Project;

pub struct WrongDay {
    pub reader: JobId,
    pub table: TableName,
    pub sensor: Place,
    pub read: Place,
    /// The newest day that a sensor names, and the newest that is read, both counted from the run day.
    pub awaited_day: i32,
    pub read_day: i32,
}

impl WrongDay {
    /// Returns whether the job can start before what it reads is there. Otherwise it only waits for more than it needs.
    pub fn is_too_early(&self) -> bool {
        self.awaited_day < self.read_day
    }
}

/// Returns the newest day that a task reads of a table, counted from the run day, with the place of that read. Returns
/// `None` unless the days of all its reads are proved.
pub(super) fn newest_day_read(
    comparison: &Comparison<'_>,
    task: &Task,
    table: TableName,
    project: &Project,
) -> Option<(i32, Place)> {
    let mut days = Vec::new();
    for read in task.access.reads.iter().filter(|read| read.table == table) {
        let day = match comparison.graph.reach_into_data_days(task, read, project, &comparison.scripts.catalog) {
            Reach::Future => 0,
            Reach::Days(days) if days != Days::ANY => -1 - i32::try_from(days.nearest).ok()?,
            _ => return None,
        };
        days.push((day, task.place(read.span)));
    }
    days.into_iter().max_by_key(|(day, _)| *day)
}

pub fn check(comparison: &Comparison<'_>, project: &Project) -> Vec<WrongDay> {
    let mut found = Vec::new();
    for &schedule in &comparison.waiting_schedules {
        // For each table, every job that reads it after a sensor on it. `None` is one whose days are not proved.
        let mut uses: BTreeMap<TableName, Vec<Option<WrongDay>>> = BTreeMap::new();
        let jobs = (0..comparison.schedules[schedule].jobs.len()).map(|job| (schedule, job));
        let waiting: Vec<JobId> = jobs.clone().filter(|job| !comparison.waits_of(*job).is_empty()).collect();
        for reader in jobs {
            let Some(task) = comparison.task(reader).filter(|task| task.cadence == Cadence::Daily) else { continue };
            let waits = comparison.waits_before(reader, &waiting);
            for table in task.access.read_tables() {
                let sensors =
                    waits.iter().filter(|resolved| resolved.tables.contains(&table)).map(|resolved| &resolved.wait);
                let Some(sensor) = sensors.max_by_key(|wait| wait.day.unwrap_or(i32::MAX)) else { continue };
                // What the job writes itself is there when it reads it.
                if task.access.written_tables().contains(&table) {
                    continue;
                }
                let newest = newest_day_read(comparison, task, table, project);
                let used = newest.zip(sensor.day).map(|((read_day, read), awaited_day)| WrongDay {
                    reader,
                    table,
                    sensor: sensor.place.clone(),
                    read,
                    awaited_day,
                    read_day,
                });
                uses.entry(table).or_default().push(used);
            }
        }
        for uses in uses.into_values() {
            // The proof looks no further ahead than the data day, so a read of that day may take in later ones too.
            let is_spare = |used: &Option<WrongDay>| {
                used.as_ref().is_some_and(|it| it.awaited_day > it.read_day && it.read_day < -1)
            };
            let serves_nobody = uses.iter().all(is_spare);
            found.extend(uses.into_iter().flatten().filter(|used| serves_nobody || used.is_too_early()));
        }
    }
    found
}
