//! The table under the runtime: one line for each source and task, so that a new script is a small diff.

use std::collections::{BTreeMap, BTreeSet};

use encoding_rs::Encoding;

use super::python::{Call, list, text, texts, truth};
use super::{Dag, helpers, valid_id};
use crate::graph::{Analysis, Edge, Graph, Node, Reason, Source, Staging};
use crate::migrate::Duties;
use crate::model::{Cadence, Due, Grain, Name, Variable, join};
use crate::plan::{Delivery, Runs, Turns, Waits, earliest_deadlines};
use crate::script::Form;
use crate::secret::{holds_secret, masked_command};
use crate::settings::{Launch, Sensor, TaskSettings};

pub fn of(analysis: &Analysis, dag: Dag, root: &str, secrets: &BTreeSet<String>, duties: &Duties) -> String {
    let graph = &analysis.graph;
    let staging = Staging::of(graph);
    let tasks: Vec<(Node, Waits)> = (0..graph.tasks.len())
        .filter(|task| Dag::of(&graph.tasks[*task]) == dag)
        .map(|task| (task, Waits::of(graph, task)))
        .collect();
    let sources: BTreeSet<Node> =
        tasks.iter().flat_map(|(_, waits)| waits.sources.iter().map(|delivery| delivery.source)).collect();
    let leads_to = earliest_deadlines(graph);
    let shared = analysis.project.variables_of(dag.grain);
    let lines = |calls: Vec<Call>| join(calls.iter().map(|call| format!("    {},\n", call.on_one_line())), "");
    let source_line = |node: &Node| {
        let outside = graph.source(*node)?;
        let of_readers = graph.edges_from(*node).flat_map(|edge| graph.tasks[edge.to].spec.variables.iter());
        let in_name = of_readers.filter(|(name, value)| {
            outside.table.contains(&format!("${{{name}}}")) && shared.get(*name) != Some(*value)
        });
        Some(source(outside).code("variables", Some(variables(in_name.collect::<BTreeMap<_, _>>().into_iter()))))
    };
    let task_line = |(node, waits): &(Node, Waits)| {
        let overridden =
            graph.tasks[*node].spec.variables.iter().filter(|(name, value)| shared.get(*name) != Some(*value));
        let turns = Turns::of(graph, &staging, *node);
        let ids = |nodes: &[Node]| Some(list(nodes.iter().map(|node| text(&valid_id(graph.name(*node))))));
        task(analysis, *node, waits)
            .code("staged_by", ids(&turns.staged_by))
            .code("after_previous", ids(&turns.after_previous))
            .code("variables", Some(variables(overridden)))
            .code("schemas", duties.get(node).map(super::schema::of))
            .code("leads_to", leads_to[*node].map(|time| time.0))
    };
    format!(
        "{}PROJECT = {}\nSOURCES = [\n{}]\nTASKS = [\n{}]\ncheck_partners(PROJECT)\ndag = build(PROJECT, {}, {}, SOURCES, TASKS)\n",
        crons(graph),
        project(analysis, root).code("secrets", Some(texts(secrets.iter().map(String::as_str)))).on_many_lines(),
        lines(sources.iter().filter_map(source_line).collect()),
        lines(tasks.iter().map(task_line).collect()),
        truth(dag.grain == Grain::Hour),
        truth(dag.is_core),
    )
}

/// Returns the Python expression for the runtime's `Cadence`.
fn cadence(due: Due<'_>) -> String {
    if due.cron.is_some() { format!("CRONS[{}]", cron_key(due)) } else { text(due.cadence.as_str()) }
}

fn cron_key(due: Due<'_>) -> String {
    text(&format!("{}{}", if due.is_hourly() { "hourly " } else { "" }, due.as_str()))
}

fn crons(graph: &Graph) -> String {
    let mut lines = BTreeSet::new();
    for due in graph.tasks.iter().map(|task| task.due()) {
        let Some(cron) = due.cron else { continue };
        let hours = if due.is_hourly() { list(&cron.hours) } else { "[]".into() };
        let days = list(cron.days.iter().map(|month| list(month.iter().map(|days| format!("{days:#x}")))));
        lines.insert(format!("    {}: Cron({}, {hours}, {days}),\n", cron_key(due), cron.minute));
    }
    if lines.is_empty() { String::new() } else { format!("CRONS = {{\n{}}}\n", join(lines, "")) }
}

