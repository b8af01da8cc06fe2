//! Relations by kind, and the clauses of a SELECT.

use std::rc::Rc;

use super::bound::{ColumnId, Definition, Expr, ExprKind, Rel, RelId, Select};
use super::functions::FunctionKind;
use super::lookup::Scope;
use super::placement::Clause;
use super::relation::{Field, FieldName, Placing, Relation, Visible};
use super::tables::qualified;
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::{Dialect, HashMap, HashSet, Name, Span, Type, Version, count};
use crate::sql::plan::{self, Item, Literal, Operation, Pivot, Star};

impl<'a> Binder<'a> {
    pub(super) fn relation(&mut self, rel: &'a plan::Rel, outer: Option<&Scope<'_, 'a>>) -> Relation {
        self.nested(|binder| match rel {
            plan::Rel::Named(named) => binder.named(named, outer),
            plan::Rel::Files => binder.files(),
            plan::Rel::Values(rows) => binder.values(rows, outer),
            plan::Rel::Generator(generator) => binder.table_function(generator, &[], outer),
            plan::Rel::Alias(alias) => {
                let relation = match &alias.input {
                    plan::Rel::Generator(generator) => binder.table_function(generator, &alias.columns, outer),
                    input => {
                        let relation = binder.relation(input, outer);
                        binder.aliased(relation, &alias.columns)
                    }
                };
                qualified(relation, alias.name)
            }
            plan::Rel::Join(inputs) => binder.join(inputs, outer),
            plan::Rel::Select(select) => binder.node(|binder, rel| binder.select(select, rel, outer)),
            plan::Rel::SetOperation(branches) => binder.set_operation(branches, outer),
            plan::Rel::Pivot(pivot) => binder.node(|binder, rel| binder.pivot(pivot, rel, outer)),
            plan::Rel::With(with) => binder.with_ctes(&with.0, outer, |binder| binder.relation(&with.1, outer)),
        })
    }

    fn select(&mut self, select: &'a plan::Select, rel: RelId, outer: Option<&Scope<'_, 'a>>) -> (Rel, Relation) {
        let from = select.from.as_ref().map(|from| self.relation(from, outer));
        let mut bound = Select {
            from: from.as_ref().map(|from| from.rel),
            subtotals: select.subtotals,
            distinct: select.distinct,
            ..Select::default()
        };
        let input = from.unwrap_or_else(|| Relation::new(rel, Vec::new()));
        let scope = Scope { windows: &select.windows, select: Some(select), ..Scope::new(&input, outer) };
        bound.filter = select.filter.as_ref().map(|filter| self.expression(filter, &scope));
        if let Some(filter) = &bound.filter {
            self.check_filter(filter, "WHERE");
        }
        // Hive lets only a window use the aliases before it.
        let sees_aliases =
            self.dialect == Dialect::Spark && self.unit.context.version.is_none_or(|version| version >= Version(3, 4));
        let mut fields = Vec::with_capacity(select.items.len());
        let mut aliases = HashMap::default();
        for item in &select.items {
            let first = fields.len();
            let has_window = || item.expr.any(&|part| matches!(part.kind, plan::ExprKind::Over(_)));
            let scope = Scope { aliases: (sees_aliases || has_window()).then_some(&aliases), ..scope };
            if let plan::ExprKind::Star(star) = &item.expr.kind {
                let passed = if select.keeps_qualifiers {
                    self.passed_on(star, rel, &scope)
                } else {
                    self.selected_star(star, item.span, rel, &scope)
                };
                fields.extend(passed.into_iter().map(|field| Field { item: Some(item.span), ..field }));
                continue;
            }
            let expr = self.expression(&item.expr, &scope);
            self.check_lateral_aliases(&expr, rel);
            // Spark reads a struct's field `s.f` as `s.f AS f`.
            let is_struct_field = matches!(item.expr.kind, plan::ExprKind::Column(_)) && expr.as_column().is_none();
            let has_alias = !item.aliases.is_empty() || sees_aliases && is_struct_field;
            self.item(item, expr, rel, &mut bound, &mut fields);
            for field in fields[first..].iter().filter(|_| has_alias) {
                aliases.extend(
                    field.name.known().filter(|name| !aliases.contains_key(name)).map(|name| (name, field.column)),
                );
            }
        }
        let output = Relation::new(rel, fields);
        if !(select.group_by.is_empty()
            && select.order_by.is_empty()
            && select.having.is_none()
            && select.qualify.is_none())
        {
            aliases.extend(output.columns().rev().filter_map(|field| Some((field.name.known()?, field.column))));
        }
        let with_aliases = Scope { aliases: Some(&aliases), ..scope };

        bound.columns = output.column_ids();
        let of_keys = if self.dialect == Dialect::Spark { &with_aliases } else { &scope };
        bound.group_by = select.group_by.iter().flat_map(|key| self.key(key, &output, of_keys)).collect();
        if select.group_by_all {
            bound.group_by = bound.columns.iter().map(|column| self.reference(*column, Span::default())).collect();
        }
        let aliases_first = Scope { aliases_first: true, ..with_aliases };
        if let Some(having) = &select.having {
            // Here a key of GROUP BY wins over an alias of its name.
            let keys = select
                .group_by
                .iter()
                .zip(&bound.group_by)
                .filter(|(key, _)| matches!(key.kind, plan::ExprKind::Column(_)));
            let mut names = aliases.clone();
            names.extend(
                keys.filter_map(|(key, bound)| key.natural_name().zip(bound.as_column()))
                    .filter(|(name, _)| aliases.contains_key(name)),
            );
            bound.having.push(self.expression(having, &Scope { aliases: Some(&names), ..aliases_first }));
            self.check_is_condition(&bound.having[0], "HAVING");
            self.check_placement(&bound.having[0], Clause::of_groups("HAVING"));
        }
        bound.having.extend(self.expressions(&select.qualify, &aliases_first));
        bound.order_by = select.order_by.iter().flat_map(|key| self.key(key, &output, &aliases_first)).collect();
        bound.limit = self.without_input(&select.limit, None);
        for limit in &bound.limit {
            self.check_is_count(limit);
        }
        self.check_groups(&bound, &output, select);
        if select.distinct {
            self.check_comparable(&bound.columns, "DISTINCT", select.items[0].span);
        }
        if self.dialect == Dialect::Hive
            && select.items.len() > 1
            && let Some(call) = bound.generators.first().filter(|call| call.function().is_some())
        {
            let message = "Hive takes no other item beside a function that yields rows";
            let help = "move it to a `LATERAL VIEW`";
            self.report(BindFinding::new(BindFindingKind::MisplacedAggregate, call.span, message, help));
        }
        let notes = &mut self.state.notes;
        bound.window_keys = std::mem::take(&mut notes.window_keys);
        bound.sees_order = notes.sees_order;
        bound.counts_rows = notes.counts_rows;
        let output = self.finish_select(output, &bound, select.group_by_all);
        (Rel::Select(Box::new(bound)), output)
    }

