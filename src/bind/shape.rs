//! Tells whether two expressions are the same to the engine, which is how a select item finds its key in GROUP BY.
//! Spark compares them after it has added casts and put operands in a fixed order, so neither counts here.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::Binder;
use super::bound::{ColumnId, Expr, ExprKind, RelId};
use crate::model::{HashMap, Name};
use crate::sql::plan::{Arithmetic, Comparison, Literal, Operation};

const CASTS: [&str; 12] = [
    "boolean",
    "tinyint",
    "smallint",
    "int",
    "bigint",
    "float",
    "double",
    "decimal",
    "string",
    "date",
    "timestamp",
    "to_date",
];

pub struct Shapes<'b, 'a> {
    binder: &'b Binder<'a>,
    select: RelId,
    items: HashMap<ColumnId, Shape>,
    /// The shapes so far, by the expression's address, since each part of an expression is asked for in turn.
    known: HashMap<*const Expr, Shape>,
}

/// A chain of one commutative operator is the sum of its operands' hashes, however it is ordered or bracketed.
#[derive(Clone, Copy, Hash)]
struct Shape {
    operator: &'static str,
    sum: u64,
}

impl<'b, 'a> Shapes<'b, 'a> {
    pub fn new(binder: &'b Binder<'a>, select: RelId) -> Self {
        Self { binder, select, items: HashMap::default(), known: HashMap::default() }
    }

    pub fn of(&mut self, expr: &Expr) -> u64 {
        hash(self.shape(expr))
    }

    /// Returns the hashes of a chain of operators: of its first operand, of its first two, and so on.
    pub fn prefixes(&mut self, expr: &Expr) -> Vec<u64> {
        self.chain(expr).into_iter().map(hash).collect()
    }

    fn chain(&mut self, expr: &Expr) -> Vec<Shape> {
        let ExprKind::Apply(operation @ (Operation::And | Operation::Or | Operation::Arithmetic(_)), operands) =
            &expr.kind
        else {
            return Vec::new();
        };
        let mut shapes = vec![self.shape(&operands[0])];
        for (index, operand) in operands[1..].iter().enumerate() {
            let sides = [shapes[index], self.shape(operand)];
            shapes.push(match operation {
                Operation::Arithmetic(operators) => match operators[index] {
                    Arithmetic::Add => unordered("+", &sides),
                    Arithmetic::Multiply => unordered("*", &sides),
                    Arithmetic::BitAnd | Arithmetic::BitOr | Arithmetic::BitXor => unordered("&", &sides),
                    Arithmetic::Concat => ordered("concat", &sides),
                    Arithmetic::Remainder => ordered("mod", &sides),
                    other => ordered(other, &sides),
                },
                _ => unordered(if *operation == Operation::And { "and" } else { "or" }, &sides),
            });
        }
        shapes
    }

    fn shape(&mut self, expr: &Expr) -> Shape {
        let binder = self.binder;
        match &expr.kind {
            ExprKind::Column(column) => match (self.items.get(column), binder.item_of(*column, self.select)) {
                (Some(known), _) => *known,
                (None, Some(item)) => {
                    let shape = self.shape(item);
                    *self.items.entry(*column).or_insert(shape)
                }
                (None, None) => ordered(column, &[]),
            },
            ExprKind::Literal(_) if let Some(text) = expr.as_text() => ordered(("key", &*text), &[]),
            ExprKind::Literal(literal) => ordered(literal, &[]),
            ExprKind::Parameter(index) => ordered(("parameter", index), &[]),
            _ if let Some(known) = self.known.get(&std::ptr::from_ref(expr)) => *known,
            _ => {
                let shape = self.chain(expr).pop().unwrap_or_else(|| self.operation(expr));
                *self.known.entry(expr).or_insert(shape)
            }
        }
    }

