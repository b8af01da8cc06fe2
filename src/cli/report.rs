//! `sqldag report` writes the project as one HTML page.

use std::path::PathBuf;

use clap::Args;
use jiff::civil::Date;

use super::forecast::moment;
use super::session::{Session, note, parse_day, timing};
use super::{Outcome, diff};
use crate::forecast::Forecast;
use crate::forecast::hindsight::Hindsight;
use crate::model::{Finding, HashSet, Result};
use crate::repo::write_atomically;
use crate::report::findings;
use crate::report::html::{Page, PageNight};
use crate::rules::{self, baseline};
use crate::timing::{Timing, timestamp};

/// Write one HTML page with the graph, the night, the deadlines and the findings; it opens offline
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag report --out report.html\n  \
    sqldag report --out report.html --base main\n  \
    sqldag report --out report.html --now 2026-03-02T03:00")]
pub struct Report {
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Draw on the graph what has changed since this branch left REF
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Show the forecast as of this moment
    #[arg(long, value_name = "T")]
    now: Option<String>,
    /// The night to show [default: that of --now, or else the typical night]
    #[arg(long, value_name = "D", value_parser = parse_day)]
    date: Option<Date>,
}

impl Report {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let analysis = session.work_tree()?;
        let project = &analysis.project;
        let now = self.now.as_deref().map(|raw| moment(Some(raw), &project.calendar)).transpose()?;
        let mut history = session.history(analysis)?;
        if let Some(now) = now {
            history = history.as_of(now);
        }
        // Only a forecast needs a graph without cycles.
        let timing =
            if now.is_some() { timing(analysis, &history)? } else { Timing::new(&analysis.graph, project, &history) };
        let forecast = now.map(|now| {
            Forecast::new(&timing, &history, self.date.unwrap_or(project.calendar.run_day(timestamp(now))), now)
        });
        let (mut findings, accepted) =
            baseline::apply(rules::check(analysis, &timing)?, &analysis.project, &analysis.graph)?;
        let against = |base| diff::against(base, analysis, session);
        let change = self.base.as_deref().map(against).transpose()?;
        // Some findings judge the change itself, and so exist only beside a base.
        let known: HashSet<_> = findings.iter().map(Finding::identity).collect();
        let of_change = change.iter().flat_map(|(diff, _)| &diff.findings);
        findings.extend(of_change.filter(|finding| !known.contains(&finding.identity())).cloned());
        let findings = rules::in_order(findings);
        let first_day = history.runs.values().filter_map(|runs| Some(runs.first()?.day)).min();
        let is_past = |day: &Date| first_day.is_some_and(|first| first <= *day) && Some(*day) <= history.newest_day();
        let night = match (&forecast, self.date.filter(is_past)) {
            (Some(forecast), _) => PageNight::forecast(forecast, &history),
            (None, Some(day)) => PageNight::past(
                &timing,
                &history,
                &Hindsight::of(&timing, &history, day, history.last_row().unwrap_or(0)),
            ),
            (None, None) => timing.layout(self.date).map(|(layout, title)| PageNight::of(&timing, &layout, title))?,
        };
        let page = Page {
            analysis,
            timing: &timing,
            findings: &findings,
            history: &history,
            accepted,
            night,
            change: change.as_ref().map(|(diff, _)| diff),
        };
        write_atomically(&session.path(&self.out), page.html().as_bytes())?;
        note(format!("Wrote {} ({}).", self.out.display(), findings::tally(&findings)));
        Ok(Outcome::failed_if(findings::has_error(&findings)))
    }
}
