//! Finds an INSERT INTO that would add its rows twice if the task were retried.

use super::Context;
use crate::model::Finding;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let retried = context.sound_tasks().filter(|(_, task, _)| task.settings().retries > Some(0));
    let help = "use INSERT OVERWRITE, delete the day's rows first, or set `retries: 0`";
    let appends = retried.filter_map(|(_, task, script)| Some((script, task.unguarded_append()?)));
    appends
        .map(|(script, write)| {
            script.finding(write.span, format!("a retry would append the same rows to {} again", write.table), help)
        })
        .collect()
}
