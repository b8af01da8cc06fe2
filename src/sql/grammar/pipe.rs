//! Spark's pipe syntax. Each step becomes the plain relation that it stands for.

use super::{Dialect, Parsed, Parser};
use crate::model::{Span, Version};
use crate::sql::plan::{Branch, Expr, ExprKind, Item, Operation, Rel, Select, SetOperator, Star};

impl Parser<'_, '_> {
    pub fn pipe(&mut self, mut rel: Rel) -> Parsed<Rel> {
        while self.key() == "|>" {
            let start = self.advance().span;
            self.only_in(Dialect::Spark, "a pipe", start);
            self.needs_spark(Version(4, 0), "a pipe", start);
            self.descend()?;
            rel = self.pipe_step(rel, start)?;
        }
        Ok(rel)
    }

    fn pipe_step(&mut self, input: Rel, start: Span) -> Parsed<Rel> {
        let passing = |input: Rel| Select { keeps_qualifiers: true, ..Select::all(input, start) };
        let with_star = |input: Rel, star: Star| Select {
            items: vec![Item::unaliased(Expr { kind: ExprKind::Star(Box::new(star)), span: start })],
            ..passing(input)
        };
        if let Some(operator) = self.set_operator() {
            let first = Branch { operator: SetOperator::UnionAll, rel: input, span: start };
            let next = self.peek().span;
            return Ok(Rel::SetOperation(vec![
                first,
                Branch { operator, rel: self.query_primary()?, span: self.since(next) },
            ]));
        }
        let select = match self.key() {
            "select" => return self.select(Some(input)),
            "aggregate" => return self.pipe_aggregate(input),
            "as" => return Ok(input.aliased(self.alias()?, Vec::new())),
            "tablesample" => return self.sampled(input, start),
            "order" | "sort" | "cluster" | "distribute" | "limit" | "offset" => {
                return Ok(self.ordering()?.of(passing(input).into(), start));
            }
            _ if self.eat("where") => Select { filter: Some(self.expression()?), ..passing(input) },
            _ if self.eat("extend") => {
                let mut select = passing(input);
                select.items.extend(self.list(Self::item)?);
                select
            }
            _ if self.eat("drop") => {
                with_star(input, Star { except: self.list(Self::dotted_name)?, ..Star::default() })
            }
            _ if self.eat("set") => {
                // Each assignment sees those before it.
                let mut rel = input;
                loop {
                    self.descend()?;
                    let name = self.name()?;
                    self.expect("=")?;
                    rel = with_star(rel, Star { replace: vec![(name, self.expression()?)], ..Star::default() }).into();
                    if !self.eat(",") {
                        return Ok(rel);
                    }
                }
            }
            _ => {
                let before = self.at;
                let joined = self.joins_after(input, start)?;
                return if self.at > before {
                    Ok(joined)
                } else {
                    Err(self.expected("a step such as WHERE, SELECT or AGGREGATE"))
                };
            }
        };
        Ok(select.into())
    }

    /// The keys come first in the result, then the aggregates.
    fn pipe_aggregate(&mut self, input: Rel) -> Parsed<Rel> {
        self.advance();
        let aggregates = if self.sees("group by") { Vec::new() } else { self.list(Self::item)? };
        let mut keys = self.after("group by", |parser| parser.list(Self::item))?.unwrap_or_default();
        // A number stands for a column of the input, which only the binder can name.
        for key in keys.iter_mut().filter(|key| matches!(key.expr.kind, ExprKind::Literal(_))) {
            let all = Expr { kind: ExprKind::Star(Box::default()), span: key.span };
            key.expr = Expr::apply(Operation::Modified("column by position".into()), [key.expr.clone(), all], key.span);
        }
        let group_by = keys.iter().map(|key| key.expr.clone()).collect();
        Ok(Select {
            from: Some(input),
            group_by,
            items: keys.into_iter().chain(aggregates).collect(),
            ..Select::default()
        }
        .into())
    }
}
