use super::Context;
use crate::compile::Script;
use crate::model::Finding;
use crate::sql::{Problem, ProblemKind};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    problems(context, &[ProblemKind::Syntax, ProblemKind::OtherDialect, ProblemKind::Misread])
}

pub(super) fn problems(context: &Context<'_>, kinds: &[ProblemKind]) -> Vec<Finding> {
    let all = context
        .scripts_in_use()
        .flat_map(|script| script.outline.problems.iter().map(move |problem| (script, problem)));
    // In DDL that is never run, only what hides a table's columns matters.
    let matters = |script: &Script, problem: &Problem| problem.kind.hides_tables() || !script.is_harmless(problem);
    all.filter(|(script, problem)| kinds.contains(&problem.kind) && matters(script, problem))
        .map(|(script, problem)| of_problem(script, problem))
        .collect()
}

pub(super) fn of_problem(script: &Script, problem: &Problem) -> Finding {
    let is_harmless = script.is_harmless(problem);
    let help = if is_harmless {
        format!("this file is never run, so only the table's columns go unchecked; {}", problem.help)
    } else {
        problem.help.clone()
    };
    Finding {
        is_doubtful: is_harmless || problem.kind == ProblemKind::PossiblePlaceholder,
        ..script.finding(problem.span, &problem.message, help)
    }
}
