//! Requests over HTTP that load rows into an engine, or hand it SQL.

use super::{Database, Product};
use crate::script::reader::Reader;
use crate::script::text::{Location, Text};
use crate::sql::TableEffect;

const CLICKHOUSE_PORT: &str = ":8123";

/// Follows one request. `texts` are the URL and whatever else the request is made of.
pub fn request(reader: &mut Reader<'_>, program: &str, texts: &[Text], location: Location) {
    let texts: Vec<Text> = texts.iter().flat_map(|text| reader.holes.each(text)).collect();
    let is_clickhouse = texts.iter().any(|text| text.to_string().contains(CLICKHOUSE_PORT));
    for text in &texts {
        // Doris and StarRocks take rows at `/api/DATABASE/TABLE/_stream_load`.
        if let [.., database, table, last] = &text.split_by(&Text::from("/"))[..]
            && last.after("_stream_load").is_some()
        {
            let database = Database { product: Product::MySql, catalog: None, name: Some(database.clone()) };
            database.use_table(reader, table, TableEffect::Append, location);
        } else if text.is_statement() && is_clickhouse {
            Database { product: Product::ClickHouse, ..Database::default() }.run(reader, text, location);
        } else if text.is_statement() || text.to_string().contains("query=") {
            reader.unknown_call(location, program);
        }
    }
}
