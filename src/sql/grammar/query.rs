//! Queries: CTEs, set operations and the clauses of a SELECT.

use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Span, Version};
use crate::sql::placeholder::Position;
use crate::sql::plan::{Branch, Cte, Expr, ExprKind, Item, Operation, Rel, Select, SetOperator, Window};
use crate::sql::token::TokenKind;

impl Parser<'_, '_> {
    pub fn query(&mut self) -> Parsed<Rel> {
        self.nested(|parser| {
            let ctes = parser.with_clause()?;
            let start = parser.peek().span;
            let body = parser.query_primary().and_then(|first| parser.rest_of_query(first, start))?;
            Ok(if ctes.is_empty() { body } else { Rel::With(Box::new((ctes, body))) })
        })
    }

    pub fn with_clause(&mut self) -> Parsed<Vec<Cte>> {
        if !self.eat("with") {
            return Ok(Vec::new());
        }
        let start = self.peek().span;
        let may_recurse = self.ahead(1).key != "as" && self.eat("recursive");
        if may_recurse {
            self.needs_spark(Version(4, 1), "WITH RECURSIVE", start);
        }
        self.list(|parser| parser.cte(may_recurse))
    }

    fn cte(&mut self, may_recurse: bool) -> Parsed<Cte> {
        if self.key() == "select" || self.sees("insert overwrite") || self.sees("insert into") {
            return Err(self.expected("the name of a CTE"));
        }
        let span = self.peek().span;
        let name = self.name()?;
        let columns = self.column_aliases()?;
        self.after("max recursion level", Self::number)?;
        self.eat("as");
        Ok(Cte { name, span, columns, body: self.parenthesised(Self::query)?, may_recurse })
    }

    pub fn column_aliases(&mut self) -> Parsed<Vec<Name>> {
        if self.key() == "(" && !self.query_in_parentheses(self.at) {
            self.parenthesised_list(Self::name)
        } else {
            Ok(Vec::new())
        }
    }

    pub fn at_query(&self) -> bool {
        self.query_starts_at(self.at) || self.query_in_parentheses(self.at)
    }

    fn query_starts_at(&self, index: usize) -> bool {
        let next = self.token(index + 1);
        match self.token(index).key {
            "select" => true,
            "with" | "table" => next.is_name() && !matches!(next.key, "as" | "string" | "int" | "bigint"),
            "from" => next.key == "(" || next.is_name() && !matches!(next.key, "as" | "string"),
            "values" => !matches!(next.key, "," | ")" | "." | "=" | "[" | "as" | "string" | "array"),
            _ => false,
        }
    }

    /// Returns whether the `(` at `index` holds a query, and not a value or a join that merely starts with one.
    pub fn query_in_parentheses(&self, mut index: usize) -> bool {
        let limit = index + 4 * super::MAX_NESTING;
        while self.token(index).key == "(" && index < limit {
            index += 1;
            if self.token(index).key != "(" {
                return self.query_starts_at(index);
            }
            let after = self.token(self.closers[index] + 1);
            let continues_query = matches!(
                after.key,
                ")" | "union"
                    | "intersect"
                    | "except"
                    | "minus"
                    | "order"
                    | "sort"
                    | "cluster"
                    | "distribute"
                    | "limit"
                    | "|>"
            );
            if !continues_query && after.kind != TokenKind::End {
                return false;
            }
        }
        false
    }

    pub fn subquery(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        Ok(Expr { kind: ExprKind::Subquery(Box::new(self.parenthesised(Self::query)?)), span: self.since(start) })
    }

    pub fn query_primary(&mut self) -> Parsed<Rel> {
        match self.key() {
            "(" => self.parenthesised(Self::query),
            "values" => self.inline_table(),
            "table" => {
                let start = self.advance().span;
                Ok(Select::all(self.named_relation()?, self.since(start)).into())
            }
            "from" => {
                let start = self.advance().span;
                let from = self.relations()?;
                self.select_from(from, start)
            }
            _ => self.select(None),
        }
    }

    /// Reads the SELECT that follows a leading FROM. Spark lets it be left out.
    pub fn select_from(&mut self, from: Rel, start: Span) -> Parsed<Rel> {
        match self.key() {
            "select" | "map" | "reduce" => self.select(Some(from)),
            "|>" => Ok(from),
            _ if self.at_end() || self.key() == ")" => Ok(Select::all(from, start).into()),
            _ => Err(self.expected("`SELECT` or `INSERT`")),
        }
    }

