//! One self-contained page. The data stands in it as JSON, which the scripts beside this file draw.

mod files;
mod graph;
mod hours;
mod night;

use base64::Engine;
use serde::Serialize;

use super::diff::Review;
use super::findings::{self, FindingJson};
use super::json_line;
use super::markup::xml;
use crate::diff::Diff;
use crate::graph::{Analysis, Node};
use crate::history::History;
use crate::model::{Finding, HashSet};
use crate::timing::Timing;
pub use night::PageNight;
use std::collections::BTreeMap;

const LIBRARY: &str = concat!("/*\n", include_str!("vendor/LICENSE"), "*/\n", include_str!("vendor/dagre.min.js"));
const SCRIPTS: [&str; 10] = [
    include_str!("common.js"),
    include_str!("graph.js"),
    include_str!("details.js"),
    include_str!("hours.js"),
    include_str!("story.js"),
    include_str!("night.js"),
    include_str!("deadlines.js"),
    include_str!("findings.js"),
    include_str!("sql.js"),
    include_str!("main.js"),
];

pub struct Page<'a> {
    pub analysis: &'a Analysis,
    pub timing: &'a Timing<'a>,
    pub findings: &'a [Finding],
    /// How many more findings the baseline holds.
    pub accepted: usize,
    pub history: &'a History,
    pub night: PageNight,
    pub change: Option<&'a Diff<'a>>,
}

#[derive(Serialize)]
struct Model<'a> {
    name: &'a str,
    zone: &'a str,
    nodes: Vec<graph::PageNode<'a>>,
    bundles: Vec<graph::Bundle>,
    findings: Vec<PageFinding<'a>>,
    /// The sections of the review, each with its lines. A name in a line stands between two NULs, and becomes a link.
    change: Option<Vec<(String, Vec<String>)>>,
    accepted: usize,
    night: &'a PageNight,
    finishes: Vec<night::PageFinish>,
    /// Each view with the file that defines it.
    views: BTreeMap<&'static str, &'a str>,
}

#[derive(Serialize)]
struct PageFinding<'a> {
    #[serde(flatten)]
    finding: FindingJson<'a>,
    node: Option<Node>,
    new: bool,
}

impl Page<'_> {
    pub fn html(&self) -> String {
        let project = &self.analysis.project;
        let (nodes, bundles) = graph::nodes_and_edges(self.analysis, self.change);
        let review = self.change.map(|diff| {
            Review { diff, calendar: &project.calendar, title: String::new(), links: Vec::new() }
                .sections(|name| format!("\0{name}\0"))
        });
        let (finishes, nights) = night::past(self.timing, self.history);
        let scripts = &self.analysis.scripts;
        let path_of = |view: crate::model::TableName| {
            Some((view.as_str(), scripts.all[scripts.catalog.queries(view).first()?.script].path()))
        };
        let model = Model {
            name: &project.settings.name,
            zone: project.calendar.zone_name(),
            nodes,
            bundles,
            findings: self.findings(),
            change: review,
            accepted: self.accepted,
            night: &self.night,
            finishes,
            views: scripts.catalog.view_names().filter_map(path_of).collect(),
        };

        // The large parts stand apart, and are parsed only once they are needed.
        let data = [
            ("model", json_line(&model)),
            ("files", json_line(&files::Files::of(self))),
            ("hours", json_line(&hours::of(self.timing, self.history.last_row().unwrap_or(0)))),
            ("nights", json_line(&nights)),
            ("columns", json_line(&graph::columns(self.analysis))),
        ];
        let data: String = data
            .iter()
            .map(|(id, value)| {
                format!("<script type=\"application/json\" id=\"{id}\">{}</script>\n", value.replace('<', "\\u003c"))
            })
            .collect();
        let script = format!("{LIBRARY}\n{}", SCRIPTS.join("\n")).replace("\r\n", "\n");
        let digest = base64::engine::general_purpose::STANDARD
            .encode(ring::digest::digest(&ring::digest::SHA256, script.as_bytes()));
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta \
             http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; img-src \
             data:; script-src 'sha256-{digest}'\">\n<title>{} · \
             sqldag</title>\n<style>\n{}</style>\n{}{data}<script>{script}</script>\n</html>\n",
            xml(&project.settings.name),
            include_str!("page.css"),
            include_str!("page.html"),
        )
    }

    fn findings(&self) -> Vec<PageFinding<'_>> {
        let graph = &self.analysis.graph;
        let new: HashSet<_> = self.change.iter().flat_map(|diff| &diff.findings).map(Finding::identity).collect();
        let listed = |(finding, json): (&Finding, _)| {
            let by_path = || graph.tasks_named(finding.place.path(), &self.analysis.project).first().copied();
            PageFinding {
                finding: json,
                node: finding.task.and_then(|id| graph.task_node(&id)).or_else(by_path),
                new: new.contains(&finding.identity()),
            }
        };
        self.findings.iter().zip(findings::to_json(self.findings)).map(listed).collect()
    }
}
