mod graph;
mod history;
mod model;
mod repo;
mod resolve;
mod sql;
mod timing;
