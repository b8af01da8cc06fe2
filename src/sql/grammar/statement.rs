//! Tells statements apart, and reads those that touch no rows.

use super::{Dialect, Parsed, Parser};
use crate::sql::ParseFinding;
use crate::sql::plan::{Action, Rel};
use crate::sql::token::Token;

/// Returns whether a word commonly opens a statement.
pub fn starts_statement(word: &str) -> bool {
    matches!(
        word,
        "select"
            | "with"
            | "from"
            | "insert"
            | "create"
            | "drop"
            | "alter"
            | "merge"
            | "update"
            | "delete"
            | "load"
            | "truncate"
            | "msck"
            | "use"
            | "set"
            | "cache"
            | "add"
    )
}

impl Parser<'_, '_> {
    pub fn statement(&mut self) -> Parsed<Vec<Action>> {
        match self.key() {
            "select" | "with" | "from" | "values" | "table" | "(" | "map" | "reduce" | "insert" | "merge"
            | "update" | "delete" => {
                return self.data_statement();
            }
            "create" | "replace" => return self.create(),
            "cache" => return self.cache(),
            "alter" => return self.alter(),
            "drop" => return self.drop_statement(),
            "load" => return Ok(vec![self.load()?]),
            // Databricks loads files with this.
            "copy" if self.eat("copy into") => {
                let target = self.table()?;
                self.skip_rest()?;
                return Ok(vec![Action::Load { target, partition: Vec::new(), overwrite: false }]);
            }
            "truncate" => return Ok(vec![self.truncate()?]),
            "msck" | "repair" => return Ok(vec![self.repair()?]),
            "set" if self.ahead(1).key == "catalog" => self.use_namespace()?,
            "optimize" | "vacuum" | "reorg" | "analyze" | "restore" => return self.maintenance(),
            "set" | "declare" => return self.session_variable(),
            "import" | "export" => return self.import_or_export(),
            "refresh" if self.ahead(1).key == "materialized" => {
                self.advance();
                return self.rebuild();
            }
            "use" => self.use_namespace()?,
            "explain" => self.explain()?,
            "desc" | "describe" => {
                self.advance();
                let of_query = self.eat("query") || self.at_query() && self.key() != "table";
                if of_query { self.without_effect(Self::statement)? } else { self.skip_rest()? }
            }
            "grant" | "revoke" => {
                while !self.at_end() && !self.eat_any(&["on", "to", "from"]) {
                    self.advance();
                }
                self.skip_rest()?;
            }
            "show" | "refresh" | "uncache" | "clear" | "comment" | "lock" | "unlock" | "abort" | "commit"
            | "rollback" | "start" => {
                self.advance();
                self.eat("create table");
                self.skip_rest()?;
            }
            "call" => return self.procedure(),
            "source" | "!" | "execute" | "begin" => return Err(opaque(self.peek())),
            _ => return Err(self.expected("a statement")),
        }
        Ok(Vec::new())
    }

    fn explain(&mut self) -> Parsed<()> {
        self.advance();
        let options = [
            "extended",
            "formatted",
            "codegen",
            "cost",
            "logical",
            "cbo",
            "ast",
            "dependency",
            "authorization",
            "locks",
            "vectorization",
            "only",
            "summary",
            "operator",
            "expression",
            "detail",
            "joincost",
            "reoptimization",
            "ddl",
        ];
        while self.eat_any(&options) || self.ahead(1).key != "table" && self.eat("analyze") {}
        self.without_effect(Self::statement)
    }

    /// Checks a statement that is not run.
    fn without_effect(&mut self, read: fn(&mut Self) -> Parsed<Vec<Action>>) -> Parsed<()> {
        let scope = self.session.scope.clone();
        let outcome = self.nested(read);
        self.session.scope = scope;
        self.ctes = Vec::new();
        outcome.map(drop)
    }

    fn import_or_export(&mut self) -> Parsed<Vec<Action>> {
        let word = self.advance();
        self.only_in(Dialect::Hive, &word.key.to_uppercase(), word.span);
        self.eat("external");
        self.expect("table")?;
        let target = self.table()?;
        let partition = self.partition_clause()?;
        self.expect(if word.key == "export" { "to" } else { "from" })?;
        self.text_literal()?;
        self.after("location", Self::text_literal)?;
        Ok(vec![if word.key == "export" {
            Action::Export(Rel::named(target))
        } else {
            Action::Load { target, partition, overwrite: false }
        }])
    }

    /// Passes over the arguments of a statement that touches no rows. Whatever could open a query or
    /// another statement stops it, so that a missing semicolon hides nothing.
    pub fn skip_rest(&mut self) -> Parsed<()> {
        while !self.at_end() && !self.at_hidden_statement() && self.key() != ")" {
            if self.key() == "(" { self.skip_parenthesised()? } else { _ = self.advance() }
        }
        Ok(())
    }

    pub fn skip_parenthesised(&mut self) -> Parsed<()> {
        self.nested(|parser| parser.parenthesised(Self::skip_rest))
    }

    fn at_hidden_statement(&self) -> bool {
        let next = self.ahead(1);
        let before = &self.text[..self.peek().span.start as usize];
        let opens_line = before.trim_end_matches([' ', '\t']).ends_with('\n');
        match self.key() {
            _ if self.token(self.at.saturating_sub(1)).key == "." => false,
            "select" | "return" => true,
            "insert" | "merge" => matches!(next.key, "into" | "overwrite"),
            "create" | "alter" | "drop" | "truncate" | "cache" => {
                matches!(next.key, "table" | "view" | "external" | "temporary" | "temp" | "or")
            }
            "load" => next.key == "data",
            "delete" => next.key == "from",
            "msck" => true,
            "use" | "update" => opens_line && next.is_name(),
            "set" => opens_line && self.ahead(2).key != "(" && matches!(self.ahead(2).key, "." | "=" | ":"),
            _ => false,
        }
    }
}

pub fn opaque(word: &Token<'_>) -> ParseFinding {
    let message = format!("what `{}` reads and writes cannot be known from this script", word.text);
    let help = "write its SQL here, or make it a task with `command`, `reads` and `writes` in sqldag.yml";
    ParseFinding::syntax(word.span, message, help)
}
