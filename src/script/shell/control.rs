//! Lists, pipelines, conditions and loops.

use std::rc::Rc;

use brush_parser::ast::{self, AndOr, CaseItemPostAction, Command, CompoundCommand};

use super::fields::UnmatchedGlob;
use super::state::{Content, Definitions, Function};
use super::variables::ARGUMENTS;
use super::word::Field;
use super::{Loop, Shell};
use crate::model::Name;
use crate::script::flow::{Ended, Flow, Going, Label, LoopEnd};
use crate::script::fork::Outcome;
use crate::script::text::{Location, Text};

impl Shell<'_, '_> {
    pub(super) fn list(&mut self, list: &ast::CompoundList) -> Going {
        for ast::CompoundListItem(chain, separator) in &list.0 {
            match separator {
                ast::SeparatorOperator::Sequence => self.chain(chain)?,
                ast::SeparatorOperator::Async => {
                    self.subshell(|shell| shell.chain(chain));
                    self.set_status(true);
                }
            }
        }
        Ok(())
    }

    fn tested(&mut self, inside: impl FnOnce(&mut Self) -> Going) -> Going {
        self.process.tests += 1;
        let going = inside(self);
        self.process.tests -= 1;
        going
    }

    /// Runs `branch` with whether the last command succeeded, and with both answers where that is not known.
    fn by_status(&mut self, branch: impl FnMut(&mut Self, bool) -> Going) -> Going {
        let succeeded = self.succeeded();
        self.either(&succeeded, branch)
    }

    fn chain(&mut self, chain: &ast::AndOrList) -> Going {
        let run = |shell: &mut Self, pipeline: &ast::Pipeline, place: usize| {
            if place == chain.additional.len() {
                shell.last_pipeline(pipeline)
            } else {
                shell.tested(|shell| shell.pipeline(pipeline))
            }
        };
        run(self, &chain.first, 0)?;
        for (index, link) in chain.additional.iter().enumerate() {
            let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = link;
            self.by_status(|shell, has_succeeded| {
                if has_succeeded == matches!(link, AndOr::And(_)) { run(shell, pipeline, index + 1) } else { Ok(()) }
            })?;
        }
        Ok(())
    }

    /// Runs the last pipeline of a chain, which is the only one that can end the script under `set -e`.
    fn last_pipeline(&mut self, pipeline: &ast::Pipeline) -> Going {
        // A command does not set off a trap that it has set itself.
        let had_trap = !self.trap("ERR").is_empty();
        self.pipeline(pipeline)?;
        let is_block = |command: &CompoundCommand| {
            !matches!(command, CompoundCommand::Subshell(_) | CompoundCommand::Arithmetic(_))
        };
        if pipeline.bang || matches!(&pipeline.seq[..], [Command::Compound(command, _)] if is_block(command)) {
            return Ok(());
        }
        self.check_for_failure(had_trap)
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Going {
        match &pipeline.seq[..] {
            [] => self.set_status(true),
            [only] => {
                if pipeline.bang {
                    self.tested(|shell| shell.run(only))?;
                } else {
                    self.run(only)?;
                }
                if matches!(only, Command::Simple(_)) && self.content("PIPESTATUS").is_some() {
                    self.state.variables.remove(&(0, Name::from("PIPESTATUS")));
                }
            }
            several => self.pipe(several)?,
        }
        if pipeline.bang {
            let succeeded = self.succeeded();
            self.set_status(succeeded.negated());
        }
        Ok(())
    }

    fn pipe(&mut self, commands: &[Command]) -> Going {
        let before = self.state.status.clone();
        let mut statuses = Vec::new();
        let mut piped = None;
        for (index, command) in commands.iter().enumerate() {
            self.state.status = before.clone();
            let is_last = index + 1 == commands.len();
            let stays_in_this_shell = is_last && self.is_on("lastpipe");
            self.with_input(piped.take(), |shell| {
                match (is_last, stays_in_this_shell) {
                    (_, true) => shell.run(command)?,
                    (true, _) => shell.subshell(|shell| shell.run(command)),
                    _ => piped = Some(shell.captured(|shell| shell.subshell(|shell| shell.run(command)))),
                }
                Ok(())
            })?;
            statuses.push(Field::plain(self.status()));
        }
        let array = self.array_of(&statuses);
        self.change("PIPESTATUS", |_, variable| variable.content = Content::Array(Rc::new(array)));
        let fails_with_any = self.option("pipefail");
        self.either(&fails_with_any, |shell, is_on| {
            for status in statuses.iter().rev().skip(1).filter(|_| is_on) {
                shell.by_status(|shell, has_succeeded| {
                    if has_succeeded {
                        shell.state.status = status.text.clone();
                    }
                    Ok(())
                })?;
            }
            Ok(())
        })
    }

    fn run(&mut self, command: &Command) -> Going {
        match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => {
                let redirects: Vec<_> = redirects.iter().flat_map(|list| &list.0).collect();
                return self.redirected(&redirects, |shell| shell.compound(compound));
            }
            Command::Function(definition) => {
                let start = definition.fname.loc.as_ref().map_or(0, |place| place.start.index);
                let function = Function { body: Rc::new(definition.body.clone()), source: self.source.clone(), start };
                self.state.functions.insert(Name::from(&definition.fname.value), Definitions(vec![Some(function)]));
                self.set_status(true);
            }
            Command::ExtendedTest(test, _) => return self.extended_test(&test.expr),
        }
        Ok(())
    }

