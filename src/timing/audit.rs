//! What the history shows to be wrong with the schedule. Each check asks for a clear, repeated pattern.

use std::cell::LazyCell;

use jiff::civil::Date;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::bottlenecks::Saving;
use super::statistics::{dot, median, standardised};
use super::{Night, PastRun, Timing};
use crate::graph::{Direction, Node, Reason};
use crate::history::Instant;
use crate::model::{HashMap, Length, count};

/// A delay below this is not worth a change.
const NOTABLE: i64 = 10 * 60;
const RECENT_NIGHTS: usize = 30;
const MIN_NIGHTS: usize = 5;
/// A correlation needs more nights than a median, and must be too strong for chance among thousands of pairs.
const MIN_NIGHTS_TO_CORRELATE: usize = 20;
const MIN_CORRELATION: f64 = 0.9;
/// A job that a task waits for is among the last to end before it starts.
const MAX_SUSPECTS: usize = 300;

/// What the history shows against one setting of a task.
struct Evidence {
    /// The other task or source that it is about, if there is one.
    other: Option<Node>,
    text: String,
    remedy: String,
}

/// For each run day, the jobs in the order of their ends.
type Ends = HashMap<Date, Vec<(Instant, Node)>>;

#[derive(Serialize, JsonSchema)]
pub struct Item {
    pub kind: &'static str,
    pub task: &'static str,
    /// The other task or source involved.
    pub other: Option<&'static str>,
    pub evidence: String,
    pub remedy: String,
}

