//! Runs the rules, which turn the graph and its timing into findings.
//!
//! A rule is a function from a `Context` to findings, and its manual is a file in `rules/`. Most rules have a file
//! here. The others only pick out one kind of what the parser or the binder has found. `run` then gives each finding
//! its rule's id and severity, and leaves out what a task allows.

pub mod baseline;
mod manual;

mod append_on_retry;
mod cannot_run;
mod conflicting_writers;
mod cycle;
mod deadline_at_risk;
mod dropped_history;
mod duplicate_task_id;
mod empty_read;
mod endless_wait;
pub mod fix;
mod fixed_date;
mod future_partition;
mod hour_arithmetic;
mod layer_order;
mod lost_settings;
mod max_depth;
mod missing_ddl;
mod missing_dependency;
mod no_output;
mod orphaned_table;
mod schema_drift;
mod skipped_writer;
mod slower_writer;
mod spelling;
mod stale_setting;
mod syntax;
mod undefined_variable;
mod unknown_function;
mod unknown_table;
mod unreliable_source;
mod unsafe_schema_change;
mod unscheduled_script;
mod unused_input;
mod unused_table;
mod wall_clock_date;

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::bind::{BindFinding, BindFindingKind};
use crate::compile::{Script, Scripts};
use crate::graph::{Analysis, Graph, Node, Task};
use crate::migrate::Migration;
use crate::model::{Finding, HashMap, HashSet, Result, Severity, TaskId, join};
use crate::script::{ProgramFinding, ProgramFindingKind, task_id};
use crate::secret::without_secrets;
use crate::settings::{List, Project, Role};
use crate::sql::{ParseFinding, ParseFindingKind};
use crate::timing::Timing;
use manual::Parameters;

pub use manual::{Manual, Rule, find};
pub use unscheduled_script::{file_names_in, unlisted_files};

macro_rules! rules {
    ($($id:literal => $check:expr),+ $(,)?) => {
        pub const RULES: &[Rule] = &[$(
            Rule { id: $id, yaml: include_str!(concat!("../../rules/", $id, ".yml")), check: $check }
        ),+];
    };
}

const UNKNOWN_CALL_HELP: &str =
    "name the task's tables with `reads` and `writes`; if it touches none, add `# sqldag: {allow: [unknown-call]}`";

/// These rules are about the order that sqldag would give the tasks. A team's own DAGs have theirs already.
const ABOUT_OUR_DAGS: &[&str] = &[
    "conflicting-writers",
    "cycle",
    "deadline-at-risk",
    "endless-wait",
    "max-depth",
    "no-output",
    "slower-writer",
    "unused-input",
];

/// Of the findings on a check that is written from the settings, only these tell the user anything.
const ABOUT_TABLE_CHECKS: &[&str] =
    &["cycle", "deadline-at-risk", "duplicate-task-id", "missing-column", "syntax", "undefined-variable"];

/// These rules judge a script by its own text and the tables that it names, and need no graph.
pub const ABOUT_ONE_SCRIPT: &[&str] = &[
    "ambiguous-column",
    "date-pattern",
    "function-arguments",
    "hidden-failure",
    "insert-arity",
    "insert-order",
    "join-fan-out",
    "lossy-conversion",
    "misplaced-aggregate",
    "missing-column",
    "not-in-null",
    "overwritten-input",
    "strict-partitions",
    "syntax",
    "type-mismatch",
    "undefined-variable",
    "undone-outer-join",
    "ungrouped-column",
    "union-arity",
    "unknown-call",
    "unknown-function",
    "unknown-sql",
];

