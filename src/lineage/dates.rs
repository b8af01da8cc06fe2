//! Works out a term for one run, as Spark and Hive would. Wherever they could differ, there is no value.

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::strtime;
use jiff::{SignedDuration, Span};

use super::Term;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    Integer(i64),
    /// A whole number that came of arithmetic on text. The engines make it a DOUBLE, so its own text is not known.
    Double(i64),
    Date(Date),
    Timestamp(DateTime),
    /// `unix_timestamp(…)`, whose number depends on the session's time zone.
    Epoch(DateTime),
    Interval {
        months: i64,
        seconds: i64,
    },
}

const DAY: i64 = 86_400;

pub fn reads_clock(function: &str) -> bool {
    matches!(
        function,
        "current_date" | "current_timestamp" | "now" | "curdate" | "unix_timestamp" | "localtimestamp" | "getdate"
    )
}

/// The functions that `evaluate` knows. Each gives NULL for a NULL argument, except `concat_ws`.
pub fn folds(function: &str) -> bool {
    const FUNCTIONS: &[&str] = &[
        "date_add",
        "dateadd",
        "date_sub",
        "datediff",
        "date_diff",
        "add_months",
        "trunc",
        "date_trunc",
        "last_day",
        "next_day",
        "date_format",
        "to_date",
        "date",
        "to_timestamp",
        "timestamp",
        "unix_timestamp",
        "to_unix_timestamp",
        "from_unixtime",
        "year",
        "month",
        "day",
        "hour",
        "dayofmonth",
        "dayofweek",
        "weekday",
        "replace",
        "regexp_replace",
        "translate",
        "substr",
        "substring",
        "left",
        "right",
        "concat",
        "concat_ws",
        "lpad",
        "trim",
        "string",
        "int",
        "bigint",
    ];
    FUNCTIONS.contains(&function)
}

pub fn evaluate(term: &Term, run: DateTime) -> Option<Value> {
    match term {
        Term::Column(_) | Term::WallClock => None,
        Term::Text(text) => Some(Value::Text(text.to_string())),
        Term::Integer(number) => Some(Value::Integer(*number)),
        Term::Date(variable) => Some(Value::Text(variable.render(run))),
        Term::Call(name, arguments) if *name == "if" => evaluate(super::conditional::chosen(arguments, run)?, run),
        Term::Call(name, arguments) => {
            let arguments = arguments.iter().map(|argument| evaluate(argument, run)).collect::<Option<Vec<_>>>()?;

            date_function(name, &arguments)
                .or_else(|| text_function(name, &arguments).map(Value::Text))
                .or_else(|| arithmetic(name, &arguments))
        }
    }
}

fn date_function(name: &str, arguments: &[Value]) -> Option<Value> {
    let plus_days =
        |day: &Value, days: i64| day.date()?.checked_add(SignedDuration::from_secs(days.checked_mul(DAY)?)).ok();
    Some(match (name, arguments) {
        ("date_add" | "dateadd", [day, days]) => Value::Date(plus_days(day, days.integer()?)?),
        ("date_sub", [day, days]) => Value::Date(plus_days(day, days.integer()?.checked_neg()?)?),
        ("add_months", [day, months]) => {
            Value::Date(day.date()?.checked_add(Span::new().try_months(months.integer()?).ok()?).ok()?)
        }
        ("datediff" | "date_diff", [end, start]) => {
            Value::Integer(end.date()?.duration_since(start.date()?).as_secs() / DAY)
        }
        ("trunc", [day, Value::Text(unit)]) => Value::Date(truncate(day.date()?, unit)?),
        ("date_trunc", [Value::Text(unit), time]) if unit.eq_ignore_ascii_case("hour") => {
            Value::Timestamp(time.date()?.at(time.timestamp()?.hour(), 0, 0, 0))
        }
        ("date_trunc", [Value::Text(unit), day]) => {
            let is_day = ["day", "dd"].contains(&unit.to_lowercase().as_str());
            Value::Timestamp(if is_day { day.date()? } else { truncate(day.date()?, unit)? }.into())
        }
        ("last_day", [day]) => Value::Date(day.date()?.last_of_month()),
        ("next_day", [day, Value::Text(name)]) => {
            let named = |weekday: &Weekday| {
                name.len() >= 2 && format!("{weekday:?}").to_lowercase().starts_with(&name.to_lowercase())
            };
            Value::Date(day.date()?.nth_weekday(1, Weekday::Monday.cycle_forward().take(7).find(named)?).ok()?)
        }
        ("to_date" | "date", [day]) => Value::Date(day.date()?),
        ("to_date", [text, pattern]) => Value::Date(parse(text, pattern)?.date()),
        ("to_timestamp" | "timestamp", [time]) => Value::Timestamp(time.timestamp()?),
        ("to_timestamp", [text, pattern]) => Value::Timestamp(parse(text, pattern)?),
        ("unix_timestamp" | "to_unix_timestamp", [time]) => {
            Value::Epoch(parse(time, &Value::Text("yyyy-MM-dd HH:mm:ss".into()))?)
        }
        ("unix_timestamp" | "to_unix_timestamp", [text, pattern]) => Value::Epoch(parse(text, pattern)?),
        ("from_unixtime", [Value::Epoch(time)]) => Value::Text(Value::Timestamp(*time).text()?),
        ("from_unixtime", [Value::Epoch(time), Value::Text(pattern)]) => {
            Value::Text(strtime::format(directives(pattern)?, *time).ok()?)
        }
        ("date_format", [time, Value::Text(pattern)]) => {
            Value::Text(strtime::format(directives(pattern)?, time.timestamp()?).ok()?)
        }
        ("year", [day]) => Value::Integer(day.date()?.year().into()),
        ("month", [day]) => Value::Integer(day.date()?.month().into()),
        ("day" | "dayofmonth", [day]) => Value::Integer(day.date()?.day().into()),
        ("hour", [time]) => Value::Integer(time.timestamp()?.hour().into()),
        ("dayofweek", [day]) => Value::Integer(day.date()?.weekday().to_sunday_one_offset().into()),
        ("weekday", [day]) => Value::Integer(day.date()?.weekday().to_monday_zero_offset().into()),
        _ => return None,
    })
}

