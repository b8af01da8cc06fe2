//! Which partitions of a table are tonight's, and when they come. Where that is not known, a check takes them all.

use std::sync::Arc;

use super::quoted;
use crate::bind::Catalog;
use crate::compile::Script;
use crate::lineage::{StoredColumn, Term};
use crate::model::{Cadence, Cron, DateName, DateVariable, Name, TableName, Type, Variable, Variables, join};
use crate::settings::{Project, Sensor, SourceSettings};

pub struct Tonight {
    /// A condition in SQL that picks tonight's partitions.
    pub filter: Option<String>,
    /// A condition for each partition that is written. None of these partitions may be empty.
    pub each_partition: Vec<String>,
    pub partitions: Vec<Name>,
    /// The writer's variables, and the dates in the filter.
    pub variables: Variables,
    pub cadence: Cadence,
    pub cron: Option<Arc<Cron>>,
    pub owner: Option<String>,
}

/// The values that one write gives to the columns which follow the day.
type Values = Vec<(Name, Term)>;

impl Tonight {
    /// Works out tonight's partitions. `users` are the scripts that read or fill the table.
    pub fn of(table: TableName, users: &[&Script], catalog: &Catalog, project: &Project) -> Self {
        let writers: Vec<&Script> =
            users.iter().copied().filter(|it| it.access().results().any(|write| write.table == table)).collect();
        let declared = catalog.partitions(table);
        // The check runs whenever any writer does.
        let Some(first) = writers.iter().min_by_key(|script| (script.cadence(), script.spec.settings.cron.is_some()))
        else {
            return Self::of_source(table, users, catalog, project);
        };
        let is_due_alike = writers
            .iter()
            .all(|it| it.cadence() == first.cadence() && it.spec.settings.cron == first.spec.settings.cron);
        let mut alternatives = Vec::new();
        let mut partitions = declared.unwrap_or_default();
        let mut written: Vec<Values> = Vec::new();
        for script in &writers {
            let pinned = script.compiled.stored.iter().filter(|stored| stored.table == table).flat_map(|it| &it.pinned);
            for write in script.access().results().filter(|write| write.table == table) {
                let is_dated =
                    |(column, value): &&(Name, Term)| value.follows_run_day() && *column != StoredColumn::table_name();
                let has_same_runs = script.cadence().grain() == first.cadence().grain();
                let dated: Values = write
                    .values
                    .iter()
                    .chain(pinned.clone())
                    .filter(is_dated)
                    .filter(|_| has_same_runs)
                    .cloned()
                    .collect();
                let constants = write.values.iter().filter(|(_, value)| value.constant().is_some());
                written.push(dated.iter().chain(constants).cloned().collect());
                alternatives.push(dated);
                partitions.extend(
                    write.partitioned_by.iter().filter(|it| !partitions.contains(it)).copied().collect::<Vec<_>>(),
                );
            }
        }
        let settings = &first.spec.settings;
        let mut tonight = Self {
            filter: None,
            each_partition: Vec::new(),
            partitions,
            variables: Variables::clone(&first.spec.variables),
            cadence: if is_due_alike { first.cadence() } else { first.cadence().min(Cadence::Daily) },
            cron: settings.cron.clone().filter(|_| is_due_alike),
            owner: settings.owner.clone(),
        };
        tonight.filter = tonight.any_of(&alternatives);
        // A writer that is not due tonight leaves its partition empty.
        if tonight.filter.is_some() && is_due_alike {
            tonight.each_partition = written.chunks(1).filter_map(|values| tonight.any_of(values)).collect();
            tonight.each_partition.sort();
            tonight.each_partition.dedup();
        }
        tonight
    }

    fn of_source(table: TableName, readers: &[&Script], catalog: &Catalog, project: &Project) -> Self {
        let source = project.source(&table).unwrap_or_default();
        let shared = project.variables_of(source.cadence.grain());
        let layout = catalog.entry(table).and_then(|entry| entry.layout.as_ref());
        let partitions: Vec<(Name, Type)> = match layout {
            Some(layout) => layout.partitions.clone(),
            None => usual_partitions(table, readers, &source).into_iter().map(|name| (name, Type::Unknown)).collect(),
        };
        let mut tonight = Self {
            filter: None,
            each_partition: Vec::new(),
            partitions: partitions.iter().map(|(name, _)| *name).collect(),
            variables: Variables::clone(shared),
            cadence: source.cadence,
            cron: None,
            owner: source.owner.clone(),
        };
        tonight.filter = tonight.any_of(&deliveries(table, &partitions, readers, &source));
        tonight
    }

    fn any_of(&mut self, alternatives: &[Values]) -> Option<String> {
        let mut conditions = Vec::new();
        for values in alternatives {
            let equal = |(column, value): &(Name, Term)| Some(format!("{} = {}", quoted(column), self.spelled(value)?));
            let mut parts: Vec<String> = values.iter().filter_map(equal).collect();
            parts.dedup();
            parts.first()?;
            conditions.push(parts.join(" AND "));
        }
        conditions.sort();
        conditions.dedup();
        match &conditions[..] {
            [] => None,
            [only] => Some(only.clone()),
            several => Some(format!("({})", several.join(" OR "))),
        }
    }

