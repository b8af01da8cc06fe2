//! What Python has for classes, functions and looking at objects.

use crate::model::Name;
use crate::script::flow::{Flow, Going};
use crate::script::fork::Outcome;
use crate::script::python::Interpreter;
use crate::script::python::classes::FIELDS;
use crate::script::python::heap::{DictKind, Object, ObjectKind};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop, identity, nothing};
use crate::script::python::objects::record;
use crate::script::python::parameters::Arguments;
use crate::script::python::syntax::Code;
use crate::script::python::value::Value;
use crate::script::text::Location;
use crate::script::words::is_among;

pub const TABLE: &[Row] = &[
    ("object.__init__", "* **", nothing),
    ("object types.SimpleNamespace argparse.Namespace", "**", |python, given| {
        let fields = given.rest.named.iter().map(|(name, value)| (name.as_str(), value.clone()));
        (!given.rest.has_unknown_names)
            .then(|| python.new_object(record(ObjectKind::Instance, fields), given.location))
            .modelled()
    }),
    ("super", "type? object?", base_classes),
    ("type", "object", |python, given| {
        python.as_kind(&given[0], ObjectKind::Instance).map(|id| python.field(id, "__class__")).modelled()
    }),
    ("isinstance", "object types", |python, given| {
        let outcome = is_instance(python, &given[0], &given[1]);
        Ok(python.truth_value(&outcome))
    }),
    ("getattr", "object~ name default~?", |python, given| {
        let name = given.known(1).inspect_err(|_| python.forget(&given[0]))?;
        Ok(python.attribute(&given[0], name.into(), given.location)?.or_else(&mut python.reader.holes, &given[2]))
    }),
    ("hasattr", "object~ name", |python, given| {
        let value = python.attribute(&given[0], given.known(1)?.into(), given.location)?;
        let is_library_method = |case: &Value| matches!(case, Value::Method(pair) if pair.1.is_unknown());
        let outcome = python.test_cases(&value, &mut |_, case| {
            (!case.is_unknown() && !is_library_method(case)).then_some(*case != Value::Absent).into()
        });
        Ok(python.truth_value(&outcome))
    }),
    ("setattr object.__setattr__", "object name value~", |python, given| {
        match (given.known(1), &given[0]) {
            (Ok(name), owner) => python.set_attribute(owner, name.into(), given[2].clone(), given.location)?,
            (_, Value::Object(id)) if python.kind_of(&given[0]).is_some() => {
                python.forget_fields(*id);
                python.forget(&given[2]);
            }
            _ => python.forget(&given[2]),
        }
        Ok(Value::None)
    }),
    ("vars locals globals", "object?", |python, given| {
        let scope = if given.name() == "globals" { python.frame.scopes[0] } else { python.innermost() };
        Ok(python.fields_as_dict(if given.has(0) { given.id(0)? } else { scope }, given.location))
    }),
    ("staticmethod classmethod property functools.cached_property", "function~ setter~? **", |python, given| {
        let kind = if given.name() == "cached_property" { "property" } else { given.name() };
        Ok(python.new_handle(kind, [("function", given[0].clone()), ("setter", given[1].clone())], given.location))
    }),
    ("property.setter", "self setter~", |python, given| {
        let fields = [("function", python.field(given.id(0)?, "function")), ("setter", given[1].clone())];
        Ok(python.new_handle("property", fields, given.location))
    }),
    ("functools.partial", "function~ * **", |python, given| {
        Ok(python.new_partial(given[0].clone(), &given.rest, given.location))
    }),
    ("partial.__call__", "self * **", call_partial),
    // These give a decorator that leaves the function as it is.
    ("functools.wraps click.command click.option click.argument", "* **", |_, _| {
        Ok(Value::unmodelled("functools.unchanged"))
    }),
    // Each turn of a retry does the same again.
    ("retry.retry retrying.retry tenacity.retry backoff.on_exception", "function~? * **", |python, given| {
        Ok(if python.is_function(&given[0]) { given[0].clone() } else { Value::unmodelled("functools.unchanged") })
    }),
    ("functools.lru_cache functools.cache", "function~? **", |python, given| {
        if !python.is_function(&given[0]) {
            return Ok(Value::unmodelled("functools.cache"));
        }
        let results = python.new_dict([], given.location);
        Ok(python.new_handle("cached", [("function", given[0].clone()), ("results", results)], given.location))
    }),
    ("cached.__call__", "cache * **", call_cached),
    ("cached.*", "cache", |python, given| {
        python.set_field(given.id(0)?, "results", Value::Unknown);
        Ok(Value::Unknown)
    }),
    ("functools.unchanged contextlib.closing contextlib.nullcontext", "function~", identity),
    ("contextlib.suppress", "*", |_, _| Ok(Value::unmodelled("contextlib.suppress.?"))),
    ("typing.cast", "type~ value~", |_, given| Ok(given[1].clone())),
    ("copy.copy copy.deepcopy", "x", |python, given| {
        Ok(python.copied(&given[0], if given.name() == "copy" { 1 } else { 8 }, given.location)?)
    }),
    ("dataclasses.dataclass", "class? **", |python, given| {
        let Ok(class) = given.id(0) else { return Ok(Value::unmodelled("dataclasses.dataclass")) };
        python.give_fields(class, "dataclass");
        Ok(given[0].clone())
    }),
    ("generated.__call__", "constructor self * **", |python, given| {
        let names = python.field_names(&given[1]).modelled()?;
        Ok(python.fill_fields(given.id(1)?, &names, given.rest.clone()).map(|()| Value::None)?)
    }),
    ("dataclasses.field", "* default~? default_factory~? init? **", |python, given| {
        let fields =
            ["default", "default_factory", "init"].into_iter().enumerate().map(|(at, name)| (name, given[at].clone()));
        Ok(python.new_handle("field", fields, given.location))
    }),
    ("dataclasses.replace namedtuple._replace", "self **", |python, given| {
        if given.rest.has_unknown_names || python.field_names(&given[0]).is_none() {
            return Err(Stop::NotModelled);
        }
        let copy = python.copied(&given[0], 1, given.location)?;
        for (name, value) in &given.rest.named {
            python.set_attribute(&copy, *name, value.clone(), given.location)?;
        }
        if let Some(method) = python.special_method(&copy, "__post_init__") {
            python.call(&method, Arguments::of([], given.location))?;
        }
        Ok(copy)
    }),
    ("dataclasses.asdict namedtuple._asdict", "self", |python, given| {
        let names = python.field_names(&given[0]).modelled()?;
        let id = given.id(0)?;
        let entries: Vec<(&str, Value)> = names.iter().map(|name| (name.as_str(), python.field(id, name))).collect();
        let is_flat = entries.iter().all(|(_, value)| !value.may_be(&|case| matches!(case, Value::Object(_))));
        is_flat.then(|| python.new_dict(entries, given.location)).modelled()
    }),
    ("collections.namedtuple", "typename field_names", named_tuple),
    ("exec", "code", |python, given| {
        let code = python.known_code(given)?;
        // Within a function, Python 3 drops the names that the code sets, and Python 2 keeps them.
        python.fork(if python.frame.scopes.len() > 1 { 2 } else { 1 }, |python, branch| {
            let mut frame = python.frame.clone();
            if branch == 1 {
                let scope = python.allocate(record(ObjectKind::Scope, []), given.location);
                frame.scopes = frame.scopes.iter().copied().chain([scope]).collect();
                frame.declared = Vec::new();
            }
            python.in_frame(frame, |python| python.run_code(Ok(code.clone())))
        })?;
        Ok(Value::None)
    }),
    ("eval ast.literal_eval", "code", |python, given| {
        // A setting that is kept elsewhere, such as a variable of Airflow's, is taken to hold data and no program.
        if given.text(0).is_ok_and(|text| text.is_only(crate::script::text::UNSET)) {
            return Ok(Value::unmodelled("json.?"));
        }
        let code = python.known_code(given)?;
        let expression = code
            .root
            .first()
            .and_then(|first| first.first().filter(|_| first.kind == "expression_statement").or(Some(first)));
        let frame = crate::script::python::Frame { code: code.clone(), ..python.frame.clone() };
        Ok(python.in_frame(frame, |python| expression.map_or(Ok(Value::Absent), |node| python.value(node)))?)
    }),
    ("importlib.reload imp.reload", "module~", |_, given| match &given[0] {
        Value::Unmodelled(_) => Ok(given[0].clone()),
        _ => Err(Stop::NotModelled),
    }),
    ("importlib.import_module", "name", |python, given| Ok(python.import(&given.known(0)?)?)),
];

