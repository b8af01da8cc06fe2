//! Oozie's XML. Namespaces vary, so only an element's local name counts.

use std::sync::Arc;

use roxmltree::{Document, Node};

use super::expression::Values;
use crate::compare::placeholder;
use crate::compare::properties::Properties;
use crate::model::{Error, Place, Result, SourceFile, Span};
use crate::script::find_file;
use crate::settings::Project;

pub fn parse(file: &Arc<SourceFile>) -> Result<Document<'_>> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    Document::parse_with_options(&file.text, options).map_err(|error| {
        Error::new(format!("this is not XML: {error}"))
            .help("fix it, or leave the file out")
            .at(Place::new(file, file.line_span(error.pos().row as usize)))
    })
}

pub fn place(file: &Arc<SourceFile>, node: Node<'_, '_>) -> Place {
    Place::new(file, Span::new(node.range().start, node.range().end))
}

pub fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub fn below<'a, 'b>(node: Node<'a, 'b>, wanted: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    node.descendants().filter(move |child| name(*child) == wanted)
}

pub fn text(node: Node<'_, '_>) -> String {
    node.descendants().filter(Node::is_text).filter_map(|text| text.text()).collect::<String>().trim().to_owned()
}

pub fn first_text(node: Node<'_, '_>, wanted: &'static str) -> Option<String> {
    below(node, wanted).next().map(text)
}

/// The properties below a node, as they are written.
pub fn raw_properties(node: Node<'_, '_>) -> Properties {
    below(node, "property").filter_map(|it| first_text(it, "name").zip(first_text(it, "value"))).collect()
}

pub fn configuration(node: Node<'_, '_>, values: &Values<'_>) -> Properties {
    raw_properties(node).into_iter().map(|(name, value)| (name, values.filled(&value))).collect()
}

/// Finds an application's file. A path may name that file, or its folder.
pub fn application(project: &Project, path: &str, file: &str, folder: &str) -> Option<String> {
    let path = placeholder::shown(path);
    let path = if path.ends_with(".xml") { path } else { format!("{}/{file}", path.trim_end_matches('/')) };
    let beside = format!("{folder}/{}", path.rsplit('/').next()?).trim_start_matches('/').to_owned();
    find_file(project, &path, folder).ok().or(project.snapshot.contains(&beside).then_some(beside))
}
