//! Limits on how many tasks run at once: those of the settings, and those that the history shows.

use std::collections::BTreeMap;

use jiff::civil::Date;

use crate::graph::Node;
use crate::timing::Timing;

const NIGHTS_LOOKED_AT: usize = 30;
/// A task that starts this long after it could has stood in a queue.
const QUEUED_SECONDS: i64 = 120;

pub struct Slots {
    pub count: usize,
    /// The tasks that share the slots, in order.
    pub tasks: Vec<Node>,
}

pub fn of(timing: &Timing<'_>, nights: &[Date]) -> Vec<Slots> {
    let graph = timing.graph;
    let nights = &nights[nights.len().saturating_sub(NIGHTS_LOOKED_AT)..];
    let runs = || (0..graph.tasks.len()).filter(|task| !graph.cadence(*task).is_hourly());
    let mut pools: BTreeMap<Option<&str>, Vec<Node>> = BTreeMap::from([(None, runs().collect())]);
    for task in runs() {
        if let Some(pool) = &graph.tasks[task].settings().pool {
            pools.entry(Some(pool)).or_default().push(task);
        }
    }
    let shown =
        pools.into_values().filter_map(|tasks| Some(Slots { count: shown_limit(timing, &tasks, nights)?, tasks }));
    let of_dag = |count: u32| {
        [false, true].map(|is_core| Slots {
            count: count as usize,
            tasks: runs().filter(|task| graph.tasks[*task].in_core == is_core).collect(),
        })
    };
    let set = timing.project.settings.airflow.max_active_tasks.into_iter().flat_map(of_dag);
    set.chain(shown).filter(|slots| (1..slots.tasks.len()).contains(&slots.count)).collect()
}

/// Returns the limit that the history shows: the most tasks that ever ran at once, if on one night in three a task had
/// to queue at that number.
fn shown_limit(timing: &Timing<'_>, tasks: &[Node], nights: &[Date]) -> Option<usize> {
    let peaks = |night: &Date| {
        let mut events = Vec::new();
        for (task, run) in tasks
            .iter()
            .filter_map(|task| Some((*task, timing.past_run(*task, *night)?)))
            .filter(|(_, run)| run.duration > 0)
        {
            events.extend([(run.end - run.duration, Some((task, run))), (run.end, None)]);
        }
        events.sort_by_key(|(time, start)| (*time, start.is_some()));
        let mut running = 0;
        let mut last_end = i64::MIN;
        let mut peak = 0;
        let mut queued_at = 0;
        for (time, start) in events {
            let Some((task, run)) = start else {
                running -= 1;
                last_end = time;
                continue;
            };
            running += 1;
            peak = running.max(peak);
            if running > queued_at
                && time - 60 <= last_end
                && timing.could_start(task, run).is_some_and(|ready| run.start - ready >= QUEUED_SECONDS)
            {
                queued_at = running;
            }
        }
        (peak, queued_at)
    };
    let peaks: Vec<(usize, usize)> = nights.iter().map(peaks).collect();
    let most = peaks.iter().map(|(peak, _)| *peak).max()?;
    (peaks.iter().filter(|(_, queued_at)| *queued_at == most).count() * 3 >= nights.len().max(9)).then_some(most)
}
