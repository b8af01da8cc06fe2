//! Jinja's filters, and Jinja as a Python script calls it.

use super::UndefinedNames;
use super::expression::MemberSyntax;
use crate::script::fork::Outcome;
use crate::script::python::Interpreter;
use crate::script::python::heap::{List, text_in};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop, identity};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::Value;
use crate::script::text::Text;

pub const TABLE: &[Row] = &[
    ("filter.default filter.d", "value default_value~? boolean?", |python, given| {
        let is_missing = match &given[0] {
            Value::Undefined(_) if !python.rendering().is_strict => Outcome::Unknown,
            Value::Undefined(_) => true.into(),
            value if given.flag(2)? => python.truth(value).negated(),
            _ => false.into(),
        };
        Ok(python.by_outcome(&is_missing, |_, is_missing| {
            Ok(if is_missing { given.or(1, Value::of("")) } else { given[0].clone() })
        })?)
    }),
    ("filter.safe", "value~", identity),
    // This filter only adds spaces at the starts of lines.
    ("filter.indent", "value~ * **", |python, given| as_text(python, given, "encode", [])),
    ("filter.string", "value~", |python, given| Ok(Value::Text(python.text_of(&given[0], given.location)?))),
    ("filter.lower filter.upper filter.capitalize", "value~", |python, given| as_text(python, given, given.name(), [])),
    ("filter.trim", "value~ chars?", |python, given| as_text(python, given, "strip", [given.or(1, Value::None)])),
    ("filter.replace", "value~ old~ new~ count?", |python, given| {
        let old = Value::Text(python.text_of(&given[1], given.location)?);
        as_text(python, given, "replace", [old, given[2].clone(), given.or(3, Value::None)])
    }),
    ("filter.format", "value~ *", |python, given| {
        Ok(python.binary("%", &given[0], &Value::tuple(given.rest.positional.iter().cloned()), given.location)?)
    }),
    ("filter.int", "value", |python, given| match &given[0] {
        Value::Text(text) if text.known().is_some_and(|text| text.parse::<i64>().is_err()) => Err(Stop::NotModelled),
        value => built_in(python, "int", value, given),
    }),
    ("filter.abs filter.list", "value~", |python, given| built_in(python, given.name(), &given[0], given)),
    ("filter.length filter.count", "value~", |python, given| built_in(python, "len", &given[0], given)),
    ("filter.sum", "value~", |python, given| built_in(python, "sum", &given[0], given)),
    ("filter.items", "value~", |python, given| {
        Ok(python.call_method(&given[0], "items", Arguments::of([], given.location))?)
    }),
    ("filter.first filter.last", "value~", |python, given| {
        let list = python.sequence(&given[0], given.location)?;
        Ok(python.item_at(&list, &Value::Int(-i64::from(given.name() == "last"))))
    }),
    ("filter.reverse", "value", |python, given| {
        let backwards = python.new_slice([Value::None, Value::None, Value::Int(-1)], given.location);
        if matches!(given[0], Value::Text(_)) {
            Ok(python.item(&given[0], &backwards, given.location)?)
        } else {
            built_in(python, "reversed", &given[0], given)
        }
    }),
    ("filter.join", "value~ d~? attribute?", |python, given| {
        let mut list = python.sequence(&given[0], given.location)?;
        let separator = python.text_of(&given.or(1, Value::of("")), given.location)?;
        list.items = attributes(python, &list.items, &given[2], given)?;
        Ok(Value::Text(python.joined(&list, &separator, &mut |python, item| python.text_of(item, given.location))?))
    }),
    ("filter.sort", "value~ reverse? case_sensitive? attribute?", |python, given| {
        let list = python.sequence(&given[0], given.location)?;
        let keys = attributes(python, &list.items, &given[3], given)?;
        sorted(python, list, keys, given.flag(1)?, if given.flag(2)? { Case::Minded } else { Case::Ignored })
            .map(|list| python.new_sequence(list, given.location))
    }),
    ("filter.dictsort", "value~", |python, given| {
        let pairs = python.call_method(&given[0], "items", Arguments::of([], given.location))?;
        let list = python.sequence(&pairs, given.location)?;
        let keys = python.sequence(&given[0], given.location)?.items;
        sorted(python, list, keys, false, Case::Ignored).map(|list| python.new_sequence(list, given.location))
    }),
    ("filter.min filter.max", "value~", |python, given| {
        let list = python.sequence(&given[0], given.location)?;
        let list = sorted(python, list.clone(), list.items, given.name() == "max", Case::Ignored)?;
        Ok(python.item_at(&list, &Value::Int(0)))
    }),
    ("filter.unique", "value~", |python, given| {
        let mut list = python.sequence(&given[0], given.location)?;
        let mut seen = Vec::new();
        if !list.items.iter().all(|item| item.known().is_some() || matches!(item, Value::Int(_))) {
            return Err(Stop::NotModelled);
        }
        list.items.retain(|item| {
            let key = item.known().map_or(item.clone(), |text| Value::of(&text.to_lowercase()));
            !seen.contains(&key) && {
                seen.push(key);
                true
            }
        });
        Ok(python.new_sequence(list, given.location))
    }),
    ("filter.map", "value~ * attribute? **", map),
    ("filter.select filter.reject filter.selectattr filter.rejectattr", "value~ *", select),
    ("filter.ds", "value", |python, given| python.formatted_time(&given[0], "%F", given.location)),
    ("filter.ds_nodash", "value", |python, given| python.formatted_time(&given[0], "%Y%m%d", given.location)),
    ("filter.ts_nodash", "value", |python, given| python.formatted_time(&given[0], "%Y%m%dT%H%M%S", given.location)),
    ("filter.ts", "value", |python, given| {
        Ok(python.call_method(&given[0], "isoformat", Arguments::of([], given.location))?)
    }),
    ("filter.ts_nodash_with_tz", "value", |python, given| {
        Ok(Value::Text(
            text_in(python.formatted_time(&given[0], "%Y%m%dT%H%M%S", given.location)?)
                .plus(&Text::unknown(given.location)),
        ))
    }),
    ("jinja2.Template", "source~", |python, given| {
        Ok(python.new_handle("JinjaTemplate", [("source", given[0].clone())], given.location))
    }),
    ("JinjaTemplate.render", "self values~? **", render),
];

