//! CSV files as people and spreadsheets save them: any usual separator, title rows, columns in any order.

use std::ops::Range;
use std::sync::Arc;

use csv::{ReaderBuilder, StringRecord};

use crate::model::{Error, Place, Result, SourceFile, Span};

const SEPARATORS: [u8; 4] = *b",;\t|";
const FORMULA: [char; 4] = ['=', '+', '-', '@'];
const PART_BYTES: usize = 1 << 20;
const MAX_TITLE_ROWS: usize = 20;

pub struct Table<'a> {
    file: &'a Arc<SourceFile>,
    separator: u8,
    header: StringRecord,
    /// The byte at which the header starts.
    start: usize,
    columns: Vec<Option<usize>>,
}

pub struct Row<'a> {
    pub table: &'a Table<'a>,
    record: &'a StringRecord,
    /// The byte at which the row starts. Blank lines before it count as its own.
    start: usize,
    /// The byte after the row's line break.
    pub end: usize,
}

impl<'a> Table<'a> {
    /// Finds the header that has every wanted column, under any one of the names given for it.
    pub fn find(file: &'a Arc<SourceFile>, wanted: &[&[&str]]) -> Option<Self> {
        (1..=MAX_TITLE_ROWS).flat_map(|line| SEPARATORS.map(|separator| (file.line_span(line), separator))).find_map(
            |(line, separator)| {
                let header = reader(&file.text[line.range()], separator).into_records().next()?.ok()?;
                let mut table = Self { file, separator, header, start: line.start as usize, columns: Vec::new() };
                wanted.iter().all(|names| table.add_column(names)).then_some(table)
            },
        )
    }

    /// Gives the next index of `Row::cell` to a column, and returns whether the file has that column.
    pub fn add_column(&mut self, names: &[&str]) -> bool {
        let column = names.iter().find_map(|name| self.header.iter().position(|title| plain(title) == plain(name)));
        self.columns.push(column);
        column.is_some()
    }

    /// The names in the header, in lower case. Those at its end that are blank are left out.
    pub fn titles(&self) -> Vec<String> {
        let mut titles: Vec<String> = self.header.iter().map(plain).collect();
        while titles.pop_if(|last| last.is_empty()).is_some() {}
        titles
    }

    pub fn header_place(&self) -> Place {
        let start = Place::new(self.file, Span::new(self.start, self.start));
        Place::new(self.file, self.file.line_span(start.line()))
    }

    /// A line in this table's own layout: `cells` by the indices of `Row::cell`, and the other columns as in `base`.
    pub fn line(&self, base: Option<&Row<'_>>, cells: &[Option<&str>]) -> String {
        let cell = |column: usize| {
            let given =
                self.columns.iter().zip(cells).find(|(own, _)| **own == Some(column)).and_then(|(_, cell)| *cell);
            // A spreadsheet would take such a cell for a formula.
            let guarded = |text: &str| if text.starts_with(FORMULA) { format!("'{text}") } else { text.to_owned() };
            given.map(guarded).or_else(|| Some(base?.record.get(column)?.to_owned())).unwrap_or_default()
        };
        let mut writer =
            csv::WriterBuilder::new().delimiter(self.separator).buffer_capacity(256).from_writer(Vec::new());
        writer.write_record((0..self.header.len()).map(cell)).expect("a vector takes any record");
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }

    pub fn has(&self, wanted: usize) -> bool {
        self.columns[wanted].is_some()
    }

    /// Visits the rows below the header, less blank ones and repeats of the header.
    pub fn for_each_row(&self, visit: impl FnMut(Row<'_>) -> Result<()>) -> Result<()> {
        self.for_each_row_in(self.start..self.file.text.len(), visit)
    }

    /// Ranges of whole rows, which can be read side by side. A file with quotes is one, as a cell may hold a line break.
    pub fn parts(&self) -> Vec<Range<usize>> {
        let text = self.file.text.as_bytes();
        let length = if memchr::memchr(b'"', text).is_some() { text.len() } else { PART_BYTES };
        let mut parts = Vec::new();
        let mut start = self.start;
        while start < text.len() {
            let least = text.len().min(start + length);
            let end = memchr::memchr(b'\n', &text[least..]).map_or(text.len(), |more| least + more + 1);
            parts.push(start..end);
            start = end;
        }
        parts
    }

    pub fn for_each_row_in(&self, part: Range<usize>, mut visit: impl FnMut(Row<'_>) -> Result<()>) -> Result<()> {
        let mut reader = reader(&self.file.text[part.clone()], self.separator);
        let needed = self.columns.iter().flatten().max().map_or(0, |last| last + 1);
        let mut record = StringRecord::new();
        while reader
            .read_record(&mut record)
            .map_err(|error| Error::cannot(format!("read {}", self.file.path), error))?
        {
            if record.iter().all(|cell| cell.trim().is_empty()) || record == self.header {
                continue;
            }
            let start = part.start + record.position().map_or(0, |position| position.byte() as usize);
            let row = Row { table: self, record: &record, start, end: part.start + reader.position().byte() as usize };
            if record.len() < needed || record.iter().skip(self.header.len()).any(|cell| !cell.trim().is_empty()) {
                let message = format!("this row has {} cells, and the header has {}", record.len(), self.header.len());
                return Err(Error::new(message)
                    .help("complete or remove the row; put a cell that holds the separator in quotes")
                    .at(row.place()));
            }
            visit(row)?;
        }
        Ok(())
    }
}

impl Row<'_> {
    /// Returns a cell with the quotes that it holds.
    pub fn whole_cell(&self, wanted: usize) -> &str {
        self.table.columns[wanted].and_then(|column| self.record.get(column)).unwrap_or_default().trim()
    }

    pub fn cell(&self, wanted: usize) -> &str {
        let cell = self.whole_cell(wanted).trim_matches('"');
        cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA)).unwrap_or(cell)
    }

    pub fn place(&self) -> Place {
        let text = &self.table.file.text;
        let start = text.len() - text[self.start..].trim_start_matches('\n').len();
        Place::new(
            self.table.file,
            Span::new(start, text[start..].find('\n').map_or(text.len(), |length| start + length)),
        )
    }
}

fn plain(title: &str) -> String {
    title.trim().trim_matches('"').to_lowercase().replace([' ', '-'], "_")
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}