impl Interpreter<'_, '_> {
    pub(super) fn new_partial(&mut self, function: Value, given: &Arguments, location: Location) -> Value {
        let mut named = self.new_dict(given.named.iter().map(|(name, value)| (name.as_str(), value.clone())), location);
        if given.has_unknown_names {
            named = Value::Unknown;
        }
        self.new_handle(
            "partial",
            [("function", function), ("values", Value::tuple(given.positional.iter().cloned())), ("named", named)],
            location,
        )
    }

    /// Copies a value down to so many levels. Below them a copy shares its items, and a deep one is unknown.
    fn copied(&mut self, value: &Value, levels: usize, location: Location) -> Going<Value> {
        self.by_case(value, &mut |python, value| {
            let inner = |python: &mut Self, value: &Value| match value {
                _ if levels == 1
                    || !value.may_be(&|case| matches!(case, Value::Object(_) | Value::Tuple(_) | Value::Many(_))) =>
                {
                    Ok(value.clone())
                }
                _ if levels == 2 || python.reader.budget.is_weary() => {
                    Ok(if value.is_one_item() { Value::Unknown } else { Value::many(Value::Unknown) })
                }
                _ => python.copied(value, levels - 1, location),
            };
            let mut object = match (value, python.object(value)) {
                (Value::Tuple(items), _) => {
                    return items.iter().map(|item| inner(python, item)).collect::<Going<Vec<_>>>().map(Value::tuple);
                }
                (Value::Many(sample), _) => return inner(python, sample).map(Value::many),
                (_, Some(object)) if python.kind_of(value).is_none_or(|kind| kind == ObjectKind::Instance) => {
                    Object::clone(&object)
                }
                _ => return Ok(value.clone()),
            };
            match &mut object {
                Object::List(list) => {
                    list.items.iter_mut().try_for_each(|item| inner(python, item).map(|copy| *item = copy))?;
                }
                Object::Dict(dict) => {
                    dict.entries.values_mut().try_for_each(|item| inner(python, item).map(|copy| *item = copy))?;
                }
                Object::Record(record) => {
                    for (name, field) in record.fields.clone() {
                        record.fields.insert(name, inner(python, &field)?);
                    }
                }
                Object::Lost => {}
            }
            Ok(python.new_object(object, location))
        })
    }

