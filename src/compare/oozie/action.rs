//! What one of Oozie's actions does.

use std::cell::RefCell;
use std::collections::BTreeSet;

use roxmltree::Node;

use super::expression::Values;
use super::xml;
use crate::compare::command::{Site, embedded_sql};
use crate::compare::fields::not_carried;
use crate::compare::placeholder::{self, shell_line};
use crate::compare::properties::Properties;
use crate::compare::{Action, Work};
use crate::model::{Client, Length, join};
use crate::script::{Form, folder_of};

/// These elements name the cluster, as a worker's own configuration does too, or concern only Oozie's launcher.
const HARMLESS: [&str; 5] = ["job-tracker", "resource-manager", "name-node", "launcher", "capture-output"];

/// The element that says what an action does, with a record of which of its children have been looked at.
struct Body<'a, 'b> {
    node: Node<'a, 'b>,
    values: &'a Values<'a>,
    read: RefCell<BTreeSet<&'static str>>,
    /// The settings for Hadoop and Hive.
    settings: Properties,
}

impl<'a, 'b> Body<'a, 'b> {
    fn children(&self, name: &'static str) -> impl Iterator<Item = Node<'a, 'b>> + use<'a, 'b> {
        self.read.borrow_mut().insert(name);
        self.node.children().filter(move |child| xml::name(*child) == name)
    }

    fn all(&self, name: &'static str) -> Vec<String> {
        self.children(name).map(|child| self.values.filled(&xml::text(child))).collect()
    }

    fn one(&self, name: &'static str) -> Option<String> {
        self.all(name).pop()
    }

    /// Each setting after `flag`, with `prefix` before its name.
    fn settings_as(&self, flag: &str, prefix: &str) -> Vec<String> {
        self.read.borrow_mut().insert("configuration");
        self.settings.iter().flat_map(|(name, value)| [flag.to_owned(), format!("{prefix}{name}={value}")]).collect()
    }
}

pub fn read(node: Node<'_, '_>, global: Option<Node<'_, '_>>, values: &Values<'_>, site: Site<'_>) -> Action {
    let element = node.first_element_child().unwrap_or(node);
    let mut settings: Properties =
        global.into_iter().chain([element]).flat_map(|it| xml::configuration(it, values)).collect();
    settings.retain(|name, _| !name.starts_with("oozie."));
    let body = Body { node: element, values, read: RefCell::default(), settings };
    let mut files = body.all("file");
    let words = match xml::name(element) {
        "hive" | "hive2" => hive(&body, &mut files),
        "shell" => {
            [Vec::from_iter(body.one("exec").map(|name| linked(name, &mut files))), body.all("argument")].concat()
        }
        "ssh" => {
            // The other machine's shell cuts `args` at its spaces, and leaves each `arg` whole.
            let whole: Vec<String> = body.all("arg").iter().map(|word| placeholder::shell_word(word)).collect();
            let line = [body.all("command"), body.all("args"), whole].concat();
            vec!["ssh".into(), body.one("host").unwrap_or_default(), join(line, " ")]
        }
        "sqoop" => sqoop(&body),
        "spark" => spark(&body, &mut files),
        _ => Vec::new(),
    };
    let is_fs = xml::name(element) == "fs";
    let preparing: Vec<Node<'_, '_>> = if is_fs { vec![element] } else { body.children("prepare").collect() };
    let mut undecided = Vec::new();
    let mut lines = Vec::new();
    for operation in preparing.iter().flat_map(Node::children).filter(Node::is_element) {
        match file_operation(operation, values) {
            Some(line) => lines.push(line),
            None if HARMLESS.contains(&xml::name(operation)) => {}
            None => undecided.push(not_carried(xml::name(operation))),
        }
    }
    let mut action = match (body.one("query"), &words[..]) {
        (None, []) if xml::name(element) == "email" => return Work::Nothing.into(),
        (None, []) if !is_fs => {
            return Work::Unknown(format!("an action of the kind `{}` holds no SQL", xml::name(element))).into();
        }
        (Some(sql), [client, ..]) if lines.is_empty() => {
            embedded_sql(if client == "hive" { Client::Hive } else { Client::Beeline }, &words, &sql)
        }
        (None, _) if lines.is_empty() && !is_fs => site.program(&words),
        (sql, _) => {
            let last: Vec<String> =
                words.into_iter().chain(sql.into_iter().flat_map(|sql| ["-e".into(), sql])).collect();
            Work::Embedded(Form::Shell, format!("set -e\n{}\n{}", lines.join("\n"), shell_line(&last))).into()
        }
    };
    if matches!(action.work, Work::Embedded(Form::Shell, _)) {
        action.folder = Some(site.folder.to_owned());
    }
    for pair in body.all("env-var") {
        action.environment.extend(pair.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned())));
    }
    let attribute = |name: &str| values.filled(node.attribute(name)?).parse::<u32>().ok();
    action.retries = attribute("retry-max");
    action.retry_delay = attribute("retry-interval").map(|minutes| Length(i64::from(minutes) * 60));
    // A file that lies beside the workflow is still there, and the client's own configuration is the worker's.
    let is_at_hand = |file: &String| {
        file.contains("hive-site.xml")
            || !file.contains('#') && site.find(file).is_ok_and(|path| folder_of(&path) == site.folder)
    };
    if !files.iter().all(is_at_hand) {
        undecided.push(not_carried("file"));
    }
    if !body.all("job-xml").iter().all(|file| file.contains("hive-site.xml")) {
        undecided.push(not_carried("job-xml"));
    }
    // A shell action's settings reach only the launcher, but for the queue, which is that of the launcher's own job.
    if xml::name(element) == "shell" {
        body.read.borrow_mut().insert("configuration");
    }
    let is_left = |name: &&str| !is_fs && !body.read.borrow().contains(name) && !HARMLESS.contains(name);
    undecided.extend(element.children().filter(Node::is_element).map(xml::name).filter(is_left).map(not_carried));
    action.undecided.extend(undecided);
    action
}

