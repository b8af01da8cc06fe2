use super::Context;
use crate::model::{Finding, count, join};
use crate::resolve::Script;
use crate::resolve::columns::Fault;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let finding = |(script, fault): (&Script, &Fault)| {
        let Fault::Arity { table, span, given, wanted, definition } = fault else { return None };
        let message = format!("the query gives {}, and {table} takes {}", count(*given, "column"), wanted.len());
        let finding = script.finding(*span, message, format!("select these, in this order: {}", join(wanted, ", ")));
        Some(
            definition
                .iter()
                .fold(finding, |finding, place| finding.label(place.clone(), format!("{table} is defined here"))),
        )
    };
    context.column_faults().into_iter().filter_map(finding).collect()
}
