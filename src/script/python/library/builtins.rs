//! The built-in functions that convert values and work on sequences, and their like in `functools` and `itertools`.

use crate::script::flow::MAX_TURNS;
use crate::script::fork::Outcome;
use crate::script::python::Interpreter;
use crate::script::python::heap::{List, Object, ObjectKind};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop, identity};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::Value;

pub const TABLE: &[Row] = &[
    ("str unicode", "object~? encoding?", |python, given| {
        Ok(Value::Text(python.text_of(&given.or(0, Value::of("")), given.location)?))
    }),
    ("repr", "object~", |python, given| Ok(Value::Text(python.represented(&given[0], given.location, 0)?))),
    ("format", "value~ format_spec", |python, given| {
        Ok(Value::Text(python.formatted(&given[0], "", &given.known(1)?, given.location)?))
    }),
    ("bool", "object~", |python, given| {
        let truth = python.truth(&given[0]);
        Ok(python.truth_value(&truth))
    }),
    ("int long", "x", whole_number),
    ("float", "x", |_, given| match &given[0] {
        Value::Int(number) => Ok(crate::script::python::strings::float(&number.to_string(), given.location)),
        Value::Number(text) | Value::Text(text) => {
            Ok(crate::script::python::strings::float(&text.known().modelled()?, given.location))
        }
        _ => Err(Stop::NotModelled),
    }),
    ("abs", "x", |_, given| given.int(0)?.checked_abs().map(Value::Int).modelled()),
    ("len", "object", length),
    ("range xrange", "start stop? step?", range),
    ("enumerate", "iterable~ start?", enumerate),
    ("zip itertools.izip", "*", |python, given| {
        zipped(python, &given.rest.positional, given).map(|items| python.new_list(items, given.location))
    }),
    ("reversed", "sequence~", |python, given| {
        let mut list = python.sequence(&given[0], given.location)?;
        list.items.reverse();
        Ok(python.new_sequence(list, given.location))
    }),
    ("sorted", "iterable~ key~? reverse?", |python, given| {
        let list = python.sorted(&given[0], &given[1], given.flag(2)?, given.location)?;
        Ok(python.new_sequence(list, given.location))
    }),
    ("min max", "first~ * key~? default~?", extreme),
    ("sum", "iterable~ start~?", |python, given| {
        let items = python.sequence(&given[0], given.location)?;
        folded(python, given, given.or(1, Value::Int(0)), &items, &Value::unmodelled("operator.add"))
    }),
    ("any all", "iterable~", any_or_all),
    ("map", "function~ *", map),
    ("filter", "function~ iterable~", filter),
    ("next", "iterator default~?", |python, given| {
        let list = match python.as_kind(&given[0], ObjectKind::Generator) {
            Some(generator) => python.rest_of(generator, given.location)?,
            None => Some(given[0].clone())
                .filter(|list| matches!(python.object(list).as_deref(), Some(Object::List(_))))
                .modelled()?,
        };
        Ok(python.pop_item(&list, &Value::Int(0), given.location)?.or_else(&mut python.reader.holes, &given[1]))
    }),
    ("reduce functools.reduce", "function~ iterable~ initial~?", |python, given| {
        let mut list = python.sequence(&given[1], given.location)?;
        let first = match &given[2] {
            Value::Absent if list.items.first().is_some_and(Value::is_one_item) => list.items.remove(0),
            Value::Absent => python.any_item(&list.items),
            initial => initial.clone(),
        };
        folded(python, given, first, &list, &given[0])
    }),
    ("itertools.chain", "*", |python, given| chained(python, &given.rest.positional, given)),
    ("itertools.chain.from_iterable", "iterable~", |python, given| {
        let lists = python.sequence(&given[0], given.location)?;
        chained(python, &lists.items, given)
    }),
    ("itertools.product", "*", product),
    ("operator.add", "a~ b~", |python, given| Ok(python.binary("+", &given[0], &given[1], given.location)?)),
    ("operator.itemgetter", "key~", |python, given| {
        let rest = Arguments { named: vec![("key".into(), given[0].clone())], ..Arguments::default() };
        Ok(python.new_partial(Value::unmodelled("operator.getitem"), &rest, given.location))
    }),
    ("operator.getitem", "owner~ key~", |python, given| Ok(python.item(&given[0], &given[1], given.location)?)),
    ("tqdm.tqdm tqdm.auto.tqdm", "iterable~ **", identity),
];