/// The path behind a name in the action's working folder. `<file>bin/a.sh#run.sh</file>` puts `run.sh` there.
fn linked(name: String, files: &mut Vec<String>) -> String {
    let is_it = |file: &String| file.rsplit(['#', '/']).next() == Some(name.trim_start_matches("./"));
    match files.iter().position(is_it) {
        Some(at) => files.remove(at).split('#').next().unwrap_or_default().to_owned(),
        None => name,
    }
}

fn hive(body: &Body<'_, '_>, files: &mut Vec<String>) -> Vec<String> {
    let mut words = match body.one("jdbc-url") {
        Some(url) => vec!["beeline".into(), "-u".into(), url],
        None => vec!["hive".into()],
    };
    words.extend(body.settings_as("--hiveconf", ""));
    for pair in body.all("param") {
        let (name, value) = pair.split_once('=').unwrap_or((&pair, ""));
        words.extend(["--hivevar".into(), format!("{}={value}", name.trim())]);
    }
    words.extend(body.all("argument"));
    words.extend(body.one("script").into_iter().flat_map(|script| ["-f".into(), linked(script, files)]));
    words
}

/// Returns the words of a Sqoop action. Oozie cuts `command` at each space, whatever quotes it has.
fn sqoop(body: &Body<'_, '_>) -> Vec<String> {
    let mut words = vec!["sqoop".to_owned()];
    words.extend(body.one("command").unwrap_or_default().split_whitespace().map(str::to_owned));
    words.extend(body.all("arg"));
    let after_tool = words.len().min(2);
    words.splice(after_tool..after_tool, body.settings_as("-D", ""));
    words
}

fn spark(body: &Body<'_, '_>, files: &mut Vec<String>) -> Vec<String> {
    let mut words = vec!["spark-submit".to_owned()];
    for (element, option) in
        [("master", "--master"), ("mode", "--deploy-mode"), ("name", "--name"), ("class", "--class")]
    {
        words.extend(body.one(element).into_iter().flat_map(|value| [option.to_owned(), value]));
    }
    words.extend(body.settings_as("--conf", "spark.hadoop."));
    let options = body.one("spark-opts").unwrap_or_default();
    words.extend(shlex::split(&options).unwrap_or(vec![options]));
    words.extend(body.one("jar").map(|name| linked(name, files)));
    words.extend(body.all("arg"));
    words
}

fn file_operation(node: Node<'_, '_>, values: &Values<'_>) -> Option<String> {
    let (command, attributes): (&str, &[&str]) = match xml::name(node) {
        "delete" => ("-rm -r -f", &["path"]),
        "mkdir" => ("-mkdir -p", &["path"]),
        "touchz" => ("-touchz", &["path"]),
        "move" => ("-mv", &["source", "target"]),
        _ => return None,
    };
    let paths: Option<Vec<String>> =
        attributes.iter().map(|name| Some(values.filled(node.attribute(*name)?))).collect();
    Some(format!("hadoop fs {command} {}", shell_line(&paths?)))
}
