//! Works out `$((…))`, on whole numbers and on times counted in seconds.

use brush_parser::ast::{
    ArithmeticExpr as Expression, ArithmeticTarget as Target, BinaryOperator as Binary,
    UnaryAssignmentOperator as Change, UnaryOperator as Unary,
};

use super::Shell;
use super::state::Key;
use crate::script::holes::Hole;
use crate::script::text::{FAILURE, Location, Text, WORD, is_hole};
use crate::script::time::{Time, seconds_between};

/// How a hole is spelled for the parser.
const HOLE: &str = "hole__";
/// How deep brackets may nest, and variables whose values name other variables.
const MAX_DEPTH: usize = 12;

#[derive(Clone, Copy)]
enum Number {
    Whole(i64),
    Epoch(Time),
    /// The status of a command that has failed.
    Failure,
}

impl Shell<'_, '_> {
    pub(super) fn arithmetic(&mut self, raw: &Text) -> Text {
        let text = self.here_document(raw);
        self.calculate(&text)
    }

    pub(super) fn arithmetic_test(&mut self, raw: &Text) {
        let value = self.arithmetic(raw);
        self.set_status(if value.is_only(FAILURE) { Some(true) } else { value.number().map(|value| value != 0) });
    }

    /// Works out an expression that has been expanded already.
    pub(super) fn calculate(&mut self, text: &Text) -> Text {
        let spelled =
            |character: char| if is_hole(character) { format!("{HOLE}{}", character as u32) } else { character.into() };
        let spelled: String =
            text.iter().map(|character| character.value).filter(|value| *value != '"').map(spelled).collect();
        self.reader.budget.copy(400);
        if spelled.trim().is_empty() {
            return Text::at("0", text.location());
        }
        let is_simple = spelled.matches('(').count() <= MAX_DEPTH && spelled.len() < 1000;
        let Some(expression) = is_simple.then(|| brush_parser::arithmetic::parse(&spelled).ok()).flatten() else {
            self.forget_assigned(&spelled);
            return Text::hole(WORD, text.location());
        };
        let number = self.evaluate(&expression);
        self.text_of(number, text.location())
    }

    /// Forgets the variables that an expression assigns to, where it is not followed for certain.
    fn forget_assigned(&mut self, expression: &str) {
        let assigns = ["==", "!=", "<=", ">="].iter().fold(expression.to_owned(), |rest, sign| rest.replace(sign, ""));
        if assigns.contains('=') || assigns.contains("++") || assigns.contains("--") {
            let words = expression.split(|character: char| !character.is_alphanumeric() && character != '_');
            for name in words.filter(|word| super::variables::is_name(word) && !word.starts_with(HOLE)) {
                self.change(name, |_, variable| variable.content = super::state::Content::Scalar(Text::hole(WORD, 0)));
            }
        }
    }

    fn text_of(&mut self, number: Option<Number>, location: Location) -> Text {
        match number {
            Some(Number::Whole(number)) => Text::at(&number.to_string(), location),
            Some(Number::Epoch(time)) => self.reader.holes.format(time, "%s", location),
            Some(Number::Failure) => Text::hole(FAILURE, location),
            None => Text::hole(WORD, location),
        }
    }

    fn evaluate(&mut self, expression: &Expression) -> Option<Number> {
        match expression {
            Expression::Literal(number) => Some(Number::Whole(*number)),
            Expression::Reference(target) => self.load(target),
            Expression::UnaryOp(operator, operand) => {
                let number = self.whole(operand)?;
                Some(Number::Whole(match operator {
                    Unary::UnaryPlus => number,
                    Unary::UnaryMinus => number.checked_neg()?,
                    Unary::BitwiseNot => !number,
                    Unary::LogicalNot => i64::from(number == 0),
                }))
            }
            Expression::BinaryOp(operator @ (Binary::LogicalAnd | Binary::LogicalOr), left, right) => {
                let decisive = matches!(operator, Binary::LogicalOr);
                let holds = match self.holds(left) {
                    Some(holds) if holds == decisive => Some(holds),
                    Some(_) => self.holds(right),
                    None => {
                        self.forget_assigned(&right.to_string());
                        None
                    }
                };
                Some(Number::Whole(holds?.into()))
            }
            Expression::BinaryOp(Binary::Comma, left, right) => {
                self.evaluate(left);
                self.evaluate(right)
            }
            Expression::BinaryOp(operator, left, right) => {
                let left = self.evaluate(left);
                let right = self.evaluate(right);
                self.apply(*operator, left?, right?)
            }
            Expression::Conditional(condition, then, otherwise) => {
                let Some(holds) = self.holds(condition) else {
                    self.forget_assigned(&format!("{then} {otherwise}"));
                    return None;
                };
                self.evaluate(if holds { then } else { otherwise })
            }
            Expression::Assignment(target, value) => {
                let value = self.evaluate(value);
                self.store(target, value)
            }
            Expression::BinaryAssignment(operator, target, value) => {
                let value = self
                    .load(target)
                    .zip(self.evaluate(value))
                    .and_then(|(old, value)| self.apply(*operator, old, value));
                self.store(target, value)
            }
            Expression::UnaryAssignment(change, target) => {
                let old = self.load(target);
                let is_up = matches!(change, Change::PrefixIncrement | Change::PostfixIncrement);
                let new = old.and_then(|old| self.apply(Binary::Add, old, Number::Whole(if is_up { 1 } else { -1 })));
                self.store(target, new);
                if matches!(change, Change::PrefixIncrement | Change::PrefixDecrement) { new } else { old }
            }
        }
    }

