//! Puts all that a script hands to its engines into one text, with a map back to the files as written.

use std::ops::Range;
use std::sync::Arc;

use super::combine::{Part, Session, sessions};
use super::gathered::{GatheredError, GatheredFinding, TransferredTable, UsedFolder};
use super::handed::Handing;
use super::holes::Hole;
use super::reader::Reader;
use super::text::{Char, DIGITS, Location, Text, UNSET, is_hole, is_repeat};
use super::{ProgramFinding, ProgramFindingKind, SideEffects, Transfer};
use crate::model::{DateVariable, HashSet, Name, Origin, SourceFile, Span, TableName, Variable, Variables, key_of};
use crate::secret::{MASK, slots_in_sql};
use crate::settings::TaskSettings;
use crate::sql::{
    Assembly, Context, EngineCall, FolderUse, Fragment, FragmentKind, HOLE, ParseFinding, REPEAT, Unit, fragments,
};

/// One script may hand so many bytes of SQL to its engines.
const MAX_BYTES: usize = 24 << 20;

struct Assembler<'a, 'b> {
    reader: &'a mut Reader<'b>,
    text: String,
    segments: Vec<Segment>,
    dates: Variables,
    /// The locations of the secrets that are masked in the text. That is so only where it is put together to be printed.
    masked: HashSet<Location>,
}

pub fn unit(reader: &mut Reader<'_>, settings: &TaskSettings, context: Context) -> (Unit, SideEffects) {
    let calls = std::mem::take(&mut reader.gathered.calls);
    // Each text was narrowed as it was handed on, and what the last path ruled out does not hold for the others.
    reader.holes.forks.ruled_out.clear();
    let mut secret_locations: Vec<Location> = reader
        .secrets
        .iter()
        .flat_map(|text| text.iter())
        .filter(|it| !is_hole(it.value))
        .map(|it| it.location)
        .collect();
    secret_locations.retain(|location| *location > 0);
    let masked = secret_locations.iter().copied().filter(|_| reader.run.is_some()).collect();
    let mut assembler = Assembler {
        reader,
        text: "\n".into(),
        segments: vec![Segment { at: 0, location: 0, length: None }],
        dates: Variables::new(),
        masked,
    };
    let mut assembly = Assembly::default();
    let mut seen = HashSet::default();
    for call in calls {
        for Session { values, parts } in sessions(assembler.reader, &call) {
            let variables = call.variables.as_ref().map(|given| assembler.variables(given, &values));
            // Both branches of a condition, and the turns of a loop, often make the same call.
            let shown: Vec<_> = parts.iter().map(|part| (&part.text, part.kind)).collect();
            if !seen.insert(key_of((&variables, shown))) && parts.iter().all(|part| part.branch > 0) {
                continue;
            }
            let start = assembler.text.len();
            for Part { text, kind, branch, is_tentative } in parts {
                assembly.branches.push((assembler.text.len() as u32, branch));
                let span = assembler.push(&text);
                if is_tentative {
                    assembly.tentative.push(span);
                }
                match kind {
                    Handing::Sql(delivery) => assembly.deliveries.extend(delivery.map(|delivery| (span, delivery))),
                    Handing::Effect(effect) => assembly.effects.push((span, effect)),
                }
            }
            let span = Span::new(start, assembler.text.len());
            assembly.calls.push(EngineCall { span, dialect: call.dialect, variables });
        }
    }
    assembler.note_lost_query();
    assembly.branches.push((assembler.text.len() as u32, 0));
    for location in std::mem::take(&mut assembler.reader.carriage_returns) {
        assembly.parse_findings.push(ParseFinding::carriage_return(assembler.mark(location)));
    }
    for UsedFolder { role, folder, location } in distinct(std::mem::take(&mut assembler.reader.gathered.folders)) {
        assembly.folders.push(FolderUse { role, folder, span: assembler.mark(location) });
    }
    let transfers = distinct(std::mem::take(&mut assembler.reader.gathered.transfers));
    let transfer = |TransferredTable { table, is_export, location }| Transfer {
        table: TableName::new(&table),
        is_export,
        span: assembler.mark(location),
    };
    let transfers = transfers.into_iter().map(transfer).collect();
    let mut errors = std::mem::take(&mut assembler.reader.gathered.errors);
    errors.sort();
    errors.dedup();
    for GatheredError { location, message, help } in errors {
        let span = assembler.mark(location);
        assembly.parse_findings.push(
            help.map_or(ParseFinding::unknown_sql(span, &message), |help| ParseFinding::syntax(span, &message, help)),
        );
    }
    let Assembler { text, segments, dates, .. } = assembler;
    mark_what_may_be_shown(reader, &text, &segments, secret_locations);
    assembly.dates = dates;
    assembly.is_declared = !settings.reads.is_empty() || !settings.writes.is_empty();
    let origin = |Segment { at, location, length }: Segment| Origin {
        at,
        raw: reader.files.place(location, length),
        is_copy: length.is_some(),
    };
    let file =
        SourceFile::assembled(&reader.files.script().file.path, text, segments.into_iter().map(origin).collect());
    let note = |GatheredFinding { kind, location, message }: &GatheredFinding| ProgramFinding {
        kind: *kind,
        place: reader.files.place(*location, None),
        message: message.clone(),
    };
    let side_effects = SideEffects {
        notes: reader.gathered.findings.iter().map(note).collect(),
        script: Some(reader.files.script().file),
        files: reader.files.used(),
        ignored: reader.files.ignored.clone(),
        started: reader.files.started.clone(),
        other_work: distinct(reader.other_work.iter().map(|(location, branch)| (*location, *branch == 0)).collect())
            .into_iter()
            .map(|(location, is_certain)| (reader.files.place(location, None), is_certain))
            .collect(),
        secrets: reader.secrets.iter().filter_map(Text::known).filter(|secret| !secret.is_empty()).collect(),
        transfers,
        starts_at_root: reader.files.starts_at_root,
        always_fails: reader.always_fails,
        defines_dags: reader.defines_dags,
        ..SideEffects::default()
    };
    (Unit::new(file, Context { assembly: Some(Arc::new(assembly)), ..context }), side_effects)
}

