//! A coordinator says when its workflow runs, with which values, and for which data it waits.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::expression::{Clock, Values};
use super::xml::{self, below, first_text};
use crate::compare::firing::without_quartz_spellings;
use crate::compare::properties::{self, Properties, Shared};
use crate::compare::{Firing, placeholder};
use crate::model::{Cron, Grain, Result, join};
use crate::script::{Awaited, Wait, folder_of};
use crate::sql::DATED;

pub struct Coordinator {
    pub path: String,
    pub workflow: String,
    pub properties: Properties,
    pub firing: Firing,
    pub waits: Vec<Wait>,
    pub undecided: Vec<String>,
}

pub fn read(shared: &Shared<'_>, path: &str) -> Result<Option<Coordinator>> {
    let project = shared.project;
    let file = properties::file(shared.project, path)?;
    if !file.text.contains("coordinator-app") {
        return Ok(None);
    }
    let document = xml::parse(&file)?;
    let root = document.root_element();
    let mut properties: Properties = below(root, "parameters").flat_map(xml::raw_properties).collect();
    properties.extend(shared.in_folder(folder_of(path))?);
    let plain = Values::new(&properties, None);
    let attribute = |name: &str| placeholder::shown(&plain.filled(root.attribute(name).unwrap_or_default()));
    let mut undecided = Vec::new();
    let start = start_of(&attribute("start"));
    if start.is_none() {
        undecided.push("its start is not known, and is taken to be at midnight".into());
    }
    let zone = &project.calendar.zone;
    let midnight = || {
        jiff::civil::date(2024, 1, 1).to_zoned_datetime(zone.clone()).map_or(Timestamp::UNIX_EPOCH, |it| it.timestamp())
    };
    let start = start.unwrap_or_else(midnight).to_zoned_datetime(zone.clone());
    let cron = cron_of(&attribute("frequency"), &start).unwrap_or_else(|| {
        undecided
            .push(format!("no task can follow the frequency `{}`, and it would now run daily", attribute("frequency")));
        format!("{} {} * * *", start.minute(), start.hour())
    });
    let firing = Firing {
        zone: Some(attribute("timezone")).filter(|name| TimeZone::get(name).is_ok()),
        end: attribute("end").get(..10).and_then(|day| day.parse().ok()),
        ..Firing::of_cron(&cron, &mut undecided)
    };
    let values = Values::new(&properties, firing.cron.as_ref().map(|cron| clock(cron, &start)));
    let Some(action) = below(root, "workflow").next() else { return Ok(None) };
    let given = xml::configuration(action, &values);
    if changes_its_clocks(zone) && given.values().any(|value| placeholder::has_any(value)) {
        undecided
            .push("its dates are in UTC, and are taken at a fixed distance from a zone that has summer time".into());
    }
    let mut waits = Vec::new();
    for input in below(root, "data-in") {
        let dataset = below(root, "dataset").find(|dataset| dataset.attribute("name") == input.attribute("dataset"));
        let target = match dataset.and_then(|dataset| first_text(dataset, "uri-template")) {
            Some(template) => Awaited::Files(pattern_of(&template, &values)),
            None => Awaited::Other(input.attribute("dataset").unwrap_or_default().to_owned()),
        };
        waits.push(Wait { target, day: None, place: xml::place(&file, input) });
    }
    let raw = first_text(action, "app-path").unwrap_or_default();
    let workflow = xml::application(project, &values.filled(&raw), "workflow.xml", folder_of(path));
    properties.extend(given);
    Ok(workflow.map(|workflow| Coordinator { path: path.into(), workflow, properties, firing, waits, undecided }))
}

/// Reads a start such as `2026-03-01T03:00Z` or `2026-03-01T11:00+0800`.
fn start_of(raw: &str) -> Option<Timestamp> {
    let in_utc = || DateTime::strptime("%Y-%m-%dT%H:%MZ", raw).ok()?.to_zoned_datetime(TimeZone::UTC).ok();
    in_utc().map(|time| time.timestamp()).or_else(|| Timestamp::strptime("%Y-%m-%dT%H:%M%z", raw).ok())
}

