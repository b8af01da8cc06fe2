//! Assignments, and the builtins that declare variables.

use std::rc::Rc;

use brush_parser::ast::{self, AssignmentName, AssignmentValue};

use super::Shell;
use super::fields::UnmatchedGlob;
use super::state::{Array, Attribute, Content, Key, Variable};
use super::variables::is_name;
use super::word::Field;
use crate::model::Name;
use crate::script::flow::Going;
use crate::script::text::{ABSENT, Text, UNSET};

pub const DECLARERS: &str = "export local declare typeset readonly";

/// The right side of an assignment, expanded.
pub enum Assigned {
    Text(Text),
    /// The items of `(a b [k]=c)`: those without a key, and then the pairs.
    Items(Vec<Field>, Vec<(String, Text)>),
}

pub fn name_of(assignment: &ast::Assignment) -> &str {
    let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) = &assignment.name;
    name
}

impl Shell<'_, '_> {
    pub(super) fn assigned_value(&mut self, assignment: &ast::Assignment, whole: &ast::Word) -> Assigned {
        let name = name_of(assignment);
        let raw = self.raw(whole);
        let mut start = raw.iter().position(|character| character.value == '=').unwrap_or(0);
        match &assignment.value {
            AssignmentValue::Scalar(word) => {
                // In `s="$s more"` an unset `s` is empty.
                if word.value.contains(name) && self.value_or_absent(name, 0).is_only(UNSET) {
                    self.change(name, |_, _| {});
                }
                Assigned::Text(self.expanded(&raw.locate(&word.value, start + 1)))
            }
            AssignmentValue::Array(items) => {
                let mut fields = Vec::new();
                let mut pairs = Vec::new();
                for (key, word) in items {
                    let located = raw.locate(&word.value, start);
                    start += located.len();
                    match key {
                        Some(key) => pairs.push((key.value.clone(), self.expanded(&located))),
                        None => fields.extend(self.split(&located)),
                    }
                }
                Assigned::Items(self.globbed(&fields, UnmatchedGlob::Unknown), pairs)
            }
        }
    }

    pub(super) fn assign(&mut self, assignment: &ast::Assignment, value: Assigned) -> Going {
        let name = name_of(assignment);
        let index =
            if let AssignmentName::ArrayElementName(_, index) = &assignment.name { Some(index.as_str()) } else { None };
        match value {
            Assigned::Text(text) => self.assign_text(name, index, text, assignment.append),
            Assigned::Items(fields, pairs) => {
                self.with_words(&fields, &mut |shell, words| {
                    let old = shell.array(name);
                    let mut array = if assignment.append {
                        Rc::unwrap_or_clone(old)
                    } else {
                        Array { has_named_keys: old.has_named_keys, ..Array::default() }
                    };
                    // Words without keys come in pairs where keys are names, and may follow any number where not.
                    if !words.is_empty() && (array.has_named_keys || !pairs.is_empty()) {
                        array.others = Some(Text::unknown(0));
                    }
                    shell.extend(&mut array, words);
                    shell.set_array(name, array);
                    Ok(())
                })?;
                for (index, text) in pairs {
                    self.assign_text(name, Some(&index), text, false);
                }
            }
        }
        Ok(())
    }

    fn assign_text(&mut self, name: &str, index: Option<&str>, mut text: Text, appends: bool) {
        let key = index.map(|index| self.key(name, index));
        if appends {
            let old = match &key {
                None => self.value_or_empty(name),
                Some(None) => Text::unknown(text.location()),
                Some(Some(key)) => {
                    let array = self.array(name);
                    let item = self.item(&array, key, text.location());
                    self.without_absent(&item)
                }
            };
            let is_integer =
                self.state.variables.get(&self.place_of(name)).is_some_and(|it| it.attribute == Attribute::Integer);
            text = if is_integer { old.and("+(").plus(&text).and(")") } else { old.plus(&text) };
        }
        match key {
            None => self.set(name, text),
            Some(Some(key)) if !matches!(key, Key::Number(..0)) && !self.array(name).is_shifted => {
                self.set_item(name, Some(key), text);
            }
            Some(_) => self.set_unknown_item(name, &text),
        }
    }

