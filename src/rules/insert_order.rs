use super::Context;
use crate::model::{Finding, join};
use crate::resolve::Script;
use crate::resolve::columns::Fault;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let finding = |(script, fault): (&Script, &Fault)| {
        let Fault::Order { table, misplaced, definition } = fault else { return None };
        let message = format!(
            "{} land in the wrong columns of {table}",
            join(misplaced.iter().map(|(name, ..)| format!("`{name}`")), " and ")
        );
        let finding = script.finding(
            misplaced[0].1,
            message,
            "INSERT goes by position, not by name: put the select list in the table's order",
        );
        let finding = misplaced.iter().fold(finding, |finding, (_, span, column)| {
            finding.label(script.place(*span), format!("lands in `{column}`"))
        });
        Some(
            definition
                .iter()
                .fold(finding, |finding, place| finding.label(place.clone(), format!("{table} is defined here"))),
        )
    };
    context.column_faults().into_iter().filter_map(finding).collect()
}
