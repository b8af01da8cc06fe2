//! Findings that a project has accepted for now, so that it can adopt the checks before it has fixed them all.

use serde::Deserialize;

use crate::graph::{Graph, Task};
use crate::model::{Error, Finding, HashMap, HashSet, Identity, Place, Result, Severity, Span, join};
use crate::secret::MASK;
use crate::settings::{BASELINE_FILE, Project};

#[derive(Deserialize)]
struct Baseline {
    version: u32,
    findings: Vec<Identity>,
}

/// Parts of messages as released baselines hold them, and as they read today.
const REWORDED: [(&str, &str); 2] = [
    ("Jinja is not supported yet", "this is Jinja, and the script is not rendered"),
    ("is Jinja, which is not supported yet", "is Jinja, and this script is not rendered"),
];

fn reworded(entry: Identity) -> Identity {
    Identity { about: REWORDED.iter().fold(entry.about, |about, (old, new)| about.replace(old, new)), ..entry }
}

/// Masks the secrets in an entry. It may quote one that today's message masks, and stands for that finding all the
/// same.
fn with_masks(entry: Identity, masked: &[Identity]) -> Identity {
    let is_same = |finding: &&Identity| {
        let Some(rest) = finding.about.split(MASK).next().and_then(|start| entry.about.strip_prefix(start)) else {
            return false;
        };
        (&finding.rule, &finding.path, &finding.task) == (&entry.rule, &entry.path, &entry.task)
            && rest.ends_with(finding.about.rsplit(MASK).next().unwrap_or_default())
    };
    if masked.contains(&entry) { entry } else { masked.iter().find(is_same).cloned().unwrap_or(entry) }
}

/// Returns the baseline's text. It has one entry on each line, so that branches merge.
pub fn to_text(findings: &[Finding]) -> String {
    let mut entries: Vec<String> =
        findings.iter().map(|finding| format!("\n  {}", finding.identity().to_json())).collect();
    entries.sort();
    format!("{{\"version\": 1, \"findings\": [{}\n]}}\n", join(entries, ","))
}

/// The findings that the baseline does not hold, a warning for each entry that is stale, and how many it hid.
pub fn apply(findings: Vec<Finding>, project: &Project, graph: &Graph) -> Result<(Vec<Finding>, usize)> {
    if !project.snapshot.contains(BASELINE_FILE) {
        return Ok((findings, 0));
    }
    let file = project.snapshot.text(BASELINE_FILE, encoding_rs::UTF_8)?;
    let remedy = "write it afresh with `sqldag check --write-baseline`";
    let baseline: Baseline = serde_json::from_str(&file.text).map_err(|error| {
        Error::cannot("read the baseline", &error).help(remedy).at(Place::new(&file, file.line_span(error.line())))
    })?;
    if baseline.version != 1 {
        return Err(Error::new("this sqldag reads baselines of version 1")
            .help("upgrade sqldag")
            .at(Place::whole(&file)));
    }
    let total = findings.len();
    let masked: Vec<Identity> =
        findings.iter().filter(|finding| finding.message.contains(MASK)).map(Finding::identity).collect();
    let entries = baseline.findings.into_iter().map(|entry| with_masks(reworded(entry), &masked)).collect();
    let (mut kept, stale) = leave_out(findings, entries, graph);
    let hidden = total - kept.len();
    let lines: HashMap<&str, Span> = file
        .text
        .lines()
        .enumerate()
        .map(|(index, line)| (line.trim_matches([' ', ',']), file.line_span(index + 1)))
        .collect();
    kept.extend(stale.into_iter().map(|entry| {
        let span = lines.get(entry.to_json().as_str()).copied().unwrap_or_default();
        let message = format!("the baseline holds a finding that is gone: `{}` in {}", entry.rule, entry.path);
        Finding {
            rule: "stale-setting",
            severity: Severity::Warning,
            ..Finding::new(Place::new(&file, span), message, format!("remove the entry, or {remedy}"))
        }
    }));
    Ok((kept, hidden))
}

/// Does what `subtract` does, where `known` may have tasks under their earlier ids.
pub fn leave_out(findings: Vec<Finding>, known: Vec<Identity>, graph: &Graph) -> (Vec<Finding>, Vec<Identity>) {
    let (left, mut stale) = subtract(findings, known);
    let renames = renames(&left, &stale, graph);
    let today = |entry: &Identity| {
        renames.iter().fold(entry.clone(), |entry, (id, path, task)| {
            entry.renamed((id, path.as_deref()), (&task.id, task.path()))
        })
    };
    let (kept, unused) = subtract(left, stale.iter().map(today).collect());
    let unused: HashSet<Identity> = unused.into_iter().collect();
    stale.retain(|entry| unused.contains(&today(entry)));
    (kept, stale)
}

/// Each id that only the baseline still has, with its script's path and the task that it has become: the one that
/// says so, or else one that has the same finding.
fn renames<'a>(findings: &[Finding], stale: &[Identity], graph: &'a Graph) -> Vec<(String, Option<String>, &'a Task)> {
    let mut renames: HashMap<&str, (Option<String>, &Task)> = HashMap::default();
    for task in &graph.tasks {
        renames.extend(task.settings().renamed_from.iter().map(|id| (id, (None, task))));
    }
    let likeness = |entry: &Identity| Some((entry.rule.clone(), entry.about.replace(entry.task.as_ref()?, "")));
    let mut alike: HashMap<_, Vec<&Task>> = HashMap::default();
    for finding in findings.iter().filter(|_| !stale.is_empty()) {
        let task = finding.task.and_then(|id| graph.task_node(&id)).map(|node| &graph.tasks[node]);
        alike.entry(likeness(&finding.identity())).or_default().extend(task);
    }
    for entry in stale {
        let Some(id) = entry.task.as_deref().filter(|id| graph.task_node(id).is_none()) else { continue };
        let candidates = alike.get_mut(&likeness(entry));
        let said = renames.get(id).map(|(_, task)| *task);
        let Some(task) = said.or_else(|| candidates?.pop()) else { continue };
        let stem = entry.path.rsplit_once('.').map_or("", |(stem, _)| stem).replace('/', ".");
        let path = &mut renames.entry(id).or_insert((None, task)).0;
        *path = id.starts_with(&stem).then(|| entry.path.clone()).or(path.take());
    }
    let mut renames: Vec<_> = renames.into_iter().map(|(id, (path, task))| (id.to_owned(), path, task)).collect();
    // A longer id may start with a shorter one.
    renames.sort_by(|a, b| b.0.cmp(&a.0));
    renames
}

/// The findings that `known` does not account for, and what is left of `known`. One entry accounts for one finding.
pub fn subtract(mut findings: Vec<Finding>, mut known: Vec<Identity>) -> (Vec<Finding>, Vec<Identity>) {
    let mut left: HashMap<Identity, usize> = HashMap::default();
    for entry in &known {
        *left.entry(entry.clone()).or_default() += 1;
    }
    let mut take = |entry: &Identity| left.get_mut(entry).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    findings.retain(|finding| !take(&finding.identity()));
    known.retain(take);
    (findings, known)
}
