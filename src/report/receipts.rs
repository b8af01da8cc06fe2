//! What the commands that write files say that they did.

use schemars::JsonSchema;
use serde::Serialize;

use super::findings::FindingJson;
use super::migration::StepJson;

#[derive(Serialize, JsonSchema)]
pub struct Generated<'a> {
    pub findings: Vec<FindingJson<'a>>,
    pub files: Vec<GeneratedFile>,
    /// The sources with neither a `sensor` nor a `ready_by`.
    pub sources_not_awaited: Vec<&'a str>,
}

#[derive(Serialize, JsonSchema)]
pub struct GeneratedFile {
    pub path: String,
    /// One of `wrote`, `up to date` and `stale`.
    pub state: String,
    pub tasks: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Released<'a> {
    pub branch: &'a str,
    /// The new commit. It is null if nothing was released.
    pub commit: Option<String>,
    /// What `migrate` prints against the last release.
    pub migration: Vec<StepJson<'a>>,
    /// The value for `--confirm`, where the release has stopped for statements that you have to run.
    pub confirm: Option<String>,
    pub findings: Vec<FindingJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Imported {
    /// How many runs the input held, and how many of them were new.
    pub read: usize,
    pub added: usize,
    /// Stored runs whose end or state has changed.
    pub corrected: usize,
    pub path: String,
}
