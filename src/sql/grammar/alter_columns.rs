//! The forms of ALTER TABLE that add, change and drop columns.

use super::{Dialect, Parsed, Parser};
use crate::sql::plan::{Alteration, ColumnChange, ColumnDefinition, ColumnPosition};
use crate::sql::token::TokenKind;

impl Parser<'_, '_> {
    /// Reads changes of columns. Returns `None` if what comes next is not about columns.
    pub fn column_alterations(&mut self) -> Parsed<Option<Vec<Alteration>>> {
        let alterations = if self.eat_any(&["add columns", "add column"]) {
            self.added_columns()?
        } else if self.eat("replace columns") {
            vec![Alteration::Replace(self.column_definitions()?)]
        } else if self.eat("rename column") {
            vec![self.renamed_column()?]
        } else if self.eat_any(&["drop columns", "drop column"]) {
            self.dropped_columns()?
        } else if self.eat_any(&["change column", "alter column", "change", "alter"]) {
            self.list(Self::changed_column)?
        } else {
            return Ok(None);
        };
        let start = self.peek().span;
        if self.eat_any(&["cascade", "restrict"]) {
            self.only_in(Dialect::Hive, "CASCADE or RESTRICT after a change of columns", start);
        }
        Ok(Some(alterations))
    }

    fn added_columns(&mut self) -> Parsed<Vec<Alteration>> {
        if self.skip_columns_with_unknown_text()? {
            return Ok(vec![Alteration::Unknown]);
        }
        self.list_in_optional_parentheses(|parser| {
            let span = parser.peek().span;
            let path = parser.dotted_name()?;
            let (ty, type_spelling) = parser.column_type()?;
            let column = ColumnDefinition { name: path[0], span, ty, type_spelling, options: parser.column_options()? };
            let position = parser.column_position()?;
            Ok(if path.len() > 1 { Alteration::ChangeField(path[0]) } else { Alteration::Add(column, position) })
        })
    }

    fn renamed_column(&mut self) -> Parsed<Alteration> {
        let path = self.dotted_name()?;
        self.expect("to")?;
        let new_name = Some(self.name()?);
        Ok(match path[..] {
            [column] => Alteration::Change(ColumnChange { column, new_name, ..ColumnChange::default() }),
            _ => Alteration::ChangeField(path[0]),
        })
    }

    fn dropped_columns(&mut self) -> Parsed<Vec<Alteration>> {
        let if_exists = self.eat("if exists");
        self.list_in_optional_parentheses(|parser| {
            let path = parser.dotted_name()?;
            Ok(if path.len() > 1 {
                Alteration::ChangeField(path[0])
            } else {
                Alteration::Drop { column: path[0], if_exists }
            })
        })
    }

    /// Hive writes `old new TYPE`, and Spark also `name TYPE type`. Either may be followed by a comment and a position.
    fn changed_column(&mut self) -> Parsed<Alteration> {
        if self.at_unknown_text() {
            return self.skip_rest().map(|()| Alteration::Unknown);
        }
        let path = self.dotted_name()?;
        let mut change = ColumnChange { column: path[0], ..ColumnChange::default() };
        let is_action = match self.key() {
            "type" => self.session.dialect == Dialect::Spark && self.peek().name != change.column,
            "comment" => self.ahead(1).kind == TokenKind::Text,
            "first" => !self.ahead(1).is_name(),
            "after" | "set" | "drop" | "sync" => true,
            _ => false,
        };
        if !is_action {
            change.new_name = Some(self.name()?).filter(|name| *name != change.column);
        }
        if !is_action || self.eat("type") {
            change.ty = Some(self.column_type()?);
        }
        if matches!(self.key(), "set" | "drop" | "sync") {
            // A default or NOT NULL, which no INSERT's columns depend on.
            return self.skip_rest().map(|()| Alteration::Other);
        }
        change.comment = self.column_options()?.comment;
        change.position = self.column_position()?;
        Ok(if path.len() > 1 { Alteration::ChangeField(path[0]) } else { Alteration::Change(change) })
    }

    fn column_position(&mut self) -> Parsed<Option<ColumnPosition>> {
        if self.eat("first") {
            return Ok(Some(ColumnPosition::First));
        }
        Ok(self.after("after", Self::name)?.map(ColumnPosition::After))
    }

    fn list_in_optional_parentheses<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if self.key() == "(" { self.parenthesised_list(item) } else { self.list(item) }
    }
}
