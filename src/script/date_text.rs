//! Writes times into texts as holes, and reads them back. So `date +%F` stays a function of the run day.

use jiff::civil::{Date, DateTime};

use super::holes::{Digit, Hole, Holes};
use super::text::{Char, DIGITS, Location, Text, UNKNOWN, is_hole};
use super::time::Time;
use crate::model::{DateStep, Grain};

fn epoch(time: DateTime) -> i64 {
    time.duration_since(Date::constant(1970, 1, 1).into()).as_secs()
}

impl Holes {
    /// The text in one run. Returns `None` where it holds more than dates.
    pub fn example(&self, text: &Text) -> Option<String> {
        self.in_run(text, Date::constant(2026, 11, 24).into())
    }

    fn in_run(&self, text: &Text, run: DateTime) -> Option<String> {
        let mut filled = String::new();
        for character in text.iter().map(|character| character.value) {
            match self.get(character) {
                Some(Hole::Digit(digit)) if digit.date.format.contains('-') => filled += &digit.date.render(run),
                Some(Hole::Digit(digit)) => filled.push(digit.date.render(run).chars().nth(digit.index.into())?),
                Some(Hole::Epoch(time)) => filled += &epoch(time.in_run(run)).to_string(),
                _ => filled.push(Some(character).filter(|character| !is_hole(*character))?),
            }
        }
        Some(filled)
    }

    /// Writes a time by strftime's directives.
    pub fn format(&mut self, time: Time, format: &str, location: Location) -> Text {
        let format = format.replace("%F", "%Y-%m-%d").replace("%T", "%H:%M:%S").replace("%X", "%H:%M:%S");
        let mut text = String::new();
        let mut rest = format.as_str();
        while let Some((before, after)) = rest.split_once('%') {
            let length =
                after.find(|c: char| !"-_0".contains(c)).map_or(after.len(), |at| after.ceil_char_boundary(at + 1));
            text += before;
            text += &self.directive(time, &after[..length]);
            rest = &after[length..];
        }
        Text::at(&(text + rest), location)
    }

    fn directive(&mut self, time: Time, directive: &str) -> String {
        let format = format!("%{directive}");
        let (date, is_clock) = match time {
            _ if directive == "%" => return "%".into(),
            _ if matches!(directive, "N" | "f") => return DIGITS.into(),
            Time::Fixed(time) if directive == "s" => return epoch(time).to_string(),
            Time::Fixed(time) => return jiff::fmt::strtime::format(&format, time).unwrap_or(UNKNOWN.into()),
            Time::OfRun { date, is_clock } => (date.with_format(&format), is_clock),
        };
        let is_now = time.is_moment();
        match directive {
            "s" => self.add(Hole::Epoch(time)).into(),
            "M" | "S" if is_now => DIGITS.into(),
            "H" | "-H" if is_now && self.grain == Grain::Day => DIGITS.into(),
            "M" | "S" => "00".into(),
            "w" | "U" | "W" | "I" => DIGITS.into(),
            _ if !date.has_valid_format() => UNKNOWN.into(),
            _ => {
                let width = if directive.starts_with('-') { 1 } else { date.shape().len() as u8 };
                (0..width).map(|index| self.add(Hole::Digit(Digit { date, index, is_clock }))).collect()
            }
        }
    }

    /// Returns a field that has no leading zero as one that has.
    pub fn padded(&mut self, field: Digit, location: Location) -> Text {
        let time = Time::OfRun { date: field.date, is_clock: field.is_clock };
        self.format(time, &field.date.format.replace('-', ""), location)
    }

    /// The whole field of a date with which the text starts, and its length.
    pub fn field(&self, text: &[Char]) -> Option<(Digit, usize)> {
        let first = self.digit(text.first()?.value)?;
        let width = if first.date.format.contains('-') { 1 } else { first.date.shape().len() };
        let start = if first.index == 2 && first.date.format == "%Y" { 2 } else { 0 };
        let is_whole = (start..width).all(|index| {
            text.get(index - start).and_then(|character| self.digit(character.value))
                == Some(Digit { index: index as u8, ..first })
        });
        let date = if start > 0 { first.date.with_format("%y") } else { first.date };
        is_whole.then_some((Digit { date, ..first }, width - start))
    }

    /// Reads a year, and then as many as there are of a month, a day, an hour, a minute and a second.
    pub fn time_of(&self, text: &[Char]) -> Option<Time> {
        let mut fields = Vec::new();
        let mut numbers = Vec::new();
        let mut at = 0;
        while at < text.len() {
            let width = if fields.len() + numbers.len() == 0 { 4 } else { 2 };
            let digits: String = text[at..]
                .iter()
                .map(|character| character.value)
                .take(width)
                .take_while(char::is_ascii_digit)
                .collect();
            if let Some((field, length)) = self.field(&text[at..]).filter(|_| numbers.is_empty()) {
                fields.push(field);
                at += length;
            } else if !digits.is_empty() {
                numbers.push(digits.parse::<i16>().ok()?);
                at += digits.len();
            } else {
                if !"-/.:_ T".contains(text[at].value) {
                    return None;
                }
                at += 1;
            }
        }
        let number =
            |index: usize, otherwise: i16| numbers.get(index.wrapping_sub(fields.len())).copied().unwrap_or(otherwise);
        let Some(finest) = fields.last() else {
            let [month, day, hour, minute, second] =
                [(1, 1), (2, 1), (3, 0), (4, 0), (5, 0)].map(|(index, otherwise)| number(index, otherwise) as i8);
            return DateTime::new(*numbers.first()?, month, day, hour, minute, second, 0).ok().map(Time::Fixed);
        };
        let fits = |(field, letter): (&Digit, char)| {
            field.date.format.ends_with(letter) && finest.date.with_format(&field.date.format) == field.date
        };
        if fields.len() > 4 || !fields.iter().zip("YmdH".chars()).all(fits) || (number(4, 0), number(5, 0)) != (0, 0) {
            return None;
        }
        let start =
            [DateStep::StartOfYear, DateStep::StartOfMonth, DateStep::StartOfDay].get(fields.len() - 1).copied();
        let steps =
            [DateStep::Months(number(1, 1) - 1), DateStep::Days(number(2, 1) - 1), DateStep::Hours(number(3, 0))];
        let time = Time::OfRun { date: finest.date, is_clock: finest.is_clock };
        Some(start.into_iter().chain(steps).fold(time, Time::then))
    }

    /// Reads seconds since 1970, as a number or as a hole.
    pub fn time_of_epoch(&self, text: &Text) -> Option<Time> {
        match text.first().and_then(|first| self.get(first.value)) {
            Some(Hole::Epoch(time)) if text.len() == 1 => Some(*time),
            _ => Time::Fixed(Date::constant(1970, 1, 1).into()).plus_seconds(text.known()?.parse().ok()?),
        }
    }
}
