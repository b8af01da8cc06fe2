//! The project's own files of settings: JSON, YAML, TOML and INI.

use serde_json::Value as Json;

use crate::script::python::Interpreter;
use crate::script::python::heap::{Dict, DictKind, Object, ObjectKind};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop, path_of};
use crate::script::python::parameters::Arguments;
use crate::script::python::strings::float;
use crate::script::python::value::{Id, Value};
use crate::script::text::{BYTE_ORDER_MARK, Text, is_hole};

pub const TABLE: &[Row] = &[
    ("json.load json.loads", "source encoding?", |python, given| {
        load(python, given, |text| serde_json::from_str(text).ok())
    }),
    ("yaml.load yaml.safe_load yaml.full_load", "stream Loader?", |python, given| {
        load(python, given, |text| serde_saphyr::from_str(text).ok())
    }),
    ("tomllib.load tomllib.loads tomli.load tomli.loads toml.load toml.loads", "source", |python, given| {
        load(python, given, |text| toml::from_str(text).ok())
    }),
    (
        "configparser.ConfigParser configparser.RawConfigParser configparser.SafeConfigParser",
        "* interpolation?",
        new_parser,
    ),
    (
        "ConfigParser.ConfigParser ConfigParser.RawConfigParser ConfigParser.SafeConfigParser",
        "* interpolation?",
        new_parser,
    ),
    ("ini.read", "self filenames encoding?", read_files),
    ("ini.read_file ini.readfp ini.read_string", "self source", |python, given| {
        let text = python.text_or_file(&given[1])?;
        add_sections(python, given.id(0)?, &text, given)
    }),
    ("ini.sections", "self", |python, given| {
        let mut names = python.dict(&python.field(given.id(0)?, "sections"))?.entries.into_keys().collect::<Vec<_>>();
        names.retain(|name| *name != Value::of("DEFAULT"));
        Ok(python.new_list(names, given.location))
    }),
    ("ini.__getitem__", "self section", |python, given| {
        Ok(python.new_handle("section", [("parser", given[0].clone()), ("name", given[1].clone())], given.location))
    }),
    ("ini.get ini.getint ini.getboolean", "self section option * fallback~?", |python, given| {
        option(python, given, (&given[0], &given[1]), 2)
    }),
    ("section.get section.getint section.getboolean section.__getitem__", "self option fallback~?", |python, given| {
        let parser = python.field(given.id(0)?, "parser");
        let name = python.field(given.id(0)?, "name");
        let otherwise = if given.name() == "__getitem__" { Value::Absent } else { Value::None };
        Ok(option(python, given, (&parser, &name), 1)?.or_else(&mut python.reader.holes, &otherwise))
    }),
    ("ini.items ini.options", "self section", |python, given| entries(python, given, &given[0], &given[1])),
    ("section.items section.keys section.values section.__iter__", "self", |python, given| {
        entries(python, given, &python.field(given.id(0)?, "parser"), &python.field(given.id(0)?, "name"))
    }),
    ("ini.has_section ini.has_option", "self * **", |_, _| Ok(Value::Unknown)),
    ("ini.*", "self * **", |python, given| {
        python.forget_fields(given.id(0)?);
        Ok(Value::Unknown)
    }),
];

fn load(python: &mut Interpreter<'_, '_>, given: &Given, parse: fn(&str) -> Option<Json>) -> Answer {
    // `toml.load` takes a path too.
    let source = match path_of(python, &given[0]) {
        Ok(path) if given.path == "toml.load" => python.read_text(&path, &Value::None),
        _ => python.text_or_file(&given[0])?,
    };
    let loaded = python.by_variant(&source, &mut |python, source| {
        let Value::Text(text) = source else { return Ok(Value::Unknown) };
        python.reader.budget.copy(text.len() * 10);
        let text = text.trim_start(|character| character == BYTE_ORDER_MARK);
        let document = parse(&text.to_string()).filter(|_| !text.has_unknown());
        let mut source = Source { text: &text, at: 0, is_yaml: given.path.starts_with("yaml") };
        Ok(document.map_or(Value::Unknown, |document| source.value(python, &document, given)))
    })?;
    if loaded.is_unknown() { Err(Stop::NotModelled) } else { Ok(loaded) }
}

