//! How the reader takes note of folders, secrets and findings as it follows a script.

use super::ProgramFindingKind;
use super::budget::Budget;
use super::gathered::{Gathered, GatheredError, GatheredFinding, UsedFolder};
use super::reader::Reader;
use super::text::{BYTE_ORDER_MARK, DIGITS, Location, Text, is_hole};
use crate::secret::{is_secret_name, slots_in_words};
use crate::sql::{DATED, Folder, FolderRole};

impl<'p> Reader<'p> {
    /// Forgets what has been gathered for one task, so that the next task of the same file starts afresh.
    pub fn start_afresh(&mut self) {
        self.gathered.findings.clear();
        self.noted.clear();
        self.other_work.clear();
        self.holes.lost_queries.clear();
        self.budget = Budget::default();
        self.branch = 0;
    }

    /// Takes what loading a DAG file has gathered, so that its tasks can be followed one by one.
    pub fn put_aside(&mut self) -> Gathered {
        let gathered = std::mem::take(&mut self.gathered);
        self.start_afresh();
        gathered
    }

    /// Reports code that may touch a table, and that takes too much work to follow.
    pub fn give_up(&mut self, location: Location) {
        self.unknown_sql(location, "this may touch a table, and following it takes more work than the limit allows");
    }

    pub fn unknown_sql(&mut self, location: Location, message: impl Into<String>) {
        self.gathered.errors.push(GatheredError { location, message: message.into(), help: None });
    }

    pub fn syntax_error(&mut self, location: Location, message: impl Into<String>, help: &str) {
        self.gathered.errors.push(GatheredError { location, message: message.into(), help: Some(help.into()) });
    }

    pub fn refuse_carriage_return(&mut self, text: &Text) {
        let first = text.iter().find(|character| character.value == '\r').map(|character| character.location);
        if let Some(location) = first.filter(|location| !self.carriage_returns.contains(location)) {
            self.carriage_returns.push(location);
        }
    }

    /// Refuses a byte order mark where a shell or an engine would get it. The rest of the text is still worth reading.
    pub fn without_byte_order_mark(&mut self, text: Text) -> Text {
        let Some(mark) = text.iter().find(|character| character.value == BYTE_ORDER_MARK) else { return text };
        let message = "this file starts with a byte order mark, which would be taken for part of its first word";
        self.syntax_error(mark.location, message, "save it as UTF-8 without a BOM");
        text.replaced(&Text::from("\u{feff}"), &[])
    }

    pub fn note(&mut self, kind: ProgramFindingKind, location: Location, message: impl Into<String>) {
        let message = message.into();
        if self.noted.insert(message.clone()) {
            self.gathered.findings.push(GatheredFinding { kind, location, message });
        }
    }

    pub fn unknown_call(&mut self, location: Location, name: &str) {
        let message = format!("what `{}` reads and writes is not known", self.shown(&Text::from(name)));
        self.note(ProgramFindingKind::Unknown, location, message);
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
                Some(folder) => self.gathered.folders.push(UsedFolder { role, folder, location }),
                None if role == FolderRole::Mark => {}
                None if path.has_unknown() => {
                    // What stands right before a name may be only a scheme, and then other jobs name the same folder.
                    let rest = pattern.strip_prefix('*').filter(|rest| rest.starts_with(char::is_alphanumeric));
                    self.gathered.folders.extend(
                        rest.and_then(|rest| Folder::of(&format!("/{rest}"))).map(|folder| UsedFolder {
                            role,
                            folder,
                            location,
                        }),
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
