//! Takes every script through `sql`, `bind` and `lineage`, in parallel.
//!
//! First each file is outlined by itself. The outlines make the catalog, and say in which order the scripts are bound: a
//! script comes after those that give its tables their columns and keys. The cache stands here, around those stages, and
//! none of them knows of it.

mod checks;
mod compiled;
mod concrete;
mod dags;
mod doubt;
mod export;
mod facts;
mod order;
mod outline;
mod parts;
mod reuse;
mod script;
mod secrets;

use std::sync::Arc;

use rayon::prelude::*;

use crate::bind::bound::Bound;
use crate::bind::{self, Catalog, Declarer, History, Metastore};
use crate::cache::Cache;
use crate::model::{HashMap, HashSet, Place, Result, TableName, Variables};
use crate::script::ScriptFile;
use crate::secret::without_secrets;
use crate::settings::{Project, Role, TaskSpec};
pub use checks::{Check, Proved};
use compiled::Purpose;
pub use compiled::{Binding, Compiled};
pub use concrete::Concrete;
pub use dags::{DagFile, possible_dag_files};
pub use doubt::Doubt;
use outline::{Outlined, Progress};
pub use parts::Part;
pub use reuse::Unchanged;
pub use script::Script;
pub use secrets::secret_variables;

#[derive(Default)]
pub struct Scripts {
    pub all: Vec<Script>,
    pub catalog: Catalog,
    /// The team's own DAG files. The scripts of their tasks are among `all`.
    pub dag_files: Vec<DagFile>,
    /// What the SQL alone shows of each table that it fills.
    pub inferred: HashMap<TableName, facts::Inferred>,
    /// What the settings ask of tables, and no check needs to test.
    pub proved: Vec<Proved>,
}

impl Scripts {
    pub fn of_project(project: &Project, unchanged: &Unchanged<'_>, cache: &Cache) -> Result<Self> {
        let compared = &project.settings.compare;
        let named = project.snapshot.paths().filter(|path| !compared.raw.is_empty() && compared.is_match(path));
        let (dag_files, of_dags) = dags::load(project, &possible_dag_files(project, named), cache)?;
        let taken: HashSet<&str> = dag_files.iter().map(|file| file.path.as_str()).collect();
        let mut paths = project.script_paths();
        paths.retain(|path| !taken.contains(path));
        let mut outlined = outline::files(&paths, |path| match unchanged.file(path) {
            Some(scripts) => Ok(scripts),
            None => Ok(outline::instances(project, ScriptFile::read(project, path)?, &Variables::new(), cache)),
        })?;
        outlined.extend(of_dags);
        let mut scripts = Self { dag_files, ..Self::bind(project, outlined, cache)? };
        let checks = &project.settings.checks;
        for script in scripts.all.iter_mut().filter(|it| !checks.raw.is_empty() && checks.is_match(it.path())) {
            script.check = Some(Arc::default());
        }
        scripts.add_table_checks(project, cache);
        Ok(scripts)
    }

    /// Compiles the files at `paths`. `overrides` win over every task's variables.
    pub fn compile(
        project: &Project,
        paths: &[&str],
        read: impl Fn(&str) -> Result<ScriptFile> + Sync,
        overrides: &Variables,
        cache: &Cache,
    ) -> Result<Self> {
        let outlined = outline::files(paths, |path| Ok(outline::instances(project, read(path)?, overrides, cache)))?;
        Self::bind(project, outlined, cache)
    }

    /// Compiles tasks that are given from outside, and those of some DAG files, with the project's schemas.
    pub fn of_tasks(
        project: &Project,
        tasks: Vec<(Arc<ScriptFile>, TaskSpec)>,
        dag_files: &[String],
        cache: &Cache,
    ) -> Result<Self> {
        let (dag_files, of_dags) = dags::load(project, dag_files, cache)?;
        let none = Variables::new();
        let mut all: Vec<Outlined> = tasks
            .into_par_iter()
            .map(|(source, spec)| outline::of_task(project, &source, spec, &none, cache))
            .collect();
        for path in project.script_paths().into_iter().filter(|path| project.role(path) == Role::Schema) {
            all.extend(outline::instances(project, ScriptFile::read(project, path)?, &none, cache));
        }
        all.extend(of_dags);
        Ok(Self { dag_files, ..Self::bind(project, all, cache)? })
    }

