//! `argparse` and `optparse`. A parser keeps a tuple of flags and a dictionary of settings for each of its options.

use crate::script::python::Interpreter;
use crate::script::python::heap::{Dict, ObjectKind};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, identity, nothing};
use crate::script::python::objects::record;
use crate::script::python::parameters::Arguments;
use crate::script::python::value::{Id, Value};
use crate::script::text::{Text, is_hole};

pub const TABLE: &[Row] = &[
    ("argparse.ArgumentParser optparse.OptionParser", "* **", |python, given| {
        let is_usual = ["parents", "prefix_chars", "fromfile_prefix_chars", "argument_default"]
            .iter()
            .all(|name| given.rest.by_name(name).is_none());
        let options = python.new_list(Vec::new(), given.location);
        let defaults = python.new_dict([], given.location);
        let fields = [
            ("options", options),
            ("defaults", defaults),
            ("is optparse", Value::Bool(given.name() == "OptionParser")),
        ];
        is_usual.then(|| python.new_handle("parser", fields, given.location)).modelled()
    }),
    ("parser.add_argument_group parser.add_mutually_exclusive_group", "self * **", identity),
    ("parser.add_argument parser.add_option", "self * **", |python, given| {
        let settings = python
            .new_dict(given.rest.named.iter().map(|(name, value)| (name.as_str(), value.clone())), given.location);
        let option = Value::tuple([Value::tuple(given.rest.positional.iter().cloned()), settings]);
        let option = if given.rest.has_unknown_names { Value::Unknown } else { option };
        Ok(python.call_method(
            &python.field(given.id(0)?, "options"),
            "append",
            Arguments::of([option], given.location),
        )?)
    }),
    ("parser.set_defaults", "self **", |python, given| {
        Ok(python.call_method(&python.field(given.id(0)?, "defaults"), "update", given.rest.clone())?)
    }),
    ("parser.parse_args parser.parse_known_args", "self args?", parse),
    ("parser.error parser.exit", "self * **", |python, _| Ok(python.exit()?)),
    ("parser.print_help parser.print_usage", "self * **", nothing),
    ("parser.*", "self * **", |python, given| {
        python.forget_fields(given.id(0)?);
        Ok(Value::Unknown)
    }),
];

struct Declared {
    flags: Vec<String>,
    settings: Dict,
    name: String,
    /// The words of each time that the option is given.
    uses: Vec<Vec<Text>>,
}

impl Declared {
    fn of(python: &mut Interpreter<'_, '_>, option: &Value) -> Option<Self> {
        let Value::Tuple(pair) = option else { return None };
        let Value::Tuple(flags) = &pair[0] else { return None };
        let flags = flags.iter().map(Value::known).collect::<Option<Vec<_>>>()?;
        let settings = python.dict(&pair[1]).ok()?;
        let usual = flags.iter().find(|flag| flag.starts_with("--")).or(flags.first())?;
        let usual =
            if usual.starts_with('-') { usual.trim_start_matches('-').replace('-', "_") } else { usual.clone() };
        let name = settings.entries.get(&Value::of("dest")).map_or(Some(usual), Value::known)?;
        Some(Self { flags, settings, name, uses: Vec::new() })
    }

    fn setting(&self, name: &str) -> Option<&Value> {
        self.settings.entries.get(&Value::of(name)).filter(|value| **value != Value::None)
    }

    fn action(&self) -> Option<String> {
        self.setting("action").map_or(Some("store".into()), Value::known)
    }

    /// Returns the least and the most words that the option takes.
    fn counts(&self) -> Option<(usize, usize)> {
        Some(match (self.action()?.as_str(), self.setting("nargs")) {
            ("store_true" | "store_false" | "store_const" | "count" | "help" | "version", _) => (0, 0),
            ("store" | "append", None) => (1, 1),
            ("store" | "append", Some(Value::Int(count))) => (usize::try_from(*count).ok()?, *count as usize),
            ("store" | "append", Some(sign)) => match sign.known()?.as_str() {
                "?" => (0, 1),
                "*" => (0, usize::MAX),
                "+" => (1, usize::MAX),
                _ => return None,
            },
            _ => return None,
        })
    }
}

fn parse(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let parser = given.id(0)?;
    let location = given.location;
    let words = if given.has(1) {
        python.sequence(&given[1], location)?.items
    } else {
        python.sequence(&python.field(python.process, "argv"), location)?.items.into_iter().skip(1).collect()
    };
    let options = python.sequence(&python.field(parser, "options"), location)?.items;
    let mut options = options.iter().map(|option| Declared::of(python, option)).collect::<Option<Vec<_>>>();
    let words: Option<Vec<Text>> =
        words.iter().map(|word| if let Value::Text(text) = word { Some(text.clone()) } else { None }).collect();
    let left = words.zip(options.as_mut()).and_then(|(words, options)| distribute(&words, options));
    let result = python.allocate(record(ObjectKind::Instance, []), location);
    match (&options, &left) {
        (Some(options), Some(_)) => fill(python, parser, result, options, given)?,
        _ => python.forget_fields(result),
    }
    let left = left.map_or(vec![Value::many(Value::Unknown)], |left| left.into_iter().map(Value::Text).collect());
    let gives_both = given.name() == "parse_known_args" || python.field(parser, "is optparse") == Value::Bool(true);
    Ok(if gives_both {
        Value::tuple([Value::Object(result), python.new_list(left, location)])
    } else {
        Value::Object(result)
    })
}

