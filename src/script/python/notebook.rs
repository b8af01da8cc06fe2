//! Databricks notebooks in source form: their cells, their widgets, and the notebooks that they include or start.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::Interpreter;
use super::heap::text_in;
use super::modelling::{Answer, Given, Row, nothing};
use super::syntax::Code;
use super::value::Value;
use crate::script::ProgramFindingKind;
use crate::script::files::{Opened, folder_of};
use crate::script::flow::Going;
use crate::script::form::starts_notebook;
use crate::script::reader::Start;
use crate::script::text::{Location, Text, UNSET};
use crate::script::words::is_among;
use crate::sql::{FragmentKind, fragments};

static WIDGET: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?is)^\s*(?:create\s+widget\s+\w+\s+`?(\w+)`?\s+default\s+(?:"([^"]*)"|'([^']*)')|remove\s+widget\s)"#;
    Regex::new(pattern).expect("it is constant")
});
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\$\{(\w+)\}|\$(\w+)|(?i:getArgument)\(\s*['"](\w+)['"]\s*\)|[\s(=,]:(\w+)"#).expect("it is constant")
});

pub const TABLE: &[Row] = &[
    ("?.widgets= ?.notebook=", "", |_, given| Ok(Value::unmodelled(&format!("dbutils.{}", given.name())))),
    (
        "dbutils.widgets.text dbutils.widgets.dropdown dbutils.widgets.combobox dbutils.widgets.multiselect",
        "name defaultValue~ * **",
        |python, given| {
            python.define_widget(&given.known(0)?, given[1].clone());
            Ok(Value::None)
        },
    ),
    ("dbutils.widgets.get dbutils.widgets.getArgument getArgument", "name default~?", |python, given| {
        Ok(python.widget(&given.known(0)?).unwrap_or(given.or(1, Value::Text(Text::hole(UNSET, given.location)))))
    }),
    ("dbutils.widgets.remove dbutils.widgets.removeAll", "name~?", nothing),
    ("dbutils.notebook.exit", "value~?", |python, _| {
        python.may_succeed = true;
        Ok(python.exit()?)
    }),
    ("dbutils.notebook.run", "path timeout_seconds~? arguments?", run_notebook),
];

pub fn is_notebook(text: &Text) -> bool {
    starts_notebook(&Text::from(&text[..text.len().min(40)]).to_string())
}

impl Interpreter<'_, '_> {
    pub(super) fn cells(&mut self, notebook: &Text) -> Going {
        let (comment, usual) = if notebook.after("--").is_some() { ("--", "sql") } else { ("#", "python") };
        let lines: Vec<Text> =
            notebook.split_inclusive(|character| character.value == '\n').skip(1).map(Text::from).collect();
        for cell in lines.split(|line| line.after(&format!("{comment} COMMAND ---")).is_some()) {
            let magic =
                |line: &Text| line.after(&format!("{comment} MAGIC ")).or(line.after(&format!("{comment} MAGIC")));
            let unmarked =
                Text::joined(&cell.iter().filter_map(magic).collect::<Vec<_>>(), &[]).trim_start(char::is_whitespace);
            match unmarked.after("%") {
                Some(command) => {
                    let end =
                        command.iter().position(|character| character.value.is_whitespace()).unwrap_or(command.len());
                    let body = Text::from(&command[end..]).trim_start(|character| character == ' ');
                    self.cell(&Text::from(&command[..end]).to_string(), &body, command.location())?;
                }
                None => self.cell(usual, &Text::joined(cell, &[]), 0)?,
            }
        }
        Ok(())
    }

    fn cell(&mut self, language: &str, body: &Text, location: Location) -> Going {
        match language {
            "python" | "py" => return self.python_cell(body),
            "fs" => {
                let words = Text::from("-").plus(body).words();
                crate::script::transfer::hdfs(self.reader, &words, "", location);
            }
            "run" => return self.include(body, location),
            "sql" => self.sql_cell(body),
            "sh" => {
                let start = Start { folder: self.folder(), ..Start::default() };
                (self.reader.languages.shell)(self.reader, body, start, None);
            }
            _ if is_among(language, "md md-sandbox pip conda") => {}
            other => self.reader.unknown_call(location, &format!("%{other}")),
        }
        Ok(())
    }

    /// A line that starts with `!` is a command of the shell.
    fn python_cell(&mut self, body: &Text) -> Going {
        let mut code = Text::default();
        for line in body.split_inclusive(|character| character.value == '\n').map(Text::from) {
            let is_magic = line.after("!").is_some_and(|rest| rest.first().is_some_and(|it| it.value.is_alphabetic()));
            if line.after("!pip ").is_some() || line.after("%pip ").is_some() {
                code = code.and("\n");
            } else if is_magic {
                self.cell("sh", &line[1..].into(), line.location())?;
                code = code.and("\n");
            } else {
                code.push(&line);
            }
        }
        self.run_code(Code::of_text(&code))
    }

