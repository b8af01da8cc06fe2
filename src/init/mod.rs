//! Proposes settings that fit a repository's scripts, and lists what a person must still decide.
//!
//! The scripts are analysed with bare settings first. From that, `purposes` decides what each file is for, `variables`
//! guesses the missing values, and `sources` lists the outside tables. With `--from`, `carry` takes the tasks from the
//! old schedule instead.

mod arguments;
mod carry;
mod entries;
mod foreign;
mod layout;
mod notes;
mod purposes;
mod sources;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use encoding_rs::Encoding;

use crate::compile::Script;
use crate::graph::Analysis;
use crate::model::{Dialect, Error, Result, join};
use crate::repo::Snapshot;
use crate::report::json_line as quoted;
use crate::script::{Form, task_id};
use crate::settings::{Role, SETTINGS_FILE};
pub use carry::{Carried, carry};
use layout::{EXCLUDED, Purpose, globs};

const EVERYTHING: &str = "schedule: {files: [sql, hql, sh, py, j2], daily: {paths: [\"**\"]}}\n";
/// What a program is tried with, where no schedule says. The first that finds the most tables wins.
const ARGUMENTS: [&[&str]; 2] = [&["{ds}"], &["all", "{ds}"]];

pub struct Proposal<'a> {
    pub encoding: &'static Encoding,
    pub timezone: &'a str,
    /// The schedules that were named, and what they say.
    pub from: Option<(Vec<String>, &'a Carried)>,
}

pub struct Proposed {
    pub settings: String,
    /// How much was read.
    pub summary: String,
    pub notes: Vec<String>,
    /// The team keeps its own DAGs, so there are none to generate.
    pub keeps_dags: bool,
}

/// What each file is for, and what the tasks need.
#[derive(Default)]
struct Plan {
    purposes: BTreeMap<String, Purpose>,
    /// The text of `tasks`.
    tasks: String,
    /// What `compare` names.
    compared: Vec<String>,
    undecided: Vec<String>,
    keeps_dags: bool,
}

impl Proposal<'_> {
    /// The settings that all others are added to.
    pub fn head(&self, dialect: Dialect) -> String {
        format!(
            "version: 1\nname: warehouse\ndialect: {}\nencoding: {}\ntimezone: {}\n",
            dialect.engine().to_lowercase(),
            self.encoding.name().to_lowercase(),
            self.timezone
        )
    }

    fn carried(&self) -> Option<&Carried> {
        self.from.as_ref().map(|(_, carried)| *carried)
    }

    pub fn settings<'a>(
        &self,
        mut files: Snapshot,
        analyse: impl Fn(Snapshot) -> Result<&'a Analysis>,
    ) -> Result<Proposed> {
        if let Some(folder) =
            files.sole_project_below().filter(|folder| files.contains(&format!("{folder}{SETTINGS_FILE}")))
        {
            return Err(
                Error::new(format!("{folder} is a project already")).help(format!("run `sqldag -C {folder} init`"))
            );
        }
        let carried = self.carried();
        for (path, text) in carried.iter().flat_map(|carried| &carried.files) {
            files = files.with_file(path, self.encoding.encode(text).0.into_owned());
        }
        let analyse = |settings: &str| analyse(files.clone().with_file(SETTINGS_FILE, settings.as_bytes().to_vec()));
        let everything = |dialect: Dialect, arguments: &[&str]| {
            analyse(&format!("{}{EVERYTHING}tasks: {{\"*\": {{args: {}}}}}", self.head(dialect), quoted(&arguments)))
        };
        let first_look = match carried.and_then(|carried| carried.dialect) {
            Some(dialect) => everything(dialect, ARGUMENTS[0])?,
            None => likelier(everything(Dialect::Hive, ARGUMENTS[0])?, everything(Dialect::Spark, ARGUMENTS[0])?),
        };
        if first_look.scripts.all.is_empty() && carried.is_none() {
            return Err(Error::new(format!("there is no .sql or .hql file in {}", files.root.display()))
                .help("run it in the scripts' repository, or name that with `-C`"));
        }
        let dialect = first_look.project.settings.dialect;
        let has_shell = first_look.scripts.all.iter().any(|script| script.source.form == Form::Shell);
        let plan = match &self.from {
            Some((paths, carried)) => Plan::of_schedules(first_look, paths, carried),
            None => {
                Plan::of_scripts(first_look, if has_shell { everything(dialect, ARGUMENTS[1])? } else { first_look })
            }
        };
        let head = self.head(dialect);
        let rest = plan.text(carried);
        let unfilled = analyse(&format!("{head}{rest}"))?;
        let is_plain_task =
            |script: &&Script| matches!(script.role, Role::Scheduled(_)) && !script.source.form.is_program();
        let open = carried.map(|carried| carried.open.clone()).unwrap_or_default();
        let (variables, variable_notes) = variables::propose(unfilled.scripts.all.iter().filter(is_plain_task), &open);
        let filled = if variables.is_empty() { unfilled } else { analyse(&format!("{head}{rest}{variables}"))? };
        let database = sources::default_database(filled);
        let database_line = database.map(|name| {
            format!(
                "default_database: {}  # a guess: short names then meet the tables of other scripts\n",
                quoted(&name)
            )
        });
        let text = format!("{head}{}{rest}{variables}", database_line.unwrap_or_default());
        let analysis = if database.is_none() { filled } else { analyse(&text)? };
        let (sources, near_misses) = sources::propose(analysis);
        let mut notes = vec![notes::opening(self, &plan, analysis)];
        notes.extend(
            database.map(|name| format!("Guessed: tables without a database are in {name}. Check `default_database`.")),
        );
        notes.extend(variable_notes);
        notes.extend(notes::lists(self, &plan, analysis, &near_misses));
        let summary = carried.map_or_else(|| notes::understood(analysis), |carried| carried.summary.clone());
        Ok(Proposed { settings: text + &sources, summary, notes, keeps_dags: plan.keeps_dags })
    }
}

