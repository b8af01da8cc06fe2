//! The clauses that say how a table is stored and partitioned.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Span, Type, join, key_of};
use crate::sql::ParseFinding;
use crate::sql::plan::{ColumnDefinition, Create, Format, OverwriteMode, Property, Provider, Storage};
use crate::sql::token::{Token, TokenKind};

/// SHOW CREATE TABLE lists properties that start so, and they differ from one day to the next.
const KEPT_BY_THE_ENGINE: [&str; 8] = [
    "transient_",
    "last_modified_",
    "num",
    "totalsize",
    "rawdatasize",
    "column_stats",
    "spark.sql.",
    "current-snapshot",
];

impl Parser<'_, '_> {
    /// Reads the clauses between a table's columns and its query, in any order.
    pub fn table_clauses(&mut self, table: &mut Create) -> Parsed<()> {
        let mut names_provider = false;
        let opening = self.at;
        loop {
            let start = self.peek().span;
            let first = self.at;
            if self.key() == "using" && first > opening && table.like.is_none() {
                let help = "put USING first, right after the columns";
                return Err(ParseFinding::syntax(start, "Spark takes USING only before a table's other clauses", help));
            }
            names_provider |= self.key() == "using" || self.sees("stored by");
            if let Some(is_external) = self.storage_clause(&mut table.storage)? {
                table.external |= is_external;
                table.storage_fingerprint ^= self.fingerprint_since(first);
            } else if self.eat_any(&["partitioned by spec", "partitioned by", "partitioned on"]) {
                let is_spec = self.token(self.at - 1).key == "spec";
                let columns = self.parenthesised_list(Self::partition_column)?;
                table.storage.has_hidden_partitions = columns.iter().any(Option::is_none);
                table.partitioned_by = columns.into_iter().flatten().collect();
                if is_spec || table.storage.has_hidden_partitions {
                    table.storage.format = Format::Lakehouse;
                    table.transforms_fingerprint = self.fingerprint_since(first);
                }
            } else if self.eat("comment") {
                table.comment = Some(self.comment_text()?);
            } else if self.eat("tblproperties") {
                let opening = self.peek().span;
                for (key, value) in self.properties()? {
                    apply_property(&mut table.storage, &key, &value);
                    if !KEPT_BY_THE_ENGINE.iter().any(|start| key.starts_with(start)) {
                        table.properties.push(Property { key: Name::from(key), value_hash: key_of(value) as u64 });
                    }
                }
                table.properties_span = Some(self.since(opening));
            } else if self.eat_any(&["cluster by", "sorted by", "distributed on", "sorted on", "clustered on"]) {
                self.properties()?;
            } else if self.eat("clustered by") {
                self.parenthesised_list(Self::name)?;
                self.after("sorted by", |parser| parser.parenthesised(Self::sort_keys))?;
                self.expect("into")?;
                self.number()?;
                self.expect("buckets")?;
                table.storage_fingerprint ^= self.fingerprint_since(first);
            } else if self.eat("skewed by") {
                self.skew(start)?;
            } else if self.eat("default collation") {
                self.name()?;
            } else if !self.eat_any(&[
                "disable rewrite",
                "with schema binding",
                "with schema compensation",
                "with schema evolution",
                "with schema type evolution",
            ]) {
                break;
            }
        }
        // Partition columns that bring their types along are Hive's way to write it.
        let is_hive_style = self.session.dialect == Dialect::Hive
            || table.partitioned_by.iter().any(|column| column.ty != Type::Unknown);
        if table.storage.format == Format::Unknown && !names_provider && is_hive_style {
            table.storage.format = Format::Hive;
        }
        Ok(())
    }

    fn fingerprint_since(&self, first: usize) -> u64 {
        let mut hasher = FxHasher::default();
        for token in &self.tokens[first..self.at] {
            hasher.write_u64(token.meaning());
        }
        hasher.finish()
    }

    fn skew(&mut self, start: Span) -> Parsed<()> {
        self.only_in(Dialect::Hive, "SKEWED BY", start);
        self.parenthesised_list(Self::name)?;
        self.expect("on")?;
        self.parenthesised_list(Self::plain_expression)?;
        self.eat("stored as directories");
        Ok(())
    }

    /// Reads a partition column. Returns `None` for a transform such as `days(ts)`, which adds no column.
    fn partition_column(&mut self) -> Parsed<Option<ColumnDefinition>> {
        if self.sees("identity (") {
            self.advance();
            return self.parenthesised(Self::column_definition).map(Some);
        }
        if matches!(self.ahead(1).key, "(" | ".") {
            self.plain_expression().map(|_| None)
        } else {
            self.column_definition().map(Some)
        }
    }

