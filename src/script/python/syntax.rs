//! Parses Python 2 or 3 with tree-sitter, into a tree that the interpreter can keep.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use crate::model::{HashMap, Key, Name, SourceFile, key_of};
use crate::script::files::Opened;
use crate::script::text::{Char, Location, Text};

/// How deep operators and brackets may nest. A long chain of `+` counts too.
const MAX_DEPTH: usize = 3000;

thread_local! {
    /// The modules that have been imported, by path. A thousand jobs may share one library.
    static IMPORTED: RefCell<HashMap<String, (Key, Rc<SyntaxNode>)>> = RefCell::default();
}

pub struct SyntaxNode {
    pub kind: &'static str,
    field: &'static str,
    is_named: bool,
    pub range: Range<usize>,
    /// The name, if the node is an identifier.
    pub name: Name,
    pub all: Vec<Rc<SyntaxNode>>,
    pub mentions: OnceCell<Box<Mentions>>,
}

/// What a node names and may do, as far as its words tell.
#[derive(Default)]
pub struct Mentions {
    pub names: BTreeSet<Name>,
    pub attributes: BTreeSet<Name>,
    /// The names that the code binds. The next field has those of them that it declares `global` or `nonlocal`.
    pub bound: BTreeSet<Name>,
    pub declared: BTreeSet<Name>,
    /// The code may change an object, or a name outside itself.
    pub changes_something: bool,
    pub returns: bool,
    /// The code has a `yield`, not counting the functions within it.
    pub yields: bool,
}

/// A parsed text, and where each part of it was written.
pub struct Code {
    pub root: Rc<SyntaxNode>,
    source: Source,
}

enum Source {
    File(Arc<SourceFile>, Location),
    /// Code that a program has put together, with a location for each byte.
    Pieced(String, Vec<Location>),
}

impl SyntaxNode {
    pub fn field(&self, name: &str) -> Option<&Rc<Self>> {
        self.all.iter().find(|child| child.field == name)
    }

    pub fn fields(&self, name: &'static str) -> impl Iterator<Item = &Rc<Self>> {
        self.all.iter().filter(move |child| child.field == name)
    }

    /// Returns the node's children, without punctuation and keywords.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = &Rc<Self>> + Clone {
        self.all.iter().filter(|child| child.is_named)
    }

    pub fn first(&self) -> Option<&Rc<Self>> {
        self.children().next()
    }

    pub fn of_kind(&self, kind: &'static str) -> impl DoubleEndedIterator<Item = &Rc<Self>> + Clone {
        self.all.iter().filter(move |child| child.kind == kind)
    }

    /// Returns the name of the identifier in a field.
    pub fn name_in(&self, field: &str) -> Name {
        self.field(field).map(|child| child.name).unwrap_or_default()
    }
}

/// Each error of these functions is the place at which the code cannot be read.
impl Code {
    pub fn of_module(file: &Opened) -> Result<Rc<Self>, Location> {
        let path = &file.file.path;
        let key = key_of(&file.file.text);
        let known = IMPORTED
            .with_borrow(|all| all.get(path).filter(|(known, _)| *known == key).map(|(_, root)| Rc::clone(root)));
        let root = known.map_or_else(|| parse(&file.file.text), Ok).map_err(|at| file.start + at as Location)?;
        IMPORTED.with_borrow_mut(|all| all.insert(path.clone(), (key, Rc::clone(&root))));
        Ok(Rc::new(Self { root, source: Source::File(Arc::clone(&file.file), file.start) }))
    }

    pub fn of_text(text: &Text) -> Result<Rc<Self>, Location> {
        let string = text.to_string();
        let locations: Vec<Location> =
            text.iter().flat_map(|it| std::iter::repeat_n(it.location, it.value.len_utf8())).collect();
        let root = parse(&string).map_err(|at| locations.get(at).or(locations.last()).copied().unwrap_or(0))?;
        Ok(Rc::new(Self { root, source: Source::Pieced(string, locations) }))
    }

    /// Returns empty code for a template, which has no Python in it.
    pub fn none() -> Rc<Self> {
        let root = SyntaxNode {
            kind: "module",
            field: "",
            is_named: true,
            range: 0..0,
            name: Name::default(),
            all: Vec::new(),
            mentions: OnceCell::new(),
        };
        Rc::new(Self { root: Rc::new(root), source: Source::Pieced(String::new(), Vec::new()) })
    }

    pub fn location(&self, node: &SyntaxNode) -> Location {
        match &self.source {
            Source::File(_, start) => start + node.range.start as Location,
            Source::Pieced(_, locations) => locations.get(node.range.start).copied().unwrap_or(0),
        }
    }

    /// Returns a node's text as it was written.
    pub fn spelled(&self, node: &SyntaxNode) -> &str {
        match &self.source {
            Source::File(file, _) => &file.text[node.range.clone()],
            Source::Pieced(text, _) => &text[node.range.clone()],
        }
    }

    pub fn text(&self, node: &SyntaxNode) -> Text {
        let Source::Pieced(_, locations) = &self.source else {
            return Text::raw(self.spelled(node), self.location(node));
        };
        self.spelled(node)
            .char_indices()
            .map(|(at, value)| Char { value, location: locations[node.range.start + at] })
            .collect()
    }
}

/// The error is the byte at which the text cannot be read.
fn parse(text: &str) -> Result<Rc<SyntaxNode>, usize> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).map_err(|_| 0usize)?;
    let tree = parser.parse(text, None).ok_or(0usize)?;
    convert(&mut tree.walk(), text, 0)
}

fn convert(cursor: &mut tree_sitter::TreeCursor<'_>, text: &str, depth: usize) -> Result<Rc<SyntaxNode>, usize> {
    let node = cursor.node();
    let field = Name::from(cursor.field_name().unwrap_or_default()).as_str();
    let kind = Name::from(node.kind()).as_str();
    let range = node.byte_range();
    let mut all = Vec::new();
    if node.is_error() || node.is_missing() || depth > MAX_DEPTH || text.get(range.clone()).is_none() {
        return Err(range.start);
    }
    if kind != "string_content" && cursor.goto_first_child() {
        loop {
            let child = convert(cursor, text, depth + 1)?;
            if !matches!(child.kind, "comment" | "line_continuation") {
                all.push(child);
            }
            if !cursor.goto_next_sibling() {
                break;
            }
        }
        cursor.goto_parent();
    }
    let name = Name::from(if kind == "identifier" { &text[range.clone()] } else { "" });
    Ok(Rc::new(SyntaxNode { kind, field, is_named: node.is_named(), range, name, all, mentions: OnceCell::new() }))
}
