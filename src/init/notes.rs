//! What `init` tells the user about the settings that it has written.

use std::collections::BTreeMap;

use super::layout::{EXCLUDED, Purpose};
use super::{Plan, Proposal};
use crate::compile::{Doubt, Script};
use crate::graph::Analysis;
use crate::model::{count, join};
use crate::report::understood::summary;
use crate::settings::Role;

const MAX_NAMED: usize = 5;

/// Says how many of the files that the settings make tasks of were read. A DAG file counts if all its tasks do.
pub(super) fn understood(analysis: &Analysis) -> String {
    let mut files: BTreeMap<&str, Option<Doubt>> = BTreeMap::new();
    for script in analysis.scripts.all.iter().filter(|script| matches!(script.role, Role::Scheduled(_))) {
        let doubt = files.entry(script.path()).or_default();
        *doubt = doubt.take().or_else(|| script.doubt());
    }
    let opening =
        format!("{} SQL to run", count(files.len(), "file") + if files.len() == 1 { " holds" } else { " hold" });
    summary(&opening, files.len(), &files.into_values().flatten().collect::<Vec<_>>())
}

pub(super) fn opening(proposal: &Proposal<'_>, plan: &Plan, analysis: &Analysis) -> String {
    let tasks = analysis.graph.tasks.len();
    if plan.keeps_dags {
        let dags = analysis.scripts.dag_files.iter().map(|file| file.dags.len()).sum();
        return format!(
            "You keep your {}. `sqldag check` holds their waits against their SQL.",
            count(dags, "Airflow DAG")
        );
    }
    let noun = if proposal.from.is_some() { "task" } else { "script" };
    let dialect = analysis.project.settings.dialect;
    format!(
        "It schedules {}, for {}, in the zone {}.",
        count(tasks, noun),
        dialect.engine().to_lowercase(),
        proposal.timezone
    )
}

fn titled(title: &str, lines: &[&str], most: usize, remedy: &str) -> Option<String> {
    let more = if lines.len() > most { format!("\n  and {} more", lines.len() - most) } else { String::new() };
    let text = format!("{title}:\n  {}{more}\n{remedy}", join(lines.iter().take(most), "\n  "));
    (!lines.is_empty()).then(|| text.trim_end().to_owned())
}

fn texts<'a>(lines: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    lines.into_iter().map(String::as_str).collect()
}

pub(super) fn lists(proposal: &Proposal<'_>, plan: &Plan, analysis: &Analysis, near_misses: &[String]) -> Vec<String> {
    let having =
        |wanted: Purpose| texts(plan.purposes.iter().filter(|(_, purpose)| **purpose == wanted).map(|(path, _)| path));
    let paths_where = |test: &dyn Fn(&Script) -> bool| {
        let mut paths: Vec<&str> =
            analysis.scripts.all.iter().filter(|script| test(script)).map(Script::path).collect();
        paths.dedup();
        paths
    };
    let is_guessed = |script: &Script| {
        script.source.form.is_program()
            && matches!(script.role, Role::Scheduled(_))
            && proposal.from.is_none()
            && !plan.keeps_dags
    };
    let is_garbled = |script: &Script| analysis.project.snapshot.text(script.path(), proposal.encoding).is_err();
    let excluded = EXCLUDED.iter().filter(|kind| kind.purpose != Purpose::Dag || !plan.keeps_dags);
    let mut notes: Vec<Option<String>> =
        excluded.map(|kind| titled(kind.title, &having(kind.purpose), MAX_NAMED, kind.remedy)).collect();
    let carried = proposal.carried();
    notes.extend([
        titled(
            "Scheduled every hour",
            &having(Purpose::Hourly),
            MAX_NAMED,
            "If one runs less often, give it a `cron`, or move it out of `schedule.hourly.paths`.",
        ),
        titled(
            "Programs, whose `args` are guesses",
            &paths_where(&is_guessed),
            MAX_NAMED,
            "`sqldag init --from SCHEDULE` takes them from your scheduler instead.",
        ),
        titled(
            "Read but never written, and not declared as sources",
            &texts(near_misses),
            usize::MAX,
            "Correct each name, or add it to `sources`.",
        ),
        titled(
            "Written from the scripts inside the schedule",
            &texts(carried.iter().flat_map(|it| it.files.keys())),
            MAX_NAMED,
            "",
        ),
        titled("Worth knowing", &texts(carried.iter().flat_map(|it| &it.remarks)), usize::MAX, ""),
        titled(
            "Left for you to decide",
            &texts(&plan.undecided),
            usize::MAX,
            "They stand under `undecided`, and stop `generate` until you remove them.",
        ),
        titled(
            "Not in this encoding",
            &paths_where(&is_garbled),
            MAX_NAMED,
            "Save them as UTF-8. If every script is in that one encoding, set `encoding: gbk` or the like instead.",
        ),
    ]);
    notes.into_iter().flatten().collect()
}
