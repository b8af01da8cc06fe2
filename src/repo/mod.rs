//! A user's repository: its files, from the work tree or from git, and its settings.

pub mod cache;
mod disk;
mod edge_list;
mod git;
mod header;
mod import_settings;
mod pattern;
mod project;
mod release;
mod schema;
pub mod settings;
mod snapshot;
pub mod table;
mod task_settings;
mod watch_settings;
mod yaml;

pub use disk::{STATE_FOLDER, lock_folder, write_atomically};
pub use edge_list::EdgeList;
pub use git::Git;
pub use pattern::Patterns;
pub use project::{Project, Role, SETTINGS_FILE, ScriptFile, TaskSpec, find_root, is_sql};
pub use release::ReleasedFile;
pub use schema::json_schema;
pub use snapshot::{Snapshot, decode, slashed};
pub use task_settings::{Sensor, SourceSettings, TaskSettings};