/// Gives each option its words, and returns those that none takes. Returns `None` if that cannot be told.
fn distribute(words: &[Text], options: &mut [Declared]) -> Option<Vec<Text>> {
    let is_flag = |word: &Text| word.len() > 1 && word[0].value == '-' && word.number().is_none() && !word.has(' ');
    let mut rest = words;
    let mut plain = Vec::new();
    let mut left = Vec::new();
    while let Some(word) = rest.split_off_first() {
        if word.is("--") {
            return None;
        }
        if !is_flag(word) && word.after("--").is_none() {
            plain.push(word.clone());
            continue;
        }
        let (flag, joined) = word.split_at_first('=').map_or((word.clone(), None), |(flag, value)| (flag, Some(value)));
        let flag = flag.to_string();
        let fitting = |fits: &dyn Fn(&String) -> bool| {
            (0..options.len()).filter(|at| options[*at].flags.iter().any(fits)).collect::<Vec<_>>()
        };
        let exact = fitting(&|known| *known == flag);
        let longer = fitting(&|known| known.starts_with(&flag));
        let glued = fitting(&|known| known.len() == 2 && known.starts_with('-') && flag.starts_with(known));
        let (at, joined) = match (&exact[..], &longer[..], &glued[..]) {
            ([at], ..) | ([], [at], []) => (*at, joined),
            ([], [], [at]) if options[*at].counts()?.1 > 0 => (*at, Some(word[2..].into())),
            ([], [], []) if !flag.contains(is_hole) => {
                left.push(word.clone());
                continue;
            }
            _ => return None,
        };
        let count =
            rest.iter().take_while(|word| joined.is_none() && !is_flag(word)).count().min(options[at].counts()?.1);
        options[at].uses.push(joined.into_iter().chain(rest.split_off(..count)?.iter().cloned()).collect());
    }
    let mut positionals: Vec<&mut Declared> =
        options.iter_mut().filter(|option| !option.flags[0].starts_with('-')).collect();
    let mut needed = positionals.iter().map(|option| Some(option.counts()?.0)).sum::<Option<usize>>()?;
    for option in &mut positionals {
        let (least, most) = option.counts()?;
        needed -= least;
        let count = plain.len().saturating_sub(needed).min(most);
        if count > 0 {
            option.uses.push(plain.drain(..count).collect());
        }
    }
    Some([left, plain].concat())
}

fn fill(python: &mut Interpreter<'_, '_>, parser: Id, result: Id, options: &[Declared], given: &Given) -> Answer<()> {
    let defaults = python.dict(&python.field(parser, "defaults"))?;
    for (name, value) in &defaults.entries {
        python.set_field(result, &name.known().modelled()?, value.clone());
    }
    for option in options
        .iter()
        .filter(|option| option.uses.is_empty() && python.field(result, &option.name) == Value::Absent)
        .collect::<Vec<_>>()
    {
        if python.field(result, &option.name) == Value::Absent {
            let default = default_of(python, option, given)?;
            python.set_field(result, &option.name, default);
        }
    }
    for option in options.iter().filter(|option| !option.uses.is_empty()) {
        let mut values = Vec::new();
        for words in &option.uses {
            let items = words
                .iter()
                .map(|word| converted(python, option, &Value::Text(word.clone()), given))
                .collect::<Answer<Vec<_>>>()?;
            let is_single = option.setting("nargs").is_none_or(|sign| *sign == Value::of("?"));
            values.push(if is_single {
                items.into_iter().next().or(option.setting("const").cloned()).unwrap_or(Value::None)
            } else {
                python.new_list(items, given.location)
            });
        }
        let value = match option.action().modelled()?.as_str() {
            action @ ("store_true" | "store_false") => Value::Bool(action == "store_true"),
            "count" => Value::Unknown,
            "append" => {
                let before = option.setting("default").map_or(Ok(Vec::new()), |default| {
                    python.sequence(default, given.location).map(|list| list.items)
                })?;
                python.new_list([before, values].concat(), given.location)
            }
            _ => values.pop().unwrap_or_default(),
        };
        python.set_field(result, &option.name, value);
    }
    Ok(())
}

/// Returns an option's default. If a required one is not given the script would stop, but what it would do with one is
/// still worth reading.
fn default_of(python: &mut Interpreter<'_, '_>, option: &Declared, given: &Given) -> Answer {
    let is_positional = !option.flags[0].starts_with('-');
    let is_needed =
        option.setting("required") == Some(&Value::Bool(true)) || is_positional && option.counts().modelled()?.0 > 0;
    Ok(match (option.setting("default"), option.action().modelled()?.as_str()) {
        _ if is_needed => Value::Unknown,
        (Some(text @ Value::Text(_)), _) => converted(python, option, text, given)?,
        (Some(default), _) => default.clone(),
        (None, action @ ("store_true" | "store_false")) => Value::Bool(action == "store_false"),
        (None, _) if is_positional && option.setting("nargs") == Some(&Value::of("*")) => {
            python.new_list(Vec::new(), given.location)
        }
        (None, _) => Value::None,
    })
}

fn converted(python: &mut Interpreter<'_, '_>, option: &Declared, word: &Value, given: &Given) -> Answer {
    let convert = match option.setting("type") {
        None => return Ok(word.clone()),
        // optparse names its types.
        Some(name @ Value::Text(_)) => {
            Value::unmodelled(&name.known().modelled()?.replace("string", "str").replace("choice", "str"))
        }
        Some(function) => function.clone(),
    };
    Ok(python.call(&convert, Arguments::of([word.clone()], given.location))?)
}
