//! Which types an engine turns into which.

use crate::model::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coercion {
    /// Hive converts between nearly all plain types, and the result differs by version.
    Hive,
    /// These are the rules that Spark 3 has by default.
    Legacy,
    /// These are Spark 3's rules in the few places where nothing is turned into text.
    LegacyWithoutText,
    /// These are the rules that Spark 4 has by default.
    Ansi,
    /// No version is set, so a conversion is accepted if either of Spark's modes accepts it.
    Either,
}

/// What a comparison asks of two values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compared {
    ForEquality,
    ForOrder,
}

impl Coercion {
    pub fn may_be_ansi(self) -> bool {
        matches!(self, Self::Ansi | Self::Either)
    }

    pub fn may_be_legacy(self) -> bool {
        self != Self::Ansi
    }

    pub fn without_text(self) -> Self {
        if self == Self::Legacy { Self::LegacyWithoutText } else { self }
    }

    /// The type that holds both, as for the branches of CASE.
    pub fn common(self, left: &Type, right: &Type) -> Option<Type> {
        Some(match (left, right) {
            (Type::Unknown, _) | (_, Type::Unknown) => Type::Unknown,
            (Type::Null, other) | (other, Type::Null) => other.clone(),
            _ if left == right => left.clone(),
            _ if left.is_complex() || right.is_complex() => {
                let parts = left.paired_parts(right)?.into_iter().map(|(a, b)| self.common(a, b));
                let parts: Vec<Type> = parts.collect::<Option<_>>()?;
                match left {
                    Type::Struct(fields) => Type::of_fields(fields.iter().map(|(name, _)| *name).zip(parts)),
                    Type::Map(_) => Type::map(parts[0].clone(), parts[1].clone()),
                    _ => Type::array(parts[0].clone()),
                }
            }
            _ if left.is_numeric() && right.is_numeric() => wider_number(left, right),
            _ if left.is_datetime() && right.is_datetime() => Type::Timestamp,
            (Type::String(_), Type::String(_)) => Type::STRING,
            _ if self == Self::Hive => Type::Unknown,
            (Type::String(_), other) | (other, Type::String(_)) => match (self, other) {
                (Self::Legacy, Type::Boolean | Type::Binary) | (Self::LegacyWithoutText, _) => return None,
                (Self::Legacy, _) => Type::STRING,
                (Self::Either, _) | (_, Type::Interval) => Type::Unknown,
                _ if other.integer_bits().is_some() => Type::BigInt,
                _ if other.is_numeric() => Type::Double,
                _ => other.clone(),
            },
            _ => return None,
        })
    }

    /// The common type of many, or the position of the first that does not fit. A string may unite two that differ.
    pub fn common_of<'t>(self, types: impl Iterator<Item = &'t Type> + Clone) -> Result<Type, usize> {
        let first =
            types.clone().find(|ty| **ty == Type::Unknown).or(types.clone().find(|ty| matches!(ty, Type::String(_))));
        let start = first.filter(|ty| self.may_be_legacy() || **ty == Type::Unknown).cloned().unwrap_or(Type::Null);
        types.enumerate().try_fold(start, |common, (position, ty)| self.common(&common, ty).ok_or(position))
    }

    pub fn compares(self, left: &Type, right: &Type, question: Compared) -> bool {
        match (left, right) {
            _ if left.fits_anywhere() || right.fits_anywhere() => true,
            _ if self != Self::Hive && (left.holds_a_map() || right.holds_a_map()) => false,
            (Type::String(_), other) | (other, Type::String(_)) => !other.is_complex(),
            (Type::Boolean, other) | (other, Type::Boolean) if other.is_numeric() && self != Self::Hive => {
                question == Compared::ForEquality && self.may_be_legacy()
            }
            _ => self.common(left, right).is_some(),
        }
    }

    /// Returns whether CAST is allowed.
    pub fn casts(self, from: &Type, to: &Type) -> bool {
        match (from, to) {
            _ if from == to || from.fits_anywhere() || to.fits_anywhere() => true,
            (_, Type::String(_)) => true,
            _ if from.is_complex() || to.is_complex() => {
                from.paired_parts(to).is_some_and(|parts| parts.iter().all(|(from, to)| self.casts(from, to)))
            }
            _ if self == Self::Hive => true,
            (Type::String(_), _) => true,
            (Type::Binary, _) => false,
            (_, Type::Binary) => from.integer_bits().is_some() && self.may_be_legacy(),
            (_, Type::Date) => from.is_datetime(),
            (Type::Date, Type::Timestamp) => true,
            (Type::Interval, other) | (other, Type::Interval) => {
                other.integer_bits().is_some() || matches!(other, Type::Decimal(_))
            }
            (Type::Date, _) | (Type::Boolean, Type::Timestamp) | (Type::Timestamp, Type::Boolean) => {
                self.may_be_legacy()
            }
            _ => true,
        }
    }
}

pub fn wider_number(left: &Type, right: &Type) -> Type {
    match (left, right) {
        (Type::Float, Type::Float) => Type::Float,
        (Type::Float | Type::Double, _) | (_, Type::Float | Type::Double) => Type::Double,
        (Type::Decimal(_), _) | (_, Type::Decimal(_)) => Type::Decimal(None),
        _ if left.integer_bits() > right.integer_bits() => left.clone(),
        _ => right.clone(),
    }
}
