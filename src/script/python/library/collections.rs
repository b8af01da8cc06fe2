//! Lists, dictionaries and sets.

use crate::script::flow::{Flow, Going, LoopEnd};
use crate::script::fork::Outcome;
use crate::script::python::Interpreter;
use crate::script::python::heap::{Dict, DictKind, List, Object};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::Value;
use crate::script::text::{Location, Text, UNSET};

pub const TABLE: &[Row] = &[
    ("list iter collections.deque list.copy", "items~?", |python, given| {
        let list = python.given_sequence(given, 0)?;
        Ok(python.new_sequence(list, given.location))
    }),
    ("tuple", "items~?", |python, given| {
        let list = python.given_sequence(given, 0)?;
        Ok(if list.is_ordered { python.new_tuple(list.items) } else { python.new_sequence(list, given.location) })
    }),
    ("list.append", "self item~", |python, given| {
        python.extend_list(given.id(0)?, [given[1].clone()]);
        Ok(Value::None)
    }),
    ("list.extend", "self items~", |python, given| {
        let more = python.sequence(&given[1], given.location)?;
        python.extend_list(given.id(0)?, more.items);
        if let Some(Object::List(list)) = python.object_mut(given.id(0)?) {
            list.is_ordered &= more.is_ordered;
        }
        Ok(Value::None)
    }),
    ("list.insert", "self index item~", insert),
    ("list.pop", "self index?", |python, given| {
        python.pop_item(&given[0], &given.or(1, Value::Int(-1)), given.location)
    }),
    ("list.popleft", "self", |python, given| python.pop_item(&given[0], &Value::Int(0), given.location)),
    ("list.remove", "self item", remove),
    ("list.index tuple.index", "self item", |python, given| {
        let list = python.sequence(&given[0], given.location)?;
        python
            .position(&list, &given[1])
            .map_or(Ok(Value::Unknown), |at| Ok(at.map_or(Value::Absent, |at| Value::Int(at as i64))))
    }),
    ("list.count tuple.count", "self item~", |_, _| Ok(Value::Unknown)),
    ("list.clear", "self", |python, given| python.replace_items(given, List { items: Vec::new(), is_ordered: true })),
    ("list.reverse", "self", |python, given| {
        let mut list = python.sequence(&given[0], given.location)?;
        list.items.reverse();
        python.replace_items(given, list)
    }),
    ("list.sort", "self key~? reverse?", |python, given| {
        let list = python.sorted(&given[0], &given[1], given.flag(2)?, given.location)?;
        python.replace_items(given, list)
    }),
    ("dict collections.OrderedDict dict.copy", "entries~? **", |python, given| {
        filled(python, given, DictKind::Plain, 0)
    }),
    ("collections.defaultdict", "factory~ entries~? **", |python, given| {
        filled(python, given, DictKind::WithDefault(given[0].clone()), 1)
    }),
    ("dict.fromkeys", "keys~ value~?", |python, given| {
        let dict = python.new_dict([], given.location);
        let mut keys = python.sequence(&given[0], given.location)?;
        // A dictionary keeps its order, so keys whose order is not known are any number of any of them.
        if !keys.is_ordered && keys.items.len() > 1 {
            keys.items = vec![Value::many(python.any_item(&keys.items))];
        }
        let value = given.or(1, Value::None);
        python
            .fill(&dict, &keys.items, &mut |python, key| python.set_item(&dict, &key, value.clone(), given.location))?;
        Ok(dict)
    }),
    ("dict.update", "self entries~? **", |python, given| {
        update(python, &given[0], &given[1], given).map(|()| Value::None)
    }),
    ("dict.__or__", "self other~", |python, given| {
        let dict = filled(python, given, DictKind::Plain, 0)?;
        update(python, &dict, &given[1], given).map(|()| dict)
    }),
    ("dict.get", "self key default~?", |python, given| python.get(&given[0], &given[1], &given[2], given.location)),
    ("dict.has_key", "self key~", |python, given| {
        Ok(Value::of_outcome(&python.compare("in", &given[1], &given[0], given.location)?))
    }),
    ("dict.setdefault", "self key default~?", |python, given| {
        let value = python.get(&given[0], &given[1], &given.or(2, Value::None), given.location)?;
        python.store(given.id(0)?, &given[1], value.clone());
        Ok(value)
    }),
    ("dict.pop", "self key default~?", |python, given| {
        let dict = python.dict(&given[0])?;
        let value = python.entry(&dict, &given[1]).or_else(&mut python.reader.holes, &given[2]);
        python.store(given.id(0)?, &given[1], Value::Absent);
        Ok(value)
    }),
    ("dict.clear set.clear", "self", |python, given| {
        let empty = Dict::new(python.dict(&given[0])?.kind);
        *python.object_mut(given.id(0)?).modelled()? = Object::Dict(empty);
        Ok(Value::None)
    }),
    ("dict.keys dict.iterkeys", "self", |python, given| view(python, given, |key, _| key.clone())),
    ("dict.values dict.itervalues", "self", |python, given| view(python, given, |_, value| value.clone())),
    ("dict.items dict.iteritems", "self", |python, given| {
        view(python, given, |key, value| Value::tuple([key.clone(), value.clone()]))
    }),
    ("set frozenset set.copy", "items~?", |python, given| {
        let list = python.given_sequence(given, 0)?;
        Ok(python.new_set(&list.items, given.location)?)
    }),
    ("set.add", "self item~", |python, given| {
        Ok(python.set_item(&given[0], &given[1], Value::None, given.location).map(|()| Value::None)?)
    }),
    ("set.discard set.remove", "self item~", |python, given| {
        Ok(python.set_item(&given[0], &given[1], Value::Absent, given.location).map(|()| Value::None)?)
    }),
    ("set.update", "self items~", |python, given| {
        with_members(python, &given[0], given, Value::None).map(|_| Value::None)
    }),
    ("set.union set.__or__ set.difference set.__sub__", "self items~", |python, given| {
        let members = python.sequence(&given[0], given.location)?;
        let copy = python.new_set(&members.items, given.location)?;
        with_members(
            python,
            &copy,
            given,
            if matches!(given.name(), "union" | "__or__") { Value::None } else { Value::Absent },
        )
    }),
    ("set.intersection set.__and__", "self items~", |python, given| {
        let members = python.sequence(&given[0], given.location)?;
        let common = python.new_set(&[], given.location)?;
        python.fill(&common, &members.items, &mut |python, member| {
            let is_shared = python.compare("in", &member, &given[1], given.location)?;
            python.either(&is_shared, |python, is_shared| {
                if is_shared { python.set_item(&common, &member, Value::None, given.location) } else { Ok(()) }
            })
        })?;
        Ok(common)
    }),
];

