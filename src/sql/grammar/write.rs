//! Statements that write rows: INSERT, LOAD DATA, MERGE, UPDATE and DELETE.

use super::{Dialect, Parsed, Parser};
use crate::model::Name;
use crate::sql::plan::{Action, Change, ChangeClause, ColumnName, Effect, Expr, Insert, PartitionValue, Rel, TableRef};
use crate::sql::token::Kind;

impl Parser<'_, '_> {
    /// A query or a write, with the WITH clause before it.
    pub fn data_statement(&mut self) -> Parsed<Vec<Action>> {
        self.with_ctes(|parser| match parser.key() {
            "insert" => Ok(vec![parser.insert(Self::query)?]),
            "from" => parser.multi_insert(),
            "merge" => Ok(vec![parser.merge()?]),
            "update" | "delete" => Ok(vec![parser.update_or_delete()?]),
            _ => Ok(vec![Action::Query(parser.query()?)]),
        })
    }

    fn multi_insert(&mut self) -> Parsed<Vec<Action>> {
        let start = self.advance().span;
        let from = self.relations()?;
        let body =
            |parser: &mut Self| parser.select_from(from.clone(), start).and_then(|first| parser.rest_of_query(first));
        let mut actions = Vec::new();
        while actions.is_empty() || matches!(self.key(), "insert" | "select") {
            actions.push(if self.key() == "insert" { self.insert(body)? } else { Action::Query(body(self)?) });
        }
        Ok(actions)
    }

    fn insert(&mut self, query: impl FnOnce(&mut Self) -> Parsed<Rel>) -> Parsed<Action> {
        self.expect("insert")?;
        self.eat("with schema evolution");
        let mut overwrite = self.key() == "overwrite";
        self.expect_any(&["into", "overwrite"])?;
        let to_directory = self.sees("local directory")
            || self.key() == "directory" && (self.ahead(1).kind == Kind::Text || self.ahead(1).key == "using");
        if overwrite && to_directory {
            self.eat_any(&["local directory", "directory"]);
            if self.peek().kind == Kind::Text {
                self.string(false);
            }
            while self.storage_clause()?.is_some() {}
            return Ok(Action::Export(query(self)?));
        }
        self.eat("table");
        let typed = self.typed_name()?;
        if self.sees("with (") && self.eat("with") {
            self.properties()?;
        }
        let mut columns = self.insert_columns()?;
        let partition = self.partition_clause()?;
        self.eat("if not exists");
        columns.extend(self.insert_columns()?);
        let by_name = self.eat("by name");
        let replace_where = self.after("replace where", Self::expression)?;
        overwrite |= replace_where.is_some();
        if self.at_end() {
            return Err(self.expected("`SELECT` or `VALUES`"));
        }
        let query = query(self)?;
        // A temporary view takes rows only when it stands over files.
        let view = self.session.scope.temporary_views.get(&Name::from(&typed.text));
        if typed.is_path() || view.is_some_and(|index| matches!(self.session.plan.named[*index].body, Rel::Outside)) {
            return Ok(Action::Export(query));
        }
        let target = self.table_in(&typed, self.session.scope.database);
        Ok(Action::Insert(Box::new(Insert { target, overwrite, partition, columns, by_name, replace_where, query })))
    }

    fn insert_columns(&mut self) -> Parsed<Vec<ColumnName>> {
        if self.key() == "(" && !self.at_query() { self.parenthesised_list(Self::column_name) } else { Ok(Vec::new()) }
    }

    /// `PARTITION (a = 1, b)`, if it comes next. A range, as in DROP PARTITION, gives no value.
    pub fn partition_clause(&mut self) -> Parsed<Vec<PartitionValue>> {
        let value = |parser: &mut Self| {
            let column = parser.column_name()?;
            let operator = parser.key();
            let mut value = None;
            if parser.eat_any(&["=", "==", "<", "<=", ">", ">=", "<>", "!="]) {
                let plain_text = parser.peek().kind == Kind::Text && matches!(parser.ahead(1).key, "," | ")");
                let given = if plain_text { parser.string(true) } else { parser.plain_expression()? };
                value = Some(if operator.trim_matches('=').is_empty() { given } else { Expr::Constant });
            }
            Ok(PartitionValue { column, value, span: parser.since(column.span) })
        };
        Ok(self.after("partition", |parser| parser.parenthesised_list(value))?.unwrap_or_default())
    }

