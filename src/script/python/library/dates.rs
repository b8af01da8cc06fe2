//! `datetime`, `time`, `dateutil` and `pendulum`, and the dates of Airflow's `macros`. The kind of a time is `moment`.

use crate::model::{DateStep, Grain, strftime_of};
use crate::script::python::Interpreter;
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop, identity};
use crate::script::python::value::Value;
use crate::script::text::{DIGITS, Location, Text};
use crate::script::time::Time;

const UNITS: &str = "days? seconds? * weeks? hours? minutes? months? years?";

pub const TABLE: &[Row] = &[
    ("datetime.datetime.now datetime.datetime.today time.localtime pendulum.now", "", |python, _| {
        Ok(moment(python.reader.now()))
    }),
    ("datetime.datetime.utcnow", "", |python, _| {
        (python.reader.project.calendar.zone_name() == "UTC").then(|| moment(python.reader.now())).modelled()
    }),
    ("datetime.date.today", "", |python, _| {
        Ok(Value::Time { time: python.reader.now().then(DateStep::StartOfDay), is_date: true })
    }),
    ("pendulum.today pendulum.yesterday", "", |python, given| {
        Ok(moment(
            python
                .reader
                .now()
                .then(DateStep::Days(-i16::from(given.name() == "yesterday")))
                .then(DateStep::StartOfDay),
        ))
    }),
    ("datetime.date datetime.datetime pendulum.datetime", "year month day hour? minute? second?", of_fields),
    ("time.sleep", "seconds~", |python, _| {
        python.reader.sleeps += 1;
        python.may_raise();
        Ok(Value::None)
    }),
    ("datetime.datetime.strptime time.strptime", "text format", |python, given| {
        python.parsed_time(given.text(0)?, &given.known(1)?)
    }),
    ("datetime.date.fromisoformat datetime.datetime.fromisoformat", "text", of_text),
    (
        "dateutil.parser.parse dateutil.parser.isoparse pendulum.parse pandas.to_datetime pandas.Timestamp",
        "text",
        of_text,
    ),
    ("datetime.timedelta", "days? seconds? * weeks? hours? minutes?", |_, given| delta(given, 0)),
    ("dateutil.relativedelta.relativedelta pendulum.duration pandas.DateOffset", UNITS, |_, given| delta(given, 0)),
    ("timedelta.days=", "self", |_, given| match given[0] {
        Value::Delta { months: 0, seconds } => Ok(Value::Int(seconds.div_euclid(86_400))),
        _ => Err(Stop::NotModelled),
    }),
    ("moment.year= moment.month= moment.day= moment.hour= moment.isoweekday moment.weekday", "self", field),
    (
        "moment.strftime moment.__format__ datetime.datetime.strftime datetime.date.strftime",
        "self format",
        |python, given| python.formatted_time(&given[0], &given.known(1)?, given.location),
    ),
    ("time.strftime", "format time?", |python, given| {
        python.formatted_time(&given.or(1, moment(python.reader.now())), &given.known(0)?, given.location)
    }),
    ("moment.format", "self fmt", |python, given| {
        python.formatted_time(&given[0], &strftime_of(&given.known(1)?.replace("DD", "dd")).modelled()?, given.location)
    }),
    ("moment.to_date_string", "self", |python, given| python.formatted_time(&given[0], "%F", given.location)),
    ("moment.isoformat", "self", |python, given| match given[0] {
        Value::Time { time, is_date: false } => {
            let rest = python.rest_of_time(time, given.location);
            Ok(Value::Text(python.reader.holes.format(time, "%FT%T", given.location).plus(&rest)))
        }
        _ => python.formatted_time(&given[0], "%F", given.location),
    }),
    ("moment.date", "self", |_, given| {
        Ok(Value::Time { time: time_of(&given[0])?.then(DateStep::StartOfDay), is_date: true })
    }),
    ("moment.timetuple", "self", identity),
    ("moment.add moment.subtract", "self * days? seconds? weeks? hours? minutes? months? years?", |python, given| {
        Ok(python.binary(
            if given.name() == "add" { "+" } else { "-" },
            &given[0],
            &delta(given, 1)?,
            given.location,
        )?)
    }),
    ("moment.start_of", "self unit", |_, given| {
        let units = [
            ("day", DateStep::StartOfDay),
            ("week", DateStep::StartOfWeek),
            ("month", DateStep::StartOfMonth),
            ("year", DateStep::StartOfYear),
        ];
        let (_, step) = units.into_iter().find(|(unit, _)| given[1] == Value::of(unit)).modelled()?;
        Ok(moment(time_of(&given[0])?.then(step)))
    }),
    ("moment.replace", "self * month? day? hour? minute? second? microsecond?", replace),
    ("macros.ds_add", "ds days", |python, given| {
        let time = python
            .reader
            .holes
            .time_of(given.text(0)?)
            .modelled()?
            .then(DateStep::Days(given.int(1)?.try_into().ok().modelled()?));
        python.formatted_time(&moment(time), "%F", given.location)
    }),
    ("macros.ds_format", "ds input_format output_format", |python, given| {
        let time = python.parsed_time(given.text(0)?, &given.known(1)?)?;
        python.formatted_time(&time, &given.known(2)?, given.location)
    }),
    ("macros.datetime= macros.timedelta=", "", |_, given| Ok(Value::unmodelled(&format!("datetime.{}", given.name())))),
    ("macros.dateutil=", "", |_, _| Ok(Value::unmodelled("dateutil"))),
];

