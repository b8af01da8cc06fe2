//! The values that a scheduler puts into a job's texts when it runs.
//!
//! A placeholder is spelled in private-use characters. So it comes whole through quoting and splitting, and is never taken
//! for a variable of the shell's or of the SQL's own.

use serde::{Deserialize, Serialize};

use crate::model::{DateName, DateVariable, Grain};

/// This character stands for the byte 0 of a placeholder's JSON.
const FIRST_BYTE: u32 = 0xF_FE00;
const END: char = '\u{FFF00}';

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Placeholder {
    /// The name is empty for a date that the schedule has not named.
    pub name: String,
    pub value: Value,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Date(DateVariable),
    Text(String),
    /// The schedule's files do not give the value.
    Open,
}

pub enum Part {
    Text(String),
    Placeholder(Placeholder),
}

impl Placeholder {
    pub fn spelled(&self) -> String {
        let bytes = serde_json::to_vec(self).unwrap_or_default();
        bytes.into_iter().filter_map(|byte| char::from_u32(FIRST_BYTE + u32::from(byte))).chain([END]).collect()
    }
}

fn byte_of(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(FIRST_BYTE)?).ok()
}

pub fn date(date: DateVariable) -> String {
    Placeholder { name: String::new(), value: Value::Date(date) }.spelled()
}

/// The time of a run that starts at `minute` past the hour, moved to `time`, in a format of strftime's.
pub fn formatted(mut time: DateVariable, format: &str, minute: i32, grain: Grain) -> String {
    let format = format.replace("%M", &format!("{minute:02}")).replace("%S", "00");
    if !format.contains('%') {
        return format;
    }
    let is_plain = time.months == 0 && time.then.is_empty();
    if grain == Grain::Day
        && !format.contains('H')
        && (is_plain || (0..24).contains(&time.hours) && !time.then.contains("hours"))
    {
        // Whole days say the same, and are what a person would write.
        time.days = time.days.saturating_add(time.hours.div_euclid(24));
        time.hours = 0;
    }
    date(time.with_format(&format))
}

/// Returns a placeholder with no known value. `raw` is its name, or an expression.
pub fn open(raw: &str) -> String {
    let words = raw.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|word| !word.is_empty());
    let name = crate::model::join(words.take(4), "_");
    let name = if name.starts_with(|first: char| !first.is_ascii_digit()) { name } else { format!("value_{name}") };
    Placeholder { name, value: Value::Open }.spelled()
}

/// A value that only the scheduler's launch form gives. It is the data day if its name says so.
pub fn from_launch_form(name: &str) -> String {
    if DateName::is_data_day(name) { date(DateVariable::new(-1, "%Y-%m-%d")) } else { open(name) }
}

pub fn has_any(text: &str) -> bool {
    text.contains(END)
}

/// The date, if the text is one and nothing else.
pub fn as_date(text: &str) -> Option<DateVariable> {
    match parts(text)[..] {
        [Part::Placeholder(Placeholder { value: Value::Date(date), .. })] => Some(date),
        _ => None,
    }
}

/// A year, a month and a day that follow each other are one date.
pub fn parts(text: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut plain = String::new();
    let mut bytes = Vec::new();
    for character in text.chars() {
        if let Some(byte) = byte_of(character) {
            bytes.push(byte);
        } else if character != END {
            plain.push(character);
        } else if let Ok(next) = serde_json::from_slice::<Placeholder>(&std::mem::take(&mut bytes)) {
            let between = std::mem::take(&mut plain);
            if let Some(Part::Placeholder(last)) = parts.last_mut()
                && let Some(whole) = joined(last, &between, &next)
            {
                last.value = Value::Date(whole);
                continue;
            }
            if !between.is_empty() {
                parts.push(Part::Text(between));
            }
            parts.push(Part::Placeholder(next));
        }
    }
    if !plain.is_empty() {
        parts.push(Part::Text(plain));
    }
    parts
}

fn joined(first: &Placeholder, between: &str, second: &Placeholder) -> Option<DateVariable> {
    let (Value::Date(start), Value::Date(end)) = (&first.value, &second.value) else { return None };
    let is_one = first.name.is_empty() && second.name.is_empty() && matches!(between, "" | "-" | "/");
    (is_one && end.with_format(&start.format) == *start)
        .then(|| end.with_format(&format!("{}{between}{}", start.format, end.format)))
}

/// Returns the text with each placeholder replaced by what `spell` makes of it.
pub fn replaced(text: &str, mut spell: impl FnMut(Placeholder) -> String) -> String {
    let spelled = |part: Part| match part {
        Part::Text(text) => text,
        Part::Placeholder(placeholder) => spell(placeholder),
    };
    parts(text).into_iter().map(spelled).collect()
}

/// Returns the text for a message. Values that are plain text are filled in.
pub fn shown(text: &str) -> String {
    replaced(text, |placeholder| match placeholder.value {
        Value::Text(text) => text,
        Value::Date(date) => date.format.to_string(),
        Value::Open => format!("${{{}}}", placeholder.name),
    })
}

/// Quotes a word so that a shell takes it for one, once its placeholders are filled.
pub fn shell_word(word: &str) -> String {
    let sample = replaced(word, |placeholder| match placeholder.value {
        Value::Text(text) => text,
        Value::Date(date) => date.format.to_string(),
        Value::Open => placeholder.name,
    });
    if crate::settings::shell_word(&sample) == sample { word.to_owned() } else { crate::settings::shell_word(word) }
}

pub fn shell_line(words: &[String]) -> String {
    crate::model::join(words.iter().map(|word| shell_word(word)), " ")
}
