//! How each deadline has fared, and what was to blame on the nights when it was missed.

use jiff::civil::Date;
use rayon::prelude::*;

use super::Timing;
use crate::graph::Node;
use crate::history::Instant;
use crate::model::{ClockTime, HashMap};

const FINISHES: usize = 60;

pub struct Record {
    pub task: Node,
    pub deadline: ClockTime,
    pub finishes: Vec<Finish>,
}

pub struct Finish {
    pub day: Date,
    pub end: Instant,
    /// For a miss: the node of that night's critical path that lost most time against its usual.
    pub blame: Option<Node>,
}

impl Timing<'_> {
    pub fn records(&self) -> Vec<Record> {
        let record = |(task, own): (Node, &crate::graph::Task)| {
            let last = self.past[task].iter().skip(self.past[task].len().saturating_sub(FINISHES));
            Some(Record {
                task,
                deadline: own.settings().deadline?,
                finishes: last.map(|run| Finish { day: run.day, end: run.end, blame: None }).collect(),
            })
        };
        let mut records: Vec<Record> = self.graph.tasks.iter().enumerate().filter_map(record).collect();
        let mut misses: HashMap<Date, Vec<(Node, &mut Finish)>> = HashMap::default();
        for Record { task, deadline, finishes } in &mut records {
            finishes
                .iter_mut()
                .filter(|finish| finish.end > self.instant(finish.day, *deadline))
                .for_each(|finish| misses.entry(finish.day).or_default().push((*task, finish)));
        }
        misses.into_par_iter().for_each(|(day, misses)| {
            let (night, usual) = (self.past_layout(day).night, self.usual_night(day));
            let lost = |node: &Node| match night.arrives[*node] {
                true => night.finish[*node] - usual.finish[*node],
                false => night.wait[*node] + night.duration[*node] - usual.wait[*node] - usual.duration[*node],
            };
            misses
                .into_iter()
                .for_each(|(task, finish)| finish.blame = night.critical_path(task).into_iter().max_by_key(lost));
        });
        records
    }
}
