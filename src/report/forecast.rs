//! A forecast, and a backtest's scores.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::markup::percent;
use super::{header, hours, table};
use crate::forecast::backtest::{Case, METHODS, Scores};
use crate::forecast::{Cause, Forecast, Hold, Outlook, Progress};
use crate::graph::{Graph, Node};
use crate::history::History;
use crate::model::{Length, count, join};
use crate::timing::Timing;

/// Tasks with no deadline are listed from this chance on.
const WORTH_LISTING: f64 = 0.5;
const MAX_LISTED: usize = 20;

fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

#[derive(Serialize, JsonSchema)]
pub struct ForecastJson {
    now: String,
    date: String,
    tasks: Vec<OutlookJson>,
    /// How many earlier nights the forecast is made from.
    nights: usize,
    thin_history: bool,
    /// How long tonight's runs take against the usual, as a factor.
    pace: f64,
    network_weight: f64,
    /// Of the draws, those from the pooled model, which is all of them.
    pooled_share: f64,
    /// For each hourly task with a deadline, the newest hour and the earlier ones that have not ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hours: Vec<hours::HourJson>,
}

#[derive(Serialize, JsonSchema)]
struct OutlookJson {
    id: &'static str,
    state: &'static str,
    deadline: Option<String>,
    p_late: f64,
    expected_finish: String,
    causes: Vec<String>,
    /// The task that someone must repair or unpause first. The times and the chance assume that they do so soon.
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked_by: Option<&'static str>,
    /// The task finishes between these times on four nights in five.
    range: [String; 2],
    late_after: String,
}

pub fn to_json(forecast: &Forecast<'_>) -> ForecastJson {
    let timing = forecast.timing;
    let tonight = &forecast.tonight;
    let task = |outlook: &Outlook| OutlookJson {
        id: timing.graph.name(outlook.task),
        state: tonight.progress[outlook.task].as_str(),
        deadline: outlook.deadline.map(|time| timing.rfc3339(time)),
        p_late: rounded(outlook.chances.blend),
        expected_finish: timing.rfc3339(outlook.expected),
        causes: timing.graph.names(if let Cause::Pace(Some(node)) = &outlook.cause {
            std::slice::from_ref(node)
        } else {
            outlook.cause.nodes()
        }),
        blocked_by: outlook.stopped_by.map(|node| timing.graph.name(node)),
        range: outlook.range.map(|time| timing.rfc3339(time)),
        late_after: timing.rfc3339(outlook.late_after),
    };
    ForecastJson {
        now: timing.rfc3339(tonight.now),
        date: tonight.usual.day.to_string(),
        tasks: forecast.outlooks.iter().map(task).collect(),
        nights: forecast.nights,
        thin_history: forecast.is_thin(),
        pace: forecast.pace,
        network_weight: rounded(forecast.network_weight),
        pooled_share: 1.0,
        hours: hours::forecast_json(timing, tonight.now),
    }
}

pub fn cause_words(cause: &Cause, graph: &Graph) -> String {
    match cause {
        Cause::Nodes(nodes) => join(graph.names(nodes), ", "),
        Cause::Pace(_) => "no single one".into(),
        Cause::Deadline => "a deadline that a usual night misses".into(),
    }
}

pub fn stale_history(forecast: &Forecast<'_>, history: &History) -> Option<String> {
    let since = history.last_row().map_or("at all".into(), |last| format!("since {}", forecast.timing.rfc3339(last)));
    let remedy = "run `sqldag history import`, or give `--now` or `--airflow`";
    forecast
        .has_gone_quiet(history.last_row())
        .then(|| format!("the history has no row {since}, so tasks may look later than they are: {remedy}"))
}

/// A sentence for each task at which the night stands still.
fn blockages(forecast: &Forecast<'_>) -> Vec<String> {
    let mut blocked: BTreeMap<Node, usize> = BTreeMap::new();
    for node in forecast.outlooks.iter().filter_map(|outlook| outlook.stopped_by) {
        *blocked.entry(node).or_default() += 1;
    }
    let sentence = |(node, tasks): (Node, usize)| {
        let state = match forecast.tonight.hold_of(node) {
            Some(Hold::FailedRun(_, day)) => format!("stands failed on {day}"),
            Some(Hold::Paused) => "is in a DAG that is paused".into(),
            Some(Hold::Stranded(_)) => "has been given up after a failure before it".into(),
            None => "has failed with no retry left".into(),
        };
        format!(
            "{} {state}, which holds up {}. The forecast assumes that someone sees to it soon.",
            forecast.timing.graph.name(node),
            count(tasks, "task")
        )
    };
    blocked.into_iter().map(sentence).collect()
}

