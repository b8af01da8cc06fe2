//! Reading and setting variables, options and the status.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Shell;
use super::state::{Array, Attribute, Content, Key, Variable};
use super::word::Field;
use crate::model::Name;
use crate::script::fork::Outcome;
use crate::script::text::{ABSENT, DIGITS, FAILURE, Location, Text, UNKNOWN, UNSET, WORD, WORDS, repeat_of_loop};
use crate::script::words::is_among;

/// The array that holds `$1` and the rest, from key 0 on.
pub const ARGUMENTS: &str = "@";
const NUMBERS_OF_THE_MOMENT: &str = "RANDOM SRANDOM SECONDS LINENO BASHPID PPID UID EUID EPOCHSECONDS SHLVL";

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

impl Shell<'_, '_> {
    /// The innermost variable of that name, without following references.
    pub(super) fn place_of(&self, name: &str) -> (usize, Name) {
        let name = Name::from(name);
        let depth = (1..=self.process.depth).rev().find(|depth| self.state.variables.contains_key(&(*depth, name)));
        (depth.unwrap_or(0), name)
    }

    /// Where the variable that a name stands for is kept. Returns `None` where a reference leads to an unknown one.
    fn target_of(&mut self, name: &str) -> Option<(usize, Name)> {
        let mut place = self.place_of(name);
        for _ in 0..8 {
            match self.state.variables.get(&place) {
                Some(Variable { attribute: Attribute::Reference, content: Content::Scalar(target), .. })
                    if !target.is_only(ABSENT) =>
                {
                    let target = self.reader.holes.narrowed(target).known().filter(|target| is_name(target))?;
                    place = self.place_of(&target);
                }
                _ => return Some(place),
            }
        }
        None
    }

    /// Returns what a variable holds, or `None` if the script has never set it.
    pub(super) fn content(&mut self, name: &str) -> Option<Content> {
        match self.target_of(name) {
            Some(place) => self.state.variables.get(&place).map(|variable| variable.content.clone()),
            None => Some(Content::Array(Rc::new(Array { others: Some(Text::unknown(0)), ..Array::default() }))),
        }
    }

    /// Returns `$name`, which is `ABSENT` where the variable is not set.
    pub(super) fn value_or_absent(&mut self, name: &str, location: Location) -> Text {
        match self.content(name) {
            Some(Content::Scalar(text)) => self.reader.holes.narrowed(&text),
            Some(Content::Array(array)) if array.has_named_keys => self.item(&array, &Key::Name("0".into()), location),
            Some(Content::Array(array)) => self.item(&array, &Key::Number(0), location),
            None if name == "PIPESTATUS" => self.status(),
            None if is_among(name, NUMBERS_OF_THE_MOMENT) => Text::hole(DIGITS, location),
            None if name == "_" || name.starts_with("BASH") || name == "FUNCNAME" => Text::unknown(location),
            None => Text::hole(UNSET, location),
        }
    }

    pub(super) fn value(&mut self, name: &str, location: Location) -> Text {
        let value = self.value_or_absent(name, location);
        self.without_absent(&value)
    }

    /// Works as `value` does, for a variable that the script does not expect in its environment.
    pub(super) fn value_or_empty(&mut self, name: &str) -> Text {
        Some(self.value(name, 0)).filter(|value| !value.is_only(UNSET)).unwrap_or_default()
    }

    pub(super) fn without_absent(&mut self, text: &Text) -> Text {
        if self.reader.holes.may_hold(text, &|character| character == ABSENT) {
            self.reader.holes.translated(text, &|character| (character != ABSENT).then_some(character))
        } else {
            text.clone()
        }
    }

