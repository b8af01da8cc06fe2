//! Puts all that a script hands to its engines into one text, with a map back to the files as typed.

use std::ops::Range;
use std::sync::Arc;

use super::combine::{Part, Session, sessions};
use super::holes::Hole;
use super::reader::Reader;
use super::session::Handing;
use super::text::{Char, DIGITS, Spot, Text, UNSET, is_hole, is_repeat};
use super::{Note, NoteKind, Outside, Transfer};
use crate::model::{DateVariable, HashSet, Name, Origin, SourceFile, Span, TableName, Variable, Variables, key_of};
use crate::secret::{MASK, slots_in_sql};
use crate::settings::TaskSettings;
use crate::sql::{Assembly, Context, EngineCall, FolderUse, HOLE, Piece, PieceKind, Problem, REPEAT, Unit, pieces};

/// Of all the SQL of one script.
const MAX_BYTES: usize = 24 << 20;

struct Assembler<'a, 'b> {
    reader: &'a mut Reader<'b>,
    text: String,
    stretches: Vec<Stretch>,
    dates: Variables,
    /// The spots of the secrets that are masked in the text. That is so only where it is put together to be printed.
    masked: HashSet<Spot>,
}

pub fn unit(reader: &mut Reader<'_>, settings: &TaskSettings, context: Context) -> (Unit, Outside) {
    let calls = std::mem::take(&mut reader.calls);
    // Each text was narrowed as it was handed on, and what the last path ruled out does not hold for the others.
    reader.holes.branches.ruled_out.clear();
    let mut secret_spots: Vec<Spot> =
        reader.secrets.iter().flat_map(|text| text.iter()).filter(|it| !is_hole(it.value)).map(|it| it.spot).collect();
    secret_spots.retain(|spot| *spot > 0);
    let masked = secret_spots.iter().copied().filter(|_| reader.run.is_some()).collect();
    let mut assembler =
        Assembler { reader, text: "\n".into(), stretches: vec![(0, 0, None)], dates: Variables::new(), masked };
    let mut assembly = Assembly::default();
    let mut seen = HashSet::default();
    for call in calls {
        for Session { values, parts } in sessions(assembler.reader, &call) {
            let variables = call.variables.as_ref().map(|given| assembler.variables(given, &values));
            // Both arms of a condition, and the turns of a loop, often make the same call.
            let shown: Vec<_> = parts.iter().map(|part| (&part.text, part.kind)).collect();
            if !seen.insert(key_of((&variables, shown))) && parts.iter().all(|part| part.arm > 0) {
                continue;
            }
            let start = assembler.text.len();
            for Part { text, kind, arm, is_tentative } in parts {
                assembly.arms.push((assembler.text.len() as u32, arm));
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
    assembly.arms.push((assembler.text.len() as u32, 0));
    for spot in std::mem::take(&mut assembler.reader.carriage_returns) {
        assembly.problems.push(Problem::carriage_return(assembler.mark(spot)));
    }
    for (role, folder, spot) in distinct(std::mem::take(&mut assembler.reader.folders)) {
        assembly.folders.push(FolderUse { role, folder, span: assembler.mark(spot) });
    }
    let transfers = distinct(std::mem::take(&mut assembler.reader.transfers));
    let transfer = |(table, is_export, spot): (String, bool, Spot)| Transfer {
        table: TableName::new(&table),
        is_export,
        span: assembler.mark(spot),
    };
    let transfers = transfers.into_iter().map(transfer).collect();
    let mut errors = std::mem::take(&mut assembler.reader.errors);
    errors.sort();
    errors.dedup();
    for (spot, message, help) in errors {
        let span = assembler.mark(spot);
        assembly
            .problems
            .push(help.map_or(Problem::unknown_sql(span, &message), |help| Problem::syntax(span, &message, help)));
    }
    let Assembler { text, stretches, dates, .. } = assembler;
    mark_what_may_be_shown(reader, &text, &stretches, secret_spots);
    assembly.dates = dates;
    assembly.is_declared = !settings.reads.is_empty() || !settings.writes.is_empty();
    let origin = |(at, spot, length): (usize, Spot, Option<usize>)| Origin {
        at,
        typed: reader.files.place(spot, length),
        is_copy: length.is_some(),
    };
    let file =
        SourceFile::assembled(&reader.files.script().file.path, text, stretches.into_iter().map(origin).collect());
    let note = |(kind, spot, message): &(NoteKind, Spot, String)| Note {
        kind: *kind,
        place: reader.files.place(*spot, None),
        message: message.clone(),
    };
    let outside = Outside {
        notes: reader.notes.iter().map(note).collect(),
        script: Some(reader.files.script().file),
        files: reader.files.used(),
        ignored: reader.files.ignored.clone(),
        started: reader.files.started.clone(),
        deeds: distinct(reader.deeds.iter().map(|(spot, arm)| (*spot, *arm == 0)).collect())
            .into_iter()
            .map(|(spot, is_certain)| (reader.files.place(spot, None), is_certain))
            .collect(),
        secrets: reader.secrets.iter().filter_map(Text::known).filter(|secret| !secret.is_empty()).collect(),
        transfers,
        starts_at_root: reader.files.starts_at_root,
        always_fails: reader.always_fails,
        defines_dags: reader.defines_dags,
        ..Outside::default()
    };
    (Unit::new(file, Context { assembly: Some(Arc::new(assembly)), ..context }), outside)
}

/// Each turn of a loop notes the same again.
fn distinct<T: Clone + Eq + std::hash::Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::default();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// Tells each file that was read which of its parts became SQL, and which are secrets.
fn mark_what_may_be_shown(reader: &mut Reader<'_>, text: &str, stretches: &[Stretch], mut secret_spots: Vec<Spot>) {
    let secrets_in_sql = slots_in_sql(text).secrets(text);
    let mut handed_on = Vec::new();
    for &(at, spot, length) in stretches {
        let Some(length) = length else { continue };
        // Text that a tool has worked out may carry the spot of something else.
        if reader.files.place(spot, Some(length)).text() == &text[at..at + length] {
            handed_on.push(spot..spot + length as Spot);
        }
        let later = &secrets_in_sql[secrets_in_sql.partition_point(|secret| secret.end <= at)..];
        for secret in later.iter().take_while(|secret| secret.start < at + length) {
            let within = secret.start.max(at)..secret.end.min(at + length);
            secret_spots.extend(within.map(|byte| spot + (byte - at) as Spot));
        }
    }
    secret_spots.sort_unstable();
    secret_spots.dedup();
    let secrets: Vec<Range<Spot>> =
        secret_spots.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1).collect();
    reader.files.mark(&handed_on, &secrets);
}

/// Where it starts in the SQL, where it was typed, and how many bytes are a copy of that.
type Stretch = (usize, Spot, Option<usize>);

impl Assembler<'_, '_> {
    fn variables(&mut self, given: &[(String, Text)], values: &[Text]) -> Arc<Variables> {
        let variable = |((name, _), value): (&(String, Text), &Text)| {
            (Name::from(name), Variable::Text(self.spelt(value).into_iter().map(|(part, _)| part).collect()))
        };
        Arc::new(given.iter().zip(values).map(variable).collect())
    }

    /// An unknown value is taken to name no table. That no longer holds once a query has become unknown.
    fn note_lost_query(&mut self) {
        let Some(spot) = self.reader.holes.lost_queries.first().copied() else { return };
        let unknown = format!("{HOLE}unknown");
        let pieces: Vec<Piece> = pieces(&self.text, 0).collect();
        let has_unknown_code = |statement: &[Piece]| {
            let code = statement.iter().filter(|piece| piece.kind == PieceKind::Code);
            let code: String = code.map(|piece| &self.text[piece.span.range()]).collect();
            let is_setting = code.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("set"));
            code.contains(&unknown) && (!is_setting || code.contains("hivevar:"))
        };
        if pieces.split(|piece| piece.kind == PieceKind::Semicolon).any(has_unknown_code) {
            let message = "this query is changed in a way that is not followed, and may become part of a statement";
            self.reader.note(NoteKind::Unknown, spot, message);
        }
    }

    /// A byte that stands for a place, for what has no SQL of its own.
    fn mark(&mut self, spot: Spot) -> Span {
        self.stretches.push((self.text.len(), spot, None));
        self.text.push('\n');
        Span::new(self.text.len() - 1, self.text.len())
    }

    /// Gives the span of the text that it has added.
    fn push(&mut self, sql: &Text) -> Span {
        let start = self.text.len();
        if start + sql.len() > MAX_BYTES {
            self.reader
                .unknown_sql(0, format!("the script hands more than {} MB of SQL to its engines", MAX_BYTES >> 20));
            return Span::new(start, start);
        }
        for (part, Char { value, spot }) in self.spelt(&sql.with_plain_line_ends()) {
            match self.stretches.last_mut() {
                Some((at, start, Some(length)))
                    if !is_hole(value) && *start + *length as Spot == spot && *at + *length == self.text.len() =>
                {
                    *length += part.len();
                }
                // What was typed nowhere belongs to what stands before it.
                Some((_, start, _)) if spot == 0 && *start > 0 => {}
                _ => self.stretches.push((
                    self.text.len(),
                    if spot == 0 { sql.spot() } else { spot },
                    (!is_hole(value) && spot > 0).then_some(part.len()),
                )),
            }
            self.text += &part;
        }
        let span = Span::new(start, self.text.len());
        self.text += "\n;\n";
        span
    }

    /// Each character, or for a hole its reference, with the first character that it stands for.
    fn spelt(&mut self, text: &Text) -> Vec<(String, Char)> {
        let mut parts = Vec::with_capacity(text.len());
        let mut at = 0;
        while let Some(&first) = text.get(at) {
            let secret = text[at..].iter().take_while(|character| self.masked.contains(&character.spot)).count();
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
        let Char { value, spot } = text[at];
        if is_repeat(value) {
            return (format!("${{{HOLE}{REPEAT}}}"), 1);
        }
        if let Some((date, length, is_clock)) = self.date(&text[at..]) {
            if is_clock {
                self.reader.note(
                    NoteKind::WallClock,
                    spot,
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
            let name = self.reader.files.place(spot, None).text().to_owned();
            self.reader.note(NoteKind::Unknown, spot, format!("`{name}` is never set, so it is taken to hold no SQL"));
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

    /// Named after the task's variable that it equals, or else as in `yyyymmdd-7`.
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
