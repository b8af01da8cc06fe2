//! The partition values that a statement spells out, in its PARTITION clause, its query, its condition or its table's
//! name.

use super::constants::stored_as;
use super::scans::{MAX_ALIASES, as_input, on_table};
use super::term::BoundColumn;
use super::{Filter, StoredColumn, Term};
use crate::bind::bound::{Bound, ColumnId, Definition, Partition, PartitionValue, Picked, Rel, RelId, Target};
use crate::model::Name;
use crate::sql::plan::{Comparison, TableRef, TextPart};

/// Past this many combinations of values, those of a query count as unknown.
const MAX_ALTERNATIVES: usize = 4096;

pub type Values = Vec<(Name, Term)>;

fn given(partition: &Partition, accepts: impl Fn(Comparison) -> bool) -> Option<(Name, Term)> {
    let PartitionValue::Static(comparison, value) = &partition.value else { return None };
    let value = Term::of(value).filter(|_| accepts(*comparison))?.without_columns()?;
    Some((partition.column, stored_as(value, &partition.ty)?))
}

pub fn static_values(target: &Target) -> Values {
    target
        .partitions
        .iter()
        .filter_map(|partition| given(partition, |comparison| comparison == Comparison::Equal))
        .collect()
}

/// For `DROP PARTITION (dt < …)`: the day up to which partitions go.
pub fn upper_bound(target: &Target) -> Option<(Name, Term)> {
    let is_upper = |comparison| matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
    target
        .partitions
        .iter()
        .filter_map(|partition| given(partition, is_upper))
        .find(|(_, value)| value.follows_run_day())
}

/// The values of each set of rows that a query stores: one for each branch of a union.
pub fn stored_values(bound: &Bound, target: &Target, query: RelId) -> Vec<Values> {
    let filled_by =
        |partition: &Partition| if let PartitionValue::Dynamic(column) = partition.value { column } else { None };
    let fixed = static_values(target);
    let values = |row: Vec<Option<Term>>| {
        let dynamic = target
            .partitions
            .iter()
            .zip(row)
            .filter_map(|(partition, value)| Some((partition.column, stored_as(value?, &partition.ty)?)));
        fixed.iter().cloned().chain(dynamic).collect()
    };
    constants(bound, query, target.partitions.iter().map(filled_by)).into_iter().map(values).collect()
}

/// The values that some columns of a query take together, with `None` for one that is not filled from a constant.
pub fn constants(
    bound: &Bound,
    query: RelId,
    columns: impl Iterator<Item = Option<ColumnId>>,
) -> Vec<Vec<Option<Term>>> {
    let column = |id: ColumnId| Term::Column(BoundColumn { id, certain: true });
    let terms: Vec<Option<Term<BoundColumn>>> = columns.map(|id| id.map(column)).collect();
    let mut rows = Vec::new();
    let unknown = vec![None; terms.len()];
    let mut open = vec![(query, terms)];
    for _ in 0..MAX_ALTERNATIVES * 8 {
        let Some((rel, terms)) = open.pop() else { return rows };
        let mapped = |inner: &dyn Fn(&Definition) -> Option<Term<BoundColumn>>| -> Vec<_> {
            terms.iter().map(|term| term.as_ref()?.substitute(&|outer| inner(&bound[outer.id].definition))).collect()
        };
        let constant = |terms: Vec<Option<Term<BoundColumn>>>| {
            terms.into_iter().map(|term| term?.without_columns()).collect::<Vec<_>>()
        };
        match &bound[rel].rel {
            _ if !terms.iter().flatten().any(Term::has_column) => rows.push(constant(terms)),
            Rel::Use(named) if !bound[*named].is_recursive => {
                open.push((
                    bound[*named].body,
                    mapped(&|definition| {
                        if let Definition::Used { of, .. } = definition { Some(column(*of)) } else { None }
                    }),
                ));
            }
            Rel::Select(select) => {
                let inner = terms
                    .iter()
                    .map(|term| term.as_ref()?.substitute(&|outer| as_input(bound, outer, rel, MAX_ALIASES)))
                    .collect();
                match select.from {
                    Some(from) => open.push((from, inner)),
                    None => rows.push(constant(inner)),
                }
            }
            Rel::SetOperation(branches) => {
                let givers = branches.iter().enumerate().rev().filter(|(_, branch)| branch.operator.gives_rows());
                open.extend(givers.map(|(index, branch)| {
                    (
                        branch.rel,
                        mapped(&|definition| {
                            if let Definition::Merged { branches, .. } = definition {
                                branches.get(index).copied().map(column)
                            } else {
                                None
                            }
                        }),
                    )
                }));
            }
            Rel::Values { rows: count } => rows.extend((0..*count).map(|row| {
                constant(mapped(&|definition| {
                    if let Definition::Listed { cells, .. } = definition { Term::of(cells.get(row)?) } else { None }
                }))
            })),
            _ => rows.push(constant(terms)),
        }
        rows.dedup();
    }
    vec![unknown]
}

/// The filter on a target that its statement's condition makes.
pub fn picked_rows(bound: &Bound, picked: &Picked) -> Filter {
    on_table(bound, picked.scan, &Filter::of(picked.condition.as_ref()))
}

/// The columns that a filter holds to one value.
pub fn pinned_by(filter: &Filter) -> Values {
    let equalities = filter.required().filter(|atom| atom.comparison == Comparison::Equal);
    equalities
        .filter_map(|atom| {
            if let Term::Column(column) = atom.subject { Some((column.name, atom.bound.clone())) } else { None }
        })
        .collect()
}

pub fn name_value(table: &TableRef) -> Option<(Name, Term)> {
    table.dated.as_ref().map(|parts| (StoredColumn::table_name(), Term::of_text(parts)))
}

pub fn shape(table: &TableRef) -> Option<Name> {
    let part = |part: &TextPart| match part {
        TextPart::Text(text) => text.to_string(),
        TextPart::Date(date) => date.shape().to_lowercase(),
    };
    table.dated.as_ref().map(|parts| Name::from(&parts.iter().map(part).collect::<String>()))
}
