//! Subshells and child shells: how they start, what outlasts them, and their traps.

use super::state::{Content, State, Variable};
use super::variables::is_name;
use super::{Loop, Shell};
use crate::model::Name;
use crate::script::flow::{Flow, Going, Label};
use crate::script::fork::Outcome;
use crate::script::reader::Start;
use crate::script::text::{FAILURE, Text};

/// What belongs to the shell process now running.
#[derive(Clone, Default)]
pub struct Process {
    /// The value of `$0`.
    pub name: Text,
    /// How deep the calls of functions are nested.
    pub depth: usize,
    pub loops: Vec<Loop>,
    /// Where `return` leads, and the depth of the variables that end there.
    pub function_end: Option<(Label, usize)>,
    /// Above 0, a failure does not end the script even under `set -e`.
    pub tests: usize,
    /// Where `exit` leads, and the state of the parent, which goes on from there.
    end: Option<(Label, State)>,
    is_in_trap: bool,
}

/// What a line such as `#!/bin/bash -e` switches on.
pub fn options_of_first_line(script: &Text) -> Vec<&'static str> {
    let line: String = script.iter().map(|character| character.value).take_while(|value| *value != '\n').collect();
    Vec::from_iter((line.starts_with("#!") && line.contains(" -e")).then_some("errexit"))
}

pub fn trap_name(signal: &str) -> String {
    format!("trap {signal}")
}

impl Shell<'_, '_> {
    /// Runs `inside` in a subshell, which only its output, its files and its status outlast.
    pub(super) fn subshell(&mut self, inside: impl FnOnce(&mut Self) -> Going) {
        let start = self.here();
        let end = self.way_out();
        let streams = self.streams.clone();
        let inner = Process {
            loops: Vec::new(),
            function_end: None,
            end: Some((end, self.state.clone())),
            is_in_trap: false,
            ..self.process.clone()
        };
        let outer = std::mem::replace(&mut self.process, inner);
        self.state.variables.remove(&(0, Name::from(&trap_name("EXIT"))));
        if self.catching(end, |shell| inside(shell).and_then(|()| shell.exit())).is_err() {
            // It never ends by itself, so something else must stop it.
            self.resume(start);
            self.print(Text::unknown(0));
            self.set_unknown_status();
        }
        self.process = outer;
        self.streams = streams;
    }

    /// Runs `inside` in a shell of its own, which gets only its environment and the exported functions.
    pub(super) fn child(&mut self, name: &str, start: Start, inside: impl FnOnce(&mut Self) -> Going) {
        self.subshell(|shell| {
            let functions = shell.state.functions.clone();
            let is_exported = |name: &Name| start.environment.contains_key(&format!("function {name}"));
            shell.state.functions = functions.into_iter().filter(|(name, _)| is_exported(name)).collect();
            shell.state.variables.clear();
            shell.process.name = Text::from(name);
            shell.process.depth = 0;
            shell.process.tests = 0;
            for (name, value) in start.environment.iter().filter(|(name, _)| is_name(name) || name.contains(' ')) {
                let variable = Variable { is_exported: true, ..Variable::of(Content::Scalar(value.clone())) };
                shell.state.variables.insert((0, Name::from(name)), variable);
            }
            shell.set("IFS", Text::from(" \t\n"));
            shell.set("OPTIND", Text::from("1"));
            shell.enter_folder(&start.folder);
            shell.set_arguments(&start.arguments);
            shell.set_status(true);
            inside(shell)
        });
    }

    /// How a program would be started from here.
    pub(super) fn start(&mut self, arguments: &[Text]) -> Start {
        Start { arguments: arguments.to_vec(), environment: self.environment(), folder: self.folder() }
    }

    pub(super) fn run_script(&mut self, path: &str, text: &Text, start: Start, options: &[&str]) {
        self.reader.files.started.push(path.to_owned());
        let name = format!("/{path}");
        self.child(&name, start, |shell| {
            shell.set("BASH_SOURCE", Text::from(&*name));
            for option in options {
                shell.set_option(option, true);
            }
            shell.run_each(text)
        });
    }

    /// The commands in a file that the script sources or starts. The DAG takes the carriage returns out of a task's own
    /// script, but it cannot do so for these.
    pub(super) fn commands_of(&mut self, file: &Text) -> Text {
        self.reader.refuse_carriage_return(file);
        self.reader.without_byte_order_mark(file.with_plain_line_ends())
    }

    /// Ends the process with the present status, after its EXIT trap.
    pub(super) fn exit<T>(&mut self) -> Going<T> {
        let trap = self.trap("EXIT");
        if !trap.is_empty() {
            self.state.variables.remove(&(0, Name::from(&trap_name("EXIT"))));
            self.run_trap(&trap)?;
        }
        let Some((end, parent)) = &self.process.end else { return Err(crate::script::flow::Ended) };
        self.state.variables = parent.variables.clone();
        self.state.functions = parent.functions.clone();
        self.jump(*end)
    }

    /// Applies `set -e` and an ERR trap to a command that may have failed.
    pub(super) fn check_for_failure(&mut self, had_trap: bool) -> Going {
        if self.process.tests > 0 || self.state.status.is("0") {
            return Ok(());
        }
        let trap = if self.process.is_in_trap || !had_trap { Text::default() } else { self.trap("ERR") };
        let exits = self.option("errexit");
        if trap.is_empty() && exits == Outcome::Certain(false) {
            return Ok(());
        }
        let succeeded = self.succeeded();
        self.either(&succeeded, |shell, has_succeeded| {
            if has_succeeded {
                return Ok(());
            }
            if shell.status().number().is_none() {
                shell.state.status = Text::hole(FAILURE, 0);
            }
            // Without `set -E`, the commands of a function do not set the trap off. The failed call of it does.
            if shell.process.function_end.is_none() || shell.is_on("errtrace") {
                shell.run_trap(&trap)?;
            }
            shell.either(&exits, |shell, exits| if exits { shell.exit() } else { Ok(()) })
        })
    }

    pub(super) fn trap(&mut self, signal: &str) -> Text {
        self.value_or_empty(&trap_name(signal))
    }

    /// Runs a trap. The status stays as it was, unless the trap exits.
    pub(super) fn run_trap(&mut self, commands: &Text) -> Going {
        if commands.is_empty() {
            return Ok(());
        }
        let status = self.status();
        let was_in_trap = std::mem::replace(&mut self.process.is_in_trap, true);
        let going = self.run_each(commands);
        self.state.status = status;
        self.process.is_in_trap = was_in_trap;
        going
    }
}
