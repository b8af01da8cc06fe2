//! Oozie's workflows, with the coordinators and the properties that give them their values.

mod action;
mod coordinator;
mod expression;
mod xml;

use std::collections::{BTreeMap, BTreeSet};

use roxmltree::Node;

use super::outline::{FlowStep, MAX_NESTING, MAX_STEPS, StepKind, too_many_steps};
use super::properties::{self, Properties, Shared};
use super::{Schedule, Scheduler, Work, command::Site};
use crate::model::{HashMap, HashSet, Result};
use crate::script::{folder_of, resolved};
use crate::settings::Project;
use coordinator::Coordinator;
use expression::Values;
use xml::{application, below};

pub fn read(shared: &Shared<'_>, paths: &[&str]) -> Result<Vec<Schedule>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let project = shared.project;
    let named: HashSet<&str> = paths.iter().copied().collect();
    let mut coordinators: BTreeMap<String, Vec<Coordinator>> = BTreeMap::new();
    let mut workflow_of: HashMap<String, String> = HashMap::default();
    for path in project.snapshot.paths().filter(|path| path.ends_with(".xml")) {
        if (path.to_lowercase().contains("coord") || named.contains(path))
            && let Some(found) = coordinator::read(shared, path)?
        {
            workflow_of.insert(path.into(), found.workflow.clone());
            coordinators.entry(found.workflow.clone()).or_default().push(found);
        }
    }
    let mut workflows = BTreeSet::new();
    for path in paths {
        let file = properties::file(project, path)?;
        let own = if path.ends_with(".xml") { Properties::new() } else { properties::parse(&file)? };
        let named = |key: &str, file: &str| {
            application(project, &Values::new(&own, None).filled(own.get(key)?), file, folder_of(path))
        };
        let coordinator = named("oozie.coord.application.path", "coordinator.xml").unwrap_or((*path).to_owned());
        workflows.extend(workflow_of.get(&coordinator).cloned());
        let itself = file.text.contains("workflow-app").then(|| (*path).to_owned());
        workflows.extend(named("oozie.wf.application.path", "workflow.xml").or(itself));
    }
    let mut schedules = Vec::new();
    let mut embedded = BTreeSet::new();
    for path in &workflows {
        let own: Vec<Option<Coordinator>> = coordinators.remove(path).into_iter().flatten().map(Some).collect();
        for coordinator in if own.is_empty() { vec![None] } else { own } {
            let mut given = shared.in_folder(folder_of(path))?;
            given.extend(coordinator.iter().flat_map(|known| known.properties.clone()));
            let mut walk = Walk { project, embedded: &mut embedded, steps_made: 0 };
            let mut schedule = Schedule::of(path, Scheduler::Oozie, walk.workflow(&given, &[path])?);
            if let Some(coordinator) = coordinator {
                schedule.start_after(&coordinator.waits);
                schedule.undecided.extend(coordinator.undecided);
                schedule.name = Some(coordinator.path);
                schedule.firing = coordinator.firing;
            }
            schedules.push(schedule);
        }
    }
    schedules.retain(|schedule| !embedded.contains(&schedule.path) || schedule.name.is_some());
    Ok(schedules)
}

/// The way through one workflow and those that it embeds.
struct Walk<'a> {
    project: &'a Project,
    /// The paths of the workflows that another one embeds.
    embedded: &'a mut BTreeSet<String>,
    steps_made: usize,
}

/// The names of the nodes that follow one where nothing fails.
fn successors<'a>(node: Node<'a, '_>) -> Vec<&'a str> {
    let ways = node
        .descendants()
        .filter(|part| matches!(xml::name(*part), "start" | "ok" | "path" | "join" | "case" | "default"));
    ways.filter_map(|part| part.attribute("to").or(part.attribute("start"))).collect()
}

/// Returns whether a failure that leads to this node only ends the workflow, with or without a mail.
fn only_reports<'a>(mut name: &'a str, nodes: &HashMap<&str, Node<'a, '_>>) -> bool {
    for _ in 0..MAX_NESTING {
        match nodes.get(name) {
            Some(node)
                if below(*node, "email").next().is_some()
                    && let [next] = successors(*node)[..] =>
            {
                name = next;
            }
            Some(node) => return matches!(xml::name(*node), "kill" | "end"),
            None => return true,
        }
    }
    false
}

