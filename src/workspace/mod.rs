//! A project that is checked again and again while its files change. `check` and the language server share it.
//!
//! Each file has a stamp that changes with its content, and is mostly known without reading it. Within one process, the
//! scripts of unchanged files are kept, and only those whose tables have changed are bound again. Between processes, the
//! cache holds a `Record` of the last findings, which stand if no edit since could have changed them.

mod record;
mod stamps;

use std::sync::Arc;

use crate::cache::Cache;
use crate::compile::Unchanged;
use crate::graph::{Analysis, Direction, Graph};
use crate::history::History;
use crate::lineage::Proofs;
use crate::model::{Finding, Result};
use crate::repo::Snapshot;
use crate::rules::{self, baseline};
use crate::script::ScriptFile;
use crate::settings::{Project, Role};
use crate::timing::Timing;
use record::Record;
use stamps::Stamps;

#[derive(Default)]
pub struct Workspace {
    last: Option<(Stamps, Arc<Analysis>)>,
}

/// What `check` says of a project.
pub struct Checked {
    pub tasks: usize,
    /// The findings that the baseline does not hold, errors first.
    pub findings: Vec<Finding>,
    pub in_baseline: usize,
}

impl Workspace {
    /// The analysis of the last call, if that had to make one.
    pub fn analysis(&self) -> Option<&Arc<Analysis>> {
        self.last.as_ref().map(|(_, analysis)| analysis)
    }

    /// Brings the analysis up to date with the files. It is the same one if none of them has changed.
    pub fn analyse(&mut self, snapshot: Snapshot, cache: &Cache) -> Result<Arc<Analysis>> {
        let project = Project::open(snapshot)?;
        let stamps = Stamps::of(&project);
        self.update(project, stamps, cache)
    }

    /// Returns the findings, from the cache's record where that still holds.
    pub fn check(&mut self, snapshot: Snapshot, cache: &Cache) -> Result<Checked> {
        let project = Project::open(snapshot)?;
        let stamps = Stamps::of(&project);
        if let Some(checked) = Record::recall(&project, &stamps, cache) {
            return Ok(checked);
        }
        let analysis = self.update(project, stamps.clone(), cache)?;
        let all = rules::check(&analysis, &timing_for_rules(&analysis, cache)?)?;
        let checked = Checked::less_the_baseline(all.clone(), &analysis)?;
        Record::store(&analysis, stamps, &all, &checked, cache);
        Ok(checked)
    }

    fn update(&mut self, project: Project, stamps: Stamps, cache: &Cache) -> Result<Arc<Analysis>> {
        let analysis = match &self.last {
            Some((old, analysis)) if old.has_same_settings(&stamps) => {
                let changed = old.changed_files(&analysis.project, &stamps, &project);
                if changed.is_empty() && old.has_same_paths(&stamps) {
                    return Ok(Arc::clone(analysis));
                }
                let unchanged = Unchanged::among(&analysis.scripts, &changed, old.has_same_paths(&stamps));
                Analysis::with(project, &unchanged, cache)?
            }
            _ => Analysis::with(project, &Unchanged::default(), cache)?,
        };
        let analysis = Arc::new(analysis);
        self.last = Some((stamps, Arc::clone(&analysis)));
        Ok(analysis)
    }
}

impl Checked {
    pub fn of(analysis: &Analysis, cache: &Cache) -> Result<Self> {
        Self::less_the_baseline(rules::check(analysis, &timing_for_rules(analysis, cache)?)?, analysis)
    }

    fn less_the_baseline(findings: Vec<Finding>, Analysis { project, graph, .. }: &Analysis) -> Result<Self> {
        let (findings, in_baseline) = baseline::apply(findings, project, graph)?;
        Ok(Self { tasks: graph.tasks.len(), findings: rules::in_order(findings), in_baseline })
    }
}

/// The rules look only at the times of what leads to a deadline.
pub fn timing_for_rules<'a>(analysis: &'a Analysis, cache: &Cache) -> Result<Timing<'a>> {
    let Analysis { graph, project, .. } = analysis;
    let above = graph.search(graph.with_deadlines(), Direction::Up, |edge| edge.is_same_run());
    if above.found.is_empty() {
        return Ok(Timing::new(graph, project, &History::default()));
    }
    let is_wanted = |name: &str| graph.node(name).is_none_or(|node| above.reached(node));
    Ok(Timing::new(graph, project, &History::load(project, cache, is_wanted)?.following_renames(analysis)))
}

/// The findings on a new text of one script that need nothing of the other files but their tables as `analysis` has
/// them. This takes no longer in a large project than in a small one. `None` for a file that is no script of its own.
pub fn check_alone(analysis: &Analysis, path: &str, content: &[u8]) -> Option<Vec<Finding>> {
    let Analysis { project, scripts, .. } = analysis;
    let earlier = scripts.all.iter().find(|script| script.path() == path)?;
    if earlier.role == Role::Unscheduled || earlier.source.is_dag_file {
        return None;
    }
    let edited = scripts.only_edited(project, ScriptFile::of(project, path, content));
    let graph = Graph::build(project, &edited, Proofs::default()).ok()?;
    let findings = rules::check_scripts_alone(project, &edited, &graph).ok()?;
    let (mut findings, _) = baseline::apply(findings, project, &graph).ok()?;
    findings.retain(|finding| finding.place.path() == path);
    Some(findings)
}
