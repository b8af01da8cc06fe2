//! The items of texts, tuples, lists, dictionaries and sets.

use super::Interpreter;
use super::classes::FIELDS;
use super::heap::{Dict, DictKind, List, Object, ObjectKind, is_plain_key};
use super::objects::MAX_ITEMS;
use super::parameters::Arguments;
use super::value::{Id, Value};
use crate::script::flow::Going;
use crate::script::fork::Outcome;
use crate::script::text::{Location, Text, UNSET};

fn ordered(items: Vec<Value>) -> List {
    List { items, is_ordered: true }
}

impl Interpreter<'_, '_> {
    /// What a loop over the value gets.
    pub(super) fn sequence(&mut self, value: &Value, location: Location) -> Going<List> {
        let has_forms = matches!(value, Value::Text(text) if self.reader.holes.first_choice(text).is_some());
        if !has_forms && !matches!(value, Value::Either(..)) {
            let mut list = self.sequence_of_case(value, location)?;
            self.reader.budget.copy(list.items.len() * 10);
            if list.items.iter().any(|item| !item.is_one_item()) {
                list.items =
                    list.items.iter().map(|item| self.narrowed(item)).filter(|item| *item != Value::Absent).collect();
            }
            return Ok(list);
        }
        // The paths fill one list, and joining them gives each item its condition.
        let all = self.allocate(Object::List(ordered(Vec::new())), location);
        self.by_variant(value, &mut |python, case| {
            let list = python.sequence(case, location)?;
            python.set_items(all, list.items, list.is_ordered);
            Ok(Value::None)
        })?;
        let list = self.sequence(&Value::Object(all), location);
        self.state.heap.remove(&all);
        list
    }

    fn sequence_of_case(&mut self, value: &Value, location: Location) -> Going<List> {
        match (value, self.object(value).as_deref()) {
            (Value::Tuple(items), _) => return Ok(ordered(items.to_vec())),
            (Value::Text(text), _) if self.reader.holes.has_fixed_width(text) => {
                return Ok(ordered(text.chunks(1).map(|character| Value::Text(character.into())).collect()));
            }
            (Value::None | Value::Int(_) | Value::Bool(_), _) if self.reader.branch > 0 => return self.raise(),
            (_, Some(Object::List(list))) => return Ok(list.clone()),
            (_, Some(Object::Dict(dict))) if dict.kind != DictKind::Environment => {
                let items = dict.items(&mut self.reader.holes, |key, _| key.clone());
                return Ok(List { is_ordered: dict.is_ordered || items.len() < 2, items });
            }
            (Value::Object(id), Some(Object::Record(record))) => {
                let inner = match (record.kind, self.style_of(value).as_deref()) {
                    (ObjectKind::Generator, _) => {
                        let rest = self.rest_of(*id, location)?;
                        let list = self.sequence(&rest, location)?;
                        let none = self.new_list(Vec::new(), location);
                        self.set_field(*id, "rest ", none);
                        return Ok(list);
                    }
                    (ObjectKind::Class, Some("enum")) => Some(self.field(*id, FIELDS)),
                    (ObjectKind::Instance, Some("tuple")) => self.as_tuple(value),
                    (ObjectKind::Library(kind), _) if super::library::has(&format!("{kind}.__iter__")) => {
                        Some(self.call_method(value, "__iter__", Arguments::of([], location))?)
                    }
                    _ => self
                        .special_method(value, "__iter__")
                        .map(|method| self.call(&method, Arguments::of([], location)))
                        .transpose()?,
                };
                match inner.filter(|inner| inner != value) {
                    Some(inner) => return self.sequence(&inner, location),
                    None => self.forget(value),
                }
            }
            _ => {}
        }
        self.may_raise();
        Ok(ordered(vec![Value::many(Value::Unknown)]))
    }

    /// The fields of a named tuple or of a dataclass.
    pub(super) fn as_tuple(&mut self, value: &Value) -> Option<Value> {
        let names = self.field_names(value)?;
        let id = self.as_kind(value, ObjectKind::Instance)?;
        Some(Value::tuple(names.iter().map(|name| self.field(id, name))))
    }

    pub(super) fn call_method(&mut self, owner: &Value, name: &str, arguments: Arguments) -> Going<Value> {
        let method = self.attribute(owner, name.into(), arguments.location)?;
        let method = self.present(method)?;
        self.call(&method, arguments)
    }

