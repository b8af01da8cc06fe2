//! What may be shown of a file.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::{MASK, merged, slots_in_command, slots_in_sql};
use crate::model::{Place, SourceFile, Span};
use crate::settings::SETTINGS_FILE;

/// How a program spells a value within SQL: `$day`, `${day}`, `{day}`, `%s`, or a backslash before a character.
const REFERENCES: &str = r"(?:\$\{\w+\}|\$\w+|\{[\w.]*\}|%(?:\(\w+\))?[sd]|\\)+";
static REFERENCES_AT_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("^{REFERENCES}")).expect("it is constant"));
static REFERENCES_AT_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("{REFERENCES}$")).expect("it is constant"));
/// What gives the settings their shape. Their values may be secrets.
static KEYS_AND_BRACES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)(?:^ *|\{ *|, +)(?:[\w.*-]+|"[\w.*-]+"):(?: |$)| \}+$"#).expect("it is constant")
});
/// How far before a piece of SQL a reference is looked for.
const MAX_REFERENCE_BYTES: usize = 80;

/// A run of bytes that get the same treatment, with its offset in the file and in the text that is shown.
#[derive(Clone, Copy)]
struct Segment {
    in_file: usize,
    in_text: usize,
    treatment: Treatment,
}

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Keep,
    LeaveOut,
    Mask,
}

/// A file with `***` for each secret, and `…` for each segment of a line that is left out. Lines keep their numbers.
pub struct Shown {
    pub text: String,
    segments: Vec<Segment>,
}

impl Shown {
    /// `copies` are one file as several scripts have read it. `about` are the places of findings in it.
    pub fn of(copies: &[&SourceFile], about: &[Span]) -> Self {
        let Some(first) = copies.first() else { return Self { text: String::new(), segments: Vec::new() } };
        let text = &first.text;
        let mut treatments = vec![Treatment::LeaveOut; text.len()];
        if copies.iter().any(|file| file.is_sql) {
            treatments.fill(Treatment::Keep);
        } else if !about.is_empty() {
            if first.path == SETTINGS_FILE {
                for key in KEYS_AND_BRACES.find_iter(text) {
                    treatments[key.range()].fill(Treatment::Keep);
                }
            }
            for span in about {
                treatments[span.range()].fill(Treatment::Keep);
            }
            for secret in secrets_in_other_text(first) {
                mask(&mut treatments[secret.clone()]);
            }
        }
        for span in copies.iter().flat_map(|file| &file.handed_on) {
            treatments[with_references(text, span.range())].fill(Treatment::Keep);
        }
        for secret in copies.iter().flat_map(|file| known_secrets(file)) {
            mask(&mut treatments[secret]);
        }
        Self::treated(text, &treatments)
    }

    fn treated(text: &str, treatments: &[Treatment]) -> Self {
        let mut shown = Self { text: String::with_capacity(text.len()), segments: Vec::new() };
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            let content = line.trim_end_matches('\n');
            let segments = treatments[start..start + content.len()].chunk_by(|a, b| a == b);
            for segment in segments {
                let raw = &text[start..start + segment.len()];
                shown.segments.push(Segment { in_file: start, in_text: shown.text.len(), treatment: segment[0] });
                match segment[0] {
                    Treatment::Keep => shown.text += raw,
                    Treatment::Mask => shown.text += MASK,
                    Treatment::LeaveOut => shown.text += &left_out(raw),
                }
                start += segment.len();
            }
            if line.ends_with('\n') {
                shown.segments.push(Segment { in_file: start, in_text: shown.text.len(), treatment: Treatment::Keep });
                shown.text.push('\n');
                start += 1;
            }
        }
        shown.segments.push(Segment { in_file: start, in_text: shown.text.len(), treatment: Treatment::Keep });
        shown
    }

    /// Where a span of the file stands in `text`.
    pub fn moved(&self, span: Span) -> Span {
        let moved = |offset: usize, is_end: bool| {
            let index = self.segments.partition_point(|segment| segment.in_file <= offset) - 1;
            match self.segments[index] {
                Segment { in_file: raw, in_text: shown, treatment: Treatment::Keep } => shown + offset - raw,
                Segment { in_file: raw, .. } if is_end && offset > raw => self.segments[index + 1].in_text,
                Segment { in_text: shown, .. } => shown,
            }
        };
        Span::new(moved(span.start as usize, false), moved(span.end as usize, true))
    }
}

fn mask(treatments: &mut [Treatment]) {
    for treatment in treatments.iter_mut().filter(|treatment| **treatment == Treatment::Keep) {
        *treatment = Treatment::Mask;
    }
}

/// White space around the text stays, so that a line keeps its indentation.
fn left_out(raw: &str) -> String {
    match raw.trim() {
        "" => raw.to_owned(),
        inside => raw.replacen(inside, "…", 1),
    }
}

/// A reference beside a piece of SQL belongs to that SQL, which could not be understood without it.
fn with_references(text: &str, sql: Range<usize>) -> Range<usize> {
    let before = &text[text.ceil_char_boundary(sql.start.saturating_sub(MAX_REFERENCE_BYTES))..sql.start];
    let length = |found: Option<regex_lite::Match<'_>>| found.map_or(0, |found| found.len());
    sql.start - length(REFERENCES_AT_END.find(before))..sql.end + length(REFERENCES_AT_START.find(&text[sql.end..]))
}

/// Returns the secrets that following a script has found, and for SQL, those of its own slots.
fn known_secrets(file: &SourceFile) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = file.secrets.iter().map(|span| span.range()).collect();
    if file.is_sql {
        secrets.extend(file.secrets_in_slots.get_or_init(|| slots_in_sql(&file.text).secrets(&file.text)).clone());
    }
    secrets
}

/// What looks like a secret in a file that is not SQL, outside the SQL that it hands on.
fn secrets_in_other_text(file: &SourceFile) -> &[Range<usize>] {
    file.secrets_in_slots.get_or_init(|| {
        let mut secrets = slots_in_command(&file.text).secrets(&file.text);
        secrets.retain(|secret| !file.handed_on.iter().any(|sql| sql.range().contains(&secret.start)));
        secrets
    })
}

fn all_secrets(file: &SourceFile) -> Vec<Range<usize>> {
    let mut secrets = known_secrets(file);
    if !file.is_sql {
        secrets.extend_from_slice(secrets_in_other_text(file));
    }
    merged(secrets)
}

pub fn holds_secret(file: &SourceFile) -> bool {
    !all_secrets(file).is_empty()
}

/// A message about a place may quote what stands there. This masks the quotations that come from a secret.
pub fn without_secrets(message: &str, place: &Place) -> String {
    let mut message = message.to_owned();
    if place.span == Span::default() {
        return message;
    }
    let is_touched =
        |secret: &Range<usize>| secret.start <= place.span.end as usize && place.span.start as usize <= secret.end;
    for secret in all_secrets(&place.file).into_iter().filter(is_touched) {
        let secret = &place.file.text[secret];
        let mask_quotation = |(index, part): (usize, &str)| {
            let quoted = part.trim_matches(['\'', '"', '…']);
            match index % 2 == 1 {
                true if !quoted.is_empty() && secret.contains(quoted) => MASK.to_owned(),
                // A very short secret would be found in the message's own words.
                is_quoted if is_quoted || secret.len() > 5 => part.replace(secret, MASK),
                _ => part.to_owned(),
            }
        };
        message = message.split('`').enumerate().map(mask_quotation).collect::<Vec<_>>().join("`");
    }
    message
}
