//! Traces what each statement stores, and finds the outer joins that nothing stored depends on.

use super::fingerprint::Fingerprints;
use super::rows::{OuterJoin, Rows};
use super::values::Accessor;
use super::{Columns, IdleJoin, Origin, Output, OutputColumn, Source, Sources, Use};
use crate::bind::bound::{Action, Bound, Change, ColumnId, Rel, RelId};
use crate::model::{HashMap, HashSet, Name, TableName};
use crate::sql::plan::TableRef;

pub(super) struct Tracer<'a> {
    pub bound: &'a Bound,
    pub result: Columns,
    pub values: Vec<Option<Sources>>,
    pub parts: HashMap<(ColumnId, Vec<Accessor>), Sources>,
    pub rows: Vec<Option<Rows>>,
    /// The outer joins, by their relation and the number of the optional input.
    pub outer_joins: HashMap<(RelId, usize), OuterJoin>,
    /// What has been stored in each temporary table, and whether that has been looked at.
    pub temporary: HashMap<TableName, (Vec<Output>, bool)>,
    /// What affects a result without being among its sources: the order of its rows, or how often each is counted.
    pub also_used: Vec<Sources>,
    fingerprints: Fingerprints<'a>,
    /// The named columns that are yet to be traced, with the last first.
    mentions: Vec<ColumnId>,
    mentioned: HashSet<Source>,
}

pub fn trace(bound: &Bound) -> (Columns, Vec<IdleJoin>) {
    let mut mentions = bound.mentions.clone();
    mentions.sort_unstable_by(|a, b| b.cmp(a));
    mentions.dedup();
    let mut tracer = Tracer {
        bound,
        result: Columns::default(),
        values: vec![None; bound.columns.len()],
        parts: HashMap::default(),
        rows: vec![None; bound.nodes.len()],
        outer_joins: HashMap::default(),
        temporary: HashMap::default(),
        also_used: Vec::new(),
        fingerprints: Fingerprints::new(bound),
        mentions,
        mentioned: HashSet::with_capacity_and_hasher(32, Default::default()),
    };
    for action in bound.statements.iter().flatten() {
        tracer.action(action);
    }
    tracer.trace_mentions(ColumnId::at(bound.columns.len()));
    let mut mentioned = tracer.result.expand_new(&tracer.mentioned, Use::Value, &mut HashSet::default());
    mentioned.retain(|source| matches!(source.origin, Origin::Column(..)));
    tracer.result.mentions = mentioned.into();
    let idle_joins = tracer.idle_joins();
    (tracer.result, idle_joins)
}

