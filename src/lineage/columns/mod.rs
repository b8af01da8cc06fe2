//! Column lineage: for each column that a script stores, the columns that it comes from.

mod fingerprint;
mod outputs;
mod row_makers;
mod rows;
mod sources;
mod values;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::model::{HashMap, HashSet, Name, Span, TableName, Type};
pub use outputs::trace;
pub use row_makers::{Clause, Makers, row_makers};
pub use sources::{Origin, Source, Sources, Use};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Columns {
    pub outputs: Vec<Output>,
    /// What decides a relation's rows is kept here once, not once for each of its columns.
    pub shared: Vec<Sources>,
    /// The columns that the script names. The script fails if one is missing, even if no result depends on it.
    pub mentions: Sources,
}

/// What one statement stores in one table, or exports.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Output {
    pub table: Option<TableName>,
    pub columns: Vec<OutputColumn>,
    /// What further columns come from, where a `*` over an unknown schema leaves their names open.
    pub unnamed: Sources,
    /// What decides which rows there are.
    pub rows: Sources,
    #[serde(skip)]
    positions: OnceLock<HashMap<Name, usize>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputColumn {
    pub name: Name,
    /// The type of the value, which the table may convert.
    pub ty: Type,
    pub sources: Sources,
    /// A hash that changes with the expressions that give the value, and not with their layout or the aliases on the
    /// way.
    pub fingerprint: u64,
}

/// An outer join that none of the script's results depends on.
#[derive(Debug, Serialize, Deserialize)]
pub struct IdleJoin {
    pub span: Span,
    pub tables: Vec<TableName>,
}

/// Returns whether the name stands for a select item with no name, which the table may call anything.
pub fn is_anonymous(column: Name) -> bool {
    column.strip_prefix("_c").is_some_and(|number| number.parse::<usize>().is_ok())
}

impl Columns {
    /// The sources with every shared set opened, as far as they are used no more weakly than `weakest`.
    pub fn expand<'a>(&self, sources: impl IntoIterator<Item = &'a Source>, weakest: Use) -> Sources {
        self.expand_new(sources, weakest, &mut HashSet::default()).into()
    }

    /// Does what `expand` does, but skips the shared sets that are in `opened` already. A source may be listed several
    /// times.
    pub fn expand_new<'a>(
        &self,
        sources: impl IntoIterator<Item = &'a Source>,
        weakest: Use,
        opened: &mut HashSet<Source>,
    ) -> Vec<Source> {
        let mut open: Vec<Source> = sources.into_iter().copied().collect();
        let mut found = Vec::new();
        while let Some(source) = open.pop() {
            match source.origin {
                _ if source.usage > weakest => {}
                Origin::Shared(set) if opened.insert(source) => {
                    open.extend(self.shared[set as usize].iter().map(|inner| inner.through(source)));
                }
                Origin::Shared(_) => {}
                _ => found.push(source),
            }
        }
        found
    }

    /// Everything that any output takes in.
    pub fn all_sources(&self, weakest: Use) -> Sources {
        self.expand(self.outputs.iter().flat_map(Output::all_sources), weakest)
    }
}

impl Output {
    pub fn column(&self, name: Name) -> Option<&OutputColumn> {
        let index = || self.columns.iter().enumerate().map(|(position, column)| (column.name, position)).collect();
        self.positions.get_or_init(index).get(&name).map(|position| &self.columns[*position])
    }

    /// What a column of the table comes from in this statement.
    pub fn sources_of(&self, name: Name) -> Option<Sources> {
        match self.column(name) {
            Some(column) => Some(column.sources.clone()),
            None if self.unnamed.is_empty() => None,
            None => {
                let anonymous = self
                    .columns
                    .iter()
                    .filter(|column| is_anonymous(column.name))
                    .map(|column| column.sources.uncertain());
                Some(Sources::union(anonymous.chain([self.unnamed.for_column(name)])))
            }
        }
    }

    pub fn column_sources(&self) -> impl Iterator<Item = &Source> {
        self.columns.iter().map(|column| &column.sources).chain([&self.unnamed]).flat_map(|sources| sources.iter())
    }

    pub fn all_sources(&self) -> impl Iterator<Item = &Source> {
        self.column_sources().chain(self.rows.iter())
    }
}
