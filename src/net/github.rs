//! The comments of a pull request on GitHub.

use serde_json::{Value, json};

use super::http::Client;
use super::review::{Comment, Posted, ReviewHost};
use crate::model::Result;

/// The author of what a workflow's own token posts.
const ACTIONS_LOGIN: &str = "github-actions[bot]";

pub struct PullRequest {
    client: Client,
    api: String,
    graphql: Option<String>,
    issues: String,
    number: u64,
}

impl PullRequest {
    /// Makes a client for one pull request. `repository` is `owner/name`.
    pub fn new(api: &str, graphql: Option<String>, repository: &str, number: u64, token: &str) -> Self {
        let api = api.trim_end_matches('/').to_owned();
        Self {
            client: Client::new("GitHub", token).authorized("Authorization", format!("Bearer {token}")),
            issues: format!("{api}/repos/{repository}/issues"),
            api,
            graphql,
            number,
        }
    }

    /// Returns the login of the token's user. A workflow or an app may not ask the REST API for that, and only GraphQL
    /// tells an app's name.
    fn login(&self, candidates: &[&Value]) -> Result<String> {
        let reply = self.client.attempt("GET", &format!("{}/user", self.api), None)?;
        if reply.status != 403 {
            let login = self.client.accepted(reply)?.json()["login"].as_str().map(str::to_owned);
            return login.ok_or_else(|| self.client.error("it did not say who the token's user is"));
        }
        let is_of_an_app =
            |comment: &&Value| comment["user"]["type"] == "Bot" && comment["user"]["login"] != ACTIONS_LOGIN;
        let Some(url) = self.graphql.as_ref().filter(|_| candidates.iter().any(is_of_an_app)) else {
            return Ok(ACTIONS_LOGIN.to_owned());
        };
        let answer = self.client.attempt("POST", url, Some(&json!({ "query": "{ viewer { login } }" })))?.json();
        let login = answer["data"]["viewer"]["login"].as_str().unwrap_or(ACTIONS_LOGIN);
        Ok(format!("{}[bot]", login.trim_end_matches("[bot]")))
    }
}

impl ReviewHost for PullRequest {
    fn max_characters(&self) -> usize {
        65_536
    }

    fn find(&self, marker: &str) -> Result<Option<Comment>> {
        let comments = self.client.all_pages(&format!("{}/{}/comments?per_page=100", self.issues, self.number))?;
        let marked: Vec<&Value> = comments.iter().filter(|it| Comment::marked(it, marker).is_some()).collect();
        if marked.is_empty() {
            return Ok(None);
        }
        let login = self.login(&marked)?;
        Ok(marked.into_iter().find(|it| it["user"]["login"] == *login).and_then(|it| Comment::marked(it, marker)))
    }

    fn write(&self, id: Option<u64>, body: &str) -> Result<Posted> {
        let (method, url, posted) = match id {
            Some(id) => ("PATCH", format!("{}/comments/{id}", self.issues), Posted::Updated),
            None => ("POST", format!("{}/{}/comments", self.issues, self.number), Posted::New),
        };
        let reply = self.client.attempt(method, &url, Some(&json!({ "body": body })))?;
        // GitHub also answers with 403 when it limits the rate of requests.
        if reply.status == 403 && !reply.text.to_lowercase().contains("rate limit") {
            return Ok(Posted::NotAllowed(reply.json()["message"].as_str().unwrap_or("Forbidden").to_owned()));
        }
        let reply = self.client.accepted(reply)?;
        if reply.json()["id"].is_u64() { Ok(posted) } else { Err(self.client.error(&reply.text)) }
    }
}
