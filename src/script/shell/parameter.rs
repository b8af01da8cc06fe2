//! `$name`, and all that may stand in `${…}`.

use brush_parser::ast::UnexpandedArithmeticExpr;
use brush_parser::word::{
    Parameter, ParameterExpr as Expression, ParameterTestType, SpecialParameter, SubstringMatchKind,
};

use super::Shell;
use super::parse::options;
use super::pattern::{Anchor, Pattern, replaced};
use super::state::Key;
use super::variables::ARGUMENTS;
use super::word::{Field, Part, whole};
use crate::script::flow::Flow;
use crate::script::fork::Outcome;
use crate::script::holes::Holes;
use crate::script::text::{ABSENT, DIGITS, Location, Text, UNSET, WORD};

pub enum Expansion {
    /// One text, which is `ABSENT` where the parameter is not set.
    One(Text),
    /// The items of `$@` or `${list[@]}`.
    Items(Vec<Field>),
    /// The parts of a default, which has quotes of its own.
    Parts(Vec<Part>),
}

impl Shell<'_, '_> {
    pub(super) fn parameter(&mut self, expression: &Expression, raw: &Text, is_quoted: bool) -> Expansion {
        let location = raw.location();
        let inner = |text: &Option<String>| raw.locate(text.as_deref().unwrap_or_default(), 3);
        let (parameter, indirect) = match expression {
            Expression::MemberKeys { variable_name, concatenate } => {
                let keys = self.keys(variable_name, location);
                return self.maybe_joined(Expansion::Items(keys), *concatenate && is_quoted);
            }
            Expression::VariableNames { .. } | Expression::Transform { .. } => {
                return Expansion::One(Text::unknown(location));
            }
            Expression::Parameter { parameter, indirect }
            | Expression::IndicateErrorIfNullOrUnset { parameter, indirect, .. }
            | Expression::UseDefaultValues { parameter, indirect, .. }
            | Expression::AssignDefaultValues { parameter, indirect, .. }
            | Expression::UseAlternativeValue { parameter, indirect, .. }
            | Expression::ParameterLength { parameter, indirect }
            | Expression::RemoveSmallestSuffixPattern { parameter, indirect, .. }
            | Expression::RemoveLargestSuffixPattern { parameter, indirect, .. }
            | Expression::RemoveSmallestPrefixPattern { parameter, indirect, .. }
            | Expression::RemoveLargestPrefixPattern { parameter, indirect, .. }
            | Expression::ReplaceSubstring { parameter, indirect, .. }
            | Expression::Substring { parameter, indirect, .. }
            | Expression::UppercaseFirstChar { parameter, indirect, .. }
            | Expression::UppercasePattern { parameter, indirect, .. }
            | Expression::LowercaseFirstChar { parameter, indirect, .. }
            | Expression::LowercasePattern { parameter, indirect, .. } => (parameter, *indirect),
        };
        let Some(parameter) = &(if indirect { self.named_by(parameter, location) } else { Some(parameter.clone()) })
        else {
            return Expansion::One(Text::unknown(location));
        };
        let values = self.values(parameter, location);
        let mut removed = |values: Expansion, pattern: &Option<String>, anchor: Anchor| {
            let pattern = self.pattern(&inner(pattern));
            self.replacing(values, &pattern, anchor, &Text::default())
        };
        let expansion = match expression {
            Expression::UseDefaultValues { test_type, default_value: other, .. }
            | Expression::AssignDefaultValues { test_type, default_value: other, .. }
            | Expression::UseAlternativeValue { test_type, alternative_value: other, .. } => {
                let is_missing = self.is_missing(&values, matches!(test_type, ParameterTestType::UnsetOrNull));
                let is_alternative = matches!(expression, Expression::UseAlternativeValue { .. });
                let kept = if is_alternative { Expansion::One(Text::default()) } else { values };
                let takes_other = if is_alternative { is_missing.negated() } else { is_missing };
                let result = self.kept_or_other(kept, &inner(other), &takes_other, is_quoted);
                if let Expression::AssignDefaultValues { .. } = expression
                    && let Parameter::Named(name) = parameter
                    && self.reader.holes.forks.certain(&takes_other) != Some(false)
                {
                    let text = self.as_one(&result);
                    self.set(name, text);
                }
                result
            }
            Expression::ParameterLength { .. } => return Expansion::One(self.length(&values, location)),
            Expression::RemoveSmallestSuffixPattern { pattern, .. } => removed(values, pattern, Anchor::ShortestEnd),
            Expression::RemoveLargestSuffixPattern { pattern, .. } => removed(values, pattern, Anchor::LongestEnd),
            Expression::RemoveSmallestPrefixPattern { pattern, .. } => removed(values, pattern, Anchor::ShortestStart),
            Expression::RemoveLargestPrefixPattern { pattern, .. } => removed(values, pattern, Anchor::LongestStart),
            Expression::ReplaceSubstring { pattern, replacement, match_kind, .. } => {
                let anchor = match match_kind {
                    SubstringMatchKind::Prefix => Anchor::LongestStart,
                    SubstringMatchKind::Suffix => Anchor::LongestEnd,
                    SubstringMatchKind::FirstOccurrence => Anchor::First,
                    SubstringMatchKind::Anywhere => Anchor::Everywhere,
                };
                let pattern = self.pattern(&Text::from(pattern.as_str()));
                let parts = self.parts_of(&inner(replacement));
                // From bash 5.2 on, an `&` outside quotes stands for the match.
                let has_ampersand =
                    parts.iter().any(|part| matches!(part, Part::Bare(text) | Part::Loose(text) if text.has('&')));
                let is_unknown = has_ampersand || self.is_on("nocasematch");
                self.replacing(values, if is_unknown { &Pattern::Unknown } else { &pattern }, anchor, &whole(&parts))
            }
            Expression::Substring { offset, length, .. } => {
                self.slice(values, parameter, offset, length.as_ref(), location)
            }
            Expression::UppercasePattern { pattern, .. } => {
                self.recased(values, pattern, usize::MAX, char::to_ascii_uppercase)
            }
            Expression::LowercasePattern { pattern, .. } => {
                self.recased(values, pattern, usize::MAX, char::to_ascii_lowercase)
            }
            Expression::UppercaseFirstChar { pattern, .. } => {
                self.recased(values, pattern, 1, char::to_ascii_uppercase)
            }
            Expression::LowercaseFirstChar { pattern, .. } => {
                self.recased(values, pattern, 1, char::to_ascii_lowercase)
            }
            _ => values,
        };
        let concatenates = matches!(
            parameter,
            Parameter::NamedWithAllIndices { concatenate: true, .. }
                | Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate: true })
        );
        self.maybe_joined(expansion, concatenates)
    }

    /// Returns the parameter that another one names, as in `${!name}`.
    fn named_by(&mut self, parameter: &Parameter, location: Location) -> Option<Parameter> {
        let name = self.values(parameter, location);
        brush_parser::word::parse_parameter(&self.as_one(&name).known()?, &options()).ok()
    }

    fn values(&mut self, parameter: &Parameter, location: Location) -> Expansion {
        Expansion::One(match parameter {
            Parameter::Positional(0) | Parameter::Special(SpecialParameter::ShellName) => {
                self.process.name.clone().placed(location)
            }
            Parameter::Positional(index) => {
                let arguments = self.array(ARGUMENTS);
                self.item(&arguments, &Key::Number(i64::from(*index) - 1), location)
            }
            Parameter::Special(SpecialParameter::AllPositionalParameters { .. }) => {
                let arguments = self.array(ARGUMENTS);
                return Expansion::Items(self.items(&arguments));
            }
            Parameter::Special(SpecialParameter::PositionalParameterCount) => {
                let arguments = self.array(ARGUMENTS);
                let items = Expansion::Items(self.items(&arguments));
                self.length(&items, location)
            }
            Parameter::Special(SpecialParameter::LastExitStatus) => self.status(),
            Parameter::Special(SpecialParameter::CurrentOptionFlags) => Text::hole(WORD, location),
            Parameter::Special(_) => Text::hole(DIGITS, location),
            Parameter::Named(name) => self.value_or_absent(name, location),
            Parameter::NamedWithAllIndices { name, .. } | Parameter::NamedWithIndex { name, .. }
                if self.content(name).is_none() && (name == "PIPESTATUS" || name.starts_with("BASH")) =>
            {
                self.value(name, location)
            }
            Parameter::NamedWithAllIndices { name, .. } => {
                // No environment can hold an array, so one that the script has never set is empty.
                let array = self.array(name);
                return Expansion::Items(self.items(&array));
            }
            Parameter::NamedWithIndex { name, index } => match (self.key(name, index), self.array(name)) {
                (Some(key), array) => self.item(&array, &key, location),
                (None, _) => Text::unknown(location),
            },
        })
    }

    fn keys(&mut self, name: &str, location: Location) -> Vec<Field> {
        let array = self.array(name);
        let mut keys = Vec::new();
        for (key, item) in array.items.iter().filter(|_| !array.is_shifted) {
            let key = match key {
                Key::Number(number) => Text::at(&number.to_string(), location),
                Key::Name(name) => Text::at(name, location),
            };
            let item = self.reader.holes.narrowed(item);
            keys.push(Field::plain(
                self.reader
                    .holes
                    .map(&item, &mut |_, item| if item.is_only(ABSENT) { item.clone() } else { key.clone() }),
            ));
        }
        if array.others.is_some() || array.is_shifted {
            keys.push(Field { is_many: true, ..Field::plain(Text::unknown(location)) });
        }
        keys
    }

    /// Joins the items as `"$*"` does, with the first separator between them.
    fn maybe_joined(&mut self, expansion: Expansion, concatenates: bool) -> Expansion {
        let Expansion::Items(items) = &expansion else { return expansion };
        if !concatenates {
            return expansion;
        }
        let separator =
            self.separators().map_or(Text::unknown(0), |all| Text::from(&*all.chars().take(1).collect::<String>()));
        Expansion::One(self.joined_items(items, &separator))
    }

    fn joined_items(&mut self, items: &[Field], separator: &Text) -> Text {
        let holes = &mut self.reader.holes;
        let mut joined = Text::default();
        // One sample stands for any number of items in a list, but not in a name.
        let is_list =
            separator.iter().any(|character| character.value.is_whitespace() || ",;".contains(character.value));
        for item in items {
            if item.is_many && !is_list {
                joined.push(&separator.clone().plus(&holes.lost(&item.text)));
                continue;
            }
            joined.push(&holes.map(&item.text, &mut |_, text| {
                if text.is_only(ABSENT) { Text::default() } else { separator.clone().plus(text) }
            }));
        }
        holes.without_start(&joined, separator)
    }

    fn as_one(&mut self, expansion: &Expansion) -> Text {
        let text = match expansion {
            Expansion::One(text) => text.clone(),
            Expansion::Items(items) => self.joined_items(items, &Text::from(" ")),
            Expansion::Parts(parts) => whole(parts),
        };
        self.without_absent(&text)
    }

    fn is_missing(&mut self, values: &Expansion, counts_empty: bool) -> Outcome {
        let text = match values {
            Expansion::One(text) => text.clone(),
            Expansion::Items(items) if items.is_empty() => return true.into(),
            Expansion::Items(items) if !counts_empty && items.iter().any(|item| item.is_many) => {
                return Outcome::Unknown;
            }
            other => self.as_one(other),
        };
        self.reader.holes.test(&text, &|holes, text| {
            // A script that gives a default does not count on its environment.
            if text.is_only(UNSET) || text.is_only(ABSENT) {
                Some(true)
            } else if counts_empty {
                holes.are_equal(text, &Text::default())
            } else if text.is_only(WORD) || text.is_only(crate::script::text::UNKNOWN) {
                None
            } else {
                Some(false)
            }
        })
    }

    /// `other` is expanded only where it is taken, since it may start a command.
    fn kept_or_other(&mut self, kept: Expansion, other: &Text, takes_other: &Outcome, is_quoted: bool) -> Expansion {
        let expand = |shell: &mut Self| {
            // Within double quotes, single ones are text and further double ones vanish.
            let unquoted: Text = other.iter().filter(|character| character.value != '"').copied().collect();
            let loose = |part: Part| if let Part::Bare(text) = part { Part::Loose(text) } else { part };
            Expansion::Parts(match is_quoted {
                true if other.to_string().contains("$(") || other.has('\\') => {
                    vec![Part::Quoted(shell.expanded(other))]
                }
                true => shell.quoted_parts_of(&unquoted),
                false => shell.parts_of(other).into_iter().map(loose).collect(),
            })
        };
        match self.reader.holes.forks.certain(takes_other) {
            Some(true) => return expand(self),
            Some(false) => return kept,
            None => {}
        }
        let kept = self.as_one(&kept);
        let result = self.reader.buffer(Text::default());
        _ = self.either(takes_other, |shell, takes_other| {
            let text =
                if takes_other { Some(expand(shell)).map(|other| shell.as_one(&other)) } else { Some(kept.clone()) };
            shell.reader.fill_buffer(&result, text.unwrap_or_default());
            Ok(())
        });
        Expansion::One(self.reader.take_buffer(&result))
    }

    fn length(&mut self, values: &Expansion, location: Location) -> Text {
        let counted = match values {
            Expansion::Items(items) if items.iter().any(|item| item.is_many) => return Text::hole(WORD, location),
            Expansion::Items(items) => {
                let mut mark = |_: &mut Holes, text: &Text| Text::from(if text.is_only(ABSENT) { "" } else { "x" });
                Text::joined(
                    &items.iter().map(|item| self.reader.holes.map(&item.text, &mut mark)).collect::<Vec<_>>(),
                    &[],
                )
            }
            other => self.as_one(other),
        };
        self.reader.holes.map(&counted, &mut |holes, text| {
            if holes.has_fixed_width(text) && is_countable(text) {
                Text::at(&text.len().to_string(), location)
            } else {
                Text::hole(WORD, location)
            }
        })
    }

    /// Applies `change` to each value, within its choices. What it cannot tell is unknown.
    fn changed(&mut self, values: Expansion, change: &dyn Fn(&Holes, &Text) -> Option<Text>) -> Expansion {
        let holes = &mut self.reader.holes;
        let mut apply = |text: &Text| {
            holes.map(text, &mut |holes, text| {
                if text.is_only(ABSENT) {
                    text.clone()
                } else {
                    change(holes, text).unwrap_or_else(|| holes.lost(text))
                }
            })
        };
        match values {
            Expansion::One(text) => Expansion::One(apply(&text)),
            Expansion::Items(items) => {
                Expansion::Items(items.iter().map(|item| Field { text: apply(&item.text), ..*item }).collect())
            }
            parts => parts,
        }
    }

    fn replacing(&mut self, values: Expansion, pattern: &Pattern, anchor: Anchor, new: &Text) -> Expansion {
        let is_one = !matches!(pattern, Pattern::Plain(text) if self.reader.holes.first_choice(text).is_some());
        self.changed(values, &|holes, text| replaced(holes, text, pattern, anchor, new).filter(|_| is_one))
    }

    fn recased(
        &mut self,
        values: Expansion,
        pattern: &Option<String>,
        count: usize,
        change: fn(&char) -> char,
    ) -> Expansion {
        self.changed(values, &|_, text| {
            let (start, rest) = text.split_at(count.min(text.len()));
            pattern.as_ref().is_none_or(String::is_empty).then(|| Text::from(start).mapped(|it| change(&it)).plus(rest))
        })
    }

    fn slice(
        &mut self,
        values: Expansion,
        parameter: &Parameter,
        offset: &UnexpandedArithmeticExpr,
        length: Option<&UnexpandedArithmeticExpr>,
        location: Location,
    ) -> Expansion {
        let mut number = |text: &str| self.arithmetic(&Text::from(text)).number();
        let bounds = number(&offset.value).zip(length.map_or(Some(i64::MAX), |length| number(&length.value)));
        let range = |size: usize| {
            let (start, length) = bounds?;
            let size = size as i64;
            let from = if start < -size {
                size
            } else if start < 0 {
                size + start
            } else {
                start.min(size)
            };
            let to = if length < 0 { size + length } else { from.saturating_add(length).min(size) };
            (from <= to).then_some(from as usize..to as usize)
        };
        let Expansion::Items(mut items) = values else {
            return self.changed(values, &|holes, text| {
                let (start, length) = bounds?;
                let range = range(text.len())?;
                let counted = match (start < 0, length) {
                    (false, i64::MAX) => &text[..range.start],
                    (false, 0..) => &text[..range.end],
                    (false, ..0) => &[&text[..range.start], &text[range.end..]].concat(),
                    (true, _) => &text[text.len().saturating_sub(start.unsigned_abs() as usize)..],
                };
                (holes.has_fixed_width(counted) && is_countable(counted)).then(|| text[range].into())
            });
        };
        let is_dense = match parameter {
            Parameter::NamedWithAllIndices { name, .. } => {
                let array = self.array(name);
                self.next_key(&array) == Some(items.len() as i64)
            }
            _ => {
                items.insert(0, Field::plain(self.process.name.clone()));
                !items.iter().any(|item| item.is_many)
            }
        };
        let is_certain =
            is_dense && !items.iter().any(|item| self.reader.holes.may_hold(&item.text, &|it| it == ABSENT));
        let unknown = vec![Field { is_many: true, ..Field::plain(Text::unknown(location)) }];
        Expansion::Items(range(items.len()).filter(|_| is_certain).map_or(unknown, |range| items[range].to_vec()))
    }
}

/// Returns whether a shell counts the same whether its locale takes characters or bytes.
fn is_countable(text: &[crate::script::text::Char]) -> bool {
    text.iter().all(|character| character.value.is_ascii() || crate::script::text::is_hole(character.value))
}
