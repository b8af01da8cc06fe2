//! Follows a shell script without running it.
//!
//! `Shell` walks the parsed commands with a `State` of variables. Where a condition is not known, it follows each
//! branch and merges their states, so a variable may hold a choice of texts. Tools such as `date` and `sed` are
//! modelled, and the SQL that reaches a client such as `hive` goes to the `Reader`.

mod arithmetic;
mod assign;
mod builtins;
mod clients;
mod condition;
mod control;
mod expand;
mod fields;
mod input;
mod parameter;
mod parse;
mod pattern;
mod process;
mod programs;
mod redirect;
mod simple;
mod state;
mod tools;
mod variables;
mod word;
mod wrappers;

use std::collections::BTreeMap;
use std::rc::Rc;

use super::ProgramFindingKind;
use super::calls::{Activation, Calls};
use super::flow::{Flow, Jumps, Label};
use super::reader::{Reader, Start};
use super::text::{Location, Text, WORD, WORDS};
use parse::Parsed;
use process::Process;
use state::State;

/// The most engine calls whose failure is tried. Each takes one more pass over the script.
const MAX_FAILURES_TRIED: usize = 25;
/// The most steps that those passes may take together.
const MAX_STEPS_FOR_FAILURES: usize = 300_000;

pub struct Shell<'a, 'p> {
    reader: &'a mut Reader<'p>,
    state: State,
    jumps: Jumps<State>,
    activations: Vec<Activation<Text, State>>,
    process: Process,
    /// For each open file descriptor, the file or buffer on the reader's disk.
    streams: BTreeMap<i32, Rc<str>>,
    /// The text that the commands now running were parsed from.
    source: Text,
    parsed: Parsed,
    /// How many command substitutions have run, which tells an assignment whether it has had one.
    substitutions: usize,
    /// The engine calls so far, and which of them is made to fail.
    calls: Vec<Location>,
    failing: Option<usize>,
}

/// A loop that `break` and `continue` can reach.
#[derive(Clone, Copy)]
struct Loop {
    done: Label,
    next_turn: Label,
}

impl<'p> Flow<'p> for Shell<'_, 'p> {
    type State = State;

    fn parts(&mut self) -> (&mut Reader<'p>, &mut State, &mut Jumps<State>) {
        (self.reader, &mut self.state, &mut self.jumps)
    }
}

impl<'p> Calls<'p> for Shell<'_, 'p> {
    type Argument = Text;

    fn activations(&mut self) -> &mut Vec<Activation<Text, State>> {
        &mut self.activations
    }

    fn generalised(&mut self, known: &[Text], new: &[Text]) -> Vec<Text> {
        let is_open = |words: &[Text]| words.last().is_some_and(|last| last.has(WORDS));
        if known.len() != new.len() || is_open(known) != is_open(new) {
            return vec![Text::hole(WORDS, 0)];
        }
        known
            .iter()
            .zip(new)
            .map(|(a, b)| if a == b || a.has(WORDS) { a.clone() } else { Text::hole(WORD, 0) })
            .collect()
    }
}

/// Follows the script itself. `again` gives a fresh reader, to try what a failed engine call leads to.
pub fn read<'p>(reader: &mut Reader<'p>, again: impl Fn() -> Reader<'p>) {
    let mut shell = Shell::of_script(reader, None, Parsed::default());
    let succeeds = shell.succeeded();
    let Shell { calls, mut parsed, .. } = shell;
    reader.always_fails = reader.holes.forks.certain(&succeeds) == Some(false) && reader.gathered.errors.is_empty();
    if reader.assumes_success {
        return;
    }
    let passes = MAX_FAILURES_TRIED.min(1 + MAX_STEPS_FOR_FAILURES / reader.budget.steps().max(1));
    for failing in 0..calls.len().min(passes) {
        let mut other = again();
        let mut shell = Shell::of_script(&mut other, Some(failing), parsed);
        let succeeds = shell.succeeded();
        let is_hidden = shell.state.has_failed && shell.reader.holes.forks.certain(&succeeds) != Some(false);
        let call = shell.calls.get(failing).copied();
        parsed = shell.parsed;
        if let Some(call) = call.filter(|_| is_hidden) {
            let place = other.files.place(call, None);
            let location = reader.files.open(place.path()).map_or(0, |file| file.start + place.span.start);
            let message = "if this engine call fails, the script can still end in success";
            return reader.note(ProgramFindingKind::HiddenFailure, location, message);
        }
    }
}

/// Follows a command line that another program starts, and gives what it prints.
pub fn run_line(reader: &mut Reader<'_>, line: &Text, start: Start, input: Option<Text>) -> Text {
    let mut shell = Shell::new(reader, None, Parsed::default());
    let input = input.map(|input| shell.reader.buffer(input));
    shell.streams.extend(input.clone().map(|buffer| (0, buffer)));
    let output = shell.captured(|shell| shell.child("sh", start, |shell| shell.run_each(line)));
    if let Some(buffer) = &input {
        reader.take_buffer(buffer);
    }
    output
}

impl<'a, 'p> Shell<'a, 'p> {
    fn new(reader: &'a mut Reader<'p>, failing: Option<usize>, parsed: Parsed) -> Self {
        Self {
            reader,
            state: State::default(),
            jumps: Jumps::default(),
            activations: Vec::new(),
            process: Process::default(),
            streams: BTreeMap::new(),
            source: Text::default(),
            parsed,
            substitutions: 0,
            calls: Vec::new(),
            failing,
        }
    }

    fn of_script(reader: &'a mut Reader<'p>, failing: Option<usize>, parsed: Parsed) -> Self {
        let script = reader.files.script();
        let text = reader.script_text();
        let start = reader.start();
        let mut shell = Self::new(reader, failing, parsed);
        shell.run_script(&script.file.path, &text, start, &process::options_of_first_line(&text));
        shell
    }
}
