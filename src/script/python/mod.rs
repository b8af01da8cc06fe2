//! Follows Python, and Jinja, which has Python's values, without running either.
//!
//! What is modelled stands in `library`. Any other call gives an unknown value, and `unmodelled` forgets whatever it could
//! have changed.

pub mod airflow;
mod assign;
mod attributes;
mod cases;
mod classes;
mod containers;
mod exceptions;
mod expression;
mod functions;
mod heap;
mod imports;
pub mod jinja;
mod lazy;
mod library;
mod loops;
mod mentions;
mod modelling;
pub mod notebook;
mod objects;
mod operators;
mod parameters;
mod reach;
mod statement;
mod strings;
mod syntax;
mod template;
mod trust;
mod unmodelled;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::ProgramFindingKind;
use super::calls::{Activation, Calls};
use super::files::{Opened, folder_of};
use super::flow::{Flow, Going, Jumps, Label};
use super::reader::{Reader, Start};
use super::session::Session;
use super::text::{Text, WORDS};
use super::transfer::Database;
use crate::model::{HashMap, HashSet, Name};
use exceptions::Handler;
use functions::Function;
use heap::{Dict, DictKind, Object, ObjectKind, State};
use loops::{Consumer, Loop};
use syntax::Code;
use value::{Id, Value};

pub struct Interpreter<'a, 'p> {
    reader: &'a mut Reader<'p>,
    state: State,
    jumps: Jumps<State>,
    activations: Vec<Activation<Value, State>>,
    frame: Frame,
    /// The `try` statements that are running, the innermost last.
    handlers: Vec<Handler>,
    /// Where `sys.exit` leads.
    end: Label,
    /// Some path has ended the program in success.
    may_succeed: bool,
    /// The record of what the process has once: its arguments, environment, folder, modules and widgets.
    process: Id,
    functions: BTreeMap<Id, Rc<Function>>,
    /// For each name, the last function of that name that each `def` has made.
    definitions: HashMap<Name, Vec<Id>>,
    /// The scopes that outlast their call, since a function refers to them.
    captured: HashSet<Id>,
    /// The functions and instances that unknown code has got hold of.
    escaped: BTreeSet<Id>,
    /// The escaped functions whose calls from unknown code have not been followed yet.
    uncalled: Vec<Id>,
    /// For each dictionary that `vars` or `globals` has given, the record that a change of it reaches too.
    views: HashMap<Id, Id>,
    /// The lists that stand for iterators and for views of dictionaries, each with the call that has made it.
    lazy_calls: HashMap<Id, Rc<lazy::LazyCall>>,
    /// The template being rendered.
    template: Option<jinja::Rendering>,
    /// The packages from outside the project that the script imports. The next field has those of which it imports all
    /// names.
    packages: BTreeSet<Name>,
    opened_packages: Vec<Name>,
    spark: Option<Session>,
    connections: HashMap<Id, (Database, Option<Session>)>,
    /// The folder of the main program, in which imports are looked for.
    script_folder: String,
    /// How deep the expressions nest at this moment, counted through all calls.
    nesting: usize,
    made: airflow::Made,
}

/// Where the code now running stands.
#[derive(Clone)]
struct Frame {
    code: Rc<Code>,
    /// The scopes in which names are looked up, with the module first and the innermost last.
    scopes: Rc<[Id]>,
    /// The names that are declared `global` or `nonlocal`, each with its scope.
    declared: Vec<(Name, Id)>,
    /// Where `return` leads.
    end: Option<Label>,
    loops: Vec<Loop>,
    /// In a method: its class, and the object that it was called on.
    method_of: Option<(Id, Value)>,
    /// In a generator: what takes its items.
    consumer: Option<Rc<Consumer>>,
}

impl Frame {
    fn new(code: Rc<Code>, scopes: Rc<[Id]>) -> Self {
        Self { code, scopes, declared: Vec::new(), end: None, loops: Vec::new(), method_of: None, consumer: None }
    }
}

impl<'p> Flow<'p> for Interpreter<'_, 'p> {
    type State = State;

    fn parts(&mut self) -> (&mut Reader<'p>, &mut State, &mut Jumps<State>) {
        (self.reader, &mut self.state, &mut self.jumps)
    }
}

impl<'p> Calls<'p> for Interpreter<'_, 'p> {
    type Argument = Value;

    fn activations(&mut self) -> &mut Vec<Activation<Value, State>> {
        &mut self.activations
    }

    fn only_gives_a_value(&mut self, arguments: &[Value]) -> bool {
        let reach = self.reach_of(arguments);
        !reach.touches_tables && !reach.changes_something
    }

    fn generalised(&mut self, known: &[Value], new: &[Value]) -> Vec<Value> {
        // The first of the arguments is the function itself.
        let changes_something = self.reach_of(&known[..1]).changes_something;
        let mut general = Vec::new();
        for (known, new) in known.iter().zip(new) {
            if known != new && changes_something {
                self.forget(known);
                self.forget(new);
            }
            general.push(if known == new || general.is_empty() { known.clone() } else { Value::Unknown });
        }
        general
    }
}

