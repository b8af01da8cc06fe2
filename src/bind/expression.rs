//! Binds expressions, and notes what they mean for the relation that holds them.

use super::bound::{Expr, ExprKind, Rel, RelId};
use super::functions::FunctionKind;
use super::lookup::Scope;
use super::outline::function_key;
use super::relation::Relation;
use super::{BindFinding, BindFindingKind, Binder, types};
use crate::model::{Dialect, Name, Span, Type};
use crate::sql::plan::{self, Literal, Operation, Window};

impl<'a> Binder<'a> {
    pub(super) fn expression(&mut self, expr: &'a plan::Expr, scope: &Scope<'_, 'a>) -> Expr {
        let span = expr.span;
        match &expr.kind {
            plan::ExprKind::Column(path) => self.path(path, span, scope),
            plan::ExprKind::Literal(literal) => {
                Expr { ty: types::of_literal(literal), kind: ExprKind::Literal(literal.clone()), span }
            }
            plan::ExprKind::Apply(operation, operands) => {
                self.nested(|binder| binder.operation(operation, operands, span, scope))
            }
            plan::ExprKind::Over(over) => self.nested(|binder| binder.window(&over.0, &over.1, span, scope)),
            plan::ExprKind::Lambda(lambda) => self.lambda(lambda, Vec::new(), span, scope),
            plan::ExprKind::Subquery(query) => {
                let relation = self.relation(query, Some(scope));
                self.subquery(&relation, span)
            }
            plan::ExprKind::Star(_) => {
                let columns = self.operands(None, std::slice::from_ref(expr), scope);
                self.apply(Operation::call("struct"), columns, span)
            }
        }
    }

    fn lambda(
        &mut self,
        (names, body): &'a (Vec<Name>, plan::Expr),
        types: Vec<Type>,
        span: Span,
        scope: &Scope<'_, 'a>,
    ) -> Expr {
        let own = names.iter().copied().zip(types.into_iter().chain(std::iter::repeat(Type::Unknown)));
        let parameters: Vec<_> = scope.parameters.iter().cloned().chain(own).collect();
        let body = self.expression(body, &Scope { parameters: &parameters, ..*scope });
        Expr { ty: body.ty.clone(), kind: ExprKind::Lambda(Box::new(body)), span }
    }

    pub(super) fn expressions(
        &mut self,
        all: impl IntoIterator<Item = &'a plan::Expr>,
        scope: &Scope<'_, 'a>,
    ) -> Vec<Expr> {
        all.into_iter().map(|expr| self.expression(expr, scope)).collect()
    }

    /// Binds expressions that stand beside no relation.
    pub(super) fn without_input(
        &mut self,
        all: impl IntoIterator<Item = &'a plan::Expr>,
        outer: Option<&Scope<'_, 'a>>,
    ) -> Vec<Expr> {
        self.expressions(all, &Scope::new(&Relation::new(RelId::at(0), Vec::new()), outer))
    }

    pub(super) fn subquery(&mut self, relation: &Relation, span: Span) -> Expr {
        self.state.notes.subqueries.push(relation.rel);
        let columns = relation.column_ids();
        let ty = if let [only] = columns[..] { self.bound[only].ty.clone() } else { Type::Unknown };
        Expr { kind: ExprKind::Subquery { rel: relation.rel, columns: columns.into() }, ty, span }
    }

    /// A subquery that stands for a value has one column.
    pub(super) fn check_is_scalar(&mut self, value: &Expr) {
        if let ExprKind::Subquery { columns, .. } = &value.kind
            && columns.iter().filter(|column| !self.bound[**column].is_open).count() > 1
        {
            let message = format!("this subquery stands for one value, and gives {} columns", columns.len());
            self.report(BindFinding::new(
                BindFindingKind::TypeMismatch,
                value.span,
                message,
                "select one column, or join the subquery",
            ));
        }
        if let ExprKind::Subquery { rel, .. } = value.kind
            && self.state.unbounded_subqueries.contains(&rel)
        {
            let message = "Spark 3 takes a subquery that depends on the outer row only if it aggregates";
            self.report(BindFinding::new(
                BindFindingKind::MisplacedAggregate,
                value.span,
                message,
                "put its column in `max(…)`, or join the table",
            ));
        }
    }

    /// Binds a call's operands. A `*` among them is replaced by its columns.
    fn operands(&mut self, function: Option<Name>, operands: &'a [plan::Expr], scope: &Scope<'_, 'a>) -> Vec<Expr> {
        let mut bound = Vec::with_capacity(operands.len());
        for operand in operands {
            match &operand.kind {
                plan::ExprKind::Star(star) => {
                    let fields = self.star(star, operand.span, scope.relation.rel, scope);
                    bound.extend(fields.iter().map(|field| self.reference(field.column, operand.span)));
                }
                plan::ExprKind::Lambda(lambda) if let Some(function) = function => {
                    let types = self.lambda_types(function, &bound);
                    bound.push(self.lambda(lambda, types, operand.span, scope));
                }
                _ => bound.push(self.expression(operand, scope)),
            }
        }
        bound
    }

