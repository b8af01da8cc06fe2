//! Finds every table that a query reads, with the filter that could be pushed down to it.
//!
//! No schema is needed: a condition on an unqualified column goes to every input of a join, and counts only
//! where the table turns out to be partitioned by that column. Two inputs with it would not compile.

use super::{Catalog, ColumnKey, Filter, Script, Term};
use crate::model::{HashMap, Name, Span, TableName, join};
use crate::sql::plan::{
    Expr, Item, JoinCondition, JoinInput, JoinKind, Plan, Rel, Select, SetOperator, Star, TableRef,
};

/// A CTE or view that is used under more filters than this is read without one, which keeps the walk linear.
const MAX_FILTERS: usize = 32;
/// Likewise for the partitions that the branches of a union write.
const MAX_ALTERNATIVES: usize = 4096;

pub struct Scan<'a> {
    pub table: &'a TableRef,
    pub filter: Filter,
    /// The view that the script names, and where, when it reaches the table through one.
    pub via: Option<(TableName, Span)>,
    /// Its rows can end up in the result; if not, it only filters or looks up.
    pub gives_rows: bool,
}

#[derive(Clone, Copy)]
struct Route<'a> {
    plan: &'a Plan,
    via: Option<(TableName, Span)>,
    gives_rows: bool,
    /// Whether the date variables here are tonight's. A view keeps those of the day it was made.
    tonight: bool,
}

pub struct Walker<'a> {
    plan: &'a Plan,
    scripts: &'a [Script],
    catalog: &'a Catalog,
    /// The filters under which each CTE or view body, by address, has been walked for this statement.
    walked: HashMap<(*const Rel, Option<TableName>, bool), Vec<Filter>>,
    /// Views wait here, so that a long chain of them does not deepen the stack.
    pending: Vec<(&'a Rel, Filter, Route<'a>)>,
    /// Which of the plan's named queries something has used.
    pub used: Vec<bool>,
    scans: Vec<Scan<'a>>,
}

impl<'a> Walker<'a> {
    pub fn new(plan: &'a Plan, scripts: &'a [Script], catalog: &'a Catalog) -> Self {
        Self {
            plan,
            scripts,
            catalog,
            walked: HashMap::default(),
            pending: Vec::new(),
            used: vec![false; plan.named.len()],
            scans: Vec::new(),
        }
    }

