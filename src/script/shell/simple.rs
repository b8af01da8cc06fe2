//! One command: its assignments, its redirections, and whether it is a function, a builtin or a program.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, ProcessSubstitutionKind};

use super::Shell;
use super::assign::{DECLARERS, name_of};
use super::fields::UnmatchedGlob;
use super::state::{Content, Function, Variable};
use super::word::{Field, arguments_of};
use crate::model::Name;
use crate::script::calls::{CallEnd, Calls};
use crate::script::flow::{Flow, Going};
use crate::script::text::{Location, Text};
use crate::script::words::is_among;

/// Where a command stands, and how its first word is spelled, which may tell what an unknown program is.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub location: Location,
    pub raw: &'a str,
}

impl Shell<'_, '_> {
    pub(super) fn simple(&mut self, command: &ast::SimpleCommand) -> Going {
        let raw = command.word_or_name.as_ref().map(|word| self.raw(word)).unwrap_or_default();
        let spelled = raw.to_string();
        let prefix = command.prefix.iter().flat_map(|items| &items.0);
        let first_assignment =
            prefix.clone().find_map(|item| if let Item::AssignmentWord(_, word) = item { Some(word) } else { None });
        let location =
            first_assignment.filter(|_| raw.is_empty()).map_or(raw.location(), |word| self.raw(word).location());
        self.reader.budget.statement(location);
        self.reader.budget.copy(1000);
        let is_declarer = is_among(&spelled, DECLARERS);
        let substitutions = self.substitutions;
        let mut fields = command.word_or_name.as_ref().map(|word| self.fields(word)).unwrap_or_default();
        let mut redirects = Vec::new();
        let mut assignments = Vec::new();
        let suffix = command.suffix.iter().flat_map(|items| &items.0);
        for (item, is_prefix) in prefix.map(|item| (item, true)).chain(suffix.map(|item| (item, false))) {
            match item {
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::AssignmentWord(assignment, word) if is_prefix || is_declarer => {
                    assignments.push((assignment, word));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => fields.extend(self.fields(word)),
                Item::ProcessSubstitution(kind, inside) => {
                    let path = Text::at(&format!("/dev/fd/{}", fields.len()), location);
                    let input = matches!(kind, ProcessSubstitutionKind::Write).then(|| Text::unknown(location));
                    let run = |shell: &mut Self| shell.with_input(input, |shell| shell.list(&inside.list));
                    let output = self.captured(|shell| shell.subshell(run));
                    self.reader.write_file(&path, "", output);
                    fields.push(Field::plain(path));
                }
            }
        }
        if is_declarer {
            return self.with_words(&fields, &mut |shell, words| shell.declare(&arguments_of(words), &assignments));
        }
        if fields.is_empty() {
            for (assignment, word) in assignments {
                let value = self.assigned_value(assignment, word);
                self.assign(assignment, value)?;
            }
            // An assignment has the status of the last command in its value, and else succeeds.
            if self.substitutions == substitutions {
                self.set_status(true);
            }
            return self.redirected(&redirects, |_| Ok(()));
        }
        if spelled == "exec" && fields.len() == 1 {
            for redirect in redirects {
                self.redirect(redirect);
            }
            self.set_status(true);
            return Ok(());
        }
        let run = |shell: &mut Self| {
            shell.with_words(&fields, &mut |shell, words| shell.command(words, Site { location, raw: &spelled }))
        };
        self.redirected(&redirects, |shell| {
            if assignments.is_empty() { run(shell) } else { shell.with_assignments(&assignments, &spelled, run) }
        })
    }

    /// Runs `inside` with variables that hold for one command, as in `TZ=UTC date`.
    fn with_assignments(
        &mut self,
        assignments: &[(&ast::Assignment, &ast::Word)],
        command: &str,
        inside: impl FnOnce(&mut Self) -> Going,
    ) -> Going {
        let mut exported = Vec::new();
        let is_own_function = self.state.functions.contains_key(&Name::from(command));
        self.in_frame(|shell| {
            for (assignment, word) in assignments {
                let name = name_of(assignment);
                let value = shell.assigned_value(assignment, word);
                let old = Content::Scalar(shell.value_or_empty(name));
                shell.set_local(name, old);
                shell.assign(assignment, value)?;
                shell.change(name, |_, variable: &mut Variable| variable.is_exported = true);
            }
            let names = assignments.iter().map(|(assignment, _)| name_of(assignment));
            let given: Vec<(&str, Text)> = names.map(|name| (name, shell.value_or_empty(name))).collect();
            inside(shell)?;
            for (name, given) in given {
                let last = shell.value_or_empty(name);
                let is_named = |pair: &[Text]| pair[0].is("export") && pair[1].trim_end(|it| it == ';').is(name);
                let is_local = |pair: &[Text]| pair[0].is("local") && pair[1].after(&format!("{name}=")).is_some();
                let words = if is_own_function { shell.source.words() } else { Vec::new() };
                let is_exported = words.windows(2).any(is_named);
                if is_exported && words.windows(2).any(is_local) {
                    // In some versions of bash, the local variable's value is the one that stays.
                    exported.push((name, Text::unknown(0)));
                } else if last != given || is_exported {
                    exported.push((name, last));
                }
            }
            Ok(())
        })?;
        // If a function exports such a variable, its value outlasts the call.
        for (name, last) in exported {
            let either = [self.value_or_empty(name), last];
            let value = self.reader.holes.any_of(&either);
            self.set(name, value);
        }
        Ok(())
    }

    pub(super) fn command(&mut self, words: &[Field], site: Site<'_>) -> Going {
        let Some((first, arguments)) = words.split_first() else {
            self.set_status(true);
            return Ok(());
        };
        self.by_variant(&first.text, &mut |shell, name| {
            let definitions =
                shell.state.functions.get(&Name::from(&name.to_string())).map_or(vec![None], |all| all.0.clone());
            shell.fork(definitions.len(), |shell, branch| match &definitions[branch] {
                Some(function) => shell.call(name, function, arguments, site.location),
                None => shell.builtin_or_program(name, arguments, site),
            })
        })
    }

    pub(super) fn builtin_or_program(&mut self, name: &Text, arguments: &[Field], site: Site<'_>) -> Going {
        self.builtin(&name.to_string(), arguments, site).unwrap_or_else(|| self.program(name, arguments, site))
    }

    /// Runs `inside` once for each text that this one may be.
    pub(super) fn by_variant(&mut self, text: &Text, inside: &mut dyn FnMut(&mut Self, &Text) -> Going) -> Going {
        match self.reader.holes.first_choice(text) {
            None => inside(self, text),
            Some(_) if self.reader.holes.variants(text).is_none() => {
                let unknown = self.reader.holes.lost(text);
                inside(self, &unknown)
            }
            Some(fork) => self.by_branch(fork, |shell, branch| {
                shell.by_variant(&shell.reader.holes.choose(text, fork, branch), inside)
            }),
        }
    }

    fn call(&mut self, name: &Text, function: &Function, arguments: &[Field], location: Location) -> Going {
        let arguments = arguments_of(&self.globbed(arguments, UnmatchedGlob::Kept));
        let redirects: Vec<_> = function.body.1.iter().flat_map(|list| &list.0).collect();
        let identity = function.source.get(function.start).map_or(0, |first| first.location as usize);
        let mut run = |shell: &mut Self, arguments: &[Text]| {
            shell.in_frame(|shell| {
                shell.set_arguments(arguments);
                shell.set_local("FUNCNAME", Content::Scalar(name.clone()));
                let end = shell.label();
                let depth = shell.process.depth;
                let outer_end = shell.process.function_end.replace((end, depth));
                let loops = std::mem::take(&mut shell.process.loops);
                let caller = std::mem::replace(&mut shell.source, function.source.clone());
                let going = shell.redirected(&redirects, |shell| {
                    shell.catching(end, |shell| shell.compound(&function.body.0).map(|()| shell.drop_locals(depth)))
                });
                shell.process.function_end = outer_end;
                shell.process.loops = loops;
                shell.source = caller;
                going
            })
        };
        match self.call_function(identity, arguments, &mut run)? {
            CallEnd::Exact => {}
            CallEnd::Summarised => self.set_unknown_status(),
            CallEnd::GivenUp => self.give_up(location),
        }
        Ok(())
    }
}