fn project(Analysis { project, graph, .. }: &Analysis, root: &str) -> Call {
    let calendar = &project.calendar;
    let airflow = &project.settings.airflow;
    let core = || (0..graph.tasks.len()).filter(|task| graph.tasks[*task].in_core);
    let promised = core()
        .flat_map(|task| graph.edges_into(task))
        .filter_map(|edge| graph.source(edge.from)?.declared.as_ref()?.ready_by);
    let held_until = core().filter_map(|task| graph.tasks[task].settings().not_before).chain(promised).max();
    let periodic = core().filter(|task| graph.due(*task).skips_runs());
    let has_hours = (0..graph.node_count()).any(|node| graph.cadence(node).is_hourly());
    let hourly = project.hourly_variables.iter().filter(|(name, value)| project.variables.get(name) != Some(value));
    let clock = Call::new("Calendar", calendar.zone_name())
        .code("start", Some(calendar.start.0))
        .code("weekday", Some(calendar.weekday.to_monday_zero_offset()))
        .code("day_of_month", Some(calendar.day_of_month))
        .code("minute", has_hours.then_some(calendar.minute));
    Call::new("Project", &project.settings.name)
        .text("root", airflow.root.as_deref().or(Some(root)))
        .code("calendar", Some(clock.on_one_line()))
        .code("poke_interval", Some(airflow.poke_interval.0))
        .code("wait_timeout", Some(airflow.wait_timeout.0))
        .code("engine", Some(engine(&project.launch(&TaskSettings::default()))))
        .code("variables", Some(variables(project.variables.iter())))
        .code("reasons", Some(texts(Reason::ALL.map(Reason::explain))))
        .code("hourly_variables", has_hours.then(|| variables(hourly)))
        .code("core_held_until", held_until.map(|time| time.0))
        .code("periodic_in_core", Some(list(periodic.map(|task| text(&valid_id(graph.name(task)))))))
        .code("max_active_tasks", airflow.max_active_tasks)
}

fn engine(launch: &Launch) -> String {
    Call::new("Engine", launch.client.as_str())
        .text("command", Some(&launch.command))
        .code("options", Some(texts(launch.options.iter().map(String::as_str))))
        .code("flags", (launch.flags.len() > 1).then(|| texts(launch.flags.iter().copied())))
        .text("database", launch.database.as_deref())
        .text("folder", launch.program.as_ref().map(|(folder, _)| if folder.is_empty() { "." } else { folder }))
        .code("args", launch.program.as_ref().map(|(_, words)| texts(words.iter().map(String::as_str))))
        .on_one_line()
}

fn variables<'a>(variables: impl Iterator<Item = (&'a Name, &'a Variable)>) -> String {
    let value = |variable: &Variable| match variable {
        Variable::Text(value) => text(value),
        Variable::Date(date) => {
            let unless_zero = |number: i16| Some(number).filter(|number| *number != 0);
            let call = Call::new("Day", &date.format)
                .code("days", unless_zero(date.days))
                .code("months", unless_zero(date.months))
                .code("hours", unless_zero(date.hours));
            call.text("then", Some(date.then.as_str()).filter(|steps| !steps.is_empty()))
                .code("start_of", date.start_of.map(|period| text(period.as_str())))
                .on_one_line()
        }
    };
    format!("{{{}}}", join(variables.map(|(name, variable)| format!("{}: {}", text(name), value(variable))), ", "))
}

fn source(source: &Source) -> Call {
    let settings = source.settings();
    let call = Call::new("Source", &valid_id(&source.table))
        .text("table", Some(&source.table))
        .text("cadence", (settings.cadence != Cadence::Daily).then_some(settings.cadence.as_str()))
        .code("lag", Some(settings.lag).filter(|lag| *lag > 0))
        .text("owner", settings.owner.as_deref())
        .code("ready_by", settings.ready_by.map(|time| time.0))
        .code("timeout", settings.timeout.map(|length| length.0));
    match settings.sensor.as_deref() {
        None => call,
        Some(Sensor::Command(command)) => call.text("command", Some(command)),
        Some(Sensor::Partition { spec, connection }) => {
            call.text("partition", Some(spec)).text("connection", connection.as_deref())
        }
        Some(Sensor::Sql { query, connection }) => call.text("sql", Some(query)).text("connection", Some(connection)),
        Some(Sensor::Dag { dag, task, offset }) => {
            call.text("dag", Some(dag)).text("task", task.as_deref()).code("offset", Some(offset.0))
        }
    }
}