    fn operation(&mut self, expr: &Expr) -> Shape {
        let mut operands: Vec<Shape> = expr.operands().iter().map(|operand| self.shape(operand)).collect();
        let ExprKind::Apply(operation, _) = &expr.kind else { return ordered("other", &operands) };
        let name = |name: Name| self.binder.built_in(name).map_or(name.as_str(), |function| function.name);
        match operation {
            Operation::Cast { .. } | Operation::Sorted { .. } => operands[0],
            Operation::Call { name: raw, .. } => match name(*raw) {
                cast if operands.len() == 1 && CASTS.contains(&cast) => operands[0],
                "nvl" => ordered("coalesce", &operands),
                "isnull" => ordered(Operation::Is(None), &operands),
                "isnotnull" => ordered(Operation::Not, &[ordered(Operation::Is(None), &operands)]),
                name @ ("greatest" | "least") => unordered(name, &operands),
                name => ordered(name, &operands),
            },
            Operation::Field(name) => ordered(Operation::Index, &[operands[0], ordered(("key", name.as_str()), &[])]),
            Operation::Compare(Comparison::Equal) => unordered("=", &operands),
            Operation::Compare(Comparison::NotEqual) => ordered(Operation::Not, &[unordered("=", &operands)]),
            Operation::Compare(comparison) => {
                if matches!(comparison, Comparison::Greater | Comparison::GreaterOrEqual) {
                    operands.reverse();
                }
                ordered(matches!(comparison, Comparison::Less | Comparison::Greater), &operands)
            }
            Operation::In | Operation::NullSafeEqual => unordered("in", &operands),
            other => ordered(other, &operands),
        }
    }
}

/// Returns whether the engine certainly tells two expressions apart. It compares them after it has filled in default arguments
/// and rewritten many functions and operators into others, which we do not follow. So we are sure only where the two
/// are built alike and differ in a constant, or where one has a function that is never rewritten and the other has none.
pub fn certainly_differ(a: &Expr, b: &Expr) -> bool {
    match (&a.kind, &b.kind) {
        (ExprKind::Literal(Literal::Integer(a)), ExprKind::Literal(Literal::Integer(b))) => a != b,
        (ExprKind::Literal(Literal::Text(a)), ExprKind::Literal(Literal::Text(b))) => !a.eq_ignore_ascii_case(b),
        (ExprKind::Apply(first @ Operation::Call { .. }, left), ExprKind::Apply(second, right))
            if first == second && left.len() == right.len() && a.function().is_some_and(is_plain) =>
        {
            left.iter().zip(right).any(|(a, b)| certainly_differ(a, b))
        }
        _ => match (a.function().and_then(plain_function), b.function().and_then(plain_function)) {
            (Some(first), Some(second)) => first != second,
            (Some(_), None) => b.as_column().is_some(),
            (None, Some(_)) => a.as_column().is_some(),
            (None, None) => false,
        },
    }
}

/// Functions that stay what they are, each with its other names.
const PLAIN_FUNCTIONS: [&[&str]; 14] = [
    &["abs"],
    &["concat_ws"],
    &["date_format"],
    &["from_unixtime"],
    &["get_json_object"],
    &["length", "len", "char_length", "character_length"],
    &["lower", "lcase"],
    &["md5"],
    &["month"],
    &["regexp_extract"],
    &["round"],
    &["substr", "substring"],
    &["upper", "ucase"],
    &["year"],
];

fn plain_function(name: &str) -> Option<usize> {
    PLAIN_FUNCTIONS.iter().position(|names| names.contains(&name))
}

fn is_plain(name: &str) -> bool {
    plain_function(name).is_some()
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn ordered(operator: impl Hash, operands: &[Shape]) -> Shape {
    Shape { operator: "", sum: hash((operator, operands)) }
}

fn unordered(operator: &'static str, operands: &[Shape]) -> Shape {
    let term = |operand: &Shape| if operand.operator == operator { operand.sum } else { hash(operand) };
    Shape { operator, sum: operands.iter().map(term).fold(0, u64::wrapping_add) }
}