/// The text of a file of settings, in which each value is looked for so that a finding can point at it.
struct Source<'a> {
    text: &'a Text,
    at: usize,
    is_yaml: bool,
}

impl Source<'_> {
    fn located(&mut self, value: &str) -> Text {
        let head: Text = Text::from(value.lines().next().unwrap_or_default()).iter().take(12).copied().collect();
        let near = Text::from(&self.text[self.at..self.text.len().min(self.at + 2000 + 2 * value.len())]);
        let found = near.find(&head, 0);
        self.at += found.unwrap_or(0);
        found.map_or(Text::at(value, near.location()), |found| near.locate(value, found))
    }

    fn value(&mut self, python: &mut Interpreter<'_, '_>, json: &Json, given: &Given) -> Value {
        match json {
            Json::Null => Value::None,
            Json::Bool(truth) => Value::Bool(*truth),
            // To PyYAML `010` is eight, and to this parser ten.
            Json::Number(number)
                if self.is_yaml && self.text.find(&Text::from(&*format!(" 0{number}")), self.at).is_some() =>
            {
                Value::Unknown
            }
            Json::Number(number) => {
                number.as_i64().map_or_else(|| float(&number.to_string(), given.location), Value::Int)
            }
            Json::String(text) => Value::Text(self.located(text)),
            Json::Array(items) => {
                let items = items.iter().map(|item| self.value(python, item, given)).collect();
                python.new_list(items, given.location)
            }
            Json::Object(entries) => {
                let dict = python.allocate(Object::Dict(Dict::new(DictKind::Plain)), given.location);
                for (key, value) in entries {
                    let located = self.located(key);
                    let value = self.value(python, value, given);
                    // A key of YAML that looks like a number is one unless it has quotes, which are gone here.
                    let is_doubtful = self.is_yaml
                        && (key.parse::<i64>().is_ok()
                            || matches!(key.as_str(), "on" | "off" | "yes" | "no" | "true" | "false"));
                    python.store(dict, &if is_doubtful { Value::Unknown } else { Value::Text(located) }, value);
                }
                Value::Object(dict)
            }
        }
    }
}

fn new_parser(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    if !given.rest.positional.is_empty() || given.has(0) {
        return Err(Stop::NotModelled);
    }
    let is_raw = given.name().starts_with("Raw") || given[0] == Value::None;
    let sections = python.new_dict([], given.location);
    Ok(python.new_handle("ini", [("sections", sections), ("is raw", Value::Bool(is_raw))], given.location))
}

fn read_files(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let paths = if path_of(python, &given[1]).is_ok() {
        vec![given[1].clone()]
    } else {
        python.sequence(&given[1], given.location)?.items
    };
    for path in paths {
        let text =
            path_of(python, &path).map_or(Value::Unknown, |path| python.read_text(&path, &Value::of("utf-8-sig")));
        add_sections(python, given.id(0)?, &text, given)?;
    }
    Ok(Value::Unknown)
}

