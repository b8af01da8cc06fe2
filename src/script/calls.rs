//! Calls of a script's own functions, and what becomes of those that call themselves.
//!
//! Recursion is followed call by call while its conditions are certain. Once they are not, it is **summarised** as a
//! loop: the body runs any number of times, with each argument that differs between the calls unknown.

use super::flow::{Flow, Going, Label, LoopEnd, Path};

/// Under an unknown condition, a function may call itself this deep before it is summarised.
const MAX_DOUBTFUL_DEPTH: usize = 2;
/// All calls together may nest this deep before a recursion is summarised.
const MAX_EXACT_DEPTH: usize = 50;

/// A call that has not returned yet.
pub struct Activation<A, S> {
    function: usize,
    arguments: Vec<A>,
    branch: u32,
    /// In a summary: the state that covers the start and the end of every call, and where an inner call starts.
    summary: Option<(Path<S>, Label)>,
}

pub enum CallEnd {
    Exact,
    /// The call was summarised, so what it returns is unknown.
    Summarised,
    /// The call takes too much work. The caller must forget whatever the call can change.
    GivenUp,
}

pub trait Calls<'p>: Flow<'p> {
    type Argument: Clone + PartialEq;

    fn activations(&mut self) -> &mut Vec<Activation<Self::Argument, Self::State>>;

    /// Arguments that cover both lists.
    fn generalised(&mut self, known: &[Self::Argument], new: &[Self::Argument]) -> Vec<Self::Argument>;

    /// Returns whether a call with these arguments can do nothing but give a value.
    fn only_gives_a_value(&mut self, _arguments: &[Self::Argument]) -> bool {
        false
    }

    /// Follows a call. `function` tells one function from another, and `run` follows its body with some arguments.
    fn call_function(
        &mut self,
        function: usize,
        arguments: Vec<Self::Argument>,
        run: &mut dyn FnMut(&mut Self, &[Self::Argument]) -> Going,
    ) -> Going<CallEnd> {
        let reader = self.parts().0;
        let branch = reader.branch;
        let is_weary = reader.budget.is_weary() || reader.budget.depth > MAX_EXACT_DEPTH;
        let is_spent = reader.budget.is_spent();
        let active: Vec<_> = self.activations().iter().filter(|active| active.function == function).collect();
        let branches: Vec<u32> = active.iter().map(|active| active.branch).chain([branch]).collect();
        let doubtful_depth = branches.windows(2).filter(|pair| pair[0] != pair[1]).count();
        // With the same arguments as before, following the call once more would tell nothing new.
        let repeats = active.last().is_some_and(|last| last.arguments == arguments);
        let is_doubtful = doubtful_depth >= if repeats { 1 } else { MAX_DOUBTFUL_DEPTH };
        let last = active.last().map(|last| (last.arguments.clone(), last.summary.clone()));
        let arguments = match last {
            Some((known, _)) if is_doubtful && self.only_gives_a_value(&known) => return Ok(CallEnd::Summarised),
            Some((known, summary)) if is_doubtful || is_weary || summary.is_some() => {
                let general = self.generalised(&known, &arguments);
                if let Some((head, again)) = summary.filter(|_| general == known) {
                    self.may_jump(again);
                    self.take_in(head)?;
                    return Ok(CallEnd::Summarised);
                }
                general
            }
            _ if is_spent => return Ok(CallEnd::GivenUp),
            _ => return self.activate(function, arguments, None, run).map(|()| CallEnd::Exact),
        };
        let end = self.some_turns(|this| {
            let head = this.here();
            let again = this.label();
            this.catching(again, |this| this.activate(function, arguments.clone(), Some((head, again)), run))
        })?;
        Ok(if matches!(end, LoopEnd::GivenUp) { CallEnd::GivenUp } else { CallEnd::Summarised })
    }

    fn activate(
        &mut self,
        function: usize,
        arguments: Vec<Self::Argument>,
        summary: Option<(Path<Self::State>, Label)>,
        run: &mut dyn FnMut(&mut Self, &[Self::Argument]) -> Going,
    ) -> Going {
        let reader = self.parts().0;
        reader.budget.depth += 1;
        let branch = reader.branch;
        self.activations().push(Activation { function, arguments: arguments.clone(), branch, summary });
        let going = run(self, &arguments);
        self.activations().pop();
        self.parts().0.budget.depth -= 1;
        going
    }
}
