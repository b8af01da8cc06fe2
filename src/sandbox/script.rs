//! A script as the sandbox runs it: its SQL on one day, with each statement sorted by its kind.
//!
//! A shell or Python file is never run. Its SQL is, but only where that is the whole of its job.

use super::Stop;
use super::guard::{Setting, foreign_code, is_over_a_connector};
use crate::bind::Catalog;
use crate::compile::Concrete;
use crate::model::{Period, Place, Span, Variables};
use crate::script::{ScriptFile, SideEffects};
use crate::secret::MASK;
use crate::settings::{Project, TaskSpec};
use crate::sql::plan::{Action, Alteration, Statement};
use crate::sql::{self, Context, Filled, FilledCall, ParseFindingKind, Unit, Word};

/// These statements show, cache or annotate, and change no row.
const WITHOUT_EFFECT: [&str; 14] = [
    "use", "show", "desc", "describe", "explain", "refresh", "analyze", "cache", "uncache", "clear", "comment",
    "grant", "revoke", "list",
];

/// A setting with one of these in its name changes no row, so it can be left out where its value is not known.
const ONLY_TUNING: [&str; 7] = ["queue", "job.name", "app.name", "memory", "java.opts", "priority", "reduce"];

/// What one session of an engine gets.
pub struct Call {
    pub concrete: Concrete,
    /// The settings that the engine is started with.
    pub settings: Vec<(String, String)>,
    pub steps: Vec<ScriptStep>,
}

pub struct ScriptStep {
    pub kind: StepKind,
    pub text: String,
    /// Where each line of the step was written.
    pub lines: Vec<Place>,
}

pub enum StepKind {
    /// The step is a SET or a RESET of this key.
    Setting(String),
    /// The step is an ADD JAR or an ADD FILE.
    Resource,
    /// The step is the plan's statement with this index.
    Statement(usize),
}

impl ScriptStep {
    pub fn place(&self) -> Place {
        self.lines[0].clone()
    }

    pub fn place_from_the_end(&self, lines: usize) -> Option<Place> {
        self.lines.iter().rev().nth(lines).cloned()
    }
}

/// A script's SQL in one run, and what it does besides.
pub fn unit_on(project: &Project, source: &ScriptFile, spec: &TaskSpec, period: Period) -> (Unit, SideEffects) {
    let values: Variables =
        spec.variables.iter().map(|(name, value)| (*name, value.on(period, &project.calendar))).collect();
    let (unit, side_effects) = source.unit_of_a_good_night(project, spec, Some(period));
    (Unit::new(unit.file, Context { variables: values.into(), ..unit.context }), side_effects)
}

/// Refuses the whole script if the sandbox cannot run some part of it.
pub fn calls(unit: &Unit, side_effects: &SideEffects, catalog: &Catalog) -> Result<Vec<Call>, Stop> {
    let plan = unit.parse();
    let is_fatal = |kind: ParseFindingKind| kind.hides_tables() || kind == ParseFindingKind::UndefinedInString;
    if let Some(finding) = plan.parse_findings.iter().find(|finding| is_fatal(finding.kind)) {
        let stop = if finding.kind == ParseFindingKind::UnknownSql { Stop::skipped } else { Stop::failed };
        let place = Place::new(&unit.file, finding.span);
        return Err(stop(crate::secret::without_secrets(&finding.message, &place)).at(place));
    }
    require_only_sql(unit, side_effects)?;
    if let Some(statement) = plan.statements.iter().find(|statement| statement.branch > 0) {
        let reason = "whether this statement runs depends on what only the program's run can tell";
        return Err(Stop::skipped(reason).at(Place::new(&unit.file, statement.span)));
    }
    sql::filled(&unit.file.text, &unit.context).into_iter().map(|call| sorted(call, unit, catalog)).collect()
}

fn require_only_sql(unit: &Unit, side_effects: &SideEffects) -> Result<(), Stop> {
    if let Some(note) = side_effects.notes.iter().find(|note| note.kind.leaves_doubt()) {
        return Err(Stop::skipped(format!("its SQL may not be its whole job: {}", note.message)).at(note.place.clone()));
    }
    if side_effects.always_fails {
        return Err(Stop::failed("started as the settings say, it never ends in success"));
    }
    let mut others: Vec<(Place, &str)> = Vec::new();
    others.extend(
        side_effects.other_work.iter().map(|(place, _)| (place.clone(), "it starts a program that acts elsewhere")),
    );
    let at = |span: Span| Place::new(&unit.file, span);
    others.extend(side_effects.transfers.iter().map(|it| (at(it.span), "it moves rows to or from another database")));
    if let Some(assembly) = &unit.context.assembly {
        others.extend(assembly.effects.iter().map(|(span, _)| (at(*span), "it works on a table without SQL")));
        others.extend(assembly.folders.iter().map(|folder| (at(folder.span), "it works on files")));
    }
    if let Some(start) = unit.file.text.find(MASK).filter(|_| !side_effects.secrets.is_empty()) {
        others.push((at(Span::new(start, start)), "it puts a secret into a statement"));
    }
    match others.into_iter().next() {
        Some((place, what)) => Err(Stop::skipped(format!("its SQL is not its whole job: {what}")).at(place)),
        None => Ok(()),
    }
}

