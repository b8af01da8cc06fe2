//! Function calls and their windows.

use super::literal::time_unit;
use super::{Parsed, Parser};
use crate::model::{Name, Span, join};
use crate::sql::ParseFinding;
use crate::sql::plan::{Expr, ExprKind, Operation, Rel, Window};

impl Parser<'_, '_> {
    /// Reads on from the `(` after a function's name.
    pub fn call(&mut self, path: &[Name], start: Span) -> Parsed<Expr> {
        let name = if let [name] = path { *name } else { Name::from(&join(path, ".")) };
        if self.query_in_parentheses(self.at) && (self.ahead(1).key != "(" || name == "exists") {
            if !matches!(name.as_str(), "exists" | "array" | "table" | "any" | "some" | "all") {
                let help = "put the query in parentheses of its own, or add the keyword that is missing before it";
                return Err(ParseFinding::syntax(self.since(start), format!("`{name}` cannot take a query"), help));
            }
            let query = self.subquery()?;
            return Ok(self.applied(
                if name == "exists" { Operation::Exists } else { Operation::call(&name) },
                [query],
                start,
            ));
        }
        if matches!(name.as_str(), "cast" | "try_cast") {
            let cast = self.parenthesised(|parser| parser.cast(name == "try_cast"))?;
            return Ok(Expr { span: self.since(start), ..cast });
        }
        if name == "identifier" {
            let path: Vec<Name> =
                self.identifier_clause()?.split('.').map(|part| Name::from(&self.bindings.display(part))).collect();
            return if self.key() == "(" {
                self.nested(|parser| parser.call(&path, start))
            } else {
                Ok(Expr { kind: ExprKind::Column(path.into()), span: self.since(start) })
            };
        }
        let mut ignores_nulls = false;
        let (operation, arguments) = self.parenthesised(|parser| parser.arguments(name, &mut ignores_nulls))?;
        let mut call = self.applied(operation, arguments, start);
        if self.eat("within group") {
            let keys = self.parenthesised(|parser| parser.expect("order by").and_then(|()| parser.sort_keys()))?;
            call = self.applied(Operation::WithinGroup, [call].into_iter().chain(keys).collect::<Vec<_>>(), start);
        }
        if self.sees("filter ( where") {
            self.advance();
            let condition = self.parenthesised(|parser| parser.expect("where").and_then(|()| parser.expression()))?;
            call = self.applied(Operation::Filtered, [call, condition], start);
        }
        if self.null_treatment() || ignores_nulls {
            call = self.applied(Operation::IgnoreNulls, [call], start);
        }
        if self.key() == "over" && !matches!(self.ahead(1).key, "," | "from") {
            self.advance();
            call = Expr { kind: ExprKind::Over(Box::new((call, self.window()?))), span: self.since(start) };
        }
        Ok(call)
    }

    fn cast(&mut self, is_try: bool) -> Parsed<Expr> {
        let start = self.peek().span;
        let mut value = self.expression()?;
        self.expect("as")?;
        let to = self.data_type()?;
        let first = self.at;
        if self.after("format", Self::text_literal)?.is_some() {
            value = self.applied(Operation::Modified(self.words_since(first)), [value], start);
        }
        Ok(self.applied(Operation::Cast { to, is_try }, [value], start))
    }

    /// Returns whether `IGNORE NULLS` comes next.
    fn null_treatment(&mut self) -> bool {
        !self.eat("respect nulls") && self.eat("ignore nulls")
    }

