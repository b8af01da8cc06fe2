//! Gathers the tasks: scripts, commands in the settings, and jobs of the edge list.

use std::sync::Arc;

use super::{Node, Task};
use crate::model::{Cadence, Error, HashMap, HashSet, Place, Result, TableName, TaskId};
use crate::repo::{Patterns, Project, Role, TaskSpec};
use crate::resolve::{Read, Scripts, Write, WriteKind};

pub(super) struct Collected {
    /// In the order of their ids.
    pub tasks: Vec<Task>,
    /// Those whose id is taken.
    pub duplicates: Vec<Task>,
    pub names: HashMap<String, Vec<Node>>,
}

pub(super) fn collect(project: &Project, scripts: &Scripts) -> Result<Collected> {
    let mut tasks = Vec::new();
    for (index, (script, access)) in scripts.all.iter().zip(&scripts.access).enumerate() {
        let (Some(spec), Role::Scheduled(cadence)) = (&script.task, script.role) else { continue };
        let named: Vec<TableName> =
            access.written_tables().into_iter().filter(|table| !project.task_keys.naming(table).is_empty()).collect();
        let mut spec = spec.clone();
        if !named.is_empty() {
            spec = TaskSpec {
                variables: spec.variables,
                ..project.task(spec.id, spec.base, Some(&script.source), &named)
            };
        }
        tasks.push(Task {
            script: Some((index, Arc::clone(&script.source))),
            access: Arc::clone(access),
            ..job(spec, cadence)
        });
    }
    let mut known: HashSet<String> = names(&tasks).into_keys().collect();
    let commands =
        project.settings.tasks.0.iter().filter(|(key, entry)| entry.command.is_some() && !Patterns::is_glob(key));
    for (key, _) in commands.filter(|(key, _)| !known.contains(key)).collect::<Vec<_>>() {
        add_job(&mut tasks, &mut known, project, key, None);
    }
    let written: HashSet<TableName> = tasks.iter().flat_map(|task| task.access.written_tables()).collect();
    for (upstream, downstream, place) in &project.edge_list.rows {
        for name in [upstream, downstream] {
            if !name.is_empty()
                && !known.contains(name)
                && project.source(name).is_none()
                && !written.contains(&project.table(name))
            {
                add_job(&mut tasks, &mut known, project, name, Some(place));
            }
        }
    }
    tasks.sort_by_cached_key(|task| task.id);
    let (mut unique, mut duplicates) = (Vec::<Task>::new(), Vec::new());
    for mut task in tasks {
        declare_tables(&mut task, project, scripts)?;
        if unique.last().is_some_and(|last| last.id == task.id) { duplicates.push(task) } else { unique.push(task) }
    }
    // A job that leads to a source in the edge list is one of that table's writers.
    let names = names(&unique);
    for (upstream, downstream, _) in project
        .edge_list
        .rows
        .iter()
        .filter(|row| !row.1.is_empty() && !names.contains_key(&row.1) && project.source(&row.1).is_some())
    {
        for task in names.get(upstream).into_iter().flatten() {
            Arc::make_mut(&mut unique[*task].access)
                .writes
                .push(Write { fills: false, ..Write::whole(project.table(downstream), WriteKind::Amend) });
        }
    }
    Ok(Collected { tasks: unique, duplicates, names })
}

fn add_job(
    tasks: &mut Vec<Task>,
    known: &mut HashSet<String>,
    project: &Project,
    name: &str,
    listed_at: Option<&Place>,
) {
    let by_name = [Cadence::Weekly, Cadence::Monthly]
        .into_iter()
        .find(|cadence| name.split_once('.').is_some_and(|(head, _)| head == cadence.as_str()));
    known.insert(name.to_owned());
    for spec in project.tasks_named(TaskId::new(name), None) {
        known.insert(spec.id.to_string());
        tasks.push(Task { listed_at: listed_at.cloned(), ..job(spec, by_name.unwrap_or_default()) });
    }
}

fn job(spec: TaskSpec, cadence: Cadence) -> Task {
    let cadence = spec.settings.cadence.unwrap_or(cadence);
    Task { id: spec.id, spec, script: None, listed_at: None, cadence, access: Arc::default(), in_core: false, depth: 0 }
}

/// Adds the tables that `reads` and `writes` declare.
fn declare_tables(task: &mut Task, project: &Project, scripts: &Scripts) -> Result<()> {
    for key in ["reads", "writes"] {
        if let Some(glob) = task.settings().list(key).iter().find(|name| Patterns::is_glob(name)) {
            let error =
                Error::new(format!("`{key}` takes table names, and `{glob}` is a glob")).help("name each table");
            return Err(error.at(task.place_of_setting(&[key, glob], project)));
        }
    }
    for table in task.spec.settings.list("reads").iter().map(|name| project.table(name)) {
        Arc::make_mut(&mut task.access).reads.push(Read::whole(table));
        let views = scripts.catalog.views(table).iter().flat_map(|view| {
            scripts.access[view.script].reads.iter().filter(move |read| read.statement == view.statement)
        });
        Arc::make_mut(&mut task.access).reads.extend(views.map(|read| Read {
            shape: read.shape,
            via: Some(table),
            ..Read::whole(read.table)
        }));
    }
    let writes =
        task.spec.settings.list("writes").iter().map(|name| Write::whole(project.table(name), WriteKind::Amend));
    writes.for_each(|write| Arc::make_mut(&mut task.access).writes.push(write));
    Ok(())
}

/// The tasks that go by each id and path. A script's id stands for all of its instances.
fn names(tasks: &[Task]) -> HashMap<String, Vec<Node>> {
    let mut names: HashMap<String, Vec<Node>> = HashMap::default();
    for (node, task) in tasks.iter().enumerate() {
        let base = (task.spec.base != task.id).then_some(task.spec.base.as_str());
        [Some(task.id.as_str()), base, task.path()]
            .into_iter()
            .flatten()
            .for_each(|name| names.entry(name.to_owned()).or_default().push(node));
    }
    names
}