    /// `owner[key]`, which is `Absent` where there is no such item.
    pub(super) fn item(&mut self, owner: &Value, key: &Value, location: Location) -> Going<Value> {
        self.by_case(owner, &mut |python, owner| {
            python.by_variant(key, &mut |python, key| python.item_of_case(owner, key, location))
        })
    }

    fn item_of_case(&mut self, owner: &Value, key: &Value, location: Location) -> Going<Value> {
        if let Some(bounds) = self.as_kind(key, ObjectKind::Library("slice")) {
            return self.slice(owner, bounds, location);
        }
        Ok(match (owner, self.object(owner).as_deref(), key) {
            (Value::Text(text), _, Value::Int(index)) => self.by_variant(owner, &mut |python, owner| {
                let Value::Text(text) = owner else { return Ok(Value::Text(text.clone())) };
                let at = if *index < 0 { text.len() as i64 + index } else { *index };
                let counted = if *index < 0 { text.get(at.max(0) as usize..) } else { text.get(..=at as usize) };
                Ok(match usize::try_from(at).ok().and_then(|at| text.get(at..=at)) {
                    _ if !python.reader.holes.has_fixed_width(counted.unwrap_or(text)) => {
                        Value::Text(Text::unknown(location))
                    }
                    character => character.map_or(Value::Absent, |character| Value::Text(character.into())),
                })
            })?,
            (Value::Tuple(_), ..) | (_, Some(Object::List(_)), _) => {
                let list = self.sequence(owner, location)?;
                self.item_at(&list, key)
            }
            (Value::Object(id), Some(Object::Dict(dict)), _) => {
                let found = self.entry(dict, key);
                return self.by_case(&found, &mut |python, found| match (found, &dict.kind) {
                    (Value::Absent, DictKind::WithDefault(factory)) => {
                        let made = python.call(factory, Arguments::of([], location))?;
                        python.store(*id, key, made.clone());
                        Ok(made)
                    }
                    (Value::Absent, DictKind::Environment) => {
                        python.may_raise();
                        Ok(Value::Text(Text::hole(UNSET, location)))
                    }
                    _ => Ok(found.clone()),
                });
            }
            (Value::None | Value::Absent, ..) => Value::Absent,
            (Value::Undefined(_), ..) => owner.clone(),
            _ => return self.item_of_other(owner, key, location),
        })
    }

    fn item_of_other(&mut self, owner: &Value, key: &Value, location: Location) -> Going<Value> {
        if let Some(method) = self.special_method(owner, "__getitem__") {
            return self.call(&method, Arguments::of([key.clone()], location));
        }
        match (self.kind_of(owner), self.style_of(owner).as_deref(), key.known()) {
            (Some(ObjectKind::Library(_)), ..) => {
                self.call_method(owner, "__getitem__", Arguments::of([key.clone()], location))
            }
            (Some(ObjectKind::Instance), Some("tuple"), _) => {
                let tuple = self.as_tuple(owner).unwrap_or_default();
                self.item(&tuple, key, location)
            }
            (Some(ObjectKind::Class), Some("enum"), Some(name)) => self.attribute(owner, name.into(), location),
            (Some(ObjectKind::Class), Some("enum"), None) => {
                let members = self.sequence(owner, location)?.items;
                Ok(self.any_item_or_absent(&members))
            }
            // A class with a subscript, as in `Base[int]`, is still that class.
            (Some(ObjectKind::Class), ..) => Ok(owner.clone()),
            _ => {
                self.may_raise();
                Ok(match owner {
                    Value::Unmodelled(path) if path.starts_with("typing.") => owner.clone(),
                    Value::Unmodelled(path) => super::unmodelled::result_of(*path),
                    _ => Value::Unknown,
                })
            }
        }
    }

    pub(super) fn item_at(&mut self, list: &List, index: &Value) -> Value {
        let index = match index {
            Value::Int(index) if list.is_ordered || list.items.len() < 2 => index,
            _ => return self.any_item_or_absent(&list.items),
        };
        let mut items = list.items.clone();
        if *index < 0 {
            items.reverse();
        }
        let at = if *index < 0 { -(index + 1) } else { *index } as usize;
        let certain = items.iter().take_while(|item| item.is_one_item()).count();
        match items.get(at) {
            Some(item) if at < certain => self.narrowed(item),
            None if certain == items.len() => Value::Absent,
            Some(last)
                if at == certain && at + 1 == items.len() && !last.may_be(&|case| matches!(case, Value::Many(_))) =>
            {
                last.clone()
            }
            _ => self.any_item_or_absent(&items[certain..]),
        }
    }

