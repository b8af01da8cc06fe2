//! `sqldag init` writes a project's first settings, its CI jobs and its hook.

use std::path::{Path, PathBuf};

use clap::Args;

use super::host::Host;
use super::session::{Session, print, progress};
use super::{Outcome, compare};
use crate::compare::{Comparison, JobGraph};
use crate::init::{Proposal, Proposed, carry};
use crate::model::{Dialect, Error, Result};
use crate::repo::{Git, write_atomically, write_together};
use crate::report::json_line;
use crate::settings::{Project, SETTINGS_FILE, TextEncoding};

const TEMPLATE: &str = ".gitlab/sqldag.yml";
const WORKFLOW: &str = ".github/workflows/sqldag.yml";

/// Write settings that fit the scripts found, and on request the CI job and the hook; overwrites nothing
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag init\n  \
    sqldag init --from azkaban/daily.flow\n  \
    sqldag init --ci --hook --timezone Asia/Shanghai --encoding gbk")]
pub struct Init {
    /// Take the live scripts, their values and their cadences from a schedule that `compare` reads
    #[arg(long, value_name = "FILE", num_args = 1..)]
    from: Vec<PathBuf>,
    /// Also write the CI jobs, for GitLab unless you name GitHub
    #[arg(long, value_enum, value_name = "HOST", num_args = 0..=1, default_missing_value = "gitlab")]
    ci: Option<Host>,
    /// Also write a git pre-commit hook
    #[arg(long)]
    hook: bool,
    /// The scripts' encoding
    #[arg(long, value_name = "LABEL", default_value = "utf-8")]
    encoding: TextEncoding,
    /// The zone of the schedule and the deadlines; by default the one that `--from` names, or else UTC
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
}

impl Init {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let git = (self.ci.is_some() || self.hook).then(|| Git::around(&session.root)).transpose();
        let git = git.map_err(|error| {
            if error.help.is_some() {
                error
            } else {
                error.help("run `git init` first, or leave out `--ci` and `--hook`")
            }
        })?;
        let mut lines = Vec::new();
        let mut keeps_dags = false;
        if session.root.join(SETTINGS_FILE).exists() {
            lines.push(format!("Kept {SETTINGS_FILE} as it is; to start afresh, delete it first."));
        } else {
            let proposed = self.write_settings(session)?;
            keeps_dags = proposed.keeps_dags;
            lines.extend([proposed.summary.trim_end().to_owned(), format!("Wrote {SETTINGS_FILE}.")]);
            lines.extend(proposed.notes);
        }
        if let Some(git) = git {
            let folder = Some(git.prefix.trim_end_matches('/')).filter(|folder| !folder.is_empty()).unwrap_or(".");
            match self.ci {
                Some(Host::Gitlab) => lines.push(write_pipeline(&git.top, folder, keeps_dags)?),
                Some(Host::Github) => lines.push(write_workflow(&git.top, folder, keeps_dags)?),
                None => {}
            }
            if self.hook {
                lines.push(write_hook(&git, folder)?);
            }
        }
        let next = if keeps_dags { "" } else { ", then `sqldag generate`" };
        print(format!("{}\n\nNext: `sqldag check`{next}.\n", lines.join("\n\n")))?;
        Ok(Outcome::Fine)
    }

    /// Writes `sqldag.yml`, and the scripts that stood inside an imported schedule.
    fn write_settings(&self, session: &Session) -> Result<Proposed> {
        let is_zone = |name: &&String| jiff::tz::TimeZone::get(name).is_ok();
        if let Some(raw) = self.timezone.as_ref().filter(|name| !is_zone(name)) {
            return Err(Error::new(format!("`{raw}` is not a time zone")).help("name one such as Asia/Shanghai"));
        }
        let from = compare::located(&self.from, session)?;
        let files = compare::snapshot_with(&session.root, &from)?;
        let mut timezone = self.timezone.clone().unwrap_or("UTC".into());
        let project_in = |timezone: &str| {
            let head = Proposal { encoding: self.encoding.0, timezone, from: None }.head(Dialect::Hive);
            Project::open(files.clone().with_file(SETTINGS_FILE, head.into_bytes()))
        };
        let mut carried = None;
        if !from.is_empty() {
            let _shown = progress("Reading the jobs", None);
            if self.timezone.is_none() {
                let found = compare::schedules(&project_in(&timezone)?, &from)?;
                let mut zones = found.schedules.iter().filter_map(|schedule| schedule.firing.zone.as_ref());
                timezone = zones.find(is_zone).cloned().unwrap_or(timezone);
            }
            let project = project_in(&timezone)?;
            let found = compare::schedules(&project, &from)?;
            let jobs = JobGraph::of(&found, &project, &session.cache)?;
            let comparison = Comparison::of(found.schedules, &jobs.scripts, &jobs.graph, &project)?;
            carried = Some(carry(&comparison, &project, super::session::today(&project)));
        }
        let glob = |file: &PathBuf| {
            compare::relative(file, &session.root).map(|path| if path.is_empty() { "**".into() } else { path })
        };
        let named = from.iter().map(glob).collect::<Result<_>>()?;
        let proposal = Proposal {
            encoding: self.encoding.0,
            timezone: &timezone,
            from: carried.as_ref().map(|carried| (named, carried)),
        };
        let proposed = proposal.settings(files, |files| session.analyse(files))?;
        let mut written = vec![(session.root.join(SETTINGS_FILE), proposed.settings.clone().into_bytes())];
        for (path, text) in carried.iter().flat_map(|carried| &carried.files) {
            written.push((session.root.join(path), self.encoding.0.encode(text).0.into_owned()));
        }
        // The settings go last, so that a second try after a failure does not find the project set up.
        written.reverse();
        write_together(&written)?;
        Ok(proposed)
    }
}

