//! Azkaban's folders of `.job` files, and its `.flow` files.

mod job;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::fields::Fields;
use super::outline::{FlowStep, MAX_NESTING, MAX_STEPS, StepKind, too_many_steps};
use super::properties::{self, Properties, Shared, place_of};
use super::{Firing, Schedule, Scheduler};
use crate::model::{DateMacros, Grain, HashMap, Place, Result};
use crate::script::folder_of;
use crate::settings::{Entries, List, Located, Project, yaml};

#[derive(Default, Deserialize)]
#[serde(default)]
struct FlowNode {
    name: Option<Located<String>>,
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "dependsOn")]
    depends_on: List,
    condition: Option<String>,
    config: Entries<Value>,
    nodes: Option<Vec<FlowNode>>,
    trigger: Value,
}

struct JobFile<'a> {
    path: &'a str,
    place: Place,
    inherited: Properties,
    own: Properties,
    after: Vec<String>,
}

/// The jobs of one of Azkaban's projects.
struct JobFolder<'a> {
    project: &'a Project,
    jobs: Vec<JobFile<'a>>,
    by_name: HashMap<&'a str, usize>,
    steps_made: usize,
    undecided: Vec<String>,
}

/// The jobs below one of `folders` are one schedule. Any others go with their own folder, or the one that holds theirs.
pub fn job_folders(shared: &Shared<'_>, paths: &[&str], folders: &[String]) -> Result<Vec<Schedule>> {
    let own: BTreeSet<&str> = paths.iter().map(|path| folder_of(path)).collect();
    let named: BTreeSet<&str> = folders.iter().map(String::as_str).collect();
    let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for path in paths {
        let mut above = [""].into_iter().chain(path.match_indices('/').map(|(end, _)| &path[..end]));
        let folder = above.clone().rfind(|folder| named.contains(folder)).or(above.find(|folder| own.contains(folder)));
        groups.entry(folder.unwrap_or_default()).or_default().push(path);
    }
    let mut schedules = Vec::new();
    for (folder, paths) in groups {
        // One project cannot have a name twice, so such a folder holds several.
        let names: BTreeSet<&str> = paths.iter().map(|path| stem(path)).collect();
        if names.len() < paths.len() && !own.contains(folder) {
            let below = |path: &&str| {
                path[..path[folder.len() + 1..].find('/').map_or(0, |at| folder.len() + 1 + at)].to_owned()
            };
            schedules.extend(job_folders(shared, &paths, &paths.iter().map(below).collect::<Vec<_>>())?);
        } else {
            schedules.push(job_folder(shared, folder, &paths)?);
        }
    }
    Ok(schedules)
}

fn stem(path: &str) -> &str {
    path.rsplit('/').next().and_then(|name| name.rsplit_once('.')).map_or(path, |(stem, _)| stem)
}

impl JobFile<'_> {
    /// The last job of the flow that it embeds.
    fn embeds(&self) -> Option<&str> {
        let get = |key: &str| self.own.get(key).or(self.inherited.get(key)).map(String::as_str);
        get("flow.name").filter(|_| get("type") == Some("flow"))
    }
}

fn job_folder(shared: &Shared<'_>, folder: &str, paths: &[&str]) -> Result<Schedule> {
    let mut jobs = Vec::new();
    for path in paths {
        let file = properties::file(shared.project, path)?;
        let inherited = shared.in_folder(folder_of(path))?;
        let own = properties::parse(&file)?;
        let names = own.get("dependencies").or(inherited.get("dependencies")).into_iter().flat_map(|it| it.split(','));
        let after = names.map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect();
        let place = place_of(&file, if own.contains_key("dependencies") { "dependencies" } else { "type" });
        jobs.push(JobFile { path, place, inherited, own, after });
    }
    let by_name = jobs.iter().enumerate().map(|(index, job)| (stem(job.path), index)).collect();
    let mut all = JobFolder { project: shared.project, jobs, by_name, steps_made: 0, undecided: Vec::new() };
    let embedded = all.leading_to(all.jobs.iter().filter_map(|job| all.by_name.get(job.embeds()?).copied()));
    let top = all.leading_to((0..all.jobs.len()).filter(|job| !embedded.contains(job)));
    let steps = all.steps(top, &Properties::new(), &[])?;
    let mut schedule = Schedule::of(if folder.is_empty() { "." } else { folder }, Scheduler::AzkabanJobs, steps);
    schedule.undecided.extend(all.undecided);
    Ok(schedule)
}

