//! The words that every stage shares.

mod calendar;
mod error;
mod finding;
mod name;
mod position;
mod variable;

pub use calendar::{Cadence, Calendar, ClockTime, Days, Length, add_days};
pub use error::{Error, Result};
pub use finding::{Finding, Identity, Label, Severity, Verdict};
pub use name::{Name, TableName, TaskId, count, join, nearest};
pub use position::{Place, SourceFile, Span};
pub use variable::{DateVariable, Dialect, Variable, Variables, built_in_variables};

pub type HashMap<K, V> = rustc_hash::FxHashMap<K, V>;
pub type HashSet<T> = rustc_hash::FxHashSet<T>;
