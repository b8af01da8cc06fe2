//! `sqldag bottlenecks` shows what makes a night long.

use clap::Args;
use jiff::civil::Date;

use super::session::{Session, parse_day};
use super::{Format, Outcome};
use crate::model::{ClockTime, Error, Result};
use crate::report::{self, bottlenecks};
use crate::timing::audit::audit;
use crate::timing::bottlenecks::low_windows;

/// Where the night runs serially, what would shorten it, and which settings waste time
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag bottlenecks\n  \
    sqldag bottlenecks --date 2026-03-02 --from 03:00 --to 05:30")]
pub struct Bottlenecks {
    /// One night: as it ran, or as it should go if the history does not reach it [default: the typical night]
    #[arg(long, value_name = "D", value_parser = parse_day)]
    date: Option<Date>,
    /// The start of a window to look at, in place of those found
    #[arg(long, value_name = "T")]
    from: Option<ClockTime>,
    /// The end of that window
    #[arg(long, value_name = "T")]
    to: Option<ClockTime>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Bottlenecks {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        if self.from.zip(self.to).is_some_and(|(from, to)| from >= to) {
            return Err(Error::new("`--from` must be before `--to`").help("for a time of the next day, add 24 hours"));
        }
        session.answer_with_timing(|timing| {
            if !timing.has_history() {
                return Err(Error::new("there is no run history").help("add some with `sqldag history import`"));
            }
            let (layout, title) = timing.layout(self.date)?;
            let day = layout.night.day;
            let profile = layout.profile();
            let edge = |time: Option<ClockTime>, minute: Option<i64>| {
                time.map(|time| timing.instant(day, time)).or(minute).unwrap_or_default()
            };
            let given = edge(self.from, profile.first().map(|minute| minute.0))
                ..edge(self.to, profile.last().map(|minute| minute.0 + 60));
            let times = if self.from.or(self.to).is_some() { vec![given] } else { low_windows(&profile) };
            let windows = times.into_iter().map(|time| timing.window(&layout, time)).collect();
            let gains = timing.gains(&layout.night);
            let audit = audit(timing, &timing.usual_night(day));
            let found = bottlenecks::Bottlenecks { timing, layout, title, windows, gains, audit };
            Ok(if self.format == Format::Json { report::json(&found.to_json()) } else { found.human() })
        })
    }
}
