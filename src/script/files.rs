//! The files that a script names. A path on a server stands for the project's file with the longest matching tail.

use std::ops::Range;
use std::sync::Arc;

use super::Form;
use super::text::{BYTE_ORDER_MARK, Char, Location, Text, is_hole};
use crate::model::{Place, SourceFile, Span};
use crate::settings::Project;

/// A file that is not SQL may have so many bytes. A larger one is refused before it is parsed.
pub const MAX_PROGRAM_BYTES: usize = 4 << 20;
/// All the files that one script opens may have so many bytes together.
const MAX_BYTES_IN_ALL: usize = 64 << 20;

pub struct Files<'a> {
    project: &'a Project,
    /// The files, each with the location of its first byte. The first is the script itself.
    opened: Vec<(Location, Arc<SourceFile>)>,
    /// A relative path holds from the project's folder, and not from the script's.
    pub starts_at_root: bool,
    /// The paths of the files that the script asks for, and that git ignores.
    pub ignored: Vec<String>,
    /// The paths of the files that the script starts as programs.
    pub started: Vec<String>,
}

#[derive(Clone)]
pub struct Opened {
    pub file: Arc<SourceFile>,
    pub start: Location,
}

impl Opened {
    pub fn text(&self) -> Text {
        Text::raw(&self.file.text, self.start)
    }

    /// Returns the text as a shell reads it, to which a carriage return or a byte order mark is text like any other.
    pub fn text_as_stored(&self) -> Text {
        let mut returns = self.file.carriage_returns.iter().map(|at| self.start + at).peekable();
        let mark = Char { value: BYTE_ORDER_MARK, location: self.start };
        let mut characters = Vec::from_iter(self.file.has_byte_order_mark.then_some(mark));
        for character in self.text().iter() {
            if returns.next_if_eq(&character.location).is_some() {
                characters.push(Char { value: '\r', ..*character });
            }
            characters.push(*character);
        }
        characters.into_iter().collect()
    }
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `path` as seen from `folder`, without `.` and `..`. The project's folder counts as `/`.
pub fn resolved(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    let start = if path.starts_with('/') || path.starts_with(is_hole) { "" } else { folder };
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last: &&str| *last != ".." && !last.contains(is_hole)) => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// How many parts two paths have in common at their ends.
fn shared_tail(path: &str, other: &str) -> usize {
    path.rsplit('/').zip(other.rsplit('/')).take_while(|(a, b)| a == b).count()
}

/// Finds the project's file that a path stands for. The error is the reason why there is none, worded to follow the
/// file's name.
pub fn find_file(project: &Project, raw: &str, folder: &str) -> Result<String, String> {
    let near = resolved(folder, raw);
    if let Some(exact) = [near.clone(), resolved("", raw)].into_iter().find(|path| project.snapshot.contains(path)) {
        return Ok(exact);
    }
    let shared = |path: &str| shared_tail(path, &near);
    let named = project.files_named(file_name(&near));
    let longest = named.iter().map(|path| shared(path)).max();
    match &named.iter().filter(|path| Some(shared(path)) == longest).collect::<Vec<_>>()[..] {
        [] if file_name(&near).contains(is_hole) => Err("cannot be known before the script runs".into()),
        [] => Err("is not in the project".into()),
        [only] => Ok((*only).clone()),
        [first, second, ..] => Err(format!("may be {first} or {second}")),
    }
}

impl<'a> Files<'a> {
    pub fn new(project: &'a Project, script: &Arc<SourceFile>) -> Self {
        Self {
            project,
            opened: vec![(1, Arc::clone(script))],
            starts_at_root: false,
            ignored: Vec::new(),
            started: Vec::new(),
        }
    }

    pub fn script(&self) -> Opened {
        Opened { file: Arc::clone(&self.opened[0].1), start: 1 }
    }

