//! Strings, numbers and intervals.

use super::{Parsed, Parser};
use crate::model::{Name, Span, Type};
use crate::sql::placeholder::{Placeholder, Position};
use crate::sql::plan::{Expr, ExprKind, Literal, Operation, TextPart};
use crate::sql::substitute::is_marker;
use crate::sql::token::TokenKind;
use crate::sql::{ParseFinding, ParseFindingKind};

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
    /// Reads a constant, if one comes next.
    pub fn literal(&mut self) -> Parsed<Option<Expr>> {
        let token = self.peek();
        let next = self.ahead(1);
        Ok(Some(match (token.kind, token.key) {
            (TokenKind::Text, _) => self.string(Position::Argument),
            (TokenKind::Number, _) => number(self.advance().text, token.span),
            (_, "null" | "true" | "false") if next.key != "." => {
                Expr::literal(self.advance().key.parse().map_or(Literal::Null, Literal::Boolean), token.span)
            }
            (_, "interval") => return self.interval(),
            (_, word)
                if next.kind == TokenKind::Text
                    && let Some(to) = type_of_prefix(word) =>
            {
                self.advance();
                let text = self.string(Position::Argument);
                self.applied(Operation::Cast { to, is_try: false }, [text], token.span)
            }
            (TokenKind::Word, word) if word.chars().all(|c| is_marker(c) || c.is_ascii_digit()) && next.key != "." => {
                self.unquoted_variable()
            }
            _ => return Ok(None),
        }))
    }

    /// Adjacent strings are one string.
    pub fn string(&mut self, position: Position) -> Expr {
        let start = self.peek().span;
        let mut text = std::borrow::Cow::from(self.advance().text);
        while self.peek().kind == TokenKind::Text {
            text += self.advance().text;
        }
        let unknown = || Literal::Other(Name::from(&self.bindings.display(&text)), Type::STRING);
        let is_placeholder = Placeholder::find(&text).is_some();
        // No proof depends on how an engine reads escapes.
        let has_escape = text.contains('\\') || text.contains("''") || text.contains("\"\"");
        let literal = if is_placeholder || has_escape {
            unknown()
        } else if text.contains(is_marker) {
            self.bindings.parts(&text).map_or_else(unknown, Literal::Dated)
        } else {
            Literal::Text(Name::from(&text))
        };
        if is_placeholder {
            self.report_placeholder(&text, position, self.since(start));
        }
        Expr::literal(literal, self.since(start))
    }

    /// Looks again at the strings of a constant, once it is known where that stands.
    pub fn check_placeholders(&mut self, expr: &Expr, position: Position) {
        match &expr.kind {
            ExprKind::Literal(Literal::Other(text, Type::String(_))) => {
                // What is spelled `${name}` here is a variable, and has been reported already if it is undefined.
                let text = text.replace("${", " ");
                self.report_placeholder(&text, position, expr.span);
            }
            ExprKind::Apply(_, operands) if !expr.any(&|part| matches!(part.kind, ExprKind::Column(_))) => {
                for operand in operands {
                    self.check_placeholders(operand, position);
                }
            }
            _ => {}
        }
    }

    fn report_placeholder(&mut self, text: &str, position: Position, span: Span) {
        let is_defined = |name: &str| self.bindings.is_defined(name);
        let finding =
            Placeholder::find(text).and_then(|placeholder| placeholder.finding(text, position, is_defined, span));
        self.bindings.parse_findings.extend(finding.filter(|_| self.placeholders.insert(span.start)));
    }

    /// `dt = ${ds_nodash}` is a number. Without quotes `${ds}` is a subtraction, which proves nothing.
    fn unquoted_variable(&mut self) -> Expr {
        let token = self.advance();
        let parts = self.bindings.parts(token.key);
        let all_digits = |part: &TextPart| !matches!(part, TextPart::Date(date) if date.shape().contains(|c| c != '#'));
        if let Some(parts) = parts.clone().filter(|parts| parts.iter().all(all_digits)) {
            let digits = Expr::literal(Literal::Dated(parts), token.span);
            return Expr::apply(Operation::Cast { to: Type::Int, is_try: false }, [digits], token.span);
        }
        let raw = self.bindings.display(token.key);
        if let Some([TextPart::Date(date)]) = parts.as_deref()
            && ["####-##-##", "####/##/##", "####-##"].contains(&&*date.shape())
            && self.placeholders.insert(token.span.start)
        {
            let message = format!("without quotes, `{raw}` is arithmetic and no date: 2026-03-01 comes to 2022");
            let help = format!("write `'{raw}'`");
            self.bindings.parse_findings.push(ParseFinding::new(
                ParseFindingKind::UnquotedDate,
                token.span,
                message,
                help,
            ));
        }
        Expr::literal(Literal::Other(Name::from(&raw), Type::Unknown), token.span)
    }

    /// Reads the unit of Hive's `d + 30 days`, unless it could as well be the alias of a select item.
    pub fn bare_interval(&mut self, amount: Expr) -> Expr {
        let could_be_alias = matches!(self.ahead(1).key, "," | "from") || self.ahead(1).kind == TokenKind::End;
        if matches!(amount.kind, ExprKind::Literal(Literal::Integer(_) | Literal::Text(_)))
            && !could_be_alias
            && let Some(unit) = self.interval_unit()
        {
            let start = amount.span;
            return self.applied(Operation::Interval([Name::from(unit)].into()), [amount], start);
        }
        amount
    }

    /// Reads an interval. Returns `None` where `interval` is a column's name.
    fn interval(&mut self) -> Parsed<Option<Expr>> {
        let unit_follows_amount = |parser: &Self, at: usize| {
            let amount = at + usize::from(matches!(parser.token(at).key, "-" | "+"));
            let token = parser.token(amount);
            let end = if token.key == "(" { parser.closers[amount] } else { amount };
            let is_amount = matches!(token.kind, TokenKind::Number | TokenKind::Text)
                || token.key == "("
                || token.key.starts_with(is_marker);
            is_amount && time_unit(parser.token(end + 1).key).is_some()
        };
        if !unit_follows_amount(self, self.at + 1) && self.ahead(1).kind != TokenKind::Text {
            return Ok(None);
        }
        let start = self.advance().span;
        let mut amounts = Vec::new();
        let mut units = Vec::new();
        while unit_follows_amount(self, self.at) {
            amounts.push(self.nested(Self::unary)?);
            let first = self.at;
            let unit = self.interval_unit().unwrap_or_default();
            let spans_units = self.eat("to") && self.interval_unit().is_some();
            units.push(if spans_units { self.words_since(first) } else { Name::from(unit) });
        }
        if amounts.is_empty() {
            let text = self.text_literal()?.to_lowercase();
            for pair in text.split_whitespace().collect::<Vec<_>>().chunks(2) {
                amounts.push(Expr::text(&self.bindings.display(pair[0]), self.since(start)));
                units.push(Name::from(pair.get(1).map_or("", |word| time_unit(word).unwrap_or(word))));
            }
        }
        Ok(Some(self.applied(Operation::Interval(units.into()), amounts, start)))
    }

    pub fn interval_unit(&mut self) -> Option<&'static str> {
        time_unit(self.key()).inspect(|_| _ = self.advance())
    }
}

