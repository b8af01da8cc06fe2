//! `try`, `raise` and `with`. Any call that leaves the script may fail, so each handler starts from all states in which
//! one was made.

use std::rc::Rc;

use super::Interpreter;
use super::heap::{ObjectKind, State};
use super::loops::Consumer;
use super::parameters::Arguments;
use super::syntax::SyntaxNode;
use super::value::Value;
use crate::script::flow::{Ended, Flow, Going, Label, Path};
use crate::script::fork::RuledOut;
use crate::script::words::is_among;

/// What a `try` or a `with` keeps from ending the program. `sys.exit` raises an exception that `except Exception` lets pass.
#[derive(Clone, Copy, PartialEq)]
enum Catches {
    Nothing,
    Errors,
    ErrorsAndExits,
}

pub struct Handler {
    label: Label,
    /// The statement has an `except` that takes `sys.exit` too.
    takes_exits: bool,
    /// The statement has any `except` at all, and is not there only for a `finally`.
    takes_errors: bool,
    /// The last state that was sent to the handler.
    last: Option<(State, RuledOut)>,
}

impl Interpreter<'_, '_> {
    pub(super) fn may_raise(&mut self) {
        let state = &self.state;
        let ruled_out = &self.reader.holes.forks.ruled_out;
        let Some(handler) = self.handlers.last_mut().filter(|_| !self.reader.assumes_success) else { return };
        if handler.last.as_ref().is_none_or(|(last, known)| !last.heap.ptr_eq(&state.heap) || known != ruled_out) {
            handler.last = Some((state.clone(), ruled_out.clone()));
            let label = handler.label;
            self.may_jump(label);
        }
    }

    pub(super) fn raise<T>(&mut self) -> Going<T> {
        match self.handlers.last() {
            Some(handler) => self.jump(handler.label),
            None => Err(Ended),
        }
    }

    pub(super) fn exit<T>(&mut self) -> Going<T> {
        if let Some(handler) = self.handlers.iter().rfind(|handler| handler.takes_exits) {
            self.may_jump(handler.label);
        }
        self.jump(self.end)
    }

    /// The value of an operation that fails where it is `Absent`. If it fails on every path, and nothing catches that,
    /// the script goes on with an unknown value: what comes after it is still worth reading.
    pub(super) fn present(&mut self, value: Value) -> Going<Value> {
        if !value.may_be(&|case| *case == Value::Absent) {
            return Ok(value);
        }
        let is_absent = self.test_cases(&value, &mut |_, case| (*case == Value::Absent).into());
        if self.reader.holes.forks.certain(&is_absent) == Some(true) && !self.handlers.iter().any(|it| it.takes_errors)
        {
            return Ok(Value::Unknown);
        }
        self.by_outcome(&is_absent, |python, is_absent| {
            if is_absent {
                return python.raise();
            }
            let some = python.any_item(std::slice::from_ref(&value));
            Ok(value.or_else(&mut python.reader.holes, &some))
        })
    }

    /// Runs `inside`, and gives its end and the path on which it has failed.
    fn guarded(&mut self, catches: Catches, inside: impl FnOnce(&mut Self) -> Going) -> (Going, Option<Path<State>>) {
        let label = self.way_out();
        let takes_errors = catches != Catches::Nothing;
        let takes_exits = catches == Catches::ErrorsAndExits;
        self.handlers.push(Handler { label, takes_errors, takes_exits, last: None });
        let going = inside(self);
        self.handlers.pop();
        (going, self.arrived(label))
    }

    pub(super) fn attempt(&mut self, node: &SyntaxNode) -> Going {
        let Some(last) = node.of_kind("finally_clause").next().and_then(|clause| clause.children().next_back()) else {
            return self.with_handlers(node);
        };
        let inside = |python: &mut Self| python.with_handlers(node);
        let ending = |python: &mut Self| python.block(last);
        // A `return` there would swallow the failure.
        if self.reach_of_code(last).touches_tables || last.mentions().returns {
            self.ending_with(inside, ending)
        } else {
            self.finally(inside, ending)
        }
    }

    /// Returns whether an `except` only tells of the failure and ends the program, so that the states in which it can start are
    /// not worth keeping. Most jobs have one around all their work.
    fn only_reports(&mut self, clause: &SyntaxNode) -> bool {
        let Some(block) = clause.of_kind("block").next() else { return false };
        let last = block.children().next_back().map_or("", |last| self.frame.code.spelled(last));
        let ends = last.split([' ', '(']).next().is_some_and(|word| is_among(word, "raise sys.exit exit"));
        let is_straight =
            block.children().all(|it| matches!(it.kind, "expression_statement" | "call" | "raise_statement"));
        ends && is_straight && self.handlers.is_empty() && !self.reach_of_code(block).touches_tables
    }

    /// Runs `inside`, and then `last`. That runs after a failure too, even one that nothing catches.
    fn ending_with(&mut self, inside: impl FnOnce(&mut Self) -> Going, last: impl FnMut(&mut Self) -> Going) -> Going {
        if !self.handlers.is_empty() {
            return self.finally(inside, last);
        }
        self.guarded(Catches::Nothing, |python| python.finally(inside, last)).0
    }

