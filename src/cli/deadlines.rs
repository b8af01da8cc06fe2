//! `sqldag deadlines` shows when each task is expected to end, and when it must start.

use clap::{Args, ValueEnum};
use jiff::civil::Date;

use super::Outcome;
use super::session::{Session, parse_day, today};
use crate::graph::Node;
use crate::history::Instant;
use crate::model::{ClockTime, Error, Result};
use crate::report::{self, deadlines};
use crate::timing::{Night, Timing};

/// Latest starts, expected finishes, slack and critical paths for one run day
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag deadlines --date 2026-06-01\n  \
    sqldag deadlines --for daily.ads.revenue --by 06:30")]
pub struct Deadlines {
    /// The run day [default: today]
    #[arg(long, value_name = "D", value_parser = parse_day)]
    date: Option<Date>,
    /// Work back from this task alone
    #[arg(long = "for", value_name = "TASK")]
    target: Option<String>,
    /// When that task must be done [default: its median finish]
    #[arg(long, value_name = "T", requires = "target")]
    by: Option<ClockTime>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
    Csv,
}

impl Deadlines {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        session.answer_with_timing(|timing| {
            let night = timing.usual_night(self.date.unwrap_or_else(|| today(timing.project)));
            let only =
                self.target.as_ref().map(|name| self.targets(&session.name(name), timing, &night)).transpose()?;
            let deadlines = deadlines::Deadlines::new(timing, night, only);
            Ok(match self.format {
                Format::Human => deadlines.human(),
                Format::Json => report::json(&deadlines.to_json()),
                Format::Csv => deadlines.csv(),
            })
        })
    }

    fn targets(&self, name: &str, timing: &Timing<'_>, night: &Night) -> Result<Vec<(Node, Instant)>> {
        let graph = timing.graph;
        let calendar = &timing.project.calendar;
        let day = night.day;
        crate::settings::check_after_start(self.by, calendar.start)?;
        let found = graph.find(name, timing.project)?;
        let finish = |task: Node| {
            self.by
                .map(|time| timing.instant(day, time))
                .or(timing.finish_quantile(task, 0.5, day))
                .unwrap_or(night.finish[task])
        };
        let targets: Vec<_> = found
            .iter()
            .filter(|node| **node < graph.tasks.len() && night.due[**node])
            .map(|task| (*task, finish(*task)))
            .collect();
        match calendar.next_due(graph.due(found[0]), day) {
            _ if !targets.is_empty() => Ok(targets),
            next if next != day => {
                Err(Error::new(format!("{name} is not due on {day}")).help(format!("try `--date {next}`")))
            }
            _ => Err(Error::new(format!("{name} is a source, or a job that no longer runs")).help("name a task")),
        }
    }
}
