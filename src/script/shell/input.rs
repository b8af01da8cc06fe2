//! `read`, `mapfile` and `getopts`.

use std::collections::BTreeMap;

use super::Shell;
use super::fields::split_at_separators;
use super::state::Array;
use super::variables::ARGUMENTS;
use super::word::Field;
use crate::script::flow::Going;
use crate::script::text::{ABSENT, Char, Location, Text, is_repeat};
use crate::script::words::is_option;

/// A builtin's options by their letters, and its other words.
struct Options<'a> {
    given: BTreeMap<char, Text>,
    names: &'a [Text],
}

impl<'a> Options<'a> {
    /// `valued` are the letters that take a value.
    fn of(mut words: &'a [Text], valued: &str) -> Self {
        let mut given = BTreeMap::new();
        while let Some(word) = words.first().filter(|word| is_option(word)) {
            words = &words[1..];
            for (at, letter) in word.iter().enumerate().skip(1) {
                if !valued.contains(letter.value) {
                    given.insert(letter.value, Text::default());
                    continue;
                }
                let joined = Some(Text::from(&word[at + 1..])).filter(|rest| !rest.is_empty());
                given.insert(letter.value, joined.or_else(|| words.split_off_first().cloned()).unwrap_or_default());
                break;
            }
        }
        Self { given, names: words }
    }
}

impl Shell<'_, '_> {
    /// Runs `read`, or `mapfile` by either of its names.
    pub(super) fn read(&mut self, command: &str, words: &[Text], location: Location) -> Going {
        let is_read = command == "read";
        let options = Options::of(words, if is_read { "adinNptu" } else { "dnOsuCc" });
        let descriptor = options.given.get(&'u').map_or(Some(0), Text::number).unwrap_or(-1) as i32;
        let input = self.peek(descriptor, location);
        let end = options.given.get(&'d').map_or(Some('\n'), |end| end.first().map(|first| first.value));
        let is_followed = !options.given.keys().any(|letter| "nNOC".contains(*letter) || *letter == 's' && !is_read);
        self.by_variant(&input, &mut |shell, input| {
            let length = input.iter().position(|character| Some(character.value) == end).filter(|_| is_read);
            let line = Text::from(&input[..length.unwrap_or(input.len())]);
            // An unknown text may hold any number of lines, unless all is read at once.
            let is_known = is_followed && (!line.has_unknown() || is_read && end.is_none() && options.names.len() == 1);
            let is_escaped = is_read && !options.given.contains_key(&'r') && line.has('\\');
            if !is_known || is_escaped && options.names.len() != 1 {
                shell.read_unknown(is_read, &options, input, descriptor);
                return Ok(());
            }
            shell.leave_unread(descriptor, input[length.map_or(input.len(), |length| length + 1)..].into());
            shell.set_status(length.is_some() || !is_read);
            if is_read {
                shell.read_fields(&options, &if is_escaped { without_escapes(&line) } else { line });
            } else {
                shell.read_lines(&options, &line, end.unwrap_or('\0'));
            }
            Ok(())
        })
    }

    fn read_unknown(&mut self, is_read: bool, options: &Options<'_>, input: &Text, descriptor: i32) {
        let unknown = self.reader.holes.lost(input);
        self.leave_unread(descriptor, unknown.clone());
        self.set_unknown_status();
        let default = [Text::from(if is_read { "REPLY" } else { "MAPFILE" })];
        let names = if options.names.is_empty() { &default[..] } else { options.names };
        match if is_read { options.given.get(&'a') } else { names.first() } {
            Some(name) => self.set_named_array(name, Array { others: Some(unknown), ..Array::default() }),
            None => {
                for name in names {
                    self.assign_to(name, unknown.clone());
                }
            }
        }
    }

    fn set_named_array(&mut self, name: &Text, array: Array) {
        match name.known() {
            Some(name) => self.set_array(&name, array),
            None => self.forget_variables(),
        }
    }

    fn read_lines(&mut self, options: &Options<'_>, text: &Text, end: char) {
        let line = |line: &[Char]| {
            if options.given.contains_key(&'t') {
                Field::plain(Text::from(line).trim_end(|character| character == end))
            } else {
                Field::plain(line.into())
            }
        };
        let array =
            self.array_of(&text.split_inclusive(|character| character.value == end).map(line).collect::<Vec<_>>());
        self.set_named_array(options.names.first().unwrap_or(&Text::from("MAPFILE")), array);
    }

