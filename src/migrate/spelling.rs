//! Statements in the project's dialect. A CREATE is the user's own, with its variables filled in and its names in full.

use std::cell::RefCell;
use std::rc::Rc;

use crate::bind::{Definition, Shape, TableDefinition};
use crate::compile::{Concrete, Scripts};
use crate::model::{Dialect, HashMap, Span, TableName, join};
use crate::settings::Role;
use crate::sql::plan::{Action, ColumnDefinition, ColumnPosition, Create, CreateKind, Format, Statement};
use crate::sql::{self, name_in_sql, table_in_sql};

/// The scripts that hold DDL. Each is read again at most once.
pub struct Statements<'a> {
    scripts: &'a Scripts,
    read: RefCell<HashMap<usize, Rc<Concrete>>>,
}

/// A CREATE that can be run again and again.
pub struct Creation {
    pub sql: String,
    /// The other tables and views that the statement names.
    pub uses: Vec<TableName>,
    pub is_materialized: bool,
}

impl<'a> Statements<'a> {
    pub fn new(scripts: &'a Scripts) -> Self {
        Self { scripts, read: RefCell::default() }
    }

    pub fn of_script(&self, index: usize) -> Rc<Concrete> {
        let unit = &self.scripts.all[index].unit;
        let read = || Rc::new(Concrete::of(&unit.file, &unit.context, &self.scripts.catalog));
        Rc::clone(self.read.borrow_mut().entry(index).or_insert_with(read))
    }

    /// Returns `None` where a program puts the statement together from what only its run can tell.
    pub fn creation(&self, table: TableName, definition: &Definition) -> Option<Creation> {
        let script = self.of_script(definition.source.script);
        let name = definition.former_names.first().copied().unwrap_or(table);
        let (statement, create) = find_create(&script, name, definition.source.statement)?;
        let altered = match &definition.shape {
            Shape::Table(altered) if definition.is_altered => Some(&**altered),
            _ => None,
        };
        Some(creation_as_written(&script, statement, create, table, altered))
    }

    /// What stands after TBLPROPERTIES in a table's CREATE.
    pub fn properties(&self, table: TableName, definition: &Definition) -> Option<String> {
        let script = self.of_script(definition.source.script);
        let (_, create) = find_create(&script, table, definition.source.statement)?;
        Some(script.text(create.properties_span?).to_owned())
    }

    /// Returns a statement that creates a database. The project's own is taken if it has one, since that may name a
    /// folder.
    pub fn create_database(&self, database: &str) -> String {
        let name = join(database.split('.').map(name_in_sql), ".");
        for script in self.scripts.all.iter().filter(|script| script.role == Role::Schema) {
            for statement in sql::render(script.text(), &script.unit.context) {
                let mut words = statement.split_whitespace();
                let is = |word: &str, wanted: &[&str]| wanted.contains(&word.to_lowercase().as_str());
                let creates = words.next().is_some_and(|word| is(word, &["create"]))
                    && words.next().is_some_and(|word| is(word, &["database", "schema", "namespace"]));
                let mut words = words.skip_while(|word| is(word, &["if", "not", "exists"]));
                if creates && words.next().is_some_and(|word| word.replace('`', "").eq_ignore_ascii_case(database)) {
                    return format!("CREATE DATABASE IF NOT EXISTS {name} {}", join(words, " ")).trim_end().to_owned();
                }
            }
        }
        format!("CREATE DATABASE IF NOT EXISTS {name}")
    }
}