fn add_sections(python: &mut Interpreter<'_, '_>, parser: Id, text: &Value, given: &Given) -> Answer {
    let mut ini = configparser::ini::Ini::new_cs();
    ini.set_default_section("DEFAULT");
    ini.set_multiline(true);
    ini.set_inline_comment_symbols(Some(&[]));
    let sections = text.known().and_then(|text| ini.read(text.trim_start_matches(BYTE_ORDER_MARK).to_owned()).ok());
    let (Some(sections), Value::Text(text)) = (sections, text) else {
        python.forget_fields(parser);
        return Ok(Value::Unknown);
    };
    // A parser whose `optionxform` has been set does not turn names to lower case.
    let keeps_case = python.field(parser, "optionxform") != Value::Absent;
    let all = python.field(parser, "sections");
    let mut source = Source { text, at: 0, is_yaml: false };
    for (section, options) in sections {
        let empty = python.new_dict([], given.location);
        let dict =
            python.call_method(&all, "setdefault", Arguments::of([Value::of(&section), empty], given.location))?;
        for (name, value) in options {
            let name = if keeps_case { name } else { name.to_lowercase() };
            python.set_item(
                &dict,
                &Value::of(&name),
                Value::Text(source.located(&value.unwrap_or_default())),
                given.location,
            )?;
        }
    }
    Ok(Value::None)
}

/// The options of a section, with those of `DEFAULT` that it lacks, and with each `%(name)s` filled in.
fn options_of(python: &mut Interpreter<'_, '_>, parser: &Value, section: &Value) -> Answer<Option<Dict>> {
    let parser = python.as_kind(parser, ObjectKind::Library("ini")).modelled()?;
    let sections = python.dict(&python.field(parser, "sections"))?;
    section.known().modelled()?;
    let Some(own) = sections.entries.get(section) else { return Ok(None) };
    let mut options = sections
        .entries
        .get(&Value::of("DEFAULT"))
        .map_or(Ok(Dict::new(DictKind::Plain)), |shared| python.dict(shared))?;
    options.entries.extend(python.dict(own)?.entries);
    for _ in 0..if python.field(parser, "is raw") == Value::Bool(true) { 0 } else { 4 } {
        for (name, value) in options.entries.clone() {
            let Value::Text(text) = value else { continue };
            let mut named = |name: Option<&str>, _: &_| match options.entries.get(&Value::of(&name?.to_lowercase())) {
                Some(Value::Text(text)) if text.len() < 10_000 => Some(text.clone()),
                _ => None,
            };
            if text.find(&Text::from("%("), 0).is_some() {
                let filled = crate::script::format::percent_format(
                    &text.replaced(&Text::from("%%"), &Text::from("%%%%")),
                    &mut named,
                );
                options.entries.insert(name, filled.map_or(Value::Unknown, Value::Text));
            }
        }
    }
    if python.field(parser, "is raw") != Value::Bool(true) {
        for value in options.entries.values_mut() {
            if let Value::Text(text) = value {
                *text = text.replaced(&Text::from("%%"), &Text::from("%"));
            }
        }
    }
    Ok(Some(options))
}

/// Returns one option. Its name is the argument at `at`, and its fallback the next.
fn option(python: &mut Interpreter<'_, '_>, given: &Given, (parser, section): (&Value, &Value), at: usize) -> Answer {
    let name = given.known(at)?;
    let options = options_of(python, parser, section)?;
    let found = options.and_then(|options| {
        [name.clone(), name.to_lowercase()].iter().find_map(|name| options.entries.get(&Value::of(name)).cloned())
    });
    let Some(value) = found else { return Ok(given[at + 1].clone()) };
    Ok(match (given.name(), &value) {
        ("getint", Value::Text(text)) => text.number().map_or(Value::Unknown, Value::Int),
        ("getboolean", Value::Text(text)) if !text.iter().any(|it| is_hole(it.value)) => {
            Value::Bool(matches!(text.to_string().to_lowercase().as_str(), "1" | "yes" | "true" | "on"))
        }
        ("getint" | "getboolean", _) => Value::Unknown,
        _ => value,
    })
}

fn entries(python: &mut Interpreter<'_, '_>, given: &Given, parser: &Value, section: &Value) -> Answer {
    let Some(options) = options_of(python, parser, section)? else { return Ok(Value::Absent) };
    let items = options.items(&mut python.reader.holes, |key, value| match given.name() {
        "items" => Value::tuple([key.clone(), value.clone()]),
        "values" => value.clone(),
        _ => key.clone(),
    });
    Ok(python.new_list(items, given.location))
}
