//! Decides whether a scheduled file that another task uses is a task too, or only a part of that one.
//!
//! As a part of no task it would never run, and as both it would run twice. So the file is read by itself, to see what
//! work it has of its own, and that is looked for in what the tasks of its cadence do on a good night. For example,
//! `revenue.py` imports a function from `orders.py`. The INSERT under the main guard of `orders.py` is not among the
//! writes of `revenue.py`, so `orders.py` stays a task.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use rayon::prelude::*;

use super::{Compiled, Purpose, Script, outline};
use crate::bind::Catalog;
use crate::cache::Cache;
use crate::lineage::Write;
use crate::model::{Cadence, HashMap, Place, TaskId, Variables};
use crate::script::{Form, ProgramFindingKind, SideEffects};
use crate::settings::{Project, Role};
use crate::sql::{self, FolderRole, Unit};

const SAMPLE_DAY: Date = Date::constant(2026, 11, 24);

/// Why a script is no task of its own.
#[derive(Clone)]
pub enum Part {
    /// The script has no work of its own, or another task does that work.
    OfAnother,
    /// Only the user can say. `doubt` follows the id of the `user` in a sentence.
    Unclear { user: TaskId, doubt: &'static str },
}

/// Takes the parts among `scripts` out of the schedule.
pub(super) fn set_aside(scripts: &mut [Script], project: &Project, cache: &Cache) {
    let mut open = users_of_files(scripts);
    // Only a task's use counts, so each file is decided after those that use it. Files that use each other stay tasks.
    loop {
        let is_ready = |users: &Vec<usize>| users.iter().all(|user| !open.contains_key(user));
        let ready: Vec<usize> = open.iter().filter(|(_, users)| is_ready(users)).map(|(file, _)| *file).collect();
        if ready.is_empty() {
            return;
        }
        let judge = Judge { scripts, project, cache };
        let parts: Vec<Option<Part>> = ready.par_iter().map(|file| judge.part(&scripts[*file], &open[file])).collect();
        for (file, part) in ready.into_iter().zip(parts) {
            open.remove(&file);
            if part.is_some() {
                scripts[file].role = Role::Unscheduled;
                scripts[file].part = part;
            }
        }
    }
}

/// For each script that is used, the scheduled scripts that use it.
fn users_of_files(scripts: &[Script]) -> BTreeMap<usize, Vec<usize>> {
    let mut by_path: HashMap<&str, Vec<usize>> = HashMap::default();
    for (user, script) in scripts.iter().enumerate().filter(|(_, script)| matches!(script.role, Role::Scheduled(_))) {
        for file in &script.side_effects.files {
            by_path.entry(&file.path).or_default().push(user);
        }
    }
    let may_be_part = |script: &Script| match script.spec.settings.run {
        _ if script.source.is_dag_file => false,
        Some(runs) => !runs && script.source.role != Role::Schema,
        None => script.role != Role::Schema,
    };
    let used = scripts.iter().enumerate().filter(|(_, script)| !by_path.is_empty() && may_be_part(script));
    used.filter_map(|(file, script)| Some((file, by_path.get(script.path())?.clone()))).collect()
}

struct Judge<'a> {
    scripts: &'a [Script],
    project: &'a Project,
    cache: &'a Cache,
}

/// What one reading of a script leaves behind.
struct Work {
    effects: Vec<Effect>,
    /// The files in which its SQL was written, and those that it starts as programs.
    files_run: Vec<String>,
}

struct Effect {
    kind: EffectKind,
    place: Place,
    /// The effect does not depend on a condition.
    is_certain: bool,
}

enum EffectKind {
    Write(Write),
    /// A folder, a table of another database, or a call of a program.
    Other(String),
}

impl Effect {
    fn is_same_as(&self, other: &Self) -> bool {
        let is_alike = match (&self.kind, &other.kind) {
            (EffectKind::Write(a), EffectKind::Write(b)) => {
                (a.table, a.kind, &a.values) == (b.table, b.kind, &b.values)
            }
            (EffectKind::Other(a), EffectKind::Other(b)) => a == b,
            _ => false,
        };
        is_alike && self.is_written_with(other)
    }

    fn is_written_with(&self, other: &Self) -> bool {
        self.place.path() == other.place.path() && self.place.span.start == other.place.span.start
    }
}

