use clap::{Args, ValueEnum};

use super::Outcome;
use super::session::{Session, note, print, slack_bot, terminal, variable};
use crate::diff;
use crate::graph::Analysis;
use crate::history::History;
use crate::model::{Error, Result};
use crate::net::gitlab::{MergeRequest, Part};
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
    /// The branch or commit to compare with [default: in a merge request's pipeline, its base]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Also post it: gitlab needs GITLAB_TOKEN; slack needs SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN and SLACK_CHANNEL
    #[arg(long, value_enum, value_delimiter = ',')]
    post: Vec<Service>,
    /// Show what would be posted, and post nothing
    #[arg(long)]
    dry_run: bool,
    /// Where the change can be seen [default: the merge request, or the comparison in GitLab]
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
    Slack,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
    Markdown,
}

/// The difference from a base, and the id of the commit that stood for it.
pub fn against<'a>(base: &str, analysis: &'a Analysis, session: &Session) -> Result<(diff::Diff<'a>, Option<String>)> {
    let git = Git::around(&analysis.project.snapshot.root)?;
    let (files, commit) = git.base(base)?;
    let history =
        if analysis.graph.with_deadlines().next().is_some() { session.history(analysis)? } else { History::default() };
    let mut diff = diff::compare(analyse_base(files, &git, analysis, session)?, analysis, history)?;
    git.all_read()?;
    // Only a full check can tell which entries of the baseline are stale.
    diff.findings = baseline::apply(diff.findings, analysis)?.0;
    diff.findings.retain(|finding| finding.place.path() != crate::settings::BASELINE_FILE);
    Ok((diff, commit))
}

/// A base that is broken must not keep its mend from being judged.
pub fn analyse_base(files: Snapshot, git: &Git, today: &Analysis, session: &Session) -> Result<&'static Analysis> {
    let snapshot = &today.project.snapshot;
    session.analyse(files.clone()).or_else(|error| {
        git.all_read()?;
        note(format!("note: the base is read with today's settings, since those of the base fail: {error}"));
        let settings = if snapshot.contains(SETTINGS_FILE) { snapshot.bytes(SETTINGS_FILE)? } else { Vec::new() };
        session.analyse(files.with_file(SETTINGS_FILE, settings)).or_else(|error| {
            git.all_read()?;
            note(format!("note: everything counts as new, since the base cannot be read: {error}"));
            session.analyse(Snapshot::empty(&snapshot.root))
        })
    })
}

impl Diff {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let of_merge_request = ["PIPELINE_BASE_SHA", "TARGET_BRANCH_SHA", "DIFF_BASE_SHA"]
            .iter()
            .find_map(|name| variable(&format!("CI_MERGE_REQUEST_{name}")));
        let base = self
            .base
            .clone()
            .or(of_merge_request)
            .ok_or_else(|| Error::new("there is no base to compare with").help("name one, as in `--base main`"))?;
        let analysis = session.work_tree()?;
        let (diff, commit) = against(&base, analysis, session)?;
        let name = &analysis.project.settings.name;
        let title = variable("CI_MERGE_REQUEST_TITLE")
            .or(variable("CI_COMMIT_TITLE"))
            .unwrap_or(format!("{name} against {base}"));
        let review = Review { diff: &diff, calendar: &analysis.project.calendar, title, links: self.links(commit) };
        print(match self.format {
            Format::Human => review.human(terminal(&std::io::stdout())),
            Format::Json => report::json(&DiffJson::of(&diff, review.calendar)),
            Format::Markdown => review.markdown(),
        })?;
        // One service that is down must not keep the news from the other.
        let mut errors: Vec<Error> =
            self.post.iter().filter_map(|service| self.post(*service, &review, name).err()).collect();
        let last = errors.pop();
        errors.iter().for_each(|error| note(terminal(&std::io::stderr()).error(error).trim_end()));
        last.map_or(Ok(()), Err)?;
        Ok(Outcome::failed_if(findings::has_error(&diff.findings)))
    }

    fn links(&self, base: Option<String>) -> Vec<(&'static str, String)> {
        let project = variable("CI_MERGE_REQUEST_PROJECT_URL").or(variable("CI_PROJECT_URL"));
        let merge_request = || {
            Some((
                "the merge request",
                format!("{}/-/merge_requests/{}", project.as_ref()?, variable("CI_MERGE_REQUEST_IID")?),
            ))
        };
        let comparison = || {
            Some(("the changes", format!("{}/-/compare/{}...{}", project.as_ref()?, base?, variable("CI_COMMIT_SHA")?)))
        };
        let change = self.link.clone().map(|url| ("the changes", url)).or_else(merge_request).or_else(comparison);
        change.into_iter().chain(self.report_url.clone().map(|url| ("the change on the graph", url))).collect()
    }

    fn post(&self, service: Service, review: &Review<'_>, name: &str) -> Result<()> {
        let said = match service {
            Service::Gitlab if self.dry_run => format!("Would post to GitLab:\n{}", review.markdown()),
            Service::Slack if self.dry_run => {
                format!("Would post to Slack:\n{}", report::json(&review.slack()).trim_end())
            }
            Service::Gitlab => post_to_gitlab(name, Part::Review, &review.markdown())?,
            Service::Slack => {
                match slack_bot(variable("SLACK_CHANNEL")).or(variable("SLACK_WEBHOOK_URL").map(Slack::Webhook)) {
                    Some(slack) => slack.post(&review.slack()).map(|()| "Posted to Slack.".to_owned())?,
                    None => "Not posted to Slack: set SLACK_WEBHOOK_URL, or SLACK_BOT_TOKEN and SLACK_CHANNEL.".into(),
                }
            }
        };
        note(said);
        Ok(())
    }
}

/// Says what it did.
pub fn post_to_gitlab(project_name: &str, part: Part, markdown: &str) -> Result<String> {
    Ok(match merge_request() {
        Ok(request) => format!("GitLab: {}.", request.keep_note(project_name, part, markdown)?),
        Err(missing) => format!("Not posted to GitLab: {missing} is not set."),
    })
}

/// Fails with the name of a variable that is missing.
fn merge_request() -> Result<MergeRequest, &'static str> {
    let needed = |name: &'static str| variable(name).ok_or(name);
    let token = needed("GITLAB_TOKEN")?;
    let project = needed("CI_MERGE_REQUEST_PROJECT_ID").or_else(|missing| variable("CI_PROJECT_ID").ok_or(missing));
    Ok(MergeRequest {
        token,
        number: needed("CI_MERGE_REQUEST_IID")?,
        project: project?,
        commit: variable("CI_COMMIT_SHA").unwrap_or_default(),
        api: needed("CI_API_V4_URL")?,
        authorities: variable("CI_SERVER_TLS_CA_FILE").and_then(|file| std::fs::read(file).ok()),
    })
}