impl Plan {
    fn of_schedules(first_look: &Analysis, paths: &[String], carried: &Carried) -> Self {
        let mut plan = Self {
            purposes: purposes::of(first_look),
            tasks: carried.tasks.clone(),
            compared: paths.to_vec(),
            undecided: carried.undecided.clone(),
            keeps_dags: carried.tasks.is_empty() && carried.scripts.is_empty(),
        };
        plan.leave_to_schedules();
        // A script that only other scripts run is no task, which the schedule shows better than its content can.
        let is_plain_part = |script: &&Script| script.access().writes.is_empty();
        let plain: BTreeSet<&str> = first_look.scripts.all.iter().filter(is_plain_part).map(Script::path).collect();
        for path in carried.used.iter().filter(|path| Form::of(path).is_some() && !plain.contains(path.as_str())) {
            plan.purposes.entry(path.clone()).or_insert(Purpose::Part);
        }
        plan.purposes.extend(carried.scripts.clone());
        plan
    }

    /// Plans from the scripts alone. In `with_all`, each program was started with `all` before its date.
    fn of_scripts(first_look: &Analysis, with_all: &Analysis) -> Self {
        let mut plan = Self { purposes: purposes::of(first_look), ..Self::default() };
        let others = purposes::of(with_all);
        let scripts = &first_look.scripts.all;
        let work = |script: &Script| script.outline.tables.len() + script.outline.folders.len();
        let mut open: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for (script, other) in
            scripts.iter().zip(&with_all.scripts.all).filter(|(script, _)| script.source.form.is_program())
        {
            let needs_all = work(other) > work(script) && other.error().is_none();
            if let Some(purpose) = others.get(script.path()).filter(|_| needs_all) {
                plan.purposes.insert(script.path().into(), *purpose);
            }
            let Some(purpose) = plan.purposes.get_mut(script.path()).filter(|purpose| purpose.is_scheduled()) else {
                continue;
            };
            let guess = arguments::guess(&script.source.file.text, ARGUMENTS[usize::from(needs_all)]);
            if guess.needs_hour {
                *purpose = Purpose::Hourly;
            }
            if !guess.words.is_empty() {
                plan.tasks +=
                    &format!("  {}: {{ args: {} }}  # a guess\n", quoted(&task_id(script.path())), list(&guess.words));
            }
            for name in guess.open {
                open.entry(name).or_default().push(script.path());
            }
        }
        let line = |(name, users): (String, Vec<&str>)| {
            format!("`{name}` is an argument of {}: give it a value under `vars`", users[0])
        };
        plan.undecided = open.into_iter().map(line).collect();
        // A few DAG files among many scripts that none of them runs are not the team's schedule.
        let of_dags = scripts.iter().filter(|script| script.side_effects.defines_dags).map(|script| {
            script.access().result_tables().len().max(script.side_effects.files.len())
                + usize::from(script.doubt().is_some())
        });
        let of_dags = of_dags.sum::<usize>();
        let beside = plan.purposes.values().filter(|purpose| purpose.is_scheduled()).count();
        if of_dags > 0 && of_dags * 4 >= beside {
            let compared = globs(&plan.purposes, Purpose::Dag, |_| false);
            plan = Self { purposes: plan.purposes, compared, keeps_dags: true, ..Self::default() };
            plan.leave_to_schedules();
        }
        plan
    }

    /// Where a schedule says what runs, a script is idle until that names it.
    fn leave_to_schedules(&mut self) {
        for purpose in self
            .purposes
            .values_mut()
            .filter(|purpose| !matches!(purpose, Purpose::Schema | Purpose::Dag | Purpose::Foreign))
        {
            *purpose = Purpose::Idle;
        }
    }