    fn known_code(&mut self, given: &Given) -> Answer<std::rc::Rc<Code>> {
        let text =
            given.text(0).ok().filter(|text| !text.has_unknown() && !self.reader.budget.is_weary()).modelled()?;
        self.reader.budget.copy(text.len() * 100 + 20_000);
        Code::of_text(&text.trim_start(|it| it == ' ').placed(given.location)).ok().modelled()
    }
}

fn base_classes(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let (class, object) = match python.frame.method_of.clone() {
        _ if given.has(1) => (given[0].clone(), given[1].clone()),
        Some((class, object)) => (Value::Object(class), object),
        None => return Err(Stop::NotModelled),
    };
    let classes = python.classes_of(&object);
    let later = classes.iter().position(|known| *known == class).modelled()? + 1;
    Ok(python.new_handle(
        "super",
        [("object", object), ("classes", Value::tuple(classes[later..].iter().cloned()))],
        given.location,
    ))
}

fn is_instance(python: &mut Interpreter<'_, '_>, value: &Value, wanted: &Value) -> Outcome {
    if let Value::Tuple(several) = wanted {
        return several.iter().fold(false.into(), |any: Outcome, one| any.or(&is_instance(python, value, one)));
    }
    let types = match (value, python.object(value).as_deref()) {
        (Value::Text(text), _)
            if !text.is_only(crate::script::text::UNKNOWN) && !text.is_only(crate::script::text::UNSET) =>
        {
            "str basestring"
        }
        (Value::Bool(_), _) => "bool int",
        (Value::Int(_), _) => "int",
        (Value::None, _) => "",
        (Value::Tuple(_), _) => "tuple",
        (Value::Time { is_date: true, .. }, _) => "datetime.date",
        (Value::Time { .. }, _) => "datetime.date datetime.datetime",
        (_, Some(Object::List(_))) => "list",
        (_, Some(Object::Dict(dict))) => {
            if dict.kind == DictKind::Set {
                "set"
            } else {
                "dict"
            }
        }
        (_, Some(Object::Record(record))) if record.kind == ObjectKind::Instance => {
            let classes = python.classes_of(value);
            let is_decided = python.kind_of(wanted) == Some(ObjectKind::Class)
                || !classes.iter().any(Value::is_unknown)
                    && python.style_of(value).is_none()
                    && *wanted != Value::unmodelled("object");
            return (classes.contains(wanted) || is_decided).then(|| classes.contains(wanted)).into();
        }
        _ => return Outcome::Unknown,
    };
    match wanted {
        Value::Unmodelled(name) if is_among(name, types) => true.into(),
        Value::Unmodelled(name)
            if is_among(
                name,
                "str bool int float tuple list dict set datetime.date datetime.datetime pathlib.Path",
            ) =>
        {
            false.into()
        }
        _ => python.kind_of(wanted).map(|_| false).into(),
    }
}