type Check = fn(&Timing<'_>, Node, &Night) -> Option<Evidence>;

const TASK_CHECKS: [(&str, Check); 6] = [
    ("needless-not-before", held_back),
    ("slot-wait", waits_for_slot),
    ("started-before-input", starts_early),
    ("needless-depends-on", idle_dependency),
    ("growing-duration", keeps_growing),
    ("tight-timeout", timeout_too_short),
];

pub fn audit(timing: &Timing<'_>, night: &Night) -> Vec<Item> {
    let graph = timing.graph;
    let mut ends = Ends::default();
    for node in 0..graph.node_count() {
        for run in timing.recent(node) {
            ends.entry(run.day).or_default().push((run.end, node));
        }
    }
    for day in ends.values_mut() {
        day.sort_unstable();
    }
    let of_node = |node: Node| {
        let checks: &[(&str, Check)] =
            if graph.source(node).is_some() { &[("often-late-source", often_late)] } else { &TASK_CHECKS };
        let item = |kind, Evidence { other, text: evidence, remedy }: Evidence| Item {
            kind,
            task: graph.name(node),
            other: other.map(|other| graph.name(other)),
            evidence,
            remedy,
        };
        let mut items: Vec<Item> =
            checks.iter().filter_map(|(kind, check)| Some(item(*kind, check(timing, node, night)?))).collect();
        // Waiting for an unlinked job looks like waiting for a slot, and explains it better.
        if let Some(found) = follows_unlinked_job(timing, node, night, &ends) {
            items.retain(|item| item.kind != "slot-wait");
            items.push(item("hidden-dependency", found));
        }
        items
    };
    (0..graph.node_count()).into_par_iter().filter(|node| !timing.usual[*node].idle).flat_map_iter(of_node).collect()
}

fn last_nights<'a>(timing: &'a Timing<'_>, node: Node) -> Option<&'a [PastRun]> {
    let runs = timing.recent(node);
    let needed = if timing.graph.due(node).skips_days() { 3 } else { MIN_NIGHTS };
    (runs.len() >= needed).then(|| &runs[runs.len().saturating_sub(RECENT_NIGHTS)..])
}

fn held_back(timing: &Timing<'_>, task: Node, _: &Night) -> Option<Evidence> {
    let time = timing.graph.tasks[task].settings().not_before?;
    let runs = last_nights(timing, task)?;
    let idle = median(runs.iter().map(|run| timing.instant(run.day, time) - timing.inputs_ready(task, run)))
        .filter(|idle| *idle >= NOTABLE)?;
    let evidence = format!(
        "its inputs are ready {} before its `not_before` of {time}, at the median of {}",
        Length(idle),
        count(runs.len(), "night")
    );
    Some(Evidence {
        other: None,
        text: evidence,
        remedy: "remove `not_before`; if it stands in for a feed, declare that feed as a source with a sensor".into(),
    })
}

fn waits_for_slot(timing: &Timing<'_>, task: Node, night: &Night) -> Option<Evidence> {
    let runs = last_nights(timing, task).filter(|_| !night.arrives[task])?;
    let wait = median(runs.iter().filter_map(|run| Some(run.start - timing.could_start(task, run)?)))
        .filter(|wait| *wait >= NOTABLE)?;
    let evidence =
        format!("it starts {} after it could, at the median of {}", Length(wait), count(runs.len(), "night"));
    Some(Evidence {
        other: None,
        text: evidence,
        remedy: "give its pool or queue more slots, or a deadline so that it goes first".into(),
    })
}

fn starts_early(timing: &Timing<'_>, task: Node, night: &Night) -> Option<Evidence> {
    let runs = timing.recent(task);
    let runs = &runs[runs.len().saturating_sub(RECENT_NIGHTS)..];
    let too_early = |input: Node| {
        let early: Vec<&PastRun> = runs
            .iter()
            .filter(|run| timing.past_run(input, run.day).is_some_and(|input| run.end - run.duration + 60 <= input.end))
            .collect();
        Some((early.len(), early.last()?.day, input))
    };
    let (nights, last, input) = timing.inputs(task).filter(|_| !night.arrives[task]).filter_map(too_early).max()?;
    let name = timing.graph.name(input);
    let evidence =
        format!("it started before {name} had finished on {nights} of {}, last on {last}", count(runs.len(), "night"));
    Some(Evidence {
        other: Some(input),
        text: evidence,
        remedy: format!(
            "make the scheduler wait for {name}, and run those days again: `sqldag rerun {} --date {last}`",
            timing.graph.name(task)
        ),
    })
}

fn idle_dependency(timing: &Timing<'_>, task: Node, night: &Night) -> Option<Evidence> {
    let gate = night.gate[task].filter(|gate| !timing.usual[*gate].guess)?;
    if !timing.graph.edge(gate, task)?.links.iter().all(|link| link.reason == Reason::DependsOn) {
        return None;
    }
    let (target, gain) = timing.gain(night, Saving::Edge(gate, task)).deadline.filter(|(_, gain)| *gain >= 60)?;
    let name = timing.graph.name(gate);
    let evidence = format!(
        "it reads nothing that {name} writes, and waiting for it delays {} by {}",
        timing.graph.name(target),
        Length(gain)
    );
    Some(Evidence {
        other: Some(gate),
        text: evidence,
        remedy: format!("remove {name} from its `depends_on`, unless the order matters outside SQL"),
    })
}

/// A job that the task secretly waits for ends before it starts, and the task's start moves with that end
/// more closely than with its known inputs.
fn follows_unlinked_job(timing: &Timing<'_>, task: Node, night: &Night, ends: &Ends) -> Option<Evidence> {
    let runs =
        last_nights(timing, task).filter(|runs| runs.len() >= MIN_NIGHTS_TO_CORRELATE && !night.arrives[task])?;
    let waits: Vec<i64> =
        runs.iter().map(|run| timing.could_start(task, run).map_or(0, |ready| run.start - ready)).collect();
    if waits.iter().filter(|wait| **wait >= NOTABLE).count() * 5 < runs.len() {
        return None;
    }
    let unexplained = standardised(&waits.iter().map(|wait| *wait as f64).collect::<Vec<_>>())?;

    let fit = |other: Node| {
        let mut explained = Vec::new();
        for (run, wait) in runs.iter().zip(&waits) {
            let end = timing.past_run(other, run.day).map(|other| other.end).filter(|end| *end <= run.start + 60)?;
            explained.push((end - (run.start - wait)).max(0) as f64);
        }
        Some((dot(&standardised(&explained)?, &unexplained), other))
    };
    let (longest, _) = runs.iter().zip(&waits).max_by_key(|(_, wait)| **wait)?;
    let ends = ends.get(&longest.day)?;
    let suspects = ends[..ends.partition_point(|(end, _)| *end <= longest.start + 60)].iter().rev().take(MAX_SUSPECTS);
    let fits: Vec<(f64, Node)> =
        suspects.filter_map(|(_, other)| fit(*other)).filter(|(fit, _)| *fit >= MIN_CORRELATION).collect();
    let linked = LazyCell::new(|| {
        [Direction::Up, Direction::Down]
            .map(|direction| timing.graph.search([task], direction, |edge| edge.is_same_run()))
    });
    let unlinked = fits.into_iter().filter(|(_, other)| !linked.iter().any(|search| search.reached(*other)));
    let (correlation, other) = unlinked.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let name = timing.graph.name(other);
    let evidence = format!(
        "on each of {} it started after {name} had ended, and its delay follows that end (correlation \
         {correlation:.2})",
        count(runs.len(), "night")
    );
    Some(Evidence {
        other: Some(other),
        text: evidence,
        remedy: format!(
            "if it needs {name}, add that to its `depends_on`; if they only share a queue or a lock, separate them"
        ),
    })
}

fn keeps_growing(timing: &Timing<'_>, task: Node, _: &Night) -> Option<Evidence> {
    let runs = Some(timing.recent(task)).filter(|runs| runs.len() >= 12)?;
    let quarters: Vec<i64> =
        runs.chunks(runs.len().div_ceil(4)).filter_map(|runs| median(runs.iter().map(|run| run.duration))).collect();
    let first = *quarters.first()?;
    let last = *quarters.last()?;
    let is_steady_rise = quarters.windows(2).all(|pair| pair[1] * 100 > pair[0] * 105)
        && last * 10 >= first * 13
        && last - first >= NOTABLE / 2;
    let evidence =
        format!("it has grown steadily from {} to {} over {}", Length(first), Length(last), count(runs.len(), "run"));
    is_steady_rise.then(|| Evidence {
        other: None,
        text: evidence,
        remedy: "look for a read with no partition filter, or a table that is never pruned".into(),
    })
}

fn timeout_too_short(timing: &Timing<'_>, task: Node, _: &Night) -> Option<Evidence> {
    let usual = timing.usual[task];
    let timeout = timing.graph.tasks[task].settings().timeout?;
    if usual.timed_out > 1 {
        let evidence = format!("{} of its last attempts failed at its timeout of {timeout}", usual.timed_out);
        return Some(Evidence {
            other: None,
            text: evidence,
            remedy: format!("raise `timeout` to {} or more", Length(timeout.0 * 2)),
        });
    }
    if usual.guess || timeout.0 >= usual.duration {
        return None;
    }
    let evidence = format!("its timeout of {timeout} is below its usual {}", Length(usual.duration));
    Some(Evidence {
        other: None,
        text: evidence,
        remedy: format!("raise `timeout` to {} or more", Length(usual.duration * 2)),
    })
}

fn often_late(timing: &Timing<'_>, node: Node, _: &Night) -> Option<Evidence> {
    let source = timing.graph.source(node).filter(|source| !source.is_unreliable())?;
    let runs = Some(timing.recent(node)).filter(|runs| runs.len() >= MIN_NIGHTS)?;
    let promised = source.settings().ready_by;
    let usual = median(runs.iter().map(PastRun::finish))?;
    let is_late = |run: &&PastRun| {
        promised.map_or(run.finish() > usual + 3600, |time| run.end > timing.instant(run.day, time) + NOTABLE)
    };
    let late = Some(runs.iter().filter(is_late).count()).filter(|late| *late >= 3 && late * 10 >= runs.len())?;
    let measure =
        promised.map_or("over an hour later than usual".into(), |time| format!("well after its `ready_by` of {time}"));
    let evidence = format!("it arrived {measure} on {late} of {}", count(runs.len(), "night"));
    Some(Evidence {
        other: None,
        text: evidence,
        remedy: "mark it `unreliable: true`, so that `check` shows the core tasks that it endangers".into(),
    })
}
