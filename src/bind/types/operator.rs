//! The types of operators, CASE, CAST, and of reaching into a value.

use super::coercion::{Coercion, Compared, wider_number};
use super::{TypeResult, mismatch};
use crate::bind::bound::{Expr, ExprKind};
use crate::bind::{BindFinding, BindFindingKind, Binder};
use crate::model::{Name, Span, Type, count, join, nearest};
use crate::sql::plan::{Arithmetic, Comparison, Operation};

/// What an engine in ANSI mode does with text in the place of a condition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextAsTruth {
    Cast,
    Refused,
}

impl Binder<'_> {
    pub(super) fn type_of_operator(&self, operation: &Operation, operands: &[Expr], span: Span) -> TypeResult {
        let Some((first, rest)) = operands.split_first() else { return Ok(Type::Unknown) };
        match operation {
            Operation::And => all(operands, |operand| self.condition(operand, "AND", TextAsTruth::Cast)),
            Operation::Or => all(operands, |operand| self.condition(operand, "OR", TextAsTruth::Cast)),
            Operation::Not => self.condition(first, "NOT", TextAsTruth::Cast),
            Operation::Is(Some(_)) if !self.coercion().compares(&first.ty, &Type::Boolean, Compared::ForEquality) => {
                self.condition(first, "IS TRUE", TextAsTruth::Cast)
            }
            Operation::Is(_) | Operation::Exists => Ok(Type::Boolean),
            Operation::Compare(Comparison::Equal | Comparison::NotEqual) | Operation::NullSafeEqual => {
                self.comparison(first, &rest[0], Compared::ForEquality)
            }
            Operation::Compare(_) | Operation::Between => {
                all(rest, |bound| self.comparison(first, bound, Compared::ForOrder))
            }
            Operation::In => self.common_type(operands.iter(), "IN").map(|_| Type::Boolean),
            Operation::Quantified(..) => self.in_subquery(first, &rest[0]),
            Operation::Like(..) => all(operands, |operand| {
                if operand.ty.is_complex() {
                    Err(mismatch(
                        operand.span,
                        format!("LIKE takes text, and {}", self.described(operand)),
                        "pick one of its elements or fields",
                    ))
                } else {
                    Ok(Type::Boolean)
                }
            }),
            Operation::Arithmetic(operators) => self.arithmetic(operators, first, rest),
            Operation::Negate | Operation::BitNot => match &first.ty {
                Type::String(_) => Ok(if *operation == Operation::Negate { Type::Double } else { Type::Unknown }),
                ty if ty.fits_anywhere() => Ok(Type::Unknown),
                ty if ty.is_numeric() || *ty == Type::Interval => Ok(ty.clone()),
                _ => Err(mismatch(span, format!("a sign takes a number, and {}", self.described(first)), "cast it")),
            },
            Operation::Cast { to, .. } if self.coercion().casts(&first.ty, to) => Ok(to.clone()),
            Operation::Cast { to, .. } => {
                let help = if first.ty.is_complex() || to.is_complex() {
                    "pick its parts out, or build the new value from them"
                } else {
                    "convert it with a function, such as `to_date(CAST(x AS STRING), 'yyyyMMdd')`"
                };
                Err(mismatch(span, format!("{}, which cannot be cast to {to}", self.described(first)), help))
            }
            Operation::Case { has_operand, has_else } => {
                let (subject, rest) = operands.split_at(usize::from(*has_operand));
                let (branches, otherwise) = rest.split_at(rest.len() - usize::from(*has_else));
                self.case(subject, branches, otherwise)
            }
            Operation::Index => self.index(first, &rest[0]),
            Operation::Field(name) => self.field(first, &first.ty, *name, span),
            Operation::Interval(_) => Ok(Type::Interval),
            Operation::Row(names) => {
                Ok(Type::of_fields(names.iter().flatten().zip(operands).map(|(name, value)| (*name, value.ty.clone()))))
            }
            Operation::Filtered => self.condition(&rest[0], "FILTER", TextAsTruth::Cast).map(|_| first.ty.clone()),
            Operation::WithinGroup | Operation::IgnoreNulls | Operation::Named(_) | Operation::Sorted { .. } => {
                Ok(first.ty.clone())
            }
            Operation::Modified(_) | Operation::Script(_) | Operation::Call { .. } => Ok(Type::Unknown),
        }
    }

    /// In ANSI mode some places cast a string to BOOLEAN.
    pub(super) fn condition(&self, value: &Expr, place: &str, text_as_truth: TextAsTruth) -> TypeResult {
        let fits = match (&value.ty, self.coercion()) {
            (Type::Boolean | Type::Unknown | Type::Null, _) => true,
            (other, Coercion::Hive) => !other.is_complex(),
            (other, coercion) => {
                matches!(other, Type::String(_)) && text_as_truth == TextAsTruth::Cast && coercion.may_be_ansi()
            }
        };
        if fits {
            return Ok(Type::Boolean);
        }
        let message = format!("{place} takes a condition, and {}", self.described(value));
        Err(mismatch(value.span, message, "compare it with something, as in `x = 1` or `x IS NOT NULL`"))
    }

    fn comparison(&self, left: &Expr, right: &Expr, question: Compared) -> TypeResult {
        if self.coercion().compares(&left.ty, &right.ty, question) {
            return Ok(Type::Boolean);
        }
        let message = format!("{} and {}, so they cannot be compared", self.described(left), self.described(right));
        let has_date = left.ty.is_datetime() || right.ty.is_datetime();
        let help = if has_date {
            "write a date as text in quotes, such as '2026-03-01'"
        } else {
            "cast one to the other's type"
        };
        Err(mismatch(left.span.to(right.span), message, help))
    }

    pub(super) fn common_type<'e>(
        &self,
        mut values: impl Iterator<Item = &'e Expr> + Clone,
        place: &str,
    ) -> TypeResult {
        self.coercion().common_of(values.clone().map(|value| &value.ty)).map_err(|position| {
            let odd = values.clone().nth(position).expect("the position is one of theirs");
            let other = values.find(|other| self.coercion().common(&other.ty, &odd.ty).is_none());
            let other = other.map_or("the others differ".to_owned(), |other| self.described(other));
            let message = format!("{place} needs values of one type, but {other} and {}", self.described(odd));
            mismatch(odd.span, message, "cast them to one type")
        })
    }

    fn in_subquery(&self, value: &Expr, query: &Expr) -> TypeResult {
        let ExprKind::Subquery { columns, .. } = &query.kind else { return Ok(Type::Boolean) };
        let values = if let ExprKind::Apply(Operation::Row(_), values) = &value.kind {
            values
        } else {
            std::slice::from_ref(value)
        };
        if columns.iter().any(|column| self.bound[*column].is_open)
            || matches!(value.function(), Some("struct" | "named_struct"))
        {
            return Ok(Type::Boolean);
        }
        if values.len() != columns.len() {
            let message =
                format!("this subquery gives {}, for {}", count(columns.len(), "column"), count(values.len(), "value"));
            return Err(mismatch(query.span, message, "select one column for each value before IN"));
        }
        for (value, ty) in values.iter().zip(columns.iter().map(|column| &self.bound[*column].ty)) {
            if self.coercion().common(&value.ty, ty).is_none() {
                let message = format!("{}, and the subquery gives {ty}", self.described(value));
                return Err(mismatch(value.span, message, "cast one to the other's type"));
            }
        }
        Ok(Type::Boolean)
    }

    /// `branches` alternate between a WHEN and its THEN. The other two lists have at most one expression.
    fn case(&self, subject: &[Expr], branches: &[Expr], otherwise: &[Expr]) -> TypeResult {
        for when in branches.iter().step_by(2) {
            subject.first().map_or_else(
                || self.condition(when, "WHEN", TextAsTruth::Refused),
                |subject| self.comparison(subject, when, Compared::ForEquality),
            )?;
        }
        self.common_type(branches.iter().skip(1).step_by(2).chain(otherwise), "CASE")
    }

    fn index(&self, value: &Expr, index: &Expr) -> TypeResult {
        let (fits, element) = match &value.ty {
            Type::Unknown | Type::Null => return Ok(Type::Unknown),
            Type::Struct(_) => {
                let name = index.as_text().map(|name| Name::from(&name.to_lowercase()));
                return name.map_or(Ok(Type::Unknown), |name| self.field(value, &value.ty, name, index.span));
            }
            Type::Array(element)
                if matches!(**element, Type::Struct(_) | Type::Unknown) && index.ty.integer_bits().is_none() =>
            {
                return Ok(Type::Unknown);
            }
            Type::Array(element) => (
                index.ty.integer_bits().is_some() || !index.ty.is_complex() && self.coercion() == Coercion::Hive,
                &**element,
            ),
            Type::Map(entry) => (index.ty.is_complex() == entry.0.is_complex() || entry.0.fits_anywhere(), &entry.1),
            _ => {
                let message = format!("`[…]` takes an array or a map, and {}", self.described(value));
                return Err(mismatch(value.span, message, "for text use `split` or `get_json_object` first"));
            }
        };
        if fits || index.ty.fits_anywhere() {
            return Ok(element.clone());
        }
        let message = format!("{}, which is no index of {}", self.described(index), value.ty);
        Err(mismatch(index.span, message, "an array takes a whole number, and a map takes its key"))
    }

    fn field(&self, value: &Expr, ty: &Type, name: Name, span: Span) -> TypeResult {
        match ty {
            Type::Unknown | Type::Null => Ok(Type::Unknown),
            Type::Map(entry) => Ok(entry.1.clone()),
            Type::Array(element) if element.is_complex() || element.fits_anywhere() => {
                self.field(value, element, name, span).map(Type::array)
            }
            Type::Struct(fields) => {
                fields.iter().find(|(field, _)| *field == name).map(|(_, ty)| ty.clone()).ok_or_else(|| {
                    let names = fields.iter().map(|(field, _)| field.as_str());
                    let help = nearest(&name, names.clone()).map_or_else(
                        || format!("its fields are {}", join(names, ", ")),
                        |near| format!("did you mean `{near}`?"),
                    );
                    Box::new(BindFinding::new(
                        BindFindingKind::MissingColumn,
                        span,
                        format!("the struct in {} has no field `{name}`", self.quoted(span)),
                        help,
                    ))
                })
            }
            _ => {
                let message = format!("in {}, a value of {} has no field `{name}`", self.quoted(span), value.ty);
                Err(mismatch(span, message, "only a struct has fields; if a table is meant, correct its alias"))
            }
        }
    }

    fn arithmetic(&self, operators: &[Arithmetic], first: &Expr, rest: &[Expr]) -> TypeResult {
        operators.iter().zip(rest).try_fold(first.ty.clone(), |left, (operator, right)| {
            result(*operator, &left, &right.ty, self.coercion()).ok_or_else(|| {
                let span = first.span.to(right.span);
                let message = format!("the operator in {} does not take {left} and {}", self.quoted(span), right.ty);
                let has_date = left.is_datetime() || right.ty.is_datetime();
                let help =
                    if has_date { "use `date_add`, `datediff` or an INTERVAL" } else { "cast the operands to numbers" };
                mismatch(
                    span,
                    message,
                    if *operator == Arithmetic::Concat { "cast the operands to STRING" } else { help },
                )
            })
        })
    }
}

