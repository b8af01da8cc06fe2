//! The files that a script writes itself, and the pipes between its commands. All its programs share them.

use std::rc::Rc;

use imbl::OrdMap;

use super::merge::{Join, Merge, Widening};
use super::text::Text;

/// The contents by their paths. A pipe or another buffer has a name that no path can have.
pub type Disk = OrdMap<Rc<str>, Content>;

/// A text that is cheap to add to, however many paths share its beginning.
#[derive(Clone, Default)]
pub struct Content {
    last: Option<Rc<Chunk>>,
    pub kind: EntryKind,
}

/// What stands in a file's place on a path through the script that has not written it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum EntryKind {
    /// Nothing stands there.
    #[default]
    New,
    /// The project's file of that name stands there.
    Replacing,
    /// Nothing there is ever read again, since a buffer ends with its command.
    Buffer,
}

struct Chunk {
    before: Option<Rc<Chunk>>,
    text: Text,
    /// The number of the chunks up to this one, and that of their characters.
    count: usize,
    length: usize,
}

impl Content {
    pub fn of(text: Text) -> Self {
        let mut content = Self::default();
        content.push(text);
        content
    }

    pub fn push(&mut self, text: Text) {
        if !text.is_empty() {
            let count = self.count() + 1;
            let length = self.length() + text.len();
            self.last = Some(Rc::new(Chunk { before: self.last.take(), text, count, length }));
        }
    }

    pub fn length(&self) -> usize {
        self.last.as_ref().map_or(0, |chunk| chunk.length)
    }

    pub fn text(&self) -> Text {
        self.text_after(0)
    }

    fn count(&self) -> usize {
        self.last.as_ref().map_or(0, |chunk| chunk.count)
    }

    fn text_after(&self, count: usize) -> Text {
        let chunks = std::iter::successors(self.last.as_ref(), |chunk| chunk.before.as_ref());
        let mut texts: Vec<Text> = chunks.take_while(|it| it.count > count).map(|it| it.text.clone()).collect();
        texts.reverse();
        Text::joined(&texts, &[])
    }

    /// The chunks with which both start.
    fn shared_with(mut self, other: &Self) -> Self {
        let mut other = other.clone();
        while self != other {
            let longer = if self.count() >= other.count() { &mut self } else { &mut other };
            longer.last = longer.last.as_ref().and_then(|chunk| chunk.before.clone());
        }
        self
    }

    /// What a path has in place of this file if it has not written it.
    fn unwritten(&self) -> Self {
        if self.kind == EntryKind::Replacing { Self::of(Text::unknown(0)) } else { Self::default() }
    }
}

/// Two contents are equal only if they have the very same chunks.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.last.as_ref().map(Rc::as_ptr) == other.last.as_ref().map(Rc::as_ptr)
    }
}

impl Merge for Content {
    fn joined(versions: &[Option<&Self>], join: &mut Join<'_>) -> Option<Self> {
        let written = *versions.iter().flatten().next()?;
        if written.kind == EntryKind::Buffer && versions.contains(&None) {
            return None;
        }
        let all: Vec<Self> = versions.iter().map(|it| it.cloned().unwrap_or_else(|| written.unwritten())).collect();
        let mut shared = all.iter().fold(written.clone(), Self::shared_with);
        let rests: Vec<Text> = all.iter().map(|content| content.text_after(shared.count())).collect();
        shared.push(join.texts(&rests));
        Some(shared)
    }

    fn widened(old: Option<&Self>, new: Option<&Self>, widening: &mut Widening<'_>) -> Option<Self> {
        let written = new.or(old)?;
        if written.kind == EntryKind::Buffer && old.and(new).is_none() {
            return None;
        }
        let [old, new] = [old, new].map(|it| it.map_or_else(|| written.unwritten().text(), Self::text));
        Some(Self { kind: written.kind, ..Self::of(widening.text(&old, &new)) })
    }
}
