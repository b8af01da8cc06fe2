//! All that depends on a task, a table or a column.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{Direction, Graph, Node};
use crate::model::{Error, HashMap, HashSet, Name, Result, TableName, nearest};
use crate::repo::{Project, Role};
use crate::resolve::Scripts;
use crate::resolve::columns::{Origin, Output, Source, Use, is_anonymous};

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

#[derive(Default)]
pub(super) struct Users {
    /// For each table's stem, the outputs that use it.
    outputs: HashMap<&'static str, Vec<(Maker, usize)>>,
    mentions: HashMap<Origin, Vec<Node>>,
}

#[derive(Clone, Copy)]
pub(super) enum Maker {
    Task(Node),
    /// A schema file, as an index into `Scripts::all`.
    Views(usize),
}

impl Graph {
    pub fn subject(&self, typed: &str, project: &Project, scripts: &Scripts) -> Result<Subject> {
        let is_table = |table: TableName| {
            scripts.catalog.is_view(table)
                || scripts.catalog.schema(table).is_some()
                || !self.tables.writers(table).is_empty()
                || self.source_node(table).is_some()
        };
        let column =
            typed.rsplit_once('.').map(|(table, column)| (project.table(table), Name::from(&column.to_lowercase())));
        match column.filter(|(table, _)| is_table(*table)) {
            _ if self.names.contains_key(typed) => self.find(typed, project).map(Subject::Tasks),
            _ if is_table(project.table(typed)) => Ok(Subject::Table(project.table(typed))),
            Some((table, column)) => match scripts
                .catalog
                .schema(table)
                .filter(|schema| schema.certain && !schema.columns.contains(&column))
            {
                None => Ok(Subject::Column(table, column)),
                Some(schema) => {
                    let near = nearest(&column, schema.columns.iter().map(Name::as_str).map(|name| -> &str { name }));
                    let help = near.map_or(format!("it has {}", crate::model::join(&schema.columns, ", ")), |near| {
                        format!("did you mean `{near}`?")
                    });
                    Err(Error::new(format!("{table} has no column `{column}`")).help(help))
                }
            },
            None => self.find(typed, project).map(Subject::Tasks),
        }
    }

