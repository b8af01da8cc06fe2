//! What a variable that nothing defines most likely stands for.

use std::collections::{BTreeMap, BTreeSet};

use crate::compile::Script;
use crate::model::{DateName, Name, join};
use crate::report::json_line as quoted;
use crate::secret::{is_secret_value, slots_in_sql};
use crate::sql::ParseFindingKind;

const MAX_NAMED: usize = 8;

pub fn undefined(script: &Script) -> impl Iterator<Item = &str> {
    let parse_findings = script.outline.parse_findings.iter().filter(|finding| {
        matches!(finding.kind, ParseFindingKind::UndefinedInCode | ParseFindingKind::UndefinedInString)
    });
    parse_findings.filter_map(|finding| {
        script.text().get(finding.span.range())?.strip_prefix("${")?.strip_suffix('}')?.rsplit(':').next()
    })
}

/// Returns whether the name means the hour of a run's data. `start_hour` is a bound, and does not.
pub fn is_data_hour(name: &str) -> bool {
    DateName::is_hour(name)
        && name.rsplit_once('_').is_none_or(|(prefix, _)| DateName::is_data_day(&format!("{prefix}_date")))
}

/// The value in a comment such as `-- hive -d day=20260301 -f this.sql`.
fn example<'a>(script: &'a Script, name: &str) -> Option<&'a str> {
    let words: Vec<&str> = script.source.file.text.split_whitespace().collect();
    let given = words.windows(2).filter(|pair| {
        matches!(pair[0].trim_start_matches('-'), "d" | "define" | "hivevar" | "hiveconf") && pair[0].starts_with('-')
    });
    let values = given.filter_map(|pair| pair[1].trim_matches(['\'', '"']).strip_prefix(name)?.strip_prefix('='));
    values
        .map(|value| value.trim_matches(['\'', '"', ';']))
        .find(|value| !value.is_empty() && !value.contains(['$', '`']))
}

/// Returns a value for the variable, and the reason for it.
fn guess(name: &str, users: &[&Script]) -> Option<(String, &'static str)> {
    let of_data = |format: &str| format!("{{ days: -1, format: \"{format}\" }}");
    let has_beside = |wanted: DateName| {
        users.iter().all(|script| undefined(script).any(|other| DateName::of(other) == Some(wanted)))
    };
    let example = users.iter().find_map(|script| example(script, name));
    let shape = example.map(|value| value.replace(|c: char| c.is_ascii_digit(), "9"));
    let shapes = [
        ("9999-99-99", "%Y-%m-%d"),
        ("99999999", "%Y%m%d"),
        ("9999/99/99", "%Y/%m/%d"),
        ("9999-99", "%Y-%m"),
        ("999999", "%Y%m"),
    ];
    let is_a_bound =
        ["start", "end", "begin", "from", "last", "next", "pre"].iter().any(|word| name.to_lowercase().contains(word));
    let by_example = shapes
        .iter()
        .find(|(known, _)| shape.as_deref() == Some(known) && example.is_some_and(|value| value.starts_with("20")));
    let is_padded = example.is_none_or(|value| value.len() > 1);
    Some(match DateName::of(name) {
        // In some scripts such a name is a part of a date, and in others a whole one.
        Some(DateName::Day)
            if !has_beside(DateName::Month)
                && users
                    .iter()
                    .any(|script| undefined(script).any(|other| DateName::of(other) == Some(DateName::Month))) =>
        {
            return None;
        }
        _ if is_a_bound
            || by_example.is_some() && !DateName::is_data_day(name) && DateName::of(name) != Some(DateName::Month) =>
        {
            return None;
        }
        _ if let Some((_, format)) = by_example => (of_data(format), "the data day, spelled as in a comment's example"),
        _ if is_data_hour(name) => ("{ hours: -1, format: \"%H\" }".into(), "the data hour"),
        Some(DateName::Year) => (of_data("%Y"), "the year of the data day"),
        Some(DateName::Month) if has_beside(DateName::Year) => {
            (of_data(if is_padded { "%m" } else { "%-m" }), "the month of the data day")
        }
        Some(DateName::Day) if has_beside(DateName::Month) => {
            (of_data(if is_padded { "%d" } else { "%-d" }), "the day of the month")
        }
        _ if DateName::is_data_day(name) => {
            let is_bare = users.iter().any(|script| script.text().replace(' ', "").contains(&format!("=${{{name}}}")));
            (
                of_data(if is_bare || ["nodash", "yyyymmdd"].iter().any(|mark| name.to_lowercase().contains(mark)) {
                    "%Y%m%d"
                } else {
                    "%Y-%m-%d"
                }),
                "the data day",
            )
        }
        None => (quoted(&example?), "from a comment's example"),
        Some(_) => return None,
    })
}

/// The text of `vars`, and notes on it. A schedule has shown that the values of `left_open` cannot be guessed.
pub fn propose<'a>(scripts: impl Iterator<Item = &'a Script>, left_open: &BTreeSet<Name>) -> (String, Vec<String>) {
    let mut users: BTreeMap<&str, Vec<&Script>> = BTreeMap::new();
    for script in scripts {
        for name in undefined(script).collect::<BTreeSet<_>>() {
            users.entry(name).or_default().push(script);
        }
    }
    let mut text = String::new();
    let mut guessed = Vec::new();
    let mut open = Vec::new();
    for (name, users) in &users {
        let is_in_slot = |script: &&Script| slots_in_sql(script.text()).variables(script.text()).contains(name);
        let is_secret = |value: &str| is_secret_value(name, value) || users.iter().any(is_in_slot);
        let guess =
            guess(name, users).filter(|(value, _)| !is_secret(value) && !left_open.contains(&Name::from(*name)));
        text += &match &guess {
            Some((value, reason)) => format!("  {}: {value}  # a guess: {reason}\n", quoted(name)),
            None => format!("  # {}: \"\"  # needs a value; used in {}\n", quoted(name), quoted(&users[0].path())),
        };
        if guess.is_some() { &mut guessed } else { &mut open }.push(*name);
    }
    let note = |(title, names): (&str, Vec<&str>)| {
        let more =
            if names.len() > MAX_NAMED { format!(" and {} more", names.len() - MAX_NAMED) } else { String::new() };
        (!names.is_empty()).then(|| format!("{title}:\n  {}{more}", join(names.iter().take(MAX_NAMED), ", ")))
    };
    let notes = [("Guessed; check them under `vars`", guessed), ("Variables that need a value under `vars`", open)];
    (if text.is_empty() { text } else { format!("vars:\n{text}") }, notes.into_iter().filter_map(note).collect())
}
