//! Tests on texts that hold dates. A test is decided only where it comes out the same on every day of the calendar.
//! None of the texts here holds a choice.

use std::cmp::Ordering;

use regex_lite::Regex;

use super::holes::Holes;
use super::text::{Char, DIGITS, FAILURE, Text, is_hole};
use super::time::seconds_between;

impl Holes {
    pub fn are_equal(&self, left: &Text, right: &Text) -> Option<bool> {
        let is_exact = |text: &Text| !text.has_unknown() && !text.has(DIGITS);
        if left == right && is_exact(left) {
            return Some(true);
        }
        if left.is_only(FAILURE) && right.is("0") || right.is_only(FAILURE) && left.is("0") {
            return Some(false);
        }
        if self.differ_at_start(left.iter(), right.iter())
            || self.differ_at_start(left.iter().rev(), right.iter().rev())
        {
            return Some(false);
        }
        self.order_of_days(left, right).map(Ordering::is_eq)
    }

    /// Returns whether two texts have a pair of characters that cannot be equal. It walks along both for as long as
    /// each character stands for one.
    fn differ_at_start<'a>(
        &self,
        mut left: impl Iterator<Item = &'a Char>,
        mut right: impl Iterator<Item = &'a Char>,
    ) -> bool {
        let is_number = |character: &Char| character.value == DIGITS || self.get(character.value).is_some();
        loop {
            let (a, b) = match (left.next(), right.next()) {
                (None, None) => return false,
                (Some(a), Some(b)) => (a, b),
                (Some(only), None) | (None, Some(only)) => return !is_hole(only.value) || is_number(only),
            };
            let is_no_digit = |character: &Char| !is_hole(character.value) && !character.value.is_ascii_digit();
            let are_plain = !is_hole(a.value) && !is_hole(b.value);
            if are_plain && a != b || is_number(a) && is_no_digit(b) || is_number(b) && is_no_digit(a) {
                return true;
            }
            if !self.has_fixed_width(&[*a, *b]) {
                return false;
            }
        }
    }

    /// Compares two texts character by character.
    pub fn order(&self, left: &Text, right: &Text) -> Option<Ordering> {
        match (left.known(), right.known()) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => self.order_of_days(left, right),
        }
    }

    /// Compares two texts as whole numbers.
    pub fn numeric_order(&self, left: &Text, right: &Text) -> Option<Ordering> {
        if let Some(left) = left.number()
            && let Some(right) = right.number()
        {
            return Some(left.cmp(&right));
        }
        if left.is_only(FAILURE) && right.is("0") || right.is_only(FAILURE) && left.is("0") {
            return Some(left.is_only(FAILURE).cmp(&right.is_only(FAILURE)));
        }
        match (self.time_of_epoch(left), self.time_of_epoch(right)) {
            (Some(left), Some(right)) => Some(seconds_between(right, left)?.cmp(&0)),
            _ => self.order_of_days(left, right),
        }
    }

    /// Compares two dates that are spelled alike, with the year first, and that always lie the same time apart.
    fn order_of_days(&self, left: &Text, right: &Text) -> Option<Ordering> {
        let shape = |text: &Text| {
            let is_digit = |value: char| value.is_ascii_digit() || self.digit(value).is_some();
            self.has_fixed_width(text).then(|| text.mapped(|value| if is_digit(value) { '0' } else { value }))
        };
        if shape(left)? != shape(right)? {
            return None;
        }
        Some(seconds_between(self.time_of(right)?, self.time_of(left)?)?.cmp(&0))
    }

    pub fn starts_with(&self, text: &Text, start: &Text) -> Option<bool> {
        let head = &text[..start.len().min(text.len())];
        (self.has_fixed_width(head) && self.has_fixed_width(start)).then(|| self.are_equal(&head.into(), start))?
    }

    pub fn ends_with(&self, text: &Text, end: &Text) -> Option<bool> {
        let tail = &text[text.len().saturating_sub(end.len())..];
        (self.has_fixed_width(tail) && self.has_fixed_width(end)).then(|| self.are_equal(&tail.into(), end))?
    }

    pub fn contains(&self, text: &Text, part: &Text) -> Option<bool> {
        if !part.has_unknown() && !part.has(DIGITS) && text.find(part, 0).is_some() {
            return Some(true);
        }
        (!text.has_unknown() && self.is_found_by_its_letters(part, text)).then_some(false)
    }

    /// Returns whether a search for `part` finds, in `text` as it stands, all that it would find with the dates filled in.
    pub fn is_found_by_its_letters(&self, part: &Text, text: &Text) -> bool {
        let Some(part) = part.known() else { return false };
        let has_numbers = text.iter().any(|character| character.value == DIGITS || self.get(character.value).is_some());
        // `t_2024` could be found in `t_${year}`, but not where the text has no `t_`.
        let letters = part.split(|character: char| character.is_ascii_digit()).map(Text::from);
        !has_numbers || !part.contains(|character: char| character.is_ascii_digit()) || { letters }
            .any(|letters| !letters.is_empty() && text.find(&letters, 0).is_none())
    }

    /// Replaces at most so many occurrences of `old`. An unknown part of the text stays unknown, whatever it held.
    pub fn replaced(&self, text: &Text, old: &Text, new: &Text, most: usize) -> Option<Text> {
        let is_whole_date = !old.has_unknown() && old.known().is_none() && text.find(old, 0).is_some();
        if !is_whole_date && !self.is_found_by_its_letters(old, text) {
            return None;
        }
        let mut parts = text.split_by(old);
        // The first occurrences may lie within an unknown part.
        if most < parts.len() && parts[..most].iter().any(Text::has_unknown) {
            return None;
        }
        let rest = parts.split_off(most.min(parts.len() - 1));
        parts.push(Text::joined(&rest, old));
        Some(Text::joined(&parts, new))
    }

    /// The text for a regular expression to look at, character for character, with a digit for each of a date's. `None`
    /// where the expression could tell one day from another. Unknown parts stay as they are.
    pub fn for_regex(&self, text: &Text, regex: &Regex) -> Option<String> {
        let is_number = |value: char| value == DIGITS || self.get(value).is_some();
        if !text.iter().any(|character| is_number(character.value)) {
            return Some(text.to_string());
        }
        let pattern = regex.as_str().replace("0-9", "");
        let mut in_count = false;
        let names_a_digit = pattern.chars().any(|character| {
            in_count = character == '{' || in_count && character != '}';
            character.is_ascii_digit() && !in_count
        });
        let is_countable = text.iter().all(|it| !is_number(it.value) || self.has_fixed_width(&[*it]));
        let pattern = pattern.replace("\\.", "").replace(".*", "").replace("\\{", "");
        let counts = pattern.contains(['{', '.', '[']) || pattern.contains("\\d") || pattern.contains("\\w");
        (!names_a_digit && (is_countable || !counts))
            .then(|| text.iter().map(|it| if is_number(it.value) { '7' } else { it.value }).collect())
    }

    pub fn matches(&self, text: &Text, regex: &Regex) -> Option<bool> {
        Some(regex.is_match(&self.for_regex(text, regex).filter(|_| !text.has_unknown())?))
    }
}
