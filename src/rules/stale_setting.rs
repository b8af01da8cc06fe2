//! Finds settings that name nothing in the project, most often after a typo or a rename.

use std::collections::{BTreeMap, BTreeSet};

use super::{Context, RULES};
use crate::graph::Task;
use crate::model::{Finding, HashSet, Severity, TaskId, nearest};
use crate::settings::{List, ListedEdge, Located, Patterns, Role};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let kinds = [stale_tasks, stale_sources, stale_tables, stale_items, stale_owners, checks_that_cannot_fail];
    kinds.iter().flat_map(|find| find(context)).collect()
}

fn checks_that_cannot_fail(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for script in &context.scripts.all {
        if let Some(table) = script.check.as_ref().and_then(|check| check.counts_all_days_of) {
            let message = format!("`not_empty` counts every day of {table}, since tonight's partition cannot be told");
            let help = "name the day in the writer's PARTITION clause, or write this check yourself under `checks`";
            findings.push(Finding::new(script.place(None), message, help));
        }
    }
    findings
}

fn suggestion(near: Option<&str>) -> String {
    near.map_or("correct it, or remove it".into(), |near| format!("did you mean `{near}`?"))
}

fn stale_owners(&Context { graph, project, .. }: &Context<'_>) -> Vec<Finding> {
    let owners: BTreeSet<&str> = (0..graph.node_count()).filter_map(|node| graph.owner(node)).collect();
    let mut findings = Vec::new();
    for (_, channel) in &project.settings.watch.channels.0 {
        for owner in channel.owners.iter().flat_map(|list| &list.0).filter(|owner| !owners.contains(owner.as_str())) {
            findings.push(Finding::new(
                owner.place.clone(),
                format!("`{owner}` owns no task or source"),
                suggestion(nearest(owner, owners.iter().copied())),
            ));
        }
    }
    findings
}

fn stale_tasks(&Context { graph, project, scripts, .. }: &Context<'_>) -> Vec<Finding> {
    let doubted = scripts.doubted_tables();
    let mut used: HashSet<usize> =
        graph.tasks.iter().chain(&graph.duplicates).flat_map(|task| task.spec.entries.iter().copied()).collect();
    // An entry may be there only to give a schema file its variables, or to allow a script that is not scheduled.
    let others = scripts
        .all
        .iter()
        .filter(|script| !matches!(script.role, Role::Scheduled(_)))
        .flat_map(|script| &script.spec.entries);
    used.extend(others.filter(|entry| project.settings.tasks.0[**entry].1.serves_any_file()));
    let keys = project.settings.tasks.0.iter().map(|(key, _)| key).enumerate();
    let stale = keys.filter(|(entry, key)| !used.contains(entry) && !doubted(project.table(key)));
    stale
        .map(|(_, key)| {
            Finding::new(key.place.clone(), format!("`{key}` names no task"), suggestion(graph.nearest_name(key)))
        })
        .collect()
}

fn stale_sources(&Context { graph, project, scripts, .. }: &Context<'_>) -> Vec<Finding> {
    let used: HashSet<usize> =
        graph.sources.iter().flat_map(|source| project.source_keys.matching(&source.table)).collect();
    let mut stale: Vec<(usize, &Located<String>)> = project
        .settings
        .sources
        .0
        .iter()
        .map(|(key, _)| key)
        .enumerate()
        .filter(|(entry, _)| !used.contains(entry))
        .collect();
    let doubted = scripts.doubted_tables();
    let may_be_read = |key: &str| {
        key.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .all(|word| doubted(project.table(word)))
    };
    let is_ignored = |entry: usize| {
        let ignoring = graph.tasks.iter().filter(|task| !task.settings().ignore.is_empty());
        ignoring
            .flat_map(|task| &task.access.reads)
            .any(|read| project.source_keys.matching(&read.table).contains(&entry))
    };
    stale.retain(|(entry, key)| !may_be_read(key) && !is_ignored(*entry));
    let finding = |(_, key): (usize, &Located<String>)| {
        Finding::new(
            key.place.clone(),
            format!("`{key}` names no source that a task reads"),
            suggestion(graph.nearest_name(key)),
        )
    };
    stale.into_iter().map(finding).collect()
}

