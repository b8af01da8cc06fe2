//! Statements with their words shuffled must give findings, never a crash. SQLDAG_FUZZ_ROUNDS makes it run longer.

use crate::harness::Project;

const SEEDS: [&str; 2] = [include_str!("../real/statements.sql"), include_str!("../real/hard_queries.sql")];
const ODD_WORDS: [&str; 16] =
    ["(", ")", ",", ";", "'", "`", "\"", "/*", "--", "\n", "${ds}", "${", "，", "中", "99999999999999999999", "{{"];

#[test]
fn mutated_statements_never_crash() {
    let lines = SEEDS.iter().flat_map(|file| file.lines()).filter(|line| !line.starts_with("--") && !line.is_empty());
    let statements: Vec<Vec<&str>> =
        lines.map(|line| line.split_inclusive([' ', '(', ')', ',', '.']).collect()).collect();
    for round in 0..std::env::var("SQLDAG_FUZZ_ROUNDS").map_or(3, |rounds| rounds.parse().unwrap()) {
        let project = Project::new("");
        let mut random = fastrand::Rng::with_seed(round);
        for number in 0..1000 {
            let mut words = random.choice(&statements).unwrap().clone();
            for _ in 0..random.u8(1..4) {
                let other = random.choice(&statements).unwrap();
                let at = random.usize(..=words.len());
                let from = random.usize(..other.len());
                let taken = &other[from..random.usize(from..=other.len())];
                let put = [taken, &[], &[random.choice(ODD_WORDS).unwrap()]][random.usize(..3)].to_vec();
                words.splice(at..words.len().min(at + random.usize(..3)), put);
            }
            project.write(&format!("daily/{number}.sql"), words.concat());
        }
        project.run("check").exits(1).says("Checked ").never_says("panicked");
    }
}
