//! The commands that change the shell itself.

use std::rc::Rc;

use super::Shell;
use super::assign::DECLARERS;
use super::fields::UnmatchedGlob;
use super::process::trap_name;
use super::simple::Site;
use super::state::{Array, Content, Key};
use super::variables::ARGUMENTS;
use super::word::{Field, arguments_of, texts_of};
use crate::script::ProgramFindingKind;
use crate::script::files::{file_name, resolved};
use crate::script::flow::{Flow, Going};
use crate::script::text::{FAILURE, Location, Text, UNKNOWN};
use crate::script::words::{after_options, is_among};

/// These builtins change nothing that is followed.
const IDLE: &str = ": true alias unalias umask ulimit hash disown";

impl Shell<'_, '_> {
    /// Runs a builtin. Returns `None` for a name that is no builtin.
    pub(super) fn builtin(&mut self, name: &str, fields: &[Field], site: Site<'_>) -> Option<Going> {
        let words = texts_of(fields);
        let location = site.location;
        match name {
            "exit" | "return" => return Some(self.leave(name, words.first())),
            "break" | "continue" => return Some(self.leave_loop(name, words.first())),
            "source" | "." => return Some(self.source_file(fields, location)),
            "eval" => {
                self.set_status(true);
                return Some(self.run_each(&Text::joined(&words, &Text::from(" "))));
            }
            "command" | "builtin" | "exec" if words.first().is_none_or(|first| !first.is("-v") && !first.is("-V")) => {
                let skipped = words.len() - after_options(&words, "-a").len();
                let Some((first, rest)) = fields[skipped..].split_first() else { return Some(Ok(())) };
                let going =
                    self.by_variant(&first.text, &mut |shell, first| shell.builtin_or_program(first, rest, site));
                if name == "exec" && going.is_ok() {
                    self.set(&trap_name("EXIT"), Text::default());
                    return Some(self.exit());
                }
                return Some(going);
            }
            _ if is_among(name, DECLARERS) => {
                return Some(self.declare(&[&[Text::from(name)], &words[..]].concat(), &[]));
            }
            "read" | "mapfile" | "readarray" => return Some(self.read(name, &words, location)),
            "getopts" => return Some(self.next_option(fields, location)),
            "trap" => return Some(self.set_trap(&words)),
            "let" => {
                for word in &words {
                    self.arithmetic_test(word);
                }
            }
            "test" | "[" => {
                let outcome = self.test(&words[..words.len().saturating_sub(usize::from(name == "["))]);
                self.set_status(if fields.iter().any(|field| field.is_many) { None.into() } else { outcome });
            }
            "false" => self.set_status(false),
            "shift" => self.shift(words.first()),
            "wait" if !words.is_empty() && self.failing.is_some() => self.set_status(!self.state.has_failed),
            "wait" if !words.is_empty() => self.set_status(self.reader.assumes_success.then_some(true)),
            "cd" | "pushd" | "popd" => {
                self.change_folder(name, after_options(&words, "").first());
                self.set_status((self.reader.assumes_success || self.failing.is_some()).then_some(true));
            }
            _ => {
                match name {
                    "unset" => self.unset(&words),
                    "set" => self.set_options(fields),
                    "shopt" if words.iter().any(|word| word.is("-s") || word.is("-u")) => {
                        let is_on = words.iter().any(|word| word.is("-s"));
                        for option in after_options(&words, "") {
                            self.set_option(&option.to_string(), is_on);
                        }
                    }
                    _ if name == "wait" || is_among(name, IDLE) => {}
                    _ => return None,
                }
                self.set_status(true);
            }
        }
        Some(Ok(()))
    }

    fn leave(&mut self, name: &str, status: Option<&Text>) -> Going {
        if let Some(status) = status {
            let is_trying_failure = self.failing.is_some();
            self.state.status = self.reader.holes.map(status, &mut |_, status| match status.number() {
                Some(number) => Text::from(&*(number & 255).to_string()),
                // A status that is not known is most likely an engine's, passed on.
                None if is_trying_failure || status.is_only(FAILURE) => Text::hole(FAILURE, 0),
                None => Text::hole(crate::script::text::WORD, 0),
            });
        }
        match self.process.function_end {
            Some((end, depth)) if name == "return" => {
                self.drop_locals(depth);
                self.jump(end)
            }
            // Outside all functions and subshells, `return` is a mistake after which the script goes on.
            None if name == "return" && self.process.depth == 0 => {
                self.fork(2, |shell, branch| if branch == 0 { shell.exit() } else { Ok(()) })
            }
            _ => self.exit(),
        }
    }

    fn leave_loop(&mut self, name: &str, count: Option<&Text>) -> Going {
        self.set_status(true);
        let loops = self.process.loops.clone();
        let reached = match count.map_or(Some(1), Text::number) {
            _ if loops.is_empty() => return Ok(()),
            Some(count) => std::slice::from_ref(&loops[loops.len().saturating_sub(count.max(1) as usize)]),
            None => &loops[..],
        };
        self.fork(reached.len(), |shell, branch| {
            shell.jump(if name == "break" { reached[branch].done } else { reached[branch].next_turn })
        })
    }

