//! The nights on which a source comes far later than usual.
//!
//! Such a delay has little to do with the source's usual time, and one source has too few late nights to tell how long its
//! delays are. So each source has only its own chance of being late, and the extra minutes of all are pooled. A source's
//! delays are taken to be longer or shorter than the pool's only as far as its own nights prove that.
//!
//! Say a feed that usually comes at 01:00 has not come by 02:00. It is then late for certain, and its arrival is drawn from
//! all the pooled delays that are longer than an hour.

use fastrand::Rng;

use super::shrinking::{Estimate, deviation, exponential, mean, middle, shrunk};

/// A night is late when it is this many robust deviations past the usual time, and at least so many seconds.
const LATE_DEVIATIONS: f32 = 4.0;
const MIN_DELAY_SECONDS: f32 = 600.0;
/// With fewer runs than this, nothing tells a late night from a usual one.
const MIN_RUNS: usize = 7;
/// So many nights of its own make a source's record count as much as that of all sources.
const OWN_NIGHTS: f32 = 15.0;
/// These delays are in the pool too, so that it is never empty.
const DEFAULT_DELAYS: [f32; 3] = [1800.0, 3600.0, 7200.0];
/// Each delay in the pool stands for these multiples of itself, in logarithms, which fills the gaps between them.
const SMOOTHING: [f32; 5] = [-0.36, -0.15, 0.0, 0.15, 0.36];

#[derive(Default)]
pub struct LateSources {
    /// An entry for each node, which is `None` for one that has inputs.
    sources: Vec<Option<Source>>,
    /// The logarithms of the delays, less each source's `scale`, in order.
    pool: Vec<f32>,
}

struct Source {
    usual_seconds: f32,
    late_chance: f32,
    /// The logarithm of how much longer this source's delays are than the pool's.
    scale: f32,
}

/// The ways in which one source can still be late tonight.
pub struct Lateness<'a> {
    source: &'a Source,
    spent: f32,
    /// The part of the pool that is longer than the time spent.
    possible: &'a [f32],
    /// The chance, before tonight, of a night that is late and lasts this long.
    pub weight: f32,
}

/// The record of one source.
struct Record {
    usual_seconds: f32,
    nights: f32,
    delays: Vec<f32>,
}

impl Record {
    /// Blanks the late nights in `seconds`, so that the model of usual times never sees them.
    fn take_from(seconds: &mut [f32]) -> Option<Self> {
        let nights = seconds.iter().filter(|time| !time.is_nan()).count();
        if nights < MIN_RUNS {
            return None;
        }
        let usual_seconds = middle(seconds.iter().copied());
        let spread = 1.48 * middle(seconds.iter().map(|time| (time - usual_seconds).abs()));
        let limit = usual_seconds + MIN_DELAY_SECONDS.max(LATE_DEVIATIONS * spread);
        let mut delays = Vec::new();
        for time in seconds.iter_mut().filter(|time| **time > limit) {
            delays.push((*time - usual_seconds).ln());
            *time = f32::NAN;
        }
        Some(Self { usual_seconds, nights: nights as f32, delays })
    }
}

impl LateSources {
    /// `seconds` has each node's time on each night, and loses the late ones.
    pub fn take_from(seconds: &mut [Vec<f32>], is_source: impl Fn(usize) -> bool) -> Self {
        let mut records: Vec<Option<Record>> = Vec::new();
        for (node, times) in seconds.iter_mut().enumerate() {
            records.push(if is_source(node) { Record::take_from(times) } else { None });
        }
        let delays = || records.iter().flatten().flat_map(|record| record.delays.iter().copied());
        let nights: f32 = records.iter().flatten().map(|record| record.nights).sum();
        let usual_chance = (delays().count() as f32 + 0.5) / (nights + 1.0);
        let usual_delay = mean(delays());
        let variance = deviation(delays()).powi(2);
        let own_scale = |record: &Option<Record>| {
            let own = record.as_ref().map_or(&[][..], |record| &record.delays);
            Estimate { value: mean(own.iter().copied()) - usual_delay, variance: variance / own.len() as f32 }
        };
        let scales = shrunk(&records.iter().map(own_scale).collect::<Vec<_>>());
        let mut pooled: Vec<f32> = DEFAULT_DELAYS.map(f32::ln).into();
        let mut sources = Vec::new();
        for (record, scale) in records.iter().zip(scales) {
            pooled.extend(record.iter().flat_map(|record| &record.delays).map(|delay| delay - scale));
            sources.push(record.as_ref().map(|record| Source {
                usual_seconds: record.usual_seconds,
                late_chance: (record.delays.len() as f32 + OWN_NIGHTS * usual_chance) / (record.nights + OWN_NIGHTS),
                scale,
            }));
        }
        let mut pool: Vec<f32> = pooled.iter().flat_map(|delay| SMOOTHING.map(|step| delay + step)).collect();
        pool.sort_by(f32::total_cmp);
        Self { sources, pool }
    }

    pub fn lateness(&self, node: usize, spent: f32) -> Option<Lateness<'_>> {
        let source = self.sources.get(node)?.as_ref()?;
        let shortest = (spent - source.usual_seconds).max(1.0).ln() - source.scale;
        let possible = &self.pool[self.pool.partition_point(|delay| *delay < shortest)..];
        let weight = source.late_chance * (possible.len() + 1) as f32 / (self.pool.len() + 1) as f32;
        Some(Lateness { source, spent, possible, weight })
    }
}

impl Lateness<'_> {
    /// The whole time on a late night, in seconds.
    pub fn draw(&self, random: &mut Rng) -> f32 {
        match self.possible.get(random.usize(..=self.possible.len())) {
            Some(delay) => self.source.usual_seconds + (delay + self.source.scale).exp(),
            // One delay in so many outlasts all that have been seen.
            None => {
                let overdue = (self.spent - self.source.usual_seconds).max(DEFAULT_DELAYS[1]);
                self.spent.max(self.source.usual_seconds) + 0.5 * overdue * exponential(random)
            }
        }
    }
}

#[test]
fn a_source_that_was_never_late_borrows_the_delays_of_others() {
    let mut seconds = vec![vec![600.0; 30], vec![60.0; 30]];
    seconds[0][..10].fill(600.0 + 30_000.0);
    let sources = LateSources::take_from(&mut seconds, |_| true);
    let lateness = sources.lateness(1, 7000.0).unwrap();
    let mut random = Rng::with_seed(1);
    let drawn = middle((0..99).map(|_| lateness.draw(&mut random)));
    assert!((20_000.0..45_000.0).contains(&drawn), "{drawn}");
    assert!(seconds[0][0].is_nan());
}
