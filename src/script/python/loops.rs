//! Loops, comprehensions and generators.

use std::rc::Rc;

use super::heap::{Dict, DictKind, List, Object, ObjectKind};
use super::objects::record;
use super::parameters::Arguments;
use super::syntax::SyntaxNode;
use super::value::{Id, Value};
use super::{Frame, Interpreter};
use crate::script::flow::{Ended, Flow, Going, Label, LoopEnd, MAX_TURNS};
use crate::script::text::Location;

/// A field of the scope around a generator expression.
pub const FIRST_ITERABLE: &str = "first iterable";

#[derive(Clone, Copy)]
pub struct Loop {
    pub done: Label,
    pub next_turn: Label,
}

/// What takes the items of a generator. A loop or a `with` runs its body at each `yield`, as it does in Python.
pub enum Consumer {
    List(Id),
    Loop { frame: Frame, node: Rc<SyntaxNode>, done: Label },
    With { frame: Frame, node: Rc<SyntaxNode>, index: usize, target: Option<Rc<SyntaxNode>> },
}

pub type Turn<'t, 'a, 'p> = &'t mut dyn FnMut(&mut Interpreter<'a, 'p>, Value) -> Going;

impl<'a, 'p> Interpreter<'a, 'p> {
    /// Runs `turn` for each item of a sequence. Once that is too much work, each turn gets any of those left.
    pub(super) fn for_each(&mut self, items: &[Value], turn: Turn<'_, 'a, 'p>) -> Going<LoopEnd> {
        let mut end = LoopEnd::Left;
        for (index, item) in items.iter().enumerate() {
            self.reader.budget.step();
            if self.reader.budget.is_weary() || items.len() > 2 * MAX_TURNS {
                return self.any_number_of(&items[index..], turn);
            }
            if matches!(self.for_item(item, turn)?, LoopEnd::GivenUp) {
                end = LoopEnd::GivenUp;
            }
        }
        Ok(end)
    }

    fn for_item(&mut self, item: &Value, turn: Turn<'_, 'a, 'p>) -> Going<LoopEnd> {
        let mut end = LoopEnd::Left;
        match item {
            Value::Absent => {}
            Value::Many(_) => end = self.any_number_of(std::slice::from_ref(item), turn)?,
            Value::Either(fork, cases) if !item.is_one_item() => self.by_branch(*fork, |python, branch| {
                if matches!(python.for_item(&cases[branch], turn)?, LoopEnd::GivenUp) {
                    end = LoopEnd::GivenUp;
                }
                Ok(())
            })?,
            one => turn(self, one.clone())?,
        }
        Ok(end)
    }

    fn any_number_of(&mut self, items: &[Value], turn: Turn<'_, 'a, 'p>) -> Going<LoopEnd> {
        self.some_turns(|python| match python.any_item(items) {
            Value::Absent => Err(Ended),
            item => turn(python, item),
        })
    }

    fn turn(&mut self, node: &SyntaxNode, done: Label) -> Going {
        let next_turn = self.label();
        self.frame.loops.push(Loop { done, next_turn });
        let going = self.catching(next_turn, |python| python.part(node, "body"));
        self.frame.loops.pop();
        going
    }

    fn turn_with(&mut self, node: &SyntaxNode, item: Value, done: Label) -> Going {
        for target in node.fields("left") {
            self.assign(target, item.clone())?;
        }
        self.turn(node, done)
    }

    pub(super) fn for_loop(&mut self, node: &Rc<SyntaxNode>) -> Going {
        let source = self.field_value(node, "right")?;
        let done = self.label();
        let location = self.location(node);
        self.catching(done, |python| {
            match python
                .as_kind(&source, ObjectKind::Generator)
                .filter(|id| python.field(*id, "rest ") == Value::Absent)
            {
                Some(generator) => {
                    let consumer = Consumer::Loop { frame: python.frame.clone(), node: Rc::clone(node), done };
                    python.run_generator(generator, consumer)?;
                }
                None => python.over_sequence(node, &source, done, location)?,
            }
            node.fields("alternative").try_for_each(|clause| python.part(clause, "body"))
        })
    }

