//! Joins the modules of `runtime/` into one text, since a DAG file must stand alone.

use std::collections::BTreeSet;

use crate::model::join;

/// The modules of the runtime, each after those that it imports.
const MODULES: [&str; 17] = [
    include_str!("runtime/neutral/template.py"),
    include_str!("runtime/neutral/script.py"),
    include_str!("runtime/versions.py"),
    include_str!("runtime/neutral/periods.py"),
    include_str!("runtime/neutral/model.py"),
    include_str!("runtime/neutral/schemas.py"),
    include_str!("runtime/neutral/commands.py"),
    include_str!("runtime/neutral/records.py"),
    include_str!("runtime/neutral/waits.py"),
    include_str!("runtime/variables.py"),
    include_str!("runtime/runs.py"),
    include_str!("runtime/alerts.py"),
    include_str!("runtime/catch_up.py"),
    include_str!("runtime/operators.py"),
    include_str!("runtime/checks.py"),
    include_str!("runtime/sensors.py"),
    include_str!("runtime/dag.py"),
];
/// These imports are not moved to the top of the file, so that the code above them can run without Airflow.
const SLOW_IMPORTS: [&str; 2] = ["import airflow", "import pendulum"];

pub fn joined() -> String {
    let mut imports = BTreeSet::new();
    let mut bodies = Vec::new();
    for module in MODULES {
        let mut lines = module.lines().skip_while(|line| !line.starts_with("from __future__"));
        let mut body = Vec::new();
        while let Some(line) = lines.next() {
            if line.starts_with("from .") {
                _ = line.ends_with('(') && lines.any(|line| line == ")");
            } else if (line.starts_with("from ") || line.starts_with("import ")) && !SLOW_IMPORTS.contains(&line) {
                imports.insert(line);
            } else {
                body.push(line);
            }
        }
        bodies.push(body.join("\n").trim().to_owned());
    }
    format!("{}\n\n{}\n", join(imports, "\n"), bodies.join("\n\n\n"))
}
