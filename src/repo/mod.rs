//! A user's files, from the work tree or from git, and writing files and releases.

mod disk;
mod git;
mod ignored;
mod release;
mod snapshot;
pub mod table;
mod tree;

pub use disk::{
    Lock, STATE_FOLDER, append, is_generated, lock_folder, nearest_folder_with, read_if_present, remove_file,
    remove_leftovers, replace_cache_file, write_atomically, write_together,
};
pub use git::Git;
pub use ignored::is_ignored_folder;
pub use release::{RELEASE_BRANCH, ReleasedFile};
pub use snapshot::{Snapshot, decode, is_foreign, slashed};
pub use tree::Absent;
