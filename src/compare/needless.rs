//! Which of a schedule's edges its jobs need.
//!
//! Two jobs need their order if one writes what the other touches. A job that could not be read, or that hands files
//! over in a way that no table shows, is **blind**: it needs its order with all the jobs before it, or with all after it.

use std::collections::{BTreeMap, BTreeSet};

use super::order::{Edges, Order, longest};
use super::{Comparison, JobId, Work};
use crate::model::{HashMap, HashSet};

/// A table with more writers than this is something like a log. They all count as blind, and are not compared in pairs.
const MAX_WRITERS: usize = 100;

pub struct Needs {
    /// The pairs whose kept order the tables call for.
    pairs: Edges,
    waits_blindly: Vec<bool>,
    feeds_blindly: Vec<bool>,
}

impl Comparison<'_> {
    /// Returns whether a job may take something that no table shows from the jobs before it, and whether it may give
    /// such a thing to those after it.
    fn blindness(&self, id: JobId) -> (bool, bool) {
        let job = self.job(id);
        let is_gate = job.is_sensor || !job.waits.is_empty() || job.hands_on_result;
        let (Some(task), Some(script)) = (self.task(id), self.script(id)) else {
            let is_unknown = !matches!(job.action.work, Work::Nothing) || job.is_awaited;
            return (is_unknown, is_unknown || is_gate);
        };
        let access = &task.access;
        let has_no_tables = access.reads.is_empty() && access.writes.is_empty();
        let moves_tables = !script.side_effects.transfers.is_empty();
        let is_opaque =
            self.doubt(id).is_some() || has_no_tables || !script.side_effects.other_work.is_empty() && !moves_tables;
        (is_opaque || access.loads_files || job.is_awaited, is_opaque || access.exports && !moves_tables || is_gate)
    }

    pub fn needs(&self, schedule: usize) -> Needs {
        let order = &self.orders[schedule];
        let count = self.schedules[schedule].jobs.len();
        let (waits_blindly, feeds_blindly) = (0..count).map(|job| self.blindness((schedule, job))).unzip();
        let mut needs = Needs { pairs: Edges::new(), waits_blindly, feeds_blindly };
        // Tables are matched by their bare names, since one job may name the database and another may be started in it.
        let mut users: BTreeMap<&str, (BTreeSet<usize>, BTreeSet<usize>)> = BTreeMap::new();
        for (job, task) in (0..count).filter_map(|job| Some((job, self.task((schedule, job))?))) {
            let reads = task.access.reads.iter().map(|read| (read.table, false));
            let written = task
                .access
                .writes
                .iter()
                .map(|write| write.table)
                .chain(task.access.scratch.iter().map(|(table, _)| *table));
            for (table, writes) in reads.chain(written.map(|table| (table, true))) {
                let (writers, all) = users.entry(table.bare().split("${").next().unwrap_or_default()).or_default();
                if writes {
                    writers.insert(job);
                }
                all.insert(job);
            }
        }
        for (writers, all) in users.into_values() {
            for &writer in &writers {
                if writers.len() > MAX_WRITERS {
                    needs.waits_blindly[writer] = true;
                    needs.feeds_blindly[writer] = true;
                    continue;
                }
                let both_ways = all.iter().flat_map(|other| [(writer, *other), (*other, writer)]);
                needs.pairs.extend(both_ways.filter(|(first, second)| order.is_before(*first, *second)));
            }
        }
        needs
    }

    /// The edges that can all be removed together.
    pub fn needless(&self, schedule: usize, needs: &Needs) -> Vec<(usize, usize)> {
        let order = &self.orders[schedule];
        let mut follows_blind = needs.feeds_blindly.clone();
        let mut leads_to_blind = needs.waits_blindly.clone();
        for &job in &order.sorted {
            follows_blind[job] |= order.before[job].iter().any(|other| follows_blind[*other]);
        }
        for &job in order.sorted.iter().rev() {
            for &other in &order.before[job] {
                leads_to_blind[other] |= leads_to_blind[job];
            }
        }
        let edges = &self.schedules[schedule].edges;
        let required = Order::of(order.sorted.len(), &needs.pairs);
        let is_wanted = |&(from, to): &(usize, usize)| {
            follows_blind[from] || leads_to_blind[to] || required.is_before(from, to) || !order.is_before(from, to)
        };
        let mut kept: HashSet<(usize, usize)> = edges.iter().copied().filter(is_wanted).collect();
        // Each pair keeps one way between its two jobs, along edges that are kept anyway where it can.
        let mut joined_to: HashMap<usize, usize> = HashMap::default();
        for &(first, mut job) in needs.pairs.iter().filter(|_| kept.len() < edges.len()).collect::<Vec<_>>() {
            while job != first && !edges.contains(&(first, job)) && joined_to.insert(job, first) != Some(first) {
                let ways = order.before[job].iter().filter(|other| order.is_before(first, **other));
                let Some(&step) = ways.max_by_key(|other| kept.contains(&(**other, job))) else { break };
                kept.insert((step, job));
                job = step;
            }
            kept.insert((first, job));
        }
        edges.iter().copied().filter(|edge| !kept.contains(edge)).collect()
    }

    /// The longest chain of a schedule as it is kept, and as its jobs need it.
    pub fn longest_chains(&self, schedule: usize, needs: &Needs, length: impl Fn(usize) -> i64) -> (i64, i64) {
        let kept = &self.schedules[schedule].edges;
        let count = self.schedules[schedule].jobs.len();
        let mut edges = needs.pairs.clone();
        let missing = self.gaps_into(schedule).iter().filter(|gap| gap.writer.0 == schedule && !gap.is_reversed);
        edges.extend(missing.map(|gap| (gap.writer.1, gap.reader.1)));
        // Two more points for each job spare an edge for each pair with a blind job. One stands for the end of the job
        // and of all before it, and the other for the end of all the blind jobs before it.
        let all_done = |job: usize| count + job;
        let blind_done = |job: usize| 2 * count + job;
        edges.extend((0..count).flat_map(|job| [(job, all_done(job)), (blind_done(job), job)]));
        for &(from, to) in kept {
            edges.extend([(all_done(from), all_done(to)), (blind_done(from), blind_done(to))]);
            if needs.waits_blindly[to] {
                edges.insert((all_done(from), to));
            }
            if needs.feeds_blindly[from] {
                edges.insert((from, blind_done(to)));
            }
        }
        (
            longest(count, kept, &length),
            longest(3 * count, &edges, |point| if point < count { length(point) } else { 0 }),
        )
    }

    /// For each job, those that it must be told to wait for, since one of the two is blind.
    pub fn waits_beyond_tables(&self, schedule: usize) -> Vec<BTreeSet<usize>> {
        let order = &self.orders[schedule];
        let needs = self.needs(schedule);
        let feeds = |first: usize, second: usize| {
            self.edge((schedule, first), (schedule, second)).is_some_and(|edge| edge.is_same_run())
        };
        let mut waits = vec![BTreeSet::new(); order.sorted.len()];
        // For each job, the nearest jobs before it that feed blindly.
        let mut nearest: Vec<BTreeSet<usize>> = waits.clone();
        for &job in &order.sorted {
            for &other in &order.before[job] {
                let theirs = if needs.feeds_blindly[other] { BTreeSet::from([other]) } else { nearest[other].clone() };
                waits[job].extend(theirs.iter().filter(|_| !feeds(other, job)));
                nearest[job].extend(theirs);
            }
            if !needs.waits_blindly[job] {
                continue;
            }
            // A blind job needs all the jobs before it, except those that one of them is known to wait for.
            let mut open = vec![job];
            let mut seen = BTreeSet::new();
            let mut covered = BTreeSet::new();
            while let Some(later) = open.pop() {
                for &other in &order.before[later] {
                    if feeds(other, later) || later != job && needs.feeds_blindly[other] {
                        covered.insert(other);
                    }
                    if seen.insert(other) && !needs.waits_blindly[other] {
                        open.push(other);
                    }
                }
            }
            waits[job] = &seen - &covered;
        }
        waits
    }
}