/// A CREATE under the name `table`. It lists the columns of `altered`, if that is given.
pub fn creation_as_written(
    script: &Concrete,
    statement: &Statement,
    create: &Create,
    table: TableName,
    altered: Option<&TableDefinition>,
) -> Creation {
    let head = script.text(Span { start: statement.span.start, end: create.target.span.start }).to_uppercase();
    let kind = head
        .split_whitespace()
        .filter(|word| !"CREATE ALTER OR REPLACE IF NOT EXISTS".split(' ').any(|it| it == *word));
    let kind = join(kind, " ");
    let name = table_in_sql(table);
    let is_materialized = kind.contains("MATERIALIZED");
    let mut sql = match create.kind {
        CreateKind::View | CreateKind::AlteredView if !is_materialized => format!("CREATE OR REPLACE VIEW {name}"),
        _ => format!("CREATE {kind} IF NOT EXISTS {name}"),
    };
    let mut rest = Span { start: create.target.span.end, end: statement.span.end };
    if let Some(altered) = altered
        && let Some(listed) = create.columns_span
    {
        let stands_apart = |column: &&ColumnDefinition| {
            altered.is_partition(column.name) && create.columns.iter().all(|listed| listed.name != column.name)
        };
        sql += &format!(" ({})", join(altered.columns.iter().filter(|it| !stands_apart(it)).map(column), ", "));
        rest.start = listed.end;
    }
    let mut uses: Vec<TableName> = script.references(rest).map(|table| table.name).collect();
    match &create.like {
        Some(original) if create.query.is_none() => {
            uses.push(original.name);
            let clauses = script.text(Span { start: original.span.end, ..rest });
            sql += &format!(" LIKE {}{clauses}", table_in_sql(original.name));
        }
        _ => sql += &script.qualified(rest),
    }
    Creation { sql, uses, is_materialized }
}

/// In a program's SQL the statements may have moved, since what it does without SQL is left out.
fn find_create(script: &Concrete, table: TableName, index: usize) -> Option<(&Statement, &Create)> {
    let statements = &script.plan.statements;
    statements.get(index).into_iter().chain(statements).find_map(|statement| match statement.actions.first()? {
        Action::Create(create) if create.target.name == table => Some((statement, &**create)),
        _ => None,
    })
}

/// Spells a column for an ALTER. NOT NULL is left out, since the rows that are there could not meet it.
pub fn column(column: &ColumnDefinition) -> String {
    let mut sql = format!("{} {}", name_in_sql(&column.name), column.type_spelling);
    if let Some(default) = &column.options.default {
        sql += &format!(" DEFAULT {default}");
    }
    if let Some(comment) = &column.options.comment {
        sql += &format!(" COMMENT '{comment}'");
    }
    sql
}

pub fn position(position: ColumnPosition) -> String {
    match position {
        ColumnPosition::First => "FIRST".to_owned(),
        ColumnPosition::After(name) => format!("AFTER {}", name_in_sql(&name)),
    }
}

/// The ALTER statements of one table.
pub struct Alter<'a> {
    pub name: TableName,
    pub table: &'a TableDefinition,
    pub dialect: Dialect,
}

impl Alter<'_> {
    pub fn is_lakehouse(&self) -> bool {
        self.table.storage.format == Format::Lakehouse
    }

    /// Returns whether a column can be added before others. Hive's ADD COLUMNS takes no position.
    pub fn can_insert_between(&self) -> bool {
        self.is_lakehouse() && self.dialect == Dialect::Spark
    }

    pub fn statement(&self, action: &str) -> String {
        format!("ALTER TABLE {} {action}", table_in_sql(self.name))
    }

    pub fn on_columns(&self, action: &str) -> String {
        self.cascaded(self.statement(action))
    }

    /// Hive notes the columns of each partition apart. Without CASCADE, a partition that is written again would show NULL
    /// in a new column. Hive 2 fails on the word where there are no partitions.
    pub fn cascaded(&self, statement: String) -> String {
        let cascades = self.dialect == Dialect::Hive && !self.table.partitions.is_empty() && !self.is_lakehouse();
        let words = sql::words(&statement).unwrap_or_default();
        let says_which = words.last().is_some_and(|last| last.is("cascade") || last.is("restrict"));
        if cascades && !says_which { statement + " CASCADE" } else { statement }
    }

    pub fn add(&self, columns: &str) -> String {
        self.on_columns(&format!("ADD COLUMNS ({columns})"))
    }

    /// Hive restates the whole column, whichever part of it changes.
    pub fn change(&self, old_name: &str, new: &ColumnDefinition, more: &str) -> String {
        self.on_columns(format!("CHANGE COLUMN {} {} {more}", name_in_sql(old_name), column(new)).trim_end())
    }

    pub fn retype(&self, new: &ColumnDefinition) -> String {
        match self.dialect {
            Dialect::Hive => self.change(&new.name, new, ""),
            Dialect::Spark => {
                self.statement(&format!("ALTER COLUMN {} TYPE {}", name_in_sql(&new.name), new.type_spelling))
            }
        }
    }
}
