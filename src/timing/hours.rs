//! The runs of an hourly task: which of them its day's readers wait for last, and how they keep their deadline.

use jiff::civil::Date;

use super::statistics::quantile;
use super::{LOOK_BACK_DAYS, Timing, timestamp};
use crate::graph::Node;
use crate::history::{Instant, Run, State};
use crate::model::{Calendar, Due, HashMap, Length, Period};

#[derive(Default)]
pub struct Hours {
    /// The runs, in order.
    pub runs: Vec<Hour>,
    /// For each run day, the attempts of its deciding hour, which stand in for the task in a night's figures.
    pub nights: Vec<Run>,
    deciding: HashMap<Date, Period>,
}

#[derive(Clone, Copy)]
pub struct Hour {
    pub slot: Instant,
    /// The end of the hour's first success.
    pub end: Option<Instant>,
    /// The state of the hour's last attempt.
    pub state: State,
    pub attempts: u32,
}

/// How an hourly task keeps its deadline. Times count from each run's scheduled time.
pub struct Punctuality {
    pub task: Node,
    pub deadline: Length,
    pub usual: Option<Length>,
    pub on_time: usize,
    pub runs: usize,
}

/// One hour of a task with a deadline, as it stands at some moment.
pub struct HourStatus {
    pub task: Node,
    pub period: Period,
    pub due: Instant,
    pub run: Option<Hour>,
    /// The expected end, judged from the past hours that had not ended by this time either.
    pub expected: Option<Instant>,
    pub chance_late: f64,
}

impl Hours {
    /// A row with no hour counts for the hour in which it started. `known` saves working out an hour twice.
    pub(super) fn of(runs: &[Run], due: Due<'_>, calendar: &Calendar, known: &mut HashMap<(Date, i8), Period>) -> Self {
        let mut period = |run: &Run| {
            let started = calendar.hour_at(timestamp(run.start));
            let Some(hour) = run.hour else { return started };
            let named = *known.entry((run.day, hour)).or_insert_with(|| calendar.hour(run.day, hour));
            // Two runs share the name of an hour that the clocks repeat.
            if started != named && calendar.label(started) == calendar.label(named) { started } else { named }
        };
        let mut attempts: Vec<(Period, Run)> = runs.iter().map(|run| (period(run), *run)).collect();
        attempts.sort_by_key(|(period, run)| (*period, run.start));
        let success = |hour: &[(Period, Run)]| hour.iter().position(|(_, run)| run.state == State::Success);
        let mut hours = Self::default();
        for day in attempts.chunk_by(|a, b| a.0.run_day == b.0.run_day) {
            let each = day.chunk_by(|a, b| a.0 == b.0);
            let run_day = day[0].0.run_day;
            hours.runs.extend(each.clone().map(|hour| Hour {
                slot: calendar.slot(hour[0].0).as_second(),
                end: success(hour).and_then(|index| hour[index].1.end),
                state: hour[hour.len() - 1].1.state,
                attempts: hour.len() as u32,
            }));
            let last = day[day.len() - 1].0;
            let is_whole = calendar.due_hour_from(due, calendar.hours_later(last, 1), 1).run_day != run_day;
            let failed =
                each.clone().find(|hour| success(hour).is_none() && hour[hour.len() - 1].1.state == State::Failed);
            let ends_last =
                || each.max_by_key(|hour| success(hour).map_or(Some(Instant::MAX), |index| hour[index].1.end));
            let Some(hour) = failed.or_else(|| ends_last().filter(|_| is_whole)) else { continue };
            // An earlier hour that was repaired at night takes only its last attempt from the night.
            let first = success(hour).filter(|_| hour[0].0 != last).unwrap_or(0);
            hours.nights.extend(hour[first..].iter().map(|(_, run)| Run { day: run_day, ..*run }));
            hours.deciding.insert(run_day, hour[0].0);
        }
        hours
    }

    pub fn at(&self, slot: Instant) -> Option<Hour> {
        self.runs.binary_search_by_key(&slot, |hour| hour.slot).ok().map(|index| self.runs[index])
    }

    fn recent(&self) -> &[Hour] {
        &self.runs[self.runs.len().saturating_sub(24 * LOOK_BACK_DAYS as usize)..]
    }
}

impl Timing<'_> {
    /// The run that a night's figures for a task are about.
    pub fn deciding_run(&self, task: Node, day: Date) -> Period {
        let last = || self.last_hour(task, day);
        self.hours[task]
            .as_ref()
            .map_or(Period::day(day), |hours| hours.deciding.get(&day).copied().unwrap_or_else(last))
    }

    /// The last run of an hourly task that belongs to a run day, or that lies before it.
    pub(super) fn last_hour(&self, task: Node, day: Date) -> Period {
        let calendar = &self.project.calendar;
        calendar.due_hour_from(self.graph.due(task), calendar.hour(day, 0), -1)
    }

    fn hourly_deadlines(&self) -> impl Iterator<Item = (Node, Length, &Hours)> {
        let tasks = self.graph.tasks.iter().enumerate();
        tasks.filter_map(|(node, task)| Some((node, task.settings().due_after?, self.hours[node].as_ref()?)))
    }

    pub fn punctuality(&self) -> Vec<Punctuality> {
        let of_task = |(task, deadline, hours): (Node, Length, &Hours)| {
            let over = hours.recent().iter().filter(|hour| hour.state != State::Running);
            let took = over.clone().filter_map(|hour| Some(hour.end? - hour.slot));
            let on_time = took.clone().filter(|took| *took <= deadline.0).count();
            Punctuality { task, deadline, usual: quantile(took, 0.5).map(Length), on_time, runs: over.count() }
        };
        self.hourly_deadlines().map(of_task).collect()
    }

    /// For each hourly task with a deadline, the hours of the last day that are scheduled by `now`, the oldest first.
    /// None comes before its first run on record.
    pub fn hours_at(&self, now: Instant) -> Vec<Vec<HourStatus>> {
        let calendar = &self.project.calendar;
        let periods = (-24..=0).map(|back| calendar.hours_later(calendar.hour_at(timestamp(now)), back));
        let slot = |period: Period| calendar.slot(period).as_second();
        let periods: Vec<Period> = periods.filter(|period| slot(*period) <= now).collect();
        let of_task = |(task, deadline, hours): (Node, Length, &Hours)| {
            let status = |period: &Period| {
                let slot = slot(*period);
                let run = hours.at(slot);
                let due = slot + deadline.0;
                let end = run.and_then(|run| run.end);
                let took = hours.recent().iter().filter_map(|hour| Some(hour.end? - hour.slot));
                let longer: Vec<i64> =
                    if end.is_some() { Vec::new() } else { took.filter(|took| *took > now - slot).collect() };
                let late = longer.iter().filter(|took| **took > deadline.0).count();
                let chance_late = match end {
                    Some(end) => f64::from(u8::from(end > due)),
                    None if now > due => 1.0,
                    None => (late as f64 + 0.5) / (longer.len() + 1) as f64,
                };
                let expected = end.or_else(|| Some(slot + quantile(longer, 0.5)?));
                HourStatus { task, period: *period, due, run, expected, chance_late }
            };
            let has_begun = |period: &&Period| hours.runs.first().is_some_and(|first| first.slot <= slot(**period));
            let is_due = |period: &&Period| calendar.is_due_in(self.graph.due(task), **period);
            periods.iter().filter(has_begun).filter(is_due).map(status).collect()
        };
        self.hourly_deadlines().map(of_task).collect()
    }
}
