//! Keys and NULLs: one more fold over the bound plan.
//!
//! Each relation gets its `Knowledge`: the sets of columns that tell its rows apart, the columns that determine others,
//! and those that are never NULL. A scan starts from what the catalog knows of its table, and a write ends in what
//! the catalog learns of another. So facts travel along the graph.
//!
//! Take `SELECT id, dt, sum(n) FROM t WHERE dt = '${ds}' GROUP BY id, dt`. The filter makes `dt` a constant, and the
//! grouping makes `(id, dt)` a key. A constant is determined by anything, so `id` alone determines that key and is one
//! itself. Stored in a partition of `u`, it gives `u` the key `id` within each partition.
//!
//! The same fold finds the SQL that runs and gives wrong numbers: joins that repeat rows (`repeats`), and NULLs that
//! drop rows (`nulls`).

mod attribute;
mod joins;
mod knowledge;
mod nulls;
mod repeats;
mod select;
mod stores;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Access, Term};
use crate::bind::bound::{Bound, Branch, ColumnId, Definition, Rel, RelId, Scan};
use crate::bind::{BindFinding, Facts, Lookup, TableFacts};
use crate::model::{Dialect, HashMap, HashSet, Name, Span, TableName, key_of};
use crate::sql::plan::SetOperator;
use attribute::Attributes;
use knowledge::{Key, KeyOrigin, Knowledge};

/// What all of a script's writes leave true of one table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stored {
    pub table: TableName,
    pub facts: TableFacts,
    pub partitions: Vec<Name>,
    /// The dynamic partitions that a filter holds to one value in every write.
    pub pinned: Vec<(Name, Term)>,
    /// The span of the script's last write of the table.
    pub span: Span,
}

/// Which of a table's facts a pass relies on.
#[derive(Clone, Copy, PartialEq)]
enum Standard {
    /// The pass also relies on what is only declared, and on what only an odd conversion of types could undo.
    Belief,
    Proof,
}

struct Fold<'a> {
    bound: &'a Bound,
    access: &'a Access,
    catalog: Lookup<'a>,
    dialect: Dialect,
    standard: Standard,
    attributes: Attributes<'a>,
    /// What is known of the bodies of CTEs and views, which may be used many times.
    shared: HashMap<RelId, Rc<Knowledge>>,
    /// The columns of each set operation.
    merged: HashMap<RelId, Vec<ColumnId>>,
    scanned: HashSet<TableName>,
    written: indexmap::IndexMap<TableName, stores::Written>,
    findings: Vec<BindFinding>,
}

/// Infers what a script's writes leave true. Proofs cost a second pass, so they are made only on request.
pub fn infer<'a>(
    bound: &'a Bound,
    access: &'a Access,
    catalog: Lookup<'a>,
    dialect: Dialect,
    wants_proofs: bool,
) -> (Vec<Stored>, Vec<BindFinding>) {
    let (mut stored, mut findings) = Fold::new(bound, access, catalog, dialect, Standard::Belief).run();
    if wants_proofs {
        let (proved, _) = Fold::new(bound, access, catalog, dialect, Standard::Proof).run();
        for (table, proof) in stored.iter_mut().zip(proved) {
            table.facts.proved = proof.facts.believed;
            table.facts.proved_within = tonights_partition(table, access);
        }
    }
    let mut seen = HashSet::default();
    findings.retain(|finding| seen.insert((finding.span, finding.message.clone())));
    (stored, findings)
}

/// Returns the partition columns that pick tonight's rows, each with a hash of its value. A column whose value is
/// unknown gets a hash that no read has.
fn tonights_partition(stored: &Stored, access: &Access) -> Vec<(Name, crate::model::Key)> {
    let mut within = Vec::new();
    for write in access.writes.iter().filter(|write| write.table == stored.table && write.fills) {
        let values = || write.values.iter().chain(&stored.pinned);
        let dated: Vec<_> = values().filter(|(_, value)| value.follows_run_day()).collect();
        within.extend(dated.iter().map(|(column, value)| (*column, key_of(value))));
        if dated.is_empty() {
            within.extend(write.partitioned_by.iter().map(|column| (*column, 0)));
        }
    }
    within
}

impl<'a> Fold<'a> {
    fn new(bound: &'a Bound, access: &'a Access, catalog: Lookup<'a>, dialect: Dialect, standard: Standard) -> Self {
        let mut merged: HashMap<RelId, Vec<ColumnId>> = HashMap::default();
        for (index, column) in bound.columns.iter().enumerate() {
            if let Definition::Merged { rel, .. } = column.definition {
                merged.entry(rel).or_default().push(ColumnId::at(index));
            }
        }
        Self {
            bound,
            access,
            catalog,
            dialect,
            standard,
            attributes: Attributes::new(bound),
            shared: HashMap::default(),
            merged,
            scanned: HashSet::default(),
            written: indexmap::IndexMap::new(),
            findings: Vec::new(),
        }
    }

    fn run(mut self) -> (Vec<Stored>, Vec<BindFinding>) {
        for (actions, branch) in self.bound.statements.iter().zip(&self.bound.branches) {
            for action in actions {
                self.act(action, *branch == 0);
            }
        }
        let lasting = self.written.into_values().filter(|written| !written.is_temporary);
        (lasting.filter_map(|written| written.stored).collect(), self.findings)
    }

