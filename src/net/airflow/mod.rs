//! Airflow's REST API: v1 of Airflow 2, and v2 of Airflow 3.

mod history;
mod runs;

use std::collections::BTreeMap;

use base64::Engine;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::http::{Client, Reply, encoded};
use crate::model::{Error, Result, Version};
pub use runs::{DagRun, Instance, InstanceState};

const OLDEST: Version = Version(2, 10);

pub enum Login {
    Token(String),
    Password { user: String, password: String },
}

pub struct Airflow {
    client: Client,
    api: String,
    is_v2: bool,
    version: Version,
}

impl Airflow {
    /// Takes the first login that Airflow accepts, since a token expires.
    pub fn connect(url: &str, logins: &[Login]) -> Result<Self> {
        let url = url.trim_end_matches('/').trim_end_matches("/api/v1").trim_end_matches("/api/v2");
        let (last, earlier) = logins.split_last().ok_or_else(|| {
            Error::new("there is no login for Airflow")
                .help("set AIRFLOW_USERNAME and AIRFLOW_PASSWORD, or AIRFLOW_TOKEN")
        })?;
        let works = |airflow: &Self| airflow.client.send("GET", &format!("{}/dags?limit=1", airflow.api), None).is_ok();
        earlier
            .iter()
            .find_map(|login| Self::log_in(url, login).ok().filter(works))
            .map_or_else(|| Self::log_in(url, last), Ok)
    }

    fn log_in(url: &str, login: &Login) -> Result<Self> {
        let (secret, authorization) = match login {
            Login::Token(token) => (token, format!("Bearer {token}")),
            Login::Password { user, password } => (
                password,
                format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"))),
            ),
        };
        // A gateway before Airflow may want the login even for the version.
        let mut client = Client::new("Airflow", secret).authorized("Authorization", authorization);
        let ask = |api: &str| client.attempt("GET", &format!("{url}/api/{api}/version"), None);
        let version_in = |reply: &Reply| {
            let parts: Vec<String> = reply.json()["version"].as_str()?.split('.').take(2).map(str::to_owned).collect();
            parts.join(".").parse::<Version>().ok()
        };
        let newer = ask("v2")?;
        let is_v2 = version_in(&newer).is_some();
        let reply = if is_v2 { newer } else { ask("v1")? };
        let Some(version) = version_in(&reply) else {
            if [401, 403].contains(&reply.status) {
                client.accepted(reply)?;
            }
            return Err(Error::new("no Airflow API answers at this address")
                .help("give the address of Airflow's web pages, such as https://airflow.example.com"));
        };
        if version < OLDEST {
            return Err(Error::new(format!("this is Airflow {version}, whose API does not list a task's tries"))
                .help(format!("upgrade to {OLDEST} or later, or import an export of the table task_instance")));
        }
        if let Login::Password { user, password } = login
            && is_v2
        {
            let reply = client.send(
                "POST",
                &format!("{url}/auth/token"),
                Some(&json!({ "username": user, "password": password })),
            )?;
            let token = reply.json()["access_token"]
                .as_str()
                .map(str::to_owned)
                .ok_or_else(|| client.error("it gave no token"))?;
            client = client.authorized("Authorization", format!("Bearer {token}"));
        }
        Ok(Self { client, api: format!("{url}/api/{}", if is_v2 { "v2" } else { "v1" }), is_v2, version })
    }

    /// Every item of a list, by its `id` field. Where Airflow 2 pages with no order, an item may come twice and another
    /// never: those of `expected` that are missing are then asked for one by one.
    fn list(
        &self,
        path: &str,
        query: &str,
        key: &str,
        id: &str,
        expected: &[&String],
    ) -> Result<BTreeMap<String, Value>> {
        let mut items = BTreeMap::new();
        let mut offset = 0;
        while let Some(page) = self.get(&format!("{path}?{query}limit=100&offset={offset}"))? {
            let listed =
                page[key].as_array().ok_or_else(|| self.client.error("its reply is not the list asked for"))?;
            items.extend(listed.iter().map(|item| (item[id].as_str().unwrap_or_default().to_owned(), item.clone())));
            offset += listed.len();
            if listed.is_empty() || page["total_entries"].as_u64().is_some_and(|total| offset as u64 >= total) {
                break;
            }
        }
        for id in expected {
            if items.len() < offset && !items.contains_key(*id) {
                items.extend(self.get(&format!("{path}/{}", encoded(id)))?.map(|item| ((*id).clone(), item)));
            }
        }
        Ok(items)
    }

    /// Returns the address of Airflow's web pages, without any login.
    pub fn address(&self) -> String {
        let url = self.api.rsplit_once("/api/").map_or(self.api.as_str(), |(url, _)| url);
        url.split_once("://")
            .zip(url.rsplit_once('@'))
            .map_or(url.to_owned(), |((scheme, _), (_, rest))| format!("{scheme}://{rest}"))
    }

    /// Returns `None` for what is not there.
    fn get(&self, path: &str) -> Result<Option<Value>> {
        let reply = self.client.attempt("GET", &format!("{}/{path}", self.api), None)?;
        if reply.status == 404 { Ok(None) } else { Ok(Some(self.client.accepted(reply)?.json())) }
    }

    fn post(&self, path: &str, body: &Value) -> Result<Value> {
        Ok(self.client.send("POST", &format!("{}/{path}", self.api), Some(body))?.json())
    }

    /// Returns `None` for a DAG that this Airflow does not have.
    pub fn dag(&self, id: &str) -> Result<Option<DeployedDag>> {
        Ok(self.get(&format!("dags/{}", encoded(id)))?.map(|dag| DeployedDag {
            is_paused: dag["is_paused"] == true,
            description: dag["description"].as_str().unwrap_or_default().to_owned(),
        }))
    }

    pub fn has_task(&self, dag: &str, task: &str) -> Result<bool> {
        Ok(self.get(&format!("dags/{}/tasks/{}", encoded(dag), encoded(task)))?.is_some())
    }

    pub fn set_variable(&self, name: &str, value: &str) -> Result<()> {
        let path = format!("variables/{}", encoded(name));
        let body = json!({ "key": name, "value": value });
        if self.get(&path)?.is_none() {
            return self.post("variables", &body).map(drop);
        }
        self.client.send("PATCH", &format!("{}/{path}", self.api), Some(&body)).map(drop)
    }
}

pub struct DeployedDag {
    pub is_paused: bool,
    pub description: String,
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}
