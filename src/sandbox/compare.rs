//! How two versions of a table differ. The engine does the work, and only totals and a few rows come back.
//!
//! The rows of both sides are put together and grouped by the key. A group with a row of each side is the same row, and has
//! changed if any other column differs. With no key, or one that some rows share, all columns are the key. That compares
//! the two as bags, in which a changed row counts as one removed and one added.

use super::Stop;
use super::session::{Cell, Sandbox, number};
use super::shape::Column;
use crate::model::{Dialect, Name, Type, join};
use crate::sql::{name_in_sql, text_in_sql};

const MAX_CELL_CHARACTERS: usize = 200;

/// Some rows, as they can stand after FROM.
pub struct Side<'a> {
    pub from: String,
    pub columns: &'a [Column],
}

pub struct Comparison {
    pub matching: Matching,
    pub rows_before: u64,
    pub rows_after: u64,
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
    /// The columns that differ.
    pub columns: Vec<ColumnDifference>,
    pub samples: Vec<Sample>,
}

#[derive(Clone, PartialEq)]
pub enum Matching {
    ByKey(Vec<Name>),
    /// The rows were compared as bags, since the table has no key.
    AsBags,
    /// The rows were compared as bags, since some have the same value of this key.
    AsBagsDespiteKey(Vec<Name>),
}

pub struct ColumnDifference {
    pub name: Name,
    /// In how many rows the column differs. That is unknown if the rows were compared as bags.
    pub changed: Option<u64>,
    /// The sums before and after, for a column of numbers.
    pub sums: Option<[Cell; 2]>,
}

pub struct Sample {
    pub kind: SampleKind,
    pub cells: Vec<SampleCell>,
}

pub struct SampleCell {
    pub column: Name,
    pub before: Cell,
    pub after: Cell,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SampleKind {
    Changed,
    /// The row was removed so many times.
    Removed(u64),
    Added(u64),
}

impl Comparison {
    pub fn differs(&self) -> bool {
        self.added + self.removed + self.changed > 0
    }
}

/// A column that both sides have.
struct Pair {
    name: Name,
    types: [Type; 2],
}

fn is_inexact(ty: &Type) -> bool {
    matches!(ty, Type::Float | Type::Double)
}

/// Rounds a floating-point value, since the last digits of a sum depend on the order in which the rows arrive.
fn rounded(value: &str, types: &[Type; 2]) -> String {
    let digits = if types.contains(&Type::Float) { 5 } else { 11 };
    format!("IF({value} IS NULL, NULL, CAST(printf('%.{digits}e', CAST({value} AS DOUBLE)) AS DOUBLE))")
}

/// A value with the floating-point numbers within it rounded, and the entries of its maps in order.
fn normalised(value: &str, ty: &Type, depth: usize) -> String {
    let inner = format!("inner{depth}");
    match ty {
        _ if is_inexact(ty) => rounded(value, &[ty.clone(), ty.clone()]),
        Type::Array(element) => format!("transform({value}, {inner} -> {})", normalised(&inner, element, depth + 1)),
        Type::Map(entry) => {
            let values = format!("(key{depth}, {inner}) -> {}", normalised(&inner, &entry.1, depth + 1));
            let map = format!("transform_values({value}, {values})");
            if entry.1.holds_a_map() { map } else { format!("map_from_entries(array_sort(map_entries({map})))") }
        }
        Type::Struct(fields) => {
            let field = |(name, ty): &(Name, Type)| {
                format!("{}, {}", text_in_sql(name), normalised(&format!("{value}.{}", name_in_sql(name)), ty, depth))
            };
            format!("IF({value} IS NULL, NULL, named_struct({}))", join(fields.iter().map(field), ", "))
        }
        _ => value.to_owned(),
    }
}

impl Pair {
    fn is_numeric(&self) -> bool {
        self.types.iter().all(Type::is_numeric)
    }

    /// The column as a text that is the same for equal values, whichever side has them.
    fn as_text(&self, side: usize, dialect: Dialect) -> String {
        let name = name_in_sql(&self.name);
        let ty = &self.types[side];
        let value = match ty {
            _ if self.is_numeric() && self.types.iter().any(is_inexact) => rounded(&name, &self.types),
            Type::Decimal(_) if self.types[0] != self.types[1] => {
                format!("regexp_replace(CAST({name} AS STRING), '[.]0+$|([.][0-9]*[1-9])0+$', '$1')")
            }
            Type::Binary => format!("hex({name})"),
            // Hive can neither print nor sort a complex value.
            _ if ty.is_complex() && dialect == Dialect::Hive => format!("hash({name})"),
            _ if ty.is_complex() => format!("to_json({})", normalised(&name, ty, 0)),
            _ => name,
        };
        format!("CAST({value} AS STRING)")
    }

