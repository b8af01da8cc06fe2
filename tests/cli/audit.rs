//! Each fault is planted alone in a noisy history that is otherwise clean.

use crate::harness::{Project, items, text};
use crate::nights::write_history;

fn audit(fault: &str) -> Vec<String> {
    let project = Project::new(
        "-- file: daily/a.sql
        INSERT OVERWRITE TABLE a SELECT * FROM s.feed
        -- file: daily/b.sql
        INSERT OVERWRITE TABLE b SELECT * FROM a
        -- file: daily/other.sql
        INSERT OVERWRITE TABLE other SELECT 1",
    );
    let setting = match fault {
        "needless-not-before" => "not_before: '04:00'",
        "needless-depends-on" => "depends_on: [daily.other]",
        "tight-timeout" => "timeout: 10m",
        _ => "",
    };
    let sources = "sources: {s.feed: {ready_by: '01:00'}}";
    project.write("sqldag.yml", format!("{sources}\ntasks: {{daily.b: {{deadline: '07:00', {setting}}}}}"));
    let mut random = fastrand::Rng::with_seed(7);
    write_history(&project, 60, |night| {
        let feed = random.i64(45..60) + if fault == "often-late-source" && night % 5 == 0 { 90 } else { 0 };
        let a = feed + random.i64(25..35);
        let other = random.i64(100..200);
        let start = random.i64(0..3)
            + match fault {
                "needless-not-before" => 240,
                "slot-wait" => a + 25,
                "started-before-input" if night % 9 == 0 => a - 10,
                "needless-depends-on" | "hidden-dependency" => a.max(other),
                _ => a,
            };
        let end = start + random.i64(27..33) + if fault == "growing-duration" { night / 2 } else { 0 };
        vec![("s.feed", feed, feed), ("daily.a", feed, a), ("daily.other", 0, other), ("daily.b", start, end)]
    });
    let item = |item: &serde_json::Value| format!("{} {}", text(&item["kind"]), text(&item["task"]));
    items(&project.json("bottlenecks")["audit"]).iter().map(item).collect()
}

#[test]
fn a_clean_history_has_no_faults() {
    assert_eq!(audit(""), [""; 0]);
}

#[test]
fn each_planted_fault_is_found_alone() {
    for fault in [
        "needless-not-before",
        "slot-wait",
        "started-before-input",
        "needless-depends-on",
        "hidden-dependency",
        "growing-duration",
        "tight-timeout",
    ] {
        assert_eq!(audit(fault), [format!("{fault} daily.b")]);
    }
    assert_eq!(audit("often-late-source"), ["often-late-source s.feed"]);
}
