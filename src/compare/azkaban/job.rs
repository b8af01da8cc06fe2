//! What one of Azkaban's jobs does, by its properties.

use super::values::Values;
use crate::compare::command::{Site, embedded_sql};
use crate::compare::fields::{Fields, not_carried};
use crate::compare::outline::StepKind;
use crate::compare::placeholder::{self, shell_line};
use crate::compare::{Action, Work};
use crate::model::{Client, DateMacros, Length, join};
use crate::script::{Form, resolved};
use crate::settings::Project;

/// These properties only say whom Azkaban notifies, or repeat what the schedule's edges say.
const HARMLESS: &str = "dependencies description failure.emails notify.emails success.emails azk.hive.action \
    azkaban.should.proxy obtain.binary.token retries retry.backoff";
/// The properties of a Spark job that are options of `spark-submit` of the same name.
const SPARK_OPTIONS: &str = "master deploy-mode class name jars packages repositories py-files files archives \
    properties-file driver-memory driver-cores driver-java-options driver-library-path driver-class-path executor-memory \
    executor-cores num-executors total-executor-cores queue proxy-user principal keytab";
const SHELL_OPERATORS: [&str; 4] = ["&&", "||", "|", ";"];

/// What is undecided about a step's condition, unless that is the usual one.
pub fn of_condition(name: &str, condition: &str) -> Option<String> {
    (condition.trim() != "all_success")
        .then(|| format!("{name} runs only if `{condition}` holds, and would now always run"))
}

/// Reads one job. What concerns the order of jobs, and cannot be carried over, is added to `undecided`.
pub fn read(
    name: &str,
    fields: &Fields,
    project: &Project,
    folder: &str,
    macros: DateMacros,
    undecided: &mut Vec<String>,
) -> StepKind {
    let values = Values::new(fields, macros);
    undecided.extend(fields.get("condition").and_then(|condition| of_condition(name, condition)));
    let kind = values.get("type").unwrap_or_default();
    if kind == "noop" {
        return StepKind::Pass;
    }
    let asked = values.get("working.dir").map(|raw| placeholder::shown(&raw));
    let own = asked.as_ref().and_then(|raw| folder_in_project(project, folder, raw));
    let site = Site { project, folder: own.as_deref().unwrap_or(folder) };
    let mut action = match kind.as_str() {
        "command" | "" => commands(&values, site),
        "hive" => hive(&values, site),
        "spark" => spark(&values, site),
        "javaprocess" => java(&values, site),
        "python" if let Some(script) = values.get("script") => {
            site.program(&[values.get("python").unwrap_or("python".into()), script])
        }
        "flow" => Work::Unknown("its flow is not among these jobs".into()).into(),
        _ => Work::Unknown(format!("a job of the type `{kind}` names no script")).into(),
    };
    if own.is_some()
        || !matches!(action.work, Work::Script(..) | Work::Embedded(Form::Sql, _))
        || action.launcher.is_some()
    {
        action.folder = Some(site.folder.to_owned());
    }
    action.environment.extend(values.with_prefix("env."));
    action.retries = values.get("retries").and_then(|count| count.parse().ok());
    let backoff = values.get("retry.backoff").and_then(|milliseconds| milliseconds.parse::<i64>().ok());
    action.retry_delay = action.retries.map(|_| Length(backoff.unwrap_or(0) / 1000));
    if asked.is_some() && own.is_none() {
        action.undecided.push(not_carried("working.dir"));
    }
    action.undecided.extend(fields.get("user.to.proxy").map(|_| not_carried("user.to.proxy")));
    if values.uses_hour.get() {
        action.undecided.push("it is given the hour of its run, so check how often it runs".into());
    }
    if !matches!(action.work, Work::Unknown(_)) {
        action.undecided.extend(fields.undecided(HARMLESS));
    }
    StepKind::job(action)
}

/// A folder on a server stands for the project's with the longest matching tail.
fn folder_in_project(project: &Project, job_folder: &str, raw: &str) -> Option<String> {
    let path = resolved(job_folder, raw);
    let tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]).filter(|_| raw.starts_with('/'));
    let mut candidates = [path.as_str()].into_iter().chain(tails);
    candidates.find(|folder| project.snapshot.paths_below(folder).next().is_some()).map(str::to_owned)
}

