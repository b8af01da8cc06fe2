//! The methods of texts.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::script::fork::Outcome;
use crate::script::format::Specification;
use crate::script::python::Interpreter;
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop, identity};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::Value;
use crate::script::text::{Char, Text, is_hole, is_repeat};

pub const TABLE: &[Row] = &[
    ("str.encode str.decode", "self~ encoding? errors?", identity),
    ("str.lower str.upper str.casefold", "self~", recased),
    ("str.capitalize str.title", "self", capitalized),
    ("str.strip str.lstrip str.rstrip", "self chars?", stripped),
    ("str.replace", "self old new~ count?", replaced),
    ("str.removeprefix str.removesuffix", "self part", without_end),
    ("str.startswith str.endswith", "self part", has_end),
    ("str.split str.rsplit", "self sep? maxsplit?", split),
    ("str.splitlines", "self", |python, given| {
        Ok(python.pieces(given.text(0)?.with_plain_line_ends().lines(), given.location))
    }),
    ("str.partition str.rpartition", "self sep", partition),
    ("str.find str.rfind str.index str.count", "self part", search),
    ("str.isdigit str.isnumeric str.isdecimal", "self", is_number),
    ("str.zfill", "self width", |python, given| padded(python, given, "0>")),
    ("str.ljust", "self width", |python, given| padded(python, given, "<")),
    ("str.rjust", "self width", |python, given| padded(python, given, ">")),
    ("str.join", "self items~", joined),
    ("str.format", "self * **", |python, given| formatted(python, given, &given.rest)),
    ("str.format_map", "self mapping~", |python, given| {
        let mut arguments = Arguments::of([], given.location);
        python.spread_named(&given[1], &mut arguments)?;
        formatted(python, given, &arguments)
    }),
    ("textwrap.dedent", "text", dedented),
    ("string.Template", "template~", |python, given| {
        Ok(python.new_handle("Template", [("template", given[0].clone())], given.location))
    }),
    ("Template.substitute Template.safe_substitute", "self mapping~? **", substituted),
];

static TEMPLATE_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})").expect("it is constant"));

impl Interpreter<'_, '_> {
    /// The list of the pieces of a text. One with an unknown part may really be several.
    pub(super) fn pieces(&mut self, pieces: Vec<Text>, location: u32) -> Value {
        let mut is_after_loop = false;
        let mut item = |piece: Text| {
            is_after_loop |= piece.iter().any(|character| is_repeat(character.value));
            if is_after_loop || piece.has_unknown() {
                Value::many(Value::Text(
                    piece.iter().filter(|character| !is_repeat(character.value)).copied().collect(),
                ))
            } else {
                Value::Text(piece)
            }
        };
        let items = pieces.into_iter().map(&mut item).collect();
        self.new_list(items, location)
    }
}

fn recased(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let change = |character: char| {
        if given.name() == "upper" { character.to_uppercase().next() } else { character.to_lowercase().next() }
    };
    Ok(Value::Text(python.reader.holes.translated(given.text(0)?, &change)))
}

fn capitalized(_: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let text = Some(given.text(0)?).filter(|text| !text.has_unknown()).modelled()?;
    let starts_word = |at: usize| at == 0 || given.name() == "title" && !text[at - 1].value.is_alphabetic();
    let change = |(at, character): (usize, &Char)| {
        let value =
            if starts_word(at) { character.value.to_ascii_uppercase() } else { character.value.to_ascii_lowercase() };
        Char { value, ..*character }
    };
    Ok(Value::Text(text.iter().enumerate().map(change).collect()))
}

fn stripped(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let text = given.text(0)?;
    let cut = given.has(1).then(|| given.known(1)).transpose()?;
    let is_cut = |character: char| cut.as_ref().map_or(character.is_whitespace(), |cut| cut.contains(character));
    let start = given.name() != "rstrip";
    let end = given.name() != "lstrip";
    let stripped = text.trim_start(|it| start && is_cut(it)).trim_end(|it| end && is_cut(it));
    let ends = stripped.first().filter(|_| start).into_iter().chain(stripped.last().filter(|_| end));
    let stops_at_date =
        { ends }.any(|character| is_hole(character.value) && python.reader.holes.get(character.value).is_some());
    (!stops_at_date || !('0'..='9').any(is_cut)).then_some(Value::Text(stripped)).modelled()
}

fn replaced(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let text = given.text(0)?;
    let old = given.text(1)?;
    let new = python.text_of(&given[2], given.location)?;
    let most = usize::try_from(given.int_or(3, -1)?).unwrap_or(usize::MAX);
    if old.is_empty() || text.len().saturating_mul(new.len()) >= 1 << 28 {
        return Err(Stop::NotModelled);
    }
    let replaced = python.reader.holes.replaced(text, old, &new, most).modelled()?;
    Ok(Value::Text(python.reader.bounded(replaced)))
}

fn without_end(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let text = given.text(0)?;
    let part = given.text(1)?;
    let holes = &python.reader.holes;
    Ok(Value::Text(match given.name() {
        "removeprefix" if holes.starts_with(text, part).modelled()? => text[part.len()..].into(),
        "removesuffix" if holes.ends_with(text, part).modelled()? => text[..text.len() - part.len()].into(),
        _ => text.clone(),
    }))
}

fn has_end(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let text = given.text(0)?;
    let mut any = Outcome::from(false);
    for part in if let Value::Tuple(parts) = &given[1] { &parts[..] } else { std::slice::from_ref(&given[1]) } {
        let Value::Text(part) = part else { return Err(Stop::NotModelled) };
        any = any.or(&python.reader.holes.test(part, &|holes, part| match given.name() {
            "startswith" => holes.starts_with(text, part),
            _ => holes.ends_with(text, part),
        }));
    }
    Ok(python.truth_value(&any))
}

