//! The answer to `rerun`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::graph::{Analysis, Graph, Node, Repeat, Rerun};
use crate::settings::Project;

#[derive(Serialize, JsonSchema)]
pub struct RerunJson<'a> {
    /// The runs, in the order in which they must run.
    runs: Vec<RunJson>,
    warnings: Vec<String>,
    /// The lines of a shell script, for each major version of Airflow. With `--execute` they are empty.
    commands: CommandsJson<'a>,
}

#[derive(Serialize, JsonSchema)]
struct RunJson {
    /// The run day; for an hourly task, the day and the hour of its schedule, as 2026-03-02T05.
    date: String,
    /// The data day, as the task's `${ds}` has it; for an hourly task, with the data hour.
    ds: String,
    task: &'static str,
    /// The task runs only to leave an undated table holding the latest day.
    restores_latest: bool,
    /// With `--execute`, this is `done`, or why the run is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct CommandsJson<'a> {
    airflow2: &'a [String],
    airflow3: &'a [String],
}

fn warnings(graph: &Graph, rerun: &Rerun) -> Vec<String> {
    let warning = |(task, table): &(Node, _)| match graph.tasks[*task].unguarded_append() {
        Some(_) => format!(
            "{} appends to {table}, so repeating it counts rows twice: delete those days' rows first",
            graph.name(*task)
        ),
        None => format!(
            "{} overwrites {table} from its own rows, so repeating it counts rows twice: restore the table first",
            graph.name(*task)
        ),
    };
    rerun.unsafe_tasks.iter().map(warning).collect()
}

/// Each period with its data day, and the tasks that run in it.
pub fn periods(graph: &Graph, project: &Project, repeats: &[Repeat]) -> String {
    let mut text = String::new();
    for same in repeats.chunk_by(|a, b| a.period == b.period) {
        let period = same[0].period;
        let ds = graph.data_day(same[0].task, same[0].period, project);
        let kind = if period.is_hour() { "Hourly run" } else { "Run day" };
        text += &format!("{kind} {} (ds={ds})\n", project.calendar.label(period));
        for repeat in same {
            text += &format!("  {}", graph.name(repeat.task));
            let own = graph.data_day(repeat.task, period, project);
            if own != ds {
                text += &format!("  (ds={own})");
            }
            if repeat.restores_latest {
                text += "  (so that its staging table ends up holding the latest day)";
            }
            text.push('\n');
        }
    }
    text
}

/// Shows the plan. `commands` has the lines for Airflow 2 and those for Airflow 3.
pub fn human(Analysis { graph, project, .. }: &Analysis, rerun: &Rerun, commands: &[Vec<String>; 2]) -> String {
    if rerun.repeats.is_empty() {
        return "Nothing has to run again.\n".into();
    }
    let mut text: String = warnings(graph, rerun).iter().map(|warning| format!("warning: {warning}\n")).collect();
    text += &periods(graph, project, &rerun.repeats);
    let titles = ["As a script for Airflow 2:", "As a script for Airflow 3, with AIRFLOW_URL and AIRFLOW_TOKEN set:"];
    for (title, commands) in titles.iter().zip(commands) {
        text += &format!("\n{title}\n  {}\n", commands.join("\n  "));
    }
    text + "\nNothing has been run. Add `--execute` to run this plan; the scripts work only where each day's run has each task.\n"
}

pub fn to_json<'a>(
    Analysis { graph, project, .. }: &Analysis,
    rerun: &Rerun,
    [airflow2, airflow3]: &'a [Vec<String>; 2],
    outcome: impl Fn(&Repeat) -> Option<String>,
) -> RerunJson<'a> {
    let run = |repeat: &Repeat| RunJson {
        date: project.calendar.label(repeat.period),
        ds: graph.data_day(repeat.task, repeat.period, project),
        task: graph.name(repeat.task),
        outcome: outcome(repeat),
        restores_latest: repeat.restores_latest,
    };
    RerunJson {
        runs: rerun.repeats.iter().map(run).collect(),
        warnings: warnings(graph, rerun),
        commands: CommandsJson { airflow2, airflow3 },
    }
}
