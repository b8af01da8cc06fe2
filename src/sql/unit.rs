//! The SQL that one script hands to its engines.

use std::sync::{Arc, OnceLock};

use super::plan::Plan;
use super::{Delivery, FolderUse, ParseFinding};
use crate::model::{Client, Dialect, Key, Name, Namespace, SourceFile, Span, Variables, Version, key_of};

/// All that a plan depends on, besides its text.
#[derive(Clone, Default, Hash)]
pub struct Context {
    pub dialect: Dialect,
    pub client: Client,
    pub version: Option<Version>,
    /// The functions that the cluster adds, which win over built-in ones.
    pub functions: Vec<Name>,
    pub namespace: Namespace,
    pub variables: Arc<Variables>,
    /// What the engine is started with, as by `--conf key=value`.
    pub settings: Vec<(String, String)>,
    /// The task's environment, for `${env:name}`. Values may refer to variables.
    pub environment: Vec<(String, String)>,
    /// What is known of SQL that was put together from a program or a template.
    pub assembly: Option<Arc<Assembly>>,
}

/// How `${sqldag:name}` starts. It stands for the date of that name in `Assembly::dates`, or else for an unknown value.
pub const HOLE: &str = "sqldag:";
/// The text of a variable that has a value, though nobody can tell which.
pub const UNKNOWN_VALUE: &str = "${sqldag:unknown}";

/// The name of the hole that says that a loop has added what follows any number of times.
pub const REPEAT: &str = "repeated";

/// What a call such as `saveAsTable`, or a tool such as Sqoop, does to a table without any SQL of ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TableEffect {
    Read,
    Append,
    Overwrite,
    /// Files are loaded. A `PARTITION` clause may follow the name.
    Load {
        overwrites: bool,
    },
    /// Rows are merged in, or updated.
    Change,
    /// Some rows are deleted.
    Delete,
    Truncate,
    Drop,
    Maintain,
    /// Its partitions are looked up in its folder.
    Register,
    /// The name becomes that of a temporary view over a DataFrame.
    View {
        is_global: bool,
    },
    DropView,
    Function,
    /// The session is back in the catalog and the database in which it started.
    LeaveDatabase,
}

impl TableEffect {
    /// Returns the verb that stands before the table's name in messages.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Append => "appends to",
            Self::Overwrite => "overwrites",
            Self::Load { .. } => "loads files into",
            Self::Change => "changes rows of",
            Self::Delete => "deletes rows of",
            Self::Truncate => "empties",
            Self::Drop => "drops",
            Self::Maintain => "maintains",
            Self::Register => "registers the partitions of",
            Self::View { .. } => "defines the temporary view",
            Self::DropView => "drops the temporary view",
            Self::Function => "defines the function",
            Self::LeaveDatabase => "on another path, is still in the database",
        }
    }
}

#[derive(Default, Hash)]
pub struct Assembly {
    pub calls: Vec<EngineCall>,
    pub dates: Variables,
    /// Where each branch starts. Statements that may be skipped, and run together, share a number above 0.
    pub branches: Vec<(u32, u32)>,
    /// The parts that reach a client just as they are.
    pub deliveries: Vec<(Span, Delivery)>,
    /// The parts that are no SQL, but the name of a table that something is done to.
    pub effects: Vec<(Span, TableEffect)>,
    /// The parts that may well never take this form, as where a loop would have to make no turn. They need not be valid.
    pub tentative: Vec<Span>,
    /// What kept the script from being followed.
    pub parse_findings: Vec<ParseFinding>,
    /// The folders that the script's commands name.
    pub folders: Vec<FolderUse>,
    /// The task declares its tables, so SQL that cannot be known is no fault.
    pub is_declared: bool,
}

impl Assembly {
    /// Returns the effect of the statement that ends at `end`.
    pub fn effect_at(&self, end: u32) -> Option<TableEffect> {
        let (span, effect) = self.effects[..self.effects.partition_point(|(span, _)| span.start < end)].last()?;
        is_end_within(*span, end).then_some(*effect)
    }

    pub fn is_tentative_at(&self, end: u32) -> bool {
        let before = &self.tentative[..self.tentative.partition_point(|span| span.start < end)];
        before.last().is_some_and(|span| is_end_within(*span, end))
    }

    pub fn branch_at(&self, offset: u32) -> u32 {
        self.branches[..self.branches.partition_point(|(start, _)| *start <= offset)]
            .last()
            .map_or(0, |(_, branch)| *branch)
    }
}

/// Each part is followed by a line break and a semicolon.
fn is_end_within(part: Span, end: u32) -> bool {
    end <= part.end + 2
}

/// One session of an engine.
#[derive(Hash)]
pub struct EngineCall {
    pub span: Span,
    pub dialect: Dialect,
    /// The variables that a program starts the engine with. They are `None` where the DAG starts it, with the task's.
    pub variables: Option<Arc<Variables>>,
}

pub struct Unit {
    pub file: Arc<SourceFile>,
    pub context: Context,
    /// Units with equal keys have equal plans.
    pub key: Key,
    kept: OnceLock<Box<Plan>>,
}

impl Unit {
    pub fn new(file: Arc<SourceFile>, context: Context) -> Self {
        Self { key: key_of((&file.text, &context)), file, context, kept: OnceLock::new() }
    }

    pub fn parse(&self) -> Plan {
        super::plan(&self.file.text, &self.context)
    }

    /// Works as `parse` does, for a unit whose views or functions other scripts use again and again.
    pub fn kept_plan(&self) -> &Plan {
        self.kept.get_or_init(|| Box::new(self.parse()))
    }
}
