//! The objects of a Python script, and how the heaps of several paths become one.

use std::rc::Rc;

use imbl::OrdMap;
use indexmap::{IndexMap, IndexSet};

use super::value::{Id, Value, with_plain_ones_lost};
use crate::model::Name;
use crate::script::flow;
use crate::script::merge::{
    Join, MAX_WIDENED_VARIANTS, Merge, ROUNDS_OF_COLLECTING, Widening, completed, joined_maps, widened_map,
};
use crate::script::text::{Text, is_hole};

#[derive(Clone, Default)]
pub struct State {
    pub heap: OrdMap<Id, Rc<Object>>,
    /// What a `return`, or a branch of an expression, takes along to where paths meet.
    pub result: Value,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Object {
    List(List),
    Dict(Dict),
    Record(Record),
    /// A list or a dictionary that unknown code has got hold of, and may change at any time.
    Lost,
}

#[derive(Clone, PartialEq, Eq)]
pub struct List {
    /// An item that only some paths have is a choice with `Absent`.
    pub items: Vec<Value>,
    /// The order of the items is known. Otherwise only the items are.
    pub is_ordered: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Dict {
    /// A key that is not known stands in a `Many`, since it may be any number of keys.
    pub entries: IndexMap<Value, Value>,
    /// Some key may be equal to one that is spelled otherwise, as a date may.
    pub has_open_keys: bool,
    /// The dictionary's keys stand in this order on every path.
    pub is_ordered: bool,
    pub kind: DictKind,
}

#[derive(Clone, PartialEq, Eq)]
pub enum DictKind {
    Plain,
    Set,
    /// A `defaultdict`, with what makes its values.
    WithDefault(Value),
    /// `os.environ`, which may have more than we know of.
    Environment,
}

/// Anything with named fields.
#[derive(Clone, PartialEq, Eq)]
pub struct Record {
    pub kind: ObjectKind,
    /// The fields. Those that the interpreter keeps for itself have a space in their names.
    pub fields: OrdMap<Name, Value>,
    /// Unknown code may have given the record further fields.
    pub is_open: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    /// The variables of a call, or of a block of a template.
    Scope,
    Module,
    Class,
    Instance,
    Function,
    Generator,
    /// An object of a library. Its methods stand in the library's table under this name.
    Library(&'static str),
}

impl Dict {
    pub fn new(kind: DictKind) -> Self {
        Self { entries: IndexMap::new(), has_open_keys: false, is_ordered: kind != DictKind::Set, kind }
    }