/// Reports entries of `tables` and `checks` that match nothing. A mistyped name must not pass for a table that is
/// checked.
fn stale_tables(&Context { graph, project, scripts, .. }: &Context<'_>) -> Vec<Finding> {
    let known = graph.tables.written().chain(graph.sources.iter().map(|source| source.table));
    let reads = graph.tasks.iter().flat_map(|task| &task.access.reads).map(|read| read.table);
    let tables = project.tables_with_settings(known.chain(reads));
    let used: HashSet<usize> = tables.iter().flat_map(|table| project.checked_tables.matching(table)).collect();
    let mut findings = Vec::new();
    for (_, (key, _)) in project.settings.tables.0.iter().enumerate().filter(|(entry, _)| !used.contains(entry)) {
        if scripts.doubted_tables()(project.table(key)) {
            continue;
        }
        let message = format!("`{key}` names no table that a task reads or writes");
        findings.push(Finding::new(key.place.clone(), message, suggestion(graph.nearest_name(key))));
    }
    let checks = &project.settings.checks;
    if let Some(glob) = checks.raw.0.first().filter(|_| !project.snapshot.paths().any(|path| checks.is_match(path))) {
        findings.push(Finding::new(glob.place.clone(), "`checks` names no file", suggestion(None)));
    }
    findings
}

/// A setting of tasks that lists names.
struct Names {
    key: &'static str,
    list: fn(&Task) -> &List,
    is_used: fn(&Context<'_>, &Task, &str) -> bool,
    /// What an item that is not used fails to name.
    lacks: &'static str,
}

const NOTHING_READ: &str = "nothing that the task reads";
const LISTS: [Names; 4] = [
    Names { key: "ignore", list: |task| &task.settings().ignore, is_used: is_ignored, lacks: NOTHING_READ },
    Names {
        key: "reads_previous",
        list: |task| &task.settings().reads_previous,
        is_used: is_read,
        lacks: NOTHING_READ,
    },
    Names { key: "depends_on", list: |task| &task.settings().depends_on, is_used: is_awaitable, lacks: "no task" },
    Names {
        key: "allow",
        list: |task| &task.settings().allow,
        is_used: |_, _, item| RULES.iter().any(|rule| rule.id == item),
        lacks: "no rule",
    },
];

/// Reports the items of lists that name nothing. An item under a glob is in use if it serves any one of the glob's
/// tasks.
fn stale_items(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Names { key, list, is_used, lacks } in LISTS {
        let mut items: BTreeMap<_, (bool, &Located<String>, TaskId)> = BTreeMap::new();
        for task in &context.graph.tasks {
            for item in &list(task).0 {
                let (used, ..) = items.entry((item.place.path(), item.place.span)).or_insert((false, item, task.id));
                *used = *used || is_used(context, task, item);
            }
        }
        for (_, item, task) in items.into_values().filter(|(used, ..)| !used) {
            let near = if key == "allow" {
                nearest(item, RULES.iter().map(|rule| rule.id))
            } else {
                context.graph.nearest_name(item)
            };
            let finding =
                Finding::new(item.place.clone(), format!("`{item}` under `{key}` names {lacks}"), suggestion(near))
                    .task(task);
            // The user asked for an edge and there is none.
            findings.push(if key == "depends_on" { Finding { severity: Severity::Error, ..finding } } else { finding });
        }
    }
    findings
}

fn is_awaitable(&Context { graph, project, scripts, .. }: &Context<'_>, _: &Task, item: &str) -> bool {
    !graph.tasks_matching(item, project).is_empty()
        || !Patterns::is_glob(item) && project.source(item).is_some()
        || scripts.doubted_tables()(project.table(item))
}

fn is_read(&Context { project, scripts, .. }: &Context<'_>, task: &Task, item: &str) -> bool {
    let tables = project.table_patterns([item]);
    task.script(scripts).is_some_and(|script| script.error().is_some())
        || task
            .access
            .reads
            .iter()
            .any(|read| tables.is_match(&read.table) || read.via.is_some_and(|view| tables.is_match(&view)))
}

fn is_ignored(context: &Context<'_>, task: &Task, item: &str) -> bool {
    let Context { graph, project, .. } = *context;
    let tables = project.table_patterns([item]);
    let is_listed = || {
        project.edge_list.rows.iter().any(|ListedEdge { upstream, downstream, .. }| {
            *downstream == *task.spec.base && (upstream == item || tables.is_match(&project.table(upstream)))
        })
    };
    let writes_the_same = || {
        let used = &task.access.read_tables() | &task.access.written_tables();
        graph
            .tasks_named(item, project)
            .iter()
            .any(|writer| !graph.tasks[*writer].access.written_tables().is_disjoint(&used))
    };
    is_read(context, task, item) || is_listed() || writes_the_same()
}
