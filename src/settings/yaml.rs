//! Reading YAML, with the place of each value that needs one, and with errors that a user can act on.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_saphyr::{Location, MessageFormatter, Options, Spanned, UserMessageFormatter};

use crate::model::{Error, Place, Result, SourceFile, Span, nearest};

thread_local! {
    /// The file being read, and where in it the YAML starts. Serde has no other way to hand these to a value.
    static SOURCE: RefCell<Option<(Arc<SourceFile>, usize)>> = const { RefCell::new(None) };
}

/// A value with its place. Two are equal wherever they stand.
#[derive(Clone, Debug)]
pub struct Located<T> {
    pub value: T,
    pub place: Place,
}

impl<T> Located<T> {
    pub fn nowhere(value: T) -> Self {
        static NOWHERE: LazyLock<Place> =
            LazyLock::new(|| Place::whole(&SourceFile::new(super::SETTINGS_FILE, String::new())));
        Self { value, place: NOWHERE.clone() }
    }

    pub fn error(&self, message: impl Into<String>, help: impl Into<String>) -> Error {
        Error::new(message).help(help).at(self.place.clone())
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: PartialEq> PartialEq for Located<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Display> Display for Located<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::deserialize(deserializer)?;
        Ok(match SOURCE.with_borrow(|source| source.as_ref().map(|(file, offset)| place_of(defined, file, *offset))) {
            Some(place) => Self { value, place },
            None => Self::nowhere(value),
        })
    }
}

fn place_of(location: Location, file: &Arc<SourceFile>, offset: usize) -> Place {
    let span = location.span();
    let by_characters = || {
        file.text[offset..].char_indices().nth(span.offset() as usize).map_or(file.text.len() - offset, |(at, _)| at)
    };
    let start = offset + span.byte_offset().map_or_else(by_characters, |at| at as usize);
    Place::new(file, Span::new(start, start + span.byte_len().unwrap_or(1).max(1) as usize))
}

/// Reads `yaml`, whose bytes stand one for one for those of `file` from `offset` on.
pub fn parse<T: DeserializeOwned + Default>(yaml: &str, file: &Arc<SourceFile>, offset: usize) -> Result<T> {
    // As in YAML 1.2: `off`, `no`, `007` and `1_000` are text.
    let mut options = Options::default();
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    options.allow_numeric_underscores = false;
    options.budget = None;
    options.with_snippet = false;
    SOURCE.set(Some((Arc::clone(file), offset)));
    let parsed = serde_saphyr::from_str_with_options::<Option<T>>(yaml, options);
    SOURCE.set(None);
    parsed.map(Option::unwrap_or_default).map_err(|error| {
        let place =
            error.location().map_or(Place::new(file, Span::new(offset, offset)), |at| place_of(at, file, offset));
        explain(error.original_error(), &place).at(place)
    })
}

fn explain(error: &serde_saphyr::Error, place: &Place) -> Error {
    use serde_saphyr::Error as Cause;
    let line = &place.file.text[place.file.line_span(place.line()).range()];
    let unknown = |what: &str, raw: &str, known: &[&str]| {
        let help = nearest(raw, known.iter().copied())
            .map_or(format!("the known ones are {}", known.join(", ")), |near| format!("did you mean `{near}`?"));
        (format!("unknown {what} `{raw}`"), help)
    };
    let with_help = |help: &str| (UserMessageFormatter.format_message(error).into_owned(), help.to_owned());
    let (message, help) = match error {
        Cause::SerdeUnknownField { field, expected, .. } => unknown("key", field, expected),
        Cause::SerdeUnknownVariant { variant, expected, .. } => unknown("value", variant, expected),
        Cause::DuplicateMappingKey { key: Some(key), .. } => {
            (format!("the key `{key}` stands twice"), "join the two entries, since one would be lost".into())
        }
        _ if line.contains('\t') => with_help("indent with spaces: YAML does not allow tabs"),
        _ if line.contains(['\u{a0}', '\u{3000}']) => {
            with_help("this line has a non-breaking or full-width space: type a plain one")
        }
        Cause::InvalidBooleanStrict { .. } => {
            (format!("`{}` is neither true nor false", place.text()), "write `true` or `false`".into())
        }
        Cause::ExpectedStringKeyForExternallyTaggedEnum { .. }
        | Cause::ExternallyTaggedEnumExpectedScalarOrMapping { .. } => {
            ("this setting takes one word, not a list or a mapping".into(), "see docs/settings.md".into())
        }
        Cause::InvalidScalar { .. } => (
            format!("`{}` is not a value that this setting takes", place.text()),
            "see docs/settings.md; write a number or true or false plainly".into(),
        ),
        _ => with_help("see docs/settings.md; put globs and times in quotes"),
    };
    let full_width = line.split('#').next().and_then(|code| code.chars().find(|c| "：，｛｝“”".contains(*c)));
    Error::new(message)
        .help(full_width.map_or(help, |sign| format!("`{sign}` is full-width: type the ASCII sign instead")))
}