impl Judge<'_> {
    /// Returns `None` for a script that stays a task.
    fn part(&self, script: &Script, users: &[usize]) -> Option<Part> {
        let Role::Scheduled(cadence) = script.role else { return Some(Part::OfAnother) };
        let (unit, side_effects) = script.source.unit_of_a_good_night(self.project, &script.spec, None);
        let own = self.work(&unit, &side_effects);
        let settings = &script.spec.settings;
        let has_hidden_work = script.error().is_some() || !settings.writes.is_empty() || settings.command.is_some();
        // What a Python program does with other libraries is not followed, and may be all its work.
        let has_main_program = script.source.form == Form::Python && script.source.file.text.contains("__main__");
        if own.effects.is_empty() && !has_hidden_work && !has_main_program {
            return Some(Part::OfAnother);
        }
        let first_user = self.scripts[users[0]].spec.id;
        let peers = users.iter().map(|user| &self.scripts[*user]).filter(|user| user.role == Role::Scheduled(cadence));
        let mut unclear = None;
        let mut undone: Vec<&Effect> = own.effects.iter().collect();
        let mut statements_not_run = self.statements(script, cadence);
        for peer in peers {
            let (unit, side_effects) = peer.source.unit_of_a_good_night(self.project, &peer.spec, None);
            let theirs = self.work(&unit, &side_effects);
            // A file that cannot be read by itself takes its values from the task that runs it.
            if (has_hidden_work || own.effects.is_empty()) && theirs.files_run.iter().any(|path| path == script.path())
            {
                return Some(Part::OfAnother);
            }
            let is_done = |effect: &Effect| {
                theirs.effects.iter().any(|other| other.is_same_as(effect) && (other.is_certain || !effect.is_certain))
            };
            undone.retain(|effect| !is_done(effect));
            statements_not_run = &statements_not_run - &self.statements(peer, cadence);
            // On a bad night it may do more, as when it runs the file to clean up.
            let possible = self.work(&peer.unit, &peer.side_effects);
            let touches = |effect: &Effect| possible.effects.iter().any(|other| other.is_written_with(effect));
            if own.effects.iter().any(touches) {
                let doubt = "runs its statements, but not all of them, not on every run, or with other values";
                unclear.get_or_insert(Part::Unclear { user: peer.spec.id, doubt });
            }
        }
        if script.error().is_some() {
            return Some(Part::Unclear { user: first_user, doubt: "uses it, and it cannot be read by itself" });
        }
        if own.effects.is_empty() && !has_hidden_work {
            return Some(Part::Unclear { user: first_user, doubt: "uses it, but does not run its main program" });
        }
        let is_all_done = undone.is_empty() && statements_not_run.is_empty() && !has_hidden_work;
        if is_all_done { Some(Part::OfAnother) } else { unclear }
    }

    /// Returns the statements that the script's engines get in one run. Two scripts may reach the same statement with
    /// other values, and this shows it.
    fn statements(&self, script: &Script, cadence: Cadence) -> BTreeSet<String> {
        let calendar = &self.project.calendar;
        let run = calendar.period_on(cadence.grain(), SAMPLE_DAY, 13);
        let (unit, _) = script.source.unit_of_a_good_night(self.project, &script.spec, Some(run));
        let values: Variables =
            script.spec.variables.iter().map(|(name, value)| (*name, value.on(run, calendar))).collect();
        let context = sql::Context { variables: values.into(), ..unit.context.clone() };
        sql::render(&unit.file.text, &context).into_iter().collect()
    }

    /// Returns what a script does. No catalog exists yet, and none is needed to tell which statements write.
    fn work(&self, unit: &Unit, side_effects: &SideEffects) -> Work {
        let Compiled { access, .. } = Compiled::cached(unit, None, &Catalog::default(), self.cache, Purpose::Alone);
        let assembly = unit.context.assembly.as_deref();
        let effect = |kind: EffectKind, span| Effect {
            kind,
            place: Place::new(&unit.file, span),
            is_certain: assembly.is_none_or(|assembly| assembly.branch_at(span.start) == 0),
        };
        let mut effects: Vec<Effect> = Vec::new();
        for write in &access.writes {
            effects.push(effect(EffectKind::Write(write.clone()), write.span.unwrap_or_default()));
        }
        let folders = outline::of_unit(unit, self.cache).0.folders;
        for used in folders.iter().filter(|used| used.role == FolderRole::Write) {
            effects.push(effect(EffectKind::Other(used.folder.0.join("/")), used.span));
        }
        for transfer in side_effects.transfers.iter().filter(|transfer| transfer.is_export) {
            effects.push(effect(EffectKind::Other(transfer.table.to_string()), transfer.span));
        }
        for (place, is_certain) in &side_effects.other_work {
            effects.push(Effect {
                kind: EffectKind::Other(String::new()),
                place: place.clone(),
                is_certain: *is_certain,
            });
        }
        for note in side_effects.notes.iter().filter(|note| note.kind == ProgramFindingKind::Unknown) {
            let kind = EffectKind::Other(note.message.clone());
            effects.push(Effect { kind, place: note.place.clone(), is_certain: true });
        }
        // The SQL of a module that is only imported is that of its functions, and says nothing of its main program.
        let gives_sql = unit.file.raw_files().filter(|path| Form::of(path) != Some(Form::Python));
        let files_run = gives_sql.map(str::to_owned).chain(side_effects.started.iter().cloned()).collect();
        Work { effects, files_run }
    }
}