    pub(super) fn compound(&mut self, command: &CompoundCommand) -> Going {
        match command {
            CompoundCommand::BraceGroup(group) => return self.list(&group.list),
            CompoundCommand::Subshell(group) => self.subshell(|shell| shell.list(&group.list)),
            CompoundCommand::Coprocess(process) => self.subshell(|shell| shell.run(&process.body)),
            // The parser takes `( ( a b ) )` for arithmetic too.
            CompoundCommand::Arithmetic(command)
                if self.source.get(command.loc.start.index + 1).is_some_and(|second| second.value != '(') =>
            {
                let inside = self.source.get(command.loc.start.index + 1..command.loc.end.index.saturating_sub(1));
                let inside = inside.map(Text::from).unwrap_or_default();
                self.subshell(|shell| shell.run_text(&inside));
            }
            CompoundCommand::Arithmetic(command) => self.arithmetic_test(&Text::from(&*command.expr.value)),
            CompoundCommand::IfClause(clause) => return self.if_clause(clause),
            CompoundCommand::CaseClause(clause) => return self.case(clause),
            CompoundCommand::ForClause(clause) => return self.for_loop(clause),
            CompoundCommand::WhileClause(clause) => {
                return self.while_loop(&|shell| shell.list(&clause.0), true, &clause.1, None);
            }
            CompoundCommand::UntilClause(clause) => {
                return self.while_loop(&|shell| shell.list(&clause.0), false, &clause.1, None);
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                let text = |part: &Option<ast::UnexpandedArithmeticExpr>| {
                    Text::from(
                        part.as_ref().map(|part| part.value.trim()).filter(|part| !part.is_empty()).unwrap_or("1"),
                    )
                };
                self.arithmetic_test(&text(&clause.initializer));
                let condition = |shell: &mut Self| {
                    shell.arithmetic_test(&text(&clause.condition));
                    Ok(())
                };
                return self.while_loop(&condition, true, &clause.body, Some(&text(&clause.updater)));
            }
        }
        Ok(())
    }

    fn if_clause(&mut self, clause: &ast::IfClauseCommand) -> Going {
        let others = clause.elses.iter().flatten().map(|other| (other.condition.as_ref(), &other.body));
        let done = self.label();
        self.catching(done, |shell| {
            for (condition, body) in [(Some(&clause.condition), &clause.then)].into_iter().chain(others) {
                let Some(condition) = condition else { return shell.list(body) };
                shell.tested(|shell| shell.list(condition))?;
                shell.by_status(
                    |shell, holds| if holds { shell.list(body).and_then(|()| shell.jump(done)) } else { Ok(()) },
                )?;
            }
            shell.set_status(true);
            Ok(())
        })
    }

    fn case(&mut self, clause: &ast::CaseClauseCommand) -> Going {
        let value = self.word(&clause.value);
        let done = self.label();
        self.catching(done, |shell| {
            for (index, item) in clause.cases.iter().enumerate() {
                let mut matches = Outcome::from(false);
                for pattern in &item.patterns {
                    matches = matches.or(&shell.matches(&value, pattern));
                }
                shell.either(
                    &matches,
                    |shell, holds| if holds { shell.case_items(&clause.cases[index..], done) } else { Ok(()) },
                )?;
            }
            shell.set_status(true);
            Ok(())
        })
    }