    fn operation(
        &mut self,
        operation: &Operation,
        operands: &'a [plan::Expr],
        span: Span,
        scope: &Scope<'_, 'a>,
    ) -> Expr {
        match operation {
            Operation::Call { name, is_distinct } => self.call(*name, *is_distinct, operands, span, scope),
            Operation::Row(aliases)
                if operands.iter().all(|operand| !matches!(operand.kind, plan::ExprKind::Star(_))) =>
            {
                let name = |(index, operand): (usize, &plan::Expr)| {
                    let is_named = matches!(
                        operand.kind,
                        plan::ExprKind::Column(_) | plan::ExprKind::Apply(Operation::Field(_), _)
                    );
                    let by_column = operand.natural_name().filter(|_| is_named && self.dialect == Dialect::Spark);
                    Some(aliases[index].or(by_column).unwrap_or_else(|| Name::from(&format!("col{}", index + 1))))
                };
                let names = operands.iter().enumerate().map(name).collect();
                let values = self.operands(None, operands, scope);
                self.apply(Operation::Row(names), values, span)
            }
            _ => {
                let operation =
                    if matches!(operation, Operation::Row(_)) { Operation::call("struct") } else { operation.clone() };
                self.state.notes.sees_order |= matches!(operation, Operation::Script(_));
                let operands = self.operands(None, operands, scope);
                if !matches!(operation, Operation::Exists | Operation::Quantified(..)) {
                    for operand in &operands {
                        self.check_is_scalar(operand);
                    }
                }
                self.apply(operation, operands, span)
            }
        }
    }

    fn call(
        &mut self,
        name: Name,
        is_distinct: bool,
        arguments: &'a [plan::Expr],
        span: Span,
        scope: &Scope<'_, 'a>,
    ) -> Expr {
        let kind = self.built_in(name).map(|function| function.kind);
        let is_aggregate = kind == Some(FunctionKind::Aggregate);
        let notes = &mut self.state.notes;
        notes.sees_order |= kind.is_none()
            || name == "monotonically_increasing_id"
            || is_aggregate && !matches!(name.as_str(), "count" | "sum" | "min" | "max" | "avg");
        notes.counts_rows |= is_aggregate && !is_distinct && !matches!(name.as_str(), "min" | "max" | "collect_set");
        let counts_rows = name == "count"
            && !is_distinct
            && matches!(arguments, [plan::Expr { kind: plan::ExprKind::Star(star), .. }] if star.qualifier.is_empty());
        // An aggregate takes the input's columns, whatever the select list calls its own.
        let inner = Scope { aliases_first: scope.aliases_first && !is_aggregate, ..*scope };
        let mut operands = if counts_rows {
            vec![Expr { kind: ExprKind::Literal(Literal::Integer(1)), ty: Type::Int, span }]
        } else {
            self.operands(Some(name), arguments, &inner)
        };
        if kind.is_some() {
            self.check_date_pattern(&name, &operands);
        } else {
            let is_declared = self.state.names.functions.contains_key(&name)
                || (self.catalog)(function_key(self.state.settings.namespace.table(&name))).is_some();
            // The grammar spells a table that is given to a function as a call of `table`.
            if !is_declared && name != "table" {
                self.report_unknown_function(name, span);
            }
            let bodies = self.function_bodies(name, span);
            operands.extend(bodies.iter().map(|body| self.subquery(body, span)));
        }
        self.apply(Operation::Call { name, is_distinct }, operands, span)
    }

    /// The queries of a function that is written in SQL.
    pub(super) fn function_bodies(&mut self, name: Name, span: Span) -> Vec<Relation> {
        if let Some(temporary) = self.state.names.functions.get(&name).cloned() {
            return temporary.iter().map(|body| self.used(body, span)).collect();
        }
        let key = function_key(self.state.settings.namespace.table(&name));
        let bodies = self.open(key, (self.catalog)(key).map_or(&[], |entry| &entry.queries), span);
        let called = |body: &Relation| {
            self.node(|_, rel| (Rel::Call { body: body.rel, span }, Relation::new(rel, body.fields().to_vec())))
        };
        bodies.iter().map(called).collect()
    }

    pub(super) fn apply(&mut self, operation: Operation, operands: Vec<Expr>, span: Span) -> Expr {
        Expr { ty: self.type_of(&operation, &operands, span), kind: ExprKind::Apply(operation, operands.into()), span }
    }

    fn window(&mut self, function: &'a plan::Expr, window: &'a Window, span: Span, scope: &Scope<'_, 'a>) -> Expr {
        let base = |window: &&'a Window| {
            scope.windows.iter().find(|(name, _)| Some(*name) == window.base).map(|(_, base)| base)
        };
        let layers: Vec<&Window> = std::iter::successors(Some(window), base).take(scope.windows.len() + 1).collect();
        let mut operands = vec![self.expression(function, scope)];
        let scope = &Scope { aliases_first: scope.aliases_first || self.dialect == Dialect::Hive, ..*scope };
        operands.extend(self.expressions(layers.iter().flat_map(|layer| &layer.partition_by), scope));
        let partition_keys = operands.len() - 1;
        let notes = &mut self.state.notes;
        notes.window_keys.push(operands[1..].iter().filter_map(Expr::as_column).collect());
        notes.sees_order = true;
        operands.extend(self.expressions(layers.iter().flat_map(|layer| &layer.order_by), scope));
        let frame = layers.iter().find_map(|layer| layer.frame);
        Expr {
            ty: operands[0].ty.clone(),
            kind: ExprKind::Over { operands: operands.into(), partition_keys, frame },
            span,
        }
    }
}
