//! Classes and their instances, with dataclasses, named tuples and enumerations.

use std::rc::Rc;

use super::heap::ObjectKind;
use super::objects::record;
use super::parameters::{Arguments, Parameter, ParameterKind};
use super::syntax::SyntaxNode;
use super::value::{Id, Value};
use super::{Frame, Interpreter};
use crate::model::Name;
use crate::script::flow::Going;
use crate::script::words::is_among;

/// A class gets nothing that matters from these bases.
const EMPTY_BASES: &str = "object abc.ABC typing.Generic typing.Protocol typing.NamedTuple";
/// Fields of a class: itself and its bases in the order of lookup; its annotated names; and how instances are made.
pub const ORDER: &str = "order ";
pub const FIELDS: &str = "fields ";
pub const STYLE: &str = "style ";

impl Interpreter<'_, '_> {
    pub(super) fn class(&mut self, node: &SyntaxNode) -> Going<Value> {
        let location = self.location(node);
        let given =
            node.field("superclasses").map_or(Ok(Arguments::default()), |list| self.arguments(list, location))?;
        let class = self.new_class(&node.name_in("name"), &given.positional, location);
        let statements = node.field("body").into_iter().flat_map(|body| body.children());
        let assignments: Vec<&Rc<SyntaxNode>> = statements
            .map(|it| it.first().filter(|_| it.kind == "expression_statement").unwrap_or(it))
            .filter(|it| it.kind == "assignment")
            .collect();
        let code = Rc::clone(&self.frame.code);
        let is_field = |it: &&&Rc<SyntaxNode>| {
            it.field("type").is_some_and(|annotation| !code.spelled(annotation).contains("ClassVar"))
        };
        self.set_field(
            class,
            FIELDS,
            Value::tuple(assignments.iter().filter(is_field).map(|it| Value::of(&it.name_in("left")))),
        );
        let frame = Frame::new(Rc::clone(&code), self.frame.scopes.iter().copied().chain([class]).collect());
        self.in_frame(frame, |python| python.part(node, "body"))?;
        let is_based_on = |python: &Self, test: fn(&str) -> bool| {
            given
                .positional
                .iter()
                .chain(&python.lookup_order(class))
                .any(|base| matches!(base, Value::Unmodelled(path) if test(path)))
        };
        if is_based_on(self, |base| base == "typing.NamedTuple") {
            self.give_fields(class, "tuple");
        } else if is_based_on(self, |base| base.starts_with("enum.")) {
            self.make_members(
                class,
                assignments.iter().map(|it| it.name_in("left")).filter(|name| !name.starts_with('_')).collect(),
            );
        }
        if given.by_name("metaclass").is_some_and(|it| *it != Value::unmodelled("abc.ABCMeta")) {
            self.set_field(class, STYLE, Value::of("unknown"));
        }
        Ok(Value::Object(class))
    }

    pub(super) fn new_class(&mut self, name: &str, bases: &[Value], location: u32) -> Id {
        let class = self.allocate(record(ObjectKind::Class, [("__name__", Value::of(name))]), location);
        let mut order = vec![Value::Object(class)];
        for base in bases.iter().filter(|base| !matches!(base, Value::Unmodelled(path) if is_among(path, EMPTY_BASES)))
        {
            let inherited = match self.as_kind(base, ObjectKind::Class) {
                Some(base) => self.lookup_order(base),
                None if matches!(base, Value::Unmodelled(_)) => vec![base.clone()],
                None => vec![Value::unmodelled("?")],
            };
            // A base that two bases share comes after both.
            order.retain(|known| !inherited.contains(known));
            order.extend(inherited);
        }
        self.set_field(class, ORDER, Value::tuple(order));
        class
    }

    /// Makes a class a dataclass or a named tuple, whose `__init__` takes its fields unless it has one of its own.
    pub(super) fn give_fields(&mut self, class: Id, style: &str) {
        self.set_field(class, STYLE, Value::of(style));
        if self.field(class, "__init__") == Value::Absent {
            let constructor = self.new_handle("generated", [], class.site);
            self.set_field(class, "__init__", constructor);
        }
    }

    pub(super) fn lookup_order(&self, class: Id) -> Vec<Value> {
        if let Value::Tuple(order) = self.field(class, ORDER) { order.to_vec() } else { Vec::new() }
    }

    /// Returns the classes of an instance or of a class, in the order of lookup.
    pub(super) fn classes_of(&self, value: &Value) -> Vec<Value> {
        let class = self.as_kind(value, ObjectKind::Instance).map_or(value.clone(), |id| self.field(id, "__class__"));
        self.as_kind(&class, ObjectKind::Class).map(|class| self.lookup_order(class)).unwrap_or_default()
    }

    /// What the first of some classes that has the name holds under it, not counting those from outside.
    pub(super) fn class_attribute(&mut self, classes: &[Value], name: &str) -> Value {
        let mut value = Value::Absent;
        for class in classes {
            if let Value::Object(class) = class {
                let found = self.field(*class, name);
                value = value.or_else(&mut self.reader.holes, &found);
            }
        }
        value
    }

