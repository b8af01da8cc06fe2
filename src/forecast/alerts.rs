//! When to speak: once for each cause, again only when things get worse, and once more when they are over.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::past::needs_a_person;
use super::{Forecast, Outlook, Progress};
use crate::graph::Node;
use crate::history::Instant;
use crate::model::HashMap;

/// The least slip of an expected finish that is news. The next must be as large as the lateness already told.
const MIN_SLIP_SECONDS: i64 = 1800;
/// The least pause between two messages on one cause and level. Each later one is as long as the incident so far.
const MIN_PAUSE_SECONDS: i64 = 1800;
/// With more causes open than this, the night is bad as a whole, and further ones share a message.
const MAX_OPEN_CAUSES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    AtRisk,
    NotStarted,
    Missed,
    /// It has finished, and that has been told.
    Closed,
}

/// What one channel last heard of one deadline.
#[derive(Clone, Serialize, Deserialize)]
pub struct Told {
    /// `None` for a night that is slow as a whole.
    cause: Option<String>,
    level: Level,
    expected: Instant,
}

/// When one channel first and last heard of one cause, and the worst that it heard.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Incident {
    first: Instant,
    last: Instant,
    level: Option<Level>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Heard {
    /// By task id.
    deadlines: BTreeMap<String, Told>,
    /// By cause, which is empty for the night as a whole.
    incidents: BTreeMap<String, Incident>,
}

impl Heard {
    pub fn is_open(&self) -> bool {
        self.deadlines.values().any(|told| told.level != Level::Closed)
    }

    pub fn knows(&self, task: &str) -> bool {
        self.deadlines.contains_key(task)
    }
}

pub struct Stake<'a> {
    pub outlook: &'a Outlook,
    pub level: Option<Level>,
    /// A task on the way to it that should have started by now, and its latest start.
    pub overdue: Option<(Node, Instant)>,
    /// A task on the way to it that has failed, and that will not be tried again by itself.
    pub stopped_by: Option<Node>,
}

impl Stake<'_> {
    pub fn cause(&self) -> Option<Node> {
        self.stopped_by.or(self.outlook.causes.first().copied().filter(|_| !self.outlook.by_pace))
    }
}

pub struct Alert<'a> {
    pub cause: Option<String>,
    pub is_recovery: bool,
    pub stakes: Vec<&'a Stake<'a>>,
}

