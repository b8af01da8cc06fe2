//! The secrets that stand in the settings. The DAGs must pass them on, and have Airflow mask them in its logs and pages.

use std::collections::BTreeSet;

use crate::compile::secret_variables;
use crate::graph::{Analysis, Task};
use crate::secret::{is_secret_value, slots_in_command, slots_in_sql};
use crate::settings::{Sensor, filled};

pub fn in_settings(analysis: &Analysis) -> BTreeSet<String> {
    let mut secrets: BTreeSet<String> = analysis.graph.tasks.iter().flat_map(|task| of_task(analysis, task)).collect();
    for source in analysis.graph.sources.iter().filter_map(|source| source.declared.as_ref()) {
        if let Some(Sensor::Command(command)) = source.sensor.as_deref() {
            secrets.extend(in_command(command));
            for name in slots_in_command(command).variables(command) {
                let value = analysis.project.variables.get(&name.into()).and_then(|value| value.text());
                secrets.extend(value.map(str::to_owned));
            }
        }
    }
    secrets.retain(|secret| !secret.is_empty());
    secrets
}

fn of_task(Analysis { project, scripts, .. }: &Analysis, task: &Task) -> Vec<String> {
    let script = task.script(scripts);
    let launch = script.map_or_else(|| project.launch(task.settings()), |script| script.launch(project));
    let mut secrets = in_command(&launch.unfilled_line(task.settings()));
    for name in secret_variables(&task.spec, &launch, script) {
        secrets.extend(task.spec.variables[&name.into()].text().map(str::to_owned));
    }
    let used_as_secrets = script.iter().flat_map(|script| &script.side_effects.secrets);
    let in_slots = script.map(|script| slots_in_sql(script.text()).variables(script.text())).unwrap_or_default();
    for (name, value) in &task.settings().env {
        let is_used_as_one = used_as_secrets.clone().any(|secret| secret == value) || in_slots.contains(&name.as_str());
        if is_used_as_one || is_secret_value(name, value) {
            // The value may be that of a variable.
            secrets.push(filled(value, &task.spec.variables));
        }
    }
    secrets.extend(
        used_as_secrets.filter(|secret| task.settings().args.iter().any(|word| word.ends_with(*secret))).cloned(),
    );
    secrets
}

fn in_command(command: &str) -> Vec<String> {
    slots_in_command(command).secrets(command).into_iter().map(|secret| command[secret].to_owned()).collect()
}