    pub(super) fn item(&mut self, array: &Array, key: &Key, location: Location) -> Text {
        let key = match key {
            Key::Number(back) if *back < 0 => match self.next_key(array) {
                Some(next) => &Key::Number(next + back),
                None => return Text::unknown(location),
            },
            key => key,
        };
        match (array.items.get(key), &array.others) {
            _ if array.is_shifted => Text::unknown(location),
            (Some(text), _) => self.reader.holes.narrowed(text),
            (None, Some(others)) if others.is_only(WORD) => Text::hole(WORD, location),
            (None, Some(_)) => Text::unknown(location),
            (None, None) => Text::hole(ABSENT, location),
        }
    }

    /// The number after the array's last one, if that is certain.
    pub(super) fn next_key(&mut self, array: &Array) -> Option<i64> {
        if array.others.is_some() || array.is_shifted {
            return None;
        }
        for (key, text) in array.items.iter().rev() {
            let Key::Number(number) = key else { return None };
            let text = self.reader.holes.narrowed(text);
            if !text.is_only(ABSENT) {
                return (!self.reader.holes.may_hold(&text, &|it| it == ABSENT)).then_some(number + 1);
            }
        }
        Some(0)
    }

    pub(super) fn array(&mut self, name: &str) -> Rc<Array> {
        self.content(name).map(|content| content.as_array()).unwrap_or_default()
    }

    /// Returns the words of `"${name[@]}"`.
    pub(super) fn items(&mut self, array: &Array) -> Vec<Field> {
        self.reader.budget.copy(array.items.len() * 20);
        let items = array.items.values().map(|text| self.reader.holes.narrowed(text));
        let mut fields: Vec<Field> = items.filter(|text| !text.is_only(ABSENT)).map(Field::plain).collect();
        if let Some(others) = &array.others {
            let is_sample = !others.is_only(WORD) && !others.is_only(UNKNOWN);
            let text = if is_sample { Text::hole(repeat_of_loop(0), 0).plus(others) } else { others.clone() };
            fields.push(Field { is_many: true, ..Field::plain(text) });
        }
        fields
    }

    /// Lets `change` work on the variable that a name stands for. If that is not known, any may have changed.
    pub(super) fn change(&mut self, name: &str, change: impl FnOnce(&mut Self, &mut Variable)) {
        let Some(place) = self.target_of(name) else { return self.forget_variables() };
        let mut variable = self.state.variables.remove(&place).unwrap_or_else(Variable::unset);
        change(self, &mut variable);
        self.state.variables.insert(place, variable);
    }

    pub(super) fn set(&mut self, name: &str, value: Text) {
        self.set_item(name, None, value);
    }

    /// Sets an item of an array. With no key it is a plain assignment.
    pub(super) fn set_item(&mut self, name: &str, key: Option<Key>, value: Text) {
        self.reader.note_value_of(name, &value);
        let attribute = self.target_of(name).and_then(|place| self.state.variables.get(&place)).map(|it| it.attribute);
        let value = match attribute {
            Some(Attribute::Integer) => self.calculate(&value),
            Some(Attribute::Lower) => self.reader.holes.translated(&value, &|it| Some(it.to_ascii_lowercase())),
            Some(Attribute::Upper) => self.reader.holes.translated(&value, &|it| Some(it.to_ascii_uppercase())),
            Some(Attribute::ReadOnly) => return,
            Some(Attribute::Unknown) => self.reader.holes.lost(&value),
            _ => self.reader.bounded(value),
        };
        let exports = self.is_on("allexport") && is_name(name);
        self.change(name, |_, variable| {
            variable.is_exported |= exports;
            if let Content::Scalar(text) = &mut variable.content
                && key.is_none()
            {
                return *text = value;
            }
            let mut array = std::mem::replace(&mut variable.content, Variable::unset().content).as_array();
            let first = if array.has_named_keys { Key::Name("0".into()) } else { Key::Number(0) };
            Rc::make_mut(&mut array).items.insert(key.unwrap_or(first), value);
            variable.content = Content::Array(array);
        });
    }

