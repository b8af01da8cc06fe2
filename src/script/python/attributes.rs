//! `owner.name`, for every kind of value.

use super::Interpreter;
use super::heap::{DictKind, Object, ObjectKind};
use super::library;
use super::parameters::Arguments;
use super::value::{Id, Value};
use crate::model::Name;
use crate::script::flow::Going;
use crate::script::text::Location;

impl Interpreter<'_, '_> {
    /// Returns an attribute's value, which is `Absent` where the owner has none of that name.
    pub(super) fn attribute(&mut self, owner: &Value, name: Name, location: Location) -> Going<Value> {
        self.by_case(owner, &mut |python, owner| python.attribute_of_case(owner, name, location))
    }

    fn attribute_of_case(&mut self, owner: &Value, name: Name, location: Location) -> Going<Value> {
        let object = self.object(owner);
        let kind = match (owner, object.as_deref()) {
            (Value::Object(id), Some(Object::Record(record))) => match record.kind {
                ObjectKind::Instance => return self.instance_attribute(*id, name, location),
                ObjectKind::Class => return self.inherited(owner, &self.lookup_order(*id), name, location),
                ObjectKind::Library("super") => {
                    let Value::Tuple(classes) = self.field(*id, "classes") else { return Ok(Value::Unknown) };
                    let found = self.inherited(&self.field(*id, "object"), &classes, name, location)?;
                    return Ok(found.or_else(&mut self.reader.holes, &Value::unmodelled("object.__init__")));
                }
                ObjectKind::Library(kind) => kind,
                ObjectKind::Module if name == "__dict__" => return Ok(self.fields_as_dict(*id, location)),
                ObjectKind::Module => return self.module_attribute(*id, name),
                _ => return Ok(self.field(*id, &name).or_else(&mut self.reader.holes, &Value::Unknown)),
            },
            (_, Some(Object::List(_))) => "list",
            (_, Some(Object::Dict(dict))) if dict.kind == DictKind::Set => "set",
            (_, Some(Object::Dict(_))) => "dict",
            (Value::Text(_), _) => "str",
            (Value::Tuple(_), _) => "tuple",
            (Value::Time { .. }, _) => "moment",
            (Value::Delta { .. }, _) => "timedelta",
            (Value::None | Value::Absent, _) => return Ok(Value::Absent),
            (Value::Undefined(_), _) => return Ok(owner.clone()),
            (Value::Unmodelled(path), _) => return self.unmodelled_attribute(*path, name, location),
            _ => return self.unmodelled_attribute("?".into(), name, location),
        };
        let path = format!("{kind}.{name}");
        match library::getter(&path) {
            Some(getter) => self.call_unmodelled(getter, Some(owner), Arguments::of([], location)),
            None => Ok(Value::method(owner.clone(), Value::unmodelled(&path))),
        }
    }

    fn instance_attribute(&mut self, id: Id, name: Name, location: Location) -> Going<Value> {
        let instance = Value::Object(id);
        let is_open = self.record(id).is_some_and(|record| record.is_open);
        if name == "__dict__" {
            return Ok(self.fields_as_dict(id, location));
        }
        if let Some(tasks) = self.tasks_by_attribute(id, &name, location) {
            return Ok(tasks);
        }
        let own = self.field(id, &name);
        let classes = self.classes_of(&instance);
        let own = self.narrowed(&own);
        if !own.may_be(&|case| *case == Value::Absent) {
            return Ok(own);
        }
        self.by_case(&own, &mut |python, own| {
            if *own != Value::Absent {
                return Ok(own.clone());
            }
            let inherited = python.inherited(&instance, &classes, name, location)?;
            let declared = python.class_attribute(&classes, &name);
            let is_computed = python.as_kind(&declared, ObjectKind::Library("property")).is_some();
            match (&inherited, python.special_method(&instance, "__getattr__")) {
                (Value::Method(_), _) => Ok(inherited),
                _ if is_open && !is_computed => Ok(Value::Unknown),
                (Value::Absent, Some(method)) => python.call(&method, Arguments::of([Value::of(&name)], location)),
                (Value::Absent, _) if python.style_of(&instance).as_deref() == Some("tuple") => {
                    Ok(Value::method(instance.clone(), Value::unmodelled(&format!("namedtuple.{name}"))))
                }
                _ => Ok(inherited),
            }
        })
    }

    /// What an instance or a class gets under a name from some classes, with a function bound to it.
    pub(super) fn inherited(
        &mut self,
        owner: &Value,
        classes: &[Value],
        name: Name,
        location: Location,
    ) -> Going<Value> {
        let found = self.class_attribute(classes, &name);
        let instance = self.as_kind(owner, ObjectKind::Instance);
        self.by_case(&found, &mut |python, found| {
            let (Value::Object(id), Some(kind)) = (found, python.kind_of(found)) else {
                let unmodelled = classes
                    .iter()
                    .find_map(|class| if let Value::Unmodelled(path) = class { Some(path) } else { None });
                return Ok(match unmodelled.filter(|_| *found == Value::Absent) {
                    Some(base) => Value::method(owner.clone(), Value::unmodelled(&format!("{base}.{name}"))),
                    None => found.clone(),
                });
            };
            let function = python.field(*id, "function");
            Ok(match kind {
                ObjectKind::Function | ObjectKind::Library("generated" | "cached") if instance.is_some() => {
                    Value::method(owner.clone(), found.clone())
                }
                ObjectKind::Library("staticmethod") => function,
                ObjectKind::Library("classmethod") => {
                    Value::method(instance.map_or(owner.clone(), |id| python.field(id, "__class__")), function)
                }
                ObjectKind::Library("property") if instance.is_some() => {
                    python.call(&function, Arguments::of([owner.clone()], location))?
                }
                ObjectKind::Instance if python.special_method(found, "__get__").is_some() => {
                    python.forget(found);
                    Value::Unknown
                }
                _ => found.clone(),
            })
        })
    }

    pub(super) fn kind_of(&self, value: &Value) -> Option<ObjectKind> {
        if let Value::Object(id) = value { Some(self.record(*id)?.kind) } else { None }
    }

    /// Sets an attribute. An `Absent` value deletes it.
    pub(super) fn set_attribute(&mut self, owner: &Value, name: Name, value: Value, location: Location) -> Going {
        if let Value::Text(text) = &value {
            self.reader.note_value_of(&name, text);
        }
        let set = &mut |python: &mut Self, owner: &Value| {
            let property = python.class_attribute(&python.classes_of(owner), &name);
            let setter =
                python.as_kind(&property, ObjectKind::Library("property")).map(|id| python.field(id, "setter"));
            match (owner, setter) {
                (_, Some(setter)) if setter != Value::Absent && python.kind_of(owner) == Some(ObjectKind::Instance) => {
                    python.call(&setter, Arguments::of([owner.clone(), value.clone()], location))?;
                }
                (Value::Object(id), _) if name == "__dict__" => {
                    python.forget(&value);
                    python.forget(&Value::Object(*id));
                }
                (Value::Object(id), _) if python.kind_of(owner).is_some() => {
                    python.set_field(*id, &name, value.clone());
                }
                (Value::Unmodelled(path), _) if *path == "sys" && name == "argv" => {
                    python.set_field(python.process, "argv", value.clone());
                }
                _ => python.forget(&value),
            }
            Ok(Value::None)
        };
        self.by_case(owner, set).map(|_| ())
    }
}
