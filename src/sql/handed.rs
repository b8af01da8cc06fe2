//! Checks SQL that reaches a client as it was written, because a program hands it on. The DAG cannot make a safe copy
//! of it, so there is a finding wherever the client would run other statements than those that were read.

use std::ops::Range;

use super::client::Delivery;
use super::misread::Hazard;
use super::split::{self, Fragment, FragmentKind, RawStatement};
use super::{Context, ParseFinding, ParseFindingKind, misread};
use crate::model::{Client, Dialect, Span, Version};

/// Returns the first thing that the client would misread. `range` is the part of `text` that is delivered.
pub(super) fn find(text: &str, range: Range<usize>, delivery: Delivery, context: &Context) -> Option<ParseFinding> {
    let text = &text[..range.end];
    let ours: Vec<RawStatement> = split::statements(text, range.start).collect();
    if ours.iter().any(|statement| statement.unclosed(text).is_some()) {
        return None;
    }
    if let Some(finding) =
        ours.iter().flat_map(|statement| &statement.fragments).find_map(|fragment| stray_return(text, fragment))
    {
        return Some(finding);
    }
    let is_hive_3 = context.dialect == Dialect::Hive && context.version >= Some(Version(3, 0));
    let cut = delivery.cut(&text[range.clone()], is_hive_3);
    if let Some(finding) =
        cut.iter().find_map(|statement| fatal_comment(statement, text, range.start, delivery, context))
    {
        return Some(finding);
    }
    let mut theirs = cut.iter().map(|statement| as_run(statement, delivery)).filter(|words| !words.is_empty());
    let mut suspects_from = 0;
    for (index, statement) in ours.iter().enumerate() {
        let words = words(text, &statement.fragments);
        if words.is_empty() {
            continue;
        }
        if theirs.next() != Some(words) {
            return Some(explain(text, &ours[suspects_from..=index], delivery));
        }
        suspects_from = index + 1;
    }
    // A comment after the last statement has been cut in two, and its second half would run.
    theirs.next().map(|_| explain(text, &ours[suspects_from.min(ours.len() - 1)..], delivery))
}

/// A client knows its own commands by their first word, and sends all else to the SQL parser. That fails on a command
/// behind a comment, and in Hive 2 on a comment that stands alone. Hive 3 takes comments out first, so this is certain
/// only where the settings name an older one.
fn fatal_comment(
    statement: &str,
    text: &str,
    from: usize,
    delivery: Delivery,
    context: &Context,
) -> Option<ParseFinding> {
    let client = delivery.client()?;
    let fragments: Vec<Fragment> = split::fragments(statement, 0).collect();
    let first = fragments.iter().find(|fragment| !statement[fragment.span.range()].trim().is_empty())?;
    if !matches!(first.kind, FragmentKind::LineComment | FragmentKind::BlockComment) {
        return None;
    }
    let command = words(statement, &fragments).first().map(|word| word.to_lowercase());
    let is_hive_2 = context.dialect == Dialect::Hive && context.version.is_some_and(|version| version < Version(3, 0));
    let effect = match (client, command.as_deref()) {
        (Client::Hive, None) if is_hive_2 => "fail on a comment that no statement follows",
        (Client::Hive, Some("set" | "reset" | "add" | "dfs")) if is_hive_2 => "not see the command after this comment",
        (Client::SparkSql, Some("dfs")) => "not see the command after this comment",
        _ => return None,
    };
    let start = from + text[from..].find(statement[first.span.range()].trim_end())?;
    let message = format!("{} would {effect}", client.as_str());
    Some(ParseFinding::new(ParseFindingKind::Misread, Span::new(start, start + 2), message, "take the comment out"))
}

/// What a statement means: its words, strings and hints, without layout and comments.
fn words<'a>(text: &'a str, fragments: &[Fragment]) -> Vec<&'a str> {
    let mut words = Vec::new();
    for fragment in fragments {
        let raw = &text[fragment.span.range()];
        match fragment.kind {
            FragmentKind::LineComment => {}
            FragmentKind::BlockComment if fragment.is_closed() && !raw.starts_with("/*+") => {}
            FragmentKind::Code | FragmentKind::BlockComment => words.extend(raw.split_whitespace()),
            _ => words.push(raw),
        }
    }
    words
}

/// The words of a text that the client takes for one statement.
fn as_run(statement: &str, delivery: Delivery) -> Vec<&str> {
    let fragments: Vec<Fragment> = split::fragments(statement, 0).collect();
    let mut words = words(statement, &fragments);
    // Spark's parser lets a statement end in semicolons.
    if matches!(delivery.client(), None | Some(Client::SparkSql)) {
        while words.pop_if(|last| *last == ";").is_some() {}
    }
    words
}

/// A carriage return that a value has brought along from a file with Windows line ends.
fn stray_return(text: &str, fragment: &Fragment) -> Option<ParseFinding> {
    let raw = &text[fragment.span.range()];
    let at = raw.find('\r')?;
    let goes_on_name = raw[at + 1..].starts_with(|c: char| c.is_alphanumeric() || "_.$".contains(c));
    if !matches!(fragment.kind, FragmentKind::Text | FragmentKind::QuotedName)
        && (fragment.kind != FragmentKind::Code || !goes_on_name)
    {
        return None;
    }
    let start = fragment.span.start as usize + at;
    Some(ParseFinding::carriage_return(Span::new(start, start + 1)))
}