rules! {
    "ambiguous-column" => |context| context.findings(BindFindingKind::AmbiguousColumn),
    "append-on-retry" => append_on_retry::check,
    "cannot-run" => cannot_run::check,
    "conflicting-writers" => conflicting_writers::check,
    "cycle" => cycle::check,
    "date-pattern" => |context| context.findings(BindFindingKind::DatePattern),
    "deadline-at-risk" => deadline_at_risk::check,
    "dropped-history" => dropped_history::check,
    "duplicate-task-id" => duplicate_task_id::check,
    "empty-read" => |context| [empty_read::check(context), skipped_writer::check(context), spelling::check(context)].concat(),
    "endless-wait" => endless_wait::check,
    "fixed-date" => fixed_date::check,
    "function-arguments" => |context| context.findings(BindFindingKind::FunctionArguments),
    "future-partition" => future_partition::check,
    "hidden-failure" => |context| context.notes(ProgramFindingKind::HiddenFailure, "start a shell script with `set -eo pipefail`, or end the call with `|| exit 1`; in Python, use `subprocess.check_call`"),
    "hour-arithmetic" => hour_arithmetic::check,
    "insert-arity" => |context| context.findings(BindFindingKind::InsertArity),
    "insert-order" => |context| context.findings(BindFindingKind::InsertOrder),
    "join-fan-out" => |context| context.findings(BindFindingKind::FanOut),
    "layer-order" => layer_order::check,
    "lossy-conversion" => |context| context.findings(BindFindingKind::LossyConversion),
    "lost-settings" => lost_settings::check,
    "max-depth" => max_depth::check,
    "misplaced-aggregate" => |context| context.findings(BindFindingKind::MisplacedAggregate),
    "missing-column" => |context| context.findings(BindFindingKind::MissingColumn),
    "missing-ddl" => missing_ddl::check,
    "missing-dependency" => missing_dependency::check,
    "no-output" => no_output::check,
    "not-in-null" => |context| context.findings(BindFindingKind::NotInNull),
    "orphaned-table" => orphaned_table::check,
    "overwritten-input" => |context| context.findings(BindFindingKind::OverwrittenInput),
    "schema-drift" => schema_drift::check,
    "slower-writer" => slower_writer::check,
    "stale-setting" => stale_setting::check,
    "strict-partitions" => |context| context.findings(BindFindingKind::StrictPartitions),
    "syntax" => syntax::check,
    "type-mismatch" => |context| context.findings(BindFindingKind::TypeMismatch),
    "undefined-variable" => undefined_variable::check,
    "undone-outer-join" => |context| context.findings(BindFindingKind::UndoneOuterJoin),
    "ungrouped-column" => |context| context.findings(BindFindingKind::UngroupedColumn),
    "union-arity" => |context| context.findings(BindFindingKind::UnionArity),
    "unknown-call" => |context| [ProgramFindingKind::Unknown, ProgramFindingKind::Unreached].map(|kind| context.notes(kind, UNKNOWN_CALL_HELP)).concat(),
    "unknown-function" => unknown_function::check,
    "unknown-sql" => |context| syntax::parse_findings(context, &[ParseFindingKind::UnknownSql]),
    "unknown-table" => unknown_table::check,
    "unreliable-source" => unreliable_source::check,
    "unsafe-schema-change" => unsafe_schema_change::check,
    "unscheduled-script" => unscheduled_script::check,
    "unused-input" => unused_input::check,
    "unused-table" => unused_table::check,
    "wall-clock-date" => wall_clock_date::check,
}

/// What a rule may look at.
#[derive(Clone, Copy)]
struct Context<'a> {
    project: &'a Project,
    scripts: &'a Scripts,
    graph: &'a Graph,
    timing: &'a Timing<'a>,
    parameters: &'a Parameters,
    base: Option<Base<'a>>,
}

/// The project before a change, for the rules that judge the change itself.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub analysis: &'a Analysis,
    /// For each node of today's graph, its node before.
    pub predecessor: &'a [Option<Node>],
    pub migration: &'a Migration,
}

/// Every finding that the settings ask for, errors first.
pub fn check(analysis: &Analysis, timing: &Timing<'_>) -> Result<Vec<Finding>> {
    check_against(None, analysis, timing)
}

pub fn check_against(base: Option<Base<'_>>, analysis: &Analysis, timing: &Timing<'_>) -> Result<Vec<Finding>> {
    let Analysis { project, scripts, graph } = analysis;
    run(Context { project, scripts, graph, timing, parameters: &Parameters::default(), base }, |_| true)
}

/// Runs the rules of `ABOUT_ONE_SCRIPT` on scripts that are only a part of their project.
pub fn check_scripts_alone(project: &Project, scripts: &Scripts, graph: &Graph) -> Result<Vec<Finding>> {
    let timing = &Timing::new(graph, project, &Default::default());
    let context = Context { project, scripts, graph, timing, parameters: &Parameters::default(), base: None };
    run(context, |rule| ABOUT_ONE_SCRIPT.contains(&rule))
}

