//! Speaks once when a DAG is paused, and once when it runs again.

use std::collections::BTreeSet;

use super::channels::Channels;
use super::state::State;
use crate::airflow::Dag;
use crate::history::{Instant, Live};
use crate::report::alerts::{Message, Severity};
use crate::settings::Project;

pub fn queue_alerts(project: &Project, live: &Live, now: Instant, channels: &Channels, state: &mut State) {
    let paused: BTreeSet<&String> = live.paused.values().collect();
    for dag in Dag::ALL {
        let id = dag.id(project);
        let name = &project.settings.name;
        let key = format!("{name}/paused/{id}");
        let message = if !paused.contains(&id) && state.paused_dags.remove(&id) {
            Message::resolving(key, format!("{name}: the DAG {id} is no longer paused"), String::new())
        } else if paused.contains(&id) && !state.is_muted(&id, now) && state.paused_dags.insert(id.clone()) {
            let (severity, text) = if dag.is_core {
                (Severity::Critical, "Neither its tasks nor those that wait for them will run, or be watched.")
            } else {
                (Severity::Warning, "Its deadlines are not watched meanwhile. Those of the core still are.")
            };
            Message::triggering(key, severity, format!("{name}: the DAG {id} is paused"), text.to_owned())
        } else {
            continue;
        };
        channels.queue(&message, |_| true, state);
    }
}
