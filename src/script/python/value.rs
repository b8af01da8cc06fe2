//! The values of Python, which Jinja has too. What can change lives on the heap, and a value only refers to it.

use std::rc::Rc;

use indexmap::IndexSet;

use crate::model::Name;
use crate::script::fork::{Fork, MAX_BRANCHES, Outcome};
use crate::script::holes::Holes;
use crate::script::text::{Location, Text};
use crate::script::time::Time;

/// The most cases that one value may have, counted through all its choices. Past this it loses its ties to conditions.
const MAX_CASES: usize = 256;

/// The identity of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub number: u32,
    /// The place at which the object was made.
    pub site: Location,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Value {
    #[default]
    Unknown,
    /// Something from outside the project, by its dotted name. A `?` in that stands for the result of a call.
    Unmodelled(Name),
    /// No value at all: a name that is not bound, an item that is not there, or what a call that fails gives.
    Absent,
    /// A name that a template is not given.
    Undefined(Name),
    None,
    Bool(bool),
    Int(i64),
    /// A float, or a field of a date. It can be printed, and not calculated with.
    Number(Text),
    Text(Text),
    Time {
        time: Time,
        is_date: bool,
    },
    Delta {
        months: i64,
        seconds: i64,
    },
    Tuple(Rc<[Value]>),
    Object(Id),
    /// A receiver, and the function that it is the first argument of.
    Method(Rc<(Value, Value)>),
    /// A value for each branch of a fork.
    Either(Fork, Rc<[Value]>),
    /// Any number of values like this one. It occurs only among the items of a sequence.
    Many(Rc<Value>),
}

impl Value {
    pub fn of(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn unmodelled(path: &str) -> Self {
        Self::Unmodelled(Name::from(path))
    }

    pub fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::Tuple(items.into_iter().collect())
    }

    pub fn method(receiver: Self, function: Self) -> Self {
        Self::Method(Rc::new((receiver, function)))
    }

    pub fn many(sample: Self) -> Self {
        if sample == Self::Absent { sample } else { Self::Many(Rc::new(sample)) }
    }

