//! Adds runs to a history file.

use std::collections::BTreeMap;
use std::sync::Arc;

use encoding_rs::Encoding;
use jiff::Timestamp;

use super::{History, Instant, Reader, Run, State};
use crate::model::{Calendar, Error, HashSet, Result, SourceFile};
use crate::repo::{Decoded, STATE_FOLDER, decode, lock_folder, read_if_present, write_together};
use crate::settings::{Import, Project};

/// `asked`, or else a file that the first pattern of the `history` setting matches.
pub fn file_to_add_to(asked: Option<String>, project: &Project) -> Result<String> {
    let first = project
        .settings
        .history
        .raw
        .iter()
        .next()
        .map(|pattern| pattern.trim_start_matches("./").replace("**/", "").replace("**", "*").replace('*', "runs"));
    let in_folder = |path: String| {
        let is_file =
            project.snapshot.contains(&path) || path.rsplit('/').next().is_some_and(|name| name.contains('.'));
        if is_file { path } else { format!("{}/runs.csv", path.trim_end_matches('/')) }
    };
    let target = asked.or(first.map(in_folder)).filter(|path| project.is_history(path));
    target.ok_or_else(|| {
        Error::new("no command would read the file to add to")
            .help("give `--into` a path that the `history` setting matches")
    })
}

pub struct Merged {
    pub added: usize,
    pub corrected: usize,
}

pub(super) const HEADER: &str = "task,date,start,end,state\n";

/// Corrects the rows of attempts that are stored already, and adds the others to the end of the file at `target`.
/// All else in the files stays as it is. A lock keeps two imports from losing each other's rows.
pub fn merge_into(target: &str, runs: Vec<Run>, project: &Project) -> Result<Merged> {
    let _lock = lock_folder(&project.snapshot.root.join(STATE_FOLDER))?;
    let attempt = |run: &Run| (run.task, run.day, run.start);
    let imported: HashSet<Run> = History::of(runs).runs.into_values().flatten().collect();
    // A row that was stored before the project had hourly tasks has no hour.
    let without_hour = |run: Run| Run { hour: None, ..run };
    let stated: HashSet<Run> = imported.iter().copied().map(without_hour).collect();
    let others = project.snapshot.paths().filter(|path| project.is_history(path) && *path != target);
    let files = others.chain([target]).map(|path| Stored::read(path, project)).collect::<Result<Vec<_>>>()?;
    let mut known = HashSet::default();
    for stored in &files {
        let unfinished = |run: Run| Run { end: None, state: State::Running, ..run };
        Reader::new(&stored.file, &Import::default(), project)
            .read_csv(|run, _| known.extend([run, unfinished(run)].map(without_hour)))?;
    }
    let mut new: BTreeMap<_, Vec<Run>> = BTreeMap::new();
    for run in imported.iter().filter(|run| !known.contains(&without_hour(**run))) {
        new.entry(attempt(run)).or_default().push(*run);
    }
    for runs in new.values_mut() {
        runs.sort();
    }
    let mut merged = Merged { added: 0, corrected: 0 };
    let mut changed = Vec::new();
    for stored in &files {
        let old = &stored.file.text;
        let mut text = String::new();
        let mut done = 0;
        let import = Import::default();
        let table = Reader::new(&stored.file, &import, project).read_csv(|run, row| {
            if let Some(better) =
                new.get_mut(&attempt(&run)).filter(|_| !stated.contains(&without_hour(run))).and_then(Vec::pop)
            {
                // A run that has only ended since counts as added, and not as corrected.
                *(if run.end.is_none() { &mut merged.added } else { &mut merged.corrected }) += 1;
                let [_, _, end, state, _] = cells(&better, &project.calendar);
                text += &old[done..row.place().span.start as usize];
                text += &row.table.line(Some(row), &[None, None, Some(&end), Some(&state)]);
                done = row.end;
            }
        })?;
        text += &old[done..];
        if let Some(table) = table.filter(|_| stored.file.path == target) {
            let mut rest: Vec<Run> = std::mem::take(&mut new).into_values().flatten().collect();
            rest.sort();
            merged.added += rest.len();
            if !text.ends_with('\n') && !rest.is_empty() {
                text.push('\n');
            }
            for run in &rest {
                if !table.has(4) && project.calendar.run_day(timestamp(run.start)) != run.day {
                    let message =
                        format!("{target} has no column `date`, which the run of {} on {} needs", run.task, run.day);
                    return Err(Error::new(message).help("add the column, or name another file with `--into`"));
                }
                text += &table.line(None, &cells(run, &project.calendar).each_ref().map(|cell| Some(cell.as_str())));
            }
        }
        if text != *old {
            changed.push((project.snapshot.root.join(&stored.file.path), stored.encode(&text)));
        }
    }
    write_together(&changed).map(|()| merged)
}

fn timestamp(instant: Instant) -> Timestamp {
    Timestamp::from_second(instant).unwrap_or(Timestamp::MAX)
}

/// Returns a run's cells, in the order of `Reader::read_csv`.
pub(super) fn cells(run: &Run, calendar: &Calendar) -> [String; 5] {
    let time = |instant| calendar.rfc3339(timestamp(instant));
    [
        run.task.to_string(),
        time(run.start),
        run.end.map(time).unwrap_or_default(),
        run.state.as_str().into(),
        run.hour.map_or(run.day.to_string(), |hour| format!("{}T{hour:02}", run.day)),
    ]
}

/// A file of the history, and how it was saved.
struct Stored {
    file: Arc<SourceFile>,
    encoding: &'static Encoding,
    has_bom: bool,
    has_crlf: bool,
}

impl Stored {
    fn read(path: &str, project: &Project) -> Result<Self> {
        let bytes = read_if_present(&project.snapshot.root.join(path))
            .map_err(|error| Error::cannot(format!("read {path}"), error))?
            .unwrap_or_default();
        let Decoded { file, encoding, error } = decode(path, &bytes, project.settings.encoding.0);
        let file = error.map_or(Ok(file), Err)?;
        Ok(Self {
            file: if file.text.trim().is_empty() { SourceFile::new(path, HEADER.into()) } else { file },
            has_bom: Encoding::for_bom(&bytes).is_some(),
            has_crlf: bytes.contains(&b'\r') && bytes.contains(&b'\n') && encoding.decode(&bytes).0.contains("\r\n"),
            encoding,
        })
    }

    /// Encodes the text as the file was. What its encoding cannot hold is written as UTF-8, marked by a BOM.
    fn encode(&self, text: &str) -> Vec<u8> {
        let text = if self.has_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
        match self.encoding.encode(&text) {
            (bytes, _, false) if !self.has_bom => bytes.into_owned(),
            _ => format!("\u{feff}{text}").into_bytes(),
        }
    }
}
