//! Gathers the tasks: scripts, commands in the settings, and jobs of the edge list.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Node, Task};
use crate::compile::Scripts;
use crate::lineage::{Read, Write, WriteKind};
use crate::model::{Cadence, Error, HashMap, HashSet, Name, Place, Result, TableName, TaskId};
use crate::settings::{ListedEdge, Patterns, Project, Role, ScriptKeys, TaskSpec};

pub(super) struct Collected {
    /// The tasks, in the order of their ids.
    pub tasks: Vec<Task>,
    /// The tasks whose id another has taken.
    pub duplicates: Vec<Task>,
    pub names: HashMap<String, Vec<Node>>,
}

pub(super) fn collect(project: &Project, scripts: &Scripts) -> Result<Collected> {
    let mut tasks = Vec::with_capacity(scripts.all.len());
    let of_dags = scripts
        .dag_files
        .iter()
        .flat_map(|file| &file.dags)
        .flat_map(|dag| dag.tasks.iter().map(move |task| (dag, task)));
    let of_dags: HashMap<TaskId, _> =
        of_dags.filter_map(|(dag, task)| Some((task.script?, (dag.cadence, &task.place)))).collect();
    for (index, script) in scripts.all.iter().enumerate() {
        let Role::Scheduled(cadence) = script.role else { continue };
        let access = Arc::clone(&script.compiled.access);
        let mut task = Task {
            script: Some((index, Arc::clone(&script.source))),
            access,
            uses_date: script.uses_date(),
            sql: Some(Arc::clone(&script.unit.file)),
            check: script.check.clone(),
            ..job(script.spec.clone(), cadence, script.place(None))
        };
        if let Some(entry) = script.check.as_ref().and_then(|check| check.entry.clone()) {
            task.sql = None;
            task.defined_at = entry;
        }
        if let Some((cadence, place)) = of_dags.get(&task.id) {
            task.cadence = *cadence;
            task.defined_at = (*place).clone();
        }
        tasks.push(task);
    }
    super::folders::link(&mut tasks, scripts);
    super::transfers::link(&mut tasks, scripts);

    let commands =
        project.settings.tasks.0.iter().filter(|(key, entry)| entry.command.is_some() && !Patterns::is_glob(key));
    let has_jobs = commands.clone().next().is_some() || !project.edge_list.rows.is_empty();
    let scripted = if has_jobs { &tasks[..] } else { &[] };
    let mut known: HashSet<String> = names(scripted).into_keys().collect();
    for (key, _) in commands.filter(|(key, _)| !known.contains(key.as_str())).collect::<Vec<_>>() {
        add_job(&mut tasks, &mut known, project, key, &key.place);
    }
    let written: HashSet<TableName> =
        tasks.iter().filter(|_| has_jobs).flat_map(|task| task.access.written_tables()).collect();
    for ListedEdge { upstream, downstream, place } in &project.edge_list.rows {
        for name in [upstream, downstream] {
            if !name.is_empty()
                && !known.contains(name)
                && project.source(name).is_none()
                && !written.contains(&project.table(name))
            {
                add_job(&mut tasks, &mut known, project, name, place);
            }
        }
    }
    tasks.sort_by_cached_key(|task| task.id);
    let mut unique = Vec::<Task>::with_capacity(tasks.len());
    let mut duplicates = Vec::new();
    for mut task in tasks {
        declare_tables(&mut task, project, scripts)?;
        check_times(&task)?;
        if unique.last().is_some_and(|last| last.id == task.id) { duplicates.push(task) } else { unique.push(task) }
    }
    // A job that leads to a source in the edge list is one of that table's writers.
    let names = names(&unique);
    for ListedEdge { upstream, downstream, place: _ } in project.edge_list.rows.iter().filter(|row| {
        !row.downstream.is_empty() && !names.contains_key(&row.downstream) && project.source(&row.downstream).is_some()
    }) {
        for task in names.get(upstream).into_iter().flatten() {
            Arc::make_mut(&mut unique[*task].access)
                .writes
                .push(Write { fills: false, ..Write::declared(project.table(downstream)) });
        }
    }
    add_dropped_tables(&mut unique, scripts);
    Ok(Collected { tasks: unique, duplicates, names })
}

