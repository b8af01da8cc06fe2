//! The splitting of expanded words into fields, and their matching against file names.
//!
//! Conditions may give a word another number of fields in each branch. Such a field holds `GAP` or `ABSENT` within its
//! choices, and its command is followed once for each branch.

use std::ops::Range;

use super::Shell;
use super::pattern::regex_of_glob;
use super::word::{Field, Part};
use crate::script::flow::{Flow, Going};
use crate::script::text::{ABSENT, Char, GAP, SEPARATOR, Text, UNKNOWN, is_repeat, is_unknown};

/// Where the fields of a text stand. White space among the separators runs together, and any other ends one field.
pub fn split_at_separators(text: &[Char], separators: &str) -> Vec<Range<usize>> {
    let is_blank =
        |at: usize| text.get(at).is_some_and(|it| it.value.is_ascii_whitespace() && separators.contains(it.value));
    let after_blanks = |from: usize| (from..).find(|at| !is_blank(*at)).unwrap_or(from);
    let mut fields = Vec::new();
    let mut start = after_blanks(0);
    while start < text.len() {
        let end = (start..text.len()).find(|at| separators.contains(text[*at].value)).unwrap_or(text.len());
        fields.push(start..end);
        start = after_blanks(end);
        if text.get(start).is_some_and(|next| separators.contains(next.value)) {
            start = after_blanks(start + 1);
        }
    }
    fields
}

/// What becomes of a pattern that matches no file of the project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnmatchedGlob {
    /// It is meant to match files on the worker.
    Unknown,
    Kept,
}

impl Shell<'_, '_> {
    /// Returns the value of IFS, or `None` where it is not known.
    pub(super) fn separators(&mut self) -> Option<String> {
        let value = self.value_or_absent("IFS", 0);
        if value.is_only(ABSENT) { Some(" \t\n".into()) } else { value.known() }
    }

    /// The fields of one word.
    pub(super) fn fields_of(&mut self, parts: Vec<Part>) -> Vec<Field> {
        let mut splitter = Splitter::default();
        for part in parts {
            match part {
                Part::Bare(text) => splitter.add(&text, text.iter().any(|it| "*?[".contains(it.value))),
                Part::Quoted(text) => splitter.add(&text, false),
                Part::Loose(text) => self.split_loose(&text, &mut splitter),
                Part::Gap => splitter.finish_field(self),
                Part::Many => splitter.is_many = true,
            }
        }
        splitter.finish_field(self);
        splitter.fields
    }

    fn split_loose(&mut self, text: &Text, splitter: &mut Splitter) {
        let Some(separators) = self.separators() else {
            splitter.is_many = true;
            return splitter.add_loose(&self.reader.holes.lost(text));
        };
        let has_choices = self.reader.holes.first_choice(text).is_some();
        if !has_choices || !separators.chars().all(|separator| separator.is_ascii_whitespace()) {
            let marked = self.reader.holes.map(text, &mut |_, text| with_gaps(text, &separators));
            return self.add_pieces(&marked, splitter);
        }
        let marked = self.reader.holes.translated(text, &|it| Some(if separators.contains(it) { GAP } else { it }));
        self.add_pieces(&marked, splitter);
    }

    /// `SEPARATOR` in the text stands for an empty field.
    fn add_pieces(&mut self, text: &Text, splitter: &mut Splitter) {
        // A choice that is empty or starts with a gap, and is followed by the like, is a field of its own. So a list to
        // which twenty conditions have added is twenty small choices, and not a million.
        let mut starts_field = vec![false; text.len() + 1];
        for (at, character) in text.iter().enumerate().rev() {
            let is_apart = |branch: &Text| branch.first().map_or(starts_field[at + 1], |first| first.value == GAP);
            let is_choice = self.reader.holes.choice(character.value).is_some();
            starts_field[at] = character.value == GAP
                || is_choice && self.reader.holes.each(&Text::from(&[*character][..])).iter().all(is_apart);
        }
        for (at, character) in text.iter().enumerate() {
            if starts_field[at] {
                splitter.finish_field(self);
            }
            match character.value {
                GAP => {}
                SEPARATOR => splitter.add(&[], false),
                _ => {
                    splitter.is_many |= self.reader.holes.may_hold(&[*character], &|it| it == UNKNOWN || is_repeat(it));
                    splitter.add_loose(&[*character]);
                }
            }
        }
    }

    /// Runs `inside` with fields that are one word each, or stand for any number.
    pub(super) fn with_words(
        &mut self,
        fields: &[Field],
        inside: &mut dyn FnMut(&mut Self, &[Field]) -> Going,
    ) -> Going {
        let is_irregular =
            |field: &Field| self.reader.holes.may_hold(&field.text, &|it| matches!(it, GAP | ABSENT | SEPARATOR));
        let irregular: Vec<Text> =
            fields.iter().filter(|field| is_irregular(field)).map(|field| field.text.clone()).collect();
        if irregular.is_empty() {
            return inside(self, fields);
        }
        let together = Text::joined(&irregular, &Text::from(" "));
        if self.reader.holes.variants(&together).is_none() {
            let lost = |field: &Field| {
                if is_irregular(field) {
                    Field { is_many: true, ..Field::plain(Text::unknown(field.text.location())) }
                } else {
                    field.clone()
                }
            };
            let fields: Vec<Field> = fields.iter().map(lost).collect();
            return inside(self, &fields);
        }
        if let Some(fork) = self.reader.holes.first_choice(&together) {
            return self.by_branch(fork, |shell, branch| {
                let chosen =
                    |field: &Field| Field { text: shell.reader.holes.choose(&field.text, fork, branch), ..*field };
                shell.with_words(&fields.iter().map(chosen).collect::<Vec<_>>(), inside)
            });
        }
        let words_of = |field: &Field| {
            if is_irregular(field) {
                words_in(&field.text).into_iter().map(|text| Field { text, ..*field }).collect()
            } else {
                vec![field.clone()]
            }
        };
        inside(self, &fields.iter().flat_map(words_of).collect::<Vec<_>>())
    }