    fn read_fields(&mut self, options: &Options<'_>, line: &Text) {
        let Some(separators) = self.separators() else {
            for name in options.names.iter().chain(options.given.get(&'a')) {
                self.assign_to(name, Text::unknown(line.location()));
            }
            return;
        };
        let is_blank = |character: char| character.is_ascii_whitespace() && separators.contains(character);
        let fields = split_at_separators(line, &separators);
        if let Some(name) = options.given.get(&'a') {
            let array =
                self.array_of(&fields.into_iter().map(|range| Field::plain(line[range].into())).collect::<Vec<_>>());
            return self.set_named_array(name, array);
        }
        if options.names.is_empty() {
            return self.set("REPLY", line.clone());
        }
        for (index, name) in options.names.iter().enumerate() {
            let value = match fields.get(index) {
                // The last name takes all that is left.
                Some(field) if index + 1 == options.names.len() && fields.len() > index + 1 => {
                    Text::from(&line[field.start..]).trim_end(is_blank)
                }
                Some(field) => line[field.clone()].into(),
                None => Text::default(),
            };
            self.assign_to(name, value);
        }
    }

    /// Runs `getopts`.
    pub(super) fn next_option(&mut self, fields: &[Field], location: Location) -> Going {
        let [letters, name, given @ ..] = fields else { return Ok(()) };
        let arguments = self.array(ARGUMENTS);
        let arguments = if given.is_empty() { self.items(&arguments) } else { given.to_vec() };
        self.with_words(&arguments, &mut |shell, arguments| {
            if shell.take_option(&letters.text, &name.text, arguments).is_none() {
                for name in [name.text.clone(), "OPTARG".into(), "OPTIND".into()] {
                    shell.assign_to(&name, Text::unknown(location));
                }
                shell.set_unknown_status();
            }
            Ok(())
        })
    }

    /// Returns `None` where the option cannot be known.
    fn take_option(&mut self, letters: &Text, name: &Text, arguments: &[Field]) -> Option<()> {
        let letters = letters.known()?;
        let index = self.value_or_empty("OPTIND");
        let mut index = if index.is_empty() { 1 } else { usize::try_from(index.number()?).ok()?.max(1) };
        // Within `-abc` the place of the next letter is kept, for as long as OPTIND stays the same.
        let kept = self.value_or_empty("getopts place").known()?;
        let mut at = kept.strip_prefix(&format!("{index} ")).map_or(Some(1), |at| at.parse().ok())?;
        if !arguments.iter().take(index + 1).all(|argument| !argument.is_many) {
            return None;
        }
        let word = arguments.get(index - 1).map(|word| word.text.clone()).unwrap_or_default();
        let starts_plainly = word.first().is_none_or(|first| {
            !crate::script::text::is_hole(first.value) || self.reader.holes.digit(first.value).is_some()
        });
        if !starts_plainly {
            return None;
        }
        let mut letter = Text::from("?");
        let mut value = Text::hole(ABSENT, 0);
        let is_found = is_option(&word) && !word.is("--");
        if is_found {
            let raw = Text::from(word.get(at..=at)?).known()?;
            at += 1;
            let is_silent = letters.starts_with(':');
            if !letters.contains(&raw) || raw == ":" {
                value = if is_silent { Text::from(&*raw) } else { value };
            } else if !letters.contains(&format!("{raw}:")) {
                letter = Text::from(&*raw);
            } else if at < word.len() {
                letter = Text::from(&*raw);
                value = word[at..].into();
                at = word.len();
            } else if let Some(next) = arguments.get(index) {
                letter = Text::from(&*raw);
                value = next.text.clone();
                index += 1;
            } else if is_silent {
                letter = Text::from(":");
                value = Text::from(&*raw);
            }
        }
        let is_done = is_found && at >= word.len() || word.is("--");
        index += usize::from(is_done);
        self.set("getopts place", Text::from(&*format!("{index} {}", if is_done || !is_found { 1 } else { at })));
        self.set("OPTIND", Text::from(&*index.to_string()));
        self.set("OPTARG", value);
        self.assign_to(name, letter);
        self.set_status(is_found);
        Some(())
    }
}

/// Removes backslashes from a line, as `read` does without `-r`.
fn without_escapes(line: &Text) -> Text {
    let mut characters = line.iter().copied();
    let mut plain = Vec::new();
    while let Some(character) = characters.next() {
        match (character.value, character) {
            ('\\', backslash) => match characters.next() {
                Some(next) => plain.extend(Some(next).filter(|next| next.value != '\n' && !is_repeat(next.value))),
                // The line goes on in the next one, which is not followed.
                None => return Text::unknown(backslash.location),
            },
            _ => plain.push(character),
        }
    }
    plain.into_iter().collect()
}
