//! How a task's script is handed to its engine.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::{Engine, List, Project, TaskSettings};
use crate::model::{Client, Dialect, Variables};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$?\{([^{}\s]+)\}").expect("it is constant"));

/// The database that some options enter, with `--database` or in a JDBC URL.
fn named_database(options: &str) -> Option<&str> {
    let mut words = options.split(|it: char| it.is_whitespace() || "='\"".contains(it)).filter(|it| !it.is_empty());
    let rest = loop {
        let word = words.next()?;
        if word == "--database" {
            break words.next()?;
        }
        if let Some((_, path)) = word.strip_prefix("jdbc:hive2://").and_then(|url| url.split_once('/')) {
            break path;
        }
    };
    rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next().filter(|name| !name.is_empty())
}

#[derive(PartialEq)]
pub struct Launch {
    pub client: Client,
    /// A shell command, with `{script}`, `{vars}` and `{options}`.
    pub command: String,
    pub options: Vec<String>,
    /// The flags that each variable is given with.
    pub flags: &'static [&'static str],
    /// The database to enter with USE, where no option can name it.
    pub database: Option<String>,
    pub init: Vec<String>,
    /// The folder that a script starts in and its arguments, if the script is a program.
    pub program: Option<(String, Vec<String>)>,
}

impl Engine {
    /// Options add up, so that a task's come after the project's. A program replaces a command.
    pub fn override_with(&mut self, later: &Self) {
        if later.program.is_some() {
            self.program = later.program.clone();
            self.command = None;
        }
        self.command = later.command.clone().or(self.command.take());
        self.version = later.version.or(self.version);
        self.init = later.init.clone().or(self.init.take());
        if let Some(options) = &later.options {
            self.options.get_or_insert_default().0.extend(options.0.iter().cloned());
        }
    }
}

impl Project {
    pub fn launch(&self, task: &TaskSettings) -> Launch {
        let settings = &self.settings;
        let mut engine = self.settings.engine.clone();
        engine.override_with(&task.engine);
        let usual = if settings.dialect == Dialect::Hive { Client::Hive } else { Client::SparkSql };
        let program = engine.program.as_deref().unwrap_or(usual.as_str());
        let command =
            engine.command.unwrap_or_else(|| format!("{} {{options}} {{vars}} -f {{script}}", shell_word(program)));
        let run = task.command.as_ref().unwrap_or(&command);
        let named =
            |word: &str| Client::ALL.into_iter().find(|client| word.rsplit('/').next() == Some(client.as_str()));
        let client = run.split([' ', '\'', '"', '\n']).chain([program]).find_map(named).unwrap_or(usual);
        let mut options: Vec<String> = engine.options.iter().flat_map(|list| list.iter()).map(str::to_owned).collect();
        let init: Vec<String> =
            engine.init.iter().flat_map(|list| list.iter()).map(|path| path.trim_start_matches("./").into()).collect();
        options.extend(init.iter().flat_map(|path| ["-i".to_owned(), path.clone()]));
        let is_named = run.contains("--database") || options.iter().any(|option| option.starts_with("--database"));
        // The URL that all tasks share says where the server is. A task's own also says which database it means.
        let is_own_url = task.engine.options.iter().flat_map(List::iter).any(|option| named_database(option).is_some());
        let mut database =
            Some(settings.default_database.clone()).filter(|name| name != "default" && !is_named && !is_own_url);
        if client != Client::Beeline && run.contains("{options}") {
            options.extend(database.take().into_iter().flat_map(|name| ["--database".to_owned(), name]));
        }
        // Hive answers `${hiveconf:x}` only from a --hiveconf, which HiveServer2 refuses where authorization is on.
        let flags: &[&str] = if client == Client::Hive { &["--hivevar", "--hiveconf"] } else { &["--hivevar"] };
        Launch { client, command, options, flags, database, init, program: None }
    }
}

impl Launch {
    /// The project's `engine` is for SQL. A task's own may name another program, or a whole command.
    pub fn of_program(usual: &str, task: &TaskSettings, folder: &str) -> Self {
        let Engine { program, options, command, .. } = &task.engine;
        let arguments = if usual == "datax.py" { "-p {values} {script}" } else { "{script} {args}" };
        Self {
            client: Client::default(),
            command: command
                .clone()
                .unwrap_or(format!("{} {{options}} {arguments}", shell_word(program.as_deref().unwrap_or(usual)))),
            options: options.iter().flat_map(|list| list.iter()).map(str::to_owned).collect(),
            flags: &[],
            database: None,
            init: Vec::new(),
            program: Some((folder.into(), task.args.iter().map(|word| word.value.clone()).collect())),
        }
    }

