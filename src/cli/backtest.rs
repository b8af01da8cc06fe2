//! `sqldag backtest` replays past nights, and scores the forecasts or the alerts that they would have had.

use std::collections::BTreeSet;

use clap::Args;
use jiff::civil::Date;

use super::session::{Session, progress, timing};
use super::{Format, Outcome};
use crate::forecast::alert_replay;
use crate::forecast::backtest::replay;
use crate::model::{ClockTime, Error, Result};
use crate::report;
use crate::report::alert_replay::AlertReplayJson;

/// Forecasts are made so many minutes after the run's start, unless the user names other times.
const DEFAULT_TIMES: [i32; 2] = [90, 180];

/// Replay past nights, to see how good the forecast is on this history
#[derive(Args)]
#[command(
    after_help = "Examples:\n  sqldag backtest\n  sqldag backtest --alerts\n  sqldag backtest --nights 30 --at 02:00,04:00"
)]
pub struct Backtest {
    /// How many of the last nights to replay; the first third of the history is only learned from
    #[arg(long, value_name = "N", default_value = "60")]
    nights: usize,
    /// The times of night to forecast at [default: 1h30m and 3h after the run starts]
    #[arg(long, value_name = "T", value_delimiter = ',')]
    at: Vec<ClockTime>,
    /// Replay what `watch` would have sent, scan by scan
    #[arg(long, conflicts_with_all = ["at", "cases"])]
    alerts: bool,
    /// In JSON, also list every forecast with its outcome
    #[arg(long)]
    cases: bool,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Backtest {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        session.answer(|analysis| {
            let history = session.history(analysis)?;
            let timing = timing(analysis, &history)?;
            let days: Vec<Date> =
                history.runs.values().flatten().map(|run| run.day).collect::<BTreeSet<_>>().into_iter().collect();
            let days = &days[days.len().saturating_sub(self.nights).max(days.len().div_ceil(3))..];
            if days.is_empty() {
                return Err(
                    Error::new("the history has no night to replay").help("add some with `sqldag history import`")
                );
            }
            if self.alerts {
                let bar = progress("Replaying nights", Some(days.len()));
                let figures = AlertReplayJson::of(&alert_replay::replay(&timing, &history, days, || bar.inc(1)));
                return Ok(if self.format == Format::Json { report::json(&figures) } else { figures.human() });
            }
            let times = if self.at.is_empty() {
                DEFAULT_TIMES.map(|minutes| ClockTime(analysis.project.calendar.start.0 + minutes)).to_vec()
            } else {
                self.at
            };
            let bar = progress("Replaying nights", Some(days.len() * times.len()));
            let cases = replay(&timing, &history, days, &times, || bar.inc(1));

            if cases.is_empty() {
                return Err(Error::new("at those times no deadline was both open and at least 30 minutes away")
                    .help("name other times with `--at`"));
            }
            Ok(match self.format {
                Format::Human => report::forecast::backtest(&cases, days.len()),
                Format::Json => report::json(&report::forecast::backtest_json(&cases, days.len(), &timing, self.cases)),
            })
        })
    }
}
