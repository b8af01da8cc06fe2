//! The grammar of Spark SQL and HiveQL, read in one pass with no backtracking, straight into a plan.

mod alter;
mod call;
mod create;
mod cursor;
mod expression;
mod from;
mod names;
mod query;
mod statement;
mod types;
mod write;

use super::Context;
use super::plan::{Plan, Problem, Statement};
use super::substitute::Bindings;
use super::token::{Kind, Token};
use crate::model::{Dialect, HashMap, HashSet, Name, TableName};
pub use statement::starts_statement;

/// How deep parentheses, subqueries and functions may nest.
const MAX_NESTING: usize = 500;
/// How deep they may nest when counted through the CTEs and temporary views that build on each other.
const MAX_HEIGHT: usize = 20_000;

type Parsed<T> = Result<T, Problem>;

/// What a script's statements leave behind for the next ones.
pub struct Session {
    plan: Plan,
    /// The nesting below each entry of `plan.named`.
    heights: Vec<usize>,
    dialect: Dialect,
    in_project: bool,
    scope: Scope,
}

#[derive(Clone, Default)]
struct Scope {
    database: Option<Name>,
    temporary_views: HashMap<Name, usize>,
    /// The temporary views that another one names, each with the first statement that does.
    named_in_views: HashMap<Name, usize>,
    temporary_tables: HashSet<TableName>,
}

struct Parser<'a, 'b> {
    text: &'a str,
    tokens: &'a [Token<'a>],
    at: usize,
    /// For each `(`, the index of its `)`, or of the last token.
    closers: Vec<usize>,
    session: &'a mut Session,
    bindings: &'a mut Bindings<'b>,
    /// The CTEs in sight, innermost last, as indices into `plan.named`; `None` within a recursive one.
    ctes: Vec<(Name, Option<usize>)>,
    depth: usize,
    height: usize,
    /// Inside a subquery that may use the columns of the query around it.
    correlated: bool,
}

impl Session {
    pub fn new(context: &Context) -> Self {
        Self {
            plan: Plan::default(),
            heights: Vec::new(),
            dialect: context.dialect,
            in_project: context.default_database.is_some(),
            scope: Scope { database: context.default_database, ..Scope::default() },
        }
    }

    pub fn read(
        &mut self,
        text: &str,
        tokens: &[Token<'_>],
        fingerprint: u64,
        bindings: &mut Bindings<'_>,
    ) -> Parsed<()> {
        if tokens[0].kind == Kind::End {
            return Ok(());
        }
        let closers = cursor::closers(tokens);
        let mut parser = Parser {
            text,
            tokens,
            at: 0,
            closers,
            session: self,
            bindings,
            ctes: Vec::new(),
            depth: 0,
            height: 0,
            correlated: false,
        };
        let actions = parser.statement().and_then(|actions| parser.end_of_statement().map(|()| actions));
        // Even a failed statement takes its index, which the CTEs read before the slip refer to.
        let (actions, outcome) = actions.map_or_else(|problem| (Vec::new(), Err(problem)), |actions| (actions, Ok(())));
        self.plan.statements.push(Statement { actions, fingerprint });
        outcome
    }

    pub fn finish(mut self) -> Plan {
        self.plan.tables.sort_unstable();
        self.plan.tables.dedup();
        Plan { has_queries: true, ..self.plan }
    }
}