/// `statements` run up to the first one that the client would not run as it stands.
fn explain(text: &str, statements: &[RawStatement], delivery: Delivery) -> ParseFinding {
    let fragments = || statements.iter().flat_map(|statement| &statement.fragments);
    let last = fragments().rfind(|fragment| !words(text, &[**fragment]).is_empty()).or(fragments().next());
    let end = last.map_or(0, |fragment| fragment.span.start as usize + text[fragment.span.range()].trim_end().len());
    let at_end = Span::new(text.floor_char_boundary(end.saturating_sub(1)), end);
    let Some(client) = delivery.client() else {
        let message = "this call takes one statement, and the text goes on after a `;`";
        return ParseFinding::new(ParseFindingKind::Misread, at_end, message, "make one call for each statement");
    };
    for statement in statements {
        let is_free_text = split::free_text_command(&statement.code(text).collect::<String>()).is_some();
        if let Some(finding) = misread::find(text, statement, is_free_text, client) {
            return finding;
        }
    }
    let (span, effect, help) =
        match fragments().find_map(|fragment| Some((fragment, hazard(text, fragment, delivery)?))) {
            Some((fragment, Hazard { mark, effect, help })) => {
                let start = fragment.span.start as usize + text[fragment.span.range()].find(mark).unwrap_or(0);
                (Span::new(start, start + mark.len()), effect, help)
            }
            None if matches!(delivery, Delivery::StandardInput(_)) => {
                (at_end, "never run this statement, as it waits for a line that ends in `;`", "end the line with `;`")
            }
            None => (at_end, "not run this statement as it stands", "keep quotes and `;` out of its comments"),
        };
    ParseFinding::new(ParseFindingKind::Misread, span, format!("{} would {effect}", client.as_str()), help)
}

/// The text at fault, what the client would do, and the remedy. A safe copy would have fixed each of these.
fn hazard(text: &str, fragment: &Fragment, delivery: Delivery) -> Option<Hazard> {
    let raw = &text[fragment.span.range()];
    let client = delivery.client()?;
    let is_odd = |quote: &&str| raw.replace(&format!("\\{quote}"), "").matches(*quote).count() % 2 == 1;
    let odd_quote = ["'", "\""].into_iter().find(is_odd).filter(|_| client != Client::SparkSql);
    let starts_line = text[..fragment.span.start as usize].ends_with('\n');
    let lose_place = "take this for an open quote, and so miss the `;` that ends the statement";
    match fragment.kind {
        FragmentKind::LineComment if delivery == Delivery::Argument(Client::Beeline) => Some(Hazard {
            mark: "--",
            effect: "drop all that follows this comment, up to Hive 2",
            help: "take the comment out, or use `-f`; with Hive 3 or later, set `engine.version`",
        }),
        FragmentKind::LineComment if client == Client::SparkSql && raw.trim_end_matches('\n').ends_with('\\') => {
            Some(Hazard {
                mark: "\\",
                effect: "take the next line for part of this comment",
                help: "remove the backslash at its end",
            })
        }
        FragmentKind::BlockComment if client == Client::SparkSql && fragment.span.end as usize == text.len() => {
            Some(Hazard {
                mark: "*/",
                effect: "drop the last statement, as the text ends in a comment",
                help: "put a `;` after the comment",
            })
        }
        FragmentKind::LineComment if client != Client::Hive => None,
        FragmentKind::LineComment if starts_line && delivery != Delivery::Argument(client) => None,
        FragmentKind::LineComment | FragmentKind::BlockComment => {
            if raw.contains(';') && client != Client::SparkSql {
                Some(Hazard {
                    mark: ";",
                    effect: "end the statement here, though this is a comment",
                    help: "take the `;` out of the comment",
                })
            } else if let Some(quote) = odd_quote {
                Some(Hazard { mark: quote, effect: lose_place, help: "take the quote out of the comment" })
            } else {
                let has_dashes = fragment.kind == FragmentKind::BlockComment && raw.contains("--");
                has_dashes.then_some(Hazard {
                    mark: "--",
                    effect: "drop the rest of this line",
                    help: "put the `*/` on a line of its own",
                })
            }
        }
        FragmentKind::Text if let Some(quote) = odd_quote.filter(|_| client == Client::Hive) => {
            Some(Hazard { mark: quote, effect: lose_place, help: "put a backslash before this quote" })
        }
        FragmentKind::Text if raw.ends_with("\\'") || raw.ends_with("\\\"") => Some(Hazard {
            mark: "\\",
            effect: "not see where this string ends",
            help: "write the backslash as `\\u005C`",
        }),
        FragmentKind::Text if raw.contains('\n') => Some(Hazard {
            mark: "\n",
            effect: "change the lines of this string",
            help: "write it on one line, with `\\n` for each line break",
        }),
        _ => None,
    }
}