    /// Forms with keywords, such as `trim(LEADING 'x' FROM a)`, become the plain call that they stand for.
    fn arguments(&mut self, mut name: Name, ignores_nulls: &mut bool) -> Parsed<(Operation, Vec<Expr>)> {
        let function = name.as_str();
        let second = self.ahead(1).key;
        let mut arguments = Vec::new();
        let mut aliases = Vec::new();
        let mut is_distinct = false;
        let takes_unit = matches!(
            function,
            "timestampadd" | "timestampdiff" | "timediff" | "dateadd" | "date_add" | "datediff" | "date_diff"
        );
        if function == "extract" && second == "from"
            || takes_unit && second == "," && time_unit(self.key()).is_some() && self.argument_count() == 3
        {
            let unit = self.advance();
            arguments.push(Expr::text(if unit.key.is_empty() { unit.text } else { unit.key }, unit.span));
            self.advance();
            if takes_unit {
                name = Name::from(if function.ends_with("add") { "timestampadd" } else { "timestampdiff" });
            }
        } else if function == "trim" && !matches!(second, ")" | "," | ".") {
            name = Name::from(match self.key() {
                "leading" => "ltrim",
                "trailing" => "rtrim",
                _ => "trim",
            });
            self.eat_any(&["both", "leading", "trailing"]);
            self.eat("from");
        } else if !matches!(second, ")" | "," | ".") && !self.eat("all") {
            is_distinct = self.eat("distinct");
        }
        let separators: &[&str] = match function {
            "substring" | "substr" | "trim" | "overlay" => &[",", "from", "for", "placing"],
            "position" => &[",", "in"],
            "floor" => &[",", "to"],
            _ => &[","],
        };
        let mut goes_on = self.key() != ")" || self.token(self.at - 1).key != "(";
        while goes_on {
            if function == "floor"
                && self.token(self.at - 1).key == "to"
                && let Some(unit) = self.interval_unit()
            {
                name = Name::from(&format!("floor_{unit}"));
                break;
            }
            arguments.push(if function == "position" { self.nested(Self::value)? } else { self.argument()? });
            if matches!(function, "struct" | "named_struct") {
                aliases.push(self.after("as", Self::name)?);
            }
            *ignores_nulls |= self.null_treatment();
            goes_on = self.eat_any(separators);
        }
        Ok((
            if function == "struct" { Operation::Row(aliases.into()) } else { Operation::Call { name, is_distinct } },
            arguments,
        ))
    }

    fn argument(&mut self) -> Parsed<Expr> {
        let first = self.peek();
        let table = if self.ahead(1).key == "=>" {
            self.at += 2;
            let value = self.nested(Self::argument)?;
            return Ok(self.applied(Operation::Named(first.name), [value], first.span));
        } else if first.key == "table" && self.ahead(1).is_name() {
            self.query()?
        } else if self.sees("table (") && !self.query_in_parentheses(self.at + 1) {
            self.advance();
            Rel::named(self.parenthesised(Self::table)?)
        } else {
            return self.expression();
        };
        let query = Expr { kind: ExprKind::Subquery(Box::new(table)), span: self.since(first.span) };
        Ok(self.applied(Operation::call("table"), [query], first.span))
    }

    /// How many arguments the call has whose first argument comes next.
    fn argument_count(&self) -> usize {
        let mut at = self.at;
        let mut count = 1;
        while at < self.closers[self.at - 1] {
            count += usize::from(self.token(at).key == ",");
            at = if self.token(at).key == "(" { self.closers[at] } else { at } + 1;
        }
        count
    }

    pub fn window(&mut self) -> Parsed<Window> {
        let mut window = Window::default();
        if self.key() != "(" {
            return Ok(Window { base: Some(self.name()?), ..window });
        }
        self.parenthesised(|parser| {
            if parser.peek().is_name()
                && matches!(parser.ahead(1).key, ")" | "order" | "sort" | "partition" | "rows" | "range")
            {
                window.base = Some(parser.name()?);
            }
            if parser.eat_any(&["partition by", "distribute by", "cluster by"]) {
                window.partition_by = parser.list(Self::expression)?;
            }
            if parser.eat_any(&["order by", "sort by"]) {
                window.order_by = parser.sort_keys()?;
            }
            let first = parser.at;
            if parser.eat_any(&["rows", "range"]) {
                if parser.eat("between") {
                    parser.frame_bound()?;
                    parser.expect("and")?;
                }
                parser.frame_bound()?;
                window.frame = Some(parser.words_since(first));
            }
            Ok(())
        })?;
        Ok(window)
    }

    fn frame_bound(&mut self) -> Parsed<()> {
        if self.eat("current row") {
            return Ok(());
        }
        if !self.eat("unbounded") {
            self.plain_expression()?;
            self.interval_unit();
        }
        self.expect_any(&["preceding", "following"])
    }

    pub fn sort_keys(&mut self) -> Parsed<Vec<Expr>> {
        self.list(|parser| {
            let start = parser.peek().span;
            let key = parser.expression()?;
            let descending = !parser.eat("asc") && parser.eat("desc");
            let nulls_first =
                if parser.eat("nulls last") { Some(false) } else { parser.eat("nulls first").then_some(true) };
            Ok(if descending || nulls_first.is_some() {
                parser.applied(Operation::Sorted { descending, nulls_first }, [key], start)
            } else {
                key
            })
        })
    }
}
