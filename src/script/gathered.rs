//! The records that following a script leaves behind. `assemble` turns them into a unit of SQL and its side effects.

use super::handed::Call;
use super::side_effects::ProgramFindingKind;
use super::text::Location;
use crate::sql::{Folder, FolderRole};

#[derive(Default)]
pub struct Gathered {
    pub calls: Vec<Call>,
    pub folders: Vec<UsedFolder>,
    pub transfers: Vec<TransferredTable>,
    pub findings: Vec<GatheredFinding>,
    pub errors: Vec<GatheredError>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct UsedFolder {
    pub role: FolderRole,
    pub folder: Folder,
    pub location: Location,
}

/// A table of another database, which the script reads or writes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TransferredTable {
    pub table: String,
    pub is_export: bool,
    pub location: Location,
}

pub struct GatheredFinding {
    pub kind: ProgramFindingKind,
    pub location: Location,
    pub message: String,
}

/// An error that may hide some of the script's tables.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct GatheredError {
    pub location: Location,
    pub message: String,
    /// With no help of its own, the error is fixed by declaring the tables in the settings.
    pub help: Option<String>,
}
