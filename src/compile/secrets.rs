//! Which of a task's variables hold secrets.

use super::Script;
use crate::secret::{is_secret_value, slots_in_command, slots_in_sql};
use crate::settings::{Launch, TaskSpec};

/// Returns the variables whose names say that they are secrets, and those that flow into a slot for one in the task's
/// command or script.
pub fn secret_variables(spec: &TaskSpec, launch: &Launch, script: Option<&Script>) -> Vec<&'static str> {
    let command = launch.unfilled_line(&spec.settings);
    let mut in_slots = slots_in_command(&command).variables(&command);
    let mut flowed: &[String] = &[];
    if let Some(script) = script {
        in_slots.extend(slots_in_sql(script.text()).variables(script.text()));
        flowed = &script.side_effects.secrets;
    }
    let mut names = Vec::new();
    for (name, value) in spec.variables.iter() {
        let Some(value) = value.text() else { continue };
        if in_slots.contains(&name.as_str()) || is_secret_value(name, value) || flowed.iter().any(|it| it == value) {
            names.push(name.as_str());
        }
    }
    names
}
