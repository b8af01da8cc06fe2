//! Binds MERGE, UPDATE and DELETE.

use super::Binder;
use super::bound::{Action, Change, ColumnId, Definition, Picked, Rel, RelId, Select};
use super::lookup::Scope;
use super::placement::Clause;
use super::references::ListRole;
use super::relation::Relation;
use super::statement::rows;
use super::tables::{Scanned, qualified};
use crate::model::Name;
use crate::sql::ParseFinding;
use crate::sql::plan::{self, ColumnName, Effect, MatchedRows, TableRef};

type Assignments = Vec<(Option<Name>, ColumnId)>;

impl<'a> Binder<'a> {
    /// The table that a write changes, which may stand behind a temporary view. Returns `None` for files.
    pub(super) fn written_table(&mut self, target: &TableRef) -> Option<TableRef> {
        let Some(view) = self.temporary_view(target.raw) else { return Some(target.clone()) };
        let mut rel = self.used(&view, target.span).rel;
        loop {
            rel = match &self.bound[rel].rel {
                Rel::Scan(scan) => return Some(TableRef { span: target.span, ..scan.table.clone() }),
                Rel::Files => return None,
                Rel::Use(named) => self.bound[*named].body,
                Rel::Select(select) if let Some(from) = select.from => from,
                _ => {
                    let message =
                        format!("the view `{}` stands over no single table, so it cannot be written to", target.raw);
                    self.bound.parse_findings.push(ParseFinding::syntax(target.span, message, "name the table itself"));
                    return None;
                }
            };
        }
    }

    pub(super) fn replaced_rows(&mut self, table: &TableRef, condition: &'a plan::Expr) -> Picked {
        let scan = self.scan(table, Scanned::Rows, |_| Vec::new());
        self.node(|binder, conditions| {
            let condition = Some(binder.expression(condition, &Scope::new(&scan, None)));
            (
                Rel::Select(Box::new(Select { filter: condition.clone(), ..Select::default() })),
                Picked { scan: scan.rel, condition, conditions },
            )
        })
    }

    pub(super) fn change(&mut self, change: &'a plan::Change) -> Action {
        let table = self.written_table(&change.target);
        let mut changed = match self.temporary_view(change.target.raw) {
            Some(view) => qualified(self.used(&view, change.target.span), Some(change.target.raw)),
            None => self.scan(&change.target, Scanned::Rows, |_| Vec::new()),
        };
        if change.alias.is_some() {
            changed = qualified(changed, change.alias);
        }
        let source = change.source.as_ref().map(|source| self.relation(source, None));
        let (picked, assignments) = self.node(|binder, conditions| {
            let (select, assignments) = binder.clauses(change, &changed, source.as_ref(), conditions);
            let condition = select.filter.clone().filter(|_| source.is_none());
            (Rel::Select(Box::new(select)), (Picked { scan: changed.rel, condition, conditions }, assignments))
        });
        let Some(table) = table else {
            let inputs = self.node(|binder, rel| {
                binder.state.notes.subqueries.extend(source.iter().map(|source| source.rel).chain([picked.conditions]));
                (Rel::Files, Relation::new(rel, Vec::new()))
            });
            return Action::Export(rows(&inputs));
        };
        Action::Change(Box::new(Change {
            target: self.target(&table, &[]),
            picked,
            source: source.map(|source| source.rel),
            assignments,
            inserts: change.clauses.iter().any(|clause| clause.rows == MatchedRows::SourceOnly),
            deletes: change.clauses.iter().any(|clause| matches!(clause.effect, Effect::Delete)),
        }))
    }

    fn clauses(
        &mut self,
        change: &'a plan::Change,
        changed: &Relation,
        source: Option<&Relation>,
        rel: RelId,
    ) -> (Select, Assignments) {
        let both = Relation::new(rel, [changed.fields(), source.map_or(&[], Relation::fields)].concat());
        let filter = change.condition.as_ref().map(|condition| self.expression(condition, &Scope::new(&both, None)));
        if let Some(filter) = &filter {
            self.check_filter(filter, if source.is_some() { "ON" } else { "WHERE" });
        }
        let mut having = Vec::new();
        let mut assignments = Assignments::new();
        let table = self.whole_table(&change.target).name;
        let schema = self.schema(table).filter(|schema| {
            schema.certain && !change.evolves && !self.state.names.views.contains_key(&change.target.raw)
        });
        for clause in &change.clauses {
            let in_sight = match (clause.rows, source) {
                (MatchedRows::SourceOnly, Some(source)) => source,
                (MatchedRows::TargetOnly, _) => changed,
                _ => &both,
            };
            let scope = Scope::new(in_sight, None);
            let conditions = self.expressions(&clause.condition, &scope);
            for condition in &conditions {
                self.check_filter(condition, "WHEN");
            }
            having.extend(conditions);
            if matches!(clause.effect, Effect::CopyAll) {
                self.list_merged_by_name(&both, change.target.span);
            }
            match (&clause.effect, &schema, source) {
                (Effect::Set(pairs), ..) => {
                    let columns: Vec<ColumnName> =
                        pairs.iter().filter_map(|(path, _)| assigned_column(path, changed)).collect();
                    if let Some(schema) = &schema {
                        self.check_columns_exist(table, schema, columns.iter());
                    }
                    self.list_columns(table, columns.iter().copied(), ListRole::Mentions);
                    for (column, (path, value)) in columns.iter().zip(pairs) {
                        let value = self.expression(value, &scope);
                        self.check_placement(&value, Clause::of_rows("an assignment"));
                        let span = value.span;
                        let as_it_is = value.as_column();
                        let value = self.computed(rel, value);
                        // A path that goes on past the column sets one field of it.
                        let declared = schema
                            .iter()
                            .flat_map(|schema| schema.columns.iter())
                            .find(|(name, _)| *name == column.name && path.natural_name() == Some(*name));
                        if let Some(declared) = &declared {
                            self.check_stored(as_it_is.unwrap_or(value), table, declared, span);
                        }
                        assignments.push((Some(column.name), value));
                    }
                }
                (Effect::Positional(values), ..) => {
                    let values: Vec<ColumnId> =
                        self.expressions(values, &scope).into_iter().map(|value| self.computed(rel, value)).collect();
                    match schema.as_ref().filter(|schema| schema.ordered) {
                        Some(schema) => assignments.extend(schema.names().map(Some).zip(values)),
                        None => assignments.push((
                            None,
                            self.add_open(Definition::Guessed { values: values.into(), conditions: [].into() }).column,
                        )),
                    }
                }
                (Effect::CopyAll, Some(schema), Some(source)) => {
                    assignments.extend(
                        schema.names().filter_map(|name| Some((Some(name), self.find(source, &[], name).column()?))),
                    );
                }
                (Effect::CopyAll, None, Some(source)) => assignments.extend(rows(source).columns),
                (Effect::CopyAll | Effect::Delete, ..) => {}
            }
        }
        (Select { filter, having, ..Select::default() }, assignments)
    }
}

/// Returns the column that an assignment sets. It may be written as `column`, `alias.column` or `column.field`.
fn assigned_column(path: &plan::Expr, changed: &Relation) -> Option<ColumnName> {
    let plan::ExprKind::Column(words) = &path.kind else { return None };
    Some(ColumnName { name: words[changed.qualifier_length(words)], span: path.span })
}
