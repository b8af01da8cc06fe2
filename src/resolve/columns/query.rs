//! Works out the columns of a query, and the sources of each.

use super::Fault;
use super::relation::{Field, FieldName, Origin, Relation, Sources, Use, Visible};
use super::scope::Scope;
use crate::model::{HashMap, Name, Span, TableName};
use crate::resolve::{Catalog, Schema};
use crate::sql::plan::{ColumnRef, Expr, Item, Pivot, Rel, Select, SetOperator, TableRef};

/// In a grouped query any unknown function may be such a one too.
const ORDERED_FUNCTIONS: [&str; 12] = [
    "collect_list",
    "collect_set",
    "array_agg",
    "listagg",
    "first",
    "last",
    "first_value",
    "last_value",
    "any_value",
    "monotonically_increasing_id",
    "user function",
    Expr::SCRIPT,
];

pub(super) struct Binder<'a> {
    pub catalog: &'a Catalog,
    /// The tables that the script itself has created so far.
    pub schemas: HashMap<TableName, Option<Schema>>,
    pub temporary: HashMap<TableName, Relation>,
    /// Each with the names in it that may belong to a query around it.
    pub named: Vec<(Relation, Vec<ColumnRef>)>,
    pub faults: Vec<Fault>,
    /// The optional side of each outer join met, with the tables it reads.
    pub joins: Vec<(Span, Vec<TableName>)>,
    /// Set while a name may belong to a query that is out of sight, and gathers those that might.
    pub free_names: Option<Vec<ColumnRef>>,
    /// Every column that is named, whether or not it reaches a result.
    pub mentions: Vec<Sources>,
    pub outside_reads: usize,
}

