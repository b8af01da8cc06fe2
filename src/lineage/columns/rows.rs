//! What decides the rows of a relation.

use super::outputs::Tracer;
use super::{Origin, Source, Sources, Use};
use crate::bind::bound::{Branch, Expr, JoinInput, Rel, RelId, Scan, Select};
use crate::model::Span;
use crate::sql::plan::{JoinKind, SetOperator};

#[derive(Clone, Default)]
pub struct Rows {
    pub deciders: Sources,
    /// What the rows were sorted by. That matters only once a limit, or a function such as `collect_list`, sees their
    /// order.
    pub order: Sources,
}

/// The optional side of an outer join. Each of its sets of sources is a single shared one.
#[derive(Clone)]
pub struct OuterJoin {
    pub span: Span,
    /// What decides the rows of the optional side.
    pub side: Sources,
    /// What decides whether a row finds a partner there, which shows only in that side's columns.
    pub matched: Sources,
}

impl Tracer<'_> {
    pub(super) fn rows_of(&mut self, rel: RelId) -> Rows {
        if let Some(known) = &self.rows[rel.index()] {
            return known.clone();
        }
        // A recursive CTE adds nothing to its own rows, so this stands in until they are known.
        self.rows[rel.index()] = Some(Rows::default());
        let bound = self.bound;
        let deciding = |deciders: Sources| Rows { deciders, order: Sources::default() };
        let mut rows = match &bound[rel].rel {
            Rel::Scan(scan) => deciding(self.scanned(scan)),
            Rel::Use(named) => self.rows_of(bound[*named].body),
            Rel::Call { body, .. } => self.rows_of(*body),
            Rel::Recursion | Rel::Files | Rel::Values { .. } => Rows::default(),
            Rel::Generator(call) => deciding(self.generated_rows(call)),
            Rel::Join(inputs) => self.joined(rel, inputs),
            Rel::Select(select) => self.selected(select),
            Rel::SetOperation(branches) => self.combined(branches),
            Rel::Pivot { input, keys } => {
                let input = self.rows_of(*input);
                Rows { deciders: Sources::union([input.deciders, self.conditions(keys)]), ..input }
            }
        };
        rows.deciders = self.compact(rows.deciders, Use::Condition);
        self.rows[rel.index()] = Some(rows.clone());
        rows
    }

    fn conditions<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> Sources {
        self.expressions(all, &[]).used_as(Use::Condition)
    }

    fn scanned(&mut self, scan: &Scan) -> Sources {
        let rows = match self.stored_in(&scan.table) {
            Some(outputs) => Sources::union(outputs.iter().map(|output| output.rows.clone())),
            None => Sources::of(Origin::Rows(scan.table.name), Use::Condition),
        };
        Sources::union([rows, self.conditions(&scan.arguments)])
    }

    fn generated_rows(&mut self, call: &Expr) -> Sources {
        let has_fixed_rows = call.function().is_some_and(|name| name.ends_with("_tuple") || name == "stack");
        self.conditions((!has_fixed_rows).then_some(call))
    }

    fn joined(&mut self, join: RelId, inputs: &[JoinInput]) -> Rows {
        let mut rows = self.rows_of(inputs[0].rel);
        for (number, input) in inputs.iter().enumerate().skip(1) {
            let next = self.rows_of(input.rel);
            let condition = self.conditions(&input.condition);
            rows.order = Sources::union([rows.order, next.order]);
            let (kept, optional, is_unique) = match input.kind {
                JoinKind::Left => (rows.deciders, next.deciders, input.is_unique),
                JoinKind::Right => (next.deciders, rows.deciders, false),
                _ => {
                    rows.deciders =
                        self.compact(Sources::union([rows.deciders, next.deciders, condition]), Use::Condition);
                    continue;
                }
            };
            let side = self.share(optional, Use::Condition);
            let matched = self.share(Sources::union([side.clone(), condition]), Use::Condition);
            rows.deciders = if is_unique { kept } else { Sources::union([kept, side.used_as(Use::Repeats)]) };
            self.outer_joins.insert((join, number), OuterJoin { span: input.span, side, matched });
        }
        rows
    }

    fn selected(&mut self, select: &Select) -> Rows {
        let input = select.from.map(|from| self.rows_of(from)).unwrap_or_default();
        let mut deciders = vec![self.conditions(select.filter.iter().chain(&select.group_by).chain(&select.having))];
        let order = Sources::union([self.expressions(&select.order_by, &[]), input.order.clone()]);
        deciders.extend(select.generators.iter().map(|call| self.generated_rows(call)).collect::<Vec<_>>());
        if !select.limit.is_empty() {
            deciders.push(order.clone());
        }
        if select.sees_order {
            deciders.push(input.order);
        }
        if select.distinct {
            deciders.push(self.columns(&select.columns, &[]));
        }
        if select.counts_rows && !self.outer_joins.is_empty() {
            self.also_used.push(self.repeating(&input.deciders));
        }
        Rows { deciders: Sources::union([input.deciders, Sources::union(deciders).used_as(Use::Condition)]), order }
    }

    /// The optional sides that may repeat some rows.
    fn repeating(&self, deciders: &Sources) -> Sources {
        let mut opened = Default::default();
        self.result.expand_new(deciders.iter(), Use::Repeats, &mut opened);
        opened
            .into_iter()
            .filter(|set| set.usage == Use::Repeats)
            .map(|set| Source { usage: Use::Condition, ..set })
            .collect()
    }

    fn combined(&mut self, branches: &[Branch]) -> Rows {
        let compared =
            branches.iter().rposition(|branch| branch.operator != SetOperator::UnionAll).map_or(0, |last| last + 1);
        let mut deciders = Vec::new();
        let mut order = Vec::new();
        for (index, branch) in branches.iter().enumerate() {
            let rows = self.rows_of(branch.rel);
            deciders.push(rows.deciders);
            if index < compared {
                deciders.push(self.columns(&branch.columns, &[]).used_as(Use::Condition));
            }
            order.push(rows.order);
        }
        Rows { deciders: Sources::union(deciders), order: Sources::union(order) }
    }
}
