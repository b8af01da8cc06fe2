//! Reports tables whose DDL differs from the export of the metastore.

use super::Context;
use crate::bind::Drift;
use crate::model::Finding;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let finding = |Drift { table, ddl, export, differences }: &Drift| {
        let message = format!("the DDL of {table} differs from {}: {differences}", export.path());
        let help = "scripts are checked against the export; update the DDL, or apply it and export again";
        Finding::new(ddl.clone(), message, help).label(export.clone(), "the metastore's columns start here")
    };
    context.scripts.catalog.drift.iter().map(finding).collect()
}
