//! The small programs with which scripts put text together. Whatever is not modelled here prints an unknown text.

mod date;
mod files;
mod filters;
mod printing;
mod sed;

use super::Shell;
use crate::script::text::{Location, Text};
use filters::{InputEnd, RegexSyntax};
pub use printing::{EscapedQuotes, unescaped};

/// One start of a tool. Its words hold no choice, unless the tool only passes them on.
pub struct Run<'s, 'a, 'p> {
    pub shell: &'s mut Shell<'a, 'p>,
    pub words: &'s [Text],
    pub location: Location,
}

/// A tool gives what it prints, or `None` for a use of it that is not modelled. The status is 0 unless it sets another.
pub type Tool = fn(&mut Run<'_, '_, '_>) -> Option<Text>;

const TOOLS: [(&str, Tool); 32] = [
    ("awk", filters::awk),
    ("basename", files::basename),
    ("cat", files::cat),
    ("cp", files::copy),
    ("cut", filters::cut),
    ("date", date::date),
    ("dirname", files::dirname),
    ("dos2unix", files::dos2unix),
    ("echo", printing::echo),
    ("egrep", |run| filters::grep(run, RegexSyntax::Extended)),
    ("envsubst", filters::envsubst),
    ("expr", printing::expr),
    ("find", files::find),
    ("getopt", printing::getopt),
    ("grep", |run| filters::grep(run, RegexSyntax::Basic)),
    ("head", |run| filters::end_of_input(run, InputEnd::Head)),
    ("jq", filters::jq),
    ("ls", files::list),
    ("mktemp", files::mktemp),
    ("mv", files::copy),
    ("paste", filters::paste),
    ("printf", printing::printf),
    ("pwd", |run| Some(Text::at(&format!("/{}\n", run.shell.folder()), run.location))),
    ("readlink", files::real_path),
    ("realpath", files::real_path),
    ("sed", sed::sed),
    ("seq", printing::seq),
    ("sort", filters::sort),
    ("tail", |run| filters::end_of_input(run, InputEnd::Tail)),
    ("tee", files::tee),
    ("tr", filters::tr),
    ("which", |run| Some(run.words.first()?.clone().and("\n"))),
];

pub fn named(name: &str) -> Option<Tool> {
    TOOLS.iter().find(|(known, _)| *known == name).map(|(_, tool)| *tool)
}

impl Run<'_, '_, '_> {
    /// Its words, if all are plain text.
    fn known_words(&self) -> Option<Vec<String>> {
        self.words.iter().map(Text::known).collect()
    }

    /// The text of some files, or with none, of standard input.
    fn input(&mut self, files: &[Text]) -> Text {
        if files.is_empty() {
            return self.shell.take_input(self.location);
        }
        let mut input = Text::default();
        for path in files {
            input.push(&self.shell.file(path).unwrap_or_else(|_| {
                self.shell.set_unknown_status();
                Text::unknown(self.location)
            }));
        }
        input
    }

    /// Applies `change` to each text that the input may be. What it cannot tell is unknown.
    fn filter(&mut self, files: &[Text], change: impl Fn(&crate::script::holes::Holes, &Text) -> Option<Text>) -> Text {
        let input = self.input(files);
        self.shell.reader.budget.copy(input.len() * 10);
        self.shell.reader.holes.map(&input, &mut |holes, text| change(holes, text).unwrap_or_else(|| holes.lost(text)))
    }
}

/// Joins lines, with a line break after each.
fn as_lines(lines: impl IntoIterator<Item = Text>) -> Text {
    lines.into_iter().fold(Text::default(), |text, line| text.plus(&line).and("\n"))
}
