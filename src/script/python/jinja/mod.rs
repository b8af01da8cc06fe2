//! Renders Jinja as Airflow would, with its dates as holes. The DAGs render it with the same names.

mod context;
mod expression;
mod filters;
mod names;

use std::cell::RefCell;
use std::rc::Rc;

use minijinja::machinery::ast::{self, Expr, Stmt};

use super::functions::Definition;
use super::heap::{ObjectKind, text_in};
use super::objects::record;
use super::parameters::{Parameter, ParameterKind};
use super::template::{Macro, Template};
use super::value::{Id, Value};
use super::{Frame, Interpreter};
use crate::model::{HashMap, Name};
use crate::script::ProgramFindingKind;
use crate::script::files::{Opened, folder_of};
use crate::script::flow::{Flow, Going, LoopEnd};
use crate::script::reader::{Reader, Start};
use crate::script::text::{Location, Text};
pub(super) use filters::TABLE;

thread_local! {
    /// A parsed template borrows its text, and macros borrow from the template, so each is kept for good, once.
    static PARSED: RefCell<HashMap<&'static str, &'static Stmt<'static>>> = RefCell::default();
}

#[derive(Clone)]
pub struct Rendering {
    template: Rc<Template>,
    /// The buffer that takes what is rendered.
    output: Rc<str>,
    /// Each block as the last template in a chain of `extends` has it.
    blocks: HashMap<&'static str, (Rc<Template>, &'static ast::Block<'static>)>,
    /// The template is the task's own, for which we know every name that there is.
    is_strict: bool,
}

/// Returns whether a file seems to be a template. `{{"key": 1}}` is data, and a comment may only show how a template
/// would do it.
pub fn seems_a_template(text: &str) -> bool {
    let opens = |(at, _): (usize, &str)| {
        text[at + 2..].trim_start_matches(['-', ' ']).starts_with(|c: char| c.is_ascii_alphabetic() || c == '(')
    };
    text.match_indices("{{").chain(text.match_indices("{%")).any(opens)
        && minijinja::machinery::parse(text, "", Default::default()).is_ok()
}

/// Renders the script itself, with the names that the DAG gives it.
pub fn render(reader: &mut Reader<'_>) -> Text {
    let script = reader.files.script();
    let mut python = Interpreter::new(reader, &script.file.path, Start::default());
    let context = python.task_context();
    python.rendered(&script.text(), context, UndefinedNames::Fail).unwrap_or(Text::unknown(script.start))
}

/// Returns a source of the same length, with nothing in its tags that Jinja2 takes and our parser does not. That is a
/// `+` before a number, and a value that the program around the template has left unknown, which becomes a name that
/// nothing has.
fn with_plain_tags(source: &str) -> String {
    let tags = regex_lite::Regex::new(r"(?s)\{\{.*?\}\}|\{%.*?%\}").expect("it is constant");
    let plain = |tag: &regex_lite::Captures<'_>| {
        let mut plain = String::new();
        let mut quote = None;
        for character in tag[0].chars() {
            match (quote, character) {
                (None, '+') if plain.trim_end().ends_with(['(', ',', '=', '+', '-', '*', '[']) => plain.push(' '),
                (None, hole) if crate::script::text::is_hole(hole) => plain += &"_".repeat(hole.len_utf8()),
                _ => plain.push(character),
            }
            if matches!(character, '\'' | '"') && quote.is_none_or(|open| open == character) {
                quote = quote.xor(Some(character));
            }
        }
        plain
    };
    tags.replace_all(source, plain).into_owned()
}

/// What a template makes of a name that has no value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UndefinedNames {
    Fail,
    RenderEmpty,
}

/// What happens if a template names another that is not there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IfMissing {
    Skip,
    Fail,
}

impl Interpreter<'_, '_> {
    /// Renders a text, which must hold no choice.
    pub(in crate::script::python) fn rendered(
        &mut self,
        text: &Text,
        context: Id,
        undefined: UndefinedNames,
    ) -> Going<Text> {
        let Some(template) = self.parsed_template(text) else { return Ok(Text::default()) };
        let output = self.reader.buffer(Text::default());
        let rendering = Rendering {
            template: Rc::clone(&template),
            output: Rc::clone(&output),
            blocks: HashMap::default(),
            is_strict: undefined == UndefinedNames::Fail,
        };
        let outer = self.template.replace(rendering);
        let frame = Frame::new(Rc::clone(&self.frame.code), Rc::new([context]));
        let going = self.in_frame(frame, |python| python.scoped(|python| python.whole_template(template)));
        self.template = outer;
        going.map(|()| self.reader.take_buffer(&output))
    }

