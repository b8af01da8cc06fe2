//! Readers that spell a partition's value otherwise than its writers do.

use super::Context;
use crate::graph::Task;
use crate::lineage::{Read, Term, Write};
use crate::model::{DateVariable, Finding, Name, Span, Type};
use crate::sql::plan::Comparison;

/// The usual spellings of a day and of a month, with `#` for each digit.
const SHAPES: [&str; 6] = ["####-##-##", "########", "####/##/##", "####_##_##", "####-##", "######"];

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (_, task, _) in context.sound_tasks() {
        for read in &task.access.reads {
            for atom in read.filter.atoms() {
                let Term::Column(column) = atom.subject else { continue };
                if column.certain && atom.comparison != Comparison::NotEqual {
                    findings.extend(mismatch(
                        context,
                        task,
                        read,
                        column.name,
                        (atom.comparison, &atom.bound, atom.span),
                    ));
                }
            }
        }
    }
    findings
}

fn mismatch(
    &Context { graph, scripts, project, .. }: &Context<'_>,
    reader: &Task,
    read: &Read,
    column: Name,
    (comparison, asked, span): (Comparison, &Term, Span),
) -> Option<Finding> {
    let writes = graph
        .tables
        .writers(read.table)
        .iter()
        .map(|&(task, at)| (&graph.tasks[task], &graph.tasks[task].access.writes[at]));
    let mut writes = writes.filter(|(_, write)| write.fills).peekable();
    let value_of = |writer: &Task, write: &Write| {
        let stored = writer.script(scripts).into_iter().flat_map(|script| &script.compiled.stored);
        let pinned = stored.filter(|stored| stored.table == write.table).flat_map(|stored| &stored.pinned);
        write.values.iter().chain(pinned).find(|(name, _)| *name == column).map(|(_, value)| value.clone())
    };
    let (writer, write) = *writes.peek()?;
    let written = value_of(writer, write).filter(|written| written != asked)?;
    let (wanted, wants_a_number) = asked.sample()?;
    let (stored, _) = written.sample()?;
    let layout = scripts.catalog.entry(read.table).and_then(|entry| entry.layout.as_ref());
    let ty = layout.and_then(|layout| layout.partitions.iter().find(|(name, _)| *name == column)).map(|(_, ty)| ty);
    let is_text = matches!(ty, Some(Type::String(_)));
    let spells_days_otherwise = |other: &Term| {
        let Some((text, _)) = other.sample().filter(|_| other.follows_run_day()) else {
            return false;
        };
        let ours = DateVariable::shape_of(&wanted);
        let theirs = DateVariable::shape_of(&text);
        // A day is rightly compared with the start of a month that is spelled like it.
        let is_range_of_months =
            comparison != Comparison::Equal && (ours.starts_with(&theirs) || theirs.starts_with(&ours));
        ours != theirs && !is_range_of_months && SHAPES.contains(&&*ours) && SHAPES.contains(&&*theirs)
    };
    let loses_zero = |other: &Term| {
        let Some((text, true)) = other.sample() else { return false };
        let is_same = other.follows_run_day() && asked.follows_run_day() || wanted.trim_start_matches('0') == text;
        is_text
            && !wants_a_number
            && comparison == Comparison::Equal
            && wanted.len() > 1
            && wanted.starts_with('0')
            && is_same
    };
    let values: Vec<Term> = writes.map(|(writer, write)| value_of(writer, write)).collect::<Option<_>>()?;
    let (message, help) = if !ty.is_some_and(Type::is_datetime) && values.iter().all(spells_days_otherwise) {
        let message = format!("this spells {}.{column} like {wanted}, and its writer like {stored}", read.table);
        (message, "spell the day as the writer does")
    } else if values.iter().any(loses_zero) && values.iter().all(|it| it.sample().is_some_and(|it| it.0 != wanted)) {
        let message =
            format!("this asks {}.{column} for '{wanted}', and its writer leaves out the leading zero", read.table);
        (message, "put the value in the writer's PARTITION clause in quotes, or it is taken for a number")
    } else {
        return None;
    };
    // A filter within a view has its place in another file.
    let place = reader.place(if read.via.is_some() { read.span } else { Some(span) });
    let is_fed_from_outside = !project.source_keys.naming(&read.table).is_empty();
    let finding =
        Finding::new(place, message, help).task(reader.id).label(writer.place(write.span), "it is written here");
    (!is_fed_from_outside).then_some(finding)
}