impl Binder<'_> {
    pub fn schema(&self, table: TableName) -> Option<&Schema> {
        self.schemas.get(&table).map_or_else(|| self.catalog.schema(table), Option::as_ref)
    }

    pub fn relation(&mut self, rel: &Rel, outer: Option<&Scope<'_>>) -> Relation {
        let nothing = Relation::default();
        match rel {
            Rel::Scan(table) => self.scan(table),
            Rel::Named(index) => self.named_query(*index, outer),
            Rel::Outside => {
                self.outside_reads += 1;
                Relation { fields: vec![Field::new(FieldName::Open, Sources::default())], ..nothing }
            }
            Rel::Values(rows) => {
                let scope = Scope::new(&nothing, outer);
                let mut column = |index: usize| {
                    let sources = self.expressions(rows.iter().filter_map(|row| row.get(index)), &scope);
                    Field::new(FieldName::Known(Name::from(&format!("col{}", index + 1))), sources)
                };
                Relation { fields: (0..rows[0].len()).map(&mut column).collect(), ..Relation::default() }
            }
            Rel::Generator(function) => {
                let sources = self.expression(function, &Scope::new(&nothing, outer));
                Relation {
                    rows: generated_rows(function, &sources),
                    fields: generated_names(function)
                        .into_iter()
                        .map(|name| Field::new(name, sources.clone()))
                        .collect(),
                    ..nothing
                }
            }
            Rel::Alias(alias) => {
                let mut relation = self.relation(&alias.input, outer);
                if matches!(alias.input, Rel::Generator(_)) && !alias.columns.is_empty() {
                    relation.fields =
                        vec![Field::new(FieldName::Anonymous, relation.all_columns()); alias.columns.len()];
                }
                relation = relation.renamed(&alias.columns);
                relation.fields.retain(|field| field.visible != Visible::WhenQualified);
                relation.fields.iter_mut().for_each(|field| field.alias = alias.name);
                relation
            }
            Rel::Join(inputs) => {
                let first = self.relation(&inputs[0].rel, outer);
                inputs[1..].iter().fold(first, |left, input| self.join(left, input, outer))
            }
            Rel::Select(select) => self.select(select, outer),
            Rel::Union(branches) => self.union(branches, outer),
            Rel::Pivot(pivot) => self.pivot(pivot, outer),
        }
    }

    fn named_query(&mut self, index: usize, outer: Option<&Scope<'_>>) -> Relation {
        let (mut relation, free_names) = self.named[index].clone();
        for column in free_names {
            match outer.filter(|scope| scope.certainly_has(&column.path)) {
                Some(scope) => {
                    relation.rows = Sources::union([relation.rows, self.column(&column, scope).used_as(Use::Condition)])
                }
                None => self.note_free(&column),
            }
        }
        relation
    }

    pub fn scan(&self, table: &TableRef) -> Relation {
        let alias = Some(Name::from(table.name.bare()));
        if let Some(relation) = self.temporary.get(&table.name).filter(|_| table.temporary) {
            return Relation {
                fields: relation.fields.iter().map(|field| Field { alias, ..field.clone() }).collect(),
                ..relation.clone()
            };
        }
        let field = |name, origin| Field {
            alias,
            table: Some(table.name),
            ..Field::new(name, Sources::of(origin, Use::Value))
        };
        let open = field(FieldName::Open, Origin::Namesake(table.name));
        let fields = match self.schema(table.name) {
            None => vec![open],
            Some(schema) => {
                let known =
                    schema.columns.iter().map(|name| field(FieldName::Known(*name), Origin::Column(table.name, *name)));
                known.chain((!schema.certain).then_some(Field { visible: Visible::AsLastResort, ..open })).collect()
            }
        };
        Relation { fields, rows: Sources::of(Origin::Rows(table.name), Use::Condition), ..Relation::default() }
    }

    fn select(&mut self, select: &Select, outer: Option<&Scope<'_>>) -> Relation {
        let input = select.from.as_ref().map(|from| self.relation(from, outer)).unwrap_or_default();
        let scope = Scope::new(&input, outer);
        let windows = self.expressions(&select.windows, &scope);
        let (mut fields, mut rows) = (Vec::<Field>::new(), Vec::new());
        for item in &select.items {
            let added = self.item(item, &Scope { aliases: &fields, ..scope }, &windows);
            if item.expr.is_generator() {
                rows.push(generated_rows(&item.expr, &added[0].sources));
            }
            fields.extend(added);
        }
        let mut output = Relation { fields, ..Relation::default() };
        let with_aliases = Scope { aliases: &output.fields, ..scope };
        let aliases_first = Scope { aliases_first: true, ..with_aliases };
        let mut key = |key: &Expr, scope: &Scope<'_>| match key {
            Expr::Integer(position) if !output.is_open() => output
                .columns()
                .nth((*position as usize).wrapping_sub(1))
                .map(|field| field.sources.clone())
                .unwrap_or_default(),
            Expr::Integer(_) => output.all_columns().uncertain(),
            Expr::Call(name, _) if name == "group by all" => output.all_columns(),
            Expr::Column(column) if *column.path == [Name::from("all")] => output.all_columns(),
            other => self.expression(other, scope),
        };
        rows.extend(select.filter.iter().map(|filter| key(filter, &scope)));
        rows.extend(select.group_by.iter().map(|expr| key(expr, &with_aliases)));
        rows.extend(select.having.iter().flat_map(|expr| [key(expr, &aliases_first), windows.clone()]));
        let order =
            Sources::union(select.order_by.iter().map(|expr| key(expr, &aliases_first)).chain([input.order.clone()]));
        rows.extend(select.limited.then(|| order.clone()));
        rows.extend((!input.order.is_empty() && sees_order(select)).then(|| input.order.clone()));
        rows.extend(select.distinct.then(|| output.all_columns()));
        output.rows = Sources::union([input.rows.clone(), Sources::union(rows).used_as(Use::Condition)]);
        (output.order, output.unique_by) = (order, unique_by(select));
        output
    }

    fn item(&mut self, item: &Item, scope: &Scope<'_>, windows: &Sources) -> Vec<Field> {
        if let Expr::Star(star) = &item.expr {
            let under = scope.relation.fields.iter().filter(|field| field.is_under(&star.qualifier));
            let mut kept: Vec<&Field> = under
                .filter(|field| !matches!(field.name, FieldName::Known(name) if star.except.contains(&name)))
                .collect();
            if star.keys_first {
                let place = |key: &Field| scope.relation.fields.iter().position(|merged| merged.name == key.name);
                kept.sort_by_key(|field| {
                    (field.visible == Visible::WhenQualified).then(|| place(field)).flatten().unwrap_or(usize::MAX)
                });
            }
            let visible =
                |field: &Field| if field.visible == Visible::WhenQualified { Visible::Always } else { field.visible };
            let fields: Vec<Field> =
                kept.into_iter().map(|field| Field { alias: None, visible: visible(field), ..field.clone() }).collect();
            if !star.pattern && (!fields.is_empty() || star.qualifier.is_empty()) {
                return fields;
            }
            // A pattern's columns, or a struct's fields: their names are unknown.
            let candidates = fields.iter().map(|field| field.sources.unnamed().uncertain());
            let sources = if star.pattern { Sources::union(candidates) } else { self.expression(&item.expr, scope) };
            return vec![Field::new(FieldName::Open, sources)];
        }
        let mut sources = self.expression(&item.expr, scope);
        item.expr.walk(&mut |part| {
            if matches!(part, Expr::Window(window) if window.named) {
                sources = Sources::union([sources.clone(), windows.clone()]);
            }
        });
        let names: Vec<FieldName> = match (item.name(), item.width()) {
            (Some(name), _) => vec![FieldName::Known(name)],
            (None, Some(1)) => vec![FieldName::Anonymous],
            (None, Some(_)) => item.aliases.iter().map(|name| FieldName::Known(*name)).collect(),
            (None, None) => generated_names(&item.expr),
        };
        names.into_iter().map(|name| Field::new(name, sources.clone())).collect()
    }

    fn union(&mut self, branches: &[(SetOperator, Rel)], outer: Option<&Scope<'_>>) -> Relation {
        let first = self.relation(&branches[0].1, outer);
        let (mut order, outside_before) = (vec![first.order.clone()], self.outside_reads);
        let mut columns: Vec<Vec<Sources>> = first.columns().map(|field| vec![field.sources.clone()]).collect();
        let (mut rows, mut compared) = (vec![first.rows.clone()], vec![first.all_columns()]);
        for (operator, branch) in &branches[1..] {
            let branch = self.relation(branch, outer);
            compared.push(branch.all_columns());
            if *operator != SetOperator::UnionAll {
                rows.push(Sources::union(compared.drain(..)).used_as(Use::Condition));
            }
            rows.push(branch.rows.clone());
            order.push(branch.order.clone());
            if *operator != SetOperator::Except {
                columns.iter_mut().zip(aligned(&first, &branch)).for_each(|(column, sources)| column.push(sources));
            }
        }
        // In a recursive CTE, any column may pass into any other.
        if self.outside_reads > outside_before {
            rows.push(
                Sources::union(columns.iter().flatten().map(Sources::unnamed)).uncertain().used_as(Use::Condition),
            );
        }
        let fields =
            first.columns().zip(columns).map(|(field, sources)| Field::new(field.name, Sources::union(sources)));
        let unlisted = first.fields.iter().filter(|field| field.visible == Visible::AsLastResort);
        let mut union = Relation {
            fields: fields.collect(),
            rows: Sources::union(rows),
            order: Sources::union(order),
            unique_by: None,
        };
        let anything = union.all_columns().uncertain();
        union.fields.extend(unlisted.map(|field| Field { sources: anything.clone(), ..field.clone() }));
        union
    }

    fn pivot(&mut self, pivot: &Pivot, outer: Option<&Scope<'_>>) -> Relation {
        let mut relation = self.relation(&pivot.input, outer);
        let scope = Scope::new(&relation, outer);
        let keys = self.expressions(&pivot.keys, &scope).used_as(Use::Condition);
        let picked_by = if pivot.unpivot { Sources::default() } else { keys.clone() };
        let mut output = |(name, expr): &(Name, Expr)| {
            Field::new(FieldName::Known(*name), Sources::union([self.expression(expr, &scope), picked_by.clone()]))
        };
        let outputs: Vec<Field> = pivot.outputs.iter().map(&mut output).collect();
        let mut used = Vec::new();
        for expr in pivot.keys.iter().chain(pivot.outputs.iter().map(|(_, expr)| expr)) {
            expr.walk(&mut |part| used.extend(if let Expr::Column(column) = part { &*column.path } else { &[] }));
        }
        relation.fields.retain(|field| !matches!(field.name, FieldName::Known(name) if used.contains(&name)));
        let decides = if pivot.unpivot { keys } else { relation.all_columns().used_as(Use::Condition) };
        relation.fields.extend(outputs);
        Relation { rows: Sources::union([relation.rows.clone(), decides]), unique_by: None, ..relation }
    }
}