fn split(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let text = given.text(0)?;
    let most = usize::try_from(given.int_or(2, -1)?).unwrap_or(usize::MAX);
    if !given.has(1) {
        let words: Vec<Text> =
            text.split(|it| it.value.is_whitespace()).filter(|word| !word.is_empty()).map(Text::from).collect();
        return (words.len() <= most).then(|| python.pieces(words, given.location)).modelled();
    }
    let separator = given.text(1)?;
    if separator.is_empty() || !python.reader.holes.is_found_by_its_letters(separator, text) {
        return Err(Stop::NotModelled);
    }
    let mut pieces = text.split_by(separator);
    if pieces.len() - 1 > most {
        if text.has_unknown() {
            return Err(Stop::NotModelled);
        }
        let joined = if given.name() == "split" { most..pieces.len() } else { 0..pieces.len() - most };
        pieces.splice(joined.clone(), [Text::joined(&pieces[joined], separator)]);
    }
    Ok(python.pieces(pieces, given.location))
}

fn partition(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let text = given.text(0)?;
    let separator = given.text(1)?;
    if text.has_unknown() || separator.is_empty() || !python.reader.holes.is_found_by_its_letters(separator, text) {
        return Err(Stop::NotModelled);
    }
    let pieces = text.split_by(separator);
    let empty = Text::default();
    let at = if given.name() == "partition" { 1 } else { pieces.len() - 1 };
    let middle = if pieces.len() > 1 { separator } else { &empty };
    Ok(Value::tuple(
        [Text::joined(&pieces[..at], separator), middle.clone(), Text::joined(&pieces[at..], separator)]
            .map(Value::Text),
    ))
}

fn search(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let text = given.text(0)?;
    let part = given.text(1)?;
    let holes = &python.reader.holes;
    if !holes.has_fixed_width(text) || part.is_empty() || !holes.is_found_by_its_letters(part, text) {
        return Err(Stop::NotModelled);
    }
    let found = if given.name() == "rfind" {
        text.windows(part.len()).rposition(|it| it == &part[..])
    } else {
        text.find(part, 0)
    };
    Ok(match (given.name(), found) {
        ("count", _) => Value::Int(text.split_by(part).len() as i64 - 1),
        ("index", None) => Value::Absent,
        (_, found) => Value::Int(found.map_or(-1, |at| at as i64)),
    })
}

fn is_number(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let example = python.reader.holes.example(given.text(0)?).filter(|example| example.is_ascii());
    Ok(python.truth_value(
        &example.map(|example| !example.is_empty() && example.bytes().all(|it| it.is_ascii_digit())).into(),
    ))
}

fn padded(python: &mut Interpreter<'_, '_>, given: &Given, fill: &str) -> Answer {
    let text = given.text(0)?;
    let width = given.int(1)?;
    let holes = &mut python.reader.holes;
    if let Some((field, length)) =
        holes.field(text).filter(|(field, _)| fill == "0>" && width == 2 && field.date.format.contains('-'))
    {
        return (length == text.len()).then(|| Value::Text(holes.padded(field, given.location))).modelled();
    }
    let specification =
        Specification::of_braces(&format!("{fill}{width}")).filter(|_| text.after("-").is_none()).modelled()?;
    specification.of_text(holes, text).map(Value::Text).modelled()
}

fn joined(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let list = python.sequence(&given[1], given.location)?;
    Ok(Value::Text(python.joined(&list, given.text(0)?, &mut |python, item| python.text_of(item, given.location))?))
}

fn formatted(python: &mut Interpreter<'_, '_>, given: &Given, arguments: &Arguments) -> Answer {
    Ok(Value::Text(
        python
            .brace_formatted(given.text(0)?, arguments, &mut |python, value| python.text_of(value, given.location))?,
    ))
}

fn dedented(_: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let lines = given.text(0)?.split_by(&Text::from("\n"));
    let indent = |line: &Text| line.iter().take_while(|character| " \t".contains(character.value)).count();
    let margin = lines.iter().filter(|line| indent(line) < line.len()).map(indent).min().unwrap_or(0);
    let line = |line: &Text| if indent(line) == line.len() { Text::default() } else { line[margin..].into() };
    Ok(Value::Text(Text::joined(&lines.iter().map(line).collect::<Vec<_>>(), &Text::from("\n"))))
}

fn substituted(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut values = Arguments::of([], given.location);
    if given.has(1) {
        python.spread_named(&given[1], &mut values)?;
    }
    values.named.extend(given.rest.named.iter().cloned());
    let is_open = values.has_unknown_names || given.rest.has_unknown_names;
    let template = python.field(given.id(0)?, "template");
    Ok(python.by_variant(&template, &mut |python, template| {
        let Value::Text(template) = template else { return Ok(Value::Unknown) };
        let text = template.with_matches_replaced(&template.to_string(), &TEMPLATE_FIELD, usize::MAX, |groups| {
            let Some(name) = groups[1].as_ref().or(groups[2].as_ref()) else { return Some(Text::from("$")) };
            match values.by_name(&name.to_string()) {
                Some(value) => python.text_of(value, name.location()).ok(),
                None if is_open || given.name() == "substitute" => Some(Text::unknown(name.location())),
                None => groups[0].clone(),
            }
        });
        Ok(text.map_or(Value::Unknown, Value::Text))
    })?)
}
