//! What following a script shows besides its SQL: the files that it uses, the work that it does elsewhere, and its findings.

use std::sync::Arc;

use crate::model::{Key, Place, SourceFile, Span, TableName, Variables, key_of};

/// What a script does besides handing SQL to an engine.
#[derive(Default)]
pub struct SideEffects {
    pub notes: Vec<ProgramFinding>,
    /// The script's own file, marked with what may be shown of it. Plain SQL needs no marks, and has `None`.
    pub script: Option<Arc<SourceFile>>,
    /// The other files of the project that the script is made of.
    pub files: Vec<Arc<SourceFile>>,
    /// The paths of those files that the script starts as programs.
    pub started: Vec<String>,
    /// The places at which the script starts a program that works outside the warehouse's tables, and whether it does
    /// so on every run.
    pub other_work: Vec<(Place, bool)>,
    /// The paths of the files that the script asks for, and that git ignores.
    pub ignored: Vec<String>,
    /// The values that the script uses as secrets.
    pub secrets: Vec<String>,
    pub transfers: Vec<Transfer>,
    /// The script's date macros, by how they are written.
    pub macros: Variables,
    /// The script's relative paths hold from the project's folder, and not from its own.
    pub starts_at_root: bool,
    /// Started as the settings say, the script never ends in success.
    pub always_fails: bool,
    /// The script is a DAG file of Airflow's, and the work of all its tasks counts as its own.
    pub defines_dags: bool,
}

impl SideEffects {
    /// Returns a hash of all the side effects, without their places.
    pub fn key(&self) -> Key {
        let Self { notes, script: _, files, started, other_work, ignored, secrets, transfers, macros, .. } = self;
        let notes: Vec<_> = notes.iter().map(|note| (note.kind, &note.message)).collect();
        let files: Vec<&String> = files.iter().map(|file| &file.path).collect();
        let other_work: Vec<bool> = other_work.iter().map(|(_, is_certain)| *is_certain).collect();
        let transfers: Vec<_> = transfers.iter().map(|transfer| (transfer.table, transfer.is_export)).collect();
        let flags = (self.starts_at_root, self.always_fails, self.defines_dags);
        key_of((notes, files, started, other_work, ignored, secrets, transfers, macros, flags))
    }
}

pub struct ProgramFinding {
    pub kind: ProgramFindingKind,
    pub place: Place,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ProgramFindingKind {
    /// A program or a call that might touch a table.
    Unknown,
    /// Code that might touch a table, and that was not seen to run.
    Unreached,
    /// A name that a template is not given.
    Undefined,
    WallClock,
    HiddenFailure,
}

impl ProgramFindingKind {
    /// Returns whether the script may touch more tables than were found.
    pub fn leaves_doubt(self) -> bool {
        matches!(self, Self::Unknown | Self::Unreached)
    }
}

/// Rows that come from, or go to, a table of another database. Its name starts with `jdbc.`.
pub struct Transfer {
    pub table: TableName,
    pub is_export: bool,
    pub span: Span,
}
