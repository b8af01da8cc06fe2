//! Timing and forecasts on recorded nights.

use std::path::Path;

use crate::harness::Project;

pub fn edge_lists_of_other_schedulers_have_critical_paths(shared: &Path) {
    let history = shared.join("history");
    for name in ["simulated", "eht_imaging", "pycbc_inference"] {
        let project = Project::new("");
        project.copy(&history.join(name), "");
        assert!(
            !project.run("deadlines --format json").passes().json()["critical_paths"].as_object().unwrap().is_empty()
        );
    }
}

pub fn the_blend_beats_plain_monte_carlo(shared: &Path) {
    let history = shared.join("history");
    let plain = [
        ("simulated", 0.94, 0.652, 0.039),
        ("eht_imaging", 0.842, 0.333, 0.104),
        ("pycbc_inference", 0.738, 0.214, 0.195),
    ];
    for (name, accuracy, f1, brier) in plain {
        let project = Project::new("");
        project.copy(&history.join(name), "");
        let answer = project.json("backtest --nights 60 --at 01:30,03:00");
        let score = |key: &str| answer["methods"][0][key].as_f64().unwrap();
        assert_eq!(answer["methods"][0]["name"], "blend");
        assert!(
            score("accuracy") >= accuracy && score("f1") >= f1 && score("brier") <= 0.95 * brier,
            "{name}: {answer:#}"
        );
    }
}
