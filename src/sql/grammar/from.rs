//! The FROM clause: tables, joins, lateral views and pivots.

use super::names::RawName;
use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Span, Type, Version, join};
use crate::sql::plan::{
    Expr, ExprKind, Generator, JoinCondition, JoinInput, JoinKind, Literal, Named, Operation, Pivot, Rel, Select,
};
use crate::sql::token::TokenKind;

impl Parser<'_, '_> {
    pub fn relations(&mut self) -> Parsed<Rel> {
        self.nested(|parser| {
            let start = parser.peek().span;
            let first = parser.relation()?;
            parser.relations_after(first, start)
        })
    }

    /// Reads whatever is joined to `first`. A comma binds more loosely than JOIN, so each item is a chain of its own.
    pub fn relations_after(&mut self, first: Rel, start: Span) -> Parsed<Rel> {
        let mut items = vec![input(JoinKind::Inner, self.joins_after(first, start)?, self.since(start))];
        while self.eat(",") {
            let start = self.peek().span;
            let is_subquery = self.key() == "(";
            let first = self.relation()?;
            let rel = self.joins_after(first, start)?;
            // Hive lets ON and lateral views use the items before the comma.
            let lateral = !is_subquery || matches!(rel, Rel::Join(_));
            items.push(JoinInput { lateral, ..input(JoinKind::Inner, rel, self.since(start)) });
        }
        Ok(joined(items))
    }

    pub fn joins_after(&mut self, first: Rel, start: Span) -> Parsed<Rel> {
        let mut inputs = vec![input(JoinKind::Inner, first, self.since(start))];
        loop {
            if self.eat("lateral view") {
                inputs.push(self.lateral_view()?);
            } else if matches!(self.key(), "pivot" | "unpivot") {
                self.descend()?;
                let pivot = self.pivot(joined(inputs))?;
                inputs = vec![input(JoinKind::Inner, pivot, self.since(start))];
            } else if let Some(join) = self.join()? {
                inputs.push(join);
            } else {
                return Ok(joined(inputs));
            }
        }
    }

    fn join(&mut self) -> Parsed<Option<JoinInput>> {
        let natural = self.eat("natural");
        let kind = match self.key() {
            "join" => JoinKind::Inner,
            _ if self.eat_any(&["inner", "cross"]) => JoinKind::Inner,
            _ if self.eat_any(&["left semi", "semi"]) => JoinKind::Semi,
            _ if self.eat_any(&["left anti", "anti"]) => JoinKind::Anti,
            _ if self.eat_any(&["left outer", "left"]) => JoinKind::Left,
            _ if self.eat_any(&["right outer", "right"]) => JoinKind::Right,
            _ if self.eat_any(&["full outer", "full"]) => JoinKind::Full,
            _ if natural => return Err(self.expected("`JOIN`")),
            _ => return Ok(None),
        };
        self.expect("join")?;
        let start = self.peek().span;
        let lateral = self.key() == "lateral";
        let mut rel = self.relation()?;
        let span = self.since(start);
        if self.sees("lateral view") && self.condition_follows() {
            rel = self.nested(|parser| {
                let mut inputs = vec![input(JoinKind::Inner, rel, span)];
                while parser.eat("lateral view") {
                    inputs.push(parser.lateral_view()?);
                }
                Ok(joined(inputs))
            })?;
        }
        let condition = if natural {
            JoinCondition::Natural
        } else if self.eat("on") {
            JoinCondition::On(self.expression()?)
        } else if self.eat("using") {
            JoinCondition::Using(self.parenthesised_list(Self::column_name)?)
        } else {
            JoinCondition::None
        };
        Ok(Some(JoinInput { kind, rel, span, condition, lateral }))
    }

    /// Hive puts a joined table's lateral views before its ON.
    fn condition_follows(&self) -> bool {
        let mut at = self.at;
        loop {
            match self.token(at) {
                token if token.key == "on" => return true,
                token if token.kind == TokenKind::End || matches!(token.key, "join" | "where" | ")" | "select") => {
                    return false;
                }
                token if token.key == "(" => at = self.closers[at] + 1,
                _ => at += 1,
            }
        }
    }

