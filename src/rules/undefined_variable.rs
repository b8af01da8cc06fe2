//! Reports variables that nothing gives a value.

use super::Context;
use crate::model::{Finding, Name, Severity};
use crate::script::ProgramFindingKind;
use crate::secret::MASK;
use crate::settings::references_in;
use crate::sql::ParseFindingKind;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = super::syntax::parse_findings(
        context,
        &[
            ParseFindingKind::UndefinedInCode,
            ParseFindingKind::UndefinedInString,
            ParseFindingKind::PossiblePlaceholder,
        ],
    );
    findings.extend(context.notes(
        ProgramFindingKind::Undefined,
        "give it a value under `vars` in sqldag.yml, which a template also gets as `params`",
    ));
    // One definition fixes every use in a script, so the first stands for them all.
    let mut seen = crate::model::HashSet::default();
    findings.retain(|finding| seen.insert((finding.place.path().to_owned(), finding.task, finding.message.clone())));
    [findings, unfit_arguments(context)].concat()
}

/// What `init` leaves in the place of a password, or of a value that it cannot tell. No task may run with either.
pub(super) fn unfit_arguments(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for task in context.graph.tasks.iter().filter(|task| !task.is_foreign()) {
        let settings = task.settings();
        let words = || settings.args.iter().map(|word| &word.value).chain(settings.env.values());
        let mut names = words().flat_map(|word| references_in(word));
        let (message, help) = if words().chain(&settings.command).any(|word| word.contains(MASK)) {
            (
                format!("an argument of {} is `{MASK}`, which stands for a password that was not copied", task.id),
                "take it out of the task's settings, and have the script read the password from the environment".into(),
            )
        } else if let Some(name) = names.find(|name| !task.spec.variables.contains_key(&Name::from(*name))) {
            (
                format!("{} is given `${{{name}}}`, which has no value", task.id),
                format!("give `{name}` a value under `vars` in sqldag.yml"),
            )
        } else {
            continue;
        };
        findings
            .push(Finding { severity: Severity::Error, ..Finding::new(task.place(None), message, help).task(task.id) });
    }
    findings
}
