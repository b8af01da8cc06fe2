//! The statements of new migrations, passed on in the order in which they were written.
//!
//! A migration may add a column, fill it from another, and then drop that one. No difference of two definitions shows such
//! an order, so each statement is judged on the table as the ones before it have left it. Whatever still differs from the
//! work tree's definitions afterwards is planned by `tables`.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::production::Stored;
use super::spelling::{self, Alter};
use super::tables::Way;
use super::{Planner, Runner};
use crate::bind::{Difference, Rank, Renames, Shape, TableDefinition, differences, is_widening};
use crate::compile::{Concrete, Script};
use crate::model::{Finding, HashSet, Place, TableName, nearest};
use crate::settings::Role;
use crate::sql::plan::{Action, Alteration, Create, CreateKind, Statement};

/// A statement of the DDL that the base does not have.
pub(super) struct NewStatement {
    /// The index of the statement's script.
    script: usize,
    concrete: Rc<Concrete>,
    index: usize,
    /// The statement stands in a migration. Any other file of DDL declares what is to be, and may hold sample rows, so
    /// only some of its ALTERs count.
    is_in_migration: bool,
}

impl NewStatement {
    fn statement(&self) -> &Statement {
        &self.concrete.plan.statements[self.index]
    }

    fn text(&self) -> String {
        self.concrete.qualified(self.statement().span)
    }
}

fn ddl_files(scripts: &[Script]) -> impl Iterator<Item = (usize, &Script)> {
    scripts.iter().enumerate().filter(|(_, script)| script.role == Role::Schema)
}

