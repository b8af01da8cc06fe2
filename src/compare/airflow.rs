//! Turns a team's own Airflow DAGs into schedules. Every task becomes a job, sensors and empty tasks too.

use super::order::{Edges, Order};
use super::{Firing, Job, Schedule, Scheduler, Work};
use crate::compile::Scripts;
use crate::model::{Error, HashMap, Place, TaskId};
use crate::script::{Awaited, Dag, DagTask, StartRule, Wait};

const DAY: i64 = 86_400;

pub fn schedules(scripts: &Scripts) -> Vec<Schedule> {
    let dags = || scripts.dag_files.iter().flat_map(|file| &file.dags);
    let by_id: HashMap<&str, &Dag> = dags().map(|dag| (dag.id.as_str(), dag)).collect();
    // For each DAG's id and for each asset, the tasks that set it off.
    let mut triggers: HashMap<&str, Vec<Wait>> = HashMap::default();
    let mut updates: HashMap<&str, Vec<Wait>> = HashMap::default();
    for (dag, task) in dags().flat_map(|dag| dag.tasks.iter().map(move |task| (dag, task))) {
        let wait = wait_for(&dag.id, Some(&task.id), &task.place);
        for (id, _) in &task.triggers {
            triggers.entry(id).or_default().push(wait.clone());
        }
        for asset in &task.outlets {
            updates.entry(asset).or_default().push(wait.clone());
        }
    }
    let loading: HashMap<TaskId, _> = scripts.all.iter().map(|script| (script.spec.id, script)).collect();
    let mut schedules = Vec::new();
    for file in &scripts.dag_files {
        let first = schedules.len();
        for dag in &file.dags {
            let mut schedule = schedule(dag, &file.path, &by_id);
            let mut causes = triggers.get(dag.id.as_str()).filter(|_| !dag.is_timed).cloned().unwrap_or_default();
            for asset in &dag.assets {
                let unknown = Wait { target: Awaited::Other(asset.clone()), day: None, place: dag.place.clone() };
                causes.extend(updates.get(asset.as_str()).cloned().unwrap_or(vec![unknown]));
            }
            schedule.firing.is_manual = !dag.is_timed && causes.is_empty();
            schedule.start_after(&causes);
            schedules.push(schedule);
        }
        let Some(script) = file.loading.and_then(|id| loading.get(&id)) else { continue };
        // What loading the file does to tables is a job. If it only leaves a doubt, that is one about the DAG.
        if let Some(schedule) = schedules.get_mut(first).filter(|_| script.outline.tables.is_empty()) {
            schedule.doubts.extend(script.doubt().map(|doubt| doubt.detail));
        } else {
            let job = Job {
                name: file.path.clone(),
                place: script.place(None),
                defined_in: file.path.clone(),
                keys: Vec::new(),
                waits: Vec::new(),
                is_sensor: false,
                is_awaited: false,
                hands_on_result: false,
                action: Work::OfDag(script.spec.id).into(),
            };
            let firing = Firing { is_manual: true, ..Firing::default() };
            schedules.push(Schedule { jobs: vec![job], firing, ..Schedule::empty(&file.path, Scheduler::Airflow) });
        }
    }
    schedules
}

fn wait_for(dag: &str, task: Option<&str>, place: &Place) -> Wait {
    let target = Awaited::Job { schedule: dag.into(), name: task.map(str::to_owned), logical_date: None };
    Wait { target, day: None, place: place.clone() }
}

/// The edges that a trigger rule lets a task start without.
fn loose_edges(dag: &Dag) -> Edges {
    if dag.tasks.iter().all(|task| task.start == StartRule::AllSucceeded) {
        return Edges::new();
    }
    let order = Order::of(dag.tasks.len(), &dag.edges);
    let branches: Vec<usize> = (0..dag.tasks.len()).filter(|at| dag.tasks[*at].is_branch).collect();
    // Where the branches of a decision meet again, only one of them has run.
    let joins_branches = |task: usize| {
        branches.iter().any(|branch| order.before[task].iter().all(|it| it == branch || order.is_before(*branch, *it)))
    };
    let is_loose = |&(from, to): &(usize, usize)| match dag.tasks[to].start {
        StartRule::AllSucceeded => false,
        StartRule::NoneFailed => dag.tasks[from].fails_softly,
        StartRule::AllEnded => dag.tasks[from].is_sensor,
        StartRule::OneEnded => order.before[to].len() > 1 && !joins_branches(to),
        StartRule::AtOnce => true,
    };
    dag.edges.iter().copied().filter(is_loose).collect()
}

fn schedule(dag: &Dag, path: &str, by_id: &HashMap<&str, &Dag>) -> Schedule {
    let branches = |at: usize| dag.edges.range((at, 0)..(at + 1, 0)).map(|(_, first)| vec![*first]).collect();
    let mut schedule = Schedule {
        name: Some(dag.id.clone()),
        jobs: dag.tasks.iter().map(|task| job(task, dag, path)).collect(),
        edges: dag.edges.clone(),
        loose_edges: loose_edges(dag),
        has_unknown_edges: dag.has_unknown_edges,
        decisions: (0..dag.tasks.len()).filter(|at| dag.tasks[*at].is_branch).map(branches).collect(),
        firing: Firing { logical_date: dag.logical_date, is_hourly_dag: dag.cadence.is_hourly(), ..Firing::default() },
        ..Schedule::empty(path, Scheduler::Airflow)
    };
    for wait in schedule.jobs.iter_mut().flat_map(|job| &mut job.waits) {
        if let Awaited::Job { schedule: id, logical_date: Some(asked), .. } = &wait.target
            && let Some(theirs) = by_id.get(id.as_str()).and_then(|other| other.logical_date)
        {
            wait.day = i32::try_from((asked - theirs).div_euclid(DAY) - 1).ok().filter(|_| (asked - theirs) % DAY == 0);
            if wait.day.is_none() {
                let minutes = (asked - theirs).rem_euclid(DAY) / 60;
                let message = format!("this sensor looks for a run of {id} that is {minutes} minutes later than any");
                schedule.doubts.push(format!("{}: {message}", wait.place));
                let help = format!("add {minutes} minutes to its `execution_delta`");
                schedule.hopeless_waits.push(Error::new(message).help(help).at(wait.place.clone()));
            }
        }
    }
    schedule
}

fn job(task: &DagTask, dag: &Dag, path: &str) -> Job {
    let groups = task.id.match_indices('.').map(|(end, _)| &task.id[..end]);
    let awaited =
        task.triggers.iter().filter(|(_, is_awaited)| *is_awaited).map(|(id, _)| wait_for(id, None, &task.place));
    Job {
        name: format!("{}:{}", dag.id, task.id),
        place: task.place.clone(),
        defined_in: path.into(),
        keys: groups.chain([task.id.as_str()]).map(|key| (dag.id.clone(), key.to_owned())).collect(),
        waits: task.waits.iter().cloned().chain(awaited).collect(),
        is_sensor: task.is_sensor,
        is_awaited: task.is_branch || !task.triggers.is_empty() || !task.outlets.is_empty(),
        hands_on_result: task.hands_on_result,
        action: task.script.map_or(Work::Nothing, Work::OfDag).into(),
    }
}
