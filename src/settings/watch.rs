//! When a task counts as late, and who hears of it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{located_parsed, parsed};
use super::{Entries, List, Located};
use crate::model::{Error, Length, Result};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ForecastSettings {
    /// A task with no deadline is late this long after its benchmark time.
    #[serde(deserialize_with = "parsed")]
    pub grace: Length,
    /// The benchmark time is the mean finish plus this many standard deviations.
    pub deviations: Located<f64>,
}

impl ForecastSettings {
    pub(super) fn validate(&self) -> Result<()> {
        let error =
            || self.deviations.error("this many standard deviations make no benchmark", "give a number from 0 to 10");
        if (0.0..=10.0).contains(&*self.deviations) { Ok(()) } else { Err(error()) }
    }
}

impl Default for ForecastSettings {
    fn default() -> Self {
        Self { grace: Length(1800), deviations: Located::nowhere(1.0) }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    /// The chance of being late above which a deadline raises an alert. By default a deadline is at risk from 0.5, and a
    /// warning waits until its cause is all but sure to cost one.
    threshold: Option<Located<f64>>,
    /// The page that alerts link to. By default, the DAG's in Airflow, where that is watched.
    pub link: Option<String>,
    #[serde(deserialize_with = "located_parsed")]
    interval: Option<Located<Length>>,
    /// How long an expected row may stay out before the history counts as stopped.
    #[serde(deserialize_with = "parsed")]
    pub stale_after: Length,
    pub channels: Entries<Channel>,
    /// Whether and how failed and stuck tasks are cleared through Airflow's API. It is off unless set.
    pub reschedule: Option<Reschedule>,
}

impl Default for Watch {
    fn default() -> Self {
        Self {
            threshold: None,
            link: None,
            interval: None,
            stale_after: Length(3600),
            channels: Entries::default(),
            reschedule: None,
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reschedule {
    #[serde(deserialize_with = "parsed")]
    pub after: Length,
    /// The most restarts for each task and night.
    pub attempts: u32,
}

impl Default for Reschedule {
    fn default() -> Self {
        Self { after: Length(1800), attempts: 2 }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    pub kind: ChannelKind,
    /// The owners whose tasks and sources the channel hears of. Without this, it hears of everyone's.
    pub owners: Option<List>,
    /// The environment variable that holds its address.
    pub url_env: Option<String>,
    /// The environment variable that holds the signing secret of a DingTalk or Feishu bot.
    pub secret_env: Option<String>,
    /// Mail addresses, or the channels of a Slack bot.
    #[serde(default)]
    pub to: List,
    pub from: Option<String>,
    /// A webhook's JSON, with `{subject}`, `{text}`, `{key}`, `{severity}`, `{event}` and `{ends_at}` in its strings.
    pub body: Option<serde_json::Value>,
    /// The same as `body`, but as the fields of a form.
    pub form: Option<Entries<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChannelKind {
    #[default]
    Slack,
    Mail,
    Webhook,
    Dingtalk,
    Feishu,
    Wecom,
}

impl Channel {
    pub fn url_variable(&self) -> &str {
        self.url_env.as_deref().unwrap_or(match self.kind {
            ChannelKind::Slack => "SLACK_WEBHOOK_URL",
            ChannelKind::Mail => "SMTP_URL",
            _ => "SQLDAG_WEBHOOK_URL",
        })
    }

    pub fn hears(&self, owner: Option<&str>) -> bool {
        self.owners.as_ref().is_none_or(|owners| owner.is_some_and(|owner| owners.contains(owner)))
    }
}

impl Watch {
    pub fn threshold(&self) -> f64 {
        self.threshold.as_deref().copied().unwrap_or(0.5)
    }

    pub fn certainty(&self) -> f64 {
        self.threshold.as_deref().copied().unwrap_or(0.9)
    }

    pub fn interval(&self) -> Length {
        self.interval.as_deref().copied().unwrap_or(Length(300))
    }

    pub(super) fn validate(&self) -> Result<()> {
        if let Some(threshold) =
            self.threshold.as_ref().filter(|threshold| !(threshold.value > 0.0 && threshold.value < 1.0))
        {
            return Err(threshold.error("the threshold is not between 0 and 1", "write 50% as 0.5"));
        }
        if let Some(interval) = self.interval.as_ref().filter(|interval| interval.0 == 0) {
            return Err(interval.error("the interval is no time at all", "give one such as 5m"));
        }
        for (name, channel) in &self.channels.0 {
            let is_variable = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !channel.url_env.iter().chain(&channel.secret_env).all(is_variable) {
                // The error has no place, since the line that would be shown holds the secret.
                return Err(Error::new(format!(
                    "`url_env` and `secret_env` of the channel {name} take the name of an environment variable"
                ))
                .help("keep the secret itself out of sqldag.yml"));
            }
            if channel.kind == ChannelKind::Mail && (channel.to.0.is_empty() || channel.from.is_none()) {
                return Err(name.error("mail needs `to` and `from`", "add both addresses"));
            }
            if usize::from(channel.body.is_some()) + usize::from(channel.form.is_some())
                > usize::from(channel.kind == ChannelKind::Webhook)
            {
                return Err(name.error(
                    "only a webhook has a `body` or a `form`, and not both",
                    "remove one, or write `kind: webhook`",
                ));
            }
        }
        Ok(())
    }
}