    fn shift(&mut self, count: Option<&Text>) {
        let mut arguments = Rc::unwrap_or_clone(self.array(ARGUMENTS));
        let count = count.map_or(Some(1), Text::number);
        let length = self.next_key(&arguments);
        let has_enough = count.zip(length).map(|(count, length)| count <= length);
        match count {
            _ if has_enough == Some(false) => {}
            // To take one from none leaves none, so that much needs no certainty.
            Some(count) if has_enough.is_some() || count == 1 => {
                let moved = |(key, text)| match key {
                    Key::Number(number) if number >= count => Some((Key::Number(number - count), text)),
                    _ => None,
                };
                arguments.items = arguments.items.into_iter().filter_map(moved).collect();
            }
            _ => arguments = Array { others: Some(Text::unknown(0)), ..Array::default() },
        }
        self.set_array(ARGUMENTS, arguments);
        self.set_status(has_enough);
    }

    fn change_folder(&mut self, command: &str, path: Option<&Text>) {
        let old = self.folder();
        let stack = self.value_or_empty("folder stack");
        let (path, stack) = match (command, path) {
            ("popd", _) => stack.split_at_first('\n').unwrap_or((Text::unknown(0), Text::default())),
            (_, Some(path)) if path.is("-") => (self.value("OLDPWD", 0), stack),
            ("pushd", Some(path)) => (path.clone(), Text::from(&*format!("/{old}\n")).plus(&stack)),
            (_, path) => (path.cloned().unwrap_or(Text::unknown(0)), stack),
        };
        let path = self.reader.holes.narrowed(&path);
        let is_one = self.reader.holes.first_choice(&path).is_none();
        self.enter_folder(&if is_one { resolved(&old, &path.to_string()) } else { UNKNOWN.into() });
        self.set("OLDPWD", Text::from("/").and(&old));
        self.set("folder stack", stack);
    }

    fn set_options(&mut self, mut fields: &[Field]) {
        while let Some((first, rest)) = fields.split_first() {
            let word = first.text.to_string();
            if word == "--" || !word.starts_with(['-', '+']) {
                let arguments =
                    arguments_of(&self.globbed(if word == "--" { rest } else { fields }, UnmatchedGlob::Kept));
                let depth = self.place_of(ARGUMENTS).0;
                let own_depth = self.process.depth;
                self.process.depth = depth;
                self.set_arguments(&arguments);
                self.process.depth = own_depth;
                return;
            }
            fields = rest;
            for letter in word.chars().skip(1) {
                let name = match letter {
                    'e' => "errexit".into(),
                    'a' => "allexport".into(),
                    'E' => "errtrace".into(),
                    'f' => "noglob".into(),
                    'o' => fields.split_off_first().map(|name| name.text.to_string()).unwrap_or_default(),
                    _ => continue,
                };
                self.set_option(&name, word.starts_with('-'));
            }
        }
    }

    fn set_trap(&mut self, words: &[Text]) -> Going {
        let words = words.strip_prefix(&[Text::from("--")]).unwrap_or(words);
        let (commands, signals) = match words {
            [commands, signals @ ..] if !signals.is_empty() && !commands.is("-") => (commands.clone(), signals),
            _ => (Text::default(), words),
        };
        for signal in signals.iter().map(|signal| signal.to_string().to_uppercase()) {
            match signal.as_str() {
                "EXIT" | "0" => self.set(&trap_name("EXIT"), commands.clone()),
                "ERR" => self.set(&trap_name("ERR"), commands.clone()),
                "DEBUG" | "RETURN" if !commands.is_empty() => {
                    self.reader.unknown_call(commands.location(), &trap_name(&signal));
                }
                // A signal may come at any time. What its trap does is followed from here, and changes nothing here.
                _ if self.failing.is_none() && !self.reader.assumes_success && !commands.is_empty() => {
                    let run = |shell: &mut Self| {
                        shell.fork(2, |shell, branch| if branch == 0 { shell.run_trap(&commands) } else { Ok(()) })
                    };
                    self.captured(|shell| shell.subshell(run));
                }
                _ => {}
            }
        }
        self.set_status(true);
        Ok(())
    }

    fn source_file(&mut self, fields: &[Field], location: Location) -> Going {
        self.set_status(true);
        let Some((path, arguments)) = fields.split_first() else { return Ok(()) };
        let raw = path.text.to_string();
        let is_the_machines = raw.starts_with("/etc/profile")
            || file_name(&raw).starts_with(".bash")
            || ["/etc/bashrc", "/.profile", "/bin/activate"].iter().any(|end| raw.ends_with(end));
        if is_the_machines {
            return Ok(());
        }
        self.by_variant(&path.text, &mut |shell, path| match shell.file(path) {
            Ok(text) => shell.source_text(&text, &arguments_of(arguments)),
            Err(why) => {
                let message = format!("the sourced file {} {why}", shell.reader.shown(path));
                shell.reader.note(ProgramFindingKind::Unknown, location, message);
                Ok(())
            }
        })
    }

    fn source_text(&mut self, text: &Text, arguments: &[Text]) -> Going {
        let text = self.commands_of(text);
        let path = Text::from("/").and(self.reader.files.place(text.location(), None).path());
        let caller = self.value("BASH_SOURCE", 0);
        let outer_arguments = self.array(ARGUMENTS);
        self.set("BASH_SOURCE", path);
        if !arguments.is_empty() {
            let array = self.array_of(&arguments.iter().cloned().map(Field::plain).collect::<Vec<_>>());
            self.set_array(ARGUMENTS, array);
        }
        let end = self.label();
        let outer_end = self.process.function_end.replace((end, self.process.depth + 1));
        let going = self.catching(end, |shell| shell.run_each(&text));
        self.process.function_end = outer_end;
        self.set("BASH_SOURCE", caller);
        if !arguments.is_empty() {
            self.change(ARGUMENTS, |_, variable| variable.content = Content::Array(outer_arguments));
        }
        going
    }
}
