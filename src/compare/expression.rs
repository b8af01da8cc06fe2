//! The expressions of Oozie, which are JSP's, and those of Azkaban, which are JEXL's. What jobs use of the two is alike.
//!
//! Every value is a text, which may hold placeholders, or `None` where it is not known.

use super::placeholder;

pub type Value = Option<String>;

/// How deep parentheses and operators may nest.
const MAX_DEPTH: usize = 100;
/// The binary operators, the weakest first.
const LEVELS: [&[&str]; 6] = [
    &["||", "or"],
    &["&&", "and"],
    &["==", "!=", "eq", "ne"],
    &["<=", ">=", "<", ">", "le", "ge", "lt", "gt"],
    &["+", "-"],
    &["*", "/", "%", "div", "mod"],
];

pub trait Scope {
    fn variable(&self, name: &str) -> Value;

    /// Calls a function or a method. A method gets its receiver as its first argument.
    fn call(&self, name: &str, arguments: &[Value]) -> Value;
}

struct Parser<'a> {
    rest: &'a str,
    scope: &'a dyn Scope,
    depth: usize,
}

/// Works out the expression that `text` starts with. Gives its value and the text after it, or `None` for bad syntax.
pub fn evaluate<'a>(text: &'a str, scope: &'a dyn Scope) -> Option<(Value, &'a str)> {
    let mut parser = Parser { rest: text, scope, depth: 0 };
    let value = parser.choice()?;
    Some((value, parser.rest.trim_start()))
}

pub fn number(value: &Value) -> Option<i64> {
    value.as_ref()?.trim().parse().ok()
}

fn truth(value: &Value) -> Option<bool> {
    value.as_ref().filter(|text| !placeholder::has_any(text)).map(|text| text.eq_ignore_ascii_case("true"))
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn applied(operator: &str, left: &Value, right: &Value) -> Value {
    let order = || match number(left).zip(number(right)) {
        Some((left, right)) => Some(left.cmp(&right)),
        None => {
            let left = left.as_ref()?;
            let right = right.as_ref()?;
            (!placeholder::has_any(left) && !placeholder::has_any(right)).then(|| left.cmp(right))
        }
    };
    let holds = match operator {
        "||" | "or" => truth(left)? || truth(right)?,
        "&&" | "and" => truth(left)? && truth(right)?,
        "==" | "eq" => order()?.is_eq(),
        "!=" | "ne" => order()?.is_ne(),
        "<=" | "le" => order()?.is_le(),
        ">=" | "ge" => order()?.is_ge(),
        "<" | "lt" => order()?.is_lt(),
        ">" | "gt" => order()?.is_gt(),
        _ => {
            let left = number(left)?;
            let right = number(right)?;
            let result = match operator {
                "+" => left.checked_add(right),
                "-" => left.checked_sub(right),
                "*" => left.checked_mul(right),
                "%" | "mod" => left.checked_rem(right),
                // The two languages differ on a division that leaves a remainder.
                _ => left.checked_div(right).filter(|_| left % right == 0),
            };
            return result.map(|number| number.to_string());
        }
    };
    Some(holds.to_string())
}

impl<'a> Parser<'a> {
    fn take(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else { return false };
        if token.starts_with(is_in_name) && rest.starts_with(is_in_name) {
            return false;
        }
        self.rest = rest;
        true
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.take(token).then_some(())
    }

    fn name(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let (name, rest) = text.split_at(text.find(|it| !is_in_name(it)).unwrap_or(text.len()));
        self.rest = rest;
        (!name.is_empty()).then_some(name)
    }

    fn choice(&mut self) -> Option<Value> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Some(condition);
        }
        let first = self.nested(Self::choice)?;
        self.expect(":")?;
        let second = self.nested(Self::choice)?;
        Some(truth(&condition).and_then(|holds| if holds { first } else { second }))
    }

    fn nested(&mut self, inner: fn(&mut Self) -> Option<Value>) -> Option<Value> {
        self.depth += 1;
        let value = if self.depth > MAX_DEPTH { None } else { inner(self) };
        self.depth -= 1;
        value
    }

    fn binary(&mut self, level: usize) -> Option<Value> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.take(operator)) {
            left = applied(operator, &left, &self.binary(level + 1)?);
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Value> {
        let Some(operator) = ["-", "+", "!", "not", "empty"].into_iter().find(|operator| self.take(operator)) else {
            return self.with_suffixes();
        };
        let value = self.nested(Self::unary)?;
        Some(match operator {
            "-" | "+" => applied(operator, &Some("0".into()), &value),
            "empty" => applied("==", &Some(String::new()), &value),
            _ => truth(&value).map(|holds| (!holds).to_string()),
        })
    }

    fn with_suffixes(&mut self) -> Option<Value> {
        let mut value = self.primary()?;
        loop {
            if self.take("[") {
                self.nested(Self::choice)?;
                self.expect("]")?;
                value = None;
            } else if self.take(".") {
                let name = self.name()?;
                value = if self.take("(") { self.call(name, vec![value])? } else { None };
            } else {
                return Some(value);
            }
        }
    }

    fn primary(&mut self) -> Option<Value> {
        if self.take("(") {
            let value = self.nested(Self::choice)?;
            return self.expect(")").map(|()| value);
        }
        if let Some(quote) = ["'", "\""].into_iter().find(|quote| self.take(quote)) {
            return self.string(quote).map(Some);
        }
        let mut name = self.name()?.to_owned();
        // A colon belongs to a function's name only if a call follows, as `a ? b:c` shows.
        let function = self.rest.strip_prefix(':').map(|rest| rest.trim_start_matches(is_in_name).trim_start());
        if function.is_some_and(|rest| rest.starts_with('(')) && self.take(":") {
            name = format!("{name}:{}", self.name()?);
        }
        Some(match name.as_str() {
            _ if self.take("(") => self.call(&name, Vec::new())?,
            "true" | "false" => Some(name),
            "null" => Some(String::new()),
            _ if name.starts_with(|first: char| first.is_ascii_digit()) => Some(name),
            _ => self.scope.variable(&name),
        })
    }

    /// Reads the rest of a string, after its opening quote.
    fn string(&mut self, quote: &str) -> Option<String> {
        let mut text = String::new();
        let mut characters = self.rest.chars();
        loop {
            match characters.next()? {
                '\\' => text.push(characters.next()?),
                character if quote.contains(character) => break,
                character => text.push(character),
            }
        }
        self.rest = characters.as_str();
        Some(text)
    }

    /// Reads the rest of a call, after its opening parenthesis.
    fn call(&mut self, name: &str, mut arguments: Vec<Value>) -> Option<Value> {
        let mut is_first = true;
        while !self.take(")") {
            if !std::mem::take(&mut is_first) {
                self.expect(",")?;
            }
            arguments.push(self.nested(Self::choice)?);
        }
        Some(self.scope.call(name, &arguments))
    }
}
