//! CREATE, REPLACE and CACHE.

use super::names::TypedName;
use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Span};
use crate::sql::plan::{Action, ColumnName, Create, CreateKind, Expr, Rel, TableRef};
use crate::sql::token::Kind;

/// Whether a storage clause points the table at data that exists without it.
pub enum Storage {
    Own,
    External,
}

impl Parser<'_, '_> {
    pub fn create(&mut self) -> Parsed<Vec<Action>> {
        let start = self.peek().span;
        let replace = self.advance().key == "replace" || self.eat("or replace");
        let global = self.eat("global");
        let temporary = self.eat_any(&["temporary", "temp"]);
        let external = self.eat("external");
        self.eat_any(&["transactional", "managed"]);
        if self.eat("table") {
            return Ok(vec![self.create_table(replace, temporary, external)?]);
        }
        if self.eat_any(&["materialized view", "view"]) {
            if temporary {
                self.only_in(Dialect::Spark, "a temporary view", start);
                return self.temporary_view(global);
            }
            let if_not_exists = self.eat("if not exists");

            let mut view = Create { replace, if_not_exists, ..blank(self.table()?, CreateKind::View) };
            view.columns = self.view_columns()?;
            self.table_clauses(&mut view)?;
            self.expect("as")?;
            view.query = Some(self.query()?);
            return Ok(vec![Action::Create(Box::new(view))]);
        }
        if self.eat("macro") {
            self.only_in(Dialect::Hive, "CREATE MACRO", start);
            self.name()?;
            if !self.eat("( )") {
                self.column_definitions()?;
            }
            self.plain_expression()?;
        } else {
            self.expect_any(&["table", "view", "database", "schema", "namespace", "function", "index", "role"])?;
            self.skip_rest()?;
        }
        Ok(Vec::new())
    }

    fn create_table(&mut self, replace: bool, temporary: bool, external: bool) -> Parsed<Action> {
        let if_not_exists = self.eat("if not exists");
        let mut table = Create { replace, if_not_exists, external, ..blank(self.table()?, CreateKind::Table) };
        table.like = self.after("like", Self::table)?;
        if self.key() == "(" && !self.at_query() {
            table.columns = self.column_definitions()?;
        }
        self.table_clauses(&mut table)?;
        if self.eat("as") || self.at_query() {
            table.query = Some(self.query()?);
        }
        if temporary {
            table.target.temporary = true;
            self.session.scope.temporary_tables.insert(table.target.name);
        }
        Ok(Action::Create(Box::new(table)))
    }

    fn view_columns(&mut self) -> Parsed<Vec<ColumnName>> {
        if self.key() != "(" || self.at_query() {
            return Ok(Vec::new());
        }
        self.parenthesised_list(|parser| {
            let column = parser.column_name()?;
            if parser.at_type() {
                parser.data_type()?;
            }
            parser.column_options().map(|()| column)
        })
    }

    fn temporary_view(&mut self, global: bool) -> Parsed<Vec<Action>> {
        self.eat("if not exists");
        let mut typed = self.typed_name()?;
        let columns = self.view_columns()?.iter().map(|column| column.name).collect();
        let over_files = self.key() == "using";
        let mut view = blank(self.table_in(&typed, None), CreateKind::View);
        self.table_clauses(&mut view)?;
        if global {
            typed.text.insert_str(0, "global_temp.");
        }
        let index = self.define_temporary(&typed, |parser| {
            if over_files {
                return Ok(Rel::Outside);
            }
            parser.expect("as")?;
            Ok(parser.query()?.aliased(None, columns))
        })?;
        Ok(self.read_by_older_views(Name::from(&typed.text), index))
    }

    /// Spark looks a view's names up at each use, so a view over an older definition now reads this one, under filters
    /// that cannot be followed.
    pub fn read_by_older_views(&self, name: Name, index: usize) -> Vec<Action> {
        let is_used =
            self.session.scope.named_in_views.get(&name).is_some_and(|user| *user < self.session.plan.statements.len());
        is_used.then_some(Action::Query(Rel::Named(index))).into_iter().collect()
    }

    fn define_temporary(&mut self, typed: &TypedName, body: impl FnOnce(&mut Self) -> Parsed<Rel>) -> Parsed<usize> {
        let shown = Name::from(&self.bindings.display(&typed.text));
        let first = self.at;
        let index = self.named_query(shown, typed.span, body);
        let (scope, statement) = (&mut self.session.scope, self.session.plan.statements.len());
        for token in self.tokens[first..]
            .iter()
            .filter(|token| token.is_name() && scope.temporary_views.contains_key(&token.name))
        {
            scope.named_in_views.entry(token.name).or_insert(statement);
        }
        // A view that cannot be read is still no table to the statements after it.
        let defined = index.clone().or_else(|_| self.named_query(shown, typed.span, |_| Ok(Rel::Outside)))?;
        self.session.scope.temporary_views.insert(Name::from(&typed.text), defined);
        index
    }