impl Tracer<'_> {
    /// Going through the named columns in order keeps the recursion shallow, however long a chain of aliases is.
    fn trace_mentions(&mut self, until: ColumnId) {
        while let Some(column) = self.mentions.pop_if(|column| *column <= until) {
            let sources = self.column(column, &[]);
            self.mentioned.extend(sources.iter().filter(|source| source.usage == Use::Value));
            self.fingerprints.column(column);
        }
    }

    fn action(&mut self, action: &Action) {
        let (rows, replaced) = match action {
            Action::Query { rows, is_shown: true }
            | Action::Export(rows)
            | Action::Create { rows: Some(rows), .. }
            | Action::Move { rows, .. } => (rows, None),
            Action::Insert(insert) => (&insert.rows, insert.replaced.as_ref()),
            Action::Change(change) => return self.change(change),
            Action::Register { target, .. } => return self.store(Some(&target.table), Output::default()),
            Action::Create { target, .. } if target.table.temporary => {
                self.temporary.remove(&target.table.name);
                return;
            }
            _ => return,
        };
        let mut output = self.output(&rows.columns, &Sources::default());
        let Rows { deciders, order } = self.rows_of(rows.rel);
        output.rows = Sources::union([
            deciders,
            replaced.map(|picked| self.rows_of(picked.conditions).deciders).unwrap_or_default(),
        ]);
        self.also_used.push(order);
        if let Action::Create { target, .. } = action {
            self.temporary.remove(&target.table.name);
        }
        self.store(action.target(), output);
    }

    fn change(&mut self, change: &Change) {
        self.trace_mentions(change.assignments.iter().map(|(_, column)| *column).max().unwrap_or(ColumnId::at(0)));
        let inputs = change.source.into_iter().chain([change.picked.conditions]);
        let conditions = Sources::union(inputs.map(|rel| self.rows_of(rel).deciders).collect::<Vec<_>>());
        let output = if change.inserts || change.deletes {
            Output { rows: conditions, ..self.output(&change.assignments, &Sources::default()) }
        } else {
            // Where no row comes or goes, the conditions only pick the values that change.
            let picked_by = self.share(conditions, Use::Condition);
            self.output(&change.assignments, &picked_by)
        };
        self.store(Some(&change.target.table), output);
    }

    /// Traces the columns of one output. Each of them also gets the sources in `common`.
    fn output(&mut self, columns: &[(Option<Name>, ColumnId)], common: &Sources) -> Output {
        self.trace_mentions(columns.iter().map(|(_, column)| *column).max().unwrap_or(ColumnId::at(0)));
        let mut output = Output::default();
        let mut positions = HashMap::default();
        let mut unnamed = Vec::new();
        for (name, column) in columns {
            let sources = Sources::union([self.column(*column, &[]), common.clone()]);
            let Some(name) = *name else {
                unnamed.push(sources);
                continue;
            };
            let position = *positions.entry(name).or_insert(output.columns.len());
            let fingerprint = self.fingerprints.column(*column);
            match output.columns.get_mut(position) {
                Some(known) => {
                    known.sources = Sources::union([known.sources.clone(), sources]);
                    known.fingerprint = known.fingerprint.rotate_left(1) ^ fingerprint;
                }
                None => {
                    output.columns.push(OutputColumn {
                        name,
                        ty: self.bound[*column].ty.clone(),
                        sources,
                        fingerprint,
                    });
                }
            }
        }
        Output { unnamed: Sources::union(unnamed), ..output }
    }

    fn store(&mut self, target: Option<&TableRef>, output: Output) {
        if let Some(table) = &target {
            self.fingerprints.store(table.name, &output);
        }
        let Some(table) = target.filter(|table| table.temporary) else {
            return self.result.outputs.push(Output { table: target.map(|table| table.name), ..output });
        };
        let (outputs, was_seen) = self.temporary.entry(table.name).or_default();
        outputs.push(output);
        // A view over the table may have been traced already.
        if std::mem::take(was_seen) {
            self.values.fill(None);
            self.rows.fill(None);
            self.parts.clear();
        }
    }

    fn idle_joins(&mut self) -> Vec<IdleJoin> {
        let joins = (0..self.bound.nodes.len())
            .map(RelId::at)
            .filter(|rel| matches!(self.bound[*rel].rel, Rel::Join(_)) && !self.bound[*rel].is_repeat);
        for join in joins.collect::<Vec<_>>() {
            _ = self.rows_of(join);
        }
        if self.outer_joins.is_empty() {
            return Vec::new();
        }
        let result = &self.result;
        let mut opened = HashSet::default();
        let used = result
            .outputs
            .iter()
            .flat_map(Output::all_sources)
            .chain(self.also_used.iter().flat_map(|sources| sources.iter()));
        result.expand_new(used, Use::Condition, &mut opened);
        let opened: HashSet<Origin> = opened.into_iter().map(|source| source.origin).collect();
        // A multi-insert meets the same join once for each of its targets.
        let used: HashSet<_> = self
            .outer_joins
            .values()
            .filter(|join| opened.contains(&join.side[0].origin))
            .map(|join| join.span)
            .collect();
        let idle = |join: &OuterJoin| {
            let mut tables: Vec<TableName> = result
                .expand(join.side.iter(), Use::Repeats)
                .iter()
                .filter_map(|source| source.origin.table())
                .collect();
            tables.sort_unstable();
            tables.dedup();
            IdleJoin { span: join.span, tables }
        };
        let unused = self
            .outer_joins
            .iter()
            .filter(|((rel, _), join)| !used.contains(&join.span) && !self.bound[*rel].is_repeat);
        let mut idle: Vec<IdleJoin> = unused.map(|(_, join)| idle(join)).collect();
        idle.sort_by_key(|join| join.span);
        idle
    }
}
