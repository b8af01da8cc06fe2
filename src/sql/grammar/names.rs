//! Names of columns, aliases and tables.

use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Namespace, Span, TableName};
use crate::sql::placeholder::Placeholder;
use crate::sql::plan::{ColumnName, TableRef};
use crate::sql::substitute::is_marker;
use crate::sql::token::TokenKind;
use crate::sql::{ParseFinding, ParseFindingKind};

const FILE_FORMATS: &[&str] =
    &["parquet", "orc", "json", "csv", "text", "avro", "delta", "binaryfile", "xml", "hudi", "iceberg"];

/// A table name as written, in lower case.
pub struct RawName {
    pub text: String,
    pub span: Span,
}

impl RawName {
    /// Returns whether the name is a path, as ``parquet.`/data/in` `` is.
    pub fn is_path(&self) -> bool {
        self.text.split_once('.').is_some_and(|(format, path)| {
            FILE_FORMATS.contains(&format) && (path.contains(['/', ':', '*']) || path.ends_with(&format!(".{format}")))
        })
    }
}

impl Parser<'_, '_> {
    /// Reads a name as it stands in the text, so a date variable in it is still a marker.
    fn name_part(&mut self) -> Parsed<Name> {
        if !self.peek().is_name() {
            return Err(self.expected("a name"));
        }
        let token = self.advance();
        if token.kind == TokenKind::Word
            && !token.key.is_ascii()
            && token.key.chars().any(|c| !c.is_ascii() && !is_marker(c))
        {
            self.only_in(Dialect::Spark, "a name outside ASCII without backticks", token.span);
        }
        Ok(token.name)
    }

    pub fn name(&mut self) -> Parsed<Name> {
        let name = self.name_part()?;
        Ok(if name.is_ascii() { name } else { Name::from(&self.bindings.display(&name)) })
    }

    pub fn column_name(&mut self) -> Parsed<ColumnName> {
        let span = self.peek().span;
        Ok(ColumnName { name: self.name()?, span })
    }

    pub fn dotted_name(&mut self) -> Parsed<Vec<Name>> {
        let mut path = vec![self.name()?];
        while self.key() == "." && self.ahead(1).is_name() {
            self.advance();
            path.push(self.name()?);
        }
        Ok(path)
    }

    /// Returns whether the next word belongs to the grammar here. Both engines let most keywords be names too.
    pub fn at_keyword(&self) -> bool {
        let next = self.ahead(1);
        match self.key() {
            "select" | "from" | "where" | "having" | "union" | "intersect" | "except" | "minus" | "join" | "on"
            | "using" | "as" | "and" | "or" | "when" | "then" | "else" | "inner" | "cross" | "natural" => true,
            "left" | "right" | "full" | "semi" | "anti" => {
                matches!(next.key, "join" | "outer" | "semi" | "anti") || next.is_name()
            }
            "group" | "order" | "sort" | "cluster" | "distribute" => next.key == "by",
            "limit" | "offset" => self.value_follows(),
            "window" => self.ahead(2).key == "as" && next.is_name(),
            "qualify" => next.is_name() && !matches!(next.key, "from" | "as") || next.key == "(",
            "lateral" => matches!(next.key, "view" | "("),
            "insert" => matches!(next.key, "into" | "overwrite"),
            "pivot" | "tablesample" => next.key == "(",
            "unpivot" => matches!(next.key, "(" | "include" | "exclude"),
            _ => false,
        }
    }

    /// Returns whether a value comes after the next word, as none can after an alias.
    fn value_follows(&self) -> bool {
        let next = self.ahead(1);
        let after = self.ahead(2);
        match next.key {
            "from" | "join" | "on" | "where" | "using" => false,
            "all" | "true" | "false" | "null" | "(" | "-" | "+" => true,
            _ if next.is_name() => {
                next.key.starts_with(is_marker) || after.kind == TokenKind::Symbol && !matches!(after.key, "," | ")")
            }
            _ => matches!(next.kind, TokenKind::Number | TokenKind::Text),
        }
    }

    /// Reads `[AS] name`, if one comes next.
    pub fn alias(&mut self) -> Parsed<Option<Name>> {
        if self.eat("as") {
            if self.key() == "from" && !matches!(self.ahead(1).key, "," | "from") {
                return Err(self.expected("a name"));
            }
        } else if !self.peek().is_name() || self.at_keyword() && !self.sees("from from") {
            return Ok(None);
        } else if self.at_unknown_text() {
            // It may as well be a join or a union.
            return Err(self.expected("an alias"));
        }
        self.name().map(Some)
    }