fn task(analysis @ Analysis { project, graph, scripts }: &Analysis, node: Node, waits: &Waits) -> Call {
    let task = &graph.tasks[node];
    let id = |node: Node| text(&valid_id(graph.name(node)));
    let settings = task.settings();
    let script = task.script(scripts);
    let launch = script.map_or_else(|| project.launch(settings), |script| script.launch(project));
    let why = |edge: &Edge| {
        let reason = Reason::ALL.iter().position(|reason| reason.explain() == edge.main_link().reason.explain());
        format!("({}, {}, {})", id(edge.from), text(&join(edge.tables(), ", ")), reason.unwrap_or(0))
    };
    let source = |delivery @ &Delivery { source, back, ahead, hours_back }: &Delivery| {
        let optional = match hours_back {
            Some(hours) => format!(", {ahead}, {hours}"),
            None if ahead > 0 => format!(", {ahead}"),
            None => String::new(),
        };
        format!("({}, {}, {back}{optional})", text(&helpers::for_delivery(graph, delivery)), id(source))
    };
    let (beside, in_core): (Vec<Node>, Vec<Node>) =
        waits.tasks.iter().partition(|other| graph.tasks[**other].in_core == task.in_core);
    let after_core = |other: Node| format!("({}, {})", text(&helpers::for_core(graph, other)), id(other));
    let timed = |(sensor, minutes): (String, i32)| format!("({}, {minutes})", text(&sensor));
    let fields = |&Runs { writer, days: (nearest, farthest), hours, ahead, reads_all }: &Runs| {
        let hours = match hours {
            _ if reads_all => ", None, 0, True".into(),
            Some((nearest, farthest)) => format!(", ({nearest}, {farthest})"),
            None if ahead > 0 => format!(", None, {ahead}"),
            None => String::new(),
        };
        format!("{}, {}, {nearest}, {farthest}{hours}", id(writer), cadence(graph.due(writer)))
    };
    let earlier = |runs: &Runs| format!("({})", fields(runs));
    let hours = |runs: &Runs| format!("({}, {})", text(&helpers::for_hours(graph, runs)), fields(runs));
    let deliveries =
        |runs: &Runs| format!("({}, {})", text(&helpers::for_earlier_deliveries(graph, runs)), fields(runs));
    let shown_command = settings.command.as_deref().map(masked_command);
    let environment = settings.env.iter().map(|(name, value)| format!("{}: {}", text(name), text(value)));
    // Airflow's pages show a script whole or not at all.
    let hides_script = script.is_some_and(|script| script.source.form.is_program() || holds_secret(script.raw_file()));
    Call::new("Task", &valid_id(&task.id))
        .text("own_id", Some(task.id.as_str()).filter(|id| valid_id(id) != *id))
        .text("script", task.path())
        .text("command", settings.command.as_deref())
        .text("shown_command", shown_command.as_deref().filter(|shown| Some(*shown) != settings.command.as_deref()))
        .code("check", script.zip(task.check.as_deref()).map(|(script, check)| super::check::of(script, check)))
        .code("hides_script", hides_script.then_some(truth(true)))
        .code("cadence", (task.due() != Due::default()).then(|| cadence(task.due())))
        .code("after", Some(list(beside.into_iter().map(id))))
        .code("after_core", Some(list(in_core.into_iter().map(after_core))))
        .code("sources", Some(list(waits.sources.iter().map(source))))
        .code("earlier_deliveries", Some(list(waits.earlier_deliveries.iter().map(deliveries))))
        .code("earlier_sensor", waits.earlier.first().map(|_| text(&helpers::for_earlier_runs(graph, node))))
        .code("earlier", Some(list(waits.earlier.iter().map(earlier))))
        .code("hours", Some(list(waits.hours.iter().map(hours))))
        .code("why", Some(list(graph.edges_into(node).map(why))))
        .code("reads", Some(texts(task.access.read_tables().into_iter().map(|table| table.as_str()))))
        .code("writes", Some(texts(task.access.written_tables().into_iter().map(|table| table.as_str()))))
        .code("engine", (launch != project.launch(&TaskSettings::default())).then(|| engine(&launch)))
        .code("env", Some(format!("{{{}}}", join(environment, ", "))))
        .text("folder", settings.folder.as_deref())
        .code("fill", Some(texts(settings.fill.iter())))
        .code("macros", script.map(|script| variables(script.side_effects.macros.iter())))
        .code("is_template", script.filter(|script| script.source.form == Form::Jinja).map(|_| truth(true)))
        .text("encoding", task.file().and_then(|file| file.encoding).map(python_codec))
        .text("owner", settings.owner.as_deref())
        .text("pool", settings.pool.as_deref())
        .code("retries", settings.retries)
        .code("retry_delay", settings.retry_delay.map(|length| length.0))
        .code("timeout", settings.timeout.map(|length| length.0))
        .code("not_before", helpers::for_clock(graph, node).map(timed))
        .code("not_before_minute", helpers::for_minute(analysis, node).map(timed))
        .code(
            "deadline",
            settings.due_after.map(|length| (length.0 / 60) as i32).or(settings.deadline.map(|time| time.0)),
        )
}

/// Returns Python's name for the encoding. For some encodings, the codec of the same name would read other text, or
/// keep the BOM.
fn python_codec(encoding: &'static Encoding) -> &'static str {
    match encoding.name() {
        "UTF-8" => "utf-8-sig",
        "UTF-16LE" | "UTF-16BE" => "utf-16",
        "GBK" => "gb18030",
        "Big5" => "big5hkscs",
        "Shift_JIS" => "cp932",
        "EUC-KR" => "cp949",
        "windows-874" => "cp874",
        same => same,
    }
}
