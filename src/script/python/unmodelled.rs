//! Handles calls into code that is not the project's. A call that is not modelled gives an unknown value, and whatever
//! it could have changed becomes unknown too.

use std::rc::Rc;

use super::Interpreter;
use super::heap::{DictKind, Object, ObjectKind};
use super::library;
use super::parameters::Arguments;
use super::trust::{Trust, may_move_rows, package_of, trust_in};
use super::value::{Id, Value};
use crate::model::{HashSet, Name};
use crate::script::flow::{Flow, Going, LoopEnd};
use crate::script::text::Location;
use crate::script::words::is_among;

/// Methods of loggers and DataFrames, which leave their arguments alone whatever the receiver turns out to be.
const LEAVE_ARGUMENTS: &str = "agg alias critical debug drop dropDuplicates error exception fillna format groupBy groupby \
    info isin join log orderBy partitionBy repartition select selectExpr sub toDF warn warning withColumn write";

/// What is left of where a value came from, once a call or an operator has made another of it.
pub fn result_of(path: Name) -> Value {
    if trust_in(&path) == Trust::OnlyReads {
        Value::unmodelled(&format!("{}.?", package_of(&path)))
    } else {
        Value::Unknown
    }
}

/// The name under which the table has a method whose receiver is not known, or comes from Spark.
fn by_method_name(path: &str) -> Option<String> {
    let package = package_of(path);
    let name = path.rsplit_once('.')?.1;
    let may_be_spark = trust_in(path) == Trust::None || is_among(package, "pyspark delta awsglue");
    (may_be_spark || is_among(name, "sql saveAsTable insertInto writeTo to_sql")).then(|| format!("?.{name}"))
}

/// Which of the objects that unknown code can reach are looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Escaped {
    New,
    All,
}

impl Interpreter<'_, '_> {
    pub(super) fn unmodelled_attribute(&mut self, owner: Name, name: Name, location: Location) -> Going<Value> {
        if let Some(value) = self.attribute_of_frame(&owner, &name, location) {
            return value;
        }
        // Past a call only the package and the last name are kept, so that there are few such paths.
        let path = match owner.split_once('?') {
            Some((start, _)) => format!("{start}?.{name}"),
            None if owner == "builtins" => name.to_string(),
            None if owner.len() > 200 => format!("{}.?.{name}", package_of(&owner)),
            None => format!("{owner}.{name}"),
        };
        if let Some(value) = self.variable_in_template(&owner, &name, location) {
            return value;
        }
        if package_of(&owner) == "airflow" && owner.ends_with(".TriggerRule") && !name.contains(char::is_lowercase) {
            return Ok(Value::of(&name.to_lowercase()));
        }
        // Through these, Python can call any Java at all.
        if is_among(&name, "_jvm jvm") {
            return Ok(Value::unmodelled("jvm"));
        }
        match library::getter(&path).or_else(|| library::getter(&by_method_name(&path)?)) {
            Some(getter) => self.call_unmodelled(getter, None, Arguments::of([], location)),
            None => Ok(Value::unmodelled(&path)),
        }
    }

    pub(super) fn call_unmodelled(
        &mut self,
        path: Name,
        receiver: Option<&Value>,
        arguments: Arguments,
    ) -> Going<Value> {
        if let Some(result) = self.call_airflow(&path, receiver, &arguments) {
            return result;
        }
        let any_method = || format!("{}.*", package_of(&path));
        let is_librarys = receiver.is_some_and(|receiver| self.kind_of(receiver) != Some(ObjectKind::Instance));
        let own = library::find(&path).or_else(|| library::find(&any_method()).filter(|_| is_librarys));
        let by_name = || library::find(&by_method_name(&path).filter(|_| !is_librarys)?);
        let unmodelled = &mut |python: &mut Self| python.unmodelled(path, receiver, &arguments);
        match (own, own.is_none().then(by_name).flatten()) {
            (Some(entry), _) => self.call_library(entry, receiver, &arguments, unmodelled),
            (_, Some(entry)) => self.call_library(entry, None, &arguments, unmodelled),
            _ => unmodelled(self),
        }
    }

