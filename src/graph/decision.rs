//! What one task's write means for another's read. docs/edges.md has the same table, row for row.

use super::edge::DropReason;
use super::{Reason, Task};
use crate::lineage::{Purpose, Reach, Read, Replaced, Write, WriteKind};
use crate::model::Days;

/// A read, and another task's write of the same table.
pub struct Pair<'a> {
    pub reader: &'a Task,
    pub read: &'a Read,
    pub writer: &'a Task,
    pub write: &'a Write,
    /// The runs of the writer that the read takes in, if it takes in any.
    pub days: Option<Days>,
    pub is_ignored: bool,
    pub wants_previous: bool,
    /// Whether a chain of `depends_on` puts the reader before the writer.
    pub reader_goes_first: &'a dyn Fn() -> bool,
}

#[derive(Clone, Copy)]
pub enum Decision {
    NoEdge(DropReason),
    EarlierRun(Reason),
    SameRun(Reason),
}

type Row = (fn(&Pair<'_>) -> bool, Decision);

/// The first row that holds decides.
#[rustfmt::skip]
const TABLE: [Row; 12] = [
    (|pair| pair.is_ignored,                         Decision::NoEdge(DropReason::Ignored)),
    (|pair| pair.read.replaced == Replaced::Created, Decision::NoEdge(DropReason::CreatesItself)),
    (|pair| pair.days.is_none(),                     Decision::NoEdge(DropReason::PartitionsDiffer)),
    (both_read_back_what_they_overwrite,             Decision::NoEdge(DropReason::BothOverwrite)),
    (reader_registers_the_same,                      Decision::NoEdge(DropReason::RegistersItself)),
    (both_keep_notes_outside,                        Decision::NoEdge(DropReason::BothKeepNotes)),
    (|pair| pair.days.is_some_and(Days::is_past),    Decision::EarlierRun(Reason::EarlierPartitions)),
    (both_amend_and_reader_goes_first,               Decision::EarlierRun(Reason::OrderedBefore)),
    (|pair| pair.wants_previous,                     Decision::EarlierRun(Reason::ReadsPrevious)),
    (|pair| pair.write.kind.removes(),               Decision::SameRun(Reason::RemovesRows)),
    (|pair| pair.write.is_maintenance(),                  Decision::SameRun(Reason::RegistersRows)),
    (|pair| pair.days != Some(Days::ANY),            Decision::SameRun(Reason::Tonight)),
];

pub fn decide(pair: &Pair<'_>) -> Decision {
    TABLE.iter().find(|(holds, _)| holds(pair)).map_or(Decision::SameRun(Reason::NoProof), |(_, decision)| *decision)
}

/// Decides about a read of a source, by those rows of the table that apply to one.
pub fn decide_for_source(days: Days, wants_previous: bool) -> Decision {
    if days.is_past() {
        Decision::EarlierRun(Reason::EarlierPartitions)
    } else if wants_previous {
        Decision::EarlierRun(Reason::ReadsPrevious)
    } else {
        Decision::SameRun(if days == Days::ANY { Reason::NoProof } else { Reason::Tonight })
    }
}

/// The runs of a write that a read takes in, given how far the read reaches into its partitions.
pub fn days_of(reach: Reach, kind: WriteKind) -> Option<Days> {
    match (reach, kind) {
        (Reach::Nothing, _) => None,
        // Those partitions are removed only after they have been read.
        (Reach::Future, _) if kind.removes() => None,
        (Reach::Future, _) | (_, WriteKind::Prune | WriteKind::MayClear) => Some(Days::TONIGHT),
        (Reach::Days(days), _) => Some(days),
    }
}

fn writer_reads(pair: &Pair<'_>, test: impl Fn(&Read) -> bool) -> bool {
    pair.writer.access.reads.iter().any(|read| read.table == pair.write.table && test(read))
}

fn both_read_back_what_they_overwrite(pair: &Pair<'_>) -> bool {
    pair.read.replaced != Replaced::No && writer_reads(pair, |read| read.replaced != Replaced::No)
}

fn reader_registers_the_same(pair: &Pair<'_>) -> bool {
    let covers = |write: &Write| {
        let comes_first = write.statement < pair.read.statement || pair.read.purpose == Purpose::Maintenance;
        write.table == pair.read.table
            && matches!(write.kind, WriteKind::Register | WriteKind::Locate)
            && comes_first
            && write.values.iter().all(|value| pair.write.values.contains(value))
    };
    let only_locates = |write: &Write| {
        write.table == pair.read.table && write.kind == WriteKind::Locate && pair.read.purpose == Purpose::Maintenance
    };
    pair.write.kind == WriteKind::Register
        && pair.write.is_maintenance()
        && pair.reader.access.writes.iter().any(|write| covers(write) || only_locates(write))
}

fn both_keep_notes_outside(pair: &Pair<'_>) -> bool {
    let reader_writes = || pair.reader.access.writes.iter().any(|write| write.table == pair.read.table);
    pair.read.table.is_outside_warehouse() && writer_reads(pair, |_| true) && reader_writes()
}

fn both_amend_and_reader_goes_first(pair: &Pair<'_>) -> bool {
    let reader_writes = || pair.reader.access.writes.iter().any(|write| write.table == pair.read.table);
    !pair.writer.settings().depends_on.is_empty()
        && writer_reads(pair, |read| read.replaced == Replaced::No)
        && reader_writes()
        && (pair.reader_goes_first)()
}
