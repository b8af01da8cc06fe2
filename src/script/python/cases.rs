//! Following an operation once for each value that conditions have left, and putting the results together.

use super::Interpreter;
use super::heap::Object;
use super::value::Value;
use crate::script::flow::{Flow, Going};
use crate::script::fork::Outcome;

pub type Operation<'o, 'a, 'p> = &'o mut dyn FnMut(&mut Interpreter<'a, 'p>, &Value) -> Going<Value>;

impl<'a, 'p> Interpreter<'a, 'p> {
    /// Follows an operation once for each value. A text keeps its choices, since most operations can work within those.
    pub(super) fn by_case(&mut self, value: &Value, operation: Operation<'_, 'a, 'p>) -> Going<Value> {
        match value {
            Value::Either(fork, values) => {
                self.reader.budget.copy(values.len() * 200);
                self.by_branch(*fork, |python, branch| {
                    python.giving(|python| python.by_case(&values[branch], operation))
                })?;
                Ok(std::mem::take(&mut self.state.result))
            }
            Value::Object(id) if self.state.heap.get(id).is_none_or(|object| **object == Object::Lost) => {
                operation(self, &Value::Unknown)
            }
            plain => operation(self, plain),
        }
    }

    /// Does what `by_case` does, and also follows the operation once for each variant of a text.
    pub(super) fn by_variant(&mut self, value: &Value, operation: Operation<'_, 'a, 'p>) -> Going<Value> {
        self.by_case(value, &mut |python, case| {
            let Some((text, fork)) = (if let Value::Text(text) = case { Some(text) } else { None })
                .and_then(|text| Some((text, python.reader.holes.first_choice(text)?)))
            else {
                return operation(python, case);
            };
            if python.reader.holes.variants(text).is_none() {
                let lost = Value::Text(python.reader.holes.lost(text));
                return operation(python, &lost);
            }
            python.by_branch(fork, |python, branch| {
                let chosen = Value::Text(python.reader.holes.choose(text, fork, branch));
                python.giving(|python| python.by_variant(&chosen, operation))
            })?;
            Ok(std::mem::take(&mut python.state.result))
        })
    }

    /// Returns what `branch` gives with each outcome that a condition can have.
    pub(super) fn by_outcome(
        &mut self,
        outcome: &Outcome,
        mut branch: impl FnMut(&mut Self, bool) -> Going<Value>,
    ) -> Going<Value> {
        self.either(outcome, |python, holds| python.giving(|python| branch(python, holds)))?;
        Ok(std::mem::take(&mut self.state.result))
    }

    /// Takes a value along to where paths meet.
    pub(super) fn giving(&mut self, make: impl FnOnce(&mut Self) -> Going<Value>) -> Going {
        self.state.result = make(self)?;
        Ok(())
    }

    /// Applies a test that changes nothing to each case.
    pub(super) fn test_cases(&mut self, value: &Value, test: &mut dyn FnMut(&mut Self, &Value) -> Outcome) -> Outcome {
        let Value::Either(fork, values) = value else {
            let is_lost = self.object(value).is_some_and(|object| *object == Object::Lost);
            return test(self, if is_lost { &Value::Unknown } else { value });
        };
        self.reader.budget.copy(values.len() * 50);
        let before = self.reader.holes.forks.ruled_out.clone();
        let mut outcomes = vec![None; values.len()];
        for branch in self.reader.holes.forks.possible_branches(*fork) {
            self.reader.holes.forks.keep_only(*fork, 1 << branch);
            outcomes[branch] = Some(self.test_cases(&values[branch], test));
            self.reader.holes.forks.ruled_out = before.clone();
        }
        let stand_in = outcomes.iter().flatten().next().cloned().unwrap_or(Outcome::Unknown);
        Outcome::by_branch(
            *fork,
            outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(|| stand_in.clone())).collect(),
        )
    }

    pub(super) fn narrowed(&mut self, value: &Value) -> Value {
        Value::narrowed(&mut self.reader.holes, value)
    }

    pub(super) fn any_item(&mut self, items: &[Value]) -> Value {
        self.reader.budget.copy(items.len() * 50);
        Value::any_item(&mut self.reader.holes, items)
    }

    /// Any of some items, or none where there may be no such item.
    pub(super) fn any_item_or_absent(&mut self, items: &[Value]) -> Value {
        let item = self.any_item(items);
        Value::any_of(&mut self.reader.holes, &[item, Value::Absent])
    }
}
