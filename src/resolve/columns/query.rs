//! Works out the columns of a query, and the sources of each.

use super::Fault;
use super::relation::{Field, FieldName, Lookup, Origin, Relation, Sources, Use, Visible};
use crate::model::{HashMap, Name, Span, TableName};
use crate::resolve::{Catalog, Schema};
use crate::sql::plan::{
    ColumnRef, Expr, Item, JoinCondition, JoinInput, JoinKind, Pivot, Rel, Select, SetOperator, TableRef,
};

pub(super) struct Binder<'a> {
    pub catalog: &'a Catalog,
    /// The tables that the script itself has created so far.
    pub schemas: HashMap<TableName, Option<Schema>>,
    pub temporary: HashMap<TableName, Relation>,
    pub named: Vec<Relation>,
    pub faults: Vec<Fault>,
    /// The optional side of each outer join met, with the tables it reads.
    pub joins: Vec<(Span, Vec<TableName>)>,
    /// Set while a name may belong to a query that is out of sight.
    pub lenient: bool,
}

/// Where names are looked up: a relation, then the select list's aliases, then the queries around it.
#[derive(Clone, Copy)]
pub(super) struct Scope<'s> {
    relation: &'s Relation,
    aliases: &'s [Field],
    /// In HAVING and ORDER BY, an alias wins over a column.
    aliases_first: bool,
    parameters: &'s [Name],
    outer: Option<&'s Scope<'s>>,
}

impl<'s> Scope<'s> {
    pub fn new(relation: &'s Relation, outer: Option<&'s Scope<'s>>) -> Self {
        Self { relation, aliases: &[], aliases_first: false, parameters: &[], outer }
    }

    fn chain(&'s self) -> impl Iterator<Item = &'s Self> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }
}