    /// Returns the entries as a sequence, with `item` made of each key and its value.
    pub fn items(&self, holes: &mut crate::script::holes::Holes, item: impl Fn(&Value, &Value) -> Value) -> Vec<Value> {
        let of_entry = |(key, value): (&Value, &Value)| match key {
            Value::Many(key) => Value::many(item(key, &Value::any_item(holes, std::slice::from_ref(value)))),
            _ if value.is_one_item() => item(key, value),
            _ => value
                .mapped(holes, &mut |_, value| if *value == Value::Absent { Value::Absent } else { item(key, value) }),
        };
        self.entries.iter().map(of_entry).collect()
    }
}

/// Returns whether the key is equal only to one that is spelled the same.
pub fn is_plain_key(key: &Value) -> bool {
    match key {
        Value::Text(text) => !text.iter().any(|character| is_hole(character.value)),
        Value::Tuple(items) => items.iter().all(is_plain_key),
        other => matches!(other, Value::None | Value::Bool(_) | Value::Int(_) | Value::Object(_)),
    }
}

fn joined_values(values: &[Value], join: &mut Join<'_>) -> Value {
    if values.iter().all(|value| *value == values[0]) {
        return values[0].clone();
    }
    let branches = join.by_branch(values, Value::narrowed);
    Value::one_of(join.holes, join.fork, branches)
}

/// Joins lists item by item. On each path the sequence is then what it was, with absent items at its end.
fn joined_items(lists: &[&[Value]], join: &mut Join<'_>) -> Vec<Value> {
    let at =
        |index: usize| lists.iter().map(|items| items.get(index).cloned().unwrap_or(Value::Absent)).collect::<Vec<_>>();
    (0..lists.iter().map(|items| items.len()).max().unwrap_or(0)).map(|index| joined_values(&at(index), join)).collect()
}

fn widened_value(old: &Value, new: &Value, widening: &mut Widening<'_>) -> Value {
    match (old, new) {
        _ if old == new => old.clone(),
        (Value::Text(old), Value::Text(new)) => Value::Text(widening.text(old, new)),
        (Value::Tuple(old), Value::Tuple(new)) if widening.round < 2 * ROUNDS_OF_COLLECTING => {
            Value::tuple(widened_items(old, new, widening))
        }
        _ => {
            let [old, new] = [old, new].map(|value| {
                let mut cases = IndexSet::new();
                value.add_cases(widening.holes, &mut cases);
                cases
            });
            widened_cases(old, new, widening)
        }
    }
}

fn widened_cases(mut cases: IndexSet<Value>, new: IndexSet<Value>, widening: &mut Widening<'_>) -> Value {
    let is_open = cases.contains(&Value::Unknown);
    let mut gives_up = false;
    for case in new.into_iter().filter(|case| !cases.contains(case)).collect::<Vec<_>>() {
        let shape = shape_of(&case, widening.loop_number);
        let mut objects = Vec::new();
        case.objects(&mut objects);
        if objects.is_empty() && is_open && !matches!(case, Value::Absent | Value::Unmodelled(_)) {
            with_plain_ones_lost(widening.holes, vec![case]);
            continue;
        }
        if !objects.is_empty() && cases.iter().any(|known| shape_of(known, widening.loop_number) == shape) {
            widening.has_new_sample = true;
        } else {
            // A number or a date that differs from one turn to the next would go on to give new ones.
            let is_like = |known: &Value| std::mem::discriminant(known) == std::mem::discriminant(&case);
            let counts =
                matches!(case, Value::Int(_) | Value::Time { .. } | Value::Delta { .. }) && cases.iter().any(is_like);
            gives_up |= counts || widening.round >= ROUNDS_OF_COLLECTING;
            widening.has_grown = true;
        }
        cases.insert(case);
    }
    let cases: Vec<Value> = cases.into_iter().collect();
    let is_too_much = gives_up || widening.round > 0 && cases.len() > 4 * MAX_WIDENED_VARIANTS;
    let cases = if is_too_much { with_plain_ones_lost(widening.holes, cases) } else { cases };
    Value::any_case(widening.holes, cases)
}

/// The value without the identity of the objects that the loop has made. Those from one place count as one kind.
fn shape_of(value: &Value, loop_number: u32) -> Value {
    let inner = |value: &Value| shape_of(value, loop_number);
    match value {
        Value::Object(id) if id.number > loop_number => Value::Object(Id { number: 0, ..*id }),
        Value::Tuple(items) | Value::Either(_, items) => Value::tuple(items.iter().map(inner)),
        Value::Method(pair) => Value::method(inner(&pair.0), inner(&pair.1)),
        Value::Object(_) => value.clone(),
        _ => Value::Unknown,
    }
}

/// Widens a list. What both start with stays, and the rest becomes any number of items like theirs.
fn widened_items(old: &[Value], new: &[Value], widening: &mut Widening<'_>) -> Vec<Value> {
    if old.len() == new.len() && old.iter().chain(new).all(Value::is_one_item) {
        return old.iter().zip(new).map(|(old, new)| widened_value(old, new, widening)).collect();
    }
    let is_shared = |(old, new): &(&Value, &Value)| old == new && !matches!(old, Value::Many(_));
    let shared = old.iter().zip(new).take_while(is_shared).count();
    widening.has_grown |= !matches!(old[shared..], [Value::Many(_)]);
    let [old_cases, new_cases] = [old, new].map(|items| Value::item_cases(widening.holes, &items[shared..]));
    let rest = match widened_cases(old_cases, new_cases, widening) {
        Value::Absent => Value::Unknown,
        sample => sample,
    };
    old[..shared].iter().cloned().chain([Value::many(rest)]).collect()
}

fn widened_dict(old: &Dict, new: &Dict, widening: &mut Widening<'_>) -> Dict {
    let mut dict = Dict {
        has_open_keys: old.has_open_keys || new.has_open_keys,
        is_ordered: old.is_ordered && new.is_ordered,
        ..old.clone()
    };
    let open_key = Value::many(Value::Unknown);
    for key in old.entries.keys().chain(new.entries.keys().filter(|key| !old.entries.contains_key(*key))) {
        let is_too_late = !old.entries.contains_key(key) && widening.round >= ROUNDS_OF_COLLECTING;
        let kept_key = if is_too_late { &open_key } else { key };
        dict.has_open_keys |= is_too_late;
        let [before, after] =
            [dict.entries.get(kept_key), new.entries.get(key)].map(|it| it.cloned().unwrap_or(Value::Absent));
        dict.entries.insert(kept_key.clone(), widened_value(&before, &after, widening));
    }
    dict
}

impl Merge for Value {
    fn joined(versions: &[Option<&Self>], join: &mut Join<'_>) -> Option<Self> {
        Some(joined_values(&versions.iter().map(|it| it.cloned().unwrap_or(Self::Absent)).collect::<Vec<_>>(), join))
    }

