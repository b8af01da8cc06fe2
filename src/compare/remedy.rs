//! What to add to a schedule's own file, so that a reader waits for its writer.

use std::collections::BTreeSet;

use super::{Comparison, Gap, Scheduler, WrongDay};
use crate::model::join;

/// The step at the top level that is or holds a job.
fn top_level(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}

fn day_in_words(day: i32) -> String {
    match day {
        -1 => "`ds`".into(),
        ..-1 => format!("`ds` less {}", crate::model::count((-1 - day) as usize, "day")),
        _ => "a day after `ds`".into(),
    }
}

impl Comparison<'_> {
    pub fn remedy(&self, gap: &Gap) -> String {
        let writer = self.job(gap.writer);
        let reader = self.job(gap.reader);
        let schedule = &self.schedules[gap.reader.0];
        if let Some(place) = &gap.stale_wait {
            return format!("the wait at {place} is for an earlier run of {}: make it tonight's", writer.name);
        }
        let is_on_the_way = |job: usize| job == gap.reader.1 || self.orders[gap.reader.0].is_before(job, gap.reader.1);
        let leads_to_writer = |job: usize| {
            self.waits_of((gap.reader.0, job)).iter().any(|resolved| resolved.jobs.contains(&gap.writer))
                || gap.writer.0 == gap.reader.0
                    && (job == gap.writer.1 || self.orders[gap.reader.0].is_before(gap.writer.1, job))
        };
        if let Some(&(from, to)) =
            schedule.loose_edges.iter().find(|(from, to)| is_on_the_way(*to) && leads_to_writer(*from))
        {
            let from = &schedule.jobs[from].name;
            let to = &schedule.jobs[to].name;
            return format!(
                "in {}, change the `trigger_rule` of {to}, which lets it start without {from}",
                reader.defined_in
            );
        }
        if gap.writer.0 != gap.reader.0 {
            let is_airflow =
                [gap.writer.0, gap.reader.0].iter().all(|at| self.schedules[*at].scheduler == Scheduler::Airflow);
            return if is_airflow {
                format!("in {}, put this before {}: {}", reader.defined_in, reader.name, self.sensor_for(gap))
            } else {
                format!("make {} wait for {}, or join the two schedules", reader.name, writer.name)
            };
        }
        // Names are local to an embedded flow, so the edge joins the two at the level that they share.
        let mut levels = writer.name.split(':').zip(reader.name.split(':'));
        let (from, to) = levels.find(|(a, b)| a != b).unwrap_or((&writer.name, &reader.name));
        let all = |separator: &str| {
            let kept = self.orders[gap.reader.0].before[gap.reader.1].iter().copied();
            let missing = self
                .gaps_of(gap.reader)
                .iter()
                .filter(|other| other.writer.0 == gap.reader.0)
                .map(|other| other.writer.1);
            let names: BTreeSet<&str> = kept.chain(missing).map(|job| top_level(&schedule.jobs[job].name)).collect();
            join(names, separator)
        };
        let line = match schedule.scheduler {
            Scheduler::Airflow => format!("add `{from} >> {to}`, with the variables that hold these two tasks"),
            Scheduler::AzkabanJobs if to == reader.name => format!("write `dependencies={}`", all(",")),
            Scheduler::AzkabanJobs => format!("add `{from}` to the `dependencies` of {to}"),
            Scheduler::AzkabanFlow => format!("add `- {from}` under `dependsOn` of {to}"),
            Scheduler::Oozie => format!("move {to} after {from}, as with `<ok to=\"{to}\"/>` in {from}"),
            Scheduler::Dolphin => format!("make {from} an upstream task of {to}"),
            Scheduler::Csv => format!("write `{}` as the upstream of {to}", all(";")),
        };
        let first = if gap.is_reversed { format!("remove the way from {to} to {from}, and ") } else { String::new() };
        format!("{first}in {}, {line}", reader.defined_in)
    }

    fn sensor_for(&self, gap: &Gap) -> String {
        let (dag, task) = self.job(gap.writer).keys.last().cloned().unwrap_or_default();
        let [theirs, ours] = [gap.writer.0, gap.reader.0].map(|at| self.schedules[at].firing.logical_date);
        let run = match ours.zip(theirs).map(|(ours, theirs)| (ours - theirs) / 60) {
            Some(0) => String::new(),
            Some(minutes) => format!(", execution_delta=timedelta(minutes={minutes})"),
            None => ", execution_date_fn=…".into(),
        };
        let id = format!("wait_for_{task}");
        format!("`ExternalTaskSensor(task_id={id:?}, external_dag_id={dag:?}, external_task_id={task:?}{run})`")
    }

    /// Returns what is wrong with the sensor's day, and the remedy.
    pub fn about_day(&self, wrong: &WrongDay) -> (String, String) {
        let read = day_in_words(wrong.read_day);
        let awaited = day_in_words(wrong.awaited_day);
        let finding = format!(
            "{} reads {} up to {read}, and its sensor waits for {awaited}",
            self.job(wrong.reader).name,
            wrong.table
        );
        (finding, format!("at {}, wait for {read}", wrong.sensor))
    }
}
