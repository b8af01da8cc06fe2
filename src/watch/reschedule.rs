//! Clears stalled tasks through Airflow, a bounded number of times, and says so.

use super::channels::Channels;
use super::state::{State, StateFile};
use crate::forecast::Forecast;
use crate::forecast::reschedule::Danger;
use crate::graph::Analysis;
use crate::model::{Result, count};
use crate::net::airflow::Airflow;
use crate::report::alerts::{Message, Severity, heading, key_of_cause};

pub fn restart_stalled(
    analysis: &Analysis,
    forecast: &Forecast<'_>,
    airflow: &Airflow,
    channels: &Channels,
    state: &mut State,
    file: &StateFile,
) -> Result<()> {
    let Analysis { project, scripts, graph } = analysis;
    let Some(policy) = &project.settings.watch.reschedule else { return Ok(()) };
    let day = forecast.tonight.usual.day;
    let now = forecast.tonight.now;
    for stalled in forecast.stalled(policy.after.0, |script| scripts.all[script].error().is_none()) {
        let id = graph.name(stalled.task);
        let condition = if stalled.is_stuck { "stuck" } else { "failed" };
        let restarts = state.nights.entry(day).or_default().restarts.entry(id.to_owned()).or_default();
        // A cleared task looks failed until its next attempt starts.
        if restarts.given_up || now < restarts.last + policy.after.0 {
            continue;
        }
        let refusal = match stalled.danger {
            Some(Danger::CountsTwice(table)) => Some(format!("Repeating it could count rows of {table} twice.")),
            Some(Danger::Unknown) => Some("Nothing shows that it is safe to repeat.".to_owned()),
            None => (restarts.count >= policy.attempts)
                .then(|| format!("It has been cleared {} already.", count(restarts.count as usize, "time"))),
        };
        let (news, text) = match refusal {
            Some(reason) => {
                restarts.given_up = true;
                (format!("{id} stands {condition}, and needs a person"), reason)
            }
            None => {
                restarts.count += 1;
                restarts.last = now;
                let attempt = format!("attempt {} of {}", restarts.count, policy.attempts);
                // The restart is counted before the call, so that no crash lets it go past its bound.
                file.save(state)?;
                match airflow.clear(
                    analysis,
                    forecast.timing.deciding_run(stalled.task, day),
                    &[&[stalled.task], &stalled.held_up[..]].concat(),
                    !stalled.is_stuck,
                ) {
                    Ok(false) => (
                        format!("could not clear the {condition} task {id}"),
                        format!(
                            "On {attempt}, Airflow found nothing to clear: the run may be a manual one, or the task may have moved on."
                        ),
                    ),
                    Ok(true) => {
                        (format!("cleared the {condition} task {id}"), format!("Airflow runs it again ({attempt})."))
                    }
                    Err(error) => {
                        (format!("could not clear the {condition} task {id}"), format!("On {attempt}, {error}"))
                    }
                }
            }
        };
        let subject = format!("{}{news}", heading(project, day));
        let message = Message::triggering(key_of_cause(project, day, id), Severity::Warning, subject, text);
        channels.queue(&message, |channel| channel.hears(graph.owner(stalled.task)), state);
        file.save(state)?;
    }
    Ok(())
}
