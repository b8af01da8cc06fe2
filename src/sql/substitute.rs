//! Replaces `${name}` as the engine would, except that a date stays symbolic: it becomes one private-use
//! character, which reads as part of a string or a name and is turned back into a date by `Bindings::parts`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::plan::TextPart;
use super::split::{Command, FragmentKind, RawStatement};
use super::{Context, HOLE, ParseFinding, ParseFindingKind, REPEAT};
use crate::model::{DateVariable, Dialect, HashMap, Name, Span, Variable, nearest};

const FIRST_MARKER: u32 = 0x10_0000;
const MAX_MARKERS: usize = 0xFFFD;
/// Hive's own limit on variables that name variables.
const MAX_NESTING: usize = 40;
/// Variables that double each other would otherwise fill the memory.
const MAX_GROWTH_BYTES: usize = 32 << 20;

/// A run of the expanded text that came from one place in the script.
#[derive(Clone, Copy)]
struct Segment {
    /// Where it starts in the expanded text.
    start: usize,
    raw: Span,
    /// The segment is what was written there, and not the value of a variable.
    is_copy: bool,
}

pub fn is_marker(character: char) -> bool {
    character as u32 >= FIRST_MARKER
}

/// A statement with its variables replaced and its comments gone.
#[derive(Default)]
pub struct Expanded {
    pub text: String,
    segments: Vec<Segment>,
}

/// Where a piece of the substituted text comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Provenance {
    /// It stands byte for byte in the unit.
    Copied,
    Substituted,
}

impl Expanded {
    fn push(&mut self, text: &str, raw: Span, provenance: Provenance) {
        let continues_copy = |Segment { start: from, raw: span, is_copy: was_copied }: &Segment| {
            provenance == Provenance::Copied
                && *was_copied
                && span.start as usize + self.text.len() == raw.start as usize + from
        };
        if !text.is_empty() && !self.segments.last().is_some_and(continues_copy) {
            self.segments.push(Segment { start: self.text.len(), raw, is_copy: provenance == Provenance::Copied });
        }
        self.text.push_str(text);
    }

    /// The typed text that became `start..end`.
    pub fn raw_span(&self, start: usize, end: usize) -> Span {
        self.next_raw_span(start, end, &mut 0)
    }

    /// Works as `raw_span` does, for spans that come in order. `index` is that of the segment in which the last one
    /// ended.
    pub fn next_raw_span(&self, start: usize, end: usize, index: &mut usize) -> Span {
        let mut raw = |at: usize| {
            while self.segments.get(*index + 1).is_some_and(|next| next.start <= at) {
                *index += 1;
            }

            match self.segments.get(*index) {
                Some(&Segment { start: from, raw: span, is_copy: true }) => {
                    Span::new(span.start as usize + at - from, span.start as usize + at - from + 1)
                }
                Some(&Segment { raw: span, is_copy: false, .. }) => span,
                None => Span::default(),
            }
        };
        raw(start).to(raw(end.saturating_sub(1).max(start)))
    }
}

/// What a marker stands for: a date, or a value that is not known here.
struct Slot {
    name: Name,
    date: Option<DateVariable>,
}

pub struct Bindings<'a> {
    pub context: &'a Context,
    /// What `SET` has bound, by `pool_key`.
    assigned: HashMap<String, String>,
    slots: Vec<Slot>,
    growth: usize,
    /// A bare RESET has made Spark forget the variables that it was started with.
    is_reset: bool,
    pub used: BTreeSet<Name>,
    pub parse_findings: Vec<ParseFinding>,
}

