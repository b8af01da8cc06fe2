//! Making, reading and changing the objects on the heap.

use std::rc::Rc;

use super::Interpreter;
use super::heap::{Dict, DictKind, List, Object, ObjectKind, Record};
use super::value::{Id, Value};
use crate::model::Name;
use crate::script::text::Location;

/// The most items of one list or dictionary that are kept. A longer one has unknown items.
pub const MAX_ITEMS: usize = 20_000;
/// How deep tuples may nest. A loop could otherwise pile them up without end.
const MAX_TUPLE_DEPTH: usize = 6;

pub fn record<'a>(kind: ObjectKind, fields: impl IntoIterator<Item = (&'a str, Value)>) -> Object {
    let fields = fields.into_iter().map(|(name, value)| (Name::from(name), value)).collect();
    Object::Record(Record { kind, fields, is_open: false })
}

impl Interpreter<'_, '_> {
    pub(super) fn allocate(&mut self, object: Object, site: Location) -> Id {
        self.reader.budget.step();
        let id = Id { number: self.reader.next_number(), site };
        self.state.heap.insert(id, Rc::new(object));
        id
    }

    pub(super) fn new_object(&mut self, object: Object, site: Location) -> Value {
        Value::Object(self.allocate(object, site))
    }

    pub(super) fn new_list(&mut self, items: Vec<Value>, site: Location) -> Value {
        self.new_sequence(List { items, is_ordered: true }, site)
    }

    pub(super) fn new_sequence(&mut self, mut list: List, site: Location) -> Value {
        list.items = self.bounded_items(list.items);
        self.new_object(Object::List(list), site)
    }

    pub(super) fn new_tuple(&mut self, items: Vec<Value>) -> Value {
        let tuple = Value::tuple(self.bounded_items(items));
        if tuple.depth() <= MAX_TUPLE_DEPTH {
            return tuple;
        }
        self.forget(&tuple);
        Value::Unknown
    }

    pub(super) fn bounded_items(&mut self, mut items: Vec<Value>) -> Vec<Value> {
        self.reader.budget.copy(items.len() * 10);
        items.retain(|item| *item != Value::Absent);
        if items.len() <= MAX_ITEMS {
            items
        } else {
            vec![Value::many(Value::any_item(&mut self.reader.holes, &items))]
        }
    }

    /// Makes a dictionary whose keys are plain texts.
    pub(super) fn new_dict<'n>(
        &mut self,
        entries: impl IntoIterator<Item = (&'n str, Value)>,
        site: Location,
    ) -> Value {
        let entries = entries.into_iter().map(|(key, value)| (Value::of(key), value)).collect();
        self.new_object(Object::Dict(Dict { entries, ..Dict::new(DictKind::Plain) }), site)
    }

    /// Makes an object of a library, whose methods stand in the library table under `kind`.
    pub(super) fn new_handle<'n>(
        &mut self,
        kind: &'static str,
        fields: impl IntoIterator<Item = (&'n str, Value)>,
        site: Location,
    ) -> Value {
        self.new_object(record(ObjectKind::Library(kind), fields), site)
    }

    pub(super) fn object(&self, value: &Value) -> Option<Rc<Object>> {
        if let Value::Object(id) = value { self.state.heap.get(id).cloned() } else { None }
    }

    pub(super) fn record(&self, id: Id) -> Option<&Record> {
        if let Object::Record(record) = &**self.state.heap.get(&id)? { Some(record) } else { None }
    }

    /// The object's id, if it is a record of that kind.
    pub(super) fn as_kind(&self, value: &Value, kind: ObjectKind) -> Option<Id> {
        let Value::Object(id) = value else { return None };
        (self.record(*id)?.kind == kind).then_some(*id)
    }

    /// Returns a field of a record, or `Absent` where it has none.
    pub(super) fn field(&self, id: Id, name: &str) -> Value {
        self.record(id)
            .map_or(Value::Unknown, |record| record.fields.get(&Name::from(name)).cloned().unwrap_or(Value::Absent))
    }

    pub(super) fn set_field(&mut self, id: Id, name: &str, value: Value) {
        if let Some(Object::Record(record)) = self.state.heap.get_mut(&id).map(Rc::make_mut) {
            record.fields.insert(Name::from(name), value);
        }
    }

    /// Counts the work of copying an object that an earlier path still shares.
    pub(super) fn object_mut(&mut self, id: Id) -> Option<&mut Object> {
        let object = self.state.heap.get_mut(&id)?;
        match &**object {
            _ if Rc::strong_count(object) == 1 => {}
            Object::List(list) => self.reader.budget.copy(list.items.len() * 20),
            Object::Dict(dict) => self.reader.budget.copy(dict.entries.len() * 60),
            _ => {}
        }
        Some(Rc::make_mut(object))
    }

    pub(super) fn extend_list(&mut self, id: Id, items: impl IntoIterator<Item = Value>) {
        let Some(Object::List(list)) = self.object_mut(id) else {
            for item in items {
                self.forget(&item);
            }
            return;
        };
        list.items.extend(items);
        if list.items.len() > MAX_ITEMS {
            let items = std::mem::take(&mut list.items);
            self.set_items(id, items, true);
        }
    }

    pub(super) fn set_items(&mut self, id: Id, items: Vec<Value>, is_ordered: bool) {
        let items = self.bounded_items(items);
        self.state.heap.insert(id, Rc::new(Object::List(List { items, is_ordered })));
    }
}