    fn unmodelled(&mut self, path: Name, receiver: Option<&Value>, arguments: &Arguments) -> Going<Value> {
        let name = path.rsplit('.').next().unwrap_or_default();
        let location = arguments.location;
        let trust = trust_in(&path);
        let is_quiet = is_among(name, LEAVE_ARGUMENTS) || is_among(package_of(&path), "print logging loguru");
        let is_method_of_unknown = package_of(&path) == "?";
        let is_sql = |value: &Value| matches!(value, Value::Text(text) if text.is_statement());
        let may_run_sql =
            trust != Trust::OnlyReads && !is_quiet && arguments.values().any(is_sql) && receiver.is_none();
        if trust == Trust::None && !is_method_of_unknown || may_move_rows(&path) {
            self.reader.unknown_call(location, &path.replace(".?", "()"));
        } else if is_method_of_unknown && (may_run_sql || self.is_lost_method(name)) {
            self.reader.unknown_call(location, name);
        }
        if !is_quiet {
            for value in arguments.values().chain(receiver) {
                self.lose_texts(value);
            }
        }
        if trust == Trust::OnlyReads || is_method_of_unknown && is_quiet {
            // Spark runs a function elsewhere, where it can change nothing of ours.
            let changes_count = !path.starts_with("pyspark");
            for value in arguments.values() {
                self.may_call(value, changes_count, location)?;
            }
            self.may_raise();
            return Ok(result_of(path));
        }
        // A base class from a library does not look into the fields that a subclass has added.
        let is_own_instance = receiver.is_some_and(|it| self.kind_of(it) == Some(ObjectKind::Instance));
        if let Some(receiver) = receiver.filter(|_| !is_own_instance || trust == Trust::None && name != "__init__") {
            self.forget(receiver);
        }
        self.hand_to_unknown_code(arguments)?;
        Ok(Value::Unknown)
    }

    pub(super) fn hand_to_unknown_code(&mut self, arguments: &Arguments) -> Going {
        for value in arguments.values() {
            self.forget(value);
        }
        // It may also be the code that got hold of something earlier.
        self.reader.budget.copy(self.escaped.len() * 100);
        for id in self.escaped.clone() {
            if self.record(id).is_some_and(|record| record.kind == ObjectKind::Instance) {
                self.forget_fields(id);
            }
        }
        self.call_escaped(Escaped::New)?;
        self.may_raise();
        Ok(())
    }

    /// Applies a decorator. One from outside the project is assumed to call the function with the same arguments.
    pub(super) fn decorated(&mut self, decorator: &Value, definition: &Value, location: Location) -> Going<Value> {
        match decorator {
            Value::Unmodelled(path) if library::has(path) || super::airflow::is_decorator(path) => {}
            Value::Unmodelled(path) if path.starts_with("pyspark") => {
                return self.call(decorator, Arguments::of([definition.clone()], location));
            }
            Value::Unmodelled(path) if trust_in(path) != Trust::None => return Ok(definition.clone()),
            Value::Unmodelled(_) | Value::Unknown => {
                let name = self.reader.files.place(location, None).text().to_owned();
                if self.reach_of(std::slice::from_ref(definition)).touches_tables {
                    self.reader.unknown_call(location, &name);
                }
                return Ok(definition.clone());
            }
            _ => {}
        }
        self.call(decorator, Arguments::of([definition.clone()], location))
    }

    /// Forgets what is known of a value, and of all that can be reached from it, because unknown code has got hold of
    /// it.
    pub(super) fn forget(&mut self, value: &Value) {
        let mut open = Vec::new();
        let mut seen = HashSet::default();
        value.objects(&mut open);
        while let Some(id) = open.pop() {
            let Some(object) = self.state.heap.get(&id).cloned().filter(|_| seen.insert(id)) else { continue };
            self.reader.budget.step();
            for value in object
                .values()
                .into_iter()
                .filter(|_| !matches!(&*object, Object::Record(it) if matches!(it.kind, ObjectKind::Module | ObjectKind::Class)))
            {
                self.lose_text(value);
                value.objects(&mut open);
            }
            match &*object {
                Object::Dict(dict) if dict.kind == DictKind::Environment => {}
                Object::List(_) | Object::Dict(_) => {
                    if let Some(record) = self.views.get(&id).copied() {
                        self.forget_fields(record);
                    }
                    self.state.heap.insert(id, Rc::new(Object::Lost));
                }
                Object::Record(record) if record.kind == ObjectKind::Instance => {
                    let is_frozen = matches!(self.style_of(&Value::Object(id)).as_deref(), Some("tuple" | "enum"));
                    if !is_frozen {
                        self.forget_fields(id);
                        self.escaped.insert(id);
                    }
                }
                Object::Record(record)
                    if matches!(record.kind, ObjectKind::Function | ObjectKind::Generator | ObjectKind::Class) =>
                {
                    let is_new = self.escaped.insert(id);
                    if is_new {
                        self.uncalled.push(id);
                    }
                }
                Object::Record(record) if matches!(record.kind, ObjectKind::Library("parser" | "ini")) => {
                    self.forget_fields(id);
                }
                Object::Record(record) if record.kind == ObjectKind::Library("file") => self.forget_open_file(id),
                _ => {}
            }
        }
    }