    /// The database that its options enter, with `--database` or in a JDBC URL.
    pub fn database_in_options(&self) -> Option<String> {
        named_database(&format!("{} {}", self.command, self.options.join(" "))).map(str::to_owned)
    }

    /// The command with its options and arguments, in which the variables still stand as `{name}`.
    pub fn unfilled_line(&self, task: &TaskSettings) -> String {
        self.command_line(task, "", &Variables::new())
    }

    /// Returns the command as the DAG fills it in. `variables` hold no dates.
    pub fn command_line(&self, task: &TaskSettings, script: &str, variables: &Variables) -> String {
        let words =
            |words: &mut dyn Iterator<Item = String>| crate::model::join(words.map(|word| shell_word(&word)), " ");
        let values = || variables.iter().filter_map(|(name, value)| Some((name.as_str(), value.text()?)));
        let binding =
            |(name, value)| self.flags.iter().flat_map(move |flag| [flag.to_string(), format!("{name}={value}")]);
        let arguments = || self.program.iter().flat_map(|(_, words)| words).map(|word| filled(word, variables));
        let definitions = || values().map(|(name, value)| format!("-D{name}={value}")).chain(arguments());
        let value = |name: &str| match name {
            "args" => Some(words(&mut arguments())),
            "values" => Some(shell_word(&crate::model::join(definitions(), " "))),
            "script" => Some(shell_word(script)),
            "vars" => Some(words(&mut values().flat_map(binding))),
            "options" => Some(words(&mut self.options.iter().cloned())),
            _ => values().find(|(known, _)| *known == name).map(|(_, value)| shell_word(value)),
        };
        let template = task.command.as_ref().unwrap_or(&self.command);
        let mut line = String::new();
        let mut copied = 0;
        for placeholder in PLACEHOLDER.captures_iter(template) {
            let Some((whole, words)) = placeholder.get(0).zip(value(&placeholder[1])) else { continue };
            // Words that bring their own quotes must stand outside those of the command.
            let quote = if shell_word(&words) == words { "" } else { open_quote(&template[..whole.start()]) };
            line.extend([&template[copied..whole.start()], quote, &words, quote]);
            copied = whole.end();
        }
        line + &template[copied..]
    }
}

/// An argument or a value of `env`, with each `{name}` and `${name}` of a variable that is a text replaced.
pub fn filled(word: &str, variables: &Variables) -> String {
    let value = |found: &Captures<'_>| {
        variables.get(&found[1].into()).and_then(|value| value.text()).unwrap_or(&found[0]).to_owned()
    };
    PLACEHOLDER.replace_all(word, value).into_owned()
}

/// The name in each `${name}` of an argument or of a value of `env`.
pub fn references_in(word: &str) -> impl Iterator<Item = &str> {
    let names = word.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    names.filter(|name| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_'))
}

/// The quote that is open at the end of a command's beginning, or an empty text. `outside_quotes` in the DAGs' runtime
/// is its twin, and one table of cases tests both.
fn open_quote(beginning: &str) -> &'static str {
    // Each `$(` or `(` starts afresh, so there is one entry for each that is still open.
    let mut outer_quotes = Vec::new();
    let mut quote = "";
    let mut previous = ' ';
    let mut characters = beginning.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            ("'", '\'') | ("\"", '"') => quote = "",
            ("'", _) => {}
            (_, '\\') => _ = characters.next(),
            (_, '$') if characters.next_if_eq(&'(').is_some() => outer_quotes.push(std::mem::take(&mut quote)),
            ("", '(') => outer_quotes.push(quote),
            ("", ')') => quote = outer_quotes.pop().unwrap_or_default(),
            ("", '\'') => quote = "'",
            ("", '"') => quote = "\"",
            ("", '#') if previous.is_whitespace() => while characters.next_if(|next| *next != '\n').is_some() {},
            _ => {}
        }
        previous = character;
    }
    quote
}

/// Quotes a word as Python's `shlex` does.
pub fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r#"'"'"'"#)) }
}
