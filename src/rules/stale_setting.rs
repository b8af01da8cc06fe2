use std::collections::{BTreeMap, BTreeSet};

use super::{Context, RULES};
use crate::graph::Task;
use crate::model::{Finding, HashSet, Severity, nearest};
use crate::repo::Patterns;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    [stale_tasks(context), stale_sources(context), stale_items(context), stale_owners(context)].concat()
}

fn suggestion(near: Option<&str>) -> String {
    near.map_or("correct it, or remove it".into(), |near| format!("did you mean `{near}`?"))
}

fn stale_owners(&Context { graph, project, .. }: &Context<'_>) -> Vec<Finding> {
    let owners: BTreeSet<&str> = (0..graph.node_count()).filter_map(|node| graph.owner(node)).collect();
    let mut findings = Vec::new();
    for (name, channel) in &project.settings.watch.channels.0 {
        for owner in channel.owners.iter().flat_map(|list| &list.0).filter(|owner| !owners.contains(owner.as_str())) {
            let place = project.document.place(&["watch", "channels", name, "owners", owner]);
            findings.push(Finding::new(
                place,
                format!("`{owner}` owns no task or source"),
                suggestion(nearest(owner, owners.iter().copied())),
            ));
        }
    }
    findings
}

fn stale_tasks(&Context { graph, project, scripts, .. }: &Context<'_>) -> Vec<Finding> {
    let doubted = scripts.doubted_tables("");
    let mut used: HashSet<usize> =
        graph.tasks.iter().chain(&graph.duplicates).flat_map(|task| task.spec.entries.iter().copied()).collect();
    // An entry may be there only to give a schema file its variables, or to allow a script that is not scheduled.
    let others = scripts
        .all
        .iter()
        .filter(|script| script.task.is_none())
        .flat_map(|script| project.tasks_of_script(&script.source));
    let serves_any_file = |entry: &usize| {
        let settings = &project.settings.tasks.0[*entry].1;
        settings.allow.is_some() || settings.instances.is_some() || !settings.vars.0.is_empty()
    };
    used.extend(others.flat_map(|spec| spec.entries).filter(serves_any_file));
    let stale = project
        .settings
        .tasks
        .keys()
        .enumerate()
        .filter(|(entry, key)| !used.contains(entry) && !doubted(project.table(key)));
    stale
        .map(|(_, key)| {
            Finding::new(
                project.document.place(&["tasks", key]),
                format!("`{key}` names no task"),
                suggestion(graph.nearest_name(key)),
            )
        })
        .collect()
}

fn stale_sources(&Context { graph, project, scripts, .. }: &Context<'_>) -> Vec<Finding> {
    let used: HashSet<usize> =
        graph.sources.iter().flat_map(|source| project.source_keys.matching(&source.table)).collect();
    let mut stale: Vec<(usize, &str)> =
        project.settings.sources.keys().enumerate().filter(|(entry, _)| !used.contains(entry)).collect();
    let doubted = scripts.doubted_tables("");
    let may_be_read = |key: &str| {
        key.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .all(|word| doubted(project.table(word)))
    };
    let is_ignored = |entry: usize| {
        let ignoring = graph.tasks.iter().filter(|task| !task.settings().list("ignore").is_empty());
        ignoring
            .flat_map(|task| &task.access.reads)
            .any(|read| project.source_keys.matching(&read.table).contains(&entry))
    };
    stale.retain(|(entry, key)| !may_be_read(key) && !is_ignored(*entry));
    let finding = |(_, key): (usize, &str)| {
        Finding::new(
            project.document.place(&["sources", key]),
            format!("`{key}` names no source that a task reads"),
            suggestion(graph.nearest_name(key)),
        )
    };
    stale.into_iter().map(finding).collect()
}

/// An item under a glob is in use if it serves any one of the glob's tasks.
fn stale_items(context: &Context<'_>) -> Vec<Finding> {
    let mut items = BTreeMap::new();
    for task in &context.graph.tasks {
        for key in ["ignore", "reads_previous", "depends_on", "allow"] {
            for item in task.settings().list(key) {
                let place = task.place_of_setting(&[key, item], context.project);
                let (used, ..) =
                    items.entry((place.path().to_owned(), place.span, key, item)).or_insert((false, place, task.id));
                *used = *used || is_used(context, task, key, item);
            }
        }
    }
    let finding = |((_, _, key, item), (_, place, task)): ((_, _, &str, &String), (_, _, crate::model::TaskId))| {
        let (what, near) = match key {
            "allow" => ("no rule", nearest(item, RULES.iter().map(|rule| rule.id))),
            "depends_on" => ("no task", context.graph.nearest_name(item)),
            _ => ("nothing that the task reads", context.graph.nearest_name(item)),
        };
        let finding = Finding::new(place, format!("`{item}` under `{key}` names {what}"), suggestion(near)).task(task);
        // The user asked for an edge and there is none.
        if key == "depends_on" { Finding { severity: Severity::Error, ..finding } } else { finding }
    };
    items.into_iter().filter(|(_, (used, ..))| !used).map(finding).collect()
}

fn is_used(&Context { graph, project, scripts, .. }: &Context<'_>, task: &Task, key: &str, item: &String) -> bool {
    let table = project.table(item);
    match key {
        "allow" => RULES.iter().any(|rule| rule.id == item),
        "depends_on" => {
            !graph.tasks_matching(item, project).is_empty()
                || !Patterns::is_glob(item) && project.source(item).is_some()
                || scripts.doubted_tables("")(table)
        }
        _ if task.script.as_ref().is_some_and(|(script, _)| scripts.all[*script].plan.error().is_some()) => true,
        _ => {
            let tables = project.table_patterns(std::slice::from_ref(item));
            let is_read = task
                .access
                .reads
                .iter()
                .any(|read| tables.is_match(&read.table) || read.via.is_some_and(|view| tables.is_match(&view)));
            let is_listed = || {
                project.edge_list.rows.iter().any(|(upstream, downstream, _)| {
                    *downstream == *task.spec.base && (upstream == item || tables.is_match(&project.table(upstream)))
                })
            };
            let writes_an_input = || {
                graph
                    .tasks_named(item, project)
                    .iter()
                    .any(|writer| !graph.tasks[*writer].access.written_tables().is_disjoint(&task.access.read_tables()))
            };
            is_read || key == "ignore" && (is_listed() || writes_an_input())
        }
    }
}