    /// Compiles a new text of one file against these scripts' catalog, and leaves all other files out. The tables that
    /// only this file defines are as the new text has them.
    pub fn only_edited(&self, project: &Project, source: ScriptFile) -> Self {
        let path = source.file.path.clone();
        let outlined = outline::instances(project, source, &Variables::new(), &Cache::default());
        let mut all: Vec<Script> = outlined.into_iter().map(|outlined| outlined.script).collect();
        let catalog =
            Catalog::declared_in(&declarers(&all), Metastore::default(), |_| None, project.settings.schema_changes);
        let look_up = |table: TableName| match catalog.entry(table) {
            Some(own) if own.is_defined && !self.catalog.is_defined_outside(table, &path) => Some(own),
            _ => self.catalog.entry(table),
        };
        for script in &mut all {
            let compiled = Compiled::of(&script.unit, &script.unit.parse(), &look_up, Purpose::Plain);
            take_result(script, Arc::new(compiled));
        }
        Self { all, catalog, ..Self::default() }
    }

    fn bind(project: &Project, outlined: Vec<Outlined>, cache: &Cache) -> Result<Self> {
        let (mut all, mut progress): (Vec<Script>, Vec<Progress>) =
            outlined.into_iter().map(|outlined| (outlined.script, outlined.progress)).unzip();
        parts::set_aside(&mut all, project, cache);
        let at_export = |history: &History| export::history_at_export(project, history, cache);
        let metastore = export::metastore(project)?;
        let mut catalog = Catalog::declared_in(&declarers(&all), metastore, at_export, project.settings.schema_changes);
        let order = order::Order::of(&all, &catalog);
        let mut learner = facts::Learner::new(project, &all, &mut catalog);
        for level in &order.levels {
            let work: Vec<_> =
                level.iter().map(|index| (&all[*index], std::mem::take(&mut progress[*index]))).collect();
            let compile = |(script, progress): (&Script, Progress)| {
                if matches!(progress, Progress::BoundBefore) && script.compiled.holds_in(&catalog) {
                    return Arc::clone(&script.compiled);
                }
                Arc::new(Compiled::cached(&script.unit, progress.into_plan(), &catalog, cache, Purpose::of(project)))
            };
            let results: Vec<Arc<Compiled>> = work.into_par_iter().map(compile).collect();
            for (&index, compiled) in level.iter().zip(results) {
                let script = &mut all[index];
                for (table, schema) in compiled.schemas.iter().filter(|(table, _)| order.defines(index, *table)) {
                    catalog.define(*table, schema.clone(), &script.unit);
                }
                take_result(script, compiled);
                learner.take_in(script, &mut catalog);
            }
        }
        Ok(Self { all, catalog, inferred: learner.inferred, ..Self::default() })
    }

    /// Binds a script again, for what is too seldom needed to be kept.
    pub fn bound(&self, script: &Script) -> Bound {
        bind::bind(&script.unit.parse(), &script.unit, &|table| self.catalog.entry(table))
    }
}

/// Stores what binding gave. Its findings join those of the outline, with any secret masked.
fn take_result(script: &mut Script, compiled: Arc<Compiled>) {
    if !script.outline.parse_findings.is_empty() || !compiled.parse_findings.is_empty() {
        let parse_findings = &mut Arc::make_mut(&mut script.outline).parse_findings;
        parse_findings.extend(compiled.parse_findings.iter().cloned());
        for finding in parse_findings {
            let place = Place::new(&script.unit.file, finding.span);
            finding.message = without_secrets(&finding.message, &place);
            finding.help = without_secrets(&finding.help, &place);
        }
    }
    script.compiled = compiled;
}

fn declarers(scripts: &[Script]) -> Vec<Declarer<'_>> {
    let in_use = scripts.iter().enumerate().filter(|(_, script)| script.role != Role::Unscheduled);
    in_use.map(|(index, it)| Declarer { index, unit: &it.unit, outline: &it.outline, role: it.role }).collect()
}
