//! Jinja's expressions.

use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr};
use minijinja::value::ValueKind;

use super::names;
use crate::model::Name;
use crate::script::flow::Going;
use crate::script::fork::Outcome;
use crate::script::python::Interpreter;
use crate::script::python::heap::{Dict, DictKind, Object};
use crate::script::python::parameters::Arguments;
use crate::script::python::strings::float;
use crate::script::python::value::Value;
use crate::script::text::{Location, Text};

/// Expressions may nest this deep, counted through all macros. The stack has room for no more.
const MAX_NESTING: usize = 10_000;

/// How a template names a member: as `a.b`, or as `a[b]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemberSyntax {
    Dot,
    Brackets,
}

impl Interpreter<'_, '_> {
    /// Reports what would raise an exception when the DAG renders the template.
    pub(super) fn refuse(&mut self, location: Location, why: &str) -> Value {
        if self.rendering().is_strict {
            self.reader.syntax_error(location, format!("{why}, so the task would fail"), names::HELP);
        }
        Value::Unknown
    }

    /// A value that must be defined. One that only some paths define is taken from those.
    pub(super) fn needed(&mut self, expression: &'static Expr<'static>) -> Going<Value> {
        let value = self.jinja_value(expression)?;
        let location = self.location_of(expression);
        self.defined(value, location)
    }

    pub(super) fn defined(&mut self, value: Value, location: Location) -> Going<Value> {
        // An `if` with no `else` gives an undefined value that has no name, and that prints as nothing.
        let value = value.mapped(&mut self.reader.holes, &mut |_, case| {
            if *case == Value::Undefined(Name::default()) { Value::of("") } else { case.clone() }
        });
        if let Value::Undefined(name) = value {
            self.note_undefined(name, location);
            return Ok(Value::Unknown);
        }
        let value = value.mapped(&mut self.reader.holes, &mut |_, case| {
            if matches!(case, Value::Undefined(_)) { Value::Absent } else { case.clone() }
        });
        self.present(value)
    }

    pub(super) fn jinja_condition(&mut self, expression: &'static Expr<'static>) -> Going<Outcome> {
        let value = self.needed(expression)?;
        Ok(self.truth(&value))
    }

    pub(super) fn jinja_value(&mut self, expression: &'static Expr<'static>) -> Going<Value> {
        self.reader.budget.step();
        let location = self.location_of(expression);
        if self.nesting > MAX_NESTING {
            self.reader.give_up(location);
            return Ok(Value::Unknown);
        }
        self.nesting += 1;
        let value = self.jinja_evaluate(expression, location);
        self.nesting -= 1;
        value
    }

