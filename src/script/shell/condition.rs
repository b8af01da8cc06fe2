//! `test`, `[` and `[[`.

use std::cmp::Ordering;

use brush_parser::ast::{self, BinaryPredicate as Binary, ExtendedTestExpr as Test};
use regex_lite::Regex;

use super::Shell;
use super::state::Array;
use super::word::{Field, Part};
use crate::script::files::resolved;
use crate::script::flow::{Flow, Going};
use crate::script::fork::Outcome;
use crate::script::text::{ABSENT, Text, UNSET};
use crate::script::words::is_among;

const COMPARISONS: &str = "= == != < > -eq -ne -lt -le -gt -ge -nt -ot -ef";

impl Shell<'_, '_> {
    pub(super) fn test(&mut self, words: &[Text]) -> Outcome {
        match words {
            [] => false.into(),
            [only] => self.is_empty(only).negated(),
            [left, operator, right] if is_among(&operator.to_string(), COMPARISONS) => {
                self.compare(left, &operator.to_string(), right)
            }
            [not, rest @ ..]
                if not.is("!") && words.len() <= 4 && !words.iter().any(|word| word.is("-a") || word.is("-o")) =>
            {
                // A test that makes no sense fails either way.
                if rest.len() == 2 && !rest[0].to_string().starts_with(['-', '!']) {
                    false.into()
                } else {
                    self.test(rest).negated()
                }
            }
            [operator, operand] if operator.known().is_some() => self.unary_test(&operator.to_string(), operand),
            _ if words.iter().any(|word| word.is("(")) => Outcome::Unknown,
            _ if let Some(at) = words.iter().position(|word| word.is("-o")) => {
                self.test(&words[..at]).or(&self.test(&words[at + 1..]))
            }
            _ if let Some(at) = words.iter().position(|word| word.is("-a")) => {
                self.test(&words[..at]).and(&self.test(&words[at + 1..]))
            }
            _ => Outcome::Unknown,
        }
    }

    fn is_empty(&mut self, text: &Text) -> Outcome {
        if !text.is_only(UNSET) {
            return self.reader.holes.is_empty(text);
        }
        // A script that asks whether it was given a variable has a way to do without.
        Outcome::by_branch(self.reader.holes.forks.add_with_tentative(2, 0b10), vec![true.into(), false.into()])
    }

    fn unary_test(&mut self, operator: &str, operand: &Text) -> Outcome {
        match operator {
            "-z" => self.is_empty(operand),
            "-n" => self.is_empty(operand).negated(),
            "-v" if let Some(name) = operand.known().filter(|name| super::variables::is_name(name)) => {
                let value = self.value_or_absent(&name, 0);
                self.reader.holes.test(&value, &|_, value| (!value.has_unknown()).then(|| !value.is_only(ABSENT)))
            }
            // A file of the project is there. Any other may be on the worker.
            "-f" | "-e" | "-r" if let Some(path) = operand.known() => {
                let path = resolved(&self.folder(), &path);
                (self.reader.files.has(&path) && !self.reader.disk.contains_key(path.as_str())).then_some(true).into()
            }
            _ if operator.starts_with('-') && !is_among(operator, COMPARISONS) => Outcome::Unknown,
            _ => false.into(),
        }
    }

    pub(super) fn are_equal(&mut self, left: &Text, right: &Text) -> Outcome {
        match (left.is_empty(), right.is_empty()) {
            (true, _) => self.is_empty(right),
            (_, true) => self.is_empty(left),
            _ => self.reader.holes.test_pair(left, right, &|holes, left, right| holes.are_equal(left, right)),
        }
    }