/// A task that drops a database drops each table that the other tasks write there.
fn add_dropped_tables(tasks: &mut [Task], scripts: &Scripts) {
    for node in 0..tasks.len() {
        let Some(script) = tasks[node].script(scripts) else { continue };
        for database in &script.outline.dropped_databases {
            let prefix = database.tables.trim_end_matches('*');
            let others = tasks.iter().filter(|other| other.id != tasks[node].id);
            let stored = others.flat_map(|other| &other.access.writes).filter(|write| !write.kind.removes());
            let tables: BTreeMap<TableName, Option<Name>> = stored
                .filter(|write| write.table.starts_with(prefix))
                .map(|write| (write.table, write.shape))
                .collect();
            Arc::make_mut(&mut tasks[node].access).writes.extend(tables.into_iter().map(|(table, shape)| Write {
                shape,
                span: Some(database.span),
                statement: database.statement,
                kind: WriteKind::Drop,
                fills: false,
                ..Write::declared(table)
            }));
        }
    }
}

fn add_job(tasks: &mut Vec<Task>, known: &mut HashSet<String>, project: &Project, name: &str, place: &Place) {
    let by_name = [Cadence::Weekly, Cadence::Monthly]
        .into_iter()
        .find(|cadence| name.split_once('.').is_some_and(|(head, _)| head == cadence.as_str()));
    known.insert(name.to_owned());
    for spec in project.tasks_named(TaskId::new(name), ScriptKeys::default()) {
        known.insert(spec.id.to_string());
        tasks.push(job(spec, by_name.unwrap_or_default(), place.clone()));
    }
}

fn job(spec: TaskSpec, cadence: Cadence, defined_at: Place) -> Task {
    let cadence = spec.settings.cadence.unwrap_or(cadence);
    Task {
        id: spec.id,
        spec,
        script: None,
        sql: None,
        defined_at,
        cadence,
        access: Arc::default(),
        uses_date: false,
        check: None,
        in_core: false,
        depth: 0,
    }
}

/// Refuses times that do not fit the cadence. An hourly task has no time of day, and a daily one has no length for a
/// deadline.
fn check_times(task: &Task) -> Result<()> {
    let settings = task.settings();
    let id = task.id;
    let error =
        |message: String, help: &str| Err(Error::new(message).help(help).at(task.place_or(&settings.places.deadline)));
    if let Some(cron) = settings.cron.as_ref().filter(|cron| cron.hours.len() > 1 && !task.cadence.is_hourly()) {
        let message = format!("`{}` fires more than once a day, and {id} is {}", cron.text, task.cadence.as_str());
        return Err(Error::new(message).help("give it `cadence: hourly`").at(task.place_or(&settings.places.cron)));
    }
    match (task.runs_hourly(), settings.due_after) {
        (false, Some(_)) if !task.cadence.is_hourly() => {
            error(format!("{id} is not hourly, so its deadline is a time of day"), "give one such as \"08:00\"")
        }
        (true, None) if settings.deadline.is_some() => {
            error(format!("{id} is hourly, so its deadline is a length"), "give the time after its start, such as 40m")
        }
        (true, _) if settings.not_before.is_some() => {
            Err(Error::new(format!("{id} is hourly, and cannot wait for a time of day"))
                .help("remove its `not_before`; `schedule.hourly.minute` sets when it starts")
                .at(task.place(None)))
        }
        _ => Ok(()),
    }
}

/// Adds the tables that `reads` and `writes` declare.
fn declare_tables(task: &mut Task, project: &Project, scripts: &Scripts) -> Result<()> {
    let settings = &task.spec.settings;
    for (key, list) in [("reads", &settings.reads), ("writes", &settings.writes)] {
        if let Some(glob) = list.0.iter().find(|name| Patterns::is_glob(name)) {
            return Err(glob.error(format!("`{key}` takes table names, and `{glob}` is a glob"), "name each table"));
        }
    }
    for table in settings.reads.iter().map(|name| project.table(name)) {
        // The statement that defines a view has read all that is behind it.
        let behind = scripts.catalog.queries(table).iter().flat_map(|view| {
            scripts.all[view.script].access().reads.iter().filter(move |read| read.statement == view.statement)
        });
        let behind = behind.map(|read| Read { shape: read.shape, via: Some(table), ..Read::declared(read.table) });
        Arc::make_mut(&mut task.access).reads.extend([Read::declared(table)].into_iter().chain(behind));
    }
    for name in settings.writes.iter() {
        Arc::make_mut(&mut task.access).writes.push(Write::declared(project.table(name)));
    }
    Ok(())
}

/// The tasks that go by each id and path. A script's id stands for all of its instances.
fn names(tasks: &[Task]) -> HashMap<String, Vec<Node>> {
    let mut names: HashMap<String, Vec<Node>> = HashMap::with_capacity_and_hasher(2 * tasks.len(), Default::default());
    for (node, task) in tasks.iter().enumerate() {
        let base = (task.spec.base != task.id).then_some(task.spec.base.as_str());
        for name in [Some(task.id.as_str()), base, task.path()].into_iter().flatten() {
            names.entry(name.to_owned()).or_default().push(node);
        }
    }
    names
}