/// Drops the repeats, which come from the turns of a loop.
fn distinct<T: Clone + Eq + std::hash::Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::default();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// Tells each file that was read which of its parts became SQL, and which are secrets.
fn mark_what_may_be_shown(
    reader: &mut Reader<'_>,
    text: &str,
    segments: &[Segment],
    mut secret_locations: Vec<Location>,
) {
    let secrets_in_sql = slots_in_sql(text).secrets(text);
    let mut handed_on = Vec::new();
    for &Segment { at, location, length } in segments {
        let Some(length) = length else { continue };
        // Text that a tool has worked out may carry the location of something else.
        if reader.files.place(location, Some(length)).text() == &text[at..at + length] {
            handed_on.push(location..location + length as Location);
        }
        let later = &secrets_in_sql[secrets_in_sql.partition_point(|secret| secret.end <= at)..];
        for secret in later.iter().take_while(|secret| secret.start < at + length) {
            let within = secret.start.max(at)..secret.end.min(at + length);
            secret_locations.extend(within.map(|byte| location + (byte - at) as Location));
        }
    }
    secret_locations.sort_unstable();
    secret_locations.dedup();
    let secrets: Vec<Range<Location>> =
        secret_locations.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1).collect();
    reader.files.mark(&handed_on, &secrets);
}

/// A run of the assembled SQL that was written in one place.
#[derive(Clone, Copy)]
struct Segment {
    /// Where the segment starts in the SQL.
    at: usize,
    location: Location,
    /// How many of its bytes are a copy of what stands at `location`. A computed value has none.
    length: Option<usize>,
}

impl Assembler<'_, '_> {
    fn variables(&mut self, given: &[(String, Text)], values: &[Text]) -> Arc<Variables> {
        let variable = |((name, _), value): (&(String, Text), &Text)| {
            (Name::from(name), Variable::Text(self.spelled(value).into_iter().map(|(part, _)| part).collect()))
        };
        Arc::new(given.iter().zip(values).map(variable).collect())
    }

