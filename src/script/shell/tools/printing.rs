//! Tools that print what their arguments say.

use super::{Run, as_lines};
use crate::script::flow::MAX_TURNS;
use crate::script::format::{Specification, percent_format};
use crate::script::holes::Hole;
use crate::script::text::{Char, Text, UNKNOWN, WORD};
use crate::script::words::{is_among, is_option, option};

pub fn echo(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let is_flag = |word: &&Text| is_option(word) && word[1..].iter().all(|letter| "neE".contains(letter.value));
    let flags: Vec<&Text> = run.words.iter().take_while(is_flag).collect();
    let has_flag = |flag: char| flags.iter().any(|word| word.has(flag));
    let mut text = Text::joined(&run.words[flags.len()..], &Text::from(" "));
    let holes = &mut run.shell.reader.holes;
    if has_flag('e') && holes.may_hold(&text, &|character| character == '\\') {
        text = holes.map(&text, &mut |_, text| unescaped(text, EscapedQuotes::Kept));
    }
    Some(if has_flag('n') { text } else { text.and("\n") })
}

pub fn printf(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let (target, words) = match run.words {
        [flag, name, rest @ ..] if flag.is("-v") => (Some(name), rest),
        all => (None, all),
    };
    let (format, values) = words.strip_prefix(&[Text::from("--")]).unwrap_or(words).split_first()?;
    let holes = &mut run.shell.reader.holes;
    let text = holes.map(format, &mut |holes, format| {
        let format = unescaped(format, EscapedQuotes::Resolved);
        let mut values = values.iter();
        let mut text = Text::default();
        loop {
            let left = values.len();
            let filled = percent_format(&format, &mut |_, specification: &Specification| {
                let value = values.next().cloned().unwrap_or_default();
                Some(holes.map(&value, &mut |holes, value| {
                    let printed = match specification.kind {
                        's' => specification.of_text(holes, value),
                        'b' => specification.of_text(holes, &unescaped(value, EscapedQuotes::Kept)),
                        // A number with a leading zero would be taken as octal.
                        'd' | 'i' if value.len() < 2 || value.after("0").is_none() => {
                            let number = if value.is_empty() { Some(0) } else { value.number() };
                            number
                                .and_then(|number| specification.of_number(number))
                                .or(Some(Text::hole(WORD, value.location())))
                        }
                        _ => None,
                    };
                    printed.unwrap_or_else(|| holes.lost(value))
                }))
            });
            text.push(&filled.unwrap_or_else(|| holes.lost(&format)));
            if values.len() == 0 || values.len() == left {
                return text;
            }
        }
    });
    let Some(name) = target else { return Some(text) };
    run.shell.assign_to(name, text);
    Some(Text::default())
}

/// What a backslash before a quote does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EscapedQuotes {
    /// It is dropped, as in `$'…'` and in a format.
    Resolved,
    Kept,
}

/// Replaces each escape by the character that it stands for.
pub fn unescaped(text: &Text, quotes: EscapedQuotes) -> Text {
    let mut characters = text.iter().copied().peekable();
    let mut plain = Vec::new();
    while let Some(first) = characters.next() {
        let value = match characters.peek().map(|next| next.value).filter(|_| first.value == '\\') {
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r') => '\r',
            Some('e' | 'E') => '\u{1b}',
            Some('\\') => '\\',
            Some(quote @ ('\'' | '"')) if quotes == EscapedQuotes::Resolved => quote,
            Some('0'..='7' | 'x' | 'u' | 'U' | 'c' | 'a' | 'b' | 'f' | 'v') => UNKNOWN,
            _ => {
                plain.push(first);
                continue;
            }
        };
        plain.extend(characters.next().map(|next| Char { value, ..next }));
    }
    plain.into_iter().collect()
}

pub fn seq(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let is_padded = run.words.first()?.is("-w");
    let words = &run.words[usize::from(is_padded)..];
    let (first, step, last) = match words.iter().map(Text::number).collect::<Option<Vec<i64>>>()?[..] {
        [last] => (1, 1, last),
        [first, last] => (first, 1, last),
        [first, step, last] => (first, step, last),
        _ => return None,
    };
    let count = if step.signum() * last.checked_sub(first)?.signum() < 0 {
        0
    } else {
        last.checked_sub(first)?.checked_div(step)?.checked_add(1)?
    };
    let width = if is_padded { words.first()?.len().max(words.last()?.len()) } else { 0 };
    let line = |index: i64| Text::at(&format!("{:0width$}", first + index * step), run.location);
    (count <= MAX_TURNS as i64).then(|| as_lines((0..count).map(line)))
}

/// Models the arithmetic of `expr`.
pub fn expr(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let operand = |word: &Text| match word.number() {
        Some(number) => Some(Text::from(&*number.to_string())),
        None if is_among(&word.to_string(), "+ - * / % ( )") => Some(word.clone()),
        None => matches!(&word[..], [only] if matches!(run.shell.reader.holes.get(only.value), Some(Hole::Epoch(_))))
            .then(|| word.clone()),
    };
    let is_arithmetic = run.words.len() >= 3
        && run.words.iter().skip(1).step_by(2).all(|word| is_among(&word.to_string(), "+ - * / %"));
    let value = match run.words.iter().map(operand).collect::<Option<Vec<Text>>>().filter(|words| words.len() >= 3) {
        Some(words) => run.shell.calculate(&Text::joined(&words, &Text::from(" "))),
        None if is_arithmetic => Text::hole(WORD, run.location),
        None => return None,
    };
    run.shell.set_status(value.number().map(|value| value != 0));
    Some(value.placed(run.location).and("\n"))
}

/// Models `getopt` as it is used with `eval set --`: it prints each option by itself, and every value in quotes.
pub fn getopt(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let (own, given) = run.words.split_at(run.words.iter().position(|word| word.is("--"))?);
    let letters = option(own, &["-o", "--options"])?.known()?;
    let names = option(own, &["-l", "--long", "--longoptions"]).unwrap_or_default().known()?;
    let quoted = |word: &Text| (!word.has('\'') && !word.has_unknown()).then(|| Text::from("'").plus(word).and("'"));
    let mut options = Vec::new();
    let mut others = Vec::new();
    let mut words = given[1..].iter();
    while let Some(word) = words.next() {
        if !is_option(word) {
            others.push(quoted(word)?);
            continue;
        }
        let (flag, joined) = word.split_at_first('=').map_or((word.clone(), None), |(flag, value)| (flag, Some(value)));
        let name = flag.known()?.trim_start_matches('-').to_owned();
        let specification = match flag.after("--") {
            Some(_) => names.split(',').find(|known| known.trim_end_matches(':') == name)?,
            None => letters.get(letters.find(&name).filter(|_| name.len() == 1)?..)?,
        };
        options.push(flag);
        match specification.get(name.len()..)? {
            rest if rest.starts_with("::") => return None,
            rest if rest.starts_with(':') => options.push(quoted(&joined.or_else(|| words.next().cloned())?)?),
            _ => {}
        }
    }
    Some(Text::joined(&[options, vec![Text::from("--")], others].concat(), &Text::from(" ")).and("\n"))
}
