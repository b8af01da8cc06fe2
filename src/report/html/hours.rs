//! Each hour of the hourly tasks that have a deadline, as the page's data.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;

use super::night::RECORD_NIGHTS;
use crate::graph::Node;
use crate::history::{Instant, State};
use crate::model::Period;
use crate::timing::{Timing, timestamp};

/// With many hourly tasks the page holds fewer days, so that it still opens quickly.
const MAX_HOURS: usize = 500_000;

#[derive(Serialize)]
pub struct PageHours {
    node: Node,
    /// The deadline, in minutes after each run's time.
    deadline: i64,
    /// The hours, by the calendar day on which they are scheduled.
    days: BTreeMap<Date, Vec<PageHour>>,
}

/// The minute of the day at which a run is scheduled, and the minutes from then to its end, if it has ended.
#[derive(Serialize)]
struct PageHour(i32, Option<i64>);

/// Lists the hours of each task. An hour that may still end in time is left out.
pub fn of(timing: &Timing<'_>, last_row: Instant) -> Vec<PageHours> {
    let graph = timing.graph;
    let calendar = &timing.project.calendar;
    let with_deadline =
        |node: Node| Some((node, graph.tasks[node].settings().due_after?, timing.hours[node].as_ref()?));
    let tasks: Vec<_> = (0..graph.tasks.len()).filter_map(with_deadline).collect();
    let hours_back = (24 * RECORD_NIGHTS).min(MAX_HOURS / tasks.len().max(1)) as i64;
    let newest = calendar.hour_at(timestamp(last_row));
    let periods: Vec<(Period, Instant)> = (-hours_back..=0)
        .map(|back| calendar.hours_later(newest, back))
        .map(|period| (period, calendar.slot(period).as_second()))
        .collect();
    let mut all = Vec::new();
    for (node, deadline, hours) in tasks {
        let mut days: BTreeMap<Date, Vec<PageHour>> = BTreeMap::new();
        for &(period, slot) in periods.iter().filter(|(_, slot)| hours.runs.first().is_some_and(|it| it.slot <= *slot))
        {
            let run = hours.at(slot);
            let is_decided = last_row > slot + deadline.0 || run.is_some_and(|run| run.state != State::Running);
            if is_decided && calendar.is_due_in(graph.due(node), period) {
                let wall = calendar.wall_clock_of_run(period);
                // The time is rounded up, so that an hour that is late by seconds shows as late.
                let took = run.and_then(|run| run.end).map(|end| (end - slot + 59) / 60);
                let minute = i32::from(wall.hour()) * 60 + i32::from(wall.minute());
                days.entry(wall.date()).or_default().push(PageHour(minute, took));
            }
        }
        all.push(PageHours { node, deadline: deadline.0 / 60, days });
    }
    all
}
