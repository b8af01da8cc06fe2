//! From the graph and its timing to findings. Each rule is one file here, and its manual one file in `rules/`.

pub mod baseline;
mod manual;

mod append_on_retry;
mod conflicting_writers;
mod cycle;
mod deadline_at_risk;
mod dropped_history;
mod duplicate_task_id;
mod endless_wait;
mod fixed_date;
mod future_partition;
mod insert_arity;
mod insert_order;
mod layer_order;
mod max_depth;
mod missing_column;
mod no_output;
mod stale_setting;
mod syntax;
mod undefined_variable;
mod unknown_table;
mod unreliable_source;
mod unscheduled_script;
mod unused_input;
mod unused_table;
mod wall_clock_date;

use rayon::prelude::*;

use crate::graph::{Analysis, Graph, Node, Task};
use crate::model::{Finding, HashMap, HashSet, Result, Severity};
use crate::repo::Project;
use crate::resolve::columns::Fault;
use crate::resolve::{Script, Scripts};
use crate::timing::Timing;
pub use manual::{Manual, Rule, find};

macro_rules! rules {
    ($($module:ident $id:literal),+ $(,)?) => {
        pub const RULES: &[Rule] = &[$(
            Rule { id: $id, yaml: include_str!(concat!("../../rules/", $id, ".yml")), check: $module::check }
        ),+];
    };
}

rules! {
    append_on_retry "append-on-retry",
    conflicting_writers "conflicting-writers",
    cycle "cycle",
    deadline_at_risk "deadline-at-risk",
    dropped_history "dropped-history",
    duplicate_task_id "duplicate-task-id",
    endless_wait "endless-wait",
    fixed_date "fixed-date",
    future_partition "future-partition",
    insert_arity "insert-arity",
    insert_order "insert-order",
    layer_order "layer-order",
    max_depth "max-depth",
    missing_column "missing-column",
    no_output "no-output",
    stale_setting "stale-setting",
    syntax "syntax",
    undefined_variable "undefined-variable",
    unknown_table "unknown-table",
    unreliable_source "unreliable-source",
    unscheduled_script "unscheduled-script",
    unused_input "unused-input",
    unused_table "unused-table",
    wall_clock_date "wall-clock-date",
}

/// What a rule may look at.
#[derive(Clone, Copy)]
struct Context<'a> {
    project: &'a Project,
    scripts: &'a Scripts,
    graph: &'a Graph,
    timing: &'a Timing<'a>,
    parameters: &'a serde_json::Value,
}

/// Every finding that the settings ask for, errors first.
pub fn check(analysis: &Analysis, timing: &Timing<'_>) -> Result<Vec<Finding>> {
    let Analysis { project, scripts, graph } = analysis;
    let configured = manual::configure(project)?;
    let run = |(rule, severity, parameters): &(&Rule, Severity, serde_json::Value)| {
        let findings = (rule.check)(&Context { project, scripts, graph, timing, parameters });
        let graded = |finding: Finding| Finding { rule: rule.id, severity: finding.severity.min(*severity), ..finding };
        findings.into_iter().map(graded).collect::<Vec<_>>()
    };
    let wanted = configured.par_iter().filter(|(_, severity, _)| *severity != Severity::Off);
    let mut findings: Vec<Finding> = wanted.flat_map_iter(run).collect();
    let by_path: HashMap<&str, &Script> = scripts.all.iter().map(|script| (script.path(), script)).collect();
    findings.retain(|finding| {
        let allows = |list: &[String]| list.iter().any(|rule| rule == finding.rule);
        match (finding.task.and_then(|id| graph.task_node(&id)), by_path.get(finding.place.path())) {
            (Some(task), _) => !allows(graph.tasks[task].settings().list("allow")),
            (None, Some(script)) => {
                !project.tasks_of_script(&script.source).iter().any(|task| allows(task.settings.list("allow")))
            }
            (None, None) => true,
        }
    });
    Ok(in_order(findings))
}

/// What leaves the graph itself in doubt. No setting makes DAGs from such a graph safe.
pub fn blockers(analysis: &Analysis, timing: &Timing<'_>) -> Vec<Finding> {
    let Analysis { project, scripts, graph } = analysis;
    let context = Context { project, scripts, graph, timing, parameters: &serde_json::Value::Null };
    let named = |rule: &'static str, findings: Vec<Finding>| {
        findings.into_iter().map(move |finding| Finding { rule, severity: Severity::Error, ..finding })
    };
    let mut findings = unreadable(scripts);
    findings.extend(named("cycle", cycle::check(&context)));
    findings.extend(named("duplicate-task-id", duplicate_task_id::check(&context)));
    findings.extend(named("endless-wait", endless_wait::check(&context)));
    in_order(findings)
}

/// For each script whose tables are in doubt, why.
pub fn unreadable(scripts: &Scripts) -> Vec<Finding> {
    in_order(
        scripts
            .all
            .iter()
            .filter(|script| script.role != crate::repo::Role::Unscheduled)
            .filter_map(why_unreadable)
            .collect(),
    )
}

pub fn why_unreadable(script: &Script) -> Option<Finding> {
    let problem = script.plan.error()?;
    let rule = if problem.kind == crate::sql::plan::ProblemKind::Syntax { "syntax" } else { "undefined-variable" };
    Some(Finding { rule, severity: Severity::Error, ..syntax::of_problem(script, problem) })
}

/// Sorted, and with what the instances of one script have in common told once.
pub fn in_order(mut findings: Vec<Finding>) -> Vec<Finding> {
    fn key(finding: &Finding) -> impl Ord {
        (finding.severity, finding.place.path(), finding.place.span, finding.rule, &finding.message, finding.task)
    }
    findings.sort_by(|a, b| key(a).cmp(&key(b)));
    let mut seen = HashSet::default();
    findings.retain(|finding| {
        seen.insert((finding.rule, finding.place.path().to_owned(), finding.place.span, finding.message.clone()))
    });
    findings
}

impl<'a> Context<'a> {
    /// The scheduled scripts and the schemas, each with its index.
    fn scripts_in_use(self) -> impl Iterator<Item = (usize, &'a Script)> {
        self.scripts.all.iter().enumerate().filter(|(_, script)| script.role != crate::repo::Role::Unscheduled)
    }

    /// The tasks whose script was read in full, since half a script proves nothing.
    fn sound_tasks(self) -> impl Iterator<Item = (Node, &'a Task, &'a Script)> {
        let with_script =
            |(node, task): (Node, &'a Task)| Some((node, task, &self.scripts.all[task.script.as_ref()?.0]));
        self.graph
            .tasks
            .iter()
            .enumerate()
            .filter_map(with_script)
            .filter(|(_, _, script)| script.plan.error().is_none())
    }

    /// The faults of scripts read in full, less those about a table that a broken script may alter.
    fn column_faults(self) -> Vec<(&'a Script, &'a Fault)> {
        let altered = self.scripts.doubted_tables("alter");
        let sound = self.scripts_in_use().filter(|(_, script)| script.plan.error().is_none());
        let faults = sound
            .flat_map(|(index, script)| self.scripts.columns[index].faults.iter().map(move |fault| (script, fault)));
        let is_certain = |(_, fault): &(&Script, &Fault)| match fault {
            Fault::MissingColumn { tables, .. } => !tables.iter().any(|(table, _)| altered(*table)),
            Fault::Arity { table, .. } | Fault::Order { table, .. } => !altered(*table),
            Fault::IdleJoin { .. } => true,
        };
        faults.filter(is_certain).collect()
    }
}
