//! Java's properties files.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use java_properties::PropertiesIter;

use crate::model::{Error, HashMap, Place, Result, SourceFile, Span};
use crate::script::folder_of;
use crate::settings::Project;

pub type Properties = BTreeMap<String, String>;

/// How deep a property may refer to other properties before we call it a loop.
pub const MAX_NESTING: usize = 20;
/// The most names that filling one text may look up.
pub const MAX_LOOKUPS: usize = 10_000;

/// The `.properties` files of a project, each of which holds for its folder and those below.
pub struct Shared<'a> {
    pub project: &'a Project,
    paths: HashMap<&'a str, Vec<&'a str>>,
    by_folder: RefCell<HashMap<String, Properties>>,
}

/// Reads a file whatever its bytes are, since a comment in another encoding must not keep a schedule from being read.
pub fn file(project: &Project, path: &str) -> Result<Arc<SourceFile>> {
    Ok(crate::repo::decode(path, &project.snapshot.bytes(path)?, project.settings.encoding.0).file)
}

/// Where a text first stands in a file.
pub fn place_of(file: &Arc<SourceFile>, text: &str) -> Place {
    Place::new(file, file.text.find(text).map_or(Span::default(), |at| Span::new(at, at + text.len())))
}

pub fn parse(file: &Arc<SourceFile>) -> Result<Properties> {
    let mut properties = Properties::new();
    let mut lines = PropertiesIter::new_with_encoding(file.text.as_bytes(), encoding_rs::UTF_8);
    lines.read_into(|key, value| _ = properties.insert(key, value.trim_end().to_owned())).map_err(|error| {
        Error::new("this line is not a Java property")
            .help("`\\u` needs four hexadecimal digits; write a plain backslash as `\\\\`")
            .at(Place::new(file, file.line_span(error.line_number().unwrap_or(1))))
    })?;
    Ok(properties)
}

impl<'a> Shared<'a> {
    pub fn of(project: &'a Project) -> Self {
        let mut paths: HashMap<&str, Vec<&str>> = HashMap::default();
        for path in project.snapshot.paths().filter(|path| path.ends_with(".properties")) {
            paths.entry(folder_of(path)).or_default().push(path);
        }
        Self { project, paths, by_folder: RefCell::default() }
    }

    /// Returns the properties that hold in a folder. The nearest file wins.
    pub fn in_folder(&self, folder: &str) -> Result<Properties> {
        if let Some(known) = self.by_folder.borrow().get(folder) {
            return Ok(known.clone());
        }
        let mut properties = if folder.is_empty() { Properties::new() } else { self.in_folder(folder_of(folder))? };
        for path in self.paths.get(folder).into_iter().flatten() {
            properties.extend(parse(&file(self.project, path)?)?);
        }
        self.by_folder.borrow_mut().insert(folder.to_owned(), properties.clone());
        Ok(properties)
    }
}
