//! The script's own functions: defining them, binding their arguments, and calling anything.

use std::cell::Cell;
use std::rc::Rc;

use super::heap::{Object, ObjectKind};
use super::loops::Consumer;
use super::objects::record;
use super::parameters::{Arguments, Parameter, ParameterKind};
use super::syntax::{Code, SyntaxNode};
use super::template::Macro;
use super::value::{Id, Value};
use super::{Frame, Interpreter};
use crate::model::Name;
use crate::script::calls::{CallEnd, Calls};
use crate::script::flow::{Flow, Going};
use crate::script::text::Location;

pub struct Function {
    pub name: Name,
    pub location: Location,
    pub definition: Definition,
    pub parameters: Vec<Parameter>,
    /// The scopes around the function, with the module first.
    pub scopes: Rc<[Id]>,
    /// The class in whose body the function stands.
    pub class: Option<Id>,
    pub was_called: Cell<bool>,
}

pub enum Definition {
    /// A `def`, a `lambda`, or a generator expression.
    Python(Rc<Code>, Rc<SyntaxNode>),
    Macro(Macro),
}

impl Function {
    pub fn body(&self) -> Option<&SyntaxNode> {
        match &self.definition {
            Definition::Python(_, node) if node.kind == "generator_expression" => Some(node),
            Definition::Python(_, node) => node.field("body").map(Rc::as_ref),
            Definition::Macro(_) => None,
        }
    }

