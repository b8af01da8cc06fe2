//! The types that every stage shares: names, SQL types, calendars, variables, places in files, findings and errors.
//!
//! Nothing here knows of any stage. Names are interned, so they are cheap to copy and compare. A date variable stays a
//! function of the run day, so that no result depends on today's date.

mod calendar;
mod cron;
mod date_macro;
mod date_name;
mod error;
mod finding;
mod grain;
mod key;
mod name;
mod namespace;
mod period;
mod position;
mod step;
mod types;
mod variable;
mod version;

pub use calendar::{Cadence, Calendar, ClockTime, Length, add_days};
pub use cron::{Cron, Due};
pub use date_macro::{DateMacros, strftime_of};
pub use date_name::DateName;
pub use error::{Error, Result};
pub use finding::{Finding, Identity, Label, Severity, Verdict};
pub use grain::Grain;
pub use key::{Key, key_of};
pub use name::{Name, TableName, TaskId, count, join, nearest};
pub use namespace::Namespace;
pub use period::{Days, Hours, Period};
pub use position::{Origin, Place, SourceFile, Span};
pub use step::DateStep;
pub use types::Type;
pub use variable::{Client, DateVariable, Dialect, Variable, Variables, built_in_variables};
pub use version::Version;

pub type HashMap<K, V> = rustc_hash::FxHashMap<K, V>;
pub type HashSet<T> = rustc_hash::FxHashSet<T>;
