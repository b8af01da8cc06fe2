//! Findings and errors with their source lines, through miette.

use std::fmt::{self, Display};
use std::sync::Arc;

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode,
    SourceSpan, SpanContents,
};

use crate::model::{Error, Finding, Label, Place, Severity, SourceFile, Span};
use crate::secret::{self, without_secrets};

/// A generated script may be one line of megabytes, which is no help to look at.
const MAX_LINE_BYTES: u32 = 1000;

#[derive(Clone, Copy)]
pub struct Terminal {
    pub colour: bool,
    /// The terminal's width. Output that goes elsewhere has none, and its lines are left whole.
    pub width: Option<usize>,
}

impl Terminal {
    pub fn finding(self, finding: &Finding) -> String {
        let chain =
            if finding.chain.is_empty() { String::new() } else { format!("\n{}", super::chain(&finding.chain)) };
        let message = format!("{}[{}]: {}{chain}", finding.severity.as_str(), finding.rule, finding.message);
        self.render(Shown::new(
            message,
            Some(finding.help.clone()),
            finding.severity,
            Some(&finding.place),
            &finding.labels,
        ))
    }

    pub fn error(self, error: &Error) -> String {
        let message =
            error.place.as_ref().map_or(error.message.clone(), |place| without_secrets(&error.message, place));
        self.render(Shown::new(
            format!("error: {message}"),
            error.help.clone(),
            Severity::Error,
            error.place.as_ref(),
            &[],
        ))
    }

    fn render(self, shown: Shown) -> String {
        let theme = if self.colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let handler = GraphicalReportHandler::new_themed(theme)
            .with_links(false)
            .with_wrap_lines(self.width.is_some())
            .with_break_words(false);
        let mut text = String::new();
        match handler.with_width(self.width.unwrap_or(usize::MAX / 2)).render_report(&mut text, &shown) {
            Ok(()) => text.replace(|c: char| c.is_control() && c != '\n' && !self.colour, " "),
            Err(fmt::Error) => shown.message + "\n",
        }
    }
}

/// miette shows one file a diagnostic. So the places' files stand end to end in one source, a gap apart.
#[derive(Debug)]
struct Shown {
    message: String,
    help: Option<String>,
    severity: Severity,
    files: Vec<(usize, Arc<SourceFile>)>,
    labels: Vec<LabeledSpan>,
    /// For each label, its column in the file as written, where more may stand before it than is shown.
    columns: Vec<usize>,
}

impl Shown {
    fn new(message: String, help: Option<String>, severity: Severity, main: Option<&Place>, labels: &[Label]) -> Self {
        let mut shown = Self { message, help, severity, files: Vec::new(), labels: Vec::new(), columns: Vec::new() };
        let is_main = |place: &Place| main.is_some_and(|main| main.path() == place.path() && main.span == place.span);
        let first = main
            .map(|place| (place, labels.iter().find(|label| is_main(&label.place)).map(|label| label.text.clone())));
        let others =
            labels.iter().filter(|label| !is_main(&label.place)).map(|label| (&label.place, Some(label.text.clone())));
        let labelled: Vec<(&Place, Option<String>)> = first.into_iter().chain(others).collect();
        for (place, text) in &labelled {
            let in_same_file = labelled.iter().map(|(other, _)| *other).filter(|other| other.path() == place.path());
            let (copies, spans): (Vec<&SourceFile>, Vec<Span>) =
                in_same_file.map(|other| (&*other.file, other.span)).unzip();
            shown.add(place, &secret::Shown::of(&copies, &spans), text.clone());
        }
        shown
    }

    fn add(&mut self, place: &Place, visible: &secret::Shown, text: Option<String>) {
        let line = place.file.line_span(place.line());
        if place.span == Span::default() || line.end - line.start > MAX_LINE_BYTES {
            return self.message += &format!("\n{place}{}", text.map_or(String::new(), |text| format!(": {text}")));
        }
        let end = self.files.last().map_or(0, |(start, file)| start + file.text.len() + 2);
        let start = self.files.iter().find(|(_, file)| file.path == place.path()).map_or(end, |(start, _)| *start);
        if start == end {
            self.files.push((end, SourceFile::new(place.path(), visible.text.clone())));
        }
        let on_line = visible.moved(Span { end: place.span.end.min(line.end).max(place.span.start), ..place.span });
        let span = start + on_line.start as usize..start + on_line.end as usize;
        self.columns.push(place.column());
        self.labels.push(if self.labels.is_empty() {
            LabeledSpan::new_primary_with_span(text, span)
        } else {
            LabeledSpan::new_with_span(text, span)
        });
    }
}

impl SourceCode for Shown {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (base, file) =
            self.files.iter().rfind(|(start, _)| *start <= span.offset()).ok_or(MietteError::OutOfBounds)?;
        if span.offset() + span.len() > base + file.text.len() {
            return Err(MietteError::OutOfBounds);
        }
        let place = |offset: usize| Place::new(file, Span::new(offset - base, offset - base));
        let first = place(span.offset());
        let last = place(span.offset() + span.len());
        let is_short = |line: &usize| file.line_span(*line).range().len() <= MAX_LINE_BYTES as usize;
        let top = Some(first.line().saturating_sub(before).max(1)).filter(is_short).unwrap_or(first.line());
        let bottom = Some(last.line() + after).filter(is_short).unwrap_or(last.line());
        let label = self.labels.iter().position(|label| label.offset() == span.offset());
        let raw_column = label.map_or(first.column(), |label| self.columns[label]);
        let (range, column) = match before + after {
            0 => (first.span.start as usize..last.span.end as usize, raw_column - 1),
            _ => (file.line_span(top).start as usize..file.text.len().min(file.line_span(bottom).end as usize + 1), 0),
        };
        let shown = SourceSpan::from(base + range.start..base + range.end);
        Ok(Box::new(MietteSpanContents::new_named(
            file.path.clone(),
            file.text[range].as_bytes(),
            shown,
            top - 1,
            column,
            bottom - top + 1,
        )))
    }
}

impl Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Shown {}

impl Diagnostic for Shown {
    fn severity(&self) -> Option<miette::Severity> {
        Some(if self.severity == Severity::Error { miette::Severity::Error } else { miette::Severity::Warning })
    }

    fn help<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        self.help.as_ref().map(|help| Box::new(help) as Box<dyn Display>)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.labels.iter().cloned()))
    }
}
