//! What a name in a script stands for.

use crate::model::{Name, TableName};

#[derive(Clone, Copy, PartialEq)]
pub enum Symbol {
    Table(TableName),
    Column(TableName, Name),
    /// A CTE, a temporary view or an alias, by the offset in its script's SQL at which its definition ends.
    Local(u32),
    /// A column whose name comes from something that is not followed.
    Unknown,
}
