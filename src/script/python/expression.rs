//! Python's expressions.

use std::rc::Rc;

use super::Interpreter;
use super::heap::{Dict, DictKind, Object, ObjectKind};
use super::parameters::Arguments;
use super::syntax::SyntaxNode;
use super::value::{Id, Value};
use crate::model::Name;
use crate::script::flow::Going;
use crate::script::fork::Outcome;
use crate::script::text::{Location, UNSET};

/// Expressions may nest this deep, counted through all calls. The stack has room for no more.
const MAX_NESTING: usize = 10_000;

impl Interpreter<'_, '_> {
    pub(super) fn field_value(&mut self, node: &SyntaxNode, field: &str) -> Going<Value> {
        node.field(field).map_or(Ok(Value::Unknown), |child| self.value(child))
    }

    pub(super) fn condition(&mut self, node: &Rc<SyntaxNode>) -> Going<Outcome> {
        let value = self.value(node)?;
        Ok(self.truth(&value))
    }

    pub(super) fn value(&mut self, node: &Rc<SyntaxNode>) -> Going<Value> {
        self.reader.budget.step();
        if self.nesting > MAX_NESTING {
            self.skip(node);
            return Ok(Value::Unknown);
        }
        self.nesting += 1;
        let value = self.evaluate(node);
        self.nesting -= 1;
        value
    }

    fn evaluate(&mut self, node: &Rc<SyntaxNode>) -> Going<Value> {
        let location = self.location(node);
        let operator = || node.field("operator").map_or("", |operator| operator.kind);
        Ok(match node.kind {
            "identifier" => self.look_up(node.name)?,
            "integer" => {
                let digits = self.frame.code.spelled(node).trim_end_matches(['L', 'l']).replace('_', "");
                digits
                    .parse()
                    .ok()
                    .filter(|_| digits == "0" || !digits.starts_with('0'))
                    .map_or(Value::Unknown, Value::Int)
            }
            "float" => super::strings::float(self.frame.code.spelled(node), location),
            "true" | "false" => Value::Bool(node.kind == "true"),
            "none" => Value::None,
            "string" | "concatenated_string" => Value::Text(self.string(node)?),
            "list" => self.items(node).map(|items| self.new_list(items, location))?,
            "tuple" | "expression_list" => self.items(node).map(|items| self.new_tuple(items))?,
            "set" => self.items(node).and_then(|items| self.new_set(&items, location))?,
            "dictionary" => {
                let dict = self.allocate(Object::Dict(Dict::new(DictKind::Plain)), location);
                for pair in node.children() {
                    self.add_pair(dict, pair)?;
                }
                Value::Object(dict)
            }
            "list_comprehension" | "set_comprehension" | "dictionary_comprehension" => {
                self.comprehension(node, None)?
            }
            "generator_expression" => self.generator_expression(node)?,
            "assignment" | "augmented_assignment" => self.assignment(node)?,
            "named_expression" => {
                let value = self.field_value(node, "value")?;
                self.bind(node.name_in("name"), value.clone());
                value
            }
            "lambda" => self.function(node)?,
            "yield" => self.yield_value(node)?,
            "call" => self.call_expression(node)?,
            "attribute" => {
                let owner = self.field_value(node, "object")?;
                let value = self.attribute(&owner, node.name_in("attribute"), location)?;
                self.present(value)?
            }
            "subscript" => {
                let owner = self.field_value(node, "value")?;
                let key = self.key_of(node)?;
                let item = self.item(&owner, &key, location)?;
                self.present(item)?
            }
            "binary_operator" => {
                let left = self.field_value(node, "left")?;
                let right = self.field_value(node, "right")?;
                self.binary(operator(), &left, &right, location)?
            }
            "unary_operator" => {
                let operand = self.field_value(node, "argument")?;
                if operator() == "~" {
                    Value::Unknown
                } else {
                    self.binary("*", &operand, &Value::Int(if operator() == "-" { -1 } else { 1 }), location)?
                }
            }
            "not_operator" => {
                let operand = self.field_value(node, "argument")?;
                let outcome = self.truth(&operand).negated();
                self.truth_value(&outcome)
            }
            "boolean_operator" => {
                let left = self.field_value(node, "left")?;
                self.and_or(&left, operator() == "or", &mut |python| python.field_value(node, "right"))?
            }
            "conditional_expression" => {
                let [then, condition, otherwise] = node.children().collect::<Vec<_>>()[..] else {
                    return Ok(Value::Unknown);
                };
                let outcome = self.condition(condition)?;
                self.by_outcome(&outcome, |python, holds| python.value(if holds { then } else { otherwise }))?
            }
            "comparison_operator" => self.comparison(node)?,
            "parenthesized_expression" | "await" | "chevron" => {
                node.first().map_or(Ok(Value::Unknown), |inner| self.value(inner))?
            }
            _ => {
                for inner in node.children() {
                    let value = self.value(inner)?;
                    self.forget(&value);
                }
                Value::Unknown
            }
        })
    }