fn all(operands: &[Expr], check: impl Fn(&Expr) -> TypeResult) -> TypeResult {
    operands.iter().try_fold(Type::Boolean, |_, operand| check(operand))
}

fn result(operator: Arithmetic, left: &Type, right: &Type, coercion: Coercion) -> Option<Type> {
    use Arithmetic::{Add, Concat, Divide, IntegerDivide, Multiply, Remainder, Subtract};
    let sides = [left, right];
    let either = |test: fn(&Type) -> bool| sides.into_iter().any(test);
    if operator == Concat {
        return match sides {
            _ if either(Type::fits_anywhere) => Some(Type::Unknown),
            [Type::Array(_), Type::Array(_)] => coercion.common(left, right),
            [Type::Binary, Type::Binary] => Some(Type::Binary),
            _ => (!either(Type::is_complex)).then_some(Type::STRING),
        };
    }
    if either(|ty| ty.is_complex() || matches!(ty, Type::Boolean | Type::Binary)) {
        return (coercion == Coercion::Hive && !either(Type::is_complex)).then_some(Type::Unknown);
    }
    if either(Type::fits_anywhere) || coercion == Coercion::Hive && !sides.iter().all(|ty| ty.is_numeric()) {
        return Some(Type::Unknown);
    }
    if either(|ty| ty.is_datetime() || *ty == Type::Interval) {
        return of_time(operator, left, right, coercion);
    }
    let has_text = either(|ty| matches!(ty, Type::String(_)));
    let number = if has_text { Type::Double } else { wider_number(left, right) };
    match operator {
        _ if has_text && coercion == Coercion::Ansi => sides.iter().any(|ty| ty.is_numeric()).then_some(Type::Unknown),
        Divide if number.integer_bits().is_some() => Some(Type::Double),
        Add | Subtract | Multiply | Divide | Remainder => Some(number),
        _ if has_text && coercion == Coercion::Either || coercion == Coercion::Hive => Some(Type::Unknown),
        IntegerDivide => (!matches!(number, Type::Float | Type::Double)).then_some(Type::BigInt),
        Arithmetic::BitAnd | Arithmetic::BitOr | Arithmetic::BitXor => number.integer_bits().map(|_| number.clone()),
        _ => Some(Type::Unknown),
    }
}

