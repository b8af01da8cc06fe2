//! A forecast, and a backtest's scores.

use serde_json::{Value, json};

use super::{header, table};
use crate::forecast::backtest::{Case, METHODS, Scores};
use crate::forecast::{Forecast, Outlook};
use crate::model::{Length, count, join};
use crate::timing::Timing;

/// Tasks with no deadline are listed from this chance on.
const WORTH_LISTING: f64 = 0.5;
const MAX_LISTED: usize = 20;

fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

pub fn percent(chance: f64) -> String {
    format!("{:.0}%", chance * 100.0)
}

pub fn to_json(forecast: &Forecast<'_>) -> Value {
    let (timing, scene) = (forecast.timing, &forecast.scene);
    let task = |outlook: &Outlook| {
        json!({
            "id": timing.graph.name(outlook.task),
            "state": scene.progress[outlook.task].as_str(),
            "deadline": outlook.deadline.map(|time| timing.rfc3339(time)),
            "p_late": rounded(outlook.chances.blend),
            "expected_finish": timing.rfc3339(outlook.expected),
            "causes": timing.graph.names(&outlook.causes),
            "range": outlook.range.map(|time| timing.rfc3339(time)),
            "late_after": timing.rfc3339(outlook.late_after),
        })
    };
    json!({
        "now": timing.rfc3339(scene.now),
        "date": scene.usual.day,
        "tasks": forecast.outlooks.iter().map(task).collect::<Value>(),
        "nights": forecast.nights,
        "thin_history": forecast.is_thin(),
        "pace": forecast.pace,
        "network_weight": rounded(forecast.network_weight),
    })
}

pub fn thin_history(forecast: &Forecast<'_>) -> Option<String> {
    forecast.is_thin().then(|| {
        format!("The history has {}, too few to trust these chances.", count(forecast.nights, "earlier night"))
    })
}

pub fn human(forecast: &Forecast<'_>, lists_all: bool) -> String {
    let (timing, scene) = (forecast.timing, &forecast.scene);
    let clock = |instant| timing.clock(scene.usual.day, instant).to_string();
    let rows = |line: &str, outlooks: &[&Outlook]| {
        let row = |own: &&Outlook| {
            let range = if own.range[0] == own.range[1] { String::new() } else { own.range.map(clock).join("–") };
            let causes = if own.by_pace && !own.causes.is_empty() {
                "no single one".into()
            } else {
                join(timing.graph.names(&own.causes), ", ")
            };
            vec![
                timing.graph.name(own.task).into(),
                scene.progress[own.task].as_str().into(),
                clock(own.late_after),
                clock(own.expected),
                range,
                percent(own.chances.blend),
                causes,
            ]
        };
        table(
            &std::iter::once(header(&["task", "state", line, "expected", "80% range", "late", "cause"]))
                .chain(outlooks.iter().map(row))
                .collect::<Vec<_>>(),
        )
    };
    let mut outlooks: Vec<&Outlook> = forecast.outlooks.iter().collect();
    outlooks.sort_by(|a, b| b.chances.blend.total_cmp(&a.chances.blend).then(a.late_after.cmp(&b.late_after)));
    let is_open = |outlook: &Outlook| scene.progress[outlook.task].end().is_none();
    let done = outlooks.iter().filter(|own| !is_open(own)).count();
    let (due, mut others): (Vec<&Outlook>, Vec<&Outlook>) =
        outlooks.into_iter().partition(|own| own.deadline.is_some());
    let pace =
        if forecast.pace == 1.0 { String::new() } else { format!(", in {:.2} times their usual time", forecast.pace) };
    let mut text = format!(
        "{} at {} ({}): {done} of {} finished{pace}.\n",
        scene.usual.day.strftime("%A %F"),
        clock(scene.now),
        timing.project.calendar.zone_name(),
        count(forecast.outlooks.len(), "task")
    );
    if !due.is_empty() {
        text += &format!("\n{}", rows("deadline", &due));
    }
    others.retain(|own| lists_all || is_open(own) && own.chances.blend > WORTH_LISTING);
    let shown = if lists_all { others.len() } else { others.len().min(MAX_LISTED) };
    text += &match (others.len(), lists_all) {
        (0, _) => "\nNo task without a deadline is likely to be late; `--all` lists them.\n".to_owned(),
        (_, true) => format!("\nWithout a deadline:\n{}", rows("late after", &others)),
        (all, false) => format!(
            "\nWithout a deadline, and likely to be late ({shown} of {all}):\n{}",
            rows("late after", &others[..shown])
        ),
    };
    text + &thin_history(forecast).map_or(String::new(), |note| format!("\n{note}\n"))
}

pub fn backtest_json(cases: &[Case], nights: usize, timing: &Timing<'_>, with_cases: bool) -> Value {
    let method = |(name, method)| {
        let scores = Scores::of(cases, method);
        let bins = scores.calibration.iter().map(|bin| {
            json!({
                "from": bin.range[0],
                "to": bin.range[1],
                "forecasts": bin.forecasts,
                "mean_p_late": rounded(bin.mean_chance),
                "share_late": rounded(bin.share_late),
            })
        });
        json!({
            "name": name,
            "accuracy": rounded(scores.accuracy),
            "precision": scores.precision.map(rounded),
            "recall": scores.recall.map(rounded),
            "f1": rounded(scores.f1),
            "brier": rounded(scores.brier),
            "warning_minutes": scores.warning_seconds.map(|seconds| seconds / 60),
            "calibration": bins.collect::<Value>(),
        })
    };
    let case = |case: &Case| {
        json!({
            "id": timing.graph.name(case.task),
            "now": timing.rfc3339(case.now),
            "p_late": rounded(case.chances.blend),
            "late": case.was_late,
        })
    };
    let mut result = json!({
        "nights": nights,
        "forecasts": cases.len(),
        "late": cases.iter().filter(|case| case.was_late).count(),
        "methods": METHODS.map(method),
    });
    if with_cases {
        result["cases"] = cases.iter().map(case).collect();
    }
    result
}

pub fn backtest(cases: &[Case], nights: usize) -> String {
    let scores = METHODS.map(|(name, method)| (name, Scores::of(cases, method)));
    let number = |number: Option<f64>| number.map_or("-".into(), |number| format!("{number:.3}"));
    let row = |(name, own): &(&str, Scores)| {
        let numbers = [Some(own.accuracy), own.precision, own.recall, Some(own.f1), Some(own.brier)].map(number);
        [name.to_string()]
            .into_iter()
            .chain(numbers)
            .chain([own.warning_seconds.map_or("-".into(), |seconds| Length(seconds).to_string())])
            .collect()
    };
    let methods: Vec<Vec<String>> =
        std::iter::once(header(&["method", "accuracy", "precision", "recall", "F1", "Brier", "warning"]))
            .chain(scores.iter().map(row))
            .collect();
    let bins = scores[0].1.calibration.iter().map(|bin| {
        vec![
            bin.range.map(percent).join(" to "),
            bin.forecasts.to_string(),
            percent(bin.mean_chance),
            percent(bin.share_late),
        ]
    });
    let bins: Vec<Vec<String>> =
        std::iter::once(header(&["chance given", "forecasts", "on average", "were late"])).chain(bins).collect();
    let late = cases.iter().filter(|case| case.was_late).count();
    format!(
        "{} over {}; {late} turned out late.\n\n{}\nA lower Brier score is better. Calibration of the blend:\n{}",
        count(cases.len(), "forecast"),
        count(nights, "night"),
        table(&methods),
        table(&bins)
    )
}
