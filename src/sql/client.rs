//! How each engine's client cuts a text into statements. Their rules are cruder than SQL's, and differ with the way in
//! which the text arrives. This follows spark-sql 3.5, and the CLI and beeline of Hive 2.3.

use crate::model::Client;

/// How a text reaches its engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Delivery {
    /// The text is a file, given with `-f` or `-i`.
    File(Client),
    /// The text is given with `-e`.
    Argument(Client),
    StandardInput(Client),
    /// The text goes through a call such as `spark.sql`, which cuts nothing.
    OneStatement,
}

impl Delivery {
    pub fn client(self) -> Option<Client> {
        match self {
            Self::File(client) | Self::Argument(client) | Self::StandardInput(client) => Some(client),
            Self::OneStatement => None,
        }
    }

    /// The texts that the engine is asked to run. From Hive 3 on, beeline takes the comments out of `-e` line by line.
    pub(super) fn cut(self, text: &str, is_hive_3: bool) -> Vec<String> {
        match self {
            Self::OneStatement => vec![text.to_owned()],
            Self::Argument(Client::Beeline) if !is_hive_3 => {
                let is_comment = text.trim_start().starts_with('#');
                let kept = if is_comment { "" } else { before_comment(text, &mut None) };
                split(kept, Client::Beeline)
            }
            Self::Argument(Client::Beeline) => split(&without_comments(text), Client::Beeline),
            Self::File(Client::Beeline) | Self::StandardInput(Client::Beeline) => {
                commands_of_beeline(text).iter().flat_map(|command| split(command, Client::Beeline)).collect()
            }
            Self::Argument(client) => {
                let mut statements = split(text, client);
                // Spark takes a text whose very last sign closes a comment for nothing but that comment.
                statements.pop_if(|last| client == Client::SparkSql && last.ends_with("*/"));
                statements
            }
            Self::File(client) => {
                let kept: String = text.split_inclusive('\n').filter(|line| !line.starts_with("--")).collect();
                split(&kept, client)
            }
            Self::StandardInput(client) => {
                raw_commands(text, client).iter().flat_map(|command| split(command, client)).collect()
            }
        }
    }
}

/// As at a prompt, lines are gathered until one ends in `;`. Lines after the last such one are never run.
fn raw_commands(text: &str, client: Client) -> Vec<String> {
    let mut commands = Vec::new();
    let mut open = String::new();
    for line in text.split_inclusive('\n') {
        let start = if client == Client::Hive { line.trim_start() } else { line };
        if start.starts_with("--") {
            continue;
        }
        open += line;
        if line.trim_end().ends_with(';') && !line.trim_end().ends_with("\\;") {
            commands.push(std::mem::take(&mut open));
        }
    }
    commands
}

/// Beeline gathers lines too, but it takes their comments out first, and it runs what is left at the end.
fn commands_of_beeline(text: &str) -> Vec<String> {
    let mut commands = Vec::new();
    let mut open = String::new();
    let mut quote = None;
    for line in text.lines() {
        if open.is_empty() && line.trim_start().starts_with('#') {
            continue;
        }
        let line = before_comment(line, &mut quote).trim();
        if !open.is_empty() && !line.is_empty() {
            open.push('\n');
        }
        open += line;
        if open.ends_with(';') {
            commands.push(std::mem::take(&mut open));
            quote = None;
        }
    }
    commands.push(open);
    commands
}

fn without_comments(text: &str) -> String {
    let mut quote = None;
    text.lines().map(|line| before_comment(line, &mut quote)).collect::<Vec<_>>().join("\n")
}

/// The text up to the first `--` outside quotes. `quote` is the one that is open, and carries over to the next line.
fn before_comment<'a>(text: &'a str, quote: &mut Option<u8>) -> &'a str {
    let bytes = text.as_bytes();
    for (at, &byte) in bytes.iter().enumerate() {
        let is_escaped = at > 0 && bytes[at - 1] == b'\\';
        match *quote {
            None if bytes[at..].starts_with(b"--") => return &text[..at],
            None if matches!(byte, b'\'' | b'"') && !is_escaped => *quote = Some(byte),
            Some(open) if byte == open && !is_escaped => *quote = None,
            _ => {}
        }
    }
    text
}

/// Cuts at each `;` that the client takes to stand outside quotes and comments, and that has no backslash before it.
fn split(text: &str, client: Client) -> Vec<String> {
    let ends = if client == Client::SparkSql { semicolons_for_spark(text) } else { semicolons_for_hive(text, client) };
    let mut statements = Vec::new();
    let mut start = 0;
    for end in ends.into_iter().filter(|end| !text[..*end].ends_with('\\')) {
        statements.push(text[start..end].to_owned());
        start = end + 1;
    }
    statements.push(text[start..].to_owned());
    statements
}

/// Hive's clients know no comments here. Its CLI counts each kind of quote by itself, even within the other kind.
fn semicolons_for_hive(text: &str, client: Client) -> Vec<usize> {
    let mut semicolons = Vec::new();
    let mut in_single_quotes = false;
    let mut in_double_quotes = false;
    let mut is_escaped = false;
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'\'' if in_double_quotes && client == Client::Beeline => {}
            b'"' if in_single_quotes && client == Client::Beeline => {}
            b'\'' if !is_escaped => in_single_quotes = !in_single_quotes,
            b'"' if !is_escaped => in_double_quotes = !in_double_quotes,
            b';' if !in_single_quotes && !in_double_quotes => semicolons.push(at),
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    semicolons
}

/// A backslash at the end of its line makes a comment go on.
fn length_of_spark_comment(text: &str) -> usize {
    let is_escaped = |end: usize| (end - text[..end].trim_end_matches('\\').len()) % 2 == 1;
    text.match_indices('\n').map(|(end, _)| end).find(|end| !is_escaped(*end)).unwrap_or(text.len())
}

/// Spark knows strings and comments, but not backticks, raw strings or the globs of a command.
fn semicolons_for_spark(text: &str) -> Vec<usize> {
    let bytes = text.as_bytes();
    let mut semicolons = Vec::new();
    let mut open_comments = 0;
    let mut quote = None;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let rest = &bytes[at..];
        at += 1;
        match quote {
            _ if byte == b'\\' && open_comments == 0 && rest.get(1) != Some(&b';') => at += 1,
            Some(open) if byte == open => quote = None,
            Some(_) => {}
            None if rest.starts_with(b"/*") && !rest.starts_with(b"/*+") => open_comments += 1,
            None if open_comments > 0 => open_comments -= usize::from(rest.starts_with(b"*/")),
            None if rest.starts_with(b"--") => at += length_of_spark_comment(&text[at..]),
            None if matches!(byte, b'\'' | b'"') => quote = Some(byte),
            None if byte == b';' => semicolons.push(at - 1),
            None => {}
        }
    }
    semicolons
}
