//! When to speak: once for each cause, again only when things get worse, and once more when they are over.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Forecast, Outlook, Progress};
use crate::graph::Node;
use crate::history::Instant;
use crate::model::HashMap;

/// The least slip of an expected finish that is news. The next must be as large as the lateness already told.
const MIN_SLIP_SECONDS: i64 = 1800;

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

/// By task id.
pub type Heard = BTreeMap<String, Told>;

pub struct Stake<'a> {
    pub outlook: &'a Outlook,
    pub level: Option<Level>,
    /// A task on the way to it that should have started by now, and its latest start.
    pub overdue: Option<(Node, Instant)>,
}

pub struct Alert<'a> {
    pub cause: Option<String>,
    pub is_recovery: bool,
    pub stakes: Vec<&'a Stake<'a>>,
}

pub fn is_open(heard: &Heard) -> bool {
    heard.values().any(|told| told.level != Level::Closed)
}

impl Forecast<'_> {
    /// Every deadline of the night, with how much trouble it is in.
    pub fn stakes<'s>(&'s self) -> Vec<Stake<'s>> {
        let (timing, scene) = (self.timing, &self.scene);
        // For each waiting task: its earliest finish if its longest chain of waiting tasks started now, and that
        // chain's head.
        let mut soonest: HashMap<Node, (Instant, Node)> = HashMap::default();
        for &task in timing
            .graph
            .order
            .iter()
            .filter(|task| scene.progress[**task] == Progress::Waiting && !scene.usual.arrives[**task])
        {
            let (start, head) =
                timing.inputs(task).filter_map(|input| soonest.get(&input).copied()).max().unwrap_or((scene.now, task));
            soonest.insert(task, (start + scene.usual.duration[task], head));
        }
        let stake = |outlook: &'s Outlook| {
            let Outlook { task, late_after, chances, .. } = outlook;
            let end = scene.progress[*task].end();
            let overdue = soonest
                .get(task)
                .filter(|(finish, _)| finish > late_after)
                .map(|(finish, head)| (*head, scene.now - (finish - late_after)));
            let levels = [
                (end.unwrap_or(scene.now) > *late_after, Level::Missed),
                (overdue.is_some(), Level::NotStarted),
                (end.is_none() && chances.blend > timing.project.settings.watch.threshold, Level::AtRisk),
            ];
            Stake { outlook, level: levels.into_iter().find(|(holds, _)| *holds).map(|(_, level)| level), overdue }
        };
        self.outlooks.iter().filter(|outlook| outlook.deadline.is_some()).map(stake).collect()
    }

    /// What a channel that cares about `stakes` has yet to hear. It is then counted as heard.
    pub fn alerts<'a>(&self, stakes: impl Iterator<Item = &'a Stake<'a>>, heard: &mut Heard) -> Vec<Alert<'a>> {
        let graph = self.timing.graph;
        let has_ended = |stake: &Stake<'_>| self.scene.progress[stake.outlook.task].end().is_some();
        let mut by_cause: BTreeMap<Option<String>, Vec<&Stake<'_>>> = BTreeMap::new();
        for stake in stakes {
            let cause = stake
                .outlook
                .causes
                .first()
                .filter(|_| !stake.outlook.by_pace)
                .map(|node| graph.name(*node).to_owned());
            match heard.get(graph.name(stake.outlook.task)) {
                Some(told) if told.level == Level::Closed => {}
                Some(told) if !self.is_worse(stake, Some(told)) => {
                    by_cause.entry(told.cause.clone()).or_default().push(stake)
                }
                _ if stake.level.is_some() => by_cause.entry(cause).or_default().push(stake),
                _ => {}
            }
        }
        // Half the threshold, so that a chance that hovers around it does not flap.
        let is_safe = |stake: &Stake<'_>| {
            has_ended(stake)
                || stake.level.is_none()
                    && stake.outlook.chances.blend < self.timing.project.settings.watch.threshold / 2.0
        };
        let mut alerts = Vec::new();
        for (cause, mut stakes) in by_cause {
            let is_worse = stakes.iter().any(|stake| self.is_worse(stake, heard.get(graph.name(stake.outlook.task))));
            if !is_worse && !stakes.iter().all(|stake| is_safe(stake)) {
                continue;
            }
            for stake in &stakes {
                let id = graph.name(stake.outlook.task).to_owned();
                let before = heard.remove(&id).map(|told| told.level);
                let level = if has_ended(stake) {
                    Some(Level::Closed)
                } else {
                    stake.level.max(before).filter(|_| !is_safe(stake))
                };
                heard.extend(
                    level.map(|level| (id, Told { cause: cause.clone(), level, expected: stake.outlook.expected })),
                );
            }
            stakes.sort_by_key(|stake| (stake.outlook.late_after, stake.outlook.task));
            alerts.push(Alert { cause, is_recovery: !is_worse, stakes });
        }
        alerts
    }

    fn is_worse(&self, stake: &Stake<'_>, told: Option<&Told>) -> bool {
        let has_slipped = |told: &Told| {
            let is_open = self.scene.progress[stake.outlook.task].end().is_none() && stake.level.is_some();
            is_open
                && stake.outlook.expected - told.expected
                    >= (told.expected - stake.outlook.late_after).max(MIN_SLIP_SECONDS)
        };
        stake.level > told.map(|told| told.level) || told.is_some_and(has_slipped)
    }

    /// Whether the history has had no row since `last_row`, for too long after the next one was to be expected.
    pub fn has_gone_quiet(&self, last_row: Option<Instant>) -> bool {
        let (scene, usual) = (&self.scene, &self.scene.usual);
        let next_row = |node: Node| match scene.progress[node] {
            Progress::Running { start, .. } => Some(start + usual.duration[node]),
            Progress::Waiting if usual.arrives[node] => Some(usual.earliest[node]),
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