fn generated_names(function: &Expr) -> Vec<FieldName> {
    let known = |names: &[&str]| names.iter().map(|name| FieldName::Known(Name::from(name))).collect();
    function.generated_names().map_or(vec![FieldName::Open], known)
}

/// What decides how many rows a generator yields.
fn generated_rows(function: &Expr, arguments: &Sources) -> Sources {
    let one_row = matches!(function, Expr::Call(name, _) if name.ends_with("_tuple"));
    if one_row { Sources::default() } else { arguments.used_as(Use::Condition) }
}

/// The sources that a later branch of a union gives to each column of the first.
fn aligned(first: &Relation, branch: &Relation) -> Vec<Sources> {
    let count = first.columns().count();
    if !first.is_open() {
        return branch.by_position(count);
    }
    // Names need not line up across an unknown schema, so a namesake is only a candidate.
    let anything = branch.all_columns().uncertain();
    let open = |field: &&Field| field.name == FieldName::Open;
    let namesakes = Sources::union(branch.columns().map(|field| field.sources.uncertain()));
    let unsure = Sources::union([namesakes, anything.used_as(Use::Condition)]);
    let (before, after) = (
        first.columns().take_while(|field| !open(field)).count(),
        first.columns().rev().take_while(|field| !open(field)).count(),
    );
    let placed = branch.by_position(count);
    let column = |(index, field): (usize, &Field)| match field.name {
        _ if index < before || index >= count - after && (branch.is_open() || branch.columns().count() == count) => {
            placed[index].clone()
        }
        FieldName::Open => unsure.clone(),
        _ => anything.clone(),
    };
    first.columns().enumerate().map(column).collect()
}

/// Whether the result may depend on the order in which rows arrive.
fn sees_order(select: &Select) -> bool {
    let mut sees = false;
    for expr in select.expressions() {
        expr.walk(&mut |part| {
            sees |= match part {
                Expr::Window(_) => true,
                Expr::Call(name, _) => {
                    !matches!(name.as_str(), "count" | "sum" | "min" | "max" | "avg")
                        && (!select.group_by.is_empty() || ORDERED_FUNCTIONS.contains(&name.as_str()))
                }
                _ => false,
            }
        });
    }
    sees
}

fn unique_by(select: &Select) -> Option<Vec<Name>> {
    let same = |a: &Expr, b: &Expr| matches!((a, b), (Expr::Column(a), Expr::Column(b)) if a.path.ends_with(&b.path) || b.path.ends_with(&a.path));
    if select.distinct {
        return select.items.iter().map(Item::name).collect();
    }
    let output = |key: &Expr| select.items.iter().find(|item| same(&item.expr, key))?.name();
    select.group_by.iter().map(output).collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty() && !select.subtotals)
}
