//! The findings of the last `check`, kept in the cache with all that is needed to tell whether they still stand.
//!
//! They stand if every changed file is a script whose edit nobody else can see. Say that `price * 2` becomes
//! `price * 3`. The script is bound again, against the catalog entries that it looked up last time. Its reads, writes,
//! keys, schemas and faults come out the same, so the catalog, the graph and every rule would too. In any doubt the
//! project is analysed afresh.

use std::sync::Arc;

use encoding_rs::UTF_8;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Checked;
use super::stamps::Stamps;
use crate::cache::{Cache, Lazy};
use crate::compile::{Binding, Script};
use crate::graph::Analysis;
use crate::model::{Finding, HashMap, HashSet, Key, Label, Place, Severity, SourceFile, Span, TaskId, Verdict, key_of};
use crate::rules;
use crate::settings::Project;

/// With more changed files, a fresh analysis is about as fast, and it renews the record.
const MAX_EDITS: usize = 100;

#[derive(Serialize, Deserialize)]
pub struct Record {
    stamps: Stamps,
    /// The files that may be edited without a fresh analysis, in the order of their positions.
    editable: Vec<Lazy<Editable>>,
    positions: Vec<usize>,
    tasks: usize,
    in_baseline: usize,
    findings: Vec<StoredFinding>,
    files: Vec<StoredFile>,
}

/// The scripts of one file.
#[derive(Serialize, Deserialize)]
struct Editable {
    surroundings: Key,
    bindings: Vec<Binding>,
}

#[derive(Serialize, Deserialize)]
struct StoredFinding {
    rule: String,
    severity: Severity,
    message: String,
    help: String,
    place: StoredPlace,
    labels: Vec<(StoredPlace, String)>,
    task: Option<TaskId>,
    chain: Vec<String>,
    verdict: Option<Verdict>,
    subject: Option<String>,
    is_doubtful: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct StoredPlace {
    /// An index into `Record::files`.
    file: usize,
    span: Span,
}

/// A file that a finding points into. Its text may hold secrets, so that is read again and never stored.
#[derive(Serialize, Deserialize)]
struct StoredFile {
    path: String,
    text: Key,
    is_sql: bool,
    handed_on: Vec<Span>,
    secrets: Vec<Span>,
}

/// The work tree and the index stamp their files differently, so each has a record of its own.
fn cache_key(project: &Project) -> Key {
    key_of(("findings", project.snapshot.is_from_git()))
}

impl Record {
    /// Stores the record. `all` are the findings before the baseline is applied.
    pub fn store(analysis: &Analysis, stamps: Stamps, all: &[Finding], checked: &Checked, cache: &Cache) {
        // A project with no task is an error, which no record may turn into a pass.
        if !cache.is_kept() || checked.tasks == 0 {
            return;
        }
        let mut files: Vec<Arc<SourceFile>> = Vec::new();
        let mut indices: HashMap<*const SourceFile, usize> = HashMap::default();
        let mut stored_place = |place: &Place| {
            let file = *indices.entry(Arc::as_ptr(&place.file)).or_insert_with(|| {
                files.push(Arc::clone(&place.file));
                files.len() - 1
            });
            StoredPlace { file, span: place.span }
        };
        let findings = checked.findings.iter().map(|finding| StoredFinding::of(finding, &mut stored_place)).collect();
        let (positions, editable) = editable_files(analysis, all);
        let files = files.iter().map(|file| StoredFile::of(file)).collect();
        let Checked { tasks, in_baseline, .. } = *checked;
        let record = Self { stamps, editable, positions, tasks, in_baseline, findings, files };
        cache.put(cache_key(&analysis.project), &record);
    }