/// Returns a task's state in the words that people are shown.
pub fn state_of(outlook: &Outlook, forecast: &Forecast<'_>) -> &'static str {
    match forecast.tonight.progress[outlook.task] {
        Progress::Waiting if outlook.stopped_by.is_some() => "blocked",
        progress => progress.as_str(),
    }
}

/// Why a forecast may be wrong, in whole sentences.
pub fn cautions(forecast: &Forecast<'_>, history: &History) -> Vec<String> {
    stale_history(forecast, history)
        .map(|caution| format!("Caution: {caution}."))
        .into_iter()
        .chain(blockages(forecast))
        .chain(thin_history(forecast))
        .collect()
}

pub fn thin_history(forecast: &Forecast<'_>) -> Option<String> {
    forecast.is_thin().then(|| {
        format!("The history has {}, too few to trust these chances.", count(forecast.nights, "earlier night"))
    })
}

pub fn human(forecast: &Forecast<'_>, lists_all: bool) -> String {
    let timing = forecast.timing;
    let tonight = &forecast.tonight;
    let clock = |instant| timing.clock(tonight.usual.day, instant).to_string();
    let rows = |line: &str, outlooks: &[&Outlook]| {
        let row = |outlook: &&Outlook| {
            let range =
                if outlook.range[0] == outlook.range[1] { String::new() } else { outlook.range.map(clock).join("–") };
            let causes = cause_words(&outlook.cause, timing.graph);
            vec![
                timing.graph.name(outlook.task).into(),
                state_of(outlook, forecast).into(),
                clock(outlook.late_after),
                clock(outlook.expected),
                range,
                percent(outlook.chances.blend),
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
    let is_open = |outlook: &Outlook| tonight.progress[outlook.task].end().is_none();
    let done = outlooks.iter().filter(|outlook| !is_open(outlook)).count();
    let (due, mut others): (Vec<&Outlook>, Vec<&Outlook>) =
        outlooks.into_iter().partition(|outlook| outlook.deadline.is_some());
    let pace =
        if forecast.pace == 1.0 { String::new() } else { format!(", in {:.2} times their usual time", forecast.pace) };
    let mut text = format!(
        "{} at {} ({}): {done} of {} finished{pace}.\n",
        tonight.usual.day.strftime("%A %F"),
        clock(tonight.now),
        timing.project.calendar.zone_name(),
        count(forecast.outlooks.len(), "task")
    );
    text.extend(blockages(forecast).into_iter().map(|sentence| format!("\n{sentence}\n")));
    if !due.is_empty() {
        text += &format!("\n{}", rows("deadline", &due));
    }
    text += &hours::forecast(timing, tonight.now);
    others.retain(|outlook| lists_all || is_open(outlook) && outlook.chances.blend > WORTH_LISTING);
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

#[derive(Serialize, JsonSchema)]
pub struct BacktestJson {
    nights: usize,
    forecasts: usize,
    late: usize,
    methods: Vec<MethodJson>,
    /// Each single forecast, if `--cases` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    cases: Option<Vec<CaseJson>>,
}

#[derive(Serialize, JsonSchema)]
struct MethodJson {
    name: &'static str,
    accuracy: f64,
    precision: Option<f64>,
    recall: Option<f64>,
    f1: f64,
    brier: f64,
    brier_range: [f64; 2],
    warning_minutes: Option<i64>,
    calibration: Vec<BinJson>,
}

#[derive(Serialize, JsonSchema)]
struct BinJson {
    from: f64,
    to: f64,
    forecasts: usize,
    mean_p_late: f64,
    share_late: f64,
    /// The share lies in this range nine times in ten, when the nights are drawn afresh.
    share_late_range: [f64; 2],
}

#[derive(Serialize, JsonSchema)]
struct CaseJson {
    id: &'static str,
    now: String,
    p_late: f64,
    late: bool,
}

pub fn backtest_json(cases: &[Case], nights: usize, timing: &Timing<'_>, with_cases: bool) -> BacktestJson {
    let method = |(name, method)| {
        let scores = Scores::of(cases, method);
        let bins = scores.calibration.iter().map(|bin| BinJson {
            from: bin.range[0],
            to: bin.range[1],
            forecasts: bin.forecasts,
            mean_p_late: rounded(bin.mean_chance),
            share_late: rounded(bin.share_late),
            share_late_range: bin.share_late_range.map(rounded),
        });
        MethodJson {
            name,
            accuracy: rounded(scores.accuracy),
            precision: scores.precision.map(rounded),
            recall: scores.recall.map(rounded),
            f1: rounded(scores.f1),
            brier: rounded(scores.brier),
            brier_range: scores.brier_range.map(rounded),
            warning_minutes: scores.warning_seconds.map(|seconds| seconds / 60),
            calibration: bins.collect(),
        }
    };
    let case = |case: &Case| CaseJson {
        id: timing.graph.name(case.task),
        now: timing.rfc3339(case.now),
        p_late: rounded(case.chances.blend),
        late: case.was_late,
    };
    BacktestJson {
        nights,
        forecasts: cases.len(),
        late: cases.iter().filter(|case| case.was_late).count(),
        methods: METHODS.map(method).into(),
        cases: with_cases.then(|| cases.iter().map(case).collect()),
    }
}

pub fn backtest(cases: &[Case], nights: usize) -> String {
    let scores = METHODS.map(|(name, method)| (name, Scores::of(cases, method)));
    let number = |number: Option<f64>| number.map_or("-".into(), |number| format!("{number:.3}"));
    let row = |(name, score): &(&str, Scores)| {
        let numbers =
            [Some(score.accuracy), score.precision, score.recall, Some(score.f1), Some(score.brier)].map(number);
        [name.to_string()]
            .into_iter()
            .chain(numbers)
            .chain([score.warning_seconds.map_or("-".into(), |seconds| Length(seconds).to_string())])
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
            bin.share_late_range.map(percent).join(" to "),
        ]
    });
    let bins: Vec<Vec<String>> =
        std::iter::once(header(&["chance given", "forecasts", "on average", "were late", "90% interval"]))
            .chain(bins)
            .collect();
    let late = cases.iter().filter(|case| case.was_late).count();
    format!(
        "{} over {}; {late} turned out late.\n\n{}\nA lower Brier score is better. With the nights drawn afresh, the blend's is {} nine times in ten.\n\nCalibration of the blend:\n{}",
        count(cases.len(), "forecast"),
        count(nights, "night"),
        table(&methods),
        scores[0].1.brier_range.map(|brier| format!("{brier:.3}")).join(" to "),
        table(&bins)
    )
}