/// Runs each wanted rule with its own parameters and severity, and leaves out the findings that a task allows.
fn run(context: Context<'_>, is_wanted: fn(&str) -> bool) -> Result<Vec<Finding>> {
    let Context { project, scripts, graph, .. } = context;
    let configured = manual::configure(project)?;
    let run = |(rule, severity, parameters): &(&Rule, Severity, Parameters)| {
        let findings = (rule.check)(&Context { parameters, ..context });
        let graded = |finding: Finding| {
            let severity = if finding.is_doubtful { Severity::Warning } else { finding.severity.min(*severity) };
            without_its_secrets(Finding { rule: rule.id, severity, ..finding })
        };
        findings.into_iter().map(graded).collect::<Vec<_>>()
    };
    let wanted = configured.par_iter().filter(|(rule, severity, _)| *severity != Severity::Off && is_wanted(rule.id));
    let mut findings: Vec<Finding> = wanted.flat_map_iter(run).collect();
    let by_path: HashMap<&str, &Script> = scripts.all.iter().map(|script| (script.path(), script)).collect();
    findings.retain(|finding| {
        let allows = |list: &List| list.contains(finding.rule);
        match (finding.task.and_then(|id| graph.task_node(&id)), by_path.get(finding.place.path())) {
            (Some(task), _) if graph.tasks[task].is_foreign() && ABOUT_OUR_DAGS.contains(&finding.rule) => false,
            (Some(task), _) if graph.tasks[task].is_table_check() && !ABOUT_TABLE_CHECKS.contains(&finding.rule) => {
                false
            }
            (Some(task), _) => !allows(&graph.tasks[task].settings().allow),
            (None, Some(script)) => !allows(&script.spec.settings.allow),
            (None, None) => true,
        }
    });
    Ok(in_order(with_blinded_tasks(findings)))
}

/// Makes each finding name all the tasks whose tables it hides, since a file that several tasks use is reported only
/// once.
fn with_blinded_tasks(mut findings: Vec<Finding>) -> Vec<Finding> {
    let cause = |finding: &Finding| (finding.place.path().to_owned(), finding.place.span, finding.message.clone());
    let blinds = |finding: &Finding| matches!(finding.rule, "unknown-sql" | "unknown-call");
    let mut blinded: HashMap<_, BTreeSet<TaskId>> = HashMap::default();
    for finding in findings.iter().filter(|finding| blinds(finding)) {
        blinded.entry(cause(finding)).or_default().extend(finding.task);
    }
    for finding in findings.iter_mut().filter(|finding| blinds(finding)) {
        let tasks = &blinded[&cause(finding)];
        if tasks.iter().any(|task| *task != task_id(finding.place.path())) {
            finding.help = format!("this hides tables of {}; {}", join(tasks, ", "), finding.help);
        }
    }
    findings
}

/// The findings that decide whether DAGs may be made.
pub fn vet(analysis: &Analysis, timing: &Timing<'_>) -> Result<Vec<Finding>> {
    let (mut findings, _) = baseline::apply(check(analysis, timing)?, &analysis.project, &analysis.graph)?;
    // The DAGs have the edges that the old schedule lacks.
    findings.retain(|finding| finding.rule != "missing-dependency");
    Ok(in_order([blockers(analysis, timing), findings].concat()))
}

/// What leaves the graph itself in doubt. No setting makes DAGs from such a graph safe.
pub fn blockers(analysis: &Analysis, timing: &Timing<'_>) -> Vec<Finding> {
    let Analysis { project, scripts, graph } = analysis;
    let context = Context { project, scripts, graph, timing, parameters: &Parameters::default(), base: None };
    let named = |rule: &'static str, findings: Vec<Finding>| {
        findings.into_iter().map(move |finding| Finding { rule, severity: Severity::Error, ..finding })
    };
    let mut findings = first_parse_findings(scripts, ParseFindingKind::blocks_dags);
    findings.extend(named("cycle", cycle::check(&context)));
    findings.extend(named("duplicate-task-id", duplicate_task_id::check(&context)));
    findings.extend(named("endless-wait", endless_wait::check(&context)));
    findings.extend(named("undefined-variable", undefined_variable::unfit_arguments(&context)));
    findings.extend(named("unscheduled-script", unscheduled_script::unclear(&context)));
    findings.extend(named("cannot-run", cannot_run::check(&context)));
    in_order(findings)
}

/// Where a task takes a partition by the wall clock, so that no rerun of it can fix an earlier day.
pub fn wall_clock_of(task: Node, analysis: &Analysis, timing: &Timing<'_>) -> Option<Finding> {
    let Analysis { project, scripts, graph } = analysis;
    let findings = wall_clock_date::check(&Context {
        project,
        scripts,
        graph,
        timing,
        parameters: &Parameters::default(),
        base: None,
    });
    findings
        .into_iter()
        .find(|finding| finding.task.is_some() && finding.task == graph.tasks.get(task).map(|task| task.id))
}

/// Returns a finding for each script whose tables are in doubt.
pub fn unreadable(scripts: &Scripts) -> Vec<Finding> {
    first_parse_findings(scripts, ParseFindingKind::hides_tables)
}

fn first_parse_findings(scripts: &Scripts, is_wanted: fn(ParseFindingKind) -> bool) -> Vec<Finding> {
    let first = |script: &Script| {
        let finding = script
            .outline
            .parse_findings
            .iter()
            .find(|finding| is_wanted(finding.kind) && !script.is_harmless(finding))?;
        Some(as_error(script, finding))
    };
    let findings = scripts.all.iter().filter(|script| script.role != Role::Unscheduled).filter_map(first).collect();
    in_order(with_blinded_tasks(findings))
}

