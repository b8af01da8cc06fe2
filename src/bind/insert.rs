//! Maps a query's columns onto the table that an INSERT fills.

use super::bound::{Action, Definition, Insert, PartitionValue, Target};
use super::references::ListRole;
use super::relation::{Field, FieldName, Placing, Relation, Visible};
use super::statement::rows;
use super::{BindFinding, BindFindingKind, Binder, Entry, Schema};
use crate::model::{Dialect, HashMap, HashSet, Name, Span, TableName, Type, count, join};
use crate::sql::plan::{self, ColumnName, Format, OverwriteMode};

/// A select item that is named like another column than the one that it lands in.
struct Misplaced {
    name: Name,
    span: Span,
    lands_in: Name,
}

impl<'a> Binder<'a> {
    pub(super) fn insert(&mut self, insert: &'a plan::Insert) -> Action {
        let query = self.relation(&insert.query, None);
        let Some(table) = self.written_table(&insert.target) else { return Action::Export(rows(&query)) };
        let mut target = self.target(&table, &insert.partition);
        // Through a view, the columns may have other names and another order.
        let is_direct = table.name == insert.target.name || insert.target.suffix.is_some();
        let schema = self.schema(target.table.name).filter(|schema| schema.certain && is_direct && !insert.evolves);
        if let Some(schema) = &schema {
            self.check_columns_exist(
                target.table.name,
                schema,
                insert.columns.iter().chain(insert.partition.iter().map(|part| &part.column)),
            );
        }
        self.check_clauses(insert, &target, schema.as_ref());
        // A DataFrame may be stored by a call that Spark treats otherwise than an INSERT.
        if !insert.is_of_frame {
            self.check_strict_partitions(&target);
        }
        if insert.overwrite {
            self.check_overwritten_input(&target, query.rel);
        }
        let known_findings = self.bound.findings.len();
        let is_counted = insert.by_name || query.width().is_some();
        let (mut relation, is_placed) = self.stored_columns(insert, query, &target, schema.as_ref());
        let listed = insert.columns.iter().chain(insert.partition.iter().map(|part| &part.column));
        self.list_columns(target.table.name, listed.copied(), ListRole::Mentions);
        self.list_stores(target.table.name, &relation);
        // After a wrong count or order of columns, mismatched types would only repeat that finding.
        if let Some(schema) =
            schema.as_ref().filter(|_| is_placed && is_counted && self.bound.findings.len() == known_findings)
        {
            self.check_stored_columns(&relation, &target, schema, insert.by_name);
        }
        for partition in target.partitions.iter_mut().filter(|_| is_placed && is_direct) {
            if let PartitionValue::Dynamic(column) = &mut partition.value {
                *column = relation.called(&[], FieldName::Known(partition.column)).last().map(|field| field.column);
            }
        }
        let is_static = |part: &&plan::PartitionValue| part.value.is_some();
        let fixed: Vec<Field> = insert
            .partition
            .iter()
            .filter(is_static)
            .map(|part| Field::named(part.column.name, self.add_column(Definition::NoTable, Type::Unknown)))
            .collect();
        let at = relation.fields().len().saturating_sub(insert.partition.len() - fixed.len());
        relation.fields_mut().splice(at..at, fixed);
        if self.with_entry(target.table.name, |entry| entry.is_defined.then_some(())).is_none() {
            let entry = self.with_entry(target.table.name, |entry| Some(entry.clone())).unwrap_or_default();
            self.record(&target.table, Entry { schema: self.schema_of(&relation, table.span), ..entry });
        }
        let replaced = insert.replace_where.as_ref().map(|condition| self.replaced_rows(&table, condition));
        // Hive replaces only the partitions that get rows, in any format.
        let session_mode = if self.dialect == Dialect::Hive {
            Some(OverwriteMode::Dynamic)
        } else {
            self.state.settings.overwrite_mode
        };
        Action::Insert(Box::new(Insert {
            target,
            overwrite: insert.overwrite,
            session_mode,
            rows: rows(&relation),
            is_placed: is_direct && (is_placed || schema.is_none()),
            replaced,
        }))
    }

