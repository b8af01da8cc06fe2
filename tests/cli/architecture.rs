use std::path::{Path, PathBuf};

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use regex_lite::Regex;

use crate::harness::REPOSITORY;

const ORDER: [&str; 30] = [
    "model",
    "repo",
    "cache",
    "settings",
    "sql",
    "secret",
    "script",
    "bind",
    "lineage",
    "compile",
    "graph",
    "migrate",
    "compare",
    "history",
    "timing",
    "forecast",
    "rules",
    "workspace",
    "diff",
    "sandbox",
    "plan",
    "airflow",
    "report",
    "net",
    "init",
    "rerun",
    "watch",
    "editor",
    "lsp",
    "cli",
];
/// A crate, or a reach into the world, and the only modules that may use it.
const KEPT: [(&str, &[&str]); 13] = [
    ("lsp_server", &["lsp", "cli"]),
    ("serde_saphyr", &["settings", "script"]),
    ("std::fs", &["repo", "cli"]),
    ("std::process", &["repo", "cli"]),
    ("git2", &["repo"]),
    ("walkdir", &["repo"]),
    ("petgraph", &["compile", "graph"]),
    ("miette", &["report"]),
    ("ureq", &["net"]),
    ("lettre", &["net"]),
    ("clap", &["cli"]),
    ("std::env", &["repo", "cli"]),
    ("Timestamp::now", &["cli"]),
];

#[test]
fn imports_flow_one_way() {
    let mut modules = 0;
    for folder in std::fs::read_dir(format!("{REPOSITORY}/src"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
    {
        let module = folder.file_name().unwrap().to_str().unwrap();
        let rank =
            ORDER.iter().position(|own| *own == module).unwrap_or_else(|| panic!("{module} has no place in the order"));
        modules += 1;
        for file in walkdir::WalkDir::new(&folder)
            .into_iter()
            .map(Result::unwrap)
            .filter(|file| file.path().extension().is_some_and(|own| own == "rs"))
        {
            let text = std::fs::read_to_string(file.path()).unwrap();
            let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            for used in code.split("crate::").skip(1) {
                assert!(
                    ORDER[..=rank].iter().any(|above| used.starts_with(above)),
                    "{} imports {}",
                    file.path().display(),
                    &used[..12]
                );
            }
            for (name, owners) in KEPT {
                assert!(
                    owners.contains(&module)
                        || !code.contains(&format!("{name}::")) && !code.contains(&format!("{name}(")),
                    "{} uses {name}",
                    file.path().display()
                );
            }
        }
    }
    assert_eq!(modules, ORDER.len());
}

/// Returns the names of the siblings that a module's files import from.
fn imported_siblings(parent: &Path, module: &Path) -> Vec<String> {
    let from_root = parent.strip_prefix(format!("{REPOSITORY}/src")).unwrap().to_str().unwrap().replace('/', "::");
    let first_name = Regex::new(r"(?:^|[{,]\s*)(\w+)").unwrap();
    let mut names = Vec::new();
    for file in walkdir::WalkDir::new(module).into_iter().map(Result::unwrap) {
        if file.path().extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let depth = file.depth() + usize::from(file.file_name() != "mod.rs");
        let path = Regex::new(&format!(r"[^:](?:(?:super::){{{depth}}}|crate::{from_root}::)(\w+|\{{[^;]*)")).unwrap();
        for found in path.captures_iter(&std::fs::read_to_string(file.path()).unwrap()) {
            names.extend(first_name.captures_iter(&found[1]).map(|name| name[1].to_owned()));
        }
    }
    names
}

#[test]
fn the_parts_of_the_largest_modules_import_each_other_in_no_circle() {
    let tops = ["bind", "repo", "report", "script"].map(|top| format!("{REPOSITORY}/src/{top}"));
    let mut imports = 0;
    for folder in tops.iter().flat_map(walkdir::WalkDir::new).map(Result::unwrap).filter(|it| it.path().is_dir()) {
        let paths = std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        let modules: Vec<PathBuf> = paths.filter(|path| !path.ends_with("mod.rs")).collect();
        let names: Vec<&str> = modules.iter().map(|path| path.file_stem().unwrap().to_str().unwrap()).collect();
        let mut graph = DiGraph::<&str, ()>::new();
        let nodes: Vec<_> = names.iter().map(|name| graph.add_node(name)).collect();
        for (module, node) in modules.iter().zip(&nodes) {
            for sibling in imported_siblings(folder.path(), module) {
                if let Some(other) = names.iter().position(|name| *name == sibling) {
                    graph.add_edge(*node, nodes[other], ());
                }
            }
        }
        imports += graph.edge_count();
        for group in tarjan_scc(&graph) {
            let circle: Vec<&str> = group.iter().map(|node| graph[*node]).collect();
            assert!(circle.len() == 1, "in {}, {circle:?} import each other", folder.path().display());
        }
    }
    assert!(imports > 100, "only {imports} imports were seen");
}
