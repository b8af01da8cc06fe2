//! `sqldag check` reports the findings of the work tree, of the index or of a change, and can fix or accept them.

use std::path::Path;
use std::sync::Arc;

use clap::{Args, ValueEnum};

use super::session::{Session, note, print, progress, terminal};
use super::{Outcome, diff, host};
use crate::graph::Analysis;
use crate::model::{Finding, Identity, Result, Severity, count, key_of};
use crate::repo::{Git, Snapshot, write_atomically, write_together};
use crate::report::{self, findings, github};
use crate::rules::{self, baseline};
use crate::settings::{BASELINE_FILE, Role};
use crate::timing::Timing;
use crate::workspace::{Checked, Workspace};

const SCREENFUL: usize = 50;

/// Lint the scripts and their graph
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag check\n  \
    sqldag check --staged\n  \
    sqldag check --summary\n  \
    sqldag check --fix --diff\n  \
    sqldag check --base main --format gitlab > code-quality.json")]
pub struct Check {
    /// Report only what is new since this branch left REF
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Check what is staged for the next commit; the human format leaves out warnings that HEAD has too
    #[arg(long)]
    staged: bool,
    /// Accept today's findings: store them in sqldag-baseline.json, which later checks leave out
    #[arg(long, conflicts_with_all = ["base", "staged", "format"])]
    write_baseline: bool,
    /// Report only this rule; may be given several times
    #[arg(long = "rule", value_name = "R", conflicts_with = "write_baseline")]
    rules: Vec<String>,
    /// Show only how many findings each rule has
    #[arg(long, conflicts_with_all = ["format", "write_baseline"])]
    summary: bool,
    /// First apply the safe fixes: to full-width punctuation such as `，`, and to `current_date` in filters
    #[arg(long, conflicts_with_all = ["staged", "write_baseline"])]
    fix: bool,
    /// With --fix: only show the fixes
    #[arg(long, requires = "fix", conflicts_with = "format")]
    diff: bool,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
    /// GitLab Code Quality
    Gitlab,
    /// Annotations in a job of GitHub Actions, and its summary
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    Junit,
}

impl Check {
    fn wants(&self, rule: &str) -> bool {
        self.rules.is_empty() || self.rules.iter().any(|wanted| wanted == rule)
    }

    /// Applies or shows the safe fixes, and returns whether there were any.
    fn fix(&self, session: &Session) -> Result<bool> {
        let analysis = session.work_tree()?;
        let fixes = rules::fix::fixes(
            analysis,
            &Timing::new(&analysis.graph, &analysis.project, &Default::default()),
            |rule| self.wants(rule),
        );
        let places = count(fixes.iter().map(|fix| fix.edits.len()).sum(), "place");
        let files = count(fixes.len(), "file");
        if self.diff {
            print(fixes.iter().map(findings::fix).collect::<String>())?;
            note(format!("`sqldag check --fix` would fix {places} in {files}."));
        } else if !fixes.is_empty() {
            let saved = |fix: &rules::fix::Fix| Ok((session.root.join(&fix.file.path), fix.bytes(&analysis.project)?));
            write_together(&fixes.iter().map(saved).collect::<Result<Vec<_>>>()?)?;
            note(format!("Fixed {places} in {files}."));
        }
        Ok(!fixes.is_empty())
    }

    pub fn run(self, session: &Session) -> Result<Outcome> {
        for rule in &self.rules {
            rules::find(rule)?;
        }
        if self.diff {
            return self.fix(session).map(Outcome::failed_if);
        }
        // A script's wall clock shows only once its punctuation lets it be read.
        if self.fix && self.fix(session)? {
            self.fix(session)?;
        }
        if self.write_baseline {
            let analysis = session.work_tree()?;
            return write_baseline(analysis, &session.timing_for_rules(analysis)?);
        }
        let snapshot = if self.staged { staged(session)? } else { Snapshot::work_tree(&session.root)? };
        let root = snapshot.root.clone();
        let hides_old_warnings = self.staged && self.base.is_none() && matches!(self.format, Format::Human);
        let staged_files = hides_old_warnings.then(|| snapshot.clone());
        let mut checked = self.findings(snapshot, session)?;
        checked.findings.retain(|finding| self.wants(finding.rule));
        let old_warnings = match staged_files {
            Some(files) => leave_out_committed_warnings(&mut checked.findings, files, session)?,
            None => 0,
        };
        let findings = &checked.findings;
        let prefix = || Git::around(&root).map(|git| git.prefix.clone()).unwrap_or_default();
        print(match self.format {
            Format::Human => self.listed(findings) + &self.tally(&checked, old_warnings),
            Format::Json => report::json(&findings::CheckJson { findings: findings::to_json(findings) }),
            Format::Gitlab => report::json(&findings::code_quality(findings, &prefix())),
            Format::Github => github::annotations(findings, &prefix()) + &self.tally(&checked, old_warnings),
            Format::Sarif => report::json(&github::sarif(findings, &prefix())),
            Format::Junit => findings::junit(findings, &prefix()),
        })?;
        if matches!(self.format, Format::Github) {
            host::add_to_job_summary(&github::summary(findings, &prefix()))?;
        }
        Ok(Outcome::failed_if(findings::has_error(findings)))
    }