    fn text(&self, carried: Option<&Carried>) -> String {
        let purposes = &self.purposes;
        // A glob may take in the scripts of a rarer cadence, and those of `schemas` and `exclude`, since these win.
        let paths = |purpose: Purpose, usual: &str| {
            let found = globs(purposes, purpose, |other| {
                other != purpose && (purpose > Purpose::Daily && other != Purpose::Schema || other < purpose)
            });
            list(&if found.is_empty() { vec![format!("{usual}/**")] } else { found })
        };
        let scheduled = purposes.iter().filter(|(_, purpose)| purpose.is_scheduled());
        let extensions: BTreeSet<&str> =
            scheduled.filter_map(|(path, _)| Some(path.rsplit_once('.')?.1)).chain(["sql", "hql"]).collect();
        let start = carried.and_then(|carried| carried.start).map_or("00:00".into(), |start| start.to_string());
        let minute = carried.and_then(|carried| carried.minute);
        let mut text = format!("schedule:\n  start: \"{start}\"\n  files: [{}]\n", join(extensions, ", "));
        if minute.is_some() || purposes.values().any(|purpose| *purpose == Purpose::Hourly) {
            text += &format!(
                "  hourly: {{ paths: {}, minute: {} }}\n",
                paths(Purpose::Hourly, "hourly"),
                minute.unwrap_or(5)
            );
        }
        text += &format!("  daily: {{ paths: {} }}\n", paths(Purpose::Daily, "daily"));
        text += &format!("  weekly: {{ paths: {}, day: monday }}\n", paths(Purpose::Weekly, "weekly"));
        text += &format!("  monthly: {{ paths: {}, day: 1 }}\n", paths(Purpose::Monthly, "monthly"));
        if self.keeps_dags {
            text = "# Your own DAGs say what runs.\nschedule: { daily: { paths: [] }, weekly: { paths: [] }, monthly: { paths: [] } }\n".into();
        }
        text += &format!("schemas: {}\n", paths(Purpose::Schema, "ddl"));
        let mut excluded = String::new();
        for kind in EXCLUDED.iter().filter(|kind| kind.purpose != Purpose::Dag || !self.keeps_dags) {
            for glob in globs(purposes, kind.purpose, |_| true) {
                excluded += &format!("  - {}  # {}\n", quoted(&glob), kind.comment);
            }
        }
        text += &section("exclude:\n", &excluded);
        if !self.compared.is_empty() {
            let advice = if self.keeps_dags { "" } else { "# Remove this line once Airflow has taken over.\n" };
            text += &format!("{advice}compare: {}\n", list(&self.compared));
        }
        let undecided: String = self.undecided.iter().map(|line| format!("  - {}\n", quoted(line))).collect();
        text += &section(
            "# No DAG is generated until you have dealt with each of these lines, and removed it.\nundecided:\n",
            &undecided,
        );
        text + &section("tasks:\n", &self.tasks)
    }
}

fn section(head: &str, lines: &str) -> String {
    if lines.is_empty() { String::new() } else { format!("{head}{lines}") }
}

/// Picks the dialect: the one whose engine refuses less, or else the one that the programs' calls and the signs in the
/// SQL suggest.
fn likelier<'a>(as_hive: &'a Analysis, as_spark: &'a Analysis) -> &'a Analysis {
    let foreign = foreign::files(&as_hive.scripts.all);
    let findings = |analysis: &Analysis| {
        let ours = analysis.scripts.all.iter().filter(|script| !foreign.contains(script.path()));
        ours.map(|script| script.outline.parse_findings.len()).sum::<usize>()
    };
    let vote = |script: &Script| {
        let text = script.source.file.text.to_lowercase();
        let has = |marks: &[&str]| i32::from(marks.iter().any(|mark| text.contains(mark)));
        if script.source.form.is_program() {
            let calls = script.unit.context.assembly.iter().flat_map(|assembly| &assembly.calls);
            return calls.map(|call| if call.dialect == Dialect::Hive { 1 } else { -1 }).sum::<i32>().signum();
        }
        let is_hql = i32::from(script.path().to_lowercase().ends_with(".hql"));
        is_hql.max(has(&["set hive.", "set mapre", "set tez.", "hive -", "${hiveconf:"]))
            - 2 * has(&["set spark.sql", "spark-sql"])
    };
    let is_hive =
        (findings(as_hive), as_hive.scripts.all.iter().map(vote).sum::<i32>() <= 0) < (findings(as_spark), true);
    if is_hive { as_hive } else { as_spark }
}

fn list(items: &[String]) -> String {
    format!("[{}]", join(items.iter().map(quoted), ", "))
}