pub fn why_unreadable(script: &Script) -> Option<Finding> {
    Some(as_error(script, script.error()?))
}

/// What would make the engine run other statements than those that were read.
pub fn why_it_cannot_run(script: &Script) -> Vec<Finding> {
    let matters =
        |finding: &&ParseFinding| finding.kind.blocks_dags() || finding.kind == ParseFindingKind::UndefinedInString;
    script.outline.parse_findings.iter().filter(matters).map(|finding| as_error(script, finding)).collect()
}

fn as_error(script: &Script, finding: &ParseFinding) -> Finding {
    let rule = match finding.kind {
        ParseFindingKind::UndefinedInCode | ParseFindingKind::UndefinedInString => "undefined-variable",
        ParseFindingKind::UnknownSql => "unknown-sql",
        _ => "syntax",
    };
    Finding { rule, severity: Severity::Error, ..script.finding(finding.span, &finding.message, &finding.help) }
}

fn without_its_secrets(finding: Finding) -> Finding {
    let message = without_secrets(&finding.message, &finding.place);
    let help = without_secrets(&finding.help, &finding.place);
    Finding { message, help, ..finding }
}

/// Sorts the findings. What the instances of one script have in common is kept only once.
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
    /// The scheduled scripts and the schemas.
    fn scripts_in_use(self) -> impl Iterator<Item = &'a Script> {
        self.scripts.all.iter().filter(|script| script.role != Role::Unscheduled)
    }

    /// The tasks whose script was read in full, since half a script proves nothing.
    fn sound_tasks(self) -> impl Iterator<Item = (Node, &'a Task, &'a Script)> {
        let with_script = |(node, task): (Node, &'a Task)| Some((node, task, task.script(self.scripts)?));
        self.graph.tasks.iter().enumerate().filter_map(with_script).filter(|(_, _, script)| script.error().is_none())
    }

    /// What following the tasks' programs and templates found. Declared tables answer what is unknown.
    fn notes(self, kind: ProgramFindingKind, help: &str) -> Vec<Finding> {
        let is_answered = |task: &&Task| {
            kind.leaves_doubt() && !(task.settings().reads.is_empty() && task.settings().writes.is_empty())
        };
        let of_task = |task: &'a Task| {
            let notes = task
                .script(self.scripts)
                .into_iter()
                .flat_map(|script| &script.side_effects.notes)
                .filter(move |note| note.kind == kind);
            notes.map(|note: &ProgramFinding| Finding::new(note.place.clone(), &note.message, help).task(task.id))
        };
        self.graph.tasks.iter().filter(|task| !is_answered(task)).flat_map(of_task).collect()
    }

    fn findings(self, kind: BindFindingKind) -> Vec<Finding> {
        self.findings_where(&|found| found == kind)
    }

    /// What binding found in scripts that were read in full, less those that name a table which a broken one may alter.
    fn findings_where(self, is_wanted: &dyn Fn(BindFindingKind) -> bool) -> Vec<Finding> {
        let has_one = |script: &&Script| {
            script.compiled.findings.iter().any(|found| is_wanted(found.kind)) && script.error().is_none()
        };
        let mut scripts: Vec<&Script> = self.scripts_in_use().filter(has_one).collect();
        if !scripts.is_empty() {
            let altered = self.scripts.tables_that_may_be_altered();
            scripts.retain(|script| !script.outline.tables.iter().any(|table| altered(*table)));
        }
        let finding = |script: &Script, found: &BindFinding| {
            let labels = found.labels.iter().map(|(span, text)| (script.place(*span), text.clone()));
            let definitions = found.tables.iter().filter_map(|(table, span)| {
                let place =
                    span.map(|span| script.place(span)).or_else(|| self.scripts.catalog.place(*table).cloned())?;
                Some((place, format!("{table} is defined here")))
            });
            let key = found.keyed_table.and_then(|table| {
                Some((self.scripts.catalog.key_place(table)?.clone(), format!("{table} gets its key here")))
            });
            labels.chain(definitions).chain(key).fold(
                Finding {
                    is_doubtful: script.role == Role::Schema || found.is_doubtful,
                    ..script.finding(found.span, &found.message, &found.help)
                },
                |finding, (place, text)| finding.label(place, text),
            )
        };
        let of_script = |script: &'a Script| {
            script
                .compiled
                .findings
                .iter()
                .filter(move |found| is_wanted(found.kind))
                .map(move |found| finding(script, found))
        };
        scripts.into_iter().flat_map(of_script).collect()
    }
}
