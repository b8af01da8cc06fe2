//! The conditions that only a run can decide, and what is known of them on the way being followed.
//!
//! After `if c; then db=a t=x; else db=b t=y; fi`, both variables hold a choice on the same **fork**, so `$db.$t` is
//! `a.x` or `b.y` and never `a.y`. A later `[ $db = a ]` rules the second branch out for all that it guards.

use std::rc::Rc;

use imbl::OrdMap;

/// A fork has at most so many branches, so that a set of them fits into the bits of one number.
pub const MAX_BRANCHES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fork(u32);

/// A bit for each branch of a fork.
pub type Branches = u64;

pub type RuledOut = OrdMap<Fork, Branches>;

#[derive(Default)]
pub struct Forks {
    branch_counts: Vec<u8>,
    /// For each fork, the branches that may well never be taken, such as that in which a loop over a table's columns makes
    /// no turn. SQL that only such a branch gives counts for its tables, but need not be valid.
    tentative_branches: Vec<Branches>,
    /// The branches that cannot have been taken on the way here.
    pub ruled_out: RuledOut,
}

impl Forks {
    pub fn add(&mut self, branches: usize) -> Fork {
        self.add_with_tentative(branches, 0)
    }

    pub fn add_with_tentative(&mut self, branches: usize, tentative_branches: Branches) -> Fork {
        self.branch_counts.push(branches as u8);
        self.tentative_branches.push(tentative_branches);
        Fork(self.branch_counts.len() as u32 - 1)
    }

    pub fn branch_count(&self, fork: Fork) -> usize {
        self.branch_counts[fork.0 as usize].into()
    }

    pub fn is_tentative(&self, fork: Fork, branch: usize) -> bool {
        self.tentative_branches[fork.0 as usize] >> branch & 1 == 1
    }

    pub fn possible(&self, fork: Fork, ruled_out: &RuledOut) -> Branches {
        let all = Branches::MAX >> (MAX_BRANCHES - self.branch_count(fork));
        all & !ruled_out.get(&fork).copied().unwrap_or(0)
    }

    pub fn possible_branches(&self, fork: Fork) -> Vec<usize> {
        let possible = self.possible(fork, &self.ruled_out);
        (0..self.branch_count(fork)).filter(|branch| possible >> branch & 1 == 1).collect()
    }

    pub fn keep_only(&mut self, fork: Fork, branches: Branches) {
        let possible = self.possible(fork, &self.ruled_out);
        if possible & !branches != 0 {
            self.ruled_out.insert(fork, !(possible & branches));
        }
    }

    /// Each way in which a condition can come out as `wanted`, as the branches to keep of some forks. No way at all
    /// means that it cannot. A way with no forks in it means that it can on any branch.
    pub fn ways_to(&self, outcome: &Outcome, wanted: bool) -> Vec<Vec<(Fork, Branches)>> {
        let Outcome::ByBranch(fork, outcomes) = outcome else {
            return if *outcome == Outcome::Certain(!wanted) { Vec::new() } else { vec![Vec::new()] };
        };
        let mut ways = Vec::new();
        let mut plain_branches = 0;
        for branch in self.possible_branches(*fork) {
            for way in self.ways_to(&outcomes[branch], wanted) {
                if way.is_empty() {
                    plain_branches |= 1 << branch;
                } else if way.iter().all(|(inner, branches)| inner != fork || branches >> branch & 1 == 1) {
                    ways.push([&[(*fork, 1 << branch)], &way[..]].concat());
                }
            }
        }
        if plain_branches != 0 {
            ways.insert(0, vec![(*fork, plain_branches)]);
        }
        ways
    }

    /// The outcome of a condition, if it is the same on every way here.
    pub fn certain(&self, outcome: &Outcome) -> Option<bool> {
        [true, false].into_iter().find(|holds| self.ways_to(outcome, !holds).is_empty())
    }
}

/// How a condition comes out.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Certain(bool),
    Unknown,
    /// The outcome depends on the branch that an earlier fork has taken.
    ByBranch(Fork, Rc<[Outcome]>),
}

impl Outcome {
    pub fn by_branch(fork: Fork, mut outcomes: Vec<Self>) -> Self {
        if outcomes.iter().all(|outcome| *outcome == outcomes[0]) {
            return outcomes.pop().unwrap_or(Self::Unknown);
        }
        Self::ByBranch(fork, outcomes.into())
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Certain(holds) => Self::Certain(!holds),
            Self::Unknown => Self::Unknown,
            Self::ByBranch(fork, outcomes) => Self::ByBranch(*fork, outcomes.iter().map(Self::negated).collect()),
        }
    }

    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Certain(false), _) | (_, Self::Certain(false)) => Self::Certain(false),
            (Self::Certain(true), outcome) | (outcome, Self::Certain(true)) => outcome.clone(),
            (Self::ByBranch(fork, outcomes), other) | (other, Self::ByBranch(fork, outcomes))
                if self.size() * other.size() <= MAX_BRANCHES =>
            {
                Self::by_branch(*fork, outcomes.iter().map(|outcome| outcome.and(other)).collect())
            }
            _ => Self::Unknown,
        }
    }

    /// Keeps only a certain failure. This is for a test on a sample, which is one value that stands for any number of a
    /// list's items. If the test fails on it, it fails on them all. If it holds, the list may still have no such item.
    pub fn certainly_not(&self) -> Self {
        if *self == Self::Certain(false) { self.clone() } else { Self::Unknown }
    }

    pub fn or(&self, other: &Self) -> Self {
        self.negated().and(&other.negated()).negated()
    }

    fn size(&self) -> usize {
        if let Self::ByBranch(_, outcomes) = self { outcomes.iter().map(Self::size).sum() } else { 1 }
    }
}

impl From<bool> for Outcome {
    fn from(holds: bool) -> Self {
        Self::Certain(holds)
    }
}

impl From<Option<bool>> for Outcome {
    fn from(holds: Option<bool>) -> Self {
        holds.map_or(Self::Unknown, Self::Certain)
    }
}
