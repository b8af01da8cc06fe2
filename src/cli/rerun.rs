//! `sqldag rerun` plans which runs must be repeated, and with `--execute` has Airflow repeat them.

use std::sync::mpsc;
use std::time::Duration;

use clap::Args;
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};

use super::history::connect;
use super::session::{Session, When, note, parse_day, parse_when, print, today, variable};
use super::{Format, Outcome};
use crate::airflow::clear_commands;
use crate::graph::{self, Analysis, Extent, Node};
use crate::history::History;
use crate::model::{Error, Period, Result, add_days, count, key_of};
use crate::repo::STATE_FOLDER;
use crate::report::{self, rerun};
use crate::rerun::{Execution, Journal, Lane, expected_length};
use crate::rules;
use crate::timing::Timing;

const MAX_POLL_SECONDS: i64 = 10;
/// Airflow may be restarted, or its token expire, while a long rerun goes on.
const MAX_FAILED_POLLS: u32 = 6;

/// Plan what to run again after a fix or late data, or to fill in a new task; with --execute, do it
#[derive(Args)]
#[command(
    visible_alias = "backfill",
    after_help = "Examples:\n  \
    sqldag rerun ods.orders --ds 2026-03-01..2026-03-03\n  \
    sqldag rerun daily.ads.revenue --ds 2026-01-01..2026-02-28 --only --execute\n  \
    sqldag rerun daily.dwd.orders --date 2026-03-02 --core --execute"
)]
pub struct Rerun {
    /// The task, or the table, whose data has changed
    #[arg(value_name = "X")]
    subject: String,
    /// The data day as `${ds}` has it, or the first and the last; for an hourly task also the data hour, as 2026-03-01T04
    #[arg(long, value_name = "D[..D]", value_parser = parse_days, required_unless_present = "date")]
    ds: Option<(When, When)>,
    /// The run day instead, which is the day after; for an hourly task also the scheduled hour, as 2026-03-02T05
    #[arg(long, value_name = "D[..D]", value_parser = parse_days, conflicts_with = "ds")]
    date: Option<(When, When)>,
    /// The latest run day that has run [default: today]
    #[arg(long, value_name = "D", value_parser = parse_day, conflicts_with = "execute")]
    until: Option<Date>,
    /// Leave out the tasks below it
    #[arg(long)]
    only: bool,
    /// Leave out the tasks that are not in the core set, as while the main DAG is paused
    #[arg(long)]
    core: bool,
    /// Run the plan through Airflow's API, and wait for it; run the same command again to resume
    #[arg(long)]
    execute: bool,
    /// Airflow's address, with the login of `history import` [default: AIRFLOW_URL]
    #[arg(long, value_name = "URL", requires = "execute")]
    airflow: Option<String>,
    /// Also repeat a task that appends, once you have removed its rows
    #[arg(long, requires = "execute")]
    force: bool,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

fn parse_days(text: &str) -> Result<(When, When), String> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let days = (parse_when(first)?, parse_when(last)?);
    if days.0 <= days.1 { Ok(days) } else { Err("give the earlier day first".into()) }
}

