//! From a table's name as written to the one spelling by which all scripts and settings meet.

use super::{Name, TableName};

/// The catalog and the database that a short name belongs to.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Namespace {
    /// The catalog whose tables go by two parts. There is none outside a project, where names stay as written.
    default_catalog: Option<Name>,
    /// The current catalog, unless that is the default one.
    catalog: Option<Name>,
    database: Option<Name>,
}

impl Namespace {
    pub fn new(default_catalog: &str, default_database: &str) -> Self {
        let mut namespace =
            Self { default_catalog: Some(Name::from(&default_catalog.to_lowercase())), ..Self::default() };
        namespace.enter_database(&default_database.to_lowercase());
        namespace
    }

    pub fn table(&self, raw: &str) -> TableName {
        let dots = raw.bytes().filter(|byte| *byte == b'.').count();
        let name = match (dots, self.catalog, self.database) {
            (0, Some(catalog), Some(database)) => format!("{catalog}.{database}.{raw}"),
            (0, None, Some(database)) => format!("{database}.{raw}"),
            (0 | 1, Some(catalog), _) => format!("{catalog}.{raw}"),
            _ => match raw.split_once('.') {
                Some((catalog, rest)) if dots > 1 && self.is_default(catalog) => return TableName::new(rest),
                _ => return TableName::new(raw),
            },
        };
        TableName::new(&name)
    }

    pub fn is_default(&self, catalog: &str) -> bool {
        self.default_catalog.is_some_and(|default| default.eq_ignore_ascii_case(catalog))
    }

    pub fn enter_catalog(&mut self, catalog: &str) {
        self.catalog = (!self.is_default(catalog)).then(|| Name::from(catalog));
        self.database = self.default_catalog.map(|_| Name::from("default"));
    }

    /// Changes the database as `USE` does, to `database` or `catalog.database`.
    pub fn enter_database(&mut self, raw: &str) {
        let (catalog, database) = raw.split_once('.').map_or((None, raw), |(catalog, rest)| (Some(catalog), rest));
        if let Some(catalog) = catalog {
            self.enter_catalog(catalog);
        }
        self.database = Some(Name::from(database));
    }

    /// Returns the namespace in which the catalog and the database of `table` are current.
    pub fn beside(mut self, table: TableName) -> Self {
        self.catalog = None;
        self.database = None;
        if let Some(database) = table.database() {
            self.enter_database(database);
        }
        self
    }
}
