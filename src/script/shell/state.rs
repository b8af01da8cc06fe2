//! What a shell remembers, and how that is merged.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use brush_parser::ast;
use imbl::OrdMap;

use crate::model::Name;
use crate::script::flow;
use crate::script::merge::{Join, Merge, Widening, completed, joined_maps, widened_map};
use crate::script::text::{ABSENT, Text};

#[derive(Clone, Default)]
pub struct State {
    /// The variables, by the depth of the function to which they are local, which is 0 for global ones. Options and
    /// traps are here too, under names that no variable can have.
    pub variables: OrdMap<(usize, Name), Variable>,
    pub functions: OrdMap<Name, Definitions>,
    /// The value of `$?`.
    pub status: Text,
    /// This path has passed the engine call that is made to fail.
    pub has_failed: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Variable {
    pub content: Content,
    pub is_exported: bool,
    pub attribute: Attribute,
    /// The variable is local, and there is another of its name further out.
    pub hides_another: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Content {
    /// One text, which is `ABSENT` where the variable is not set.
    Scalar(Text),
    Array(Rc<Array>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    Plain,
    /// Its text is the name of the variable that it stands for.
    Reference,
    Integer,
    Lower,
    Upper,
    ReadOnly,
    /// The paths that lead here disagree, so what is assigned to it is unknown.
    Unknown,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Array {
    /// The items by their keys. One that only some paths have is a choice with `ABSENT`.
    pub items: BTreeMap<Key, Text>,
    /// A sample of any number of further items, whose keys are not known.
    pub others: Option<Text>,
    pub has_named_keys: bool,
    /// Items have been added after one that may be absent, so their order is known and their numbers are not.
    pub is_shifted: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Number(i64),
    Name(String),
}

/// What a name may stand for, after the conditions so far. `None` is no function at all.
#[derive(Clone, PartialEq)]
pub struct Definitions(pub Vec<Option<Function>>);

#[derive(Clone)]
pub struct Function {
    pub body: Rc<ast::FunctionBody>,
    /// The text that it was parsed from, and where in that.
    pub source: Text,
    pub start: usize,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.start == other.start && self.source == other.source
    }
}

impl Variable {
    pub fn of(content: Content) -> Self {
        Self { content, is_exported: false, attribute: Attribute::Plain, hides_another: false }
    }

    pub fn unset() -> Self {
        Self::of(Content::Scalar(Text::hole(ABSENT, 0)))
    }

    /// What a path has in its place that lacks it. A script that sets a variable does not count on its environment.
    fn lacking(&self) -> Self {
        let text = if self.hides_another { Text::unknown(0) } else { Text::hole(ABSENT, 0) };
        Self { content: Content::Scalar(text), ..self.clone() }
    }

    fn with_content_of(versions: &[Self], content: Content) -> Self {
        let attribute = versions[0].attribute;
        let agree = versions.iter().all(|version| version.attribute == attribute);
        let is_reference = |version: &Self| version.attribute == Attribute::Reference;
        // A child gets an unknown value where it may or may not get one.
        let is_exported = versions.iter().any(|version| version.is_exported);
        let is_doubtful = is_exported && versions.iter().any(|it| !it.is_exported && *it != Self::unset());
        Self {
            content: if !agree && versions.iter().any(is_reference) {
                Content::Scalar(Text::unknown(0))
            } else {
                content
            },
            is_exported,
            attribute: if agree && !is_doubtful { attribute } else { Attribute::Unknown },
            hides_another: versions[0].hides_another,
        }
    }
}

impl Content {
    /// A plain variable is an array with the one key 0.
    pub fn as_array(&self) -> Rc<Array> {
        match self {
            Self::Array(array) => Rc::clone(array),
            Self::Scalar(text) if text.is_only(ABSENT) => Rc::default(),
            Self::Scalar(text) => Rc::new(Array { items: [(Key::Number(0), text.clone())].into(), ..Array::default() }),
        }
    }

    fn scalar(&self) -> Option<Text> {
        if let Self::Scalar(text) = self { Some(text.clone()) } else { None }
    }
}

impl Array {
    fn item_or_absent(&self, key: &Key) -> Text {
        let is_possible = self.others.is_some();
        self.items
            .get(key)
            .cloned()
            .unwrap_or_else(|| if is_possible { Text::unknown(0) } else { Text::hole(ABSENT, 0) })
    }

    fn joined(arrays: &[Rc<Self>], join: &mut Join<'_>) -> Self {
        let others: Vec<Text> = arrays.iter().filter_map(|array| array.others.clone()).collect();
        let has_named_keys = arrays.iter().any(|array| array.has_named_keys);
        let mut items = BTreeMap::new();
        for key in arrays.iter().flat_map(|array| array.items.keys()).collect::<BTreeSet<_>>() {
            let of_array = |array: &Rc<Self>| {
                if has_named_keys {
                    array.item_or_absent(key)
                } else {
                    array.items.get(key).cloned().unwrap_or_else(|| Text::hole(ABSENT, 0))
                }
            };
            items.insert(key.clone(), join.texts(&arrays.iter().map(of_array).collect::<Vec<_>>()));
        }
        let is_short_and_open = |array: &Rc<Self>| array.others.is_some() && array.items.len() < items.len();
        Self {
            others: (!others.is_empty()).then(|| join.holes.any_of(&others)),
            has_named_keys,
            is_shifted: arrays.iter().any(|array| array.is_shifted || !has_named_keys && is_short_and_open(array)),
            items,
        }
    }

    fn widened(old: &Self, new: &Self, widening: &mut Widening<'_>) -> Self {
        let mut widened = Self { items: BTreeMap::new(), is_shifted: old.is_shifted || new.is_shifted, ..new.clone() };
        let mut others: Vec<Text> = new.others.iter().cloned().collect();
        let has_shrunk = old.items.keys().any(|key| !new.items.contains_key(key));
        for (key, text) in old.items.iter().chain(new.items.iter().filter(|(key, _)| !old.items.contains_key(key))) {
            match (old.items.contains_key(key), new.items.get(key)) {
                (true, Some(new)) if !has_shrunk => _ = widened.items.insert(key.clone(), widening.text(text, new)),
                (_, new) => others.extend([text].into_iter().chain(new).cloned()),
            }
        }
        widening.has_grown |= has_shrunk || widened.is_shifted != old.is_shifted;
        let others = (!others.is_empty()).then(|| widening.holes.any_of(&others));
        widened.others = match (&old.others, others) {
            (Some(old), Some(new)) => Some(widening.collected(old, &new)),
            (old, new) => {
                widening.has_grown |= new.is_some();
                new.or(old.clone())
            }
        };
        widened
    }
}

impl Merge for Variable {
    fn joined(versions: &[Option<&Self>], join: &mut Join<'_>) -> Option<Self> {
        let some = *versions.iter().flatten().next()?;
        let versions: Vec<Self> = versions.iter().map(|it| it.cloned().unwrap_or_else(|| some.lacking())).collect();
        let content = match versions.iter().map(|version| version.content.scalar()).collect::<Option<Vec<Text>>>() {
            Some(texts) => Content::Scalar(join.texts(&texts)),
            None => {
                let arrays: Vec<Rc<Array>> = versions.iter().map(|version| version.content.as_array()).collect();
                Content::Array(Rc::new(Array::joined(&arrays, join)))
            }
        };
        Some(Self::with_content_of(&versions, content))
    }

    fn widened(old: Option<&Self>, new: Option<&Self>, widening: &mut Widening<'_>) -> Option<Self> {
        let some = new.or(old)?;
        let versions = [old, new].map(|version| version.cloned().unwrap_or_else(|| some.lacking()));
        let content = match (&versions[0].content, &versions[1].content) {
            (Content::Scalar(old), Content::Scalar(new)) => Content::Scalar(widening.text(old, new)),
            (old, new) => Content::Array(Rc::new(Array::widened(&old.as_array(), &new.as_array(), widening))),
        };
        let widened = Self::with_content_of(&versions, content);
        widening.has_grown |=
            (widened.attribute, widened.is_exported) != (versions[0].attribute, versions[0].is_exported);
        Some(widened)
    }
}

impl Definitions {
    fn any_of(versions: &[Option<&Self>]) -> Self {
        let mut all = Vec::new();
        for function in versions.iter().flat_map(|version| version.map_or(&[None][..], |version| &version.0)) {
            if !all.contains(function) {
                all.push(function.clone());
            }
        }
        Self(all)
    }
}

impl Merge for Definitions {
    fn joined(versions: &[Option<&Self>], _: &mut Join<'_>) -> Option<Self> {
        Some(Self::any_of(versions))
    }

    fn widened(old: Option<&Self>, new: Option<&Self>, widening: &mut Widening<'_>) -> Option<Self> {
        let all = Self::any_of(&[old, new]);
        widening.has_grown |= old != Some(&all);
        Some(all)
    }
}

impl flow::State for State {
    fn joined(states: &[&Self], join: &mut Join<'_>) -> Self {
        Self {
            variables: joined_maps(&states.iter().map(|state| &state.variables).collect::<Vec<_>>(), join),
            functions: joined_maps(&states.iter().map(|state| &state.functions).collect::<Vec<_>>(), join),
            status: join.texts(&states.iter().map(|state| state.status.clone()).collect::<Vec<_>>()),
            has_failed: states[0].has_failed,
        }
    }

    fn widened(old: &Self, new: &Self, widening: &mut Widening<'_>) -> Self {
        widening.has_grown |= new.has_failed && !old.has_failed;
        Self {
            variables: widened_map(&old.variables, &new.variables, widening),
            functions: widened_map(&old.functions, &new.functions, widening),
            status: widening.collected(&old.status, &new.status),
            has_failed: old.has_failed || new.has_failed,
        }
    }

    fn completed_by(&self, later: &Self) -> Self {
        Self { variables: completed(&self.variables, &later.variables), has_failed: later.has_failed, ..self.clone() }
    }

    fn is_preferred(&self) -> bool {
        self.has_failed
    }
}