    /// Assigns to what a word names, as `read` and `printf -v` do. It may name an item of an array.
    pub(super) fn assign_to(&mut self, target: &Text, text: Text) {
        let target = self.reader.holes.narrowed(target).known().unwrap_or_default();
        let (name, index) = split_index(&target);
        let (name, appends) = name.strip_suffix('+').map_or((name, false), |name| (name, true));
        if is_name(name) { self.assign_text(name, index, text, appends) } else { self.forget_variables() }
    }

    /// An array's key: a text, or else a number.
    pub(super) fn key(&mut self, name: &str, index: &str) -> Option<Key> {
        if self.array(name).has_named_keys {
            self.expanded(&Text::from(index)).known().map(Key::Name)
        } else {
            self.arithmetic(&Text::from(index)).number().map(Key::Number)
        }
    }

    /// `words` are the command's name, its flags, and the names and assignments that expansions have made.
    pub(super) fn declare(&mut self, words: &[Text], assignments: &[(&ast::Assignment, &ast::Word)]) -> Going {
        let is_flag = |word: &Text| word.first().is_some_and(|first| "+-".contains(first.value));
        let (flags, others): (Vec<Text>, Vec<Text>) = words[1..].iter().cloned().partition(is_flag);
        let declaration =
            Declaration { command: words[0].to_string(), flags: flags.iter().map(Text::to_string).collect() };
        if declaration.has('p') || declaration.has('F') || declaration.has('f') && !declaration.exports() {
            self.print(Text::unknown(words[0].location()));
            self.set_unknown_status();
            return Ok(());
        }
        // All values are worked out before any variable is made, so `local x=$x` takes the outer one.
        let values: Vec<Assigned> =
            assignments.iter().map(|(assignment, word)| self.assigned_value(assignment, word)).collect();
        for word in &others {
            let (target, value) =
                word.split_at_first('=').map_or((word.clone(), None), |(name, value)| (name, Some(value)));
            let Some(name) = target.known().map(|target| split_index(&target).0.trim_end_matches('+').to_owned())
            else {
                self.forget_variables();
                continue;
            };
            if declaration.has('f') {
                let exported = Variable { is_exported: true, ..Variable::of(Content::Scalar(Text::default())) };
                self.state.variables.insert((0, format!("function {name}").into()), exported);
                continue;
            }
            self.declare_name(&name, &declaration, |shell| {
                match value {
                    // With `-a` or `-A`, a value in brackets is read as the items of an array.
                    Some(items) if (declaration.has('a') || declaration.has('A')) && items.after("(").is_some() => {
                        return shell.run_each(&target.and("=").plus(&items));
                    }
                    Some(value) => shell.assign_to(&target, value),
                    None => {}
                }
                Ok(())
            })?;
        }
        for ((assignment, _), value) in assignments.iter().zip(values) {
            self.declare_name(name_of(assignment), &declaration, |shell| shell.assign(assignment, value))?;
        }
        self.set_status(true);
        Ok(())
    }

