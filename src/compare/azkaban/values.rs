//! The `${name}` and the `$(expression)` that Azkaban fills into a job's properties.

use std::cell::Cell;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::compare::expression::{self, Scope, Value, number};
use crate::compare::fields::Fields;
use crate::compare::placeholder;
use crate::compare::properties::{MAX_LOOKUPS, MAX_NESTING};
use crate::model::{DateMacros, DateStep, DateVariable, Grain, strftime_of};
use crate::secret::is_secret_name;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([\w.]+)\}").expect("it is constant"));

pub struct Values<'a> {
    fields: &'a Fields,
    macros: DateMacros,
    lookups: Cell<usize>,
    /// Whether the hour of the run has been asked for.
    pub uses_hour: Cell<bool>,
}

impl<'a> Values<'a> {
    pub fn new(fields: &'a Fields, macros: DateMacros) -> Self {
        Self { fields, macros, lookups: Cell::new(0), uses_hour: Cell::new(false) }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.fields.get(key).map(|text| self.filled(text))
    }

    pub fn with_prefix(&self, prefix: &str) -> Vec<(String, String)> {
        self.fields.with_prefix(prefix).into_iter().map(|(key, text)| (key.to_owned(), self.filled(text))).collect()
    }

    fn filled(&self, text: &str) -> String {
        let text = self.with_references(text, 0);
        let mut filled = String::new();
        let mut rest = text.as_str();
        while let Some((before, inside)) = rest.split_once("$(") {
            filled += before;
            let (value, after) = match expression::evaluate(inside, self) {
                Some((value, after)) if after.starts_with(')') => (value, &after[1..]),
                _ => (None, after_parenthesis(inside)),
            };
            filled += &value.unwrap_or_else(|| placeholder::open("expression"));
            rest = after;
        }
        filled + rest
    }

    fn with_references(&self, text: &str, depth: usize) -> String {
        REFERENCE.replace_all(text, |found: &Captures<'_>| self.value(&found[1], depth)).into_owned()
    }

    fn value(&self, name: &str, depth: usize) -> String {
        self.lookups.set(self.lookups.get() + 1);
        if let Some(part) = name.strip_prefix("azkaban.flow.start.") {
            self.uses_hour.set(self.uses_hour.get() || part == "hour");
            let date = |pattern: &str| self.macros.date(pattern, &[]).map(placeholder::date);
            let value = match part {
                "year" => date("yyyy"),
                "month" => date("MM"),
                "day" => date("dd"),
                "hour" => date("HH"),
                "minute" => Some(format!("{:02}", self.macros.0.0 % 60)),
                "second" => Some("00".into()),
                _ => None,
            };
            return value.unwrap_or_else(|| placeholder::open(name));
        }
        match self.fields.get(name) {
            // A password stays a reference, so that it is copied nowhere.
            _ if is_secret_name(name) || depth > MAX_NESTING || self.lookups.get() > MAX_LOOKUPS => {
                placeholder::open(name)
            }
            Some(text) => self.with_references(text, depth + 1),
            None => placeholder::from_launch_form(name),
        }
    }
}

/// What follows the parenthesis that closes an open one.
fn after_parenthesis(text: &str) -> &str {
    let mut depth = 1;
    for (at, character) in text.char_indices() {
        depth += i32::from(character == '(') - i32::from(character == ')');
        if depth == 0 {
            return &text[at + 1..];
        }
    }
    ""
}

/// Joda's dates are the only objects that are followed.
impl Scope for Values<'_> {
    fn variable(&self, _: &str) -> Value {
        None
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Value {
        let first = arguments.first()?.as_deref()?;
        if name == "new" {
            let is_now = arguments.len() == 1 && matches!(first, "org.joda.time.DateTime" | "org.joda.time.LocalDate");
            return self.macros.date("yyyy-MM-dd HH", &[]).filter(|_| is_now).map(placeholder::date);
        }
        let date = placeholder::as_date(first)?;
        let argument = arguments.get(1)?;
        if name == "toString" {
            let format = strftime_of(argument.as_deref()?)?;
            self.uses_hour.set(self.uses_hour.get() || format.contains('H'));
            return Some(placeholder::formatted(date, &format, self.macros.0.0 % 60, Grain::Day));
        }
        let amount = i16::try_from(number(argument)?).ok()?;
        let signed = if name.starts_with("minus") { amount.checked_neg()? } else { amount };
        let moved: DateVariable = match name.trim_start_matches("minus").trim_start_matches("plus") {
            "Hours" => date.then(DateStep::Hours(signed)),
            "Days" => date.then(DateStep::Days(signed)),
            "Weeks" => date.then(DateStep::Days(signed.checked_mul(7)?)),
            "Months" => date.then(DateStep::Months(signed)),
            "Years" => date.then(DateStep::Months(signed.checked_mul(12)?)),
            "withDayOfMonth" => date.then(DateStep::StartOfMonth).then(DateStep::Days(amount.checked_sub(1)?)),
            _ => return None,
        };
        Some(placeholder::date(moved))
    }
}
