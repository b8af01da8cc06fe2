//! What following one script gathers, whatever its form.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::budget::Budget;
use super::disk::Disk;
use super::files::{Files, Opened, resolved};
use super::holes::Holes;
use super::session::Call;
use super::text::{BYTE_ORDER_MARK, DIGITS, Location, Text, WORDS, is_hole};
use super::time::Time;
use super::words::options;
use super::{ProgramFindingKind, ScriptFile};
use crate::model::{DateVariable, HashSet, Name, Period, Variable};
use crate::secret::{is_secret_name, masked_command, slots_in_words};
use crate::settings::{List, Project, TaskSpec, references_in};
use crate::sql::{DATED, Folder, FolderRole, UNKNOWN_VALUE};

/// Bytes of one file that is followed, and characters of one text.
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
    /// Nobody says what the script is started with.
    has_any_arguments: bool,
    /// The first date among arguments that are only an example. Conditions see any day in its place, and the SQL gets it.
    pub example_day: Option<Date>,
    pub files: Files<'p>,
    pub disk: Disk,
    pub holes: Holes,
    pub budget: Budget,
    pub calls: Vec<Call>,
    pub folders: Vec<(FolderRole, Folder, Location)>,
    /// Tables of outside databases, each with whether it is written.
    pub transfers: Vec<(String, bool, Location)>,
    pub notes: Vec<(ProgramFindingKind, Location, String)>,
    noted: HashSet<String>,
    /// Each hides tables. One with no help of its own is fixed by declaring them.
    pub errors: Vec<(Location, String, Option<String>)>,
    /// The values that have flowed into an option, a property or a variable that takes a secret.
    pub secrets: Vec<Text>,
    /// Where a carriage return would become part of a command or of a variable's value.
    pub carriage_returns: Vec<Location>,
    /// Where it starts a program that does work outside the warehouse's tables, each with its branch.
    pub deeds: Vec<(Location, u32)>,
    /// Every program that the script starts is taken to succeed.
    pub assumes_success: bool,
    pub always_fails: bool,
    pub defines_dags: bool,
    /// How often it has paused.
    pub sleeps: usize,
    /// 0 outside all conditions that are not known.
    pub branch: u32,
    numbers: u32,
}

/// What loading a DAG file has gathered, while its tasks are followed.
pub struct Gathered {
    calls: Vec<Call>,
    folders: Vec<(FolderRole, Folder, Location)>,
    transfers: Vec<(String, bool, Location)>,
    notes: Vec<(ProgramFindingKind, Location, String)>,
    errors: Vec<(Location, String, Option<String>)>,
}

/// What `--conf` gives a program that `spark-submit` starts. It gets them among its environment.
pub fn spark_settings(words: &[Text]) -> Vec<(String, Text)> {
    let settings = options(words, &["--conf"]).into_iter().filter_map(|setting| setting.split_at_first('='));
    settings.map(|(name, value)| (name.to_string(), value)).collect()
}

