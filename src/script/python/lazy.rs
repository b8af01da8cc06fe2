//! What `map`, `zip`, `dict.values` and their like give. Python 2 works such a value out at once, and Python 3 only
//! when its items are asked for. So it is worked out at once, and again whenever a name leads to it later.

use std::rc::Rc;

use super::Interpreter;
use super::heap::Object;
use super::parameters::Arguments;
use super::value::Value;
use crate::script::flow::{Flow, Going};
use crate::script::words::is_among;

const LAZY: &str = "dict.items dict.keys dict.values enumerate filter iter itertools.chain map reversed zip";

pub struct LazyCall {
    callee: Value,
    arguments: Arguments,
    /// The items that the call gave at first.
    items: Vec<Value>,
}

impl Interpreter<'_, '_> {
    pub(super) fn call_keeping_if_lazy(&mut self, callee: Value, arguments: Arguments) -> Going<Value> {
        let function = if let Value::Method(pair) = &callee { &pair.1 } else { &callee };
        // A file or a generator gives its items only once, so asking it again would tell nothing.
        let is_used_up = arguments.values().any(|value| self.kind_of(value).is_some() && !self.is_function(value));
        if is_used_up || !matches!(function, Value::Unmodelled(path) if is_among(path, LAZY)) {
            return self.call(&callee, arguments);
        }
        let result = self.call(&callee, arguments.clone())?;
        let mut lists = Vec::new();
        result.objects(&mut lists);
        for id in lists {
            if let Some(Object::List(list)) = self.object(&Value::Object(id)).as_deref() {
                let call = LazyCall { callee: callee.clone(), arguments: arguments.clone(), items: list.items.clone() };
                self.lazy_calls.insert(id, Rc::new(call));
            }
        }
        Ok(result)
    }

    /// If the call would give other items by now, the list may have any of both.
    pub(super) fn update_if_lazy(&mut self, value: &Value) {
        let mut lists = Vec::new();
        if !self.lazy_calls.is_empty() {
            value.objects(&mut lists);
        }
        for id in lists {
            // The call is taken out meanwhile, since its own function may name the list.
            let Some(call) = self.lazy_calls.remove(&id) else { continue };
            let before = self.here();
            let again = self.call(&call.callee, call.arguments.clone());
            let items = again.and_then(|list| self.sequence(&list, id.site)).map(|list| list.items);
            self.resume(before);
            if let Some(items) = items.ok().filter(|items| !self.are_alike(items, &call.items)) {
                let any = self.any_item(&[&call.items[..], &items].concat());
                self.set_items(id, vec![Value::many(any)], true);
            }
            self.lazy_calls.insert(id, call);
        }
    }

    /// An object that only the second call has made is taken for the one that the first made in its place.
    fn are_alike(&self, again: &[Value], first: &[Value]) -> bool {
        let is_gone = |item: &Value| matches!(item, Value::Object(_)) && self.object(item).is_none();
        again.len() == first.len() && again.iter().zip(first).all(|(again, first)| again == first || is_gone(again))
    }
}
