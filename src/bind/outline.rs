//! What a script declares and names. It needs no catalog, and the catalog is made from it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::TableFacts;
use crate::model::{HashSet, Name, Span, TableName};
use crate::sql::plan::{
    Action, Alteration, ColumnDefinition, Create, CreateKind, DroppedDatabase, Plan, Property, Storage, TableRef,
};
use crate::sql::{FolderUse, ParseFinding};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub parse_findings: Vec<ParseFinding>,
    /// The variables that the script takes from outside.
    pub variables: Vec<Name>,
    /// A hash of the script that stays the same when only comments, layout or the case of words change.
    pub fingerprint: u64,
    /// Every name in the script that may be a table's.
    pub tables: Vec<TableName>,
    /// The tables that the script may name with a suffix, such as a lakehouse table's branch or its metadata.
    pub(super) suffixed: Vec<TableName>,
    /// The tables that the script leaves rows in. If there are none, the tables whose partitions it registers.
    pub outputs: Vec<TableName>,
    filled: Vec<TableName>,
    pub folders: Vec<FolderUse>,
    pub dropped_databases: Vec<DroppedDatabase>,
    /// This is set if the script does nothing but create empty tables. It lists those that the script drops first.
    pub only_declares: Option<Vec<(TableName, Span)>>,
    pub(super) declarations: Vec<Declared>,
    /// The tables and views that the script drops or creates again.
    pub(super) remade: Vec<TableName>,
}

