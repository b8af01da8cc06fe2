//! The state that is shared while one script is followed, whether it is a shell script, Python or a template.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::ScriptFile;
use super::budget::Budget;
use super::disk::Disk;
use super::files::{Files, Opened};
use super::gathered::Gathered;
use super::holes::Holes;
use super::text::{Location, Text, is_hole};
use super::time::Time;
use crate::model::{DateVariable, HashSet, Name, Period, Variable};
use crate::secret::masked_command;
use crate::settings::{Project, TaskSpec};
use crate::sql::UNKNOWN_VALUE;

/// The most bytes of one file that is followed, and the most characters of one text.
pub const MAX_TEXT: usize = 8 << 20;

/// How a program is started.
#[derive(Clone, Default)]
pub struct Start {
    /// A word that holds `WORDS` stands for any number of them.
    pub arguments: Vec<Text>,
    pub environment: BTreeMap<String, Text>,
    pub folder: String,
}

/// The ways into the other languages, since shell scripts start Python, and Python starts shells.
#[derive(Clone, Copy)]
pub struct Languages {
    /// Follows a command line, and gives what it prints.
    pub shell: fn(&mut Reader<'_>, &Text, Start, Option<Text>) -> Text,
    /// Follows code as the main program, and says whether it can succeed. The file is the one that holds it, if any does.
    pub python: fn(&mut Reader<'_>, &Text, Option<&Opened>, Start) -> bool,
}

pub struct Reader<'p> {
    pub project: &'p Project,
    pub task: &'p TaskSpec,
    pub languages: Languages,
    /// With one run in view dates are plain text, and with none they are holes.
    pub run: Option<Period>,
    /// The settings do not say which arguments the script is started with.
    pub has_any_arguments: bool,
    /// The first date among arguments that are only an example. Conditions see any day in its place, and the SQL gets it.
    pub example_day: Option<Date>,
    pub files: Files<'p>,
    pub disk: Disk,
    pub holes: Holes,
    pub budget: Budget,
    pub gathered: Gathered,
    /// The messages of the findings so far, so that a loop reports each only once.
    pub noted: HashSet<String>,
    /// The values that have flowed into an option, a property or a variable that takes a secret.
    pub secrets: Vec<Text>,
    /// Where a carriage return would become part of a command or of a variable's value.
    pub carriage_returns: Vec<Location>,
    /// The places at which the script starts a program that works outside the warehouse's tables, each with its branch.
    pub other_work: Vec<(Location, u32)>,
    /// Every program that the script starts is taken to succeed.
    pub assumes_success: bool,
    pub always_fails: bool,
    pub defines_dags: bool,
    /// How often the script has called `sleep`.
    pub sleeps: usize,
    /// The number of the present branch. It is 0 outside all conditions that are not known.
    pub branch: u32,
    numbers: u32,
}

/// The date that an argument is, or has after its `=`, and where that starts.
pub fn date_in(argument: &str) -> Option<(usize, Date)> {
    let start = argument.rfind('=').map_or(0, |at| at + 1);
    let raw = Some(&argument[start..]).filter(|raw| raw.starts_with("20") && matches!(raw.len(), 8 | 10))?;
    Some((start, Date::strptime(if raw.len() == 8 { "%Y%m%d" } else { "%Y-%m-%d" }, raw).ok()?))
}

impl<'p> Reader<'p> {
    pub fn new(
        project: &'p Project,
        script: &ScriptFile,
        task: &'p TaskSpec,
        run: Option<Period>,
        languages: Languages,
    ) -> Self {
        let mut holes = Holes::default();
        holes.grain = task.grain;
        let arguments = task.settings.args.iter();
        Self {
            project,
            task,
            languages,
            run,
            has_any_arguments: script.has_any_arguments && task.settings.args.is_empty(),
            example_day: arguments.filter(|_| script.has_example_arguments).find_map(|word| Some(date_in(word)?.1)),
            files: Files::new(project, &script.file),
            disk: Disk::new(),
            holes,
            budget: Budget::default(),
            gathered: Gathered::default(),
            noted: HashSet::default(),
            secrets: Vec::new(),
            carriage_returns: Vec::new(),
            other_work: Vec::new(),
            assumes_success: false,
            always_fails: false,
            defines_dags: false,
            sleeps: 0,
            branch: 0,
            numbers: 0,
        }
    }

    pub fn variables(&mut self) -> Vec<(&'static str, Text)> {
        let task = self.task;
        let text = |(name, value): (&Name, &Variable)| match value {
            Variable::Text(text) if text == UNKNOWN_VALUE => (name.as_str(), Text::unknown(0)),
            Variable::Text(text) => (name.as_str(), Text::from(text.as_str())),
            Variable::Date(date) => (name.as_str(), self.date_text(*date, 0)),
        };
        task.variables.iter().map(text).collect()
    }

    pub fn time(&self, date: DateVariable) -> Time {
        match self.run {
            Some(run) => Time::Fixed(date.moved(self.project.calendar.wall_clock(run, date.hours))),
            None => Time::OfRun { date, is_clock: false },
        }
    }

    pub fn date_text(&mut self, date: DateVariable, location: Location) -> Text {
        self.holes.format(self.time(date), &date.format, location)
    }

    pub fn now(&self) -> Time {
        match self.time(DateVariable::default()) {
            Time::OfRun { date, .. } => Time::OfRun { date, is_clock: true },
            fixed => fixed,
        }
    }

    /// Returns a number that nothing else has, for a branch, a label or an object.
    pub fn next_number(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    /// Starts a branch: whatever is handed to an engine from here on may be skipped.
    pub fn start_branch(&mut self) {
        self.branch = self.next_number();
    }

    /// Counts the work of making a text. One past the limit is unknown.
    pub fn bounded(&mut self, text: Text) -> Text {
        self.budget.copy(text.len());
        if text.len() <= MAX_TEXT { text } else { self.holes.lost(&text) }
    }

    /// Returns a text as a message shows it.
    pub fn shown(&self, text: &Text) -> String {
        let mut characters: Vec<char> =
            text.iter().map(|it| if is_hole(it.value) { '…' } else { it.value }).take(100).collect();
        characters.dedup_by(|a, b| (*a, *b) == ('…', '…'));
        masked_command(&String::from_iter(characters))
    }

    /// Returns a text as part of an id, with one `?` for each segment that is not known.
    pub fn whole_name(&self, text: &Text) -> String {
        let mut characters: Vec<char> = text.iter().map(|it| if is_hole(it.value) { '?' } else { it.value }).collect();
        characters.dedup_by(|a, b| (*a, *b) == ('?', '?'));
        String::from_iter(characters)
    }
}