    fn knowledge(&mut self, rel: RelId) -> Knowledge {
        let bound = self.bound;
        match &bound[rel].rel {
            Rel::Scan(scan) => self.scan(rel, scan),
            Rel::Use(named) if !bound[*named].is_recursive => self.seen_through(rel, bound[*named].body),
            Rel::Values { rows: 1 } => Knowledge::of_one_row(),
            Rel::Join(inputs) => self.join(rel, inputs, None),
            Rel::Select(select) => self.select(rel, select),
            Rel::SetOperation(branches) => self.set_operation(rel, branches),
            Rel::Pivot { input, .. } => {
                self.knowledge(*input);
                Knowledge::default()
            }
            _ => Knowledge::default(),
        }
    }

    /// Each use of a CTE or a view has columns of its own, or a join of two uses would confuse them.
    fn seen_through(&mut self, user: RelId, body: RelId) -> Knowledge {
        let inner = match self.shared.get(&body) {
            Some(known) => Rc::clone(known),
            None => Rc::new(self.knowledge(body).trimmed()),
        };
        self.shared.insert(body, Rc::clone(&inner));
        inner.renamed(|attribute| self.attributes.used(user, attribute))
    }

    fn scan(&mut self, rel: RelId, scan: &Scan) -> Knowledge {
        let table = scan.table.name;
        self.scanned.insert(table);
        match scan.views[..] {
            _ if !scan.is_plain => return Knowledge::default(),
            // A view's dates may be those of the day on which it was made.
            [view] => {
                return Knowledge { values: Vec::new(), repeats: Vec::new(), ..self.seen_through(rel, view.body) };
            }
            [_, _, ..] => return Knowledge::default(),
            [] => {}
        }
        let (facts, origin) = match self.own_facts(table) {
            Some((facts, span)) => (facts, KeyOrigin::Clause("the query that fills it", Some(span))),
            None => (self.facts_in_catalog(table), KeyOrigin::Table(table)),
        };
        let mut knowledge = Knowledge::default();
        for columns in &facts.keys {
            let parts = columns.iter().map(|name| (self.attributes.stored(rel, *name), *name)).collect();
            knowledge.keys.push(Key { parts, origin });
        }
        knowledge.not_null.extend(facts.not_null.iter().map(|name| self.attributes.stored(rel, *name)));
        knowledge
    }

    fn facts_in_catalog(&self, table: TableName) -> Facts {
        match ((self.catalog)(table), self.standard) {
            (Some(entry), Standard::Belief) => entry.facts.believed.clone(),
            // A check runs after the script has ended, so it says nothing of what the script has written meanwhile.
            (Some(entry), Standard::Proof)
                if !self.written.contains_key(&table) && self.reads_only_what_is_proved(table, &entry.facts) =>
            {
                entry.facts.proved.clone()
            }
            _ => Facts::default(),
        }
    }

    fn reads_only_what_is_proved(&self, table: TableName, facts: &TableFacts) -> bool {
        let mut reads = self.access.reads.iter().filter(|read| read.table == table);
        reads.all(|read| {
            facts
                .proved_within
                .iter()
                .all(|(column, value)| read.filter.pinned_value(*column).map(key_of) == Some(*value))
        })
    }

    fn set_operation(&mut self, rel: RelId, branches: &[Branch]) -> Knowledge {
        let inputs: Vec<Knowledge> = branches.iter().map(|branch| self.knowledge(branch.rel)).collect();
        let columns = self.merged.get(&rel).cloned().unwrap_or_default();
        let mut knowledge = Knowledge::default();
        for &column in &columns {
            let Definition::Merged { branches: given, .. } = &self.bound[column].definition else { continue };
            let mut givers = given.iter().zip(&inputs).zip(branches).filter(|(_, branch)| branch.operator.gives_rows());
            if givers.all(|((given, input), _)| input.not_null.contains(&self.attributes.of(*given))) {
                knowledge.not_null.insert(self.attributes.of(column));
            }
        }
        let last = branches.last().map(|branch| branch.operator);
        if matches!(last, Some(SetOperator::Union | SetOperator::Intersect | SetOperator::Except)) {
            knowledge.keys.extend(self.key_of_all(&columns));
        } else if branches.iter().all(|branch| branch.operator == SetOperator::UnionAll) {
            knowledge.add_repeats(inputs.into_iter().flat_map(|input| input.repeats));
        }
        knowledge
    }

    /// The key that DISTINCT gives. There is none where a `*` leaves some columns unknown.
    fn key_of_all(&mut self, columns: &[ColumnId]) -> Option<Key> {
        if columns.iter().any(|column| self.bound[*column].is_open) {
            return None;
        }
        let parts = columns.iter().map(|column| (self.attributes.of(*column), self.attributes.name(*column))).collect();
        Some(Key { parts, origin: KeyOrigin::Clause("its DISTINCT", None) })
    }

    fn report(&mut self, rel: RelId, finding: BindFinding) {
        if !self.bound[rel].is_repeat && !self.bound.has_unknown_code {
            self.findings.push(finding);
        }
    }
}
