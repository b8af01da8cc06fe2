//! The steps of a migration, as a script to run and as JSON.

use schemars::JsonSchema;
use serde::Serialize;

use crate::migrate::{Migration, MigrationStep, Runner};

#[derive(Serialize, JsonSchema)]
pub struct MigrationJson<'a> {
    /// The steps, in the order in which they have to run.
    pub steps: Vec<StepJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct StepJson<'a> {
    table: &'a str,
    sql: &'a str,
    /// The step neither loses nor moves data.
    safe: bool,
    /// The new scripts depend on the step.
    needed: bool,
    /// A task will run the step, since `schema_changes` is `apply`.
    by_task: bool,
}

pub fn to_json(migration: &Migration) -> Vec<StepJson<'_>> {
    migration.steps.iter().map(StepJson::of).collect()
}

impl<'a> StepJson<'a> {
    fn of(step: &'a MigrationStep) -> Self {
        let needed = step.runner != Runner::UserAtAnyTime;
        let by_task = step.runner == Runner::Task;
        Self { table: step.table.as_str(), sql: &step.sql, safe: step.is_safe, needed, by_task }
    }
}

/// SQL that can be piped into the engine. An unsafe step is commented out, so that it never runs unread.
pub fn script(migration: &Migration) -> String {
    let mut text = String::new();
    for group in migration.steps.chunk_by(|a, b| (a.is_safe, a.runner) == (b.is_safe, b.runner)) {
        let remarks = [
            (
                !group[0].is_safe,
                "UNSAFE: this loses or moves data, or has to be completed. Read it, and run it by hand.",
            ),
            (group[0].runner == Runner::UserAtAnyTime, "No script depends on this."),
            (group[0].runner == Runner::Task, "A task runs this by itself, just before it writes."),
        ];
        if !text.is_empty() {
            text.push('\n');
        }
        for (_, remark) in remarks.iter().filter(|(applies, _)| *applies) {
            text += &format!("-- {remark}\n");
        }
        for step in group {
            for line in step.remarks.iter().flat_map(|remark| remark.lines()) {
                text += &format!("-- ({line})\n");
            }
            for line in format!("{};", step.sql).lines() {
                text += &format!("{}{line}\n", if step.is_safe { "" } else { "-- " });
            }
        }
    }
    text
}
