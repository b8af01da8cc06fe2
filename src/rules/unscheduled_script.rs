use super::Context;
use crate::model::{Finding, Span};
use crate::repo::Role;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let help = "move it under a scheduled folder, add its folder to `schedule.daily.paths`, or list it under `exclude`";
    let unscheduled = context.scripts.all.iter().filter(|script| script.role == Role::Unscheduled);
    unscheduled.map(|script| script.finding(Span::default(), format!("{} is in no DAG", script.path()), help)).collect()
}
