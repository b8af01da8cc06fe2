//! INSERTs that are valid SQL, and that the engine refuses for the table's format or for its own settings.

use super::bound::{PartitionValue, Rel, RelId, Target};
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::{Dialect, HashSet, Span, TableName, Version};
use crate::sql::plan::{Format, OverwriteMode};

fn is_dynamic(value: &PartitionValue) -> bool {
    matches!(value, PartitionValue::Dynamic(_))
}

impl Binder<'_> {
    /// Spark empties its own tables of files before it writes them, so it cannot read them meanwhile.
    pub(super) fn check_overwritten_input(&mut self, target: &Target, query: RelId) {
        let Some(storage) = target.storage.filter(|_| self.dialect == Dialect::Spark) else { return };
        let table = target.table.name;
        let settings = self.state.settings;
        let has_dynamic_partition = target.partitions.iter().any(|partition| is_dynamic(&partition.value));
        let mode = storage.overwrite_mode.or(settings.overwrite_mode);
        // If a setting of the cluster could make Spark accept the statement, the finding is only likely.
        let is_certain = match storage.format {
            Format::Files if !has_dynamic_partition => true,
            Format::Files if mode != Some(OverwriteMode::Dynamic) => mode.is_some(),
            Format::Hive if storage.is_columnar() && !has_dynamic_partition && !settings.uses_hive_writer => false,
            _ => return,
        };
        let Some(read) = self.first_read(query, table) else { return };
        let message = format!("Spark refuses to overwrite {table} in a statement that reads it");
        let help = "store the result in a staging table first, and overwrite from that";
        let finding = BindFinding::new(BindFindingKind::OverwrittenInput, target.table.span, message, help);
        let labels = vec![(read, "it is read here".into())];
        self.report(BindFinding { labels, tables: vec![self.defined_at(table)], is_doubtful: !is_certain, ..finding });
    }

    /// The place of the first read of a table, or of the view that leads to it. Like Spark, it passes over subqueries
    /// in expressions.
    fn first_read(&self, query: RelId, table: TableName) -> Option<Span> {
        let mut open = vec![(query, None)];
        let mut seen = HashSet::default();
        while let Some((rel, view)) = open.pop() {
            let inputs = match &self.bound[rel].rel {
                _ if !seen.insert(rel) => continue,
                Rel::Scan(scan) if scan.table.name == table => return view.or(Some(scan.table.span)),
                Rel::Scan(scan) => {
                    open.extend(scan.views.iter().map(|inner| (inner.body, view.or(Some(scan.table.span)))));
                    continue;
                }
                _ => self.bound.inputs(rel),
            };
            open.extend(inputs.into_iter().rev().map(|input| (input, view)));
        }
        None
    }

    /// Hive's own writer wants one static partition, unless it is told otherwise. Spark uses that writer for every
    /// format of Hive's but Parquet and ORC.
    pub(super) fn check_strict_partitions(&mut self, target: &Target) {
        let settings = self.state.settings;
        let version = self.unit.context.version;
        let is_enforced = match (self.dialect, target.storage) {
            (Dialect::Hive, storage) => {
                storage.is_none_or(|it| it.format != Format::Lakehouse) && version.is_none_or(|it| it < Version(4, 0))
            }
            (Dialect::Spark, Some(storage)) => {
                storage.format == Format::Hive && (!storage.is_columnar() || settings.uses_hive_writer)
            }
            (Dialect::Spark, None) => false,
        };
        let has_only_dynamic = target.partitions.iter().map(|it| is_dynamic(&it.value)).min() == Some(true);
        if is_enforced && has_only_dynamic && !settings.takes_only_dynamic_partitions {
            let message =
                format!("every partition of {} is dynamic here, which strict mode refuses", target.table.name);
            let help = "put `SET hive.exec.dynamic.partition.mode=nonstrict;` before it; if your cluster sets that for \
                everybody, repeat it under `engine.options`";
            self.report(BindFinding::new(BindFindingKind::StrictPartitions, target.table.span, message, help));
        }
    }
}