fn text_function(name: &str, arguments: &[Value]) -> Option<String> {
    let texts = arguments.iter().map(Value::text).collect::<Option<Vec<_>>>()?;
    let number = |index: usize| usize::try_from(arguments.get(index)?.integer()?).ok();
    let is_plain =
        |pattern: &str| !pattern.is_empty() && pattern.chars().all(|c| c.is_alphanumeric() || "-/_: ".contains(c));
    Some(match (name, texts.as_slice()) {
        ("string", [text]) => text.clone(),
        ("trim", [text]) => text.trim_matches(' ').to_owned(),
        ("concat", _) => texts.concat(),
        ("concat_ws", [separator, parts @ ..]) => parts.join(separator),
        ("replace", [text, from]) if !from.is_empty() => text.replace(from, ""),
        ("replace", [text, from, to]) if !from.is_empty() => text.replace(from, to),
        ("regexp_replace", [text, from, to]) if is_plain(from) && !to.contains('$') => text.replace(from, to),
        ("translate", [text, from, to]) if from.len() == 1 && to.len() <= 1 => text.replace(from, to),
        ("left", [text, _]) => text.chars().take(number(1)?).collect(),
        ("right", [text, _]) => text.chars().skip(text.chars().count().saturating_sub(number(1)?)).collect(),
        ("lpad", [text, _, pad]) if pad.len() == 1 && text.is_ascii() => {
            let width = number(1).filter(|width| *width < 64)?;
            pad.repeat(width.saturating_sub(text.len())) + &text[..text.len().min(width)]
        }
        ("substr" | "substring", [text, _, length @ ..]) if length.len() <= 1 => {
            let start = arguments[1].integer()?;
            let skip = if start < 0 { start.checked_add(text.chars().count() as i64)? } else { (start - 1).max(0) };
            text.chars()
                .skip(usize::try_from(skip).ok()?)
                .take(if length.is_empty() { usize::MAX } else { number(2)? })
                .collect()
        }
        _ => return None,
    })
}

fn arithmetic(name: &str, arguments: &[Value]) -> Option<Value> {
    match (name, arguments) {
        ("int" | "bigint", [epoch @ Value::Epoch(_)]) => Some(epoch.clone()),
        ("int" | "bigint", [Value::Double(number)]) => Some(Value::Integer(*number)),
        ("int" | "bigint", [number]) => number.integer().map(Value::Integer),
        ("-", [Value::Integer(number)]) => number.checked_neg().map(Value::Integer),
        ("-", [Value::Interval { months, seconds }]) => {
            Some(Value::Interval { months: months.checked_neg()?, seconds: seconds.checked_neg()? })
        }
        ("*", _) => arguments
            .iter()
            .try_fold(1i64, |product, factor| product.checked_mul(factor.integer()?))
            .map(Value::Integer),
        ("+", [first, rest @ ..]) => rest.iter().try_fold(first.clone(), add),
        ("interval", _) => arguments.chunks(2).try_fold(Value::Interval { months: 0, seconds: 0 }, |sum, pair| {
            let [amount, Value::Text(unit)] = pair else { return None };
            let units = [
                ("year", 12, 0),
                ("month", 1, 0),
                ("week", 0, 7 * DAY),
                ("day", 0, DAY),
                ("hour", 0, 3600),
                ("minute", 0, 60),
                ("second", 0, 1),
            ];
            let (_, months, seconds) = units.into_iter().find(|(name, ..)| name == unit)?;
            add(
                sum,
                &Value::Interval {
                    months: amount.integer()?.checked_mul(months)?,
                    seconds: amount.integer()?.checked_mul(seconds)?,
                },
            )
        }),
        _ => None,
    }
}

