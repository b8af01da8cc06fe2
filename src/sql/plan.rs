//! A script as the later stages see it. Tables and CTEs are told apart here; columns are not yet resolved.
//!
//! A plan is serialised as its outline, without the bodies of its queries: those are quicker to read again from the
//! script, the few times that they are needed, than to load every time.

use serde::{Deserialize, Serialize};

use crate::model::{DateVariable, Name, Span, TableName};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub statements: Vec<Statement>,
    /// CTEs and temporary views. Each refers only to those before it.
    pub named: Vec<NamedQuery>,
    pub problems: Vec<Problem>,
    /// The variables that the script takes from outside.
    pub variables: Vec<Name>,
    /// Stays the same when only comments, layout or the case of words change.
    pub fingerprint: u64,
    /// Every table that it names.
    pub tables: Vec<TableName>,
    /// It is not a mere outline.
    #[serde(skip)]
    pub has_queries: bool,
}

impl Plan {
    pub fn unreadable(problem: Problem) -> Self {
        Self { problems: vec![problem], has_queries: true, ..Self::default() }
    }

    /// The first problem that leaves the script's tables in doubt.
    pub fn error(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.kind.hides_tables())
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> + Clone {
        self.statements.iter().flat_map(|statement| &statement.actions)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub span: Span,
    pub message: String,
    pub help: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProblemKind {
    Syntax,
    /// Understood, but only the other engine runs it.
    OtherDialect,
    UndefinedInCode,
    UndefinedInString,
}

impl Problem {
    pub fn new(kind: ProblemKind, span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { kind, span, message: message.into(), help: help.into() }
    }

    pub fn syntax(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(ProblemKind::Syntax, span, message, help)
    }
}

/// All of a statement's reads come before any of its writes.
#[derive(Debug, Serialize, Deserialize)]
pub struct Statement {
    pub actions: Vec<Action>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NamedQuery {
    pub name: Name,
    pub span: Span,
    #[serde(skip)]
    pub body: Rel,
    /// The index of the statement that defines it.
    pub statement: usize,
    /// Defined inside a subquery, so it may use columns of the query around it.
    pub nested: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Action {
    /// Rows that are shown or cached, and stored nowhere.
    Query(#[serde(skip)] Rel),
    /// `INSERT OVERWRITE DIRECTORY`, or a write to a path.
    Export(#[serde(skip)] Rel),
    Insert(Box<Insert>),
    Load {
        target: TableRef,
        partition: Vec<PartitionValue>,
        overwrite: bool,
    },
    /// MERGE, UPDATE or DELETE.
    Change(Box<Change>),
    Create(Box<Create>),
    Drop(TableRef),
    /// TRUNCATE, or DROP PARTITION.
    Clear {
        target: TableRef,
        partition: Vec<PartitionValue>,
    },
    /// RENAME TO, or EXCHANGE PARTITION when `partition` is not empty.
    Move {
        from: TableRef,
        to: TableRef,
        partition: Vec<PartitionValue>,
    },
    /// ADD PARTITION, SET LOCATION or MSCK.
    Register {
        target: TableRef,
        partition: Vec<PartitionValue>,
    },
    AlterColumns {
        target: TableRef,
        change: ColumnChange,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableRef {
    pub name: TableName,
    pub span: Span,
    /// The name as a function of the run day, where a date variable is part of it.
    pub dated: Option<Box<[TextPart]>>,
    /// A table that ends with the script's session.
    pub temporary: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TextPart {
    Text(Name),
    Date(DateVariable),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Insert {
    pub target: TableRef,
    pub overwrite: bool,
    pub partition: Vec<PartitionValue>,
    pub columns: Vec<ColumnName>,
    pub by_name: bool,
    /// `REPLACE WHERE`: only the rows that match are replaced.
    pub replace_where: Option<Expr>,
    #[serde(skip)]
    pub query: Rel,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PartitionValue {
    pub column: ColumnName,
    /// `None` for a dynamic partition.
    pub value: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ColumnName {
    pub name: Name,
    pub span: Span,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    pub target: TableRef,
    pub alias: Option<Name>,
    /// What MERGE takes its rows from.
    pub source: Option<Rel>,
    /// MERGE's ON, or the WHERE of the others.
    pub condition: Option<Expr>,
    pub clauses: Vec<ChangeClause>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ChangeClause {
    pub condition: Option<Expr>,
    pub inserts: bool,
    pub effect: Effect,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Effect {
    Delete,
    /// `SET *` or `INSERT *`.
    CopyAll,
    Set(Vec<(ColumnName, Expr)>),
    /// `INSERT VALUES` with no column list.
    Positional(Vec<Expr>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Create {
    pub target: TableRef,
    pub kind: CreateKind,
    pub replace: bool,
    pub if_not_exists: bool,
    /// It stands over data that exists without it: EXTERNAL, LOCATION, or a connector's options.
    pub external: bool,
    pub columns: Vec<ColumnName>,
    pub partitioned_by: Vec<ColumnName>,
    pub like: Option<TableRef>,
    #[serde(serialize_with = "outline")]
    pub query: Option<Rel>,
}

fn outline<S: serde::Serializer>(query: &Option<Rel>, serializer: S) -> Result<S::Ok, S::Error> {
    query.as_ref().map(|_| Rel::default()).serialize(serializer)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CreateKind {
    Table,
    View,
    /// `ALTER VIEW … AS`.
    AlteredView,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ColumnChange {
    Add(Vec<ColumnName>),
    /// A column is renamed, dropped, moved or replaced.
    Reshape,
}

/// A relation: something that yields rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Rel {
    Scan(TableRef),
    /// An index into `Plan::named`.
    Named(usize),
    /// Rows that come from no table: a path, a connector, or a recursive CTE's own earlier rows.
    #[default]
    Outside,
    Values(Vec<Vec<Expr>>),
    /// A table function, or the function of a lateral view.
    Generator(Box<Expr>),
    Alias(Box<Alias>),
    /// Joined from left to right; the first input's kind is `Inner`.
    Join(Vec<JoinInput>),
    Select(Box<Select>),
    /// Branches combined from left to right; the first one's operator is `UnionAll`.
    Union(Vec<(SetOperator, Rel)>),
    Pivot(Box<Pivot>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alias {
    pub input: Rel,
    pub name: Option<Name>,
    pub columns: Vec<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JoinInput {
    pub kind: JoinKind,
    pub rel: Rel,
    pub span: Span,
    pub condition: JoinCondition,
    /// It may use the columns of the inputs before it.
    pub lateral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum JoinCondition {
    None,
    On(Expr),
    Using(Vec<ColumnName>),
    Natural,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SetOperator {
    UnionAll,
    Union,
    Intersect,
    Except,
}

/// Filter, aggregate, project, sort and limit, in the order that SQL applies them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Select {
    pub from: Option<Rel>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    /// ROLLUP, CUBE or GROUPING SETS: some rows sum over a key.
    pub subtotals: bool,
    /// HAVING and QUALIFY.
    pub having: Vec<Expr>,
    /// The keys of the WINDOW clause.
    pub windows: Vec<Expr>,
    pub items: Vec<Item>,
    pub distinct: bool,
    pub order_by: Vec<Expr>,
    /// LIMIT, OFFSET or TABLESAMPLE.
    pub limited: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub expr: Expr,
    /// Several for a generator or a script: `explode(m) AS (k, v)`.
    pub aliases: Box<[Name]>,
    pub span: Span,
}

impl Item {
    /// The name of an item that yields one column, where it has one.
    pub fn name(&self) -> Option<Name> {
        match (&*self.aliases, &self.expr) {
            ([alias], _) => Some(*alias),
            ([], Expr::Column(column)) => column.path.last().copied(),
            _ => None,
        }
    }

    /// How many columns it yields, unless that takes a schema or types to tell.
    pub fn width(&self) -> Option<usize> {
        match &self.expr {
            _ if !self.aliases.is_empty() => Some(self.aliases.len()),
            Expr::Star(_) => None,
            expr if expr.is_generator() => None,
            _ => Some(1),
        }
    }
}

/// PIVOT or UNPIVOT: columns that it does not use pass through, and the others give way to new ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pivot {
    pub input: Rel,
    /// For PIVOT, the columns after FOR; for UNPIVOT, those in the IN list.
    pub keys: Vec<Expr>,
    pub outputs: Vec<(Name, Expr)>,
    pub unpivot: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expr {
    Column(ColumnRef),
    Text(Box<str>),
    Integer(i64),
    /// Text with a date variable in it.
    Dated(Box<[TextPart]>),
    /// Any other constant, or one whose value only the engine knows.
    Constant,
    /// A function or an operator. Chains such as AND, OR and `+` are one flat call.
    Call(Name, Box<[Expr]>),
    /// A comparison, BETWEEN or IN, with its place for the rules about partition filters.
    Test(Box<Test>),
    Window(Box<Window>),
    Lambda(Box<(Vec<Name>, Expr)>),
    Subquery(Box<Rel>),
    Star(Box<Star>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnRef {
    /// Qualifiers, the column and struct fields, which only a schema can tell apart.
    pub path: Box<[Name]>,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    pub operator: Operator,
    pub operands: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    Compare(Comparison),
    NullSafeEqual,
    Between,
    In,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    pub function: Expr,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<Expr>,
    /// It builds on a window of the WINDOW clause.
    pub named: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Star {
    pub qualifier: Vec<Name>,
    pub except: Vec<Name>,
    /// A regular expression in backticks, which picks some of the columns.
    pub pattern: bool,
}

impl Expr {
    /// The call that stands for `TRANSFORM … USING 'script'`.
    pub const SCRIPT: &str = "transform using";

    pub fn call(name: &str, arguments: impl Into<Box<[Expr]>>) -> Self {
        Self::Call(Name::from(name), arguments.into())
    }

    /// Whether it may yield any number of rows and columns for one input row.
    pub fn is_generator(&self) -> bool {
        matches!(self, Self::Call(name, _) if matches!(
            name.trim_end_matches("_outer"),
            "explode" | "posexplode" | "inline" | "stack" | "json_tuple" | "parse_url_tuple" | Self::SCRIPT
        ))
    }

    /// The expressions directly below this one. Subqueries are not entered.
    pub fn children(&self) -> impl Iterator<Item = &Expr> {
        let none: &[Expr] = &[];
        let (first, second, third) = match self {
            Self::Call(_, arguments) => (&**arguments, none, none),
            Self::Test(test) => (&*test.operands, none, none),
            Self::Window(window) => (std::slice::from_ref(&window.function), &*window.partition_by, &*window.order_by),
            Self::Lambda(lambda) => (std::slice::from_ref(&lambda.1), none, none),
            _ => (none, none, none),
        };
        first.iter().chain(second).chain(third)
    }

    /// Calls `visit` on this expression and all below it. Subqueries are not entered.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.children().for_each(|child| child.walk(visit));
    }

    /// The parts of a chain of ANDs.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        match self {
            Self::Call(name, parts) if name == "and" => parts.iter().flat_map(Self::conjuncts).collect(),
            other => vec![other],
        }
    }
}

impl Select {
    /// `SELECT * FROM from`.
    pub fn all(from: Rel, span: Span) -> Self {
        let star = Item { expr: Expr::Star(Box::default()), aliases: Box::default(), span };
        Self { from: Some(from), items: vec![star], ..Self::default() }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let items = self.items.iter().map(|item| &item.expr);
        items.chain(&self.filter).chain(&self.group_by).chain(&self.having).chain(&self.windows).chain(&self.order_by)
    }
}

impl Change {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let clauses = self.clauses.iter().flat_map(|clause| {
            let values: Vec<&Expr> = match &clause.effect {
                Effect::Delete | Effect::CopyAll => Vec::new(),
                Effect::Set(assignments) => assignments.iter().map(|(_, value)| value).collect(),
                Effect::Positional(values) => values.iter().collect(),
            };
            clause.condition.iter().chain(values)
        });
        self.condition.iter().chain(clauses)
    }

    pub fn only_deletes(&self) -> bool {
        self.source.is_none() && self.clauses.iter().all(|clause| matches!(clause.effect, Effect::Delete))
    }
}

impl Rel {
    pub fn aliased(self, name: Option<Name>, columns: Vec<Name>) -> Self {
        Self::Alias(Box::new(Alias { input: self, name, columns }))
    }
}

impl Action {
    /// The table that it acts on.
    pub fn target(&self) -> Option<&TableRef> {
        match self {
            Self::Query(_) | Self::Export(_) => None,
            Self::Insert(insert) => Some(&insert.target),
            Self::Change(change) => Some(&change.target),
            Self::Create(create) => Some(&create.target),
            Self::Load { target, .. }
            | Self::Drop(target)
            | Self::Clear { target, .. }
            | Self::Move { to: target, .. }
            | Self::Register { target, .. }
            | Self::AlterColumns { target, .. } => Some(target),
        }
    }
}
