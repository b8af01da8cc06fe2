//! Tests of the built binary, used as a user would use it.

mod architecture;
mod columns;
mod corpus;
mod edges;
mod harness;
mod limits;
mod partition_proofs;
mod rules;