    /// Returns whether the next word starts with text that only a program's run can tell.
    pub(super) fn at_unknown_text(&self) -> bool {
        self.peek().key.starts_with(is_marker) && self.bindings.has_unknown_hole(&self.text[self.peek().span.range()])
    }

    pub fn raw_name(&mut self) -> Parsed<RawName> {
        let start = self.peek().span;
        if self.sees("identifier (") {
            self.advance();
            return Ok(RawName { text: self.identifier_clause()?, span: self.since(start) });
        }
        let is_clause = self.at_keyword()
            && matches!(self.key(), "select" | "from" | "where" | "group" | "order" | "on" | "as" | "join" | "insert");
        if is_clause && self.ahead(1).key != "." || !self.peek().is_name() {
            return Err(self.expected("a table name"));
        }
        let mut text = self.name_part()?.to_string();
        while self.eat(".") {
            text.extend([".", self.name_part()?.as_str()]);
        }
        Ok(RawName { text, span: self.since(start) })
    }

    pub fn table(&mut self) -> Parsed<TableRef> {
        let raw = self.raw_name()?;
        Ok(self.table_in(&raw, self.session.scope.namespace))
    }

    pub fn table_in(&mut self, raw: &RawName, namespace: Namespace) -> TableRef {
        let suffix = self.suffix(raw, namespace);
        let mut name = namespace.table(&raw.text);
        let mut dated = None;
        if let Some(placeholder) = Placeholder::find(&name).filter(|_| suffix.is_none()) {
            self.bindings.parse_findings.push(placeholder.finding_in_name(raw.span));
        }
        if name.contains(is_marker) {
            dated = self.bindings.parts(&name);
            name = TableName::new(&self.bindings.display(&name));
            let mut known = self.bindings.parse_findings.iter().rev();
            if dated.is_none() && !known.any(|known| known.kind.hides_tables() && known.span.end > raw.span.start) {
                let message = format!("the table `{name}` cannot be known before the script runs");
                let help = "give the variable a value under `vars` in sqldag.yml";
                let finding = if self.bindings.context.assembly.is_some() && name.contains("${unknown}") {
                    ParseFinding::unknown_sql(raw.span, "this table's name cannot be known before the script runs")
                } else {
                    ParseFinding::new(ParseFindingKind::UndefinedInCode, raw.span, message, help)
                };
                self.bindings.parse_findings.push(finding);
            }
        }
        self.session.plan.tables.push(name);
        let scope = &self.session.scope;
        let shown = Name::from(&self.bindings.display(&raw.text));
        let temporary = scope.temporary_tables.contains(&name) || scope.temporary_views.contains(&shown);
        TableRef { name, raw: shown, span: raw.span, dated, temporary, suffix }
    }

    /// Reads the `(text)` after `IDENTIFIER`, as a name in lower case.
    pub fn identifier_clause(&mut self) -> Parsed<String> {
        let start = self.peek().span;
        let text = self.parenthesised(|parser| Ok(parser.constant_text()))?.ok_or_else(|| {
            let help = "build it from strings, `||` and `${variables}`";
            ParseFinding::syntax(self.since(start), "this name cannot be known before the script runs", help)
        })?;
        Ok(text.replace('`', "").to_lowercase())
    }

    /// Reads strings and constant session variables, joined by `||` or `concat`. Other tokens up to a `)` or `,` give
    /// `None`.
    pub fn constant_text(&mut self) -> Option<String> {
        let mut text = Some(String::new());
        let mut depth = 0;
        while !self.at_end() && (depth > 0 || !matches!(self.key(), ")" | ",")) {
            let token = self.advance();
            depth += i32::from(token.key == "(") - i32::from(token.key == ")");
            let part = match token.key {
                _ if token.kind == TokenKind::Text => Some(token.text),
                "||" | "(" | ")" | "," => Some(""),
                "concat" | "lower" | "upper" if self.key() == "(" => Some(""),
                "session" if self.eat(".") => Some(""),
                _ => self.session.scope.texts.get(&token.name).map(String::as_str),
            };
            text = text.zip(part).map(|(text, part)| text + part);
        }
        text
    }
}
