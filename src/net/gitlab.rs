//! The notes of a merge request on GitLab.

use serde_json::{Value, json};

use super::http::{Client, encoded};
use super::review::{Comment, Posted, ReviewHost};
use crate::model::Result;

pub struct MergeRequest {
    client: Client,
    api: String,
    notes: String,
}

impl MergeRequest {
    /// Makes a client for one merge request. `authorities` is the PEM file that the runner trusts the server by, if it
    /// has one.
    pub fn new(api: &str, project: &str, number: &str, token: &str, authorities: &[u8]) -> Self {
        let api = api.trim_end_matches('/').to_owned();
        Self {
            client: Client::trusting("GitLab", token, authorities).authorized("PRIVATE-TOKEN", token.to_owned()),
            notes: format!("{api}/projects/{}/merge_requests/{}/notes", encoded(project), encoded(number)),
            api,
        }
    }

    /// Sends a request, and requires an answer of GitLab's own. A proxy or a login page may answer with HTTP 200 too.
    fn ask(&self, method: &str, url: &str, body: Option<&Value>) -> Result<Value> {
        let reply = self.client.send(method, url, body)?;
        let answer = reply.json();
        let is_refusal = !answer.is_object() || ["error", "message"].iter().any(|key| answer.get(key).is_some());
        if is_refusal { Err(self.client.error(&reply.text)) } else { Ok(answer) }
    }
}

impl ReviewHost for MergeRequest {
    fn max_characters(&self) -> usize {
        1_000_000
    }

    fn find(&self, marker: &str) -> Result<Option<Comment>> {
        let user = self.ask("GET", &format!("{}/user", self.api), None)?["id"].as_u64();
        let user = user.ok_or_else(|| self.client.error("it did not say who the token's user is"))?;
        let notes = self.client.all_pages(&format!("{}?per_page=100&sort=asc&order_by=created_at", self.notes))?;
        let mut ours = notes.iter().filter(|note| note["author"]["id"] == user);
        Ok(ours.find_map(|note| Comment::marked(note, marker)))
    }

    fn write(&self, id: Option<u64>, body: &str) -> Result<Posted> {
        let body = json!({ "body": body });
        match id {
            Some(id) => self.ask("PUT", &format!("{}/{id}", self.notes), Some(&body)).map(|_| Posted::Updated),
            None => self.ask("POST", &self.notes, Some(&body)).map(|_| Posted::New),
        }
    }
}
