//! Queries: CTEs, set operations and the clauses of a SELECT.

use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Span};
use crate::sql::plan::{Expr, Item, Rel, Select, SetOperator};
use crate::sql::token::Kind;

impl Parser<'_, '_> {
    pub fn query(&mut self) -> Parsed<Rel> {
        self.nested(|parser| {
            parser.with_ctes(|parser| parser.query_primary().and_then(|first| parser.rest_of_query(first)))
        })
    }

    /// Reads a WITH clause, if there is one, and `body` in its scope.
    pub fn with_ctes<T>(&mut self, body: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = self.ctes.len();
        if self.eat("with") {
            let recursive = self.ahead(1).key != "as" && self.eat("recursive");
            self.list(|parser| parser.cte(recursive))?;
        }
        let value = body(self);
        self.ctes.truncate(outer);
        value
    }

    fn cte(&mut self, recursive: bool) -> Parsed<()> {
        if self.key() == "select" || self.sees("insert overwrite") || self.sees("insert into") {
            return Err(self.expected("the name of a CTE"));
        }
        let (name, span) = (self.peek().name, self.peek().span);
        let shown = self.name()?;
        let columns = self.column_aliases()?;
        self.after("max recursion level", Self::number)?;
        self.eat("as");
        let outer = self.ctes.len();
        self.ctes.extend(recursive.then_some((name, None)));
        let index =
            self.named_query(shown, span, |parser| Ok(parser.parenthesised(Self::query)?.aliased(None, columns)))?;
        self.ctes.truncate(outer);
        self.ctes.push((name, Some(index)));
        Ok(())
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

    /// Whether the `(` at `index` holds a query, and not a value or a join that merely starts with one.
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
            );
            if !continues_query && after.kind != Kind::End {
                return false;
            }
        }
        false
    }

    pub fn subquery(&mut self) -> Parsed<Expr> {
        self.correlated_query().map(|rel| Expr::Subquery(Box::new(rel)))
    }

    pub fn correlated_query(&mut self) -> Parsed<Rel> {
        let outer = std::mem::replace(&mut self.correlated, true);
        let rel = self.parenthesised(Self::query);
        self.correlated = outer;
        rel
    }

    fn query_primary(&mut self) -> Parsed<Rel> {
        match self.key() {
            "(" => self.parenthesised(Self::query),
            "values" => self.inline_table(),
            "table" => {
                self.advance();
                let typed = self.typed_name()?;
                Ok(Rel::Select(Box::new(Select::all(self.relation_named(&typed)?, typed.span))))
            }
            "from" => {
                let start = self.advance().span;
                let from = self.relations()?;
                self.select_from(from, start)
            }
            _ => self.select(None),
        }
    }

    /// The SELECT that follows a leading FROM. Spark lets it be left out.
    pub fn select_from(&mut self, from: Rel, start: Span) -> Parsed<Rel> {
        match self.key() {
            "select" | "map" | "reduce" => self.select(Some(from)),
            _ if self.at_end() || self.key() == ")" => Ok(Rel::Select(Box::new(Select::all(from, start)))),
            _ => Err(self.expected("`SELECT` or `INSERT`")),
        }
    }

    pub fn rest_of_query(&mut self, first: Rel) -> Parsed<Rel> {
        let mut branches = vec![(SetOperator::UnionAll, first)];
        loop {
            // Hive lets a branch have its own ORDER BY and LIMIT; after the last one they belong to the whole.
            let start = self.peek().span;
            let (order_by, limited) = self.ordering()?;
            let operator = match self.key() {
                "union" if self.ahead(1).key == "all" => SetOperator::UnionAll,
                "union" => SetOperator::Union,
                "intersect" => SetOperator::Intersect,
                "except" | "minus" => SetOperator::Except,
                _ => {
                    let whole = if branches.len() == 1 { branches.remove(0).1 } else { Rel::Union(branches) };
                    return Ok(ordered(whole, order_by, limited, start));
                }
            };
            let last = branches.pop().map(|(operator, branch)| (operator, ordered(branch, order_by, limited, start)));
            branches.extend(last);
            self.advance();
            self.eat_any(&["all", "distinct"]);
            branches.push((operator, self.query_primary()?));
        }
    }

    fn ordering(&mut self) -> Parsed<(Vec<Expr>, bool)> {
        let mut keys = Vec::new();
        for clause in ["order by", "cluster by", "distribute by", "sort by"] {
            keys.extend(self.after(clause, Self::sort_keys)?.unwrap_or_default());
        }
        keys.extend(self.window_clause()?);
        let mut limited = false;
        if !self.eat("limit all") && self.eat("limit") {
            self.list(Self::plain_expression)?;
            limited = true;
        }
        limited |= self.after("offset", Self::plain_expression)?.is_some();
        Ok((keys, limited))
    }

    fn select(&mut self, leading_from: Option<Rel>) -> Parsed<Rel> {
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
        select.having.extend(self.after("having", Self::expression)?);
        select.windows = self.window_clause()?;
        select.having.extend(self.after("qualify", Self::expression)?);
        Ok(Rel::Select(Box::new(select)))
    }

    fn item(&mut self) -> Parsed<Item> {
        let start = self.peek().span;
        if self.sees("transform (")
            && matches!(self.token(self.closers[self.at + 1] + 1).key, "using" | "row" | "recordwriter")
        {
            self.advance();
            let inputs = self.parenthesised_list(Self::expression)?;
            return self.script(inputs, start);
        }
        let expr = self.expression()?;
        let aliases = match self.key() {
            "as" if self.ahead(1).key == "(" => {
                self.advance();
                self.parenthesised_list(Self::name)?
            }
            "(" if expr.is_generator() => self.parenthesised_list(Self::name)?,
            "as" if self.ahead(1).kind == Kind::Text => {
                self.advance();
                let mut problem = self.expected("a name");
                problem.help = "an alias is not a string: put it in backticks".into();
                return Err(problem);
            }
            _ => self.alias()?.into_iter().collect(),
        };
        Ok(Item { expr, aliases: aliases.into(), span: self.since(start) })
    }

    /// The rest of `TRANSFORM (…) USING 'command' AS (…)`.
    fn script(&mut self, inputs: Vec<Expr>, start: Span) -> Parsed<Item> {
        self.after("row format", Self::row_format)?;
        self.after("recordwriter", Self::text_literal)?;
        self.expect("using")?;
        self.text_literal()?;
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
        self.after("row format", Self::row_format)?;
        self.after("recordreader", Self::text_literal)?;
        Ok(Item { expr: Expr::call(Expr::SCRIPT, inputs), aliases: aliases.into(), span: self.since(start) })
    }

    fn group_by(&mut self, select: &mut Select) -> Parsed<()> {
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
            select.group_by.push(Expr::call("group by all", []));
        } else if !self.eat("( )") {
            select.group_by.push(self.expression()?);
        }
        Ok(())
    }

    fn window_clause(&mut self) -> Parsed<Vec<Expr>> {
        let definition = |parser: &mut Self| {
            parser.name()?;
            parser.expect("as")?;
            let window = parser.window(Expr::Constant)?;
            Ok(window.partition_by.into_iter().chain(window.order_by))
        };
        Ok(self.after("window", |parser| parser.list(definition))?.into_iter().flatten().flatten().collect())
    }
}

fn ordered(rel: Rel, order_by: Vec<Expr>, limited: bool, span: Span) -> Rel {
    let mut select = match rel {
        unchanged if order_by.is_empty() && !limited => return unchanged,
        Rel::Select(select) => select,
        other => Box::new(Select::all(other, span)),
    };
    select.order_by.extend(order_by);
    select.limited |= limited;
    Rel::Select(select)
}
