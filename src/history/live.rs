//! What Airflow tells of tonight besides its runs, and the copy of its runs that `watch` keeps.

use std::path::Path;

use jiff::civil::Date;

use super::store::{HEADER, cells};
use super::{Reader, Run};
use crate::model::{Error, HashMap, Name, Result, add_days};
use crate::repo::{decode, read_if_present, slashed, write_atomically};
use crate::settings::{Import, Project};

/// The copy keeps so many days, since the forecast looks no farther back.
const DAYS_KEPT: i32 = 180;

#[derive(Clone, Default)]
pub struct Live {
    /// Each task whose DAG is paused, with that DAG's id.
    pub paused: HashMap<Name, String>,
    /// The tasks that Airflow has given up on for a run day, as something before them failed. Each has its own helper
    /// task, if that is what failed.
    pub stranded: HashMap<(Name, Date), Option<Name>>,
}

/// Reads the copy, or returns `None` if none has been written yet.
pub fn read_copy(path: &Path, project: &Project) -> Result<Option<Vec<Run>>> {
    let failed = |error| Error::cannot(format!("read {}", path.display()), error);
    let Some(bytes) = read_if_present(path).map_err(failed)? else { return Ok(None) };
    let file = decode(&slashed(path), &bytes, encoding_rs::UTF_8).file;
    let mut runs = Vec::new();
    Reader::new(&file, &Import::default(), project).read_csv(|run, _| runs.push(run))?;
    Ok(Some(runs))
}

pub fn write_copy(path: &Path, mut runs: Vec<Run>, today: Date, project: &Project) -> Result<()> {
    runs.retain(|run| run.day > add_days(today, -DAYS_KEPT));
    runs.sort();
    runs.dedup();
    let mut text = HEADER.to_owned();
    for run in &runs {
        let [task, start, end, state, date] = cells(run, &project.calendar);
        text += &format!("\"{}\",{date},{start},{end},{state}\n", task.replace('"', "\"\""));
    }
    write_atomically(path, text.as_bytes())
}
