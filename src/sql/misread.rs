//! Text that the engine's client would cut into other statements than we do, and that no copy of the script can fix.
//! The DAGs fix the rest, in `airflow/runtime/script.py`.

use super::split::{Fragment, FragmentKind, RawStatement};
use super::{ParseFinding, ParseFindingKind};
use crate::model::{Client, Span};

/// Text that a client would misread.
pub(super) struct Hazard {
    /// The characters that mislead it.
    pub mark: &'static str,
    /// What the client would do, as the end of a sentence.
    pub effect: &'static str,
    pub help: &'static str,
}

pub fn find(text: &str, statement: &RawStatement, is_free_text: bool, client: Client) -> Option<ParseFinding> {
    let finding = |fragment: &Fragment| {
        let raw = &text[fragment.span.range()];
        let Hazard { mark, effect, help } = hazard(raw, fragment, text, is_free_text, client)?;
        let start = fragment.span.start as usize + raw.rfind(mark)?;
        let message = format!("{} would {effect}", client.as_str());
        Some(ParseFinding::new(ParseFindingKind::Misread, Span::new(start, start + mark.len()), message, help))
    };
    statement.fragments.iter().find_map(finding)
}

/// The text at fault, what the client would do, and the remedy.
fn hazard(raw: &str, fragment: &Fragment, text: &str, is_free_text: bool, client: Client) -> Option<Hazard> {
    let first_of = |inside: &str, marks: &[&'static str]| marks.iter().copied().find(|mark| inside.contains(mark));
    let is_escaping = |text: &str| (text.len() - text.trim_end_matches('\\').len()) % 2 == 1;
    let next = text.as_bytes().get(fragment.span.end as usize);
    let lose_place = "not see where this ends, and so run the statements after it as part of this one";
    match fragment.kind {
        FragmentKind::QuotedName => {
            let has_comments = if client == Client::Hive { &[][..] } else { &["--", "/*"][..] };
            let odd_quote = ["'", "\""].into_iter().find(|quote| raw.matches(quote).count() % 2 == 1);
            let mark = odd_quote.or(first_of(raw, &[";", "\\'", "\\\"", "\n--"])).or(first_of(raw, has_comments))?;
            Some(Hazard {
                mark,
                effect: "cut the script in the wrong places, as it does not know backticks",
                help: "choose another name",
            })
        }
        FragmentKind::Code if raw.ends_with('\\') && matches!(next, Some(b';' | b'\'' | b'"' | b'-')) => Some(Hazard {
            mark: "\\",
            effect: lose_place,
            help: "remove the backslash; give a value that holds a `;` under `vars` in sqldag.yml",
        }),
        FragmentKind::Code if is_free_text && client == Client::SparkSql && raw.contains("/*") => Some(Hazard {
            mark: "/*",
            effect: "take this for the start of a comment, and make the rest of the script part of this command",
            help: "put the path of a `dfs` command in quotes; give the value of a SET under `vars` in sqldag.yml",
        }),
        FragmentKind::RawText if is_escaping(&raw[..raw.len() - 1]) => Some(Hazard {
            mark: "\\",
            effect: lose_place,
            help: "write it as a plain string, with each backslash doubled",
        }),
        FragmentKind::RawText | FragmentKind::Text if is_free_text || fragment.kind == FragmentKind::RawText => {
            let other = if raw.ends_with('"') { "'" } else { "\"" };
            if client != Client::SparkSql && raw.replace(&format!("\\{other}"), "").matches(other).count() % 2 == 1 {
                return Some(Hazard { mark: other, effect: lose_place, help: "put a backslash before this quote" });
            }
            let mark = first_of(raw, if client == Client::Beeline { &["\n"] } else { &["\n--"] })?;
            Some(Hazard { mark, effect: "change the lines of this string", help: "write it on one line" })
        }
        FragmentKind::BlockComment if raw.starts_with("/*+") => {
            let mark = first_of(&raw[2..], &[";", "'", "\"", "\n--", "/*"]).filter(|_| client != Client::SparkSql);
            let mark = mark.or(first_of(&raw[2..], &["\n--", "/*"]))?;
            Some(Hazard {
                mark,
                effect: "cut the script in the wrong places because of this hint",
                help: "keep comments and quotes out of it",
            })
        }
        _ => None,
    }
}
