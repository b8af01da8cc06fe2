//! Operators and columns.

use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Span, Version};
use crate::sql::ParseFinding;
use crate::sql::placeholder::Position;
use crate::sql::plan::{Arithmetic, Comparison, Expr, ExprKind, Literal, Operation, Pattern, Quantifier, Star};
use crate::sql::token::TokenKind;

impl Parser<'_, '_> {
    pub fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            parser.chain("or", Operation::Or, |parser| parser.chain("and", Operation::And, Self::negation))
        })
    }

    /// Reads an expression in a place that takes no subquery.
    pub fn plain_expression(&mut self) -> Parsed<Expr> {
        let expr = self.expression()?;
        if expr.any(&|part| matches!(part.kind, ExprKind::Subquery(_))) {
            return Err(ParseFinding::syntax(
                expr.span,
                "a subquery is not allowed here",
                "use a constant or a variable",
            ));
        }
        Ok(expr)
    }

    /// An operation that reaches from `start` to the last token taken.
    pub fn applied(&self, operation: Operation, operands: impl Into<Box<[Expr]>>, start: Span) -> Expr {
        Expr::apply(operation, operands, self.since(start))
    }

    #[inline(always)]
    fn chain(&mut self, word: &str, operation: Operation, operand: impl Fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        let start = self.peek().span;
        let first = operand(self)?;
        if self.key() != word {
            return Ok(first);
        }
        let mut operands = vec![first];
        while self.eat(word) {
            operands.push(operand(self)?);
        }
        Ok(self.applied(operation, operands, start))
    }

    fn negation(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        let depth = self.depth;
        if matches!(self.key(), "not" | "!") {
            self.advance();
            let operand = self.nested(Self::negation)?;
            return Ok(self.applied(Operation::Not, [operand], start));
        }
        let mut left = self.value()?;
        loop {
            let mut negated = matches!(self.key(), "not" | "!")
                && matches!(self.ahead(1).key, "between" | "in" | "like" | "ilike" | "rlike" | "regexp");
            if negated {
                self.advance();
            }
            let operation = match self.key() {
                "<=>" => Operation::NullSafeEqual,
                "between" => Operation::Between,
                "in" => Operation::In,
                "like" => Operation::Like(Pattern::Like, None),
                "ilike" => Operation::Like(Pattern::LikeInAnyCase, None),
                "rlike" | "regexp" => Operation::Like(Pattern::Regex, None),
                "is" => Operation::Is(None),
                sign if let Some(comparison) = comparison(sign) => Operation::Compare(comparison),
                _ => break,
            };
            self.descend()?;
            self.advance();
            let mut operands = Vec::with_capacity(2);
            operands.push(left);
            let operation = self.predicate(operation, &mut operands, &mut negated)?;
            if !matches!(operation, Operation::Like(Pattern::Regex, _)) {
                let position =
                    if matches!(operation, Operation::Like(..)) { Position::Pattern } else { Position::Value };
                for operand in &operands {
                    self.check_placeholders(operand, position);
                }
            }
            left = self.applied(operation, operands, start);
            if negated {
                left = self.applied(Operation::Not, [left], start);
            }
        }
        self.depth = depth;
        Ok(left)
    }

    /// Reads what follows a predicate's first word, which may make it another operation.
    fn predicate(&mut self, operation: Operation, operands: &mut Vec<Expr>, negated: &mut bool) -> Parsed<Operation> {
        let quantifier = match (self.key(), self.ahead(1).key) {
            ("any" | "some", "(") => Some(Quantifier::Any),
            ("all", "(") => Some(Quantifier::All),
            _ => None,
        };
        match (&operation, quantifier) {
            (Operation::Between, _) => {
                operands.push(self.value()?);
                self.expect("and")?;
                operands.push(self.value()?);
            }
            (Operation::In, _) if self.query_in_parentheses(self.at) => {
                operands.push(self.subquery()?);
                return Ok(Operation::Quantified(Comparison::Equal, Quantifier::Any));
            }
            // A program may put in the list with its brackets.
            (Operation::In, _) if self.at_unknown_text() => operands.push(self.value()?),
            (Operation::In, _) => operands.extend(self.parenthesised_list(Self::expression)?),
            (Operation::Is(_), _) => {
                *negated = self.eat("not");
                if let Some(right) = self.after("distinct from", Self::value)? {
                    operands.push(right);
                    *negated = !*negated;
                    return Ok(Operation::NullSafeEqual);
                }
                let truth = self.key().parse().ok();
                self.expect_any(&["null", "true", "false", "unknown"])?;
                return Ok(Operation::Is(truth));
            }
            (Operation::Like(pattern, _), Some(_)) => {
                self.advance();
                operands.extend(self.parenthesised_list(Self::expression)?);
                return Ok(Operation::Like(*pattern, quantifier));
            }
            (Operation::Like(..), None) => {
                operands.push(self.value()?);
                let span = self.peek().span;
                operands.extend(self.after("escape", Self::text_literal)?.map(|escape| Expr::text(escape, span)));
            }
            (Operation::Compare(comparison), Some(quantifier)) if self.query_in_parentheses(self.at + 1) => {
                self.advance();
                operands.push(self.subquery()?);
                return Ok(Operation::Quantified(*comparison, quantifier));
            }
            _ => operands.push(self.value()?),
        }
        Ok(operation)
    }

    pub fn value(&mut self) -> Parsed<Expr> {
        self.arithmetic(0)
    }

    /// Reads a chain of operators that bind at least as tightly as `loosest`.
    fn arithmetic(&mut self, loosest: u8) -> Parsed<Expr> {
        let start = self.peek().span;
        let mut left = self.unary()?;
        while let Some((_, level, _)) = self.arithmetic_operator().filter(|(_, level, _)| *level >= loosest) {
            let mut operators = Vec::new();
            let mut operands = vec![left];
            while let Some((operator, _, tokens)) = self.arithmetic_operator().filter(|(_, next, _)| *next == level) {
                let sign = self.peek().span;
                self.at += tokens;
                if matches!(operator, Arithmetic::ShiftLeft | Arithmetic::ShiftRight | Arithmetic::ShiftRightUnsigned) {
                    self.needs_spark(Version(4, 0), "a shift operator", sign);
                }
                let operand = self.arithmetic(level + 1)?;
                let is_sum = matches!(operator, Arithmetic::Add | Arithmetic::Subtract);
                operands.push(if is_sum { self.bare_interval(operand) } else { operand });
                operators.push(operator);
            }
            left = self.applied(Operation::Arithmetic(operators.into()), operands, start);
        }
        Ok(left)
    }

    /// The next operator, how tightly it binds, and how many tokens spell it.
    fn arithmetic_operator(&self) -> Option<(Arithmetic, u8, usize)> {
        Some(match self.key() {
            "*" => (Arithmetic::Multiply, 5, 1),
            "/" => (Arithmetic::Divide, 5, 1),
            "%" => (Arithmetic::Remainder, 5, 1),
            "div" => (Arithmetic::IntegerDivide, 5, 1),
            "+" => (Arithmetic::Add, 4, 1),
            "-" => (Arithmetic::Subtract, 4, 1),
            "||" => (Arithmetic::Concat, 4, 1),
            "<<" => (Arithmetic::ShiftLeft, 3, 1),
            ">" if self.sees("> > >") => (Arithmetic::ShiftRightUnsigned, 3, 3),
            ">" if self.sees("> >") => (Arithmetic::ShiftRight, 3, 2),
            "&" => (Arithmetic::BitAnd, 2, 1),
            "^" => (Arithmetic::BitXor, 1, 1),
            "|" => (Arithmetic::BitOr, 0, 1),
            _ => return None,
        })
    }

    pub fn unary(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        let sign = self.key();
        if matches!(sign, "-" | "+" | "~" | "!") {
            self.advance();
            let operand = self.nested(Self::unary)?;
            return Ok(match (sign, &operand.kind) {
                ("-", ExprKind::Literal(Literal::Integer(number))) => {
                    Expr::literal(Literal::Integer(-number), self.since(start))
                }
                ("-", _) => self.applied(Operation::Negate, [operand], start),
                ("~", _) => self.applied(Operation::BitNot, [operand], start),
                ("!", _) => self.applied(Operation::Not, [operand], start),
                _ => operand,
            });
        }
        let depth = self.depth;
        let mut expr = self.primary()?;
        while matches!(self.key(), "[" | "." | "::" | ":" | "collate") {
            self.descend()?;
            let first = self.at;
            let mut operands = vec![expr];
            let operation = match self.advance().key {
                "[" if self.eat("* ]") => Operation::Modified(self.words_since(first)),
                "[" => {
                    operands.push(self.expression()?);
                    self.expect("]").map(|()| Operation::Index)?
                }
                "::" => Operation::Cast { to: self.data_type()?, is_try: false },
                "." => Operation::Field(self.name()?),
                _ => self.name().map(|_| Operation::Modified(self.words_since(first)))?,
            };
            match self.token(first).key {
                "::" => self.needs_spark(Version(4, 0), "a cast with `::`", start),
                "collate" => self.needs_spark(Version(4, 0), "COLLATE", start),
                ":" => self.needs_spark(Version(4, 1), "a path with `:`", start),
                _ => {}
            }
            expr = self.applied(operation, operands, start);
        }
        self.depth = depth;
        Ok(expr)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        if let Some(literal) = self.literal()? {
            return Ok(literal);
        }
        let token = self.peek();
        let next = self.ahead(1);
        match (token.kind, token.key) {
            (_, "(") if self.query_in_parentheses(self.at) => self.subquery(),
            (_, "(") => self.parenthesised_expression(),
            (_, "*") => self.star(Vec::new(), token.span),
            (_, "case") if !matches!(next.key, "," | "." | "=" | "from" | ")") => self.case(),
            (
                _,
                "current_date" | "current_timestamp" | "current_time" | "current_user" | "session_user"
                | "grouping__id",
            ) if next.key != "(" => Ok(Expr::apply(Operation::call(self.advance().key), [], token.span)),
            (TokenKind::Word | TokenKind::QuotedName, _) if !self.keyword_blocks_expression() => self.column_or_call(),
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

    fn parenthesised_expression(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        if self.token(self.closers[self.at] + 1).key == "->" {
            let parameters = self.parenthesised_list(Self::name)?;
            return self.lambda(parameters, start);
        }
        let mut is_first = true;
        let mut fields = self.parenthesised_list(|parser| {
            let value = parser.expression()?;
            // Only the fields of a row of several may have names.
            let ends_field = !std::mem::take(&mut is_first) && parser.ahead(1).key == ")" || parser.ahead(1).key == ",";
            Ok((if parser.key() == "as" || ends_field { parser.alias()? } else { None }, value))
        })?;
        if fields.len() == 1 {
            return Ok(fields.remove(0).1);
        }
        let (aliases, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        Ok(self.applied(Operation::Row(aliases.into()), values, start))
    }

    fn lambda(&mut self, parameters: Vec<Name>, start: Span) -> Parsed<Expr> {
        self.expect("->")?;
        self.only_in(Dialect::Spark, "a lambda", start);
        Ok(Expr { kind: ExprKind::Lambda(Box::new((parameters, self.expression()?))), span: self.since(start) })
    }

    fn column_or_call(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        let mut path = self.dotted_name()?;
        let is_pattern = |name: &Name| {
            self.token(self.at - 1).kind == TokenKind::QuotedName && (name.contains(".+") || name.contains(".*"))
        };
        let kind = match self.key() {
            "(" => return self.call(&path, start),
            "->" => return self.lambda(path, start),
            "." if self.ahead(1).key == "*" => {
                self.advance();
                return self.star(path, start);
            }
            _ if path.last().is_some_and(is_pattern) => {
                ExprKind::Star(Box::new(Star { pattern: path.pop(), qualifier: path, ..Star::default() }))
            }
            _ => ExprKind::Column(path.into()),
        };
        Ok(Expr { kind, span: self.since(start) })
    }

    fn star(&mut self, qualifier: Vec<Name>, start: Span) -> Parsed<Expr> {
        self.expect("*")?;
        let mut star = Star { qualifier, ..Star::default() };
        if self.sees("except (") && !self.query_in_parentheses(self.at + 1) {
            self.advance();
            star.except = self.parenthesised_list(Self::dotted_name)?;
            self.needs_spark(Version(4, 0), "`* EXCEPT`", start);
        }
        Ok(Expr { kind: ExprKind::Star(Box::new(star)), span: self.since(start) })
    }

    fn case(&mut self) -> Parsed<Expr> {
        let start = self.advance().span;
        let has_operand = self.key() != "when";
        let mut parts = Vec::new();
        if has_operand {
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
        let has_else = self.key() == "else";
        parts.extend(self.after("else", Self::expression)?);
        let last = self.token(self.at - 1).span;
        if self.at_keyword() && self.key() != "as" {
            // The next clause is lines away from where the END belongs.
            return Err(ParseFinding { span: last, help: "add `END` after this".into(), ..self.expected("`END`") });
        }
        self.expect("end")?;
        Ok(self.applied(Operation::Case { has_operand, has_else }, parts, start))
    }
}

pub fn comparison(sign: &str) -> Option<Comparison> {
    Some(match sign {
        "=" | "==" => Comparison::Equal,
        "<>" | "!=" => Comparison::NotEqual,
        "<" => Comparison::Less,
        "<=" | "!>" => Comparison::LessOrEqual,
        ">" => Comparison::Greater,
        ">=" | "!<" => Comparison::GreaterOrEqual,
        _ => return None,
    })
}
