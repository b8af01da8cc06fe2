//! The tasks that a schedule kept by hand implies. What they cannot say is listed as undecided.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;

use super::entries::{self, Entry};
use super::layout::Purpose;
use crate::compare::{Comparison, Draft, JobId, Schedule, Scheduler, Work};
use crate::compile::{Script, secret_variables};
use crate::model::{Cadence, Client, ClockTime, Dialect, Grain, HashMap, Name, join};
use crate::script::{Form, folder_of};
use crate::secret::{MASK, holds_secret, masked_command, masked_words};
use crate::settings::Project;

/// Schedulers demand an end, so people give one far away to mean none.
const YEARS_FOR_EVER: i16 = 2;
/// One line names at most so many jobs.
const MAX_NAMED: usize = 3;

#[derive(Default)]
pub struct Carried {
    /// How much of the schedules was read.
    pub summary: String,
    pub scripts: BTreeMap<String, Purpose>,
    /// The files that the jobs' scripts run or read.
    pub used: BTreeSet<String>,
    /// The text of `tasks`.
    pub tasks: String,
    pub start: Option<ClockTime>,
    /// The minute at which the hourly runs start.
    pub minute: Option<i8>,
    /// The dialect of the client that most jobs give their SQL to.
    pub dialect: Option<Dialect>,
    /// Scripts that stood in the schedule itself.
    pub files: BTreeMap<String, String>,
    /// The variables whose values the schedules leave open, and which must not be guessed.
    pub open: BTreeSet<Name>,
    /// What the user must decide. Each line stops `generate` until the user has removed it.
    pub undecided: Vec<String>,
    /// What the user should know, and need not decide.
    pub remarks: Vec<String>,
}

/// Lines about jobs or schedules. The same line about many is said once.
#[derive(Default)]
pub struct Lines(BTreeMap<String, Vec<String>>);

impl Lines {
    pub fn add(&mut self, about: &str, line: impl Into<String>) {
        self.0.entry(line.into()).or_default().push(about.to_owned());
    }

    fn into_list(self) -> Vec<String> {
        let line = |(line, mut names): (String, Vec<String>)| {
            names.dedup();
            let more =
                if names.len() > MAX_NAMED { format!(" and {} more", names.len() - MAX_NAMED) } else { String::new() };
            format!("{}{more}: {line}", join(names.iter().take(MAX_NAMED), ", "))
        };
        self.0.into_iter().map(line).collect()
    }
}

struct Carrier<'a> {
    comparison: &'a Comparison<'a>,
    project: &'a Project,
    carried: Carried,
    undecided: Lines,
}

fn title(schedule: &Schedule) -> &str {
    schedule.name.as_deref().filter(|name| !name.is_empty()).unwrap_or(&schedule.path)
}

/// Carries the schedules' jobs over as tasks. A team's own DAGs are left where they are. `today` tells which schedules
/// have ended.
pub fn carry(comparison: &Comparison<'_>, project: &Project, today: Date) -> Carried {
    let carried = Carried { summary: crate::report::compare::understood(comparison), ..Carried::default() };
    let mut carrier = Carrier { comparison, project, carried, undecided: Lines::default() };
    let live = carrier.live_schedules(today);
    let mut entries = Vec::<Entry>::new();
    let mut by_work = HashMap::default();
    for id in comparison.job_ids().filter(|(schedule, _)| live.contains(schedule)) {
        let entry = carrier.entry(id);
        // Jobs of different schedules that do the same at the same time are one task.
        let same = entry.script.as_ref().map(|path| (path.clone(), entries::own_fields(&entry)));
        let known = same.as_ref().and_then(|same| by_work.get(same).copied());
        match known.filter(|at: &usize| entries[*at].jobs.iter().all(|job| job.0 != id.0)) {
            Some(at) => entries[at].jobs.push(id),
            None => {
                by_work.extend(same.map(|same| (same, entries.len())));
                entries.push(entry);
            }
        }
    }
    let Carrier { mut carried, mut undecided, .. } = carrier;
    carried.used.extend(
        comparison.scripts.all.iter().flat_map(|script| &script.side_effects.files).map(|file| file.path.clone()),
    );
    carried.settle_what_is_shared(&mut entries);
    carried.tasks = entries::text(&entries, comparison, &mut undecided, &mut carried.remarks);
    carried.undecided = undecided.into_list();
    carried
}

