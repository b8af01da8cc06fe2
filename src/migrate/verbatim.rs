//! What new DDL does that no difference of two definitions shows, such as a property or a backfill. It is passed on as
//! it was written.

use super::{Planner, Runner};
use crate::bind::Rank;
use crate::compile::Concrete;
use crate::model::{HashSet, TableName};
use crate::settings::Role;
use crate::sql::plan::{Action, Alteration, Statement};

impl Planner<'_> {
    pub(super) fn pass_on_the_rest(&mut self) {
        let old_files = || self.before.scripts.all.iter().filter(|script| script.role == Role::Schema);
        let unchanged: HashSet<u64> = old_files().map(|script| script.outline.fingerprint).collect();
        let mut changed = Vec::new();
        for (index, script) in self.after.scripts.all.iter().enumerate() {
            let rank = Rank::of(script.path(), script.role);
            if script.role == Role::Schema && rank != Rank::Undo && !unchanged.contains(&script.outline.fingerprint) {
                changed.push((rank, index));
            }
        }
        changed.sort();
        for (rank, index) in changed {
            let path = self.after.scripts.all[index].path();
            let mut known = HashSet::default();
            for old in old_files().filter(|old| old.path() == path) {
                let old = Concrete::of(&old.unit.file, &old.unit.context, &self.before.scripts.catalog);
                known.extend(old.plan.statements.iter().map(|statement| statement.fingerprint));
            }
            let script = self.statements.of_script(index);
            for statement in script.plan.statements.iter().filter(|it| !known.contains(&it.fingerprint)) {
                if let Some(table) = self.unplanned_target(statement, rank != Rank::Unordered) {
                    let only_appends =
                        |action: &Action| matches!(action, Action::Alter { alteration: Alteration::Add(_, None), .. });
                    let is_safe = statement.actions.iter().all(only_appends);
                    self.add(table, script.qualified(statement.span), is_safe, Runner::UserBeforeRelease);
                }
            }
        }
    }

    /// The table that a statement acts on, if no other step does what it does. A file that is no migration may hold
    /// sample rows, so only its ALTERs count.
    fn unplanned_target(&self, statement: &Statement, is_migration: bool) -> Option<TableName> {
        let catalog = &self.after.scripts.catalog;
        let is_listed = |table: TableName| {
            catalog.history.definitions(table).first().is_some_and(|it| catalog.history.table_of(it).is_some())
        };
        let is_exported = |table: TableName, column| catalog.metastore.schema(table).is_some_and(|it| it.has(column));
        statement.actions.iter().find_map(|action| match action {
            Action::Alter { target, alteration } => match alteration {
                Alteration::Add(column, _) if is_exported(target.name, column.name) => None,
                Alteration::ChangeField(_) | Alteration::Evolve | Alteration::Other => Some(target.name),
                _ => (!is_listed(target.name)).then_some(target.name),
            },
            Action::Function(function) => (!function.name.temporary).then_some(function.name.name),
            Action::Create(_) => None,
            Action::Drop(table) if self.old_definition(table.name).is_some() || is_listed(table.name) => None,
            Action::Move { to, partition, .. }
                if partition.is_empty() && !catalog.history.definitions(to.name).is_empty() =>
            {
                None
            }
            other => other.target().filter(|target| is_migration && !target.temporary).map(|target| target.name),
        })
    }
}
