//! Sqoop's imports and exports.

use super::Database;
use crate::model::Dialect;
use crate::script::ProgramFindingKind;
use crate::script::files::Opened;
use crate::script::reader::Reader;
use crate::script::text::{Location, Text};
use crate::script::words::{is_option, option};
use crate::sql::{FolderRole, TableEffect};

/// Follows one command. `words` start with the tool, such as `import`, and `folder` is the one that it runs in.
pub fn sqoop(reader: &mut Reader<'_>, words: &[Text], folder: &str, location: Location) {
    let Some(words) = with_options_files(reader, words, folder, location) else { return };
    reader.note_command(&[&[Text::from("sqoop")], &words[..]].concat());
    // Sqoop takes each long option with one dash too.
    let with_two_dashes = |word: &Text| {
        if is_option(word) && word.len() > 2 && word[1].value.is_ascii_lowercase() {
            Text::from("-").plus(word)
        } else {
            word.clone()
        }
    };
    let words: Vec<Text> = words.iter().map(with_two_dashes).collect();
    let command = Command { words: &words, location };
    let database = Database::of_url(&command.value("--connect").unwrap_or_default());
    let query = option(&words, &["--query", "-e"])
        .map(|query| query.replaced(&Text::from("$CONDITIONS"), &Text::from("1 = 1")));
    match words.first().map(Text::to_string).unwrap_or_default().as_str() {
        "import" => {
            command.fill_warehouse(reader);
            if let Some(table) = command.value("--table") {
                database.use_table(reader, &table, TableEffect::Read, location);
            }
        }
        "export" => {
            if let Some(table) = command.catalogued_table() {
                command.affect(reader, TableEffect::Read, table);
            }
            if let Some(folder) = command.value("--export-dir") {
                reader.use_folder(FolderRole::Read, &folder, location);
            }
            if let Some(table) = command.value("--table") {
                database.use_table(reader, &table, TableEffect::Append, location);
            }
        }
        "eval" => {}
        "version" | "help" | "list-tables" | "list-databases" | "codegen" => return,
        other => return reader.unknown_call(location, &format!("sqoop {other}")),
    }
    if let Some(query) = query {
        database.run(reader, &query, location);
    }
}

/// Replaces each `--options-file` by its lines. Returns `None` if one cannot be read.
fn with_options_files(reader: &mut Reader<'_>, words: &[Text], folder: &str, location: Location) -> Option<Vec<Text>> {
    let mut all = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let Some(path) = word.is("--options-file").then(|| words.next()).flatten() else {
            all.push(word.clone());
            continue;
        };
        let text = match reader.read_file(path, folder, Opened::text) {
            Ok(text) if !text.has_unknown() => text,
            unread => {
                let why = unread.err().unwrap_or("cannot be known before the script runs".into());
                reader.note(
                    ProgramFindingKind::Unknown,
                    location,
                    format!("Sqoop's options file {} {why}", reader.shown(path)),
                );
                return None;
            }
        };
        for line in text.replaced(&Text::from("\\\n"), &[]).lines() {
            let line = line.trim(char::is_whitespace);
            match &line[..] {
                [] => {}
                [first, ..] if first.value == '#' => {}
                [first, inside @ .., last] if first == last && "'\"".contains(first.value) => all.push(inside.into()),
                _ => all.push(line),
            }
        }
    }
    Some(all)
}

struct Command<'a> {
    words: &'a [Text],
    location: Location,
}

impl Command<'_> {
    fn value(&self, name: &str) -> Option<Text> {
        option(self.words, &[name])
    }

    fn has(&self, name: &str) -> bool {
        self.words.iter().any(|word| word.is(name))
    }

    fn in_database(&self, option: &str, table: &Text) -> Text {
        self.value(option).map_or(Text::default(), |database| database.and(".")).plus(table)
    }

    fn catalogued_table(&self) -> Option<Text> {
        Some(self.in_database("--hcatalog-database", &self.value("--hcatalog-table")?))
    }

    fn fill_warehouse(&self, reader: &mut Reader<'_>) {
        let source = self.value("--table");
        let in_hive = self.value("--hive-table").or(source.clone()).filter(|_| self.has("--hive-import"));
        let table = in_hive.map(|name| self.in_database("--hive-database", &name)).or(self.catalogued_table());
        let below = self.value("--warehouse-dir").zip(source).map(|(folder, name)| folder.and("/").plus(&name));
        match (table, self.value("--target-dir").or(below)) {
            (Some(mut table), _) => {
                if let Some((key, value)) = self.value("--hive-partition-key").zip(self.value("--hive-partition-value"))
                {
                    table = table.and(" PARTITION (").plus(&key).and(" = '").plus(&value).and("')");
                }
                self.affect(reader, TableEffect::Load { overwrites: self.has("--hive-overwrite") }, table);
            }
            (None, Some(folder)) => reader.use_folder(FolderRole::Write, &folder, self.location),
            (None, None) => reader.unknown_call(self.location, "sqoop import"),
        }
    }

    fn affect(&self, reader: &mut Reader<'_>, effect: TableEffect, table: Text) {
        let session = reader.start_client(Dialect::Hive, Some(Vec::new()));
        reader.affect(session, effect, table, self.location);
    }
}
