//! Plans against views and schemas: what each script reads and writes, in which partitions and columns.

mod access;
mod catalog;
pub mod columns;
mod dates;
mod filter;
mod follow;
mod pushdown;
mod reach;
mod scripts;
mod term;

pub use access::{Access, Own, Read, Write, WriteKind};
pub use catalog::{Catalog, DAY_COLUMNS, Schema};
pub use filter::Filter;
pub use follow::listed_tables;
pub use reach::{Prover, Reach};
pub use scripts::{Script, Scripts};
pub use term::{ColumnKey, Term};