impl Carried {
    /// Moves what most tasks have in common out of their entries, and into the project's own settings.
    fn settle_what_is_shared(&mut self, entries: &mut [Entry]) {
        let crons = |grain: Grain| {
            let drafts = entries.iter().map(|entry| &entry.draft).filter(move |draft| draft.cadence.grain() == grain);
            drafts.filter_map(|draft| draft.cron.as_deref())
        };
        self.start = crons(Grain::Day).map(|cron| cron.time()).min();
        self.minute = crons(Grain::Hour).map(|cron| cron.minute).min();
        let users = |client: Client| {
            entries.iter().filter(|entry| entry.draft.program.as_deref() == Some(client.as_str())).count()
        };
        let hive = users(Client::Hive);
        let spark = users(Client::SparkSql);
        self.dialect = (hive + spark > 0).then_some(if hive >= spark { Dialect::Hive } else { Dialect::Spark });
        let usual = if hive >= spark { Client::Hive } else { Client::SparkSql };
        for Entry { draft, script, cadence, .. } in entries {
            draft.program.take_if(|program| program == usual.as_str());
            draft.cron.take_if(|cron| {
                let is_on_time = match draft.cadence {
                    Cadence::Hourly => cron.hours.len() == 24 && Some(cron.minute) == self.minute,
                    _ => Some(cron.time()) == self.start,
                };
                cron.has_every_day() && is_on_time
            });
            let purpose = if draft.cadence.is_hourly() { Purpose::Hourly } else { Purpose::Daily };
            let by_place = script.clone().map_or(Purpose::Daily, |path| *self.scripts.entry(path).or_insert(purpose));
            *cadence = (by_place != purpose).then_some(draft.cadence);
        }
    }
}