    pub fn impact(&self, subject: &Subject, scripts: &Scripts) -> Impact {
        let below = |starts: Vec<Node>| {
            self.search(starts, Direction::Down, |edge| edge.links.iter().any(|link| link.carries_data()))
        };
        let (search, own): (_, &[Node]) = match subject {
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
        let affected = search.found.iter().filter(|node| !own.contains(node));
        let tasks: BTreeMap<_, _> =
            affected.map(|node| (*node, search.previous(*node).filter(|previous| !own.contains(previous)))).collect();
        let tables: Vec<TableName> = match subject {
            Subject::Table(table) => vec![*table],
            _ => own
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

    fn outputs_of<'a>(&self, maker: Maker, scripts: &'a Scripts) -> &'a [Output] {
        match maker {
            Maker::Task(task) => self.outputs(task, scripts),
            Maker::Views(script) => &scripts.columns[script].outputs,
        }
    }

    fn index_users(&self, scripts: &Scripts) -> Users {
        let schemas = (0..scripts.all.len()).filter(|script| scripts.all[*script].role == Role::Schema);
        let mut users = Users::default();
        for maker in (0..self.tasks.len()).map(Maker::Task).chain(schemas.map(Maker::Views)) {
            for (index, output) in self.outputs_of(maker, scripts).iter().enumerate() {
                let stems: HashSet<&str> =
                    output.all_sources().filter_map(|source| source.origin.table()).map(TableName::stem).collect();
                stems.into_iter().for_each(|stem| users.outputs.entry(stem).or_default().push((maker, index)));
            }
        }
        for (node, task) in self.tasks.iter().enumerate() {
            let mentions = task.script.iter().flat_map(|(script, _)| scripts.columns[*script].mentions.iter());
            mentions.for_each(|source| users.mentions.entry(source.origin).or_default().push(node));
        }
        users
    }

    /// `Origin::Rows` here stands for the whole table: when its rows change, so do all its columns.
    fn spread(&self, starts: Vec<Origin>, scripts: &Scripts) -> Impact {
        let index = self.users.get_or_init(|| self.index_users(scripts));
        let (mut impact, mut seen) = (Impact::default(), HashSet::default());
        let mut queue: VecDeque<(Origin, Option<Node>)> = starts.into_iter().map(|origin| (origin, None)).collect();
        while let Some((changed, cause)) = queue.pop_front() {
            let Some(table) = changed.table() else { continue };
            let is_scratch = cause.is_some_and(|task| self.tasks[task].access.is_scratch(table));
            if !seen.insert((changed, cause.filter(|_| is_scratch))) {
                continue;
            }
            let uses = |source: &Source| match (changed, source.origin) {
                _ if source.usage == Use::Repeats
                    || source.origin.table().map(TableName::stem) != Some(table.stem()) =>
                {
                    false
                }
                (Origin::Column(_, changed), Origin::Column(_, used)) => {
                    let is_unlisted = || {
                        scripts
                            .catalog
                            .schema(table)
                            .is_none_or(|schema| !schema.certain && !schema.columns.contains(&used))
                    };
                    changed == used || is_anonymous(changed) && is_unlisted()
                }
                (Origin::Column(..), Origin::Rows(_)) => false,
                _ => true,
            };
            let users = index.outputs.get(table.stem()).into_iter().flatten().map(|&(maker, output)| {
                (
                    if let Maker::Task(task) = maker { Some(task) } else { None },
                    &self.outputs_of(maker, scripts)[output],
                )
            });
            for (task, output) in
                users.filter(|(task, output)| (!is_scratch || *task == cause) && output.all_sources().any(uses))
            {
                task.iter()
                    .for_each(|task| _ = impact.tasks.entry(*task).or_insert(cause.filter(|cause| cause != task)));

                let Some(target) = output.table else { continue };
                let decides_rows = output.rows.iter().any(uses);
                let mut parts: Vec<Origin> = output
                    .columns
                    .iter()
                    .filter(|(_, sources)| decides_rows || sources.iter().any(uses))
                    .map(|(name, _)| Origin::Column(target, *name))
                    .collect();
                let passes_through = |source: &Source| !uses(source) || source.origin == Origin::Namesake(table);
                match changed {
                    Origin::Column(_, name) if !decides_rows && output.unnamed.iter().all(passes_through) => {
                        parts.extend(output.unnamed.iter().any(uses).then_some(Origin::Column(target, name)))
                    }
                    _ => {
                        parts.extend((decides_rows || output.unnamed.iter().any(uses)).then_some(Origin::Rows(target)))
                    }
                }
                let is_kept =
                    task.is_none_or(|task| self.tasks[task].access.writes.iter().any(|write| write.table == target));
                impact.columns.extend(parts.iter().filter_map(|part| {
                    if let Origin::Column(table, name) = part
                        && is_kept
                    {
                        Some((*table, *name))
                    } else {
                        None
                    }
                }));
                // What `writes` declares may hold anything that its task uses.
                let declared =
                    task.iter().flat_map(|task| &self.tasks[*task].access.writes).filter(|write| write.span.end == 0);
                parts.extend(declared.map(|write| Origin::Rows(write.table)));
                queue.extend(parts.into_iter().map(|part| (part, task.or(cause))));
            }
            let naming =
                index.mentions.get(&changed).into_iter().flatten().filter(|task| !is_scratch && Some(**task) != cause);
            naming.for_each(|task| _ = impact.tasks.entry(*task).or_insert(cause));
            // A command may use any column of a table that it declares.
            let writers = self.tables.writers(table).iter().map(|(writer, _)| *writer).chain(self.source_node(table));
            let declared = writers
                .flat_map(|writer| self.edges_from(writer))
                .filter(|edge| edge.links.iter().any(|link| link.table == Some(table) && link.span.end == 0));
            for reader in declared.map(|edge| edge.to) {
                impact.tasks.entry(reader).or_insert(cause);
                queue.extend(
                    self.tasks[reader]
                        .access
                        .written_tables()
                        .into_iter()
                        .map(|table| (Origin::Rows(table), Some(reader))),
                );
            }
        }
        impact
    }
}