    fn widened(old: Option<&Self>, new: Option<&Self>, widening: &mut Widening<'_>) -> Option<Self> {
        Some(widened_value(old.unwrap_or(&Self::Absent), new.unwrap_or(&Self::Absent), widening))
    }
}

impl Merge for Rc<Object> {
    fn joined(versions: &[Option<&Self>], join: &mut Join<'_>) -> Option<Self> {
        // Nothing refers to an object on a path that has not made it, so any version will do there.
        let some = *versions.iter().flatten().next()?;
        let objects: Vec<&Self> = versions.iter().map(|version| version.unwrap_or(some)).collect();
        if objects.iter().all(|object| Rc::ptr_eq(object, some)) {
            return Some(Rc::clone(some));
        }
        let lists: Vec<&List> =
            objects.iter().filter_map(|it| if let Object::List(list) = &***it { Some(list) } else { None }).collect();
        let dicts: Vec<&Dict> =
            objects.iter().filter_map(|it| if let Object::Dict(dict) = &***it { Some(dict) } else { None }).collect();
        let records: Vec<&Record> = objects
            .iter()
            .filter_map(|it| if let Object::Record(record) = &***it { Some(record) } else { None })
            .collect();
        Some(Rc::new(if lists.len() == objects.len() {
            let items = joined_items(&lists.iter().map(|list| &list.items[..]).collect::<Vec<_>>(), join);
            Object::List(List { items, is_ordered: lists.iter().all(|list| list.is_ordered) })
        } else if dicts.len() == objects.len() {
            let mut joined =
                Dict { has_open_keys: dicts.iter().any(|dict| dict.has_open_keys), ..Dict::new(dicts[0].kind.clone()) };
            for key in dicts.iter().flat_map(|dict| dict.entries.keys()) {
                if !joined.entries.contains_key(key) {
                    let versions: Vec<Option<&Value>> = dicts.iter().map(|dict| dict.entries.get(key)).collect();
                    joined.entries.extend(Value::joined(&versions, join).map(|value| (key.clone(), value)));
                }
            }
            let agrees = |dict: &&Dict| dict.entries.keys().map(|key| joined.entries.get_index_of(key)).is_sorted();
            joined.is_ordered = dicts.iter().all(|dict| dict.is_ordered && agrees(dict));
            Object::Dict(joined)
        } else if records.len() == objects.len() {
            let fields = joined_maps(&records.iter().map(|record| &record.fields).collect::<Vec<_>>(), join);
            Object::Record(Record {
                kind: records[0].kind,
                fields,
                is_open: records.iter().any(|record| record.is_open),
            })
        } else {
            Object::Lost
        }))
    }

    fn widened(old: Option<&Self>, new: Option<&Self>, widening: &mut Widening<'_>) -> Option<Self> {
        let (Some(old), Some(new)) = (old, new) else { return new.or(old).cloned() };
        Some(Rc::new(match (&**old, &**new) {
            (Object::List(old), Object::List(new)) => {
                widening.has_grown |= old.is_ordered && !new.is_ordered;
                let items = if old.items == new.items {
                    old.items.clone()
                } else {
                    widened_items(&old.items, &new.items, widening)
                };
                Object::List(List { items, is_ordered: old.is_ordered && new.is_ordered })
            }
            (Object::Dict(old), Object::Dict(new)) => Object::Dict(widened_dict(old, new, widening)),
            (Object::Record(old), Object::Record(new)) => {
                widening.has_grown |= new.is_open && !old.is_open;
                let fields = widened_map(&old.fields, &new.fields, widening);
                Object::Record(Record { kind: old.kind, fields, is_open: old.is_open || new.is_open })
            }
            (old, _) => {
                widening.has_grown |= *old != Object::Lost;
                Object::Lost
            }
        }))
    }
}

impl flow::State for State {
    fn joined(states: &[&Self], join: &mut Join<'_>) -> Self {
        Self {
            heap: joined_maps(&states.iter().map(|state| &state.heap).collect::<Vec<_>>(), join),
            result: joined_values(&states.iter().map(|state| state.result.clone()).collect::<Vec<_>>(), join),
        }
    }

    fn widened(old: &Self, new: &Self, widening: &mut Widening<'_>) -> Self {
        Self { heap: widened_map(&old.heap, &new.heap, widening), result: Value::Unknown }
    }

    fn completed_by(&self, later: &Self) -> Self {
        Self { heap: completed(&self.heap, &later.heap), result: Value::Unknown }
    }
}

/// The text of a field that the interpreter keeps for itself.
pub fn text_in(value: Value) -> Text {
    if let Value::Text(text) = value { text } else { Text::unknown(0) }
}
