//! Binds VALUES, and the generators, which are functions that produce rows.

use std::rc::Rc;

use super::bound::{Definition, Expr, ExprKind, Rel};
use super::functions::FunctionKind;
use super::lookup::Scope;
use super::placement::Clause;
use super::relation::{Field, Relation};
use super::tables::Scanned;
use super::types::CastToText;
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::{Dialect, Name, Type, count, join};
use crate::sql::plan::{self, Generator, Literal, Operation};

impl<'a> Binder<'a> {
    pub(super) fn table_function(
        &mut self,
        generator: &'a Generator,
        aliases: &[Name],
        outer: Option<&Scope<'_, 'a>>,
    ) -> Relation {
        self.node(|binder, rel| {
            let mut call = binder.without_input([&generator.function], outer).remove(0);
            for argument in call.operands() {
                binder.check_placement(argument, Clause::of_rows("a table function"));
            }
            if binder.kind_of(&call).is_some_and(|kind| kind != FunctionKind::Generator) {
                let message = format!("`{}` gives one value, and no rows", call.function().unwrap_or_default());
                binder.report(BindFinding::new(
                    BindFindingKind::MisplacedAggregate,
                    call.span,
                    message,
                    "put `explode(…)` around an array or a map",
                ));
            }
            // A function that we do not know may well read the table that a string names.
            for table in
                generator.tables.iter().filter(|table| (binder.catalog)(table.name).is_some()).collect::<Vec<_>>()
            {
                let scan = binder.scan(table, Scanned::Changes, |_| Vec::new());
                let operands = vec![call, binder.subquery(&scan, table.span)];
                let span = generator.function.span;
                call = binder.apply(Operation::call("table"), operands, span);
            }
            let call = Rc::new(call);
            (Rel::Generator(Rc::clone(&call)), Relation::new(rel, binder.generated(&call, aliases)))
        })
    }

    pub(super) fn generated(&mut self, call: &Rc<Expr>, aliases: &[Name]) -> Vec<Field> {
        let mut known = self.generated_columns(call);
        if let Some(columns) = known.take_if(|columns| !aliases.is_empty() && aliases.len() != columns.len()) {
            let message = format!(
                "{} yields {}, and is given {}",
                self.quoted(call.span),
                count(columns.len(), "column"),
                count(aliases.len(), "name")
            );
            let help = format!("give one name for each of {}", join(columns.iter().map(|(name, _)| name), ", "));
            self.report(BindFinding::new(BindFindingKind::FunctionArguments, call.span, message, help));
        }
        let mut columns = match known {
            Some(columns) => columns,
            None if aliases.is_empty() => {
                return vec![self.add_open(Definition::Generated { call: Rc::clone(call), position: None })];
            }
            None => vec![(Name::default(), Type::Unknown); aliases.len()],
        };
        for (column, alias) in columns.iter_mut().zip(aliases) {
            column.0 = *alias;
        }
        let field = |(position, (name, ty)): (usize, (Name, Type))| {
            Field::named(
                name,
                self.add_column(Definition::Generated { call: Rc::clone(call), position: Some(position) }, ty),
            )
        };
        columns.into_iter().enumerate().map(field).collect()
    }

    /// What a built-in generator calls its columns, where the types of its arguments tell.
    fn generated_columns(&self, call: &Expr) -> Option<Vec<(Name, Type)>> {
        self.kind_of(call)?;
        let function = call.function()?.trim_end_matches("_outer");
        let (first, rest) = call.operands().split_first()?;
        let named = |name: &str, ty: &Type| (Name::from(name), ty.clone());
        let numbered = |prefix: &str, count: usize, ty: Type| {
            (0..count).map(|index| named(&format!("{prefix}{index}"), &ty)).collect()
        };
        let position = (function == "posexplode").then(|| named("pos", &Type::Int));
        let element = if position.is_some() && self.dialect == Dialect::Hive { "val" } else { "col" };
        Some(match (function, &first.ty, &first.kind) {
            ("range", ..) => vec![named("id", &Type::BigInt)],
            ("explode" | "posexplode", Type::Array(ty), _) => {
                position.into_iter().chain([named(element, ty)]).collect()
            }
            ("explode" | "posexplode", Type::Map(entry), _) => {
                position.into_iter().chain([named("key", &entry.0), named("value", &entry.1)]).collect()
            }
            ("inline", Type::Array(ty), _) if let Type::Struct(fields) = &**ty => fields.to_vec(),
            ("json_tuple" | "parse_url_tuple", ..) => numbered("c", rest.len(), Type::STRING),
            ("stack", _, ExprKind::Literal(Literal::Integer(rows @ 1..))) => {
                numbered("col", rest.len().div_ceil(*rows as usize), Type::Unknown)
            }
            _ => return None,
        })
    }

    pub(super) fn values(&mut self, rows: &'a [Vec<plan::Expr>], outer: Option<&Scope<'_, 'a>>) -> Relation {
        if let Some(row) = rows.iter().find(|row| row.len() != rows[0].len() && self.dialect == Dialect::Spark) {
            let message = format!("this row has {}, and the first has {}", count(row.len(), "value"), rows[0].len());
            self.report(BindFinding::new(
                BindFindingKind::UnionArity,
                row[0].span,
                message,
                "give each row the same columns",
            ));
        }
        self.node(|binder, rel| {
            let field = |position: usize| {
                let cells = binder.without_input(rows.iter().filter_map(|row| row.get(position)), outer);
                // Hive reads each cell as text, and converts it later.
                let start = if binder.dialect == Dialect::Hive { Type::Unknown } else { Type::Null };
                let ty = cells.iter().fold(start, |ty, cell| {
                    binder.merged_type(&ty, cell, CastToText::Refused, || format!("column {} of VALUES", position + 1))
                });
                let column = binder.add_column(Definition::Listed { cells: cells.into() }, ty);
                Field::named(Name::from(&format!("col{}", position + 1)), column)
            };
            let width = rows.iter().map(Vec::len).max().unwrap_or(0);
            (Rel::Values { rows: rows.len() }, Relation::new(rel, (0..width).map(field).collect()))
        })
    }
}
