//! Finds the columns that a query with groups uses outside any key or aggregate.

use std::rc::Rc;

use super::bound::{ColumnId, Definition, Expr, ExprKind, Rel, RelId, Select};
use super::functions::FunctionKind;
use super::lookup::VIRTUAL_COLUMNS;
use super::placement::{Clause, bare_call};
use super::relation::Relation;
use super::shape::{Shapes, certainly_differ};
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::{Dialect, HashSet, Span, Version};
use crate::sql::plan::Operation;

struct Groups<'b, 'a> {
    binder: &'b Binder<'a>,
    rel: RelId,
    /// The generators of the select list, whose columns come after the grouping.
    generators: &'b [Rc<Expr>],
    shapes: Shapes<'b, 'a>,
    keys: HashSet<u64>,
    /// The keys that are more than a column, with an alias or a position replaced by its expression.
    computed_keys: Vec<Expr>,
    /// Every column that some key may hold.
    mentioned: HashSet<ColumnId>,
    /// Some column in a key is not known for certain, so equal expressions may look different.
    is_doubtful: bool,
    checked: HashSet<ColumnId>,
    ungrouped: Vec<(ColumnId, Span)>,
}

impl Binder<'_> {
    pub(super) fn check_groups(&mut self, select: &Select, output: &Relation, written: &crate::sql::plan::Select) {
        let has_having = written.having.is_some();
        let groups_by_all = written.group_by_all;
        if self.state.is_quiet {
            return;
        }
        let rel = output.rel;
        let computed = select.columns.iter().filter_map(|column| self.item_of(*column, rel));
        let mut all = computed.chain(select.generators.iter().map(|call| &**call)).chain(&select.having);
        let is_grouped = !select.group_by.is_empty()
            || select.subtotals
            || has_having && self.dialect == Dialect::Spark
            || all.clone().any(|expr| self.holds_aggregate(expr, Some(FunctionKind::Aggregate)));
        let is_outer =
            |part: &Expr| part.as_column().is_some_and(|column| self.state.notes.outer_columns.contains(&column));
        let is_correlated = !self.state.notes.outer_columns.is_empty()
            && select.filter.as_ref().is_some_and(|filter| filter.any(&is_outer));
        let may_be_grouped = is_grouped
            || (is_correlated || !select.order_by.is_empty()) && all.any(|expr| self.holds_aggregate(expr, None));
        let is_spark_3 =
            self.dialect == Dialect::Spark && self.unit.context.version.is_some_and(|version| version < Version(4, 0));
        let reads_table = select.from.is_some_and(|from| matches!(self.bound[from].rel, Rel::Scan(_)));
        if is_correlated && is_spark_3 && reads_table && !may_be_grouped && select.limit.is_empty() {
            self.state.unbounded_subqueries.insert(rel);
        }
        let clause = if may_be_grouped || self.dialect == Dialect::Hive { Clause::SELECT } else { Clause::PLAIN_ORDER };
        for key in &select.order_by {
            self.check_placement(key, clause);
        }
        if groups_by_all || self.state.settings.is_lenient {
            return;
        }
        for key in &select.group_by {
            // Hive takes a number for a position only if a setting says so.
            let is_item = |_: &ColumnId| self.dialect == Dialect::Spark;
            let item = key.as_column().filter(is_item).and_then(|column| self.item_of(column, rel)).cloned();
            self.check_placement(item.as_ref().unwrap_or(key), Clause::of_rows("GROUP BY"));
        }
        // Hive's `*` stands for the keys alone.
        let fields = output.columns().filter(|field| !field.is_open()).filter_map(|field| {
            let span = field.item?;
            (self.dialect == Dialect::Spark || !self.raw(span).ends_with('*'))
                .then(|| self.reference(field.column, span))
        });
        if is_grouped {
            let items: Vec<Expr> = fields.collect();
            let used = items
                .iter()
                .chain(select.generators.iter().map(|call| &**call))
                .chain(&select.having)
                .chain(&select.order_by);
            for (column, span) in self.ungrouped(select, rel, &select.group_by, used) {
                let name = self.column_name(column, span, output);
                let help = format!("add it to GROUP BY, or put it in an aggregate such as `max({name})`");
                let message = format!("`{name}` is neither in GROUP BY nor in an aggregate");
                self.report(BindFinding::new(BindFindingKind::UngroupedColumn, span, message, help));
            }
        } else if select.distinct && !select.order_by.is_empty() && !output.is_open() && select.generators.is_empty() {
            let items: Vec<Expr> =
                select.columns.iter().map(|column| self.reference(*column, Span::default())).collect();
            for (_, span) in self.ungrouped(select, rel, &items, select.order_by.iter()) {
                let message = format!("{} is not selected, so it is gone after DISTINCT", self.quoted(span));
                self.report(BindFinding::new(
                    BindFindingKind::UngroupedColumn,
                    span,
                    message,
                    "select it too, or sort by a selected column",
                ));
            }
        }
    }

    pub(super) fn check_pivoted(&mut self, value: &Expr) {
        self.check_placement(value, Clause::of_groups("PIVOT"));
        let has_column = value.any(&|part| part.as_column().is_some());
        if has_column
            && !self.holds_aggregate(value, Some(FunctionKind::Aggregate))
            && !self.holds_aggregate(value, None)
        {
            let message = format!("PIVOT takes aggregates, and {} is none", self.quoted(value.span));
            self.report(BindFinding::new(
                BindFindingKind::UngroupedColumn,
                value.span,
                message,
                "put it in `max(…)` or `sum(…)`",
            ));
        }
    }

    /// Returns the expression that gives a column, if that is an item of this SELECT.
    pub(super) fn item_of(&self, column: ColumnId, select: RelId) -> Option<&Expr> {
        match &self.bound[column].definition {
            Definition::Computed { rel, expr } if *rel == select => Some(expr),
            _ => None,
        }
    }

    /// Returns whether the expression calls a function of that kind. With no kind, it looks for an unknown function,
    /// which may be an aggregate.
    fn holds_aggregate(&self, expr: &Expr, kind: Option<FunctionKind>) -> bool {
        let holds = |operand: &Expr| self.holds_aggregate(operand, kind);
        match &expr.kind {
            ExprKind::Over { operands, .. } => {
                bare_call(&operands[0]).operands().iter().chain(&operands[1..]).any(holds)
            }
            _ => expr.function().is_some() && self.kind_of(expr) == kind || expr.operands().iter().any(holds),
        }
    }

    /// Returns the column's name for a message: as it is written, without any alias. A column of a `*` goes by its own
    /// name.
    fn column_name(&self, column: ColumnId, span: Span, output: &Relation) -> String {
        let raw = self.raw(span).split_whitespace().next().unwrap_or_default();
        let by_star = output.columns().find(|field| field.column == column && raw.ends_with('*'));
        by_star.and_then(|field| field.name.known()).map_or_else(|| raw.replace('`', ""), |name| name.to_string())
    }

    fn ungrouped<'e>(
        &self,
        select: &Select,
        rel: RelId,
        keys: &[Expr],
        used: impl Iterator<Item = &'e Expr>,
    ) -> Vec<(ColumnId, Span)> {
        let mut groups = Groups {
            binder: self,
            rel,
            generators: &select.generators,
            shapes: Shapes::new(self, rel),
            keys: HashSet::default(),
            computed_keys: Vec::new(),
            mentioned: HashSet::default(),
            is_doubtful: false,
            checked: HashSet::default(),
            ungrouped: Vec::new(),
        };
        let mut open = Vec::new();
        for key in keys {
            groups.keys.insert(groups.shapes.of(key));
            key.each_column(&mut |column| open.push(column));
            let expr = key.as_column().and_then(|column| self.item_of(column, rel)).unwrap_or(key);
            if expr.as_column().is_none() {
                groups.computed_keys.push(expr.clone());
            }
        }
        let Some((mentioned, is_doubtful)) = self.candidates(open, rel) else { return Vec::new() };
        // An alias in GROUP BY may as well be a column of a table whose schema is unknown.
        let aliases = mentioned.iter().filter(|column| is_doubtful && self.item_of(**column, rel).is_some());
        groups.checked.extend(aliases);
        groups.mentioned = mentioned;
        groups.is_doubtful = is_doubtful;
        for expr in used {
            groups.check(expr, expr);
            // Shapes overlook casts, which the engine may add within an expression, but never around a bare column.
            let Some(column) = expr.as_column().filter(|column| self.item_of(*column, rel).is_none()) else { continue };
            let shape = groups.shapes.of(expr);
            let mut alike = keys.iter().filter(|key| groups.shapes.of(key) == shape).peekable();
            let is_cast = alike.peek().is_some() && alike.all(|key| key.ty.differs_from(&expr.ty));
            if is_cast && !groups.is_doubtful && groups.checked.insert(column) {
                groups.ungrouped.push((column, expr.span));
            }
        }
        groups.ungrouped
    }

    /// Returns all the columns that these may stand for, and whether there is any choice. Returns `None` if they may be
    /// anything.
    fn candidates(&self, mut open: Vec<ColumnId>, rel: RelId) -> Option<(HashSet<ColumnId>, bool)> {
        let mut found = HashSet::default();
        let mut is_doubtful = false;
        while let Some(column) = open.pop() {
            let known = open.len();
            match &self.bound[column].definition {
                _ if !found.insert(column) => continue,
                Definition::Guessed { .. } => return None,
                _ if self.bound[column].is_open => return None,
                Definition::OneOf(columns) => open.extend(columns),
                Definition::Likeliest { column, others } => open.extend(others.iter().chain([column])),
                Definition::Key { left, right, .. } => open.extend([left, right]),
                Definition::Presumed(of) if !self.bound[*of].is_open => open.push(*of),
                Definition::Optional { of, .. } => {
                    open.push(*of);
                    continue;
                }
                _ => {
                    if let Some(item) = self.item_of(column, rel) {
                        item.each_column(&mut |column| open.push(column));
                    }
                    continue;
                }
            }
            is_doubtful |= open.len() > known;
        }
        Some((found, is_doubtful))
    }
}

