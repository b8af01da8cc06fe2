//! Posts a message by incoming webhook or by bot token.

use serde_json::Value;

use super::http::Client;
use crate::model::Result;

pub enum Slack {
    Webhook(String),
    Bot { api: String, token: String, channel: String },
}

impl Slack {
    pub fn post(&self, mut message: Value) -> Result<()> {
        match self {
            Self::Webhook(url) => {
                let client = Client::new("Slack", url);
                let reply = client.send("POST", url, Some(&message))?;
                if reply.json()["ok"] != true && !["ok", ""].contains(&reply.text.trim()) {
                    Err(client.error(&reply.text))
                } else {
                    Ok(())
                }
            }
            Self::Bot { api, token, channel } => {
                let client = Client::new("Slack", token).authorized("Authorization", format!("Bearer {token}"));
                (message["channel"], message["unfurl_links"]) = (channel.as_str().into(), false.into());
                let reply = client
                    .send("POST", &format!("{}/chat.postMessage", api.trim_end_matches('/')), Some(&message))?
                    .json();
                let help = "check SLACK_BOT_TOKEN and the channel, and that the bot is a member of it";
                if reply["ok"] == true {
                    Ok(())
                } else {
                    Err(client.error(reply["error"].as_str().unwrap_or("its reply is not JSON")).help(help))
                }
            }
        }
    }
}
