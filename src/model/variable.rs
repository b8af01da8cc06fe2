//! Script variables, and the engines that bind them.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use serde::{Deserialize, Serialize};

use super::{Cadence, Calendar, DateStep, Name, Period, join};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    #[default]
    Spark,
    Hive,
}

impl Dialect {
    pub fn engine(self) -> &'static str {
        if self == Self::Spark { "Spark" } else { "Hive" }
    }
}

/// The program that cuts a script into statements and hands them to the engine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Client {
    #[default]
    SparkSql,
    Hive,
    Beeline,
}

impl Client {
    pub const ALL: [Self; 3] = [Self::SparkSql, Self::Hive, Self::Beeline];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::SparkSql => "spark-sql",
            Self::Hive => "hive",
            Self::Beeline => "beeline",
        }
    }
}

pub type Variables = BTreeMap<Name, Variable>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    Text(String),
    Date(DateVariable),
}

impl Variable {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Returns the variable's value in one run.
    pub fn on(&self, period: Period, calendar: &Calendar) -> Self {
        if let Self::Date(date) = self {
            Self::Text(date.format_at(calendar.wall_clock(period, date.hours)))
        } else {
            self.clone()
        }
    }
}

/// A date as a function of the run day, or of an hourly run's hour: hours are added, then months, then days, and then
/// `start_of` applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DateVariable {
    pub hours: i16,
    pub days: i16,
    pub months: i16,
    pub start_of: Option<StartOf>,
    pub format: Name,
    /// Further steps, which only macros and programs can ask for.
    pub then: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StartOf {
    Week,
    Month,
}

impl StartOf {
    pub fn as_str(self) -> &'static str {
        if self == Self::Week { "week" } else { "month" }
    }
}

impl Default for DateVariable {
    fn default() -> Self {
        Self::new(0, "%Y-%m-%d")
    }
}

impl DateVariable {
    /// These directives give fixed-width digits, alike in Rust and in Python.
    pub const DIRECTIVES: &str = "YymdHMSjGVuF";

    /// These directives give no leading zero.
    pub const UNPADDED: [&str; 3] = ["-m", "-d", "-H"];

    pub fn new(days: i16, format: &str) -> Self {
        Self { hours: 0, days, months: 0, start_of: None, format: Name::from(format), then: Name::default() }
    }

    pub fn has_valid_format(&self) -> bool {
        self.format.contains('%')
            && self.format.split('%').skip(1).all(|rest| {
                rest.starts_with(|c| Self::DIRECTIVES.contains(c))
                    || Self::UNPADDED.iter().any(|it| rest.starts_with(it))
            })
    }

    pub fn of_hour(hours: i16, format: &str) -> Self {
        Self { hours, ..Self::new(0, format) }
    }

    /// Returns the date's text on a clock that never changes. `run` is a run day's midnight, or an hourly run's hour.
    pub fn render(&self, run: DateTime) -> String {
        self.format_at(run.saturating_add(SignedDuration::from_hours(self.hours.into())))
    }

    fn format_at(&self, time: DateTime) -> String {
        self.moved(time).strftime(self.format.as_str()).to_string()
    }

    /// Applies the steps to a time to which the hours have been added already.
    pub fn moved(&self, time: DateTime) -> DateTime {
        self.steps().skip(1).fold(time, |time, step| step.apply(time))
    }

    pub fn steps(&self) -> impl Iterator<Item = DateStep> + use<> {
        let months = (self.months != 0).then_some(DateStep::Months(self.months));
        let start = self
            .start_of
            .map(|period| if period == StartOf::Week { DateStep::StartOfWeek } else { DateStep::StartOfMonth });
        let first = [Some(DateStep::Hours(self.hours)), months, Some(DateStep::Days(self.days)), start];
        first.into_iter().flatten().chain(self.then.as_str().split_whitespace().filter_map(DateStep::named))
    }

    /// Returns the date one step further, in its plainest form, so that equal dates are mostly equal values.
    pub fn then(mut self, step: DateStep) -> Self {
        let is_open = self.then.is_empty() && self.start_of.is_none();
        match step {
            DateStep::Hours(0) | DateStep::Days(0) | DateStep::Months(0) | DateStep::MonthsRunningOver(0) => {}
            DateStep::Hours(hours) if is_open && self.months == 0 => self.hours = self.hours.saturating_add(hours),
            DateStep::Days(days) if is_open => self.days = self.days.saturating_add(days),
            DateStep::Months(months) if is_open && (self.days, self.months) == (0, 0) => self.months = months,
            DateStep::StartOfWeek if is_open => self.start_of = Some(StartOf::Week),
            DateStep::StartOfMonth if is_open => self.start_of = Some(StartOf::Month),
            _ => self.then = Name::from(join([self.then.to_string(), step.to_string()], " ").trim_start()),
        }
        self
    }

    /// Leaves out the steps to midnight that this format cannot show.
    pub fn with_format(self, format: &str) -> Self {
        let steps: Vec<DateStep> = self.steps().collect();
        let last_hours = steps.iter().rposition(|step| matches!(step, DateStep::Hours(_))).unwrap_or(0);
        let shows =
            |(at, step): &(usize, DateStep)| *step != DateStep::StartOfDay || *at < last_hours || format.contains('H');
        steps.into_iter().enumerate().filter(shows).fold(Self::new(0, format), |date, (_, step)| date.then(step))
    }

    /// The text with `#` for each digit, the same on every run day.
    pub fn shape(&self) -> String {
        Self::shape_of(&self.render(Date::constant(2001, 1, 1).into()))
    }

    /// A text with `#` for each digit, which is the same for all dates that are spelled alike.
    pub fn shape_of(text: &str) -> String {
        text.replace(|c: char| c.is_ascii_digit(), "#")
    }
}

pub fn built_in_variables(cadence: Cadence) -> Variables {
    let of_data = |format| cadence.grain().data_date(0, format);
    let data = [("ds", "%Y-%m-%d"), ("ds_nodash", "%Y%m%d"), ("bizdate", "%Y%m%d")]
        .into_iter()
        .chain(cadence.is_hourly().then_some(("hour", "%H")));
    let all = data.map(|(name, format)| (name, of_data(format))).chain([("run_date", DateVariable::default())]);
    all.map(|(name, date)| (Name::from(name), Variable::Date(date))).collect()
}
