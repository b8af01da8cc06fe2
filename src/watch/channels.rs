//! The channels of the settings, joined with their secrets from the environment.

use super::World;
use super::state::{State, StateFile};
use crate::model::{Error, Result, count, join};
use crate::net::mail::Mail;
use crate::net::slack::Slack;
use crate::net::webhook::Webhook;
use crate::report::alerts::Message;
use crate::report::markup;
use crate::settings::{Channel, ChannelKind, List, Project};

/// The name of the channel that hears everything and prints it.
const OUTPUT: &str = "";
const MAX_REFUSALS: u32 = 3;
const SLACK_BYTES: usize = 3900;

pub struct Channels(Vec<(String, Channel, Sender)>);

enum Sender {
    Output,
    Slack(Slack),
    Mail(Box<Mail>),
    Webhook(Box<Webhook>),
    /// The channel lacks something, which must not keep the news from the others.
    Unusable(Error),
}

impl Channels {
    /// Makes the channels of the settings. With none there, Slack hears everything where the environment names it.
    pub fn of(project: &Project, is_dry_run: bool, world: &dyn World) -> Self {
        let mut all = vec![(OUTPUT.to_owned(), Channel::default(), Sender::Output)];
        let configured = &project.settings.watch.channels.0;
        for (name, channel) in configured.iter().filter(|_| !is_dry_run) {
            // Each of a bot's channels is delivered to, and retried, by itself.
            let parts: Vec<(String, Channel)> = match channel.kind {
                ChannelKind::Slack if channel.to.0.len() > 1 => channel
                    .to
                    .0
                    .iter()
                    .map(|to| (format!("{name} {to}"), Channel { to: List::of(&[to]), ..channel.clone() }))
                    .collect(),
                _ => vec![(name.to_string(), channel.clone())],
            };
            for (part, channel) in parts {
                let sender =
                    sender(&channel, world).unwrap_or_else(|error| Sender::Unusable(error.at(name.place.clone())));
                all.push((part, channel, sender));
            }
        }
        let by_default =
            (configured.is_empty() && !is_dry_run).then(|| sender(&Channel::default(), world).ok()).flatten();
        all.extend(by_default.map(|sender| ("slack".to_owned(), Channel::default(), sender)));
        Self(all)
    }

    pub fn all_usable(&self) -> Result<()> {
        for (_, _, sender) in &self.0 {
            if let Sender::Unusable(error) = sender {
                return Err(error.clone());
            }
        }
        Ok(())
    }

    /// Returns whether somebody besides the standard output hears of every task.
    pub fn has_one_for_everything(&self) -> bool {
        self.listeners().any(|(name, channel)| name != OUTPUT && channel.owners.is_none())
    }

    pub fn listeners(&self) -> impl Iterator<Item = (&str, &Channel)> {
        self.0.iter().map(|(name, channel, _)| (name.as_str(), channel))
    }

    pub fn queue(&self, message: &Message, is_for: impl Fn(&Channel) -> bool, state: &mut State) {
        state.outbox.extend(
            self.listeners().filter(|(_, channel)| is_for(channel)).map(|(name, _)| (name.to_owned(), message.clone())),
        );
    }

    /// Delivers the outbox. A channel that fails keeps its messages, in order, for the next scan. A message that it
    /// keeps refusing is given up, or it would hold back all that come after it.
    pub fn deliver(&self, state: &mut State, file: &StateFile, world: &dyn World) -> Result<()> {
        let mut failures = Vec::new();
        let mut lost = 0;
        for (name, _, sender) in &self.0 {
            while let Some(next) = state.outbox.iter().position(|(channel, _)| channel == name) {
                match sender.send(&state.outbox[next].1, world) {
                    Ok(missed) => {
                        lost += usize::from(!missed.is_empty());
                        failures.extend(missed.iter().map(|cause| format!("{name}: {cause}")));
                    }
                    Err(error) => {
                        let refusals = state.refusals.entry(name.clone()).or_default();
                        *refusals += u32::from(error.is_refusal);
                        if *refusals < MAX_REFUSALS {
                            failures.push(format!("{name}: {error}"));
                            file.save(state)?;
                            break;
                        }
                        lost += 1;
                        failures.push(format!("{name}, given up after {MAX_REFUSALS} refusals: {error}"));
                    }
                }
                state.outbox.remove(next);
                state.refusals.remove(name);
                file.save(state)?;
            }
        }
        let help = if state.outbox.is_empty() {
            "correct the channel under `watch.channels`"
        } else {
            "the next scan tries again"
        };
        let alerts = count(state.outbox.len() + lost, "alert");
        if failures.is_empty() {
            Ok(())
        } else {
            Err(Error::new(format!("{alerts} could not be delivered: {}", join(&failures, "; "))).help(help))
        }
    }
}

fn sender(channel: &Channel, world: &dyn World) -> Result<Sender> {
    let unset =
        |name: &str| Error::new(format!("{name} is not set")).help("set it in the environment of `sqldag watch`");
    let needed = |name: &str| world.secret(name).ok_or_else(|| unset(name));
    let url = || needed(channel.url_variable());
    Ok(match channel.kind {
        ChannelKind::Slack => Sender::Slack(match (channel.to.0.first(), &channel.url_env) {
            (Some(to), _) => world.slack_bot(Some(to.to_string())).ok_or_else(|| unset("SLACK_BOT_TOKEN"))?,
            (None, Some(_)) => Slack::Webhook(url()?),
            (None, None) => {
                world.slack_bot(world.secret("SLACK_CHANNEL")).map_or_else(|| url().map(Slack::Webhook), Ok)?
            }
        }),
        ChannelKind::Mail => {
            Sender::Mail(Box::new(Mail::new(&url()?, channel.from.as_deref().unwrap_or_default(), channel.to.iter())?))
        }
        _ => Sender::Webhook(Box::new(Webhook {
            channel: channel.clone(),
            url: url()?,
            secret: channel.secret_env.as_deref().map(needed).transpose()?,
        })),
    })
}

impl Sender {
    /// Sends a message. Returns the recipients that it missed, where it reached others.
    fn send(&self, message: &Message, world: &dyn World) -> Result<Vec<String>> {
        let sent = match self {
            Self::Output => world.show(message),
            Self::Slack(slack) => slack.post_text(&markup::shortened(&markup::slack(&message.whole()), SLACK_BYTES)),
            Self::Unusable(error) => Err(error.clone()),
            Self::Mail(mail) => return mail.send(message),
            Self::Webhook(webhook) => webhook.send(message, world.clock()),
        };
        sent.map(|()| Vec::new())
    }
}