    fn whole(&mut self, expression: &Expression) -> Option<i64> {
        if let Number::Whole(number) = self.evaluate(expression)? { Some(number) } else { None }
    }

    fn holds(&mut self, expression: &Expression) -> Option<bool> {
        Some(!matches!(self.evaluate(expression)?, Number::Whole(0)))
    }

    /// An item's key. Returns `None` where it is not known.
    fn key_of(&mut self, name: &str, index: &Expression) -> Option<Key> {
        if self.array(name).has_named_keys { None } else { self.whole(index).map(Key::Number) }
    }

    fn load(&mut self, target: &Target) -> Option<Number> {
        let mut text = match target {
            Target::Variable(name) => match name.strip_prefix(HOLE) {
                Some(code) => Text::hole(char::from_u32(code.parse().ok()?)?, 0),
                None => self.value_or_empty(name),
            },
            Target::ArrayElement(name, index) => {
                let key = self.key_of(name, index)?;
                let array = self.array(name);
                let item = self.item(&array, &key, 0);
                self.without_absent(&item)
            }
        };
        for _ in 0..MAX_DEPTH {
            match text.known().filter(|name| super::variables::is_name(name)) {
                Some(name) => text = self.value_or_empty(&name),
                None => break,
            }
        }
        match text.first().map(|first| self.reader.holes.get(first.value)) {
            None => Some(Number::Whole(0)),
            Some(Some(Hole::Epoch(time))) if text.len() == 1 => Some(Number::Epoch(*time)),
            _ if text.is_only(FAILURE) => Some(Number::Failure),
            _ => match text.known()?.trim() {
                octal if octal.starts_with('0') => i64::from_str_radix(octal, 8).ok().map(Number::Whole),
                decimal => decimal.parse().ok().map(Number::Whole),
            },
        }
    }

    fn store(&mut self, target: &Target, value: Option<Number>) -> Option<Number> {
        let text = self.text_of(value, 0);
        match target {
            Target::Variable(name) if name.contains(HOLE) => self.forget_variables(),
            Target::Variable(name) => self.set(name, text),
            Target::ArrayElement(name, index) => match self.key_of(name, index) {
                Some(key) => self.set_item(name, Some(key), text),
                None => self.set_unknown_item(name, &text),
            },
        }
        value
    }

    fn apply(&self, operator: Binary, left: Number, right: Number) -> Option<Number> {
        let (a, b) = match (operator, left, right) {
            (_, Number::Whole(a), Number::Whole(b)) => (a, b),
            (Binary::Add, Number::Failure, Number::Whole(0..) | Number::Failure)
            | (Binary::Add, Number::Whole(0..), Number::Failure) => return Some(Number::Failure),
            (Binary::Equals | Binary::NotEquals | Binary::GreaterThan, Number::Failure, Number::Whole(0)) => (1, 0),
            (Binary::Add, Number::Epoch(time), Number::Whole(seconds))
            | (Binary::Add, Number::Whole(seconds), Number::Epoch(time)) => {
                return time.plus_seconds(seconds).map(Number::Epoch);
            }
            (Binary::Subtract, Number::Epoch(time), Number::Whole(seconds)) => {
                return time.plus_seconds(seconds.checked_neg()?).map(Number::Epoch);
            }
            (Binary::Add | Binary::Multiply | Binary::Divide | Binary::Modulo, ..)
            | (Binary::Power | Binary::BitwiseAnd | Binary::BitwiseOr, ..) => return None,
            (_, Number::Epoch(a), Number::Epoch(b)) => (seconds_between(b, a)?, 0),
            _ => return None,
        };
        Some(Number::Whole(match operator {
            Binary::Add => a.checked_add(b)?,
            Binary::Subtract => a.checked_sub(b)?,
            Binary::Multiply => a.checked_mul(b)?,
            Binary::Divide => a.checked_div(b)?,
            Binary::Modulo => a.checked_rem(b)?,
            Binary::LessThan => i64::from(a < b),
            Binary::LessThanOrEqualTo => i64::from(a <= b),
            Binary::GreaterThan => i64::from(a > b),
            Binary::GreaterThanOrEqualTo => i64::from(a >= b),
            Binary::Equals => i64::from(a == b),
            Binary::NotEquals => i64::from(a != b),
            Binary::Power => a.checked_pow(b.try_into().ok()?)?,
            Binary::BitwiseAnd => a & b,
            Binary::BitwiseOr => a | b,
            _ => return None,
        }))
    }
}