    fn lateral_view(&mut self) -> Parsed<JoinInput> {
        self.eat("outer");
        let start = self.peek().span;
        let path = self.dotted_name()?;
        let function = self.nested(|parser| parser.call(&path, start))?;
        let alias = if self.key() == "as" || self.at_keyword() { None } else { Some(self.name()?) };
        let has_columns = self.eat("as") || self.peek().is_name() && !self.at_keyword();
        let columns = if has_columns { self.list(Self::name)? } else { Vec::new() };
        let rel = Rel::Generator(Box::new(Generator { function, tables: Vec::new() })).aliased(alias, columns);
        Ok(JoinInput { lateral: true, ..input(JoinKind::Inner, rel, self.since(start)) })
    }

    pub fn relation(&mut self) -> Parsed<Rel> {
        let start = self.peek().span;
        let lateral = self.ahead(1).key != "view" && self.eat("lateral");
        let rel = match self.key() {
            "values" if !matches!(self.ahead(1).key, "." | "where") && self.ahead(1).kind != TokenKind::End => {
                return self.inline_table();
            }
            "(" if lateral => self.parenthesised(Self::query)?.aliased(None, Vec::new()),
            "(" if self.query_in_parentheses(self.at) => self.parenthesised(Self::query)?.aliased(None, Vec::new()),
            "(" => self.parenthesised(Self::relations)?,
            "table" if self.ahead(2).key == "values" => {
                self.advance();
                self.parenthesised(Self::query)?
            }
            _ => self.table_or_function()?,
        };
        let is_name = matches!(rel, Rel::Named(_));
        let rel = self.sampled(rel, start)?;
        let before_alias = self.at;
        let rel = self.with_alias(rel)?;
        if is_name && self.at == before_alias {
            self.session.plan.unaliased.push(self.since(start));
        }
        self.sampled(rel, start)
    }

    fn table_or_function(&mut self) -> Parsed<Rel> {
        let raw = self.raw_name()?;
        let has_properties = self.ahead(1).kind == TokenKind::Text && self.ahead(2).key == "=";
        if self.key() == "(" && !has_properties {
            return self.table_function(&raw);
        }
        self.relation_called(&raw)
    }

    pub fn named_relation(&mut self) -> Parsed<Rel> {
        let raw = self.raw_name()?;
        self.relation_called(&raw)
    }

    /// Reads the options and the time travel that may follow a name.
    fn relation_called(&mut self, raw: &RawName) -> Parsed<Rel> {
        let start = self.peek().span;
        if self.sees("with (") && self.eat("with") {
            self.needs_spark(Version(4, 0), "WITH options after a table", start);
        }
        if self.key() == "(" {
            self.properties()?;
        }
        let arguments = self.time_travel()?.into_iter().collect();
        if raw.is_path() {
            return Ok(Rel::Files);
        }
        let table = self.table_in(raw, self.session.scope.namespace);
        Ok(Rel::Named(Box::new(Named { table, arguments, is_change_feed: false })))
    }

    /// Reads a TABLESAMPLE clause, if one comes next.
    pub fn sampled(&mut self, rel: Rel, start: Span) -> Parsed<Rel> {
        if !self.sees("tablesample (") {
            return Ok(rel);
        }
        let first = self.at;
        let mut order_by = Vec::new();
        self.advance();
        if self.sees("( bucket") && self.ahead(6).key == "on" {
            order_by = self.parenthesised(|parser| {
                parser.at += "bucket 1 out of 2 on".split(' ').count();
                parser.list(Self::plain_expression)
            })?;
        } else {
            self.skip_parenthesised()?;
        }
        if self.sees("repeatable (") && self.eat("repeatable") {
            self.parenthesised(Self::number)?;
        }
        let limit = vec![Expr::literal(Literal::Other(self.words_since(first), Type::Unknown), start)];
        Ok(Select { limit, order_by, keeps_qualifiers: true, ..Select::all(rel, start) }.into())
    }

    fn with_alias(&mut self, rel: Rel) -> Parsed<Rel> {
        let script_follows = matches!(self.key(), "map" | "reduce")
            && self.tokens[self.at..].iter().any(|token| token.key == "using")
            && self.ahead(1).kind != TokenKind::End
            && {
                self.at += 1;
                let is_value = self.key() == "*" || (self.peek().is_name() || self.key() == "(") && !self.at_keyword();
                self.at -= 1;
                is_value
            };
        if script_follows {
            return Ok(rel);
        }
        // To Spark, `AS` may itself be the alias.
        let name = if self.sees("as (") { Some(Name::from(self.advance().key)) } else { self.alias()? };
        let Some(name) = name else { return Ok(rel) };
        let columns = self.column_aliases()?;
        Ok(match rel {
            Rel::Alias(alias) if alias.columns.is_empty() => alias.input.aliased(Some(name), columns),
            other => other.aliased(Some(name), columns),
        })
    }

