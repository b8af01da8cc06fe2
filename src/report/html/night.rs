//! The night and the deadlines' records, as the page's data. Times are minutes on the run day's wall clock.

use serde_json::{Value, json};

use crate::forecast::{Forecast, Outlook};
use crate::graph::Node;
use crate::history::Instant;
use crate::model::Length;
use crate::report::forecast::thin_history;
use crate::timing::Timing;
use crate::timing::bottlenecks::{Layout, low_windows};
use crate::timing::record::{Finish, Record};

pub fn night(timing: &Timing<'_>, (layout, title): &(Layout, String), forecast: Option<&Forecast<'_>>) -> Value {
    let (night, usual) = (&layout.night, timing.usual_night(layout.night.day));
    let clock = |instant: Instant| timing.clock(night.day, instant).0;
    let latest = timing.work_back(&usual, &timing.deadlines(&usual));
    let bar = |node: Node| {
        let latest = latest[node].filter(|_| !night.arrives[node]);
        night.due[node].then(|| {
            json!({
                "start": clock(if night.arrives[node] { night.finish[node] } else { night.start(node) }),
                "end": clock(night.finish[node]),
                "gate": night.gate[node],
                "takes": Length(usual.duration[node]).to_string(), "guess": timing.usual[node].guess,
                "latestStart": latest.map(|latest| clock(latest.finish - usual.duration[node])),
            })
        })
    };
    let mut bars: Vec<Option<Value>> = (0..night.due.len()).map(bar).collect();
    for Outlook { task, range, chances, causes, .. } in forecast.iter().flat_map(|forecast| &forecast.outlooks) {
        let state = forecast.map(|forecast| forecast.scene.progress[*task].as_str());
        bars[*task].iter_mut().for_each(|bar| {
            bar["forecast"] =
                json!({ "state": state, "range": range.map(clock), "late": chances.blend, "causes": causes })
        });
    }
    let profile = layout.profile();
    let windows = low_windows(&profile).into_iter().map(|time| json!([clock(time.start), clock(time.end)]));
    json!({
        "title": title,
        "hasHistory": timing.has_history(),
        "bars": bars,
        "now": forecast.map(|forecast| clock(forecast.scene.now)),
        "caution": forecast.and_then(thin_history),
        "profile": profile.iter().map(|(minute, running)| json!([clock(*minute), running])).collect::<Value>(),
        "windows": windows.collect::<Value>(),
    })
}

pub fn deadlines(timing: &Timing<'_>) -> Value {
    let finish = |Finish { day, end, blame }: &Finish| {
        let end = end.map(|end| timing.clock(*day, end).0);
        json!({ "day": day, "end": end, "blame": blame })
    };
    timing
        .records()
        .iter()
        .map(|Record { task, finishes, .. }| {
            json!({
                "node": task,
                "finishes": finishes.iter().map(finish).collect::<Value>(),
            })
        })
        .collect()
}
