//! Edges, and the reasons for which each is there or is not.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::Node;
use crate::model::{Days, Span, TableName};

pub struct Edge {
    pub from: Node,
    pub to: Node,
    pub links: Vec<Link>,
}

/// One reason for an edge.
#[derive(Clone, PartialEq)]
pub struct Link {
    pub table: Option<TableName>,
    pub via: Option<TableName>,
    pub days: Days,
    pub reason: Reason,
    /// The read or the write in the script of the task that `reason` is about. A link that a setting made has none.
    pub span: Option<Span>,
    /// The link gives way if the task at its end must run first anyway. Links from maintenance are like that.
    pub is_soft: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EdgeKind {
    SameRun,
    EarlierRun,
}

impl EdgeKind {
    pub fn as_str(self) -> &'static str {
        if self == Self::SameRun { "same-run" } else { "earlier-run" }
    }
}

impl Link {
    pub fn kind(&self) -> EdgeKind {
        if self.days.is_past() { EdgeKind::EarlierRun } else { EdgeKind::SameRun }
    }

    /// Returns whether the task at the edge's end uses what the one at its start makes, for all that is known.
    pub fn carries_data(&self) -> bool {
        self.reason != Reason::WaitsForReader
    }
}

impl Edge {
    pub fn days(&self) -> Days {
        self.links.iter().map(|link| link.days).reduce(Days::hull).unwrap_or(Days::ANY)
    }

    pub fn kind(&self) -> EdgeKind {
        self.links.iter().map(Link::kind).min().unwrap_or(EdgeKind::SameRun)
    }

    pub fn is_same_run(&self) -> bool {
        self.kind() == EdgeKind::SameRun
    }

    /// The link that decides the edge's kind.
    pub fn main_link(&self) -> &Link {
        self.links.iter().min_by_key(|link| link.kind()).unwrap_or(&self.links[0])
    }

    pub fn tables(&self) -> Vec<TableName> {
        let tables: BTreeSet<_> = self.links.iter().filter_map(|link| link.table).collect();
        tables.into_iter().collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NoProof,
    Tonight,
    EarlierPartitions,
    OwnTable,
    /// An hourly task reads a daily table, and no filter names a day.
    LatestComplete,
    /// Both tasks amend one table, and `depends_on` puts the reader first.
    OrderedBefore,
    ReadsPrevious,
    /// The writer waits for the reader, which is the other half of `reads_previous`.
    WaitsForReader,
    RemovesRows,
    RegistersRows,
    /// The task that fills a table waits for the one that empties it.
    ClearedFirst,
    /// A link from maintenance has given way, since the reader must run first.
    MaintenanceComesLater,
    /// This task imports a table of another database, and the other task exports to it what it makes of that import.
    ExportComesLater,
    /// This task reads `lake.db.t` and the other task writes `db.t`, or the other way round.
    MayBeSameTable,
    /// The other task checks a table that this one reads.
    Checked,
    DependsOn,
    /// The edge list has the edge, in the row with this index.
    Listed(usize),
}

/// An edge that a proof or a setting removed.
pub struct Dropped {
    /// A task's id, or a source's table.
    pub from: &'static str,
    pub to: Node,
    pub reason: DropReason,
    /// Each table with the first place at which it is read.
    pub reads: Vec<(TableName, Option<Span>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DropReason {
    Ignored,
    CreatesItself,
    PartitionsDiffer,
    BothOverwrite,
    RegistersItself,
    BothKeepNotes,
}

impl Reason {
    pub const ALL: [Self; 17] = [
        Self::NoProof,
        Self::Tonight,
        Self::EarlierPartitions,
        Self::OwnTable,
        Self::OrderedBefore,
        Self::ReadsPrevious,
        Self::WaitsForReader,
        Self::RemovesRows,
        Self::RegistersRows,
        Self::ClearedFirst,
        Self::MaintenanceComesLater,
        Self::DependsOn,
        Self::Listed(0),
        Self::LatestComplete,
        Self::MayBeSameTable,
        Self::ExportComesLater,
        Self::Checked,
    ];

    pub fn explain(self) -> &'static str {
        match self {
            Self::NoProof => "it may read tonight's rows, as no date filter rules them out",
            Self::Tonight => "its filter includes tonight's partition",
            Self::EarlierPartitions => "its filter only ever selects partitions that earlier runs wrote",
            Self::OwnTable => "it reads a table that it writes",
            Self::LatestComplete => "no filter names a day, so each hour takes the latest run that is complete",
            Self::OrderedBefore => "both write the table, and `depends_on` runs the reader first",
            Self::ReadsPrevious => "`reads_previous` asks for the table as last night left it",
            Self::WaitsForReader => "the table must not change before `reads_previous` has read it",
            Self::RemovesRows => "the task before it may remove rows that it reads",
            Self::RegistersRows => "the task before it adds or repairs partitions that it reads",
            Self::ClearedFirst => "the table is emptied first, and then filled",
            Self::MaintenanceComesLater => {
                "the other task only removes or registers rows, and has to run after this one"
            }
            Self::ExportComesLater => "the other task exports to the table, and has to run after this one",
            Self::MayBeSameTable => "the names differ only in their catalog, so they may be one table",
            Self::Checked => "the table must pass its check before it is read",
            Self::DependsOn => "`depends_on` says so",
            Self::Listed(_) => "the edge list says so",
        }
    }
}

impl DropReason {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Ignored => "`ignore` says so",
            Self::CreatesItself => "the reader creates the table itself before it reads it",
            Self::PartitionsDiffer => "the reader's filter selects none of the partitions that are written",
            Self::BothOverwrite => "each task overwrites the whole table before it reads it",
            Self::RegistersItself => "the reader adds or repairs the same partitions itself",
            Self::BothKeepNotes => "each task reads and writes that table of another database, as with a log",
        }
    }
}
