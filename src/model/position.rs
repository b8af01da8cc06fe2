//! Files, and places in them.

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

/// A byte range in a file as written, before variables are replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self { start: self.start, end: last.end.max(self.start) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A decoded file whose lines end in `\n`.
#[derive(Clone, Debug, Default)]
pub struct SourceFile {
    /// The path, relative to the project and with `/`.
    pub path: String,
    pub text: String,
    /// Where a line break was stored with a carriage return before it, which a shell would take for text.
    pub carriage_returns: Vec<u32>,
    /// The file was stored with a byte order mark, which shells and engines take for text too.
    pub has_byte_order_mark: bool,
    /// The file is SQL from start to end, and so may be shown. Of any other file, only `handed_on` may.
    pub is_sql: bool,
    /// The parts of a program that reach an engine as SQL.
    pub handed_on: Vec<Span>,
    /// The values that were found to be secrets as a script was followed.
    pub secrets: Vec<Span>,
    /// The secrets that the text alone gives away. They are worked out once, when the file is first shown.
    pub secrets_in_slots: OnceLock<Vec<Range<usize>>>,
    line_starts: OnceLock<Vec<usize>>,
    /// For SQL that was put together from other files: where each segment was written. The first is the script itself.
    origins: Vec<Origin>,
}

#[derive(Clone, Debug)]
pub struct Origin {
    /// Where the segment starts in the SQL.
    pub at: usize,
    pub raw: Place,
    /// The segment is what was written, byte for byte.
    pub is_copy: bool,
}

impl SourceFile {
    pub fn new(path: impl Into<String>, text: String) -> Arc<Self> {
        let mut text = text;
        let mut carriage_returns = Vec::new();
        if text.contains('\r') {
            let line_breaks = text.match_indices("\r\n").enumerate();
            carriage_returns = line_breaks.map(|(removed, (at, _))| (at - removed) as u32).collect();
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Arc::new(Self { path: path.into(), text, carriage_returns, ..Self::default() })
    }

    pub fn assembled(path: &str, text: String, origins: Vec<Origin>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text, origins, is_sql: true, ..Self::default() })
    }

    pub fn marked_as_sql(self: Arc<Self>) -> Arc<Self> {
        Arc::new(Self { is_sql: true, ..Arc::unwrap_or_clone(self) })
    }

    /// The paths of the files from which parts of assembled SQL were copied.
    pub fn raw_files(&self) -> impl Iterator<Item = &str> {
        self.origins.iter().filter(|origin| origin.is_copy).map(|origin| origin.raw.path())
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    /// The span of a line, counted from 1, without its line break.
    pub fn line_span(&self, line: usize) -> Span {
        let starts = self.line_starts();
        let start = starts.get(line.saturating_sub(1)).copied().unwrap_or(self.text.len());
        Span::new(start, starts.get(line.max(1)).map_or(self.text.len(), |next| next - 1))
    }
}

#[derive(Clone, Debug)]
pub struct Place {
    pub file: Arc<SourceFile>,
    pub span: Span,
}

impl Place {
    /// A place in SQL that was put together is the one at which its start was written.
    pub fn new(file: &Arc<SourceFile>, span: Span) -> Self {
        if let Some(index) = file.origins.partition_point(|origin| origin.at <= span.start as usize).checked_sub(1) {
            let Origin { at, raw, is_copy } = &file.origins[index];
            let moved = |offset: u32| (raw.span.start + offset.max(span.start) - *at as u32).min(raw.span.end);
            let within = Span { start: moved(span.start), end: moved(span.end) };
            return Self::new(&raw.file, if *is_copy { within } else { raw.span });
        }
        let start = span.start as usize;
        let end = span.end.max(span.start) as usize;
        let span = Span::new(file.text.floor_char_boundary(start), file.text.ceil_char_boundary(end));
        Self { file: Arc::clone(file), span }
    }

    /// Returns the place that stands for a file as a whole.
    pub fn whole(file: &Arc<SourceFile>) -> Self {
        Self::new(file, Span::default())
    }

    pub fn path(&self) -> &str {
        &self.file.path
    }

    pub fn text(&self) -> &str {
        &self.file.text[self.span.range()]
    }

    pub fn line(&self) -> usize {
        self.file.line_starts().partition_point(|start| *start <= self.span.start as usize)
    }

    pub fn column(&self) -> usize {
        self.file.text[self.file.line_starts()[self.line() - 1]..self.span.start as usize].chars().count() + 1
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path(), self.line(), self.column())
    }
}