    fn jinja_values(&mut self, items: &'static [Expr<'static>]) -> Going<Vec<Value>> {
        items.iter().map(|item| self.jinja_value(item)).collect()
    }

    fn jinja_evaluate(&mut self, expression: &'static Expr<'static>, location: Location) -> Going<Value> {
        Ok(match expression {
            Expr::Var(name) => {
                self.variable(name.id.into()).or_else(&mut self.reader.holes, &Value::Undefined(name.id.into()))
            }
            Expr::Const(constant) => match (constant.value.as_str(), constant.value.kind()) {
                (Some(text), _) => {
                    let start = expression.span().start_offset + 1;
                    let template = &self.rendering().template;
                    Value::Text(
                        text.char_indices()
                            .map(|(at, value)| crate::script::text::Char {
                                value,
                                location: template.location(start + at as u32),
                            })
                            .collect(),
                    )
                }
                (_, ValueKind::Bool) => Value::Bool(constant.value.is_true()),
                (_, ValueKind::None) => Value::None,
                _ if constant.value.is_integer() => constant.value.as_i64().map_or(Value::Unknown, Value::Int),
                _ => float(&constant.value.to_string(), location),
            },
            Expr::List(list) => self.jinja_values(&list.items).map(|items| self.new_list(items, location))?,
            Expr::Tuple(list) => self.jinja_values(&list.items).map(|items| self.new_tuple(items))?,
            Expr::Map(map) => {
                let dict = self.new_object(Object::Dict(Dict::new(DictKind::Plain)), location);
                for (key, value) in map.keys.iter().zip(&map.values) {
                    let key = self.needed(key)?;
                    let value = self.jinja_value(value)?;
                    self.set_item(&dict, &key, value, location)?;
                }
                dict
            }
            Expr::Slice(slice) => {
                let owner = self.needed(&slice.expr)?;
                let mut bounds = [Value::None, Value::None, Value::None];
                for (bound, raw) in bounds.iter_mut().zip([&slice.start, &slice.stop, &slice.step]) {
                    *bound = raw.as_ref().map_or(Ok(Value::None), |raw| self.needed(raw))?;
                }
                let key = self.new_slice(bounds, location);
                self.item(&owner, &key, location).and_then(|item| self.present(item))?
            }
            Expr::UnaryOp(operation) => match operation.op {
                ast::UnaryOpKind::Not => {
                    self.jinja_condition(&operation.expr).map(|outcome| self.truth_value(&outcome.negated()))?
                }
                ast::UnaryOpKind::Neg => self
                    .needed(&operation.expr)
                    .and_then(|value| self.binary("*", &value, &Value::Int(-1), location))?,
            },
            Expr::BinOp(operation) => self.jinja_operation(operation, location)?,
            Expr::Compare(chain) => {
                let mut all = Outcome::from(true);
                let mut left = self.needed(&chain.expr)?;
                for link in &chain.ops {
                    let right = self.needed(&link.expr)?;
                    all = all.and(&self.compare(comparison(&link.op), &left, &right, location)?);
                    left = right;
                }
                self.truth_value(&all)
            }
            Expr::IfExpr(choice) => {
                let outcome = self.jinja_condition(&choice.test_expr)?;
                self.by_outcome(&outcome, |python, holds| {
                    match if holds { Some(&choice.true_expr) } else { choice.false_expr.as_ref() } {
                        Some(branch) => python.jinja_value(branch),
                        None => Ok(Value::Undefined(Name::default())),
                    }
                })?
            }
            Expr::Test(test) if !names::is_test(test.name) => {
                self.refuse(location, &format!("Jinja has no test `{}`", test.name))
            }
            Expr::Test(test) => {
                let value = self.jinja_value(&test.expr)?;
                let arguments = self.jinja_arguments(&test.args, location)?;
                self.jinja_test(test.name, &value, &arguments).map(|outcome| self.truth_value(&outcome))?
            }
            Expr::GetAttr(access) => self
                .needed_owner(&access.expr)
                .and_then(|owner| self.member(&owner, &Value::of(access.name), MemberSyntax::Dot, location))?,
            Expr::GetItem(access) => {
                let owner = self.needed_owner(&access.expr)?;
                let key = self.needed(&access.subscript_expr)?;
                self.member(&owner, &key, MemberSyntax::Brackets, location)?
            }
            Expr::Filter(_) => self.filtered(expression, None)?,
            Expr::Call(call) => self.jinja_call(call, None, location)?,
        })
    }

    /// What is undefined stays so through `.name`, so that it is reported once, under its own name.
    fn needed_owner(&mut self, expression: &'static Expr<'static>) -> Going<Value> {
        let value = self.jinja_value(expression)?;
        let location = self.location_of(expression);
        if let Value::Undefined(name) = value
            && !name.is_empty()
        {
            self.note_undefined(name, location);
            return Ok(value);
        }
        self.defined(value, location)
    }

    /// Jinja tries an attribute and an item, the one that was written first.
    pub(super) fn member(
        &mut self,
        owner: &Value,
        key: &Value,
        syntax: MemberSyntax,
        location: Location,
    ) -> Going<Value> {
        self.by_case(owner, &mut |python, owner| {
            let name = key.known().map(Name::from);
            if let Some(why) = name.and_then(|name| names::why_member_is_missing(owner, &name)) {
                return Ok(python.refuse(location, &why));
            }
            let is_dict = matches!(python.object(owner).as_deref(), Some(Object::Dict(_)));
            let found = match name {
                Some(name) if !is_dict || syntax == MemberSyntax::Dot && names::is_method_of_dict(&name) => {
                    python.attribute(owner, name, location)?
                }
                _ => python.item(owner, key, location)?,
            };
            Ok(found.or_else(&mut python.reader.holes, &Value::Undefined(name.unwrap_or("item".into()))))
        })
    }

    fn jinja_operation(&mut self, operation: &'static ast::BinOp<'static>, location: Location) -> Going<Value> {
        let left = self.needed(&operation.left)?;
        if matches!(operation.op, BinOpKind::ScAnd | BinOpKind::ScOr) {
            return self.and_or(&left, matches!(operation.op, BinOpKind::ScOr), &mut |python| {
                python.jinja_value(&operation.right)
            });
        }
        let right = self.needed(&operation.right)?;
        let operator = match operation.op {
            BinOpKind::Concat => {
                let text = self.text_of(&left, location)?.plus(&self.text_of(&right, location)?);
                return Ok(Value::Text(self.reader.bounded(text)));
            }
            BinOpKind::Add | BinOpKind::Sub if names::is_text_and_number(&left, &right) => {
                return Ok(self.refuse(location, "this value is text, with which no number can be calculated"));
            }
            BinOpKind::Add => "+",
            BinOpKind::Sub => "-",
            BinOpKind::Mul => "*",
            BinOpKind::Div => "/",
            BinOpKind::FloorDiv => "//",
            BinOpKind::Rem => "%",
            BinOpKind::Pow => "**",
            BinOpKind::Eq => "==",
            BinOpKind::Ne => "!=",
            BinOpKind::Lt => "<",
            BinOpKind::Lte => "<=",
            BinOpKind::Gt => ">",
            BinOpKind::Gte => ">=",
            BinOpKind::In | BinOpKind::ScAnd | BinOpKind::ScOr => "in",
        };
        if operator.starts_with(['+', '-', '*', '/', '%']) {
            self.binary(operator, &left, &right, location)
        } else {
            self.compare(operator, &left, &right, location).map(|outcome| self.truth_value(&outcome))
        }
    }

    /// Applies a chain of filters. That of a block has no first value of its own, and gets `input`.
    pub(super) fn filtered(&mut self, expression: &'static Expr<'static>, input: Option<Value>) -> Going<Value> {
        let location = self.location_of(expression);
        let Expr::Filter(filter) = expression else {
            return self.jinja_value(expression);
        };
        let value = match &filter.expr {
            Some(inner) if input.is_some() => self.filtered(inner, input)?,
            Some(inner) => self.jinja_value(inner)?,
            None => input.unwrap_or_default(),
        };
        let arguments = self.jinja_arguments(&filter.args, location)?;
        self.apply_filter(filter.name, value, arguments)
    }

    pub(super) fn apply_filter(&mut self, name: &str, value: Value, mut arguments: Arguments) -> Going<Value> {
        let location = arguments.location;
        if !names::is_filter(name) {
            return Ok(self.refuse(location, &format!("the template is given no filter `{name}`")));
        }
        let value = if matches!(name, "default" | "d") { value } else { self.defined(value, location)? };
        if names::DATE_FILTERS.contains(&name)
            && !value.may_be(&|case| matches!(case, Value::Time { .. }) || case.is_unknown())
        {
            return Ok(
                self.refuse(location, &format!("the filter `{name}` takes a time such as `logical_date`, and no text"))
            );
        }
        arguments.positional.insert(0, value);
        let unmodelled = &mut |python: &mut Self| {
            for value in arguments.values() {
                python.lose_texts(value);
            }
            // A filter that gives back the items of a list also gives a way to change them.
            if !names::gives_text(name) {
                let items: Vec<Value> = arguments
                    .values()
                    .filter_map(|value| python.object(value))
                    .flat_map(|it| it.values().into_iter().cloned().collect::<Vec<_>>())
                    .collect();
                for item in &items {
                    python.forget(item);
                }
            }
            Ok(Value::Unknown)
        };
        let result = self.call_filter_model(name, &arguments, unmodelled)?;
        Ok(result.or_else(&mut self.reader.holes, &Value::Undefined(name.into())))
    }

    pub(super) fn jinja_test(&mut self, name: &str, value: &Value, arguments: &Arguments) -> Going<Outcome> {
        let other = arguments.positional.first().cloned().unwrap_or_default();
        let location = arguments.location;
        let is_undefined = self.test_cases(value, &mut |_, case| matches!(case, Value::Undefined(_)).into());
        let is_instance = |python: &mut Self, kind: &str| {
            let found = python.call(
                &Value::unmodelled("isinstance"),
                Arguments::of([value.clone(), Value::unmodelled(kind)], location),
            )?;
            Ok(is_undefined.negated().and(&python.truth(&found)))
        };
        let operator = match name {
            // Only a template that we know all the names of can be said to lack one.
            "defined" | "undefined" if !self.rendering().is_strict && is_undefined != false.into() => {
                return Ok(Outcome::Unknown);
            }
            "defined" => return Ok(is_undefined.negated()),
            "undefined" => return Ok(is_undefined),
            "none" => return Ok(is_undefined.negated().and(&self.compare("is", value, &Value::None, location)?)),
            "true" | "false" => return self.compare("is", value, &Value::Bool(name == "true"), location),
            "string" => return is_instance(self, "str"),
            "mapping" => return is_instance(self, "dict"),
            "even" | "odd" | "divisibleby" => {
                let rest =
                    self.binary("%", value, &if name == "divisibleby" { other } else { Value::Int(2) }, location)?;
                return self.compare(if name == "odd" { "!=" } else { "==" }, &rest, &Value::Int(0), location);
            }
            "eq" | "equalto" => "==",
            "ne" => "!=",
            "lt" | "lessthan" => "<",
            "le" => "<=",
            "gt" | "greaterthan" => ">",
            "ge" => ">=",
            "in" | "==" | "!=" | "<" | "<=" | ">" | ">=" => name,
            _ => return Ok(Outcome::Unknown),
        };
        self.compare(operator, value, &other, location)
    }

    /// Follows a call. `caller` is the body of a `call` block.
    pub(super) fn jinja_call(
        &mut self,
        call: &'static ast::Call<'static>,
        caller: Option<Value>,
        location: Location,
    ) -> Going<Value> {
        let callee = self.jinja_value(&call.expr)?;
        let mut arguments = self.jinja_arguments(&call.args, location)?;
        arguments.named.extend(caller.map(|caller| (Name::from("caller"), caller)));
        match &callee {
            Value::Undefined(name) if *name == "super" => self.not_followed(location),
            Value::Undefined(name) => self.note_undefined(*name, location),
            Value::Unmodelled(path) if let Some(why) = names::why_call_fails(path, &arguments, &self.reader.holes) => {
                _ = self.refuse(location, &why);
            }
            Value::Unknown => {
                for value in arguments.values() {
                    self.forget(value);
                }
            }
            _ => return self.call(&callee, arguments),
        }
        Ok(Value::Text(Text::unknown(location)))
    }

    fn jinja_arguments(&mut self, raw: &'static [CallArg<'static>], location: Location) -> Going<Arguments> {
        let mut arguments = Arguments::of([], location);
        for argument in raw {
            match argument {
                CallArg::Pos(value) => arguments.positional.push(self.jinja_value(value)?),
                CallArg::Kwarg(name, value) => arguments.named.push(((*name).into(), self.jinja_value(value)?)),
                CallArg::PosSplat(values) => {
                    arguments.positional.extend(self.needed(values).and_then(|it| self.sequence(&it, location))?.items);
                }
                CallArg::KwargSplat(values) => {
                    self.needed(values).and_then(|values| self.spread_named(&values, &mut arguments))?;
                }
            }
        }
        Ok(arguments)
    }
}

fn comparison(kind: &CompareOpKind) -> &'static str {
    match kind {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}