    /// Stores a value under a key that is not known, so that any item may be the one.
    pub(super) fn set_unknown_item(&mut self, name: &str, value: &Text) {
        let mut array = Rc::unwrap_or_clone(self.array(name));
        let holes = &mut self.reader.holes;
        for item in array.items.values_mut() {
            *item = holes.any_of(&[item.clone(), value.clone()]);
        }
        array.others = Some(holes.any_of(&array.others.into_iter().chain([value.clone()]).collect::<Vec<_>>()));
        self.set_array(name, array);
    }

    pub(super) fn set_array(&mut self, name: &str, array: Array) {
        self.reader.budget.copy(array.items.len() * 20);
        self.change(name, |_, variable| variable.content = Content::Array(Rc::new(array)));
    }

    /// Adds words at the end of an array.
    pub(super) fn extend(&mut self, array: &mut Array, fields: &[Field]) {
        let last = array.items.keys().next_back();
        let after_last = if let Some(Key::Number(number)) = last { number + 1 } else { 0 };
        let certain_key = self.next_key(array);
        array.is_shifted |= certain_key.is_none() && array.others.is_none() && !fields.is_empty();
        for (field, key) in fields.iter().zip(certain_key.unwrap_or(after_last)..) {
            if field.is_many || array.others.is_some() {
                let sample = self.sample_of(field);
                array.others = Some(
                    self.reader.holes.any_of(&array.others.take().into_iter().chain([sample]).collect::<Vec<_>>()),
                );
            } else {
                array.items.insert(Key::Number(key), field.text.clone());
            }
        }
    }

    pub(super) fn array_of(&mut self, fields: &[Field]) -> Array {
        let mut array = Array::default();
        self.extend(&mut array, fields);
        array
    }

    /// Makes a variable of the innermost function, or a global one outside all functions.
    pub(super) fn set_local(&mut self, name: &str, content: Content) {
        let outer = self.place_of(name);
        let place = (self.process.depth, Name::from(name));
        let hidden = self.state.variables.get(&outer);
        let is_exported = hidden.is_some_and(|variable| variable.is_exported);
        let hides_another = hidden.is_some_and(|variable| outer != place || variable.hides_another);
        self.state.variables.insert(place, Variable { is_exported, hides_another, ..Variable::of(content) });
    }

    /// Sets `$1` and the rest. A word that holds `WORDS` stands for any number of them.
    pub(super) fn set_arguments(&mut self, words: &[Text]) {
        let field = |word: &Text| {
            if word.has(WORDS) {
                Field { is_many: true, ..Field::plain(word.mapped(|it| if it == WORDS { WORD } else { it })) }
            } else {
                Field::plain(word.clone())
            }
        };
        let array = self.array_of(&words.iter().map(field).collect::<Vec<_>>());
        self.set_local(ARGUMENTS, Content::Array(Rc::new(array)));
    }

