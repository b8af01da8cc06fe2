//! What a program is most likely started with, where no schedule says. The names that it gives its arguments tell.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::variables::is_data_hour;
use crate::model::DateName;

/// This matches an argument that is taken by its position, as in `day=$1`, `day="${1:-x}"` and `day =
/// str(sys.argv[1])`.
static BY_PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(\w+)(?:=["']?\$\{?| *= *(?:\w+\()?(?:sys\.)?argv\[)([1-9])"#).expect("it is constant")
});
/// The last name of an argument of argparse's, and the rest of its line.
static DECLARED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"add_argument\(\s*(?:["']-\w["'],\s*)?["']([\w-]+)["']([^)]*)"#).expect("it is constant")
});

#[derive(Default)]
pub struct Guess {
    pub words: Vec<String>,
    /// The variables among the arguments that need a value.
    pub open: Vec<String>,
    pub needs_hour: bool,
}

/// The value for an argument of that name, if the name tells it.
fn value_of(name: &str) -> Option<&'static str> {
    let lower = name.to_lowercase();
    let is_dated = lower.split('_').any(|part| matches!(part, "date" | "day" | "dt" | "ds" | "yesterday" | "today"));
    if is_data_hour(name) {
        Some("{hour}")
    } else if DateName::is_data_day(name) || is_dated {
        Some("{ds}")
    } else {
        None
    }
}

impl Guess {
    fn add(&mut self, name: &str) {
        let value = value_of(name);
        self.needs_hour |= value == Some("{hour}");
        if value.is_none() {
            self.open.push(name.to_owned());
        }
        self.words.push(value.map_or(format!("${{{name}}}"), str::to_owned));
    }
}

/// Guesses a program's arguments. `tried` is the list that found the most tables, and stands in for each argument that
/// the program does not name.
pub fn guess(text: &str, tried: &[&str]) -> Guess {
    let mut guess = Guess::default();
    for found in DECLARED.captures_iter(text) {
        let raw = &found[1];
        let rest = found[2].replace(' ', "");
        let name = raw.trim_start_matches('-').replace('-', "_");
        let is_needed = rest.contains("required=True") || !raw.starts_with('-') && !rest.contains("nargs=");
        if is_needed || value_of(&name).is_some() && !rest.contains("action=") {
            if raw.starts_with('-') {
                guess.words.push(raw.to_owned());
            }
            guess.add(&name);
        }
    }
    if text.contains("add_argument(") {
        return guess;
    }
    let mut names: BTreeMap<usize, String> = BTreeMap::new();
    // What a shell function calls its own arguments says nothing of the script's.
    let mut depth = 0;
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        depth += usize::from(line.trim_end().ends_with('{'));
        for found in BY_PLACE.captures_iter(line).filter(|_| depth == 0) {
            names.entry(found[2].parse().unwrap_or(1)).or_insert(found[1].to_owned());
        }
        depth -= usize::from(depth > 0 && line.trim_start().starts_with('}'));
    }
    let takes_any = ["$1", "${1", "$@", "argv"].iter().any(|mark| text.contains(mark));
    let count = names.keys().copied().chain(takes_any.then_some(tried.len())).max().unwrap_or(0);
    for place in 1..=count {
        match (names.get(&place), tried.get(place - 1)) {
            (_, Some(&"all")) => guess.words.push("all".into()),
            (Some(name), _) => guess.add(name),
            (None, Some(word)) => guess.words.push((*word).to_owned()),
            (None, None) => guess.add(&format!("argument_{place}")),
        }
    }
    guess
}