    /// The scans of a query and of the subqueries in some expressions.
    pub fn scans(&mut self, query: Option<&'a Rel>, expressions: impl IntoIterator<Item = &'a Expr>) -> Vec<Scan<'a>> {
        let route = Route { plan: self.plan, via: None, gives_rows: true, tonight: true };
        self.subqueries(expressions, route);
        self.pending.extend(query.map(|query| (query, Filter::Anything, route)));
        while let Some((rel, filter, route)) = self.pending.pop() {
            self.walk(rel, filter, route);
        }
        self.walked.clear();
        std::mem::take(&mut self.scans)
    }

    fn walk(&mut self, rel: &'a Rel, filter: Filter, route: Route<'a>) {
        match rel {
            Rel::Scan(table) => self.scan(table, &filter, route),
            Rel::Named(index) => {
                if route.via.is_none() {
                    self.used[*index] = true;
                }
                let body = &route.plan.named[*index].body;
                if let Some(filter) = self.first_visit(body, filter, route) {
                    self.walk(body, filter, route);
                }
            }
            Rel::Outside => {}
            Rel::Values(rows) => self.subqueries(rows.iter().flatten(), route),
            Rel::Generator(function) => self.subqueries([&**function], route),
            Rel::Alias(alias) => {
                let inner = filter.rekey(|key| renamed(key.inside(alias.name.as_deref(), None)?, &alias.columns));
                self.walk(&alias.input, inner, route);
            }
            Rel::Join(inputs) => self.join(inputs, &filter, route),
            Rel::Select(select) => {
                self.subqueries(select.expressions(), route);
                if let Some(from) = &select.from {
                    let own = select.filter.as_ref().map_or(Filter::Anything, |condition| route.filter(condition));
                    self.walk(from, Filter::all([own, below(select, &filter)]), route);
                }
            }
            Rel::Union(branches) => {
                let by_position =
                    filter.rekey(|key| self.position(&branches[0].1, key, route.plan).map(ColumnKey::FromEnd));
                self.walk(&branches[0].1, filter, route);
                for (operator, branch) in &branches[1..] {
                    let gives_rows = route.gives_rows && *operator != SetOperator::Except;
                    self.walk(branch, by_position.clone(), Route { gives_rows, ..route });
                }
            }
            Rel::Pivot(pivot) => {
                self.subqueries(pivot.keys.iter().chain(pivot.outputs.iter().map(|(_, expr)| expr)), route);
                self.walk(&pivot.input, Filter::Anything, route);
            }
        }
    }

    fn subqueries(&mut self, expressions: impl IntoIterator<Item = &'a Expr>, route: Route<'a>) {
        for expr in expressions {
            expr.walk(&mut |part| {
                if let Expr::Subquery(query) = part {
                    self.walk(query, Filter::Anything, Route { gives_rows: false, ..route });
                }
            });
        }
    }

    fn first_visit(&mut self, body: &Rel, filter: Filter, route: Route<'a>) -> Option<Filter> {
        let known = self.walked.entry((body, route.via.map(|(view, _)| view), route.gives_rows)).or_default();
        let filter = if known.len() < MAX_FILTERS { filter } else { Filter::Anything };
        (!known.contains(&filter)).then(|| known.push(filter.clone())).map(|()| filter)
    }

    fn scan(&mut self, table: &'a TableRef, filter: &Filter, route: Route<'a>) {
        let columns = self.catalog.schema(table.name).map_or(&[][..], |schema| &schema.columns);
        let filter = filter.rekey(|key| key.inside(Some(table.name.bare()), Some(table.name)));
        for view in self.catalog.views(table.name).iter().filter(|_| !table.temporary) {
            let (script, definition) = (&self.scripts[view.script], view.definition(self.scripts));
            let Some((definition, query)) =
                definition.and_then(|definition| Some((definition, definition.query.as_ref()?)))
            else {
                continue;
            };
            let route = Route {
                plan: script.whole_plan(),
                via: route.via.or(Some((table.name, table.span))),
                gives_rows: route.gives_rows,
                tonight: script.runs_daily() || std::ptr::eq(script.whole_plan(), self.plan),
            };
            let names: Vec<Name> = definition.columns.iter().map(|column| column.name).collect();
            let inner = self.first_visit(query, filter.rekey(|key| renamed(key, &names)), route);
            self.pending.extend(inner.map(|filter| (query, filter, route)));
        }
        let filter = filter.rekey(|key| match key {
            ColumnKey::FromEnd(position) => columns.iter().rev().nth(position).copied().map(ColumnKey::bare),
            named => Some(named),
        });
        self.scans.push(Scan { table, filter, via: route.via, gives_rows: route.gives_rows });
    }

    /// Goes from the last input to the first, since an ON can limit all the inputs before it.
    fn join(&mut self, inputs: &'a [JoinInput], filter: &Filter, route: Route<'a>) {
        let shared = |filter: &Filter| {
            filter.rekey(|key| match key {
                ColumnKey::Named { qualifier: None, name, .. } => {
                    Some(ColumnKey::Named { qualifier: None, name, shared: true })
                }
                ColumnKey::Named { .. } => Some(key),
                ColumnKey::FromEnd(_) => None,
            })
        };
        // `concat_ws` of NULLs is not NULL, so a row that an outer join makes up could pass it.
        let rejecting_nulls = |filter: &Filter| {
            filter.retain(&|atom| !atom.subject.any(&|term| matches!(term, Term::Call(name, _) if name == "concat_ws")))
        };
        let mut above = shared(filter);
        for input in inputs.iter().rev() {
            let mut on = Filter::Anything;
            if let JoinCondition::On(condition) = &input.condition {
                self.subqueries([condition], route);
                on = shared(&route.filter(condition));
            }
            let (own, before) = match input.kind {
                JoinKind::Inner => (Filter::all([on.clone(), above.clone()]), Filter::all([on, above])),
                JoinKind::Left => (Filter::all([on, rejecting_nulls(&above)]), above),
                JoinKind::Right => (above.clone(), Filter::all([on, rejecting_nulls(&above)])),
                JoinKind::Full => (rejecting_nulls(&above), rejecting_nulls(&above)),
                JoinKind::Semi => (on.clone(), Filter::all([on, above])),
                JoinKind::Anti => (on, above),
            };
            let gives_rows = route.gives_rows && !matches!(input.kind, JoinKind::Semi | JoinKind::Anti);
            self.walk(&input.rel, own, Route { gives_rows, ..route });
            above = before;
        }
    }

    /// How far from the end a relation's column stands, where that can be told.
    fn position(&self, rel: &Rel, key: ColumnKey, plan: &Plan) -> Option<usize> {
        let name = match key {
            ColumnKey::FromEnd(position) => return Some(position),
            ColumnKey::Named { name, .. } => name,
        };
        match rel {
            Rel::Scan(table) => {
                self.catalog.schema(table.name)?.columns.iter().rev().position(|column| *column == name)
            }
            Rel::Named(index) => self.position(&plan.named[*index].body, key, plan),
            Rel::Alias(alias) => self.position(&alias.input, renamed(key, &alias.columns)?, plan),
            Rel::Union(branches) => self.position(&branches[0].1, key, plan),
            Rel::Select(select) => {
                let mut after = 0;
                for item in select.items.iter().rev() {
                    match &item.expr {
                        _ if item.name() == Some(name) => return Some(after),
                        Expr::Star(star) if is_whole(star) => {
                            return Some(after + self.position(select.from.as_ref()?, key, plan)?);
                        }
                        _ => after += item.width()?,
                    }
                }
                None
            }
            _ => None,
        }
    }

    /// The values that some output columns of a query take together: one list for each branch of a union,
    /// with `None` for a column that is not filled from a constant.
    pub fn constants(&self, query: &Rel, columns: Vec<Option<Term>>) -> Vec<Vec<Option<Term>>> {
        let (mut rows, unknown) = (Vec::new(), vec![None; columns.len()]);
        let mut open = vec![(query, columns)];
        for _ in 0..MAX_ALTERNATIVES * 8 {
            let Some((rel, terms)) = open.pop() else { return rows };
            let mapped = |column: &dyn Fn(ColumnKey) -> Option<Term>| {
                terms.iter().map(|term| term.as_ref()?.substitute(&column)).collect::<Vec<_>>()
            };
            let is_open = terms.iter().flatten().any(Term::has_column);
            match rel {
                Rel::Named(index) if is_open => open.push((&self.plan.named[*index].body, terms)),
                Rel::Alias(alias) if is_open => {
                    open.push((
                        &alias.input,
                        mapped(&|key| {
                            renamed(key.inside(alias.name.as_deref(), None)?, &alias.columns).map(Term::Column)
                        }),
                    ));
                }
                Rel::Select(select) if is_open => {
                    let terms = mapped(&|key| {
                        output(select, key, None).filter(|term| !(select.subtotals && term.has_column()))
                    });
                    open.push((select.from.as_ref().unwrap_or(&Rel::Outside), terms));
                }
                Rel::Union(branches) if is_open => {
                    let by_position = mapped(&|key| {
                        self.position(&branches[0].1, key, self.plan).map(|at| Term::Column(ColumnKey::FromEnd(at)))
                    });
                    open.extend(branches[1..].iter().map(|(_, branch)| (branch, by_position.clone())));
                    open.push((&branches[0].1, terms));
                }
                Rel::Values(values) if is_open => rows.extend(values.iter().map(|row| {
                    mapped(&|key| {
                        if let ColumnKey::FromEnd(at) = key {
                            Term::of(row.iter().rev().nth(at)?).filter(|term| !term.has_column())
                        } else {
                            None
                        }
                    })
                })),
                _ => rows.push(mapped(&|_| None)),
            }
            rows.dedup();
        }
        vec![unknown]
    }
}

