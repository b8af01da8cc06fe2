//! A team's own DAG files. Each of their tasks that may touch a table is a script.

use std::sync::Arc;

use rayon::prelude::*;

use super::outline::{self, Outlined};
use crate::cache::Cache;
use crate::model::{Cadence, HashMap, HashSet, Result, TaskId};
use crate::script::{Dag, Followed, ScriptFile, may_define_dags, task_id};
use crate::settings::{Project, Role};

pub struct DagFile {
    pub path: String,
    pub dags: Vec<Dag>,
    /// The id of the script for what the file does as it is loaded, if it does anything then.
    pub loading: Option<TaskId>,
}

/// Returns the files that Airflow would look into, except those that sqldag has written.
pub fn possible_dag_files<'a>(project: &Project, paths: impl Iterator<Item = &'a str>) -> Vec<String> {
    let is_one = |path: &&str| {
        let has_the_words = |bytes: &[u8]| may_define_dags(&String::from_utf8_lossy(bytes));
        project.role(path) != Role::Excluded
            && project.snapshot.bytes(path).is_ok_and(|bytes| has_the_words(&bytes))
            && !project.is_generated(path)
    };
    paths.filter(|path| path.ends_with(".py")).filter(is_one).map(str::to_owned).collect()
}

pub(super) fn load(project: &Project, paths: &[String], cache: &Cache) -> Result<(Vec<DagFile>, Vec<Outlined>)> {
    let load = |path: &String| {
        let mut source = ScriptFile::read(project, path)?;
        source.role = Role::Scheduled(Cadence::Daily);
        source.is_dag_file = true;
        Ok((source.dags(project), Arc::new(source)))
    };
    let loaded = paths.par_iter().map(load).collect::<Result<Vec<_>>>()?;
    let imported: HashSet<String> = loaded.iter().flat_map(|(file, _)| file.used.iter().cloned()).collect();
    let mut files = Vec::new();
    let mut scripts = Vec::new();
    let mut taken = HashSet::default();
    for (mut file, source) in loaded {
        let path = source.file.path.clone();
        // What a module of helpers does shows in the files that import it.
        let imports_airflow = ["import airflow", "from airflow"].iter().any(|line| source.file.text.contains(line));
        if file.dags.is_empty() && (imported.contains(&path) || file.scripts.is_empty() || !imports_airflow) {
            continue;
        }
        // A copy of a DAG file has the same ids.
        let mut renamed: HashMap<TaskId, TaskId> = HashMap::default();
        for Followed { spec, .. } in &mut file.scripts {
            if !taken.insert(spec.id) {
                let id = TaskId::new(&format!("{} ({path})", spec.id));
                renamed.insert(std::mem::replace(&mut spec.id, id), id);
            }
        }
        for script in file.dags.iter_mut().flat_map(|dag| &mut dag.tasks).filter_map(|task| task.script.as_mut()) {
            *script = renamed.get(script).copied().unwrap_or(*script);
        }
        let loading = file.scripts.last().map(|script| script.spec.id).filter(|id| *id == task_id(&path));
        scripts.extend(file.scripts.into_iter().map(|script| (Arc::clone(&source), script)));
        files.push(DagFile { path, dags: file.dags, loading });
    }
    let outline = |(source, script): (Arc<ScriptFile>, Followed)| outline::of_followed(source, script, cache);
    Ok((files, scripts.into_par_iter().map(outline).collect()))
}
