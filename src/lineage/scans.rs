//! Finds every table that a relation reads, with the filter that could be pushed down to it.

use super::filter::Atom;
use super::term::BoundColumn;
use super::{Filter, StoredColumn, Term};
use crate::bind::bound::{Bound, ColumnId, Definition, Expr, JoinInput, Rel, RelId, Scan, Select};
use crate::model::{HashMap, Span, TableName};
use crate::sql::plan::{JoinKind, TableRef};

/// A CTE or view that is used under more filters than this is read without one, which keeps the walk linear.
const MAX_FILTERS: usize = 32;
/// How many aliases of one select list a filter is followed through.
pub const MAX_ALIASES: usize = 16;

pub struct Found<'a> {
    pub table: &'a TableRef,
    pub filter: Filter,
    /// Where the script names the table, or the view or function that leads to it.
    pub span: Span,
    pub via: Option<TableName>,
    pub is_view: bool,
    /// The table's rows can end up in the result. Otherwise it only filters, or is looked up.
    pub gives_rows: bool,
}

#[derive(Clone, Copy)]
struct Route {
    /// Where the script names the view or function whose text this is.
    entry: Option<Span>,
    via: Option<TableName>,
    gives_rows: bool,
    /// The date variables here are tonight's.
    is_current: bool,
}

pub struct Walker<'a> {
    bound: &'a Bound,
    /// The filters under which each body of a CTE or view has been walked for this statement.
    walked: HashMap<(RelId, Option<TableName>, bool), Vec<Filter<BoundColumn>>>,
    /// Which of the named queries something has used.
    pub used: Vec<bool>,
    found: Vec<Found<'a>>,
}

impl<'a> Walker<'a> {
    pub fn new(bound: &'a Bound) -> Self {
        Self { bound, walked: HashMap::default(), used: vec![false; bound.named.len()], found: Vec::new() }
    }

    pub fn scans(&mut self, rels: impl IntoIterator<Item = RelId>) -> Vec<Found<'a>> {
        let route = Route { entry: None, via: None, gives_rows: true, is_current: true };
        for rel in rels {
            self.walk(rel, Filter::Anything, route);
        }
        self.walked.clear();
        std::mem::take(&mut self.found)
    }

    fn walk(&mut self, rel: RelId, filter: Filter<BoundColumn>, route: Route) {
        let bound = self.bound;
        let node = &self.bound[rel];
        for query in &node.subqueries {
            self.walk(*query, Filter::Anything, Route { gives_rows: false, ..route });
        }
        match &node.rel {
            Rel::Scan(scan) => self.scan(rel, scan, &filter, route),
            Rel::Use(named) => {
                self.used[named.index()] = true;
                // A row that the filter refuses may still lead to one that it takes.
                let filter = if bound[*named].is_recursive { Filter::Anything } else { filter };
                let inner = filter.substitute(&|column| match owned(bound, column, rel)? {
                    (Definition::Used { of, .. }, certain) => Some(Term::Column(BoundColumn { id: *of, certain })),
                    _ => None,
                });
                self.walk_once(bound[*named].body, inner, route);
            }
            Rel::Call { body, span } => {
                self.walk_once(
                    *body,
                    Filter::Anything,
                    Route { entry: route.entry.or(Some(*span)), is_current: false, ..route },
                );
            }
            Rel::Join(inputs) => self.join(inputs, filter, route),
            Rel::Select(select) => {
                if let Some(from) = select.from {
                    let conditions = [route.filter(select.filter.as_ref()), below(bound, rel, select, &filter)];
                    self.walk(from, Filter::all(conditions), route);
                }
            }
            Rel::SetOperation(branches) => {
                for (index, branch) in branches.iter().enumerate() {
                    let inner = filter.substitute(&|column| match owned(bound, column, rel)? {
                        (Definition::Merged { branches, .. }, certain) => {
                            Some(Term::Column(BoundColumn { id: branches[index], certain }))
                        }
                        _ => None,
                    });
                    self.walk(
                        branch.rel,
                        inner,
                        Route { gives_rows: route.gives_rows && branch.operator.gives_rows(), ..route },
                    );
                }
            }
            Rel::Pivot { input, .. } => self.walk(*input, Filter::Anything, route),
            Rel::Recursion | Rel::Files | Rel::Values { .. } | Rel::Generator(_) => {}
        }
    }

    fn walk_once(&mut self, body: RelId, filter: Filter<BoundColumn>, route: Route) {
        let known = self.walked.entry((body, route.via, route.gives_rows)).or_default();
        let filter = if known.len() < MAX_FILTERS { filter } else { Filter::Anything };
        if !known.contains(&filter) {
            known.push(filter.clone());
            self.walk(body, filter, route);
        }
    }

    fn scan(&mut self, rel: RelId, scan: &'a Scan, filter: &Filter<BoundColumn>, route: Route) {
        let bound = self.bound;
        let table = &scan.table;
        let filter = if scan.is_plain { filter } else { &Filter::Anything };
        let span = route.entry.unwrap_or(table.span);
        let via = route.via;
        self.found.push(Found {
            table,
            filter: on_table(bound, rel, filter),
            span,
            via,
            is_view: !scan.views.is_empty(),
            gives_rows: route.gives_rows,
        });
        for (index, view) in scan.views.iter().enumerate() {
            let inner = filter.substitute(&|column| match owned(bound, column, rel)? {
                (Definition::Stored { behind, .. }, certain) => {
                    Some(Term::Column(BoundColumn { id: (*behind.get(index)?)?, certain }))
                }
                _ => None,
            });
            let route =
                Route { entry: Some(span), via: via.or(Some(table.name)), is_current: view.is_current, ..route };
            self.walk_once(view.body, inner, route);
        }
    }

    /// Goes from the last input to the first, since an ON can limit all the inputs before it.
    fn join(&mut self, inputs: &[JoinInput], mut above: Filter<BoundColumn>, route: Route) {
        // `concat_ws` of NULLs is not NULL, so a row that an outer join makes up could pass it.
        let rejecting_nulls = |filter: &Filter<BoundColumn>| {
            filter.retain(&|atom| !atom.subject.any(&|term| matches!(term, Term::Call(name, _) if name == "concat_ws")))
        };
        for input in inputs.iter().rev() {
            let on = route.filter(input.condition.as_ref());
            let (this, before) = match input.kind {
                JoinKind::Inner => (Filter::all([on.clone(), above.clone()]), Filter::all([on, above])),
                JoinKind::Left => (Filter::all([on, rejecting_nulls(&above)]), above),
                JoinKind::Right => (above.clone(), Filter::all([on, rejecting_nulls(&above)])),
                JoinKind::Full => (rejecting_nulls(&above), rejecting_nulls(&above)),
                JoinKind::Semi => (on.clone(), Filter::all([on, above])),
                JoinKind::Anti => (on, above),
            };
            let gives_rows = route.gives_rows && !matches!(input.kind, JoinKind::Semi | JoinKind::Anti);
            self.walk(input.rel, this, Route { gives_rows, ..route });
            above = before;
        }
    }
}

