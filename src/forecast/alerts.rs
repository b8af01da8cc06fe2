//! Decides when to send an alert. A cause gets a warning, a second message if a deadline is then missed, and a last one
//! when it is over.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Forecast, Hold, Outlook, Progress};
use crate::graph::Node;
use crate::history::Instant;
use crate::model::HashMap;

/// With more causes open than this, the night is bad as a whole, and further ones share a message.
const MAX_OPEN_CAUSES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    AtRisk,
    NotStarted,
    Missed,
    /// The task has finished, and the channel has been told.
    Closed,
}

/// What one channel last heard of one deadline.
#[derive(Clone, Serialize, Deserialize)]
pub struct LastAlert {
    /// The cause's name, or `None` for a night that is slow as a whole.
    cause: Option<String>,
    level: Level,
}

/// The worst that one channel has heard of one cause.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Incident {
    level: Option<Level>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SentAlerts {
    /// The last alert about each deadline, by task id.
    deadlines: BTreeMap<String, LastAlert>,
    /// The incidents by their cause, which is empty for the night as a whole.
    incidents: BTreeMap<String, Incident>,
}

impl SentAlerts {
    pub fn is_open(&self) -> bool {
        self.deadlines.values().any(|last| last.level != Level::Closed)
    }

    pub fn knows(&self, task: &str) -> bool {
        self.deadlines.contains_key(task)
    }
}

pub struct DeadlineStatus<'a> {
    pub outlook: &'a Outlook,
    pub level: Option<Level>,
    /// A task on the way to the deadline that should have started by now, and its latest start.
    pub overdue: Option<(Node, Instant)>,
    /// A task on the way to the deadline that has failed, and that will not be tried again by itself.
    pub stopped_by: Option<Node>,
    delayed_by: Option<Node>,
}

impl DeadlineStatus<'_> {
    pub fn cause(&self) -> Option<Node> {
        self.stopped_by.or(self.delayed_by)
    }
}

pub struct Alert<'a> {
    pub cause: Option<String>,
    pub is_recovery: bool,
    pub statuses: Vec<&'a DeadlineStatus<'a>>,
}

