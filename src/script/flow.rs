//! Control flow for every language: all branches of an unknown condition are taken, and the states that they leave become
//! one. A loop of unknown length is followed until its state covers any number of turns.

use std::collections::BTreeMap;

use super::disk::Disk;
use super::fork::{Branches, Fork, MAX_BRANCHES, Outcome, RuledOut};
use super::merge::{Join, Widening, completed, joined_maps, ruled_out_in_all, widened_map};
use super::reader::Reader;

/// So many turns of one loop are followed one by one.
pub const MAX_TURNS: usize = 2000;
/// Among the turns that are followed, so many may each be the last, as in a loop that retries.
const MAX_DOUBTFUL_TURNS: usize = 40;
/// A doubtful turn that takes more steps than this counts as several.
const STEPS_OF_A_TURN: usize = 300;
/// A state is widened at most so many times. Each round gives up some value, so few loops need more than four.
const MAX_ROUNDS: usize = 12;
/// A branch is followed once for each way to reach it, up to this many, since each way rules out other values.
const MAX_WAYS: usize = 6;

/// No path goes on from here: each has jumped, or has ended the script.
pub struct Ended;

pub type Going<T = ()> = Result<T, Ended>;

/// Where a jump leads: to the end of one loop, turn, call or `try`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    number: u32,
    /// Only a failure or the end of a program leads to the label.
    is_way_out: bool,
}

impl Label {
    /// Returns a label for failures. What comes after a jump to it still counts as running on every good night.
    pub fn way_out(reader: &mut Reader<'_>) -> Self {
        Self { number: reader.next_number(), is_way_out: true }
    }
}

