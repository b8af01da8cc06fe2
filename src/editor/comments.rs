//! Finds the comment that DDL gives a column.

use crate::bind::Shape;
use crate::graph::Analysis;
use crate::model::{Name, TableName};

pub(super) type TableColumn = (TableName, Name);

pub(super) fn own_comment((table, column): TableColumn, analysis: &Analysis) -> Option<String> {
    analysis.scripts.catalog.history.definitions(table).iter().find_map(|definition| {
        let Shape::Table(listed) = &definition.shape else { return None };
        let mut columns = listed.columns.iter().chain(&listed.partitions).filter(|it| it.name == column);
        columns.find_map(|it| it.options.comment.as_deref()).map(str::to_owned)
    })
}