    fn parsed_template(&mut self, text: &Text) -> Option<Rc<Template>> {
        let source = Name::from(text.to_string()).as_str();
        let locations: Vec<Location> =
            text.iter().flat_map(|it| std::iter::repeat_n(it.location, it.value.len_utf8())).collect();
        self.reader.budget.copy(source.len() * 4);
        let parse = |source| {
            minijinja::machinery::parse(source, "", Default::default()).map(|root| &*Box::leak(Box::new(root)))
        };
        let parse_anyhow =
            || parse(source).or_else(|error| parse(Name::from(with_plain_tags(source)).as_str()).map_err(|_| error));
        match PARSED.with_borrow(|all| all.get(source).copied()).map_or_else(parse_anyhow, Ok) {
            Ok(root) => {
                PARSED.with_borrow_mut(|all| all.insert(source, root));
                Some(Rc::new(Template { root, source, locations }))
            }
            Err(error) => {
                let line = text
                    .lines()
                    .get(error.line().unwrap_or(1).saturating_sub(1))
                    .map(Text::location)
                    .filter(|location| *location > 0);
                let message = format!("this template cannot be read: {}", error.detail().unwrap_or("it is not Jinja"));
                let help = "close each `{{` and `{%`, and end each block; text that is meant goes in `{% raw %}`";
                self.reader.syntax_error(line.unwrap_or(text.location()), message, help);
                None
            }
        }
    }

    fn rendering(&mut self) -> &mut Rendering {
        self.template.as_mut().expect("only a template's own statements ask for it")
    }

    fn location_of(&mut self, expression: &Expr<'_>) -> Location {
        self.rendering().template.location(expression.span().start_offset)
    }

    pub(super) fn note_undefined(&mut self, name: Name, location: Location) {
        if self.template.as_ref().is_some_and(|rendering| rendering.is_strict) {
            self.reader.note(ProgramFindingKind::Undefined, location, format!("the template is given no `{name}`"));
        }
    }

