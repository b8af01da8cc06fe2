//! Where a night runs serially, what would shorten it, and the audit of its schedule.

use schemars::JsonSchema;
use serde::Serialize;

use super::{chain, header, table};
use crate::history::Instant;
use crate::model::Length;
use crate::timing::Timing;
use crate::timing::audit::Item;
use crate::timing::bottlenecks::{Gain, Layout, Saving, Window};

const CHART_COLUMNS: usize = 90;
const CHART_ROWS: usize = 8;
const GAINS_SHOWN: usize = 10;

pub struct Bottlenecks<'a> {
    pub timing: &'a Timing<'a>,
    pub layout: Layout,
    pub title: String,
    pub windows: Vec<Window>,
    pub gains: Vec<Gain>,
    pub audit: Vec<Item>,
}

#[derive(Serialize, JsonSchema)]
pub struct BottlenecksJson<'a> {
    date: String,
    /// How many tasks run in each minute.
    profile: Vec<MinuteJson>,
    /// The times in which few tasks run, each with its longest chain.
    windows: Vec<WindowJson>,
    gains: Vec<GainJson>,
    audit: &'a [Item],
}

#[derive(Serialize, JsonSchema)]
struct MinuteJson {
    time: String,
    running: usize,
}

#[derive(Serialize, JsonSchema)]
struct WindowJson {
    from: String,
    to: String,
    chain: Vec<String>,
}

/// What would be gained if a task took no time or, with `edge_from`, did not wait for that.
#[derive(Serialize, JsonSchema)]
struct GainJson {
    task: &'static str,
    edge_from: Option<&'static str>,
    night_gain_s: i64,
    deadline: Option<DeadlineGainJson>,
}

#[derive(Serialize, JsonSchema)]
struct DeadlineGainJson {
    task: &'static str,
    gain_s: i64,
}

impl Bottlenecks<'_> {
    pub fn to_json(&self) -> BottlenecksJson<'_> {
        let graph = self.timing.graph;
        let time = |instant: Instant| self.timing.rfc3339(instant);
        let gain = |gain: &Gain| {
            let (task, from) = match gain.saving {
                Saving::Task(task) => (task, None),
                Saving::Edge(from, to) => (to, Some(graph.name(from))),
            };
            let deadline =
                gain.deadline.map(|(task, seconds)| DeadlineGainJson { task: graph.name(task), gain_s: seconds });
            GainJson { task: graph.name(task), edge_from: from, night_gain_s: gain.night, deadline }
        };
        let window = |window: &Window| WindowJson {
            from: time(window.time.start),
            to: time(window.time.end),
            chain: graph.names(&window.chain),
        };
        BottlenecksJson {
            date: self.layout.night.day.to_string(),
            profile: self
                .layout
                .profile()
                .into_iter()
                .map(|(at, running)| MinuteJson { time: time(at), running })
                .collect(),
            windows: self.windows.iter().map(window).collect(),
            gains: self.gains.iter().map(gain).collect(),
            audit: &self.audit,
        }
    }

    fn clock(&self, instant: Instant) -> String {
        self.timing.clock(self.layout.night.day, instant).to_string()
    }

    pub fn human(&self) -> String {
        let graph = self.timing.graph;
        let window = |Window { time, chain: tasks }: &Window| {
            format!(
                "  {} to {} ({}): {}\n",
                self.clock(time.start),
                self.clock(time.end),
                Length::between(time.start, time.end),
                chain(&graph.names(tasks))
            )
        };
        let gain = |gain: &Gain| {
            let what = match gain.saving {
                Saving::Task(task) => {
                    format!("{} ({}) took no time", graph.name(task), Length(self.layout.night.duration[task]))
                }
                Saving::Edge(from, to) => format!("{} did not wait for {}", graph.name(to), graph.name(from)),
            };
            vec![
                what,
                Length(gain.night).to_string(),
                gain.deadline.map_or("-".into(), |(task, gain)| format!("{} for {}", Length(gain), graph.name(task))),
            ]
        };
        let gains: Vec<_> = std::iter::once(header(&["if", "the night gains", "a deadline gains"]))
            .chain(self.gains.iter().take(GAINS_SHOWN).map(gain))
            .collect();
        let item = |item: &Item| {
            format!("  {} [{}]\n    {}\n    remedy: {}\n", item.task, item.kind, item.evidence, item.remedy)
        };
        let sections = [
            ("Windows in which few tasks run, with their longest chains", self.windows.iter().map(window).collect()),
            ("What would help most", if self.gains.is_empty() { String::new() } else { table(&gains) }),
            ("Audit of the schedule", self.audit.iter().map(item).collect()),
        ];
        let sections = sections.map(|(title, text): (_, String)| {
            format!("\n{title}\n{}", if text.is_empty() { "  none\n" } else { &text })
        });
        format!("Tasks running, {}\n{}{}", self.title, self.chart(), sections.concat())
    }

    fn chart(&self) -> String {
        let profile = self.layout.profile();
        let step = profile.len().div_ceil(CHART_COLUMNS).max(1);
        let columns: Vec<(Instant, usize)> = profile
            .chunks(step)
            .map(|minutes| (minutes[0].0, minutes.iter().map(|minute| minute.1).max().unwrap_or(0)))
            .collect();
        let peak = columns.iter().map(|column| column.1).max().unwrap_or(0).max(1);
        let rows = CHART_ROWS.min(peak);
        let bar = |row: usize, running: usize| {
            [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█']
                [(running * rows * 8).div_ceil(peak).saturating_sub(row * 8).min(8)]
        };
        let line = |row: usize| {
            format!(
                "{:>6} │{}",
                (row + 1) * peak / rows,
                columns.iter().map(|column| bar(row, column.1)).collect::<String>()
            )
            .trim_end()
            .to_owned()
                + "\n"
        };
        let axis: String = columns
            .iter()
            .map(|column| if self.windows.iter().any(|window| window.time.contains(&column.0)) { '═' } else { '─' })
            .collect();
        let times: String = columns.iter().step_by(10).map(|column| format!("{:<10}", self.clock(column.0))).collect();
        format!("{}       └{axis}\n        {}\n", (0..rows).rev().map(line).collect::<String>(), times.trim_end())
    }
}
