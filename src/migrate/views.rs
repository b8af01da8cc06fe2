//! The views that have to be made again.

use std::collections::BTreeSet;

use super::production::Stored;
use super::spelling::{Creation, Statements};
use super::{Planner, Runner};
use crate::bind::{Definition, History, Shape};
use crate::model::{HashSet, TableName};
use crate::settings::Role;
use crate::sql::table_in_sql;

/// Returns whether the definitions are of a view that no task brings up to date by running its own statement.
pub(super) fn is_kept_view(definitions: &[Definition]) -> bool {
    definitions.iter().all(|definition| match definition.shape {
        Shape::Query { if_not_exists } => if_not_exists || definition.source.role == Role::Schema,
        _ => false,
    })
}

impl Planner<'_> {
    pub(super) fn plan_views(&mut self, names: &BTreeSet<TableName>) {
        let old = &self.before.scripts.catalog;
        let new = &self.after.scripts.catalog;
        let has_changed = |view: &TableName| match self.old_definition(*view) {
            None => new.history.definitions(*view).iter().all(|it| it.source.role == Role::Schema),
            // The engine notes a view's columns as it is made, so a `*` does not follow its table.
            Some(then) => {
                let [columns_then, columns_now] = [old, new].map(|catalog| catalog.schema(*view).map(|it| &it.columns));
                then.source.fingerprint != self.new_definition(*view).source.fingerprint || columns_then != columns_now
            }
        };
        let is_view = |view: &TableName| is_kept_view(new.history.definitions(*view));
        let mut changed: BTreeSet<TableName> = names.iter().copied().filter(is_view).filter(has_changed).collect();
        changed.retain(|view| !matches!(self.production.get(view), Some(Stored::Finished)));
        for (view, creation) in self.statements.in_order_of_use(&changed, &new.history) {
            self.production.insert(view, Stored::Finished);
            self.require_sound_view(view);
            if creation.is_materialized && self.old_definition(view).is_some() {
                self.add(
                    view,
                    format!("DROP MATERIALIZED VIEW {}", table_in_sql(view)),
                    false,
                    Runner::UserBeforeRelease,
                );
            }
            self.add(view, creation.sql, !creation.is_materialized, Runner::UserBeforeRelease);
        }
    }
}

impl Statements<'_> {
    /// The statements that create `names`, each after those of the others that it uses.
    pub(super) fn in_order_of_use(&self, names: &BTreeSet<TableName>, history: &History) -> Vec<(TableName, Creation)> {
        let mut ordered = Vec::new();
        let mut seen = HashSet::default();
        for name in names {
            self.add_after_its_uses(*name, names, history, &mut seen, &mut ordered);
        }
        ordered
    }

    fn add_after_its_uses(
        &self,
        name: TableName,
        names: &BTreeSet<TableName>,
        history: &History,
        seen: &mut HashSet<TableName>,
        ordered: &mut Vec<(TableName, Creation)>,
    ) {
        if !names.contains(&name) || !seen.insert(name) {
            return;
        }
        let Some(creation) = self.creation(name, &history.definitions(name)[0]) else { return };
        for used in &creation.uses {
            self.add_after_its_uses(*used, names, history, seen, ordered);
        }
        ordered.push((name, creation));
    }
}