impl Route {
    fn filter(self, condition: Option<&Expr>) -> Filter<BoundColumn> {
        let filter = Filter::of(condition);
        // A finding about a view's filter can only point at where the script names the view.
        let Some(span) = self.entry else { return filter };
        filter.map(&|atom| {
            if self.is_current || !atom.bound.follows_run_day() {
                Filter::Atom(Box::new(Atom { span, ..atom.clone() }))
            } else {
                Filter::Anything
            }
        })
    }
}

/// A filter as one on the columns of a scan's table.
pub fn on_table(bound: &Bound, scan: RelId, filter: &Filter<BoundColumn>) -> Filter {
    filter.substitute(&|column| match owned(bound, column, scan)? {
        (Definition::Stored { name, .. }, certain) => Some(Term::Column(StoredColumn { name: (*name)?, certain })),
        _ => None,
    })
}

/// What `rel` defines a column as, seen through joins, and whether the column is certainly that relation's.
fn owned(bound: &Bound, column: BoundColumn, rel: RelId) -> Option<(&Definition, bool)> {
    let among = |candidates: &[ColumnId], certain: bool| {
        candidates.iter().find_map(|id| owned(bound, BoundColumn { id: *id, certain }, rel))
    };
    match &bound[column.id].definition {
        definition @ (Definition::Stored { scan: owner, .. }
        | Definition::Computed { rel: owner, .. }
        | Definition::Used { rel: owner, .. }
        | Definition::Merged { rel: owner, .. }) => (*owner == rel).then_some((definition, column.certain)),
        Definition::Optional { of, .. } | Definition::Likeliest { column: of, .. } => among(&[*of], column.certain),
        Definition::Key { left, right, .. } => among(&[*right, *left], column.certain),
        Definition::OneOf(candidates) => among(candidates, false),
        _ => None,
    }
}

/// A filter on the rows that a SELECT yields, as one on the rows that it takes in.
fn below(bound: &Bound, rel: RelId, select: &Select, filter: &Filter<BoundColumn>) -> Filter<BoundColumn> {
    if !select.limit.is_empty() || select.subtotals {
        return Filter::Anything;
    }
    let inner = filter.substitute(&|column| as_input(bound, column, rel, MAX_ALIASES));
    // Rows may be dropped before a window only in whole partitions of it.
    let is_same = |a: ColumnId, b: ColumnId| {
        let may_be = |choice: ColumnId, column| matches!(&bound[choice].definition, Definition::OneOf(all) if all.contains(&column));
        a == b || may_be(a, b) || may_be(b, a)
    };
    let is_key =
        |column: BoundColumn| select.window_keys.iter().all(|keys| keys.iter().any(|key| is_same(*key, column.id)));
    if select.window_keys.is_empty() {
        inner
    } else {
        inner.substitute(&|column| is_key(column).then_some(Term::Column(column)))
    }
}

/// A column that a SELECT yields, in terms of those that it takes in.
pub fn as_input(bound: &Bound, column: BoundColumn, select: RelId, aliases_left: usize) -> Option<Term<BoundColumn>> {
    match owned(bound, column, select) {
        // Where a column of the input may have the name, that one wins over an alias.
        Some((Definition::Computed { expr, .. }, true)) => {
            let aliases_left = aliases_left.checked_sub(1)?;
            Term::of(expr)?.substitute(&|inner| as_input(bound, inner, select, aliases_left))
        }
        _ => Some(Term::Column(column)),
    }
}
