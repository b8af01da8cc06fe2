//! What to say of a name that stands for no column, or for several.

use std::collections::BTreeSet;

use super::bound::{ColumnId, Definition};
use super::relation::{Field, FieldName, Placing, Relation, Visible};
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::{HashSet, Name, Span, TableName, join, nearest};

const MAX_LISTED: usize = 12;

impl Binder<'_> {
    /// Reports a name that is no column here. `fields` are all that it could have meant.
    pub(super) fn report_not_in_sight(&mut self, name: Name, span: Span, fields: &[Field], hint: Option<String>) {
        if self.state.is_quiet || self.state.settings.is_lenient && name.contains(['(', '|', '[']) {
            return;
        }
        let tables: BTreeSet<TableName> = fields.iter().filter_map(|field| field.table).collect();
        let known = fields.iter().filter_map(|field| field.name.known());
        let has_it = |table: &&TableName| self.schema(**table).is_some_and(|schema| schema.has(name));
        let left_behind = tables.iter().find(has_it);
        if !tables.is_empty() && left_behind.is_none() {
            return self.report_missing(name, span, &Vec::from_iter(tables), known, hint);
        }
        let inputs: BTreeSet<String> =
            fields.iter().filter_map(|field| Some(format!("`{}`", field.qualifier?))).collect();
        let message = match inputs.len() {
            0 => format!("there is no column `{name}` here"),
            1 => format!("{} has no column `{name}`", join(inputs, "")),
            _ => format!("none of {} has a column `{name}`", join(inputs, ", ")),
        };
        let near =
            nearest(&name, known.clone().map(|name| name.as_str())).map(|near| format!("did you mean `{near}`?"));
        let help = hint
            .or(left_behind.map(|table| format!("{table} has it: select it in the inner query too")))
            .or(near)
            .unwrap_or_else(|| match known.clone().count() {
                0 => "if it is text, put it in quotes".into(),
                1..=MAX_LISTED => format!("the columns here are {}", join(known, ", ")),
                _ => "correct the name, or select it in the inner query".into(),
            });
        self.report(BindFinding::new(BindFindingKind::MissingColumn, span, message, help));
    }

    pub(super) fn report_missing(
        &mut self,
        name: Name,
        span: Span,
        tables: &[TableName],
        known: impl Iterator<Item = Name>,
        hint: Option<String>,
    ) {
        let message = match tables {
            [table] => format!("{table} has no column `{name}`"),
            _ => format!("none of {} has a column `{name}`", join(tables, ", ")),
        };
        let help = hint
            .or_else(|| nearest(&name, known.map(|name| name.as_str())).map(|near| format!("did you mean `{near}`?")));
        let help = help.unwrap_or_else(|| "correct the name, or add the column to the table's definition".into());
        let tables = tables.iter().map(|table| self.defined_at(*table)).collect();
        self.report(BindFinding { tables, ..BindFinding::new(BindFindingKind::MissingColumn, span, message, help) });
    }

    pub(super) fn report_ambiguous(&mut self, relation: &Relation, qualifier: &[Name], name: Name, span: Span) {
        // A table with no DDL may call its columns something else than its writer does.
        let is_guessed = |field: &Field| {
            field.placing != Placing::Certain
                && relation
                    .fields()
                    .iter()
                    .any(|other| other.visible == Visible::AsLastResort && other.qualifier == field.qualifier)
        };
        let mut seen = HashSet::default();
        let fields = relation.called(qualifier, FieldName::Known(name)).filter(|field| !is_guessed(field));
        let fields: Vec<&Field> =
            fields.filter(|field| seen.insert((field.qualifier, self.selected_once(field.column)))).collect();
        if fields.len() < 2 || self.state.settings.is_lenient {
            return;
        }
        let spellings: BTreeSet<String> =
            fields.iter().filter_map(|field| Some(format!("`{}.{name}`", field.qualifier?))).collect();
        let help = match spellings.len() {
            0 | 1 => "give one of them another name in the inner query".to_owned(),
            _ => format!("write {}", join(spellings, " or ")),
        };
        let message = format!("`{name}` could be any of {} columns", fields.len());
        let tables = self.tables_behind(fields.iter().map(|field| field.column));
        self.report(BindFinding { tables, ..BindFinding::new(BindFindingKind::AmbiguousColumn, span, message, help) });
    }

    /// A column that an inner query selects twice is still one column to Spark.
    fn selected_once(&self, mut column: ColumnId) -> ColumnId {
        loop {
            column = match &self.bound[column].definition {
                Definition::Used { of, .. } | Definition::Optional { of, .. } => *of,
                Definition::Merged { branches, .. } => branches[0],
                _ => return column,
            };
        }
    }

    /// A table or a view cannot have two columns of one name.
    pub(super) fn check_names_differ(&mut self, relation: &Relation, span: Span) {
        let mut seen = HashSet::default();
        let mut named = relation
            .columns()
            .filter(|field| field.placing == Placing::Certain)
            .filter_map(|field| Some((field.name.known()?, field.item)));
        if let Some((name, item)) =
            named.find(|(name, _)| !seen.insert(*name)).filter(|_| !self.state.settings.is_lenient)
        {
            let message = format!("two columns would be called `{name}`");
            let help = "leave one out, or give it an alias";
            self.report(BindFinding::new(BindFindingKind::AmbiguousColumn, item.unwrap_or(span), message, help));
        }
    }
}

/// Returns a hint for `x.id`, where `x` is neither an input nor a struct.
pub fn hint_for_qualifier(path: &[Name], fields: &[Field]) -> Option<String> {
    let [raw, name, ..] = path else { return None };
    let owners = fields.iter().filter(|field| field.name == FieldName::Known(*name));
    let owners: BTreeSet<String> = owners.filter_map(|field| Some(format!("`{}.{name}`", field.qualifier?))).collect();
    (!owners.is_empty())
        .then(|| format!("no table or alias here is called `{raw}`; did you mean {}?", join(owners, " or ")))
}