    fn finish_select(&mut self, mut output: Relation, select: &Select, groups_by_all: bool) -> Relation {
        if select.subtotals {
            // A subtotal's row has NULL for a key, so the column is no longer the input's.
            for field in output.fields_mut() {
                field.column = self.add_like(field.column, Definition::Presumed(field.column));
            }
        } else if select.distinct {
            output.unique_by = (!output.is_open()).then(|| select.columns.clone());
        } else if !select.group_by.is_empty() && !groups_by_all && select.generators.is_empty() {
            output.unique_by = select.group_by.iter().map(Expr::as_column).collect();
        }
        output
    }

    fn item(&mut self, item: &Item, expr: Expr, rel: RelId, select: &mut Select, fields: &mut Vec<Field>) {
        let kind = expr.function().map(|_| self.kind_of(&expr));
        let is_script = matches!(expr.kind, ExprKind::Apply(Operation::Script(_), _));
        if is_script || kind == Some(Some(FunctionKind::Generator)) || item.aliases.len() > 1 {
            for operand in expr.operands() {
                self.check_placement(operand, Clause::SELECT);
            }
            let call = Rc::new(expr);
            fields.extend(
                self.generated(&call, &item.aliases).into_iter().map(|field| Field { item: Some(item.span), ..field }),
            );
            return select.generators.push(call);
        }
        self.check_placement(&expr, Clause::SELECT);
        self.check_is_scalar(&expr);
        let name = item.aliases.first().copied().or_else(|| item.expr.natural_name());
        let placing = if kind == Some(None) && name.is_none() { Placing::MayBeSeveral } else { Placing::Certain };
        let column = expr.as_column().unwrap_or_else(|| self.computed(rel, expr));
        fields.push(Field {
            placing,
            namer: name.map(|name| self.list_item(item, name, column)).unwrap_or_default(),
            item: Some(item.span),
            made_from: item.aliases.first().and_then(|_| item.expr.first_column()),
            ..Field::new(name.map_or(FieldName::Anonymous, FieldName::Known), column)
        });
    }