    /// Reads the set operations and the ordering after `first`, which began at `start`.
    pub fn rest_of_query(&mut self, first: Rel, start: Span) -> Parsed<Rel> {
        let mut branches = vec![Branch { operator: SetOperator::UnionAll, rel: first, span: self.since(start) }];
        loop {
            // Hive lets a branch have an ORDER BY and a LIMIT; after the last one they belong to the whole.
            let start = self.peek().span;
            let ordering = self.ordering()?;
            let Some(operator) = self.set_operator() else {
                let whole = ordering.of(self.combined(branches), start);
                return self.pipe(whole);
            };
            let last = branches.pop().map(|branch| Branch { rel: ordering.of(branch.rel, start), ..branch });
            branches.extend(last);
            let start = self.peek().span;
            branches.push(Branch { operator, rel: self.query_primary()?, span: self.since(start) });
        }
    }

    pub fn set_operator(&mut self) -> Option<SetOperator> {
        let operator = match (self.key(), self.ahead(1).key == "all") {
            ("union", true) => SetOperator::UnionAll,
            ("union", false) => SetOperator::Union,
            ("intersect", true) => SetOperator::IntersectAll,
            ("intersect", false) => SetOperator::Intersect,
            ("except" | "minus", true) => SetOperator::ExceptAll,
            ("except" | "minus", false) => SetOperator::Except,
            _ => return None,
        };
        self.advance();
        self.eat_any(&["all", "distinct"]);
        Some(operator)
    }

    /// In Spark INTERSECT binds more tightly than the others; Hive goes from left to right.
    fn combined(&self, branches: Vec<Branch>) -> Rel {
        let whole = |mut branches: Vec<Branch>| {
            branches[0].operator = SetOperator::UnionAll;
            if branches.len() == 1 { branches.remove(0).rel } else { Rel::SetOperation(branches) }
        };
        let is_tight = |branch: &Branch| {
            self.session.dialect == Dialect::Spark
                && matches!(branch.operator, SetOperator::Intersect | SetOperator::IntersectAll)
        };
        let mut branches = branches.into_iter().peekable();
        let mut terms = Vec::new();
        while let Some(first) = branches.next() {
            let operator = first.operator;
            let span = first.span;
            let term = [first].into_iter().chain(std::iter::from_fn(|| branches.next_if(is_tight)));
            terms.push(Branch { operator, rel: whole(term.collect()), span });
        }
        whole(terms)
    }

    pub fn ordering(&mut self) -> Parsed<Ordering> {
        let mut ordering = Ordering::default();
        for clause in ["order by", "cluster by", "distribute by", "sort by"] {
            ordering.keys.extend(self.after(clause, Self::sort_keys)?.unwrap_or_default());
        }
        ordering.windows = self.window_clause()?;
        if !self.eat("limit all") && self.eat("limit") {
            ordering.limit = self.list(Self::plain_expression)?;
        }
        let start = self.peek().span;
        if let Some(offset) = self.after("offset", Self::plain_expression)? {
            self.needs_spark(Version(3, 4), "OFFSET", start);
            ordering.limit.push(offset);
        }
        Ok(ordering)
    }

    pub fn select(&mut self, leading_from: Option<Rel>) -> Parsed<Rel> {
        let mut select = Select::default();
        let start = self.peek().span;
        if self.eat_any(&["map", "reduce"]) {
            let inputs = self.list(Self::expression)?;
            select.items = vec![self.script(inputs, start)?];
        } else {
            self.expect("select")?;
            select.distinct = self.eat("distinct");
            if !matches!(self.ahead(1).key, "," | "from" | "(") {
                self.eat("all");
            }
            select.items = self.list(Self::item)?;
        }
        select.from = match leading_from {
            Some(from) => Some(self.relations_after(from, start)?),
            None => self.after("from", Self::relations)?,
        };
        select.filter = self.after("where", Self::expression)?;
        if self.eat("group by") {
            self.group_by(&mut select)?;
        }
        select.having = self.after("having", Self::expression)?;
        select.windows = self.window_clause()?;
        let start = self.peek().span;
        select.qualify = self.after("qualify", Self::expression)?;
        if select.qualify.is_some() {
            self.needs_spark(Version(4, 2), "QUALIFY", start);
        }
        Ok(select.into())
    }

