//! Reads a user's files, and writes files and releases.
//!
//! The other stages see a project only as a `Snapshot`: a list of paths whose bytes are read on demand. It may come
//! from the work tree, from git's index or from a commit, so `check`, the hook and `diff` all share one analysis.

mod disk;
mod encoding;
mod git;
mod ignored;
mod paths;
mod release;
mod revisions;
mod snapshot;
pub mod table;
mod tree;

pub use disk::{
    Lock, STATE_FOLDER, append, files_in, is_generated, lock_folder, nearest_folder_with, read_if_present, remove_file,
    remove_leftovers, replace_cache_file, try_lock_folder, write_atomically, write_together,
};
pub use encoding::{Decoded, decode, encoded_as};
pub use git::Git;
pub use ignored::is_ignored_folder;
pub use paths::{is_foreign, slashed};
pub use release::{RELEASE_BRANCH, ReleasedFile};
pub use snapshot::Absent;
pub use snapshot::Snapshot;