    fn within<T>(&mut self, template: Rc<Template>, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.rendering().template, template);
        let result = inside(self);
        self.rendering().template = outer;
        result
    }

    /// Runs `inside` in a scope of its own, so that the names which it sets end with it.
    fn scoped(&mut self, inside: impl FnOnce(&mut Self) -> Going) -> Going {
        let scope = self.allocate(record(ObjectKind::Scope, []), 0);
        let frame = Frame { scopes: self.frame.scopes.iter().copied().chain([scope]).collect(), ..self.frame.clone() };
        self.in_frame(frame, inside)?;
        self.release(scope);
        Ok(())
    }

    fn captured(&mut self, inside: impl FnOnce(&mut Self) -> Going) -> Going<Value> {
        let buffer = self.reader.buffer(Text::default());
        let outer = std::mem::replace(&mut self.rendering().output, Rc::clone(&buffer));
        let going = inside(self);
        self.rendering().output = outer;
        going.map(|()| Value::Text(self.reader.take_buffer(&buffer)))
    }

    fn emit(&mut self, text: Text) {
        let output = Rc::clone(&self.rendering().output);
        self.reader.append(&output, text);
    }

    /// Renders a template in the present scope. One that extends another only sets names and blocks, and the other is
    /// rendered with those.
    fn whole_template(&mut self, template: Rc<Template>) -> Going {
        let Stmt::Template(root) = template.root else { return Ok(()) };
        if self.reader.budget.is_spent() {
            self.reader.give_up(template.location(0));
            return Ok(());
        }
        self.reader.budget.depth += 1;
        let going = self.within(Rc::clone(&template), |python| {
            let Some(at) = root.children.iter().position(|child| matches!(child, Stmt::Extends(_))) else {
                return python.body(&root.children);
            };
            python.body(&root.children[..at])?;
            for child in &root.children[at + 1..] {
                match child {
                    Stmt::Block(block) => {
                        _ = python.rendering().blocks.entry(block.name).or_insert((Rc::clone(&template), block));
                    }
                    other => _ = python.captured(|python| python.jinja_statement(other))?,
                }
            }
            if let Stmt::Extends(parent) = &root.children[at] {
                python.other_template(&parent.name, IfMissing::Fail)
            } else {
                Ok(())
            }
        });
        self.reader.budget.depth -= 1;
        going
    }

    fn other_template(&mut self, name: &'static Expr<'static>, if_missing: IfMissing) -> Going {
        let value = self.jinja_value(name)?;
        let location = self.location_of(name);
        let path = self.text_of(&value, location)?;
        let script = self.reader.files.script();
        let render = &mut |python: &mut Self, path: &Value| {
            let path = text_in(path.clone());
            match python.reader.files.find(&path.to_string(), folder_of(&script.file.path)).as_ref().map(Opened::text) {
                Ok(text) => python
                    .parsed_template(&text)
                    .into_iter()
                    .try_for_each(|template| python.whole_template(template))?,
                Err(_) if if_missing == IfMissing::Skip && path.known().is_some() => {}
                Err(why) => {
                    python.reader.unknown_sql(location, format!("the template {} {why}", python.reader.shown(&path)));
                }
            }
            Ok(Value::None)
        };
        self.by_variant(&Value::Text(path), render).map(|_| ())
    }

    /// The scope of a template that is imported. Without `with context` it sees only the names that all templates have.
    fn imported(&mut self, name: &'static Expr<'static>) -> Going<Id> {
        let rest = self.rendering().template.source.get(name.span().end_offset as usize..).unwrap_or_default();
        let words: Vec<&str> = rest.split("%}").next().unwrap_or_default().split_whitespace().collect();
        let has_context = words.windows(2).any(|pair| pair[0] == "with" && pair[1].starts_with("context"));
        let scope = self.allocate(record(ObjectKind::Scope, []), 0);
        let outer = if has_context { &self.frame.scopes[..] } else { &self.frame.scopes[..1] };
        let frame = Frame { scopes: outer.iter().copied().chain([scope]).collect(), ..self.frame.clone() };
        self.captured(|python| python.in_frame(frame, |python| python.other_template(name, IfMissing::Fail)))?;
        Ok(scope)
    }

    fn body(&mut self, statements: &'static [Stmt<'static>]) -> Going {
        for statement in statements {
            self.jinja_statement(statement)?;
        }
        Ok(())
    }

    fn jinja_statement(&mut self, statement: &'static Stmt<'static>) -> Going {
        let template = Rc::clone(&self.rendering().template);
        self.reader.budget.step();
        match statement {
            Stmt::Template(root) => self.body(&root.children)?,
            Stmt::EmitRaw(raw) => {
                let text = template.raw(raw.raw);
                self.reader.budget.statement(text.location());
                self.reader.budget.copy(text.len());
                self.emit(text);
            }
            Stmt::EmitExpr(emit) => {
                let value = self.needed(&emit.expr)?;
                let location = self.location_of(&emit.expr);
                // What the context gives was written nowhere.
                let text = self.text_of(&value, location)?.placed(location);
                self.emit(text);
            }
            Stmt::IfCond(choice) => {
                let outcome = self.jinja_condition(&choice.expr)?;
                self.either(&outcome, |python, holds| {
                    python.body(if holds { &choice.true_body } else { &choice.false_body })
                })?;
            }
            Stmt::ForLoop(each) if !each.recursive => self.jinja_loop(each)?,
            Stmt::WithBlock(block) => {
                let values = block
                    .assignments
                    .iter()
                    .map(|(_, value)| self.jinja_value(value))
                    .collect::<Going<Vec<Value>>>()?;
                self.scoped(|python| {
                    for ((target, _), value) in block.assignments.iter().zip(values) {
                        python.jinja_assign(target, value)?;
                    }
                    python.body(&block.body)
                })?;
            }
            Stmt::Set(set) => self.jinja_value(&set.expr).and_then(|value| self.jinja_assign(&set.target, value))?,
            Stmt::SetBlock(set) => {
                let value = self.filtered_block(&set.body, set.filter.as_ref())?;
                self.jinja_assign(&set.target, value)?;
            }
            Stmt::FilterBlock(block) => {
                let value = self.filtered_block(&block.body, Some(&block.filter))?;
                let location = self.location_of(&block.filter);
                self.text_of(&value, location).map(|text| self.emit(text))?;
            }
            Stmt::Block(block) => {
                let (template, block) = self.rendering().blocks.get(block.name).cloned().unwrap_or((template, block));
                self.within(template, |python| python.scoped(|python| python.body(&block.body)))?;
            }
            Stmt::Macro(definition) => {
                let function = self.new_macro(definition, template.location(definition.span().start_offset));
                self.bind(definition.name.into(), function);
            }
            Stmt::CallBlock(block) => {
                let location = template.location(block.call_expr_span.start_offset);
                let caller = self.new_macro(&block.macro_decl, location);
                let value = self.jinja_call(&block.call, Some(caller), location)?;
                self.text_of(&value, location).map(|text| self.emit(text))?;
            }
            Stmt::Include(include) => {
                let if_missing = if include.ignore_missing { IfMissing::Skip } else { IfMissing::Fail };
                self.scoped(|python| python.other_template(&include.name, if_missing))?;
            }
            Stmt::Import(import) => {
                self.imported(&import.expr).and_then(|scope| self.jinja_assign(&import.name, Value::Object(scope)))?;
            }
            Stmt::FromImport(import) => {
                let scope = self.imported(&import.expr)?;
                for (name, alias) in &import.names {
                    let Expr::Var(variable) = name else { continue };
                    let value = self
                        .field(scope, variable.id)
                        .or_else(&mut self.reader.holes, &Value::Undefined(variable.id.into()));
                    self.jinja_assign(alias.as_ref().unwrap_or(name), value)?;
                }
            }
            Stmt::Do(call) => {
                _ = self.refuse(template.location(call.span().start_offset), "the template's Jinja has no `do`");
            }
            Stmt::ForLoop(each) => self.not_followed(template.location(each.span().start_offset)),
            Stmt::Extends(parent) => self.not_followed(template.location(parent.span().start_offset)),
            Stmt::AutoEscape(block) => self.not_followed(template.location(block.span().start_offset)),
        }
        Ok(())
    }

    fn not_followed(&mut self, location: Location) {
        self.reader.unknown_sql(location, "this block of Jinja is not followed");
    }

    fn filtered_block(
        &mut self,
        body: &'static [Stmt<'static>],
        filter: Option<&'static Expr<'static>>,
    ) -> Going<Value> {
        let text = self.captured(|python| python.scoped(|python| python.body(body)))?;
        filter.map_or(Ok(text.clone()), |filter| self.filtered(filter, Some(text)))
    }

    fn jinja_assign(&mut self, target: &'static Expr<'static>, value: Value) -> Going {
        let location = self.location_of(target);
        let targets = match target {
            Expr::Var(name) => {
                self.bind(name.id.into(), value);
                return Ok(());
            }
            Expr::GetAttr(access) => {
                return self
                    .jinja_value(&access.expr)
                    .and_then(|owner| self.set_attribute(&owner, access.name.into(), value, location));
            }
            Expr::List(list) => &list.items,
            Expr::Tuple(list) => &list.items,
            _ => {
                self.not_followed(location);
                return Ok(());
            }
        };
        let assign = &mut |python: &mut Self, value: &Value| {
            let values = python.unpacked(value, targets.len(), None, location)?;
            targets
                .iter()
                .zip(values)
                .try_for_each(|(target, value)| python.jinja_assign(target, value))
                .map(|()| Value::None)
        };
        self.by_case(&value, assign).map(|_| ())
    }

    fn jinja_loop(&mut self, each: &'static ast::ForLoop<'static>) -> Going {
        let source = self.needed(&each.iter)?;
        let location = self.location_of(&each.iter);
        let mut list = self.sequence(&source, location)?;
        if let Some(condition) = &each.filter_expr {
            list.items = self.collected(&list.items, &[], location, &mut |python, item| {
                let mut is_kept = false.into();
                python.scoped(|python| {
                    python.jinja_assign(&each.target, item.clone())?;
                    python.jinja_condition(condition).map(|outcome| is_kept = outcome)
                })?;
                python.by_outcome(&is_kept, |_, is_kept| Ok(if is_kept { item.clone() } else { Value::Absent }))
            })?;
        }
        self.loop_over(each, &list.items, 1, location)
    }

    /// `loop.last` needs to know which items there are, so the loop is followed once for each of a few ways that can be.
    fn loop_over(
        &mut self,
        each: &'static ast::ForLoop<'static>,
        items: &[Value],
        ways: usize,
        location: Location,
    ) -> Going {
        let items: Vec<Value> =
            items.iter().map(|item| self.narrowed(item)).filter(|item| *item != Value::Absent).collect();
        let doubtful = items.iter().find(|item| !item.is_one_item());
        if let Some(Value::Either(fork, cases)) = doubtful.filter(|_| ways < 32) {
            return self.by_branch(*fork, |python, _| python.loop_over(each, &items, ways * cases.len(), location));
        }
        let mut index = 0;
        let is_exact = doubtful.is_none() && items.len() < crate::script::flow::MAX_TURNS;
        let turn = &mut |python: &mut Self, item: Value| {
            python.scoped(|python| {
                let is_counted = is_exact && !python.reader.budget.is_weary() && items.get(index) == Some(&item);
                let facts = if is_counted { python.loop_facts(&items, index, location) } else { Value::Unknown };
                index = if is_counted { index + 1 } else { usize::MAX };
                python.bind("loop".into(), facts);
                python.jinja_assign(&each.target, item)?;
                python.body(&each.body)
            })
        };
        let all = if is_exact { items.clone() } else { vec![Value::many(self.any_item(&items))] };
        if matches!(self.for_each(&all, turn)?, LoopEnd::GivenUp) {
            self.reader.give_up(location);
        }
        let has_none = self.truth(&Value::tuple(items)).negated();
        self.either(
            &has_none,
            |python, has_none| if has_none { python.scoped(|python| python.body(&each.else_body)) } else { Ok(()) },
        )
    }

    fn loop_facts(&mut self, items: &[Value], index: usize, location: Location) -> Value {
        let at = index as i64;
        let count = items.len() as i64;
        let neighbour = |item: Option<&Value>| item.cloned().unwrap_or(Value::Undefined("loop".into()));
        let facts = [
            ("index", Value::Int(at + 1)),
            ("index0", Value::Int(at)),
            ("revindex", Value::Int(count - at)),
            ("revindex0", Value::Int(count - at - 1)),
            ("length", Value::Int(count)),
            ("first", Value::Bool(at == 0)),
            ("last", Value::Bool(at + 1 == count)),
            ("previtem", neighbour(items.get(index.wrapping_sub(1)))),
            ("nextitem", neighbour(items.get(index + 1))),
        ];
        self.new_object(record(ObjectKind::Scope, facts), location)
    }

    fn new_macro(&mut self, definition: &'static ast::Macro<'static>, location: Location) -> Value {
        let parameter =
            |name: &str, kind| Parameter { name: name.into(), kind, default: Value::Undefined(name.into()) };
        let own = definition.args.iter().filter_map(|name| {
            if let Expr::Var(name) = name { Some(parameter(name.id, ParameterKind::Plain)) } else { None }
        });
        let others = [
            ("varargs", ParameterKind::Rest),
            ("caller", ParameterKind::OnlyByName),
            ("kwargs", ParameterKind::NamedRest),
        ];
        let parameters = own.chain(others.map(|(name, kind)| parameter(name, kind))).collect();
        let template = Rc::clone(&self.rendering().template);
        self.new_function(
            definition.name.into(),
            Definition::Macro(Macro { template, definition }),
            parameters,
            location,
        )
    }

    /// What a macro renders. Its parameters are bound, but for the defaults, which it works out at each call.
    pub(super) fn macro_body(&mut self, Macro { template, definition }: &Macro) -> Going<Value> {
        if self.template.is_none() {
            return Ok(Value::Unknown);
        }
        self.within(Rc::clone(template), |python| {
            for (parameter, default) in definition.args.iter().rev().zip(definition.defaults.iter().rev()).rev() {
                if matches!(python.jinja_value(parameter)?, Value::Undefined(_)) {
                    python.jinja_value(default).and_then(|value| python.jinja_assign(parameter, value))?;
                }
            }
            python.captured(|python| python.body(&definition.body))
        })
    }
}
