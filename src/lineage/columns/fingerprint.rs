//! A hash of the expressions that give a column its value. Aliases, layout and the filters around it do not count.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::Output;
use crate::bind::bound::{Bound, Branch, ColumnId, Definition, Expr, ExprKind, Rel, RelId};
use crate::model::{HashMap, Name, TableName};
use crate::sql::plan::JoinKind;

pub struct Fingerprints<'a> {
    bound: &'a Bound,
    columns: Vec<Option<u64>>,
    rels: HashMap<RelId, u64>,
    /// For an input of a join, how often the join has had the same input before.
    repeats: HashMap<RelId, usize>,
    /// The fingerprints of the columns that the script has stored so far. Its later statements may read them back.
    stored: HashMap<(TableName, Name), u64>,
}

pub(super) fn hash(parts: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    parts.hash(&mut hasher);
    hasher.finish()
}

/// The name of the table or CTE that a relation starts from, through at most so many SELECTs.
fn first_input(bound: &Bound, rel: RelId, selects: usize) -> Option<Name> {
    match &bound[rel].rel {
        Rel::Scan(scan) => Some(Name::from(scan.table.name.as_str())),
        Rel::Use(named) => Some(bound[*named].name),
        Rel::Join(inputs) if selects == 0 => first_input(bound, inputs[0].rel, 0),
        Rel::Select(select) => first_input(bound, select.from?, selects.checked_sub(1)?),
        _ => None,
    }
}

fn is_constant(bound: &Bound, column: ColumnId) -> bool {
    matches!(&bound[column].definition, Definition::Computed { expr, .. } if !expr.any(&|part| part.as_column().is_some()))
}

impl<'a> Fingerprints<'a> {
    pub fn new(bound: &'a Bound) -> Self {
        let mut repeats = HashMap::default();
        for node in &bound.nodes {
            let Rel::Join(inputs) = &node.rel else { continue };
            let mut seen: HashMap<Name, usize> = HashMap::default();
            for (input, name) in inputs.iter().filter_map(|input| Some((input.rel, first_input(bound, input.rel, 0)?)))
            {
                let times = seen.entry(name).and_modify(|times| *times += 1).or_default();
                if *times > 0 {
                    repeats.insert(input, *times);
                }
            }
        }
        Self {
            bound,
            columns: vec![None; bound.columns.len()],
            rels: HashMap::default(),
            repeats,
            stored: HashMap::default(),
        }
    }

    pub fn store(&mut self, table: TableName, output: &Output) {
        for column in &output.columns {
            let known = self.stored.entry((table, column.name)).or_default();
            *known = hash((*known, column.fingerprint));
        }
    }

