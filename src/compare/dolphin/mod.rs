//! DolphinScheduler's workflows, with the SQL inside them.

mod export;
mod parameters;
mod task;

use std::collections::BTreeSet;

use serde_json::Value;

use super::fields::not_carried;
use super::outline::{FlowStep, MAX_NESTING, MAX_STEPS, StepKind, too_many_steps};
use super::{Firing, Schedule, Scheduler, Work, command::Site};
use crate::model::{DateMacros, HashMap, HashSet, Result};
use crate::script::{Awaited, Wait, folder_of};
use crate::settings::Project;
use export::{Task, Timetable, Workflow, get, list, text};
use parameters::Parameters;

/// Reads all the exports together, since a workflow in one file may embed one in another.
pub fn read(project: &Project, paths: &[&str]) -> Result<Vec<Schedule>> {
    let mut workflows = Vec::new();
    for path in paths {
        workflows.extend(export::read(project, path)?);
    }
    let mut by_code: HashMap<&str, Vec<&Workflow>> = HashMap::default();
    for workflow in workflows.iter().filter(|workflow| !workflow.code.is_empty()) {
        by_code.entry(&workflow.code).or_default().push(workflow);
    }
    let embedded: HashSet<String> =
        workflows.iter().flat_map(|workflow| &workflow.tasks).filter_map(Task::embeds).collect();
    let mut schedules = Vec::new();
    for workflow in &workflows {
        let mut undecided: Vec<String> = workflow.other_fields.iter().map(|field| not_carried(field)).collect();
        let firing = match &workflow.schedule {
            Timetable::Cron { crontab, zone, end } => Firing {
                end: *end,
                zone: Some(zone.clone()).filter(|zone| !zone.is_empty()),
                ..Firing::of_quartz(crontab, &mut undecided)
            },
            _ if !workflow.code.is_empty() && embedded.contains(&workflow.code) => continue,
            Timetable::None => Firing { is_manual: true, ..Firing::default() },
            Timetable::Unknown => Firing::default(),
        };
        let mut walk = Walk { project, by_code: &by_code, macros: firing.macros(project), steps_made: 0, undecided };
        let steps = walk.steps(&[workflow], &[])?;
        let mut schedule = Schedule {
            name: Some(workflow.name.clone()),
            firing,
            ..Schedule::of(&workflow.file.path, Scheduler::Dolphin, steps)
        };
        schedule.undecided.extend(walk.undecided);
        schedules.push(schedule);
    }
    Ok(schedules)
}

/// The way through one workflow and those that it embeds.
struct Walk<'a> {
    project: &'a Project,
    by_code: &'a HashMap<&'a str, Vec<&'a Workflow>>,
    macros: DateMacros,
    steps_made: usize,
    undecided: Vec<String>,
}

impl Walk<'_> {
    /// Returns the steps of the last workflow in `within`, which the others embed. The parameters that they hand down
    /// win over its own.
    fn steps(&mut self, within: &[&Workflow], handed_down: &[Value]) -> Result<Vec<FlowStep>> {
        let workflow = within[within.len() - 1];
        let locals: Vec<Vec<Value>> =
            workflow.tasks.iter().map(|task| list(&task.parameters(), &["localParams"])).collect();
        let outputs = locals.iter().flatten().filter(|parameter| parameter["direct"] == "OUT");
        let passed_on: BTreeSet<String> = outputs.map(|parameter| text(parameter, &["prop"])).collect();
        let mut steps = Vec::new();
        for (task, own) in workflow.tasks.iter().zip(&locals) {
            self.steps_made += 1;
            if self.steps_made > MAX_STEPS {
                return Err(too_many_steps(task.place.clone()));
            }
            let name = text(&task.fields, &["name"]);
            let given = workflow.globals.iter().chain(handed_down).chain(own);
            let kind = match task.kind().as_str() {
                _ if task.is_off() => StepKind::Pass,
                "DEPENDENT" => StepKind::Waits(self.waits_of(task, &name)),
                "CONDITIONS" | "SWITCH" => StepKind::Decision,
                _ if let Some(code) = task.embeds() => {
                    // Version 1 numbers its workflows anew on each server, so one in the same file comes first.
                    let candidates = self.by_code.get(code.as_str()).into_iter().flatten();
                    let inner = candidates.min_by_key(|other| other.file.path != workflow.file.path).copied();
                    match inner.filter(|inner| {
                        within.len() < MAX_NESTING && within.iter().all(|outer| outer.code != inner.code)
                    }) {
                        Some(inner) => StepKind::Flow(
                            self.steps(&[within, &[inner]].concat(), &given.cloned().collect::<Vec<_>>())?,
                        ),
                        None => StepKind::job(Work::Unknown("its workflow is not in these files".into()).into()),
                    }
                }
                _ => {
                    let site = Site { project: self.project, folder: folder_of(&workflow.file.path) };
                    StepKind::job(task::read(task, &Parameters::new(given, &passed_on, self.macros), site))
                }
            };
            let key = task.key.clone();
            let after = task.after.clone();
            let place = task.place.clone();
            steps.push(FlowStep { name, key, workflow: Some(workflow.code.clone()), place, kind, after });
        }
        Ok(steps)
    }

    fn waits_of(&mut self, task: &Task, name: &str) -> Vec<Wait> {
        let own = get(&task.parameters(), &["dependence"]);
        let dependence = if own["dependTaskList"].is_array() { own } else { get(&task.fields, &["dependence"]) };
        let groups = list(&dependence, &["dependTaskList"]);
        let is_choice = |holder: &Value, count: usize| holder["relation"] == "OR" && count > 1;
        if is_choice(&dependence, groups.len())
            || groups.iter().any(|group| is_choice(group, list(group, &["dependItemList"]).len()))
        {
            self.undecided.push(format!("{name} waits for one of several jobs, and would now wait for all of them"));
        }
        let wait = |item: Value| {
            let name = Some(text(&item, &["depTaskCode", "depTasks"]))
                .filter(|key| !matches!(key.as_str(), "" | "0" | "-1" | "ALL"));
            let target =
                Awaited::Job { schedule: text(&item, &["definitionCode", "definitionId"]), name, logical_date: None };
            let takes_in_this_run =
                matches!(text(&item, &["dateValue"]).as_str(), "today" | "currentHour" | "thisWeek" | "thisMonth");
            Wait { target, day: Some(if takes_in_this_run { -1 } else { -2 }), place: task.place.clone() }
        };
        groups.iter().flat_map(|group| list(group, &["dependItemList"])).map(wait).collect()
    }
}
