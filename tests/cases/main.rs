//! Cases that are data: each YAML file below this folder, and the data of `../shared`, which shows as ignored where
//! that folder is absent. `docs/architecture.md` gives the format.

mod case;
mod corpus;
#[path = "../harness/mod.rs"]
mod harness;
mod histories;
mod schedules;

use std::collections::BTreeMap;
use std::path::Path;

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

use case::Case;
use harness::REPOSITORY;

type SharedTest = (&'static str, fn(&Path));

const SHARED_TESTS: [SharedTest; 7] = [
    ("schedules", schedules::each_is_compared_and_carried_over_as_its_scheduler_runs_it),
    ("corpus::tables", corpus::every_script_has_its_expected_reads_and_writes),
    ("corpus::constructs", corpus::every_construct_and_lineage_case_passes),
    ("corpus::slips", corpus::slips_are_refused_at_the_slip_or_where_spark_refuses_them),
    ("corpus::as_one_project", corpus::check_gets_through_the_corpus_as_one_project),
    ("histories::critical_paths", histories::edge_lists_of_other_schedulers_have_critical_paths),
    ("histories::forecast", histories::the_blend_beats_plain_monte_carlo),
];

const SHARED_PROJECTS: [&str; 4] =
    ["project-cases.jsonl", "cases/safety.jsonl", "cases/scripts.jsonl", "cases/numbers.jsonl"];

fn main() {
    let trials = own_cases().into_iter().chain(shared_tests()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn own_cases() -> Vec<Trial> {
    let folder = Path::new(REPOSITORY).join("tests/cases");
    let mut trials = Vec::new();
    for file in walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(&folder).unwrap().to_str().unwrap();
        let Some(kind) = path.strip_suffix(".yml") else { continue };
        let cases: BTreeMap<String, Case> = serde_saphyr::from_str(&std::fs::read_to_string(file.path()).unwrap())
            .unwrap_or_else(|error| panic!("{path}: {error}"));
        trials.extend(cases.into_iter().map(|(name, case)| trial(format!("{kind}::{name}"), move || case.run())));
    }
    trials
}

fn shared_tests() -> Vec<Trial> {
    let Ok(shared) = Path::new(REPOSITORY).join("../shared").canonicalize() else {
        let names = SHARED_TESTS.iter().map(|(name, _)| *name).chain(["projects"]);
        let absent = |name| Trial::test(format!("shared::{name}"), || Err("../shared is not there".into()));
        return names.map(|name| absent(name).with_ignored_flag(true)).collect();
    };
    let projects = SHARED_PROJECTS.iter().flat_map(|file| json_lines(&shared.join(file))).map(|mut case| {
        let fields = case.as_object_mut().unwrap();
        let name = fields.remove("name").unwrap();
        let _ = fields.remove("kind");
        let case: Case = serde_json::from_value(case).unwrap();
        trial(format!("shared::projects::{}", harness::text(&name)), move || case.run())
    });
    let others = SHARED_TESTS.map(|(name, test)| {
        let shared = shared.clone();
        trial(format!("shared::{name}"), move || test(&shared))
    });
    projects.chain(others).collect()
}

fn json_lines(path: &Path) -> Vec<Value> {
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
