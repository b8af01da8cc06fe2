//! The partition values that a statement or a table's name spells out.

use crate::model::Name;
use crate::resolve::{ColumnKey, Filter, Term};
use crate::sql::plan::{Action, Comparison, Effect, Expr, PartitionValue, TableRef, TextPart};

/// The known values of the rows that an action deletes or replaces, unless it only prunes old ones.
pub(super) fn cleared_rows(action: &Action) -> Option<Vec<(Name, Term)>> {
    match action {
        Action::Insert(insert) => insert.overwrite.then(|| static_values(&insert.partition)),
        Action::Load { overwrite, partition, .. } => overwrite.then(|| static_values(partition)),
        Action::Change(change) => {
            let deletes = change.clauses.iter().any(|clause| matches!(clause.effect, Effect::Delete));
            let prunes = matches!(change.condition.as_ref().map(Filter::of), Some(Filter::Atom(atom)) if atom.comparison == Comparison::Less);
            (deletes && !prunes).then(Vec::new)
        }
        Action::Create(create) => (!create.if_not_exists).then(Vec::new),
        Action::Clear { partition, .. } => {
            let is_range = partition.iter().any(|part| matches!(part.value, Some(Expr::Constant)));
            (!is_range).then(|| static_values(partition))
        }
        other => matches!(other, Action::Drop(_) | Action::Move { .. }).then(Vec::new),
    }
}

pub(super) fn static_values(partition: &[PartitionValue]) -> Vec<(Name, Term)> {
    partition
        .iter()
        .filter_map(|part| Some((part.column.name, Term::of(part.value.as_ref()?).filter(|term| !term.has_column())?)))
        .collect()
}

/// The columns that a condition holds to one value, less those that the statement changes.
pub(super) fn pinned_by(condition: Option<&Expr>, changed: &[Name]) -> Vec<(Name, Term)> {
    let pinned = |conjunct: &Expr| match Filter::of(conjunct) {
        Filter::Atom(atom) if atom.comparison == Comparison::Equal => match atom.subject {
            Term::Column(ColumnKey::Named { name, .. }) if !changed.contains(&name) => Some((name, atom.bound)),
            _ => None,
        },
        _ => None,
    };
    condition.into_iter().flat_map(Expr::conjuncts).filter_map(pinned).collect()
}

pub(super) fn name_value(table: &TableRef) -> Option<(Name, Term)> {
    table.dated.as_ref().map(|parts| (ColumnKey::table_name(), Term::of_text(parts)))
}

pub(super) fn shape(table: &TableRef) -> Option<Name> {
    let part = |part: &TextPart| match part {
        TextPart::Text(text) => text.to_string(),
        TextPart::Date(date) => date.shape().to_lowercase(),
    };
    table.dated.as_ref().map(|parts| Name::from(&parts.iter().map(part).collect::<String>()))
}
