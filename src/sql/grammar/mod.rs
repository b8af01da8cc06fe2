//! The grammar of Spark SQL and HiveQL, read in one pass with no backtracking, straight into a plan.

mod alter;
mod alter_columns;
mod call;
mod create;
mod cursor;
mod effect;
mod expression;
mod from;
mod lakehouse;
mod literal;
mod names;
mod pipe;
mod query;
mod session;
mod statement;
mod storage;
mod types;
mod write;

use super::plan::{Action, Cte, Plan, SessionSettings, Statement};
use super::substitute::Bindings;
use super::token::{Token, TokenKind};
use super::{Context, ParseFinding, TableEffect};
use crate::model::{Dialect, HashMap, HashSet, Name, Namespace, TableName, Type, Version};
pub use statement::starts_statement;

/// How deep parentheses, subqueries and functions may nest.
const MAX_NESTING: usize = 500;

type Parsed<T> = Result<T, ParseFinding>;

/// What a script's statements leave behind for the next ones.
pub struct Session {
    plan: Plan,
    dialect: Dialect,
    version: Option<Version>,
    settings: SessionSettings,
    scope: Scope,
}

/// What is known of a statement before it is parsed.
pub struct Reading {
    pub fingerprint: u64,
    /// Where there is an effect, the statement is only the name of the table that it acts on.
    pub effect: Option<TableEffect>,
    pub has_unknown_code: bool,
}

#[derive(Clone, Default)]
struct Scope {
    namespace: Namespace,
    /// The catalogs that the script itself has configured.
    catalogs: HashSet<Name>,
    temporary_views: HashSet<Name>,
    temporary_tables: HashSet<TableName>,
    /// The session variables that hold constant text, which `IDENTIFIER` may take.
    texts: HashMap<Name, String>,
}

struct Parser<'a, 'b> {
    text: &'a str,
    tokens: &'a [Token<'a>],
    at: usize,
    /// For each `(`, the index of its `)`, or of the last token.
    closers: Vec<usize>,
    session: &'a mut Session,
    bindings: &'a mut Bindings<'b>,
    /// The CTEs of the WITH clause that opens the statement.
    ctes: Vec<Cte>,
    depth: usize,
    /// Where in the statement a placeholder has been reported.
    placeholders: HashSet<u32>,
}

impl Session {
    /// Starts a session that adds to the plan of the sessions before it.
    pub fn new(context: &Context, plan: Plan) -> Self {
        Self {
            plan,
            dialect: context.dialect,
            version: context.version,
            settings: SessionSettings::default(),
            scope: Scope { namespace: context.namespace, ..Scope::default() },
        }
    }

    pub fn read(
        &mut self,
        text: &str,
        tokens: &[Token<'_>],
        Reading { fingerprint, effect, has_unknown_code }: Reading,
        bindings: &mut Bindings<'_>,
    ) -> Parsed<()> {
        if tokens[0].kind == TokenKind::End {
            return Ok(());
        }
        let first_namespace = bindings.context.namespace;
        let mut parser = self.parser(text, tokens, bindings);
        let actions = match effect {
            Some(effect) => parser.effect(effect, first_namespace)?,
            None => parser.statement()?,
        };
        parser.end_of_statement()?;
        let span = parser.since(tokens[0].span);
        let ctes = parser.ctes;
        let target = actions.iter().find_map(Action::target).map(|table| table.name);
        self.plan.folders.extend(super::folder::uses(tokens, target, bindings));
        self.plan.statements.push(Statement {
            span,
            fingerprint,
            ctes,
            actions,
            has_unknown_code,
            branch: bindings.context.assembly.as_ref().map_or(0, |assembly| assembly.branch_at(tokens[0].span.start)),
            session: SessionSettings { namespace: self.scope.namespace, ..self.settings },
        });
        Ok(())
    }

    /// Reads tokens that spell one type and nothing else.
    pub fn read_type(&mut self, text: &str, tokens: &[Token<'_>], bindings: &mut Bindings<'_>) -> Parsed<Type> {
        let mut parser = self.parser(text, tokens, bindings);
        parser.data_type().and_then(|ty| parser.end_of_statement().map(|()| ty))
    }

    fn parser<'a, 'b>(
        &'a mut self,
        text: &'a str,
        tokens: &'a [Token<'a>],
        bindings: &'a mut Bindings<'b>,
    ) -> Parser<'a, 'b> {
        Parser {
            text,
            tokens,
            at: 0,
            closers: cursor::closers(tokens),
            session: self,
            bindings,
            ctes: Vec::new(),
            depth: 0,
            placeholders: HashSet::default(),
        }
    }

    pub fn finish(self) -> Plan {
        self.plan
    }
}
