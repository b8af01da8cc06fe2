use super::Context;
use crate::model::{Finding, join, nearest};
use crate::resolve::Script;
use crate::resolve::columns::Fault;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let finding = |(script, fault): (&Script, &Fault)| {
        let Fault::MissingColumn { name, span, tables } = fault else { return None };
        let message = match tables.as_slice() {
            [(table, _)] => format!("{table} has no column `{name}`"),
            _ => format!("none of {} has a column `{name}`", join(tables.iter().map(|(table, _)| table), ", ")),
        };
        let near =
            nearest(name, tables.iter().flat_map(|(_, schema)| schema.columns.iter().map(|column| -> &str { column })));
        let help = near.map_or("correct the name, or add the column to the table's definition".into(), |near| {
            format!("did you mean `{near}`?")
        });
        Some(tables.iter().fold(script.finding(*span, message, help), |finding, (table, schema)| {
            finding.label(schema.place.clone(), format!("{table} is defined here"))
        }))
    };
    context.column_faults().into_iter().filter_map(finding).collect()
}
