//! ALTER, DROP, TRUNCATE and MSCK.

use super::create::ViewStorage;
use super::storage::apply_property;
use super::{Dialect, Parsed, Parser};
use crate::sql::plan::{
    Action, Alteration, Create, CreateKind, DroppedDatabase, PartitionValue, Rel, Storage, TableRef,
};
use crate::sql::token::TokenKind;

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
        let target = self.table()?;
        let partition = self.partition_clause()?;
        let start = self.peek().span;
        let actions = if self.eat("as") || self.at_query() {
            if self.session.scope.temporary_views.contains(&target.raw) {
                return self.define_view(&target, Vec::new(), ViewStorage::Computed, Self::query);
            }
            let mut view = Create::new(target, CreateKind::AlteredView);
            self.defining_query(&mut view)?;
            vec![Action::Create(Box::new(view))]
        } else if self.sees("rename to partition (") && self.eat("rename to") {
            vec![Action::Move {
                from: Box::new(target.clone()),
                from_partition: partition,
                to: target,
                partition: self.partition_clause()?,
            }]
        } else if self.eat("rename to") {
            self.rename(target)?
        } else if self.eat("exchange") {
            self.only_in(Dialect::Hive, "EXCHANGE PARTITION", start);
            let partition = self.partition_clause()?;
            self.expect("with table")?;
            vec![Action::Move {
                from: Box::new(self.table()?),
                from_partition: partition.clone(),
                to: target,
                partition,
            }]
        } else if self.eat("recover partitions") {
            vec![Action::Register { target, partition, has_location: false }]
        } else if self.after("set location", Self::text_literal)?.is_some() {
            vec![Action::Register { target, partition, has_location: true }]
        } else if let Some(alterations) = self.column_alterations()? {
            // With a PARTITION clause, Hive changes only what it has noted of that partition.
            let of_table = |alteration| if partition.is_empty() { alteration } else { Alteration::Other };
            let action = |alteration| Action::Alter { target: target.clone(), alteration: of_table(alteration) };
            alterations.into_iter().map(action).collect()
        } else if self.key() == "add" && matches!(self.ahead(1).key, "if" | "partition") && self.ahead(2).key != "field"
        {
            self.advance();
            self.eat("if not exists");
            self.partitions(|partition, has_location| Action::Register {
                target: target.clone(),
                partition,
                has_location,
            })?
        } else if self.key() == "drop"
            && matches!(self.ahead(1).key, "if" | "partition")
            && self.ahead(2).key != "field"
        {
            self.advance();
            self.eat("if exists");
            self.partitions(|partition, _| Action::Clear { target: target.clone(), partition })?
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
        let query = Some(Rel::named(target.clone()));
        Ok(vec![Action::Create(Box::new(Create { query, ..Create::new(target, CreateKind::Table) }))])
    }

    fn rename(&mut self, from: TableRef) -> Parsed<Vec<Action>> {
        let raw = self.raw_name()?;
        let namespace = self.session.scope.namespace;
        // Spark keeps a renamed table in its database; Hive moves it to the current one.
        let mut to = self.table_in(
            &raw,
            if self.session.dialect == Dialect::Spark { namespace.beside(from.name) } else { namespace },
        );
        if self.session.scope.temporary_views.remove(&from.raw) {
            self.session.scope.temporary_views.insert(to.raw);
            return Ok(vec![Action::RenameView { from: from.raw, to: Some(to.raw) }]);
        }
        if self.session.scope.temporary_tables.remove(&from.name) {
            to.temporary = true;
            self.session.scope.temporary_tables.insert(to.name);
        }
        Ok(vec![Action::Move { from: Box::new(from), from_partition: Vec::new(), to, partition: Vec::new() }])
    }

    fn partitions(&mut self, action: impl Fn(Vec<PartitionValue>, bool) -> Action) -> Parsed<Vec<Action>> {
        let mut actions = Vec::new();
        while actions.is_empty() || self.eat(",") || self.key() == "partition" {
            if self.key() != "partition" {
                return Err(self.expected("`PARTITION`"));
            }
            actions.push(action(self.partition_clause()?, self.after("location", Self::text_literal)?.is_some()));
        }
        self.eat("ignore protection");
        self.eat("purge");
        Ok(actions)
    }

    /// Reads an alteration that moves no rows.
    fn other_alteration(&mut self, target: TableRef) -> Parsed<Vec<Action>> {
        let start = self.peek().span;
        let word = self.key();
        let repartitions = self.ahead(1).key == "partition" && matches!(self.ahead(2).key, "field" | "spec");
        let publishes = word == "execute" && !matches!(self.ahead(1).key, "expire_snapshots" | "delete")
            || self.sees("replace branch main");
        if self.eat_any(&["concatenate", "compact", "touch", "archive", "unarchive"]) {
            self.only_in(Dialect::Hive, &word.to_uppercase(), start);
            return self.skip_rest().map(|()| vec![Action::Maintain(target)]);
        } else if self.eat_any(&["set tblproperties", "set serdeproperties"]) {
            return Ok(vec![Action::Alter { target, alteration: self.changed_properties()? }]);
        } else if !self.eat_any(&[
            "set",
            "unset",
            "add check",
            "add constraint",
            "add foreign",
            "add partition",
            "add primary",
            "add unique",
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
            "create or replace",
        ]) {
            return Err(self.expected("what to alter, such as `ADD PARTITION` or `RENAME TO`"));
        }
        self.skip_rest()?;
        Ok(vec![match word {
            _ if publishes => Action::Restore(target),
            "execute" => Action::Maintain(target),
            _ if repartitions => Action::Alter { target, alteration: Alteration::Repartition },
            _ => Action::Alter { target, alteration: Alteration::Other },
        }])
    }

    fn changed_properties(&mut self) -> Parsed<Alteration> {
        let sets_only_a_comment = self.ahead(1).text.eq_ignore_ascii_case("comment") && self.ahead(4).key == ")";
        if sets_only_a_comment && self.ahead(3).kind == TokenKind::Text {
            return self.parenthesised(|parser| {
                parser.advance();
                parser.expect("=")?;
                parser.comment_text().map(Alteration::Comment)
            });
        }
        let mut storage = Storage::default();
        for (key, value) in self.properties()? {
            apply_property(&mut storage, &key, &value);
        }
        Ok(if storage.evolves { Alteration::Evolve } else { Alteration::Other })
    }

    /// Without CASCADE the statement fails unless the database is empty, and so removes no rows.
    fn drop_database(&mut self) -> Parsed<()> {
        self.eat("if exists");
        let span = self.peek().span;
        let name = self.raw_name()?.text;
        if self.eat("cascade") {
            let tables = self.session.scope.namespace.table(&format!("{name}.*"));
            let plan = &mut self.session.plan;
            plan.dropped_databases.push(DroppedDatabase { tables, statement: plan.statements.len(), span });
        }
        self.skip_rest()
    }

    pub fn drop_statement(&mut self) -> Parsed<Vec<Action>> {
        self.advance();
        self.eat_any(&["temporary", "temp"]);
        if self.eat_any(&["database", "schema", "namespace"]) {
            return self.drop_database().map(|()| Vec::new());
        }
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
        let target = self.table()?;
        self.eat("purge");
        if self.session.scope.temporary_views.remove(&target.raw) {
            return Ok(vec![Action::RenameView { from: target.raw, to: None }]);
        }
        self.session.scope.temporary_tables.remove(&target.name);
        Ok(vec![Action::Drop(target)])
    }

    pub fn truncate(&mut self) -> Parsed<Action> {
        self.advance();
        self.eat("table");
        let target = self.table()?;
        let partition = self.partition_clause()?;
        self.eat("force");
        Ok(Action::Clear { target, partition })
    }

    pub fn repair(&mut self) -> Parsed<Action> {
        self.eat("msck");
        self.eat("repair");
        self.expect("table")?;
        let target = self.table()?;
        let partition = self.partition_clause()?;
        if self.eat("drop partitions") {
            return Ok(Action::Maintain(target));
        }
        self.eat_any(&["add partitions", "sync partitions"]);
        Ok(Action::Register { target, partition, has_location: false })
    }
}