    fn findings(&self, snapshot: Snapshot, session: &Session) -> Result<Checked> {
        if let Some(base) = &self.base {
            let analysis = session.analyse(snapshot)?;
            self.require_tasks(analysis)?;
            let findings = rules::in_order(diff::against(base, analysis, session)?.0.findings);
            return Ok(Checked { tasks: analysis.graph.tasks.len(), findings, in_baseline: 0 });
        }
        let _shown = progress("Reading the scripts", None);
        let key = snapshot.key();
        let mut workspace = Workspace::default();
        let checked = workspace.check(snapshot, &session.cache)?;
        if let Some(analysis) = workspace.analysis() {
            self.require_tasks(session.keep(Arc::clone(analysis)))?;
        }
        // What is staged now is HEAD at the next commit.
        if let Some(key) = key {
            session.cache.put(key, &identities(&checked));
        }
        Ok(checked)
    }

    /// A hook must let the first commits of a repository through, but not scripts that it would never look at.
    fn require_tasks(&self, analysis: &Analysis) -> Result<()> {
        if !self.staged || analysis.scripts.all.iter().any(|script| script.role == Role::Unscheduled) {
            analysis.with_tasks()?;
        } else if analysis.graph.tasks.is_empty() {
            note("note: nothing that is staged is a task yet");
        }
        Ok(())
    }

    fn listed(&self, findings: &[Finding]) -> String {
        if self.summary {
            return findings::by_rule(findings);
        }
        let listed = findings::human(findings, terminal(&std::io::stdout()));
        let is_long = self.rules.is_empty() && listed.lines().count() > SCREENFUL;
        if is_long { listed + &findings::by_rule(findings) } else { listed }
    }

    fn tally(&self, checked: &Checked, old_warnings: usize) -> String {
        let mut text = format!("Checked {}: {}", count(checked.tasks, "task"), findings::tally(&checked.findings));
        if self.base.is_some() {
            text += " that are new";
        }
        if old_warnings > 0 {
            text += &format!("; `sqldag check` lists {}", count(old_warnings, "older warning"));
        }
        if checked.in_baseline > 0 {
            text += &format!("; {} more in the baseline", checked.in_baseline);
        }
        text + ".\n"
    }
}

fn identities(checked: &Checked) -> Vec<Identity> {
    checked.findings.iter().map(Finding::identity).collect()
}

/// Takes out the warnings that HEAD has too, and returns their number.
fn leave_out_committed_warnings(findings: &mut Vec<Finding>, staged: Snapshot, session: &Session) -> Result<usize> {
    let warnings: Vec<Finding> = findings.extract_if(.., |finding| finding.severity != Severity::Error).collect();
    if warnings.is_empty() {
        return Ok(0);
    }
    let total = warnings.len();
    let (mut new, gone) = baseline::subtract(warnings, committed_findings(&staged, session)?);
    // A warning that seems new may be an old one of a task that has been renamed, which only the graph can tell.
    if !new.is_empty() && !gone.is_empty() {
        (new, _) = baseline::leave_out(new, gone, &session.analyse(staged)?.graph);
    }
    // Only a full check reports the entries of the baseline that are stale.
    new.retain(|finding| finding.place.path() != BASELINE_FILE);
    let left_out = total - new.len();
    findings.append(&mut new);
    Ok(left_out)
}

fn committed_findings(staged: &Snapshot, session: &Session) -> Result<Vec<Identity>> {
    let git = Git::around(&staged.root)?;
    let of_commit = git.head().map(|head| key_of(("findings of", head, &git.prefix)));
    if let Some(known) = of_commit.and_then(|key| session.cache.get(key)) {
        return Ok(known);
    }
    let (files, _) = git.base("HEAD")?;
    let known = match files.key().and_then(|key| session.cache.get(key)) {
        Some(known) => known,
        None => match Checked::of(diff::analyse_base(files, &git, staged, session)?, &session.cache) {
            Ok(checked) => identities(&checked),
            Err(error) => {
                note(format!("note: every warning counts as new, since HEAD cannot be checked: {error}"));
                return git.all_read().map(|()| Vec::new());
            }
        },
    };
    git.all_read()?;
    if let Some(key) = of_commit {
        session.cache.put(key, &known);
    }
    Ok(known)
}

/// A hook starts at the top of the repository, so a project in a subfolder is looked for below it.
fn staged(session: &Session) -> Result<Snapshot> {
    let read = |root: &Path| Git::around(root)?.staged();
    let snapshot = read(&session.root)?;
    match snapshot.sole_project_below() {
        Some(folder) => read(&session.root.join(folder)),
        None => Ok(snapshot),
    }
}

fn write_baseline(analysis: &Analysis, timing: &Timing<'_>) -> Result<Outcome> {
    let findings = rules::check(analysis, timing)?;
    let blockers = rules::blockers(analysis, timing);
    write_atomically(&analysis.project.snapshot.root.join(BASELINE_FILE), baseline::to_text(&findings).as_bytes())?;
    note(format!("Wrote {} to {}.", count(findings.len(), "finding"), BASELINE_FILE));
    if let Some(first) = blockers.first() {
        note(format!(
            "`generate` and `release` still refuse {}, such as `{}` at {}.",
            count(blockers.len(), "error"),
            first.rule,
            first.place
        ));
    }
    Ok(Outcome::Fine)
}
