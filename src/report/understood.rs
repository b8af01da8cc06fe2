//! How much of a team's work could be read, and why the rest could not.

use std::collections::BTreeMap;

use crate::compile::Doubt;
use crate::model::count;

/// Says how much was read. `opening` counts the whole, as in `386 files hold SQL`, and there is a doubt for each part
/// that was not read in full.
pub fn summary(opening: &str, all: usize, doubts: &[Doubt]) -> String {
    let were = |number: usize| format!("{number} {}", if number == 1 { "was" } else { "were" });
    if doubts.is_empty() {
        return format!("{opening}; {} read.\n", were(all));
    }
    let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
    for doubt in doubts {
        *reasons.entry(doubt.reason).or_default() += 1;
    }
    let mut reasons: Vec<(&str, usize)> = reasons.into_iter().collect();
    reasons.sort_by_key(|(_, number)| std::cmp::Reverse(*number));
    let rows: Vec<Vec<String>> =
        reasons.iter().map(|(reason, number)| vec![number.to_string(), (*reason).into()]).collect();
    let why = if rows.len() == 1 { "this reason".into() } else { format!("these {}", count(rows.len(), "reason")) };
    format!(
        "{opening}; {} read; {} not, for {why}:\n{}",
        were(all - doubts.len()),
        were(doubts.len()),
        super::table(&rows)
    )
}
