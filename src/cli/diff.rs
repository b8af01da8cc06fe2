//! `sqldag diff` shows what a change does, and posts that to a review or a chat.

use clap::{Args, ValueEnum};

use super::Outcome;
use super::host::Host;
use super::session::{Session, note, print, slack_bot, terminal, variable};
use crate::diff;
use crate::graph::Analysis;
use crate::history::History;
use crate::model::{Error, Result};
use crate::net::review::Part;
use crate::net::slack::Slack;
use crate::repo::{Git, Snapshot};
use crate::report::diff::Review;
use crate::report::diff_json::DiffJson;
use crate::report::{self, findings};
use crate::rules::baseline;
use crate::settings::SETTINGS_FILE;

/// What your branch changes: findings, deadlines, columns, tasks and edges
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag diff --base main\n  \
    sqldag diff --base deployed --post slack --dry-run")]
pub struct Diff {
    /// The branch or commit to compare with [default: in the CI job of a merge or pull request, its base]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Also post it: gitlab needs GITLAB_TOKEN, github GITHUB_TOKEN, and slack SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN and
    /// SLACK_CHANNEL
    #[arg(long, value_enum, value_delimiter = ',')]
    post: Vec<Service>,
    /// Show what would be posted, and post nothing
    #[arg(long)]
    dry_run: bool,
    /// Where the change can be seen [default: the merge or pull request, or else the comparison of the two commits]
    #[arg(long, value_name = "URL")]
    link: Option<String>,
    /// Where the page of `sqldag report --base` can be seen
    #[arg(long, value_name = "URL")]
    report_url: Option<String>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Service {
    Gitlab,
    Github,
    Slack,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
    Markdown,
}

/// The difference from a base, and the id of the commit that stood for it.
pub fn against<'a>(
    base: &str,
    analysis: &'a Analysis,
    session: &'a Session,
) -> Result<(diff::Diff<'a>, Option<String>)> {
    let git = Git::around(&analysis.project.snapshot.root)?;
    let (files, commit) = git.base(base)?;
    let history =
        if analysis.graph.with_deadlines().next().is_some() { session.history(analysis)? } else { History::default() };
    let mut diff = diff::compare(analyse_base(files, &git, &analysis.project.snapshot, session)?, analysis, history)?;
    git.all_read()?;
    // Only a full check can tell which entries of the baseline are stale.
    diff.findings = baseline::apply(diff.findings, &analysis.project, &analysis.graph)?.0;
    diff.findings.retain(|finding| finding.place.path() != crate::settings::BASELINE_FILE);
    Ok((diff, commit))
}

/// A base that is broken must not keep its fix from being judged.
pub fn analyse_base<'a>(files: Snapshot, git: &Git, today: &Snapshot, session: &'a Session) -> Result<&'a Analysis> {
    session.analyse(files.clone()).or_else(|error| {
        git.all_read()?;
        note(format!("note: the base is read with today's settings, since those of the base fail: {error}"));
        let settings = if today.contains(SETTINGS_FILE) { today.bytes(SETTINGS_FILE)? } else { Vec::new() };
        session.analyse(files.with_file(SETTINGS_FILE, settings)).or_else(|error| {
            git.all_read()?;
            note(format!("note: everything counts as new, since the base cannot be read: {error}"));
            session.analyse(Snapshot::empty(&today.root))
        })
    })
}

impl Diff {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let host = Host::of_the_job();
        let base = self
            .base
            .clone()
            .or_else(|| host.base(&session.root))
            .ok_or_else(|| Error::new("there is no base to compare with").help("name one, as in `--base main`"))?;
        let analysis = session.work_tree()?;
        let (diff, commit) = against(&base, analysis, session)?;
        let name = &analysis.project.settings.name;
        let title = host.title().unwrap_or(format!("{name} against {base}"));
        let change = self.link.clone().map(|url| ("the changes", url)).or_else(|| host.link(commit.as_deref()));
        let page = self.report_url.clone().map(|url| ("the change on the graph", url));
        let links = change.into_iter().chain(page).collect();
        let review = Review { diff: &diff, calendar: &analysis.project.calendar, title, links };
        print(match self.format {
            Format::Human => review.human(terminal(&std::io::stdout())),
            Format::Json => report::json(&DiffJson::of(&diff, review.calendar)),
            Format::Markdown => review.markdown(),
        })?;
        // One service that is down must not keep the news from the other.
        let mut failure = None;
        for service in &self.post {
            match self.post(*service, &review, name) {
                Ok(said) => note(said),
                Err(error) => {
                    if let Some(earlier) = failure.replace(error) {
                        note(terminal(&std::io::stderr()).error(&earlier).trim_end());
                    }
                }
            }
        }
        failure.map_or(Ok(Outcome::failed_if(findings::has_error(&diff.findings))), Err)
    }

    /// Posts the review to one service, and returns a line that says what was done.
    fn post(&self, service: Service, review: &Review<'_>, project: &str) -> Result<String> {
        let host = match service {
            Service::Gitlab => Host::Gitlab,
            Service::Github => Host::Github,
            Service::Slack => return self.post_to_slack(review),
        };
        if self.dry_run {
            return Ok(format!("Would post to {}:\n{}", host.name(), review.markdown()));
        }
        host.post(project, Part::Review, &review.markdown())
    }

    fn post_to_slack(&self, review: &Review<'_>) -> Result<String> {
        if self.dry_run {
            return Ok(format!("Would post to Slack:\n{}", report::json(&review.slack()).trim_end()));
        }
        match slack_bot(variable("SLACK_CHANNEL")).or(variable("SLACK_WEBHOOK_URL").map(Slack::Webhook)) {
            Some(slack) => slack.post(&review.slack()).map(|()| "Posted to Slack.".to_owned()),
            None => Ok("Not posted to Slack: set SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN and SLACK_CHANNEL.".into()),
        }
    }
}
