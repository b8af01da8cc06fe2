//! Text as a program builds it: each character knows where it was written, and some stand for values.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range, RangeInclusive};
use std::rc::Rc;

use regex_lite::{Match, Regex};

/// A position among all the files that one script opens. 0 is nowhere.
pub type Location = u32;

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// Any text at all.
pub const UNKNOWN: char = '\u{f0000}';
/// A variable that the script never sets, and that the environment may.
pub const UNSET: char = '\u{f0001}';
/// Digits that differ from run to run, such as a process id.
pub const DIGITS: char = '\u{f0002}';
/// An unknown text that a shell does not split, such as a number or an argument of the script.
pub const WORD: char = '\u{f0003}';
/// An unknown text that a shell has split, so that it stands for any number of words.
pub const WORDS: char = '\u{f0004}';
/// This marks where a shell splits a text that conditions give several forms.
pub const GAP: char = '\u{f0005}';
/// An item of a shell's array, or a word of a command, that is not there after all.
pub const ABSENT: char = '\u{f0006}';
/// The status of a command that has failed: some number above 0.
pub const FAILURE: char = '\u{f0007}';
/// This keeps texts apart that are put together for a moment, so that their choices are made together.
pub const SEPARATOR: char = '\u{f0008}';
/// Each of these says that a loop has added what follows any number of times. Loops take them in turn.
const REPEATS: RangeInclusive<char> = '\u{f0100}'..='\u{f01ff}';
/// The rest of this private plane is handed out by `Holes`.
pub const FIRST_HOLE: u32 = 0xf0200;
pub const LAST_HOLE: u32 = 0xffffd;

pub fn is_hole(character: char) -> bool {
    (UNKNOWN as u32..=LAST_HOLE).contains(&(character as u32))
}

pub fn is_unknown(character: char) -> bool {
    matches!(character, UNKNOWN | UNSET | WORD | WORDS | FAILURE) || is_repeat(character)
}

pub fn is_repeat(character: char) -> bool {
    REPEATS.contains(&character)
}

pub fn repeat_of_loop(number: u32) -> char {
    char::from_u32(*REPEATS.start() as u32 + number % 256).unwrap_or(UNKNOWN)
}

#[derive(Clone, Copy, Debug)]
pub struct Char {
    pub value: char,
    pub location: Location,
}

/// Two characters are equal wherever they were written.
impl PartialEq for Char {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Char {}

impl Hash for Char {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(Rc<Vec<Char>>);

impl Text {
    pub fn raw(text: &str, start: Location) -> Self {
        // A file may hold the private characters that stand for holes here.
        let plain = |value: char| if is_hole(value) { UNKNOWN } else { value };
        text.char_indices().map(|(at, value)| Char { value: plain(value), location: start + at as Location }).collect()
    }

    /// Makes a text that was worked out and not typed, so all of it has one location.
    pub fn at(text: &str, location: Location) -> Self {
        text.chars().map(|value| Char { value, location }).collect()
    }

    pub fn hole(value: char, location: Location) -> Self {
        Self(Rc::new(vec![Char { value, location }]))
    }

    pub fn unknown(location: Location) -> Self {
        Self::hole(UNKNOWN, location)
    }

    pub fn joined(parts: &[Self], separator: &[Char]) -> Self {
        let mut whole = parts.first().cloned().unwrap_or_default();
        for part in parts.iter().skip(1) {
            whole.push(separator);
            whole.push(part);
        }
        whole
    }

    pub fn push(&mut self, more: &[Char]) {
        if !more.is_empty() {
            Rc::make_mut(&mut self.0).extend_from_slice(more);
        }
    }

    pub fn plus(mut self, more: &[Char]) -> Self {
        self.push(more);
        self
    }

    pub fn and(self, more: &str) -> Self {
        self.plus(&Self::from(more))
    }

    pub fn location(&self) -> Location {
        self.iter().map(|character| character.location).find(|location| *location > 0).unwrap_or(0)
    }

    /// Returns the text as a string, or `None` where it has a hole.
    pub fn known(&self) -> Option<String> {
        self.iter().map(|character| Some(character.value).filter(|value| !is_hole(*value))).collect()
    }

    /// Returns whether the text holds an unknown value. It does not look into choices.
    pub fn has_unknown(&self) -> bool {
        self.iter().any(|character| is_unknown(character.value))
    }

    pub fn has(&self, wanted: char) -> bool {
        self.iter().any(|character| character.value == wanted)
    }

    pub fn is_only(&self, wanted: char) -> bool {
        matches!(&self[..], [only] if only.value == wanted)
    }

    pub fn number(&self) -> Option<i64> {
        self.known()?.trim().parse().ok()
    }

    /// Returns whether it holds a query, and so may name a table.
    pub fn has_query(&self) -> bool {
        let lower = self.to_string().to_lowercase();
        let mut words = lower.split(|character: char| !character.is_alphanumeric() && character != '_');
        words.any(|word| word == "select") && words.any(|word| word == "from")
    }

    /// Returns whether it reads like a statement of SQL that names a table.
    pub fn is_statement(&self) -> bool {
        let words: Vec<String> = self.words().iter().map(|word| word.to_string().to_lowercase()).collect();
        words.first().is_some_and(|first| crate::sql::starts_statement(first))
            && words.iter().any(|word| matches!(word.as_str(), "from" | "into" | "table"))
    }

    /// Gives a location to a text that was written nowhere.
    pub fn placed(self, location: Location) -> Self {
        if self.location() == 0 { self.iter().map(|character| Char { location, ..*character }).collect() } else { self }
    }