/// Follows code as the main program, and says whether it can succeed. `file` is the one that holds it, if any does.
pub fn run(reader: &mut Reader<'_>, code: &Text, file: Option<&Opened>, start: Start) -> bool {
    let path = file.map_or(String::new(), |file| file.file.path.clone());
    let mut python = Interpreter::new(reader, &path, start);
    python.reader.files.started.extend(file.map(|_| path.clone()));
    python.as_program(&path, "__main__", |python| {
        if notebook::is_notebook(code) { python.cells(code) } else { python.run_code(Code::of_text(code)) }
    });
    python.run_all_tasks();
    python.note_uncalled_functions(code);
    python.may_succeed
}

impl<'a, 'p> Interpreter<'a, 'p> {
    fn new(reader: &'a mut Reader<'p>, path: &str, start: Start) -> Self {
        let process = Id { number: reader.next_number(), site: 0 };
        let mut python = Self {
            end: Label::way_out(reader),
            reader,
            state: State::default(),
            jumps: Jumps::default(),
            activations: Vec::new(),
            frame: Frame::new(Code::none(), Rc::new([process])),
            handlers: Vec::new(),
            may_succeed: false,
            process,
            functions: BTreeMap::new(),
            definitions: HashMap::default(),
            captured: HashSet::default(),
            escaped: BTreeSet::new(),
            uncalled: Vec::new(),
            views: HashMap::default(),
            lazy_calls: HashMap::default(),
            template: None,
            packages: BTreeSet::new(),
            opened_packages: Vec::new(),
            spark: None,
            connections: HashMap::default(),
            script_folder: folder_of(path).into(),
            nesting: 0,
            made: airflow::Made::default(),
        };
        python.state.heap.insert(process, Rc::new(objects::record(ObjectKind::Scope, [])));
        let argument = |word: Text| if word.has(WORDS) { Value::many(Value::Unknown) } else { Value::Text(word) };
        let arguments = [Value::of(&format!("/{path}"))].into_iter().chain(start.arguments.into_iter().map(argument));
        let arguments = python.new_list(arguments.collect(), 0);
        let mut environment = Dict::new(DictKind::Environment);
        environment
            .entries
            .extend(start.environment.into_iter().map(|(name, value)| (Value::of(&name), Value::Text(value))));
        let environment = python.new_object(Object::Dict(environment), 0);
        for (name, value) in [("argv", arguments), ("environ", environment), ("folder", Value::of(&start.folder))] {
            python.set_field(process, name, value);
        }
        python
    }

    /// Runs `inside` as a program. `name` is what its file sees as `__name__`.
    fn as_program(&mut self, path: &str, name: &str, inside: impl FnOnce(&mut Self) -> Going) {
        let module = self.new_module(path, name);
        self.frame = Frame::new(Code::none(), Rc::new([module]));
        let start = self.here();
        let to_its_end = |python: &mut Self| inside(python).map(|()| python.may_succeed = true);
        if self.catching(self.end, to_its_end).is_err() {
            let message = "started like this, the script always fails or never ends, so part of it is not reached";
            self.reader.note(ProgramFindingKind::Unreached, 0, message);
            return self.resume(start);
        }
        // A function that unknown code has been given may be called as late as this.
        let start = self.here();
        let end = self.end;
        if self.catching(end, Self::call_escaped_functions).is_err() {
            self.resume(start);
        }
    }

    /// Runs code in the scopes of the present frame.
    fn run_code(&mut self, code: Result<Rc<Code>, crate::script::text::Location>) -> Going {
        match code {
            Ok(code) => {
                let outer = std::mem::replace(&mut self.frame.code, Rc::clone(&code));
                let going = self.block(&code.root);
                self.frame.code = outer;
                going
            }
            Err(location) => {
                let help = "`python -m py_compile` on the file names the mistake";
                self.reader.syntax_error(location, "this is neither Python 2 nor Python 3", help);
                Ok(())
            }
        }
    }

    fn in_frame<T>(&mut self, frame: Frame, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = inside(self);
        self.frame = outer;
        result
    }

    /// The folder in which the process runs, as a path within the project.
    fn folder(&self) -> String {
        self.field(self.process, "folder").known().unwrap_or(crate::script::text::UNKNOWN.into())
    }

    /// One of the main program's functions may be called by a framework, in a way that is not followed.
    fn note_uncalled_functions(&mut self, code: &Text) {
        let own = code.location()..=code.last().map_or(0, |last| last.location);
        let called: HashSet<_> =
            self.functions.values().filter(|it| it.was_called.get()).map(|it| it.location).collect();
        for function in
            self.functions.values().filter(|it| own.contains(&it.location) && !called.contains(&it.location))
        {
            if function.body().is_some_and(reach::names_an_engine_call) {
                let message = format!("`{}` may touch a table, and no call of it was found", function.name);
                self.reader.note(ProgramFindingKind::Unreached, function.location, message);
            }
        }
    }
}
