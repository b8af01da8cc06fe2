//! Which jobs a set of edges puts before which.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

pub type Edges = BTreeSet<(usize, usize)>;

pub struct Order {
    /// For each job, all that come after it.
    later: Vec<FixedBitSet>,
    /// For each job, those right before it.
    pub before: Vec<Vec<usize>>,
    /// Each job after all that it waits for, as far as cycles allow.
    pub sorted: Vec<usize>,
    /// A job that is in or below a cycle.
    pub stuck: Option<usize>,
}

fn after(edges: &Edges, job: usize) -> impl Iterator<Item = usize> {
    edges.range((job, 0)..(job + 1, 0)).map(|(_, other)| *other)
}

/// Sorts the jobs so that each comes after those that it waits for. If a cycle lets no job go, the first that is left
/// goes anyway, and the first such job is returned too.
fn sorted(count: usize, edges: &Edges) -> (Vec<usize>, Option<usize>) {
    let mut waits = vec![0usize; count];
    for (_, job) in edges {
        waits[*job] += 1;
    }
    let mut sorted: Vec<usize> = (0..count).filter(|job| waits[*job] == 0).collect();
    let mut candidates = 0..count;
    let mut stuck = None;
    for done in 0..count {
        if done == sorted.len()
            && let Some(job) = candidates.find(|job| waits[*job] > 0)
        {
            waits[job] = 0;
            sorted.push(job);
            stuck.get_or_insert(job);
        }
        for other in after(edges, sorted[done]) {
            if waits[other] == 1 {
                sorted.push(other);
            }
            waits[other] = waits[other].saturating_sub(1);
        }
    }
    (sorted, stuck)
}

/// The length of the longest chain. There is a length for each of `count` jobs.
pub fn longest(count: usize, edges: &Edges, length: impl Fn(usize) -> i64) -> i64 {
    let mut from = vec![0; count];
    for job in sorted(count, edges).0.into_iter().rev() {
        from[job] = length(job) + after(edges, job).map(|other| from[other]).max().unwrap_or(0);
    }
    from.into_iter().max().unwrap_or(0)
}

impl Order {
    pub fn of(count: usize, edges: &Edges) -> Self {
        let (sorted, stuck) = sorted(count, edges);
        let mut later = vec![FixedBitSet::new(); count];
        let mut before = vec![Vec::new(); count];
        for &job in sorted.iter().rev() {
            let mut all = FixedBitSet::with_capacity(count);
            for other in after(edges, job) {
                before[other].push(job);
                if !all.put(other) {
                    all.union_with(&later[other]);
                }
            }
            later[job] = all;
        }
        Self { later, before, sorted, stuck }
    }

    /// A job with `loose` edges starts after any one of them, so it only follows the jobs that come before them all.
    pub fn with_loose_edges(count: usize, edges: &Edges, loose: &Edges) -> Self {
        let mut firm = edges - loose;
        let order = Self::of(count, &firm);
        let mut alternatives: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for &(from, to) in loose {
            alternatives.entry(to).or_default().push(from);
        }
        alternatives.retain(|_, others| others.len() > 1);
        if alternatives.is_empty() {
            return order;
        }
        for (job, others) in alternatives {
            let precedes_all = |first: &usize| others.iter().all(|it| it == first || order.is_before(*first, *it));
            firm.extend((0..count).filter(precedes_all).map(|first| (first, job)));
        }
        Self::of(count, &firm)
    }

    pub fn later(&self, job: usize) -> &FixedBitSet {
        &self.later[job]
    }

    pub fn is_before(&self, first: usize, second: usize) -> bool {
        self.later[first].contains(second)
    }
}
