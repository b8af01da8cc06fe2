//! All that the simulation draws from, fitted to some nights.

use jiff::civil::Date;
use rayon::prelude::*;

use super::shrinking::{Estimate, shrunk};
use super::times::{TimeKind, Times};
use crate::graph::Node;
use crate::timing::{PastRun, Timing};

pub struct Model {
    /// The run times. For a node that merely arrives, such as a source, the time counts from the night's start.
    pub runs: Times,
    pub waits: Times,
    /// For each task, the chance that an attempt fails before the one that succeeds.
    pub retry_chances: Vec<f32>,
    /// The seconds that such failures have cost, over all tasks.
    pub retry_costs: Vec<f32>,
}

impl Model {
    pub fn fit(timing: &Timing<'_>, nights: &[Date]) -> Self {
        let graph = timing.graph;
        let arrives = |node: Node| graph.source(node).is_some() || timing.is_hourly_elsewhere(node);
        let is_source = |node: Node| arrives(node) || timing.inputs(node).next().is_none();
        let table = |seconds: &(dyn Fn(Node, &PastRun) -> Option<i64> + Sync)| -> Vec<Vec<f32>> {
            let on = |node: Node, night: &Date| seconds(node, timing.past_run(node, *night)?);
            let row =
                |node: Node| nights.iter().map(|night| on(node, night).map_or(f32::NAN, |it| it as f32)).collect();
            (0..graph.node_count()).into_par_iter().map(row).collect()
        };
        let runs = table(&|node, run| Some(if arrives(node) { run.finish() } else { run.duration }));
        let waits =
            table(&|node, run| if arrives(node) { None } else { Some(run.start - timing.could_start(node, run)?) });
        let lost = table(&|node, run| (!arrives(node)).then_some(run.end - run.duration - run.start));
        let retry_costs: Vec<f32> = lost.iter().flatten().copied().filter(|lost| *lost > 0.0).collect();
        let (runs, waits) = rayon::join(
            || Times::fit(TimeKind::Runs, runs, nights, is_source),
            || Times::fit(TimeKind::Waits, waits, nights, is_source),
        );
        Self { runs, waits, retry_chances: retry_chances(&lost, retry_costs.len()), retry_costs }
    }
}

fn retry_chances(lost: &[Vec<f32>], retries: usize) -> Vec<f32> {
    let runs = |own: &Vec<f32>| own.iter().filter(|lost| !lost.is_nan()).count() as f32;
    let usual = retries as f32 / lost.iter().map(runs).sum::<f32>().max(1.0);
    let estimate = |own: &Vec<f32>| {
        let retried = own.iter().filter(|lost| **lost > 0.0).count() as f32;
        Estimate { value: retried / runs(own).max(1.0) - usual, variance: usual / runs(own) }
    };
    let differences = shrunk(&lost.iter().map(estimate).collect::<Vec<_>>());
    lost.iter()
        .zip(differences)
        .map(|(own, difference)| if runs(own) > 0.0 { usual + difference } else { 0.0 })
        .collect()
}