    /// A key of GROUP BY or ORDER BY, which may be a position in the select list, or `ALL`.
    fn key(&mut self, key: &'a plan::Expr, output: &Relation, scope: &Scope<'_, 'a>) -> Vec<Expr> {
        match &key.kind {
            plan::ExprKind::Apply(sorted @ Operation::Sorted { .. }, inner) => {
                let keys = self.key(&inner[0], output, scope);
                keys.into_iter().map(|inner| self.apply(sorted.clone(), vec![inner], key.span)).collect()
            }
            plan::ExprKind::Literal(Literal::Integer(position)) => {
                let known =
                    output.columns().take_while(|field| !field.is_open()).nth((*position as usize).wrapping_sub(1));
                if let Some(width) = output.width().filter(|_| known.is_none() && self.dialect == Dialect::Spark) {
                    let message =
                        format!("there is no item {position}, as the select list has {}", count(width, "column"));
                    self.report(BindFinding::new(
                        BindFindingKind::MissingColumn,
                        key.span,
                        message,
                        "correct the position, or name the column",
                    ));
                }
                let column = known.map(|field| field.column).unwrap_or_else(|| self.guessed(output.column_ids(), []));
                vec![self.reference(column, key.span)]
            }
            plan::ExprKind::Column(path) if matches!(**path, [word] if word == "all") => {
                output.columns().map(|field| self.reference(field.column, key.span)).collect()
            }
            _ => vec![self.expression(key, scope)],
        }
    }

    fn selected_star(&mut self, star: &'a Star, span: Span, rel: RelId, scope: &Scope<'_, 'a>) -> Vec<Field> {
        let mut fields = self.star(star, span, rel, scope);
        // Spark starts `t.*` with the columns of a USING join.
        if self.dialect == Dialect::Spark && fields.iter().any(|field| field.visible == Visible::WhenQualified) {
            let place = |key: &Field| scope.relation.fields().iter().position(|merged| merged.name == key.name);
            fields.sort_by_cached_key(|field| {
                (field.visible == Visible::WhenQualified).then(|| place(field)).flatten().unwrap_or(usize::MAX)
            });
        }
        for field in &mut fields {
            field.qualifier = None;
            if field.visible == Visible::WhenQualified {
                field.visible = Visible::Always;
            }
        }
        fields
    }

    /// The fields that a `*` stands for.
    pub(super) fn star(&mut self, star: &'a Star, span: Span, rel: RelId, scope: &Scope<'_, 'a>) -> Vec<Field> {
        let owner = scope.chain().find(|scope| star.qualifier.is_empty() || scope.relation.has_input(&star.qualifier));
        let mut fields: Vec<Field> = match owner {
            Some(owner) => {
                owner.relation.fields().iter().filter(|field| field.is_under(&star.qualifier)).copied().collect()
            }
            None => self.struct_star(&star.qualifier, span, rel, scope),
        };
        if let Some(pattern) = star.pattern {
            if let Some(chosen) = self.chosen_by(&pattern, &fields) {
                return chosen;
            }
            let any = self.guessed(fields.iter().map(|field| field.column).collect::<Vec<_>>(), []);
            return vec![self.add_open(Definition::Guessed { values: [any].into(), conditions: [].into() })];
        }
        self.leave_out(&mut fields, star, scope.relation);
        fields
    }

    /// The fields whose whole names match a pattern in backquotes. Returns `None` where that cannot be told.
    fn chosen_by(&mut self, pattern: &str, fields: &[Field]) -> Option<Vec<Field>> {
        let regex = fancy_regex::Regex::new(&format!("(?i)^(?:{pattern})$")).ok()?;
        let mut chosen = Vec::new();
        for field in fields {
            match field.name {
                FieldName::Known(name) => {
                    if regex.is_match(name.as_str()).ok()? {
                        chosen.push(*field);
                    }
                }
                // This form takes every column but those that it lists, so it also holds of columns that are not known.
                FieldName::Open => {
                    let listed = pattern.strip_prefix('(')?.strip_suffix(")?+.+")?.split('|');
                    let is_plain = |name: &str| name.chars().all(|it| it.is_alphanumeric() || it == '_');
                    if !listed.clone().all(is_plain) {
                        return None;
                    }
                    let names =
                        listed.filter(|name| matches!(regex.is_match(name), Ok(false))).map(Name::from).collect();
                    let column = self.add_like(field.column, Definition::Without { of: field.column, names });
                    chosen.push(Field { column, ..*field });
                }
                FieldName::Anonymous => return None,
            }
        }
        Some(chosen)
    }

