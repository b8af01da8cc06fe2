//! What the names in a script's path say about when it runs.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Daily,
    Weekly,
    Monthly,
    Hourly,
    Schema,
    OneOff,
    /// The script stores nothing.
    Query,
    /// The schedule does not run the script.
    Idle,
    /// Only other scripts run this one.
    Part,
    /// No table was found in the script, and part of it could not be read.
    Unread,
    /// The script's SQL is for another database.
    Foreign,
    /// The script is a DAG file of Airflow's.
    Dag,
}

impl Purpose {
    pub fn is_scheduled(self) -> bool {
        self <= Self::Hourly
    }
}

/// A kind of file that goes under `exclude`, and what the settings and the user are told of it.
pub struct Excluded {
    pub purpose: Purpose,
    pub comment: &'static str,
    pub title: &'static str,
    pub remedy: &'static str,
}

pub const EXCLUDED: [Excluded; 7] = [
    Excluded {
        purpose: Purpose::OneOff,
        comment: "looks like a one-off, a repair, a draft or a copy",
        title: "Excluded, as they look like one-offs, repairs, drafts or copies",
        remedy: "Take any that runs each night out of `exclude`.",
    },
    Excluded {
        purpose: Purpose::Query,
        comment: "stores nothing",
        title: "Excluded, as they store nothing",
        remedy: "If one asserts something or looks for bad rows, list it under `checks` instead.",
    },
    Excluded { purpose: Purpose::Idle, comment: "no job runs it", title: "Excluded, as no job runs them", remedy: "" },
    Excluded {
        purpose: Purpose::Part,
        comment: "is no task: other scripts use it, and it is checked with them",
        title: "No tasks, as only other scripts use them",
        remedy: "",
    },
    Excluded {
        purpose: Purpose::Unread,
        comment: "shows no table, and could not be read in full",
        title: "Excluded, as they show no table, though they could not be read in full",
        remedy: "Take any that is a job out of `exclude`, and name its tables with `reads` and `writes`.",
    },
    Excluded {
        purpose: Purpose::Foreign,
        comment: "is for another database",
        title: "Excluded, as they are dumps or migrations of another database",
        remedy: "",
    },
    Excluded {
        purpose: Purpose::Dag,
        comment: "is a DAG file",
        title: "Excluded, as they are DAG files that run few of the scripts",
        remedy: "To keep your own DAGs, start afresh with `sqldag init --from FOLDER`.",
    },
];

const COPIES: &[&str] = &["bak", "backup", "old", "copy", "deprecated", "archive", "archived", "副本", "备份", "废弃"];
const ONE_OFFS: &[&str] = &[
    "adhoc",
    "oneoff",
    "once",
    "fix",
    "fixes",
    "hotfix",
    "repair",
    "repairs",
    "backfill",
    "backfills",
    "init",
    "migration",
    "migrations",
    "scratch",
    "sandbox",
    "manual",
    "seed",
    "test",
    "tests",
    "临时",
    "修复",
    "补数",
    "初始化",
    "一次性",
];
const FOLDERS: [(Purpose, &[&str]); 5] = [
    (Purpose::Hourly, &["hourly", "hour", "小时"]),
    (Purpose::Monthly, &["monthly", "month", "月"]),
    (Purpose::Weekly, &["weekly", "week", "周"]),
    (Purpose::Daily, &["daily", "day", "nightly", "每日", "每天"]),
    (Purpose::Schema, &["ddl", "schema", "schemas", "建表"]),
];

fn has_word(name: &str, words: &[&str]) -> bool {
    let name = name
        .to_lowercase()
        .replace("one_off", "oneoff")
        .replace("one-off", "oneoff")
        .replace("ad_hoc", "adhoc")
        .replace("ad-hoc", "adhoc");
    words.iter().any(|word| {
        if word.is_ascii() {
            name.split(|c: char| !c.is_ascii_alphabetic()).any(|part| part == *word)
        } else {
            name.contains(word)
        }
    })
}

/// Returns whether the name suggests a script that is run once. That is only a hint, since a nightly report may well be
/// about a `migration` or a `fix`.
pub fn has_one_off_name(path: &str) -> bool {
    has_word(path.rsplit('/').next().unwrap_or(path), ONE_OFFS)
}

pub fn purpose_of(path: &str) -> Purpose {
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    if has_word(path, COPIES) || has_word(folders, ONE_OFFS) {
        return Purpose::OneOff;
    }
    let by_folder = folders.rsplit('/').find_map(|folder| FOLDERS.iter().find(|(_, words)| has_word(folder, words)));
    // In a file's name, `month` more often tells what a daily report sums over.
    let by_file = || FOLDERS[1..3].iter().find(|(_, words)| has_word(file, &words[..1]));
    by_folder.or_else(by_file).map_or(Purpose::Daily, |(purpose, _)| *purpose)
}

/// Few globs that take in every script of one purpose, and no other script that `counts`.
pub fn globs(scripts: &BTreeMap<String, Purpose>, wanted: Purpose, counts: impl Fn(Purpose) -> bool) -> Vec<String> {
    fn folders(path: &str) -> impl Iterator<Item = &str> {
        path.match_indices('/').map(|(end, _)| &path[..end])
    }
    let taken: BTreeSet<&str> = scripts
        .iter()
        .filter(|(_, purpose)| **purpose != wanted && counts(**purpose))
        .flat_map(|(path, _)| folders(path))
        .collect();
    let glob = |path: &String| {
        folders(path)
            .find(|folder| !taken.contains(folder))
            .map_or(globset::escape(path), |folder| format!("{}/**", globset::escape(folder)))
    };
    scripts
        .iter()
        .filter(|(_, purpose)| **purpose == wanted)
        .map(|(path, _)| glob(path))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}
