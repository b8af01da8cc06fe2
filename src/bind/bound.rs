//! The bound plan. Relations and columns stand in lists and refer to each other by index, so that a CTE or a view
//! that is used many times is there once. A column that is only passed along keeps its index.

use std::ops::Index;
use std::rc::Rc;
use std::sync::Arc;

use super::{BindFinding, Schema};
use crate::model::{Name, Span, TableName, Type};
use crate::sql::ParseFinding;
use crate::sql::plan::{
    Comparison, CreateKind, JoinKind, Literal, Operation, OverwriteMode, SetOperator, Storage, TableRef,
};

macro_rules! index_type {
    ($type:ident, $list:ident, $item:ty) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(u32);

        impl $type {
            pub fn at(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$type> for Bound {
            type Output = $item;

            fn index(&self, id: $type) -> &$item {
                &self.$list[id.index()]
            }
        }
    };
}

index_type!(RelId, nodes, RelNode);
index_type!(ColumnId, columns, Column);
index_type!(NamedId, named, Named);

#[derive(Default)]
pub struct Bound {
    pub statements: Vec<Vec<Action>>,
    /// For each statement, the branch of the program in which it runs. The plan has the same numbers.
    pub branches: Vec<u32>,
    pub nodes: Vec<RelNode>,
    pub columns: Vec<Column>,
    pub named: Vec<Named>,
    /// The columns that the script names. The script fails if one is missing, even if no result depends on it.
    pub mentions: Vec<ColumnId>,
    /// A program puts text into some statement that only its run can tell.
    pub has_unknown_code: bool,
    pub findings: Vec<BindFinding>,
    pub parse_findings: Vec<ParseFinding>,
    /// The columns that the script gives to the tables that it creates, or fills with no DDL.
    pub schemas: Vec<(TableName, Option<Schema>)>,
}

impl Bound {
    /// Each name in the script's own text that stands for a table or a permanent view, in order.
    pub fn table_references(&self) -> Vec<&TableRef> {
        let mut references: Vec<&TableRef> = Vec::new();
        for node in self.nodes.iter().filter(|node| !node.is_repeat) {
            if let Rel::Scan(scan) = &node.rel {
                references.push(&scan.table);
            }
        }
        references.extend(self.statements.iter().flatten().filter_map(Action::target));
        references.sort_by_key(|table| table.span);
        references.dedup_by_key(|table| table.span);
        references
    }
}

/// A CTE, a temporary view or a temporary function.
pub struct Named {
    pub name: Name,
    pub span: Span,
    pub statement: usize,
    pub body: RelId,
    pub columns: Vec<ColumnId>,
    pub is_recursive: bool,
    /// The query stands in a permanent view or function that the script uses.
    pub is_foreign: bool,
    /// Nothing is reported about this query, because it is another file's or is bound more than once.
    pub is_repeat: bool,
}

pub struct RelNode {
    pub rel: Rel,
    /// The subqueries in this relation's expressions.
    pub subqueries: Vec<RelId>,
    /// The relations within this one have the ids from its own up to `end`.
    pub end: RelId,
    /// Nothing is reported about this relation, because it is another file's or is bound more than once.
    pub is_repeat: bool,
}

pub enum Rel {
    Scan(Box<Scan>),
    Use(NamedId),
    /// The body of a permanent function, which is called at `span`.
    Call {
        body: RelId,
        span: Span,
    },
    /// The rows that a recursive CTE has so far.
    Recursion,
    Files,
    Values {
        rows: usize,
    },
    Generator(Rc<Expr>),
    Join(Vec<JoinInput>),
    Select(Box<Select>),
    SetOperation(Vec<Branch>),
    /// `keys` decide which rows there are.
    Pivot {
        input: RelId,
        keys: Vec<Expr>,
    },
}

pub struct Scan {
    pub table: TableRef,
    /// If the table is a view, this has one entry for each of its definitions.
    pub views: Vec<View>,
    /// The version to read, or a change feed's arguments.
    pub arguments: Vec<Expr>,
    /// The scan gives the table's own rows, so a filter on them picks partitions.
    pub is_plain: bool,
}

#[derive(Clone, Copy)]
pub struct View {
    pub body: RelId,
    /// The view's date variables are tonight's. A view keeps those of the day on which it was made.
    pub is_current: bool,
}

pub struct JoinInput {
    pub kind: JoinKind,
    pub rel: RelId,
    pub span: Span,
    pub condition: Option<Expr>,
    /// No row of the earlier inputs finds more than one partner in this input.
    pub is_unique: bool,
    /// This input may use the columns of the inputs before it.
    pub is_lateral: bool,
}

#[derive(Default)]
pub struct Select {
    pub from: Option<RelId>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub subtotals: bool,
    /// The conditions of HAVING and QUALIFY.
    pub having: Vec<Expr>,
    pub columns: Vec<ColumnId>,
    pub generators: Vec<Rc<Expr>>,
    pub distinct: bool,
    pub order_by: Vec<Expr>,
    pub limit: Vec<Expr>,
    /// For each window, the plain columns that it is partitioned by.
    pub window_keys: Vec<Vec<ColumnId>>,
    /// The result may depend on the order in which rows arrive, or on how often each does.
    pub sees_order: bool,
    pub counts_rows: bool,
}

pub struct Branch {
    pub operator: SetOperator,
    pub rel: RelId,
    pub columns: Vec<ColumnId>,
}

pub struct Column {
    pub definition: Definition,
    pub ty: Type,
    /// The column stands for any number of columns with unknown names.
    pub is_open: bool,
}

#[derive(Clone)]
pub enum Definition {
    /// A column of a table. With no name, it stands for all the columns that no schema lists. For a view, `behind` has
    /// the matching column of each definition.
    Stored {
        scan: RelId,
        name: Option<Name>,
        behind: Vec<Option<ColumnId>>,
    },
    Computed {
        rel: RelId,
        expr: Rc<Expr>,
    },
    /// A column of VALUES, with one cell for each row.
    Listed {
        cells: Rc<[Expr]>,
    },
    /// A column that a generator produces. With no `position`, it may be any of the call's columns.
    Generated {
        call: Rc<Expr>,
        position: Option<usize>,
    },
    /// A column of a CTE or a temporary view, as one use of it sees it.
    Used {
        rel: RelId,
        of: ColumnId,
    },
    Recursive {
        cte: NamedId,
        position: usize,
    },
    /// A column of a set operation, which takes one column from each branch.
    Merged {
        rel: RelId,
        branches: Vec<ColumnId>,
    },
    /// A column from the optional side of an outer join. It is NULL where that input finds no partner.
    Optional {
        join: RelId,
        input: usize,
        of: ColumnId,
    },
    /// A column of a PIVOT or an UNPIVOT. It is filled from `values`, in the rows that `picked_by` chooses.
    Pivoted {
        values: Vec<ColumnId>,
        picked_by: Vec<ColumnId>,
    },
    /// A column of USING, which is equal on both sides.
    Key {
        kind: JoinKind,
        left: ColumnId,
        right: ColumnId,
    },
    /// Exactly one of these columns exists, and no schema says which.
    OneOf(Vec<ColumnId>),
    /// The name most likely means `column`, but it may mean one of `others`, which belong to the queries around.
    Likeliest {
        column: ColumnId,
        others: Rc<[ColumnId]>,
    },
    /// An open column, without the columns that have these names.
    Without {
        of: ColumnId,
        names: Rc<[Name]>,
    },
    /// The value is most likely this column, or a part of this open one, but no proof may depend on that.
    Presumed(ColumnId),
    /// The value may come from any of `values`, and may be affected by any of `conditions`.
    Guessed {
        values: Rc<[ColumnId]>,
        conditions: Rc<[ColumnId]>,
    },
    /// The value comes from no table.
    NoTable,
}

#[derive(Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone)]
pub enum ExprKind {
    Column(ColumnId),
    Literal(Literal),
    Apply(Operation, Box<[Expr]>),
    /// A window function. The operands are the function, then the partition keys, then the sort keys.
    Over {
        operands: Box<[Expr]>,
        partition_keys: usize,
        frame: Option<Name>,
    },
    Lambda(Box<Expr>),
    /// A parameter of a lambda, by its position among the parameters in scope.
    Parameter(usize),
    Subquery {
        rel: RelId,
        columns: Box<[ColumnId]>,
    },
}

/// What a statement stores or shows. A column with no name is open.
pub struct Rows {
    pub rel: RelId,
    pub columns: Vec<(Option<Name>, ColumnId)>,
}

pub enum Action {
    /// A query that stores nothing. Unless `is_shown` is set, its rows are cached or put in a variable.
    Query {
        rows: Rows,
        is_shown: bool,
    },
    Export(Rows),
    Insert(Box<Insert>),
    Load {
        target: Target,
        overwrite: bool,
    },
    Change(Box<Change>),
    Create {
        target: Target,
        kind: CreateKind,
        if_not_exists: bool,
        external: bool,
        rows: Option<Rows>,
    },
    Drop(TableRef),
    Clear(Target),
    /// Rows move from one table to another. If neither side names a partition, the table is renamed.
    Move {
        from: Box<Target>,
        to: Target,
        rows: Rows,
    },
    Register {
        target: Target,
        has_location: bool,
    },
    Maintain(TableRef),
    Restore(TableRef),
    Alter(TableRef),
}

/// A table that is acted on, with what is known of its partitions.
pub struct Target {
    pub table: TableRef,
    /// The partition columns that the statement names, followed by the others of the DDL.
    pub partitions: Vec<Partition>,
    pub has_partition_clause: bool,
    /// How the table is stored, if it has DDL.
    pub storage: Option<Storage>,
    /// The table's declared columns, where those are certain.
    pub columns: Option<Arc<Vec<(Name, Type)>>>,
}

pub struct Partition {
    pub column: Name,
    pub ty: Type,
    pub value: PartitionValue,
}

pub enum PartitionValue {
    Static(Comparison, Expr),
    /// The query gives the value. This holds the column that certainly does so, if that is known.
    Dynamic(Option<ColumnId>),
}

pub struct Insert {
    pub target: Target,
    pub overwrite: bool,
    pub session_mode: Option<OverwriteMode>,
    pub rows: Rows,
    /// The columns of `rows` have the names of the table's columns that they fill, as far as those are known.
    pub is_placed: bool,
    pub replaced: Option<Picked>,
}

/// The rows of a target that a condition picks.
pub struct Picked {
    pub scan: RelId,
    pub condition: Option<Expr>,
    /// A relation with no input, which holds all the statement's conditions and subqueries.
    pub conditions: RelId,
}

pub struct Change {
    pub target: Target,
    pub picked: Picked,
    pub source: Option<RelId>,
    pub assignments: Vec<(Option<Name>, ColumnId)>,
    pub inserts: bool,
    pub deletes: bool,
}

impl Bound {
    /// Returns the relations that `rel` takes its rows from. Views and the subqueries in expressions are not among
    /// them.
    pub fn inputs(&self, rel: RelId) -> Vec<RelId> {
        match &self[rel].rel {
            Rel::Use(named) => vec![self[*named].body],
            Rel::Call { body: input, .. } | Rel::Pivot { input, .. } => vec![*input],
            Rel::Join(inputs) => inputs.iter().map(|input| input.rel).collect(),
            Rel::Select(select) => Vec::from_iter(select.from),
            Rel::SetOperation(branches) => branches.iter().map(|branch| branch.rel).collect(),
            Rel::Scan(_) | Rel::Recursion | Rel::Files | Rel::Values { .. } | Rel::Generator(_) => Vec::new(),
        }
    }
}

impl Action {
    /// Returns the table that the action changes or defines.
    pub fn target(&self) -> Option<&TableRef> {
        match self {
            Self::Query { .. } | Self::Export(_) => None,
            Self::Insert(insert) => Some(&insert.target.table),
            Self::Change(change) => Some(&change.target.table),
            Self::Load { target, .. }
            | Self::Create { target, .. }
            | Self::Clear(target)
            | Self::Move { to: target, .. }
            | Self::Register { target, .. } => Some(&target.table),
            Self::Drop(table) | Self::Maintain(table) | Self::Restore(table) | Self::Alter(table) => Some(table),
        }
    }
}

impl Expr {
    pub fn as_column(&self) -> Option<ColumnId> {
        if let ExprKind::Column(column) = self.kind { Some(column) } else { None }
    }

    /// The expressions directly below this one. Subqueries are not entered.
    pub fn operands(&self) -> &[Expr] {
        match &self.kind {
            ExprKind::Apply(_, operands) | ExprKind::Over { operands, .. } => operands,
            ExprKind::Lambda(body) => std::slice::from_ref(body),
            _ => &[],
        }
    }

    /// Returns the name of the function, if the expression is a call.
    pub fn function(&self) -> Option<&'static str> {
        if let ExprKind::Apply(operation, _) = &self.kind { operation.function() } else { None }
    }

    pub fn as_text(&self) -> Option<Name> {
        if let ExprKind::Literal(Literal::Text(text)) = self.kind { Some(text) } else { None }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands().iter().any(|operand| operand.any(test))
    }

    pub fn each_column(&self, visit: &mut impl FnMut(ColumnId)) {
        if let Some(column) = self.as_column() {
            visit(column);
        }
        for operand in self.operands() {
            operand.each_column(visit);
        }
    }

    /// The parts of a chain of ANDs.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        let ExprKind::Apply(Operation::And, parts) = &self.kind else { return vec![self] };
        let mut conjuncts = Vec::with_capacity(parts.len());
        for part in parts {
            match part.kind {
                ExprKind::Apply(Operation::And, _) => conjuncts.extend(part.conjuncts()),
                _ => conjuncts.push(part),
            }
        }
        conjuncts
    }
}