    pub(super) fn forget_fields(&mut self, id: Id) {
        let Some(record) = self.record(id).cloned() else { return };
        let is_kept = |(name, value): &(&Name, &Value)| {
            name.starts_with("__") || **value == Value::Unknown || self.kind_of(value) == Some(ObjectKind::Module)
        };
        let names: Vec<Name> = record.fields.iter().filter(|field| !is_kept(field)).map(|(name, _)| *name).collect();
        if names.is_empty() && record.is_open {
            return;
        }
        if let Some(Object::Record(record)) = self.object_mut(id) {
            record.fields.extend(names.iter().map(|name| (*name, Value::Unknown)));
            record.is_open = true;
        }
        for name in &names {
            self.forget(&record.fields[name]);
        }
    }

    fn lose_text(&mut self, value: &Value) {
        match value {
            Value::Text(text) => _ = self.reader.holes.lost(text),
            Value::Tuple(values) | Value::Either(_, values) => {
                for value in values.iter() {
                    self.lose_text(value);
                }
            }
            Value::Many(sample) => self.lose_text(sample),
            _ => {}
        }
    }

    /// Notes that a value's texts, or those of its items, go into something that is not followed.
    pub(super) fn lose_texts(&mut self, value: &Value) {
        self.lose_text(value);
        if let Some(object) = self.object(value).filter(|object| !matches!(**object, Object::Record(_))) {
            let values = object.values();
            self.reader.budget.copy(values.len() * 20);
            for item in values {
                self.lose_text(item);
            }
        }
    }

    /// Returns whether an instance that we have lost track of has a method of that name which may touch a table.
    fn is_lost_method(&mut self, name: &str) -> bool {
        let methods = self.definitions.get(&Name::from(name)).cloned().unwrap_or_default();
        let is_method = |id: &Id| self.functions.get(id).is_some_and(|function| function.class.is_some());
        let methods: Vec<Value> = methods.into_iter().filter(is_method).map(Value::Object).collect();
        !methods.is_empty() && self.reach_of(&methods).touches_tables
    }

    pub(super) fn call_escaped_functions(&mut self) -> Going {
        self.call_escaped(Escaped::All)
    }

    /// Follows the functions that unknown code holds: all of them, or only those that it has just been given.
    fn call_escaped(&mut self, which: Escaped) -> Going {
        let new = std::mem::take(&mut self.uncalled);
        let ids: Vec<Id> = if which == Escaped::New { new } else { self.escaped.iter().copied().collect() };
        for id in ids {
            self.may_call(&Value::Object(id), true, id.site)?;
        }
        Ok(())
    }

    /// Follows any number of calls with unknown arguments, if the value is a function that they could matter for.
    fn may_call(&mut self, value: &Value, changes_count: bool, location: Location) -> Going {
        let is_callable = |case: &Value| match (case, self.kind_of(case)) {
            (Value::Unmodelled(path), _) => super::reach::is_engine_call(path),
            (_, kind) => {
                self.is_function(case) || matches!(kind, Some(ObjectKind::Generator | ObjectKind::Library("partial")))
            }
        };
        if !value.may_be(&is_callable) {
            return Ok(());
        }
        let reach = self.reach_of(std::slice::from_ref(value));
        if !(reach.touches_tables || reach.changes_something && changes_count) {
            return Ok(());
        }
        let turn = |python: &mut Self| {
            let result = match python.kind_of(value) {
                Some(ObjectKind::Generator) => Value::tuple(python.sequence(value, location)?.items),
                _ => python.call(value, Arguments::unknown(location))?,
            };
            python.forget(&result);
            Ok(())
        };
        if matches!(self.some_turns(turn)?, LoopEnd::GivenUp) {
            self.skip_call(std::slice::from_ref(value), location);
        }
        Ok(())
    }
}
