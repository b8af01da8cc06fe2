//! The fixes that are certain, made so that a file keeps its encoding and its line ends.

mod clock;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Context, Parameters};
use crate::graph::Analysis;
use crate::model::{Error, Place, Result, SourceFile, Span};
use crate::script::Form;
use crate::settings::Project;
use crate::sql;
use crate::timing::Timing;

/// The rules that have fixes, each with words for what they do.
pub const TITLES: [(&str, &str); 2] = [
    ("syntax", "Replace full-width punctuation"),
    ("wall-clock-date", "Take the day from the run, not from the clock"),
];

pub struct Fix {
    pub file: Arc<SourceFile>,
    /// The edits, in order. None of them crosses a line.
    pub edits: Vec<(Span, String)>,
}

pub fn fixes(analysis: &Analysis, timing: &Timing<'_>, is_wanted: impl Fn(&str) -> bool) -> Vec<Fix> {
    let Analysis { project, scripts, graph } = analysis;
    let context = Context { project, scripts, graph, timing, parameters: &Parameters::default(), base: None };
    let mut edits: Vec<(Place, String)> = Vec::new();
    for script in context
        .scripts_in_use()
        .filter(|script| is_wanted("syntax") && script.source.form == Form::Sql && script.error().is_some())
    {
        edits.extend(
            sql::full_width_signs(&script.source.file.text)
                .into_iter()
                .map(|(span, sign)| (Place::new(&script.source.file, span), sign.into())),
        );
    }
    if is_wanted("wall-clock-date") {
        edits.extend(clock::edits(&context));
    }
    let mut files: BTreeMap<String, Fix> = BTreeMap::new();
    for (place, new) in edits {
        files
            .entry(place.path().into())
            .or_insert(Fix { file: place.file, edits: Vec::new() })
            .edits
            .push((place.span, new));
    }
    for fix in files.values_mut() {
        fix.edits.sort();
        fix.edits.dedup_by(|later, kept| later.0.start < kept.0.end);
    }
    files.into_values().collect()
}

impl Fix {
    pub fn text(&self) -> String {
        let mut text = self.file.text.clone();
        for (span, new) in self.edits.iter().rev() {
            text.replace_range(span.range(), new);
        }
        text
    }

    /// The fixed file as it is to be saved.
    pub fn bytes(&self, project: &Project) -> Result<Vec<u8>> {
        let old = project.snapshot.bytes(&self.file.path)?;
        let (raw, encoding, _) = project.settings.encoding.0.decode(&old);
        let encode = |text: &str| -> Vec<u8> {
            match encoding.name() {
                "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                _ => encoding.encode(text).0.into_owned(),
            }
        };
        let mark = old.strip_suffix(&encode(&raw)[..]).ok_or_else(|| {
            Error::new(format!("{} would change in other places too if it were saved", self.file.path))
                .help("fix it by hand")
        })?;
        let mut ends = raw.split_inclusive('\n').flat_map(|line| {
            line.match_indices(['\r', '\n']).filter_map(move |(at, _)| match &line[at..] {
                "\n" if line.ends_with("\r\n") => None,
                end @ ("\r\n" | "\n") => Some(end),
                _ => Some("\r"),
            })
        });
        let text: String =
            self.text().split('\n').map(|line| format!("{line}{}", ends.next().unwrap_or_default())).collect();
        Ok([mark, &encode(&text)].concat())
    }
}
