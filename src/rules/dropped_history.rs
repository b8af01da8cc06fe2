use super::Context;
use crate::graph::Task;
use crate::model::{Finding, TableName};
use crate::resolve::{Script, Write};
use crate::sql::plan::{Action, Comparison};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (_, task, script) in context.sound_tasks() {
        for (statement, action) in script
            .plan
            .statements
            .iter()
            .enumerate()
            .flat_map(|(at, all)| all.actions.iter().map(move |action| (at, action)))
        {
            let table = match action {
                Action::Drop(table) if table.dated.is_none() => table,
                _ => continue,
            };
            findings.extend(loss(task, script, table.name, statement).map(|loss| {
                let message = format!("each run drops {}, {loss}", table.name);
                script.finding(
                    table.span,
                    message,
                    "remove the DROP, and write `CREATE TABLE IF NOT EXISTS` with `INSERT OVERWRITE`",
                )
            }));
        }
    }
    findings
}

fn loss(task: &Task, script: &Script, table: TableName, dropped_at: usize) -> Option<&'static str> {
    let mut refills = task
        .access
        .writes
        .iter()
        .filter(|write| write.table == table && write.fills && write.statement > dropped_at)
        .peekable();
    let first_refill = refills.peek()?.statement;
    let mut later = script.plan.statements[dropped_at..].iter().flat_map(|statement| &statement.actions);
    if later.any(|action| matches!(action, Action::Register { target, .. } if target.name == table)) {
        return None;
    }
    if task.access.reads.iter().any(|read| {
        read.table == table
            && read.own == crate::resolve::Own::Created
            && (dropped_at..=first_refill).contains(&read.statement)
    }) {
        return Some("and then reads it, always empty");
    }
    refills.any(|write| holds_one_day(task, write)).then_some("and with it the partitions of all earlier days")
}

fn holds_one_day(task: &Task, write: &Write) -> bool {
    let mut filters =
        task.access.reads.iter().filter(|read| read.statement == write.statement).flat_map(|read| read.filter.atoms());
    write.values.iter().any(|(_, value)| value.follows_run_day())
        || filters.any(|atom| {
            atom.comparison == Comparison::Equal
                && atom.bound.follows_run_day()
                && write.partitioned_by.iter().any(|column| atom.subject.mentions(*column))
        })
}
