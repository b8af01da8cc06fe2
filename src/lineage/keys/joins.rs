//! What a join does to keys. One side keeps its keys if each of its rows meets one row of the other at most.

use super::Fold;
use super::attribute::{Attribute, columns_in, home};
use super::knowledge::{Key, KeyOrigin, Knowledge};
use crate::bind::bound::{ColumnId, Expr, JoinInput, RelId};
use crate::model::HashSet;
use crate::sql::plan::JoinKind;

/// One side of a join.
pub struct Side {
    pub rows: Knowledge,
    /// The ids of the side's relations.
    pub rels: std::ops::Range<RelId>,
    /// The attributes that the condition equates with the other side's columns.
    pub joined: Vec<Attribute>,
    /// The attributes on which all partners of one row of the other side agree.
    pub pinned: HashSet<Attribute>,
}

impl Side {
    pub fn is_unique(&self) -> bool {
        self.rows.keys.iter().any(|key| key.is_among(&self.pinned))
    }

    /// The keys of the join, where each row of this side may meet several of the other.
    fn keys_with(&self, other: &Self) -> Vec<Key> {
        if other.is_unique() {
            return self.rows.keys.clone();
        }
        let mut keys = Vec::new();
        for (ours, theirs) in self.rows.keys.iter().flat_map(|ours| other.rows.keys.iter().map(move |it| (ours, it))) {
            let free = theirs.parts.iter().filter(|(attribute, _)| !other.pinned.contains(attribute));
            keys.push(Key { parts: ours.parts.iter().chain(free).copied().collect(), origin: KeyOrigin::Derived });
        }
        keys
    }
}

impl<'a> Fold<'a> {
    /// Folds a join. `filter` is the WHERE that follows, which is the only condition that `FROM a, b` has.
    pub(super) fn join(&mut self, rel: RelId, inputs: &'a [JoinInput], filter: Option<&Expr>) -> Knowledge {
        self.check_subqueries(rel, inputs.iter().filter_map(|input| input.condition.as_ref()));
        let mut rows = self.knowledge(inputs[0].rel);
        for input in &inputs[1..] {
            let next = self.knowledge(input.rel);
            if matches!(input.kind, JoinKind::Semi | JoinKind::Anti) {
                continue;
            }
            let before = rel..input.rel;
            let own = input.rel..self.bound[input.rel].end;
            let stays_as_joined = |input: &JoinInput| !matches!(input.kind, JoinKind::Right | JoinKind::Full);
            let filter = filter.filter(|_| input.kind == JoinKind::Inner && inputs.iter().all(stays_as_joined));
            let on = input.condition.as_ref().or(filter);
            let left = self.side(rows, on, &before, &own);
            let right = self.side(next, on, &own, &before);
            let repeats =
                [(&right, &left), (&left, &right)].map(|(many, other)| self.repeat(rel, input.span, on?, many, other));
            rows = self.joined(input, left, right);
            rows.add_repeats(repeats.into_iter().flatten());
        }
        rows
    }

    fn side(
        &mut self,
        rows: Knowledge,
        on: Option<&Expr>,
        rels: &std::ops::Range<RelId>,
        others: &std::ops::Range<RelId>,
    ) -> Side {
        // What a join pins down matters only for keys.
        let on = on.filter(|_| !rows.keys.is_empty());
        let bound = self.bound;
        let is_in =
            |column: ColumnId, rels: &std::ops::Range<RelId>| home(bound, column).is_some_and(|it| rels.contains(&it));
        let mut joined = Vec::new();
        let mut fixed = Vec::new();
        for part in on.into_iter().flat_map(Expr::conjuncts) {
            for (column, other) in self.equated(part).into_iter().filter(|(column, _)| is_in(*column, rels)) {
                let columns = columns_in(other);
                if columns.iter().all(|it| is_in(*it, others)) && self.is_steady(other) {
                    let list = if columns.is_empty() { &mut fixed } else { &mut joined };
                    list.push(self.attributes.of(column));
                }
            }
        }
        let pinned = match on {
            None if rows.keys.is_empty() => HashSet::default(),
            _ => rows.determined_by(joined.iter().copied().chain(fixed)),
        };
        Side { rows, rels: rels.clone(), joined, pinned }
    }

    fn joined(&mut self, input: &JoinInput, left: Side, right: Side) -> Knowledge {
        let keys = match input.kind {
            // What is known of a lateral input holds only among the partners of one row.
            JoinKind::Inner if left.is_unique() && !input.is_lateral => {
                let ours = if right.is_unique() { left.rows.keys.clone() } else { Vec::new() };
                [ours, right.rows.keys.clone()].concat()
            }
            JoinKind::Inner | JoinKind::Left => left.keys_with(&right),
            JoinKind::Right if !input.is_lateral => right.keys_with(&left),
            _ => Vec::new(),
        };
        let right = if input.is_lateral { Knowledge::default() } else { right.rows };
        let (mut rows, other) = match input.kind {
            JoinKind::Inner => (left.rows, right),
            JoinKind::Left => (left.rows, right.made_optional()),
            JoinKind::Right => (right, left.rows.made_optional()),
            _ => (left.rows.made_optional(), right.made_optional()),
        };
        rows.absorb(other);
        rows.keys.clear();
        rows.add_keys(keys);
        match &input.condition {
            Some(condition) if input.kind == JoinKind::Inner => self.filter(&mut rows, condition),
            Some(condition) => self.forget_repeats_that_are_filtered(&mut rows, condition),
            None => {}
        }
        rows
    }
}
