//! Operators, literals and columns.

use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Span};
use crate::sql::plan::{ColumnRef, Comparison, Expr, Operator, Problem, Star, Test, TextPart};
use crate::sql::substitute::is_marker;
use crate::sql::token::Kind;

const TIME_UNITS: &[&str] = &[
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "hour",
    "minute",
    "second",
    "millisecond",
    "microsecond",
    "nanosecond",
];

impl Parser<'_, '_> {
    pub fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| parser.chain("or", |parser| parser.chain("and", Self::negation)))
    }

    /// An expression that the plan does not keep, so it must not hide a table.
    pub fn plain_expression(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        let expr = self.expression()?;
        let mut has_subquery = false;
        expr.walk(&mut |part| has_subquery |= matches!(part, Expr::Subquery(_)));
        if has_subquery {
            return Err(Problem::syntax(
                self.since(start),
                "a subquery is not allowed here",
                "use a constant or a variable",
            ));
        }
        Ok(expr)
    }

    fn chain(&mut self, operator: &str, operand: impl Fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        let first = operand(self)?;
        if self.key() != operator {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat(operator) {
            operands.push(operand(self)?);
        }
        Ok(Expr::call(operator, operands))
    }

    fn negation(&mut self) -> Parsed<Expr> {
        if self.eat_any(&["not", "!"]) {
            return Ok(Expr::call("not", [self.nested(Self::negation)?]));
        }
        let (start, depth) = (self.peek().span, self.depth);
        let mut left = self.value()?;
        loop {
            let negatable = matches!(self.ahead(1).key, "between" | "in" | "like" | "ilike" | "rlike" | "regexp");
            let negated = negatable && self.eat_any(&["not", "!"]);
            let compare = |comparison| Some(Operator::Compare(comparison));
            let operator = match self.key() {
                "=" | "==" => compare(Comparison::Equal),
                "<>" | "!=" => compare(Comparison::NotEqual),
                "<" => compare(Comparison::Less),
                "<=" | "!>" => compare(Comparison::LessOrEqual),
                ">" => compare(Comparison::Greater),
                ">=" | "!<" => compare(Comparison::GreaterOrEqual),
                "<=>" => Some(Operator::NullSafeEqual),
                "between" => Some(Operator::Between),
                "in" => Some(Operator::In),
                "like" | "ilike" | "rlike" | "regexp" | "is" => None,
                _ => break,
            };
            self.descend()?;
            left = match operator {
                Some(operator) => self.test(operator, left, start)?,
                None => self.match_or_is(left)?,
            };
            if negated {
                left = Expr::call("not", [left]);
            }
        }
        self.depth = depth;
        Ok(left)
    }

    fn test(&mut self, operator: Operator, left: Expr, start: Span) -> Parsed<Expr> {
        self.advance();
        let mut operands = vec![left];
        match operator {
            Operator::Between => {
                operands.push(self.value()?);
                self.expect("and")?;
                operands.push(self.value()?);
            }
            Operator::In if self.query_in_parentheses(self.at) => operands.push(self.subquery()?),
            Operator::In => operands.extend(self.parenthesised_list(Self::expression)?),
            _ => {
                if matches!(self.key(), "any" | "some" | "all") && self.query_in_parentheses(self.at + 1) {
                    self.advance();
                }
                operands.push(self.value()?);
            }
        }
        Ok(Expr::Test(Box::new(Test { operator, operands, span: self.since(start) })))
    }

    fn match_or_is(&mut self, left: Expr) -> Parsed<Expr> {
        let word = self.advance().key;
        let mut operands = vec![left];
        if word == "is" {
            self.eat("not");
            match self.after("distinct from", Self::value)? {
                Some(right) => operands.push(right),
                None => self.expect_any(&["null", "true", "false", "unknown"])?,
            }
        } else if self.ahead(1).key == "(" && self.eat_any(&["any", "some", "all"]) {
            operands.extend(self.parenthesised_list(Self::expression)?);
        } else {
            operands.push(self.value()?);
            self.after("escape", Self::text_literal)?;
        }
        Ok(Expr::call(word, operands))
    }

    /// Arithmetic. Only sums, products and concatenation mean anything later, so the rest share one flat call.
    pub fn value(&mut self) -> Parsed<Expr> {
        let first = self.product()?;
        let mut rest = Vec::new();
        while let operator = self.key()
            && (matches!(operator, "+" | "-" | "||" | "&" | "|" | "^" | "<<") && self.eat(operator)
                || self.eat_any(&["> > >", "> >"]))
        {
            let operand = self.product()?;
            rest.push((operator, self.bare_interval(operator, operand)));
        }
        let name = match () {
            () if rest.is_empty() => return Ok(first),
            () if rest.iter().all(|(operator, _)| matches!(*operator, "+" | "-")) => "+",
            () if rest.iter().all(|(operator, _)| *operator == "||") => "concat",
            () => "arithmetic",
        };
        let signed =
            rest.into_iter().map(|(operator, operand)| if operator == "-" { negative(operand) } else { operand });
        Ok(Expr::call(name, std::iter::once(first).chain(signed).collect::<Vec<_>>()))
    }

    fn product(&mut self) -> Parsed<Expr> {
        let first = self.unary()?;
        let (mut name, mut rest) = ("*", Vec::new());
        while matches!(self.key(), "*" | "/" | "%" | "div") {
            if self.advance().key != "*" {
                name = "arithmetic";
            }
            rest.push(self.unary()?);
        }
        Ok(if rest.is_empty() {
            first
        } else {
            Expr::call(name, std::iter::once(first).chain(rest).collect::<Vec<_>>())
        })
    }

    /// Hive's `d + 30 days`, unless the unit could as well be the alias of a select item.
    fn bare_interval(&mut self, operator: &str, amount: Expr) -> Expr {
        let could_be_alias = matches!(self.ahead(1).key, "," | "from") || self.ahead(1).kind == Kind::End;
        if matches!(operator, "+" | "-")
            && matches!(amount, Expr::Integer(_) | Expr::Text(_))
            && !could_be_alias
            && let Some(unit) = self.interval_unit()
        {
            return Expr::call("interval", [amount, Expr::Text(unit.into())]);
        }
        amount
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let operator = self.key();
        if matches!(operator, "-" | "+" | "~" | "!") {
            self.advance();
            let operand = self.nested(Self::unary)?;
            return Ok(match operator {
                "-" => negative(operand),
                "+" => operand,
                _ => Expr::call(operator, [operand]),
            });
        }
        let depth = self.depth;
        let mut expr = self.primary()?;
        while matches!(self.key(), "[" | "." | "::" | ":" | "collate") {
            self.descend()?;
            expr = match self.advance().key {
                "[" => {
                    let index = if self.eat("*") { Expr::Constant } else { self.expression()? };
                    self.expect("]")?;
                    Expr::call("[]", [expr, index])
                }
                "::" => Expr::call(&format!("cast {}", self.data_type()?), [expr]),
                _ => self.name().map(|_| Expr::call(".", [expr]))?,
            };
        }
        self.depth = depth;
        Ok(expr)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let (token, next) = (self.peek(), self.ahead(1));
        match (token.kind, token.key) {
            (Kind::Text, _) => Ok(self.string(false)),
            (Kind::Number, _) => {
                Ok(self.advance().text.trim_end_matches(['L', 'l']).parse().map_or(Expr::Constant, Expr::Integer))
            }
            (_, "(") if self.query_in_parentheses(self.at) => self.subquery(),
            (_, "(") => self.parenthesised_expression(),
            (_, "*") => self.star(Vec::new()),
            (_, "null" | "true" | "false") if next.key != "." => {
                self.advance();
                Ok(Expr::Constant)
            }
            (_, "case") if !matches!(next.key, "," | "." | "=" | "from" | ")") => self.case(),
            (_, "interval") if let Some(interval) = self.interval()? => Ok(interval),
            (
                _,
                "date" | "timestamp" | "timestamp_ntz" | "timestamp_ltz" | "timestamplocaltz" | "time" | "_utf8" | "x",
            ) if next.kind == Kind::Text => {
                self.advance();
                Ok(Expr::call(&format!("cast {}", token.key), [self.string(false)]))
            }
            (
                _,
                "current_date" | "current_timestamp" | "current_time" | "current_user" | "session_user"
                | "grouping__id",
            ) if next.key != "(" => Ok(Expr::call(self.advance().key, [])),
            (Kind::Word, word) if word.chars().all(|c| is_marker(c) || c.is_ascii_digit()) && next.key != "." => {
                Ok(self.unquoted_variable())
            }
            (Kind::Word | Kind::QuotedName, _) if !self.keyword_blocks_expression() => self.column_or_call(),
            _ => Err(self.expected("a column or a value")),
        }
    }

    fn keyword_blocks_expression(&self) -> bool {
        let next = self.ahead(1);
        let used_as_name = matches!(next.key, "," | "." | "=" | ")" | "as");
        match self.key() {
            "left" | "right" | "offset" | "limit" | "window" | "qualify" | "full" | "semi" | "anti" => false,
            "end" => {
                next.is_name()
                    && !matches!(
                        next.key,
                        "from" | "as" | "and" | "or" | "is" | "in" | "between" | "then" | "desc" | "asc"
                    )
            }
            _ => self.at_keyword() && !used_as_name,
        }
    }

    /// Adjacent strings are one string.
    pub fn string(&mut self, in_partition: bool) -> Expr {
        let (start, mut text) = (self.peek().span, String::new());
        while self.peek().kind == Kind::Text {
            text += self.advance().text;
        }
        self.bindings.problems.extend(self.bindings.foreign_placeholder(&text, self.since(start), in_partition));
        match () {
            // No proof rests on how an engine reads escapes.
            () if text.contains('\\') || text.contains("''") || text.contains("\"\"") => Expr::Constant,
            () if text.contains(is_marker) => self.bindings.parts(&text).map_or(Expr::Constant, Expr::Dated),
            () => Expr::Text(text.into()),
        }
    }

    /// `dt = ${ds_nodash}` is a number. Without quotes `${ds}` is a subtraction, which proves nothing.
    fn unquoted_variable(&mut self) -> Expr {
        let word = self.advance().key;
        let all_digits = |part: &TextPart| !matches!(part, TextPart::Date(date) if date.shape().contains(|c| c != '#'));
        match self.bindings.parts(word).filter(|parts| parts.iter().all(all_digits)) {
            Some(parts) => Expr::call("cast bigint", [Expr::Dated(parts)]),
            None => Expr::Constant,
        }
    }

    fn parenthesised_expression(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        if self.token(self.closers[self.at] + 1).key == "->" {
            let parameters = self.parenthesised_list(Self::name)?;
            return self.lambda(parameters, start);
        }
        let mut is_first = true;
        let mut values = self.parenthesised_list(|parser| {
            let value = parser.expression()?;
            // Only the fields of a row of several may have names.
            let ends_field = !std::mem::take(&mut is_first) && parser.ahead(1).key == ")" || parser.ahead(1).key == ",";
            if parser.key() == "as" || ends_field {
                parser.alias()?;
            }
            Ok(value)
        })?;
        Ok(if values.len() == 1 { values.remove(0) } else { Expr::call("struct", values) })
    }

    fn lambda(&mut self, parameters: Vec<Name>, start: Span) -> Parsed<Expr> {
        self.expect("->")?;
        self.only_in(Dialect::Spark, "a lambda", start);
        Ok(Expr::Lambda(Box::new((parameters, self.expression()?))))
    }

    fn column_or_call(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        let mut path = self.dotted_name()?;
        match self.key() {
            "(" => self.call(&path, start),
            "->" => self.lambda(path, start),
            "." if self.ahead(1).key == "*" => {
                self.advance();
                self.star(path)
            }
            _ if path.last().is_some_and(|name| [".+", ".*"].iter().any(|any| name.contains(any))) => {
                path.pop();
                Ok(Expr::Star(Box::new(Star { qualifier: path, pattern: true, ..Star::default() })))
            }
            _ => Ok(Expr::Column(ColumnRef { path: path.into(), span: self.since(start) })),
        }
    }

    fn star(&mut self, qualifier: Vec<Name>) -> Parsed<Expr> {
        self.expect("*")?;
        let mut except = Vec::new();
        if self.sees("except (") && !self.query_in_parentheses(self.at + 1) {
            self.advance();
            // Leaving out a struct's field keeps the column.
            except = self
                .parenthesised_list(Self::dotted_name)?
                .into_iter()
                .filter(|path| path.len() == 1)
                .flatten()
                .collect();
        }
        let keys_first = self.session.dialect == Dialect::Spark;
        Ok(Expr::Star(Box::new(Star { qualifier, except, pattern: false, keys_first })))
    }

    fn case(&mut self) -> Parsed<Expr> {
        self.advance();
        let mut parts = Vec::new();
        if self.key() != "when" {
            parts.push(self.expression()?);
        }
        self.expect("when")?;
        loop {
            parts.push(self.expression()?);
            self.expect("then")?;
            parts.push(self.expression()?);
            if !self.eat("when") {
                break;
            }
        }
        parts.extend(self.after("else", Self::expression)?);
        let last = self.token(self.at - 1).span;
        if self.at_keyword() && self.key() != "as" {
            // The next clause is lines away from where the END belongs.
            return Err(Problem { span: last, help: "add `END` after this".into(), ..self.expected("`END`") });
        }
        self.expect("end")?;
        Ok(Expr::call("case", parts))
    }

    /// Reads an interval as pairs of amount and unit; `None` where `interval` is a column's name.
    fn interval(&mut self) -> Parsed<Option<Expr>> {
        let unit_follows_amount = |parser: &Self, at: usize| {
            let amount = at + usize::from(matches!(parser.token(at).key, "-" | "+"));
            let token = parser.token(amount);
            let end = if token.key == "(" { parser.closers[amount] } else { amount };
            let is_amount =
                matches!(token.kind, Kind::Number | Kind::Text) || token.key == "(" || token.key.starts_with(is_marker);
            is_amount && time_unit(parser.token(end + 1).key).is_some()
        };
        if !unit_follows_amount(self, self.at + 1) && self.ahead(1).kind != Kind::Text {
            return Ok(None);
        }
        self.advance();
        let mut parts = Vec::new();
        while unit_follows_amount(self, self.at) {
            parts.push(self.nested(Self::unary)?);
            let unit = self.interval_unit().unwrap_or_default();
            let spans_units = self.eat("to") && self.interval_unit().is_some();
            parts.push(if spans_units { Expr::Constant } else { Expr::Text(unit.into()) });
        }
        if parts.is_empty() {
            let text = self.text_literal()?.to_lowercase();
            parts = text.split_whitespace().map(|word| Expr::Text(time_unit(word).unwrap_or(word).into())).collect();
        }
        Ok(Some(Expr::call("interval", parts)))
    }

    pub fn interval_unit(&mut self) -> Option<&'static str> {
        time_unit(self.key()).inspect(|_| _ = self.advance())
    }
}

pub fn time_unit(word: &str) -> Option<&'static str> {
    TIME_UNITS.iter().copied().find(|unit| word.strip_suffix('s').unwrap_or(word) == *unit)
}

fn negative(operand: Expr) -> Expr {
    match operand {
        Expr::Integer(number) => Expr::Integer(-number),
        other => Expr::call("-", [other]),
    }
}
