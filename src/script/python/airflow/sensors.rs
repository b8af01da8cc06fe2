//! What a sensor waits for, as far as its arguments tell.

use crate::model::DateStep;
use crate::script::dag_graph::{Awaited, Wait};
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::parameters::Arguments;
use crate::script::python::value::{Id, Value};
use crate::script::text::{Text, is_hole};
use crate::script::time::{Time, seconds_between};
use crate::script::words::is_among;
use crate::sql::DATED;

/// These sensors wait only for the clock.
const CLOCKS: [&str; 4] = ["TimeSensor", "TimeDelta", "DateTime", "DayOfWeek"];
/// The arguments that every task may have, and that say nothing of what it waits for.
const COMMON: &str = "task_id owner pool queue mode doc doc_md trigger_rule email bucket_name bucket";

/// A sensor that accepts one of these states does not wait for its task to end.
const UNFINISHED: &str = "running queued scheduled deferred up_for_retry up_for_reschedule";

/// The columns that have a fixed value in `dt=#/site=us` or in `dt='#' AND site='us'`.
fn fixed_values(partition: &str) -> Vec<(String, String)> {
    if partition.to_lowercase().contains(" or ") {
        return Vec::new();
    }
    let pair = regex_lite::Regex::new(r#"(\w+) *= *['"]?([\w.-]+)(?:['"/ ]|$)"#).expect("it is constant");
    pair.captures_iter(partition).map(|found| (found[1].to_lowercase(), found[2].to_owned())).collect()
}

impl Interpreter<'_, '_> {
    /// Returns what a sensor waits for. `classes` are the names of its class and of that class's bases.
    pub(super) fn waits_of(&mut self, id: Id, classes: &[String]) -> Going<Vec<Wait>> {
        let mut waits = Vec::new();
        let place = self.reader.files.place(id.site, None);
        let mut add = |target: Awaited, day: Option<i32>| waits.push(Wait { target, day, place: place.clone() });
        if let Some(dag) = self.argument(id, "external_dag_id") {
            let states = self.texts_in(id, "allowed_states")?;
            if states.iter().any(|state| state.known().is_some_and(|state| is_among(&state, UNFINISHED))) {
                return Ok(Vec::new());
            }
            let schedule = self.name_in(&dag);
            let logical_date = self.awaited_logical_date(id)?;
            let names = self.texts_in(id, "external_task_id external_task_ids external_task_group_id")?;
            let names: Vec<Option<String>> = names.iter().map(|name| Some(self.reader.whole_name(name))).collect();
            for name in if names.is_empty() { vec![None] } else { names } {
                add(Awaited::Job { schedule: schedule.clone(), name, logical_date }, None);
            }
        } else if self.argument(id, "partition_names").is_some() {
            for name in self.texts_in(id, "partition_names")? {
                let table = name.split_by(&Text::from("/")).remove(0);
                add(self.awaited_table(&table, &name), self.day_in(&name));
            }
        } else if self.argument(id, "table table_name").is_some() {
            let database =
                self.texts_in(id, "schema database database_name db")?.pop().filter(|name| !name.is("default"));
            let partition = self.texts_in(id, "partition partition_name expression")?.pop();
            // By default the sensor asks for `ds`.
            let day = partition.as_ref().map_or(Some(-1), |partition| self.day_in(partition));
            let partition = partition.unwrap_or_default();
            for table in self.texts_in(id, "table table_name")? {
                let prefix = database.clone().filter(|_| !table.has('.')).map(|name| name.and(".")).unwrap_or_default();
                add(self.awaited_table(&prefix.plus(&table), &partition), day);
            }
        } else if self.argument(id, "sql hql").is_none()
            && !classes.iter().any(|class| CLOCKS.iter().any(|word| class.contains(word)))
        {
            let bucket = self.texts_in(id, "bucket_name bucket")?.pop().unwrap_or_default();
            let mut texts = Vec::new();
            for name in self.made.tasks[&id]
                .given
                .clone()
                .into_iter()
                .filter(|name| !is_among(name, COMMON) && !name.ends_with("conn_id"))
            {
                texts.extend(self.texts_in(id, &name)?);
            }
            let paths: Vec<Text> = texts.iter().flat_map(Text::words).filter(|word| word.has('/')).collect();
            for path in &paths {
                let is_whole = path.after("/").is_some() || path.has(':');
                let whole = if is_whole { path.clone() } else { Text::from("/").plus(&bucket).and("/").plus(path) };
                add(Awaited::Files(self.as_pattern(&whole)), self.day_in(path));
            }
            if paths.is_empty() {
                add(Awaited::Other(self.as_pattern(&Text::joined(&texts, &Text::from(" ")))), None);
            }
        }
        Ok(waits)
    }

    /// Each text that the first of these arguments, or an item of it, may be.
    fn texts_in(&mut self, id: Id, names: &str) -> Going<Vec<Text>> {
        let Some(value) = self.argument(id, names) else { return Ok(Vec::new()) };
        let items = self.one_or_several(&value, id.site)?;
        let text = |item: Value| match item {
            Value::Text(text) => Some(text),
            other => other.is_unknown().then(|| Text::unknown(id.site)),
        };
        Ok(Value::item_cases(&self.reader.holes, &items).into_iter().filter_map(text).collect())
    }

    fn awaited_table(&self, table: &Text, partition: &Text) -> Awaited {
        match table.known() {
            Some(name) => Awaited::Table(name, fixed_values(&self.as_pattern(partition))),
            None => Awaited::Other(self.as_pattern(table)),
        }
    }

    fn as_pattern(&self, text: &Text) -> String {
        let part = |value: char| match self.reader.holes.digit(value) {
            Some(_) => DATED.to_owned(),
            None if is_hole(value) => "*".into(),
            None => value.into(),
        };
        text.iter().map(|character| part(character.value)).collect()
    }

    /// The first day that a text names, counted from the run day.
    fn day_in(&self, text: &Text) -> Option<i32> {
        let mut digits = text.iter().filter_map(|character| self.reader.holes.digit(character.value));
        let mut hours = 0;
        for step in digits.find(|digit| digit.date.format.ends_with('d'))?.date.steps() {
            match step {
                DateStep::Hours(more) => hours += i32::from(more),
                DateStep::Days(more) => hours += 24 * i32::from(more),
                DateStep::StartOfDay => hours -= hours.rem_euclid(24),
                _ => return None,
            }
        }
        Some(hours.div_euclid(24))
    }

    /// Returns the logical date of the run that an `ExternalTaskSensor` looks for.
    fn awaited_logical_date(&mut self, id: Id) -> Going<Option<i64>> {
        let dag = self.made.tasks[&id].dag;
        let own: Option<i64> = self.timing_of(dag).logical_date();
        let time: Time = self.logical_time(dag);
        let shift = match (self.argument(id, "execution_delta"), self.argument(id, "execution_date_fn")) {
            (None, None) => Some(0),
            (Some(Value::Delta { months: 0, seconds }), _) => Some(-seconds),
            (None, Some(function)) => {
                match self.call(&function, Arguments::of([Value::Time { time, is_date: false }], id.site))? {
                    Value::Time { time: theirs, .. } => seconds_between(time, theirs),
                    _ => None,
                }
            }
            _ => None,
        };
        Ok(own.zip(shift).map(|(own, shift)| own + shift))
    }
}
