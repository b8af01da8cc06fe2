//! Reading YAML with errors that a user can act on, and finding a setting's place afterwards.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use saphyr_parser::{Event, Parser};
use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::model::{Error, HashMap, HashSet, Place, Result, SourceFile, Span, nearest};

/// Reads `yaml`, whose bytes stand one for one for those of `file` from `offset` on.
pub fn parse<T: DeserializeOwned + Default>(yaml: &str, file: &Arc<SourceFile>, offset: usize) -> Result<T> {
    serde_yaml::from_str::<Option<T>>(yaml).map(Option::unwrap_or_default).map_err(|error| {
        let at = error.location().map_or(0, |at| SourceFile::new("", yaml.to_owned()).offset(at.line(), at.column()));
        let length = yaml[at..].find([':', ',', '}', ']', '\n']).unwrap_or(yaml.len() - at).max(1);
        let place = Place::new(file, Span::new(offset + at, offset + at + length));
        let full = error.to_string();
        explain(full.rsplit_once(" at line ").map_or(&full, |(message, _)| message), &place).at(place)
    })
}

fn explain(message: &str, place: &Place) -> Error {
    let line = &place.file.text[place.file.line_span(place.line()).range()];
    let unknown = [("unknown field `", "key"), ("unknown variant `", "value")];
    let unknown = unknown.iter().find_map(|(marker, what)| Some((message.split_once(marker)?.1, what)));
    let full_width = line.split('#').next().and_then(|code| code.chars().find(|c| "：，｛｝“”".contains(*c)));
    let (message, help) = match unknown {
        Some((rest, what)) => {
            let mut words = rest.split('`').step_by(2);
            let typed = words.next().unwrap_or_default();
            let known: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
            let help = match nearest(typed, known.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the known ones are {}", known.join(", ")),
            };
            (format!("unknown {what} `{typed}`"), help)
        }
        None if line.contains('\t') => (message.to_owned(), "indent with spaces: YAML does not allow tabs".to_owned()),
        None if line.contains(['\u{a0}', '\u{3000}']) => {
            (message.to_owned(), "this line has a non-breaking or full-width space: type a plain one".to_owned())
        }
        None if message.contains("invalid type: string")
            && ["expected u", "expected i", "expected f", "expected a boolean"]
                .iter()
                .any(|plain| message.contains(plain)) =>
        {
            (message.to_owned(), "write a number, true or false without quotes".to_owned())
        }
        None => (message.to_owned(), "see docs/settings.md; put globs and times in quotes".to_owned()),
    };
    Error::new(message)
        .help(full_width.map_or(help, |sign| format!("`{sign}` is full-width: type the ASCII sign instead")))
}

/// A YAML file whose keys and list items can be located. It is only indexed once a finding needs that.
pub struct Document {
    pub file: Arc<SourceFile>,
    spans: OnceLock<HashMap<Vec<String>, Span>>,
}

impl Document {
    pub fn new(file: Arc<SourceFile>) -> Self {
        Self { file, spans: OnceLock::new() }
    }

    /// The top-level keys with their values, whatever the comments and the layout.
    pub fn entries(&self) -> HashMap<String, serde_yaml::Value> {
        serde_yaml::from_str(&self.file.text).unwrap_or_default()
    }

    /// The place of the last of `path`: a key, or an item of a list.
    pub fn find(&self, path: &[&str]) -> Option<Place> {
        let path: Vec<String> = path.iter().map(ToString::to_string).collect();
        self.spans.get_or_init(|| index(&self.file)).get(&path).map(|span| Place::new(&self.file, *span))
    }

    /// The place of as much of `path` as the file has.
    pub fn place(&self, path: &[&str]) -> Place {
        (1..=path.len()).rev().find_map(|length| self.find(&path[..length])).unwrap_or_else(|| Place::whole(&self.file))
    }
}

fn index(file: &SourceFile) -> HashMap<Vec<String>, Span> {
    #[derive(PartialEq)]
    enum Expects {
        Key,
        Value,
        Item,
    }
    let (mut spans, mut path, mut open) = (HashMap::default(), Vec::new(), Vec::new());
    for (event, at) in Parser::new_from_str(&file.text).map_while(Result::ok) {
        let offset = |mark: saphyr_parser::Marker| file.offset(mark.line(), mark.col() + 1);
        let ends_value = match event {
            Event::Scalar(text, ..) => {
                path.push(text.into_owned());
                spans.insert(path.clone(), Span::new(offset(at.start), offset(at.end)));
                if let Some(expects @ Expects::Key) = open.last_mut() {
                    *expects = Expects::Value;
                    continue;
                }
                path.pop().is_some()
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                open.push(if matches!(event, Event::MappingStart(..)) { Expects::Key } else { Expects::Item });
                false
            }
            Event::MappingEnd | Event::SequenceEnd => open.pop().is_some(),
            other => matches!(other, Event::Alias(_)),
        };
        if let Some(expects @ Expects::Value) = open.last_mut().filter(|_| ends_value) {
            *expects = Expects::Key;
            path.pop();
        }
    }
    spans
}

/// A mapping in the order typed. A key that stands twice is an error, since one would be lost in silence.
#[derive(Clone, Debug, PartialEq)]
pub struct Entries<T>(pub Vec<(String, T)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Entries<T> {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn get(&self, key: &str) -> Option<&T> {
        self.0.iter().rev().find(|(own, _)| own == key).map(|(_, value)| value)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Mapping<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Mapping<T> {
            type Value = Entries<T>;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a mapping")
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let (mut entries, mut seen) = (Vec::new(), HashSet::default());
                while let Some(key) = map.next_key::<String>()? {
                    if !seen.insert(key.clone()) {
                        return Err(de::Error::custom(format!("the key `{key}` stands twice")));
                    }
                    entries.push((key, map.next_value()?));
                }
                Ok(Entries(entries))
            }
        }
        deserializer.deserialize_map(Mapping(PhantomData))
    }
}

/// A list of strings; one string is a list of one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct List(pub Vec<String>);

impl List {
    pub fn of(item: &str) -> Self {
        Self(vec![item.to_owned()])
    }
}

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;
        impl<'de> Visitor<'de> for OneOrMany {
            type Value = List;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list")
            }
            fn visit_unit<E: de::Error>(self) -> Result<List, E> {
                Ok(List::default())
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<List, E> {
                Ok(List::of(text))
            }
            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<List, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(List)
            }
        }
        deserializer.deserialize_any(OneOrMany)
    }
}

/// Reads a scalar through `FromStr`, from within a visitor so that an error keeps the scalar's position.
pub fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(deserializer: D) -> Result<T, D::Error> {
    struct Scalar<T>(PhantomData<T>);
    impl<T: FromStr<Err = String>> Visitor<'_> for Scalar<T> {
        type Value = T;
        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }
        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }
    deserializer.deserialize_str(Scalar(PhantomData))
}

pub fn some_parsed<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    parsed(deserializer).map(Some)
}
