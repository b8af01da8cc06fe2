//! Generated run histories.

use jiff::civil::{Date, date};
use serde_json::Value;

use crate::harness::{Project, items, text};

pub const FIRST_DAY: Date = date(2026, 3, 1);

/// G needs A, B and E; B and D need A. A, B and E take an hour, D and G two.
pub fn example(tasks: &str) -> Project {
    let project = Project::new("-- file: edges.csv\nupstream,downstream\nA,B\nA,D\nA,G\nB,G\nE,G");
    project.write("sqldag.yml", format!("edges: edges.csv\ntasks: {{{tasks}}}"));
    let night = [("A", 600, 660), ("E", 600, 660), ("B", 660, 720), ("D", 660, 780), ("G", 720, 840)];
    write_history(&project, 30, |_| night.to_vec());
    project
}

/// Each run is a name, and its start and end in minutes after the night's midnight.
pub fn write_history<N: AsRef<str>>(project: &Project, nights: i64, mut runs: impl FnMut(i64) -> Vec<(N, i64, i64)>) {
    let mut csv = String::from("task,date,start,end,state\n");
    for night in 0..nights {
        let day = FIRST_DAY + jiff::Span::new().days(night);
        let at = |minutes: i64| day.at(0, 0, 0, 0) + jiff::Span::new().minutes(minutes);
        for (name, start, end) in runs(night) {
            csv += &format!("{},{day},{},{},success\n", name.as_ref(), at(start), at(end));
        }
    }
    project.write("history/runs.csv", csv);
}

pub fn task<'a>(answer: &'a Value, id: &str) -> &'a Value {
    items(&answer["tasks"]).iter().find(|task| task["id"] == id).unwrap_or_else(|| panic!("no {id} in {answer:#}"))
}

pub fn clock(time: &Value) -> &str {
    &text(time)[11..16]
}