    fn with_handlers(&mut self, node: &SyntaxNode) -> Going {
        let clauses: Vec<&Rc<SyntaxNode>> =
            node.children().filter(|clause| clause.kind.starts_with("except")).collect();
        if clauses.iter().all(|clause| self.only_reports(clause)) {
            self.part(node, "body")?;
            // The body may have defined what a clause calls, and then that is followed from here.
            for clause in clauses.iter().filter(|clause| !self.only_reports(clause)).collect::<Vec<_>>() {
                let block = clause.of_kind("block");
                self.fork(2, |python, branch| {
                    block.clone().filter(|_| branch == 0).try_for_each(|it| python.block(it))
                })?;
            }
            return node.of_kind("else_clause").try_for_each(|clause| self.part(clause, "body"));
        }
        let code = Rc::clone(&self.frame.code);
        let caught = |clause: &SyntaxNode| {
            clause
                .first()
                .filter(|first| first.kind != "block")
                .map_or("BaseException", |first| code.spelled(first))
                .to_owned()
        };
        let takes = |names: &[&str]| {
            clauses
                .iter()
                .any(|clause| caught(clause).split(|it: char| !it.is_alphanumeric()).any(|name| names.contains(&name)))
        };
        let catches = if takes(&["BaseException", "SystemExit"]) { Catches::ErrorsAndExits } else { Catches::Errors };
        let (going, failed) = self.guarded(catches, |python| python.part(node, "body"));
        let going = going.and_then(|()| node.of_kind("else_clause").try_for_each(|clause| self.part(clause, "body")));
        let Some(failed) = failed else { return going };
        let mut ends = Vec::from_iter(going.is_ok().then(|| self.here()));
        let branch = self.reader.branch;
        if !takes(&["BaseException", "Exception"]) {
            self.resume(failed.clone());
            _ = self.raise::<()>();
        }
        for clause in clauses {
            self.resume(failed.clone());
            self.reader.start_branch();
            for name in
                clause.children().filter(|child| child.kind != "block").flat_map(|child| &child.mentions().bound)
            {
                self.bind(*name, Value::Unknown);
            }
            if let Some(name) = clause.children().nth(1).filter(|name| name.kind == "identifier") {
                self.bind(name.name, Value::Unknown);
            }
            if clause.of_kind("block").try_for_each(|block| self.block(block)).is_ok() {
                ends.push(if going.is_ok() { self.here().tentative() } else { self.here() });
            }
        }
        self.reader.branch = branch;
        self.go_on_from(ends)
    }

    /// The items of a `with` statement from `index` on, and then its body.
    pub(super) fn with_items(&mut self, node: &Rc<SyntaxNode>, index: usize) -> Going {
        let Some(item) = node
            .of_kind("with_clause")
            .flat_map(|clause| clause.children())
            .nth(index)
            .and_then(|item| item.field("value"))
        else {
            return self.part(node, "body");
        };
        let (expression, target) = match item.first().zip(item.field("alias")) {
            Some((expression, alias)) if item.kind == "as_pattern" => (expression, alias.first()),
            _ => (item, None),
        };
        let manager = self.value(expression)?;
        let location = self.location(expression);
        let inside = |python: &mut Self, value: Value| {
            if let Some(target) = target {
                python.assign(target, value.clone())?;
            }
            python.with_items(node, index + 1)
        };
        let with_manager = &mut |python: &mut Self, manager: &Value| {
            if let Some(generator) = python.as_kind(manager, ObjectKind::Generator) {
                let frame = python.frame.clone();
                python.run_generator(
                    generator,
                    Consumer::With { frame, node: Rc::clone(node), index, target: target.cloned() },
                )?;
            } else if python.is_dag_or_group(manager) {
                python.within_dag_or_group(manager, |python| inside(python, manager.clone()))?;
            } else if let Some(teardown) = python.as_teardown(manager) {
                python.before_teardown(teardown, |python| inside(python, manager.clone()))?;
            } else if *manager == Value::unmodelled("contextlib.suppress.?") {
                python.swallowing(|python| inside(python, Value::None))?;
            } else if let Some(enter) = python.special_method(manager, "__enter__") {
                let value = python.call(&enter, Arguments::of([], location))?;
                let Some(leave) = python.special_method(manager, "__exit__") else { return Ok(Value::None) };
                let last = |python: &mut Self| {
                    python
                        .call(&leave, Arguments::of([Value::Unknown, Value::Unknown, Value::Unknown], location))
                        .map(|_| ())
                };
                if python.may_return_something(&leave) {
                    python.swallowing(|python| python.finally(|python| inside(python, value), last))?;
                } else {
                    python.ending_with(|python| inside(python, value), last)?;
                }
            } else {
                inside(python, manager.clone())?;
            }
            Ok(Value::None)
        };
        self.by_case(&manager, with_manager).map(|_| ())
    }

    /// Runs `inside`, where a failure may be swallowed, and may as well be passed on.
    pub(super) fn swallowing(&mut self, inside: impl FnOnce(&mut Self) -> Going) -> Going {
        let (going, failed) = self.guarded(Catches::Errors, inside);
        let mut ends = Vec::from_iter(going.is_ok().then(|| self.here()));
        if let Some(failed) = failed {
            self.resume(failed.clone());
            self.may_raise();
            ends.push(failed.tentative());
        }
        self.go_on_from(ends)
    }
}
