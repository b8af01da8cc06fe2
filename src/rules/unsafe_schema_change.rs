//! Changes of a table that no ALTER can make rightly, and ALTERs that work on one night only.

use super::Context;
use crate::migrate::Hazard;
use crate::model::{Finding, Severity, TableName};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = repeated_alters(context);
    if let Some(migration) = context.base.map(|base| base.migration) {
        findings.extend(migration.hazards.iter().map(|hazard| of_hazard(context, hazard)));
        for finding in migration.findings.iter().filter(|finding| !finding.is_doubtful) {
            let message = format!("no migration can be planned: {}", finding.message);
            findings.push(Finding { message, severity: Severity::Warning, ..finding.clone() });
        }
    }
    findings
}

fn of_hazard(&Context { graph, .. }: &Context<'_>, hazard: &Hazard) -> Finding {
    let help = format!(
        "{}; or rebuild the table, as `sqldag migrate` shows for an edited CREATE, and put `-- sqldag: {{allow: [unsafe-schema-change]}}` atop this file",
        hazard.safe_way
    );
    let mut finding = Finding::new(hazard.place.clone(), &hazard.message, help);
    for &(task, write) in graph.tables.writers(hazard.table) {
        let task = &graph.tasks[task];
        let write = &task.access.writes[write];
        if write.fills {
            finding =
                finding.label(task.place(write.span), format!("{} would fail here, or store wrong values", task.id));
        }
    }
    Finding { is_doubtful: hazard.is_doubtful, ..finding }
}

fn repeated_alters(context: &Context<'_>) -> Vec<Finding> {
    let is_made_anew =
        |table: TableName| context.scripts.catalog.history.is_remade_by_a_task(table) || table.contains("${");
    let mut findings = Vec::new();
    for (_, _, script) in context.sound_tasks() {
        for alter in script.outline.repeated_alters().into_iter().filter(|alter| !is_made_anew(alter.table)) {
            let message = format!(
                "this {} `{}` of {} on every run, so the second run fails",
                alter.verb, alter.column, alter.table
            );
            let help = "change the table's DDL under `schemas` instead, and let `sqldag migrate` plan the ALTER";
            // A program may well pass over the failure.
            findings.push(Finding {
                is_doubtful: script.source.form.is_program(),
                ..script.finding(alter.span, message, help)
            });
        }
    }
    findings
}
