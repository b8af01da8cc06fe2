//! A job as one of our tasks, with a variable for each placeholder.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::placeholder::{self, Part, Placeholder, Value};
use super::{Job, Schedule, Work};
use crate::model::{Cadence, Cron, Grain, Name, Result, TaskId, Variable, Variables, built_in_variables};
use crate::script::{Form, ScriptFile};
use crate::settings::{Engine, List, Located, Project, Role, TaskSpec};
use crate::sql::UNKNOWN_VALUE;

#[derive(Clone, Default)]
pub struct Draft {
    pub cadence: Cadence,
    pub cron: Option<Arc<Cron>>,
    /// The script that stood in the schedule, with `${name}` for each variable.
    pub text: Option<String>,
    /// A command line that does the whole job, with `{name}` for each variable.
    pub command: Option<String>,
    pub arguments: Vec<String>,
    /// The variables that differ from the built-in ones.
    pub variables: Variables,
    /// The variables whose values the schedule does not tell.
    pub open: BTreeSet<Name>,
    /// The variables that stand in the text of a program.
    pub fill: BTreeSet<Name>,
    pub environment: BTreeMap<String, String>,
    pub program: Option<String>,
    pub options: Vec<String>,
    pub folder: Option<String>,
}

impl Draft {
    pub fn of(job: &Job, schedule: &Schedule) -> Self {
        let action = &job.action;
        let mut draft = Self {
            cadence: schedule.firing.cadence(),
            cron: schedule.firing.cron.clone(),
            program: action.program.clone(),
            options: action.options.iter().map(|option| placeholder::shown(option)).collect(),
            folder: action.folder.clone(),
            ..Self::default()
        };
        draft.add_variables(&action.variables);
        match &action.work {
            Work::Script(_, words) => draft.arguments = words.iter().map(|word| draft.in_words(word)).collect(),
            Work::Embedded(form, text) | Work::Sketch(form, text) => {
                draft.text = Some(draft.in_script(text, matches!(form, Form::Shell | Form::Python)));
            }
            Work::Nothing | Work::OfDag(_) | Work::Unknown(_) => {}
        }
        draft.command = match (&action.launcher, &action.work) {
            (Some(line), _) => Some(draft.in_words(line)),
            (None, Work::Embedded(Form::Shell, line)) if !line.contains('\n') => Some(draft.in_words(line)),
            _ => None,
        };
        for (name, value) in &action.environment {
            let value = draft.in_words(value);
            draft.environment.insert(name.clone(), value);
        }
        draft
    }

    /// Adds the job's variables under their own names, since the SQL knows them by those.
    fn add_variables(&mut self, given: &BTreeMap<String, String>) {
        let built_in = built_in_variables(self.cadence);
        let mut mixed = Vec::new();
        for (name, text) in given.iter().map(|(name, text)| (Name::from(name), text)) {
            let value = match &placeholder::parts(text)[..] {
                [Part::Placeholder(Placeholder { value: Value::Date(date), .. })] => Variable::Date(*date),
                [Part::Placeholder(Placeholder { value: Value::Open, .. })] => {
                    self.open.insert(name);
                    continue;
                }
                _ => {
                    mixed.push((name, text));
                    Variable::Text(placeholder::shown(text))
                }
            };
            if built_in.get(&name) != Some(&value) {
                self.variables.insert(name, value);
            }
        }
        for (name, text) in mixed {
            let value = placeholder::replaced(text, |placeholder| match placeholder.value {
                Value::Text(text) => text,
                _ => format!("${{{}}}", self.name_of(&placeholder)),
            });
            self.variables.insert(name, Variable::Text(value));
        }
    }

    fn in_words(&mut self, text: &str) -> String {
        placeholder::replaced(text, |placeholder| {
            // With the `$`, a variable that has no value is reported, and does not pass for plain text.
            let sign = if placeholder.value == Value::Open { "$" } else { "" };
            format!("{sign}{{{}}}", self.name_of(&placeholder))
        })
    }