    fn over_sequence(&mut self, node: &Rc<SyntaxNode>, source: &Value, done: Label, location: Location) -> Going {
        let list = self.sequence(source, location)?;
        let before = self.object(source);
        let turn = &mut |python: &mut Self, item: Value| python.turn_with(node, item, done);
        // Where the order is not known, neither is the turn at which the loop is left.
        let leaves_early = !list.is_ordered
            && list.items.len() > 1
            && (node.mentions().returns || self.frame.code.spelled(node).contains("break"));
        let mut end =
            if leaves_early { self.any_number_of(&list.items, turn)? } else { self.for_each(&list.items, turn)? };
        if !list.is_ordered && list.items.len() > 1 && !leaves_early {
            // Any item may be the last, and so decide what the variables hold after the loop.
            let last = self.any_item(&list.items);
            let sets_variables = node.field("body").is_some_and(|body| !body.mentions().bound.is_empty());
            if last != Value::Absent {
                self.fork(if sets_variables { 2 } else { 1 }, |python, branch| match branch {
                    0 => node.fields("left").try_for_each(|target| python.assign(target, last.clone())),
                    _ => turn(python, last.clone()),
                })?;
            }
        }
        // A list that changes while a loop runs over it gives the loop other items.
        if let Some(Object::List(old)) = before.as_deref()
            && let Value::Object(id) = source
            && let Some(now) =
                self.object(source).filter(|now| !matches!(&**now, Object::List(new) if new.items == old.items))
        {
            let new = if let Object::List(new) = &*now { &new.items[..] } else { &[Value::Unknown] };
            if new.len() != old.items.len() {
                let any = self.any_item(&[&old.items, new].concat());
                self.set_items(*id, vec![Value::many(any)], true);
                end = self.some_turns(|python| {
                    let items = python.sequence(source, location)?.items;
                    let item = python.any_item(&items);
                    turn(python, item)
                })?;
            }
        }
        if matches!(end, LoopEnd::GivenUp) {
            self.skip(node);
        }
        Ok(())
    }

    pub(super) fn while_loop(&mut self, node: &Rc<SyntaxNode>) -> Going {
        let done = self.label();
        let last = self.label();
        let turn = |python: &mut Self| {
            let outcome = node.field("condition").map_or(Ok(true.into()), |condition| python.condition(condition))?;
            let is_certain = python.reader.holes.forks.certain(&outcome).is_some();
            python.either(&outcome, |python, holds| if holds { Ok(()) } else { python.jump(last) })?;
            python.turn(node, done).map(|()| is_certain)
        };
        self.catching(done, |python| {
            python.catching(last, |python| match python.repeat(turn) {
                LoopEnd::Left => Err(Ended),
                LoopEnd::GivenUp => {
                    python.skip(node);
                    Ok(())
                }
            })?;
            node.fields("alternative").try_for_each(|clause| python.part(clause, "body"))
        })
    }

    /// Makes a generator. Its first iterable is worked out at once, and all else only when something asks for its
    /// items.
    pub(super) fn generator_expression(&mut self, node: &Rc<SyntaxNode>) -> Going<Value> {
        let location = self.location(node);
        let source = node.children().nth(1).map_or(Ok(Value::Unknown), |clause| self.field_value(clause, "right"))?;
        let scope = self.allocate(record(ObjectKind::Scope, [(FIRST_ITERABLE, source)]), location);
        let frame = Frame { scopes: self.frame.scopes.iter().copied().chain([scope]).collect(), ..self.frame.clone() };
        let function = self.in_frame(frame, |python| python.function(node))?;
        self.call(&function, Arguments::of([], location))
    }

    /// Follows a comprehension. `first` is its first iterable, if that has been worked out already.
    pub(super) fn comprehension(&mut self, node: &Rc<SyntaxNode>, first: Option<Value>) -> Going<Value> {
        let location = self.location(node);
        let clauses = node.children().skip(1).collect::<Vec<_>>();
        let Some(body) = node.field("body") else { return Ok(Value::Unknown) };
        let empty = match node.kind {
            "dictionary_comprehension" => Object::Dict(Dict::new(DictKind::Plain)),
            "set_comprehension" => Object::Dict(Dict::new(DictKind::Set)),
            _ => Object::List(List { items: Vec::new(), is_ordered: true }),
        };
        let result = self.allocate(empty, location);
        let scope = self.allocate(record(ObjectKind::Scope, []), location);
        let frame = Frame {
            scopes: self.frame.scopes.iter().copied().chain([scope]).collect(),
            declared: Vec::new(),
            ..self.frame.clone()
        };
        let take = &mut |python: &mut Self| match node.kind {
            "dictionary_comprehension" => python.add_pair(result, body),
            "set_comprehension" => python
                .value(body)
                .and_then(|item| python.set_item(&Value::Object(result), &item, Value::None, location)),
            _ => python.value(body).map(|item| python.extend_list(result, [item])),
        };
        let end = self.in_frame(frame, |python| python.clauses(&clauses, first, result, take))?;
        if matches!(end, LoopEnd::GivenUp) {
            self.skip(node);
            self.forget(&Value::Object(result));
        }
        self.release(scope);
        Ok(Value::Object(result))
    }