    fn compare(&mut self, left: &Text, operator: &str, right: &Text) -> Outcome {
        let holds: fn(Ordering) -> bool = match operator {
            "=" | "==" => return self.are_equal(left, right),
            "!=" => return self.are_equal(left, right).negated(),
            "-eq" => Ordering::is_eq,
            "-ne" => Ordering::is_ne,
            "-lt" | "<" => Ordering::is_lt,
            "-le" => Ordering::is_le,
            "-gt" | ">" => Ordering::is_gt,
            "-ge" => Ordering::is_ge,
            _ => return Outcome::Unknown,
        };
        self.reader.holes.test_pair(left, right, &|holes, left, right| {
            // The order of letters depends on the worker's locale.
            let is_simple =
                |text: &Text| !text.iter().any(|it| it.value.is_uppercase() || it.value == '_' || it.value == ' ');
            if operator.starts_with('-') {
                holes.numeric_order(left, right).map(holds)
            } else {
                holes.order(left, right).filter(|_| is_simple(left) && is_simple(right)).map(holds)
            }
        })
    }

    /// Runs a test in `[[ … ]]`, and sets the status.
    pub(super) fn extended_test(&mut self, test: &Test) -> Going {
        let outcome = match test {
            Test::And(left, right) | Test::Or(left, right) => {
                self.extended_test(left)?;
                let holds = self.succeeded();
                let goes_on = matches!(test, Test::And(..));
                return self
                    .either(&holds, |shell, holds| if holds == goes_on { shell.extended_test(right) } else { Ok(()) });
            }
            Test::Not(inner) => {
                self.extended_test(inner)?;
                self.succeeded().negated()
            }
            Test::Parenthesized(inner) => return self.extended_test(inner),
            Test::UnaryTest(predicate, word) => {
                let value = self.word(word);
                self.unary_test(&predicate.to_string(), &value)
            }
            Test::BinaryTest(predicate, left, right) => {
                let left = self.word(left);
                self.binary_test(predicate, &left, right)
            }
        };
        self.set_status(outcome);
        Ok(())
    }

    fn binary_test(&mut self, predicate: &Binary, left: &Text, right: &ast::Word) -> Outcome {
        match predicate {
            Binary::StringExactlyMatchesPattern | Binary::StringExactlyMatchesString => self.matches(left, right),
            Binary::StringDoesNotExactlyMatchPattern | Binary::StringDoesNotExactlyMatchString => {
                self.matches(left, right).negated()
            }
            Binary::StringMatchesRegex | Binary::StringContainsSubstring => self.matches_regex(left, right),
            other => {
                let operator = other.to_string();
                let mut sides = [left.clone(), self.word(right)];
                // Here the sides of `-eq` and its like are arithmetic, in which a name stands for its variable.
                for side in sides.iter_mut().filter(|side| operator.starts_with('-') && side.known().is_some()) {
                    *side = self.calculate(side);
                }
                self.compare(&sides[0], &operator, &sides[1])
            }
        }
    }

    fn matches_regex(&mut self, value: &Text, pattern: &ast::Word) -> Outcome {
        let source = |part: &Part| match part {
            Part::Bare(text) | Part::Loose(text) => {
                text.known().filter(|source| !source.contains('\\') || !source.contains(char::is_alphabetic))
            }
            Part::Quoted(text) => Some(regex_lite::escape(&text.known()?)),
            Part::Gap | Part::Many => None,
        };
        let source = self.parts_of(&self.raw(pattern)).iter().map(source).collect::<Option<String>>();
        let regex =
            source.and_then(|source| Regex::new(&format!("(?s){source}")).ok()).filter(|_| !self.is_on("nocasematch"));
        let holes = &mut self.reader.holes;
        let mut groups = None;
        let outcome = regex
            .as_ref()
            .map_or(Outcome::Unknown, |regex| holes.test(value, &|holes, value| holes.matches(value, regex)));
        // POSIX takes the longest of several alternatives, and this library the first.
        if let Some(regex) = regex.filter(|regex| !regex.as_str().contains('|') && holes.first_choice(value).is_none())
            && let Some(seen) = holes.for_regex(value, &regex).filter(|_| !value.has_unknown())
        {
            let found = value.matches(&seen, &regex).next().map(|(_, groups)| groups).unwrap_or_default();
            groups = Some(found.into_iter().map(|group| Field::plain(group.unwrap_or_default())).collect::<Vec<_>>());
        }
        let unknown = Array { others: Some(Text::unknown(value.location())), ..Array::default() };
        let array = groups.map_or(unknown, |groups| self.array_of(&groups));
        self.set_array("BASH_REMATCH", array);
        outcome
    }
}