impl Interpreter<'_, '_> {
    /// Returns an argument as a sequence, which is empty if the argument is left out.
    pub(super) fn given_sequence(&mut self, given: &Given, at: usize) -> Going<List> {
        if given[at] == Value::Absent {
            Ok(List { items: Vec::new(), is_ordered: true })
        } else {
            self.sequence(&given[at], given.location)
        }
    }

    /// Runs `add` for each item. If that is too much work, the container that it fills is unknown.
    pub(in crate::script::python) fn fill(
        &mut self,
        container: &Value,
        items: &[Value],
        add: &mut dyn FnMut(&mut Self, Value) -> Going,
    ) -> Going {
        if matches!(self.for_each(items, add)?, LoopEnd::GivenUp) {
            self.forget(container);
        }
        Ok(())
    }

    pub(in crate::script::python) fn new_set(&mut self, members: &[Value], location: Location) -> Going<Value> {
        let set = self.new_object(Object::Dict(Dict::new(DictKind::Set)), location);
        self.fill(&set, members, &mut |python, member| python.set_item(&set, &member, Value::None, location))?;
        Ok(set)
    }

    pub(in crate::script::python) fn dict(&mut self, value: &Value) -> Answer<Dict> {
        let Some(Object::Dict(dict)) = self.object(value).as_deref().cloned() else { return Err(Stop::NotModelled) };
        self.reader.budget.copy(dict.entries.len() * 20);
        Ok(dict)
    }

    /// Models `dict.get`, with a key that has no choices.
    pub(super) fn get(&mut self, owner: &Value, key: &Value, default: &Value, location: Location) -> Answer {
        let object = self.object(owner);
        let Some(Object::Dict(dict)) = object.as_deref() else { return Err(Stop::NotModelled) };
        let default = match default {
            // A script that gives no default may count on the worker's environment.
            Value::Absent | Value::None if dict.kind == DictKind::Environment => {
                &Value::Text(Text::hole(UNSET, location))
            }
            Value::Absent => &Value::None,
            _ if dict.kind == DictKind::Environment
                && self.field(self.process, super::process::HAS_LOADED_MORE) != Value::Absent =>
            {
                &Value::Text(Text::hole(UNSET, location))
            }
            given => given,
        };
        Ok(self.entry(dict, key).or_else(&mut self.reader.holes, default))
    }

