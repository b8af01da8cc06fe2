//! The names that the DAG gives a task's template. `template.py` in the DAGs' runtime is its twin.

use crate::model::{DateStep, DateVariable};
use crate::script::python::Interpreter;
use crate::script::python::heap::ObjectKind;
use crate::script::python::objects::record;
use crate::script::python::value::{Id, Value};
use crate::script::text::Text;
use crate::script::time::Time;

impl Interpreter<'_, '_> {
    /// What every template has.
    pub(in crate::script::python) fn new_context(&mut self) -> Id {
        let globals = [
            ("range", "range"),
            ("dict", "dict"),
            ("namespace", "types.SimpleNamespace"),
            ("cycler", "jinja2.cycler"),
            ("joiner", "jinja2.joiner"),
        ];
        self.allocate(record(ObjectKind::Scope, globals.map(|(name, path)| (name, Value::unmodelled(path)))), 0)
    }

    /// Returns the names of a task's template. Its logical date is one period before the scheduled hour, so that `ds`
    /// is the data day.
    pub(super) fn task_context(&mut self) -> Id {
        let context = self.new_context();
        let grain = self.reader.task.grain;
        let back = grain.step_back();
        let firing = self.reader.project.calendar.macros(grain).date("yyyyMMddHH", &[]).unwrap_or_default();
        let start = self.reader.time(firing).then(back);
        let day = self.reader.time(DateVariable::default()).then(back);
        let mut names = self.dates_of_run(start, day, back);
        let task = self.reader.task;
        let variable = |(name, text): (&'static str, Text)| {
            (
                name.trim_start_matches("params."),
                if task.variables[&name.into()].text().is_some() { raw(text) } else { Value::Text(text) },
            )
        };
        let variables: Vec<(&str, Value)> = self.reader.variables().into_iter().map(variable).collect();
        names.push(("params".into(), self.new_dict(variables.iter().cloned(), 0)));
        for (name, value) in names.iter().map(|(name, value)| (name.as_str(), value.clone())).chain(variables) {
            self.set_field(context, name, value);
        }
        context
    }

    /// The names that Airflow gives the dates of a run. `start` is its logical date, `day` the midnight before that, and
    /// `back` leads from one run to the run before.
    pub(in crate::script::python) fn dates_of_run(
        &mut self,
        start: Time,
        day: Time,
        back: DateStep,
    ) -> Vec<(String, Value)> {
        let forth = match back {
            DateStep::Hours(count) => DateStep::Hours(-count),
            DateStep::Days(count) => DateStep::Days(-count),
            DateStep::Months(count) => DateStep::Months(-count),
            other => other,
        };
        let is_utc = self.reader.project.calendar.zone_name() == "UTC";
        let offset = if is_utc { Text::from("+00:00") } else { Text::unknown(0) };
        let holes = &mut self.reader.holes;
        let mut names: Vec<(String, Value)> = vec![
            ("ts".into(), Value::Text(holes.format(start, "%FT%T", 0).plus(&offset))),
            ("ts_nodash".into(), Value::Text(holes.format(start, "%Y%m%dT%H%M%S", 0))),
            ("macros".into(), Value::unmodelled("macros")),
        ];
        let days = [
            ("", day),
            ("next_", day.then(forth)),
            ("prev_", day.then(back)),
            ("yesterday_", day.then(DateStep::Days(-1))),
            ("tomorrow_", day.then(DateStep::Days(1))),
        ];
        for (prefix, time) in days {
            names.push((format!("{prefix}ds"), Value::Text(holes.format(time, "%F", 0))));
            names.push((format!("{prefix}ds_nodash"), Value::Text(holes.format(time, "%Y%m%d", 0))));
        }
        let moments = [
            ("execution_date", start),
            ("logical_date", start),
            ("data_interval_start", start),
            ("data_interval_end", start.then(forth)),
            ("next_execution_date", start.then(forth)),
            ("prev_execution_date", start.then(back)),
        ];
        names.extend(moments.map(|(name, time)| (name.into(), Value::Time { time, is_date: false })));
        names
    }
}

/// A variable's text, or the number or truth that it spells.
fn raw(text: Text) -> Value {
    match text.known() {
        Some(word) if word == "true" || word == "false" => Value::Bool(word == "true"),
        Some(digits) if let Some(number) = digits.parse::<i64>().ok().filter(|number| number.to_string() == digits) => {
            Value::Int(number)
        }
        _ => Value::Text(text),
    }
}