    /// Returns `True` or `False`. If it is not known which, every later test of the value gets the same answer.
    pub(super) fn truth_value(&mut self, outcome: &Outcome) -> Value {
        match outcome {
            Outcome::Unknown => {
                Value::Either(self.reader.holes.forks.add(2), Rc::new([Value::Bool(true), Value::Bool(false)]))
            }
            known => Value::of_outcome(known),
        }
    }

    pub(super) fn and_or(
        &mut self,
        left: &Value,
        is_or: bool,
        right: &mut dyn FnMut(&mut Self) -> Going<Value>,
    ) -> Going<Value> {
        // A script that gives a default does not count on its environment.
        if is_or && matches!(left, Value::Text(text) if text.is_only(UNSET)) {
            return right(self);
        }
        let outcome = self.truth(left);
        self.by_outcome(&outcome, |python, holds| match left {
            _ if holds != is_or => right(python),
            // What is false is told apart from what is true, so that a test of the result goes the same way.
            Value::Unknown | Value::Unmodelled(_) if !holds => Ok(Value::None),
            _ => Ok(left.clone()),
        })
    }

    fn comparison(&mut self, node: &SyntaxNode) -> Going<Value> {
        let mut all = Outcome::from(true);
        let mut operands = node.children();
        let mut left = operands.next().map_or(Ok(Value::Unknown), |first| self.value(first))?;
        let mut is_of_library = left.is_unknown();
        for (operator, operand) in node.fields("operators").zip(operands) {
            let right = self.value(operand)?;
            all = all.and(&self.compare(operator.kind, &left, &right, self.location(operator))?);
            is_of_library =
                (is_of_library || right.is_unknown()) && !operator.kind.contains("is") && !operator.kind.contains("in");
            left = right;
        }
        // Comparing a column of a DataFrame gives another column.
        Ok(if is_of_library && all == Outcome::Unknown { Value::Unknown } else { self.truth_value(&all) })
    }

    /// Returns the items of a list, a tuple or a set as it is written.
    fn items(&mut self, node: &SyntaxNode) -> Going<Vec<Value>> {
        let mut items = Vec::new();
        for item in node.children() {
            match item.first().filter(|_| item.kind == "list_splat") {
                Some(inner) => items.extend(self.spread(inner)?),
                None => items.push(self.value(item)?),
            }
        }
        Ok(items)
    }

    /// What `*value` gives.
    fn spread(&mut self, node: &Rc<SyntaxNode>) -> Going<Vec<Value>> {
        let value = self.value(node)?;
        let list = self.sequence(&value, self.location(node))?;
        Ok(if list.is_ordered { list.items } else { vec![Value::many(self.any_item(&list.items))] })
    }

    /// Adds `key: value` or `**other` to a dictionary.
    pub(super) fn add_pair(&mut self, dict: Id, node: &Rc<SyntaxNode>) -> Going {
        let dict = Value::Object(dict);
        let location = self.location(node);
        if node.kind == "pair" {
            let key = self.field_value(node, "key")?;
            let value = self.field_value(node, "value")?;
            return self.set_item(&dict, &key, value, location);
        }
        let other = node.first().map_or(Ok(Value::Unknown), |other| self.value(other))?;
        self.call_method(&dict, "update", Arguments::of([other], location)).map(|_| ())
    }