fn whole_number(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let holes = &mut python.reader.holes;
    Ok(match &given[0] {
        Value::Int(_) => given[0].clone(),
        Value::Bool(truth) => Value::Int((*truth).into()),
        Value::Number(text) if text.known().is_none() => given[0].clone(),
        Value::Text(text) => match (text.known(), holes.field(text)) {
            (Some(raw), _) if raw.contains(|it: char| it.is_ascii_alphabetic() || it == '.') || raw.is_empty() => {
                Value::Absent
            }
            (Some(_), _) => Value::Int(text.number().modelled()?),
            // A year has no leading zero, so neither has `20260301`.
            (_, Some((field, _)))
                if field.date.format == "%Y" && holes.example(text).is_some_and(|it| it.parse::<u64>().is_ok()) =>
            {
                Value::Number(text.clone())
            }
            (_, Some((field, length)))
                if length == text.len() && matches!(field.date.format.as_str(), "%m" | "%d" | "%H") =>
            {
                let time = crate::script::time::Time::OfRun { date: field.date, is_clock: field.is_clock };
                Value::Number(holes.format(time, &field.date.format.replace('%', "%-"), given.location))
            }
            _ => return Err(Stop::NotModelled),
        },
        _ => return Err(Stop::NotModelled),
    })
}

fn length(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    if let Some(method) = python.special_method(&given[0], "__len__") {
        return Ok(python.call(&method, Arguments::of([], given.location))?);
    }
    let is_countable = match (&given[0], python.object(&given[0]).as_deref()) {
        (Value::Text(text), _) => {
            return python.reader.holes.has_fixed_width(text).then_some(Value::Int(text.len() as i64)).modelled();
        }
        (_, Some(Object::Dict(dict))) => !dict.has_open_keys,
        (value, object) => matches!(value, Value::Tuple(_)) || matches!(object, Some(Object::List(_))),
    };
    if !is_countable {
        return Err(Stop::NotModelled);
    }
    let mut count = Value::Int(0);
    for item in python.sequence(&given[0], given.location)?.items {
        let one = item.mapped(&mut python.reader.holes, &mut |_, case| match case {
            Value::Many(_) => Value::Unknown,
            case => Value::Int((*case != Value::Absent).into()),
        });
        count = if count.case_count() > 16 {
            return Ok(Value::Unknown);
        } else {
            python.binary("+", &count, &one, given.location)?
        };
    }
    Ok(count)
}

fn range(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let bounds = || -> Answer<_> {
        if given.has(1) { Ok((given.int(0)?, given.int(1)?, given.int_or(2, 1)?)) } else { Ok((0, given.int(0)?, 1)) }
    };
    let numbers = bounds().ok().filter(|(_, _, step)| *step != 0).map(|(start, stop, step): (i64, i64, i64)| {
        let numbers = std::iter::successors(Some(start), move |number| number.checked_add(step));
        numbers
            .take_while(move |number| if step > 0 { *number < stop } else { *number > stop })
            .take(MAX_TURNS + 1)
            .map(Value::Int)
            .collect()
    });
    let items =
        numbers.filter(|numbers: &Vec<Value>| numbers.len() <= MAX_TURNS).unwrap_or(vec![Value::many(Value::Unknown)]);
    Ok(python.new_list(items, given.location))
}

fn enumerate(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let list = python.sequence(&given[0], given.location)?;
    let mut index = if list.is_ordered { given.or(1, Value::Int(0)) } else { Value::Unknown };
    let mut items = Vec::new();
    for item in &list.items {
        items.push(item.mapped(&mut python.reader.holes, &mut |_, case| match case {
            Value::Absent => Value::Absent,
            Value::Many(sample) => Value::many(Value::tuple([Value::Unknown, Value::clone(sample)])),
            one => Value::tuple([index.clone(), one.clone()]),
        }));
        let step = item.mapped(&mut python.reader.holes, &mut |_, case| match case {
            Value::Many(_) => Value::Unknown,
            case => Value::Int((*case != Value::Absent).into()),
        });
        index =
            if index.case_count() > 16 { Value::Unknown } else { python.binary("+", &index, &step, given.location)? };
    }
    Ok(python.new_sequence(List { items, ..list }, given.location))
}

fn zipped(python: &mut Interpreter<'_, '_>, sources: &[Value], given: &Given) -> Answer<Vec<Value>> {
    if !sources.iter().all(Value::is_one_item) {
        return Err(Stop::NotModelled);
    }
    let lists =
        sources.iter().map(|source| python.sequence(source, given.location)).collect::<Result<Vec<List>, _>>()?;
    let certain = |list: &List| list.items.iter().take_while(|item| list.is_ordered && item.is_one_item()).count();
    let count = lists.iter().map(certain).min().unwrap_or(0);
    let mut rows: Vec<Value> =
        (0..count).map(|at| Value::tuple(lists.iter().map(|list| list.items[at].clone()))).collect();
    if !lists.is_empty() && lists.iter().all(|list| list.items.len() > count) {
        rows.push(Value::many(Value::tuple(
            lists.iter().map(|list| python.any_item(&list.items[count..])).collect::<Vec<_>>(),
        )));
    }
    Ok(rows)
}

