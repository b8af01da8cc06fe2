//! Where commands read from and print to.

use std::rc::Rc;

use brush_parser::ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect};

use super::Shell;
use crate::script::disk::Content;
use crate::script::files::Opened;
use crate::script::flow::Going;
use crate::script::local::WriteMode;
use crate::script::text::{Location, Text};

impl Shell<'_, '_> {
    pub(super) fn print(&mut self, text: Text) {
        if let Some(stream) = self.streams.get(&1) {
            self.reader.append(stream, text);
        }
    }

    /// Returns what `inside` prints.
    pub(super) fn captured(&mut self, inside: impl FnOnce(&mut Self)) -> Text {
        let buffer = self.reader.buffer(Text::default());
        let outer = self.streams.clone();
        self.streams.insert(1, Rc::clone(&buffer));
        inside(self);
        self.streams = outer;
        self.reader.take_buffer(&buffer)
    }

    /// Runs `inside` with a text as its input. With no text, the input stays what it is.
    pub(super) fn with_input(&mut self, text: Option<Text>, inside: impl FnOnce(&mut Self) -> Going) -> Going {
        let Some(text) = text else { return inside(self) };
        let buffer = self.reader.buffer(text);
        let outer = self.streams.clone();
        self.streams.insert(0, Rc::clone(&buffer));
        let going = inside(self);
        self.streams = outer;
        self.reader.take_buffer(&buffer);
        going
    }

    /// What is left to read from a file descriptor.
    pub(super) fn peek(&mut self, descriptor: i32, location: Location) -> Text {
        let text = self.streams.get(&descriptor).and_then(|key| self.reader.disk.get(key)).map(Content::text);
        let text = self.reader.bounded(text.unwrap_or(Text::unknown(location)));
        self.reader.holes.narrowed(&text)
    }

    pub(super) fn leave_unread(&mut self, descriptor: i32, rest: Text) {
        if let Some(key) = self.streams.get(&descriptor) {
            self.reader.fill_buffer(key, rest);
        }
    }

    pub(super) fn take_input(&mut self, location: Location) -> Text {
        let input = self.peek(0, location);
        self.leave_unread(0, Text::default());
        input
    }

    /// A file that the script has written, or else one of the project's.
    pub(super) fn file(&mut self, path: &Text) -> Result<Text, String> {
        if path.is("/dev/stdin") || path.is("-") {
            return Ok(self.take_input(path.location()));
        }
        if path.is("/dev/null") {
            return Ok(Text::default());
        }
        let folder = self.folder();
        self.reader.read_file(path, &folder, Opened::text_as_stored)
    }

    /// The stream that leads to a file, or `None` where nothing can be read back from it.
    pub(super) fn open_to_write(&mut self, path: &Text, appends: bool) -> Option<Rc<str>> {
        let path = self.reader.holes.narrowed(path);
        let folder = self.folder();
        if path.is("/dev/stdout") || path.is("/dev/stderr") {
            return self.streams.get(&if path.is("/dev/stdout") { 1 } else { 2 }).cloned();
        }
        if path.is("/dev/null") {
            return None;
        }
        if self.reader.holes.first_choice(&path).is_some() || path.to_string().ends_with(".log") {
            self.reader.forget_file(&path, &folder);
            return None;
        }
        Some(self.reader.open_to_write(&path, &folder, if appends { WriteMode::Append } else { WriteMode::Truncate }))
    }

    pub(super) fn redirected(&mut self, redirects: &[&IoRedirect], inside: impl FnOnce(&mut Self) -> Going) -> Going {
        if redirects.is_empty() {
            return inside(self);
        }
        let outer = self.streams.clone();
        let buffers: Vec<Rc<str>> = redirects.iter().filter_map(|redirect| self.redirect(redirect)).collect();
        let written = self.streams.clone();
        let going = inside(self);
        self.streams = outer;
        // In `> >(hive)` a command reads what has been printed.
        for redirect in redirects.iter().filter(|_| going.is_ok()) {
            if let IoRedirect::File(descriptor, Kind::Write, Target::ProcessSubstitution(_, reader)) = redirect {
                let printed = written.get(&descriptor.unwrap_or(1)).map(|buffer| self.reader.take_buffer(buffer));
                let status = self.state.status.clone();
                self.subshell(|shell| shell.with_input(printed, |shell| shell.list(&reader.list)));
                self.state.status = status;
            }
        }
        for buffer in &buffers {
            self.reader.take_buffer(buffer);
        }
        going
    }

    /// Applies one redirection, and returns the buffer that it has made, if any.
    pub(super) fn redirect(&mut self, redirect: &IoRedirect) -> Option<Rc<str>> {
        let (descriptor, text) = match redirect {
            IoRedirect::HereDocument(descriptor, document) => {
                let text = self.raw(&document.doc);
                (descriptor.unwrap_or(0), if document.requires_expansion { self.here_document(&text) } else { text })
            }
            IoRedirect::HereString(descriptor, word) => (descriptor.unwrap_or(0), self.word(word).and("\n")),
            IoRedirect::File(descriptor, Kind::Read | Kind::ReadAndWrite, Target::Filename(word)) => {
                let path = self.word(word);
                (descriptor.unwrap_or(0), self.file(&path).unwrap_or(Text::unknown(path.location())))
            }
            IoRedirect::File(descriptor, Kind::Read, Target::ProcessSubstitution(_, inside)) => {
                (descriptor.unwrap_or(0), self.captured(|shell| shell.subshell(|shell| shell.list(&inside.list))))
            }
            IoRedirect::File(descriptor, _, Target::ProcessSubstitution(..)) => {
                (descriptor.unwrap_or(1), Text::default())
            }
            IoRedirect::File(descriptor, kind, target) => {
                let stream = match target {
                    Target::Filename(word) => {
                        let path = self.word(word);
                        self.open_to_write(&path, matches!(kind, Kind::Append))
                    }
                    Target::Duplicate(word) => {
                        self.word(word).number().and_then(|other| self.streams.get(&(other as i32)).cloned())
                    }
                    Target::Fd(other) => self.streams.get(other).cloned(),
                    Target::ProcessSubstitution(..) => None,
                };
                self.connect(descriptor.unwrap_or(i32::from(!matches!(kind, Kind::DuplicateInput))), stream);
                return None;
            }
            IoRedirect::OutputAndError(word, appends) => {
                let path = self.word(word);
                let stream = self.open_to_write(&path, *appends);
                self.connect(1, stream.clone());
                self.connect(2, stream);
                return None;
            }
        };
        let buffer = self.reader.buffer(text);
        self.connect(descriptor, Some(Rc::clone(&buffer)));
        Some(buffer)
    }

    fn connect(&mut self, descriptor: i32, stream: Option<Rc<str>>) {
        match stream {
            Some(stream) => self.streams.insert(descriptor, stream),
            None => self.streams.remove(&descriptor),
        };
    }
}
