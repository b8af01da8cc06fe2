//! Keeps one note on a merge request up to date.

use serde_json::{Value, json};

use super::http::{Client, encoded};
use crate::model::Result;

const MAX_NOTE_CHARACTERS: usize = 1_000_000;

pub struct MergeRequest {
    pub api: String,
    pub project: String,
    pub number: String,
    pub token: String,
    /// The one that the pipeline runs on.
    pub commit: String,
    /// The PEM file that the runner trusts the server by.
    pub authorities: Option<Vec<u8>>,
}

/// The two parts of the note, which different jobs write.
#[derive(Clone, Copy)]
pub enum Part {
    Review,
    Trial,
}

impl MergeRequest {
    /// The note with one part replaced. The numbers of an earlier commit would mislead, so a review drops them.
    fn with_part(&self, old: &str, part: Part, markdown: &str) -> String {
        let start = "\n\n<!-- sqldag-try:";
        let marker = format!("{start}{} -->\n", self.commit.replace("--", ""));
        let (review, trial) = old.split_at(old.find(start).unwrap_or(old.len()));
        match part {
            Part::Review if trial.starts_with(&marker) => format!("\n{}{trial}", markdown.trim_end()),
            Part::Review => format!("\n{}", markdown.trim_end()),
            Part::Trial => format!("{review}{marker}{}", markdown.trim_end()),
        }
    }

    /// `name` tells apart the notes of several projects in one repository. Says what it did.
    pub fn keep_note(&self, name: &str, part: Part, markdown: &str) -> Result<&'static str> {
        let client = Client::trusting("GitLab", &self.token, self.authorities.as_deref().unwrap_or_default())
            .authorized("PRIVATE-TOKEN", self.token.clone());
        let api = self.api.trim_end_matches('/');
        let notes = format!("{api}/projects/{}/merge_requests/{}/notes", encoded(&self.project), encoded(&self.number));
        let marker = format!("<!-- sqldag:{} -->", name.replace("--", "-_"));
        let text = |old: &Value| -> String {
            let old = old["body"].as_str().and_then(|body| body.strip_prefix(&marker)).unwrap_or_default();
            format!("{marker}{}", self.with_part(old, part, markdown)).chars().take(MAX_NOTE_CHARACTERS).collect()
        };
        // A proxy or a login page may answer with HTTP 200 too.
        let ask = |method: &str, url: &str, body: Option<&Value>| {
            let reply = client.send(method, url, body)?;
            let answer = reply.json();
            let is_refusal = !answer.is_object() || ["error", "message"].iter().any(|key| answer.get(key).is_some());
            if is_refusal { Err(client.error(&reply.text)) } else { Ok(answer) }
        };
        let user = ask("GET", &format!("{api}/user"), None)?["id"]
            .as_u64()
            .ok_or_else(|| client.error("it did not say who the token's user is"))?;
        let mut page = Some("1".to_owned());
        while let Some(number) = page {
            let reply = client.send(
                "GET",
                &format!("{notes}?per_page=100&page={}&sort=asc&order_by=created_at", encoded(&number)),
                None,
            )?;
            let listed = reply.json();
            let mut listed = listed.as_array().ok_or_else(|| client.error("the list of notes is not JSON"))?.iter();
            match listed.find(|note| {
                note["author"]["id"] == user && note["body"].as_str().is_some_and(|body| body.starts_with(&marker))
            }) {
                Some(note) if note["body"] == text(note) => return Ok("left the merge request's note as it was"),
                Some(note) => {
                    return ask("PUT", &format!("{notes}/{}", note["id"]), Some(&json!({ "body": text(note) })))
                        .map(|_| "updated the merge request's note");
                }
                None => page = reply.next_page.filter(|next| *next != number),
            }
        }
        ask("POST", &notes, Some(&json!({ "body": text(&Value::Null) }))).map(|_| "posted a note on the merge request")
    }
}
