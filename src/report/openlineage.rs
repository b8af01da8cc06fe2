//! The graph as static OpenLineage job events.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::graph::{Analysis, Node};
use crate::model::{Name, TableName};
use crate::resolve::columns::{Origin, Output, Source, Sources, Use};

const PRODUCER: &str = concat!("urn:sqldag:", env!("CARGO_PKG_VERSION"));

fn facet(version: &str, name: &str, mut body: Value) -> Value {
    body["_producer"] = PRODUCER.into();
    body["_schemaURL"] = format!("https://openlineage.io/spec/facets/{version}/{name}.json#/$defs/{name}").into();
    body
}

/// `namespace` is that of the tables, such as `hive://metastore:9083`.
pub fn event(analysis: &Analysis, node: Node, namespace: &str, time: &str) -> Value {
    let task = &analysis.graph.tasks[node];
    let dataset = |table: TableName| {
        let mut dataset = json!({ "namespace": namespace, "name": table, "facets": {} });
        if let Some(schema) = analysis.scripts.catalog.schema(table).filter(|schema| schema.certain) {
            let fields: Value = schema.columns.iter().map(|name| json!({ "name": name })).collect();
            dataset["facets"]["schema"] = facet("1-2-0", "SchemaDatasetFacet", json!({ "fields": fields }));
        }
        dataset
    };
    let output = |table: TableName| {
        let mut dataset = dataset(table);
        dataset["facets"]["columnLineage"] =
            facet("1-2-0", "ColumnLineageDatasetFacet", column_lineage(analysis, node, table, namespace));
        dataset
    };
    let mut facets = json!({
        "jobType": facet("2-0-3", "JobTypeJobFacet", json!({
            "processingType": "BATCH",
            "integration": "SQLDAG",
            "jobType": "TASK",
        })),
    });
    if let Some(script) = task.file() {
        facets["sql"] = facet("1-1-0", "SQLJobFacet", json!({ "query": script.file.text }));
    }
    json!({
        "eventTime": time,
        "producer": PRODUCER,
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/JobEvent",
        "job": { "namespace": analysis.project.settings.name, "name": task.id, "facets": facets },
        "inputs": task.access.read_tables().into_iter().map(dataset).collect::<Value>(),
        "outputs": task.access.written_tables().into_iter().map(output).collect::<Value>(),
    })
}

fn column_lineage(analysis: &Analysis, task: Node, table: TableName, namespace: &str) -> Value {
    let (mut fields, mut rows) = (BTreeMap::<Name, BTreeSet<Source>>::new(), BTreeSet::new());
    for output in analysis.graph.outputs(task, &analysis.scripts).iter().filter(|output| output.table == Some(table)) {
        for (name, sources) in &output.columns {
            fields.entry(*name).or_default().extend(stored_sources(analysis, task, sources));
        }
        rows.extend(stored_sources(analysis, task, &output.rows));
    }
    let input = |source: &Source| {
        let Origin::Column(table, column) = source.origin else { return None };
        let mut transformation = json!({ "type": if source.usage == Use::Value { "DIRECT" } else { "INDIRECT" } });
        if !source.certain {
            transformation["description"] = "one of several candidates: a schema is unknown".into();
        }
        Some(json!({ "namespace": namespace, "name": table, "field": column, "transformations": [transformation] }))
    };
    let inputs = |sources: &BTreeSet<Source>| {
        sources.iter().filter(|source| source.usage != Use::Repeats).filter_map(input).collect::<Value>()
    };
    json!({
        "fields": fields.iter().map(|(name, sources)| (name.as_str(), json!({
            "inputFields": inputs(sources),
        }))).collect::<Value>(),
        "dataset": inputs(&rows),
    })
}

/// Sees through views and the task's scratch tables, which no event has as an output.
fn stored_sources(Analysis { graph, scripts, .. }: &Analysis, task: Node, sources: &[Source]) -> BTreeSet<Source> {
    let (mut open, mut seen, mut stored) = (sources.to_vec(), BTreeSet::new(), BTreeSet::new());
    while let Some(source) = open.pop() {
        let Some(table) = source.origin.table().filter(|_| seen.insert(source)) else { continue };
        let of_views = scripts.catalog.views(table).iter().flat_map(|view| scripts.columns[view.script].outputs.iter());
        let of_scratch = graph.outputs(task, scripts).iter().filter(|_| graph.tasks[task].access.is_scratch(table));
        let makers = of_views.chain(of_scratch).filter(|output| output.table == Some(table));
        let part = |output: &Output| match source.origin {
            Origin::Column(_, column) => output.sources_of(column),
            Origin::Rows(_) => Some(output.rows.clone()),
            _ => None,
        };
        let inner: Vec<Sources> = makers.filter_map(part).collect();
        stored.extend(inner.is_empty().then_some(source));
        open.extend(inner.iter().flat_map(|inner| inner.iter()).map(|inner| Source {
            usage: inner.usage.max(source.usage),
            certain: inner.certain && source.certain,
            ..*inner
        }));
    }
    stored
}
