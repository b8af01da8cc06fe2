//! Constants in partitions: what a column's type makes of one, and when two certainly differ.

use jiff::civil::Date;

use super::{Term, dates};
use crate::model::Type;
use crate::sql::plan::Comparison;

/// The value that readers see once `value` is stored in a column of this type; `None` where that is in doubt.
pub fn stored_as(value: Term, ty: &Type) -> Option<Term> {
    if value.follows_run_day() || value.reads_clock() {
        let length = || Some(dates::evaluate(&value, Date::constant(2001, 1, 1).into())?.text()?.chars().count());
        return match ty {
            Type::Date if length() > Some(10) => Some(Term::call("to_date", vec![value])),
            Type::String(Some(limit)) if length() > Some(*limit as usize) => None,
            _ => Some(value),
        };
    }
    let text = value.constant()?;
    let whole_number = text.trim().parse::<i64>().ok();
    match ty {
        Type::String(limit) => limit.is_none_or(|limit| text.chars().count() <= limit as usize).then_some(value),
        Type::Boolean => truth(&text).map(|truth| Term::Text(truth.to_string().as_str().into())),
        Type::Date | Type::Timestamp => value.fixed_year().map(|_| value),
        // A fraction is cut or rounded, unless the column turns out to be text.
        Type::Unknown => (whole_number.is_some() || text.trim().parse::<f64>().is_err()).then_some(value),
        number => {
            let bits = number.integer_bits().unwrap_or(24);
            whole_number.filter(|number| number.unsigned_abs() < 1 << (bits - 1)).map(Term::Integer)
        }
    }
}

/// Returns whether two constants fail a comparison whatever the column's type and collation. A fixed date proves nothing.
pub fn provably_fails(value: &Term, comparison: Comparison, bound: &Term, is_date_part: impl Fn() -> bool) -> bool {
    let (Some(left), Some(right)) = (value.constant(), bound.constant()) else { return false };
    let numbers = left.trim().parse::<f64>().ok().zip(right.trim().parse::<f64>().ok());
    let is_date = |term: &Term, text: &str| term.fixed_year().is_some() || is_loose_date(text);
    if is_date(value, &left) || is_date(bound, &right) || numbers.is_some() && is_date_part() {
        return false;
    }
    match (comparison, numbers) {
        (Comparison::Equal, Some((a, b))) => a != b,
        (Comparison::Equal, None) => {
            let is_same_truth = truth(&left).is_some() && truth(&left) == truth(&right);
            left.trim().to_lowercase() != right.trim().to_lowercase()
                && !is_same_truth
                && !(is_blank(&left) && is_blank(&right))
        }
        (Comparison::NotEqual, _) => left == right && !is_blank(&left),
        _ => numbers
            .and_then(|(a, b)| a.partial_cmp(&b))
            .is_some_and(|order| !accepts(comparison, order) && !accepts(comparison, left.cmp(&right))),
    }
}

/// Returns what a cast to BOOLEAN makes of the text.
fn truth(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" => Some(true),
        "false" | "f" | "no" | "n" => Some(false),
        other => other.parse::<f64>().ok().map(|number| number != 0.0),
    }
}

/// Returns whether the value is empty, which sends a row to the default partition.
fn is_blank(text: &str) -> bool {
    ["", "null", "__hive_default_partition__"].iter().any(|blank| text.trim().eq_ignore_ascii_case(blank))
}

/// Returns whether the text may be a date. The engines also take `2024-3-1` for one.
fn is_loose_date(text: &str) -> bool {
    let starts_with_digits = |text: &str, least: usize| text.bytes().take_while(u8::is_ascii_digit).count() >= least;
    text.trim()
        .split_once('-')
        .is_some_and(|(year, rest)| year.len() == 4 && starts_with_digits(year, 4) && starts_with_digits(rest, 1))
}

fn accepts(comparison: Comparison, order: std::cmp::Ordering) -> bool {
    match comparison {
        Comparison::Equal => order.is_eq(),
        Comparison::NotEqual => order.is_ne(),
        Comparison::Less => order.is_lt(),
        Comparison::LessOrEqual => order.is_le(),
        Comparison::Greater => order.is_gt(),
        Comparison::GreaterOrEqual => order.is_ge(),
    }
}