impl Rerun {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        if self.execute {
            return self.carry_out(session);
        }
        session.answer(|analysis| {
            let changed = self.changed_runs(analysis, session)?;
            let plan = self.plan(&changed, analysis, &stale_tasks(analysis, session)?);
            if changed.is_empty() {
                note(format!("note: {} is not due on those days", self.subject));
            } else if plan.repeats.is_empty() && (self.only || self.core) {
                return Err(empty_plan());
            }
            let commands = [2, 3].map(|major| clear_commands(analysis, &plan.repeats, major));
            Ok(match self.format {
                Format::Human => rerun::human(analysis, &plan, &commands),
                Format::Json => report::json(&rerun::to_json(analysis, &plan, &commands, |_| None)),
            })
        })
    }

    /// The first and the last run that the user means, as run days and scheduled hours.
    fn range(&self, node: Node, analysis: &Analysis) -> (When, When) {
        let lag = analysis.graph.source(node).map_or(0, |source| source.settings().lag as i32);
        let run_of = |When(day, hour): When| match hour {
            Some(hour) => When(add_days(day, lag + i32::from(hour == 23)), Some((hour + 1) % 24)),
            None => When(add_days(day, lag + analysis.days_from_data_to_run(node, day)), None),
        };
        let by_data_day = self.ds.map(|(first, last)| (run_of(first), run_of(last)));
        by_data_day.or(self.date).expect("the command line needs one of the two")
    }

    fn changed_runs(&self, analysis: &Analysis, session: &Session) -> Result<Vec<(Period, Node)>> {
        let Analysis { graph, project, .. } = analysis;
        let calendar = &project.calendar;
        let period = |When(day, hour): When| hour.map_or(Period::day(day), |hour| calendar.hour(day, hour));
        let mut changed = Vec::new();
        for node in graph.find(&session.name(&self.subject), project)? {
            require_a_day_of_its_own(node, analysis)?;
            let (first, last) = self.range(node, analysis);
            if first.1.or(last.1).is_some() && !graph.cadence(node).is_hourly() {
                return Err(Error::new(format!("{} is not hourly", graph.name(node))).help("give a day alone"));
            }
            // Of an hour that the clocks repeat, both runs are meant.
            let end = last.1.map_or(period(last), |hour| {
                calendar.hours_later(calendar.hour(add_days(last.0, i32::from(hour + 1) / 24), (hour + 1) % 24), -1)
            });
            let is_meant = |run: &Period| !run.is_hour() || (first.1.is_none() || *run >= period(first)) && *run <= end;
            for day in period(first).run_day.series(1.day()).take_while(|day| *day <= end.run_day) {
                changed.extend(graph.periods(node, day, calendar).into_iter().filter(is_meant).map(|run| (run, node)));
            }
        }
        Ok(changed)
    }

    fn plan(
        &self,
        changed: &[(Period, Node)],
        Analysis { graph, project, .. }: &Analysis,
        stale: &[Node],
    ) -> graph::Rerun {
        let calendar = &project.calendar;
        let (hours, days): (Vec<Period>, Vec<Period>) =
            changed.iter().map(|(run, _)| *run).partition(|it| it.is_hour());
        let now = self.until.map_or_else(|| calendar.hour_at(Timestamp::now()), |day| calendar.hour(day, 23));
        // The plan may be asked for ahead of its days. A run cannot be made ahead.
        let ahead = days.iter().chain(&hours).map(|run| run.run_day).filter(|_| !self.execute);
        let extent = Extent {
            latest: ahead.fold(self.until.unwrap_or_else(|| today(project)), Date::max),
            last_hour: hours.iter().copied().fold(now, Period::max),
            follows_readers: !self.only,
            is_core_only: self.core,
            stale,
        };
        graph.rerun(changed.to_vec(), &extent, calendar)
    }

    fn carry_out(&self, session: &Session) -> Result<Outcome> {
        let analysis = session.work_tree()?;
        let Analysis { project, graph, scripts } = analysis;
        if let Some(finding) = rules::unreadable(scripts).into_iter().next() {
            let help = "run this in the deployed checkout, or fix what `sqldag check` shows";
            return Err(Error::new("a script cannot be read, so the plan may lack tasks").help(help).at(finding.place));
        }
        let url = self.airflow.clone().or(variable("AIRFLOW_URL"));
        let url = url.ok_or_else(|| {
            Error::new("Airflow's address is not known").help("give `--airflow URL`, or set AIRFLOW_URL")
        })?;
        let changed = self.changed_runs(analysis, session)?;
        if let Some((run, _)) = changed.iter().find(|(run, _)| project.calendar.slot(*run) > Timestamp::now()) {
            let message = format!("the run of {} is still to come", project.calendar.label(*run));
            return Err(Error::new(message).help("end the range earlier; a data day is run on the day after"));
        }
        let journal = self.journal(&changed, analysis, session)?;
        // The rerun that went first may have left other tables with an earlier day.
        let stale = stale_tasks(analysis, session)?;
        let mut plan = self.plan(&changed, analysis, &stale);
        if journal.is_resumed() {
            note(format!(
                "Going on with an earlier rerun. To start afresh instead, delete {}.",
                journal.path.display()
            ));
        }
        let mut execution = Execution::new(analysis, plan.repeats.clone(), journal, self.force);
        let mut airflow = connect(&url)?;
        execution.require_deployed(&airflow)?;
        self.announce(&execution.remaining(), &Timing::new(graph, project, &session.history(analysis)?))?;

        let (interrupt, interruptions) = mpsc::channel();
        ctrlc::set_handler(move || _ = interrupt.send(()))
            .map_err(|error| Error::cannot("listen for Ctrl-C", error))?;
        let mut hour = project.calendar.hour_at(Timestamp::now());
        let mut failed_polls = 0;
        loop {
            match execution.step(&airflow, Timestamp::now()) {
                Ok(news) => {
                    failed_polls = 0;
                    for line in news {
                        self.say(&line)?;
                    }
                }
                Err(error) if failed_polls == MAX_FAILED_POLLS => return Err(error),
                Err(error) => {
                    failed_polls += 1;
                    note(format!("note: trying again, as {error}"));
                    airflow = connect(&url).unwrap_or(airflow);
                }
            }
            // Meanwhile the schedule goes on, and an undated table has to end with whichever run is the latest by then.
            let now = project.calendar.hour_at(Timestamp::now());
            if std::mem::replace(&mut hour, now) != now {
                execution.replan(self.plan(&changed, analysis, &stale).repeats);
            }
            let pause = Duration::from_secs(project.settings.airflow.poke_interval.0.clamp(1, MAX_POLL_SECONDS) as u64);
            if execution.remaining().is_empty() || interruptions.recv_timeout(pause).is_ok() {
                break;
            }
        }
        let (words, has_succeeded) = execution.close()?;
        self.say(&words)?;
        if self.format == Format::Json {
            plan.repeats = execution.repeats().to_vec();
            let outcome = |repeat: &graph::Repeat| {
                let key = (repeat.period, repeat.task);
                Some(
                    execution
                        .failure(key)
                        .unwrap_or(if execution.is_done(key) { "done" } else { "interrupted" })
                        .to_owned(),
                )
            };
            print(report::json(&rerun::to_json(analysis, &plan, &Default::default(), outcome)))?;
        }
        Ok(Outcome::failed_if(!has_succeeded))
    }

    /// Opens the journal of this request, once it is its turn.
    fn journal(&self, changed: &[(Period, Node)], analysis: &Analysis, session: &Session) -> Result<Journal> {
        let stale = stale_tasks(analysis, session)?;
        let repeats = self.plan(changed, analysis, &stale).repeats;
        if repeats.is_empty() {
            return Err(empty_plan());
        }
        let is_of_tonight = |it: &graph::Repeat| it.period.run_day == today(&analysis.project) && !it.restores_latest;
        let is_repair = repeats.iter().all(|repeat| is_of_tonight(repeat) && !stale.contains(&repeat.task));
        let lane = if is_repair { Lane::Tonight } else { Lane::EarlierDays };
        let runs: Vec<_> = changed.iter().map(|(run, node)| (*run, analysis.graph.name(*node))).collect();
        let on_wait =
            || note("Waiting for another rerun from this checkout to end, as the two could use the same table.");
        let request = key_of((runs, self.only, self.core));
        Journal::open(&session.root.join(STATE_FOLDER), lane, request, Timestamp::now(), on_wait)
    }

    fn announce(&self, repeats: &[graph::Repeat], timing: &Timing<'_>) -> Result<()> {
        let guessed = repeats.iter().any(|repeat| timing.usual[repeat.task].guess);
        self.say(&format!(
            "{}{} to do, which should take about {}{}.",
            rerun::periods(timing.graph, timing.project, repeats),
            count(repeats.len(), "run"),
            expected_length(repeats, timing),
            if guessed { "; that is a guess, as some of the tasks have no history" } else { "" }
        ))
    }

    fn say(&self, line: &str) -> Result<()> {
        if self.format == Format::Json {
            note(line);
            return Ok(());
        }
        print(format!("{line}\n"))
    }
}

fn empty_plan() -> Error {
    Error::new("the plan has no task to run")
        .help("see that the task is due on those days, and that `--core` or `--only` does not leave it out")
}

/// The tasks whose undated tables an unfinished rerun has given an earlier day since tonight's run began.
fn stale_tasks(Analysis { graph, project, .. }: &Analysis, session: &Session) -> Result<Vec<Node>> {
    let since = project.calendar.slot(Period::day(today(project)));
    let ids = Journal::stale_tasks(&session.root.join(STATE_FOLDER), since)?;
    Ok(ids.iter().filter_map(|id| graph.task_node(id)).collect())
}

fn require_a_day_of_its_own(node: Node, analysis: &Analysis) -> Result<()> {
    let timing = Timing::new(&analysis.graph, &analysis.project, &History::default());
    let Some(finding) = rules::wall_clock_of(node, analysis, &timing) else { return Ok(()) };
    let message = format!(
        "{} takes its day from the wall clock, so a rerun would take today again and repair nothing",
        analysis.graph.name(node)
    );
    Err(Error::new(message).help(format!("first {}", finding.help)).at(finding.place))
}