impl Binder<'_> {
    pub fn schema(&self, table: TableName) -> Option<&Schema> {
        self.schemas.get(&table).map_or_else(|| self.catalog.schema(table), Option::as_ref)
    }

    pub fn relation(&mut self, rel: &Rel, outer: Option<&Scope<'_>>) -> Relation {
        let nothing = Relation::default();
        match rel {
            Rel::Scan(table) => self.scan(table),
            Rel::Named(index) => self.named[*index].clone(),
            Rel::Outside => Relation { fields: vec![Field::new(FieldName::Open, Sources::default())], ..nothing },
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
                    fields: vec![Field::new(FieldName::Open, sources)],
                    unique_by: None,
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
        Relation { fields, rows: Sources::of(Origin::Rows(table.name), Use::Condition), unique_by: None }
    }

    fn join(&mut self, left: Relation, input: &JoinInput, outer: Option<&Scope<'_>>) -> Relation {
        let beside = Scope::new(&left, outer);
        let right = self.relation(&input.rel, if input.lateral { Some(&beside) } else { outer });
        let known = |side: &Relation| -> Vec<Name> {
            side.columns()
                .filter_map(|field| if let FieldName::Known(name) = field.name { Some(name) } else { None })
                .collect()
        };
        let shared: Vec<(Name, Span)> = match &input.condition {
            JoinCondition::Using(columns) => columns.iter().map(|column| (column.name, column.span)).collect(),
            JoinCondition::Natural => known(&left)
                .into_iter()
                .filter(|name| known(&right).contains(name))
                .map(|name| (name, input.span))
                .collect(),
            JoinCondition::On(_) | JoinCondition::None => Vec::new(),
        };
        let mut side = |side: &Relation, (name, span): (Name, Span)| {
            self.column(&ColumnRef { path: [name].into(), span }, &Scope::new(side, None))
        };
        let keys: Vec<(Sources, Sources)> = shared.iter().map(|key| (side(&left, *key), side(&right, *key))).collect();
        let is_unique = matches_one_row(&right, &input.condition);
        let (left_rows, right_rows, split) = (left.rows, right.rows, left.fields.len());
        let mut both = Relation { fields: left.fields, ..Relation::default() };
        both.fields.extend(right.fields);
        let condition = match &input.condition {
            JoinCondition::On(condition) => self.expression(condition, &Scope::new(&both, outer)),
            JoinCondition::Natural if both.is_open() => both.all_columns().uncertain(),
            _ => Sources::union(keys.iter().flat_map(|(left, right)| [left.clone(), right.clone()])),
        }
        .used_as(Use::Condition);

        // The optional side decides no rows; whether a row finds a partner shows only in that side's columns.
        let mut optional = |fields: &mut [Field], rows: Sources, kept: Sources, is_unique: bool| {
            let mut tables: Vec<TableName> = rows.iter().filter_map(|source| source.origin.table()).collect();
            tables.sort();
            tables.dedup();
            self.joins.push((input.span, tables));
            let matched = Sources::union([
                rows.clone(),
                condition.clone(),
                Sources::of(Origin::Join(self.joins.len() - 1), Use::Condition),
            ]);
            fields
                .iter_mut()
                .for_each(|field| field.sources = Sources::union([field.sources.clone(), matched.clone()]));
            Sources::union([kept, if is_unique { Sources::default() } else { rows.used_as(Use::Repeats) }])
        };
        both.rows = match input.kind {
            JoinKind::Left => optional(&mut both.fields[split..], right_rows, left_rows, is_unique),
            JoinKind::Right => optional(&mut both.fields[..split], left_rows, right_rows, false),
            _ => Sources::union([left_rows, right_rows, condition.clone()]),
        };
        if matches!(input.kind, JoinKind::Semi | JoinKind::Anti) {
            both.fields.truncate(split);
        }
        let is_key = |field: &Field| shared.iter().any(|(name, _)| field.name == FieldName::Known(*name));
        both.fields.iter_mut().filter(|field| is_key(field)).for_each(|field| field.visible = Visible::WhenQualified);
        let merged = shared.iter().zip(keys).map(|((name, _), (left, right))| {
            let sources = match input.kind {
                JoinKind::Right => right,
                JoinKind::Full => Sources::union([left, right]),
                _ => left,
            };
            Field::new(FieldName::Known(*name), sources)
        });
        both.fields.splice(0..0, merged);
        both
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
        rows.extend(select.order_by.iter().map(|expr| key(expr, &aliases_first)).filter(|_| select.limited));
        rows.extend(select.distinct.then(|| output.all_columns()));
        output.rows = Sources::union([input.rows.clone(), Sources::union(rows).used_as(Use::Condition)]);
        output.unique_by = unique_by(select);
        output
    }

    fn item(&mut self, item: &Item, scope: &Scope<'_>, windows: &Sources) -> Vec<Field> {
        if let Expr::Star(star) = &item.expr {
            let under = scope.relation.fields.iter().filter(|field| field.is_under(&star.qualifier));
            let kept =
                under.filter(|field| !matches!(field.name, FieldName::Known(name) if star.except.contains(&name)));
            let visible =
                |field: &Field| if field.visible == Visible::WhenQualified { Visible::Always } else { field.visible };
            let fields: Vec<Field> =
                kept.map(|field| Field { alias: None, visible: visible(field), ..field.clone() }).collect();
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
            (None, None) => vec![FieldName::Open],
        };
        names.into_iter().map(|name| Field::new(name, sources.clone())).collect()
    }

    fn union(&mut self, branches: &[(SetOperator, Rel)], outer: Option<&Scope<'_>>) -> Relation {
        let first = self.relation(&branches[0].1, outer);
        let mut columns: Vec<Vec<Sources>> = first.columns().map(|field| vec![field.sources.clone()]).collect();
        let (mut rows, mut compared) = (vec![first.rows.clone()], vec![first.all_columns()]);
        for (operator, branch) in &branches[1..] {
            let branch = self.relation(branch, outer);
            compared.push(branch.all_columns());
            if *operator != SetOperator::UnionAll {
                rows.push(Sources::union(compared.drain(..)).used_as(Use::Condition));
            }
            rows.push(branch.rows.clone());
            if *operator != SetOperator::Except {
                columns.iter_mut().zip(aligned(&first, &branch)).for_each(|(column, sources)| column.push(sources));
            }
        }
        let fields =
            first.columns().zip(columns).map(|(field, sources)| Field::new(field.name, Sources::union(sources)));
        let unlisted = first.fields.iter().filter(|field| field.visible == Visible::AsLastResort);
        let mut union = Relation { fields: fields.collect(), rows: Sources::union(rows), unique_by: None };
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
        Relation { rows: Sources::union([relation.rows, decides]), fields: relation.fields, unique_by: None }
    }

    pub fn expressions<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>, scope: &Scope<'_>) -> Sources {
        Sources::union(all.into_iter().map(|expr| self.expression(expr, scope)))
    }

    pub fn expression(&mut self, expr: &Expr, scope: &Scope<'_>) -> Sources {
        match expr {
            Expr::Column(column) => self.column(column, scope),
            Expr::Call(name, arguments)
                if name == "count" && matches!(&**arguments, [Expr::Star(star)] if star.qualifier.is_empty()) =>
            {
                Sources::default()
            }
            Expr::Call(name, arguments) if let ("exists", [Expr::Subquery(query)]) = (name.as_str(), &**arguments) => {
                self.relation(query, Some(scope)).rows
            }
            Expr::Subquery(query) => {
                let relation = self.relation(query, Some(scope));
                Sources::union([relation.all_columns(), relation.rows])
            }
            Expr::Lambda(lambda) => {
                let parameters = [scope.parameters, &lambda.0].concat();
                self.expression(&lambda.1, &Scope { parameters: &parameters, ..*scope })
            }
            Expr::Star(star)
                if star.qualifier.is_empty()
                    || scope.relation.fields.iter().any(|field| field.is_under(&star.qualifier)) =>
            {
                Sources::union(
                    scope
                        .relation
                        .fields
                        .iter()
                        .filter(|field| field.is_under(&star.qualifier))
                        .map(|field| field.sources.unnamed()),
                )
            }
            Expr::Star(star) => {
                let was_lenient = std::mem::replace(&mut self.lenient, true);
                let sources =
                    self.column(&ColumnRef { path: star.qualifier.clone().into(), span: Span::default() }, scope);
                self.lenient = was_lenient;
                sources
            }
            other => self.expressions(other.children(), scope),
        }
    }

    fn column(&mut self, column: &ColumnRef, scope: &Scope<'_>) -> Sources {
        let path = &*column.path;
        if scope.chain().any(|scope| scope.parameters.contains(&path[0])) {
            return Sources::default();
        }
        if let Some((owner, length)) =
            scope.chain().map(|scope| (scope, scope.relation.qualifier_length(path))).find(|(_, length)| *length > 0)
        {
            return match (owner.relation.lookup(&path[..length], path[length]), owner.relation.lookup(&[], path[0])) {
                (Lookup::Found(sources) | Lookup::Possible(sources), _) | (_, Lookup::Found(sources)) => sources,
                _ => self.missing(
                    path[length],
                    column.span,
                    owner.relation.fields.iter().filter(|field| field.is_under(&path[..length])),
                ),
            };
        }
        let (name, mut possible) = (path[0], None::<Sources>);
        for scope in scope.chain() {
            let aliased = scope
                .aliases
                .iter()
                .find(|field| field.name == FieldName::Known(name) && field.table.is_none())
                .map(|field| field.sources.clone());
            let found = match (scope.relation.lookup(&[], name), aliased) {
                (Lookup::Found(own), Some(alias)) if scope.aliases_first => Sources::union([own, alias]),
                (Lookup::Found(sources), _) | (Lookup::Absent, Some(sources)) => sources,
                (Lookup::Possible(own), Some(alias))
                    if scope.aliases_first || own.iter().all(|source| alias.contains(source)) =>
                {
                    alias
                }
                (Lookup::Possible(own), Some(alias)) => Sources::union([own, alias]).uncertain(),
                (Lookup::Possible(sources), None) => {
                    // The innermost table is the likely one; a query around it may still be what picks the rows.
                    let outer = |inner: Sources| Sources::union([inner, sources.uncertain().used_as(Use::Condition)]);
                    possible = Some(possible.map_or(sources.clone(), outer));
                    continue;
                }
                (Lookup::Absent, None) => continue,
            };
            return possible.map_or(found.clone(), |inner| Sources::union([inner, found]).uncertain());
        }
        possible
            .unwrap_or_else(|| self.missing(name, column.span, scope.chain().flat_map(|scope| &scope.relation.fields)))
    }

    /// Records a column that none of `fields` is. For all that is known, it could come from any of them.
    fn missing<'f>(&mut self, name: Name, span: Span, fields: impl Iterator<Item = &'f Field>) -> Sources {
        let fields: Vec<&Field> = fields.collect();
        let mut tables: Vec<TableName> = fields.iter().filter_map(|field| field.table).collect();
        tables.sort();
        tables.dedup();
        let schemas: Vec<(TableName, Schema)> =
            tables.iter().filter_map(|table| Some((*table, self.schema(*table)?.clone()))).collect();
        let is_virtual = name.starts_with('_') || name.contains("__") || name == "user";
        if !self.lenient
            && !is_virtual
            && !schemas.is_empty()
            && schemas.iter().all(|(_, schema)| !schema.columns.contains(&name))
        {
            self.faults.push(Fault::MissingColumn { name, span, tables: schemas });
        }
        let candidates = tables.iter().map(|table| Sources::of(Origin::Column(*table, name), Use::Value));
        let others = fields
            .iter()
            .filter(|field| field.table.is_none())
            .map(|field| field.sources.unnamed().used_as(Use::Condition));
        Sources::union(candidates.chain(others)).uncertain()
    }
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

