//! Names, and what can be assigned to.

use std::rc::Rc;

use super::Interpreter;
use super::heap::ObjectKind;
use super::syntax::SyntaxNode;
use super::value::{Id, Value};
use crate::model::Name;
use crate::script::flow::Going;

impl Interpreter<'_, '_> {
    pub(super) fn innermost(&self) -> Id {
        self.frame.scopes[self.frame.scopes.len() - 1]
    }

    fn declared_scope(&self, name: Name) -> Option<Id> {
        self.frame.declared.iter().find(|(known, _)| *known == name).map(|(_, scope)| *scope)
    }

    pub(super) fn declare(&mut self, name: Name, is_global: bool) {
        let mut outer = self.frame.scopes.iter().rev().skip(1);
        let owner = outer.find(|scope| !is_global && self.field(**scope, &name) != Value::Absent);
        self.frame.declared.push((name, *owner.unwrap_or(&self.frame.scopes[0])));
    }

    pub(super) fn bind(&mut self, name: Name, value: Value) {
        if let Value::Text(text) = &value {
            self.reader.note_value_of(&name, text);
        }
        self.set_field(self.declared_scope(name).unwrap_or(self.innermost()), &name, value);
    }

    /// Returns a variable's value, which is `Absent` on the paths on which no scope has the name.
    pub(super) fn variable(&mut self, name: Name) -> Value {
        let scopes = self.declared_scope(name).map_or(Rc::clone(&self.frame.scopes), |scope| Rc::new([scope]));
        let mut value = Value::Absent;
        for scope in scopes.iter().rev() {
            let Some(record) = self.record(*scope) else { return Value::Unknown };
            let Some(found) = record.fields.get(&name).cloned() else { continue };
            value = if value == Value::Absent {
                self.narrowed(&found)
            } else {
                value.or_else(&mut self.reader.holes, &found)
            };
            if !value.may_be(&|case| *case == Value::Absent) {
                break;
            }
        }
        value
    }

    pub(super) fn look_up(&mut self, name: Name) -> Going<Value> {
        match self.variable(name) {
            Value::Absent => self.built_in(name),
            value => {
                self.update_if_lazy(&value);
                self.present(value)
            }
        }
    }

    pub(super) fn assignment(&mut self, node: &SyntaxNode) -> Going<Value> {
        let Some((target, right)) = node.field("left").zip(node.field("right")) else { return Ok(Value::None) };
        let value = match node.field("operator") {
            None => self.value(right)?,
            Some(operator) => return self.augmented(target, operator.kind.trim_end_matches('='), right),
        };
        self.assign(target, value.clone())?;
        Ok(value)
    }

    /// Follows an assignment such as `+=`. The owner of the target is worked out once, as in Python.
    fn augmented(&mut self, target: &Rc<SyntaxNode>, operator: &str, right: &Rc<SyntaxNode>) -> Going<Value> {
        let location = self.location(target);
        let combined = |python: &mut Self, old: Value| {
            let old = python.present(old)?;
            let more = python.value(right)?;
            python.in_place(operator, &old, &more, location)
        };
        match (target.kind, target.field("subscript")) {
            ("attribute", _) => {
                let owner = self.field_value(target, "object")?;
                let name = target.name_in("attribute");
                let old = self.attribute(&owner, name, location)?;
                let new = combined(self, old)?;
                self.set_attribute(&owner, name, new, location)?;
            }
            ("subscript", Some(key)) if key.kind != "slice" => {
                let owner = self.field_value(target, "value")?;
                let key = self.value(key)?;
                let old = self.item(&owner, &key, location)?;
                let new = combined(self, old)?;
                self.set_item(&owner, &key, new, location)?;
            }
            _ => {
                let old = self.value(target)?;
                let new = combined(self, old)?;
                self.assign(target, new)?;
            }
        }
        Ok(Value::None)
    }