    pub fn column(&mut self, column: ColumnId) -> u64 {
        if let Some(known) = self.columns[column.index()] {
            return known;
        }
        let fingerprint = match &self.bound[column].definition {
            Definition::Stored { behind, .. } if let [Some(inner)] = behind[..] => self.column(inner),
            Definition::Stored { scan, name, .. } => {
                let table = if let Rel::Scan(scan) = &self.bound[*scan].rel { Some(scan.table.name) } else { None };
                hash((table, name, table.zip(*name).and_then(|column| self.stored.get(&column))))
            }
            Definition::Computed { expr, .. } => self.expression(expr),
            Definition::Listed { cells, .. } => self.expressions(cells.iter()),
            Definition::Generated { call, position } => hash((self.expression(call), position)),
            Definition::Used { of, .. }
            | Definition::Optional { of, .. }
            | Definition::Without { of, .. }
            | Definition::Presumed(of)
            | Definition::Likeliest { column: of, .. }
            | Definition::Key { kind: JoinKind::Right, right: of, .. } => self.column(*of),
            Definition::Key { kind: JoinKind::Full, left, right } => self.any_of(&[*left, *right]),
            Definition::Key { left, .. } => self.column(*left),
            Definition::Recursive { position, .. } => hash(position),
            Definition::Merged { rel, branches: columns }
                if let Rel::SetOperation(branches) = &self.bound[*rel].rel =>
            {
                // A constant belongs to its branch's table, in whatever order the branches stand.
                let of_branch = |(column, branch): (&ColumnId, &Branch)| {
                    hash((
                        self.column(*column),
                        first_input(self.bound, branch.rel, 1).filter(|_| is_constant(self.bound, *column)),
                    ))
                };
                let mut all: Vec<u64> = columns.iter().zip(branches).map(of_branch).collect();
                all.sort_unstable();
                hash(all)
            }
            Definition::Merged { branches: all, .. } | Definition::OneOf(all) => self.any_of(all),
            Definition::Guessed { values, .. } => self.any_of(values),
            Definition::Pivoted { values, picked_by } => hash((self.any_of(values), self.any_of(picked_by))),
            Definition::NoTable => 0,
        };
        let repeat = match self.bound[column].definition {
            Definition::Stored { scan: rel, .. } | Definition::Used { rel, .. } => self.repeats.get(&rel),
            _ => None,
        };
        let fingerprint = repeat.map_or(fingerprint, |times| hash((fingerprint, times)));
        self.columns[column.index()] = Some(fingerprint);
        fingerprint
    }

    /// Returns a fingerprint of several columns that does not depend on their order.
    fn any_of(&mut self, columns: &[ColumnId]) -> u64 {
        let mut all: Vec<u64> = columns.iter().map(|column| self.column(*column)).collect();
        all.sort_unstable();
        if let [only] = all[..] { only } else { hash(all) }
    }

    fn expressions<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> u64 {
        all.into_iter().fold(1, |before, expr| hash((before, self.expression(expr))))
    }

    pub fn expression(&mut self, expr: &Expr) -> u64 {
        let head = match &expr.kind {
            ExprKind::Column(column) => return self.column(*column),
            ExprKind::Literal(literal) => hash((0, literal)),
            ExprKind::Apply(operation, _) => hash((1, operation)),
            ExprKind::Over { partition_keys, frame, .. } => hash((2, partition_keys, frame)),
            ExprKind::Lambda(_) => 3,
            ExprKind::Parameter(place) => hash((4, place)),
            ExprKind::Subquery { rel, columns } => hash((self.rel(*rel), self.any_of(columns))),
        };
        hash((head, self.expressions(expr.operands())))
    }

    /// A subquery's value also depends on the rows that it takes.
    fn rel(&mut self, rel: RelId) -> u64 {
        if let Some(known) = self.rels.get(&rel) {
            return *known;
        }
        let bound = self.bound;
        let fingerprint = match &bound[rel].rel {
            Rel::Scan(scan) => hash((scan.table.name, self.expressions(&scan.arguments))),
            Rel::Use(named) => self.rel(bound[*named].body),
            Rel::Call { body, .. } => self.rel(*body),
            Rel::Recursion | Rel::Files | Rel::Values { .. } => 0,
            Rel::Generator(call) => self.expression(call),
            Rel::Join(inputs) => inputs.iter().fold(1, |before, input| {
                hash((before, input.kind, self.rel(input.rel), self.expressions(&input.condition)))
            }),
            Rel::Select(select) => {
                let clauses =
                    [select.filter.as_slice(), &select.group_by, &select.having, &select.order_by, &select.limit];
                hash((
                    select.from.map(|from| self.rel(from)),
                    select.distinct,
                    clauses.map(|clause| self.expressions(clause)),
                ))
            }
            Rel::SetOperation(branches) => {
                branches.iter().fold(2, |before, branch| hash((before, branch.operator, self.rel(branch.rel))))
            }
            Rel::Pivot { input, keys } => hash((self.rel(*input), self.expressions(keys))),
        };
        self.rels.insert(rel, fingerprint);
        fingerprint
    }
}
