//! Finds settings that a task has lost because it was renamed or moved.

use super::Context;
use crate::graph::{Node, Task};
use crate::model::{Finding, Place, join};
use crate::settings::{List, Patterns, SETTINGS_FILE};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let Some(base) = context.base else { return Vec::new() };
    let pair = |(node, task): (Node, _)| Some((&base.analysis.graph.tasks[base.predecessor[node]?], task));
    let renamed =
        context.graph.tasks.iter().enumerate().filter_map(pair).filter(|(old, new): &(_, &Task)| old.id != new.id);
    let findings = |(old, new): (&Task, &Task)| {
        let keys = old.spec.entries.iter().map(|entry| base.analysis.project.settings.tasks.0[*entry].0.as_str());
        [lost(context, old, new, &keys.collect::<Vec<_>>()), stranded_history(context, old, new)]
    };
    renamed.flat_map(findings).flatten().collect()
}

/// Reports what a task has lost. A header moves with its script, so what is gone from one was taken out by hand.
fn lost(&Context { project, .. }: &Context<'_>, old: &Task, new: &Task, old_keys: &[&str]) -> Option<Finding> {
    let was = old.settings();
    let is = new.settings();
    let in_file = |place: Option<&Place>| place.is_some_and(|place| place.path() == SETTINGS_FILE);
    let is_lost = |was: &List, is: &List| is.is_empty() && in_file(was.0.first().map(|item| &item.place));
    let is_core_by_choice = is.places.core.as_ref().is_some_and(|_| {
        new.spec.entries.iter().any(|entry| !Patterns::is_glob(&project.settings.tasks.0[*entry].0))
            || !in_file(is.places.core.as_ref())
    });
    let lost = [
        ("`core`", was.core && !is.core && in_file(was.places.core.as_ref()) && !is_core_by_choice),
        ("`deadline`", in_file(was.places.deadline.as_ref()) && is.places.deadline.is_none()),
        ("`depends_on`", is_lost(&was.depends_on, &is.depends_on)),
        ("`reads_previous`", is_lost(&was.reads_previous, &is.reads_previous)),
    ];
    let lost = join(lost.iter().filter(|(_, is_lost)| *is_lost).map(|(key, _)| key), " and ");
    let mut entries = project.settings.tasks.0.iter().enumerate();
    let left_behind = entries.find(|(entry, (key, _))| {
        old_keys.contains(&key.as_str()) && !new.spec.entries.contains(entry) && !Patterns::is_glob(key)
    });
    let (place, remedy) = match left_behind {
        Some((_, (key, _))) => (key.place.clone(), format!("change this key to `{}`", new.spec.base)),
        None => (new.place(None), format!("set them under `tasks`, with the key `{}`", new.spec.base)),
    };
    let message = format!("{} is renamed to {}, and loses its {lost}", old.id, new.id);
    let help = format!("{remedy}; if this is meant, add `-- sqldag: {{allow: [lost-settings]}}` to the script");
    (!lost.is_empty()).then(|| Finding::new(place, message, help).task(new.id))
}

fn stranded_history(context: &Context<'_>, old: &Task, new: &Task) -> Option<Finding> {
    context.timing.unmatched.iter().any(|name| **name == *old.id).then(|| {
        let message = format!("the history of {} stays under its old id, {}", new.id, old.id);
        let help = format!("add `-- sqldag: {{renamed_from: {}}}` to the script", old.id);
        Finding { is_doubtful: true, ..Finding::new(new.place(None), message, help).task(new.id) }
    })
}
