//! Interned names, and small helpers for putting them in sentences.

use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use rustc_hash::FxHasher;
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};
use ustr::Ustr;

/// An interned word: a column, alias or function name.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Name(Ustr);

// This is what `Ustr` does too, but that cannot be inlined here, and names are hashed all the time.
impl Hash for Name {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0.precomputed_hash());
    }
}

const RECENT_NAMES: usize = 1 << 11;

/// The bytes and the length of a word of at most 15 bytes, which can be compared in two steps.
type PackedWord = [u64; 2];

thread_local! {
    /// The interner takes a lock, and a warehouse repeats the same few short words millions of times.
    static RECENT: [Cell<Option<(PackedWord, Name)>>; RECENT_NAMES] = const { [const { Cell::new(None) }; RECENT_NAMES] };
}

impl Name {
    pub fn as_str(self) -> &'static str {
        self.0.as_str()
    }

    fn of(text: &str) -> Self {
        if text.len() >= 16 {
            return Self(Ustr::from(text));
        }
        let (start, end) = text.as_bytes().split_at(text.len().min(8));
        let pack = |first: u64, bytes: &[u8]| bytes.iter().fold(first, |packed, byte| packed << 8 | u64::from(*byte));
        let packed = [pack(0, start), pack(text.len() as u64, end)];
        RECENT.with(|recent| {
            let mut hasher = FxHasher::default();
            hasher.write_u64(packed[0]);
            hasher.write_u64(packed[1]);
            let slot = &recent[hasher.finish() as usize % RECENT_NAMES];
            let known = slot.get().filter(|(known, _)| *known == packed);
            known.map(|(_, name)| name).unwrap_or_else(|| {
                let name = Self(Ustr::from(text));
                slot.set(Some((packed, name)));
                name
            })
        })
    }
}

impl<T: AsRef<str> + ?Sized> From<&T> for Name {
    fn from(text: &T) -> Self {
        Self::of(text.as_ref())
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        self
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Default for Name {
    fn default() -> Self {
        "".into()
    }
}

impl Deref for Name {
    type Target = str;
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.as_str().cmp(other) }
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq<str> for Name {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Text;
        impl Visitor<'_> for Text {
            type Value = Name;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a text")
            }
            fn visit_str<E>(self, text: &str) -> Result<Name, E> {
                Ok(text.into())
            }
        }
        deserializer.deserialize_str(Text)
    }
}

macro_rules! interned {
    ($(#[$doc:meta])* $type:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $type(Name);

        impl $type {
            pub fn as_str(self) -> &'static str {
                self.0.as_str()
            }
        }

        impl Deref for $type {
            type Target = str;
            fn deref(&self) -> &str {
                self.as_str()
            }
        }

        impl AsRef<str> for $type {
            fn as_ref(&self) -> &str {
                self
            }
        }

        impl Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

interned!(
    /// A lower-case table name, with its database wherever one is known.
    TableName
);
interned!(
    /// A task's id, such as `daily.dwd.orders`.
    TaskId
);

impl TableName {
    /// Takes a name that is whole already. `Namespace` completes those that users write.
    pub fn new(name: &str) -> Self {
        let is_lower = name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
        Self(if is_lower { Name::from(name) } else { Name::from(&name.to_lowercase()) })
    }

    /// Returns the name up to its first date variable, after which two scripts may spell one table differently.
    pub fn stem(self) -> &'static str {
        self.as_str().split("${").next().unwrap_or_default()
    }

    /// Returns whether the table is in another database, such as MySQL.
    pub fn is_outside_warehouse(self) -> bool {
        self.as_str().starts_with("jdbc.")
    }

    /// The name without its database.
    pub fn bare(self) -> &'static str {
        self.as_str().rsplit_once('.').map_or(self.as_str(), |(_, bare)| bare)
    }

    pub fn database(self) -> Option<&'static str> {
        self.as_str().rsplit_once('.').map(|(database, _)| database)
    }
}

impl TaskId {
    pub fn new(id: &str) -> Self {
        Self(Name::from(id))
    }
}

/// The candidate that `raw` is most likely a typo for, if any is close enough.
pub fn nearest<'a>(raw: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = raw.chars().count();
    let tolerance = (length / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|candidate| *candidate != raw && candidate.chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&raw.to_lowercase(), &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate)
}

pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Spells a number with its noun, as in `1 task` and `2 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