    fn declare_name(
        &mut self,
        name: &str,
        declaration: &Declaration,
        assign: impl FnOnce(&mut Self) -> Going,
    ) -> Going {
        // With `-g` it is the global variable, even where a local one hides it.
        if declaration.has('g') && self.process.depth > 0 {
            let depth = std::mem::take(&mut self.process.depth);
            let going = self.declare_name(name, declaration, assign);
            self.process.depth = depth;
            return going;
        }
        let is_local = !["export", "readonly"].contains(&declaration.command.as_str()) && !declaration.has('g');
        if is_local && self.is_in_function() && self.place_of(name).0 != self.process.depth {
            self.set_local(name, Content::Scalar(Text::hole(ABSENT, 0)));
        }
        let place = self.place_of(name);
        let attributes =
            [('i', Attribute::Integer), ('l', Attribute::Lower), ('u', Attribute::Upper), ('n', Attribute::Plain)];
        let attribute =
            attributes.into_iter().find(|(flag, _)| declaration.has(*flag) && declaration.command != "export");
        let from_environment = self.value_or_absent(name, 0);
        let variable = self.state.variables.entry(place).or_insert_with(|| {
            if declaration.exports() { Variable::of(Content::Scalar(from_environment)) } else { Variable::unset() }
        });
        if let Some((_, attribute)) = attribute.filter(|_| variable.attribute != Attribute::Unknown) {
            variable.attribute = attribute;
        }
        if declaration.flags.iter().any(|flag| flag.starts_with('+') && flag != "+x") {
            variable.attribute = Attribute::Unknown;
        }
        let unexports = declaration.flags.iter().any(|flag| flag == "+x")
            || declaration.command == "export" && declaration.has('n');
        variable.is_exported = (variable.is_exported || declaration.exports()) && !unexports;
        if declaration.has('A') && !variable.content.as_array().has_named_keys {
            variable.content = Content::Array(Rc::new(Array { has_named_keys: true, ..Array::default() }));
        }
        assign(self)?;
        let is_read_only = declaration.has('r') || declaration.command == "readonly";
        let is_reference = declaration.has('n') && declaration.command != "export";
        if let Some(variable) = self.state.variables.get_mut(&place).filter(|_| is_read_only || is_reference) {
            variable.attribute = if is_reference { Attribute::Reference } else { Attribute::ReadOnly };
        }
        Ok(())
    }

    /// A subshell within a function cannot return from it, and still has its local variables.
    fn is_in_function(&self) -> bool {
        self.process.function_end.is_some() || self.place_of("FUNCNAME").0 > 0
    }

    /// Runs `unset`.
    pub(super) fn unset(&mut self, words: &[Text]) {
        let has_flag = |flag: &str| words.iter().any(|word| word.is(flag));
        for word in words.iter().filter(|word| word.after("-").is_none()) {
            let Some(target) = word.known() else { return self.forget_variables() };
            let (name, index) = split_index(&target);
            if has_flag("-f") || self.content(name).is_none() && self.state.functions.contains_key(&Name::from(name)) {
                self.state.functions.remove(&Name::from(name));
            } else if has_flag("-n") {
                self.state.variables.insert(self.place_of(name), Variable::unset());
            } else if let Some(index) = index.filter(|index| !matches!(*index, "@" | "*")) {
                let key = self.key(name, index);
                let mut array = Rc::unwrap_or_clone(self.array(name));
                match key.filter(|key| !matches!(key, Key::Number(..0)) && !array.is_shifted) {
                    Some(key) => _ = array.items.remove(&key),
                    None => {
                        let items: Vec<Text> =
                            std::mem::take(&mut array.items).into_values().chain(array.others.take()).collect();
                        array.others = Some(self.reader.holes.any_of(&items));
                    }
                }
                self.set_array(name, array);
            } else if (1..self.process.depth).contains(&self.place_of(name).0) {
                // The local variable of a caller gives way to the one that it hides.
                self.state.variables.remove(&self.place_of(name));
            } else {
                self.change(name, |_, variable| {
                    if variable.attribute != Attribute::ReadOnly {
                        *variable = Variable { hides_another: variable.hides_another, ..Variable::unset() };
                    }
                });
            }
        }
    }
}

struct Declaration {
    command: String,
    flags: Vec<String>,
}

impl Declaration {
    fn has(&self, flag: char) -> bool {
        self.flags.iter().any(|flags| flags.starts_with('-') && flags.contains(flag))
    }

    fn exports(&self) -> bool {
        self.command == "export" || self.has('x')
    }
}

/// Splits `list[2]` into its name and its index.
fn split_index(target: &str) -> (&str, Option<&str>) {
    let parts = target.strip_suffix(']').and_then(|target| target.split_once('['));
    parts.map_or((target, None), |(name, index)| (name, Some(index)))
}
