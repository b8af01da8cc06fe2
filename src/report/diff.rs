//! A change as a reviewer wants it told, most important first: for a terminal, GitLab and Slack.

use std::collections::BTreeSet;

use serde::Serialize;

use super::graph::mermaid_node;
use super::{findings, markup, migration};
use crate::diff::{Blame, ColumnChange, ColumnChangeKind, Diff, MovedDeadline, RowChange};
use crate::graph::{Edge, EdgeKind, Graph, Node};
use crate::model::{Calendar, Finding, Length, count, join};

/// GitLab gives up on larger diagrams.
const MAX_PICTURE_BYTES: usize = 2000;
const MAX_NAMES_IN_A_LINE: usize = 8;
const MARKDOWN_LINES: usize = 40;
const MAX_LINE_CHARACTERS: usize = 400;
/// Slack takes 3,000 characters a section, and refuses a message near 13,000 in all.
const SLACK_SECTION_BYTES: usize = 1300;

/// A note on GitLab may be much longer, but nobody would read it.
const MARKDOWN_STATEMENT_BYTES: usize = 20_000;
const SLACK_STATEMENT_BYTES: usize = 2500;
const STATEMENTS_TITLE: &str = "Statements for the tables";

/// Marks up a name or other text of the user's.
pub type Quote = fn(&str) -> String;

pub struct Review<'a> {
    pub diff: &'a Diff<'a>,
    pub calendar: &'a Calendar,
    pub title: String,
    /// The links, each with its label.
    pub links: Vec<(&'static str, String)>,
}

#[derive(Serialize)]
pub struct SlackMessage {
    text: String,
    blocks: Vec<SlackBlock>,
}

#[derive(Serialize)]
struct SlackBlock {
    #[serde(rename = "type")]
    kind: &'static str,
    text: SlackText,
}

#[derive(Serialize)]
struct SlackText {
    #[serde(rename = "type")]
    kind: &'static str,
    text: String,
    verbatim: bool,
}

