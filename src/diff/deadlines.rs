//! How a change moves the expected finish of each task that has a deadline, and why.

use jiff::civil::Date;

use super::tasks::TaskChanges;
use crate::graph::Node;
use crate::history::Instant;
use crate::timing::{Night, Timing};

pub struct MovedDeadline {
    pub task: Node,
    /// The kind of day on which the finish moves most, and one such day.
    pub kind_of_day: &'static str,
    pub day: Date,
    pub deadline: Instant,
    /// The deadline before the change, if the task had one.
    pub old_deadline: Option<Instant>,
    /// The expected finish before the change, unless the task is new.
    pub before: Option<Instant>,
    pub after: Instant,
    pub blame: Option<Blame>,
    /// How many tasks on the critical path have no history.
    pub guesses: usize,
}

pub enum Blame {
    NowWaits(Node, Node),
    /// An edge is gone. Its ends are nodes of the old graph.
    NoLongerWaits(Node, Node),
    /// The node's `not_before`, `ready_by` or cadence has changed.
    Setting(Node),
}

pub(super) fn moved(then: &Timing<'_>, now: &Timing<'_>, tasks: &TaskChanges) -> Vec<MovedDeadline> {
    let mut moved: Vec<MovedDeadline> = Vec::new();
    for (kind_of_day, day) in now.kinds_of_day() {
        let old = then.usual_night(day);
        let new = now.usual_night(day);
        for (task, deadline) in now.deadlines(&new) {
            let was = tasks.predecessor[task];
            let before = was.filter(|was| old.due[*was]).map(|was| old.finish[was]);
            let after = new.finish[task];
            let old_deadline =
                was.and_then(|was| then.graph.tasks[was].settings().deadline).map(|time| now.instant(day, time));
            if old_deadline == Some(deadline) && before.is_some_and(|before| (after - before).abs() < 60) {
                continue;
            }
            let blame = was
                .filter(|_| before.is_some_and(|before| before != after))
                .and_then(|was| blame((then, &old, was), (now, &new, task), tasks));
            let guesses =
                new.critical_path(task).iter().filter(|node| !new.arrives[**node] && now.usual[**node].guess).count();
            moved.push(MovedDeadline { task, kind_of_day, day, deadline, old_deadline, before, after, blame, guesses });
        }
    }
    // Of a task's kinds of day, one on which it newly misses comes first, then the one on which it moves most.
    let weight = |deadline: &MovedDeadline| {
        let newly_late = deadline.after > deadline.deadline
            && deadline.before.zip(deadline.old_deadline).is_none_or(|(before, deadline)| before <= deadline);
        std::cmp::Reverse((newly_late, deadline.before.map_or(0, |before| (deadline.after - before).abs() / 60)))
    };
    moved.sort_by_key(|deadline| (deadline.task, weight(deadline)));
    moved.dedup_by_key(|deadline| deadline.task);
    moved.sort_by_key(weight);
    moved
}

type Side<'a> = (&'a Timing<'a>, &'a Night, Node);

/// Finds what on the slower side's critical path the faster side lacks.
fn blame(old: Side<'_>, new: Side<'_>, tasks: &TaskChanges) -> Option<Blame> {
    let is_later = new.1.finish[new.2] > old.1.finish[old.2];
    let ((_, slow, target), (timing, fast, _), other) =
        if is_later { (new, old, &tasks.predecessor) } else { (old, new, &tasks.successor) };
    let path = slow.critical_path(target);
    let is_missing = |pair: &&[Node]| {
        other[pair[0]].zip(other[pair[1]]).is_none_or(|(from, to)| !timing.inputs(to).any(|input| input == from))
    };
    let edge = path.windows(2).rev().find(is_missing);
    let edge = edge
        .map(|pair| if is_later { Blame::NowWaits(pair[0], pair[1]) } else { Blame::NoLongerWaits(pair[0], pair[1]) });
    let is_held = |node: &Node| {
        other[*node]
            .filter(|twin| !fast.due[*twin] || fast.earliest[*twin] != slow.earliest[*node])
            .map(|twin| if is_later { *node } else { twin })
    };
    edge.or_else(|| path.iter().find_map(is_held).map(Blame::Setting))
}