    /// Returns `None` unless the stored findings are certainly those of the project as it is now.
    pub fn recall(project: &Project, stamps: &Stamps, cache: &Cache) -> Option<Checked> {
        let record: Self = cache.get(cache_key(project))?;
        if !record.stamps.has_same_settings(stamps) || !record.stamps.has_same_paths(stamps) {
            return None;
        }
        let changed = record.stamps.changed_in_place(stamps, project);
        if changed.len() > MAX_EDITS {
            return None;
        }
        let has_unlisted_files = !changed.is_empty() && !rules::unlisted_files(project).is_empty();
        for (position, path) in changed {
            let earlier = &record.editable[record.positions.binary_search(&position).ok()?];
            let scripts = Script::outline_file(project, path, cache).ok()?;
            if surroundings(&scripts, project, has_unlisted_files)? != earlier.surroundings {
                return None;
            }
            for (script, binding) in scripts.iter().zip(&earlier.bindings) {
                if !script.is_equivalent_edit(*binding, project, cache)? {
                    return None;
                }
            }
        }
        let files: Vec<Arc<SourceFile>> =
            record.files.par_iter().map(|file| file.read(project)).collect::<Option<_>>()?;
        let findings = record.findings.into_iter().map(|finding| finding.restored(&files)).collect::<Option<_>>()?;
        Some(Checked { tasks: record.tasks, findings, in_baseline: record.in_baseline })
    }
}

/// The files of which the rest of the project has seen no more than their summary, with their positions.
fn editable_files(analysis: &Analysis, findings: &[Finding]) -> (Vec<usize>, Vec<Lazy<Editable>>) {
    let Analysis { project, scripts, .. } = analysis;
    // The jobs of an old schedule read the scripts once more, with values of their own.
    if !project.settings.compare.raw.is_empty() {
        return Default::default();
    }
    let mut seen_closely: HashSet<&str> = HashSet::default();
    for finding in findings {
        seen_closely.insert(finding.place.path());
        seen_closely.extend(finding.labels.iter().map(|label| label.place.path()));
    }
    for script in &scripts.all {
        seen_closely.extend(script.side_effects.files.iter().map(|file| file.path.as_str()));
        if script.check.is_some() || script.compiled.columns.is_unpacked() {
            seen_closely.insert(script.path());
        }
    }
    let paths: Vec<&str> = project.snapshot.paths().collect();
    let has_unlisted_files = !rules::unlisted_files(project).is_empty();
    let editable = |file: &[Script]| {
        let position = paths.binary_search(&file[0].path()).ok().filter(|_| !seen_closely.contains(file[0].path()))?;
        let surroundings = surroundings(file, project, has_unlisted_files)?;
        let mut editable = Lazy::from(Editable { surroundings, bindings: file.iter().map(Script::binding).collect() });
        editable.pack();
        Some((position, editable))
    };
    scripts.all.par_chunk_by(|first, second| first.path() == second.path()).filter_map(editable).unzip()
}

/// A hash of what others can see of a file's scripts besides their SQL. Returns `None` where they may see more than that.
fn surroundings(scripts: &[Script], project: &Project, has_unlisted_files: bool) -> Option<Key> {
    let mut keys = Vec::with_capacity(scripts.len());
    for script in scripts {
        // Whether a script that another one uses is a task depends on all that both of them do.
        let uses_a_script = script.side_effects.files.iter().any(|file| project.is_script(&file.path));
        if uses_a_script || script.source.is_dag_file || script.error().is_some() {
            return None;
        }
        let program = script.source.form.is_program().then(|| script.launch(project).program);
        let file_names = has_unlisted_files.then(|| rules::file_names_in(script).collect::<Vec<_>>());
        let source = (script.source.form, script.source.header_key, script.source.encoding.map(|it| it.name()));
        keys.push(key_of((script.spec.id, source, script.uses_date(), script.side_effects.key(), program, file_names)));
    }
    Some(key_of(keys))
}

impl StoredFinding {
    fn of(finding: &Finding, stored_place: &mut impl FnMut(&Place) -> StoredPlace) -> Self {
        let Finding { rule, severity, message, help, place, labels, task, chain, verdict, subject, is_doubtful } =
            finding.clone();
        let place = stored_place(&place);
        let labels = labels.into_iter().map(|label| (stored_place(&label.place), label.text)).collect();
        Self {
            rule: rule.to_owned(),
            severity,
            message,
            help,
            place,
            labels,
            task,
            chain,
            verdict,
            subject,
            is_doubtful,
        }
    }

    fn restored(self, files: &[Arc<SourceFile>]) -> Option<Finding> {
        let Self { rule, severity, message, help, place, labels, task, chain, verdict, subject, is_doubtful } = self;
        let restored = |place: StoredPlace| Place::new(&files[place.file], place.span);
        let rule = rules::find(&rule).ok()?.id;
        let labels = labels.into_iter().map(|(place, text)| Label { place: restored(place), text }).collect();
        let place = restored(place);
        Some(Finding { rule, severity, message, help, place, labels, task, chain, verdict, subject, is_doubtful })
    }
}

impl StoredFile {
    fn of(file: &SourceFile) -> Self {
        Self {
            path: file.path.clone(),
            text: key_of(&file.text),
            is_sql: file.is_sql,
            handed_on: file.handed_on.clone(),
            secrets: file.secrets.clone(),
        }
    }

    /// A finding about a file that is not read has an empty text, and the settings are UTF-8 whatever the scripts are.
    fn read(&self, project: &Project) -> Option<Arc<SourceFile>> {
        let mut file = SourceFile::new(&self.path, String::new());
        for encoding in [project.settings.encoding.0, UTF_8] {
            if key_of(&file.text) != self.text {
                file = crate::repo::decode(&self.path, &project.snapshot.bytes(&self.path).ok()?, encoding).file;
            }
        }
        let marked = Arc::make_mut(&mut file);
        marked.is_sql = self.is_sql;
        marked.handed_on.clone_from(&self.handed_on);
        marked.secrets.clone_from(&self.secrets);
        Some(file).filter(|file| key_of(&file.text) == self.text)
    }
}