    /// The query's columns under the names that they get in the table, and whether those are certain.
    fn stored_columns(
        &mut self,
        insert: &plan::Insert,
        mut query: Relation,
        target: &Target,
        schema: Option<&Schema>,
    ) -> (Relation, bool) {
        let is_static =
            |name: Name| insert.partition.iter().any(|part| part.column.name == name && part.value.is_some());
        if !insert.columns.is_empty() {
            // Hive lists dynamic partitions among the columns, or leaves them to come last.
            let mut wanted: Vec<Name> = insert.columns.iter().map(|column| column.name).collect();
            let dynamic = insert
                .partition
                .iter()
                .map(|part| part.column.name)
                .filter(|name| !is_static(*name) && !wanted.contains(name))
                .filter(|_| self.dialect == Dialect::Spark || query.width() != Some(insert.columns.len()));
            wanted.extend(dynamic.collect::<Vec<_>>());
            self.check_positions(target, &query, &wanted, None);
            return (self.renamed(query, &wanted), true);
        }
        if insert.by_name {
            return (query, true);
        }
        if let Some(schema) = schema {
            let mut wanted: Vec<Name> = schema.names().filter(|name| !is_static(*name)).collect();
            let given: Vec<Name> = query.columns().filter_map(|field| field.name.known()).collect();
            // Hudi fills its own columns, which the metastore lists. A `*` may bring them along from another such table.
            wanted.retain(|name| !name.starts_with("_hoodie_") || given.contains(name));
            // Where the table's order is in doubt, a query that names every column shows it.
            if !schema.ordered
                && given.len() == wanted.len()
                && given.iter().collect::<HashSet<_>>() == wanted.iter().collect()
            {
                wanted = given;
            }
            self.check_positions(target, &query, &wanted, Some(schema));
            let is_placed = schema.ordered && (query.is_open() || query.columns().count() <= wanted.len());
            return (self.renamed(query, &wanted), is_placed);
        }
        // With no columns to go by, the dynamic partitions are the last ones, unless the format may say otherwise.
        let mut is_placed = target.storage.is_none_or(|storage| matches!(storage.format, Format::Hive | Format::Files));
        let dynamic = target.partitions.iter().map(|partition| partition.column).filter(|name| !is_static(*name));
        let last_first = query.fields_mut().iter_mut().rev().filter(|field| field.visible == Visible::Always);
        let mut named = 0;
        let wanted = dynamic.clone().count();
        for (field, name) in last_first.take_while(|field| !field.is_open()).zip(dynamic.rev()).filter(|_| {
            target.has_partition_clause || target.storage.is_some_and(|storage| storage.format != Format::Lakehouse)
        }) {
            named += 1;
            is_placed &= field.placing == Placing::Certain || named == wanted;
            field.name = FieldName::Known(name);
        }
        (query, is_placed && named == wanted)
    }

    /// Checks that the column list names no column twice, and that the PARTITION clause names only partitions.
    fn check_clauses(&mut self, insert: &plan::Insert, target: &Target, schema: Option<&Schema>) {
        let table = target.table.name;
        let mut seen = HashSet::default();
        if let Some(twice) = insert.columns.iter().find(|column| !seen.insert(column.name)) {
            self.report(BindFinding::new(
                BindFindingKind::AmbiguousColumn,
                twice.span,
                format!("`{}` is listed twice", twice.name),
                "name each column once",
            ));
        }
        let layout = self
            .with_entry(table, |entry| entry.layout.clone())
            .filter(|layout| layout.storage.format != Format::Lakehouse);
        let Some((schema, layout)) = schema.zip(layout) else { return };
        let is_plain =
            |name: Name| schema.has(name) && layout.partitions.iter().all(|(partition, _)| *partition != name);
        for column in insert.partition.iter().map(|part| part.column).filter(|column| is_plain(column.name)) {
            let message = format!("`{}` is not a partition column of {table}", column.name);
            let help = "take it out of the PARTITION clause, and select it in its place";
            self.report(BindFinding {
                tables: vec![self.defined_at(table)],
                ..BindFinding::new(BindFindingKind::MissingColumn, column.span, message, help)
            });
        }
    }

