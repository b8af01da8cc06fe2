//! How much work following a script may take. It grows in step with the script.
//!
//! Work counts as **idle** until it reaches an engine or a statement not seen before. So a loop that fills a calendar
//! is soon cut short, and the statements after it are still followed exactly.

use super::text::Location;
use crate::model::HashSet;

/// After so many idle steps, loops are no longer followed turn by turn.
const STEPS_UNTIL_WEARY: usize = 50_000;
/// After so many idle steps, loops and calls are not followed at all.
const STEPS_UNTIL_SPENT: usize = 120_000;
/// The whole script may take so many steps. Once they are used up, each new statement still gets a few.
const STEPS_IN_ALL: usize = 3_000_000;
const STEPS_PER_STATEMENT: usize = 200;
/// Functions, sourced files and includes may nest this deep.
const MAX_DEPTH: usize = 80;
/// Copying so many characters or items counts as one step.
const COPIES_PER_STEP: usize = 200;

#[derive(Default)]
pub struct Budget {
    steps: usize,
    steps_at_progress: usize,
    statements: HashSet<Location>,
    pub depth: usize,
}

impl Budget {
    pub fn step(&mut self) {
        self.steps += 1;
    }

    pub fn copy(&mut self, length: usize) {
        self.steps += length / COPIES_PER_STEP;
    }

    pub fn steps(&self) -> usize {
        self.steps
    }

    pub fn statement(&mut self, location: Location) {
        self.steps += 1;
        if self.statements.insert(location) {
            self.steps_at_progress = self.steps;
        }
    }

    pub fn engine_call(&mut self) {
        if !self.is_used_up() {
            self.steps_at_progress = self.steps;
        }
    }

    pub fn is_weary(&self) -> bool {
        self.idle() > STEPS_UNTIL_WEARY || self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        let allowed = if self.is_used_up() { STEPS_PER_STATEMENT } else { STEPS_UNTIL_SPENT };
        self.idle() > allowed || self.depth > MAX_DEPTH
    }

    fn idle(&self) -> usize {
        self.steps - self.steps_at_progress
    }

    fn is_used_up(&self) -> bool {
        self.steps > STEPS_IN_ALL + STEPS_PER_STATEMENT * self.statements.len()
    }
}
