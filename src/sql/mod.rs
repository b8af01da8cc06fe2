//! Turns one script's text into its plan. Nothing here knows of other scripts, the disk or today's date.
//!
//! `split` cuts the text into statements, `substitute` replaces the variables, `token` cuts each statement into tokens,
//! and `grammar` reads those into the types of `plan`. A statement that cannot be read becomes a finding, and does not
//! keep the others from being read.

mod causes;
mod client;
mod filled;
mod finding;
mod folder;
mod grammar;
mod handed;
mod misread;
mod placeholder;
pub mod plan;
mod prompt;
mod quote;
mod skeleton;
mod split;
mod substitute;
mod token;
mod unit;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::hash::Hash;
use std::ops::Range;

use xxhash_rust::xxh3::Xxh3Default;

use crate::model::{Span, Type, key_of};
pub use client::Delivery;
pub use filled::{Filled, FilledCall, Word, WordKind, adds_resource, filled, setting_in, words};
pub use finding::{ParseFinding, ParseFindingKind};
pub use folder::{DATED, Folder, FolderRole, FolderUse};
pub use grammar::starts_statement;
use grammar::{Reading, Session};
use plan::Plan;
pub use prompt::for_a_prompt;
pub use quote::{name_in_sql, table_in_sql, text_in_sql, type_in_sql};
pub use skeleton::{Outlined, asserts, is_one_total, outlined, selected_names};
use split::RawStatement;
pub use split::{Fragment, FragmentKind, fragments};
use substitute::Bindings;
pub use unit::{Assembly, Context, EngineCall, HOLE, REPEAT, TableEffect, UNKNOWN_VALUE, Unit};

/// Scripts above this size are refused, which also keeps positions within `u32`.
const MAX_SCRIPT_BYTES: usize = 32 << 20;

/// The stack that threads need to read and walk the deepest plan that the grammar admits.
pub const STACK_BYTES: usize = 256 << 20;

/// Reads a script. A statement that cannot be read becomes a finding, and the rest are still read.
fn plan(text: &str, context: &Context) -> Plan {
    if text.len() > MAX_SCRIPT_BYTES {
        let message = format!("the script is larger than {} MB", MAX_SCRIPT_BYTES >> 20);
        return Plan::unreadable(ParseFinding::syntax(
            Span::default(),
            message,
            "split it, or load its data from a file",
        ));
    }
    let mut plan = Plan::default();
    let mut fingerprint = Xxh3Default::new();
    for (range, context) in calls(text, context) {
        plan = read_call(&text[..range.end], range.start, &context, Session::new(&context, plan), &mut fingerprint);
    }
    if let Some(assembly) = &context.assembly {
        plan.parse_findings.extend(assembly.parse_findings.iter().cloned());
        for (span, delivery) in assembly.deliveries.iter().filter(|(span, _)| !assembly.is_tentative_at(span.end)) {
            plan.parse_findings.extend(handed::find(text, span.range(), *delivery, context));
        }
        plan.parse_findings.retain(|finding| !assembly.is_declared || finding.kind != ParseFindingKind::UnknownSql);
        plan.folders.extend(assembly.folders.iter().cloned());
        assembly.dates.hash(&mut fingerprint);
    }
    plan.parse_findings.sort_by_key(|finding| finding.span);
    for names in [&mut plan.tables, &mut plan.suffixed] {
        names.sort_unstable();
        names.dedup();
    }
    plan.fingerprint = fingerprint.digest();
    plan
}

/// Each session of an engine, with its part of the text and what it is started with.
fn calls<'a>(text: &str, context: &'a Context) -> Vec<(Range<usize>, Cow<'a, Context>)> {
    let Some(assembly) = &context.assembly else { return vec![(0..text.len(), Cow::Borrowed(context))] };
    let of_call = |call: &EngineCall| {
        let variables = call.variables.as_ref().unwrap_or(&context.variables).clone();
        (call.span.range(), Cow::Owned(Context { dialect: call.dialect, variables, ..context.clone() }))
    };
    assembly.calls.iter().map(of_call).collect()
}

fn read_call(text: &str, start: usize, context: &Context, mut session: Session, fingerprint: &mut Xxh3Default) -> Plan {
    for (key, value) in &context.settings {
        session.configure(split::Command::Set { key, value });
    }
    // A client that a script starts gets its settings as `--hiveconf`, like its variables.
    for (name, value) in context.variables.iter().filter(|(name, _)| name.contains('.')) {
        if let Some(value) = value.text().filter(|_| context.assembly.is_some()) {
            session.configure(split::Command::Set { key: name.trim_start_matches("hiveconf:"), value });
        }
    }
    let mut bindings = Bindings::new(context);
    let has_view =
        LazyCell::new(|| split::statements(text, start).any(|statement| defines_view(&statement.words(text))));
    for statement in split::statements(text, start) {
        let known_parse_findings = bindings.parse_findings.len();
        if let Err(finding) = read_statement(text, &statement, &mut bindings, &mut session, fingerprint) {
            // A missing value leaves a hole in the statement, so what follows from it is no news.
            let explained =
                bindings.parse_findings[known_parse_findings..].iter().any(|known| known.kind.hides_tables());
            let is_tentative = context.assembly.as_ref().is_some_and(|it| it.is_tentative_at(statement.end()));
            if !explained && !is_tentative {
                bindings.parse_findings.push(causes::explained(finding, text, &statement, &bindings));
            }
        }
        let mut parse_findings = bindings.parse_findings[known_parse_findings..].iter_mut().peekable();
        if parse_findings.peek().is_some() {
            let words = statement.words(text);
            let changes_session = matches!(words.first().map(String::as_str), Some("use" | "set"));
            let bears_on_view = defines_view(&words) || changes_session && *has_view;
            for finding in parse_findings {
                finding.bears_on_view = bears_on_view;
            }
        }
    }
    let mut plan = session.finish();
    plan.parse_findings.extend(bindings.parse_findings);
    plan.variables.extend(bindings.used);
    plan
}