    /// What stands between the brackets of a subscript.
    pub(super) fn key_of(&mut self, node: &SyntaxNode) -> Going<Value> {
        let mut keys = Vec::new();
        for key in node.fields("subscript") {
            if key.kind != "slice" {
                keys.push(self.value(key)?);
                continue;
            }
            let mut bounds = [Value::None, Value::None, Value::None];
            for (bound, raw) in bounds.iter_mut().zip(key.all.split(|part| part.kind == ":")) {
                *bound = raw.first().map_or(Ok(Value::None), |raw| self.value(raw))?;
            }
            keys.push(self.new_slice(bounds, self.location(key)));
        }
        Ok(if keys.len() == 1 { keys.remove(0) } else { self.new_tuple(keys) })
    }

    pub(super) fn new_slice(&mut self, bounds: [Value; 3], location: Location) -> Value {
        self.new_handle("slice", ["start", "stop", "step"].into_iter().zip(bounds), location)
    }

    fn call_expression(&mut self, node: &SyntaxNode) -> Going<Value> {
        let Some(function) = node.field("function") else { return Ok(Value::Unknown) };
        let callee = self.value(function)?;
        let location = self.location(function.field("attribute").unwrap_or(function));
        let arguments =
            node.field("arguments").map_or(Ok(Arguments::of([], location)), |list| self.arguments(list, location))?;
        self.note_secrets(&arguments);
        self.call_keeping_if_lazy(callee, arguments)
    }

    pub(super) fn arguments(&mut self, list: &Rc<SyntaxNode>, location: Location) -> Going<Arguments> {
        let mut arguments = Arguments::of([], location);
        if list.kind == "generator_expression" {
            arguments.positional.push(self.comprehension(list, None)?);
            return Ok(arguments);
        }
        for argument in list.children() {
            match (argument.kind, argument.first()) {
                ("keyword_argument", _) => {
                    arguments.named.push((argument.name_in("name"), self.field_value(argument, "value")?));
                }
                ("list_splat", Some(inner)) => arguments.positional.extend(self.spread(inner)?),
                ("dictionary_splat", Some(inner)) => {
                    let value = self.value(inner)?;
                    self.spread_named(&value, &mut arguments)?;
                }
                _ => arguments.positional.push(self.value(argument)?),
            }
        }
        Ok(arguments)
    }

    /// Adds the entries of a dictionary to the arguments, as `**value` does.
    pub(super) fn spread_named(&mut self, value: &Value, arguments: &mut Arguments) -> Going {
        let copy = self.new_dict([], arguments.location);
        self.call_method(&copy, "update", Arguments::of([value.clone()], arguments.location))?;
        let object = self.object(&copy);
        let Some(Object::Dict(dict)) = object.as_deref() else {
            arguments.has_unknown_names = true;
            return Ok(());
        };
        for (key, value) in &dict.entries {
            match key.known() {
                Some(name) => arguments.named.push((Name::from(name), value.clone())),
                None => {
                    arguments.has_unknown_names = true;
                    self.forget(value);
                }
            }
        }
        Ok(())
    }

    /// A secret may be given by name, as in `password=x`, or after its name, as in `option("password", x)`.
    fn note_secrets(&mut self, arguments: &Arguments) {
        let after_name = match &arguments.positional[..] {
            [name, value] => name.known().filter(|name| !name.contains(char::is_whitespace)).map(|name| (name, value)),
            _ => None,
        };
        for (name, value) in arguments.named.iter().map(|(name, value)| (name.to_string(), value)).chain(after_name) {
            if let Value::Text(text) = value {
                self.reader.note_value_of(&name, text);
            }
        }
    }

    pub(super) fn is_function(&self, value: &Value) -> bool {
        matches!(value, Value::Method(_))
            || matches!(self.kind_of(value), Some(ObjectKind::Function | ObjectKind::Library("cached")))
    }
}
