//! One script with all that has been worked out about it. Its parts are shared, so a copy is cheap.

use std::sync::Arc;

use super::{Check, Compiled, Part};
use crate::bind::Outline;
use crate::lineage::Access;
use crate::lineage::columns::Columns;
use crate::model::{Cadence, Dialect, Finding, Name, Place, SourceFile, Span, Variable};
use crate::script::{Form, ScriptFile, SideEffects, folder_of};
use crate::settings::{Launch, Project, Role, TaskSpec};
use crate::sql::{ParseFinding, ParseFindingKind, Unit};

/// A script under one set of variables.
#[derive(Clone)]
pub struct Script {
    pub source: Arc<ScriptFile>,
    /// The role is `Schema` for a file of plain CREATE TABLE statements, wherever it stands.
    pub role: Role,
    /// The script's settings, which make it a task if its role is to be scheduled.
    pub spec: TaskSpec,
    pub unit: Arc<Unit>,
    pub side_effects: Arc<SideEffects>,
    /// This is set if the script is only a part of another, and no task of its own.
    pub part: Option<Part>,
    pub check: Option<Arc<Check>>,
    pub outline: Arc<Outline>,
    pub compiled: Arc<Compiled>,
}

impl Script {
    /// Returns the first finding that leaves the script's tables in doubt.
    pub fn error(&self) -> Option<&ParseFinding> {
        self.outline.error()
    }

    pub fn cadence(&self) -> Cadence {
        let by_place = if let Role::Scheduled(cadence) = self.role { cadence } else { Cadence::Daily };
        self.spec.settings.cadence.unwrap_or(by_place)
    }

    /// Returns whether the script's SQL, arguments or environment depend on the run day.
    pub fn uses_date(&self) -> bool {
        let is_date = |name: &Name| matches!(self.spec.variables.get(name), Some(Variable::Date(_)));
        let settings = &self.spec.settings;
        let given = || settings.args.iter().map(|word| &word.value).chain(settings.env.values());
        let is_argument = |name: &Name| given().any(|word| word.contains(&format!("{{{name}}}")));
        self.outline.variables.iter().any(is_date)
            || self.unit.context.assembly.as_ref().is_some_and(|assembly| !assembly.dates.is_empty())
            || self.spec.variables.keys().any(|name| is_argument(name) && is_date(name))
    }

    /// Returns whether a finding hides no edge. One in DDL that is never run costs only a schema, but one in a view
    /// hides what its readers read.
    pub fn is_harmless(&self, finding: &ParseFinding) -> bool {
        self.role == Role::Schema && (!finding.bears_on_view || finding.kind == ParseFindingKind::Misread)
    }

    /// Returns how the script is started.
    pub fn launch(&self, project: &Project) -> Launch {
        let launch = project.launch(&self.spec.settings);
        let settings = &self.spec.settings;
        let is_spark = self
            .unit
            .context
            .assembly
            .iter()
            .flat_map(|assembly| &assembly.calls)
            .any(|call| call.dialect == Dialect::Spark)
            && self.source.file.text.contains("pyspark");
        let program = match self.source.form {
            Form::Sql | Form::Jinja => return launch,
            Form::Shell => "bash",
            Form::Python if is_spark => "spark-submit",
            Form::Python | Form::Notebook => "python",
            Form::DataX => "datax.py",
        };
        let mut launch = Launch::of_program(
            program,
            settings,
            if self.side_effects.starts_at_root { "" } else { folder_of(self.path()) },
        );
        // `bash FILE` does not look at the file's first line.
        let is_strict =
            self.source.file.text.lines().take(1).any(|line| line.starts_with("#!") && line.contains(" -e"));
        if is_strict && program == "bash" {
            launch.options.push("-e".into());
        }
        launch
    }

    pub fn access(&self) -> &Access {
        &self.compiled.access
    }

    pub fn columns(&self) -> &Columns {
        &self.compiled.columns
    }

    pub fn path(&self) -> &str {
        &self.source.file.path
    }

    /// Returns whether the script stands for a file as a whole. A generated check and one task of a DAG file do not.
    pub fn is_written_by_hand(&self) -> bool {
        self.part.is_none() && self.check.as_ref().is_none_or(|check| check.entry.is_none())
    }

    /// Returns whether that file is the script's own, or one that it includes, imports or runs.
    pub fn is_made_of(&self, path: &str) -> bool {
        self.path() == path || self.side_effects.files.iter().any(|file| file.path == path)
    }

    /// Returns the script's file, marked with what may be shown of it.
    pub fn raw_file(&self) -> &SourceFile {
        self.side_effects.script.as_ref().unwrap_or(&self.source.file)
    }

    /// Returns the script's SQL.
    pub fn text(&self) -> &str {
        &self.unit.file.text
    }

    /// Returns the parts of the script's SQL between its comments.
    pub fn code(&self) -> impl Iterator<Item = &str> {
        let text = self.text();
        let mut from = 0;
        let ends = crate::sql::comments(text).map(Span::range).chain(std::iter::once(text.len()..text.len()));
        ends.map(move |comment| &text[std::mem::replace(&mut from, comment.end)..comment.start])
    }

    /// Returns the place of a span. With no span, the place is the file as a whole.
    pub fn place(&self, span: impl Into<Option<Span>>) -> Place {
        let entry = self.check.as_ref().and_then(|check| check.entry.clone());
        entry.unwrap_or_else(|| Place::new(&self.unit.file, span.into().unwrap_or_default()))
    }

    pub fn finding(
        &self,
        span: impl Into<Option<Span>>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Finding {
        Finding::new(self.place(span), message, help)
            .task(matches!(self.role, Role::Scheduled(_)).then_some(self.spec.id))
    }
}
