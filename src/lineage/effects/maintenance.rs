//! Statements that bring no rows. What they mean depends on what else the script does, so they are judged last.

use super::Follower;
use super::writes::columns;
use crate::bind::bound::Action;
use crate::lineage::access::equal_to;
use crate::lineage::partition_values::static_values;
use crate::lineage::{Filter, Purpose, WriteKind};
use crate::model::{HashSet, TableName};
use crate::sql::plan::TableRef;

impl Follower<'_> {
    pub(super) fn add_maintenance(&mut self) {
        let stored = self.access.writes.iter().filter(|write| !write.kind.removes()).map(|write| write.table);
        let stored: HashSet<TableName> = stored.collect();
        let mut used: HashSet<TableName> =
            self.access.reads.iter().map(|read| read.table).chain(stored.iter().copied()).collect();
        used.extend(self.access.scratch.iter().map(|(table, _)| *table));
        let exports = self.access.exports;
        let makes_files = self.access.exports || !stored.is_empty();
        for (index, action) in self.actions() {
            self.statement = index;
            let Some(table) = action.target().filter(|table| self.outlasts_script(table)) else { continue };
            self.access.leaves_a_mark = true;
            let (target, publishes) = match action {
                Action::Register { target, has_location } => (target, exports || *has_location && makes_files),
                Action::Create { target, external: true, if_not_exists, rows: None, .. }
                    if !stored.contains(&table.name) && (!if_not_exists || self.table(table).was_dropped) =>
                {
                    (target, exports)
                }
                Action::Maintain(_) if used.insert(table.name) => {
                    self.read(table, Filter::Anything, Purpose::Maintenance);
                    continue;
                }
                _ => continue,
            };
            let values = static_values(target);
            // Rows that come from outside must be there before they are registered.
            if !publishes && !used.contains(&table.name) {
                self.read(table, equal_to(&values, table.span), Purpose::Maintenance);
            }
            let is_located = matches!(action, Action::Register { has_location: true, .. });
            self.write(
                table,
                if is_located { WriteKind::Locate } else { WriteKind::Register },
                values,
                columns(target),
                publishes,
            );
        }
    }

    fn outlasts_script(&self, table: &TableRef) -> bool {
        !table.temporary && self.tables.get(&table.name).is_none_or(|state| !state.is_gone)
    }
}