fn moment(time: Time) -> Value {
    Value::Time { time, is_date: false }
}

fn time_of(value: &Value) -> Answer<Time> {
    if let Value::Time { time, .. } = value { Ok(*time) } else { Err(Stop::NotModelled) }
}

impl Interpreter<'_, '_> {
    pub(in crate::script::python) fn formatted_time(
        &mut self,
        time: &Value,
        format: &str,
        location: Location,
    ) -> Answer {
        Ok(Value::Text(self.reader.holes.format(time_of(time)?, format, location)))
    }

    /// What follows the seconds when a time is printed: a template's has a zone, and the clock's has a fraction.
    pub(in crate::script::python) fn rest_of_time(&self, time: Time, location: Location) -> Text {
        match self.template {
            Some(_) => Text::unknown(location),
            None if time.is_moment() => Text::at(".", location).plus(&Text::hole(DIGITS, location)),
            None => Text::default(),
        }
    }

    /// Models `strptime`.
    fn parsed_time(&mut self, text: &Text, format: &str) -> Answer {
        let example = self.reader.holes.example(text).modelled()?;
        // Python takes only the directives that C has, so `%F` and `%T` fail there too.
        if jiff::fmt::strtime::parse(format, &example).is_err() || format.contains("%F") || format.contains("%T") {
            return Ok(Value::Absent);
        }
        let letters: String = format.split('%').skip(1).filter_map(|rest| rest.chars().next()).collect();
        self.reader.holes.time_of(text).filter(|_| "YmdHMS".starts_with(&letters)).map(moment).modelled()
    }
}

fn of_text(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let text = Some(given.text(0)?).filter(|text| text.len() >= 8).modelled()?;
    Ok(Value::Time {
        time: python.reader.holes.time_of(text).modelled()?,
        is_date: given.path.starts_with("datetime.date."),
    })
}

fn of_fields(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let holes = &mut python.reader.holes;
    let mut field = |at: usize| match &given[at] {
        Value::Int(number @ 0..) => {
            Some(Text::from(&*format!("{number:0width$}", width = if at == 0 { 4 } else { 2 })))
        }
        Value::Number(text) => holes
            .field(text)
            .filter(|(_, length)| *length == text.len())
            .map(|(field, _)| holes.padded(field, given.location)),
        _ => None,
    };
    let fields = (0..6).filter(|at| given.has(*at)).map(&mut field).collect::<Option<Vec<Text>>>().modelled()?;
    Ok(Value::Time {
        time: holes.time_of(&Text::joined(&fields, &Text::from("-"))).modelled()?,
        is_date: given.name() == "date",
    })
}

/// Models `timedelta`. The units start at argument `first`, in the order of `UNITS`.
fn delta(given: &Given, first: usize) -> Answer {
    let sizes = [(0, 86_400), (0, 1), (0, 604_800), (0, 3600), (0, 60), (1, 0), (12, 0)];
    let mut months = 0;
    let mut seconds = 0;
    for (at, (in_months, in_seconds)) in sizes.into_iter().enumerate() {
        let amount =
            Some(given.int_or(first + at, 0)?).filter(|amount| amount.unsigned_abs() < 1_000_000_000).modelled()?;
        months += amount * in_months;
        seconds += amount * in_seconds;
    }
    given.rest.positional.is_empty().then_some(Value::Delta { months, seconds }).modelled()
}

fn field(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let directives = [("year", "%Y"), ("month", "%-m"), ("day", "%-d"), ("hour", "%-H")];
    let directive =
        directives.into_iter().find(|(name, _)| *name == given.name()).map_or("%u", |(_, directive)| directive);
    let text = python.reader.holes.format(time_of(&given[0])?, directive, given.location);
    match (text.number(), given.name()) {
        (Some(number), name) => Ok(Value::Int(number - i64::from(name == "weekday"))),
        (None, "weekday") => Err(Stop::NotModelled),
        (None, _) => Ok(Value::Number(text)),
    }
}

fn replace(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let Value::Time { mut time, is_date } = given[0] else { return Err(Stop::NotModelled) };
    if !(4..7).all(|at| matches!(given[at], Value::Absent | Value::Int(0))) {
        return Err(Stop::NotModelled);
    }
    // The steps to the start of a month also go to midnight.
    let is_at_midnight = match time {
        Time::Fixed(time) => time.hour() == 0,
        Time::OfRun { date, .. } => {
            python.reader.holes.grain == Grain::Day
                && date.steps().all(|step| !matches!(step, DateStep::Hours(hours) if hours != 0))
        }
    };
    let keeps_hour = is_date || is_at_midnight || given.has(3);
    time = match (&given[1], &given[2]) {
        (Value::Absent, Value::Absent) => time,
        (Value::Absent, Value::Int(day @ 1..=28)) if keeps_hour => {
            time.then(DateStep::StartOfMonth).then(DateStep::Days(*day as i16 - 1))
        }
        (Value::Int(month @ 1..=12), Value::Int(day @ 1..=28)) if keeps_hour => time
            .then(DateStep::StartOfYear)
            .then(DateStep::Months(*month as i16 - 1))
            .then(DateStep::Days(*day as i16 - 1)),
        _ => return Err(Stop::NotModelled),
    };
    match given[3] {
        Value::Absent => Ok(Value::Time { time, is_date }),
        Value::Int(hour @ 0..24) => {
            Ok(Value::Time { time: time.then(DateStep::StartOfDay).then(DateStep::Hours(hour as i16)), is_date })
        }
        _ => Err(Stop::NotModelled),
    }
}