    pub fn inline_table(&mut self) -> Parsed<Rel> {
        self.expect("values")?;
        let rows = self.list(|parser| {
            Ok(match parser.expression()? {
                Expr { kind: ExprKind::Apply(Operation::Row(_), values), span }
                    if parser.text[span.range()].starts_with('(') =>
                {
                    values.into_vec()
                }
                single => vec![single],
            })
        })?;
        self.with_alias(Rel::Values(rows))
    }

    fn pivot(&mut self, input: Rel) -> Parsed<Rel> {
        let word = self.advance();
        let unpivot = word.key == "unpivot";
        if unpivot {
            self.needs_spark(Version(3, 4), "UNPIVOT", word.span);
        } else {
            self.only_in(Dialect::Spark, "PIVOT", word.span);
        }
        self.eat_any(&["include nulls", "exclude nulls"]);
        let (keys, outputs) = self.parenthesised(if unpivot { Self::unpivot_columns } else { Self::pivot_columns })?;
        self.with_alias(Rel::Pivot(Box::new(Pivot { input, keys, outputs, unpivot })))
    }

    fn pivot_columns(&mut self) -> Parsed<PivotColumns> {
        let aggregates = self.list(|parser| {
            let start = parser.peek().span;
            let aggregate = parser.expression()?;
            let raw = Name::from(&parser.text[parser.since(start).range()].to_lowercase());
            let alias = if parser.key() == "for" { None } else { parser.alias()? };
            Ok((alias.unwrap_or(raw), aggregate))
        })?;
        self.expect("for")?;
        let keys = self.one_or_several(Self::value)?;
        self.expect("in")?;
        let labels = self.parenthesised_list(|parser| {
            let first = parser.at;
            parser.plain_expression()?;
            let values: Vec<_> = parser.tokens[first..parser.at]
                .iter()
                .filter(|token| token.kind != TokenKind::Symbol || token.key == "-")
                .collect();
            let mut label =
                join(values.iter().map(|token| parser.bindings.display(token.text)), ", ").replace("-, ", "-");
            if parser.tokens[first..parser.at].iter().any(|token| token.key == ",") {
                label = format!("{{{label}}}");
            }
            Ok((parser.alias()?.unwrap_or(Name::from(&label.to_lowercase())), Name::from(&label)))
        })?;
        let single = aggregates.len() == 1;
        let outputs = labels.iter().flat_map(|(label, value)| {
            aggregates.iter().map(move |(name, aggregate)| {
                (
                    if single { *label } else { Name::from(&format!("{label}_{name}")) },
                    vec![Expr::apply(Operation::Named(*value), [aggregate.clone()], aggregate.span)],
                )
            })
        });
        Ok((keys, outputs.collect()))
    }

    fn unpivot_columns(&mut self) -> Parsed<PivotColumns> {
        let values = self.one_or_several(Self::name)?;
        self.expect("for")?;
        let label = self.name()?;
        self.expect("in")?;
        let groups = self.parenthesised_list(|parser| {
            let group = parser.one_or_several(Self::value)?;
            if parser.ahead(1).kind == TokenKind::Text && parser.eat("as") || parser.peek().kind == TokenKind::Text {
                parser.text_literal()?;
            }
            parser.alias()?;
            Ok(group)
        })?;
        let column =
            |position: usize| groups.iter().filter_map(|group| group.get(position).cloned()).collect::<Vec<_>>();
        let values = values.into_iter().enumerate().map(|(position, name)| (name, column(position)));
        let outputs = std::iter::once((label, Vec::new())).chain(values).collect();
        Ok((groups.concat(), outputs))
    }

    fn one_or_several<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if self.key() == "(" { self.parenthesised_list(item) } else { Ok(vec![item(self)?]) }
    }
}

/// The keys and outputs of a `Pivot`.
type PivotColumns = (Vec<Expr>, Vec<(Name, Vec<Expr>)>);

fn input(kind: JoinKind, rel: Rel, span: Span) -> JoinInput {
    JoinInput { kind, rel, span, condition: JoinCondition::None, lateral: false }
}

fn joined(mut inputs: Vec<JoinInput>) -> Rel {
    if inputs.len() == 1 { inputs.remove(0).rel } else { Rel::Join(inputs) }
}
