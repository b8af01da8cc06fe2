//! The texts that a script hands to its engines, grouped by the session that gets them.

use super::text::Text;
use crate::model::Dialect;
use crate::sql::{Delivery, TableEffect};

/// One session of an engine.
pub struct Call {
    pub dialect: Dialect,
    /// The session's variables, or `None` if it has those of the task.
    pub variables: Option<Vec<(String, Text)>>,
    pub parts: Vec<Handed>,
    /// A program feeds the session statement by statement. Otherwise a client gets all its parts at once.
    pub is_interactive: bool,
}

/// A text that an engine is handed.
#[derive(Clone)]
pub struct Handed {
    /// SQL, or for an effect the name of its table.
    pub text: Text,
    pub kind: Handing,
    pub branch: u32,
    /// In an interactive session: the statements that have chosen the catalog and the database on the way here.
    pub whereabouts: [Text; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Handing {
    /// The text is SQL. If it has no delivery, no client gets this very text, since the DAG makes a safe copy of it.
    Sql(Option<Delivery>),
    Effect(TableEffect),
}
