//! Posts a message by incoming webhook or by bot token.

use serde::Serialize;

use super::http::Client;
use crate::model::{Error, Result};

pub enum Slack {
    Webhook(String),
    Bot { api: String, token: String, channel: String },
}

impl Slack {
    /// Posts a text in which nothing is markup.
    pub fn post_text(&self, text: &str) -> Result<()> {
        #[derive(Serialize)]
        struct Plain<'a> {
            text: &'a str,
            mrkdwn: bool,
        }
        self.post(&Plain { text, mrkdwn: false })
    }

    pub fn post(&self, message: &impl Serialize) -> Result<()> {
        let mut message =
            serde_json::to_value(message).map_err(|error| Error::cannot("make a message for Slack", error))?;
        match self {
            Self::Webhook(url) => {
                let client = Client::new("Slack", url);
                let reply = client.send("POST", url, Some(&message))?;
                if reply.json()["ok"] != true && !["ok", ""].contains(&reply.text.trim()) {
                    Err(client.error(&reply.text).refusal_if(true))
                } else {
                    Ok(())
                }
            }
            Self::Bot { api, token, channel } => {
                let client = Client::new("Slack", token).authorized("Authorization", format!("Bearer {token}"));
                message["channel"] = channel.as_str().into();
                message["unfurl_links"] = false.into();
                let reply = client
                    .send("POST", &format!("{}/chat.postMessage", api.trim_end_matches('/')), Some(&message))?
                    .json();
                let help = "check SLACK_BOT_TOKEN and the channel, and that the bot is a member of it";
                if reply["ok"] == true {
                    Ok(())
                } else {
                    Err(client
                        .error(reply["error"].as_str().unwrap_or("its reply is not JSON"))
                        .help(help)
                        .refusal_if(reply["ok"] == false))
                }
            }
        }
    }
}
