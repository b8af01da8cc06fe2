//! Posts an alert to a chat bot, or to any address with a body of the user's own.

use base64::Engine;
use ring::hmac;
use serde_json::{Value, json};

use super::http::{Client, encoded};
use crate::model::{Result, join};
use crate::report::alerts::{Event, Message};
use crate::report::markup::shortened;
use crate::settings::{Channel, ChannelKind};

const WECOM_BYTES: usize = 2048;
/// Feishu and DingTalk take a body of 20 KB, escapes included.
const CHAT_BYTES: usize = 9000;

pub struct Webhook {
    pub channel: Channel,
    pub url: String,
    pub secret: Option<String>,
}

impl Webhook {
    /// Posts a message. A bot's signature holds the time of sending, which is `now`.
    pub fn send(&self, message: &Message, now: jiff::Timestamp) -> Result<()> {
        let mut url = self.url.clone();
        let text = message.whole();
        let facts = facts(message, now);
        let body = match (self.channel.kind, &self.channel.form) {
            (ChannelKind::Feishu, _) => {
                // Feishu would read `<at user_id="all">` as a call to everyone.
                let mut body = json!({
                    "msg_type": "text",
                    "content": { "text": shortened(&text.replace('<', "‹"), CHAT_BYTES) },
                });
                if let Some(secret) = &self.secret {
                    body["timestamp"] = now.as_second().to_string().into();
                    body["sign"] = signature(&format!("{}\n{secret}", now.as_second()), "").into();
                }
                body
            }
            (ChannelKind::Dingtalk, _) => {
                if let Some(secret) = &self.secret {
                    let sign = encoded(&signature(secret, &format!("{}\n{secret}", now.as_millisecond())));
                    url += &format!(
                        "{}timestamp={}&sign={sign}",
                        if url.contains('?') { '&' } else { '?' },
                        now.as_millisecond()
                    );
                }
                json!({ "msgtype": "text", "text": { "content": shortened(&text, CHAT_BYTES) } })
            }
            (ChannelKind::Wecom, _) => {
                json!({ "msgtype": "text", "text": { "content": shortened(&text.replace('<', "‹"), WECOM_BYTES) } })
            }
            (_, Some(form)) => join(
                form.0
                    .iter()
                    .map(|(name, value)| format!("{}={}", encoded(name), encoded(&filled_text(value, &facts)))),
                "&",
            )
            .into(),
            (_, None) => filled(self.channel.body.as_ref().unwrap_or(&default_body()), &facts),
        };
        let client = Client::new("the webhook", &self.url);
        let reply = client.send("POST", &url, Some(&body))?;
        // The chat services refuse with HTTP 200 and a code. A gateway's own `code` may be 0, 1 or 200 for success.
        let code = if self.channel.kind == ChannelKind::Feishu { "code" } else { "errcode" };
        let has_failed = |key: &str, fine: &[i64]| reply.json()[key].as_i64().is_some_and(|code| !fine.contains(&code));
        if has_failed(code, &[0]) || has_failed("code", &[0, 1, 200]) {
            Err(client.error(&reply.text).refusal_if(true))
        } else {
            Ok(())
        }
    }
}

fn signature(key: &str, text: &str) -> String {
    base64::engine::general_purpose::STANDARD
        .encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), text.as_bytes()))
}

/// Tells a service that alerts on silence that `watch` is alive.
pub fn send_heartbeat(url: &str) -> Result<()> {
    Client::new("the heartbeat's address", url).send("GET", url, None).map(drop)
}

fn default_body() -> Value {
    json!({ "subject": "{subject}", "text": "{text}", "key": "{key}", "severity": "{severity}", "event": "{event}" })
}

/// What each placeholder stands for.
fn facts(message: &Message, now: jiff::Timestamp) -> [(&'static str, String); 6] {
    // Alertmanager has no event for the end of an alert. It takes the time at which that ends.
    let lasts = jiff::SignedDuration::from_hours(if message.event == Event::Resolve { 0 } else { 48 });
    [
        ("{subject}", message.subject.clone()),
        ("{text}", message.whole()),
        ("{key}", message.key.clone()),
        ("{severity}", message.severity.as_str().to_owned()),
        ("{event}", message.event.as_str().to_owned()),
        ("{ends_at}", (now + lasts).strftime("%FT%TZ").to_string()),
    ]
}

fn filled(template: &Value, facts: &[(&str, String)]) -> Value {
    match template {
        Value::String(text) => filled_text(text, facts).into(),
        Value::Array(items) => items.iter().map(|item| filled(item, facts)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), filled(value, facts))).collect(),
        other => other.clone(),
    }
}

/// Fills the placeholders in one pass, so that a `{text}` in a task's name stays as it is.
fn filled_text(template: &str, facts: &[(&str, String)]) -> String {
    let mut text = String::new();
    for part in template.split_inclusive('}') {
        match facts.iter().find_map(|(name, value)| Some((part.strip_suffix(name)?, value))) {
            Some((before, value)) => text.extend([before, value]),
            None => text += part,
        }
    }
    text
}