impl Forecast<'_> {
    /// Every deadline of the night, with how much trouble it is in. A project with none has its last tasks watched.
    pub fn statuses<'s>(&'s self) -> Vec<DeadlineStatus<'s>> {
        let timing = self.timing;
        let tonight = &self.tonight;
        // For each waiting task: its earliest finish if its longest chain of waiting tasks started now, and that
        // chain's head.
        let mut soonest: HashMap<Node, (Instant, Node)> = HashMap::default();

        let is_to_start = |task: &&Node| {
            matches!(tonight.progress[**task], Progress::Waiting | Progress::Failed { .. })
                && !tonight.usual.arrives[**task]
        };
        for &task in timing.graph.order.iter().filter(is_to_start) {
            let (start, head) = timing
                .inputs(task)
                .filter_map(|input| soonest.get(&input).copied())
                .max()
                .unwrap_or((tonight.now, task));
            soonest.insert(task, (start + tonight.usual.duration[task], head));
        }
        let status = |outlook: &'s Outlook| {
            let Outlook { task, late_after, chances, .. } = outlook;
            let end = tonight.progress[*task].end();
            let stopped_by = outlook.stopped_by;
            let overdue = soonest
                .get(task)
                .filter(|(finish, _)| finish > late_after)
                .map(|(finish, head)| (*head, tonight.now - (finish - late_after)));
            // With too few nights a chance is a guess, and only facts are told.
            let has_threshold = outlook.deadline.is_some() || !self.is_thin() && !timing.past[*task].is_empty();
            let is_likely = has_threshold
                && !self.is_thin()
                && end.is_none()
                && chances.blend > timing.project.settings.watch.threshold();
            let levels = [
                (has_threshold && end.unwrap_or(tonight.now) > *late_after, Level::Missed),
                (overdue.is_some() && is_likely, Level::NotStarted),
                (stopped_by.is_some() || is_likely, Level::AtRisk),
            ];
            DeadlineStatus {
                outlook,
                level: levels.into_iter().find(|(holds, _)| *holds).map(|(_, level)| level),
                overdue,
                stopped_by,
                delayed_by: if self.is_thin() {
                    end.is_none().then(|| tonight.first_unfinished(timing, *task))
                } else {
                    outlook.cause.nodes().first().copied()
                },
            }
        };
        let has_deadlines = timing.graph.tasks.iter().any(|task| task.settings().deadline.is_some());
        let is_last = |task: Node| !timing.graph.edges_from(task).any(|edge| edge.is_same_run());
        let is_watched = |outlook: &&Outlook| {
            let is_paused = |task: &Node| tonight.holds[*task] == Some(Hold::Paused);
            if timing.hours[outlook.task].is_some() || outlook.stopped_by.iter().chain([&outlook.task]).any(is_paused) {
                // Each hour is watched by itself, and a pause is told once for its whole DAG.
                false
            } else if has_deadlines {
                outlook.deadline.is_some()
            } else {
                is_last(outlook.task)
            }
        };
        self.outlooks.iter().filter(is_watched).map(status).collect()
    }

    /// Returns the alerts that a channel which cares about `statuses` has not had yet, and notes them in `sent`.
    pub fn alerts<'a>(
        &self,
        statuses: impl Iterator<Item = &'a DeadlineStatus<'a>>,
        sent: &mut SentAlerts,
    ) -> Vec<Alert<'a>> {
        let graph = self.timing.graph;
        let has_ended = |status: &DeadlineStatus<'_>| self.tonight.progress[status.outlook.task].end().is_some();
        let by_cause = self.by_cause(statuses, sent);
        // A deadline is safe again only below half the threshold, so that a chance that hovers around it does not flap.
        let is_safe = |status: &DeadlineStatus<'_>| {
            has_ended(status)
                || status.level.is_none()
                    && !self.is_thin()
                    && status.outlook.chances.blend < self.timing.project.settings.watch.threshold() / 2.0
        };
        let mut alerts = Vec::new();
        for (cause, mut statuses) in by_cause {
            let level = statuses.iter().filter_map(|status| status.level).max();
            let key = cause.clone().unwrap_or_default();
            let incident = sent.incidents.get(&key).copied();
            let last = |status: &DeadlineStatus<'_>| sent.deadlines.get(graph.name(status.outlook.task));
            let is_open = statuses.iter().any(|status| last(status).is_some());
            let is_over = is_open && statuses.iter().all(|status| is_safe(status));
            let is_worse = match incident {
                None => level == Some(Level::Missed) || self.is_sure(&statuses),
                Some(_) if !is_open && statuses.iter().any(|status| status.stopped_by.is_some()) => true,
                Some(known) => level == Some(Level::Missed) && known.level < level,
            };
            if !is_worse && !is_over {
                continue;
            }
            // Where all of them have ended already, one message tells of the miss and closes it.
            let is_recovery = is_over || statuses.iter().all(|status| has_ended(status));
            sent.incidents.insert(key, Incident { level: level.max(incident.and_then(|known| known.level)) });
            for status in &statuses {
                let id = graph.name(status.outlook.task).to_owned();
                let before = sent.deadlines.remove(&id).map(|last| last.level);
                let level = if has_ended(status) {
                    Some(Level::Closed)
                } else {
                    status.level.max(before).filter(|_| !is_safe(status))
                };
                if let Some(level) = level {
                    sent.deadlines.insert(id, LastAlert { cause: cause.clone(), level });
                }
            }
            statuses.sort_by_key(|status| (status.outlook.late_after, status.outlook.task));
            alerts.push(Alert { cause, is_recovery, statuses });
        }
        alerts
    }

    /// Groups the deadlines by cause. One stays with the cause that the channel was told, unless a failure stops it.
    fn by_cause<'a>(
        &self,
        statuses: impl Iterator<Item = &'a DeadlineStatus<'a>>,
        sent: &SentAlerts,
    ) -> BTreeMap<Option<String>, Vec<&'a DeadlineStatus<'a>>> {
        let graph = self.timing.graph;
        let mut groups: BTreeMap<Option<String>, Vec<&DeadlineStatus<'_>>> = BTreeMap::new();
        for status in statuses {
            let cause = match sent.deadlines.get(graph.name(status.outlook.task)) {
                Some(last) if last.level == Level::Closed => continue,
                Some(last) if status.stopped_by.is_none() => last.cause.clone(),
                _ if status.level.is_none() => continue,
                _ => status.cause().map(|node| graph.name(node).to_owned()),
            };
            groups.entry(cause).or_default().push(status);
        }
        let is_known = |cause: &String| {
            sent.deadlines.values().any(|last| last.level != Level::Closed && last.cause.as_ref() == Some(cause))
        };
        let mut causes: Vec<(bool, usize, String)> = groups
            .iter()
            .filter_map(|(cause, statuses)| cause.clone().map(|cause| (is_known(&cause), statuses.len(), cause)))
            .collect();
        causes.sort();
        for (_, _, cause) in causes.into_iter().rev().skip(MAX_OPEN_CAUSES).filter(|(is_known, ..)| !is_known) {
            let statuses = groups.remove(&Some(cause)).unwrap_or_default();
            groups.entry(None).or_default().extend(statuses);
        }
        groups
    }

    /// Among many deadlines some are always at risk, so a warning waits until one of them will hardly be kept.
    fn is_sure(&self, statuses: &[&DeadlineStatus<'_>]) -> bool {
        let late =
            statuses.iter().fold(fixedbitset::FixedBitSet::new(), |late, status| &late | &status.outlook.late_draws);
        let chance = statuses
            .iter()
            .map(|status| status.outlook.chances.blend)
            .fold(late.count_ones(..) as f64 / super::DRAWS as f64, f64::max);
        statuses.iter().any(|status| status.stopped_by.is_some())
            || !self.is_thin() && chance > self.timing.project.settings.watch.certainty()
    }

    /// Returns whether the history has had no row since `last_row`, for too long after the next one was to be expected.
    pub fn has_gone_quiet(&self, last_row: Option<Instant>) -> bool {
        let tonight = &self.tonight;
        let usual = &self.tonight.usual;
        let next_row = |node: Node| match tonight.progress[node] {
            Progress::Running { start, .. } => Some(start + usual.duration[node]),
            // Once tonight has a row, a late source explains the silence.
            Progress::Waiting if usual.arrives[node] => {
                Some(usual.earliest[node]).filter(|_| last_row < Some(tonight.origin))
            }
            // Some exports hold a run only once it has ended.
            Progress::Waiting => Some(tonight.ready(self.timing, node)? + usual.wait[node] + usual.duration[node]),
            _ => None,
        };
        let expected = (0..tonight.progress.len()).filter_map(next_row).min();
        expected.is_some_and(|expected| {
            tonight.now > expected.max(last_row.unwrap_or(expected)) + self.timing.project.settings.watch.stale_after.0
        })
    }
}
