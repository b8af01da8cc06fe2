//! A term's value in every run of a segment of the calendar, and the runs in which a comparison holds.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use super::Term;
use super::dates::{self, Value};
use crate::model::{Grain, HashMap};
use crate::sql::plan::Comparison;

const FIRST_DAY: Date = Date::constant(2004, 1, 1);

/// Runs that follow each other by a day or by an hour, known by their index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Runs {
    first_day: usize,
    /// The hours from one run to the next.
    step: usize,
    pub count: usize,
}

impl Runs {
    /// Returns the runs on some days, which count from the start of the calendar.
    pub fn on(days: Range<usize>, grain: Grain) -> Self {
        let step = grain.hours();
        Self { first_day: days.start, step, count: days.len() * 24 / step }
    }

    /// Returns the hours from the start of the calendar to a run.
    pub fn hour(self, run: usize) -> usize {
        self.first_day * 24 + run * self.step
    }

    /// Returns a run's run day. An hourly run belongs to that of the next midnight.
    pub fn run_day(self, run: usize) -> usize {
        self.hour(run).div_ceil(24)
    }

    pub fn time(self, run: usize) -> DateTime {
        FIRST_DAY.at(0, 0, 0, 0).saturating_add(SignedDuration::from_hours(self.hour(run) as i64))
    }
}

/// A term's value in each run, as the number that its digits spell.
pub struct Series {
    /// The text of the values, with `9` for each digit. Numbers whose width varies have no shape.
    shape: Option<String>,
    is_integer: bool,
    keys: Vec<i64>,
    /// The runs in the order of their keys.
    sorted: Vec<usize>,
    rising: bool,
}

const DATE_SHAPE: &str = "9999-99-99";
const TIMESTAMP_SHAPE: &str = "9999-99-99 99:99:99";

impl Series {
    pub fn of(term: &Term, runs: Runs) -> Option<Self> {
        let mut shapes = Vec::<String>::new();
        let mut keys = Vec::with_capacity(runs.count);
        let mut is_integer = true;
        for run in 0..runs.count {
            let value = dates::evaluate(term, runs.time(run))?;
            let number = if let Value::Integer(number) | Value::Double(number) = value { Some(number) } else { None };
            is_integer &= number.is_some();
            let text = number.map(|number| number.unsigned_abs().to_string()).or_else(|| value.text())?;
            let mut digits = text.bytes().filter(u8::is_ascii_digit);
            keys.push(number.or_else(|| {
                digits.try_fold(0i64, |key, digit| key.checked_mul(10)?.checked_add((digit - b'0').into()))
            })?);
            let shape = text.chars().map(|c| if c.is_ascii_digit() { '9' } else { c });
            if !shapes.iter().any(|known| known.chars().eq(shape.clone())) {
                shapes.push(shape.collect());
            }
        }
        if shapes.len() > 1 && shapes.iter().any(|shape| shape.contains(|c| c != '9')) {
            return None;
        }
        let mut sorted: Vec<usize> = (0..keys.len()).collect();
        sorted.sort_by_key(|run| keys[*run]);
        Some(Self {
            shape: shapes.pop().filter(|_| shapes.is_empty()),
            is_integer,
            rising: keys.is_sorted(),
            sorted,
            keys,
        })
    }

    fn is_numeric(&self) -> bool {
        self.shape.as_ref().is_none_or(|shape| shape.bytes().all(|byte| byte == b'9'))
    }

    /// The runs whose keys lie in a range.
    fn runs_within(&self, keys: Range<i64>) -> Vec<Range<usize>> {
        let rank = |key: i64| self.sorted.partition_point(|run| self.keys[*run] < key);
        let ranks = rank(keys.start)..rank(keys.end);
        if self.rising { vec![ranks] } else { merged(self.sorted[ranks].iter().map(|run| *run..run + 1).collect()) }
    }
}

pub enum Test {
    All(Vec<Test>),
    Either(Vec<Test>),
    Compare {
        written: Rc<Series>,
        comparison: Comparison,
        bounds: Rc<Series>,
        /// The lowest and highest written key that may count as equal to a bound.
        equals: fn(i64) -> (i64, i64),
        known: RefCell<HashMap<i64, Rc<[Range<usize>]>>>,
    },
}