impl Route<'_> {
    fn filter(self, condition: &Expr) -> Filter {
        let filter = Filter::of(condition);
        match self.via {
            None => filter,
            // A finding about a view's filter can only point at where the script names the view.
            Some((_, span)) => filter
                .retain(&|atom| self.tonight || !atom.bound.follows_run_day())
                .map(&|atom| Filter::compare(atom.subject.clone(), atom.comparison, atom.bound.clone(), span)),
        }
    }
}

/// A key below a list of column aliases.
fn renamed(key: ColumnKey, aliases: &[Name]) -> Option<ColumnKey> {
    match key {
        ColumnKey::Named { name, .. } if !aliases.is_empty() => {
            aliases.iter().rev().position(|alias| *alias == name).map(ColumnKey::FromEnd)
        }
        unchanged => Some(unchanged),
    }
}

fn is_whole(star: &Star) -> bool {
    star.except.is_empty() && !star.pattern
}

/// A filter on the rows that a SELECT yields, as one on the rows that it takes in.
fn below(select: &Select, filter: &Filter) -> Filter {
    if *filter == Filter::Anything || select.limited || select.subtotals {
        return Filter::Anything;
    }
    let stars = select.items.iter().filter(|item| matches!(item.expr, Expr::Star(_)));
    let mut inner = match stars.clone().count() {
        0 | 1 => filter.substitute(&|key| output(select, key, None)),
        _ => Filter::all(stars.map(|star| filter.substitute(&|key| output(select, key, Some(star))))),
    };
    // Rows may be dropped before a window only in whole partitions of it.
    for expr in select.expressions() {
        expr.walk(&mut |part| {
            if let Expr::Window(window) = part {
                let keys: Vec<Term> = window.partition_by.iter().filter_map(Term::of).collect();
                let is_key = |key: ColumnKey| {
                    keys.iter().any(|term| matches!(term, Term::Column(own) if same_column(*own, key)))
                };
                inner = inner.rekey(|key| is_key(key).then_some(key));
            }
        });
    }
    inner
}