/// The date that an argument is, or has after its `=`, and where that starts.
fn date_in(argument: &str) -> Option<(usize, Date)> {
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
            calls: Vec::new(),
            folders: Vec::new(),
            transfers: Vec::new(),
            notes: Vec::new(),
            noted: HashSet::default(),
            errors: Vec::new(),
            secrets: Vec::new(),
            carriage_returns: Vec::new(),
            deeds: Vec::new(),
            assumes_success: false,
            always_fails: false,
            defines_dags: false,
            sleeps: 0,
            branch: 0,
            numbers: 0,
        }
    }

    /// As the DAG starts the script.
    pub fn start(&mut self) -> Start {
        let task = self.task;
        let settings = &self.task.settings;
        let variables = self.variables();
        let filled = |word: &str| {
            let mut text = Text::from(word);
            for (name, value) in variables.iter().filter(|_| word.contains('{')) {
                for opening in ["${", "{"] {
                    text = text.replaced(&Text::from(&*format!("{opening}{name}}}")), value);
                }
            }
            for name in references_in(word).filter(|name| !task.variables.contains_key(&Name::from(*name))) {
                text = text.replaced(&Text::from(&*format!("${{{name}}}")), &Text::unknown(0));
            }
            text
        };
        let mut arguments: Vec<Text> = settings.args.iter().map(|word| filled(word)).collect();
        for (argument, raw) in arguments.iter_mut().zip(&settings.args) {
            if let Some((example_day, (start, day))) = self.example_day.zip(date_in(raw)) {
                let format = if raw[start..].contains('-') { "%Y-%m-%d" } else { "%Y%m%d" };
                let Ok(days) = i16::try_from((day - example_day).get_days()) else { continue };
                *argument = Text::from(&raw[..start]).plus(&self.date_text(DateVariable::new(days, format), 0));
            }
        }
        if self.has_any_arguments {
            arguments.push(Text::hole(WORDS, 0));
        }
        let own = settings.env.iter().map(|(name, value)| (name.clone(), filled(value)));
        let options: Vec<Text> = settings.engine.options.iter().flat_map(List::iter).map(Text::from).collect();
        let shared = variables.iter().map(|(name, value)| (name.to_string(), value.clone()));
        let environment = shared.chain(own).chain(spark_settings(&options)).collect();
        let folder = match &settings.folder {
            Some(folder) => resolved("", folder),
            None => super::folder_of(&self.files.script().file.path).to_owned(),
        };
        Start { arguments, environment, folder }
    }

    /// The script's own text, with the variables of `fill` replaced.
    pub fn script_text(&mut self) -> Text {
        let mut text = self.files.script().text();
        let fill = &self.task.settings.fill;
        if !fill.is_empty() {
            for (name, value) in self.variables().into_iter().filter(|(name, _)| fill.contains(name)) {
                text = text.replaced(&Text::from(&*format!("${{{name}}}")), &value);
            }
        }
        text
    }

    /// Forgets what has been gathered for one task, so that the next task of the same file starts afresh.
    pub fn start_afresh(&mut self) {
        self.notes.clear();
        self.noted.clear();
        self.deeds.clear();
        self.holes.lost_queries.clear();
        self.budget = Budget::default();
        self.branch = 0;
    }

    pub fn put_aside(&mut self) -> Gathered {
        use std::mem::take;
        let gathered = Gathered {
            calls: take(&mut self.calls),
            folders: take(&mut self.folders),
            transfers: take(&mut self.transfers),
            notes: take(&mut self.notes),
            errors: take(&mut self.errors),
        };
        self.start_afresh();
        gathered
    }

    pub fn take_back(&mut self, gathered: Gathered) {
        Gathered {
            calls: self.calls,
            folders: self.folders,
            transfers: self.transfers,
            notes: self.notes,
            errors: self.errors,
        } = gathered;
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

    /// One that nothing else has, for a branch, a label or an object.
    pub fn next_number(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    /// What is handed to an engine from here on may be skipped.
    pub fn start_branch(&mut self) {
        self.branch = self.next_number();
    }

    /// Counts the work of making a text. One past the limit is unknown.
    pub fn bounded(&mut self, text: Text) -> Text {
        self.budget.copy(text.len());
        if text.len() <= MAX_TEXT { text } else { self.holes.lost(&text) }
    }

    /// Reports code that may touch a table, and that takes too much work to follow.
    pub fn give_up(&mut self, location: Location) {
        self.unknown_sql(location, "this may touch a table, and following it takes more work than the limit allows");
    }

    pub fn unknown_sql(&mut self, location: Location, message: impl Into<String>) {
        self.errors.push((location, message.into(), None));
    }

    pub fn syntax_error(&mut self, location: Location, message: impl Into<String>, help: &str) {
        self.errors.push((location, message.into(), Some(help.into())));
    }

    pub fn refuse_carriage_return(&mut self, text: &Text) {
        let first = text.iter().find(|character| character.value == '\r').map(|character| character.location);
        if let Some(location) = first.filter(|location| !self.carriage_returns.contains(location)) {
            self.carriage_returns.push(location);
        }
    }

    /// Refuses the mark where a shell or an engine would get it. The rest of the text is still worth reading.
    pub fn without_byte_order_mark(&mut self, text: Text) -> Text {
        let Some(mark) = text.iter().find(|character| character.value == BYTE_ORDER_MARK) else { return text };
        let message = "this file starts with a byte order mark, which would be taken for part of its first word";
        self.syntax_error(mark.location, message, "save it as UTF-8 without a BOM");
        text.replaced(&Text::from("\u{feff}"), &[])
    }

    pub fn note(&mut self, kind: ProgramFindingKind, location: Location, message: impl Into<String>) {
        let message = message.into();
        if self.noted.insert(message.clone()) {
            self.notes.push((kind, location, message));
        }
    }

    pub fn unknown_call(&mut self, location: Location, name: &str) {
        let message = format!("what `{}` reads and writes is not known", self.shown(&Text::from(name)));
        self.note(ProgramFindingKind::Unknown, location, message);
    }

    /// For a message.
    pub fn shown(&self, text: &Text) -> String {
        let mut characters: Vec<char> =
            text.iter().map(|it| if is_hole(it.value) { '…' } else { it.value }).take(100).collect();
        characters.dedup_by(|a, b| (*a, *b) == ('…', '…'));
        masked_command(&String::from_iter(characters))
    }

    /// For an id. It has one `?` for each segment that is not known.
    pub fn whole_name(&self, text: &Text) -> String {
        let mut characters: Vec<char> = text.iter().map(|it| if is_hole(it.value) { '?' } else { it.value }).collect();
        characters.dedup_by(|a, b| (*a, *b) == ('?', '?'));
        String::from_iter(characters)
    }

    /// Takes note of a value if the name that it is given says that it is a secret.
    pub fn note_value_of(&mut self, name: &str, value: &Text) {
        let is_shells_folder = matches!(name, "PWD" | "OLDPWD") && value.after("/").is_some();
        if is_secret_name(name) && !is_shells_folder {
            self.secrets.extend(self.holes.each(value));
        }
    }

    /// Takes note of the secrets among the words of a command.
    pub fn note_command(&mut self, words: &[Text]) {
        let strings: Vec<String> = words.iter().map(Text::to_string).collect();
        let slots = slots_in_words(&strings.iter().map(String::as_str).collect::<Vec<_>>());
        for ((word, string), slots) in words.iter().zip(&strings).zip(slots) {
            for secret in slots.secrets(string) {
                self.secrets.extend(self.holes.each(&word.at_bytes(string, secret)));
            }
        }
    }

    pub fn use_folder(&mut self, role: FolderRole, path: &Text, location: Location) {
        self.budget.engine_call();
        for path in self.holes.each(path) {
            let part = |value: char| match self.holes.get(value) {
                Some(_) => DATED.into(),
                None if value == DIGITS => DATED.into(),
                None if is_hole(value) => "*".into(),
                None => value.to_string(),
            };
            let pattern: String = path.iter().map(|character| part(character.value)).collect();
            match Folder::of(&pattern) {
                Some(folder) => self.folders.push((role, folder, location)),
                None if role == FolderRole::Mark => {}
                None if path.has_unknown() => {
                    // What stands right before a name may be only a scheme, and then other jobs name the same folder.
                    let rest = pattern.strip_prefix('*').filter(|rest| rest.starts_with(char::is_alphanumeric));
                    self.folders.extend(
                        rest.and_then(|rest| Folder::of(&format!("/{rest}"))).map(|folder| (role, folder, location)),
                    );
                    self.note(
                        ProgramFindingKind::Unknown,
                        location,
                        format!("the folder {} is not known", self.shown(&path)),
                    );
                }
                None => {}
            }
        }
    }
}
