//! Statements that write rows: INSERT, LOAD DATA, MERGE, UPDATE and DELETE.

use super::expression::comparison;
use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Version};
use crate::sql::ParseFinding;
use crate::sql::placeholder::Position;
use crate::sql::plan::{
    Action, Change, ChangeClause, ColumnName, Effect, Expr, ExprKind, Insert, MatchedRows, PartitionValue, Rel,
    Storage, TableRef,
};
use crate::sql::token::TokenKind;

impl Parser<'_, '_> {
    fn schema_evolution(&mut self, since: Version) -> bool {
        let start = self.peek().span;
        let is_asked = self.eat("with schema evolution");
        if is_asked {
            self.needs_spark(since, "WITH SCHEMA EVOLUTION", start);
        }
        is_asked
    }

    /// Reads a query or a write, with the WITH clause before it.
    pub fn data_statement(&mut self) -> Parsed<Vec<Action>> {
        self.ctes = self.with_clause()?;
        Ok(vec![match self.key() {
            "insert" => self.insert(Self::query)?,
            "from" => return self.multi_insert(),
            "merge" => self.merge()?,
            "update" | "delete" => self.update_or_delete()?,
            _ => Action::Query(self.query()?),
        }])
    }

    fn multi_insert(&mut self) -> Parsed<Vec<Action>> {
        let start = self.advance().span;
        let from = self.relations()?;
        let body = |parser: &mut Self| {
            parser.select_from(from.clone(), start).and_then(|first| parser.rest_of_query(first, start))
        };
        let mut actions = Vec::new();
        while actions.is_empty() || matches!(self.key(), "insert" | "select") {
            actions.push(if self.key() == "insert" { self.insert(body)? } else { Action::Query(body(self)?) });
        }
        Ok(actions)
    }

    fn insert(&mut self, query: impl FnOnce(&mut Self) -> Parsed<Rel>) -> Parsed<Action> {
        self.expect("insert")?;
        let mut evolves = self.schema_evolution(Version(4, 2));
        let mut overwrite = self.key() == "overwrite";
        self.expect_any(&["into", "overwrite"])?;
        let to_directory = self.sees("local directory")
            || self.key() == "directory" && (self.ahead(1).kind == TokenKind::Text || self.ahead(1).key == "using");
        if overwrite && to_directory {
            self.eat_any(&["local directory", "directory"]);
            if self.peek().kind == TokenKind::Text {
                self.string(Position::Argument);
            }
            while self.storage_clause(&mut Storage::default())?.is_some() {}
            return Ok(Action::Export(query(self)?));
        }
        self.eat("table");
        let raw = self.raw_name()?;
        if self.sees("with (") && self.eat("with") {
            evolves |= self.properties()?.iter().any(|(key, _)| key.replace('-', "") == "mergeschema");
        }
        let mut columns = self.insert_columns()?;
        let partition = self.partition_clause()?;
        self.eat("if not exists");
        columns.extend(self.insert_columns()?);
        let by_name = self.eat("by name");
        if by_name {
            self.needs_spark(Version(3, 5), "BY NAME", self.token(self.at - 2).span);
        }
        let replace_where = self.after("replace where", Self::expression)?;
        overwrite |= replace_where.is_some();
        if self.at_end() {
            return Err(self.expected("`SELECT` or `VALUES`"));
        }
        let query = query(self)?;
        if raw.is_path() {
            return Ok(Action::Export(query));
        }
        let target = self.table_in(&raw, self.session.scope.namespace);
        Ok(Action::Insert(Box::new(Insert {
            target,
            overwrite,
            partition,
            columns,
            by_name,
            is_of_frame: false,
            evolves,
            replace_where,
            query,
        })))
    }

    fn insert_columns(&mut self) -> Parsed<Vec<ColumnName>> {
        if self.key() == "(" && !self.at_query() { self.parenthesised_list(Self::column_name) } else { Ok(Vec::new()) }
    }

    /// Reads `PARTITION (a = 1, b)`, if it comes next.
    pub fn partition_clause(&mut self) -> Parsed<Vec<PartitionValue>> {
        let value = |parser: &mut Self| {
            let column = parser.column_name()?;
            let Some(comparison) = comparison(parser.key()) else { return Ok(PartitionValue { column, value: None }) };
            parser.advance();
            let is_text = parser.peek().kind == TokenKind::Text && matches!(parser.ahead(1).key, "," | ")");
            let value = if is_text { parser.string(Position::Partition) } else { parser.plain_expression()? };
            parser.check_placeholders(&value, Position::Partition);
            Ok(PartitionValue { column, value: Some((comparison, value)) })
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
        let target = self.table()?;
        let partition = self.partition_clause()?;
        let start = self.peek().span;
        if self.after("inputformat", Self::text_literal)?.is_some() {
            self.only_in(Dialect::Hive, "INPUTFORMAT in LOAD DATA", start);
            self.after("serde", Self::text_literal)?;
        }
        Ok(Action::Load { target, partition, overwrite })
    }

    fn change_target(&mut self) -> Parsed<(TableRef, Option<Name>)> {
        let target = self.table()?;
        let alias = if self.key() == "set" { None } else { self.alias()? };
        if alias.is_none() {
            self.session.plan.unaliased.push(target.span);
        }
        Ok((target, alias))
    }

    fn update_or_delete(&mut self) -> Parsed<Action> {
        let deletes = self.advance().key == "delete";
        if deletes {
            self.expect("from")?;
        }
        let (target, alias) = self.change_target()?;
        let effect = if deletes { Effect::Delete } else { self.assignments()? };
        let condition = self.after("where", Self::expression)?;
        let clauses = vec![ChangeClause { rows: MatchedRows::TargetOnly, condition: None, effect }];
        Ok(Action::Change(Box::new(Change { target, alias, source: None, condition, clauses, evolves: false })))
    }

    fn merge(&mut self) -> Parsed<Action> {
        self.expect("merge")?;
        let evolves = self.schema_evolution(Version(4, 0));
        self.expect("into")?;
        let (target, alias) = self.change_target()?;
        self.expect("using")?;
        let source = Some(self.nested(Self::relation)?);
        self.expect("on")?;
        let condition = Some(self.expression()?);
        let mut clauses = Vec::new();
        while clauses.is_empty() || self.key() == "when" {
            self.expect("when")?;
            let rows = if self.sees("matched") {
                MatchedRows::Both
            } else if self.sees("not matched by source") {
                MatchedRows::TargetOnly
            } else {
                MatchedRows::SourceOnly
            };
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
            clauses.push(ChangeClause { rows, condition, effect });
        }
        Ok(Action::Change(Box::new(Change { target, alias, source, condition, clauses, evolves })))
    }

    fn assigned_column(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        Ok(Expr { kind: ExprKind::Column(self.dotted_name()?.into()), span: self.since(start) })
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
                Err(ParseFinding::syntax(self.since(start), message, "give one value for each column"))
            }
        }
    }
}