fn changes_its_clocks(zone: &TimeZone) -> bool {
    "2040-01-01T00:00Z".parse().is_ok_and(|time| zone.following(time).next().is_some())
}

fn clock(cron: &Cron, start: &ZonedDateTime) -> Clock {
    let grain = if cron.hours.len() > 1 { Grain::Hour } else { Grain::Day };
    let local = if grain == Grain::Hour { i32::from(cron.minute) } else { cron.time().0 };
    let in_utc = local - start.offset().seconds() / 60;
    Clock { hours: in_utc.div_euclid(60) as i16, minute: in_utc.rem_euclid(60), grain, start: start.timestamp() }
}

/// Returns a cron expression for the frequency. Both it and `start` are in the project's zone.
fn cron_of(frequency: &str, start: &ZonedDateTime) -> Option<String> {
    let words: Vec<&str> = frequency.split_whitespace().collect();
    let (count, unit): (i32, &str) = match words[..] {
        [minutes] => (minutes.parse().ok()?, "minutes"),
        [count, unit] => (count.parse().ok()?, unit),
        [_, _, _, _, _] => return in_zone(&without_quartz_spellings(&words), start.offset().seconds()),
        _ => return None,
    };
    let minute = start.minute();
    let hour = i32::from(start.hour());
    let every = |step: i32, first: i32, end: i32| join((first % step..end).step_by(step as usize), ",");
    let minutes = match unit {
        "minutes" => count,
        "hours" => count.checked_mul(60)?,
        "days" => count.checked_mul(24 * 60)?,
        "endOfDays" if count == 1 => return Some("0 0 * * *".into()),
        "endOfMonths" if count == 1 => return Some("0 0 1 * *".into()),
        "months" if count > 0 && 12 % count == 0 => {
            let months = (1..=12).filter(|month| (month - i32::from(start.month())) % count == 0);
            let months = if count == 1 { "*".into() } else { join(months, ",") };
            return Some(format!("{minute} {hour} {} {months} *", start.day()));
        }
        _ => return None,
    };
    Some(match minutes {
        1..60 => format!("*/{minutes} * * * *"),
        60 => format!("{minute} * * * *"),
        120..=1440 if minutes % 60 == 0 && 1440 % minutes == 0 => {
            format!("{minute} {} * * *", every(minutes / 60, hour, 24))
        }
        10_080 => format!("{minute} {hour} * * {}", start.weekday().to_sunday_zero_offset()),
        _ => return None,
    })
}

/// Moves a cron expression from UTC to a zone that is `seconds` ahead. Returns `None` if its days would change too.
fn in_zone(text: &str, seconds: i32) -> Option<String> {
    let Some(cron) = text.parse::<Cron>().ok().filter(|_| seconds != 0) else { return Some(text.into()) };
    let times: Vec<i32> =
        cron.hours.iter().map(|hour| i32::from(*hour) * 60 + i32::from(cron.minute) + seconds / 60).collect();
    if !cron.has_every_day() && times.iter().any(|time| !(0..1440).contains(time)) {
        return None;
    }
    let hours: std::collections::BTreeSet<i32> = times.iter().map(|time| time.rem_euclid(1440) / 60).collect();
    let hours = if hours.len() == 24 { "*".into() } else { join(hours, ",") };
    Some(format!("{} {hours} {}", times[0].rem_euclid(60), join(text.split_whitespace().skip(2), " ")))
}

fn pattern_of(template: &str, values: &Values<'_>) -> String {
    let dated = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE"]
        .iter()
        .fold(template.to_owned(), |text, name| text.replace(&format!("${{{name}}}"), DATED));
    placeholder::replaced(&values.filled(&dated), |_| "*".into())
}
