//! What calls and tools do to tables without any SQL, as actions of the plan.

use super::create::ViewStorage;
use super::{Parsed, Parser};
use crate::model::{Name, Namespace, Span};
use crate::sql::TableEffect;
use crate::sql::plan::{Action, Change, ChangeClause, Effect, Function, Insert, MatchedRows, Rel, Select, TableRef};

impl Parser<'_, '_> {
    /// The tokens are those of a table's name. The rows that are stored come from no table that we could name: whatever
    /// they were made from has been read by an effect or a statement before.
    pub fn effect(&mut self, effect: TableEffect, first_namespace: Namespace) -> Parsed<Vec<Action>> {
        let raw = self.raw_name()?;
        if effect == TableEffect::LeaveDatabase {
            self.session.scope.namespace = first_namespace;
            return Ok(Vec::new());
        }
        let all_of = |rel: Rel| Rel::from(Select::all(rel, raw.span));
        if raw.is_path() {
            let rows = all_of(Rel::Files);
            return Ok(vec![if effect == TableEffect::Read { Action::Query(rows) } else { Action::Export(rows) }]);
        }
        let mut target = self.table_in(&raw, self.session.scope.namespace);
        Ok(vec![match effect {
            TableEffect::Read => Action::Query(all_of(Rel::named(target))),
            TableEffect::Append | TableEffect::Overwrite => Action::Insert(Box::new(Insert {
                target,
                overwrite: effect == TableEffect::Overwrite,
                partition: Vec::new(),
                columns: Vec::new(),
                by_name: false,
                is_of_frame: true,
                evolves: false,
                replace_where: None,
                query: self.frame(raw.span)?,
            })),
            TableEffect::Load { overwrites } => {
                Action::Load { target, partition: self.partition_clause()?, overwrite: overwrites }
            }
            TableEffect::Change => change(target, MatchedRows::SourceOnly, Effect::CopyAll),
            TableEffect::Delete => change(target, MatchedRows::Both, Effect::Delete),
            TableEffect::Truncate => Action::Clear { target, partition: Vec::new() },
            TableEffect::Drop => Action::Drop(target),
            TableEffect::Maintain => Action::Maintain(target),
            TableEffect::Register => Action::Register { target, partition: Vec::new(), has_location: false },
            TableEffect::View { is_global } => {
                if is_global {
                    target.raw = Name::from(&format!("global_temp.{}", target.raw));
                }
                return self.define_view(&target, Vec::new(), ViewStorage::Computed, |_| Ok(all_of(Rel::Files)));
            }
            TableEffect::DropView => {
                self.session.scope.temporary_views.remove(&target.raw);
                Action::RenameView { from: target.raw, to: None }
            }
            TableEffect::Function => {
                target.temporary = true;
                Action::Function(Box::new(Function {
                    name: target,
                    parameters: Vec::new(),
                    columns: Vec::new(),
                    body: None,
                }))
            }
            TableEffect::LeaveDatabase => return Ok(Vec::new()),
        }])
    }
}

impl Parser<'_, '_> {
    /// The rows of a DataFrame. Where they are stored by position, the names of its columns may follow the table's.
    fn frame(&mut self, span: Span) -> Parsed<Rel> {
        let names = if self.key() == "(" { self.parenthesised_list(Self::name)? } else { Vec::new() };
        let rows = Rel::from(Select::all(Rel::Files, span));
        Ok(if names.is_empty() { rows } else { rows.aliased(None, names) })
    }
}

fn change(target: TableRef, rows: MatchedRows, effect: Effect) -> Action {
    let clauses = vec![ChangeClause { rows, condition: None, effect }];
    let source = Some(Rel::Files);
    Action::Change(Box::new(Change { target, alias: None, source, condition: None, clauses, evolves: false }))
}
