//! Binds a plan: with the help of the catalog, it makes each name point at its table or column, and gives each
//! expression a type. Scopes, CTEs, views, stars, USING and lateral aliases are resolved here and nowhere else.
//!
//! A name is looked up in a chain of **scopes**, from the inside out: a lambda's parameters, the inputs in FROM, the
//! aliases of the select list, and then each query around. A table with no known schema has one **open** column, which
//! stands for any name.
//!
//! Take `SELECT a FROM t WHERE EXISTS (SELECT 1 FROM u WHERE b = c)`, where `t` has the columns `a` and `c`. If `u` is
//! known to have only `b`, then `c` is not in the inner scope, and is found in the outer one. If `u` has no schema, its
//! open column may hold `c`, so both candidates are kept. Nothing is reported of a name unless every scope that could
//! hold it is fully known.

pub mod bound;
mod catalog;
mod change;
mod columns;
mod date_pattern;
mod difference;
mod expression;
mod facts;
mod finding;
mod functions;
mod generator;
mod grouping;
mod history;
mod insert;
mod join;
mod lookup;
mod metastore;
mod outline;
mod placement;
mod references;
mod refusals;
mod relation;
mod schema;
mod select;
mod set_operation;
mod shape;
mod statement;
mod tables;
mod types;
mod unresolved;

use std::rc::Rc;

use crate::model::{Dialect, HashMap, HashSet, Name, Span, TableName};
use crate::sql::plan::{Plan, SessionSettings};
use crate::sql::{ParseFinding, Unit};
use bound::{Bound, ColumnId, Rel, RelId, RelNode};
pub use catalog::{Catalog, Entry};
pub use difference::{Difference, Renames, differences, is_widening};
pub use facts::{Facts, TableFacts};
pub use finding::{BindFinding, BindFindingKind};
pub use functions::{FunctionKind, kind_of as function_kind, names as function_names};
pub use history::Declarer;
pub use history::{Definition, History, Rank, Shape};
pub use metastore::{Drift, Metastore};
pub use outline::{Outline, TableDefinition};
pub use references::{References, Store};
pub use relation::Namer;
use relation::Relation;
pub use schema::Schema;
use tables::{CteSlot, NamedColumns, TemporaryView, ViewColumns};

/// How deep queries may nest when counted through the CTEs and views that build on each other.
const MAX_HEIGHT: usize = 20_000;
const MAX_QUOTED: usize = 40;

/// The binder's only way to the catalog, so that its caller can record what a result depends on.
pub type Lookup<'a> = &'a dyn Fn(TableName) -> Option<&'a Entry>;

pub fn bind<'a>(plan: &'a Plan, unit: &'a Unit, catalog: Lookup<'a>) -> Bound {
    run(plan, unit, catalog, None).0
}

/// Binds a plan, and also lists what each name refers to. Only an editor needs that list.
pub fn bind_with_references<'a>(plan: &'a Plan, unit: &'a Unit, catalog: Lookup<'a>) -> (Bound, References) {
    let (bound, references) = run(plan, unit, catalog, Some(References::default()));
    (bound, references.unwrap_or_default())
}

fn run<'a>(
    plan: &'a Plan,
    unit: &'a Unit,
    catalog: Lookup<'a>,
    references: Option<References>,
) -> (Bound, Option<References>) {
    let dialect = unit.context.dialect;
    let mut binder = Binder { catalog, unit, dialect, bound: Bound::default(), state: State::default(), references };
    for statement in &plan.statements {
        binder.statement(statement);
    }
    let references = binder.references.take();
    (binder.finish(), references)
}

struct Binder<'a> {
    references: Option<References>,
    catalog: Lookup<'a>,
    unit: &'a Unit,
    dialect: Dialect,
    bound: Bound,
    state: State<'a>,
}

