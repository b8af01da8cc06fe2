//! Statements that change the session: its namespace, its settings, its variables and its functions.

use super::{Dialect, Parsed, Parser, Session};
use crate::model::{Name, Type, Version};
use crate::sql::plan::{Action, Expr, Function, Item, Literal, OverwriteMode, Rel, Select};
use crate::sql::split::Command;
use crate::sql::token::TokenKind;

#[derive(Clone, Copy, PartialEq)]
pub enum Routine {
    Function,
    TemporaryFunction,
    /// Hive's macros are always temporary.
    Macro,
}

const LENIENT_SETTINGS: [&str; 6] = [
    "spark.sql.casesensitive",
    "spark.sql.legacy.allowhashonmaptype",
    "spark.sql.legacy.allowparameterlesscount",
    "spark.sql.legacy.parser.havingwithoutgroupbyaswhere",
    "spark.sql.parser.quotedregexcolumnnames",
    "spark.sql.ansi.doublequotedidentifiers",
];

impl Session {
    /// Takes note of `SET` and `RESET`.
    pub fn configure(&mut self, command: Command<'_>) {
        let (key, value) = match command {
            Command::Set { key, value } => (key.to_ascii_lowercase(), Some(value.to_ascii_lowercase())),
            Command::Reset(key) => (key.to_ascii_lowercase(), None),
            Command::Other => return,
        };
        let settings = &mut self.settings;
        let is_on = value.as_deref() == Some("true");
        match (key.strip_prefix("spark.hadoop.").unwrap_or(&key), value) {
            ("hive.exec.dynamic.partition.mode", mode) => {
                // Hive takes any word but this one for `nonstrict`.
                settings.takes_only_dynamic_partitions = mode.is_some_and(|mode| mode != "strict");
            }
            (
                "spark.sql.hive.convertmetastoreparquet"
                | "spark.sql.hive.convertmetastoreorc"
                | "spark.sql.hive.convertinsertingpartitionedtable",
                value,
            ) => settings.uses_hive_writer |= value.is_some() && !is_on,
            ("", None) => *settings = Default::default(),
            ("spark.sql.sources.partitionoverwritemode", mode) => {
                settings.overwrite_mode = mode.as_deref().map(OverwriteMode::named);
            }
            (
                "spark.databricks.delta.schema.automerge.enabled"
                | "spark.sql.iceberg.merge-schema"
                | "spark.paimon.write.merge-schema",
                _,
            ) => settings.merges_schemas = is_on,
            ("spark.sql.ansi.enabled", value) => settings.is_ansi = value.map(|_| is_on),
            ("spark.sql.storeassignmentpolicy", policy) => {
                settings.casts_on_insert = policy.map(|policy| policy.contains("legacy"));
            }
            ("hive.support.quoted.identifiers", value) => {
                settings.is_lenient |= value.is_some_and(|value| value == "none");
            }
            ("spark.sql.groupbyordinal", value) => settings.is_lenient |= value.is_some() && !is_on,
            (key, _) if LENIENT_SETTINGS.contains(&key) => settings.is_lenient |= is_on,
            ("spark.sql.defaultcatalog", Some(catalog)) => self.scope.namespace.enter_catalog(&catalog),
            (key, _) => self.scope.catalogs.extend(key.strip_prefix("spark.sql.catalog.").map(Name::from)),
        }
    }
}

impl Parser<'_, '_> {
    /// Reads `USE` or `SET CATALOG`.
    pub fn use_namespace(&mut self) -> Parsed<()> {
        self.advance();
        let has_keyword = self.ahead(1).is_name() || self.ahead(1).kind == TokenKind::Text;
        let says_catalog = has_keyword && self.eat("catalog");
        let says_database = has_keyword && !says_catalog && self.eat_any(&["database", "schema", "namespace"]);
        let raw = if says_catalog && self.peek().kind == TokenKind::Text {
            self.text_literal()?.to_lowercase()
        } else {
            self.raw_name()?.text
        };
        let scope = &mut self.session.scope;
        let is_catalog =
            raw == "spark_catalog" || scope.namespace.is_default(&raw) || scope.catalogs.contains(&Name::from(&raw));
        if says_catalog || is_catalog && !says_database {
            scope.namespace.enter_catalog(&raw);
        } else {
            scope.namespace.enter_database(&raw);
        }
        Ok(())
    }

    /// Reads Spark's `DECLARE` or `SET VAR`, whose values may be subqueries.
    pub fn session_variable(&mut self) -> Parsed<Vec<Action>> {
        let word = self.advance();
        self.eat("or replace");
        self.eat_any(&["variable", "var"]);
        self.only_in(Dialect::Spark, "a session variable", word.span);
        self.needs_spark(Version(4, 0), "a session variable", word.span);
        let variable = |parser: &mut Self| parser.dotted_name().map(|path| path[path.len() - 1]);
        self.list(|parser| {
            let variables =
                if parser.key() == "(" { parser.parenthesised_list(variable)? } else { vec![variable(parser)?] };
            let ty = if parser.at_type() { parser.data_type()? } else { Type::Unknown };
            let mut value = Expr::literal(Literal::Null, word.span);
            let mut text = None;
            if parser.eat_any(&["=", "default"]) {
                let first = parser.at;
                text = parser.constant_text();
                parser.at = first;
                value = parser.expression()?;
            }
            for name in &variables {
                _ = parser.session.scope.texts.remove(name);
            }
            parser.session.scope.texts.extend(text.map(|text| (variables[0], text)));
            Ok(Action::Assign { variables, declared: (word.key == "declare").then_some(ty), value })
        })
    }

    /// Reads on from `CREATE FUNCTION` or `CREATE MACRO`.
    pub fn function(&mut self, routine: Routine) -> Parsed<Action> {
        self.eat("if not exists");
        let mut function = Function { name: self.table()?, parameters: Vec::new(), columns: Vec::new(), body: None };
        function.name.temporary = routine != Routine::Function;
        let is_macro = routine == Routine::Macro;
        if !self.eat("( )") && self.key() == "(" {
            function.parameters = self.column_definitions()?;
        }
        let is_table = self.eat("returns table");
        if is_table && self.key() == "(" {
            function.columns = self.column_definitions()?.iter().map(|column| column.name).collect();
        }
        // Its other clauses say nothing of what it reads, and may hold the word DATA or SQL.
        while !is_macro && self.key() != "return" && self.tokens[self.at..].iter().any(|token| token.key == "return") {
            self.advance();
        }
        let start = self.peek().span;
        if is_macro || self.eat("return") {
            if !is_macro {
                self.needs_spark(Version(4, 0), "a function written in SQL", start);
            }
            let is_query =
                self.at_query() && (is_table || self.key() != "(" || self.closers[self.at] + 2 == self.tokens.len());
            function.body = Some(if is_query {
                self.query()?
            } else {
                Rel::from(Select { items: vec![Item::unaliased(self.expression()?)], ..Select::default() })
            });
        }
        self.skip_rest()?;
        Ok(Action::Function(Box::new(function)))
    }
}