fn same_column(a: ColumnKey, b: ColumnKey) -> bool {
    match (a, b) {
        (ColumnKey::Named { qualifier: a, name: x, .. }, ColumnKey::Named { qualifier: b, name: y, .. }) => {
            x == y && (a == b || a.is_none() || b.is_none())
        }
        _ => false,
    }
}

/// An output column of a SELECT in terms of its input. Of several stars, `star` is the one to look through.
fn output(select: &Select, key: ColumnKey, star: Option<&Item>) -> Option<Term> {
    let mut stars = select.items.iter().filter(|item| matches!(item.expr, Expr::Star(_)));
    match key {
        ColumnKey::Named { qualifier: Some(_), .. } => None,
        ColumnKey::Named { name, shared, .. } => {
            let mut named =
                select.items.iter().filter(|item| item.name() == Some(name) || item.aliases.contains(&name));
            if let Some(item) = named.next() {
                return Term::of(&item.expr).filter(|_| named.next().is_none());
            }
            let several = stars.clone().count() > 1;
            let Expr::Star(star) = &star.or(stars.next().filter(|_| !several))?.expr else { return None };
            let qualifier = (!star.qualifier.is_empty()).then(|| Name::from(&join(&star.qualifier, ".")));
            (!star.pattern && !star.except.contains(&name)).then_some(Term::Column(ColumnKey::Named {
                qualifier,
                name,
                shared: shared || several,
            }))
        }
        ColumnKey::FromEnd(mut position) => {
            for (index, item) in select.items.iter().enumerate().rev() {
                match (&item.expr, item.width()) {
                    (Expr::Star(star), _) if index == 0 && is_whole(star) => {
                        return Some(Term::Column(ColumnKey::FromEnd(position)));
                    }
                    (expr, width) if position < width? => return Term::of(expr),
                    (_, width) => position -= width?,
                }
            }
            None
        }
    }
}