impl Review<'_> {
    pub fn sections(&self, quote: Quote) -> Vec<(String, Vec<String>)> {
        let Diff { before, after, tasks, .. } = self.diff;
        let old = |node: &Node| quote(before.name(*node));
        let new = |node: &Node| quote(after.name(*node));
        let ends =
            |graph: &Graph, edge: &Edge| format!("{} → {}", quote(graph.name(edge.from)), quote(graph.name(edge.to)));
        let how = |edge: &Edge| format!("{}, {}", edge.kind().as_str(), edge.days());
        let finding = |finding: &Finding| {
            let message: String = finding.message.chars().take(MAX_LINE_CHARACTERS).collect();
            format!(
                "{} {} at {}: {}",
                finding.severity.as_str(),
                finding.rule,
                quote(&finding.place.to_string()),
                quote(&message)
            )
        };
        let core = self
            .diff
            .entered_core
            .iter()
            .map(|task| format!("enters: {}", new(task)))
            .chain(self.diff.left_core.iter().map(|task| format!("leaves: {}", old(task))));
        let changes = [
            tasks.added.iter().map(|task| format!("added {}", new(task))).collect::<Vec<_>>(),
            tasks.removed.iter().map(|task| format!("removed {}", old(task))).collect(),
            tasks.renamed.iter().map(|(from, to)| format!("renamed {} to {}", old(from), new(to))).collect(),
            tasks.changed.iter().map(|(task, what)| format!("changed {} ({})", new(task), what.join(", "))).collect(),
        ];
        let edges = [
            self.diff
                .added_edges
                .iter()
                .map(|edge| format!("added {} ({})", ends(after, edge), how(edge)))
                .collect::<Vec<_>>(),
            self.diff.removed_edges.iter().map(|edge| format!("removed {}", ends(before, edge))).collect(),
            self.diff
                .changed_edges
                .iter()
                .map(|(was, edge)| {
                    let tables = |edge: &Edge| quote(&join(edge.tables(), ", "));
                    let [then, now] =
                        [was, edge].map(|side| if was.days() == edge.days() { tables(side) } else { how(side) });
                    format!("changed {} (was {then}; now {now})", ends(after, edge))
                })
                .collect(),
        ];
        let [old_depth, new_depth] = self.diff.depths();
        let others = [
            (old_depth != new_depth)
                .then(|| format!("the longest chain goes from {old_depth} to {}", count(new_depth, "task"))),
            (!self.diff.settings.is_empty()).then(|| format!("settings changed: {}", self.diff.settings.join(", "))),
            (!self.diff.schemas.is_empty())
                .then(|| format!("DDL changed: {}", some_of(self.diff.schemas.iter().map(|path| quote(path))))),
            (self.diff.fixed_findings > 0).then(|| format!("{} fixed", count(self.diff.fixed_findings, "finding"))),
            (!self.diff.owners.is_empty())
                .then(|| format!("owners affected: {}", some_of(self.diff.owners.iter().map(|owner| quote(owner))))),
        ];
        let dropped = self.diff.dropped_deadlines.iter().map(|task| format!("{}: its deadline is gone", old(task)));
        let sections = [
            (
                format!("New findings: {}", findings::tally(&self.diff.findings)),
                self.diff.findings.iter().map(finding).collect(),
            ),
            (
                "Deadlines".into(),
                self.diff.deadlines.iter().map(|moved| self.deadline(moved, quote)).chain(dropped).collect(),
            ),
            ("Core set".into(), core.collect()),
            ("Rows".into(), self.diff.rows.iter().map(|change| rows(change, quote)).collect()),
            ("Columns".into(), self.diff.columns.iter().map(|change| self.column(change, quote)).collect()),
            ("Tasks".into(), changes.concat()),
            ("Edges".into(), edges.concat()),
            ("Overall".into(), others.into_iter().flatten().collect()),
        ];
        sections.into_iter().filter(|(_, lines): &(String, Vec<String>)| !lines.is_empty()).collect()
    }

    fn deadline(&self, moved: &MovedDeadline, quote: Quote) -> String {
        let Diff { before, after, .. } = self.diff;
        let clock = |instant| self.calendar.clock(moved.day, crate::timing::timestamp(instant));
        let finish = match moved.before.map(clock).filter(|before| *before != clock(moved.after)) {
            Some(before) => format!("{before} to {}", clock(moved.after)),
            None => format!("expected {}", clock(moved.after)),
        };
        let was = moved.old_deadline.map_or(" (new)".into(), |old| {
            if old == moved.deadline { String::new() } else { format!(" (was {})", clock(old)) }
        });
        let slack = if moved.after > moved.deadline {
            format!("LATE by {}", Length::between(moved.deadline, moved.after))
        } else {
            format!("{} to spare", Length::between(moved.after, moved.deadline))
        };
        let day = if moved.kind_of_day == crate::timing::ORDINARY_DAY {
            String::new()
        } else {
            format!(" on {}", moved.kind_of_day)
        };
        let blame = moved.blame.as_ref().map_or(String::new(), |blame| match *blame {
            Blame::NowWaits(from, to) => {
                format!(", because {} now waits for {}", quote(after.name(to)), quote(after.name(from)))
            }
            Blame::NoLongerWaits(from, to) => {
                format!(", because {} no longer waits for {}", quote(before.name(to)), quote(before.name(from)))
            }
            Blame::Setting(node) => format!(", because the schedule of {} changed", quote(after.name(node))),
        });
        let guess = if moved.guesses > 0 {
            format!(" (guessing for {} with no history)", count(moved.guesses, "task"))
        } else {
            String::new()
        };
        format!(
            "{}: {finish}, due {}{was}: {slack}{day}{blame}{guess}",
            quote(after.name(moved.task)),
            clock(moved.deadline)
        )
    }

    fn column(&self, change: &ColumnChange, quote: Quote) -> String {
        let readers = some_of(change.readers.iter().map(|task| quote(self.diff.after.name(*task))));
        let readers = if readers.is_empty() { readers } else { format!(", and reaches {readers}") };
        format!(
            "{} is {}{readers}",
            quote(&format!("{}.{}", change.table, change.column)),
            match (&change.types, change.kind) {
                (Some([then, now]), _) => format!("now {}, not {}", quote(&now.to_string()), quote(&then.to_string())),
                (None, ColumnChangeKind::Added) => "added".to_owned(),
                (None, ColumnChangeKind::Changed) => "changed".to_owned(),
                (None, ColumnChangeKind::Dropped) => "dropped".to_owned(),
            }
        )
    }

    pub fn is_empty(&self) -> bool {
        self.sections(str::to_owned).is_empty() && self.diff.migration.steps.is_empty()
    }

    /// What `migrate` prints, marked up by `escape` and cut to about that size. Returns `None` where there is no step.
    fn statements(&self, bytes: usize, escape: Quote) -> Option<String> {
        let script = escape(&migration::script(&self.diff.migration));
        let rest = if script.len() > bytes { "\n-- `sqldag migrate` prints the rest." } else { "" };
        (!script.is_empty()).then(|| format!("{}{rest}", markup::shortened(&script, bytes).trim_end()))
    }

    pub fn human(&self, terminal: super::terminal::Terminal) -> String {
        let section = |(index, (title, lines)): (usize, &(String, Vec<String>))| match index {
            0 if !self.diff.findings.is_empty() => format!(
                "{title}\n\n{}",
                findings::human(&self.diff.findings, terminal).trim_end_matches('\n').to_owned() + "\n"
            ),
            _ => format!("{title}\n  {}\n", lines.join("\n  ")),
        };
        if self.is_empty() {
            "No change.\n".into()
        } else {
            let mut sections = self.sections(str::to_owned);
            let statements = self.statements(usize::MAX, str::to_owned);
            sections
                .extend(statements.map(|sql| (STATEMENTS_TITLE.to_owned(), sql.lines().map(str::to_owned).collect())));
            join(sections.iter().enumerate().map(section), "\n")
        }
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("### sqldag: {}\n", markup::markdown_code(&self.title));
        for (title, lines) in self.sections(markup::markdown_code) {
            text += &format!("\n**{title}**\n\n{}", bullets(&lines, "-", |shown, _| shown < MARKDOWN_LINES));
        }
        if let Some(sql) = self.statements(MARKDOWN_STATEMENT_BYTES, str::to_owned) {
            text += &format!("\n**{STATEMENTS_TITLE}**\n\n{}", markup::markdown_block("sql", &sql));
        }
        if self.is_empty() {
            text += "\nNo change to tasks, edges or deadlines.\n";
        }
        text += &self.picture().map_or(String::new(), |picture| format!("\n```mermaid\n{picture}```\n"));
        let links = join(
            self.links.iter().map(|(label, url)| format!("[{label}](<{}>)", url.replace(['<', '>', '\n'], ""))),
            " · ",
        );
        if links.is_empty() { text } else { format!("{text}\n{links}\n") }
    }

    pub fn slack(&self) -> SlackMessage {
        let title: String = self.title.chars().take(150).collect();
        let links =
            self.links.iter().map(|(label, url)| format!(" · <{}|{label}>", markup::slack(url).replace('|', "%7C")));
        let mut texts = vec![format!("*sqldag*: {}{}", markup::slack_code(&title), links.collect::<String>())];
        let section = |(title, lines): (String, Vec<String>)| {
            format!("*{title}*\n{}", bullets(&lines, "•", |_, bytes| bytes < SLACK_SECTION_BYTES))
        };
        texts.extend(self.sections(markup::slack_code).into_iter().map(section));
        let statements = self.statements(SLACK_STATEMENT_BYTES, |sql| markup::slack(sql).replace("```", "'''"));
        texts.extend(statements.map(|sql| format!("*{STATEMENTS_TITLE}*\n```\n{sql}\n```")));
        if self.is_empty() {
            texts.push("No change to tasks, edges or deadlines.".to_owned());
        }
        let block =
            |text: String| SlackBlock { kind: "section", text: SlackText { kind: "mrkdwn", text, verbatim: true } };
        SlackMessage {
            text: format!("sqldag: {}", markup::slack_code(&title)),
            blocks: texts.into_iter().map(block).collect(),
        }
    }

    /// What changed, and as much around it as fits.
    fn picture(&self) -> Option<String> {
        let Diff { before, after, tasks, .. } = self.diff;
        let mut text = String::new();
        let mut drawn = BTreeSet::new();
        let mut lines = BTreeSet::new();
        let touched = self.diff.touched();
        let added = self.diff.added_edges.iter().map(|edge| (*after, *edge, "== new ==>"));
        let changed = self.diff.changed_edges.iter().map(|(_, edge)| (*after, *edge, "== changed ==>"));
        let removed = self.diff.removed_edges.iter().map(|edge| (*before, *edge, "-. removed .-x"));
        let around = touched.iter().flat_map(|task| after.edges_into(*task).chain(after.edges_from(*task)));
        for (graph, edge, arrow) in added
            .chain(changed)
            .chain(removed)
            .chain(around.map(|edge| (*after, edge, if edge.kind() == EdgeKind::SameRun { "-->" } else { "-.->" })))
        {
            let now = |node: Node| if std::ptr::eq(graph, *after) { Some(node) } else { tasks.successor[node] };
            let id = |node: Node| now(node).map_or(format!("g{node}"), |node| format!("n{node}"));
            let mut more = String::new();
            for node in [edge.from, edge.to].into_iter().filter(|node| drawn.insert(id(*node))) {
                let (graph, shown) = now(node).map_or((graph, node), |node| (*after, node));
                let state = match now(node) {
                    None => " (removed)",
                    Some(node) if tasks.predecessor[node].is_none() => " (new)",
                    Some(node) if tasks.changed.iter().any(|(task, _)| *task == node) => " (changed)",
                    Some(_) => "",
                };
                more += &mermaid_node(graph, shown, &id(node), &format!("{}{state}", graph.name(shown)));
            }
            if lines.insert((id(edge.from), id(edge.to))) {
                more += &format!("  {} {arrow} {}\n", id(edge.from), id(edge.to));
            }
            if text.len() + more.len() + 20 > MAX_PICTURE_BYTES {
                break;
            }
            text += &more;
        }
        (!text.is_empty()).then(|| format!("flowchart LR\n{text}"))
    }
}

fn rows(change: &RowChange, quote: Quote) -> String {
    let readers = some_of(change.readers.iter().map(|table| quote(table)));
    let readers = if readers.is_empty() { readers } else { format!("; this reaches {readers}") };
    // Only the names of a key's columns are the user's own text.
    let reason = match change.reason.split_once('(') {
        Some((words, key)) => format!("{words}{}", quote(&format!("({key}"))),
        None => change.reason.clone(),
    };
    format!("{}: {reason}{readers}", quote(&change.table))
}

fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(MAX_NAMES_IN_A_LINE);
    join(names.take(MAX_NAMES_IN_A_LINE).chain((more > 0).then(|| format!("{more} more"))), ", ")
}

/// As many lines as `fits` accepts, given how many are shown and how many bytes they would come to.
fn bullets(lines: &[String], bullet: &str, fits: impl Fn(usize, usize) -> bool) -> String {
    let mut text = String::new();
    for (shown, line) in lines.iter().enumerate() {
        if !fits(shown, text.len() + line.len()) {
            return text + &format!("{bullet} and {} more\n", lines.len() - shown);
        }
        text += &format!("{bullet} {line}\n");
    }
    text
}