    fn spelled(&mut self, term: &Term) -> Option<String> {
        Some(match term {
            Term::Text(text) => format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'")),
            Term::Integer(number) => number.to_string(),
            Term::Date(date) => format!("'${{{}}}'", self.name_of(*date)),
            Term::Call(name, arguments)
                if name.starts_with(char::is_alphabetic) && !matches!(name.as_str(), "if" | "interval") =>
            {
                let arguments = join(arguments.iter().map(|it| self.spelled(it)).collect::<Option<Vec<_>>>()?, ", ");
                match name.as_str() {
                    "date" | "timestamp" | "string" | "int" | "bigint" => format!("CAST({arguments} AS {name})"),
                    _ => format!("{name}({arguments})"),
                }
            }
            _ => return None,
        })
    }

    fn name_of(&mut self, date: DateVariable) -> Name {
        if let Some((name, _)) = self.variables.iter().rfind(|(_, value)| **value == Variable::Date(date)) {
            return *name;
        }
        let name = Name::from(&format!("checked_date_{}", self.variables.len()));
        self.variables.insert(name, Variable::Date(date));
        name
    }
}

/// The dates that readers compare a column of the table with.
fn compared_dates(table: TableName, readers: &[&Script]) -> Vec<(Name, Term)> {
    let reads = readers.iter().flat_map(|script| &script.access().reads).filter(|read| read.table == table);
    let dated = reads.flat_map(|read| read.filter.atoms()).filter(|atom| atom.bound.follows_run_day());
    let of_column = dated.filter_map(|atom| match atom.subject {
        Term::Column(column) if column.certain => Some((column.name, atom.bound.clone())),
        _ => None,
    });
    of_column.collect()
}

/// Returns the partition columns of a source with no DDL: those that its sensor names, or else the usual ones that its
/// readers filter on.
fn usual_partitions(table: TableName, readers: &[&Script], source: &SourceSettings) -> Vec<Name> {
    if let Some(Sensor::Partition { spec, .. }) = source.sensor.as_deref() {
        return spec
            .split('/')
            .filter_map(|part| Some(Name::from(&part.split_once('=')?.0.trim().to_lowercase())))
            .collect();
    }
    let is_usual = |name: &Name| {
        DateName::of(name) == Some(DateName::Partition) || source.cadence.is_hourly() && DateName::is_hour(name)
    };
    let mut names: Vec<Name> = compared_dates(table, readers).into_iter().map(|(name, _)| name).collect();
    if names.iter().any(is_usual) {
        names.retain(is_usual);
    } else {
        // A column such as `biz_date` is taken for the day where every reader asks for one value of it.
        let reads = || readers.iter().flat_map(|script| &script.access().reads).filter(|read| read.table == table);
        names.retain(|name| {
            DateName::is_plainly_a_date(name) && reads().all(|read| read.filter.pinned_value(*name).is_some())
        });
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// Tonight's delivery of a source, in each spelling of the day that its readers use.
fn deliveries(
    table: TableName,
    partitions: &[(Name, Type)],
    readers: &[&Script],
    source: &SourceSettings,
) -> Vec<Values> {
    let delivered = |format: &str| Term::Date(source.cadence.grain().data_date(source.lag, format));
    let compared = compared_dates(table, readers);
    let is_day = |name: &Name| {
        DateName::of(name) == Some(DateName::Partition)
            || DateName::is_plainly_a_date(name) && compared.iter().any(|it| it.0 == *name)
    };
    let Some((day, _)) = partitions.iter().find(|(name, _)| is_day(name)) else { return Vec::new() };
    let asked: Vec<&Term> = compared.iter().filter(|it| it.0 == *day).map(|it| &it.1).collect();
    // A weekly or monthly delivery is named after some day of its period, and only its readers can tell which.
    // Where they disagree, the whole table is checked.
    if source.cadence > Cadence::Daily {
        let agreed = asked.first().filter(|first| asked.iter().all(|other| other == *first));
        return Vec::from_iter(agreed.map(|value| vec![(*day, Term::clone(value))]));
    }
    let hour = partitions.iter().find(|(name, _)| source.cadence.is_hourly() && DateName::is_hour(name));
    let samples: Vec<String> = asked.iter().filter_map(|value| Some(value.sample()?.0)).collect();
    let is_used = |format: &&str| {
        samples.iter().any(|sample| DateVariable::shape_of(sample) == DateVariable::new(0, format).shape())
    };
    let formats = ["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d"].into_iter().filter(is_used);
    let values =
        |format: &str| [(*day, delivered(format))].into_iter().chain(hour.map(|it| (it.0, delivered("%H")))).collect();
    formats.map(values).collect()
}
