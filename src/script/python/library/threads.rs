//! Threads, processes and pools. Each piece of work is followed where it is started, and its failure is its own.

use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::heap::List;
use crate::script::python::modelling::{Answer, Given, Row, nothing};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::Value;

pub const TABLE: &[Row] = &[
    ("threading.Thread multiprocessing.Process", "* **", |python, given| {
        let class = python.new_class(given.name(), &[Value::unmodelled(given.path)], given.location);
        Ok(python.instantiate(class, given.rest.clone())?)
    }),
    (
        "threading.Thread.__init__ multiprocessing.Process.__init__",
        "self group? target~? name~? args~? kwargs~? **",
        |python, given| {
            let id = given.id(0)?;
            for (name, at) in [("target ", 2), ("args ", 4), ("kwargs ", 5)] {
                python.set_field(id, name, given[at].clone());
            }
            Ok(Value::None)
        },
    ),
    ("threading.Thread.start multiprocessing.Process.start", "self", |python, given| {
        Ok(python.on_the_side(
            |python| python.call_method(&given[0], "run", Arguments::of([], given.location)),
            given.location,
        )?)
    }),
    ("threading.Thread.run multiprocessing.Process.run", "self", |python, given| {
        let id = given.id(0)?;
        let [target, args, kwargs] = ["target ", "args ", "kwargs "].map(|name| python.field(id, name));
        if matches!(target, Value::Absent | Value::None) {
            Ok(Value::None)
        } else {
            applied(python, &target, &args, &kwargs, given)
        }
    }),
    ("concurrent.futures.ThreadPoolExecutor concurrent.futures.ProcessPoolExecutor", "max_workers~? **", new_pool),
    (
        "concurrent.futures.thread.ThreadPoolExecutor multiprocessing.Pool multiprocessing.pool.ThreadPool multiprocessing.dummy.Pool",
        "processes~?",
        new_pool,
    ),
    ("Executor.submit", "self fn~ * **", |python, given| {
        Ok(python.on_the_side(|python| python.call(&given[1], given.rest.clone()), given.location)?)
    }),
    ("Executor.apply_async", "self func~ args~? kwds~?", |python, given| {
        let apply = |python: &mut Interpreter<'_, '_>| {
            applied(python, &given[1], &given[2], &given[3], given).map_err(|_| crate::script::flow::Ended)
        };
        Ok(python.on_the_side(apply, given.location)?)
    }),
    ("Executor.apply", "self func~ args~? kwds~?", |python, given| {
        applied(python, &given[1], &given[2], &given[3], given)
    }),
    ("Executor.map", "self fn~ * **", |python, given| {
        // A pool of `multiprocessing` takes the size of its chunks where an executor takes a second list.
        let lists = given.rest.positional.iter().filter(|list| !matches!(list, Value::Int(_))).cloned();
        Ok(python.call(
            &Value::unmodelled("map"),
            Arguments::of([given[1].clone()].into_iter().chain(lists), given.location),
        )?)
    }),
    ("Executor.imap Executor.imap_unordered Executor.starmap", "self func~ iterable~ chunksize~?", |python, given| {
        let list = python.sequence(&given[2], given.location)?;
        let items = if given.name() == "starmap" {
            python.starred(&given[1], &list.items, given.location)?
        } else {
            python.mapped_items(&given[1], &list.items, given.location)?
        };
        Ok(python.new_sequence(
            List { items, is_ordered: list.is_ordered && given.name() != "imap_unordered" },
            given.location,
        ))
    }),
    ("Executor.close Executor.join Executor.shutdown concurrent.futures.wait", "* **", nothing),
    ("Future.result Future.get", "self timeout~?", |python, given| {
        python.may_raise();
        Ok(python.field(given.id(0)?, "result"))
    }),
    ("concurrent.futures.as_completed", "fs~ timeout~?", |python, given| {
        let items = python.sequence(&given[0], given.location)?.items;
        Ok(python.new_sequence(List { is_ordered: items.len() < 2, items }, given.location))
    }),
];

impl Interpreter<'_, '_> {
    /// Returns a future for what `work` returns.
    fn on_the_side(&mut self, work: impl FnOnce(&mut Self) -> Going<Value>, location: u32) -> Going<Value> {
        let future = self.new_handle("Future", [], location);
        self.swallowing(|python| {
            let result = work(python)?;
            python.set_attribute(&future, "result".into(), result, location)
        })?;
        Ok(future)
    }
}

fn new_pool(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    Ok(python.new_handle("Executor", [], given.location))
}

fn applied(python: &mut Interpreter<'_, '_>, function: &Value, values: &Value, named: &Value, given: &Given) -> Answer {
    let is_given = |value: &Value| !matches!(value, Value::Absent | Value::None);
    let mut arguments = Arguments::of(
        if is_given(values) { python.sequence(values, given.location)?.items } else { Vec::new() },
        given.location,
    );
    if is_given(named) {
        python.spread_named(named, &mut arguments)?;
    }
    Ok(python.call(function, arguments)?)
}