fn call_partial(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let id = given.id(0)?;
    let mut arguments =
        Arguments::of(python.sequence(&python.field(id, "values"), given.location)?.items, given.location);
    python.spread_named(&python.field(id, "named"), &mut arguments)?;
    arguments.positional.extend(given.rest.positional.iter().cloned());
    arguments.named.retain(|(name, _)| given.rest.by_name(name).is_none());
    arguments.named.extend(given.rest.named.iter().cloned());
    arguments.has_unknown_names |= given.rest.has_unknown_names;
    Ok(python.call(&python.field(id, "function"), arguments)?)
}

/// A cache may have dropped a result, so the function is followed each time, and an earlier result may stand.
fn call_cached(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let id = given.id(0)?;
    let location = given.location;
    let results = python.field(id, "results");
    let key = Value::tuple(given.rest.values().cloned());
    let earlier = python.item(&results, &key, location)?;
    let fresh = python.call(&python.field(id, "function"), given.rest.clone())?;
    let result = if earlier == Value::Absent { fresh } else { python.any_item(&[earlier, fresh]) };
    python.set_item(&results, &key, result.clone(), location)?;
    Ok(result)
}

fn named_tuple(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let names: Vec<Name> = match given[1].known() {
        Some(names) => names.replace(',', " ").split_whitespace().map(Name::from).collect(),
        None => python
            .sequence(&given[1], given.location)?
            .items
            .iter()
            .map(|name| name.known().map(Name::from))
            .collect::<Option<_>>()
            .modelled()?,
    };
    let class = python.new_class(&given.known(0)?, &[], given.location);
    python.set_field(class, FIELDS, Value::tuple(names.iter().map(|name| Value::of(name))));
    python.give_fields(class, "tuple");
    Ok(Value::Object(class))
}