/// Returns the type of arithmetic in which a date, a timestamp or an interval takes part.
fn of_time(operator: Arithmetic, left: &Type, right: &Type, coercion: Coercion) -> Option<Type> {
    use Arithmetic::{Add, Divide, IntegerDivide, Multiply, Subtract};
    let is_days = |ty: &Type| matches!(ty, Type::TinyInt | Type::SmallInt | Type::Int);
    let is_number = |ty: &Type| ty.is_numeric() || matches!(ty, Type::String(_));
    Some(match (operator, left, right) {
        (Add | Subtract, Type::Date, days) | (Add, days, Type::Date) if is_days(days) => Type::Date,
        (Add | Subtract, Type::Timestamp, Type::Interval) | (Add, Type::Interval, Type::Timestamp) => Type::Timestamp,
        (Add | Subtract, Type::Interval, Type::Interval) => Type::Interval,
        // The result stays a date, unless the interval has hours.
        (Add | Subtract, Type::Date, Type::Interval) | (Add, Type::Interval, Type::Date) => Type::Unknown,
        (Subtract, from, to) if from.is_datetime() && to.is_datetime() => Type::Interval,
        (Add, Type::String(_), time) | (Add, time, Type::String(_))
            if time.is_datetime() && coercion == Coercion::Legacy =>
        {
            return None;
        }
        (Subtract, Type::Date, Type::String(_)) if coercion == Coercion::Legacy => return None,
        (Add | Subtract, Type::String(_), _) | (Add | Subtract, _, Type::String(_)) => Type::Unknown,
        (Multiply | Divide, Type::Interval, factor) | (Multiply, factor, Type::Interval) if is_number(factor) => {
            Type::Interval
        }
        (IntegerDivide, Type::Interval, Type::Interval) => Type::BigInt,
        _ => return None,
    })
}