    pub fn is(&self, text: &str) -> bool {
        self.iter().map(|character| character.value).eq(text.chars())
    }

    pub fn after(&self, prefix: &str) -> Option<Self> {
        let mut rest = self.iter();
        prefix
            .chars()
            .all(|wanted| rest.next().is_some_and(|next| next.value == wanted))
            .then(|| rest.as_slice().into())
    }

    pub fn find(&self, wanted: &[Char], from: usize) -> Option<usize> {
        (from..=self.len().checked_sub(wanted.len())?).find(|at| self[*at..].starts_with(wanted))
    }

    pub fn split_at_first(&self, separator: char) -> Option<(Self, Self)> {
        let at = self.iter().position(|character| character.value == separator)?;
        Some((self[..at].into(), self[at + 1..].into()))
    }

    pub fn split_by(&self, separator: &[Char]) -> Vec<Self> {
        let mut parts = Vec::new();
        let mut from = 0;
        while let Some(at) = self.find(separator, from).filter(|_| !separator.is_empty()) {
            parts.push(self[from..at].into());
            from = at + separator.len();
        }
        parts.push(self[from..].into());
        parts
    }

    pub fn words(&self) -> Vec<Self> {
        self.split(|character| character.value.is_ascii_whitespace())
            .filter(|word| !word.is_empty())
            .map(Self::from)
            .collect()
    }

    pub fn lines(&self) -> Vec<Self> {
        let mut lines = self.split_by(&Self::from("\n"));
        lines.pop_if(|last| last.is_empty());
        lines
    }

    pub fn replaced(&self, old: &[Char], new: &[Char]) -> Self {
        Self::joined(&self.split_by(old), new)
    }

    /// Replaces so many matches of a regular expression. `seen` is this text as the expression sees it, character for
    /// character. `replacement` gets the groups of a match, and may give up.
    pub fn with_matches_replaced(
        &self,
        seen: &str,
        regex: &Regex,
        most: usize,
        mut replacement: impl FnMut(&[Option<Self>]) -> Option<Self>,
    ) -> Option<Self> {
        let mut result = Self::default();
        let mut done = 0;
        for (range, groups) in self.matches(seen, regex).take(most) {
            result = result.plus(&self[done..range.start]).plus(&replacement(&groups)?);
            done = range.end;
        }
        Some(result.plus(&self[done..]))
    }

    /// Where each match stands, and its groups. `seen` is as above.
    pub fn matches(&self, seen: &str, regex: &Regex) -> impl Iterator<Item = (Range<usize>, Vec<Option<Self>>)> {
        let starts: Vec<usize> = seen.char_indices().map(|(at, _)| at).collect();
        let range = move |found: Match<'_>| {
            starts.partition_point(|at| *at < found.start())..starts.partition_point(|at| *at < found.end())
        };
        regex.captures_iter(seen).map(move |groups| {
            let texts = groups.iter().map(|group| Some(self[range(group?)].into())).collect();
            (groups.get(0).map(&range).unwrap_or_default(), texts)
        })
    }

    pub fn with_plain_line_ends(&self) -> Self {
        if !self.has('\r') {
            return self.clone();
        }
        let ends_line = |at: usize| self[at].value == '\r' && self.get(at + 1).is_some_and(|next| next.value == '\n');
        (0..self.len()).filter(|at| !ends_line(*at)).map(|at| self[at]).collect()
    }

    pub fn trim_start(&self, is_cut: impl Fn(char) -> bool) -> Self {
        let cut = self.iter().take_while(|character| is_cut(character.value)).count();
        self[cut..].into()
    }

    pub fn trim_end(&self, is_cut: impl Fn(char) -> bool) -> Self {
        let cut = self.iter().rev().take_while(|character| is_cut(character.value)).count();
        self[..self.len() - cut].into()
    }

    pub fn trim(&self, is_cut: impl Fn(char) -> bool) -> Self {
        self.trim_start(&is_cut).trim_end(&is_cut)
    }

    pub fn mapped(&self, change: impl Fn(char) -> char) -> Self {
        self.iter().map(|character| Char { value: change(character.value), ..*character }).collect()
    }

    /// The characters that stand at these bytes of its string.
    pub fn at_bytes(&self, string: &str, bytes: Range<usize>) -> Self {
        let start = string[..bytes.start].chars().count();
        self[start..start + string[bytes].chars().count()].into()
    }

    /// Takes a parser's copy of a part of this text, and gives it its locations back. The copy may lack a few
    /// characters.
    pub fn locate(&self, copy: &str, from: usize) -> Self {
        let head: Self = Self::from(copy.lines().next().unwrap_or_default()).iter().take(12).copied().collect();
        let mut at = self.find(&head, from.min(self.len())).unwrap_or(from);
        let place = |value: char| {
            let found = self.iter().skip(at).take(12).position(|character| character.value == value);
            at += found.map_or(0, |skipped| skipped + 1);
            Char { value, location: found.map_or(0, |_| self[at - 1].location) }
        };
        copy.chars().map(place).collect()
    }
}

impl Deref for Text {
    type Target = [Char];

    fn deref(&self) -> &[Char] {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::at(text, 0)
    }
}

impl From<&[Char]> for Text {
    fn from(characters: &[Char]) -> Self {
        Self(Rc::new(characters.to_vec()))
    }
}

impl FromIterator<Char> for Text {
    fn from_iter<I: IntoIterator<Item = Char>>(characters: I) -> Self {
        Self(Rc::new(characters.into_iter().collect()))
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(|character| character.value).collect::<String>())
    }
}