fn add(left: Value, right: &Value) -> Option<Value> {
    Some(match (&left, right) {
        (Value::Integer(a), Value::Integer(b)) => Value::Integer(a.checked_add(*b)?),
        (Value::Text(hour), Value::Integer(b)) if hour.len() <= 2 => Value::Double(left.integer()?.checked_add(*b)?),
        (Value::Date(_), Value::Integer(_)) => date_function("date_add", &[left, right.clone()])?,
        (Value::Epoch(time), Value::Integer(seconds)) => {
            Value::Epoch(time.checked_add(SignedDuration::from_secs(*seconds)).ok()?)
        }
        (Value::Interval { months: a, seconds: b }, Value::Interval { months, seconds }) => {
            Value::Interval { months: a.checked_add(*months)?, seconds: b.checked_add(*seconds)? }
        }
        (_, Value::Interval { months, seconds }) => {
            let time = left.timestamp()?.checked_add(Span::new().try_months(*months).ok()?).ok()?;
            let time = time.checked_add(SignedDuration::from_secs(*seconds)).ok()?;
            if matches!(left, Value::Date(_)) && seconds % DAY == 0 {
                Value::Date(time.date())
            } else {
                Value::Timestamp(time)
            }
        }
        _ => return None,
    })
}

fn truncate(day: Date, unit: &str) -> Option<Date> {
    match unit.to_lowercase().as_str() {
        "year" | "yyyy" | "yy" => Some(day.first_of_year()),
        "quarter" | "q" => Date::new(day.year(), (day.month() - 1) / 3 * 3 + 1, 1).ok(),
        "month" | "mon" | "mm" => Some(day.first_of_month()),
        "week" => Some(crate::model::add_days(day, -i32::from(day.weekday().to_monday_zero_offset()))),
        _ => None,
    }
}

/// A Java date pattern as strftime directives.
fn directives(pattern: &str) -> Option<String> {
    let fields = [
        ("yyyy", "%Y"),
        ("yy", "%y"),
        ("MM", "%m"),
        ("dd", "%d"),
        ("HH", "%H"),
        ("H", "%-H"),
        ("mm", "%M"),
        ("ss", "%S"),
    ];
    let run = |run: &[u8]| {
        let run = str::from_utf8(run).ok()?;
        let literal = run.chars().all(|c| c.is_ascii_digit() || "-/_:. ".contains(c));
        if literal {
            Some(run.to_owned())
        } else {
            fields.iter().find(|(java, _)| *java == run).map(|(_, directive)| directive.to_string())
        }
    };
    pattern.as_bytes().chunk_by(|a, b| a == b).map(run).collect()
}

fn parse(value: &Value, pattern: &Value) -> Option<DateTime> {
    if let Value::Date(_) | Value::Timestamp(_) = value {
        return value.timestamp();
    }
    let time = strtime::parse(directives(&pattern.text()?)?, value.text()?).ok()?;
    let day = Date::new(time.year()?, time.month().unwrap_or(1), time.day().unwrap_or(1)).ok()?;
    Some(day.to_datetime(
        Time::new(time.hour().unwrap_or(0), time.minute().unwrap_or(0), time.second().unwrap_or(0), 0).ok()?,
    ))
}

impl Value {
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Integer(number) => Some(number.to_string()),
            Self::Date(day) => Some(day.to_string()),
            Self::Timestamp(time) => Some(format!("{} {}", time.date(), time.time())),
            Self::Double(_) | Self::Epoch(_) | Self::Interval { .. } => None,
        }
    }

    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Integer(number) => Some(*number),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    fn date(&self) -> Option<Date> {
        self.timestamp().map(|time| time.date())
    }

    /// Returns the value as a time. `20260301` is none to the engines: without a pattern, they make it NULL.
    fn timestamp(&self) -> Option<DateTime> {
        match self {
            Self::Date(day) => Some((*day).into()),
            Self::Timestamp(time) => Some(*time),
            Self::Text(text) if text.as_bytes().get(4) == Some(&b'-') => text.parse().ok(),
            _ => None,
        }
    }
}