impl Forecast<'_> {
    /// Every deadline of the night, with how much trouble it is in. A project with none has its last tasks watched.
    pub fn stakes<'s>(&'s self) -> Vec<Stake<'s>> {
        let (timing, scene) = (self.timing, &self.scene);
        // For each waiting task: its earliest finish if its longest chain of waiting tasks started now, and that
        // chain's head.
        let mut soonest: HashMap<Node, (Instant, Node)> = HashMap::default();
        let mut stopped: HashMap<Node, Node> = HashMap::default();
        let is_to_start = |task: &&Node| {
            matches!(scene.progress[**task], Progress::Waiting | Progress::Failed { .. })
                && !scene.usual.arrives[**task]
        };
        for &task in timing.graph.order.iter().filter(is_to_start) {
            let has_given_up = matches!(scene.progress[task], Progress::Failed { attempts, .. } if needs_a_person(&timing.graph.tasks[task], attempts));
            let by = has_given_up
                .then_some(task)
                .or_else(|| timing.inputs(task).find_map(|input| stopped.get(&input).copied()));
            stopped.extend(by.map(|by| (task, by)));
            let (start, head) =
                timing.inputs(task).filter_map(|input| soonest.get(&input).copied()).max().unwrap_or((scene.now, task));
            soonest.insert(task, (start + scene.usual.duration[task], head));
        }
        let stake = |outlook: &'s Outlook| {
            let Outlook { task, late_after, chances, .. } = outlook;
            let (end, stopped_by) = (scene.progress[*task].end(), stopped.get(task).copied());
            let overdue = soonest
                .get(task)
                .filter(|(finish, _)| finish > late_after)
                .map(|(finish, head)| (*head, scene.now - (finish - late_after)));
            let levels = [
                (end.unwrap_or(scene.now) > *late_after, Level::Missed),
                (overdue.is_some(), Level::NotStarted),
                (
                    stopped_by.is_some() || end.is_none() && chances.blend > timing.project.settings.watch.threshold,
                    Level::AtRisk,
                ),
            ];
            Stake {
                outlook,
                level: levels.into_iter().find(|(holds, _)| *holds).map(|(_, level)| level),
                overdue,
                stopped_by,
            }
        };
        let has_deadlines = timing.graph.tasks.iter().any(|task| task.settings().deadline.is_some());
        let is_last = |task: Node| !timing.graph.edges_from(task).any(|edge| edge.is_same_run());
        let is_watched = |outlook: &&Outlook| {
            if has_deadlines {
                outlook.deadline.is_some()
            } else {
                is_last(outlook.task) && !timing.past[outlook.task].is_empty()
            }
        };
        self.outlooks.iter().filter(is_watched).map(stake).collect()
    }

    /// What a channel that cares about `stakes` has yet to hear. It is then counted as heard.
    pub fn alerts<'a>(&self, stakes: impl Iterator<Item = &'a Stake<'a>>, heard: &mut Heard) -> Vec<Alert<'a>> {
        let graph = self.timing.graph;
        let has_ended = |stake: &Stake<'_>| self.scene.progress[stake.outlook.task].end().is_some();
        let by_cause = self.by_cause(stakes, heard);
        // Half the threshold, so that a chance that hovers around it does not flap.
        let is_safe = |stake: &Stake<'_>| {
            has_ended(stake)
                || stake.level.is_none()
                    && stake.outlook.chances.blend < self.timing.project.settings.watch.threshold / 2.0
        };
        let mut alerts = Vec::new();
        for (cause, mut stakes) in by_cause {
            let (now, level) = (self.scene.now, stakes.iter().filter_map(|stake| stake.level).max());
            let key = cause.clone().unwrap_or_default();
            let incident = heard.incidents.get(&key).copied();
            let may_repeat = incident.is_none_or(|known| {
                level > known.level || now - known.last >= (known.last - known.first).max(MIN_PAUSE_SECONDS)
            });
            let told = |stake: &Stake<'_>| heard.deadlines.get(graph.name(stake.outlook.task));
            let is_worse = may_repeat && stakes.iter().any(|stake| self.is_worse(stake, told(stake)));
            let is_over = stakes.iter().all(|stake| is_safe(stake)) && stakes.iter().any(|stake| told(stake).is_some());
            if !is_worse && !is_over {
                continue;
            }
            let first = incident.map_or(now, |known| known.first);
            heard
                .incidents
                .insert(key, Incident { first, last: now, level: level.max(incident.and_then(|known| known.level)) });
            for stake in &stakes {
                let id = graph.name(stake.outlook.task).to_owned();
                let before = heard.deadlines.remove(&id).map(|told| told.level);
                let level = if has_ended(stake) {
                    Some(Level::Closed)
                } else {
                    stake.level.max(before).filter(|_| !is_safe(stake))
                };
                heard.deadlines.extend(
                    level.map(|level| (id, Told { cause: cause.clone(), level, expected: stake.outlook.expected })),
                );
            }
            stakes.sort_by_key(|stake| (stake.outlook.late_after, stake.outlook.task));
            alerts.push(Alert { cause, is_recovery: !is_worse, stakes });
        }
        alerts
    }

    /// A deadline stays with the cause that was told, until it gets worse.
    fn by_cause<'a>(
        &self,
        stakes: impl Iterator<Item = &'a Stake<'a>>,
        heard: &Heard,
    ) -> BTreeMap<Option<String>, Vec<&'a Stake<'a>>> {
        let graph = self.timing.graph;
        let mut groups: BTreeMap<Option<String>, Vec<&Stake<'_>>> = BTreeMap::new();
        for stake in stakes {
            let cause = match heard.deadlines.get(graph.name(stake.outlook.task)) {
                Some(told) if told.level == Level::Closed => continue,
                Some(told)
                    if !self.is_worse(stake, Some(told)) || stake.stopped_by.is_none() && told.cause.is_some() =>
                {
                    told.cause.clone()
                }
                _ if stake.level.is_none() => continue,
                _ => stake.cause().map(|node| graph.name(node).to_owned()),
            };
            groups.entry(cause).or_default().push(stake);
        }
        let is_known = |cause: &String| {
            heard.deadlines.values().any(|told| told.level != Level::Closed && told.cause.as_ref() == Some(cause))
        };
        let mut causes: Vec<(bool, usize, String)> = groups
            .iter()
            .filter_map(|(cause, stakes)| cause.clone().map(|cause| (is_known(&cause), stakes.len(), cause)))
            .collect();
        causes.sort();
        for (_, _, cause) in causes.into_iter().rev().skip(MAX_OPEN_CAUSES).filter(|(is_known, ..)| !is_known) {
            let stakes = groups.remove(&Some(cause)).unwrap_or_default();
            groups.entry(None).or_default().extend(stakes);
        }
        groups
    }

    fn is_worse(&self, stake: &Stake<'_>, told: Option<&Told>) -> bool {
        let has_slipped = |told: &Told| {
            let is_open = self.scene.progress[stake.outlook.task].end().is_none() && stake.level.is_some();
            is_open
                && stake.stopped_by.is_none()
                && stake.outlook.expected - told.expected
                    >= (told.expected - stake.outlook.late_after).max(MIN_SLIP_SECONDS)
        };
        let has_new_failure = |told: &Told| {
            told.cause.is_some()
                && stake.stopped_by.is_some_and(|by| told.cause.as_deref() != Some(self.timing.graph.name(by)))
        };
        stake.level > told.map(|told| told.level) || told.is_some_and(|told| has_slipped(told) || has_new_failure(told))
    }

    /// Whether the history has had no row since `last_row`, for too long after the next one was to be expected.
    pub fn has_gone_quiet(&self, last_row: Option<Instant>) -> bool {
        let (scene, usual) = (&self.scene, &self.scene.usual);
        let next_row = |node: Node| match scene.progress[node] {
            Progress::Running { start, .. } => Some(start + usual.duration[node]),
            // Once tonight has a row, a late source explains the silence.
            Progress::Waiting if usual.arrives[node] => {
                Some(usual.earliest[node]).filter(|_| last_row < Some(scene.origin))
            }
            // Some exports hold a run only once it has ended.
            Progress::Waiting => Some(scene.ready(self.timing, node)? + usual.wait[node] + usual.duration[node]),
            _ => None,
        };
        let expected = (0..scene.progress.len()).filter_map(next_row).min();
        expected.is_some_and(|expected| {
            scene.now > expected.max(last_row.unwrap_or(expected)) + self.timing.project.settings.watch.stale_after.0
        })
    }
}