    fn check_stored_columns(&mut self, stored: &Relation, target: &Target, schema: &Schema, by_name: bool) {
        let table = &target.table;
        for column in schema.columns.iter() {
            if let Some(field) = stored.called(&[], FieldName::Known(column.0)).next() {
                self.check_stored(field.column, table.name, column, field.item.unwrap_or(table.span));
            }
        }
        let given = stored.columns().filter(|field| by_name && field.placing == Placing::Certain);
        let given: Vec<ColumnName> =
            given.filter_map(|field| Some(ColumnName { name: field.name.known()?, span: field.item? })).collect();
        self.check_columns_exist(table.name, schema, given.iter());
    }

    pub(super) fn check_columns_exist<'c>(
        &mut self,
        table: TableName,
        schema: &Schema,
        columns: impl Iterator<Item = &'c ColumnName>,
    ) {
        let mut known: Option<HashSet<Name>> = None;
        for column in columns {
            if !known.get_or_insert_with(|| schema.names().collect()).contains(&column.name) {
                self.report_missing(column.name, column.span, &[table], schema.names(), None);
            }
        }
    }

    /// Checks the number and the order of the query's columns. `schema` is given if it is what decides the order.
    fn check_positions(&mut self, target: &Target, query: &Relation, wanted: &[Name], schema: Option<&Schema>) {
        let Some(width) = query.width() else { return };
        let table = target.table.name;
        let span = target.table.span;
        let tables = Vec::from_iter(schema.map(|_| self.defined_at(table)));
        if width != wanted.len() {
            if width > wanted.len() || !schema.is_some_and(|schema| schema.has_defaults) {
                let message = format!("the query gives {}, and {table} takes {}", count(width, "column"), wanted.len());
                let help = format!("select these, in this order: {}", join(wanted, ", "));
                self.report(BindFinding {
                    tables,
                    ..BindFinding::new(BindFindingKind::InsertArity, span, message, help)
                });
            }
            return;
        }
        let misplaced = Self::misplaced(query, wanted, span);
        if misplaced.len() > 1 && schema.is_none_or(|schema| schema.ordered) {
            let names = join(misplaced.iter().map(|Misplaced { name, .. }| format!("`{name}`")), " and ");
            let help = "INSERT goes by position, not by name: put the select list in the table's order";
            let finding = BindFinding::new(
                BindFindingKind::InsertOrder,
                misplaced[0].span,
                format!("{names} land in the wrong columns of {table}"),
                help,
            );
            let labels = misplaced
                .iter()
                .map(|Misplaced { span, lands_in: column, .. }| (*span, format!("lands in `{column}`")))
                .collect();
            self.report(BindFinding { tables, labels, ..finding });
        }
    }

    fn misplaced(query: &Relation, wanted: &[Name], statement: Span) -> Vec<Misplaced> {
        let pairs =
            || query.columns().zip(wanted).filter_map(|(field, column)| Some((field.name.known()?, field, *column)));
        if pairs().all(|(name, _, column)| name == column)
            || query.columns().any(|field| field.placing != Placing::Certain)
        {
            return Vec::new();
        }
        let mut lands_right: HashMap<Name, bool> = HashMap::default();
        for (name, _, column) in pairs() {
            *lands_right.entry(name).or_default() |= name == column;
        }
        let columns: HashSet<Name> = wanted.iter().copied().collect();
        // With `n AS total`, the value is right for `n`, whatever it is called.
        let is_misplaced = |(name, field, column): &(Name, &Field, Name)| {
            field.made_from != Some(*column)
                && columns.contains(name)
                && !lands_right[name]
                && lands_right.contains_key(column)
        };
        pairs()
            .filter(is_misplaced)
            .map(|(name, field, column)| Misplaced { name, span: field.item.unwrap_or(statement), lands_in: column })
            .collect()
    }
}
