//! Data types and column definitions.

use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Type, Version};
use crate::sql::plan::{ColumnDefinition, ColumnOptions};
use crate::sql::token::{Token, TokenKind};

impl<'a> Parser<'a, '_> {
    pub fn data_type(&mut self) -> Parsed<Type> {
        let word = self.key();
        let start = self.peek().span;
        if !self.at_type() {
            return Err(self.expected("a type such as STRING or BIGINT"));
        }
        self.advance();
        if word == "interval" {
            if self.interval_unit().is_some() && self.eat("to") {
                self.interval_unit().ok_or_else(|| self.expected("a unit of time"))?;
            }
            return Ok(Type::Interval);
        }
        if let Some(ty) = simple_type(word) {
            let sizes = if self.key() == "(" { self.parenthesised_list(Self::number)? } else { Vec::new() };
            self.eat_any(&["precision", "with local time zone", "without time zone", "with time zone"]);
            if self.after("collate", Self::dotted_name)?.is_some() {
                self.needs_spark(Version(4, 0), "COLLATE", start);
            }
            match word {
                "variant" => self.needs_spark(Version(4, 0), "VARIANT", start),
                "time" | "geometry" | "geography" => self.needs_spark(Version(4, 1), &word.to_uppercase(), start),
                _ => {}
            }
            let size = |index: usize, default: u8| sizes.get(index).map_or(Some(default), |size| size.parse().ok());
            return Ok(match ty {
                Type::Decimal(_) => Type::Decimal(size(0, 10).zip(size(1, 0))),
                Type::String(_) => Type::String(sizes.first().and_then(|length| length.parse().ok())),
                other => other,
            });
        }
        if word == "uniontype" {
            self.only_in(Dialect::Hive, "UNIONTYPE", start);
        }
        let mut parts = Vec::new();
        if !self.eat_any(&["<>", "< >"]) {
            self.expect("<")?;
            let part = |parser: &mut Self| {
                if word == "struct" { parser.struct_field() } else { Ok((Name::default(), parser.data_type()?)) }
            };
            parts = self.nested(|parser| parser.list(part))?;
            self.expect(">")?;
        }
        Ok(match (word, &parts[..]) {
            ("array", [(_, element)]) => Type::array(element.clone()),
            ("map", [(_, key), (_, value)]) => Type::map(key.clone(), value.clone()),
            ("struct", _) => Type::of_fields(parts),
            _ => Type::Unknown,
        })
    }

    pub fn at_type(&self) -> bool {
        simple_type(self.key()).is_some() || matches!(self.key(), "array" | "map" | "struct" | "uniontype" | "interval")
    }

    pub fn number(&mut self) -> Parsed<&'a str> {
        if self.peek().kind != TokenKind::Number {
            return Err(self.expected("a number"));
        }
        Ok(self.advance().text)
    }

    fn struct_field(&mut self) -> Parsed<(Name, Type)> {
        let name = self.name()?;
        self.eat(":");
        let ty = self.data_type()?;
        self.column_options().map(|_| (name, ty))
    }

    /// Reads `name [type] [options]`.
    pub fn column_definition(&mut self) -> Parsed<ColumnDefinition> {
        let span = self.peek().span;
        let name = self.name()?;
        let has_type = !matches!(self.key(), "," | ")" | "comment");
        let (ty, type_spelling) = if has_type { self.column_type()? } else { Default::default() };
        Ok(ColumnDefinition { name, span, ty, type_spelling, options: self.column_options()? })
    }

    /// Passes over a list in parentheses if a program gives any of its columns as text that is not known. Such text may
    /// be any number of columns, so nothing is known of the table's.
    pub fn skip_columns_with_unknown_text(&mut self) -> Parsed<bool> {
        let rest = self.peek().span.to(self.tokens.last().map_or(self.peek().span, |last| last.span));
        if self.key() != "(" || !self.bindings.has_unknown_hole(&self.text[rest.range()]) {
            return Ok(false);
        }
        let start = self.at;
        self.skip_parenthesised()?;
        let starts_a_column = |pair: &[Token<'_>]| {
            matches!(pair[0].key, "(" | ",")
                && self.bindings.has_unknown_hole(&self.text[pair[1].span.range()])
                && pair[1].kind != TokenKind::Text
        };
        let has_unknown = self.tokens[start..self.at].windows(2).any(starts_a_column);
        if !has_unknown {
            self.at = start;
        }
        Ok(has_unknown)
    }

    /// The type and its spelling. A program may give it as text that is not known.
    pub fn column_type(&mut self) -> Parsed<(Type, Name)> {
        let first = self.at;
        let ty = if self.at_unknown_text() {
            self.advance();
            Type::Unknown
        } else {
            self.data_type()?
        };
        Ok((ty, self.spelling_since(first)))
    }

    /// Reads `(name type …, …)`, and passes over table constraints.
    pub fn column_definitions(&mut self) -> Parsed<Vec<ColumnDefinition>> {
        let mut key = Vec::new();
        let columns = self.parenthesised_list(|parser| {
            if parser.at_table_constraint() {
                key.extend(parser.table_constraint()?);
                return Ok(None);
            }
            parser.column_definition().map(Some)
        })?;
        let mut columns: Vec<ColumnDefinition> = columns.into_iter().flatten().collect();
        for column in &mut columns {
            column.options.is_in_key |= key.contains(&column.name);
        }
        Ok(columns)
    }

    pub fn column_options(&mut self) -> Parsed<ColumnOptions> {
        let mut options = ColumnOptions::default();
        loop {
            options.is_optional |= matches!(self.key(), "default" | "generated");
            options.is_not_null |= self.sees("not null");
            options.is_in_key |= self.sees("primary key");
            if self.eat("comment") {
                options.comment = Some(self.comment_text()?);
            } else if self.eat("default") {
                let first = self.at;
                self.plain_expression()?;
                options.default = Some(self.spelling_since(first).as_str().into());
            } else if self.eat_any(&["generated always as", "generated by default as"]) {
                if !self.eat("identity") {
                    self.plain_expression()?;
                } else if self.key() == "(" {
                    self.skip_parenthesised()?;
                }
            } else if self.eat("constraint") {
                self.name()?;
            } else if self.eat_any(&["not null", "null", "primary key", "unique"]) || self.check_or_reference()? {
                self.constraint_state();
            } else {
                return Ok(options);
            }
        }
    }

    pub fn at_table_constraint(&self) -> bool {
        let named =
            self.key() == "constraint" && matches!(self.ahead(2).key, "primary" | "foreign" | "unique" | "check");
        named || ["primary key", "foreign key", "unique (", "check ("].iter().any(|phrase| self.sees(phrase))
    }

    /// Returns the columns of a primary key.
    pub fn table_constraint(&mut self) -> Parsed<Vec<Name>> {
        self.after("constraint", Self::name)?;
        let key = self.after("primary key", |parser| parser.parenthesised_list(Self::name))?.unwrap_or_default();
        if self.eat_any(&["foreign key", "unique"]) {
            self.parenthesised_list(Self::name)?;
        }
        self.check_or_reference()?;
        self.constraint_state();
        Ok(key)
    }

    fn check_or_reference(&mut self) -> Parsed<bool> {
        if self.eat("references") {
            self.raw_name()?;
            if self.key() == "(" {
                self.parenthesised_list(Self::name)?;
            }
            return Ok(true);
        }
        Ok(self.after("check", Self::plain_expression)?.is_some())
    }

    fn constraint_state(&mut self) {
        while self.eat_any(&[
            "enable",
            "disable",
            "novalidate",
            "validate",
            "rely",
            "norely",
            "enforced",
            "not enforced",
        ]) {}
    }
}

fn simple_type(word: &str) -> Option<Type> {
    Some(match word {
        "string" | "varchar" | "char" | "character" => Type::STRING,
        "int" | "integer" => Type::Int,
        "bigint" | "long" => Type::BigInt,
        "smallint" | "short" => Type::SmallInt,
        "tinyint" | "byte" => Type::TinyInt,
        "float" | "real" => Type::Float,
        "double" => Type::Double,
        "decimal" | "dec" | "numeric" => Type::Decimal(None),
        "boolean" => Type::Boolean,
        "binary" => Type::Binary,
        "date" => Type::Date,
        "timestamp" | "timestamp_ntz" | "timestamp_ltz" | "timestamplocaltz" | "datetime" => Type::Timestamp,
        "void" => Type::Null,
        "time" | "variant" | "geometry" | "geography" => Type::Unknown,
        _ => return None,
    })
}