impl<'b> Groups<'b, '_> {
    /// `whole` is the item or the condition that `expr` is a part of.
    fn check(&mut self, expr: &Expr, whole: &Expr) {
        let binder = self.binder;
        if matches!(expr.kind, ExprKind::Literal(_)) || self.keys.contains(&self.shapes.of(expr)) {
            return;
        }
        let operands = match &expr.kind {
            ExprKind::Column(column) => return self.check_column(*column, expr.span, whole),
            ExprKind::Over { operands, .. } => {
                for argument in bare_call(&operands[0]).operands() {
                    self.check(argument, whole);
                }
                &operands[1..]
            }
            ExprKind::Apply(Operation::Filtered | Operation::WithinGroup, _) => return,
            ExprKind::Apply(Operation::Call { .. }, _)
                if binder.kind_of(expr).is_none_or(|kind| kind == FunctionKind::Aggregate) =>
            {
                return;
            }
            // With `a + b` for a key, `a + b + c` needs only `c`.
            _ => &expr.operands()[self
                .shapes
                .prefixes(expr)
                .iter()
                .rposition(|shape| self.keys.contains(shape))
                .map_or(0, |last| last + 1)..],
        };
        for operand in operands {
            self.check(operand, whole);
        }
    }

    /// Returns whether an expression around the column may be another spelling of a key that holds it.
    fn may_lie_in_a_key(&self, column: ColumnId, whole: &Expr) -> bool {
        let holds_it = |expr: &Expr| {
            expr.any(&|part| {
                part.as_column().is_some_and(|own| own == column || self.binder.item_of(own, self.rel).is_some())
            })
        };
        let may_be_key = |part: &Expr| {
            let mut keys = self.computed_keys.iter().filter(|key| holds_it(key));
            part.as_column().is_none() && holds_it(part) && keys.any(|key| !certainly_differ(part, key))
        };
        whole.any(&may_be_key)
    }

    fn check_column(&mut self, column: ColumnId, span: Span, whole: &Expr) {
        let binder: &'b Binder<'_> = self.binder;
        if let Some(item) = binder.item_of(column, self.rel) {
            if self.checked.insert(column) {
                self.check(item, item);
            }
            return;
        }
        let Some((candidates, _)) = binder.candidates(vec![column], self.rel) else { return };
        let is_no_input = |column: &ColumnId| {
            binder.state.notes.outer_columns.contains(column)
                || binder.item_of(*column, self.rel).is_some()
                || matches!(binder.bound[*column].definition, Definition::NoTable)
                || matches!(&binder.bound[*column].definition, Definition::Generated { call, .. } if self.generators.iter().any(|item| Rc::ptr_eq(item, call)))
                || binder.state.names.variables.values().any(|variable| variable == column)
        };
        let word = binder.raw(span).split(['.', ' ']).next().unwrap_or_default().to_lowercase();
        if candidates.iter().any(is_no_input) || VIRTUAL_COLUMNS.contains(&word.as_str()) {
            return;
        }
        let mut beside = Vec::new();
        whole.each_column(&mut |column| beside.push(column));
        let is_doubtful = || {
            self.is_doubtful
                || self.may_lie_in_a_key(column, whole)
                || binder.candidates(beside, self.rel).is_none_or(|(_, is_doubtful)| is_doubtful)
        };
        if (candidates.is_disjoint(&self.mentioned) || !is_doubtful()) && self.checked.insert(column) {
            self.ungrouped.push((column, span));
        }
    }
}
