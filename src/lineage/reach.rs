//! Proves which of a writer's runs a read can touch.
//!
//! The writer's partition and the reader's filter are both functions of the run day. There is no algebra for such
//! functions here. Both sides are simply worked out for every run of a calendar that holds each combination of month
//! end, leap year and, where it matters, weekday. What holds in all of those runs is proved.
//!
//! Say that the writer fills `dt = '${ds}'`, and the reader asks for `dt BETWEEN trunc('${ds}', 'MM') AND '${ds}'`.
//! When the reader's data day is 1 March, it takes only what the writer's same run has written. On 31 March it takes
//! that, and the 30 runs before. No run takes more or later ones, so the read reaches from 0 to 30 days back, and needs
//! tonight's run. If a part of the filter cannot be worked out, it is taken to let everything through.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::constants::provably_fails;
use super::series::{Runs, Series, Test};
use super::{Filter, StoredColumn, Term};
use crate::model::{Cadence, Calendar, DateName, Days, Due, HashMap, Key, Name, key_of};
use crate::sql::plan::Comparison;

/// The reader's runs start so many days into the calendar, which is sixteen years, so that it can look that far back.
const FIRST_RUN: usize = 16 * 365 + 4;
const LEAP_CYCLE: usize = 4 * 365 + 1;
const WEEKDAY_CYCLE: usize = 7 * LEAP_CYCLE;
const FUTURE: usize = 2 * 365;
/// With 24 runs a day, the calendar is kept to what holds a year's end and both kinds of February.
const HOURLY_DAYS: usize = 430;
const HOURLY_PAST: usize = 800;
const HOURLY_FUTURE: usize = 70;
/// Each alternative is tried on every day of the calendar, so a filter with more than this proves nothing.
const MAX_ALTERNATIVES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    /// The writer's static partition misses the filter.
    Nothing,
    /// On every run day, the read takes only partitions that later runs write.
    Future,
    Days(Days),
}

/// A filter with the writer's values put in for its columns: each subject is a function of the day of writing.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Condition {
    Known(bool),
    All(Vec<Condition>),
    Either(Vec<Condition>),
    Compare(Term, Comparison, Term),
}

/// What has been proved, each by a hash of all that it depends on. A warehouse spells the same few filters thousands of
/// times.
#[derive(Default, Serialize, Deserialize)]
pub struct Proofs(Mutex<HashMap<Key, Reach>>);

impl Proofs {
    pub fn count(&self) -> usize {
        self.all().len()
    }

    fn all(&self) -> MutexGuard<'_, HashMap<Key, Reach>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Makes proofs for one thread, and shares their results with the others.
pub struct Prover<'a> {
    calendar: &'a Calendar,
    shared: &'a Proofs,
    proofs: Memo<Claim, Reach>,
    series: Memo<(Term, Runs), Option<Rc<Series>>>,
}

/// A condition, and when its reader and its writer are due.
type Claim = (Condition, [(Cadence, Option<Name>); 2]);
type Memo<K, V> = RefCell<HashMap<K, V>>;

impl<'a> Prover<'a> {
    pub fn new(calendar: &'a Calendar, shared: &'a Proofs) -> Self {
        Self { calendar, shared, proofs: RefCell::default(), series: RefCell::default() }
    }

    pub fn reach(&self, filter: &Filter, reader: Due<'_>, values: &[(Name, Term)], writer: Due<'_>) -> Reach {
        match specialise(filter, values) {
            Condition::Known(false) => Reach::Nothing,
            Condition::Known(true) => Reach::Days(Days::ANY),
            condition => *self
                .proofs
                .borrow_mut()
                .entry((condition, [reader.key(), writer.key()]))
                .or_insert_with_key(|claim| self.prove(claim, reader, writer)),
        }
    }