    pub fn item(&mut self) -> Parsed<Item> {
        let start = self.peek().span;
        if self.sees("transform (")
            && matches!(self.token(self.closers[self.at + 1] + 1).key, "using" | "row" | "recordwriter")
        {
            self.advance();
            let inputs = self.parenthesised_list(Self::expression)?;
            return self.script(inputs, start);
        }
        let expr = self.expression()?;
        if matches!(expr.kind, ExprKind::Literal(_)) {
            self.check_placeholders(&expr, Position::Value);
        }
        let is_call = matches!(expr.kind, ExprKind::Apply(Operation::Call { .. }, _));
        let aliases = match self.key() {
            "as" if self.ahead(1).key == "(" => {
                self.advance();
                self.parenthesised_list(Self::name)?
            }
            "(" if is_call && !self.at_query() => self.parenthesised_list(Self::name)?,
            "as" if self.ahead(1).kind == TokenKind::Text => {
                self.advance();
                let mut finding = self.expected("a name");
                finding.help = "an alias is not a string: put it in backticks".into();
                return Err(finding);
            }
            _ => self.alias()?.into_iter().collect(),
        };
        Ok(Item { expr, aliases: aliases.into(), span: self.since(start) })
    }

    /// Reads the rest of `TRANSFORM (…) USING 'command' AS (…)`.
    fn script(&mut self, inputs: Vec<Expr>, start: Span) -> Parsed<Item> {
        self.after("row format", |parser| parser.row_format(&mut Default::default()))?;
        self.after("recordwriter", Self::text_literal)?;
        self.expect("using")?;
        let command = Name::from(self.text_literal()?);
        let output = |parser: &mut Self| {
            let name = parser.name()?;
            if parser.at_type() {
                parser.data_type()?;
            }
            Ok(name)
        };
        let aliases = match self.eat("as") {
            true if self.key() == "(" => self.parenthesised_list(output)?,
            true => self.list(output)?,
            false => vec![Name::from("key"), Name::from("value")],
        };
        self.after("row format", |parser| parser.row_format(&mut Default::default()))?;
        self.after("recordreader", Self::text_literal)?;
        Ok(Item {
            expr: self.applied(Operation::Script(command), inputs, start),
            aliases: aliases.into(),
            span: self.since(start),
        })
    }

    pub fn group_by(&mut self, select: &mut Select) -> Parsed<()> {
        self.list(|parser| parser.grouping(select))?;
        if self.sees("grouping sets") {
            self.grouping(select)?;
        }
        select.subtotals |= self.eat_any(&["with rollup", "with cube"]);
        Ok(())
    }

    fn grouping(&mut self, select: &mut Select) -> Parsed<()> {
        let start = self.peek().span;
        if self.eat("grouping sets") || self.ahead(1).key == "(" && self.eat_any(&["rollup", "cube"]) {
            select.subtotals = true;
            self.nested(|parser| parser.parenthesised_list(|parser| parser.grouping(select)))?;
        } else if !matches!(self.ahead(1).key, "," | "." | "(") && self.eat("all") {
            self.only_in(Dialect::Spark, "GROUP BY ALL", start);
            self.needs_spark(Version(3, 4), "GROUP BY ALL", start);
            select.group_by_all = true;
        } else if !self.eat("( )") {
            // `(a, b)` is a set of keys, not one key.
            match self.expression()? {
                Expr { kind: ExprKind::Apply(Operation::Row(_), keys), .. } if self.text[start.range()] == *"(" => {
                    select.group_by.extend(keys);
                }
                key => select.group_by.push(key),
            }
        }
        Ok(())
    }

    fn window_clause(&mut self) -> Parsed<Vec<(Name, Window)>> {
        let definition = |parser: &mut Self| {
            let name = parser.name()?;
            parser.expect("as")?;
            Ok((name, parser.window()?))
        };
        Ok(self.after("window", |parser| parser.list(definition))?.unwrap_or_default())
    }
}

/// The clauses that may follow any query.
#[derive(Default)]
pub struct Ordering {
    keys: Vec<Expr>,
    windows: Vec<(Name, Window)>,
    limit: Vec<Expr>,
}

impl Ordering {
    pub fn of(self, rel: Rel, span: Span) -> Rel {
        let mut select = match rel {
            unchanged if self.keys.is_empty() && self.windows.is_empty() && self.limit.is_empty() => return unchanged,
            Rel::Select(select) => *select,
            other => Select::all(other, span),
        };
        select.order_by.extend(self.keys);
        select.windows.extend(self.windows);
        select.limit.extend(self.limit);
        select.into()
    }
}
