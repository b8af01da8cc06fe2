//! Reading and writing files as a script does: it sees what it has written itself, and else the project's files.

use std::rc::Rc;

use super::disk::{Content, EntryKind};
use super::files::{Opened, resolved};
use super::reader::{MAX_TEXT, Reader};
use super::text::{Char, Text, UNSET, is_unknown};

/// What opening a file does with the text that it has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    Append,
    Truncate,
}

impl Reader<'_> {
    /// The name under which the disk keeps a file. Two unknown paths are two files, unless they have the same origin.
    pub fn file_key(&self, path: &Text, folder: &str) -> Rc<str> {
        let part = |character: &Char| match character.value {
            UNSET => {
                let variable = self.files.place(character.location, None).text().replace(['{', '}'], "");
                format!("{UNSET}{}", variable.split('/').next().unwrap_or_default())
            }
            value if is_unknown(value) => format!("{value}{}", character.location),
            plain => plain.to_string(),
        };
        resolved(folder, &path.iter().map(part).collect::<String>()).into()
    }

    /// Reads a file. `as_text` says how the language sees one of the project's. The error is worded to follow the
    /// file's name.
    pub fn read_file(&mut self, path: &Text, folder: &str, as_text: fn(&Opened) -> Text) -> Result<Text, String> {
        let mut failure = None;
        let mut holes = std::mem::take(&mut self.holes);
        let text = holes.map(path, &mut |_, path| {
            if let Some(content) = self.disk.get(&self.file_key(path, folder)) {
                return content.text();
            }
            let found = self.files.find(&path.to_string(), folder).map_err(|why| failure = Some(why));
            found.as_ref().map(as_text).unwrap_or_default()
        });
        self.holes = holes;
        self.budget.copy(text.len());
        failure.map_or(Ok(text), Err)
    }

    /// Makes a file ready to be added to, and gives its key. The path must hold no choice.
    pub fn open_to_write(&mut self, path: &Text, folder: &str, mode: WriteMode) -> Rc<str> {
        let key = self.file_key(path, folder);
        if mode == WriteMode::Truncate || !self.disk.contains_key(&key) {
            let is_in_project = self.files.has(&key);
            // A log may be appended to, and is no part of the task.
            let old = match is_in_project && mode == WriteMode::Append {
                true if key.ends_with(".log") => Text::unknown(path.location()),
                true => self.read_file(path, folder, Opened::text_as_stored).unwrap_or(Text::unknown(path.location())),
                false => Text::default(),
            };
            let mut content = Content::of(old);
            content.kind = if is_in_project { EntryKind::Replacing } else { EntryKind::New };
            self.disk.insert(Rc::clone(&key), content);
        }
        key
    }

    pub fn append(&mut self, key: &Rc<str>, text: Text) {
        let content = self.disk.entry(Rc::clone(key)).or_default();
        if content.length() + text.len() <= MAX_TEXT {
            return content.push(text);
        }
        let kind = content.kind;
        *content = Content::of(Text::unknown(text.location()));
        content.kind = kind;
    }

    pub fn write_file(&mut self, path: &Text, folder: &str, text: Text) {
        let paths = self.holes.each(path);
        let text = if paths.len() == 1 { text } else { self.holes.lost(&text) };
        for path in &paths {
            let key = self.open_to_write(path, folder, WriteMode::Truncate);
            self.append(&key, text.clone());
        }
    }

    /// Makes a file's content unknown, since a program may have changed it in a way that is not followed.
    pub fn forget_file(&mut self, path: &Text, folder: &str) {
        for path in self.holes.each(path) {
            let key = self.file_key(&path, folder);
            let name = super::files::file_name(&key);
            if self.disk.contains_key(&key) || !self.project.files_named(name).is_empty() {
                self.write_file(&path, folder, Text::unknown(path.location()));
            }
        }
    }

    /// A place on the disk for a pipe, or for the output of a command.
    pub fn buffer(&mut self, text: Text) -> Rc<str> {
        let key: Rc<str> = format!("\0buffer {}", self.next_number()).into();
        self.fill_buffer(&key, text);
        key
    }

    pub fn fill_buffer(&mut self, key: &Rc<str>, text: Text) {
        let mut content = Content::of(text);
        content.kind = EntryKind::Buffer;
        self.disk.insert(Rc::clone(key), content);
    }

    pub fn take_buffer(&mut self, key: &Rc<str>) -> Text {
        let text = self.disk.remove(key).map(|content| content.text()).unwrap_or_default();
        self.bounded(text)
    }

    /// The project's files and folders that a pattern matches, spelled as it is spelled and in order. `is_match` tests one
    /// name against one part of the pattern. A pattern on a server stands for the longest tail of it that matches.
    pub fn matching_paths(&self, pattern: &str, folder: &str, is_match: &dyn Fn(&str, &str) -> bool) -> Vec<String> {
        let raw: Vec<&str> = pattern.split('/').collect();
        let first_wild = raw.iter().position(|part| part.contains(['*', '?', '['])).unwrap_or(raw.len());
        let head = raw[..first_wild].join("/");
        let wild = &raw[first_wild..];
        let near = resolved(folder, if first_wild == 1 && head.is_empty() { "/" } else { &head });
        let parts: Vec<&str> = near.split('/').collect();
        let is_elsewhere = pattern.starts_with('/') || pattern.starts_with(is_unknown);
        let tails = (1..parts.len()).filter(|_| is_elsewhere).map(|from| parts[from..].join("/"));
        for base in [near.clone(), resolved("", &head)].into_iter().chain(tails) {
            let mut found: Vec<String> = Vec::new();
            let prefix = if base.is_empty() { String::new() } else { format!("{base}/") };
            let written =
                self.disk.keys().filter(|key| !key.starts_with('\0')).filter_map(|key| key.strip_prefix(&prefix));
            for path in self.project.snapshot.paths_below(&base).chain(written) {
                let names: Vec<&str> = path.split('/').take(wild.len()).collect();
                if names.len() == wild.len() && names.iter().zip(wild).all(|(name, part)| is_match(name, part)) {
                    found.push([&raw[..first_wild], &names[..]].concat().join("/"));
                }
            }
            found.sort();
            found.dedup();
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }
}