    pub fn load(&mut self) -> Parsed<Action> {
        self.expect("load data")?;
        self.eat("local");
        self.expect("inpath")?;
        self.text_literal()?;
        let overwrite = self.eat("overwrite");
        self.expect("into table")?;
        let (target, partition) = (self.table()?, self.partition_clause()?);
        let start = self.peek().span;
        if self.after("inputformat", Self::text_literal)?.is_some() {
            self.only_in(Dialect::Hive, "INPUTFORMAT in LOAD DATA", start);
            self.after("serde", Self::text_literal)?;
        }
        Ok(Action::Load { target, partition, overwrite })
    }

    fn change_target(&mut self) -> Parsed<(TableRef, Option<Name>)> {
        Ok((self.table()?, if self.key() == "set" { None } else { self.alias()? }))
    }

    fn update_or_delete(&mut self) -> Parsed<Action> {
        let deletes = self.advance().key == "delete";
        if deletes {
            self.expect("from")?;
        }
        let (target, alias) = self.change_target()?;
        let effect = if deletes { Effect::Delete } else { self.assignments()? };
        let condition = self.after("where", Self::expression)?;
        let clauses = vec![ChangeClause { condition: None, inserts: false, effect }];
        Ok(Action::Change(Box::new(Change { target, alias, source: None, condition, clauses })))
    }

    fn merge(&mut self) -> Parsed<Action> {
        self.expect("merge")?;
        self.eat("with schema evolution");
        self.expect("into")?;
        let (target, alias) = self.change_target()?;
        self.expect("using")?;
        let source = Some(self.nested(Self::relation)?);
        self.expect("on")?;
        let condition = Some(self.expression()?);
        let mut clauses = Vec::new();
        while clauses.is_empty() || self.key() == "when" {
            self.expect("when")?;
            self.expect_any(&["matched", "not matched by source", "not matched by target", "not matched"])?;
            let condition = self.after("and", Self::expression)?;
            self.expect("then")?;
            let verb = self.key();
            self.expect_any(&["update", "insert", "delete"])?;
            let effect = match verb {
                "update" => self.assignments()?,
                "insert" => self.merge_values()?,
                _ => Effect::Delete,
            };
            clauses.push(ChangeClause { condition, inserts: verb == "insert", effect });
        }
        Ok(Action::Change(Box::new(Change { target, alias, source, condition, clauses })))
    }

    fn assigned_column(&mut self) -> Parsed<ColumnName> {
        let start = self.peek().span;
        let path = self.dotted_name()?;
        // Of `alias.column` and `column.field`, only the first has its first word elsewhere before the SET.
        let head = self.tokens.iter().take_while(|token| !matches!(token.key, "using" | "set"));
        let qualifiers =
            path.iter().take(path.len() - 1).take_while(|part| head.clone().any(|token| token.name == **part)).count();
        Ok(ColumnName { name: path[qualifiers], span: self.since(start) })
    }

    fn assignments(&mut self) -> Parsed<Effect> {
        self.expect("set")?;
        if self.eat("*") {
            return Ok(Effect::CopyAll);
        }
        let assignment = |parser: &mut Self| {
            let column = parser.assigned_column()?;
            parser.expect("=")?;
            Ok((column, parser.expression()?))
        };
        self.list(assignment).map(Effect::Set)
    }

    fn merge_values(&mut self) -> Parsed<Effect> {
        if self.eat("*") {
            return Ok(Effect::CopyAll);
        }
        let columns = if self.key() == "(" { self.parenthesised_list(Self::assigned_column)? } else { Vec::new() };
        self.expect("values")?;
        let start = self.peek().span;
        let values = self.parenthesised_list(Self::expression)?;
        match columns.len() {
            0 => Ok(Effect::Positional(values)),
            named if named == values.len() => Ok(Effect::Set(columns.into_iter().zip(values).collect())),
            named => {
                let message = format!("{named} columns are named, and {} values given", values.len());
                Err(crate::sql::plan::Problem::syntax(self.since(start), message, "give one value for each column"))
            }
        }
    }
}