    /// What a dictionary holds under a key that has no choices.
    pub(super) fn entry(&mut self, dict: &Dict, key: &Value) -> Value {
        let key = &self.as_key(key);
        let own = dict
            .entries
            .get(key)
            .filter(|_| !matches!(key, Value::Many(_)))
            .map_or(Value::Absent, |value| self.narrowed(value));
        if own.is_one_item() || is_plain_key(key) && !dict.has_open_keys {
            return own;
        }
        let others: Vec<Value> =
            self.entries_that_may_be(dict, key).iter().map(|other| dict.entries[other].clone()).collect();
        let any = self.any_item_or_absent(&others);
        own.or_else(&mut self.reader.holes, &any)
    }

    /// Turns a value into a key. One that is not known exactly stands for any number of keys.
    fn as_key(&mut self, key: &Value) -> Value {
        match key {
            Value::Text(text) if text.has_unknown() || self.reader.holes.first_choice(text).is_some() => {
                Value::many(key.clone())
            }
            Value::Text(_) | Value::Time { .. } | Value::Number(_) => key.clone(),
            Value::Tuple(items) if items.iter().all(|item| self.as_key(item) == *item) => key.clone(),
            Value::Object(_)
                if self.special_method(key, "__eq__").is_some()
                    || self.field_names(key).is_some()
                    || self.kind_of(key) == Some(ObjectKind::Library("Path")) =>
            {
                Value::many(key.clone())
            }
            _ if is_plain_key(key) => key.clone(),
            _ => Value::many(key.clone()),
        }
    }

    /// The keys that are spelled otherwise, and may be equal to this one all the same.
    fn entries_that_may_be(&mut self, dict: &Dict, key: &Value) -> Vec<Value> {
        self.reader.budget.copy(dict.entries.len() * 100);
        let sample = |key: &Value| if let Value::Many(sample) = key { Value::clone(sample) } else { key.clone() };
        let may_be = |other: &&Value| {
            let is_same = *other == key && !matches!(key, Value::Many(_));
            !is_same && self.are_equal(&sample(other), &sample(key)) != Outcome::Certain(false)
        };
        dict.entries.keys().filter(may_be).cloned().collect()
    }

    /// Stores a value under a key that has no choices. An `Absent` value deletes the entry.
    pub(super) fn store(&mut self, id: Id, key: &Value, value: Value) {
        if let Some(record) = self.views.get(&id).copied() {
            match key.known() {
                Some(name) => self.set_field(record, &name, value.clone()),
                None => self.forget_fields(record),
            }
        }
        if let Some(name) = key.known()
            && let Value::Text(text) = &value
        {
            self.reader.note_value_of(&name, text);
        }
        let key = self.as_key(key);
        let mut changes = Vec::new();
        let object = self.object(&Value::Object(id));
        let Some(Object::Dict(dict)) =
            object.as_deref().filter(|it| !matches!(it, Object::Dict(dict) if dict.entries.len() >= MAX_ITEMS))
        else {
            for value in &[Value::Object(id), value] {
                self.forget(value);
            }
            return;
        };
        if dict.has_open_keys || !is_plain_key(&key) {
            for other in self.entries_that_may_be(dict, &key) {
                changes.push((
                    other.clone(),
                    Value::any_of(&mut self.reader.holes, &[dict.entries[&other].clone(), value.clone()]),
                ));
            }
        }
        if !changes.iter().any(|(other, _)| *other == key) {
            changes.push((key, value));
        }
        drop(object);
        let Some(Object::Dict(dict)) = self.object_mut(id) else { return };
        for (key, value) in changes {
            dict.has_open_keys |= !is_plain_key(&key);
            // On the paths that lack the key so far, it now comes after all the others.
            if let Some((place, _, old)) = dict.entries.get_full(&key) {
                dict.is_ordered &= old.is_one_item() || place + 1 == dict.entries.len();
            }
            if value == Value::Absent {
                dict.entries.shift_remove(&key)
            } else {
                dict.entries.insert(key, value)
            };
        }
    }

    /// Sets an item. An `Absent` value deletes it.
    pub(super) fn set_item(&mut self, owner: &Value, key: &Value, value: Value, location: Location) -> Going {
        let set = &mut |python: &mut Self, owner: &Value| {
            let is_dict = matches!(python.object(owner).as_deref(), Some(Object::Dict(_)));
            python.by_variant(key, &mut |python, key| {
                match (owner, python.special_method(owner, "__setitem__")) {
                    (Value::Object(id), _) if is_dict => python.store(*id, key, value.clone()),
                    (Value::Object(id), _) if python.kind_of(owner).is_none() => {
                        python.set_list_item(*id, key, &value, location)?;
                    }
                    (_, Some(method)) if value != Value::Absent => {
                        _ = python.call(&method, Arguments::of([key.clone(), value.clone()], location))?;
                    }
                    _ => {
                        for value in [owner, &value] {
                            python.forget(value);
                        }
                    }
                }
                Ok(Value::None)
            })
        };
        self.by_case(owner, set).map(|_| ())
    }

