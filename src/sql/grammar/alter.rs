//! ALTER, DROP, TRUNCATE and MSCK.

use super::create::blank;
use super::{Dialect, Parsed, Parser};
use crate::model::Name;
use crate::sql::plan::{Action, ColumnChange, Create, CreateKind, PartitionValue, Rel, TableRef};

impl Parser<'_, '_> {
    pub fn alter(&mut self) -> Parsed<Vec<Action>> {
        self.advance();
        if self.sees("materialized view") && self.tokens.iter().any(|token| token.key == "rebuild") {
            return self.rebuild();
        }
        if !self.eat_any(&["table", "view"]) {
            self.expect_any(&["table", "view", "database", "schema", "namespace", "index", "materialized view"])?;
            return self.skip_rest().map(|()| Vec::new());
        }
        self.eat("if exists");
        let typed = self.typed_name()?;
        let view_key = Name::from(&typed.text);
        let is_temporary_view = self.session.scope.temporary_views.contains_key(&view_key);
        let target = self.table_in(&typed, self.session.scope.database);
        let partition = self.partition_clause()?;
        let start = self.peek().span;
        let actions = if self.eat("as") || self.at_query() {
            if is_temporary_view {
                let index = self.named_query(view_key, typed.span, Self::query)?;
                self.session.scope.temporary_views.insert(view_key, index);
                return Ok(self.read_by_older_views(view_key, index));
            }
            let query = Some(self.query()?);
            vec![Action::Create(Box::new(Create { replace: true, query, ..blank(target, CreateKind::AlteredView) }))]
        } else if self.sees("rename to partition (") && self.eat("rename to") {
            vec![Action::Move {
                from: target.clone(),
                from_partition: partition,
                to: target,
                partition: self.partition_clause()?,
            }]
        } else if self.eat("rename to") {
            self.rename(target, view_key)?
        } else if self.eat("exchange") {
            self.only_in(Dialect::Hive, "EXCHANGE PARTITION", start);
            let partition = self.partition_clause()?;
            self.expect("with table")?;
            vec![Action::Move { from: self.table()?, from_partition: partition.clone(), to: target, partition }]
        } else if self.eat("recover partitions") || self.after("set location", Self::text_literal)?.is_some() {
            vec![Action::Register { target, partition }]
        } else if self.eat("add columns") || self.eat("add column") {
            self.add_columns(target)?
        } else if self.key() == "add" && matches!(self.ahead(1).key, "if" | "partition") && self.ahead(2).key != "field"
        {
            self.advance();
            self.eat("if not exists");
            self.partitions(|partition| Action::Register { target: target.clone(), partition })?
        } else if self.key() == "drop"
            && matches!(self.ahead(1).key, "if" | "partition")
            && self.ahead(2).key != "field"
        {
            self.advance();
            self.eat("if exists");
            self.partitions(|partition| Action::Clear { target: target.clone(), partition })?
        } else {
            self.other_alteration(target)?
        };
        Ok(actions)
    }

    /// A materialized view is filled from what it stands for.
    pub fn rebuild(&mut self) -> Parsed<Vec<Action>> {
        self.expect("materialized view")?;
        let target = self.table()?;
        self.skip_rest()?;
        let query = Some(Rel::Scan(target.clone()));
        Ok(vec![Action::Create(Box::new(Create { replace: true, query, ..blank(target, CreateKind::Table) }))])
    }

    fn rename(&mut self, from: TableRef, view_key: Name) -> Parsed<Vec<Action>> {
        let typed = self.typed_name()?;
        if let Some(index) = self.session.scope.temporary_views.remove(&view_key) {
            self.session.scope.temporary_views.insert(Name::from(&typed.text), index);
            return Ok(Vec::new());
        }
        // Spark keeps a renamed table in its database; Hive moves it to the current one.
        let database = match self.session.dialect {
            Dialect::Spark => from.name.database().map(Name::from),
            Dialect::Hive => self.session.scope.database,
        };
        let mut to = self.table_in(&typed, database);
        if self.session.scope.temporary_tables.remove(&from.name) {
            to.temporary = true;
            self.session.scope.temporary_tables.insert(to.name);
        }
        Ok(vec![Action::Move { from, from_partition: Vec::new(), to, partition: Vec::new() }])
    }