fn extreme(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let several = Value::tuple([given[0].clone()].into_iter().chain(given.rest.positional.iter().cloned()));
    // Spark has functions of these names too, which take a column's name.
    if given.rest.positional.is_empty() && given[0].may_be(&|case| case.is_unknown() || matches!(case, Value::Text(_)))
    {
        return Ok(Value::Unknown);
    }
    let items = if given.rest.positional.is_empty() { &given[0] } else { &several };
    let list = python.sorted(items, &given[1], given.name() == "max", given.location)?;
    Ok(python.item_at(&list, &Value::Int(0)).or_else(&mut python.reader.holes, &given[2]))
}

fn folded(python: &mut Interpreter<'_, '_>, given: &Given, first: Value, list: &List, function: &Value) -> Answer {
    let cell = python.new_handle("total", [("value", first)], given.location);
    let Value::Object(cell) = cell else { return Err(Stop::NotModelled) };
    let items = if list.is_ordered { list.items.clone() } else { vec![Value::many(python.any_item(&list.items))] };
    let steps = python.collected(&items, std::slice::from_ref(function), given.location, &mut |python, item| {
        let next = python.call(function, Arguments::of([python.field(cell, "value"), item], given.location))?;
        python.set_field(cell, "value", next);
        Ok(Value::Absent)
    })?;
    Ok(if steps.is_empty() { python.field(cell, "value") } else { Value::Unknown })
}

fn any_or_all(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let is_all = given.name() == "all";
    let mut found = Outcome::from(false);
    for item in python.sequence(&given[0], given.location)?.items {
        found = found.or(&python.test_cases(&item, &mut |python, case| {
            let decides = |python: &mut Interpreter<'_, '_>, value: &Value| {
                if is_all { python.truth(value).negated() } else { python.truth(value) }
            };
            match case {
                Value::Absent => false.into(),
                Value::Many(sample) => decides(python, sample).certainly_not(),
                one => decides(python, one),
            }
        }));
    }
    Ok(python.truth_value(&if is_all { found.negated() } else { found }))
}

fn map(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let function = &given[0];
    let location = given.location;
    let list = match &given.rest.positional[..] {
        [only] if only.is_one_item() => {
            let list = python.sequence(only, location)?;
            List { items: python.mapped_items(function, &list.items, location)?, ..list }
        }
        several => {
            let rows = zipped(python, several, given)?;
            List { items: python.starred(function, &rows, location)?, is_ordered: true }
        }
    };
    Ok(python.new_sequence(list, location))
}

fn filter(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let list = python.sequence(&given[1], given.location)?;
    let items =
        python.collected(&list.items, std::slice::from_ref(&given[0]), given.location, &mut |python, item| {
            let tested = if given.has(0) {
                python.call(&given[0], Arguments::of([item.clone()], given.location))?
            } else {
                item.clone()
            };
            let is_kept = python.truth(&tested);
            python.by_outcome(&is_kept, |_, is_kept| Ok(if is_kept { item.clone() } else { Value::Absent }))
        })?;
    Ok(python.new_sequence(List { items, ..list }, given.location))
}

fn chained(python: &mut Interpreter<'_, '_>, sources: &[Value], given: &Given) -> Answer {
    let all = python.new_list(Vec::new(), given.location);
    python.fill(&all, sources, &mut |python, source| {
        python.call_method(&all, "extend", Arguments::of([source], given.location)).map(|_| ())
    })?;
    Ok(all)
}

fn product(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut rows: Vec<Vec<Value>> = vec![Vec::new()];
    let mut is_ordered: bool = true;
    for source in &given.rest.positional {
        let list = python.sequence(source, given.location)?;
        if !source.is_one_item()
            || !list.items.iter().all(Value::is_one_item)
            || rows.len() * list.items.len() > MAX_TURNS
        {
            return Err(Stop::NotModelled);
        }
        rows = rows
            .iter()
            .flat_map(|row| list.items.iter().map(move |item| [&row[..], std::slice::from_ref(item)].concat()))
            .collect();
        is_ordered &= list.is_ordered;
    }
    Ok(python.new_sequence(List { items: rows.into_iter().map(Value::tuple).collect(), is_ordered }, given.location))
}

impl Interpreter<'_, '_> {
    /// What a function gives for each row of arguments.
    pub(super) fn starred(
        &mut self,
        function: &Value,
        rows: &[Value],
        location: u32,
    ) -> crate::script::flow::Going<Vec<Value>> {
        self.collected(rows, std::slice::from_ref(function), location, &mut |python, row| {
            let values = python.sequence(&row, location)?.items;
            python.call(function, Arguments::of(values, location))
        })
    }
}
