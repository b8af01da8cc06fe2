//! All that depends on a task, a table or a column.

use std::collections::{BTreeMap, BTreeSet};

use super::{Direction, Graph, Node};
use crate::compile::Scripts;
use crate::lineage::columns::Origin;
use crate::model::{Error, Name, Result, TableName, join, nearest};
use crate::settings::Project;

pub enum Subject {
    Tasks(Vec<Node>),
    Table(TableName),
    Column(TableName, Name),
}

#[derive(Default)]
pub struct Impact {
    /// Each affected task, with the affected task that first leads to it.
    pub tasks: BTreeMap<Node, Option<Node>>,
    pub columns: BTreeSet<(TableName, Name)>,
}

impl Graph {
    pub fn subject(&self, raw: &str, project: &Project, scripts: &Scripts) -> Result<Subject> {
        let is_table = |table: TableName| {
            scripts.catalog.is_view(table)
                || scripts.catalog.schema(table).is_some()
                || !self.tables.writers(table).is_empty()
                || self.source_node(table).is_some()
        };
        let column =
            raw.rsplit_once('.').map(|(table, column)| (project.table(table), Name::from(&column.to_lowercase())));
        match column.filter(|(table, _)| is_table(*table)) {
            _ if self.names.contains_key(raw) => self.find(raw, project).map(Subject::Tasks),
            _ if is_table(project.table(raw)) => Ok(Subject::Table(project.table(raw))),
            Some((table, column)) => {
                match scripts.catalog.schema(table).filter(|schema| schema.certain && !schema.has(column)) {
                    None => Ok(Subject::Column(table, column)),
                    Some(schema) => {
                        let near = nearest(&column, schema.names().map(|name| name.as_str()));
                        let help = near.map_or(format!("it has {}", join(schema.names(), ", ")), |near| {
                            format!("did you mean `{near}`?")
                        });
                        Err(Error::new(format!("{table} has no column `{column}`")).help(help))
                    }
                }
            }
            None => self.find(raw, project).map(Subject::Tasks),
        }
    }

    pub fn impact(&self, subject: &Subject, scripts: &Scripts) -> Impact {
        let below = |starts: Vec<Node>| {
            self.search(starts, Direction::Down, |edge| edge.links.iter().any(|link| link.carries_data()))
        };
        let (search, subjects): (_, &[Node]) = match subject {
            Subject::Column(table, column) => return self.column_impact(&[(*table, *column)], scripts),
            Subject::Tasks(tasks) => (below(tasks.clone()), tasks),
            Subject::Table(table) => (
                below(
                    (0..self.tasks.len())
                        .filter(|task| {
                            self.tasks[*task].access.reads.iter().any(|read| read.table == *table)
                                || self.edges_into(*task).any(|edge| edge.tables().contains(table))
                        })
                        .collect(),
                ),
                &[],
            ),
        };
        let affected = search.found.iter().filter(|node| !subjects.contains(node));
        let tasks: BTreeMap<_, _> = affected
            .map(|node| (*node, search.previous(*node).filter(|previous| !subjects.contains(previous))))
            .collect();
        let tables: Vec<TableName> = match subject {
            Subject::Table(table) => vec![*table],
            _ => subjects
                .iter()
                .flat_map(|node| {
                    self.source(*node)
                        .map_or_else(|| self.tasks[*node].access.written_tables(), |source| [source.table].into())
                })
                .collect(),
        };
        let mut columns = self.spread(tables.iter().map(|table| Origin::Rows(*table)).collect(), scripts).columns;
        columns.retain(|(table, _)| {
            self.tables.writers(*table).iter().any(|(writer, _)| tasks.contains_key(writer))
                || scripts.catalog.is_view(*table)
        });
        Impact { tasks, columns }
    }

    pub fn column_impact(&self, columns: &[(TableName, Name)], scripts: &Scripts) -> Impact {
        let mut impact =
            self.spread(columns.iter().map(|(table, column)| Origin::Column(*table, *column)).collect(), scripts);
        impact.columns.retain(|column| !columns.contains(column));
        impact
    }
}