    fn struct_star(&mut self, path: &[Name], span: Span, rel: RelId, scope: &Scope<'_, 'a>) -> Vec<Field> {
        let value = self.path(path, span, scope);
        let Type::Struct(fields) = &value.ty else {
            return vec![self.add_open(Definition::Computed { rel, expr: Rc::new(value) })];
        };
        let field = |(name, _): &(Name, Type)| {
            let part = self.apply(Operation::Field(*name), vec![value.clone()], span);
            Field::named(*name, self.computed(rel, part))
        };
        fields.iter().map(field).collect()
    }

    /// Applies EXCEPT. Leaving out a struct's field keeps the column.
    fn leave_out(&mut self, fields: &mut Vec<Field>, star: &Star, input: &Relation) {
        if star.except.is_empty() {
            return;
        }
        let paths = star.except.iter().map(|path| path.split_at(input.qualifier_length(path)));
        let (whole, parts): (Vec<_>, Vec<_>) = paths.partition(|(_, rest)| rest.len() == 1);
        let is_among = |field: &Field, paths: &[(&[Name], &[Name])]| {
            paths.iter().any(|(qualifier, rest)| {
                field.name == FieldName::Known(rest[0]) && (qualifier.is_empty() || field.is_under(qualifier))
            })
        };
        fields.retain(|field| !is_among(field, &whole));
        for field in fields {
            if field.is_open() {
                let names =
                    whole.iter().filter(|(qualifier, _)| field.is_under(qualifier)).map(|(_, rest)| rest[0]).collect();
                field.column = self.add_like(field.column, Definition::Without { of: field.column, names });
            } else if is_among(field, &parts) {
                field.column = self.presumed(field.column);
            }
        }
    }

    /// Returns the fields for the `*` of a pipe's step or of a sample. After those, the inputs still go by their names.
    fn passed_on(&mut self, star: &'a Star, rel: RelId, scope: &Scope<'_, 'a>) -> Vec<Field> {
        let mut fields = scope.relation.fields().to_vec();
        self.leave_out(&mut fields, star, scope.relation);
        for (name, value) in &star.replace {
            let value = self.expression(value, scope);
            let replacement = Field::named(*name, self.computed(rel, value));
            match fields.iter().position(|field| field.name == replacement.name && field.visible == Visible::Always) {
                Some(position) => {
                    // The old value is still there under its table's name.
                    let old = std::mem::replace(&mut fields[position], replacement);
                    fields.push(Field { visible: Visible::WhenQualified, ..old });
                }
                None => fields
                    .extend([Field { placing: Placing::Likely, ..replacement }, self.add_open(Definition::NoTable)]),
            }
        }
        fields
    }

    fn pivot(&mut self, pivot: &'a Pivot, rel: RelId, outer: Option<&Scope<'_, 'a>>) -> (Rel, Relation) {
        let input = self.relation(&pivot.input, outer);
        let scope = Scope::new(&input, outer);
        let mut keys = self.expressions(&pivot.keys, &scope);
        let values: Vec<Vec<Expr>> = pivot.outputs.iter().map(|(_, values)| self.expressions(values, &scope)).collect();
        if !pivot.unpivot {
            for value in values.iter().flatten() {
                self.check_pivoted(value);
            }
        }
        let mut used: HashSet<ColumnId> = HashSet::default();
        for expr in keys.iter().chain(values.iter().flatten()) {
            expr.each_column(&mut |column| _ = used.insert(column));
        }
        let mut fields: Vec<Field> =
            input.fields().iter().filter(|field| !used.contains(&field.column)).copied().collect();
        let picked_by: Vec<ColumnId> =
            keys.iter().filter(|_| !pivot.unpivot).map(|key| self.computed(rel, key.clone())).collect();
        if !pivot.unpivot {
            keys = fields.iter().map(|field| self.reference(field.column, Span::default())).collect();
        }
        for ((name, _), values) in pivot.outputs.iter().zip(values) {
            let ty = if let [only] = &values[..] { only.ty.clone() } else { Type::Unknown };
            let values = values.into_iter().map(|value| self.computed(rel, value)).collect();
            fields.push(Field::named(
                *name,
                self.add_column(Definition::Pivoted { values, picked_by: picked_by.clone() }, ty),
            ));
        }
        (Rel::Pivot { input: input.rel, keys }, Relation::new(rel, fields))
    }
}