/// Returns whether the file was free to be written.
fn write_new(path: &Path, content: &str) -> Result<bool> {
    let is_free = path.symlink_metadata().is_err();
    if is_free {
        write_atomically(path, content.as_bytes())?;
    }
    Ok(is_free)
}

fn write_workflow(top: &Path, folder: &str, keeps_dags: bool) -> Result<String> {
    // GitHub would evaluate `${{ … }}` in the folder's name.
    let folder = json_line(&folder.replace("${{", "${{ '${{' }}"));
    let workflow = include_str!("../../templates/github.yml")
        .replace("SQLDAG_RELEASE: \"true\"", &format!("SQLDAG_RELEASE: \"{}\"", !keeps_dags))
        .replace("SQLDAG_PROJECT: \".\"", &format!("SQLDAG_PROJECT: {folder}"));
    let done = if write_new(&top.join(WORKFLOW), &workflow)? { "Wrote" } else { "Kept" };
    Ok(format!("{done} {WORKFLOW}; its head lists the variables to set in GitHub."))
}

fn write_pipeline(top: &Path, folder: &str, keeps_dags: bool) -> Result<String> {
    let template =
        if write_new(&top.join(TEMPLATE), include_str!("../../templates/gitlab.yml"))? { "Wrote" } else { "Kept" };
    let release = if keeps_dags { "  SQLDAG_RELEASE: \"false\"\n" } else { "" };
    let include =
        format!("include:\n  - local: {TEMPLATE}\n\nvariables:\n  SQLDAG_PROJECT: {}\n{release}", json_line(&folder));
    let pipeline = if write_new(&top.join(".gitlab-ci.yml"), &include)? {
        "Wrote .gitlab-ci.yml.".into()
    } else if std::fs::read_to_string(top.join(".gitlab-ci.yml")).is_ok_and(|pipeline| pipeline.contains(TEMPLATE)) {
        "Kept .gitlab-ci.yml, which includes it.".into()
    } else {
        format!(
            "Kept .gitlab-ci.yml. It needs the lines below. If it lists `stages`, they must hold test and deploy.\n\
             A merge then waits for the merge request's pipeline, not the branch's. If one of your jobs has `only` or \
             `rules`,\nor you have a `workflow`, let it run for merge requests too, or it will no longer hold up a \
             merge.\n\n{include}"
        )
    };
    Ok(format!("{template} {TEMPLATE}; its head lists the variables to set in GitLab.\n{pipeline}"))
}

fn write_hook(git: &Git, folder: &str) -> Result<String> {
    let path = git.hooks_folder()?.join("pre-commit");
    let command = format!("sqldag -C '{}' check --staged", folder.replace('\'', "'\\''"));
    let shown = path.strip_prefix(&git.top).unwrap_or(&path).display();
    if !write_new(&path, &format!("#!/bin/sh\nexec {command}\n"))? {
        return Ok(format!("Kept {shown}, which needs this line: {command}"));
    }
    #[cfg(unix)]
    std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .map_err(|error| crate::model::Error::cannot(format!("make {shown} executable"), error))?;
    Ok(format!("Wrote {shown}."))
}