impl Walk<'_> {
    /// Returns the steps of the last workflow in `within`, which the others embed.
    fn workflow(&mut self, given: &Properties, within: &[&str]) -> Result<Vec<FlowStep>> {
        let file = properties::file(self.project, within[within.len() - 1])?;
        let document = xml::parse(&file)?;
        let folder = folder_of(&file.path);
        let root = document.root_element();
        let mut properties: Properties = below(root, "parameters").flat_map(xml::raw_properties).collect();
        let defaults = resolved(folder, "config-default.xml");
        if self.project.snapshot.contains(&defaults) {
            properties.extend(xml::raw_properties(xml::parse(&properties::file(self.project, &defaults)?)?.root()));
        }
        properties.extend(given.clone());
        let values = Values::new(&properties, None);
        let nodes: HashMap<&str, Node<'_, '_>> =
            root.children().filter_map(|node| Some((node.attribute("name")?, node))).collect();
        // What only an error leads to is no part of the night.
        let mut after: HashMap<&str, Vec<String>> = HashMap::default();
        let mut open: Vec<Node<'_, '_>> = root.children().filter(|node| xml::name(*node) == "start").collect();
        while let Some(node) = open.pop() {
            for name in successors(node) {
                open.extend(nodes.get(name).filter(|_| !after.contains_key(name)));
                after.entry(name).or_default().extend(node.attribute("name").map(str::to_owned));
            }
        }
        let global = root.children().find(|node| xml::name(*node) == "global");
        let mut steps = Vec::new();
        for node in root.children().filter(|node| xml::name(*node) != "kill") {
            let Some((name, after)) = node.attribute("name").and_then(|name| after.remove_entry(name)) else {
                continue;
            };
            self.steps_made += 1;
            if self.steps_made > MAX_STEPS {
                return Err(too_many_steps(xml::place(&file, node)));
            }
            let body = node.first_element_child().unwrap_or(node);
            let mut kind = match xml::name(node) {
                "decision" => StepKind::Decision,
                "action" if xml::name(body) == "sub-workflow" => self.embedded_by(body, &properties, within)?,
                "action" => StepKind::job(action::read(node, global, &values, Site { project: self.project, folder })),
                _ => StepKind::Pass,
            };
            let on_error = below(node, "error").find_map(|error| error.attribute("to"));
            if let StepKind::Job(action) = &mut kind
                && let Some(next) = on_error.filter(|next| !only_reports(next, &nodes))
            {
                action.undecided.push(format!("after a failure Oozie goes on with {next}, and the DAG would stop"));
            }
            steps.push(FlowStep { after, ..FlowStep::new(name, xml::place(&file, node), kind) });
        }
        Ok(steps)
    }

    fn embedded_by(&mut self, body: Node<'_, '_>, outer: &Properties, within: &[&str]) -> Result<StepKind> {
        let values = Values::new(outer, None);
        let folder = folder_of(within[within.len() - 1]);
        let raw = xml::first_text(body, "app-path").unwrap_or_default();
        let path = application(self.project, &values.filled(&raw), "workflow.xml", folder);
        // A workflow that embeds itself is a loop, whose jobs have been seen once.
        if path.as_ref().is_some_and(|path| within.contains(&path.as_str())) {
            return Ok(StepKind::job(Work::Nothing.into()));
        }
        let Some(path) = path.filter(|_| within.len() < MAX_NESTING) else {
            return Ok(StepKind::job(Work::Unknown("its workflow is not in the project".into()).into()));
        };
        let mut given = below(body, "propagate-configuration").next().map(|_| outer.clone()).unwrap_or_default();
        given.extend(xml::configuration(body, &values));
        self.embedded.insert(path.clone());
        Ok(StepKind::Flow(self.workflow(&given, &[within, &[&path]].concat())?))
    }
}
