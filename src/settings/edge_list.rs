//! The CSV file of dependencies that are not SQL in this repository.

use std::sync::Arc;

use crate::model::{Error, Place, Result, SourceFile};
use crate::repo::table::Table;

#[derive(Default)]
pub struct EdgeList {
    pub rows: Vec<ListedEdge>,
}

/// One row of the list. Either name is empty in a row that only declares a job.
pub struct ListedEdge {
    pub upstream: String,
    pub downstream: String,
    pub place: Place,
}

impl EdgeList {
    pub(super) fn read(file: &Arc<SourceFile>) -> Result<Self> {
        let table = Table::find(file, &[&["upstream"], &["downstream"]]).ok_or_else(|| {
            Error::new("the edge list has no header row")
                .help("start it with the line `upstream,downstream`")
                .at(Place::whole(file))
        })?;
        let mut rows = Vec::new();
        table.for_each_row(|row| {
            rows.push(ListedEdge {
                upstream: row.cell(0).to_owned(),
                downstream: row.cell(1).to_owned(),
                place: row.place(),
            });
            Ok(())
        })?;
        Ok(Self { rows })
    }
}