    /// A method such as `__add__`, if the value is an instance whose class has it.
    pub(super) fn special_method(&mut self, value: &Value, name: &str) -> Option<Value> {
        self.as_kind(value, ObjectKind::Instance)?;
        let function = self.class_attribute(&self.classes_of(value), name);
        (function != Value::Absent).then(|| Value::method(value.clone(), function))
    }

    pub(super) fn style_of(&mut self, value: &Value) -> Option<String> {
        self.class_attribute(&self.classes_of(value), STYLE).known()
    }

    /// The fields of a dataclass or a named tuple, or of an instance of one.
    pub(super) fn field_names(&mut self, value: &Value) -> Option<Vec<Name>> {
        self.style_of(value).filter(|style| style == "tuple" || style == "dataclass")?;
        let mut names: Vec<Name> = Vec::new();
        for class in self.classes_of(value).iter().rev().filter_map(|class| self.as_kind(class, ObjectKind::Class)) {
            if let Value::Tuple(own) = self.field(class, FIELDS)
                && self.field(class, STYLE) != Value::Absent
            {
                let own: Vec<Name> =
                    own.iter().filter_map(Value::known).map(Name::from).filter(|name| !names.contains(name)).collect();
                names.extend(own);
            }
        }
        Some(names)
    }

    pub(super) fn instantiate(&mut self, class: Id, arguments: Arguments) -> Going<Value> {
        let location = arguments.location;
        let classes = self.lookup_order(class);
        let class = Value::Object(class);
        let style = self.style_of(&class);
        if style.as_deref() == Some("enum") {
            return self.member_by_value(&class, &arguments);
        }
        let id = self.allocate(record(ObjectKind::Instance, [("__class__", class.clone())]), location);
        let instance = Value::Object(id);
        // Such a class decides for itself what its instances are, and what their fields hold.
        let is_unusual = ["__new__", "__setattr__", "__getattribute__"]
            .iter()
            .any(|name| self.class_attribute(&classes, name) != Value::Absent);
        let constructor = self.inherited(&instance, &classes, "__init__".into(), location)?;
        if self.is_operator(&classes) {
            self.construct_operator(id, &constructor, arguments)?;
        } else if constructor != Value::Absent {
            self.call(&constructor, arguments)?;
        }
        if is_unusual || style.as_deref() == Some("unknown") {
            self.forget(&instance);
        }
        Ok(instance)
    }

    /// Fills an instance's fields, as the `__init__` of a dataclass does.
    pub(super) fn fill_fields(&mut self, id: Id, names: &[Name], arguments: Arguments) -> Going {
        let instance = Value::Object(id);
        let location = arguments.location;
        let mut parameters = Vec::new();
        for name in names {
            let mut default = self.class_attribute(&self.classes_of(&instance), name);
            if let Some(field) = self.as_kind(&default, ObjectKind::Library("field")) {
                default = match self.field(field, "default_factory") {
                    Value::Absent => self.field(field, "default"),
                    factory => self.call(&factory, Arguments::of([], location))?,
                };
                if self.field(field, "init") == Value::Bool(false) {
                    self.set_field(id, name, default);
                    continue;
                }
            }
            parameters.push(Parameter { name: *name, kind: ParameterKind::Plain, default });
        }
        for (parameter, value) in parameters.iter().zip(self.bound_parameters(&parameters, arguments)) {
            self.set_field(id, &parameter.name, value);
        }
        match self.special_method(&instance, "__post_init__") {
            Some(method) => self.call(&method, Arguments::of([], location)).map(|_| ()),
            None => Ok(()),
        }
    }

    fn make_members(&mut self, class: Id, names: Vec<Name>) {
        let mut members = Vec::new();
        for name in names {
            let fields =
                [("__class__", Value::Object(class)), ("name", Value::of(&name)), ("value", self.field(class, &name))];
            let member = self.new_object(record(ObjectKind::Instance, fields), class.site);
            self.set_field(class, &name, member.clone());
            members.push(member);
        }
        self.set_field(class, FIELDS, Value::tuple(members));
        self.set_field(class, STYLE, Value::of("enum"));
    }

    fn member_by_value(&mut self, class: &Value, arguments: &Arguments) -> Going<Value> {
        let wanted = arguments.positional.first().cloned().unwrap_or_default();
        let mut fitting = Vec::new();
        for member in self.sequence(class, arguments.location)?.items {
            let value = self.attribute(&member, "value".into(), arguments.location)?;
            let fits = self.are_equal(&value, &wanted).or(&(member == wanted).into());
            if self.reader.holes.forks.certain(&fits) != Some(false) {
                fitting.push(member);
            }
        }
        self.may_raise();
        Ok(self.any_item(&fitting))
    }
}