    fn prove(&self, claim @ (condition, _): &Claim, reader: Due<'_>, writer: Due<'_>) -> Reach {
        let key = key_of((claim, self.calendar.weekday, self.calendar.day_of_month));
        if let Some(reach) = self.shared.all().get(&key) {
            return *reach;
        }
        // A filter that no due run ever meets is judged as if the writer were never skipped.
        let sweep = |writer| self.sweep(condition, reader, writer);
        let unskipped = Due::from(Cadence::Daily.min(writer.cadence));
        let reach = sweep(writer).or_else(|| sweep(unskipped)).unwrap_or(Reach::Days(Days::ANY));
        self.shared.all().insert(key, reach);
        reach
    }

    fn sweep(&self, condition: &Condition, reader: Due<'_>, writer: Due<'_>) -> Option<Reach> {
        let follows_weekday = |due: Due<'_>| due.cadence == Cadence::Weekly || due.cron.is_some() && due.skips_days();
        let by_weekday = follows_weekday(reader) || follows_weekday(writer) || condition.follows_weekday();
        let (past, length, future) = if reader.is_hourly() || writer.is_hourly() {
            (HOURLY_PAST, HOURLY_DAYS, HOURLY_FUTURE)
        } else {
            (FIRST_RUN, if by_weekday { WEEKDAY_CYCLE } else { LEAP_CYCLE }, FUTURE)
        };
        let runs = Runs::on(FIRST_RUN..FIRST_RUN + length, reader.cadence.grain());
        let writes = Runs::on(FIRST_RUN - past..FIRST_RUN + length + future, writer.cadence.grain());
        let test = self.compile(condition, runs, writes);
        let [reader_runs, writer_runs] = [(reader, runs), (writer, writes)].map(|(due, runs)| {
            let is_due = |run: usize| self.calendar.is_due_at(due, runs.time(run));
            due.skips_runs().then(|| (0..runs.count).map(is_due).collect::<Vec<bool>>())
        });
        let is_due = |due_runs: &Option<Vec<bool>>, run: usize| due_runs.as_ref().is_none_or(|is_due| is_due[run]);
        let hours_read_nights = reader.is_hourly() && !writer.is_hourly();
        let mut days = None::<Days>;
        let mut only_future = true;
        for run in (0..runs.count).filter(|run| is_due(&reader_runs, *run)) {
            let matches = test.matches(run);
            let end = |from: usize, forward: bool| {
                let next =
                    |write: &usize| matches.seek(write.checked_add_signed(if forward { 1 } else { -1 })?, forward);
                let found = std::iter::successors(matches.seek(from, forward), next);
                found.take_while(|write| *write < writes.count).find(|write| is_due(&writer_runs, *write))
            };
            let Some((first, last)) = end(0, true).zip(end(writes.count - 1, false)) else { continue };
            // A read that starts in the first quarter of the past is taken to have no earliest day.
            let is_bounded = writes.run_day(first) > FIRST_RUN - past * 3 / 4;
            // An hour that names nights both past and to come takes those that have started.
            let mut last = last;
            let mut newest_is_doubtful = false;
            if hours_read_nights && writes.hour(last) > runs.hour(run) {
                let started = end((runs.hour(run) - writes.hour(0)) / 24, false);
                newest_is_doubtful = started.is_some();
                last = started.filter(|_| is_bounded).unwrap_or(last);
            }
            // A night waits for a day that ends after midnight, but not for the whole of the next.
            let ahead = Some(writes.hour(last).saturating_sub(runs.hour(run)) as u32)
                .filter(|hours| *hours < 24 && writer.is_hourly() && !reader.is_hourly())
                .unwrap_or(0);
            let back = |of: fn(Runs, usize) -> usize| {
                let back = |write| of(runs, run).saturating_sub(of(writes, write)) as u32;
                (back(last), is_bounded.then(|| back(first)))
            };
            let (nearest, farthest) = back(Runs::run_day);
            let hours = reader.is_hourly().then(|| back(Runs::hour));
            let tonight = Days { nearest, farthest, hours, ahead, newest_is_doubtful };
            days = Some(days.map_or(tonight, |days| days.hull(tonight)));
            only_future &= writes.hour(first) > runs.hour(run);
        }
        let days = days?;
        // An hour that reads all nights up to last night still has that one to wait for.
        let has_newest_night = hours_read_nights && !days.newest_is_doubtful;
        if only_future {
            Some(Reach::Future)
        } else if days.periods() == (0, None) && !has_newest_night {
            Some(Reach::Days(Days { ahead: days.ahead, ..Days::ANY }))
        } else {
            Some(Reach::Days(days))
        }
    }