    fn is_generator(&self) -> bool {
        let is_lambda = matches!(&self.definition, Definition::Python(_, node) if node.kind == "lambda");
        self.body().is_some_and(|body| body.mentions().yields || body.kind == "generator_expression" && !is_lambda)
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn define(&mut self, node: &Rc<SyntaxNode>) -> Going {
        let definition = node.field("definition").unwrap_or(node);
        let mut decorators = Vec::new();
        for decorator in node.of_kind("decorator").filter_map(|decorator| decorator.first()) {
            decorators.push((self.value(decorator)?, self.location(decorator)));
        }
        let mut value =
            if definition.kind == "class_definition" { self.class(definition)? } else { self.function(definition)? };
        for (decorator, location) in decorators.into_iter().rev() {
            value = self.by_case(&decorator, &mut |python, decorator| python.decorated(decorator, &value, location))?;
        }
        self.bind(definition.name_in("name"), value);
        Ok(())
    }

    pub(super) fn function(&mut self, node: &Rc<SyntaxNode>) -> Going<Value> {
        let mut parameters = Vec::new();
        let mut plain = ParameterKind::Plain;
        for parameter in node.field("parameters").iter().flat_map(|list| list.children()) {
            let inner =
                if parameter.kind == "typed_parameter" { parameter.first().unwrap_or(parameter) } else { parameter };
            let kind = match inner.kind {
                "positional_separator" => continue,
                "keyword_separator" | "list_splat_pattern" => {
                    plain = ParameterKind::OnlyByName;
                    ParameterKind::Rest
                }
                "dictionary_splat_pattern" => ParameterKind::NamedRest,
                _ => plain,
            };
            let default = inner.field("value").map_or(Ok(Value::Absent), |default| self.value(default))?;
            parameters.push(Parameter {
                name: inner.field("name").or(inner.first()).unwrap_or(inner).name,
                kind,
                default,
            });
        }
        let name = node.field("name").map_or(Name::from("lambda"), |name| name.name);
        let definition = Definition::Python(Rc::clone(&self.frame.code), Rc::clone(node));
        Ok(self.new_function(name, definition, parameters, self.location(node)))
    }

    pub(super) fn new_function(
        &mut self,
        name: Name,
        definition: Definition,
        parameters: Vec<Parameter>,
        location: Location,
    ) -> Value {
        let is_class = |scope: &Id| self.record(*scope).is_some_and(|record| record.kind == ObjectKind::Class);
        let class = Some(self.innermost()).filter(is_class).or(self.frame.method_of.as_ref().map(|(class, _)| *class));
        let scopes: Rc<[Id]> = self.frame.scopes.iter().copied().filter(|scope| !is_class(scope)).collect();
        self.captured.extend(scopes.iter());
        let id = self.allocate(record(ObjectKind::Function, [("__name__", Value::of(&name))]), location);
        self.functions.insert(
            id,
            Rc::new(Function { name, location, definition, parameters, scopes, class, was_called: false.into() }),
        );
        let of_that_name = self.definitions.entry(name).or_default();
        of_that_name.retain(|other| other.site != location);
        of_that_name.push(id);
        Value::Object(id)
    }

    /// Takes a scope that has ended off the heap, unless a function still refers to it.
    pub(super) fn release(&mut self, scope: Id) {
        if !self.captured.contains(&scope) {
            self.state.heap.remove(&scope);
        }
    }

    pub(super) fn call(&mut self, callee: &Value, arguments: Arguments) -> Going<Value> {
        self.reader.budget.step();
        let result = self.by_case(callee, &mut |python, callee| python.call_case(callee, arguments.clone()))?;
        self.present(result)
    }

    fn call_case(&mut self, callee: &Value, mut arguments: Arguments) -> Going<Value> {
        let location = arguments.location;
        match (callee, self.object(callee).as_deref()) {
            (Value::Method(pair), _) => {
                if let Value::Unmodelled(path) = pair.1 {
                    return self.call_unmodelled(path, Some(&pair.0), arguments);
                }
                arguments.positional.insert(0, pair.0.clone());
                self.call(&pair.1, arguments)
            }
            (Value::Unmodelled(path), _) => self.call_unmodelled(*path, None, arguments),
            (Value::Object(id), Some(Object::Record(record))) => match record.kind {
                ObjectKind::Function => self.call_own(*id, arguments),
                ObjectKind::Class => self.instantiate(*id, arguments),
                ObjectKind::Library(kind) => {
                    self.call_unmodelled(Name::from(&format!("{kind}.__call__")), Some(callee), arguments)
                }
                _ => match self.special_method(callee, "__call__") {
                    Some(method) => self.call(&method, arguments),
                    None => self.call_case(&Value::Unknown, arguments),
                },
            },
            (Value::Undefined(_), _) => Ok(callee.clone()),
            (Value::Unknown, _) => {
                let name = self.reader.files.place(location, None).text().to_owned();
                self.reader.unknown_call(location, &name);
                self.hand_to_unknown_code(&arguments)?;
                Ok(Value::Unknown)
            }
            _ => Ok(Value::Absent),
        }
    }

    fn call_own(&mut self, id: Id, arguments: Arguments) -> Going<Value> {
        let Some(function) = self.functions.get(&id).cloned() else { return Ok(Value::Unknown) };
        let location = arguments.location;
        let mut values = vec![Value::Object(id)];
        values.extend(self.bound_parameters(&function.parameters, arguments));
        if function.is_generator() {
            // A generator's body runs only when something asks for its items.
            return Ok(self.new_object(record(ObjectKind::Generator, [("call ", Value::tuple(values))]), location));
        }
        self.run_function(values, None, location)
    }

    pub(super) fn run_generator(&mut self, generator: Id, consumer: Consumer) -> Going {
        let Value::Tuple(call) = self.field(generator, "call ") else {
            return self.feed(&consumer, vec![Value::many(Value::Unknown)]);
        };
        self.run_function(call.to_vec(), Some(Rc::new(consumer)), generator.site).map(|_| ())
    }

    /// Runs a function. `call` holds the function, and a value for each of its parameters.
    fn run_function(&mut self, call: Vec<Value>, consumer: Option<Rc<Consumer>>, location: Location) -> Going<Value> {
        let Some(function) = call
            .first()
            .and_then(|it| self.as_kind(it, ObjectKind::Function))
            .and_then(|id| self.functions.get(&id))
            .cloned()
        else {
            return Ok(Value::Unknown);
        };
        function.was_called.set(true);
        let run =
            &mut |python: &mut Self, call: &[Value]| python.function_body(&function, &call[1..], consumer.clone());
        match self.call_function(function.location as usize, call.clone(), run)? {
            CallEnd::Exact => return Ok(std::mem::take(&mut self.state.result)),
            CallEnd::Summarised => {}
            CallEnd::GivenUp => self.skip_call(&call, location),
        }
        if let Some(consumer) = consumer {
            self.feed(&consumer, vec![Value::many(Value::Unknown)])?;
        }
        Ok(Value::Unknown)
    }

    /// Follows a function's body, and leaves what it returns in the state.
    fn function_body(&mut self, function: &Function, values: &[Value], consumer: Option<Rc<Consumer>>) -> Going {
        let named =
            function.parameters.iter().zip(values).map(|(parameter, value)| (parameter.name.as_str(), value.clone()));
        let scope = self.allocate(record(ObjectKind::Scope, named), function.location);
        let end = self.label();
        let code = if let Definition::Python(code, _) = &function.definition { code } else { &self.frame.code };
        let frame = Frame {
            end: Some(end),
            method_of: function.class.zip(values.first().cloned()),
            consumer,
            ..Frame::new(Rc::clone(code), function.scopes.iter().copied().chain([scope]).collect())
        };
        let body = |python: &mut Self| match (&function.definition, function.body()) {
            (Definition::Macro(definition), _) => python.macro_body(definition),
            (Definition::Python(_, node), _) if node.kind == "generator_expression" => {
                let first = function.scopes.last().map(|scope| python.field(*scope, super::loops::FIRST_ITERABLE));
                let list = python.comprehension(node, first)?;
                let items = python.sequence(&list, function.location)?.items;
                if let Some(consumer) = python.frame.consumer.clone() {
                    python.feed(&consumer, items.clone())?;
                }
                Ok(Value::None)
            }
            (Definition::Python(_, node), _) if node.kind == "lambda" => python.field_value(node, "body"),
            (_, body) => body.into_iter().try_for_each(|body| python.block(body)).map(|()| Value::None),
        };
        self.in_frame(frame, |python| python.catching(end, |python| python.giving(body)))?;
        self.release(scope);
        Ok(())
    }

    /// A value for each parameter. One that the call may or may not give is unknown.
    pub(super) fn bound_parameters(&mut self, parameters: &[Parameter], arguments: Arguments) -> Vec<Value> {
        let Arguments { positional, mut named, has_unknown_names, location } = arguments;
        let positional: Vec<Value> =
            positional.iter().map(|value| self.narrowed(value)).filter(|it| *it != Value::Absent).collect();
        let mut rest = &positional[..];
        let mut values = Vec::with_capacity(parameters.len());
        for parameter in parameters {
            let by_name = named
                .iter()
                .position(|(name, _)| *name == parameter.name)
                .filter(|_| parameter.kind != ParameterKind::Rest);
            let otherwise = match &parameter.default {
                Value::Absent => Value::Unknown,
                default if has_unknown_names => {
                    Value::any_of(&mut self.reader.holes, &[default.clone(), Value::Unknown])
                }
                default => default.clone(),
            };
            values.push(match (parameter.kind, rest.first(), by_name) {
                (ParameterKind::Rest, ..) => Value::tuple(std::mem::take(&mut rest).iter().cloned()),
                (ParameterKind::NamedRest, ..) => {
                    let dict =
                        self.new_dict(named.iter().map(|(name, value)| (name.as_str(), value.clone())), location);
                    if has_unknown_names {
                        _ = self.set_item(&dict, &Value::Unknown, Value::Unknown, location);
                    }
                    dict
                }
                (ParameterKind::Plain, Some(first), _) if first.is_one_item() => {
                    rest.split_off_first().cloned().unwrap_or_default()
                }
                (.., Some(at)) => named.remove(at).1.or_else(&mut self.reader.holes, &otherwise),
                (ParameterKind::Plain, Some(_), None) => self.any_item(&[rest, &[otherwise]].concat()),
                _ => otherwise,
            });
        }
        values
    }

    /// The function of the script's own that a value is, or is a method of.
    fn own_function(&self, callee: &Value) -> Option<&Function> {
        let function = if let Value::Method(pair) = callee { &pair.1 } else { callee };
        self.functions.get(&self.as_kind(function, ObjectKind::Function)?).map(Rc::as_ref)
    }

    /// Returns the names of the parameters that a call can give by name.
    pub(super) fn parameter_names(&self, callee: &Value) -> Vec<Name> {
        let parameters = self.own_function(callee).into_iter().flat_map(|function| &function.parameters);
        let named = parameters.filter(|it| matches!(it.kind, ParameterKind::Plain | ParameterKind::OnlyByName));
        named.map(|parameter| parameter.name).collect()
    }

    pub(super) fn takes_any_name(&self, callee: &Value) -> bool {
        let has_rest = |function: &Function| function.parameters.iter().any(|it| it.kind == ParameterKind::NamedRest);
        self.own_function(callee).is_some_and(has_rest)
    }

    /// Returns whether a call of the function may give anything but `None`.
    pub(super) fn may_return_something(&self, callee: &Value) -> bool {
        self.own_function(callee).and_then(Function::body).is_none_or(|body| body.mentions().returns)
    }
}
