//! The columns that a change drops or computes differently, and who reads them.

use std::collections::{BTreeMap, BTreeSet};

use super::tasks::TaskChanges;
use crate::graph::{Analysis, Node};
use crate::model::{Name, TableName};
use crate::resolve::columns::{Origin, Use};
use crate::sql::plan::{Action, Expr, Item, Rel};

/// Following a column costs a pass over the project, and a reviewer reads only so many.
const MAX_FOLLOWED: usize = 50;

pub struct ColumnChange {
    pub table: TableName,
    pub column: Name,
    pub dropped: bool,
    /// The tasks that use it, directly or through other tables.
    pub readers: Vec<Node>,
}

/// A column's value sources, and the fingerprints of the expressions that bear on it.
type Recipe = (BTreeSet<Origin>, BTreeSet<u64>);

pub(super) fn changed(before: &Analysis, after: &Analysis, tasks: &TaskChanges) -> Vec<ColumnChange> {
    let mut changes: BTreeMap<(TableName, Name), bool> = BTreeMap::new();
    for (task, was) in tasks.changed.iter().filter_map(|(task, _)| Some((*task, tasks.predecessor[*task]?))) {
        let (Some(old), Some(new)) = (recipes(before, was), recipes(after, task)) else { continue };
        let is_written = |table: TableName| new.keys().any(|(own, _)| *own == table);
        changes.extend(old.iter().filter(|((table, _), _)| is_written(*table)).filter_map(|(column, recipe)| {
            match new.get(column) {
                Some(now) => (now != recipe).then_some((*column, false)),
                None => Some((*column, true)),
            }
        }));
    }
    for (table, old) in before.scripts.catalog.schemas().filter(|(_, schema)| schema.certain) {
        let new = after.scripts.catalog.schema(table).filter(|schema| schema.certain);
        changes.extend(
            old.columns
                .iter()
                .filter(|column| new.is_some_and(|new| !new.columns.contains(column)))
                .map(|column| ((table, *column), true)),
        );
    }
    let mut changes: Vec<_> = changes.into_iter().collect();
    changes.sort_by_key(|(_, dropped)| !dropped);
    let change = |(index, ((table, column), dropped)): (usize, ((TableName, Name), bool))| {
        let impact = (index < MAX_FOLLOWED).then(|| after.graph.column_impact(&[(table, column)], &after.scripts));
        ColumnChange {
            table,
            column,
            dropped,
            readers: impact.into_iter().flat_map(|impact| impact.tasks.into_keys()).collect(),
        }
    };
    changes.into_iter().enumerate().map(change).collect()
}

fn recipes(analysis: &Analysis, task: Node) -> Option<BTreeMap<(TableName, Name), Recipe>> {
    let own = &analysis.graph.tasks[task];
    let (plan, text) = (
        Some(analysis.scripts.all[own.script.as_ref()?.0].whole_plan()).filter(|plan| plan.error().is_none())?,
        &own.file()?.file.text,
    );
    let context = crate::sql::Context {
        dialect: analysis.project.settings.dialect,
        default_database: None,
        variables: Default::default(),
    };
    let fingerprint = |item: &Item| {
        let is_computed = !matches!(item.expr, Expr::Column(_) | Expr::Star(_));
        is_computed.then(|| crate::sql::plan(&format!("select {}", &text[item.span.range()]), &context).fingerprint)
    };
    let queries = plan.actions().filter_map(|action| match action {
        Action::Insert(insert) => Some((insert.target.span, &insert.query)),
        Action::Create(create) => Some((create.target.span, create.query.as_ref()?)),
        _ => None,
    });
    let mut everywhere = Vec::new();
    queries
        .clone()
        .map(|(_, query)| query)
        .chain(plan.named.iter().map(|named| &named.body))
        .for_each(|query| collect_items(query, &mut everywhere));
    let named = |name: Name| everywhere.iter().copied().filter(move |item| item.name() == Some(name));
    let mut recipes: BTreeMap<_, Recipe> = BTreeMap::new();
    for (table, output) in
        analysis.graph.outputs(task, &analysis.scripts).iter().filter_map(|output| Some((output.table?, output)))
    {
        let top = queries
            .clone()
            .find(|(span, _)| *span == output.span)
            .and_then(|(_, query)| if let Rel::Select(select) = query { Some(&select.items) } else { None });
        let top = top.filter(|items| items.iter().all(|item| item.width() == Some(1)));
        for (position, (column, sources)) in
            output.columns.iter().enumerate().filter(|_| own.access.written_tables().contains(&table))
        {
            let (origins, expressions) = recipes.entry((table, *column)).or_default();
            origins.extend(sources.iter().filter(|source| source.usage == Use::Value).map(|source| source.origin));
            let mut open: Vec<&Item> = match top.and_then(|items| items.get(position)) {
                Some(item) => vec![item],
                None => named(*column).collect(),
            };
            // An item may use those of the CTEs and subqueries below it, by their names.
            let mut seen = BTreeSet::new();
            while let Some(item) = open.pop() {
                expressions.extend(fingerprint(item));
                item.expr.walk(&mut |part| {
                    if let Expr::Column(used) = part {
                        open.extend(used.path.iter().filter(|name| seen.insert(**name)).flat_map(|name| named(*name)));
                    }
                });
            }
        }
    }
    Some(recipes)
}

fn collect_items<'a>(query: &'a Rel, items: &mut Vec<&'a Item>) {
    match query {
        Rel::Select(select) => {
            items.extend(&select.items);
            select.from.iter().for_each(|from| collect_items(from, items));
        }
        Rel::Alias(alias) => collect_items(&alias.input, items),
        Rel::Join(inputs) => inputs.iter().for_each(|input| collect_items(&input.rel, items)),
        Rel::Union(branches) => branches.iter().for_each(|(_, branch)| collect_items(branch, items)),
        _ => {}
    }
}