impl JobFolder<'_> {
    /// These jobs and all that they wait for. A flow is named after its last job.
    fn leading_to(&self, ends: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        let mut open: Vec<usize> = ends.collect();
        let mut found = BTreeSet::new();
        while let Some(job) = open.pop() {
            if found.insert(job) {
                open.extend(self.jobs[job].after.iter().filter_map(|name| self.by_name.get(name.as_str())));
            }
        }
        found
    }

    /// Returns the steps of some jobs. `outer` has the properties of the jobs that embed them, and `within` the last
    /// jobs of those flows.
    fn steps(&mut self, members: BTreeSet<usize>, outer: &Properties, within: &[usize]) -> Result<Vec<FlowStep>> {
        let mut steps = Vec::new();
        for index in members {
            let job = &self.jobs[index];
            self.steps_made += 1;
            if self.steps_made > MAX_STEPS {
                return Err(too_many_steps(job.place.clone()));
            }
            let mut step = FlowStep {
                after: job.after.clone(),
                ..FlowStep::new(stem(job.path), job.place.clone(), StepKind::Pass)
            };
            let inherited: Properties = job.inherited.clone().into_iter().chain(outer.clone()).collect();
            let end = job.embeds().and_then(|name| self.by_name.get(name).copied());
            step.kind = match end.filter(|end| within.len() < MAX_NESTING && !within.contains(end)) {
                Some(end) => {
                    let passed_on = passed_on(outer, job.own.clone(), &step.name, &mut self.undecided);
                    StepKind::Flow(self.steps(
                        self.leading_to([end].into_iter()),
                        &passed_on,
                        &[within, &[end]].concat(),
                    )?)
                }
                None => {
                    let fields = Fields::new(inherited, job.own.clone());
                    let macros = self.project.calendar.macros(Grain::Day);
                    job::read(&step.name, &fields, self.project, folder_of(job.path), macros, &mut self.undecided)
                }
            };
            steps.push(step);
        }
        Ok(steps)
    }
}

/// What the jobs of an embedded flow get from the step that embeds it.
fn passed_on(outer: &Properties, mut own: Properties, name: &str, undecided: &mut Vec<String>) -> Properties {
    undecided.extend(own.remove("condition").and_then(|condition| job::of_condition(name, &condition)));
    own.retain(|key, _| !matches!(key.as_str(), "type" | "dependencies" | "flow.name"));
    outer.clone().into_iter().chain(own).collect()
}

pub fn flow(shared: &Shared<'_>, path: &str) -> Result<Schedule> {
    let file = properties::file(shared.project, path)?;
    let root: FlowNode = yaml::parse(&file.text, &file, 0)?;
    let mut undecided = Vec::new();
    let cron = root.trigger["schedule"]["value"].as_str();
    let firing = cron.map(|cron| Firing::of_quartz(cron, &mut undecided)).unwrap_or_default();
    if !root.trigger["triggerDependencies"].is_null() {
        undecided.push(super::fields::not_carried("triggerDependencies"));
    }
    let mut flow =
        Flow { project: shared.project, folder: folder_of(path), macros: firing.macros(shared.project), undecided };
    let steps = flow.steps(&root, &shared.in_folder(folder_of(path))?);
    let mut schedule = Schedule { firing, ..Schedule::of(path, Scheduler::AzkabanFlow, steps) };
    schedule.undecided.extend(flow.undecided);
    Ok(schedule)
}

struct Flow<'a> {
    project: &'a Project,
    folder: &'a str,
    macros: DateMacros,
    undecided: Vec<String>,
}

impl FlowNode {
    fn properties(&self) -> Properties {
        let text = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        let mut properties: Properties = self.config.iter().map(|(key, value)| (key.to_owned(), text(value))).collect();
        properties.insert("type".into(), self.kind.clone());
        properties.extend(self.condition.clone().map(|condition| ("condition".into(), condition)));
        properties
    }
}

impl Flow<'_> {
    fn steps(&mut self, parent: &FlowNode, outer: &Properties) -> Vec<FlowStep> {
        let name = parent.name.as_ref().map_or("the flow", |name| name);
        let inherited = passed_on(outer, parent.properties(), name, &mut self.undecided);
        let mut steps = Vec::new();
        for node in parent.nodes.iter().flatten() {
            let Some(name) = &node.name else { continue };
            let kind = if node.nodes.is_some() {
                StepKind::Flow(self.steps(node, &inherited))
            } else {
                let fields = Fields::new(inherited.clone(), node.properties());
                job::read(name, &fields, self.project, self.folder, self.macros, &mut self.undecided)
            };
            let after = node.depends_on.iter().map(str::to_owned).collect();
            steps.push(FlowStep { after, ..FlowStep::new(name, name.place.clone(), kind) });
        }
        steps
    }
}
