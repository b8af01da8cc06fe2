//! A parsed Jinja template, and a macro in it, which is a function like those of Python.

use std::rc::Rc;

use minijinja::machinery::ast::{self, Stmt};

use crate::script::text::{Char, Location, Text};

pub struct Template {
    pub root: &'static Stmt<'static>,
    pub source: &'static str,
    /// The location of each byte of the source.
    pub locations: Vec<Location>,
}

pub struct Macro {
    pub template: Rc<Template>,
    pub definition: &'static ast::Macro<'static>,
}

impl Template {
    pub fn location(&self, offset: u32) -> Location {
        self.locations.get(offset as usize).copied().unwrap_or(0)
    }

    /// A part of its source, as it was written.
    pub fn raw(&self, part: &str) -> Text {
        let offset = (part.as_ptr() as usize).wrapping_sub(self.source.as_ptr() as usize).min(self.source.len());
        part.char_indices().map(|(at, value)| Char { value, location: self.location((offset + at) as u32) }).collect()
    }
}