    fn compile(&self, condition: &Condition, runs: Runs, writes: Runs) -> Test {
        let all = |parts: &[Condition]| parts.iter().map(|part| self.compile(part, runs, writes)).collect();
        match condition {
            Condition::Known(_) => Test::All(Vec::new()),
            Condition::All(parts) => Test::All(all(parts)),
            Condition::Either(parts) => Test::Either(all(parts)),
            Condition::Compare(subject, comparison, bound) => {
                let sides = self.series(subject, writes).zip(self.series(bound, runs));
                sides
                    .and_then(|(written, bounds)| Test::compare(written, *comparison, bounds))
                    .unwrap_or(Test::All(Vec::new()))
            }
        }
    }

    fn series(&self, term: &Term, runs: Runs) -> Option<Rc<Series>> {
        self.series
            .borrow_mut()
            .entry((term.clone(), runs))
            .or_insert_with(|| Series::of(term, runs).map(Rc::new))
            .clone()
    }
}

fn specialise(filter: &Filter, values: &[(Name, Term)]) -> Condition {
    let combine = |parts: &[Filter], neutral: bool, wrap: fn(Vec<Condition>) -> Condition| {
        let mut open: Vec<Condition> = parts
            .iter()
            .map(|part| specialise(part, values))
            .filter(|part| *part != Condition::Known(neutral))
            .collect();
        match open.len() {
            _ if open.contains(&Condition::Known(!neutral)) => Condition::Known(!neutral),
            0 | 1 => open.pop().unwrap_or(Condition::Known(neutral)),
            count if count > MAX_ALTERNATIVES => Condition::Known(true),
            _ => wrap(open),
        }
    };
    match filter {
        Filter::Anything | Filter::Hint(_) => Condition::Known(true),
        Filter::All(parts) => combine(parts, true, Condition::All),
        Filter::Either(parts) => combine(parts, false, Condition::Either),
        Filter::Atom(atom) => {
            let value = |column: StoredColumn| values.iter().find(|(name, _)| *name == column.name);
            let Some(subject) = atom.subject.substitute(&|key| value(key).map(|(_, value)| value.clone())) else {
                return Condition::Known(true);
            };
            let is_date_part = || {
                atom.subject.any(&|term| matches!(term, Term::Column(column) if DateName::of(&column.name).is_some()))
            };
            match (subject.follows_run_day(), atom.bound.follows_run_day()) {
                (true, true) => Condition::Compare(subject, atom.comparison, atom.bound.clone()),
                // A fixed day means nothing on a calendar that stands for every year, but an hour of the day does.
                (true, false)
                    if atom.bound.constant().is_some_and(|text| text.len() <= 2)
                        && subject.range_over_hours() == Some((0, 23)) =>
                {
                    Condition::Compare(subject, atom.comparison, atom.bound.clone())
                }
                (false, false) => {
                    Condition::Known(!provably_fails(&subject, atom.comparison, &atom.bound, is_date_part))
                }
                _ => Condition::Known(true),
            }
        }
    }
}

impl Condition {
    fn follows_weekday(&self) -> bool {
        let by_weekday = |term: &Term| match term {
            Term::Call(name, _) => name.contains("week") || name == "next_day",
            Term::Text(unit) => unit.eq_ignore_ascii_case("week"),
            Term::Date(date) => {
                date.start_of.is_some()
                    || date.then.contains("week")
                    || ["%G", "%V", "%u"].iter().any(|directive| date.format.contains(directive))
            }
            _ => false,
        };
        match self {
            Self::Known(_) => false,
            Self::All(parts) | Self::Either(parts) => parts.iter().any(Self::follows_weekday),
            Self::Compare(subject, _, bound) => subject.any(&by_weekday) || bound.any(&by_weekday),
        }
    }
}
