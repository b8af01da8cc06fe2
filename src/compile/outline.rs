//! Takes a file to its scripts, each with its settings and its outline. None of this needs the other files' SQL.

use std::sync::Arc;

use rayon::prelude::*;

use super::Script;
use crate::bind::Outline;
use crate::cache::Cache;
use crate::model::{Key, Result, Span, TableName, Variables, key_of};
use crate::script::{Followed, ScriptFile};
use crate::settings::{Project, Role, TaskSpec};
use crate::sql::plan::Plan;
use crate::sql::{ParseFinding, Unit};

/// A script that is yet to be bound.
pub(super) struct Outlined {
    pub script: Script,
    pub progress: Progress,
}

/// What is at hand for a script besides its outline.
#[derive(Default)]
pub(super) enum Progress {
    #[default]
    Nothing,
    /// The script's plan had to be made for its outline.
    Parsed(Box<Plan>),
    /// The script comes from an earlier analysis, and has what binding gave then.
    BoundBefore,
}

impl Progress {
    pub(super) fn into_plan(self) -> Option<Plan> {
        if let Self::Parsed(plan) = self { Some(*plan) } else { None }
    }
}

/// Outlines files side by side, and keeps their order. Of several errors it gives the first in that order.
pub(super) fn files(paths: &[&str], outline: impl Fn(&str) -> Result<Vec<Outlined>> + Sync) -> Result<Vec<Outlined>> {
    let files: Vec<Result<Vec<Outlined>>> = paths.par_iter().map(|path| outline(path)).collect();
    let mut all = Vec::with_capacity(files.len());
    for file in files {
        all.extend(file?);
    }
    Ok(all)
}

/// Returns a script for each task of the file. `overrides` win over every task's variables.
pub(super) fn instances(project: &Project, source: ScriptFile, overrides: &Variables, cache: &Cache) -> Vec<Outlined> {
    let source = Arc::new(source);
    let outline = |spec: TaskSpec| of_task(project, &source, spec, overrides, cache);
    let mut instances = Vec::with_capacity(1);
    for spec in source.tasks(project, &[]) {
        let first = outline(spec);
        // A key of `tasks` may name a table, and only the outline tells which tables a script writes.
        let outputs = first.script.outline.outputs.iter().copied();
        let tables: Vec<TableName> = outputs.filter(|table| project.has_settings_for(*table)).collect();
        if tables.is_empty() {
            instances.push(first);
            continue;
        }
        let TaskSpec { id, base, .. } = first.script.spec;
        let specs = source.tasks(project, &tables).into_iter().filter(|spec| id == base || spec.id == id);
        instances.extend(specs.map(outline));
    }
    instances
}

pub(super) fn of_task(
    project: &Project,
    source: &Arc<ScriptFile>,
    mut spec: TaskSpec,
    overrides: &Variables,
    cache: &Cache,
) -> Outlined {
    for (name, value) in overrides {
        Arc::make_mut(&mut spec.variables).insert(*name, value.clone());
    }
    let (unit, side_effects) = source.unit(project, &spec, None);
    of_followed(Arc::clone(source), Followed { spec, unit, side_effects }, cache)
}

pub(super) fn of_followed(source: Arc<ScriptFile>, followed: Followed, cache: &Cache) -> Outlined {
    let Followed { spec, unit, side_effects } = followed;
    let (mut outline, progress) = of_unit(&unit, cache);
    if let Some(error) = &source.error {
        let span = error.place.as_ref().map_or(Span::default(), |place| place.span);
        outline.parse_findings =
            vec![ParseFinding::syntax(span, &error.message, error.help.clone().unwrap_or_default())];
    }
    let mut script = Script {
        role: source.role,
        source,
        spec,
        unit: Arc::new(unit),
        side_effects: Arc::new(side_effects),
        part: None,
        check: None,
        outline: Arc::new(outline),
        compiled: Arc::default(),
    };
    // A program, or a script that uses a date, has work to do each night, even if all its SQL does is create a table.
    let only_declares = script.outline.only_declares.is_some()
        && script.error().is_none()
        && !script.uses_date()
        && !script.source.form.is_program();
    script.role = match (script.role, script.spec.settings.run) {
        (Role::Scheduled(_), Some(true)) => script.role,
        (Role::Scheduled(_), Some(false)) => Role::Schema,
        _ if only_declares => Role::Schema,
        _ => script.role,
    };
    Outlined { script, progress }
}

pub(super) fn of_unit(unit: &Unit, cache: &Cache) -> (Outline, Progress) {
    if let Some(outline) = cache.get(cache_key(unit.key)) {
        return (outline, Progress::Nothing);
    }
    let plan = unit.parse();
    let outline = Outline::of(&plan);
    cache.put(cache_key(unit.key), &outline);
    (outline, Progress::Parsed(Box::new(plan)))
}

pub(super) fn cache_key(unit: Key) -> Key {
    key_of(("outline", unit))
}

impl Script {
    /// Reads a file's scripts as far as their outlines.
    pub fn outline_file(project: &Project, path: &str, cache: &Cache) -> Result<Vec<Self>> {
        let outlined = instances(project, ScriptFile::read(project, path)?, &Variables::new(), cache);
        Ok(outlined.into_iter().map(|outlined| outlined.script).collect())
    }
}