    /// Reads a storage clause, if one comes next, and says whether it points at data that exists without the table.
    pub fn storage_clause(&mut self, storage: &mut Storage) -> Parsed<Option<bool>> {
        let start = self.peek().span;
        let (format, is_external) = if self.eat("row format") {
            self.row_format(storage).map(|()| (Format::Hive, false))?
        } else if self.eat("stored as") {
            let mut name = self.peek().name.as_str();
            if let Some(class) = self.after("inputformat", Self::text_literal)? {
                name = class;
                self.expect("outputformat")?;
                self.text_literal()?;
            } else {
                self.name()?;
            }
            storage.provider = provider_named(name);
            (if format_named(name) == Format::Lakehouse { Format::Lakehouse } else { Format::Hive }, false)
        } else if self.eat("stored by") {
            self.only_in(Dialect::Hive, "STORED BY", start);
            let handler =
                if self.peek().kind == TokenKind::Text { self.text_literal()? } else { self.name()?.as_str() };
            self.after("with serdeproperties", Self::properties)?;
            (format_named(handler), true)
        } else if self.eat("using") {
            self.only_in(Dialect::Spark, "USING a data source", start);
            let name = join(self.dotted_name()?, ".");
            storage.provider = provider_named(&name);
            (format_named(&name), false)
        } else if let Some(options) = self.after("options", Self::properties)? {
            for (key, value) in &options {
                apply_property(storage, key, value);
            }
            return Ok(Some(true));
        } else {
            return Ok(self.after("location", Self::text_literal)?.map(|_| true));
        };
        if storage.format != Format::Lakehouse {
            storage.format = format;
        }
        Ok(Some(is_external))
    }

    pub fn row_format(&mut self, storage: &mut Storage) -> Parsed<()> {
        if self.after("serde", Self::text_literal)?.is_some() {
            let properties = self.after("with serdeproperties", Self::properties)?.unwrap_or_default();
            for (key, value) in &properties {
                apply_property(storage, key, value);
            }
            return Ok(());
        }
        self.expect("delimited")?;
        if storage.provider == Provider::Other {
            storage.provider = Provider::Text;
        }
        let options = [
            "fields terminated by",
            "escaped by",
            "collection items terminated by",
            "map keys terminated by",
            "lines terminated by",
            "null defined as",
        ];
        while let Some(option) = options.iter().find(|option| option.split(' ').next() == Some(self.key())) {
            storage.has_null_text |= *option == "null defined as";
            self.expect(option)?;
            self.text_literal()?;
        }
        Ok(())
    }

    /// Reads `('key' = 'value', other.key 3, …)`, in lower case.
    pub fn properties(&mut self) -> Parsed<Vec<(String, String)>> {
        self.parenthesised_list(|parser| {
            let first = parser.peek();
            let key = if first.kind == TokenKind::Text {
                parser.advance().text.to_lowercase()
            } else {
                join(parser.dotted_name()?, ".")
            };
            let is_assigned = parser.eat("=");
            if is_assigned {
                parser.require_quoted_property(first)?;
            }
            let has_value = is_assigned || !matches!(parser.key(), "," | ")");
            let value = parser.peek().text.to_lowercase();
            if parser.peek().kind == TokenKind::Text && matches!(parser.ahead(1).key, "," | ")") {
                parser.advance();
            } else if has_value {
                parser.plain_expression()?;
            }
            Ok((key, value))
        })
    }

    /// No engine takes a bare word for a property's value, and Hive takes none for its name. A shell leaves such words
    /// behind where the property's double quotes stand within its own.
    fn require_quoted_property(&self, name: &Token<'_>) -> Parsed<()> {
        let is_bare =
            |token: &Token<'_>| token.kind == TokenKind::Word && self.bindings.display(token.text) == token.text;
        let value = self.peek();
        let is_constant = matches!(value.key, "true" | "false" | "null")
            || self.ahead(1).key == "("
            || self.ahead(1).kind == TokenKind::Text;
        let (part, bare) = if self.session.dialect == Dialect::Hive && is_bare(name) {
            ("name", name)
        } else if is_bare(value) && !is_constant {
            ("value", value)
        } else {
            return Ok(());
        };
        let help = "put it in single quotes; within a shell's double quotes, the shell takes further ones away";
        Err(ParseFinding::syntax(bare.span, format!("the {part} of this property is not in quotes"), help))
    }
}

/// Finds the format by a provider's short name or its class.
fn format_named(provider: &str) -> Format {
    match provider.to_lowercase().as_str() {
        name if ["iceberg", "delta", "paimon"].iter().any(|format| name.contains(format)) => Format::Lakehouse,
        "hive" => Format::Hive,
        "parquet" | "orc" | "csv" | "json" | "text" | "avro" => Format::Files,
        _ => Format::Unknown,
    }
}

/// Finds the provider by a short name or a class.
fn provider_named(name: &str) -> Provider {
    let name = name.to_lowercase();
    let known = [
        ("parquet", Provider::Parquet),
        ("orc", Provider::Orc),
        ("delta", Provider::Delta),
        ("textfile", Provider::Text),
    ];
    known.into_iter().find(|(word, _)| name.contains(word)).map_or(Provider::Other, |(_, provider)| provider)
}

pub fn apply_property(storage: &mut Storage, key: &str, value: &str) {
    let names_format = matches!(key, "table_type" | "provider" | "storage_handler" | "spark.sql.sources.provider");
    if key.starts_with("delta.")
        || key.starts_with("write.")
        || key == "format-version"
        || names_format && format_named(value) == Format::Lakehouse
    {
        storage.format = Format::Lakehouse;
    }
    if key.starts_with("delta.") {
        storage.provider = Provider::Delta;
    }
    match key {
        "serialization.null.format" | "nullvalue" => storage.has_null_text = true,
        "partitionoverwritemode" => storage.overwrite_mode = Some(OverwriteMode::named(value)),
        "dynamic-partition-overwrite" if value == "true" => storage.overwrite_mode = Some(OverwriteMode::Dynamic),
        "write.spark.accept-any-schema" | "mergeschema" | "write.merge-schema" => storage.evolves = value == "true",
        _ => {}
    }
}
