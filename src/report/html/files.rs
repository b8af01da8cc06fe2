//! The texts of the files that the page shows, with their secrets masked.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Page;
use crate::compile::Scripts;
use crate::diff::Diff;
use crate::graph::{Analysis, Node};
use crate::model::{HashSet, SourceFile, Span};
use crate::secret::Shown;
use crate::settings::{Project, Role, SETTINGS_FILE};

/// The files of the page, by their paths.
#[derive(Serialize)]
pub struct Files<'a> {
    now: BTreeMap<&'a str, String>,
    /// The earlier texts of the files that a change has edited or removed. A renamed script stands under its new path.
    before: BTreeMap<&'a str, String>,
    /// The files that are not SQL, of which only parts are shown.
    partial: Vec<&'a str>,
    /// For each task, the files besides its script that decide what it does.
    used: BTreeMap<Node, BTreeSet<&'a str>>,
}

/// One file as several scripts have read it, and the places in it that findings are about.
#[derive(Default)]
struct Copies<'a> {
    files: Vec<&'a SourceFile>,
    about: Vec<Span>,
}

fn files_in_use(scripts: &Scripts) -> BTreeMap<&str, Copies<'_>> {
    let mut files: BTreeMap<&str, Copies<'_>> = BTreeMap::new();
    for script in scripts.all.iter().filter(|script| script.role != Role::Unscheduled) {
        for file in script.side_effects.files.iter().map(|file| &**file).chain([script.raw_file()]) {
            files.entry(&file.path).or_default().files.push(file);
        }
    }
    files
}

impl<'a> Files<'a> {
    pub fn of(page: &Page<'a>) -> Self {
        let mut copies = files_in_use(&page.analysis.scripts);
        for place in page.findings.iter().map(|finding| &finding.place).filter(|place| !place.file.text.is_empty()) {
            let known = copies.entry(place.path()).or_default();
            if known.files.is_empty() {
                known.files.push(&place.file);
            }
            known.about.push(place.span);
        }
        let now = copies.iter().map(|(path, known)| (*path, Shown::of(&known.files, &known.about).text)).collect();
        let mut files = Self { now, before: BTreeMap::new(), partial: Vec::new(), used: used_files(page.analysis) };
        for (path, old) in page.change.iter().flat_map(|diff| files_in_use(diff.scripts_before)) {
            if copies.get(path).is_none_or(|new| new.files[0].text != old.files[0].text) {
                files.before.insert(path, Shown::of(&old.files, &[]).text);
            }
            copies.entry(path).or_insert(old);
        }
        files.partial =
            copies.iter().filter(|(_, it)| it.files.iter().all(|file| !file.is_sql)).map(|it| *it.0).collect();
        if let Some(diff) = page.change {
            files.follow_renames(diff);
            files.add_settings(diff, &page.analysis.project, copies.get(SETTINGS_FILE).map_or(&[], |it| &it.about));
        }
        files
    }

    fn follow_renames(&mut self, diff: &Diff<'a>) {
        for (from, to) in &diff.tasks.renamed {
            let Some((old, new)) = diff.before.tasks[*from].path().zip(diff.after.tasks[*to].path()) else { continue };
            if let Some(text) = self.before.get(old).cloned() {
                self.before.entry(new).or_insert(text);
            }
        }
    }

    /// Adds the settings, of which only the keys and the lines that differ are shown.
    fn add_settings(&mut self, diff: &Diff<'a>, project: &Project, about: &[Span]) {
        let read = |project: &Project| project.snapshot.text(SETTINGS_FILE, project.settings.encoding.0).ok();
        let Some((old, new)) = read(diff.project_before).zip(read(project)).filter(|(old, new)| old.text != new.text)
        else {
            return;
        };
        let shown = |file: &SourceFile, other: &SourceFile, about: &[Span]| {
            let kept: HashSet<&str> = other.text.lines().collect();
            let lines = (1..).zip(file.text.lines()).filter(|(_, line)| !kept.contains(line));
            // An empty place makes the keys show even where one side has no line of its own.
            let mut spans: Vec<Span> =
                lines.map(|(number, _)| file.line_span(number)).chain([Span::default()]).collect();
            spans.extend(about);
            Shown::of(&[file], &spans).text
        };
        self.before.insert(SETTINGS_FILE, shown(&old, &new, &[]));
        self.now.insert(SETTINGS_FILE, shown(&new, &old, about));
        self.partial.push(SETTINGS_FILE);
        for (task, _) in &diff.tasks.changed {
            self.used.entry(*task).or_default().insert(SETTINGS_FILE);
        }
    }
}

/// What a script includes or hands to its engine, and the DDL of the views that it reads.
fn used_files(Analysis { graph, scripts, .. }: &Analysis) -> BTreeMap<Node, BTreeSet<&str>> {
    let mut used = BTreeMap::new();
    for (node, task) in graph.tasks.iter().enumerate() {
        let Some(script) = task.script(scripts) else { continue };
        let mut paths: BTreeSet<&str> = script.side_effects.files.iter().map(|file| file.path.as_str()).collect();
        let mut open = script.outline.tables.clone();
        let mut seen = HashSet::default();
        while let Some(name) = open.pop() {
            for view in scripts.catalog.queries(name).iter().filter(|view| seen.insert(view.script)) {
                paths.insert(scripts.all[view.script].path());
                open.extend(&scripts.all[view.script].outline.tables);
            }
        }
        paths.remove(script.path());
        if !paths.is_empty() {
            used.insert(node, paths);
        }
    }
    used
}