fn unique_by(select: &Select) -> Option<Vec<Name>> {
    let last = |expr: &Expr| if let Expr::Column(column) = expr { column.path.last().copied() } else { None };
    if select.distinct {
        return select.items.iter().map(Item::name).collect();
    }
    let output = |key: &Expr| {
        select.items.iter().find(|item| last(&item.expr).is_some() && last(&item.expr) == last(key))?.name()
    };
    select.group_by.iter().map(output).collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty() && !select.subtotals)
}

/// Whether the join's equalities cover a unique key of its right side.
fn matches_one_row(right: &Relation, condition: &JoinCondition) -> bool {
    let alias = right.fields.first().and_then(|field| field.alias);
    let equated: Vec<Name> = match condition {
        JoinCondition::Using(columns) => columns.iter().map(|column| column.name).collect(),
        JoinCondition::On(condition) => {
            let equal = crate::sql::plan::Operator::Compare(crate::sql::plan::Comparison::Equal);
            let sides = condition.conjuncts().into_iter().flat_map(|part| match part {
                Expr::Test(test) if test.operator == equal => test.operands.as_slice(),
                _ => &[],
            });
            sides
                .filter_map(|side| {
                    if let Expr::Column(ColumnRef { path, .. }) = side
                        && let [own, name] = **path
                        && Some(own) == alias
                    {
                        Some(name)
                    } else {
                        None
                    }
                })
                .collect()
        }
        _ => Vec::new(),
    };
    right.unique_by.as_ref().is_some_and(|keys| keys.iter().all(|key| equated.contains(key)))
}
