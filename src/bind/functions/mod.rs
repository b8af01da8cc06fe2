//! The engines' built-in functions. The catalogue is data: `spark.txt` and `hive.txt`.

mod signature;

use std::sync::{LazyLock, OnceLock};

use crate::model::{Dialect, HashMap, Name, Version};
pub use signature::{Accepts, Formula, Parameter, Signature};

#[derive(Clone)]
pub struct Function {
    /// For an alias, the name of the function that it stands for.
    pub name: &'static str,
    pub kind: FunctionKind,
    pub since: Version,
    raw: Vec<(Version, &'static str)>,
    /// The signatures are parsed on first use, since a run needs few of them.
    signatures: OnceLock<Vec<Signature>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Scalar,
    Aggregate,
    Window,
    Generator,
}

type Catalogue = HashMap<Name, Function>;

static SPARK: LazyLock<Catalogue> = LazyLock::new(|| read(include_str!("spark.txt")));
static HIVE: LazyLock<Catalogue> = LazyLock::new(|| read(include_str!("hive.txt")));

pub fn catalogue(dialect: Dialect) -> &'static Catalogue {
    if dialect == Dialect::Spark { &SPARK } else { &HIVE }
}

pub fn names(dialect: Dialect) -> impl Iterator<Item = Name> {
    catalogue(dialect).keys().copied()
}

/// Returns `None` for a function that is not built in.
pub fn kind_of(dialect: Dialect, name: &str) -> Option<FunctionKind> {
    catalogue(dialect).get(&Name::from(name)).map(|function| function.kind)
}

impl Function {
    pub fn signatures(&self) -> &[Signature] {
        self.signatures.get_or_init(|| self.raw.iter().map(|(since, text)| Signature::read(*since, text)).collect())
    }
}

fn read(text: &'static str) -> Catalogue {
    let mut functions = Catalogue::default();
    let mut aliases = Vec::new();
    for mut line in text.lines().filter(|line| !line.starts_with('#')) {
        let [name, since, kind] = [(); 3].map(|()| {
            let (word, rest) = line.split_once(' ').expect("a line of the catalogue has four columns");
            line = rest.trim_start();
            word
        });
        let since = since.parse().expect("the second column is a version");
        let kind = match kind {
            "scalar" => FunctionKind::Scalar,
            "aggregate" => FunctionKind::Aggregate,
            "window" => FunctionKind::Window,
            "generator" => FunctionKind::Generator,
            _ => {
                aliases.push((name, since, line));
                continue;
            }
        };
        let new = || Function { name, kind, since, raw: Vec::new(), signatures: OnceLock::new() };
        functions.entry(Name::from(name)).or_insert_with(new).raw.push((since, line));
    }
    for (alias, since, name) in aliases {
        functions.insert(Name::from(alias), Function { since, ..functions[&Name::from(name)].clone() });
    }
    functions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_can_be_read() {
        for (name, function) in SPARK.iter().chain(HIVE.iter()) {
            assert!(function.signatures().iter().any(|signature| signature.since <= function.since), "{name}");
        }
    }
}
