//! Works out what a bound plan means for other scripts.
//!
//! Each part is a fold over the plan. `effects` finds the tables and partitions that a script reads and writes,
//! `columns` where each stored column comes from, and `keys` what is true of the stored rows. `reach` then proves which
//! runs of a writer a read takes in, which is what edges are decided by.

mod access;
pub mod columns;
mod conditional;
mod constants;
mod dates;
mod effects;
mod filter;
pub mod keys;
mod partition_values;
mod reach;
mod scans;
mod series;
mod term;

pub use access::{Access, Purpose, Read, Replaced, UnusedQuery, Write, WriteKind};
pub use effects::listed_tables;
pub use filter::Filter;
pub use reach::{Proofs, Prover, Reach};
pub use term::{StoredColumn, Term};
