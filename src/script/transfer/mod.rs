//! Jobs that move rows between the warehouse and the world, and the SQL of other engines.

mod database;
mod datax;
mod hdfs;
mod http;
mod sqoop;
mod statements;

pub use database::{Database, Product};
pub use datax::datax;
pub use hdfs::hdfs;
pub use http::request;
pub use sqoop::sqoop;
pub use statements::{TransferStep, steps};