/// The statements as the engine runs them: with their variables replaced, and without comments but for hints.
pub fn render(text: &str, context: &Context) -> Vec<String> {
    let mut statements = Vec::new();
    for (range, context) in calls(text, context) {
        let mut bindings = Bindings::new(&context);
        for statement in split::statements(&text[..range.end], range.start) {
            if let Some(effect) = context.assembly.as_ref().and_then(|assembly| assembly.effect_at(statement.end())) {
                statements.push(format!("-- {} {}", effect.verb(), bindings.show(text, &statement).replace('\n', " ")));
                continue;
            }
            let shown = bindings.show(text, &statement);
            let expanded = bindings.expand(text, &statement);
            if let Some(command) = split::free_text_command(&expanded.text) {
                bindings.run(command);
            }
            if !shown.is_empty() {
                statements.push(shown);
            }
        }
    }
    statements
}

/// Returns whether a statement defines a view. It goes by words alone, since the statement may be one that cannot be
/// read.
fn defines_view(words: &[String]) -> bool {
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    has("view") && (has("as") || has("rename")) || has("select") || has("return")
}

/// Reads a type as DDL spells it.
pub fn data_type(text: &str) -> Option<Type> {
    let context = Context::default();
    let mut bindings = Bindings::new(&context);
    let expanded = bindings.expand(text, &split::statements(text, 0).next()?);
    Session::new(&context, Plan::default()).read_type(text, &token::tokenize(&expanded).ok()?, &mut bindings).ok()
}

fn read_statement(
    text: &str,
    statement: &RawStatement,
    bindings: &mut Bindings<'_>,
    session: &mut Session,
    fingerprint: &mut Xxh3Default,
) -> Result<(), ParseFinding> {
    if let Some(finding) = statement.unclosed(text) {
        return Err(finding);
    }
    let expanded = bindings.expand(text, statement);
    let effect = bindings.context.assembly.as_ref().and_then(|assembly| assembly.effect_at(statement.end()));
    let command = split::free_text_command(&expanded.text).filter(|_| effect.is_none());
    // What a program hands to a client of its own is judged as a whole, in `handed`.
    if bindings.context.assembly.iter().flat_map(|assembly| assembly.calls.first()).all(|call| call.variables.is_none())
    {
        bindings.parse_findings.extend(misread::find(text, statement, command.is_some(), bindings.context.client));
    }
    if let Some(command) = command {
        split::refuse_swallowed_statement(text, statement)?;
        for word in expanded.text.split_whitespace() {
            word.hash(fingerprint);
        }
        bindings.run(command);
        session.configure(command);
        return Ok(());
    }
    let tokens = token::tokenize(&expanded)?;
    let meanings: Vec<u64> = tokens.iter().map(token::Token::meaning).collect();
    let hints = statement.fragments.iter().filter_map(|fragment| text[fragment.span.range()].strip_prefix("/*+"));
    let hints: Vec<String> = hints.map(|hint| hint.to_lowercase().replace(char::is_whitespace, "")).collect();
    let digest = key_of((meanings, hints, effect)) as u64;
    // Comments after the last semicolon are no statement.
    if tokens.len() > 1 {
        digest.hash(fingerprint);
    }
    let has_unknown_code = statement.code(text).any(|code| bindings.has_unknown_hole(code));
    session.read(text, &tokens, Reading { fingerprint: digest, effect, has_unknown_code }, bindings)
}

/// Full-width punctuation where only its ASCII twin can be meant, with that twin.
pub fn full_width_signs(text: &str) -> Vec<(Span, char)> {
    // What stands between full-width quotes is meant as a string.
    let is_plain = |statement: &RawStatement| {
        !statement.code(text).any(|code| code.contains(['‘', '’', '“', '”', '＇', '＂']))
            && statement.fragments.iter().all(split::Fragment::is_closed)
    };
    let mut signs = Vec::new();
    for statement in split::statements(text, 0).filter(is_plain) {
        let is_free_text = split::free_text_command(&statement.code(text).collect::<String>()).is_some();
        for code in statement.code(text) {
            let start = code.as_ptr() as usize - text.as_ptr() as usize;
            for (at, sign) in code
                .char_indices()
                .filter(|(_, sign)| if is_free_text { *sign == '；' } else { "，；（）＝＜＞＊＋－．".contains(*sign) })
            {
                signs.push((
                    Span::new(start + at, start + at + sign.len_utf8()),
                    char::from((sign as u32 - 0xFEE0) as u8),
                ));
            }
        }
    }
    signs
}

/// The words of each statement, in lower case and without comments. The text need not be valid SQL.
pub fn words_of_statements(text: &str) -> impl Iterator<Item = Vec<String>> {
    split::statements(text, 0).map(move |statement| statement.words(text))
}

/// The inside of each comment of a script.
pub fn comments(text: &str) -> impl Iterator<Item = Span> {
    split::fragments(text, 0).filter_map(|fragment| {
        let inside = match fragment.kind {
            FragmentKind::LineComment => &text[fragment.span.range()][2..],
            FragmentKind::BlockComment => text[fragment.span.range()][2..].strip_suffix("*/")?,
            _ => return None,
        };
        let start = fragment.span.start as usize + 2;
        Some(Span::new(start, start + inside.len()))
    })
}
