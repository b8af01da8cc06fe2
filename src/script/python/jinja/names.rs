//! What a template may name. `template.py` in the DAGs' runtime gives it these, and anything else fails there.

use crate::script::holes::Holes;
use crate::script::python::parameters::Arguments;
use crate::script::python::value::Value;
use crate::script::words::is_among;

pub const HELP: &str = "use `ds`, `logical_date`, the filters `ds` and `ts`, or `macros` with `ds_add`, `ds_format`, \
    `datetime`, `timedelta` and `dateutil`";

pub const DATE_FILTERS: [&str; 5] = ["ds", "ds_nodash", "ts", "ts_nodash", "ts_nodash_with_tz"];

const FILTERS: &str = "abs attr batch capitalize center count d default dictsort e escape filesizeformat first float \
    forceescape format groupby indent int items join last length list lower map max min pprint random reject rejectattr \
    replace reverse round safe select selectattr slice sort string striptags sum title tojson trim truncate unique upper \
    urlencode urlize wordcount wordwrap xmlattr";
const TESTS: &str = "boolean callable defined divisibleby eq equalto escaped even false filter float ge greaterthan gt in \
    integer iterable le lessthan lower lt mapping ne none number odd sameas sequence string test true undefined upper \
    == != < <= > >=";

/// The members of each thing that `macros` leads to. Those of other things are not checked.
const MEMBERS: [(&str, &str); 5] = [
    ("macros", "datetime dateutil ds_add ds_format timedelta"),
    ("dateutil", "parser relativedelta tz"),
    ("dateutil.relativedelta", "relativedelta weekday MO TU WE TH FR SA SU"),
    ("datetime.timedelta", "max min resolution"),
    (
        "datetime.datetime",
        "combine date fromisocalendar fromisoformat fromordinal fromtimestamp isoformat isoweekday max min now replace \
        strftime strptime timestamp today utcfromtimestamp utcnow weekday",
    ),
];
const TIMEDELTA_UNITS: &str = "weeks days hours minutes seconds milliseconds microseconds";
const TEXT_METHODS: &str = "capitalize casefold center count encode endswith expandtabs find format format_map index \
    isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join \
    ljust lower lstrip maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip \
    split splitlines startswith strip swapcase title translate upper zfill";

/// The members of pendulum's times, which include those of Python's.
const TIME_MEMBERS: &str = "\
    EPOCH add age astimezone at average closest combine create ctime date day day_of_week day_of_year days_in_month \
    diff diff_for_humans dst end_of farthest first_of float_timestamp fold for_json format fromisocalendar \
    fromisoformat fromordinal fromtimestamp get_offset hour in_timezone in_tz instance int_timestamp is_anniversary \
    is_birthday is_dst is_future is_leap_year is_local is_long_year is_past is_same_day is_utc isocalendar isoformat \
    isoweekday last_of max microsecond min minute month naive next now nth_of offset offset_hours on previous \
    quarter replace resolution second set start_of strftime strptime subtract time timestamp timetuple timetz \
    timezone timezone_name to_atom_string to_cookie_string to_date_string to_datetime_string to_day_datetime_string \
    to_formatted_date_string to_iso8601_string to_rfc1036_string to_rfc1123_string to_rfc2822_string \
    to_rfc3339_string to_rfc822_string to_rfc850_string to_rss_string to_time_string to_w3c_string today toordinal \
    tz tzinfo tzname utcfromtimestamp utcnow utcoffset utctimetuple week_of_month week_of_year weekday year";

pub fn is_filter(name: &str) -> bool {
    is_among(name, FILTERS) || DATE_FILTERS.contains(&name)
}

pub fn is_test(name: &str) -> bool {
    is_among(name, TESTS)
}

pub fn why_member_is_missing(owner: &Value, name: &str) -> Option<String> {
    match owner {
        Value::Unmodelled(path) => {
            let (_, members) = MEMBERS.iter().find(|(known, _)| *path == *known)?;
            (!is_among(name, members)).then(|| format!("the template is given no `{}.{name}`", as_raw(path)))
        }
        Value::Text(text) if !text.has_unknown() && !is_among(name, TEXT_METHODS) => {
            Some(format!("this value is text, which has no `{name}`"))
        }
        Value::Time { .. } if !is_among(name, TIME_MEMBERS) => {
            Some(format!("this value is a time, which has no `{name}`"))
        }
        _ => None,
    }
}

/// The name by which a template gets at something of Python's.
fn as_raw(path: &str) -> String {
    if path.starts_with("macros") {
        path.into()
    } else {
        format!("macros.{}", path.strip_prefix("datetime.").unwrap_or(path))
    }
}

pub fn is_method_of_dict(name: &str) -> bool {
    is_among(name, "clear copy fromkeys get items keys pop popitem setdefault update values")
}

/// Returns whether a filter gives a text or a number, and so none of the items that it is given.
pub fn gives_text(filter: &str) -> bool {
    !is_among(
        filter,
        "attr batch dictsort groupby map max min random reject rejectattr select selectattr slice sort sum unique",
    )
}

pub fn is_text_and_number(left: &Value, right: &Value) -> bool {
    matches!((left, right), (Value::Text(text), Value::Int(_)) if !text.has_unknown())
}

/// Why a call of one of `macros` certainly raises an exception.
pub fn why_call_fails(path: &str, arguments: &Arguments, holes: &Holes) -> Option<String> {
    let path = &as_raw(path);
    let name = path.strip_prefix("macros.")?;
    let argument = |at: usize, name: &str| arguments.positional.get(at).or(arguments.by_name(name));
    if name == "timedelta" {
        let (unit, _) = arguments.named.iter().find(|(unit, _)| !is_among(unit, TIMEDELTA_UNITS))?;
        return Some(format!("`{path}` takes no `{unit}`"));
    }
    let (count, format) = match name {
        "ds_add" => (2, None),
        "ds_format" => (3, argument(1, "input_format")),
        "datetime.strptime" => (2, argument(1, "")),
        _ => return None,
    };
    if arguments.positional.len() + arguments.named.len() != count {
        return Some(format!("`{path}` takes {count} arguments"));
    }
    if name == "ds_add" && matches!(argument(1, "days"), Some(Value::Text(days)) if days.known().is_some()) {
        return Some(format!("`{path}` takes its days as a number, and not as text"));
    }
    let day = match argument(0, "ds")? {
        Value::Text(day) => day,
        Value::Time { .. } | Value::Int(_) => return Some(format!("`{path}` takes its day as text")),
        _ => return None,
    };
    let format = format.and_then(Value::known)?;
    let example = holes.example(day)?;
    // Python takes only the directives that C has, so `%F` and `%T` fail there too.
    let fits = jiff::fmt::strtime::parse(&format, &example).is_ok() && !format.contains("%F") && !format.contains("%T");
    (!fits).then(|| format!("a day such as `{example}` does not fit the format `{format}`"))
}