    fn in_script(&mut self, text: &str, is_program: bool) -> String {
        placeholder::replaced(text, |placeholder| {
            let mut name = self.name_of(&placeholder);
            // The script may use a variable of its own under the name that we have chosen.
            if placeholder.name.is_empty() && is_program && text.contains(&format!("${{{name}}}")) {
                name = self.name_of(&Placeholder { name: format!("scheduled_{name}"), ..placeholder });
            }
            if is_program {
                self.fill.insert(name);
            }
            format!("${{{name}}}")
        })
    }

    fn name_of(&mut self, placeholder: &Placeholder) -> Name {
        let value = match &placeholder.value {
            Value::Date(date) => Variable::Date(*date),
            Value::Text(text) => Variable::Text(text.clone()),
            Value::Open => {
                let name = Name::from(&placeholder.name);
                self.open.insert(name);
                return name;
            }
        };
        let mut known = built_in_variables(self.cadence);
        known.extend(self.variables.clone());
        known.retain(|name, _| !self.open.contains(name));
        let stem = match &placeholder.value {
            _ if !placeholder.name.is_empty() => &placeholder.name,
            _ if let Some((name, _)) = known.iter().rfind(|(_, other)| **other == value) => return *name,
            Value::Date(date) if date.format == "%H" => "run_hour",
            _ => "date",
        };
        let mut names =
            (1..).map(|number| Name::from(&if number == 1 { stem.into() } else { format!("{stem}_{number}") }));
        let is_free = |name: &Name| !self.open.contains(name) && known.get(name).is_none_or(|other| *other == value);
        let name = names.find(is_free).unwrap_or_default();
        if !known.contains_key(&name) {
            self.variables.insert(name, value);
        }
        name
    }

    /// Makes the task whose tables are the job's. A variable that the schedule leaves open is unknown there, unless the
    /// settings give it a value.
    pub(super) fn into_task(
        self,
        id: TaskId,
        job: &Job,
        project: &Project,
    ) -> Result<Option<(Arc<ScriptFile>, TaskSpec)>> {
        let mut source = match (&job.action.work, self.text) {
            (Work::Script(path, _), _) => ScriptFile::read(project, path)?.on_its_own(&[]),
            (Work::Embedded(form, _) | Work::Sketch(form, _), Some(text)) => {
                ScriptFile::embedded(format!("{} ({})", job.defined_in, job.name.replace('/', " ")), text, *form)
            }
            _ => return Ok(None),
        };
        source.role = Role::Scheduled(self.cadence);
        source.has_any_arguments = false;
        let Some(mut spec) = source.tasks(project, &[]).into_iter().next() else { return Ok(None) };
        let list = |words: Vec<String>| List(words.into_iter().map(Located::nowhere).collect());
        let settings = Arc::make_mut(&mut spec.settings);
        settings.run = Some(true);
        settings.cadence = Some(self.cadence);
        settings.cron = self.cron;
        settings.args = list(self.arguments).0;
        settings.env.extend(self.environment);
        settings.fill = list(self.fill.iter().map(Name::to_string).collect());
        settings.folder = self.folder.map(|folder| if folder.is_empty() { ".".into() } else { folder });
        settings.engine = Engine { program: self.program, options: Some(list(self.options)), ..Engine::default() };
        // What the settings say of the script's order and times is for our own DAGs.
        settings.depends_on = List::default();
        settings.deadline = None;
        settings.due_after = None;
        settings.not_before = None;
        let variables = Arc::make_mut(&mut spec.variables);
        let built_in = built_in_variables(self.cadence);
        for name in self.open {
            if !variables.contains_key(&name) || built_in.contains_key(&name) {
                variables.insert(name, Variable::Text(UNKNOWN_VALUE.into()));
            }
        }
        let grain = self.cadence.grain();
        if grain == Grain::Hour {
            variables.extend(built_in);
        }
        variables.extend(self.variables);
        Ok(Some((Arc::new(source), TaskSpec { id, base: id, grain, ..spec })))
    }
}
