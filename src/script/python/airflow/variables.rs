//! Airflow's variables. Their values stand in its database, so they are looked for where a project may keep a copy.

use crate::script::files::file_name;
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::parameters::Arguments;
use crate::script::python::value::Value;
use crate::script::text::{Location, Text, UNSET};

/// What a template's `var.value` and `var.json` are.
pub const AS_TEXT: &str = "airflow.var.value";
pub const AS_JSON: &str = "airflow.var.json";

impl Interpreter<'_, '_> {
    /// Models `Variable.get`.
    pub(super) fn get_variable(&mut self, arguments: &Arguments) -> Going<Value> {
        let key = arguments.positional.first().or(arguments.by_name("key")).and_then(Value::known).unwrap_or_default();
        let default = arguments.positional.get(1).or(arguments.by_name("default_var")).or(arguments.by_name("default"));
        let is_json = arguments.by_name("deserialize_json").is_some_and(|it| *it != Value::Bool(false));
        self.airflow_variable(&key, is_json, default.filter(|it| **it != Value::None), arguments.location)
    }

    /// Returns `None` unless `owner` is one of a template's two ways to the variables.
    pub(in crate::script::python) fn variable_in_template(
        &mut self,
        owner: &str,
        key: &str,
        location: Location,
    ) -> Option<Going<Value>> {
        (matches!(owner, AS_TEXT | AS_JSON) && key != "get")
            .then(|| self.airflow_variable(key, owner == AS_JSON, None, location))
    }

    /// Returns a variable's value from `vars` in the settings, or else from a file that `airflow variables import`
    /// would take.
    pub(super) fn airflow_variable(
        &mut self,
        key: &str,
        is_json: bool,
        default: Option<&Value>,
        location: Location,
    ) -> Going<Value> {
        let set = self.reader.variables().into_iter().find(|(name, _)| *name == key).map(|(_, text)| text);
        match (set.or_else(|| self.exported_variable(key, location)), default) {
            (Some(text), _) if is_json => {
                self.call(&Value::unmodelled("json.loads"), Arguments::of([Value::Text(text)], location))
            }
            (Some(text), _) => Ok(Value::Text(text)),
            (None, Some(default)) => Ok(default.clone()),
            (None, None) if is_json => Ok(Value::unmodelled("json.?")),
            (None, None) => Ok(Value::Text(Text::hole(UNSET, location))),
        }
    }

    /// Where several files have the key, as with one for each environment, nothing says which of them counts.
    fn exported_variable(&mut self, key: &str, location: Location) -> Option<Text> {
        let project = self.reader.project;
        let named = [format!("{key}.json"), "variables.json".into(), "airflow_variables.json".into()];
        let mut values = Vec::new();
        for path in named.iter().flat_map(|name| project.files_named(file_name(name))) {
            let file = self.reader.files.open(path).ok()?.file;
            values.extend(
                serde_json::from_str::<serde_json::Value>(&file.text).ok().and_then(|all| all.get(key).cloned()),
            );
        }
        values.dedup();
        let [value] = &values[..] else { return None };
        let text = Text::at(&value.as_str().map_or(value.to_string(), str::to_owned), location);
        self.reader.note_value_of(key, &text);
        Some(text)
    }
}
