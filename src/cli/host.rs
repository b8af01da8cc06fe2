//! What the CI job of GitLab or GitHub tells about the change under review, and posting to that review.

use std::io::Write;
use std::path::Path;

use clap::ValueEnum;
use serde_json::Value;

use super::session::variable;
use crate::model::{Error, Result};
use crate::net::github::PullRequest;
use crate::net::gitlab::MergeRequest;
use crate::net::review::{Contribution, Part, Posted, ReviewHost};
use crate::repo::Git;
use crate::report::markup::shortened;

/// GitHub drops a step's whole summary if it is larger than 1 MiB.
const MAX_SUMMARY_BYTES: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Host {
    Gitlab,
    Github,
}

/// The name of a variable that is needed and not set.
type Missing = &'static str;

fn needed(name: &'static str) -> Result<String, Missing> {
    variable(name).ok_or(name)
}

/// What started the job, on GitHub.
fn event() -> Value {
    let bytes = variable("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
    bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn pull_request_number() -> Option<u64> {
    let of_ref = || variable("GITHUB_REF")?.strip_prefix("refs/pull/")?.split('/').next()?.parse().ok();
    event()["pull_request"]["number"].as_u64().or_else(of_ref)
}

impl Host {
    /// Returns the host whose CI job this is. Outside any job, that is GitLab, and none of its variables is set.
    pub fn of_the_job() -> Self {
        if variable("GITHUB_REPOSITORY").is_some() { Self::Github } else { Self::Gitlab }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gitlab => "GitLab",
            Self::Github => "GitHub",
        }
    }

    /// What the change is to be compared with.
    pub fn base(self, root: &Path) -> Option<String> {
        if self == Self::Gitlab {
            let names = ["PIPELINE_BASE_SHA", "TARGET_BRANCH_SHA", "DIFF_BASE_SHA"];
            return names.iter().find_map(|name| variable(&format!("CI_MERGE_REQUEST_{name}")));
        }
        // A job usually runs on a trial merge, whose first parent is the exact base even in a shallow clone.
        let head = Git::around(root).ok().and_then(|git| git.head());
        let is_on_merge = variable("GITHUB_REF")
            .is_some_and(|name| name.starts_with("refs/pull/") && name.ends_with("/merge"))
            && variable("GITHUB_SHA").is_some_and(|merge| Some(merge) == head);
        if is_on_merge { Some("HEAD^1".to_owned()) } else { variable("GITHUB_BASE_REF") }
    }

    pub fn title(self) -> Option<String> {
        if self == Self::Gitlab {
            return variable("CI_MERGE_REQUEST_TITLE").or(variable("CI_COMMIT_TITLE"));
        }
        let event = event();
        let title = event["pull_request"]["title"].as_str().or(event["head_commit"]["message"].as_str())?;
        title.lines().next().map(str::to_owned)
    }

    /// Words for where the change can be seen, and the address. `base` is the id of the commit that it is compared with.
    pub fn link(self, base: Option<&str>) -> Option<(&'static str, String)> {
        let (project, request) = match self {
            Self::Gitlab => (
                variable("CI_MERGE_REQUEST_PROJECT_URL").or(variable("CI_PROJECT_URL"))? + "/-",
                variable("CI_MERGE_REQUEST_IID")
                    .map(|number| ("the merge request", format!("merge_requests/{number}"))),
            ),
            Self::Github => (
                format!("{}/{}", variable("GITHUB_SERVER_URL")?, variable("GITHUB_REPOSITORY")?),
                pull_request_number().map(|number| ("the pull request", format!("pull/{number}"))),
            ),
        };
        let comparison = || Some(("the changes", format!("compare/{}...{}", base?, self.commit()?)));
        let (words, path) = request.or_else(comparison)?;
        Some((words, format!("{project}/{path}")))
    }

    fn commit(self) -> Option<String> {
        variable(if self == Self::Gitlab { "CI_COMMIT_SHA" } else { "GITHUB_SHA" })
    }

    fn connect(self) -> Result<Box<dyn ReviewHost>, Missing> {
        if self == Self::Github {
            let token = needed("GITHUB_TOKEN")?;
            let repository = needed("GITHUB_REPOSITORY")?;
            let number = pull_request_number().ok_or("a pull request in GITHUB_EVENT_PATH or GITHUB_REF")?;
            let graphql = variable("GITHUB_GRAPHQL_URL");
            return Ok(Box::new(PullRequest::new(&needed("GITHUB_API_URL")?, graphql, &repository, number, &token)));
        }
        let token = needed("GITLAB_TOKEN")?;
        let number = needed("CI_MERGE_REQUEST_IID")?;
        let project =
            needed("CI_MERGE_REQUEST_PROJECT_ID").or_else(|missing| variable("CI_PROJECT_ID").ok_or(missing))?;
        let authorities =
            variable("CI_SERVER_TLS_CA_FILE").and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
        Ok(Box::new(MergeRequest::new(&needed("CI_API_V4_URL")?, &project, &number, &token, &authorities)))
    }

    /// Puts one part of a project's comment in place, and says what it did.
    pub fn post(self, project: &str, part: Part, markdown: &str) -> Result<String> {
        let name = self.name();
        // The summary needs no token, so a pull request from a fork gets that at least.
        if self == Self::Github {
            add_to_job_summary(markdown)?;
        }
        let host = match self.connect() {
            Ok(host) => host,
            Err(missing) => return Ok(format!("Not posted to {name}: {missing} is not set.")),
        };
        let commit = self.commit().unwrap_or_default();
        let (comment, request) =
            if self == Self::Gitlab { ("note", "merge request") } else { ("comment", "pull request") };
        let posted = Contribution { project, commit: &commit, part, markdown }.post(&*host)?;
        Ok(match posted {
            Posted::New => format!("{name}: posted a {comment} on the {request}."),
            Posted::Updated => format!("{name}: updated the {request}'s {comment}."),
            Posted::Unchanged => format!("{name}: left the {request}'s {comment} as it was."),
            Posted::NotAllowed(reason) => format!(
                "Not posted to {name}, which says {reason:?}. The token of a fork or of Dependabot may only read; any other \
                 job needs `pull-requests: write`."
            ),
        })
    }
}

/// Adds Markdown to the summary of GitHub's job. Outside such a job it does nothing.
pub fn add_to_job_summary(markdown: &str) -> Result<()> {
    let Some(path) = variable("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    let add = || -> std::io::Result<()> {
        let mut file = std::fs::File::options().append(true).create(true).open(&path)?;
        let room = MAX_SUMMARY_BYTES.saturating_sub(file.metadata()?.len() as usize);
        if room > 100 {
            writeln!(file, "{}\n", shortened(markdown, room))?;
        }
        Ok(())
    };
    add().map_err(|error| Error::cannot(format!("add to the job's summary in {path}"), error))
}
