//! Reports calls of functions that are neither built in nor declared.

use super::Context;
use crate::bind::BindFindingKind;
use crate::model::{Finding, Severity};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let declared = &context.project.functions;
    let unknown = context
        .findings_where(&|kind| matches!(kind, BindFindingKind::UnknownFunction(name) if !declared.is_match(&name)));
    // The catalogue knows the functions of later versions, so there is no doubt about them.
    let newer = context
        .findings(BindFindingKind::NewerFunction)
        .into_iter()
        .map(|finding| Finding { severity: Severity::Error, ..finding });
    unknown.into_iter().chain(newer).collect()
}