    /// Returns all the opened files but the script itself.
    pub fn used(&self) -> Vec<Arc<SourceFile>> {
        self.opened[1..].iter().map(|(_, file)| Arc::clone(file)).collect()
    }

    /// Notes in each file which parts of it may be shown. Both lists hold ranges of locations.
    pub fn mark(&mut self, handed_on: &[Range<Location>], secrets: &[Range<Location>]) {
        for (start, file) in &mut self.opened {
            let end = *start + file.text.len() as Location;
            let within = |ranges: &[Range<Location>]| -> Vec<Span> {
                let own = ranges.iter().filter(|range| (*start..end).contains(&range.start));
                own.map(|range| Place::new(file, Span { start: range.start - *start, end: range.end - *start }).span)
                    .collect()
            };
            let handed_on = if file.is_sql { Vec::new() } else { within(handed_on) };
            let secrets = within(secrets);
            if !handed_on.is_empty() || !secrets.is_empty() {
                let marked = Arc::make_mut(file);
                marked.handed_on = handed_on;
                marked.secrets = secrets;
            }
        }
    }

    pub fn has(&self, path: &str) -> bool {
        self.project.snapshot.contains(path)
    }

    pub fn find(&mut self, raw: &str, folder: &str) -> Result<Opened, String> {
        let found = find_file(self.project, raw, folder);
        if let Some(path) = self.ignored_file(raw, folder, &found) {
            self.ignored.push(path);
            return Err("is ignored by git, so it is not read, and the workers need their own copy".into());
        }
        let path = found?;
        self.starts_at_root |= !raw.starts_with('/') && path == resolved("", raw) && path != resolved(folder, raw);
        self.open(&path)
    }

    /// The ignored file that a path stands for, unless the file that was `found` fits as well.
    fn ignored_file(&self, raw: &str, folder: &str, found: &Result<String, String>) -> Option<String> {
        let snapshot = &self.project.snapshot;
        let near = resolved(folder, raw);
        let fit = |path: &str| if path == near { usize::MAX } else { shared_tail(path, &near) };
        let to_beat = found.as_deref().map_or(0, fit);
        let unread = snapshot.ignored.iter().filter(|path| fit(path) > to_beat && !snapshot.contains(path));
        unread.max_by_key(|path| fit(path)).cloned()
    }

    pub fn open(&mut self, path: &str) -> Result<Opened, String> {
        if let Some((start, file)) = self.opened.iter().find(|(_, file)| file.path == path) {
            return Ok(Opened { file: Arc::clone(file), start: *start });
        }
        let file = self
            .project
            .snapshot
            .text(path, self.project.settings.encoding.0)
            .map_err(|error| format!("cannot be read: {}", error.message))?;
        let is_sql = Form::of(path).is_some_and(|form| !form.is_program()) && !super::starts_notebook(&file.text);
        let file = if is_sql { file.marked_as_sql() } else { file };
        let (last, before) = &self.opened[self.opened.len() - 1];
        let start = *last as usize + before.text.len() + 1;
        if file.text.len() > MAX_PROGRAM_BYTES && !file.is_sql || start + file.text.len() > MAX_BYTES_IN_ALL {
            return Err("is too large to follow".into());
        }
        self.opened.push((start as Location, Arc::clone(&file)));
        Ok(Opened { file, start: start as Location })
    }

    /// Returns the place of a location. With no length, it reaches to the end of the word. The location 0 stands for
    /// the script as a whole.
    pub fn place(&self, location: Location, length: Option<usize>) -> Place {
        let Some((start, file)) = self.opened.iter().rfind(|(start, _)| *start <= location) else {
            return Place::whole(&self.opened[0].1);
        };
        let at = file.text.floor_char_boundary((location - start) as usize);
        let word = || {
            file.text[at..]
                .find(|c: char| c.is_whitespace() || "\"'(;".contains(c))
                .unwrap_or(file.text.len() - at)
                .max(1)
        };
        Place::new(file, Span::new(at, at + length.unwrap_or_else(word)))
    }
}