/// What one statement says of one name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Declared {
    pub table: TableName,
    /// The span of the name.
    pub span: Span,
    pub statement: usize,
    pub fingerprint: u64,
    /// The statement runs on every path through the script.
    pub is_certain: bool,
    pub declaration: Declaration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Declaration {
    Table(Arc<TableDefinition>),
    Like(TableName),
    /// A view or a function.
    Query {
        if_not_exists: bool,
    },
    Alter(Alteration),
    RenamedFrom(TableName),
    Drop,
    Insert {
        /// The statement is a call that stores a DataFrame, and may create the table.
        is_of_frame: bool,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TableDefinition {
    pub span: Span,
    /// With Spark's syntax, this list has the partition columns too.
    pub columns: Vec<ColumnDefinition>,
    pub partitions: Vec<ColumnDefinition>,
    pub comment: Option<Arc<str>>,
    pub storage: Storage,
    pub storage_fingerprint: u64,
    pub transforms_fingerprint: u64,
    pub properties: Vec<Property>,
    pub is_external: bool,
    pub has_query: bool,
}

/// An ALTER in a task, which the engine refuses from the second night on.
pub struct RepeatedAlter {
    pub table: TableName,
    pub span: Span,
    /// What the ALTER does to the column: `adds`, `renames` or `drops`.
    pub verb: &'static str,
    pub column: Name,
}

impl TableDefinition {
    /// Returns what the DDL declares of the rows. That proves nothing: the engines enforce no primary key, and most
    /// formats no NOT NULL.
    pub fn facts(&self) -> TableFacts {
        let having =
            |test: fn(&ColumnDefinition) -> bool| self.columns.iter().filter(|it| test(it)).map(|it| it.name).collect();
        let partitions: Vec<Name> = self.partitions.iter().map(|column| column.name).collect();
        let not_null = having(|column| column.options.is_not_null || column.options.is_in_key);
        TableFacts::declared(having(|column| column.options.is_in_key), not_null, &partitions)
    }

    pub fn of(create: &Create) -> Self {
        Self {
            span: create.target.span,
            columns: create.columns.clone(),
            partitions: create.partitioned_by.clone(),
            comment: create.comment.clone(),
            storage: create.storage,
            storage_fingerprint: create.storage_fingerprint,
            transforms_fingerprint: create.transforms_fingerprint,
            properties: create.properties.clone(),
            is_external: create.external,
            has_query: create.query.is_some(),
        }
    }
}

impl Outline {
    pub fn of(plan: &Plan) -> Self {
        let mut declarations = Vec::new();
        for (index, statement) in plan.statements.iter().enumerate() {
            let mut declare = |table: TableName, span: Span, declaration: Declaration| {
                let fingerprint = statement.fingerprint;
                let is_certain = statement.branch == 0;
                declarations.push(Declared { table, span, statement: index, fingerprint, is_certain, declaration });
            };
            for action in &statement.actions {
                if let Action::Function(function) = action
                    && !function.name.temporary
                {
                    let query = Declaration::Query { if_not_exists: false };
                    declare(function_key(function.name.name), function.name.span, query);
                }
                let Some(target) = action.target().filter(|target| !target.temporary).map(whole_table) else {
                    continue;
                };
                if let Some(declaration) = declaration_of(action) {
                    declare(target.name, target.span, declaration);
                }
                let evolves = match action {
                    Action::Insert(insert) => insert.evolves || statement.session.merges_schemas,
                    Action::Change(change) => change.evolves || statement.session.merges_schemas,
                    _ => false,
                };
                if evolves {
                    declare(target.name, target.span, Declaration::Alter(Alteration::Evolve));
                }
            }
        }
        Self {
            parse_findings: plan.parse_findings.clone(),
            variables: plan.variables.clone(),
            fingerprint: plan.fingerprint,
            tables: plan.tables.clone(),
            suffixed: plan.suffixed.clone(),
            outputs: outputs(plan),
            filled: filled(plan),
            folders: plan.folders.clone(),
            dropped_databases: plan.dropped_databases.clone(),
            only_declares: only_declares(plan),
            declarations,
            remade: remade(plan),
        }
    }

    /// The outline without the fingerprints of its queries, which no other script's result depends on. Returns `None` if it
    /// defines a view or a function, since that is bound as a part of each script that uses it.
    pub fn as_others_see_it(&self) -> Option<Self> {
        let mut outline = Self { fingerprint: 0, ..self.clone() };
        for declared in &mut outline.declarations {
            match &declared.declaration {
                Declaration::Query { .. } => return None,
                Declaration::Insert { .. } => declared.fingerprint = 0,
                Declaration::Table(table) if table.has_query => declared.fingerprint = 0,
                _ => {}
            }
        }
        Some(outline)
    }

    /// The first problem that leaves the script's tables in doubt.
    pub fn error(&self) -> Option<&ParseFinding> {
        self.parse_findings.iter().find(|finding| finding.kind.hides_tables())
    }

    /// Returns the tables whose rows the script may add to or change.
    pub fn filled_tables(&self) -> &[TableName] {
        &self.filled
    }

    pub fn altered_tables(&self) -> impl Iterator<Item = TableName> {
        let alters = |it: &&Declared| matches!(&it.declaration, Declaration::Alter(how) if how.changes_columns());
        self.declarations.iter().filter(alters).map(|declared| declared.table)
    }

    /// The tables whose columns it may be the one to give, each with whether it creates the table or only fills it.
    pub fn defined_tables(&self) -> impl Iterator<Item = (TableName, bool)> {
        self.declarations.iter().filter_map(|declared| match declared.declaration {
            Declaration::Alter(_) | Declaration::Drop => None,
            Declaration::Insert { .. } => Some((declared.table, false)),
            _ => Some((declared.table, true)),
        })
    }

    /// The tables that an INSERT fills, each with the place of its name. Such a statement needs its table to exist.
    pub fn inserted_tables(&self) -> impl Iterator<Item = (TableName, Span)> {
        let inserts = |it: &&Declared| matches!(it.declaration, Declaration::Insert { is_of_frame: false });
        self.declarations.iter().filter(inserts).map(|declared| (declared.table, declared.span))
    }

    /// Returns the ALTERs that would fail on a second night, unless a condition guards them.
    pub fn repeated_alters(&self) -> Vec<RepeatedAlter> {
        let mut found: Vec<RepeatedAlter> = Vec::new();
        for (index, declared) in self.declarations.iter().enumerate().filter(|(_, it)| it.is_certain) {
            let Declaration::Alter(alteration) = &declared.declaration else { continue };
            let Some((verb, column)) = alteration.works_only_once() else { continue };
            // The script may undo it, as where it adds a column for a while and then drops it.
            let undoes = |(other_index, other): (usize, &Declared)| match &other.declaration {
                _ if other.table != declared.table || other_index == index => false,
                Declaration::Alter(Alteration::Replace(_)) => true,
                Declaration::Alter(Alteration::Change(change)) if change.new_name == Some(column) => true,
                Declaration::Alter(other) => other.works_only_once().is_some_and(|it| it.1 == column && it.0 != verb),
                _ => false,
            };
            let is_told = found.last().is_some_and(|last| last.span == declared.span);
            if !is_told && !self.declarations.iter().enumerate().any(undoes) {
                found.push(RepeatedAlter { table: declared.table, span: declared.span, verb, column });
            }
        }
        found
    }
}

fn declaration_of(action: &Action) -> Option<Declaration> {
    Some(match action {
        Action::Create(view) if view.kind != CreateKind::Table => {
            Declaration::Query { if_not_exists: view.if_not_exists }
        }
        Action::Create(table) => match &table.like {
            Some(original) => Declaration::Like(original.name),
            None => Declaration::Table(Arc::new(TableDefinition::of(table))),
        },
        Action::Move { from, partition, .. } if partition.is_empty() => Declaration::RenamedFrom(from.name),
        Action::Alter { alteration, .. } => Declaration::Alter(alteration.clone()),
        Action::Drop(_) => Declaration::Drop,
        Action::Insert(insert) => Declaration::Insert { is_of_frame: insert.is_of_frame },
        _ => return None,
    })
}

/// The table itself, where the name is certainly that of its branch.
fn whole_table(table: &TableRef) -> &TableRef {
    table.suffix.as_ref().filter(|suffix| suffix.is_certain).map_or(table, |suffix| &suffix.table)
}

fn actions(plan: &Plan) -> impl Iterator<Item = &Action> + Clone {
    plan.statements.iter().flat_map(|statement| &statement.actions)
}

fn outputs(plan: &Plan) -> Vec<TableName> {
    let mut filled = HashSet::default();
    let mut registered = HashSet::default();
    let mut exports = false;
    for action in actions(plan) {
        exports |= matches!(action, Action::Export(_));
        let Some(target) = action.target().filter(|target| !target.temporary).map(whole_table) else { continue };
        match action {
            Action::Create(create) if create.query.is_none() => {
                if create.external {
                    registered.insert(target.name);
                }
            }
            Action::Register { has_location: false, .. } => _ = registered.insert(target.name),
            Action::Drop(_) => _ = filled.remove(&target.name),
            Action::Move { from, partition, .. } if partition.is_empty() => {
                filled.remove(&from.name);
                filled.insert(target.name);
            }
            Action::Clear { .. } | Action::Maintain(_) | Action::Alter { .. } => {}
            _ => _ = filled.insert(target.name),
        }
    }
    if filled.is_empty() || exports {
        filled.extend(registered);
    }
    let mut outputs: Vec<TableName> = filled.into_iter().collect();
    outputs.sort_unstable();
    outputs
}

fn filled(plan: &Plan) -> Vec<TableName> {
    let fills = |action: &&Action| match action {
        Action::Create(create) => create.query.is_some(),
        other => !matches!(other, Action::Drop(_) | Action::Clear { .. } | Action::Maintain(_) | Action::Alter { .. }),
    };
    let targets = actions(plan).filter(fills).filter_map(Action::target).filter(|table| !table.temporary);
    let mut tables: Vec<TableName> = targets.map(|table| whole_table(table).name).collect();
    tables.sort_unstable();
    tables.dedup();
    tables
}

fn remade(plan: &Plan) -> Vec<TableName> {
    let remakes = |action: &&Action| match action {
        Action::Create(create) => !create.if_not_exists,
        Action::Move { partition, .. } => partition.is_empty(),
        other => matches!(other, Action::Drop(_)),
    };
    actions(plan)
        .filter(remakes)
        .filter_map(Action::target)
        .filter(|table| !table.temporary)
        .map(|table| table.name)
        .collect()
}

fn only_declares(plan: &Plan) -> Option<Vec<(TableName, Span)>> {
    let empty_table = |action: &Action| {
        if let Action::Create(table) = action
            && table.query.is_none()
        {
            Some(table.target.name)
        } else {
            None
        }
    };
    let created: HashSet<TableName> = actions(plan).filter_map(empty_table).collect();
    let declares = |action: &Action| match action {
        Action::Create(table) => table.query.is_none(),
        Action::Alter { alteration, .. } if !alteration.changes_columns() => true,
        Action::Drop(table) | Action::Alter { target: table, .. } | Action::Maintain(table) => {
            created.contains(&table.name)
        }
        Action::Function(_) | Action::DefineView { is_cached: false, .. } | Action::RenameView { .. } => true,
        _ => false,
    };
    let dropped = |action: &Action| match action {
        Action::Drop(table) => Some((table.name, table.span)),
        Action::Create(create) if create.replaces => Some((create.target.name, create.target.span)),
        _ => None,
    };
    (!created.is_empty() && actions(plan).all(declares)).then(|| actions(plan).filter_map(dropped).collect())
}

/// Functions stand in the catalog beside tables, under names that no table can have.
pub(super) fn function_key(name: TableName) -> TableName {
    TableName::new(&format!("{name}()"))
}
