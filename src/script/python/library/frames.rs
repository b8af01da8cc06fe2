//! The names of a DataFrame's columns, where a query or a plain `select` tells them. `insertInto` goes by position, so
//! they show whether each lands in its own column. Such a frame is a value from outside whose path holds the names.

use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::modelling::{Modelled, Row, identity};
use crate::script::python::value::Value;
use crate::script::text::{Location, Text};
use crate::script::words::is_among;

const PREFIX: &str = "pyspark.?columns ";
/// The field of a writer that holds the names.
pub const COLUMNS: &str = "columns ";
/// These methods keep the columns as they are, and take no query and no function.
const KEEP_COLUMNS: &str = "alias cache checkpoint coalesce distinct dropDuplicates drop_duplicates dropna fillna limit \
    localCheckpoint orderBy persist repartition sort sortWithinPartitions";

pub const TABLE: &[Row] = &[
    ("frame.unchanged", "self * **", identity),
    ("pyspark.?.select", "*", |python, given| {
        let mut values = given.rest.positional.clone();
        if let [list] = &values[..]
            && python.object(list).is_some()
        {
            values = python.sequence(list, given.location)?.items;
        }
        let names: Vec<String> = values.iter().map(Value::known).collect::<Option<_>>().modelled()?;
        Ok(with_columns(&names))
    }),
];

/// Returns a DataFrame whose columns are not known.
pub(super) fn frame() -> Value {
    Value::unmodelled("pyspark.?")
}

fn with_columns(names: &[String]) -> Value {
    let is_plain = |name: &String| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    if names.is_empty() || !names.iter().all(is_plain) {
        return frame();
    }
    Value::unmodelled(&format!("{PREFIX}`{}`", names.join("`, `")))
}

pub fn of_query(sql: &Text) -> Value {
    crate::sql::selected_names(&sql.to_string()).map_or_else(frame, |names| with_columns(&names))
}

impl Interpreter<'_, '_> {
    /// Returns `None` where `owner` is no frame with known columns, or the attribute may have others.
    pub(in crate::script::python) fn attribute_of_frame(
        &mut self,
        owner: &str,
        name: &str,
        location: Location,
    ) -> Option<Going<Value>> {
        let names = owner.strip_prefix(PREFIX)?;
        if name == "write" {
            return Some(Ok(self.new_handle("writer", [(COLUMNS, Value::of(names))], location)));
        }
        is_among(name, KEEP_COLUMNS)
            .then(|| Ok(Value::method(Value::unmodelled(owner), Value::unmodelled("frame.unchanged"))))
    }
}