    fn replace_items(&mut self, given: &Given, list: List) -> Answer {
        self.set_items(given.id(0)?, list.items, list.is_ordered);
        Ok(Value::None)
    }

    /// Where an item first stands, or `Some(None)` if nowhere. Returns `None` where that is not certain.
    fn position(&mut self, list: &List, wanted: &Value) -> Option<Option<usize>> {
        for (at, item) in list.items.iter().enumerate() {
            let is_same = if item.is_one_item() { self.are_equal(item, wanted) } else { Outcome::Unknown };
            if self.reader.holes.forks.certain(&is_same)? {
                return list.is_ordered.then_some(Some(at));
            }
        }
        Some(None)
    }

    pub(super) fn pop_item(&mut self, owner: &Value, index: &Value, location: Location) -> Answer {
        let Value::Object(id) = owner else { return Err(Stop::NotModelled) };
        let mut list = self.sequence(owner, location)?;
        let item = self.item_at(&list, index);
        let at = match index {
            Value::Int(index @ 0..) => list.items.get(..=*index as usize).map(|passed| (*index as usize, passed)),
            Value::Int(index) => {
                list.items.len().checked_sub(index.unsigned_abs() as usize).map(|at| (at, &list.items[at..]))
            }
            _ => None,
        };
        match at.filter(|(_, passed)| list.is_ordered && passed.iter().all(Value::is_one_item)).map(|(at, _)| at) {
            Some(at) => _ = list.items.remove(at),
            None => list.items = vec![Value::many(self.any_item(&list.items))],
        }
        self.set_items(*id, list.items, true);
        Ok(item)
    }

    /// Sorts a sequence. If the order cannot be told, the items are still known.
    pub(in crate::script::python) fn sorted(
        &mut self,
        items: &Value,
        key: &Value,
        is_reversed: bool,
        location: Location,
    ) -> Going<List> {
        let list = self.sequence(items, location)?;
        let keys = if matches!(key, Value::Absent | Value::None) {
            list.items.clone()
        } else {
            self.mapped_items(key, &list.items, location)?
        };
        let is_exact = keys.len() == list.items.len() && list.items.iter().all(Value::is_one_item);
        let order = is_exact.then(|| self.order_of(&keys, is_reversed, &list)).flatten();
        Ok(match order {
            Some(order) => {
                List { items: order.into_iter().map(|at| list.items[at].clone()).collect(), is_ordered: true }
            }
            None => List { items: list.items, is_ordered: false },
        })
    }

    /// The indices of some keys in sorted order. Equal keys stay as they stand, which helps only if that is known.
    pub(in crate::script::python) fn order_of(
        &mut self,
        keys: &[Value],
        is_reversed: bool,
        list: &List,
    ) -> Option<Vec<usize>> {
        let is_ordered = list.is_ordered;
        let mut order: Vec<usize> = Vec::with_capacity(keys.len());
        for (index, key) in keys.iter().enumerate() {
            let mut low = 0;
            let mut high = order.len();
            while low < high {
                let middle = (low + high) / 2;
                let found = self.order(key, &keys[order[middle]]).filter(|found| is_ordered || found.is_ne())?;
                self.reader.budget.copy(50);
                if if is_reversed { found.is_gt() } else { found.is_lt() } { high = middle } else { low = middle + 1 }
            }
            order.insert(low, index);
        }
        Some(order)
    }

    /// What a function gives for each item.
    pub(in crate::script::python) fn mapped_items(
        &mut self,
        function: &Value,
        items: &[Value],
        location: Location,
    ) -> Going<Vec<Value>> {
        self.collected(items, std::slice::from_ref(function), location, &mut |python, item| {
            python.call(function, Arguments::of([item], location))
        })
    }

