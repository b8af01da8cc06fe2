//! The types of columns and values.

use std::fmt::{self, Display};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Name, join};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    /// Nothing follows from an unknown type, neither a proof nor a finding.
    #[default]
    Unknown,
    /// The type of a bare NULL.
    Null,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    /// A decimal, with its precision and scale if they are known.
    Decimal(Option<(u8, u8)>),
    /// A text, with its length if it is a CHAR or a VARCHAR.
    String(Option<u32>),
    Binary,
    Date,
    Timestamp,
    Interval,
    Array(Arc<Type>),
    Map(Arc<(Type, Type)>),
    Struct(Arc<Vec<(Name, Type)>>),
}

impl Type {
    pub const STRING: Self = Self::String(None);

    pub fn array(element: Self) -> Self {
        Self::Array(Arc::new(element))
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(Arc::new((key, value)))
    }

    pub fn of_fields(fields: impl IntoIterator<Item = (Name, Self)>) -> Self {
        Self::Struct(Arc::new(fields.into_iter().collect()))
    }

    pub fn is_numeric(&self) -> bool {
        self.integer_bits().is_some() || matches!(self, Self::Float | Self::Double | Self::Decimal(_))
    }

    pub fn is_datetime(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    pub fn is_complex(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(_) | Self::Struct(_))
    }

    /// Returns whether the type fits wherever a value may stand.
    pub fn fits_anywhere(&self) -> bool {
        matches!(self, Self::Unknown | Self::Null)
    }

    /// Returns the types directly within this one.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Array(element) => vec![element],
            Self::Map(entry) => vec![&entry.0, &entry.1],
            Self::Struct(fields) => fields.iter().map(|(_, ty)| ty).collect(),
            _ => Vec::new(),
        }
    }

    /// Returns whether there is a map in the type. Maps can be neither compared nor sorted.
    pub fn holds_a_map(&self) -> bool {
        matches!(self, Self::Map(_)) || self.parts().into_iter().any(Self::holds_a_map)
    }

    /// The parts of two complex types side by side, if they are of one kind and have as many parts.
    pub fn paired_parts<'t>(&'t self, other: &'t Self) -> Option<Vec<(&'t Self, &'t Self)>> {
        let left = self.parts();
        let right = other.parts();
        let is_alike = self.is_complex() && std::mem::discriminant(self) == std::mem::discriminant(other);
        (is_alike && left.len() == right.len()).then(|| left.into_iter().zip(right).collect())
    }

    /// Returns whether the two certainly differ. What is unknown in either may well be the same.
    pub fn differs_from(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => false,
            (Self::Decimal(None), Self::Decimal(_)) | (Self::Decimal(_), Self::Decimal(None)) => false,
            (Self::Struct(left), Self::Struct(right)) if left.iter().zip(right.iter()).any(|(a, b)| a.0 != b.0) => true,
            _ => self.paired_parts(other).map_or(self != other, |parts| parts.iter().any(|(a, b)| a.differs_from(b))),
        }
    }

    /// The size of an integer type.
    pub fn integer_bits(&self) -> Option<u32> {
        match self {
            Self::TinyInt => Some(8),
            Self::SmallInt => Some(16),
            Self::Int => Some(32),
            Self::BigInt => Some(64),
            _ => None,
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unknown => "?",
            Self::Null => "NULL",
            Self::Boolean => "BOOLEAN",
            Self::TinyInt => "TINYINT",
            Self::SmallInt => "SMALLINT",
            Self::Int => "INT",
            Self::BigInt => "BIGINT",
            Self::Float => "FLOAT",
            Self::Double => "DOUBLE",
            Self::Decimal(None) => "DECIMAL",
            Self::Decimal(Some((precision, scale))) => return write!(f, "DECIMAL({precision}, {scale})"),
            Self::String(None) => "STRING",
            Self::String(Some(length)) => return write!(f, "VARCHAR({length})"),
            Self::Binary => "BINARY",
            Self::Date => "DATE",
            Self::Timestamp => "TIMESTAMP",
            Self::Interval => "INTERVAL",
            Self::Array(element) => return write!(f, "ARRAY<{element}>"),
            Self::Map(entry) => return write!(f, "MAP<{}, {}>", entry.0, entry.1),
            Self::Struct(fields) => {
                return write!(f, "STRUCT<{}>", join(fields.iter().map(|(name, ty)| format!("{name}: {ty}")), ", "));
            }
        })
    }
}
