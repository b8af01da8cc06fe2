//! From a folder of Spark and Hive SQL scripts to checked Airflow DAGs with deadlines.
//!
//! The product's interface is its command line, so the library has one public item. Each module below imports
//! only from those before it in `docs/architecture.md`.

mod airflow;
mod cli;
mod diff;
mod forecast;
mod graph;
mod history;
mod model;
mod net;
mod repo;
mod report;
mod resolve;
mod rules;
mod sql;
mod timing;

pub use cli::run;
