//! Reports the SQL that cannot be read, or that the engine would read otherwise.

use super::Context;
use crate::compile::Script;
use crate::model::Finding;
use crate::sql::{ParseFinding, ParseFindingKind};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    parse_findings(context, &[ParseFindingKind::Syntax, ParseFindingKind::OtherDialect, ParseFindingKind::Misread])
}

pub(super) fn parse_findings(context: &Context<'_>, kinds: &[ParseFindingKind]) -> Vec<Finding> {
    let all = context
        .scripts_in_use()
        .flat_map(|script| script.outline.parse_findings.iter().map(move |finding| (script, finding)));
    // In DDL that is never run, only what hides a table's columns matters.
    let matters = |script: &Script, finding: &ParseFinding| finding.kind.hides_tables() || !script.is_harmless(finding);
    all.filter(|(script, finding)| kinds.contains(&finding.kind) && matters(script, finding))
        .map(|(script, finding)| of_finding(script, finding))
        .collect()
}

pub(super) fn of_finding(script: &Script, finding: &ParseFinding) -> Finding {
    let is_harmless = script.is_harmless(finding);
    let help = if is_harmless {
        format!("this file is never run, so only the table's columns go unchecked; {}", finding.help)
    } else {
        finding.help.clone()
    };
    Finding {
        is_doubtful: is_harmless || finding.kind == ParseFindingKind::PossiblePlaceholder,
        ..script.finding(finding.span, &finding.message, help)
    }
}