fn built_in(python: &mut Interpreter<'_, '_>, name: &str, value: &Value, given: &Given) -> Answer {
    Ok(python.call(&Value::unmodelled(name), Arguments::of([value.clone()], given.location))?)
}

/// Calls a method of the value's text.
fn as_text<const COUNT: usize>(
    python: &mut Interpreter<'_, '_>,
    given: &Given,
    method: &str,
    values: [Value; COUNT],
) -> Answer {
    let text = Value::Text(python.text_of(&given[0], given.location)?);
    Ok(python.call_method(&text, method, Arguments::of(values, given.location))?)
}

/// That attribute of each item, or with none, the items themselves.
fn attributes(
    python: &mut Interpreter<'_, '_>,
    items: &[Value],
    attribute: &Value,
    given: &Given,
) -> Answer<Vec<Value>> {
    if matches!(attribute, Value::Absent | Value::None) {
        return Ok(items.to_vec());
    }
    let key = |part: &str| part.parse().map_or(Value::of(part), Value::Int);
    let keys: Vec<Value> = attribute.known().map_or(vec![attribute.clone()], |path| path.split('.').map(key).collect());
    if attribute.known().is_some_and(|path| path.contains(',')) {
        return Err(Stop::NotModelled);
    }
    Ok(python.collected(items, &[], given.location, &mut |python, item| {
        keys.iter().try_fold(item, |owner, key| python.member(&owner, key, MemberSyntax::Brackets, given.location))
    })?)
}

/// Jinja sorts texts without regard to their case, unless it is told otherwise.
#[derive(Clone, Copy, PartialEq)]
enum Case {
    Minded,
    Ignored,
}

fn sorted(
    python: &mut Interpreter<'_, '_>,
    list: List,
    mut keys: Vec<Value>,
    is_reversed: bool,
    case: Case,
) -> Answer<List> {
    for key in keys.iter_mut().filter(|_| case == Case::Ignored) {
        if let Value::Text(text) = key {
            *text = text.mapped(|character| character.to_lowercase().next().unwrap_or(character));
        }
    }
    let is_exact = keys.len() == list.items.len() && list.items.iter().all(Value::is_one_item);
    Ok(match is_exact.then(|| python.order_of(&keys, is_reversed, &list)).flatten() {
        Some(order) => List { items: order.into_iter().map(|at| list.items[at].clone()).collect(), is_ordered: true },
        None => List { items: vec![Value::many(python.any_item(&list.items))], is_ordered: true },
    })
}

fn map(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut list = python.sequence(&given[0], given.location)?;
    let mut arguments = given.rest.clone();
    list.items = match given.has(1) {
        true if arguments.named.is_empty() => attributes(python, &list.items, &given[1], given)?,
        true => return Err(Stop::NotModelled),
        false => {
            let name = arguments.positional.first().and_then(Value::known).modelled()?;
            arguments.positional.remove(0);
            python.collected(&list.items, &[], given.location, &mut |python, item| {
                python.apply_filter(&name, item, arguments.clone())
            })?
        }
    };
    Ok(python.new_sequence(list, given.location))
}

fn select(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut list = python.sequence(&given[0], given.location)?;
    let mut words = &given.rest.positional[..];
    let attribute = if given.name().ends_with("attr") { Some(words.split_off_first().modelled()?) } else { None };
    if attribute.is_some_and(|attribute| attribute.known().is_none_or(|name| name.contains('.'))) {
        return Err(Stop::NotModelled);
    }
    let test = words.split_off_first().map(|test| test.known().modelled()).transpose()?;
    list.items = python.collected(&list.items, &[], given.location, &mut |python, item| {
        let tested = attribute.map_or(Ok(item.clone()), |attribute| {
            python.member(&item, attribute, MemberSyntax::Brackets, given.location)
        })?;
        let holds = match &test {
            Some(test) => python.jinja_test(test, &tested, &Arguments::of(words.iter().cloned(), given.location))?,
            None => python.truth(&tested),
        };
        python.by_outcome(&holds, |_, holds| {
            Ok(if holds == given.name().starts_with("select") { item.clone() } else { Value::Absent })
        })
    })?;
    Ok(python.new_sequence(list, given.location))
}

fn render(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let context = python.new_context();
    let mut values = Arguments::of([], given.location);
    if given.has(1) {
        python.spread_named(&given[1], &mut values)?;
    }
    for (name, value) in values.named.iter().chain(&given.rest.named) {
        python.set_field(context, name, value.clone());
    }
    let source = python.field(given.id(0)?, "source");
    Ok(python.by_variant(&source, &mut |python, source| {
        python.rendered(&text_in(source.clone()), context, UndefinedNames::RenderEmpty).map(Value::Text)
    })?)
}