    fn set_list_item(&mut self, id: Id, index: &Value, value: &Value, location: Location) -> Going {
        let List { mut items, is_ordered } = self.sequence(&Value::Object(id), location)?;
        let is_exact = is_ordered && items.iter().all(Value::is_one_item);
        let is_slice = self.kind_of(index) == Some(ObjectKind::Library("slice"));
        match index {
            Value::Int(index) if is_exact => {
                let at = if *index < 0 { items.len() as i64 + index } else { *index };
                let Some(item) = usize::try_from(at).ok().and_then(|at| items.get_mut(at)) else {
                    return self.present(Value::Absent).map(|_| ());
                };
                *item = value.clone();
            }
            _ => {
                items.extend(if is_slice && *value != Value::Absent {
                    self.sequence(value, location)?.items
                } else {
                    vec![value.clone()]
                });
                items = vec![Value::many(self.any_item(&items))];
            }
        }
        self.set_items(id, items, true);
        Ok(())
    }

    fn slice(&mut self, owner: &Value, bounds: Id, location: Location) -> Going<Value> {
        let bound = |name: &str| match self.field(bounds, name) {
            Value::None => Some(None),
            Value::Int(number) => Some(Some(number)),
            _ => None,
        };
        let bounds = bound("start")
            .zip(bound("stop"))
            .zip(bound("step").map(|step| step.unwrap_or(1)).filter(|step| *step != 0));
        if let Value::Text(text) = owner {
            return Ok(Value::Text(self.reader.holes.map(text, &mut |holes, text| {
                let part = bounds.filter(|((start, stop), step)| {
                    let counted = |bound: &Option<i64>| match *bound {
                        None => &text[..0],
                        Some(from_start @ 0..) => &text[..text.len().min(from_start as usize)],
                        Some(from_end) => &text[text.len().saturating_sub(from_end.unsigned_abs() as usize)..],
                    };
                    let is_mixed = start.is_some_and(|it| it < 0) && stop.is_some_and(|it| it >= 0);
                    [start, stop].into_iter().all(|bound| holes.has_fixed_width(counted(bound)))
                        && (*step == 1 && !is_mixed || holes.has_fixed_width(text))
                });
                part.map_or_else(|| holes.lost(text), |(range, step)| sliced(text, range, step).into_iter().collect())
            })));
        }
        if !matches!(owner, Value::Tuple(_)) && !matches!(self.object(owner).as_deref(), Some(Object::List(_))) {
            return Ok(if *owner == Value::None { Value::Absent } else { Value::Unknown });
        }
        let List { items, is_ordered } = self.sequence(owner, location)?;
        let certain = items.iter().take_while(|item| is_ordered && item.is_one_item()).count() as i64;
        let items = match bounds {
            Some((range, step)) if certain == items.len() as i64 => sliced(&items, range, step),
            Some((range @ (None | Some(0..), None | Some(0..)), 1))
                if range.0.max(range.1).unwrap_or(0) <= certain && is_ordered =>
            {
                sliced(&items, range, 1)
            }
            _ => vec![Value::many(self.any_item(&items))],
        };
        Ok(if matches!(owner, Value::Tuple(_)) { self.new_tuple(items) } else { self.new_list(items, location) })
    }
}

fn sliced<T: Clone>(items: &[T], (start, stop): (Option<i64>, Option<i64>), step: i64) -> Vec<T> {
    let size = items.len() as i64;
    let (lowest, highest) = if step > 0 { (0, size) } else { (-1, size - 1) };
    let at = |bound: i64| if bound < 0 { size + bound } else { bound }.clamp(lowest, highest);
    let (start, stop) = if step > 0 {
        (start.map_or(lowest, at), stop.map_or(highest, at))
    } else {
        (start.map_or(highest, at), stop.map_or(lowest, at))
    };
    let indices = std::iter::successors(Some(start), |index| index.checked_add(step));
    indices
        .take_while(|index| (stop - index).signum() == step.signum())
        .map(|index| items[index as usize].clone())
        .collect()
}
