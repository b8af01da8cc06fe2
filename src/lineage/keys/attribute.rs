//! One identity for a column, under whichever aliases it is passed along.
//!
//! A bound plan has a column only for what the script names. A key may also hold columns that it never names, so keys
//! are made of attributes.

use crate::bind::bound::{Bound, ColumnId, Definition, Expr, RelId};
use crate::model::{HashMap, HashSet, Name};
use crate::sql::plan::JoinKind;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Attribute(u32);

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Stored(RelId, Name),
    /// An attribute of a CTE or a view, as one use of it sees it.
    Used(RelId, Attribute),
}

pub struct Attributes<'a> {
    bound: &'a Bound,
    known: HashMap<Identity, Attribute>,
    of_column: Vec<Option<Attribute>>,
    count: u32,
}

impl<'a> Attributes<'a> {
    pub fn new(bound: &'a Bound) -> Self {
        let known = HashMap::with_capacity_and_hasher(bound.columns.len(), Default::default());
        Self { bound, known, of_column: vec![None; bound.columns.len()], count: 0 }
    }

    /// Returns an attribute that is like no other.
    pub fn fresh(&mut self) -> Attribute {
        self.count += 1;
        Attribute(self.count)
    }

    fn identified(&mut self, identity: Identity) -> Attribute {
        let fresh = self.fresh();
        *self.known.entry(identity).or_insert(fresh)
    }

    pub fn stored(&mut self, scan: RelId, name: Name) -> Attribute {
        self.identified(Identity::Stored(scan, name))
    }

    pub fn used(&mut self, user: RelId, inner: Attribute) -> Attribute {
        self.identified(Identity::Used(user, inner))
    }

    pub fn of(&mut self, column: ColumnId) -> Attribute {
        if let Some(known) = self.of_column[column.index()] {
            return known;
        }
        let attribute = match self.bound[column].definition {
            Definition::Stored { scan, ref behind, .. } if let [Some(inner)] = behind[..] => {
                let inner = self.of(inner);
                self.used(scan, inner)
            }
            Definition::Stored { scan, name: Some(name), .. } => self.stored(scan, name),
            Definition::Used { rel, of } => {
                let inner = self.of(of);
                self.used(rel, inner)
            }
            // With no schema, a name in a subquery could be the outer query's. It is the same column each time.
            Definition::Likeliest { column, .. } => self.of(column),
            ref other => match passed_on(other) {
                Some(inner) => self.of(inner),
                None => self.fresh(),
            },
        };
        self.of_column[column.index()] = Some(attribute);
        attribute
    }

    /// Returns a name for a message: that of the first stored column which this one is made of.
    pub fn name(&self, column: ColumnId) -> Name {
        if let Definition::Stored { name: Some(name), .. } = self.bound[column].definition {
            return name;
        }
        let mut found = None;
        walk(self.bound, vec![column], |column| match self.bound[column].definition {
            Definition::Stored { name, .. } => {
                found = name;
                Visit::Found
            }
            _ => Visit::Deeper,
        });
        found.unwrap_or_else(|| Name::from("an expression"))
    }
}

/// The column that a join only passes on under this definition.
pub fn passed_on(definition: &Definition) -> Option<ColumnId> {
    match *definition {
        Definition::Key { kind: JoinKind::Full, .. } => None,
        Definition::Optional { of, .. }
        | Definition::Key { kind: JoinKind::Right, right: of, .. }
        | Definition::Key { left: of, .. } => Some(of),
        _ => None,
    }
}

/// The relation that makes a column, where that is certain.
pub fn home(bound: &Bound, column: ColumnId) -> Option<RelId> {
    match bound[column].definition {
        Definition::Stored { scan: rel, .. }
        | Definition::Used { rel, .. }
        | Definition::Computed { rel, .. }
        | Definition::Merged { rel, .. } => Some(rel),
        ref other => home(bound, passed_on(other)?),
    }
}

pub fn columns_in(expr: &Expr) -> Vec<ColumnId> {
    let mut columns = Vec::new();
    expr.each_column(&mut |column| columns.push(column));
    columns
}

pub enum Visit {
    Found,
    Deeper,
}

/// Visits some columns and all that their values may come from, depth first. Says whether `visit` found anything.
pub fn walk(bound: &Bound, mut open: Vec<ColumnId>, mut visit: impl FnMut(ColumnId) -> Visit) -> bool {
    let mut seen = HashSet::default();
    while let Some(column) = open.pop() {
        if !seen.insert(column) {
            continue;
        }
        if matches!(visit(column), Visit::Found) {
            return true;
        }
        match &bound[column].definition {
            Definition::Stored { behind, .. } => open.extend(behind.iter().flatten()),
            Definition::Computed { expr, .. } | Definition::Generated { call: expr, .. } => {
                open.extend(columns_in(expr).into_iter().rev());
            }
            Definition::Used { of, .. }
            | Definition::Optional { of, .. }
            | Definition::Without { of, .. }
            | Definition::Presumed(of) => open.push(*of),
            Definition::Key { left, right, .. } => open.extend([*right, *left]),
            Definition::Merged { branches: all, .. }
            | Definition::OneOf(all)
            | Definition::Pivoted { values: all, .. } => {
                open.extend(all.iter().rev());
            }
            Definition::Likeliest { column, others } => open.extend(others.iter().chain([column])),
            Definition::Guessed { values, .. } => open.extend(values.iter()),
            Definition::Listed { .. } | Definition::Recursive { .. } | Definition::NoTable => {}
        }
    }
    false
}
