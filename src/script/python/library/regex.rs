//! `re`, for the expressions that mean the same to our library.

use regex_lite::Regex;

use crate::script::python::Interpreter;
use crate::script::python::heap::{ObjectKind, text_in};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::Value;
use crate::script::text::{Char, Text};

pub const TABLE: &[Row] = &[
    ("re.I= re.IGNORECASE=", "", |_, _| Ok(Value::Int(2))),
    ("re.M= re.MULTILINE=", "", |_, _| Ok(Value::Int(8))),
    ("re.S= re.DOTALL=", "", |_, _| Ok(Value::Int(16))),
    ("re.compile", "pattern flags?", |python, given| {
        Ok(python.new_handle("Pattern", [("pattern", given[0].clone()), ("flags", given[1].clone())], given.location))
    }),
    ("re.sub Pattern.sub", "pattern repl string count? flags?", substitute),
    (
        "re.match re.fullmatch re.search Pattern.match Pattern.fullmatch Pattern.search",
        "pattern string * flags?",
        search,
    ),
    ("re.findall Pattern.findall", "pattern string * flags?", |python, given| {
        let (regex, seen) = prepared(python, given, 1, 2, ("", ""))?;
        let item = |(_, groups): (_, Vec<Option<Text>>)| {
            let mut texts = groups.into_iter().map(|group| Value::Text(group.unwrap_or_default())).collect::<Vec<_>>();
            if texts.len() > 2 { Value::tuple(texts.split_off(1)) } else { texts.pop().unwrap_or_default() }
        };
        let items = given.text(1)?.matches(&seen, &regex).map(item).collect();
        (!given.text(1)?.has_unknown() && !regex.is_match(""))
            .then(|| python.new_list(items, given.location))
            .modelled()
    }),
    ("re.split Pattern.split", "pattern string * flags?", |python, given| {
        let (regex, seen) = prepared(python, given, 1, 2, ("", ""))?;
        let text = given.text(1)?;
        if regex.captures_len() != 1 || regex.is_match("") {
            return Err(Stop::NotModelled);
        }
        let mut pieces = Vec::new();
        let mut done = 0;
        for (range, _) in text.matches(&seen, &regex) {
            pieces.push(text[done..range.start].into());
            done = range.end;
        }
        pieces.push(text[done..].into());
        Ok(python.pieces(pieces, given.location))
    }),
    ("Match.group Match.__getitem__", "self group?", |python, given| {
        given.int_or(1, 0).and_then(|number| {
            Ok(python.item(&python.field(given.id(0)?, "groups"), &Value::Int(number), given.location)?)
        })
    }),
    ("Match.groups", "self", |python, given| match python.field(given.id(0)?, "groups") {
        Value::Tuple(groups) => Ok(Value::tuple(groups[1..].iter().cloned())),
        _ => Err(Stop::NotModelled),
    }),
];

/// The expression with something around it, and the text at argument `at` as it sees that.
fn prepared(
    python: &mut Interpreter<'_, '_>,
    given: &Given,
    at: usize,
    flags_at: usize,
    around: (&str, &str),
) -> Answer<(Regex, String)> {
    let (pattern, flags) = match python.as_kind(&given[0], ObjectKind::Library("Pattern")) {
        Some(compiled) => (python.field(compiled, "pattern"), python.field(compiled, "flags")),
        None => (given[0].clone(), given[flags_at].clone()),
    };
    let pattern = pattern.known().modelled()?;
    let text = given.text(at)?;
    let Value::Int(flags) = (if flags == Value::Absent { Value::Int(0) } else { flags }) else {
        return Err(Stop::NotModelled);
    };
    let letters: String = [(2, 'i'), (8, 'm'), (16, 's')]
        .into_iter()
        .filter(|(bit, _)| flags & bit != 0)
        .map(|(_, letter)| letter)
        .collect();
    // To Python a letter of any script is part of a word, and `$` also matches before a last line break.
    let is_ascii = text.iter().all(|it| it.value.is_ascii() || crate::script::text::is_hole(it.value));
    let differs = !is_ascii && ["\\w", "\\W", "\\b", "\\B"].iter().any(|class| pattern.contains(class))
        || pattern.replace("\\$", "").contains('$')
            && flags & 8 == 0
            && text.last().is_some_and(|last| last.value == '\n');
    python.reader.budget.copy((text.len() + 100) * 50);
    let source = format!("{}(?{letters}:{pattern}){}", around.0, around.1);
    let regex = Regex::new(&source).ok().filter(|_| !differs && flags & !26 == 0).modelled()?;
    let seen = python.reader.holes.for_regex(text, &regex).modelled()?;
    Ok((regex, seen))
}

fn new_match(python: &mut Interpreter<'_, '_>, groups: &[Option<Text>], given: &Given) -> Value {
    python.new_handle(
        "Match",
        [("groups", Value::tuple(groups.iter().map(|group| group.clone().map_or(Value::None, Value::Text))))],
        given.location,
    )
}

fn search(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let around =
        (if given.name() == "search" { "" } else { "\\A" }, if given.name() == "fullmatch" { "\\z" } else { "" });
    let (regex, seen) = prepared(python, given, 1, 2, around)?;
    let text = given.text(1)?;
    if text.has_unknown() {
        return Err(Stop::NotModelled);
    }
    Ok(text.matches(&seen, &regex).next().map_or(Value::None, |(_, groups)| new_match(python, &groups, given)))
}

fn substitute(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let (regex, seen) = prepared(python, given, 2, 4, ("", ""))?;
    let text = given.text(2)?;
    let most = usize::try_from(given.int_or(3, 0)?).ok().filter(|most| *most > 0).unwrap_or(usize::MAX);
    if regex.is_match("") {
        return Err(Stop::NotModelled);
    }
    let replaced = text.with_matches_replaced(&seen, &regex, most, |groups| match &given[1] {
        Value::Text(template) => filled(template, groups),
        function => {
            let found = new_match(python, groups, given);
            python.call(function, Arguments::of([found], given.location)).ok().map(text_in)
        }
    });
    replaced.filter(|replaced| !text.has_unknown() || replaced.has_unknown()).map(Value::Text).modelled()
}

/// A replacement with `\1` filled in.
fn filled(template: &Text, groups: &[Option<Text>]) -> Option<Text> {
    let mut text = Text::default();
    let mut characters = template.iter().peekable();
    while let Some(character) = characters.next() {
        if character.value != '\\' {
            text.push(&[*character]);
            continue;
        }
        let next = *characters.next()?;
        match next.value {
            '1'..='9' if characters.peek().is_none_or(|after| !after.value.is_ascii_digit()) => {
                text.push(&groups.get(next.value.to_digit(10)? as usize)?.clone().unwrap_or_default());
            }
            'n' => text.push(&[Char { value: '\n', ..next }]),
            '\\' => text.push(&[next]),
            _ => return None,
        }
    }
    Some(text)
}
