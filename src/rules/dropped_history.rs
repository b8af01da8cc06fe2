//! Finds a script that drops a table each night, and with it the days that earlier runs wrote.

use super::Context;
use crate::graph::Task;
use crate::lineage::{Replaced, Term, Write, WriteKind};
use crate::model::{Finding, TableName};
use crate::sql::plan::Comparison;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (_, task, script) in context.sound_tasks() {
        for drop in task.access.writes.iter().filter(|write| write.kind == WriteKind::Drop && write.shape.is_none()) {
            let help = "remove the DROP, and write `CREATE TABLE IF NOT EXISTS` with `INSERT OVERWRITE`";
            let loss = loss(task, drop.table, drop.statement);
            findings.extend(
                loss.map(|loss| script.finding(drop.span, format!("each run drops {}, {loss}", drop.table), help)),
            );
        }
    }
    findings
}

fn loss(task: &Task, table: TableName, dropped_at: usize) -> Option<&'static str> {
    let mut refills = task
        .access
        .writes
        .iter()
        .filter(|write| write.table == table && write.fills && write.statement > dropped_at)
        .peekable();
    let first_refill = refills.peek()?.statement;
    if task.access.writes.iter().any(|write| {
        write.table == table
            && matches!(write.kind, WriteKind::Register | WriteKind::Locate)
            && write.statement > dropped_at
    }) {
        return None;
    }
    if task.access.reads.iter().any(|read| {
        read.table == table
            && read.replaced == Replaced::Created
            && (dropped_at..=first_refill).contains(&read.statement)
    }) {
        return Some("and then reads it, always empty");
    }
    refills.any(|write| holds_one_day(task, write)).then_some("and with it the partitions of all earlier days")
}

fn holds_one_day(task: &Task, write: &Write) -> bool {
    let mut filters =
        task.access.reads.iter().filter(|read| read.statement == write.statement).flat_map(|read| read.filter.atoms());
    let is_a_day = |value: &Term| {
        value.follows_run_day() || value.reads_clock() || value.fixed_year().is_some_and(|year| year < 2099)
    };
    write.values.iter().any(|(_, value)| is_a_day(value))
        || filters.any(|atom| {
            atom.comparison == Comparison::Equal
                && is_a_day(&atom.bound)
                && write.partitioned_by.iter().any(|column| atom.subject.mentions(*column))
        })
}
