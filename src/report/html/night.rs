//! Nights and the deadlines' records, as the page's data. Times are minutes on the run day's wall clock.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;

use crate::forecast::hindsight::{Hindsight, Outcome};
use crate::forecast::{Cause, Forecast, Progress};
use crate::graph::Node;
use crate::history::{History, Instant, State};
use crate::model::Length;
use crate::report::forecast::{cause_words, cautions, state_of};
use crate::timing::Timing;
use crate::timing::bottlenecks::{Layout, low_windows};

/// The page holds the newest nights whole, as far as so many bars go.
const MAX_BARS: usize = 60_000;
/// A deadline's record goes back so many nights.
pub const RECORD_NIGHTS: usize = 90;
/// From this pace on, a night counts as slow.
const SLOW_PACE: f64 = 1.1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PageNight {
    title: String,
    /// The run day, for a night that the history has.
    day: Option<Date>,
    /// The day whose hours are shown with the night. A usual night has none.
    date: Option<Date>,
    has_history: bool,
    /// A bar for each node that is due.
    bars: Vec<Option<Bar>>,
    /// For a forecast, its moment. For a night that is under way, where the history ends.
    now: Option<i32>,
    caution: Option<String>,
    /// For a forecast whose history stopped well before its moment: when that was.
    stale_since: Option<String>,
    /// Each minute at which the number of running tasks changes, with that number.
    profile: Vec<(i32, usize)>,
    /// Where few tasks run, with the longest chain among them.
    windows: Vec<(i32, i32, Vec<Node>)>,
    late: Vec<PageFinish>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Bar {
    start: i32,
    end: i32,
    gate: Option<Node>,
    takes: String,
    guess: bool,
    latest_start: Option<i32>,
    /// What went wrong on a past night: `failed`, `running`, `blocked`, `never came` or `never started`.
    #[serde(skip_serializing_if = "Option::is_none")]
    trouble: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<[i32; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    forecast: Option<BarForecast>,
}

#[derive(Serialize)]
struct BarForecast {
    state: &'static str,
    range: [i32; 2],
    late: f64,
    #[serde(flatten)]
    cause: PageCause,
}

#[derive(Clone, Serialize)]
struct PageCause {
    causes: Vec<Node>,
    /// The cause, in the words that the commands use.
    why: String,
}

#[derive(Clone, Serialize)]
pub struct PageFinish {
    node: Node,
    day: Date,
    end: Option<i32>,
    miss: Option<PageCause>,
}

impl PageCause {
    fn of(cause: &Cause, timing: &Timing<'_>, pace: f64) -> Self {
        let why = match cause {
            Cause::Pace(_) if pace >= SLOW_PACE => "a slow night as a whole".to_owned(),
            Cause::Pace(_) => "many small delays".to_owned(),
            _ => cause_words(cause, timing.graph),
        };
        Self { causes: cause.nodes().to_vec(), why }
    }
}

fn finishes(timing: &Timing<'_>, past: &Hindsight) -> Vec<PageFinish> {
    let day = past.state.usual.day;
    let pace = past.state.pace();
    let finish = |Outcome { task, end, miss }: &Outcome| PageFinish {
        node: *task,
        day,
        end: end.map(|end| timing.clock(day, end).0),
        miss: miss.as_ref().map(|cause| PageCause::of(cause, timing, pace)),
    };
    // `hours` has each hour of an hourly task.
    past.outcomes.iter().filter(|outcome| timing.hours[outcome.task].is_none()).map(finish).collect()
}

/// Every deadline's finishes, and the nights that the page holds whole.
pub fn past(timing: &Timing<'_>, history: &History) -> (Vec<PageFinish>, BTreeMap<Date, PageNight>) {
    let first = timing
        .newest_day
        .map(|day| crate::model::add_days(day, -((MAX_BARS / timing.graph.node_count().max(1)).min(366) as i32)));
    let keep = |past: Hindsight| {
        (
            finishes(timing, &past),
            Some(past.state.usual.day)
                .filter(|day| Some(*day) > first)
                .map(|day| (day, PageNight::past(timing, history, &past))),
        )
    };
    let (finishes, nights): (Vec<_>, Vec<_>) = Hindsight::of_each(timing, history, keep).into_iter().unzip();
    (finishes[finishes.len().saturating_sub(RECORD_NIGHTS)..].concat(), nights.into_iter().flatten().collect())
}

impl PageNight {
    pub fn of(timing: &Timing<'_>, layout: &Layout, title: String) -> Self {
        let night = &layout.night;
        let usual = timing.usual_night(layout.night.day);
        let clock = |instant: Instant| timing.clock(night.day, instant).0;
        let latest = timing.work_back(&usual, &timing.deadlines(&usual));
        let bar = |node: Node| Bar {
            start: clock(if night.arrives[node] { night.finish[node] } else { night.start(node) }),
            end: clock(night.finish[node]),
            gate: night.gate[node],
            takes: Length(usual.duration[node]).to_string(),
            guess: timing.usual[node].guess,
            latest_start: latest[node]
                .filter(|_| !night.arrives[node])
                .map(|latest| clock(latest.finish - usual.duration[node])),
            trouble: None,
            failures: Vec::new(),
            forecast: None,
        };
        let profile = layout.profile();
        let changes = profile
            .chunk_by(|a, b| a.1 == b.1)
            .map(|same| same[0])
            .chain(profile.last().map(|(minute, _)| (minute + 60, 0)));
        let window =
            |time: std::ops::Range<Instant>| (clock(time.start), clock(time.end), timing.window(layout, time).chain);
        Self {
            title,
            day: None,
            date: None,
            has_history: timing.has_history(),
            bars: (0..night.due.len()).map(|node| night.due[node].then(|| bar(node))).collect(),
            now: None,
            caution: None,
            stale_since: None,
            profile: changes.map(|(minute, running)| (clock(minute), running)).collect(),
            windows: low_windows(&profile).into_iter().map(window).collect(),
            late: Vec::new(),
        }
    }

    pub fn forecast(forecast: &Forecast<'_>, history: &History) -> Self {
        let timing = forecast.timing;
        let tonight = &forecast.tonight;
        let mut page = Self::of(timing, &forecast.layout(), format!("as forecast for {}", tonight.usual.day));
        let clock = |instant| timing.clock(tonight.usual.day, instant).0;
        for (outlook, bar) in forecast.outlooks.iter().map(|outlook| (outlook, outlook.task)) {
            let state = state_of(outlook, forecast);
            let cause = PageCause::of(&outlook.cause, timing, forecast.pace);
            if let Some(bar) = &mut page.bars[bar] {
                bar.forecast = Some(BarForecast {
                    state,
                    range: outlook.range.map(clock),
                    late: outlook.chances.blend,
                    cause: cause.clone(),
                });
            }
        }
        page.add_failures(timing, history, tonight.usual.day);
        let caution = Some(cautions(forecast, history).join(" "));
        let last_row = history.last_row().filter(|last| forecast.has_gone_quiet(Some(*last)));
        let stale_since = last_row.map(|last| timing.rfc3339(last));
        Self { now: Some(clock(tonight.now)), date: Some(tonight.usual.day), caution, stale_since, ..page }
    }

    /// Lays out a past night. What has failed is drawn where it stopped, and what is still to come where it would
    /// usually run.
    pub fn past(timing: &Timing<'_>, history: &History, past: &Hindsight) -> Self {
        let state = &past.state;
        let usual = &past.state.usual;
        let mut layout = timing.past_layout(usual.day);
        let night = &mut layout.night;
        // A task's bar is its last attempt. The earlier ones are drawn apart, and the time between them is no work.
        for (task, run) in &mut layout.runs {
            if let Progress::Done { start, end, .. } = state.progress[*task] {
                night.duration[*task] = end - start;
                *run = start..end;
            }
        }
        let is_lost = |node: &Node| {
            past.stopped_by[*node].is_some()
                || matches!(state.progress[*node], Progress::Done { .. }) && !night.due[*node]
        };
        let in_order = (timing.graph.tasks.len()..usual.due.len()).chain(timing.graph.order.iter().copied());
        let lost: Vec<Node> = in_order.filter(is_lost).collect();
        let mut troubles = Vec::new();
        for &node in &lost {
            let is_to_come = past.is_still_to_come(timing, node);
            let inputs = timing.inputs(node).filter(|input| night.due[*input]);
            let gate = inputs.max_by_key(|input| (past.stopped_by[*input].is_some(), night.finish[*input]));
            let ready = gate.map_or(usual.start(node), |gate| night.finish[gate]).max(usual.start(node));
            let (trouble, start, end) = match state.progress[node] {
                Progress::Done { start, end, .. } => (None, start, end),
                Progress::Running { start, .. } if is_to_come => {
                    layout.runs.push((node, start..state.now));
                    (None, start, (start + usual.duration[node]).max(state.now + 60))
                }
                _ if is_to_come && usual.arrives[node] => {
                    let arrival = usual.finish[node].max(state.now + 60);
                    (None, arrival, arrival)
                }
                _ if is_to_come => (None, ready.max(state.now), ready.max(state.now) + usual.duration[node]),
                Progress::Failed { first, since, .. } => (Some("failed"), first, since),
                Progress::Running { first, start } => {
                    (Some("running"), first, state.now.min(state.origin + 86_400).max(start))
                }
                _ if usual.arrives[node] => (Some("never came"), usual.finish[node], usual.finish[node]),
                _ => {
                    (Some(if past.stopped_by[node] == Some(node) { "never started" } else { "blocked" }), ready, ready)
                }
            };
            night.due[node] = true;
            night.finish[node] = end;
            night.duration[node] = end - start;
            night.gate[node] = gate;
            if matches!(trouble, Some("failed" | "running")) {
                layout.runs.push((node, start..end));
            }
            troubles.push((node, trouble));
        }
        let is_under_way = lost.iter().any(|node| past.is_still_to_come(timing, *node));
        let mut page = Self::of(timing, &layout, format!("as they ran on {}", usual.day));
        for (node, trouble) in troubles {
            if let Some(bar) = &mut page.bars[node] {
                bar.trouble = trouble;
            }
        }
        page.add_failures(timing, history, usual.day);
        Self {
            day: Some(usual.day),
            date: Some(usual.day),
            now: is_under_way.then(|| timing.clock(usual.day, state.now).0),
            late: finishes(timing, past).into_iter().filter(|finish| finish.miss.is_some()).collect(),
            ..page
        }
    }

    fn add_failures(&mut self, timing: &Timing<'_>, history: &History, day: Date) {
        for (node, bar) in self.bars.iter_mut().enumerate().filter_map(|(node, bar)| Some((node, bar.as_mut()?))) {
            let failed = timing.attempts(history, node, day).iter().filter(|run| run.state == State::Failed);
            bar.failures = failed
                .map(|run| [run.start, run.end.unwrap_or(run.start)].map(|instant| timing.clock(day, instant).0))
                .collect();
        }
    }
}
