//! Names of columns, aliases and tables, and what a table name refers to at this point of the script.

use super::{Dialect, MAX_HEIGHT, Parsed, Parser};
use crate::model::{Name, Span, TableName};
use crate::sql::plan::{ColumnName, NamedQuery, Problem, ProblemKind, Rel, TableRef};
use crate::sql::substitute::is_marker;
use crate::sql::token::Kind;

const FILE_FORMATS: &[&str] =
    &["parquet", "orc", "json", "csv", "text", "avro", "delta", "binaryfile", "xml", "hudi", "iceberg"];

/// A table name as typed, in lower case.
pub struct TypedName {
    pub text: String,
    pub span: Span,
}

impl TypedName {
    /// ``parquet.`/data/in` ``
    pub fn is_path(&self) -> bool {
        self.text.split_once('.').is_some_and(|(format, path)| {
            FILE_FORMATS.contains(&format) && (path.contains(['/', ':', '*']) || path.ends_with(&format!(".{format}")))
        })
    }
}

impl Parser<'_, '_> {
    /// A name, as it stands in the text: a date variable in it is still a marker.
    fn raw_name(&mut self) -> Parsed<Name> {
        if !self.peek().is_name() {
            return Err(self.expected("a name"));
        }
        let token = self.advance();
        if token.kind == Kind::Word
            && !token.key.is_ascii()
            && token.key.chars().any(|c| !c.is_ascii() && !is_marker(c))
        {
            self.only_in(Dialect::Spark, "a name outside ASCII without backticks", token.span);
        }
        Ok(token.name)
    }

    pub fn name(&mut self) -> Parsed<Name> {
        let name = self.raw_name()?;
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

    /// Whether the next word belongs to the grammar here. Both engines let most keywords be names too.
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

    /// Whether a value comes after the next word, as none can after an alias.
    fn value_follows(&self) -> bool {
        let (next, after) = (self.ahead(1), self.ahead(2));
        match next.key {
            "from" | "join" | "on" | "where" | "using" => false,
            "all" | "true" | "false" | "null" | "(" | "-" | "+" => true,
            _ if next.is_name() => {
                next.key.starts_with(is_marker) || after.kind == Kind::Symbol && !matches!(after.key, "," | ")")
            }
            _ => matches!(next.kind, Kind::Number | Kind::Text),
        }
    }

    /// `[AS] name`, if one comes next.
    pub fn alias(&mut self) -> Parsed<Option<Name>> {
        if self.eat("as") {
            if self.key() == "from" && !matches!(self.ahead(1).key, "," | "from") {
                return Err(self.expected("a name"));
            }
        } else if !self.peek().is_name() || self.at_keyword() && !self.sees("from from") {
            return Ok(None);
        }
        self.name().map(Some)
    }

    pub fn typed_name(&mut self) -> Parsed<TypedName> {
        let start = self.peek().span;
        if self.eat("identifier (") {
            let text = self.text_literal()?.replace('`', "").to_lowercase();
            self.expect(")")?;
            return Ok(TypedName { text, span: self.since(start) });
        }
        let is_clause = self.at_keyword()
            && matches!(self.key(), "select" | "from" | "where" | "group" | "order" | "on" | "as" | "join" | "insert");
        if is_clause && self.ahead(1).key != "." || !self.peek().is_name() {
            return Err(self.expected("a table name"));
        }
        let mut text = self.raw_name()?.to_string();
        while self.eat(".") {
            text.extend([".", self.raw_name()?.as_str()]);
        }
        Ok(TypedName { text, span: self.since(start) })
    }

    pub fn table(&mut self) -> Parsed<TableRef> {
        let typed = self.typed_name()?;
        Ok(self.table_in(&typed, self.session.scope.database))
    }

    pub fn table_in(&mut self, typed: &TypedName, database: Option<Name>) -> TableRef {
        // In a project, the session catalog's tables must meet their two-part spelling.
        let short = typed.text.strip_prefix("spark_catalog.").filter(|_| self.session.in_project);
        let mut name = TableName::new(short.unwrap_or(&typed.text), database.map(|database| database.as_str()));
        let mut dated = None;
        if name.contains(is_marker) {
            dated = self.bindings.parts(&name);
            name = TableName::new(&self.bindings.display(&name), None);
            let reported = self
                .bindings
                .problems
                .iter()
                .rev()
                .any(|known| known.kind.hides_tables() && known.span.end > typed.span.start);
            if dated.is_none() && !reported {
                let message = format!("the table `{name}` cannot be known before the script runs");
                let help = "give the variable a value under `vars` in sqldag.yml";
                self.bindings.problems.push(Problem::new(ProblemKind::UndefinedInCode, typed.span, message, help));
            }
        }
        self.session.plan.tables.push(name);
        TableRef { name, span: typed.span, dated, temporary: self.session.scope.temporary_tables.contains(&name) }
    }

    /// What a name in a FROM clause stands for: a CTE, a temporary view, files or a table.
    pub fn relation_named(&mut self, typed: &TypedName) -> Parsed<Rel> {
        let name = Name::from(&typed.text);
        let bare = Some(Name::from(typed.text.rsplit('.').next().unwrap_or_default()));
        let cte = self.ctes.iter().rev().find(|(cte, _)| *cte == name).map(|(_, index)| *index);
        match cte.or_else(|| self.session.scope.temporary_views.get(&name).map(|index| Some(*index))) {
            Some(Some(index)) => {
                self.height = self.height.max(self.depth + self.session.heights[index]);
                if self.height > MAX_HEIGHT {
                    let help = "store an intermediate result in a table";
                    return Err(Problem::syntax(
                        typed.span,
                        "too many CTEs or temporary views build on each other",
                        help,
                    ));
                }
                Ok(Rel::Named(index).aliased(bare, Vec::new()))
            }
            Some(None) => Ok(Rel::Outside.aliased(bare, Vec::new())),
            None if typed.is_path() => Ok(Rel::Outside),
            None => Ok(Rel::Scan(self.table_in(typed, self.session.scope.database))),
        }
    }

    /// Reads the body of a CTE or temporary view, and gives its index in the plan.
    pub fn named_query(
        &mut self,
        name: Name,
        span: Span,
        read: impl FnOnce(&mut Self) -> Parsed<Rel>,
    ) -> Parsed<usize> {
        let outer_height = std::mem::take(&mut self.height);
        let body = read(self)?;
        self.session.heights.push(self.height.saturating_sub(self.depth));
        self.height = outer_height;
        let plan = &mut self.session.plan;
        plan.named.push(NamedQuery { name, span, body, statement: plan.statements.len(), nested: self.correlated });
        Ok(plan.named.len() - 1)
    }
}