    fn sum(&self, side: usize) -> String {
        let name = name_in_sql(&self.name);
        match &self.types[side] {
            _ if !self.is_numeric() => "NULL".to_owned(),
            ty if is_inexact(ty) => rounded(&format!("sum({name})"), &self.types),
            Type::Decimal(_) => format!("sum({name})"),
            _ => format!("sum(CAST({name} AS DECIMAL(38, 0)))"),
        }
    }
}

/// What one side adds up to.
struct Totals {
    rows: u64,
    sums: Vec<Cell>,
    /// A column's checksums differ if it holds other values, in whatever rows.
    checksums: Vec<Cell>,
}

pub struct Comparer<'c, 'e> {
    sandbox: &'c mut Sandbox<'e>,
    sides: [Side<'c>; 2],
    pairs: Vec<Pair>,
}

impl<'c, 'e> Comparer<'c, 'e> {
    /// Compares the columns that both sides have, but for those that are `left_out`.
    pub fn new(sandbox: &'c mut Sandbox<'e>, sides: [Side<'c>; 2], left_out: &[Name]) -> Self {
        let pair = |new: &Column| {
            let old = sides[0].columns.iter().find(|old| old.name == new.name && !left_out.contains(&new.name))?;
            Some(Pair { name: new.name, types: [old.data_type(), new.data_type()] })
        };
        Self { pairs: sides[1].columns.iter().filter_map(pair).collect(), sandbox, sides }
    }

    /// Compares the rows on the first of `keys` whose columns are all compared.
    pub fn compare(&mut self, keys: &[Vec<Name>], samples: usize) -> Result<Comparison, Stop> {
        let key = keys.iter().find(|key| key.iter().all(|name| self.pairs.iter().any(|pair| pair.name == *name)));
        let before = self.totals(0)?;
        let after = self.totals(1)?;
        let mut found = Comparison {
            matching: key.cloned().map_or(Matching::AsBags, Matching::ByKey),
            rows_before: before.rows,
            rows_after: after.rows,
            added: 0,
            removed: 0,
            changed: 0,
            columns: Vec::new(),
            samples: Vec::new(),
        };
        if before.rows + after.rows == 0 {
            return Ok(found);
        }
        let mut counts = self.counts(&found.matching)?;
        if let Matching::ByKey(key) = &found.matching
            && counts[3] > 1
        {
            found.matching = Matching::AsBagsDespiteKey(key.clone());
            counts = self.counts(&found.matching)?;
        }
        found.added = counts[0];
        found.removed = counts[1];
        found.changed = counts[2];
        for (index, pair) in self.pairs.iter().enumerate().filter(|_| found.added + found.removed + found.changed > 0) {
            let sums = pair.is_numeric().then(|| [before.sums[index].clone(), after.sums[index].clone()]);
            let is_in_key = matches!(&found.matching, Matching::ByKey(key) if key.contains(&pair.name));
            let has_other_values = before.checksums[index] != after.checksums[index];
            let changed = matches!(found.matching, Matching::ByKey(_)).then_some(counts[4 + index]);
            if !is_in_key && changed.map_or(has_other_values, |rows| rows > 0 || has_other_values && sums.is_some()) {
                found.columns.push(ColumnDifference { name: pair.name, changed, sums });
            }
        }
        if found.differs() {
            found.samples = self.samples(&found.matching, samples)?;
        }
        Ok(found)
    }

    fn totals(&mut self, side: usize) -> Result<Totals, Stop> {
        let dialect = self.sandbox.fence.dialect;
        let mut values = vec!["count(*)".to_owned()];
        values.extend(self.pairs.iter().map(|pair| pair.sum(side)));
        values
            .extend(self.pairs.iter().map(|pair| format!("sum(crc32(concat('=', {})))", pair.as_text(side, dialect))));
        let mut row = self.sandbox.select_one("", &values, &format!("FROM {} counted", self.sides[side].from))?;
        let checksums = row.split_off(1 + self.pairs.len());
        Ok(Totals { rows: number(&row[0]), sums: row.split_off(1), checksums })
    }

    /// One row for each value of the key: how often each side has it, and each column as `old_N` and `new_N`.
    fn groups(&self, matching: &Matching) -> String {
        let of_side = |side: usize| {
            let value = |(index, pair): (usize, &Pair)| {
                format!(", {} AS v{index}", pair.as_text(side, self.sandbox.fence.dialect))
            };
            let values: String = self.pairs.iter().enumerate().map(value).collect();
            format!("SELECT {side} AS side{values} FROM {} side{side}", self.sides[side].from)
        };
        let mut key = Vec::new();
        let mut values = String::new();
        for (index, pair) in self.pairs.iter().enumerate() {
            if matches!(matching, Matching::ByKey(key) if !key.contains(&pair.name)) {
                values += &format!(
                    ", max(IF(side = 0, v{index}, NULL)) AS old_{index}, max(IF(side = 1, v{index}, NULL)) AS new_{index}"
                );
            } else {
                key.push(format!("v{index}"));
                values += &format!(", v{index} AS old_{index}, v{index} AS new_{index}");
            }
        }
        let grouping = if key.is_empty() { String::new() } else { format!(" GROUP BY {}", key.join(", ")) };
        format!(
            "(SELECT sum(1 - side) AS in_old, sum(side) AS in_new{values} FROM ({} UNION ALL {}) sides{grouping}) grouped",
            of_side(0),
            of_side(1)
        )
    }

    /// For each column, the condition under which it has changed in a group.
    fn changes(&self) -> Vec<String> {
        (0..self.pairs.len()).map(|index| format!("NOT (old_{index} <=> new_{index})")).collect()
    }

    fn any_change(&self) -> String {
        format!("({})", join(self.changes().into_iter().chain(["false".to_owned()]), " OR "))
    }

    /// The rows added, removed and changed, the most rows that share a key, and then the changes of each column.
    fn counts(&mut self, matching: &Matching) -> Result<Vec<u64>, Stop> {
        let count = |condition: String| format!("sum(IF(in_old = 1 AND in_new = 1 AND {condition}, 1, 0))");
        let mut values = vec![
            "sum(IF(in_new > in_old, in_new - in_old, 0))".to_owned(),
            "sum(IF(in_old > in_new, in_old - in_new, 0))".to_owned(),
            count(self.any_change()),
            "max(greatest(in_old, in_new))".to_owned(),
        ];
        values.extend(self.changes().into_iter().map(count));
        let row = self.sandbox.select_one("", &values, &format!("FROM {}", self.groups(matching)))?;
        Ok(row.iter().map(number).collect())
    }

    fn samples(&mut self, matching: &Matching, limit: usize) -> Result<Vec<Sample>, Stop> {
        let mut values = vec!["in_old".to_owned(), "in_new".to_owned()];
        let mut order = Vec::new();
        for index in 0..self.pairs.len() {
            values.extend(["old", "new"].map(|side| format!("substr({side}_{index}, 1, {MAX_CELL_CHARACTERS})")));
            order.push(format!("old_{index}, new_{index}"));
        }
        order.push("in_old".to_owned());
        let differing = format!(
            "FROM (SELECT * FROM {} WHERE in_old <> in_new OR {} ORDER BY {} LIMIT {limit}) picked",
            self.groups(matching),
            self.any_change(),
            order.join(", ")
        );
        let mut rows = self.sandbox.select(&values, &differing)?;
        rows.sort_by(|a, b| a[2..].cmp(&b[2..]));
        let sample = |row: &Vec<Cell>| {
            let old = number(&row[0]);
            let new = number(&row[1]);
            let kind = match old.cmp(&new) {
                std::cmp::Ordering::Equal => SampleKind::Changed,
                std::cmp::Ordering::Greater => SampleKind::Removed(old - new),
                std::cmp::Ordering::Less => SampleKind::Added(new - old),
            };
            let cell = |(pair, both): (&Pair, &[Cell])| SampleCell {
                column: pair.name,
                before: both[0].clone(),
                after: both[1].clone(),
            };
            Sample { kind, cells: self.pairs.iter().zip(row[2..].chunks_exact(2)).map(cell).collect() }
        };
        let mut samples: Vec<Sample> = rows.iter().map(sample).collect();
        samples.sort_by_key(|sample| sample.kind);
        Ok(samples)
    }
}