    /// Each word that a field may give.
    pub(super) fn samples_of(&mut self, field: &Field) -> Vec<Text> {
        let without_marks = |text: Text| {
            if field.is_many { text.iter().filter(|it| !is_repeat(it.value)).copied().collect() } else { text }
        };
        let words_of = |text: Text| if text.is_empty() { vec![text] } else { words_in(&text) };
        self.reader.holes.each(&field.text).into_iter().map(without_marks).flat_map(words_of).collect()
    }

    pub(super) fn sample_of(&mut self, field: &Field) -> Text {
        let samples = self.samples_of(field);
        self.reader.holes.any_of(&samples)
    }

    /// Replaces each pattern by the project's files that it matches.
    pub(super) fn globbed(&mut self, fields: &[Field], unmatched: UnmatchedGlob) -> Vec<Field> {
        let mut globbed = Vec::new();
        for field in fields {
            if !field.is_glob || field.is_many || self.is_on("noglob") {
                globbed.push(field.clone());
                continue;
            }
            let pattern = field.text.to_string();
            let location = field.text.location();
            let folder = self.folder();
            let is_match = |name: &str, part: &str| {
                (part.starts_with('.') || !name.starts_with('.'))
                    && regex_of_glob(part).is_some_and(|regex| regex.is_match(name))
            };
            let is_plain = !field.text.iter().any(|it| self.reader.holes.get(it.value).is_some())
                && !folder.starts_with(is_unknown);
            let paths = if is_plain { self.reader.matching_paths(&pattern, &folder, &is_match) } else { Vec::new() };
            self.reader.budget.copy(200 * paths.len());
            match paths.is_empty() {
                true if unmatched == UnmatchedGlob::Unknown => {
                    globbed.push(Field { is_many: true, ..Field::plain(Text::unknown(location)) });
                }
                true => globbed.push(Field::plain(field.text.clone())),
                false => globbed.extend(paths.iter().map(|path| Field::plain(Text::at(path, location)))),
            }
        }
        globbed
    }
}

/// Puts `GAP` between the fields of a text, and `SEPARATOR` for an empty one.
fn with_gaps(text: &Text, separators: &str) -> Text {
    let gap = Text::hole(GAP, 0);
    let fields = split_at_separators(text, separators);
    let field =
        |range: &Range<usize>| if range.is_empty() { Text::hole(SEPARATOR, 0) } else { text[range.clone()].into() };
    let gap_if = |is_apart: bool| if is_apart { gap.clone() } else { Text::default() };
    let before = gap_if(fields.first().map_or(!text.is_empty(), |first| first.start > 0));
    let after = gap_if(fields.last().is_some_and(|last| last.end < text.len()));
    before.plus(&Text::joined(&fields.iter().map(field).collect::<Vec<_>>(), &gap)).plus(&after)
}

/// Returns the words of a text that holds no choice.
fn words_in(text: &Text) -> Vec<Text> {
    let word = |piece: &[Char]| {
        let is_there = piece.iter().any(|character| character.value != ABSENT);
        is_there.then(|| piece.iter().filter(|it| !matches!(it.value, ABSENT | SEPARATOR)).copied().collect())
    };
    text.split(|character| character.value == GAP).filter_map(word).collect()
}

/// Gathers the fields of one word.
#[derive(Default)]
struct Splitter {
    fields: Vec<Field>,
    open: Option<Text>,
    /// The open field has a part that is there even if it is empty.
    is_certain: bool,
    is_glob: bool,
    /// The open field is a sample. This stays set, since all that follows a loop's mark is a sample too.
    is_many: bool,
}

impl Splitter {
    fn add(&mut self, text: &[Char], is_glob: bool) {
        self.open.get_or_insert_default().push(text);
        self.is_certain = true;
        self.is_glob |= is_glob;
    }

    fn add_loose(&mut self, text: &[Char]) {
        self.open.get_or_insert_default().push(text);
    }

    fn finish_field(&mut self, shell: &mut Shell<'_, '_>) {
        let Some(mut text) = self.open.take() else { return };
        let holes = &mut shell.reader.holes;
        // In `for f in $files` a wildcard counts. In the SQL of `echo $sql` it is not meant to.
        let names_files = |text: &str| {
            text.contains('*')
                && !text.ends_with(['*', ',', ')'])
                && text.contains(['.', '/'])
                && text.contains(char::is_alphabetic)
        };
        let is_glob = std::mem::take(&mut self.is_glob) || !self.is_certain && names_files(&text.to_string());
        if !std::mem::take(&mut self.is_certain) && holes.first_choice(&text).is_some() {
            text = holes.map(&text, &mut |_, text| if text.is_empty() { Text::hole(ABSENT, 0) } else { text.clone() });
        }
        self.fields.push(Field { text, is_many: self.is_many, is_glob });
    }
}