#[derive(Default)]
struct State<'a> {
    settings: SessionSettings,
    names: SessionNames<'a>,
    /// The tables that the script itself has created so far. They hide the catalog's.
    created: HashMap<TableName, Rc<Entry>>,
    /// The permanent views and functions that have been opened; `None` while one is being bound.
    opened: HashMap<TableName, Option<Rc<Vec<Relation>>>>,
    /// How many permanent views and functions are being bound at this moment.
    open_definitions: usize,
    /// For each scan of a view, the columns behind it.
    view_columns: HashMap<RelId, ViewColumns>,
    members: HashMap<(ColumnId, Name), Option<ColumnId>>,
    choices: HashMap<Vec<ColumnId>, ColumnId>,
    /// The SELECTs that depend on an outer row and may give several, where the engine refuses that of a value.
    unbounded_subqueries: HashSet<RelId>,
    /// The unknown functions that have been reported already.
    unknown_functions: HashSet<Name>,
    /// What the expressions of the relation being bound have been seen to hold.
    notes: Notes,
    /// The text being bound has been bound before, or is another file's, so nothing is reported about it.
    is_quiet: bool,
    /// An earlier statement had unknown text in it. That may have added any columns, so no later finding is certain.
    has_met_unknown_code: bool,
    depth: usize,
    height: usize,
}

/// The names that exist only in this session, and that a permanent view cannot see.
#[derive(Default)]
struct SessionNames<'a> {
    /// The CTEs in scope, with the innermost last.
    ctes: Vec<CteSlot<'a>>,
    views: HashMap<Name, TemporaryView<'a>>,
    /// How often a temporary view has been defined anew.
    redefinitions: usize,
    variables: HashMap<Name, ColumnId>,
    /// The temporary functions, each with its body if it is written in SQL.
    functions: HashMap<Name, Option<Rc<NamedColumns>>>,
}

#[derive(Default)]
struct Notes {
    subqueries: Vec<RelId>,
    window_keys: Vec<Vec<ColumnId>>,
    sees_order: bool,
    counts_rows: bool,
    /// The columns that the relation may take from the queries around it.
    outer_columns: HashSet<ColumnId>,
}

impl Binder<'_> {
    fn finish(mut self) -> Bound {
        self.bound.has_unknown_code = self.state.has_met_unknown_code;
        let created = self.state.created.into_iter().filter(|(_, entry)| !entry.is_temporary);
        self.bound.schemas = created.map(|(table, entry)| (table, entry.schema.clone())).collect();
        self.bound
    }

    /// Adds a relation. Its id is known before its parts are bound, as its columns refer to it.
    fn node<T>(&mut self, bind: impl FnOnce(&mut Self, RelId) -> (Rel, T)) -> T {
        let id = RelId::at(self.bound.nodes.len());
        self.bound.nodes.push(RelNode {
            rel: Rel::Files,
            subqueries: Vec::new(),
            end: id,
            is_repeat: self.state.is_quiet,
        });
        let outer = std::mem::take(&mut self.state.notes);
        let (rel, result) = bind(self, id);
        let notes = std::mem::replace(&mut self.state.notes, outer);
        let end = RelId::at(self.bound.nodes.len());
        let node = &mut self.bound.nodes[id.index()];
        node.rel = rel;
        node.subqueries = notes.subqueries;
        node.end = end;
        result
    }

    fn nested<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> T {
        self.state.depth += 1;
        self.state.height = self.state.height.max(self.state.depth);
        let result = bind(self);
        self.state.depth -= 1;
        result
    }

    /// Returns whether something of this height may be used here. If not, the script is refused.
    fn has_room(&mut self, height: usize, span: Span) -> bool {
        let fits = self.state.depth + height <= MAX_HEIGHT;
        if fits {
            self.state.height = self.state.height.max(self.state.depth + height);
        } else if self.bound.parse_findings.is_empty() {
            let span = if self.state.is_quiet { Span::default() } else { span };
            let help = "store an intermediate result in a table";
            self.bound.parse_findings.push(ParseFinding::syntax(
                span,
                "too many CTEs or temporary views build on each other",
                help,
            ));
        }
        fits
    }

    /// Returns the script's text at a span. It is empty while another file's text is bound.
    fn raw(&self, span: Span) -> &str {
        self.unit.file.text.get(span.range()).unwrap_or_default()
    }

    /// Returns the text at a span for a message: in backticks, on one line, and short.
    fn quoted(&self, span: Span) -> String {
        let words = self.raw(span).split_whitespace().flat_map(|word| word.chars().chain([' ']));
        let mut text: Vec<char> = words.filter(|character| *character != '`').take(MAX_QUOTED + 2).collect();
        text.pop();
        if text.len() > MAX_QUOTED {
            text[MAX_QUOTED] = '…';
        }
        format!("`{}`", String::from_iter(text))
    }

    fn report(&mut self, finding: BindFinding) {
        if !self.state.is_quiet && !self.state.has_met_unknown_code {
            self.bound.findings.push(finding);
        }
    }
}
