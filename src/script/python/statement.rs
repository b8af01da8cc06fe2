//! Python's statements.

use std::rc::Rc;

use super::Interpreter;
use super::parameters::Arguments;
use super::syntax::SyntaxNode;
use super::value::Value;
use crate::script::ProgramFindingKind;
use crate::script::flow::{Flow, Going};
use crate::script::fork::Outcome;
use crate::script::text::Location;

impl Interpreter<'_, '_> {
    pub(super) fn location(&self, node: &SyntaxNode) -> Location {
        self.frame.code.location(node)
    }

    pub(super) fn block(&mut self, block: &SyntaxNode) -> Going {
        for statement in block.children() {
            self.statement(statement)?;
        }
        Ok(())
    }

    pub(super) fn part(&mut self, node: &SyntaxNode, field: &str) -> Going {
        node.field(field).map_or(Ok(()), |block| self.block(block))
    }

    fn statement(&mut self, node: &Rc<SyntaxNode>) -> Going {
        let location = self.location(node);
        self.reader.budget.statement(location);
        match node.kind {
            "expression_statement" => node.children().try_for_each(|inner| self.expression_statement(inner)),
            "if_statement" => self.conditional(node),
            "for_statement" => self.for_loop(node),
            "while_statement" => self.while_loop(node),
            "try_statement" => self.attempt(node),
            "with_statement" => self.with_items(node, 0),
            "match_statement" => self.match_statement(node),
            "return_statement" => {
                self.giving(|python| node.first().map_or(Ok(Value::None), |value| python.value(value)))?;
                self.frame.end.map_or(Ok(()), |end| self.jump(end))
            }
            "raise_statement" => {
                for inner in node.children() {
                    self.value(inner).map(|_| ())?;
                }
                self.raise()
            }
            "break_statement" => self.frame.loops.last().copied().map_or(Ok(()), |inner| self.jump(inner.done)),
            "continue_statement" => self.frame.loops.last().copied().map_or(Ok(()), |inner| self.jump(inner.next_turn)),
            "function_definition" | "class_definition" | "decorated_definition" => self.define(node),
            "import_statement" | "import_from_statement" => self.imports(node),
            "global_statement" | "nonlocal_statement" => {
                for name in node.children() {
                    self.declare(name.name, node.kind == "global_statement");
                }
                Ok(())
            }
            "delete_statement" => node.children().try_for_each(|target| self.delete(target)),
            "assert_statement" => {
                let holds = node.first().map_or(Ok(Outcome::Unknown), |test| self.condition(test))?;
                let outcome =
                    if self.reader.holes.forks.certain(&holds) == Some(false) { Outcome::Unknown } else { holds };
                self.either(&outcome, |python, holds| if holds { Ok(()) } else { python.raise() })
            }
            "exec_statement" => {
                let code = node.first().map_or(Ok(Value::Unknown), |code| self.value(code))?;
                self.call(&Value::unmodelled("exec"), Arguments::of([code], location)).map(|_| ())
            }
            "print_statement" => {
                let values = node.children().map(|inner| self.value(inner)).collect::<Going<Vec<Value>>>()?;
                let mut arguments = Arguments::of(values, location);
                if node.of_kind("chevron").next().is_some() {
                    arguments.named.push(("file".into(), arguments.positional.remove(0)));
                }
                self.call(&Value::unmodelled("print"), arguments).map(|_| ())
            }
            "pass_statement" | "future_import_statement" | "type_alias_statement" => Ok(()),
            _ => self.expression_statement(node),
        }
    }

    fn expression_statement(&mut self, node: &Rc<SyntaxNode>) -> Going {
        let calls = self.reader.gathered.calls.len();
        self.value(node)?;
        let name = node.field("function").map_or("", |function| self.frame.code.spelled(function));
        let drops_status = matches!(name, "os.system" | "subprocess.call" | "os.popen")
            || name == "subprocess.run" && !self.frame.code.spelled(node).contains("check");
        if drops_status && self.reader.gathered.calls.len() > calls {
            let message = "if this engine call fails, the script can still end in success";
            self.reader.note(ProgramFindingKind::HiddenFailure, self.frame.code.location(node), message);
        }
        Ok(())
    }

    fn conditional(&mut self, node: &Rc<SyntaxNode>) -> Going {
        let done = self.label();
        self.catching(done, |python| {
            for clause in std::iter::once(node).chain(node.fields("alternative")) {
                let Some(condition) = clause.field("condition") else { return python.part(clause, "body") };
                let outcome = python.condition(condition)?;
                python.either(&outcome, |python, holds| {
                    if holds { python.part(clause, "consequence").and_then(|()| python.jump(done)) } else { Ok(()) }
                })?;
            }
            Ok(())
        })
    }

    fn match_statement(&mut self, node: &SyntaxNode) -> Going {
        let subjects = node.fields("subject").map(|subject| self.value(subject)).collect::<Going<Vec<Value>>>()?;
        let subject = if let [only] = &subjects[..] { only.clone() } else { Value::tuple(subjects) };
        let done = self.label();
        self.catching(done, |python| {
            for case in node.field("body").iter().flat_map(|body| body.children()) {
                let patterns: Vec<&Rc<SyntaxNode>> = case.of_kind("case_pattern").collect();
                let mut outcome = match patterns[..] {
                    [only] => python.fits(only, &subject)?,
                    _ => python.fits_unknown(case, &subject),
                };
                if let Some(guard) = case.field("guard").and_then(|guard| guard.first()) {
                    outcome = outcome.and(&python.condition(guard)?);
                }
                python.either(&outcome, |python, fits| {
                    if fits { python.part(case, "consequence").and_then(|()| python.jump(done)) } else { Ok(()) }
                })?;
            }
            Ok(())
        })
    }

    /// Returns whether a `case` pattern fits a value. Only literals, alternatives and captures are followed.
    fn fits(&mut self, pattern: &Rc<SyntaxNode>, subject: &Value) -> Going<Outcome> {
        let children: Vec<&Rc<SyntaxNode>> = pattern.children().collect();
        Ok(match (pattern.kind, &children[..]) {
            ("case_pattern", []) => true.into(),
            ("case_pattern", [only]) if pattern.all.len() == 1 => self.fits(only, subject)?,
            ("union_pattern", _) if pattern.all.len() == 2 * children.len() - 1 => {
                children.iter().try_fold(Outcome::from(false), |any, inner| Ok(any.or(&self.fits(inner, subject)?)))?
            }
            ("dotted_name", [name]) => {
                self.bind(name.name, subject.clone());
                true.into()
            }
            ("string" | "integer" | "true" | "false" | "none", _) => {
                let literal = self.value(pattern)?;
                self.are_equal(subject, &literal)
            }
            _ => self.fits_unknown(pattern, subject),
        })
    }

    fn fits_unknown(&mut self, pattern: &SyntaxNode, subject: &Value) -> Outcome {
        for inner in pattern.children().filter(|inner| !matches!(inner.kind, "block" | "if_clause")) {
            let is_capture = inner.kind == "identifier" && (pattern.kind != "dotted_name" || pattern.all.len() == 1);
            if is_capture {
                self.forget(subject);
                self.bind(inner.name, Value::Unknown);
            } else if pattern.kind != "class_pattern" || inner.kind != "dotted_name" {
                self.fits_unknown(inner, subject);
            }
        }
        Outcome::Unknown
    }
}