    fn clauses(
        &mut self,
        clauses: &[&Rc<SyntaxNode>],
        first: Option<Value>,
        result: Id,
        take: &mut dyn FnMut(&mut Self) -> Going,
    ) -> Going<LoopEnd> {
        let Some((clause, rest)) = clauses.split_first() else { return take(self).map(|()| LoopEnd::Left) };
        let mut has_given_up = false;
        let mut go_on = |python: &mut Self| {
            has_given_up |= matches!(python.clauses(rest, None, result, take)?, LoopEnd::GivenUp);
            Ok(())
        };
        let Some(target) = clause.field("left") else {
            let outcome = clause.first().map_or(Ok(true.into()), |test| self.condition(test))?;
            self.either(&outcome, |python, holds| if holds { go_on(python) } else { Ok(()) })?;
            return Ok(if has_given_up { LoopEnd::GivenUp } else { LoopEnd::Left });
        };
        let source = first.map_or_else(|| self.field_value(clause, "right"), Ok)?;
        let list = self.sequence(&source, self.location(clause))?;
        if let Some(Object::List(made)) = self.object_mut(result) {
            made.is_ordered &= list.is_ordered;
        }
        let end =
            self.for_each(&list.items, &mut |python, item| python.assign(target, item).and_then(|()| go_on(python)))?;
        Ok(if has_given_up { LoopEnd::GivenUp } else { end })
    }

    /// Follows `yield` and `yield from`.
    pub(super) fn yield_value(&mut self, node: &Rc<SyntaxNode>) -> Going<Value> {
        let value = node.first().map_or(Ok(Value::None), |value| self.value(value))?;
        let items = if node.of_kind("from").next().is_some() {
            self.sequence(&value, self.location(node))?.items
        } else {
            vec![value]
        };
        if let Some(consumer) = self.frame.consumer.clone() {
            self.feed(&consumer, items)?;
        }
        Ok(Value::Unknown)
    }

    pub(super) fn feed(&mut self, consumer: &Consumer, items: Vec<Value>) -> Going {
        match consumer {
            Consumer::List(list) => {
                self.extend_list(*list, items);
                // Whoever takes the items may stop at any of them, so an endless generator ends too.
                if let Some(end) = self.frame.end.filter(|_| self.reader.budget.is_weary()) {
                    self.may_jump(end);
                }
                Ok(())
            }
            Consumer::Loop { frame, node, done } => self.in_frame(frame.clone(), |python| {
                if matches!(
                    python.for_each(&items, &mut |python, item| python.turn_with(node, item, *done))?,
                    LoopEnd::GivenUp
                ) {
                    python.skip(node);
                }
                Ok(())
            }),
            Consumer::With { frame, node, index, target } => self.in_frame(frame.clone(), |python| {
                let value = python.any_item(&items);
                if let Some(target) = target {
                    python.assign(target, value.clone())?;
                }
                python.with_items(node, index + 1)
            }),
        }
    }

    /// The list of the items that a generator has not given yet.
    pub(super) fn rest_of(&mut self, generator: Id, location: Location) -> Going<Value> {
        let rest = self.field(generator, "rest ");
        self.by_case(&rest, &mut |python, rest| {
            if *rest != Value::Absent {
                return Ok(rest.clone());
            }
            let list = python.allocate(Object::List(List { items: Vec::new(), is_ordered: true }), location);
            let start = python.here();
            if python.run_generator(generator, Consumer::List(list)).is_err() {
                python.resume(start);
                python.set_items(list, vec![Value::many(Value::Unknown)], true);
            }
            python.set_field(generator, "rest ", Value::Object(list));
            Ok(Value::Object(list))
        })
    }
}