    /// Runs the first item, and those that it falls through to.
    fn case_items(&mut self, items: &[ast::CaseItem], done: Label) -> Going {
        for item in items {
            match &item.cmd {
                Some(list) => self.list(list)?,
                None => self.set_status(true),
            }
            match item.post_action {
                CaseItemPostAction::ExitCase => break,
                CaseItemPostAction::ContinueEvaluatingCases => return Ok(()),
                CaseItemPostAction::UnconditionallyExecuteNextCaseItem => {}
            }
        }
        self.jump(done)
    }

    fn turn(&mut self, body: &ast::DoGroupCommand, done: Label) -> Going {
        let next_turn = self.label();
        self.process.loops.push(Loop { done, next_turn });
        let going = self.catching(next_turn, |shell| shell.list(&body.list));
        self.process.loops.pop();
        going
    }

    fn location_of(&self, body: &ast::DoGroupCommand) -> Location {
        self.source.get(body.loc.start.index).map_or(0, |character| character.location)
    }

    fn for_loop(&mut self, clause: &ast::ForClauseCommand) -> Going {
        let fields: Vec<Field> = match &clause.values {
            Some(words) => words.iter().flat_map(|word| self.fields(word)).collect(),
            None => {
                let arguments = self.array(ARGUMENTS);
                self.items(&arguments)
            }
        };
        let fields = self.globbed(&fields, UnmatchedGlob::Unknown);
        let done = self.label();
        let turn = |shell: &mut Self, value: Text| {
            shell.set(&clause.variable_name, value);
            shell.turn(&clause.body, done)
        };
        // From a word that stands for any number on, each turn may get any of the words that are left.
        let any_turns = |shell: &mut Self, rest: &[Field]| {
            let samples: Vec<Text> = rest.iter().flat_map(|field| shell.samples_of(field)).collect();
            let end = shell.some_turns(|shell| {
                let value = shell.reader.holes.any_of(&samples);
                turn(shell, value)
            })?;
            if matches!(end, LoopEnd::GivenUp) {
                shell.give_up(shell.location_of(&clause.body));
            }
            Ok(())
        };
        if fields.is_empty() {
            self.set_status(true);
        }
        self.catching(done, |shell| {
            for (index, field) in fields.iter().enumerate() {
                if field.is_many || shell.reader.budget.is_weary() {
                    return any_turns(shell, &fields[index..]);
                }
                shell.with_words(std::slice::from_ref(field), &mut |shell, words| {
                    if words.iter().any(|word| word.is_many) {
                        any_turns(shell, words)
                    } else {
                        words.iter().try_for_each(|word| turn(shell, word.text.clone()))
                    }
                })?;
            }
            Ok(())
        })
    }

    /// Runs a `while` or an `until` loop, which goes on while the success of its condition is as `wanted`.
    fn while_loop(
        &mut self,
        condition: &dyn Fn(&mut Self) -> Going,
        wanted: bool,
        body: &ast::DoGroupCommand,
        update: Option<&Text>,
    ) -> Going {
        let done = self.label();
        let turn = |shell: &mut Self, is_first: bool| {
            let status_of_body = if is_first { Text::from("0") } else { shell.state.status.clone() };
            shell.process.loops.push(Loop { done, next_turn: done });
            let going = shell.tested(condition);
            shell.process.loops.pop();
            going?;
            let succeeded = shell.succeeded();
            let is_certain = shell.reader.holes.forks.certain(&succeeded).is_some();
            shell.either(&succeeded, |shell, has_succeeded| {
                if has_succeeded != wanted {
                    shell.state.status = status_of_body.clone();
                    return shell.jump(done);
                }
                Ok(())
            })?;
            shell.turn(body, done)?;
            if let Some(update) = update {
                shell.arithmetic(update);
            }
            Ok(is_certain)
        };
        let mut is_first = true;
        self.catching(done, |shell| match shell.repeat(|shell| turn(shell, std::mem::take(&mut is_first))) {
            LoopEnd::Left => Err(Ended),
            LoopEnd::GivenUp => {
                shell.give_up(shell.location_of(body));
                Ok(())
            }
        })
    }
}