    pub fn of_outcome(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Certain(holds) => Self::Bool(*holds),
            Outcome::Unknown => Self::Unknown,
            Outcome::ByBranch(fork, outcomes) => Self::Either(*fork, outcomes.iter().map(Self::of_outcome).collect()),
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown | Self::Unmodelled(_) | Self::Undefined(_))
    }

    /// The text, if it is one and has no hole.
    pub fn known(&self) -> Option<String> {
        if let Self::Text(text) = self { text.known() } else { None }
    }

    /// Returns whether any of its cases passes a test.
    pub fn may_be(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        if let Self::Either(_, values) = self { values.iter().any(|value| value.may_be(test)) } else { test(self) }
    }

    /// Returns whether it is exactly one item, wherever it stands in a sequence.
    pub fn is_one_item(&self) -> bool {
        !self.may_be(&|case| matches!(case, Self::Absent | Self::Many(_)))
    }

    pub fn case_count(&self) -> usize {
        match self {
            Self::Either(_, values) => values.iter().map(Self::case_count).sum(),
            Self::Many(sample) => sample.case_count(),
            _ => 1,
        }
    }

    /// How many tuples and methods lie within each other.
    pub fn depth(&self) -> usize {
        match self {
            Self::Tuple(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Either(_, values) => values.iter().map(Self::depth).max().unwrap_or(0),
            Self::Many(sample) => sample.depth(),
            Self::Method(pair) => 1 + pair.0.depth().max(pair.1.depth()),
            _ => 0,
        }
    }

    /// Adds the objects that the value refers to directly.
    pub fn objects(&self, found: &mut Vec<Id>) {
        match self {
            Self::Object(id) => found.push(*id),
            Self::Tuple(values) | Self::Either(_, values) => {
                for value in values.iter() {
                    value.objects(found);
                }
            }
            Self::Many(sample) => sample.objects(found),
            Self::Method(pair) => {
                for value in [&pair.0, &pair.1] {
                    value.objects(found);
                }
            }
            _ => {}
        }
    }

    /// Joins a value for each branch of a fork into one value.
    pub fn one_of(holes: &mut Holes, fork: Fork, values: Vec<Self>) -> Self {
        if values.iter().all(|value| *value == values[0]) {
            return values.into_iter().next().unwrap_or(Self::Absent);
        }
        let text = |value: &Self| if let Self::Text(text) = value { Some(text.clone()) } else { None };
        if let Some(texts) = values.iter().map(text).collect::<Option<Vec<Text>>>() {
            return Self::Text(holes.one_of(fork, &texts));
        }
        if values.iter().map(Self::case_count).sum::<usize>() > MAX_CASES
            && values.iter().any(|it| matches!(it, Self::Either(..)))
        {
            return Self::any_of(holes, &values);
        }
        Self::Either(fork, values.into())
    }

    /// Returns a value that is one of these, by a condition that nothing else depends on.
    pub fn any_of(holes: &mut Holes, values: &[Self]) -> Self {
        let mut cases = IndexSet::new();
        for value in values {
            value.add_cases(holes, &mut cases);
        }
        Self::any_case(holes, cases.into_iter().collect())
    }

    /// Joins values that are distinct and hold no choice. Where they are many, only those with an identity are kept
    /// apart.
    pub fn any_case(holes: &mut Holes, mut cases: Vec<Self>) -> Self {
        if cases.len() > MAX_BRANCHES {
            let is_repeated = cases.iter().any(|case| matches!(case, Self::Many(_)));
            cases = with_plain_ones_lost(holes, cases);
            if is_repeated {
                cases.push(Self::many(Self::Unknown));
            }
        }
        while cases.len() > 1 {
            let mut group = |cases: &[Self]| {
                let fork = holes.forks.add(cases.len());
                if cases.iter().any(|case| matches!(case, Self::Either(..))) {
                    Self::Either(fork, cases.into())
                } else {
                    Self::one_of(holes, fork, cases.to_vec())
                }
            };
            cases = cases.chunks(MAX_BRANCHES).map(&mut group).collect();
        }
        cases.pop().unwrap_or(Self::Absent)
    }

    /// Adds each case that the value can be on the present path.
    pub fn add_cases(&self, holes: &Holes, cases: &mut IndexSet<Self>) {
        match self {
            Self::Either(fork, values) => {
                for branch in holes.forks.possible_branches(*fork) {
                    values[branch].add_cases(holes, cases);
                }
            }
            Self::Text(text) if holes.first_choice(text).is_some() => match holes.variants(text) {
                Some(variants) => cases.extend(variants.into_iter().map(|variant| Self::Text(variant.text))),
                None => _ = cases.insert(self.clone()),
            },
            plain => _ = cases.insert(plain.clone()),
        }
    }

    /// Returns a value that is any one of the items of a sequence.
    pub fn any_item(holes: &mut Holes, items: &[Self]) -> Self {
        let cases = Self::item_cases(holes, items);
        Self::any_case(holes, cases.into_iter().collect())
    }

    pub fn item_cases(holes: &Holes, items: &[Self]) -> IndexSet<Self> {
        let mut found = IndexSet::new();
        let mut cases = IndexSet::new();
        for item in items {
            item.add_cases(holes, &mut found);
        }
        for case in found {
            match case {
                Self::Absent => {}
                Self::Many(sample) => cases.extend(Self::item_cases(holes, std::slice::from_ref(&sample))),
                plain => _ = cases.insert(plain),
            }
        }
        cases
    }

    /// Returns the value without the branches that the present path cannot have taken.
    pub fn narrowed(holes: &mut Holes, value: &Self) -> Self {
        match value {
            _ if holes.forks.ruled_out.is_empty() => value.clone(),
            Self::Text(text) => Self::Text(holes.narrowed(text)),
            Self::Either(..) => value.mapped(holes, &mut Self::narrowed),
            _ => value.clone(),
        }
    }

    /// Applies `change` to each of its cases.
    pub fn mapped(&self, holes: &mut Holes, change: &mut dyn FnMut(&mut Holes, &Self) -> Self) -> Self {
        let Self::Either(fork, values) = self else { return change(holes, self) };
        let changed = holes.for_each_branch(*fork, |holes, branch| values[branch].mapped(holes, change));
        if changed[..] == values[..] { self.clone() } else { Self::one_of(holes, *fork, changed) }
    }

    /// Returns the value with `other` in each case in which it is absent.
    pub fn or_else(&self, holes: &mut Holes, other: &Self) -> Self {
        self.mapped(holes, &mut |_, case| if *case == Self::Absent { other.clone() } else { case.clone() })
    }
}

/// Keeps the values that refer to an object, since a change through them must still reach it. One unknown value takes
/// the place of the others.
pub fn with_plain_ones_lost(holes: &mut Holes, cases: Vec<Value>) -> Vec<Value> {
    let mut kept = vec![Value::Unknown];
    for case in cases {
        let mut objects = Vec::new();
        case.objects(&mut objects);
        match &case {
            Value::Text(text) => _ = holes.lost(text),
            Value::Absent | Value::Unmodelled(_) => kept.push(case),
            _ if !objects.is_empty() => kept.push(case),
            _ => {}
        }
    }
    kept
}
