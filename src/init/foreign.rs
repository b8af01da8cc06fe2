//! Files of SQL that are meant for another database, such as the dumps and the migrations of an application.

use std::collections::{BTreeMap, BTreeSet};

use crate::compile::Script;
use crate::script::{Form, folder_of};

/// Only other databases, or the tools that dump them, write these marks. They are in lower case and have no spaces.
const FOREIGN_MARKS: [&str; 27] = [
    "do$$",
    "postgresqldatabasedump",
    "mysqldump",
    "navicat",
    "sqlyog",
    "/*!40",
    "engine=innodb",
    "engine=myisam",
    "auto_increment",
    "autoincrement",
    "foreign_key_checks",
    "setnames",
    "defaultcharset",
    "onduplicatekey",
    "onconflict",
    "serialprimarykey",
    "bigserial",
    "::regclass",
    "ownerto",
    "createsequence",
    "createextension",
    "languageplpgsql",
    "timestamptz",
    "jsonb",
    "varchar2",
    "mergetree",
    "createuniqueindex",
];
const OUR_MARKS: [&str; 7] =
    ["insertoverwrite", "storedas", "partitionedby", "rowformat", "sethive.", "setspark.", "lateralview"];

/// Returns the paths of the scripts that are meant for another database.
pub fn files(scripts: &[Script]) -> BTreeSet<&str> {
    // For each folder, the files that show another database's marks, and those that show no marks at all.
    let mut folders: BTreeMap<&str, (Vec<&str>, Vec<&Script>, bool)> = BTreeMap::new();
    for script in scripts.iter().filter(|script| script.source.form == Form::Sql) {
        let packed = script.source.file.text.to_lowercase().replace(char::is_whitespace, "");
        let (foreign, unmarked, has_ours) = folders.entry(folder_of(script.path())).or_default();
        let is_ours = OUR_MARKS.iter().any(|mark| packed.contains(mark));
        let is_foreign =
            FOREIGN_MARKS.iter().any(|mark| packed.contains(mark)) && !script.outline.parse_findings.is_empty();
        if is_ours {
            *has_ours = true;
        } else if is_foreign {
            foreign.push(script.path());
        } else {
            unmarked.push(script);
        }
    }
    let mut paths = BTreeSet::new();
    for (foreign, unmarked, has_ours) in folders.into_values().filter(|(foreign, ..)| !foreign.is_empty()) {
        // Beside such files, one that fills no table from another is a part of the same dump or series of migrations.
        let is_alike =
            |script: &&Script| !has_ours && (script.access().reads.is_empty() || script.access().writes.is_empty());
        paths.extend(foreign.into_iter().chain(unmarked.into_iter().filter(is_alike).map(Script::path)));
    }
    paths
}