impl<'a> Bindings<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            assigned: HashMap::default(),
            slots: Vec::new(),
            growth: 0,
            is_reset: false,
            used: BTreeSet::new(),
            parse_findings: Vec::new(),
        }
    }

    pub fn run(&mut self, command: Command<'_>) {
        let key = |key: &str| match (self.context.dialect, key.strip_prefix("hivevar:")) {
            (Dialect::Spark, name) => name.unwrap_or(key).to_owned(),
            (Dialect::Hive, Some(_)) => key.to_owned(),
            (Dialect::Hive, None) => format!("hiveconf:{}", key.trim_start_matches("hiveconf:")),
        };
        match command {
            Command::Set { key: name, value } if !value.is_empty() => {
                _ = self.assigned.insert(key(name), value.to_owned());
            }
            Command::Reset("") if self.context.dialect == Dialect::Spark => {
                self.assigned.clear();
                self.is_reset = true;
            }
            Command::Reset(name) => _ = self.assigned.remove(&key(name)),
            Command::Set { .. } | Command::Other => {}
        }
    }

    /// Spark has one pool of names; Hive keeps hivevars and hiveconfs apart.
    fn pool_key(&self, reference: &str) -> String {
        match self.context.dialect {
            Dialect::Spark => without_namespace(reference).to_owned(),
            Dialect::Hive if reference.contains(':') => reference.to_owned(),
            Dialect::Hive => format!("hivevar:{reference}"),
        }
    }

    pub fn expand(&mut self, text: &str, statement: &RawStatement) -> Expanded {
        let length = statement.fragments.iter().map(|fragment| fragment.span.range().len()).sum();
        let mut expanded = Expanded { text: String::with_capacity(length), segments: Vec::new() };
        let mut is_setting = None;
        for fragment in &statement.fragments {
            let raw = &text[fragment.span.range()];
            if fragment.kind == FragmentKind::Code && is_setting.is_none() {
                is_setting = raw.split_whitespace().next().map(|word| word.eq_ignore_ascii_case("set"));
            }
            let in_code =
                matches!(fragment.kind, FragmentKind::Code | FragmentKind::QuotedName) && is_setting != Some(true);
            let kind = if in_code { ParseFindingKind::UndefinedInCode } else { ParseFindingKind::UndefinedInString };
            match fragment.kind {
                FragmentKind::LineComment | FragmentKind::BlockComment | FragmentKind::Semicolon => {
                    expanded.push(" ", fragment.span, Provenance::Substituted);
                }
                FragmentKind::RawText => {
                    let value = self.replace_all(&raw[1..], fragment.span, kind, 0);
                    expanded.push(&value.replace('\\', "\\\\"), fragment.span, Provenance::Substituted);
                }
                FragmentKind::Code | FragmentKind::Text | FragmentKind::QuotedName => {
                    let base = fragment.span.start as usize;
                    let mut done = 0;
                    while let Some((start, end)) = next_reference(raw, done) {
                        expanded.push(&raw[done..start], Span::new(base + done, base + start), Provenance::Copied);
                        let span = Span::new(base + start, base + end);
                        let value = self.value(&raw[start + 2..end - 1], span, kind, 0);
                        expanded.push(&value, span, Provenance::Substituted);
                        done = end;
                    }
                    expanded.push(&raw[done..], Span::new(base + done, base + raw.len()), Provenance::Copied);
                }
            }
        }
        expanded
    }

    /// A statement for people to read. A value that only the engine knows stays `${name}`.
    pub fn show(&mut self, text: &str, statement: &RawStatement) -> String {
        let mut shown = String::new();
        for fragment in &statement.fragments {
            let raw = &text[fragment.span.range()];
            if !matches!(fragment.kind, FragmentKind::LineComment | FragmentKind::BlockComment)
                || raw.starts_with("/*+")
            {
                shown += &self.replace_all(raw, fragment.span, ParseFindingKind::UndefinedInString, 0);
            } else if fragment.kind == FragmentKind::BlockComment {
                shown.push(' ');
            } else {
                shown.truncate(shown.trim_end().len());
            }
        }
        self.display(shown.trim())
    }

    /// A part of a statement with its variables replaced, as in `show`.
    pub fn fill(&mut self, raw: &str, span: Span) -> String {
        let replaced = self.replace_all(raw, span, ParseFindingKind::UndefinedInString, 0);
        self.display(&replaced)
    }

    fn replace_all(&mut self, text: &str, span: Span, kind: ParseFindingKind, depth: usize) -> String {
        let mut result = String::new();
        let mut done = 0;
        while let Some((start, end)) = next_reference(text, done) {
            result += &text[done..start];
            result += &self.value(&text[start + 2..end - 1], span, kind, depth);
            done = end;
        }
        result + &text[done..]
    }

    fn value(&mut self, reference: &str, span: Span, kind: ParseFindingKind, depth: usize) -> String {
        if depth > MAX_NESTING || self.growth > MAX_GROWTH_BYTES {
            if self.parse_findings.last().is_none_or(|last| last.kind != ParseFindingKind::Syntax) {
                let message = format!("`${{{reference}}}` never stops growing");
                let help = format!(
                    "define it without referring to itself; variables may name others {MAX_NESTING} levels deep, \
                     and add {} MB to a script",
                    MAX_GROWTH_BYTES >> 20
                );
                self.parse_findings.push(ParseFinding::syntax(span, message, help));
            }
            return String::new();
        }
        let reference = &self.replace_all(reference, span, kind, depth + 1);
        if let Some(name) = reference.strip_prefix(HOLE).map(Name::from) {
            return match self.context.assembly.as_ref().and_then(|assembly| assembly.dates.get(&name)) {
                Some(Variable::Date(date)) => self.marker(name, Some(*date)),
                // One sample of what a loop adds stands for all, but not within a string.
                _ if name == REPEAT && kind == ParseFindingKind::UndefinedInCode => String::new(),
                _ => self.marker(name, None),
            };
        }
        let is_named = |(name, _): &&(String, String)| reference.strip_prefix("env:") == Some(name);
        if let Some((_, value)) = self.context.environment.iter().find(is_named) {
            return self.replace_all(value, span, kind, depth + 1);
        }
        let name = Name::from(without_namespace(reference));
        let value = match (self.assigned.get(&self.pool_key(reference)), self.context.variables.get(&name)) {
            (Some(value), _) => value.clone(),
            (None, Some(variable)) => {
                self.used.insert(name);
                if self.is_reset {
                    let message =
                        format!("`${{{reference}}}` is empty here, since a RESET before it clears every variable");
                    self.parse_findings.push(ParseFinding::new(
                        ParseFindingKind::Misread,
                        span,
                        message,
                        "name the setting to reset, as in `RESET key`",
                    ));
                }
                match variable {
                    Variable::Text(text) => self.replace_all(text, span, kind, depth + 1),
                    Variable::Date(date) => self.marker(name, Some(*date)),
                }
            }
            (None, None) => {
                let engine_knows =
                    ["env:", "system:", "spark.", "hive.", "mapred"].iter().any(|prefix| name.starts_with(prefix));
                if !engine_knows {
                    self.parse_findings.push(self.undefined(reference, span, kind));
                }
                self.marker(name, None)
            }
        };
        self.growth += value.len() + 16;
        value
    }

    fn marker(&mut self, name: Name, date: Option<DateVariable>) -> String {
        let index =
            self.slots.iter().position(|slot| slot.name == name && slot.date == date).unwrap_or(self.slots.len());
        if index == self.slots.len() && index < MAX_MARKERS {
            self.slots.push(Slot { name, date });
        }
        char::from_u32(FIRST_MARKER + index as u32).into_iter().collect()
    }

    fn undefined(&self, reference: &str, span: Span, kind: ParseFindingKind) -> ParseFinding {
        let name = without_namespace(reference);
        let known = self
            .context
            .variables
            .keys()
            .map(|name| -> &str { name })
            .chain(self.assigned.keys().map(|key| without_namespace(key)));
        let other_pool = self.assigned.keys().find(|key| without_namespace(key) == name);
        let help = match (other_pool, nearest(name, known), self.context.dialect) {
            _ if let Some(bare) = name.strip_prefix("var:") => {
                format!("`var:` is Impala's spelling: for Spark and Hive write `${{{bare}}}`")
            }
            (Some(key), _, Dialect::Hive) => format!("Hive keeps hivevars and hiveconfs apart: write `${{{key}}}`"),
            (Some(_), _, Dialect::Spark) => format!("Spark does not bind `hiveconf:` names: write `SET {name}=…`"),
            (None, Some(near), _) => {
                format!("did you mean `${{{near}}}`? If not, give `{name}` a value under `vars` in sqldag.yml")
            }
            (None, None, _) => {
                format!("give `{name}` a value under `vars` in sqldag.yml, or with `SET` before this line")
            }
        };
        let effect = match self.context.dialect {
            Dialect::Spark => "Spark would use an empty string",
            Dialect::Hive => "Hive would leave it as text",
        };
        ParseFinding::new(kind, span, format!("`${{{reference}}}` has no value, and {effect}"), help)
    }

    fn slot(&self, character: char) -> Option<&Slot> {
        self.slots.get((character as u32).checked_sub(FIRST_MARKER)? as usize)
    }

    /// `text` with each marker spelled `${name}`.
    pub fn display(&self, text: &str) -> String {
        self.spelled(text, |name, _| format!("${{{name}}}"))
    }

    /// `text` with each marker spelled by its name, and by whether it is a date.
    pub fn spelled(&self, text: &str, spell: impl Fn(Name, bool) -> String) -> String {
        if text.is_ascii() {
            return text.to_owned();
        }
        text.chars().map(|c| self.slot(c).map_or(c.to_string(), |slot| spell(slot.name, slot.date.is_some()))).collect()
    }

    /// Returns whether typed text holds a value that only a program's run can tell.
    pub fn has_unknown_hole(&self, raw: &str) -> bool {
        let names = raw.split(HOLE).skip(1).filter_map(|rest| Some(Name::from(rest.split_once('}')?.0)));
        self.context.assembly.as_ref().is_some_and(|assembly| { names }.any(|name| !assembly.dates.contains_key(&name)))
    }

    /// `text` as a function of the run day; `None` where it holds a value that is not known.
    pub fn parts(&self, text: &str) -> Option<Arc<[TextPart]>> {
        let mut parts = Vec::new();
        for segment in text.split_inclusive(|c| self.slot(c).is_some()) {
            let slot = segment.chars().next_back().and_then(|last| self.slot(last));
            let plain = if slot.is_some() { segment.trim_end_matches(is_marker) } else { segment };
            if !plain.is_empty() {
                parts.push(TextPart::Text(Name::from(plain)));
            }
            if let Some(slot) = slot {
                parts.push(TextPart::Date(slot.date?));
            }
        }
        Some(parts.into())
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.context.variables.contains_key(&Name::from(name)) || self.assigned.contains_key(&self.pool_key(name))
    }
}

fn without_namespace(reference: &str) -> &str {
    ["hivevar:", "hiveconf:", "sparkconf:", "spark:"]
        .iter()
        .find_map(|prefix| reference.strip_prefix(prefix))
        .unwrap_or(reference)
}

/// The next `${…}` at or after `from`. One with white space inside is plain text to the engines.
fn next_reference(text: &str, mut from: usize) -> Option<(usize, usize)> {
    loop {
        let mut dollars = memchr::memchr_iter(b'$', &text.as_bytes()[from..]).map(|offset| from + offset);
        let start = dollars.find(|dollar| text[dollar + 1..].starts_with('{'))?;
        let mut depth = 0;
        from = text.len();
        for (offset, character) in text[start..].char_indices() {
            match character {
                '{' => depth += 1,
                '}' if depth == 1 && offset > 2 => return Some((start, start + offset + 1)),
                '}' if depth > 1 => depth -= 1,
                _ if character == '}' || character.is_whitespace() => {
                    from = start + offset;
                    break;
                }
                _ => {}
            }
        }
    }
}
