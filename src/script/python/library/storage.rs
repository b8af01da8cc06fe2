//! What pandas, Databricks' utilities and clients of HTTP do to folders and tables.

use crate::script::python::Interpreter;
use crate::script::python::heap::Object;
use crate::script::python::modelling::{Answer, Given, Row, Stop};
use crate::script::python::value::Value;
use crate::script::text::Text;
use crate::script::transfer;
use crate::sql::FolderRole;

pub const TABLE: &[Row] = &[
    (
        "pandas.read_parquet pandas.read_orc pandas.read_csv pandas.read_json pandas.read_table pandas.read_excel",
        "path~? * **",
        |python, given| with_pandas(python, FolderRole::Read, given),
    ),
    ("pandas.?.to_parquet pandas.?.to_orc pandas.?.to_csv pandas.?.to_json", "path~? * **", |python, given| {
        with_pandas(python, FolderRole::Write, given)
    }),
    ("dbutils.fs.cp dbutils.fs.mv", "source~ dest~ * **", |python, given| {
        let words =
            [Text::from("-cp"), python.text_of(&given[0], given.location)?, python.text_of(&given[1], given.location)?];
        transfer::hdfs(python.reader, &words, "", given.location);
        python.may_raise();
        Ok(Value::Unknown)
    }),
    ("requests.get requests.post requests.put requests.request requests.?.post requests.?.put", "* **", request),
    ("urllib.request.urlopen urllib.request.Request urllib2.urlopen urllib2.Request", "* **", request),
];

/// A path with no scheme names a file of the worker's own disk.
fn with_pandas(python: &mut Interpreter<'_, '_>, role: FolderRole, given: &Given) -> Answer {
    if let Value::Text(path) = &given[0] {
        let is_shared = |path: &Text| {
            path.to_string().contains(":/") && path.after("http").is_none() || path.after("/dbfs/").is_some()
        };
        for path in python.reader.holes.each(path).into_iter().filter(is_shared) {
            python.reader.use_folder(role, &path.after("/dbfs").unwrap_or(path), given.location);
        }
    }
    python.may_raise();
    Ok(Value::unmodelled("pandas.?"))
}

fn request(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut values: Vec<Value> = given.rest.values().cloned().collect();
    for object in given.rest.values().filter_map(|value| python.object(value)) {
        if matches!(*object, Object::Dict(_)) {
            values.extend(object.values().into_iter().cloned());
        }
    }
    let texts: Vec<Text> =
        values.into_iter().filter_map(|value| if let Value::Text(text) = value { Some(text) } else { None }).collect();
    transfer::request(python.reader, given.path, &texts, given.location);
    Err(Stop::NotModelled)
}