fn sorted(call: FilledCall, unit: &Unit, catalog: &Catalog) -> Result<Call, Stop> {
    let mut text = String::new();
    let mut spans = Vec::new();
    for statement in &call.statements {
        spans.push(Span::new(text.len(), text.len() + statement.text.len()));
        text += &statement.text;
        text += "\n;\n";
    }
    let concrete = Concrete::of_text(&unit.file.path, text, &call.context, catalog);
    let mut steps = Vec::new();
    for (Filled { text, lines }, span) in call.statements.into_iter().zip(spans) {
        let lines: Vec<Place> = lines.into_iter().map(|line| Place::new(&unit.file, line)).collect();
        let first = concrete.plan.statements.partition_point(|statement| statement.span.start < span.start);
        let within = concrete.plan.statements[first..].iter().take_while(|it| it.span.start < span.end).count();
        let kind = match (within, concrete.plan.statements.get(first)) {
            _ if text.contains("${") && sql::setting_in(&text).is_none() => {
                Err("it holds a value that only the real run can tell".to_owned())
            }
            (0, _) => kind_of_command(&text),
            (1, Some(statement)) => {
                is_to_be_run(statement, &text).map(|runs| runs.then_some(StepKind::Statement(first)))
            }
            _ => Err("a variable makes several statements of it".to_owned()),
        };
        if let Some(kind) = kind.map_err(|reason| Stop::skipped(reason).at(lines[0].clone()))? {
            steps.push(ScriptStep { kind, text, lines });
        }
    }
    let given = call.context.variables.iter().filter_map(|(name, value)| Some((name.as_str(), value.text()?)));
    let given = given.filter(|_| unit.context.assembly.is_some());
    let mut settings = Vec::new();
    for (key, value) in call.context.settings.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain(given) {
        let key = key.trim_start_matches("hiveconf:").trim_start_matches("spark.hadoop.");
        if (key.starts_with("spark.sql.") || key.starts_with("hive.")) && Setting::named(key) == Setting::Passed {
            settings.push((key.to_owned(), value.to_owned()));
        }
    }
    Ok(Call { concrete, settings, steps })
}

/// Sorts a statement whose arguments are free text. `None` means that it is left out.
fn kind_of_command(text: &str) -> Result<Option<StepKind>, String> {
    if let Some(key) = sql::setting_in(text) {
        return match Setting::named(key) {
            Setting::Passed if text.contains("${") && ONLY_TUNING.iter().any(|part| key.contains(part)) => Ok(None),
            Setting::Passed => Ok(Some(StepKind::Setting(key.to_owned()))),
            Setting::LeftOut if key.is_empty() => Err("its RESET would undo the sandbox's own settings".to_owned()),
            Setting::LeftOut => Ok(None),
            Setting::Refused => Err(format!("with {key} set, a name could mean a table outside the sandbox")),
        };
    }
    let first = text.split_whitespace().next().unwrap_or_default().to_lowercase();
    match first.as_str() {
        _ if sql::adds_resource(text) => Ok(Some(StepKind::Resource)),
        "set" | "list" | "reload" => Ok(None),
        _ => Err(format!("its `{first}` command could reach outside the sandbox")),
    }
}

/// Returns whether a statement must run. One that changes no row of a table is left out.
fn is_to_be_run(statement: &Statement, text: &str) -> Result<bool, String> {
    let words: Vec<Word> = sql::words(text).unwrap_or_default();
    foreign_code(&words).map_or(Ok(()), Err)?;
    if statement.actions.is_empty() {
        let starts_with = |wanted: &[&str]| words.iter().zip(wanted).all(|(word, wanted)| word.is(wanted));
        let is_idle = WITHOUT_EFFECT.iter().any(|word| starts_with(&[word]))
            || ["database", "schema", "namespace"].iter().any(|kind| starts_with(&["create", kind]))
            || starts_with(&["set", "catalog"]);
        return if is_idle {
            Ok(false)
        } else if starts_with(&["drop", "temporary", "function"]) || starts_with(&["drop", "temporary", "macro"]) {
            Ok(true)
        } else {
            Err("a statement of this kind could reach outside the sandbox".to_owned())
        };
    }
    let mut runs = false;
    for action in &statement.actions {
        let refusal = match action {
            Action::Maintain(_)
            | Action::Register { has_location: false, .. }
            | Action::Alter { alteration: Alteration::Comment(_) | Alteration::Other, .. } => continue,
            Action::Export(_) => "it writes files outside any table",
            Action::Load { .. } => "it loads files, which would move them",
            Action::Register { .. } => "it gives a table a folder, which may be production's",
            Action::Restore(_) => "it restores a snapshot, which the sandbox does not have",
            Action::Move { partition, .. } if !partition.is_empty() => "it moves a partition",
            Action::Alter { alteration: Alteration::Repartition | Alteration::Evolve, .. } => {
                "it changes how a table is laid out"
            }
            Action::DefineView { .. } if is_over_a_connector(&words) => "its view stands over another database",
            Action::RenameView { to: Some(_), .. } => "it renames a temporary view",
            Action::Function(function) if !function.name.temporary => "it creates a permanent function",
            Action::Assign { .. } => "it uses a session variable",
            _ => {
                runs = true;
                continue;
            }
        };
        return Err(refusal.to_owned());
    }
    Ok(runs)
}
