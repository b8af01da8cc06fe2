//! What decides which rows a script stores, as fingerprints that `diff` compares. Aliases, layout and the order of
//! conditions do not count.

use std::collections::BTreeMap;

use super::fingerprint::{Fingerprints, hash};
use crate::bind::bound::{Action, Bound, Expr, Rel, RelId};
use crate::model::{HashSet, TableName};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clause {
    Input,
    JoinType,
    JoinCondition,
    Filter,
    Grouping,
    SetOperation,
    Limit,
    Write,
}

pub type Makers = BTreeMap<Clause, Vec<u64>>;

impl Clause {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Input => "the tables that it is made of",
            Self::JoinType => "a join's type",
            Self::JoinCondition => "a join's condition",
            Self::Filter => "a filter",
            Self::Grouping => "its grouping",
            Self::SetOperation => "a UNION or its like",
            Self::Limit => "a LIMIT",
            Self::Write => "the way it is written",
        }
    }
}

struct Collector<'a> {
    bound: &'a Bound,
    fingerprints: Fingerprints<'a>,
    tables: BTreeMap<TableName, Makers>,
}

pub fn row_makers(bound: &Bound) -> BTreeMap<TableName, Makers> {
    let mut collector = Collector { bound, fingerprints: Fingerprints::new(bound), tables: BTreeMap::new() };
    for action in bound.statements.iter().flatten() {
        let (rels, way) = match action {
            Action::Insert(insert) => {
                let replaced = insert.replaced.as_ref().map(|picked| picked.conditions);
                ([insert.rows.rel].into_iter().chain(replaced).collect(), hash(insert.overwrite))
            }
            Action::Create { rows: Some(rows), .. } | Action::Move { rows, .. } => (vec![rows.rel], hash(true)),
            Action::Change(change) => (
                change.source.into_iter().chain([change.picked.conditions]).collect(),
                hash((change.inserts, change.deletes)),
            ),
            _ => continue,
        };
        let Some(table) = action.target() else { continue };
        let mut makers = collector.tables.remove(&table.name).unwrap_or_default();
        makers.entry(Clause::Write).or_default().push(way);
        collector.collect(rels, &mut makers);
        for fingerprints in makers.values_mut() {
            fingerprints.sort_unstable();
            fingerprints.dedup();
        }
        collector.tables.insert(table.name, makers);
    }
    collector.tables
}

impl Collector<'_> {
    fn collect(&mut self, mut open: Vec<RelId>, makers: &mut Makers) {
        let bound = self.bound;
        let mut seen = HashSet::default();
        let mut add = |clause: Clause, fingerprint: u64| makers.entry(clause).or_default().push(fingerprint);
        while let Some(rel) = open.pop() {
            if !seen.insert(rel) {
                continue;
            }
            open.extend(bound.inputs(rel));
            match &bound[rel].rel {
                Rel::Scan(scan) if let Some(earlier) = self.tables.get(&scan.table.name) => {
                    for (clause, fingerprints) in earlier {
                        for fingerprint in fingerprints {
                            add(*clause, *fingerprint);
                        }
                    }
                }
                Rel::Scan(scan) => {
                    add(Clause::Input, hash(scan.table.name));
                    open.extend(scan.views.iter().map(|view| view.body));
                }
                Rel::Values { rows } => add(Clause::Input, hash(rows)),
                Rel::Generator(call) => add(Clause::Input, self.fingerprints.expression(call)),
                Rel::Join(inputs) => {
                    for input in &inputs[1..] {
                        // The tables below tell one join's type from another's, whatever happens to their filters.
                        add(Clause::JoinType, hash((input.kind, first_table(bound, input.rel))));
                        for part in input.condition.iter().flat_map(Expr::conjuncts) {
                            add(Clause::JoinCondition, self.condition(part));
                        }
                    }
                }
                Rel::Select(select) => {
                    for part in select.filter.iter().chain(&select.having).flat_map(Expr::conjuncts) {
                        add(
                            Clause::Filter,
                            hash((self.condition(part), select.from.map(|from| first_table(bound, from)))),
                        );
                    }
                    for key in &select.group_by {
                        add(Clause::Grouping, hash((select.subtotals, self.fingerprints.expression(key))));
                    }
                    for column in select.columns.iter().filter(|_| select.distinct) {
                        add(Clause::Grouping, self.fingerprints.column(*column));
                    }
                    for call in &select.generators {
                        add(Clause::Input, self.fingerprints.expression(call));
                    }
                    for part in select.limit.iter().chain(select.order_by.iter().filter(|_| !select.limit.is_empty())) {
                        add(Clause::Limit, self.fingerprints.expression(part));
                    }
                }
                Rel::SetOperation(branches) => {
                    for branch in &branches[1..] {
                        add(Clause::SetOperation, hash((branch.operator, branches.len())));
                    }
                }
                _ => {}
            }
        }
    }

    /// An equality is the same either way round.
    fn condition(&mut self, condition: &Expr) -> u64 {
        use crate::sql::plan::{Comparison, Operation};
        match &condition.kind {
            crate::bind::bound::ExprKind::Apply(Operation::Compare(Comparison::Equal), sides) => {
                let mut both: Vec<u64> = sides.iter().map(|side| self.fingerprints.expression(side)).collect();
                both.sort_unstable();
                hash(both)
            }
            _ => self.fingerprints.expression(condition),
        }
    }
}

fn first_table(bound: &Bound, mut rel: RelId) -> Option<TableName> {
    loop {
        match &bound[rel].rel {
            Rel::Scan(scan) => return Some(scan.table.name),
            _ => rel = *bound.inputs(rel).first()?,
        }
    }
}
