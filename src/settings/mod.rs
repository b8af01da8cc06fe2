//! Turns `sqldag.yml` and the headers of scripts into typed settings.
//!
//! `file` has the settings as they are written, with their defaults. `project` applies them to a snapshot, and adds up
//! the entries that match each task. Values keep their place in the file for findings, and nothing later looks a key up
//! by name.

mod edge_list;
mod engine;
mod file;
mod import;
mod pattern;
mod project;
mod schema;
mod table;
mod task;
mod values;
mod watch;
pub mod yaml;

pub use edge_list::ListedEdge;
pub use engine::{Launch, filled, references_in, shell_word};
pub use file::{Engine, SchemaChanges, Settings, TextEncoding, check_after_start};
pub use import::{Import, RunState};
pub use pattern::{Paths, Patterns};
pub use project::{BASELINE_FILE, Project, Role, SETTINGS_FILE, ScriptKeys, TaskSpec, find_root};
pub use schema::json_schema;
pub use table::{OnFailure, TableSettings};
pub use task::{Sensor, SourceSettings, TaskEntry, TaskSettings};
pub use values::{Entries, List};
pub use watch::{Channel, ChannelKind};
pub use yaml::Located;
