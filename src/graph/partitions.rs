//! Who writes each table, which of its columns are partitions, and what a source delivers into them.

use super::{Node, Task};
use crate::bind::Catalog;
use crate::lineage::{Filter, Reach, Read, StoredColumn, Term};
use crate::model::{Cadence, DateName, DateVariable, Days, HashMap, HashSet, Name, TableName};
use crate::settings::{Sensor, SourceSettings};

const DATE_PARTS: [(DateName, &str); 3] = [(DateName::Year, "%Y"), (DateName::Month, "%m"), (DateName::Day, "%d")];

const DAY_FORMATS: [&str; 6] = ["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%Y_%m_%d", "%Y-%m", "%Y%m"];

const HOUR_FORMATS: [&str; 3] = ["%Y%m%d%H", "%Y-%m-%d-%H", "%Y-%m-%d %H"];

#[derive(Default)]
pub struct Tables {
    /// Each task that writes the table, with the index of the write.
    writers: HashMap<TableName, Vec<(Node, usize)>>,
    /// Written names that have digits or a date in them, by what is left without those.
    look_alikes: HashMap<String, Vec<(TableName, Option<Name>)>>,
    /// Written names that have a catalog, by what is left without it.
    with_catalog: HashMap<&'static str, TableName>,
}

impl Tables {
    pub(super) fn of(tasks: &[Task]) -> Self {
        let mut tables = Self::default();
        let dated = tasks.iter().flat_map(|task| {
            task.access.reads.iter().map(|read| read.shape).chain(task.access.writes.iter().map(|write| write.shape))
        });
        let outlines: HashSet<String> = dated.flatten().map(|shape| DateVariable::shape_of(&shape)).collect();
        for (node, task) in tasks.iter().enumerate() {
            for (index, write) in task.access.writes.iter().enumerate() {
                let writers = tables.writers.entry(write.table).or_default();
                if writers.is_empty()
                    && !outlines.is_empty()
                    && let outline = DateVariable::shape_of(write.shape.as_deref().unwrap_or(&write.table))
                    && outlines.contains(&outline)
                {
                    tables.look_alikes.entry(outline).or_default().push((write.table, write.shape));
                }
                writers.push((node, index));
                if let Some(short) = without_catalog(write.table) {
                    let known = tables.with_catalog.entry(short).or_insert(write.table);
                    *known = write.table.min(*known);
                }
            }
        }
        tables
    }

    pub fn written(&self) -> impl Iterator<Item = TableName> {
        self.writers.keys().copied()
    }

    pub fn writers(&self, table: TableName) -> &[(Node, usize)] {
        self.writers.get(&table).map_or(&[], Vec::as_slice)
    }

    /// The tasks that a table's name stands for: those whose result it is, or if there are none, any that write it.
    pub fn makers(&self, table: TableName, tasks: &[Task]) -> Vec<Node> {
        let mut writers: Vec<Node> = self.writers(table).iter().map(|(task, _)| *task).collect();
        writers.dedup();
        let makers: Vec<Node> = writers
            .iter()
            .copied()
            .filter(|task| tasks[*task].access.results().any(|write| write.table == table))
            .collect();
        if makers.is_empty() { writers } else { makers }
    }

    /// The writers of the table, and of every dated name that may coincide with it on some day.
    pub fn possible_writers(&self, table: TableName, shape: Option<Name>) -> Vec<(Node, usize)> {
        let mut writers = self.writers(table).to_vec();
        if !self.look_alikes.is_empty() {
            let spelling = shape.as_deref().unwrap_or(&table);
            let coincides =
                |other: &str| spelling.chars().zip(other.chars()).all(|(a, b)| a == b || a == '#' || b == '#');
            let others = self.look_alikes.get(&DateVariable::shape_of(spelling)).into_iter().flatten();
            let others = others.filter(|(name, shape)| *name != table && coincides(shape.as_deref().unwrap_or(name)));
            writers.extend(others.flat_map(|(name, _)| self.writers(*name)));
        }
        writers
    }

    /// Returns a table's partition columns. They come from the DDL, or else from the writers' statements, a sensor, or
    /// the names that `read` filters on.
    pub fn partition_columns(
        &self,
        read: &Read,
        tasks: &[Task],
        catalog: &Catalog,
        source: Option<&SourceSettings>,
    ) -> Vec<Name> {
        if let Some(declared) = catalog.partitions(read.table) {
            return declared;
        }
        let writes = self.writers(read.table).iter().map(|(task, write)| &tasks[*task].access.writes[*write]);
        if let Some(write) =
            writes.clone().find(|write| !write.partitioned_by.is_empty()).or(writes.clone().find(|write| write.fills))
        {
            return write.partitioned_by.clone();
        }
        if let Some(Sensor::Partition { spec, .. }) = source.and_then(|source| source.sensor.as_deref()) {
            return spec
                .split('/')
                .filter_map(|part| Some(Name::from(&part.split_once('=')?.0.trim().to_lowercase())))
                .collect();
        }
        usual_partitions(&read.filter)
    }

