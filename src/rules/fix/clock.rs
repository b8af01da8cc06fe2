//! Replaces the wall clock with the run's own date.
//!
//! Each expression keeps its type, and on the run day its value: `current_date` becomes a DATE literal, and never a
//! string, which `unix_timestamp` would turn into NULL. A script is fixed whole or not at all, since half a fix would
//! stamp one day's rows with another day.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::compile::Script;
use crate::model::{Cadence, ClockTime, Dialect, Place, Span, built_in_variables};
use crate::rules::Context;
use crate::rules::wall_clock_date::{Choice, clock_choices};
use crate::script::Form;
use crate::sql::{self, FragmentKind};

/// This matches today's date, as a date or as text, and any call around it that may make it yesterday's.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"current_date\b(?: *\( *\))?";
    let text = r"from_unixtime\( *unix_timestamp\( *\) *, *(?-i:'yyyy-MM-dd') *\)";
    let yesterday = format!(r"date_sub\( *(?:{date}|{text}) *, *1 *\)|date_add\( *(?:{date}|{text}) *, *-1 *\)");
    Regex::new(&format!(r"(?i)\b(?:(?<yesterday>{yesterday})|(?<date>{date})|{text})")).expect("it is constant")
});
/// Statements that change what the clock or our variables mean.
static CHANGES_MEANING: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(?:\w+:)?(?:ds|run_date) *=|time +zone|\S*time\.?zone|\S*variable\.substitute";
    Regex::new(&format!(r"(?i)\breset\b|\bset\s+(?:{names})")).expect("it is constant")
});
const NEXT_MIDNIGHT: ClockTime = ClockTime(24 * 60);

pub(super) fn edits(context: &Context<'_>) -> Vec<(Place, String)> {
    // Another scheduler would not give the script `${ds}`.
    if !context.project.settings.compare.raw.is_empty() {
        return Vec::new();
    }
    let choices = clock_choices(context);
    let by_script = choices.chunk_by(|a, b| std::ptr::eq(a.script, b.script));
    by_script.filter(|choices| takes_our_dates(context, choices[0].script)).flat_map(of_script).flatten().collect()
}

/// Returns whether every run of the script gets the usual `${ds}` and `${run_date}`, and is meant to take place on its run day.
fn takes_our_dates(&Context { project, scripts, .. }: &Context<'_>, script: &Script) -> bool {
    let settings = &script.spec.settings;
    let launch = script.launch(project);
    let usual = built_in_variables(Cadence::Daily);
    let mut instances = scripts.all.iter().filter(|other| other.path() == script.path());
    let is_run_by_another =
        scripts.all.iter().flat_map(|other| &other.side_effects.files).any(|file| file.path == script.path());
    script.source.form == Form::Sql
        && !settings.allow.contains("wall-clock-date")
        && instances.all(|instance| usual.iter().all(|(name, value)| instance.spec.variables.get(name) == Some(value)))
        && settings.command.as_ref().unwrap_or(&launch.command).contains("{vars}")
        && !launch.options.iter().any(|option| option.to_lowercase().contains("timezone"))
        && [settings.not_before, settings.deadline].iter().flatten().all(|time| *time < NEXT_MIDNIGHT)
        && !is_run_by_another
        && !CHANGES_MEANING.is_match(&script.code().collect::<String>())
}

fn of_script(choices: &[Choice<'_>]) -> Option<Vec<(Place, String)>> {
    let script = choices[0].script;
    let file = &script.source.file;
    let text = &script.source.file.text;
    if choices.iter().any(|choice| choice.is_write) {
        return None;
    }
    let filters: Vec<Place> = choices.iter().map(|choice| Some(script.place(choice.span?))).collect::<Option<_>>()?;
    let code = code_ranges(text);
    let mut edits = Vec::new();
    let mut fixed_filters = BTreeSet::new();
    for found in CLOCK.captures_iter(text) {
        let whole = found.get(0)?;
        let before = text[..whole.start()].trim_end();
        let is_outlasting = code.iter().find(|(span, _)| span.range().contains(&whole.start())).map(|(_, it)| *it);
        // The match may stand in a comment or a string, or be a table's column. And `dt <= current_date` takes all that
        // there is.
        if is_outlasting.is_none() || before.ends_with('.') || before.trim_end_matches('=').ends_with('<') {
            continue;
        }
        let filter =
            filters.iter().find(|filter| filter.path() == file.path && filter.span.range().contains(&whole.start()))?;
        if is_outlasting == Some(true) {
            return None;
        }
        fixed_filters.insert(filter.span);
        let replacement = match (found.name("yesterday"), found.name("date"), script.unit.context.dialect) {
            (Some(_), _, Dialect::Spark) => "DATE '${ds}'",
            // Hive's `date_sub` gives a string up to 2.0 and a date after that, so the call stays.
            (Some(_), _, Dialect::Hive) => "date_sub('${run_date}', 1)",
            (None, Some(_), _) => "DATE '${run_date}'",
            (None, None, _) => "'${run_date}'",
        };
        edits.push((Place::new(file, Span::new(whole.start(), whole.end())), replacement.to_owned()));
    }
    filters.iter().all(|filter| fixed_filters.contains(&filter.span)).then_some(edits)
}

/// The segments of code, each with whether its statement defines something that outlasts the script. A view asks the
/// clock whenever it is read, and with a date in its place would stay at the day on which it was made.
fn code_ranges(text: &str) -> Vec<(Span, bool)> {
    let mut statements = sql::words_of_statements(text).map(|words| {
        let has = |wanted: &str| words.iter().take(6).any(|word| word == wanted);
        let defines = (has("create") || has("alter")) && (has("view") || has("function") || has("macro"));
        defines && !has("temporary") && !has("temp")
    });
    let mut is_outlasting = statements.next().unwrap_or_default();
    let mut code = Vec::new();
    for fragment in sql::fragments(text, 0) {
        match fragment.kind {
            FragmentKind::Code => code.push((fragment.span, is_outlasting)),
            FragmentKind::Semicolon => is_outlasting = statements.next().unwrap_or_default(),
            _ => {}
        }
    }
    code
}