    pub fn cache(&mut self) -> Parsed<Vec<Action>> {
        let start = self.advance().span;
        self.eat("lazy");
        self.expect("table")?;
        self.only_in(Dialect::Spark, "CACHE TABLE", start);
        let typed = self.typed_name()?;
        self.after("options", Self::properties)?;
        if !(self.eat("as") || self.at_query()) {
            return Ok(Vec::new());
        }
        Ok(vec![Action::Query(Rel::Named(self.define_temporary(&typed, Self::query)?))])
    }

    /// The clauses between a table's columns and its query, in any order.
    fn table_clauses(&mut self, table: &mut Create) -> Parsed<()> {
        loop {
            let start = self.peek().span;
            table.keeps_column_order |=
                self.key() == "using" && matches!(self.ahead(1).key, "iceberg" | "delta" | "paimon");
            if let Some(storage) = self.storage_clause()? {
                table.external |= matches!(storage, Storage::External);
            } else if self.eat_any(&["partitioned by spec", "partitioned by", "partitioned on"]) {
                table.partitioned_by = self.parenthesised_list(Self::partition_column)?.into_iter().flatten().collect();
            } else if self.eat("comment") {
                self.text_literal()?;
            } else if self.eat_any(&[
                "tblproperties",
                "cluster by",
                "sorted by",
                "distributed on",
                "sorted on",
                "clustered on",
            ]) {
                self.properties()?;
            } else if self.eat("clustered by") {
                self.parenthesised_list(Self::name)?;
                self.after("sorted by", |parser| parser.parenthesised(Self::sort_keys))?;
                self.expect("into")?;
                self.number()?;
                self.expect("buckets")?;
            } else if self.eat("skewed by") {
                self.skew(start)?;
            } else if self.eat("default collation") {
                self.name()?;
            } else if !self.eat_any(&[
                "disable rewrite",
                "with schema binding",
                "with schema compensation",
                "with schema evolution",
                "with schema type evolution",
            ]) {
                return Ok(());
            }
        }
    }

    fn skew(&mut self, start: Span) -> Parsed<()> {
        self.only_in(Dialect::Hive, "SKEWED BY", start);
        self.parenthesised_list(Self::name)?;
        self.expect("on")?;
        self.parenthesised_list(Self::plain_expression)?;
        self.eat("stored as directories");
        Ok(())
    }

    /// A partition column; `None` for a transform such as `days(ts)`, which adds no column.
    fn partition_column(&mut self) -> Parsed<Option<ColumnName>> {
        if matches!(self.ahead(1).key, "(" | ".") {
            return self.plain_expression().map(|_| None);
        }
        let column = self.column_name()?;
        if !matches!(self.key(), "," | ")") {
            self.data_type()?;
            self.column_options()?;
        }
        Ok(Some(column))
    }

    pub fn storage_clause(&mut self) -> Parsed<Option<Storage>> {
        let start = self.peek().span;
        if self.eat("row format") {
            self.row_format()?;
        } else if self.eat("stored as") {
            if self.after("inputformat", Self::text_literal)?.is_some() {
                self.expect("outputformat")?;
                self.text_literal()?;
            } else {
                self.name()?;
            }
        } else if self.eat("stored by") {
            self.only_in(Dialect::Hive, "STORED BY", start);
            if self.peek().kind == Kind::Text { self.text_literal().map(drop) } else { self.name().map(drop) }?;
            self.after("with serdeproperties", Self::properties)?;
            return Ok(Some(Storage::External));
        } else if self.eat("using") {
            self.only_in(Dialect::Spark, "USING a data source", start);
            self.dotted_name()?;
        } else if self.after("options", Self::properties)?.is_some()
            || self.after("location", Self::text_literal)?.is_some()
        {
            return Ok(Some(Storage::External));
        } else {
            return Ok(None);
        }
        Ok(Some(Storage::Own))
    }

    pub fn row_format(&mut self) -> Parsed<()> {
        if self.after("serde", Self::text_literal)?.is_some() {
            return self.after("with serdeproperties", Self::properties).map(drop);
        }
        self.expect("delimited")?;
        let options = [
            "fields terminated by",
            "escaped by",
            "collection items terminated by",
            "map keys terminated by",
            "lines terminated by",
            "null defined as",
        ];
        while let Some(option) = options.iter().find(|option| option.split(' ').next() == Some(self.key())) {
            self.expect(option)?;
            self.text_literal()?;
        }
        Ok(())
    }

    /// `('key' = 'value', other.key 3, …)`
    pub fn properties(&mut self) -> Parsed<()> {
        let property = |parser: &mut Self| -> Parsed<Option<Expr>> {
            if parser.peek().kind == Kind::Text {
                _ = parser.advance()
            } else {
                _ = parser.dotted_name()?
            }
            let has_value = parser.eat("=") || !matches!(parser.key(), "," | ")");
            if parser.peek().kind == Kind::Text && matches!(parser.ahead(1).key, "," | ")") {
                return parser.text_literal().map(|_| None);
            }
            has_value.then(|| parser.nested(Self::plain_expression)).transpose()
        };
        self.parenthesised_list(property).map(drop)
    }
}

pub fn blank(target: TableRef, kind: CreateKind) -> Create {
    Create {
        target,
        kind,
        replace: false,
        if_not_exists: false,
        external: false,
        columns: Vec::new(),
        partitioned_by: Vec::new(),
        keeps_column_order: false,
        like: None,
        query: None,
    }
}