    fn add_columns(&mut self, target: TableRef) -> Parsed<Vec<Action>> {
        let mut appended = true;
        let column = |parser: &mut Self| {
            let column = parser.column_name()?;
            let is_field = parser.after(".", Self::dotted_name)?.is_some();
            parser.data_type()?;
            parser.column_options()?;
            appended &= !(parser.eat("first") || parser.after("after", Self::name)?.is_some());
            Ok((!is_field).then_some(column))
        };
        let columns = if self.key() == "(" { self.parenthesised_list(column) } else { self.list(column) }?;
        let start = self.peek().span;
        if self.eat_any(&["cascade", "restrict"]) {
            self.only_in(Dialect::Hive, "CASCADE or RESTRICT after ADD COLUMNS", start);
        }
        let change =
            if appended { ColumnChange::Add(columns.into_iter().flatten().collect()) } else { ColumnChange::Reshape };
        Ok(vec![Action::AlterColumns { target, change }])
    }

    fn partitions(&mut self, action: impl Fn(Vec<PartitionValue>) -> Action) -> Parsed<Vec<Action>> {
        let mut actions = Vec::new();
        while actions.is_empty() || self.eat(",") || self.key() == "partition" {
            if self.key() != "partition" {
                return Err(self.expected("`PARTITION`"));
            }
            actions.push(action(self.partition_clause()?));
            self.after("location", Self::text_literal)?;
        }
        self.eat("ignore protection");
        self.eat("purge");
        Ok(actions)
    }

    /// Alterations that move no rows.
    fn other_alteration(&mut self, target: TableRef) -> Parsed<Vec<Action>> {
        let (start, word) = (self.peek().span, self.key());
        let keeps_columns = word == "change" && {
            let first = 1 + usize::from(self.ahead(1).key == "column");
            let moves = self.tokens[self.at..].iter().any(|token| matches!(token.key, "first" | "after"));
            self.ahead(first).name == self.ahead(first + 1).name && !moves
        };
        let reshapes = !keeps_columns
            && (matches!(word, "change" | "replace" | "rename")
                || matches!(self.ahead(1).key, "column" | "columns") && word != "alter");
        let hive_only = ["concatenate", "compact", "touch", "archive", "unarchive"];
        if self.eat_any(&hive_only) {
            self.only_in(Dialect::Hive, &word.to_uppercase(), start);
        } else if self.eat_any(&["set tblproperties", "set serdeproperties"]) {
            return self.properties().map(|()| Vec::new());
        } else if self.eat("replace columns") {
            self.column_definitions()?;
        } else if !self.eat_any(&[
            "set",
            "unset",
            "change",
            "alter",
            "rename column",
            "add",
            "drop",
            "replace",
            "update",
            "clustered by",
            "cluster by",
            "not",
            "skewed by",
            "enable",
            "disable",
            "write",
            "into",
            "owner to",
            "with schema",
            "default collation",
            "execute",
            "convert",
            "create branch",
            "create tag",
        ]) {
            return Err(self.expected("what to alter, such as `ADD PARTITION` or `RENAME TO`"));
        }
        self.skip_rest()?;
        Ok(reshapes.then_some(Action::AlterColumns { target, change: ColumnChange::Reshape }).into_iter().collect())
    }

    pub fn drop_statement(&mut self) -> Parsed<Vec<Action>> {
        self.advance();
        self.eat_any(&["temporary", "temp"]);
        if !self.eat_any(&["table", "view", "materialized view"]) {
            self.expect_any(&[
                "table",
                "view",
                "database",
                "schema",
                "namespace",
                "function",
                "macro",
                "index",
                "role",
                "variable",
                "var",
            ])?;
            return self.skip_rest().map(|()| Vec::new());
        }
        self.eat("if exists");
        let typed = self.typed_name()?;
        self.eat("purge");
        if self.session.scope.temporary_views.remove(&Name::from(&typed.text)).is_some() {
            return Ok(Vec::new());
        }
        let target = self.table_in(&typed, self.session.scope.database);
        self.session.scope.temporary_tables.remove(&target.name);
        Ok(vec![Action::Drop(target)])
    }

    pub fn truncate(&mut self) -> Parsed<Action> {
        self.advance();
        self.eat("table");
        let (target, partition) = (self.table()?, self.partition_clause()?);
        self.eat("force");
        Ok(Action::Clear { target, partition })
    }

    pub fn repair(&mut self) -> Parsed<Action> {
        self.eat("msck");
        self.eat("repair");
        self.expect("table")?;
        let (target, partition) = (self.table()?, self.partition_clause()?);
        self.eat_any(&["add partitions", "drop partitions", "sync partitions"]);
        Ok(Action::Register { target, partition })
    }
}
