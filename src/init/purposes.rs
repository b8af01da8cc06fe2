//! What each script is for. Its content decides, and its name only where the content cannot.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{Purpose, has_one_off_name, purpose_of};
use super::variables::{is_data_hour, undefined};
use crate::compile::Script;
use crate::graph::Analysis;
use crate::lineage::Write;
use crate::model::{DateName, TableName, Variable};
use crate::script::{ProgramFinding, ProgramFindingKind};
use crate::settings::Role;

fn uses_date(script: &Script) -> bool {
    script.outline.variables.iter().any(|name| matches!(script.spec.variables.get(name), Some(Variable::Date(_))))
        || script.unit.context.assembly.as_ref().is_some_and(|assembly| !assembly.dates.is_empty())
        || undefined(script).any(|name| DateName::of(name).is_some())
}

/// Returns each script's purpose. A file that is part of another script has none.
pub fn of(Analysis { scripts, graph, .. }: &Analysis) -> BTreeMap<String, Purpose> {
    let own = || scripts.all.iter().filter(|script| script.part.is_none());
    let of_programs: BTreeSet<TableName> = own()
        .filter(|script| script.source.form.is_program() && uses_date(script))
        .flat_map(|script| script.access().result_tables())
        .collect();
    let foreign = super::foreign::files(&scripts.all);
    let purpose = |script: &Script| {
        let uses_date = uses_date(script);
        let access = script.access();
        let is_program = script.source.form.is_program();
        // A jar, or SQL that was not seen to run, most likely does a job's work.
        let starts_a_jar =
            |note: &ProgramFinding| note.kind == ProgramFindingKind::Unknown && note.message.contains(".jar");
        let has_unknown_engine = script.side_effects.notes.iter().any(starts_a_jar)
            || script.doubt().is_some() && (!access.reads.is_empty() || script.source.seems_to_hold_sql());
        let stores_nothing = access.writes.is_empty()
            && !access.exports
            && script.error().is_none()
            && script.outline.folders.is_empty()
            && script.side_effects.transfers.is_empty()
            && !has_unknown_engine;
        let writes_a_fixed_day =
            access.results().any(|write| write.values.iter().any(|(_, value)| value.fixed_year().is_some()));
        let has_rival = access.results().any(|write| {
            graph.tables.writers(write.table).iter().any(|(task, _)| graph.tasks[*task].path() != Some(script.path()))
        });
        let is_draft =
            !is_program && !access.result_tables().is_empty() && access.result_tables().is_subset(&of_programs);
        let purpose = match purpose_of(script.path()) {
            _ if foreign.contains(script.path()) => Purpose::Foreign,
            _ if script.side_effects.defines_dags => Purpose::Dag,
            _ if script.role == Role::Schema => Purpose::Schema,
            _ if is_program && stores_nothing && script.doubt().is_some() => Purpose::Unread,
            _ if is_program && stores_nothing => Purpose::Query,
            Purpose::OneOff => Purpose::OneOff,
            _ if is_draft
                || has_one_off_name(script.path())
                    && (is_program || !uses_date)
                    && (writes_a_fixed_day || has_rival || access.reads.is_empty() && !uses_date) =>
            {
                Purpose::OneOff
            }
            _ if undefined(script).any(is_data_hour) => Purpose::Hourly,
            Purpose::Daily if stores_nothing && !uses_date && !access.reads.is_empty() => Purpose::Query,
            other => other,
        };
        (script.path().to_owned(), purpose)
    };
    let mut purposes: BTreeMap<String, Purpose> = own().map(purpose).collect();
    // To leave out the only writer of a table that is read each night would lose an edge.
    let nightly = || own().filter(|script| purposes[script.path()].is_scheduled()).map(Script::access);
    let written: BTreeSet<TableName> = nightly().flat_map(|access| access.result_tables()).collect();
    let wanted: BTreeSet<TableName> =
        nightly().flat_map(|access| access.read_tables()).filter(|table| !written.contains(table)).collect();
    for script in own() {
        let writes_each_day = |write: &Write| {
            wanted.contains(&write.table)
                && !write.values.is_empty()
                && write.values.iter().all(|(_, value)| value.fixed_year().is_none())
        };
        // A name such as old_users.sql makes no copy of a dated script whose table nothing else writes.
        let by_folder = purpose_of(&script.path()[..script.path().rfind('/').map_or(0, |slash| slash + 1)]);
        let is_only_writer = |write: &Write| {
            wanted.contains(&write.table) || by_folder != Purpose::OneOff && !written.contains(&write.table)
        };
        let is_needed =
            script.access().results().any(|write| writes_each_day(write) || uses_date(script) && is_only_writer(write));
        if purposes[script.path()] == Purpose::OneOff && is_needed {
            purposes.insert(
                script.path().to_owned(),
                if by_folder == Purpose::OneOff { Purpose::Daily } else { by_folder },
            );
        }
    }
    purposes
}
