//! Finds partitions that are picked by the wall clock, which a late run or a rerun would get wrong.

use super::Context;
use crate::compile::Script;
use crate::lineage::Term;
use crate::model::{Finding, Name, Span, TableName};
use crate::script::ProgramFindingKind;
use crate::sql::plan::Comparison;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let finding = |choice: Choice<'_>| {
        let message = format!(
            "the wall clock picks the partition `{}` of {}, so a late run or a rerun takes another day",
            choice.column, choice.table
        );
        choice.script.finding(choice.span, message, "use `${ds}` for the data day, or `${run_date}` for the run day")
    };
    let in_programs = context
        .notes(ProgramFindingKind::WallClock, "take the day as an argument, and give the task `args: [\"{ds}\"]`");
    clock_choices(context).into_iter().map(finding).chain(in_programs).collect()
}

pub(super) fn clock_choices<'a>(context: &Context<'a>) -> Vec<Choice<'a>> {
    // `dt <= current_date()` takes all that there is, on any day.
    partition_choices(context, |comparison, value| {
        value.reads_clock() && !matches!(comparison, Comparison::Less | Comparison::LessOrEqual)
    })
}

/// A value that picks the partitions that a script reads or writes.
pub(super) struct Choice<'a> {
    pub script: &'a Script,
    pub table: TableName,
    pub column: Name,
    pub span: Option<Span>,
    /// Something else in the same read or write follows the run day.
    pub moves_anyway: bool,
    pub is_write: bool,
}

pub(super) fn partition_choices<'a>(
    context: &Context<'a>,
    wanted: impl Fn(Comparison, &Term) -> bool,
) -> Vec<Choice<'a>> {
    let Context { graph, scripts, project, .. } = *context;
    let mut choices: Vec<Choice<'a>> = Vec::new();
    for (_, task, script) in context.sound_tasks() {
        let first = choices.len();
        for read in task.access.reads.iter().filter(|read| read.via.is_none()) {
            for atom in read.filter.atoms().into_iter().filter(|atom| wanted(atom.comparison, &atom.bound)) {
                let columns = graph.tables.partition_columns(
                    read,
                    &graph.tasks,
                    &scripts.catalog,
                    project.source(&read.table).as_ref(),
                );
                let column = columns
                    .into_iter()
                    .find(|column| atom.subject.mentions(*column))
                    .filter(|_| choices[first..].iter().all(|known| known.span != Some(atom.span)));
                choices.extend(column.map(|column| Choice {
                    script,
                    table: read.table,
                    column,
                    span: Some(atom.span),
                    is_write: false,
                    moves_anyway: read.filter.atoms().iter().any(|other| other.bound.follows_run_day()),
                }));
            }
        }
        for write in task.access.results() {
            let column = write
                .values
                .iter()
                .find(|(column, value)| write.partitioned_by.contains(column) && wanted(Comparison::Equal, value));
            choices.extend(column.map(|(column, _)| Choice {
                script,
                table: write.table,
                column: *column,
                span: write.span,
                is_write: true,
                moves_anyway: write.values.iter().any(|(_, value)| value.follows_run_day()),
            }));
        }
    }
    choices
}
