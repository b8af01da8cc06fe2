//! The conditions that only a run can decide, and what is known of them on the way being followed.
//!
//! After `if c; then db=a t=x; else db=b t=y; fi`, both variables hold a choice on the same **branch**, so `$db.$t` is
//! `a.x` or `b.y` and never `a.y`. A later `[ $db = a ]` rules the second arm out for all that it guards.

use std::rc::Rc;

use imbl::OrdMap;

/// So that a set of arms fits into the bits of one number.
pub const MAX_ARMS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Branch(u32);

/// A bit for each arm of a branch.
pub type Arms = u64;

pub type RuledOut = OrdMap<Branch, Arms>;

#[derive(Default)]
pub struct Branches {
    arm_counts: Vec<u8>,
    /// For each branch, the arms that may well never be taken, such as that in which a loop over a table's columns makes
    /// no turn. SQL that only such an arm gives counts for its tables, but need not be valid.
    tentative_arms: Vec<Arms>,
    /// The arms that cannot have been taken on the way here.
    pub ruled_out: RuledOut,
}

impl Branches {
    pub fn add(&mut self, arms: usize) -> Branch {
        self.add_with_tentative(arms, 0)
    }

    pub fn add_with_tentative(&mut self, arms: usize, tentative_arms: Arms) -> Branch {
        self.arm_counts.push(arms as u8);
        self.tentative_arms.push(tentative_arms);
        Branch(self.arm_counts.len() as u32 - 1)
    }

    pub fn arm_count(&self, branch: Branch) -> usize {
        self.arm_counts[branch.0 as usize].into()
    }

    pub fn is_tentative(&self, branch: Branch, arm: usize) -> bool {
        self.tentative_arms[branch.0 as usize] >> arm & 1 == 1
    }

    pub fn possible(&self, branch: Branch, ruled_out: &RuledOut) -> Arms {
        let all = Arms::MAX >> (MAX_ARMS - self.arm_count(branch));
        all & !ruled_out.get(&branch).copied().unwrap_or(0)
    }

    pub fn possible_arms(&self, branch: Branch) -> Vec<usize> {
        let possible = self.possible(branch, &self.ruled_out);
        (0..self.arm_count(branch)).filter(|arm| possible >> arm & 1 == 1).collect()
    }

    pub fn keep_only(&mut self, branch: Branch, arms: Arms) {
        let possible = self.possible(branch, &self.ruled_out);
        if possible & !arms != 0 {
            self.ruled_out.insert(branch, !(possible & arms));
        }
    }

    /// Each way in which a condition can come out as `wanted`, as the arms to keep of some branches.
    pub fn ways_to(&self, outcome: &Outcome, wanted: bool) -> Vec<Vec<(Branch, Arms)>> {
        let Outcome::ByArm(branch, outcomes) = outcome else {
            return if *outcome == Outcome::Certain(!wanted) { Vec::new() } else { vec![Vec::new()] };
        };
        let mut ways = Vec::new();
        let mut plain_arms = 0;
        for arm in self.possible_arms(*branch) {
            for way in self.ways_to(&outcomes[arm], wanted) {
                if way.is_empty() {
                    plain_arms |= 1 << arm;
                } else if way.iter().all(|(inner, arms)| inner != branch || arms >> arm & 1 == 1) {
                    ways.push([&[(*branch, 1 << arm)], &way[..]].concat());
                }
            }
        }
        if plain_arms != 0 {
            ways.insert(0, vec![(*branch, plain_arms)]);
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
    /// It hangs on an earlier condition.
    ByArm(Branch, Rc<[Outcome]>),
}

impl Outcome {
    pub fn by_arm(branch: Branch, mut outcomes: Vec<Self>) -> Self {
        if outcomes.iter().all(|outcome| *outcome == outcomes[0]) {
            return outcomes.pop().unwrap_or(Self::Unknown);
        }
        Self::ByArm(branch, outcomes.into())
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Certain(holds) => Self::Certain(!holds),
            Self::Unknown => Self::Unknown,
            Self::ByArm(branch, outcomes) => Self::ByArm(*branch, outcomes.iter().map(Self::negated).collect()),
        }
    }

    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Certain(false), _) | (_, Self::Certain(false)) => Self::Certain(false),
            (Self::Certain(true), outcome) | (outcome, Self::Certain(true)) => outcome.clone(),
            (Self::ByArm(branch, outcomes), other) | (other, Self::ByArm(branch, outcomes))
                if self.size() * other.size() <= MAX_ARMS =>
            {
                Self::by_arm(*branch, outcomes.iter().map(|outcome| outcome.and(other)).collect())
            }
            _ => Self::Unknown,
        }
    }

    /// For a test of a sample: that it fails says something of all values, and that it holds does not.
    pub fn certainly_not(&self) -> Self {
        if *self == Self::Certain(false) { self.clone() } else { Self::Unknown }
    }

    pub fn or(&self, other: &Self) -> Self {
        self.negated().and(&other.negated()).negated()
    }

    fn size(&self) -> usize {
        if let Self::ByArm(_, outcomes) = self { outcomes.iter().map(Self::size).sum() } else { 1 }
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