impl Test {
    /// Returns `None` where the sides are spelled so differently that their order says nothing about their days.
    pub fn compare(written: Rc<Series>, mut comparison: Comparison, bounds: Rc<Series>) -> Option<Self> {
        const TIME: i64 = 1_000_000;
        let numeric = written.is_numeric() && bounds.is_numeric();
        let equals: fn(i64) -> (i64, i64) = match (written.shape.as_deref(), bounds.shape.as_deref()) {
            (Some(left), Some(right)) if left == right => |key| (key, key),
            // As text, a day comes before its own midnight, and as a date it equals it. Both are allowed for.
            (Some(DATE_SHAPE), Some(TIMESTAMP_SHAPE)) if comparison != Comparison::NotEqual => {
                comparison = if comparison == Comparison::Less { Comparison::LessOrEqual } else { comparison };
                |key| (key / TIME, key / TIME)
            }
            (Some(TIMESTAMP_SHAPE), Some(DATE_SHAPE)) if comparison != Comparison::NotEqual => {
                comparison = if comparison == Comparison::Greater { Comparison::GreaterOrEqual } else { comparison };
                |key| (key * TIME, key * TIME + TIME - 1)
            }
            (Some(left), Some(right)) if numeric && left.len().abs_diff(right.len()) > 1 => return None,
            _ if numeric && (bounds.is_integer || comparison == Comparison::Equal) => |key| (key, key),
            _ => return None,
        };
        Some(Self::Compare { written, comparison, bounds, equals, known: RefCell::default() })
    }

    /// The writer's runs that the filter lets through in one run of the reader.
    pub fn matches(&self, run: usize) -> Matches {
        let all = |parts: &[Self]| parts.iter().map(|part| part.matches(run)).collect();
        match self {
            Self::All(parts) => Matches::All(all(parts)),
            Self::Either(parts) => Matches::Either(all(parts)),
            Self::Compare { written, comparison, bounds, equals, known } => {
                let (low, high) = equals(bounds.keys[run]);
                let above = high.saturating_add(1);
                let find = || {
                    Rc::from(match comparison {
                        Comparison::Equal => written.runs_within(low..above),
                        Comparison::NotEqual => {
                            merged([written.runs_within(i64::MIN..low), written.runs_within(above..i64::MAX)].concat())
                        }
                        Comparison::Less => written.runs_within(i64::MIN..low),
                        Comparison::LessOrEqual => written.runs_within(i64::MIN..above),
                        Comparison::Greater => written.runs_within(above..i64::MAX),
                        Comparison::GreaterOrEqual => written.runs_within(low..i64::MAX),
                    })
                };
                Matches::Within(if written.rising {
                    find()
                } else {
                    Rc::clone(known.borrow_mut().entry(low).or_insert_with(find))
                })
            }
        }
    }
}

/// A set of runs. Only its ends are wanted, and an hour of the day alone matches thousands, so it is never spelled out.
pub enum Matches {
    All(Vec<Matches>),
    Either(Vec<Matches>),
    /// The runs lie in these ranges, which are sorted.
    Within(Rc<[Range<usize>]>),
}

impl Matches {
    /// Returns the nearest run of the set at or after `from`. Unless `forward` is set, it looks at or before `from`
    /// instead.
    pub fn seek(&self, from: usize, forward: bool) -> Option<usize> {
        match self {
            Self::Within(ranges) if forward => {
                let mut later = ranges[ranges.partition_point(|range| range.end <= from)..].iter();
                later.find(|range| !range.is_empty()).map(|range| range.start.max(from))
            }
            Self::Within(ranges) => {
                let earlier = &ranges[..ranges.partition_point(|range| range.start <= from)];
                earlier.iter().rfind(|range| !range.is_empty()).map(|range| (range.end - 1).min(from))
            }
            Self::Either(parts) => {
                parts.iter().filter_map(|part| part.seek(from, forward)).min_by_key(|run| run.abs_diff(from))
            }
            Self::All(parts) => {
                let mut run = from;
                loop {
                    let next = parts.iter().try_fold(run, |run, part| part.seek(run, forward))?;
                    if next == run || parts.len() == 1 {
                        return Some(next);
                    }
                    run = next;
                }
            }
        }
    }
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    ranges
}
