//! What an editor asks about a place in a script: what stands there, where else it is used, what could be typed there,
//! and how to rename it. Nothing here knows of the protocol.
//!
//! A script is bound again for each question, this time with a list of what its names refer to. The answers are places
//! in the files as they were typed, so they hold for SQL inside a program or a template too.

mod comments;
mod completion;
mod hover;
mod names;
mod navigation;
mod rename;
mod sketch;
mod symbol;

pub use completion::{Suggestion, SuggestionKind, complete};
pub use hover::hover;
pub use navigation::{definitions, references, writers};
pub use rename::{Renaming, renamable, rename};

/// A position in a file of the project.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub path: &'a str,
    /// A byte offset into the decoded text.
    pub offset: usize,
}

fn is_word_part(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