impl Planner<'_> {
    pub(super) fn new_statements(&self) -> Vec<NewStatement> {
        let old = &self.before.scripts;
        let new = &self.after.scripts;
        let fingerprints =
            |all: &[Script]| -> HashSet<u64> { ddl_files(all).map(|(_, it)| it.outline.fingerprint).collect() };
        let old_files = fingerprints(&old.all);
        let new_files = fingerprints(&new.all);
        // A statement of a file that has been edited or deleted may merely have moved.
        let mut known = HashSet::default();
        for (_, script) in ddl_files(&old.all).filter(|(_, it)| !new_files.contains(&it.outline.fingerprint)) {
            let concrete = Concrete::of(&script.unit.file, &script.unit.context, &old.catalog);
            known.extend(concrete.plan.statements.iter().map(|statement| statement.fingerprint));
        }
        let mut changed: Vec<(Rank, usize)> = Vec::new();
        for (index, script) in ddl_files(&new.all).filter(|(_, it)| !old_files.contains(&it.outline.fingerprint)) {
            changed.push((Rank::of(script.path(), script.role), index));
        }
        changed.sort();
        let mut found = Vec::new();
        for (rank, script) in changed.into_iter().filter(|(rank, _)| *rank != Rank::Undo) {
            let concrete = self.statements.of_script(script);
            for (index, statement) in concrete.plan.statements.iter().enumerate() {
                if !known.contains(&statement.fingerprint) {
                    let is_in_migration = rank != Rank::Unordered;
                    found.push(NewStatement { script, concrete: Rc::clone(&concrete), index, is_in_migration });
                }
            }
        }
        found
    }

    /// The tables whose definitions `replay` will change.
    pub(super) fn reshaped_by(&self, statements: &[NewStatement]) -> BTreeSet<TableName> {
        let mut tables = BTreeSet::new();
        for new in statements.iter().filter(|new| new.is_in_migration) {
            for action in &new.statement().actions {
                match action {
                    Action::Create(create) => _ = tables.insert(create.target.name),
                    Action::Drop(table) => _ = tables.insert(table.name),
                    Action::Move { from, to, partition, .. } if partition.is_empty() => {
                        tables.extend([from.name, to.name]);
                    }
                    Action::Alter { target, alteration }
                        if alteration.changes_columns() && self.stored(target.name).exists() =>
                    {
                        tables.insert(target.name);
                    }
                    _ => {}
                }
            }
        }
        tables
    }

    pub(super) fn replay(&mut self, new: &NewStatement) {
        match &new.statement().actions[..] {
            [Action::Alter { target, .. }, ..] => self.replay_alter(target.name, new),
            [Action::Function(function)] if !function.name.temporary => self.pass_on(function.name.name, new),
            _ if !new.is_in_migration => {}
            [Action::Create(create)] => self.replay_create(create, new),
            [Action::Drop(table)] => self.replay_drop(table.name, new),
            [Action::Move { from, to, partition, .. }] if partition.is_empty() => {
                let is_made_by_its_name = !self.stored(from.name).exists() && self.stored(to.name).exists();
                if !is_made_by_its_name {
                    self.pass_on(to.name, new);
                    self.by_hand.insert(from.name);
                    self.production.insert(to.name, self.stored(from.name).or_unlisted());
                    self.production.insert(from.name, Stored::Absent);
                }
            }
            actions => {
                if let Some(target) = actions.iter().filter_map(Action::target).find(|target| !target.temporary) {
                    self.pass_on(target.name, new);
                }
            }
        }
    }

    /// Adds the statement as it was written, for the user to read and run.
    fn pass_on(&mut self, table: TableName, new: &NewStatement) {
        let named = new.concrete.references(new.statement().span).map(|table| table.name);
        let needed: BTreeSet<TableName> =
            named.filter(|it| self.lasting.contains(it) && !self.production.contains_key(it)).collect();
        if !matches!(new.statement().actions[..], [Action::Move { .. } | Action::Drop(_)]) {
            self.plan_copies(&needed);
            self.plan_views(&needed.iter().copied().filter(|it| self.old_definition(*it).is_none()).collect());
        }
        self.add_in_order(table, new.text(), false);
    }

    /// A step that follows an unsafe one of its table must not run ahead of it, so it is unsafe too.
    fn add_in_order(&mut self, table: TableName, sql: String, is_safe: bool) {
        if !is_safe {
            self.by_hand.insert(table);
        }
        self.add(table, sql, !self.by_hand.contains(&table), Runner::UserBeforeRelease);
    }

    fn replay_create(&mut self, create: &Create, new: &NewStatement) {
        let table = create.target.name;
        let was_removed = self.production.contains_key(&table);
        let is_there = self.stored(table).exists() || !was_removed && self.comes_by_itself(table);
        if create.kind != CreateKind::Table || create.target.temporary || is_there && !create.replaces {
            return;
        }
        if is_there && !self.keeps_its_old_ddl(table, new) {
            return;
        }
        let made = match &create.like {
            Some(original) if create.query.is_none() => self.stored(original.name).or_unlisted(),
            _ if create.query.is_some() || create.columns.is_empty() => Stored::Unlisted,
            _ => Stored::Listed(TableDefinition::of(create)),
        };
        self.production.insert(table, made);
        if is_there || create.query.is_some() {
            return self.pass_on(table, new);
        }
        let creation = spelling::creation_as_written(&new.concrete, new.statement(), create, table, None);
        self.plan_copies(&creation.uses.iter().copied().filter(|it| self.lasting.contains(it)).collect());
        self.add_in_order(table, creation.sql, true);
    }

    /// Many files of DDL drop each table before they create it. That means a new table only in a later migration.
    fn replay_drop(&mut self, table: TableName, new: &NewStatement) {
        let last = self.after.scripts.catalog.history.definitions(table).first();
        let is_meant = match (self.stored(table), last) {
            (Stored::View, _) => false,
            (_, Some(last)) if matches!(last.shape, Shape::Query { .. }) => false,
            (stored, _) if self.production.contains_key(&table) => stored.exists(),
            (_, Some(_)) => self.keeps_its_old_ddl(table, new),
            // `plan_drops` sees to a table that the base defines, and leaves the time to the user.
            (_, None) => self.old_definition(table).is_none(),
        };
        if is_meant {
            self.pass_on(table, new);
            self.production.insert(table, Stored::Absent);
        }
    }

    /// Returns whether the file that defines a table in the base still does, and is another than that of the statement.
    fn keeps_its_old_ddl(&self, table: TableName, new: &NewStatement) -> bool {
        let Some(old) = self.old_definition(table) else { return false };
        let scripts = &self.after.scripts.all;
        let path = old.source.unit.file.path.as_str();
        let definer = scripts.iter().find(|script| script.path() == path && path != scripts[new.script].path());
        definer.is_some_and(|script| script.outline.tables.contains(&table) || !old.former_names.is_empty())
    }

    fn replay_alter(&mut self, table: TableName, new: &NewStatement) {
        let alterations = new.statement().actions.iter().filter_map(|action| match action {
            Action::Alter { alteration, .. } => Some(alteration),
            _ => None,
        });
        let alterations: Vec<&Alteration> = alterations.collect();
        let shows_in_no_definition =
            |it: &&Alteration| matches!(it, Alteration::ChangeField(_) | Alteration::Evolve | Alteration::Other);
        let has_definition = !self.after.scripts.catalog.history.definitions(table).is_empty();
        if alterations.iter().any(shows_in_no_definition) {
            return self.pass_on(table, new);
        }
        match self.stored(table) {
            // The table's CREATE has been planned with this alteration in it.
            Stored::Finished => {}
            Stored::Listed(_) | Stored::Absent if has_definition && !new.is_in_migration => {}
            Stored::Absent if has_definition => {}
            Stored::Listed(before) => self.judge_alter(table, before, &alterations, new),
            stored => {
                if !stored.exists() {
                    self.require_known(table, new);
                }
                let only_appends = alterations.iter().all(|it| matches!(it, Alteration::Add(_, None)));
                self.add_in_order(table, new.text(), only_appends);
            }
        }
    }

    fn judge_alter(
        &mut self,
        name: TableName,
        before: TableDefinition,
        alterations: &[&Alteration],
        new: &NewStatement,
    ) {
        let export = self.after.scripts.catalog.metastore.schema(name);
        let mut after = before.clone();
        let mut renames = Renames::default();
        for alteration in alterations {
            if let Alteration::Add(column, _) = alteration
                && before.has(column.name)
                && export.is_none()
            {
                let message = format!("{name} has a column `{}` already", column.name);
                return self.add_finding(Finding::new(self.place_of(new), message, "give the new column another name"));
            }
            renames.note(alteration);
            if after.alter(alteration).is_err() {
                self.production.insert(name, Stored::Unlisted);
                return self.pass_on(name, new);
            }
        }
        let mut found = differences(&before, &after, &renames);
        let has_changed = !found.is_empty();
        found.retain(|difference| !self.is_in_export(name, &after, difference));
        let is_made_already = export.is_some_and(|export| {
            let has_it = |it: &&Alteration| matches!(it, Alteration::Add(column, _) if export.has(column.name));
            found.is_empty() && (has_changed || alterations.iter().all(has_it))
        });
        let alter = Alter { name, table: &after, dialect: self.after.project.settings.dialect };
        let mut is_safe = true;
        for difference in &found {
            match alter.way(difference, &found, &before) {
                Way::Append(_) | Way::Safe(_) | Way::Cosmetic(_) | Way::Nothing => {}
                // A lakehouse table takes new partitions through an ALTER of its own.
                Way::Impossible(mut obstacle) if !matches!(difference, Difference::Repartitioned) => {
                    // An export does not say how a table is stored, and some formats take what others refuse.
                    let narrows =
                        matches!(difference, Difference::Retyped { old, new } if !is_widening(&old.ty, &new.ty));
                    obstacle.is_doubtful |= self.old_definition(name).is_none() && !narrows;
                    self.add_hazard(name, self.place_of(new), obstacle);
                    is_safe = false;
                }
                _ => is_safe = false,
            }
        }
        if !is_made_already {
            let changes_columns = alterations.iter().any(|it| it.changes_columns());
            let sql = if changes_columns { alter.cascaded(new.text()) } else { new.text() };
            self.add_in_order(name, sql, is_safe);
        }
        self.production.insert(name, Stored::Listed(after));
    }

    /// An ALTER of a table that no DDL, export or task knows is most likely a typo.
    fn require_known(&mut self, table: TableName, new: &NewStatement) {
        let scripts = &self.after.scripts;
        let others = scripts.all.iter().enumerate().filter(|(index, _)| *index != new.script);
        let known: BTreeSet<TableName> = others.flat_map(|(_, script)| &script.outline.tables).copied().collect();
        if !known.contains(&table)
            && let Some(near) = nearest(&table, known.iter().map(|it| it.as_str()))
        {
            let message = format!("nothing creates or uses {table}");
            self.add_finding(Finding::new(self.place_of(new), message, format!("did you mean `{near}`?")));
        }
    }

    /// The statement's own spans are in a text with the variables filled in, so the script is read once more.
    fn place_of(&self, new: &NewStatement) -> Place {
        let script = &self.after.scripts.all[new.script];
        let plan = script.unit.parse();
        let Some(statement) = plan.statements.get(new.index) else { return Place::whole(&script.unit.file) };
        script.place(statement.actions.iter().find_map(Action::target).map_or(statement.span, |table| table.span))
    }
}