    /// Reports a query that has become unknown. An unknown value is otherwise taken to name no table.
    fn note_lost_query(&mut self) {
        let Some(location) = self.reader.holes.lost_queries.first().copied() else { return };
        let unknown = format!("{HOLE}unknown");
        let fragments: Vec<Fragment> = fragments(&self.text, 0).collect();
        let has_unknown_code = |statement: &[Fragment]| {
            let code = statement.iter().filter(|fragment| fragment.kind == FragmentKind::Code);
            let code: String = code.map(|fragment| &self.text[fragment.span.range()]).collect();
            let is_setting = code.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("set"));
            code.contains(&unknown) && (!is_setting || code.contains("hivevar:"))
        };
        if fragments.split(|fragment| fragment.kind == FragmentKind::Semicolon).any(has_unknown_code) {
            let message = "this query is changed in a way that is not followed, and may become part of a statement";
            self.reader.note(ProgramFindingKind::Unknown, location, message);
        }
    }

    /// A byte that stands for a place, for what has no SQL of its own.
    fn mark(&mut self, location: Location) -> Span {
        self.segments.push(Segment { at: self.text.len(), location, length: None });
        self.text.push('\n');
        Span::new(self.text.len() - 1, self.text.len())
    }

    /// Returns the span of the text that it has added.
    fn push(&mut self, sql: &Text) -> Span {
        let start = self.text.len();
        if start + sql.len() > MAX_BYTES {
            self.reader
                .unknown_sql(0, format!("the script hands more than {} MB of SQL to its engines", MAX_BYTES >> 20));
            return Span::new(start, start);
        }
        for (part, Char { value, location }) in self.spelled(&sql.with_plain_line_ends()) {
            match self.segments.last_mut() {
                Some(Segment { at, location: start, length: Some(length) })
                    if !is_hole(value)
                        && *start + *length as Location == location
                        && *at + *length == self.text.len() =>
                {
                    *length += part.len();
                }
                // What was written nowhere belongs to what stands before it.
                Some(Segment { location: start, .. }) if location == 0 && *start > 0 => {}
                _ => self.segments.push(Segment {
                    at: self.text.len(),
                    location: if location == 0 { sql.location() } else { location },
                    length: (!is_hole(value) && location > 0).then_some(part.len()),
                }),
            }
            self.text += &part;
        }
        let span = Span::new(start, self.text.len());
        self.text += "\n;\n";
        span
    }

    /// Each character, or for a hole its reference, with the first character that it stands for.
    fn spelled(&mut self, text: &Text) -> Vec<(String, Char)> {
        let mut parts = Vec::with_capacity(text.len());
        let mut at = 0;
        while let Some(&first) = text.get(at) {
            let secret = text[at..].iter().take_while(|character| self.masked.contains(&character.location)).count();
            let (part, length) = match first.value {
                _ if secret > 0 => (MASK.into(), secret),
                value if is_hole(value) => self.hole(text, at),
                value => (value.into(), 1),
            };
            parts.push((part, first));
            at += length;
        }
        parts
    }

    fn hole(&mut self, text: &Text, at: usize) -> (String, usize) {
        let Char { value, location } = text[at];
        if is_repeat(value) {
            return (format!("${{{HOLE}{REPEAT}}}"), 1);
        }
        if let Some((date, length, is_clock)) = self.date(&text[at..]) {
            if is_clock {
                self.reader.note(
                    ProgramFindingKind::WallClock,
                    location,
                    "the wall clock gives this date, so a late run or a rerun takes another day",
                );
            }
            let example = self.reader.example_day.filter(|_| !is_clock).map(|day| date.render(day.into()));
            return (example.unwrap_or_else(|| self.reference(date)), length);
        }
        let is_number = |character: &Char| {
            character.value == DIGITS || matches!(self.reader.holes.get(character.value), Some(Hole::Epoch(_)))
        };
        let digits = text[at..].iter().take_while(|character| is_number(character)).count();
        let is_name_part = |character: &Char| {
            character.value == '_'
                || character.value.is_alphabetic()
                || self.reader.holes.digit(character.value).is_some()
        };
        // A table that is named after the moment is a dated one.
        if digits > 0 && text[..at].last().is_some_and(is_name_part) {
            return (self.reference(DateVariable::new(0, "%Y%m%d%H%M%S")), digits);
        }
        let before =
            text[..at].iter().rev().find(|character| !character.value.is_whitespace() && character.value != UNSET);
        if value == UNSET
            && before.is_none_or(|character| character.value == ';')
            && text.iter().any(|character| character.value.is_alphabetic())
        {
            let name = self.reader.files.place(location, None).text().to_owned();
            self.reader.note(
                ProgramFindingKind::Unknown,
                location,
                format!("`{name}` is never set, so it is taken to hold no SQL"),
            );
            return (" ".into(), 1);
        }
        (format!("${{{HOLE}unknown}}"), digits.max(1))
    }

    /// The fields of one date that follow each other, with what separates them.
    fn date(&self, text: &[Char]) -> Option<(DateVariable, usize, bool)> {
        let (first, mut length) = self.reader.holes.field(text)?;
        let mut date = first.date;
        loop {
            let separator = text.get(length).map(|character| character.value).filter(|value| "-/.".contains(*value));
            let start = length + usize::from(separator.is_some());
            let next = self.reader.holes.field(&text[start..]);
            let Some((next, width)) = next.filter(|(next, _)| next.date.with_format(&date.format) == date) else {
                return Some((date, length, first.is_clock));
            };
            date =
                next.date.with_format(&format!("{}{}{}", date.format, String::from_iter(separator), next.date.format));
            length = start + width;
        }
    }

    /// Returns a reference to a date. It is named after the task's variable that it equals, or else as in `yyyymmdd-7`.
    fn reference(&mut self, date: DateVariable) -> String {
        let value = Variable::Date(date);
        let variables = self.reader.task.variables.iter().rev().chain(&self.dates);
        let name = variables.filter(|(_, known)| **known == value).map(|(name, _)| *name).next().unwrap_or_else(|| {
            let letters = [
                ("%Y", "yyyy"),
                ("%y", "yy"),
                ("%m", "mm"),
                ("%d", "dd"),
                ("%H", "hh"),
                ("%M", "mi"),
                ("%S", "ss"),
                ("%", ""),
                (".", "_"),
            ];
            let pattern = letters
                .iter()
                .fold(date.format.to_string(), |pattern, (directive, letters)| pattern.replace(directive, letters));
            let stem = if date.days == 0 { pattern } else { format!("{pattern}{:+}", date.days) };
            let names =
                (1..).map(|number| Name::from(&if number == 1 { stem.clone() } else { format!("{stem}_{number}") }));
            { names }.find(|name| !self.dates.contains_key(name)).unwrap_or_default()
        });
        self.dates.insert(name, value);
        format!("${{{HOLE}{name}}}")
    }
}