pub fn time_unit(word: &str) -> Option<&'static str> {
    TIME_UNITS.iter().copied().find(|unit| word.strip_suffix('s').unwrap_or(word) == *unit)
}

/// The type of a string with this word before it.
fn type_of_prefix(word: &str) -> Option<Type> {
    Some(match word {
        "date" => Type::Date,
        "timestamp" | "timestamp_ntz" | "timestamp_ltz" | "timestamplocaltz" => Type::Timestamp,
        "x" => Type::Binary,
        "time" | "_utf8" => Type::Unknown,
        _ => return None,
    })
}

fn number(raw: &str, span: Span) -> Expr {
    if let Ok(number) = raw.parse() {
        return Expr::literal(Literal::Integer(number), span);
    }
    let raw = raw.to_ascii_lowercase();
    let digits = raw.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let ty = match &raw[digits.len()..] {
        _ if raw.starts_with("0x") => Type::Unknown,
        "l" => Type::BigInt,
        "s" => Type::SmallInt,
        "y" => Type::TinyInt,
        "f" => Type::Float,
        "d" => Type::Double,
        "" if digits.contains('e') => Type::Double,
        _ => Type::Decimal(None),
    };
    match digits.parse().ok().filter(|_| ty.integer_bits().is_some()) {
        Some(number) => Expr::apply(
            Operation::Cast { to: ty, is_try: false },
            [Expr::literal(Literal::Integer(number), span)],
            span,
        ),
        None => Expr::literal(Literal::Other(Name::from(&raw), ty), span),
    }
}
