//! Random filters against brute force over a calendar: a proof may be loose, but never wrong.

use jiff::ToSpan;
use jiff::civil::{Date, date};

use crate::harness::{Project, items, text};

type Bound = (String, Box<dyn Fn(Date) -> Date>);
type Filter = (String, Box<dyn Fn(Date, Date) -> bool>);

fn bound(random: &mut fastrand::Rng, depth: u32) -> Bound {
    if depth == 0 {
        return if random.u8(..4) == 0 {
            ("'${run_date}'".into(), Box::new(|run| run))
        } else {
            ("'${ds}'".into(), Box::new(|run| run - 1.day()))
        };
    }
    let (sql, inner) = bound(random, depth - 1);
    let number = random.i32(0..4);
    match random.u8(..6) {
        0 => (format!("date_sub({sql}, {number})"), Box::new(move |run| inner(run) - number.days())),
        1 => (format!("date_add({sql}, {})", number - 2), Box::new(move |run| inner(run) + (number - 2).days())),
        2 => (format!("add_months({sql}, -{number})"), Box::new(move |run| inner(run) - number.months())),
        3 => (format!("trunc({sql}, 'MM')"), Box::new(move |run| inner(run).first_of_month())),
        4 => (format!("last_day({sql})"), Box::new(move |run| inner(run).last_of_month())),
        _ => (format!("to_date({sql}) - INTERVAL {number} DAYS"), Box::new(move |run| inner(run) - number.days())),
    }
}

fn filter(random: &mut fastrand::Rng, depth: u32) -> Filter {
    if depth == 0 {
        let nesting = random.u32(..3);
        let (sql, bound) = bound(random, nesting);
        type Test = fn(&Date, &Date) -> bool;
        let tests: [(&str, Test); 6] =
            [("=", Date::eq), ("<", Date::lt), ("<=", Date::le), (">", Date::gt), (">=", Date::ge), ("<>", Date::ne)];
        let (sign, test) = tests[random.usize(..6)];
        return (format!("dt {sign} {sql}"), Box::new(move |run, partition| test(&partition, &bound(run))));
    }
    let (left, first) = filter(random, depth - 1);
    let (right, second) = filter(random, 0);
    match random.u8(..4) {
        0 => (format!("({left} OR {right})"), Box::new(move |run, day| first(run, day) || second(run, day))),
        1 => (format!("NOT ({left})"), Box::new(move |run, day| !first(run, day))),
        _ => (format!("({left} AND {right})"), Box::new(move |run, day| first(run, day) && second(run, day))),
    }
}

#[test]
fn every_partition_that_a_filter_takes_lies_within_the_edge() {
    let mut random = fastrand::Rng::with_seed(1);
    let project = Project::new("-- file: daily/w.sql\nINSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT 1");
    let filters: Vec<Filter> = (0..150).map(|index| filter(&mut random, index % 3)).collect();
    for (index, (sql, _)) in filters.iter().enumerate() {
        project.write(&format!("daily/r{index}.sql"), format!("INSERT INTO o.r{index} SELECT 1 FROM d.t WHERE {sql}"));
    }
    let graph = project.json("graph");
    let mut weakened = 0;
    for (index, (sql, takes)) in filters.iter().enumerate() {
        let edge = items(&graph["edges"])
            .iter()
            .find(|edge| text(&edge["to"]) == format!("daily.r{index}") && edge["from"] == "daily.w")
            .expect(sql);
        let allowed = edge["days"][0].as_i64().unwrap()..=edge["days"][1].as_i64().unwrap_or(i64::MAX);
        weakened += usize::from(edge["kind"] == "earlier-run");
        for run in date(2027, 12, 1).series(1.day()).take(125) {
            for back in (0..200).filter(|back| takes(run, run - (back + 1).days())) {
                assert!(allowed.contains(&back), "{sql} on {run} reads {back} days back, outside {allowed:?}");
            }
        }
    }
    assert!(weakened > 20, "only {weakened} edges were weakened");
}
