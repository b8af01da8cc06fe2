//! A project taken from its files to its graph.

use super::Graph;
use crate::cache::Cache;
use crate::compile::{Scripts, Unchanged};
use crate::lineage::Proofs;
use crate::model::{Error, Result, key_of};
use crate::repo::Snapshot;
use crate::settings::{Project, Role};

pub struct Analysis {
    pub project: Project,
    pub scripts: Scripts,
    pub graph: Graph,
}

impl Analysis {
    pub fn of(snapshot: Snapshot, cache: &Cache) -> Result<Self> {
        Self::with(Project::open(snapshot)?, &Unchanged::default(), cache)
    }

    /// Takes the `unchanged` scripts over from an earlier analysis.
    pub fn with(project: Project, unchanged: &Unchanged<'_>, cache: &Cache) -> Result<Self> {
        let scripts = Scripts::of_project(&project, unchanged, cache)?;
        let proofs: Proofs = cache.get(key_of("proofs")).unwrap_or_default();
        let known = proofs.count();
        let graph = Graph::build(&project, &scripts, proofs)?;
        if graph.proofs.count() > known {
            cache.put(key_of("proofs"), &graph.proofs);
        }
        Ok(Self { project, scripts, graph })
    }

    /// Refuses a project with no task, since a mistyped folder must never pass as a project with nothing wrong.
    pub fn with_tasks(&self) -> Result<&Self> {
        if !self.graph.tasks.is_empty() {
            return Ok(self);
        }
        let help = match self.scripts.all.iter().find(|script| script.role == Role::Unscheduled) {
            _ if let Some(folder) = self.project.snapshot.sole_project_below() => {
                format!("run it in {folder}, or give `-C {folder}`")
            }
            _ if let Some(path) = self.project.ignored_scripts().next() => {
                format!("git ignores {path}, so it is not read: add the scripts to git")
            }
            Some(script) => {
                format!("{} is in no scheduled folder: run `sqldag init`, or set `schedule.daily.paths`", script.path())
            }
            None => "put scripts in daily/, weekly/ or monthly/, or name the project's folder with `-C`".into(),
        };
        Err(Error::new(format!("there are no tasks in {}", self.project.snapshot.root.display())).help(help))
    }
}
