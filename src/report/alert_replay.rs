//! What `watch` would have said on past nights.

use schemars::JsonSchema;
use serde::Serialize;

use super::markup::percent;
use crate::forecast::alert_replay::ReplayedNight;
use crate::model::{Length, count};
use crate::timing::statistics::median;

#[derive(Serialize, JsonSchema)]
pub struct AlertReplayJson {
    /// The nights on which every deadline held. The next field says how many of them had no message.
    good_nights: usize,
    quiet_good_nights: usize,
    /// The messages for each cause, on the other nights. A night that is slow as a whole has one cause.
    messages_per_cause: Option<f64>,
    /// The median, over the nights with a missed deadline, of the longest warning that one of those got.
    first_warning_minutes: Option<i64>,
    /// The median over the missed deadlines that got a warning.
    warning_minutes: Option<i64>,
    missed_deadlines: usize,
    warned_deadlines: usize,
    nights: Vec<NightJson>,
}

#[derive(Serialize, JsonSchema)]
struct NightJson {
    date: String,
    messages: usize,
    true_causes: usize,
}

impl AlertReplayJson {
    pub fn of(nights: &[ReplayedNight]) -> Self {
        let (good, bad): (Vec<_>, Vec<_>) = nights.iter().partition(|night| night.true_causes == 0);
        let (messages, causes) = bad
            .iter()
            .fold((0, 0), |(messages, causes), night| (messages + night.messages, causes + night.true_causes));
        let warnings = || bad.iter().flat_map(|night| night.warnings.iter().copied());
        Self {
            good_nights: good.len(),
            quiet_good_nights: good.iter().filter(|night| night.messages == 0).count(),
            messages_per_cause: (causes > 0).then(|| (100.0 * messages as f64 / causes as f64).round() / 100.0),
            first_warning_minutes: median(bad.iter().filter_map(|night| night.warnings.iter().copied().max()))
                .map(|seconds| seconds / 60),
            warning_minutes: median(warnings().filter(|seconds| *seconds > 0)).map(|seconds| seconds / 60),
            missed_deadlines: warnings().count(),
            warned_deadlines: warnings().filter(|seconds| *seconds > 0).count(),
            nights: nights
                .iter()
                .map(|night| NightJson {
                    date: night.day.to_string(),
                    messages: night.messages,
                    true_causes: night.true_causes,
                })
                .collect(),
        }
    }

    pub fn human(&self) -> String {
        let length = |minutes: Option<i64>| minutes.map_or("-".into(), |minutes| Length(minutes * 60).to_string());
        let quiet = match self.good_nights {
            0 => "-".into(),
            nights => format!(
                "{} of {nights} ({})",
                self.quiet_good_nights,
                percent(self.quiet_good_nights as f64 / nights as f64)
            ),
        };
        let rows = [
            ("Silent on nights when every deadline held", quiet),
            ("Messages for each true cause", self.messages_per_cause.map_or("-".into(), |number| number.to_string())),
            ("Warning before a missed deadline, median", length(self.warning_minutes)),
            (
                "Missed deadlines that were named beforehand",
                format!("{} of {}", self.warned_deadlines, self.missed_deadlines),
            ),
            (
                "Most messages in one night",
                self.nights.iter().map(|night| night.messages).max().unwrap_or(0).to_string(),
            ),
        ];
        format!(
            "Replayed {}.\n\n{}",
            count(self.nights.len(), "night"),
            super::table(&rows.map(|(title, figure)| vec![title.into(), figure]))
        )
    }
}