    fn sql_cell(&mut self, sql: &Text) {
        let raw = sql.to_string();
        let fragments: Vec<_> = fragments(&raw, 0).collect();
        let session = self.spark_session();
        let mut characters = (0, 0);
        for statement in fragments.split(|fragment| fragment.kind == FragmentKind::Semicolon) {
            let is_code = |fragment: &&crate::sql::Fragment| {
                !matches!(fragment.kind, FragmentKind::LineComment | FragmentKind::BlockComment)
                    && !raw[fragment.span.range()].trim().is_empty()
            };
            let Some((first, last)) = statement.iter().find(is_code).zip(statement.last()) else { continue };
            let bytes = first.span.to(last.span).range();
            let start = characters.1 + raw[characters.0..bytes.start].chars().count();
            characters = (bytes.end, start + raw[bytes.clone()].chars().count());
            let statement = Text::from(&sql[start..characters.1]);
            let seen = &raw[bytes];
            self.reader.budget.statement(statement.location());
            if let Some((_, groups)) = statement.matches(seen, &WIDGET).next() {
                if let Some(name) = &groups[1] {
                    self.define_widget(
                        &name.to_string(),
                        Value::Text(groups[2].clone().or(groups[3].clone()).unwrap_or_default()),
                    );
                }
                continue;
            }
            let filled =
                statement.with_matches_replaced(seen, &REFERENCE, usize::MAX, |groups| self.filled_reference(groups));
            self.reader.execute_statement(session, &filled.unwrap_or(statement), 0);
        }
    }

    /// `${name}` and `$name` take a widget's text as it is. `getArgument` and `:name` take it as a string.
    fn filled_reference(&mut self, groups: &[Option<Text>]) -> Option<Text> {
        let whole = groups[0].clone()?;
        let (at, name) = groups.iter().enumerate().skip(1).find_map(|(at, group)| Some((at, group.as_ref()?)))?;
        let is_setting = self.spark.and_then(|session| self.reader.setting(session, &name.to_string())).is_some();
        let value = match self.widget(&name.to_string()) {
            Some(value) => self.text_of(&value, name.location()).ok()?,
            None if at == 2 || is_setting => return Some(whole),
            None => Text::hole(UNSET, name.location()),
        };
        let before = if at == 4 { whole[..1].into() } else { Text::default() };
        Some(if at <= 2 { value } else { before.and("'").plus(&value).and("'") })
    }

    /// Defines a widget. The first default holds, as it does in a notebook whose widget exists already.
    fn define_widget(&mut self, name: &str, default: Value) {
        // An empty default only says that the value must be given.
        let default = if default == Value::of("") { Value::Text(Text::hole(UNSET, 0)) } else { default };
        let key = format!("widget {name}");
        let value = self.field(self.process, &key).or_else(&mut self.reader.holes, &default);
        self.set_field(self.process, &key, value);
    }

    /// Returns a widget's value: what the task's `env` or `vars` give it, or else its default.
    fn widget(&mut self, name: &str) -> Option<Value> {
        let given = self
            .dict(&self.field(self.process, "environ"))
            .ok()
            .and_then(|all| all.entries.get(&Value::of(name)).cloned());
        Some(given.unwrap_or(self.field(self.process, &format!("widget {name}"))))
            .filter(|value| *value != Value::Absent)
    }

    fn find_notebook(&mut self, path: &Text, location: Location) -> Option<Opened> {
        let own = self.field(self.frame.scopes[0], "__file__").known().unwrap_or_default();
        let raw = path.to_string();
        let folder = folder_of(own.trim_start_matches('/'));
        let mut found =
            [".py", ".sql", ""].into_iter().map(|ending| self.reader.files.find(&format!("{raw}{ending}"), folder));
        let first = found.next()?;
        let found = found.fold(first, |best, next| best.or_else(|why| next.map_err(|_| why)));
        let is_too_deep = self.reader.budget.is_spent();
        match found {
            Ok(_) if is_too_deep => self.reader.give_up(location),
            Ok(file) => return Some(file),
            Err(why) => {
                self.reader.note(
                    ProgramFindingKind::Unknown,
                    location,
                    format!("the notebook {} {why}", self.reader.shown(path)),
                );
            }
        }
        None
    }

    /// Follows `%run ./other $name="value"`, which shares its names with this notebook.
    fn include(&mut self, line: &Text, location: Location) -> Going {
        let words = shlex::split(&line.to_string()).unwrap_or_default();
        let Some(file) = self.find_notebook(&Text::at(words.first().map_or("", String::as_str), location), location)
        else {
            return Ok(());
        };
        for (name, value) in words.iter().filter_map(|word| word.strip_prefix('$')?.split_once('=')) {
            self.set_field(self.process, &format!("widget {name}"), Value::Text(Text::at(value, location)));
        }
        let module = self.frame.scopes[0];
        let text = file.text();
        let own = self.field(module, "__file__");
        self.set_field(module, "__file__", Value::of(&format!("/{}", file.file.path)));
        self.reader.budget.depth += 10;
        self.reader.budget.copy(text.len() * 100);
        let going = if is_notebook(&text) { self.cells(&text) } else { self.run_code(Code::of_text(&text)) };
        self.reader.budget.depth -= 10;
        self.set_field(module, "__file__", own);
        going
    }
}

/// Follows `dbutils.notebook.run`. That notebook runs by itself, with only the values that it is given.
fn run_notebook(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let path = python.text_of(&given[0], given.location)?;
    let Some(file) = python.find_notebook(&path, given.location) else { return Ok(Value::Unknown) };
    let mut start = Start { folder: folder_of(&file.file.path).into(), ..Start::default() };
    match python.dict(&given[2]) {
        Ok(values) if !values.has_open_keys => {
            for (name, value) in &values.entries {
                start.environment.insert(text_in(name.clone()).to_string(), python.text_of(value, given.location)?);
            }
        }
        _ if given.has(2) => python.reader.unknown_call(given.location, given.path),
        _ => {}
    }
    python.reader.budget.depth += 10;
    super::run(python.reader, &file.text(), Some(&file), start);
    python.reader.budget.depth -= 10;
    python.may_raise();
    Ok(Value::Unknown)
}
