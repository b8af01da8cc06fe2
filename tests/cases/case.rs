//! A small project, and what must be true of it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::harness::{Project, items, text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    files: BTreeMap<String, String>,
    /// Files to write over the others once those are committed on `main`.
    #[serde(default)]
    edits: BTreeMap<String, String>,
    /// The case runs once for each, which takes the place of `@@` in its files.
    #[serde(default)]
    variants: Vec<String>,
    expect: Expect,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct Expect {
    /// Every edge, as `Project::edges` writes it.
    graph: Option<Vec<String>>,
    /// Some edges, written likewise.
    has: Vec<String>,
    /// Edges that must be `same-run`, and those that must be absent.
    edges: Vec<[String; 2]>,
    no_edges: Vec<[String; 2]>,
    /// Rules. An error of any other rule fails the case.
    findings: Vec<String>,
    no_findings: Vec<String>,
    /// For each script, fields of `lineage --format json`. Of a mapping, only the keys given are compared.
    lineage: BTreeMap<String, BTreeMap<String, Value>>,
    /// For each command line, words that it must print, and words that it must not.
    says: BTreeMap<String, Vec<String>>,
    never_says: BTreeMap<String, Vec<String>>,
    /// A refusal will do instead.
    or_error: bool,
}

impl Case {
    pub fn run(&self) {
        assert!(self.expect != Expect::default(), "the case expects nothing");
        for variant in self.variants.iter().map(String::as_str).chain(self.variants.is_empty().then_some("")) {
            let mut project = Project::new("");
            for (path, content) in &self.files {
                project.write(path, content.replace("@@", variant));
            }
            if !self.edits.is_empty() {
                project = project.committed();
                for (path, content) in &self.edits {
                    project.write(path, content.replace("@@", variant));
                }
            }
            let faults = self.expect.faults(&project);
            assert!(faults.is_empty(), "{variant}\n{}", faults.join("\n"));
        }
    }
}

impl Expect {
    fn faults(&self, project: &Project) -> Vec<String> {
        let checked = project.json("check");
        let findings = items(&checked["findings"]);
        let has_rule = |rule: &String| findings.iter().any(|finding| finding["rule"] == *rule);
        let errors: Vec<&Value> = findings.iter().filter(|finding| finding["severity"] == "error").collect();
        if self.or_error && !errors.is_empty() {
            return Vec::new();
        }
        let unexpected = errors.iter().filter(|error| !self.findings.iter().any(|rule| error["rule"] == *rule));
        let mut faults: Vec<String> = unexpected.map(|error| format!("an error: {error}")).collect();
        faults.extend(self.findings.iter().filter(|rule| !has_rule(rule)).map(|rule| format!("no finding {rule}")));
        faults.extend(self.no_findings.iter().filter(|rule| has_rule(rule)).map(|rule| format!("{rule}: {checked}")));
        faults.extend(self.graph_faults(project));
        for (path, fields) in &self.lineage {
            let found = project.json(&format!("lineage {path}"))["scripts"][0].take();
            let wrong = fields.iter().filter(|(key, wanted)| !agrees(wanted, &found[key.as_str()]));
            faults.extend(wrong.map(|(key, wanted)| format!("{key} is {}, not {wanted}", found[key.as_str()])));
        }
        for (commands, wanted) in [(&self.says, true), (&self.never_says, false)] {
            for (arguments, phrases) in commands {
                let ran = project.run(arguments);
                // A command that broke down says very little, which would satisfy any `never_says`.
                let ran = if wanted { ran } else { ran.answers() };
                let said = ran.out + &ran.err;
                let wrong = phrases.iter().filter(|words| said.contains(*words) != wanted);
                faults.extend(wrong.map(|words| format!("`{words}` is wrong for `{arguments}`:\n{said}")));
            }
        }
        faults
    }

    fn graph_faults(&self, project: &Project) -> Option<String> {
        if self.graph.is_none() && self.has.is_empty() && self.edges.is_empty() && self.no_edges.is_empty() {
            return None;
        }
        let graph = project.json("graph");
        let edge = |[from, to]: &[String; 2]| {
            items(&graph["edges"]).iter().find(|edge| edge["from"] == *from && edge["to"] == *to)
        };
        let all = crate::harness::edges_of(&graph);
        let holds = self.graph.as_ref().is_none_or(|wanted| *wanted == all)
            && self.has.iter().all(|wanted| all.contains(wanted))
            && self.edges.iter().all(|ends| edge(ends).is_some_and(|edge| edge["kind"] == "same-run"))
            && self.no_edges.iter().all(|ends| edge(ends).is_none());
        (!holds).then(|| format!("the edges are {all:?}"))
    }
}

/// Lists are compared as sets, and one that is absent is empty.
fn agrees(wanted: &Value, found: &Value) -> bool {
    let set =
        |list: &Value| list.as_array().into_iter().flatten().map(text).map(str::to_owned).collect::<BTreeSet<_>>();
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, wanted)| agrees(wanted, &found[key])),
        Value::Array(_) => set(wanted) == set(found),
        plain => plain == found,
    }
}