    /// A written table that may be the same as this one, as only one of the two is named with its catalog.
    pub fn in_other_catalog(&self, table: TableName) -> Option<TableName> {
        match without_catalog(table) {
            Some(short) => Some(TableName::new(short)).filter(|short| self.writers.contains_key(short)),
            None => self.with_catalog.get(table.as_str()).copied(),
        }
    }
}

fn without_catalog(table: TableName) -> Option<&'static str> {
    table.as_str().split_once('.').map(|(_, rest)| rest).filter(|rest| rest.contains('.'))
}

/// The columns that a filter names, and that are partitions in nearly every table that has them.
pub(super) fn usual_partitions(filter: &Filter) -> Vec<Name> {
    let filter = filter.trusting_hints();
    // Without a schema, an unqualified name in a join may be another table's.
    let is_filtered_on = |name: &Name| {
        filter.atoms().iter().any(|atom| atom.subject.any(&|term| *term == Term::Column(StoredColumn::certain(*name))))
    };
    let days = DateName::USUAL_PARTITIONS.0.map(Name::from);
    let parts = DateName::USUAL_PARTITIONS.1.map(Name::from);
    let mut columns: Vec<Name> = if parts.iter().all(is_filtered_on) {
        parts.into()
    } else {
        days.into_iter().filter(is_filtered_on).take(1).collect()
    };
    columns.extend(["hr", "hour", "hh"].map(Name::from).into_iter().filter(is_filtered_on).take(1));
    columns
}

/// How far back a read of a source goes. The source's spelling of a day is unknown, so each usual one is tried;
/// a wrong one compares with nothing and proves nothing.
pub(super) fn reach_into_source(
    read: &Read,
    columns: &[Name],
    (lag, cadence): (u16, Cadence),
    prove: impl Fn(&[(Name, Term)]) -> Reach,
) -> Reach {
    let is_hourly = cadence.is_hourly();
    let delivered = |format: &str| Term::Date(cadence.grain().data_date(lag, format));
    let hour =
        columns.iter().find(|column| is_hourly && DateName::is_hour(column)).map(|column| (*column, delivered("%H")));
    // Where a name holds the hour, so may its value.
    let prove = |values: &[(Name, Term)]| {
        let is_free = |(column, _): &&(Name, Term)| values.iter().all(|(taken, _)| taken != column);
        prove(&values.iter().chain(hour.iter().filter(is_free)).cloned().collect::<Vec<_>>())
    };
    let formats = || DAY_FORMATS.iter().chain(HOUR_FORMATS.iter().filter(|_| is_hourly));
    let name_column = StoredColumn::table_name();
    let name = read.filter.atoms().into_iter().find(|atom| atom.subject.mentions(name_column)).map(|atom| {
        let redated = |term: &Term| if let Term::Date(date) = term { delivered(&date.format) } else { term.clone() };
        (
            name_column,
            if let Term::Call(concat, parts) = &atom.bound {
                Term::Call(*concat, parts.iter().map(redated).collect())
            } else {
                redated(&atom.bound)
            },
        )
    });
    let part = |(part, format): (DateName, &str)| {
        Some((*columns.iter().find(|column| DateName::of(column) == Some(part))?, delivered(format)))
    };
    let parts: Vec<(Name, Term)> = DATE_PARTS.into_iter().map_while(part).collect();
    let dated = |column: &&Name| DateName::of(column) == Some(DateName::Partition);
    let named_like_date = |column: &&Name| DateName::of(column).is_some_and(|kind| kind != DateName::Year);
    let mut day_columns: Vec<&Name> = columns.iter().filter(dated).take(1).collect();
    if day_columns.is_empty() {
        day_columns.extend(columns.iter().filter(named_like_date));
    }
    let widest = |a: Reach, b: Reach| match (a, b) {
        (Reach::Days(a), Reach::Days(b)) => Reach::Days(a.hull(b)),
        (Reach::Days(days), _) | (_, Reach::Days(days)) => Reach::Days(days.hull(Days::TONIGHT)),
        _ => a,
    };
    let by_spellings = |spellings: Vec<Vec<(Name, Term)>>| {
        let proofs = spellings.into_iter().map(|values| prove(&[values, name.iter().cloned().collect()].concat()));
        proofs.filter(|reach| *reach != Reach::Days(Days::ANY)).reduce(widest).unwrap_or(Reach::Days(Days::ANY))
    };
    // Any of several date columns may be the day of delivery.
    let candidates = day_columns.iter().copied().chain(columns.first().filter(|_| day_columns.is_empty()));
    let by_column = |column: &Name| by_spellings(formats().map(|format| vec![(*column, delivered(format))]).collect());
    candidates.filter(|_| parts.len() < 2).map(by_column).reduce(widest).unwrap_or_else(|| by_spellings(vec![parts]))
}
