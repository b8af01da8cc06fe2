//! A team's own Airflow DAG files: their DAGs, and each task as a script of its own.

use super::dag_graph::Dag;
use super::{LANGUAGES, ScriptFile, SideEffects, assemble, guard, python, reader::Reader, task_id};
use crate::model::{Cadence, TaskId};
use crate::settings::{Project, ScriptKeys, TaskEntry, TaskSpec};
use crate::sql::Unit;

/// A script that has been followed.
pub struct Followed {
    pub spec: TaskSpec,
    pub unit: Unit,
    pub side_effects: SideEffects,
}

#[derive(Default)]
pub struct Loaded {
    /// The paths of the project's other files that the DAG file is made of.
    pub used: Vec<String>,
    pub dags: Vec<Dag>,
    /// A script for each task, and one for the file's own code if that does anything but define them.
    pub scripts: Vec<Followed>,
}

/// Returns whether Airflow's safe mode would load the file. That rules out most other Python at little cost.
pub fn may_define_dags(text: &str) -> bool {
    let lower = text.to_lowercase();
    lower.contains("airflow") && (lower.contains("dag") || lower.contains("asset"))
}

impl SideEffects {
    fn is_idle(&self) -> bool {
        self.notes.is_empty() && self.transfers.is_empty()
    }
}

impl ScriptFile {
    /// Loads a DAG file as Airflow would. One that defines no DAG, and hides none, gives nothing.
    pub fn dags(&self, project: &Project) -> Loaded {
        let base = task_id(&self.file.path);
        let [daily, hourly] = [Cadence::Daily, Cadence::Hourly].map(|cadence| self.task_as(project, base, cadence));
        let fresh = || Reader::new(project, self, &daily, None, LANGUAGES);
        let finish = |reader: &mut Reader<'_>, spec: TaskSpec| {
            let context = self.context(project, &spec, &project.launch(&spec.settings));
            let (unit, side_effects) = assemble::unit(reader, &spec.settings, context);
            reader.start_afresh();
            let is_idle = unit.file.text.len() <= 1 && side_effects.is_idle() && self.error.is_none();
            (!is_idle).then_some(Followed { spec, unit, side_effects })
        };
        let load = || {
            let mut scripts = Vec::new();
            let mut reader = fresh();
            let dags = python::airflow::read(&mut reader, [&daily, &hourly], &mut |reader, task| {
                let spec = task.map_or(daily.clone(), |(id, cadence)| self.task_as(project, id, cadence));
                finish(reader, spec).map(|script| scripts.push(script)).is_some()
            });
            Loaded { used: reader.files.used().iter().map(|file| file.path.clone()).collect(), dags, scripts }
        };
        let failed = |message: String| {
            let mut reader = fresh();
            reader.unknown_sql(0, message);
            Loaded { scripts: Vec::from_iter(finish(&mut reader, daily.clone())), ..Loaded::default() }
        };
        match &self.error {
            Some(error) => failed(error.message.clone()),
            None => guard::guarded(load).unwrap_or_else(|place| {
                failed(format!("sqldag failed on this file, or on one that it uses, at {place}"))
            }),
        }
    }

    fn task_as(&self, project: &Project, id: TaskId, cadence: Cadence) -> TaskSpec {
        let headers = [&self.headers[..], &[TaskEntry::with_cadence(cadence)]].concat();
        let keys = ScriptKeys { path: Some(&self.file.path), tables: &[], headers: &headers };
        TaskSpec { id, ..project.tasks_named(id, keys).swap_remove(0) }
    }
}