pub trait State: Clone {
    fn joined(states: &[&Self], join: &mut Join<'_>) -> Self;

    fn widened(old: &Self, new: &Self, widening: &mut Widening<'_>) -> Self;

    /// Returns this state with what a later one has, and this one lacks.
    fn completed_by(&self, later: &Self) -> Self;

    /// Returns whether this state is preferred. If some of the paths that meet are, the others are dropped.
    fn is_preferred(&self) -> bool {
        false
    }
}

/// All that is known at one point of one way through a script.
#[derive(Clone)]
pub struct Path<S> {
    pub state: S,
    disk: Disk,
    ruled_out: RuledOut,
    is_tentative: bool,
}

impl<S> Path<S> {
    /// Marks the path as one that may well never be taken.
    pub fn tentative(self) -> Self {
        Self { is_tentative: true, ..self }
    }
}

/// The paths that have left by a jump, until the construct that they leave ends.
#[derive(Clone)]
pub struct Jumps<S>(BTreeMap<Label, Waiting<S>>);

#[derive(Clone)]
struct Waiting<S> {
    paths: Vec<Path<S>>,
    /// How many paths have jumped. The count goes on rising when paths are joined to make room.
    count: usize,
}

impl<S> Default for Jumps<S> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<S> Jumps<S> {
    /// How many paths have skipped what comes next and still go on to succeed.
    fn skipping(&self) -> usize {
        self.0.iter().filter(|(label, _)| !label.is_way_out).map(|(_, waiting)| waiting.count).sum()
    }
}

/// How a loop ends if it has not been left by a jump.
pub enum LoopEnd {
    /// Every path has jumped.
    Left,
    /// The loop takes too much work. The caller must forget whatever the loop can change.
    GivenUp,
}

pub trait Flow<'p>: Sized {
    type State: State;

    fn parts(&mut self) -> (&mut Reader<'p>, &mut Self::State, &mut Jumps<Self::State>);

    fn label(&mut self) -> Label {
        Label { number: self.parts().0.next_number(), is_way_out: false }
    }

    fn way_out(&mut self) -> Label {
        Label::way_out(self.parts().0)
    }

    fn here(&mut self) -> Path<Self::State> {
        let (reader, state, _) = self.parts();
        let ruled_out = reader.holes.forks.ruled_out.clone();
        Path { state: state.clone(), disk: reader.disk.clone(), ruled_out, is_tentative: false }
    }

    fn resume(&mut self, path: Path<Self::State>) {
        let (reader, state, _) = self.parts();
        *state = path.state;
        reader.disk = path.disk;
        reader.holes.forks.ruled_out = path.ruled_out;
    }

    /// Notes that a path may jump from here. Another goes on.
    fn may_jump(&mut self, label: Label) {
        let path = self.here();
        self.wait_at(label, path);
    }

    fn jump<T>(&mut self, label: Label) -> Going<T> {
        self.may_jump(label);
        Err(Ended)
    }

    fn wait_at(&mut self, label: Label, path: Path<Self::State>) {
        let (reader, _, jumps) = self.parts();
        let waiting = jumps.0.entry(label).or_insert(Waiting { paths: Vec::new(), count: 0 });
        // One branch is kept free for the path that does not jump.
        if waiting.paths.len() == MAX_BRANCHES - 1 {
            waiting.paths = Vec::from_iter(joined(reader, std::mem::take(&mut waiting.paths)));
        }
        waiting.paths.push(path);
        waiting.count += 1;
    }

    /// The paths that have jumped to a label, as one.
    fn arrived(&mut self, label: Label) -> Option<Path<Self::State>> {
        let (reader, _, jumps) = self.parts();
        joined(reader, jumps.0.remove(&label)?.paths)
    }

    fn go_on_from(&mut self, ends: Vec<Path<Self::State>>) -> Going {
        let path = joined(self.parts().0, ends).ok_or(Ended)?;
        self.resume(path);
        Ok(())
    }

    /// Runs `inside`, and goes on from every path that ends it or jumps to `label`.
    fn catching(&mut self, label: Label, inside: impl FnOnce(&mut Self) -> Going) -> Going {
        let (reader, _, jumps) = self.parts();
        let outer_branch = reader.branch;
        let skipping = jumps.skipping();
        let going = inside(self);
        let (reader, _, jumps) = self.parts();
        let Some(Waiting { mut paths, .. }) = jumps.0.remove(&label) else { return going };
        if jumps.skipping() == skipping {
            reader.branch = outer_branch;
        }
        if going.is_ok() {
            paths.push(self.here());
        }
        self.go_on_from(paths)
    }

    /// Runs `last` on every path that leaves `inside`, whether at its end or by a jump.
    fn finally(&mut self, inside: impl FnOnce(&mut Self) -> Going, mut last: impl FnMut(&mut Self) -> Going) -> Going {
        let outer = std::mem::take(self.parts().2);
        let end = inside(self).map(|()| self.here());
        let inner = std::mem::replace(self.parts().2, outer);
        let branch = self.parts().0.branch;
        for (label, waiting) in inner.0 {
            self.go_on_from(waiting.paths)?;
            if end.is_ok() || label.is_way_out {
                self.parts().0.start_branch();
            }
            if last(self).is_ok() {
                self.may_jump(label);
            }
            self.parts().0.branch = branch;
        }
        self.resume(end?);
        last(self)
    }

    /// Takes each of several branches from the same state.
    fn fork(&mut self, branches: usize, mut run: impl FnMut(&mut Self, usize) -> Going) -> Going {
        if branches == 1 {
            return run(self, 0);
        }
        let start = self.here();
        let mut ends = Vec::new();
        let (reader, _, jumps) = self.parts();
        let outer_branch = reader.branch;
        let skipping = jumps.skipping();
        for branch in 0..branches {
            self.resume(start.clone());
            self.parts().0.start_branch();
            if run(self, branch).is_ok() {
                ends.push(self.here());
            }
        }
        let (reader, _, jumps) = self.parts();
        reader.branch = outer_branch;
        // What follows an early `return` may be skipped too.
        if jumps.skipping() > skipping {
            reader.start_branch();
        }
        self.go_on_from(ends)
    }

    /// Takes each branch of an earlier fork that is still possible, with the others ruled out.
    fn by_branch(&mut self, fork: Fork, mut run: impl FnMut(&mut Self, usize) -> Going) -> Going {
        let branches = self.parts().0.holes.forks.possible_branches(fork);
        self.fork(branches.len(), |this, index| {
            this.parts().0.holes.forks.keep_only(fork, 1 << branches[index]);
            run(this, branches[index])
        })
    }

    /// Runs `branch` with each outcome that a condition can have.
    fn either(&mut self, outcome: &Outcome, mut branch: impl FnMut(&mut Self, bool) -> Going) -> Going {
        if let Outcome::Certain(holds) = outcome {
            return branch(self, *holds);
        }
        let reader = self.parts().0;
        let mut ways = Vec::new();
        let most = if reader.budget.is_weary() { 1 } else { MAX_WAYS };
        for holds in [true, false] {
            let found = reader.holes.forks.ways_to(outcome, holds);
            if found.len() <= most {
                ways.extend(found.into_iter().map(|way| (holds, way)));
            } else {
                let first_branches = found.iter().fold(0, |branches: Branches, way| branches | way[0].1);
                ways.push((holds, vec![(found[0][0].0, first_branches)]));
            }
        }
        self.fork(ways.len(), |this, index| {
            let (holds, way) = &ways[index];
            let forks = &mut this.parts().0.holes.forks;
            for (fork, branches) in way {
                if forks.possible(*fork, &forks.ruled_out) & branches == 0 {
                    return Err(Ended);
                }
                forks.keep_only(*fork, *branches);
            }
            branch(this, *holds)
        })
    }

    /// Repeats `turn` until every path has left by a jump. It says whether its condition was certain; while that is so,
    /// the loop is followed turn by turn.
    fn repeat(&mut self, mut turn: impl FnMut(&mut Self) -> Going<bool>) -> LoopEnd {
        let mut doubtful_turns = 0;
        for turns in 0..MAX_TURNS {
            let (reader, _, jumps) = self.parts();
            if reader.budget.is_weary() || doubtful_turns > MAX_DOUBTFUL_TURNS {
                break;
            }
            reader.budget.step();
            let before = jumps.0.iter().map(|(label, waiting)| (*label, waiting.count)).collect::<Vec<_>>();
            let skipping = jumps.skipping();
            let steps = reader.budget.steps();
            let sleeps = reader.sleeps;
            let Ok(was_certain) = turn(self) else { return LoopEnd::Left };
            let (reader, _, jumps) = self.parts();
            if jumps.skipping() > skipping {
                doubtful_turns += 1 + (reader.budget.steps() - steps) / STEPS_OF_A_TURN;
                // A loop that pauses and may be left is waiting for something, and its later turns are all alike.
                if reader.sleeps > sleeps {
                    break;
                }
            }
            if !was_certain {
                if turns == 0 {
                    mark_first_to_leave(jumps, &before);
                }
                break;
            }
        }
        self.any_turns(|this| turn(this).map(|_| ()))
    }

    /// Runs `turn` any number of times, perhaps never.
    fn some_turns(&mut self, mut turn: impl FnMut(&mut Self) -> Going) -> Going<LoopEnd> {
        let done = self.label();
        let mut end = LoopEnd::Left;
        self.catching(done, |this| {
            end = this.repeat(|this| {
                this.may_jump(done);
                this.parts().0.start_branch();
                turn(this).map(|()| false)
            });
            if matches!(end, LoopEnd::GivenUp) { Ok(()) } else { Err(Ended) }
        })?;
        Ok(end)
    }

    /// Widens the state until one more turn adds nothing to it. Only the jumps of that last turn are kept.
    fn any_turns(&mut self, mut turn: impl FnMut(&mut Self) -> Going) -> LoopEnd {
        let (reader, _, jumps) = self.parts();
        let loop_number = reader.next_number();
        let jumps_before = jumps.clone();
        let mut has_seen_samples = false;
        for round in 0..MAX_ROUNDS {
            if self.parts().0.budget.is_spent() {
                break;
            }
            let old = self.here();
            *self.parts().2 = jumps_before.clone();
            if turn(self).is_err() {
                return LoopEnd::Left;
            }
            let (reader, state, _) = self.parts();
            reader.budget.step();
            let ruled_out = ruled_out_in_all(&[&old.ruled_out, &reader.holes.forks.ruled_out]);
            let has_grown = ruled_out != old.ruled_out;
            reader.holes.forks.ruled_out = ruled_out;
            let mut widening =
                Widening { holes: &mut reader.holes, round, loop_number, has_grown, has_new_sample: false };
            *state = State::widened(&old.state, state, &mut widening);
            reader.disk = widened_map(&old.disk, &reader.disk, &mut widening);
            if !widening.has_grown && (has_seen_samples || !widening.has_new_sample) {
                return LoopEnd::Left;
            }
            has_seen_samples = !widening.has_grown;
        }
        LoopEnd::GivenUp
    }

    /// From here on, whatever an earlier path had may also be as it was there. What has been made since stays as it is.
    fn take_in(&mut self, earlier: Path<Self::State>) -> Going {
        let here = self.here();
        let state = earlier.state.completed_by(&here.state);
        let disk = completed(&earlier.disk, &here.disk);
        self.go_on_from(vec![here, Path { state, disk, ..earlier }])
    }
}

/// Marks the paths that have left a loop at its first test. `before` has the counts of each label before that.
fn mark_first_to_leave<S>(jumps: &mut Jumps<S>, before: &[(Label, usize)]) {
    for (label, waiting) in jumps.0.iter_mut().filter(|(label, _)| !label.is_way_out) {
        if before.iter().all(|(known, _)| known != label) {
            waiting.paths[0].is_tentative = true;
        }
    }
}

fn joined<S: State>(reader: &mut Reader<'_>, mut paths: Vec<Path<S>>) -> Option<Path<S>> {
    if paths.iter().any(|path| path.state.is_preferred()) {
        paths.retain(|path| path.state.is_preferred());
    }
    while paths.len() > MAX_BRANCHES {
        let first = joined(reader, paths.drain(..MAX_BRANCHES).collect());
        paths.splice(..0, first);
    }
    if paths.len() < 2 {
        return paths.pop();
    }
    reader.budget.copy(paths.len() * 200);
    let tentative_branches =
        paths.iter().enumerate().map(|(branch, path)| Branches::from(path.is_tentative) << branch).sum();
    let current = reader.holes.forks.ruled_out.clone();
    let mut join =
        Join::new(&mut reader.holes, paths.iter().map(|path| path.ruled_out.clone()).collect(), tentative_branches);
    let state = S::joined(&paths.iter().map(|path| &path.state).collect::<Vec<_>>(), &mut join);
    let disk = joined_maps(&paths.iter().map(|path| &path.disk).collect::<Vec<_>>(), &mut join);
    join.finish();
    reader.budget.copy(std::mem::take(&mut reader.holes.branches_walked) * 100);
    let ruled_out = std::mem::replace(&mut reader.holes.forks.ruled_out, current);
    Some(Path { state, disk, ruled_out, is_tentative: false })
}