    /// What `make` gives for each item, but for `Absent`. `callees` are the functions that it calls.
    pub(in crate::script::python) fn collected(
        &mut self,
        items: &[Value],
        callees: &[Value],
        location: Location,
        make: &mut dyn FnMut(&mut Self, Value) -> Going<Value>,
    ) -> Going<Vec<Value>> {
        let list = self.allocate(Object::List(List { items: Vec::new(), is_ordered: true }), location);
        let add = &mut |python: &mut Self, item: Value| make(python, item).map(|made| python.extend_list(list, [made]));
        if matches!(self.for_each(items, add)?, LoopEnd::GivenUp) {
            self.skip_call(&[callees, items].concat(), location);
            self.forget(&Value::Object(list));
        }
        let items = self.sequence(&Value::Object(list), location)?.items;
        self.state.heap.remove(&list);
        Ok(items)
    }
}

fn insert(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut list = python.sequence(&given[0], given.location)?;
    let size = list.items.len() as i64;
    let is_exact = list.items.iter().all(Value::is_one_item);
    match given.int(1).ok().filter(|index| *index == 0 || is_exact) {
        Some(index) => {
            list.items.insert(if index < 0 { size + index } else { index }.clamp(0, size) as usize, given[2].clone());
        }
        None => {
            list.items.push(given[2].clone());
            list.is_ordered = false;
        }
    }
    python.replace_items(given, list)
}

fn remove(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut list = python.sequence(&given[0], given.location)?;
    match python.position(&list, &given[1]) {
        Some(None) => return Ok(Value::Absent),
        Some(Some(at)) => _ = list.items.remove(at),
        None => {
            python.may_raise();
            for item in &mut list.items {
                if !item.is_one_item() || python.are_equal(item, &given[1]) != Outcome::Certain(false) {
                    *item = Value::any_of(&mut python.reader.holes, &[item.clone(), Value::Absent]);
                }
            }
        }
    }
    python.replace_items(given, list)
}

/// A new dictionary with the entries of one argument, and with those that are given by name.
fn filled(python: &mut Interpreter<'_, '_>, given: &Given, kind: DictKind, at: usize) -> Answer {
    let kind = if given.name() == "copy" { python.dict(&given[0])?.kind } else { kind };
    let dict = python.new_object(Object::Dict(Dict::new(kind)), given.location);
    update(python, &dict, &given[at], given).map(|()| dict)
}

fn update(python: &mut Interpreter<'_, '_>, dict: &Value, other: &Value, given: &Given) -> Answer<()> {
    let Value::Object(id) = dict else { return Err(Stop::NotModelled) };
    let location = given.location;
    python.by_case(other, &mut |python, other| {
        let pairs = match (python.dict(other), python.kind_of(other)) {
            _ if *other == Value::Absent => Vec::new(),
            (Ok(other), _) => {
                if let Some(Object::Dict(own)) = python.object_mut(*id)
                    && let DictKind::Environment = &other.kind
                {
                    own.kind = DictKind::Environment;
                }
                other.items(&mut python.reader.holes, |key, value| Value::tuple([key.clone(), value.clone()]))
            }
            (_, Some(crate::script::python::heap::ObjectKind::Library("section"))) => {
                let items = python.call_method(other, "items", Arguments::of([], location))?;
                python.sequence(&items, location)?.items
            }
            _ => python.sequence(other, location)?.items,
        };
        python.fill(dict, &pairs, &mut |python, pair| {
            let pair = python.unpacked(&pair, 2, None, location)?;
            python.set_item(dict, &pair[0], pair[1].clone(), location)
        })?;
        Ok(Value::None)
    })?;
    for (name, value) in &given.rest.named {
        python.store(*id, &Value::of(name), value.clone());
    }
    if given.rest.has_unknown_names {
        python.store(*id, &Value::Unknown, Value::Unknown);
    }
    Ok(())
}

fn view(python: &mut Interpreter<'_, '_>, given: &Given, item: fn(&Value, &Value) -> Value) -> Answer {
    let dict = python.dict(&given[0])?;
    let mut items = dict.items(&mut python.reader.holes, item);
    if dict.kind == DictKind::Environment {
        items.push(Value::many(Value::Unknown));
    }
    Ok(python.new_sequence(List { is_ordered: dict.is_ordered || items.len() < 2, items }, given.location))
}

/// Adds the items of the second argument to a set, or with `Absent` takes them out.
fn with_members(python: &mut Interpreter<'_, '_>, set: &Value, given: &Given, mark: Value) -> Answer {
    let members = python.sequence(&given[1], given.location)?;
    python
        .fill(set, &members.items, &mut |python, member| python.set_item(set, &member, mark.clone(), given.location))?;
    Ok(set.clone())
}