impl Carrier<'_> {
    /// Returns the schedules whose jobs become tasks.
    fn live_schedules(&mut self, today: Date) -> BTreeSet<usize> {
        let all = self
            .comparison
            .schedules
            .iter()
            .enumerate()
            .filter(|(_, schedule)| schedule.scheduler != Scheduler::Airflow);
        let has_timed = all.clone().any(|(_, schedule)| !schedule.firing.is_manual);
        let mut live = BTreeSet::new();
        let mut remarks = Lines::default();
        for (index, schedule) in all {
            let name = title(schedule);
            let firing = &schedule.firing;
            match &firing.zone {
                _ if firing.is_manual && has_timed => {
                    remarks.add(name, "it never starts by itself, so it is left out");
                    continue;
                }
                _ if firing.is_manual => self.undecided.add(name, "it never starts by itself, and would now run daily"),
                _ if firing.cron.is_none() => {
                    remarks.add(name, "it does not say when it runs, so it is taken as daily");
                }
                // Oozie's times are in UTC, and have been moved to the project's zone.
                _ if schedule.scheduler == Scheduler::Oozie => {}
                Some(zone) if zone != self.project.calendar.zone_name() => {
                    self.undecided
                        .add(name, format!("its times are in {zone}, and would now be in the project's `timezone`"));
                }
                Some(zone) if zone != "UTC" => {
                    remarks.add(
                        name,
                        format!(
                            "its `$[…]` dates are taken in {zone}; if the server's JVM is in another zone, check them"
                        ),
                    );
                }
                _ => {}
            }
            match firing.end {
                Some(end) if end < today => {
                    self.undecided.add(name, format!("it ended on {end}, and would now run again"));
                }
                Some(end) if end.year() < today.year() + YEARS_FOR_EVER => {
                    remarks.add(name, format!("it ends on {end}, and its tasks will not"));
                }
                _ => {}
            }
            for line in schedule
                .undecided
                .iter()
                .cloned()
                .chain(schedule.findings.iter().map(|finding| finding.message.clone()))
            {
                self.undecided.add(name, line);
            }
            live.insert(index);
        }
        self.carried.remarks = remarks.into_list();
        live
    }

    fn entry(&mut self, id: JobId) -> Entry {
        let job = self.comparison.job(id);
        let schedule = &self.comparison.schedules[id.0];
        let action = &job.action;
        let script = self.comparison.script(id);
        let mut entry = Entry::new(id, Draft::of(job, schedule), action);
        let mut lines = action.undecided.clone();
        let text = entry.draft.text.take();
        let has_tables = script.is_some_and(|script| {
            !script.outline.tables.is_empty()
                || !script.outline.folders.is_empty()
                || !script.side_effects.transfers.is_empty()
        });
        match (&action.work, text) {
            (Work::Script(path, _), _) => entry.script = Some(path.clone()),
            (Work::Embedded(..), _) if script.is_some_and(|script| holds_secret(script.raw_file())) => {
                entry.draft = Draft { cadence: entry.draft.cadence, cron: entry.draft.cron.take(), ..Draft::default() };
                lines.push("it holds a password, which was not copied: give it a `command`".into());
            }
            (Work::Embedded(form, _), Some(text)) if has_tables || entry.draft.command.is_none() => {
                entry.script = Some(self.write_script(id, *form, text));
                entry.draft.command = None;
            }
            (Work::Unknown(why), _) if entry.draft.command.is_none() => {
                lines.push(format!("it needs a `command`, as {why}"));
            }
            _ if entry.draft.command.is_none() => {
                lines.push("it needs a `command`, as its scheduler does its work without a script".into());
            }
            _ => {}
        }
        if let Some(task) = self.comparison.task(id).filter(|_| entry.script.is_none()) {
            entry.reads = task.access.read_tables();
            entry.writes = task.access.result_tables();
        }
        if entry.script.is_none() {
            entry.draft.fill.clear();
        }
        let usual_folder = entry.script.as_deref().map_or("", folder_of);
        entry.draft.folder.take_if(|folder| folder == usual_folder);
        if self.leave_out_secrets(&mut entry.draft, script) {
            lines.push(
                "it is given a password, which was not copied: have its script read that from the environment".into(),
            );
        }
        let has_short_names =
            script.is_some_and(|script| script.outline.tables.iter().any(|table| table.database() == Some("default")));
        if action.hides_database && has_short_names {
            lines.push(
                "its tables are in the database of a data source that the export does not show: set `default_database`"
                    .into(),
            );
        }
        if let Some(delay) = action.delay {
            let start = entry.draft.cron.as_ref().map(|cron| cron.time()).filter(|_| !entry.draft.cadence.is_hourly());
            entry.not_before = start.map(|start| ClockTime(start.0 + (delay.0 / 60).min(24 * 60) as i32));
            if start.is_none() || self.comparison.has_jobs_before(id) {
                lines.push(format!("it starts {delay} after the jobs before it, which no task can"));
            }
        }
        lines.extend(
            entry
                .draft
                .open
                .iter()
                .map(|name| format!("the schedule does not tell `{name}`: give it a value under `vars`")),
        );
        self.carried.open.extend(&entry.draft.open);
        for line in lines {
            self.undecided.add(&job.name, line);
        }
        entry
    }

    /// Gives a file to a script that stood in the schedule, and returns its path.
    fn write_script(&mut self, id: JobId, form: Form, text: String) -> String {
        let job = self.comparison.job(id);
        let schedule = &self.comparison.schedules[id.0];
        let workflow = schedule.name.as_ref().filter(|_| schedule.scheduler == Scheduler::Dolphin);
        let stem = entries::plain(&join(workflow.into_iter().chain([&job.name]), "_"));
        let stem = &stem[..stem.floor_char_boundary(150)];
        // A program's relative paths hold from the schedule's own folder.
        let beside = &job.defined_in[..job.defined_in.rfind('/').map_or(0, |end| end + 1)];
        let (start, extension) = match form {
            Form::Shell => (format!("{beside}{stem}_job"), "sh"),
            Form::Python => (format!("{beside}{stem}_job"), "py"),
            Form::DataX => (format!("datax/{stem}"), "json"),
            _ => (format!("{}/{stem}", schedule.firing.cadence().as_str()), "sql"),
        };
        let mut paths = (0..).map(|number| {
            if number == 0 { format!("{start}.{extension}") } else { format!("{start}_{number}.{extension}") }
        });
        let path = paths
            .find(|path| !self.project.snapshot.contains(path) && !self.carried.files.contains_key(path))
            .unwrap_or_default();
        self.carried.files.insert(path.clone(), text + "\n");
        path
    }

    /// Takes the secrets out of a draft, and returns whether there were any.
    fn leave_out_secrets(&self, draft: &mut Draft, script: Option<&Script>) -> bool {
        let before = (draft.variables.len(), draft.environment.len());
        let known = script.map_or(&[][..], |script| &script.side_effects.secrets);
        if let Some(script) = script {
            let secret = secret_variables(&script.spec, &script.launch(self.project), Some(script));
            draft.variables.retain(|name, _| !secret.contains(&name.as_str()));
        }
        draft.environment.retain(|name, value| !crate::secret::is_secret_value(name, value) && !known.contains(value));
        draft.arguments = masked_words(&draft.arguments, known);
        draft.command = draft
            .command
            .take()
            .map(|line| known.iter().fold(masked_command(&line), |line, secret| line.replace(secret, MASK)));
        let is_masked = draft.arguments.iter().chain(&draft.command).any(|word| word.contains(MASK));
        is_masked || before != (draft.variables.len(), draft.environment.len())
    }
}