    pub(super) fn assign(&mut self, target: &SyntaxNode, value: Value) -> Going {
        let location = self.location(target);
        match target.kind {
            "identifier" => self.bind(target.name, value),
            "attribute" => {
                let owner = self.field_value(target, "object")?;
                self.set_attribute(&owner, target.name_in("attribute"), value, location)?;
            }
            "subscript" => {
                let owner = self.field_value(target, "value")?;
                let key = self.key_of(target)?;
                self.set_item(&owner, &key, value, location)?;
            }
            "parenthesized_expression" | "tuple_pattern"
                if target.children().count() == 1 && target.of_kind(",").next().is_none() =>
            {
                target.children().try_for_each(|inner| self.assign(inner, value.clone()))?;
            }
            _ => {
                let targets: Vec<&Rc<SyntaxNode>> = target.children().collect();
                let starred = targets.iter().position(|target| target.kind.starts_with("list_splat"));
                self.by_case(&value, &mut |python, value| {
                    for (target, value) in
                        targets.iter().zip(python.unpacked(value, targets.len(), starred, location)?)
                    {
                        python.assign(
                            target.first().filter(|_| target.kind.starts_with("list_splat")).unwrap_or(target),
                            value,
                        )?;
                    }
                    Ok(Value::None)
                })?;
            }
        }
        Ok(())
    }

    /// A value for each of so many targets, of which one may take a list of those left over.
    pub(super) fn unpacked(
        &mut self,
        value: &Value,
        count: usize,
        starred: Option<usize>,
        location: u32,
    ) -> Going<Vec<Value>> {
        let list = self.sequence(value, location)?;
        let mut items = list.items;
        let is_exact = list.is_ordered && items.iter().all(Value::is_one_item);
        match starred {
            None if is_exact && items.len() == count => return Ok(items),
            Some(at) if is_exact && items.len() + 1 >= count => {
                let rest: Vec<Value> = items.drain(at..items.len() + at + 1 - count).collect();
                items.insert(at, self.new_list(rest, location));
                return Ok(items);
            }
            _ if is_exact => return self.present(Value::Absent).map(|unknown| vec![unknown; count]),
            _ => self.may_raise(),
        }
        let known =
            items.iter().take_while(|item| list.is_ordered && item.is_one_item()).count().min(starred.unwrap_or(count));
        let mut values = items[..known].to_vec();
        for index in known..count {
            let any = Some(self.any_item(&items[known..])).filter(|any| *any != Value::Absent).unwrap_or_default();
            values.push(if Some(index) == starred { self.new_list(vec![Value::many(any)], location) } else { any });
        }
        Ok(values)
    }

    pub(super) fn delete(&mut self, target: &Rc<SyntaxNode>) -> Going {
        match target.kind {
            "identifier" | "attribute" | "subscript" => self.assign(target, Value::Absent),
            _ => target.children().try_for_each(|inner| self.delete(inner)),
        }
    }

    /// Returns an object's fields as a new dictionary, as `locals()` does.
    pub(super) fn fields_as_dict(&mut self, id: Id, location: u32) -> Value {
        let Some(record) = self.record(id).filter(|record| !record.is_open).cloned() else { return Value::Unknown };
        let is_shown =
            |name: &Name| !name.contains(' ') && (record.kind != ObjectKind::Instance || *name != "__class__");
        // The fields of a dataclass come in the order of their definition.
        let order = self.field_names(&Value::Object(id)).unwrap_or_default();
        let mut names: Vec<Name> = record.fields.keys().copied().filter(is_shown).collect();
        names.sort_by_key(|name| order.iter().position(|known| known == name).unwrap_or(usize::MAX));
        self.reader.budget.copy(names.len() * 100);
        let dict = self.new_dict(names.iter().map(|name| (name.as_str(), record.fields[name].clone())), location);
        if let Value::Object(copy) = dict {
            self.views.insert(copy, id);
        }
        dict
    }
}