/// Azkaban starts no shell. It cuts a line at each space outside quotes, and knows no escapes.
fn words_of(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quote = None;
    for character in line.trim().chars().chain([' ']) {
        match (quote, character) {
            (None, ' ') if word.is_empty() => {}
            (None, ' ') => words.push(std::mem::take(&mut word)),
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            _ => word.push(character),
        }
    }
    if !word.is_empty() {
        words.push(word);
    }
    words
}

fn commands(values: &Values<'_>, site: Site<'_>) -> Action {
    let later = (1..).map_while(|number| values.get(&format!("command.{number}")));
    let lines: Vec<String> = values.get("command").into_iter().chain(later).collect();
    let commands: Vec<Vec<String>> = lines.iter().map(|line| words_of(line)).collect();
    let needs_shell = |word: &String| SHELL_OPERATORS.contains(&word.as_str()) || word.starts_with('`');
    match &commands[..] {
        [] => Work::Unknown("it has no command".into()).into(),
        _ if commands.iter().flatten().any(needs_shell) => Action {
            undecided: vec![
                "its command is written for a shell, which Azkaban does not start and the DAG would".into(),
            ],
            ..Work::Embedded(Form::Shell, lines.join("\n")).into()
        },
        [only] => site.program(only),
        // Azkaban stops at the first command that fails.
        _ => Work::Embedded(
            Form::Shell,
            format!("set -e\n{}", join(commands.iter().map(|words| shell_line(words)), "\n")),
        )
        .into(),
    }
}

fn hive(values: &Values<'_>, site: Site<'_>) -> Action {
    let mut words = vec!["hive".to_owned()];
    for flag in ["hiveconf", "hivevar"] {
        for (name, value) in values.with_prefix(&format!("{flag}.")) {
            words.extend([format!("--{flag}"), format!("{name}={value}")]);
        }
    }
    if let Some(path) = values.get("hive.script").or_else(|| values.get("hive.query.file")) {
        return site.program(&[words, vec!["-f".into(), path]].concat());
    }
    let numbered = (1..).map_while(|number| values.get(&format!("hive.query.{number:02}")));
    match values.get("hive.query").or(Some(join(numbered, "\n"))).filter(|sql| !sql.is_empty()) {
        Some(sql) => embedded_sql(Client::Hive, &words, &sql),
        None => Work::Unknown("a job of the type `hive` names no script".into()).into(),
    }
}

fn spark(values: &Values<'_>, site: Site<'_>) -> Action {
    let Some(application) = values.get("execution-jar") else {
        return Work::Unknown("a job of the type `spark` has no `execution-jar`".into()).into();
    };
    let mut words = vec!["spark-submit".to_owned()];
    for name in SPARK_OPTIONS.split_whitespace() {
        words.extend(values.get(name).into_iter().flat_map(|value| [format!("--{name}"), value]));
    }
    for (name, value) in values.with_prefix("conf.") {
        words.extend(["--conf".into(), format!("{name}={value}")]);
    }
    words.push(application);
    words.extend(words_of(&values.get("params").unwrap_or_default()));
    site.program(&words)
}

fn java(values: &Values<'_>, site: Site<'_>) -> Action {
    let mut words = vec!["java".to_owned()];
    for key in ["global.jvm.args", "jvm.args"] {
        words.extend(words_of(&values.get(key).unwrap_or_default()));
    }
    words.extend(["Xms", "Xmx"].iter().filter_map(|key| Some(format!("-{key}{}", values.get(key)?))));
    // With no class path of its own, a job gets the jars in its folder.
    let own = values.get("classpath").unwrap_or("*".into());
    let paths: Vec<String> = values.get("global.classpaths").into_iter().chain([own]).collect();
    words.extend(["-cp".into(), join(paths.iter().flat_map(|list| list.split(',')).map(str::trim), ":")]);
    words.extend(values.get("java.class"));
    words.extend(words_of(&values.get("main.args").unwrap_or_default()));
    site.program(&words)
}
