//! CREATE, REPLACE and CACHE.

use super::session::Routine;
use super::{Dialect, Parsed, Parser};
use crate::model::Name;
use crate::sql::plan::{Action, ColumnDefinition, Create, CreateKind, Cte, Rel, Select, Statement, TableRef};

/// The words between CREATE and TABLE.
struct Modifiers {
    replaces: bool,
    temporary: bool,
    external: bool,
}

/// Whether the engine keeps the rows of a temporary view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ViewStorage {
    Cached,
    Computed,
}

impl Parser<'_, '_> {
    pub fn create(&mut self) -> Parsed<Vec<Action>> {
        let start = self.peek().span;
        let replaces = self.advance().key == "replace" || self.eat("or replace");
        let global = self.eat("global");
        let temporary = self.eat_any(&["temporary", "temp"]);
        let external = self.eat("external");
        self.eat_any(&["transactional", "managed"]);
        if self.eat("table") {
            return Ok(vec![self.create_table(Modifiers { replaces, temporary, external })?]);
        }
        if self.eat_any(&["materialized view", "view"]) {
            if temporary {
                self.only_in(Dialect::Spark, "a temporary view", start);
                return self.temporary_view(global);
            }
            let if_not_exists = self.eat("if not exists");
            let mut view = Create { if_not_exists, ..Create::new(self.table()?, CreateKind::View) };
            view.columns = self.view_columns()?;
            self.table_clauses(&mut view)?;
            self.expect("as")?;
            self.defining_query(&mut view)?;
            return Ok(vec![Action::Create(Box::new(view))]);
        }
        if self.eat("macro") {
            self.only_in(Dialect::Hive, "CREATE MACRO", start);
            return Ok(vec![self.function(Routine::Macro)?]);
        }
        if self.eat("function") {
            return Ok(vec![self.function(if temporary { Routine::TemporaryFunction } else { Routine::Function })?]);
        }
        self.expect_any(&["table", "view", "database", "schema", "namespace", "function", "index", "role"])?;
        self.skip_rest().map(|()| Vec::new())
    }

    fn create_table(&mut self, modifiers: Modifiers) -> Parsed<Action> {
        let Modifiers { replaces, temporary, external } = modifiers;
        let if_not_exists = self.eat("if not exists");
        let mut table = Create { if_not_exists, replaces, external, ..Create::new(self.table()?, CreateKind::Table) };
        table.like = self.after("like", Self::table)?;
        if self.eat_any(&["shallow clone", "deep clone", "clone"]) {
            let start = self.peek().span;
            let original = self.named_relation()?;
            if let Rel::Named(named) = &original {
                table.like = Some(named.table.clone());
            }
            table.query = Some(Select::all(original, start).into());
        }
        if self.key() == "(" && !self.at_query() && !self.skip_columns_with_unknown_text()? {
            let start = self.peek().span;
            table.columns = self.column_definitions()?;
            table.columns_span = Some(self.since(start));
        }
        self.table_clauses(&mut table)?;
        if self.eat("as") || self.at_query() {
            self.defining_query(&mut table)?;
        }
        if temporary {
            table.target.temporary = true;
            self.session.scope.temporary_tables.insert(table.target.name);
        }
        Ok(Action::Create(Box::new(table)))
    }

    pub fn defining_query(&mut self, create: &mut Create) -> Parsed<()> {
        let start = self.peek().span;
        create.query = Some(self.query()?);
        create.query_span = Some(self.since(start));
        Ok(())
    }

    fn view_columns(&mut self) -> Parsed<Vec<ColumnDefinition>> {
        if self.key() != "(" || self.at_query() {
            Ok(Vec::new())
        } else {
            self.parenthesised_list(Self::column_definition)
        }
    }

    fn temporary_view(&mut self, global: bool) -> Parsed<Vec<Action>> {
        self.eat("if not exists");
        let mut view = Create::new(self.table()?, CreateKind::View);
        let columns = self.view_columns()?.iter().map(|column| column.name).collect();
        let is_over_files = self.key() == "using";
        self.table_clauses(&mut view)?;
        if global {
            view.target.raw = Name::from(&format!("global_temp.{}", view.target.raw));
        }
        self.define_view(&view.target, columns, ViewStorage::Computed, |parser| {
            if is_over_files { Ok(Rel::Files) } else { parser.expect("as").and_then(|()| parser.query()) }
        })
    }

    pub fn define_view(
        &mut self,
        view: &TableRef,
        columns: Vec<Name>,
        storage: ViewStorage,
        body: impl FnOnce(&mut Self) -> Parsed<Rel>,
    ) -> Parsed<Vec<Action>> {
        let body = body(self);
        self.session.scope.temporary_views.insert(view.raw);
        let define = |body: Rel| {
            vec![Action::DefineView {
                view: Box::new(Cte { name: view.raw, span: view.span, columns, body, may_recurse: false }),
                is_cached: storage == ViewStorage::Cached,
            }]
        };
        match body {
            Ok(body) => Ok(define(body)),
            Err(finding) => {
                // A view that cannot be read is still no table to the statements after it.
                self.session.plan.statements.push(Statement { actions: define(Rel::Files), ..Statement::default() });
                Err(finding)
            }
        }
    }

    pub fn cache(&mut self) -> Parsed<Vec<Action>> {
        let start = self.advance().span;
        self.eat("lazy");
        self.expect("table")?;
        self.only_in(Dialect::Spark, "CACHE TABLE", start);
        let view = self.table()?;
        self.after("options", Self::properties)?;
        if !(self.eat("as") || self.at_query()) {
            return Ok(Vec::new());
        }
        self.define_view(&view, Vec::new(), ViewStorage::Cached, Self::query)
    }
}
