//! The graph as static OpenLineage job events.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::compile::Script;
use crate::graph::{Analysis, Node, Task};
use crate::lineage::columns::{Columns, Origin, Output, Source, Use};
use crate::model::{Name, TableName};
use crate::secret::Shown;

const PRODUCER: &str = concat!("urn:sqldag:", env!("CARGO_PKG_VERSION"));

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event<'a> {
    event_time: &'a str,
    producer: &'static str,
    #[serde(rename = "schemaURL")]
    schema_url: &'static str,
    job: Entity<'a, JobFacets>,
    inputs: Vec<Entity<'a, DatasetFacets<'a>>>,
    outputs: Vec<Entity<'a, DatasetFacets<'a>>>,
}

#[derive(Serialize)]
struct Entity<'a, F> {
    namespace: &'a str,
    name: &'a str,
    facets: F,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JobFacets {
    job_type: Facet<JobType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sql: Option<Facet<Sql>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DatasetFacets<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<Facet<Fields>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column_lineage: Option<Facet<ColumnLineage<'a>>>,
}

#[derive(Serialize)]
struct Facet<T> {
    #[serde(flatten)]
    body: T,
    #[serde(rename = "_producer")]
    producer: &'static str,
    #[serde(rename = "_schemaURL")]
    schema_url: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JobType {
    processing_type: &'static str,
    integration: &'static str,
    job_type: &'static str,
}

#[derive(Serialize)]
struct Sql {
    query: String,
}

#[derive(Serialize)]
struct Fields {
    fields: Vec<Field>,
}

#[derive(Serialize)]
struct Field {
    name: Name,
}

#[derive(Serialize)]
struct ColumnLineage<'a> {
    fields: BTreeMap<Name, Inputs<'a>>,
    dataset: Vec<Input<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Inputs<'a> {
    input_fields: Vec<Input<'a>>,
}

#[derive(Serialize)]
struct Input<'a> {
    namespace: &'a str,
    name: TableName,
    field: Name,
    transformations: [Transformation; 1],
}

#[derive(Serialize)]
struct Transformation {
    #[serde(rename = "type")]
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<&'static str>,
}

fn facet<T>(version: &str, name: &str, body: T) -> Facet<T> {
    Facet {
        body,
        producer: PRODUCER,
        schema_url: format!("https://openlineage.io/spec/facets/{version}/{name}.json#/$defs/{name}"),
    }
}

fn shown_sql(script: &crate::compile::Script) -> String {
    Shown::of(&[script.raw_file()], &[]).text
}

/// Returns the event of one task. `namespace` is that of the tables, such as `hive://metastore:9083`.
pub fn event<'a>(analysis: &'a Analysis, node: Node, namespace: &'a str, time: &'a str) -> Event<'a> {
    let task = &analysis.graph.tasks[node];
    let dataset = |table: TableName, lineage: Option<ColumnLineage<'a>>| {
        let known = analysis.scripts.catalog.schema(table).filter(|schema| schema.certain);
        let schema = known.map(|schema| {
            facet("1-2-0", "SchemaDatasetFacet", Fields { fields: schema.names().map(|name| Field { name }).collect() })
        });
        let column_lineage = lineage.map(|lineage| facet("1-2-0", "ColumnLineageDatasetFacet", lineage));
        Entity { namespace, name: table.as_str(), facets: DatasetFacets { schema, column_lineage } }
    };
    let output = |table: TableName| dataset(table, Some(column_lineage(analysis, task, table, namespace)));
    let facets = JobFacets {
        job_type: facet(
            "2-0-3",
            "JobTypeJobFacet",
            JobType { processing_type: "BATCH", integration: "SQLDAG", job_type: "TASK" },
        ),
        sql: task
            .script(&analysis.scripts)
            .filter(|script| !script.source.form.is_program())
            .map(|script| facet("1-1-0", "SQLJobFacet", Sql { query: shown_sql(script) })),
    };
    Event {
        event_time: time,
        producer: PRODUCER,
        schema_url: "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/JobEvent",
        job: Entity { namespace: &analysis.project.settings.name, name: task.id.as_str(), facets },
        inputs: task.access.read_tables().into_iter().map(|table| dataset(table, None)).collect(),
        outputs: task.access.written_tables().into_iter().map(output).collect(),
    }
}

fn column_lineage<'a>(analysis: &Analysis, task: &Task, table: TableName, namespace: &'a str) -> ColumnLineage<'a> {
    let mut fields = BTreeMap::<Name, BTreeSet<Source>>::new();
    let mut rows = BTreeSet::new();
    for (columns, output) in outputs_for(task.script(&analysis.scripts), table) {
        for column in &output.columns {
            fields.entry(column.name).or_default().extend(stored_sources(
                analysis,
                task,
                &columns.expand(column.sources.iter(), Use::Condition),
            ));
        }
        rows.extend(stored_sources(analysis, task, &columns.expand(output.rows.iter(), Use::Condition)));
    }
    let input = |source: Source| {
        let Origin::Column(name, field) = source.origin else { return None };
        let kind = if source.usage == Use::Value { "DIRECT" } else { "INDIRECT" };
        let description = (!source.certain).then_some("one of several candidates: a schema is unknown");
        Some(Input { namespace, name, field, transformations: [Transformation { kind, description }] })
    };
    let inputs = |sources: BTreeSet<Source>| sources.into_iter().filter_map(input).collect();
    ColumnLineage {
        fields: fields.into_iter().map(|(name, sources)| (name, Inputs { input_fields: inputs(sources) })).collect(),
        dataset: inputs(rows),
    }
}

fn outputs_for<'a>(
    scripts: impl IntoIterator<Item = &'a Script>,
    table: TableName,
) -> impl Iterator<Item = (&'a Columns, &'a Output)> {
    let outputs = scripts
        .into_iter()
        .map(Script::columns)
        .flat_map(|columns| columns.outputs.iter().map(move |output| (columns, output)));
    outputs.filter(move |(_, output)| output.table == Some(table))
}

/// Follows sources past views and the task's scratch tables, which no event has as an output.
fn stored_sources(Analysis { scripts, .. }: &Analysis, task: &Task, sources: &[Source]) -> BTreeSet<Source> {
    let mut open = sources.to_vec();
    let mut seen = BTreeSet::new();
    let mut stored = BTreeSet::new();
    while let Some(source) = open.pop() {
        let Some(table) = source.origin.table().filter(|_| seen.insert(source)) else { continue };
        let views = scripts.catalog.queries(table).iter().map(|view| &scripts.all[view.script]);
        let part = |(columns, output): (&Columns, &Output)| {
            let sources = match source.origin {
                Origin::Column(_, column) => output.sources_of(column)?,
                Origin::Rows(_) => output.rows.clone(),
                _ => return None,
            };
            Some(columns.expand(sources.iter(), Use::Condition))
        };
        let inner: Vec<_> =
            outputs_for(views.chain(task.script(scripts).filter(|_| task.access.is_scratch(table))), table)
                .filter_map(part)
                .collect();
        if inner.is_empty() {
            stored.insert(source);
        }
        open.extend(inner.iter().flat_map(|inner| inner.iter()).map(|inner| inner.through(source)));
    }
    stored
}
