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