    /// Runs `inside` with room for local variables.
    pub(super) fn in_frame<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.drop_locals(self.process.depth + 1);
        self.process.depth += 1;
        let result = inside(self);
        self.drop_locals(self.process.depth);
        self.process.depth -= 1;
        result
    }

    /// Drops the local variables of this depth, and of all deeper ones.
    pub(super) fn drop_locals(&mut self, depth: usize) {
        while let Some(place) = self.state.variables.get_max().map(|(place, _)| *place).filter(|place| place.0 >= depth)
        {
            self.state.variables.remove(&place);
        }
    }

    /// Forgets every variable, after a command that sets one whose name is not known.
    pub(super) fn forget_variables(&mut self) {
        self.reader.budget.copy(self.state.variables.len() * 100);
        let places: Vec<_> = self.state.variables.keys().filter(|(_, name)| is_name(name)).copied().collect();
        for place in places.into_iter().filter(|(_, name)| !is_among(name, "IFS PWD BASH_SOURCE")) {
            if let Some(variable) = self.state.variables.get_mut(&place) {
                variable.content =
                    Content::Array(Rc::new(Array { others: Some(Text::unknown(0)), ..Array::default() }));
            }
        }
    }

    /// Gives up on code that takes too much work to follow.
    pub(super) fn give_up(&mut self, location: Location) {
        self.reader.give_up(location);
        self.print(Text::unknown(location));
        self.set_unknown_status();
    }

    /// What a program that the shell starts finds in its environment.
    pub(super) fn environment(&mut self) -> BTreeMap<String, Text> {
        self.reader.budget.copy(self.state.variables.len() * 10);
        let mut environment = BTreeMap::new();
        for ((_, name), variable) in self.state.variables.clone() {
            let value = match &variable.content {
                _ if !variable.is_exported => None,
                _ if variable.attribute == Attribute::Unknown => Some(Text::unknown(0)),
                Content::Scalar(text) => Some(self.reader.holes.narrowed(text)).filter(|text| !text.is_only(ABSENT)),
                Content::Array(array) => array.others.as_ref().map(|_| Text::unknown(0)),
            };
            // A local variable that has no value, or is not exported, does not hide an outer one from a program.
            if let Some(value) = value {
                environment.insert(name.to_string(), self.without_absent(&value));
            }
        }
        environment
    }

    /// The folder in which commands run, as a path within the project.
    pub(super) fn folder(&mut self) -> String {
        let folder = self.value("folder ", 0);
        if self.reader.holes.first_choice(&folder).is_some() { UNKNOWN.into() } else { folder.to_string() }
    }

    pub(super) fn enter_folder(&mut self, folder: &str) {
        self.set("folder ", Text::from(folder));
        self.set("PWD", Text::from("/").and(folder));
    }

    /// Returns whether an option of `set -o` or `shopt` is on.
    pub(super) fn option(&mut self, name: &str) -> Outcome {
        match self.state.variables.get(&(0, Name::from(&format!("-o {name}")))).map(|option| option.content.clone()) {
            Some(Content::Scalar(value)) => {
                self.reader.holes.test(&value, &|_, it| (!it.has_unknown()).then(|| it.is("on")))
            }
            _ => false.into(),
        }
    }

    /// Returns whether an option may be on.
    pub(super) fn is_on(&mut self, name: &str) -> bool {
        let outcome = self.option(name);
        self.reader.holes.forks.certain(&outcome) != Some(false)
    }

    pub(super) fn set_option(&mut self, name: &str, is_on: bool) {
        let value = Content::Scalar(Text::from(if is_on { "on" } else { "off" }));
        self.state.variables.insert((0, Name::from(&format!("-o {name}"))), Variable::of(value));
    }

    /// Returns `$?`. An unknown status becomes a choice, so that all that asks for it later gets the same answer.
    pub(super) fn status(&mut self) -> Text {
        if self.state.status.is_only(WORD) {
            let fork = self.reader.holes.forks.add(2);
            self.state.status = self.reader.holes.one_of(fork, &[Text::from("0"), Text::hole(FAILURE, 0)]);
        }
        self.reader.holes.narrowed(&self.state.status)
    }

    pub(super) fn succeeded(&mut self) -> Outcome {
        let status = self.status();
        self.reader.holes.test(&status, &|holes, status| holes.are_equal(status, &Text::from("0")))
    }

    pub(super) fn set_unknown_status(&mut self) {
        self.state.status = Text::hole(WORD, 0);
    }

    pub(super) fn set_status(&mut self, succeeded: impl Into<Outcome>) {
        self.state.status = self.status_of(&succeeded.into());
    }

    fn status_of(&mut self, succeeded: &Outcome) -> Text {
        match succeeded {
            Outcome::Certain(succeeded) => Text::from(if *succeeded { "0" } else { "1" }),
            Outcome::Unknown => Text::hole(WORD, 0),
            Outcome::ByBranch(fork, outcomes) => {
                let statuses: Vec<Text> = outcomes.iter().map(|outcome| self.status_of(outcome)).collect();
                self.reader.holes.one_of(*fork, &statuses)
            }
        }
    }
}
