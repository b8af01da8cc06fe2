//! From a folder of Spark and Hive SQL scripts to checked Airflow DAGs with deadlines.
//!
//! The product's interface is its command line, so the library has one public item. Each module below imports
//! only from those before it in `docs/architecture.md`.

mod airflow;
mod bind;
mod cache;
mod cli;
mod compare;
mod compile;
mod diff;
mod editor;
mod forecast;
mod graph;
mod history;
mod init;
mod lineage;
mod lsp;
mod migrate;
mod model;
mod net;
mod plan;
mod repo;
mod report;
mod rerun;
mod rules;
mod sandbox;
mod script;
mod secret;
mod settings;
mod sql;
mod timing;
mod watch;
mod workspace;

pub use cli::run;
