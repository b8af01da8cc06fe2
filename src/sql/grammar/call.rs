//! Function calls and their windows.

use super::expression::time_unit;
use super::{Parsed, Parser};
use crate::model::{Name, Span};
use crate::sql::plan::{ColumnRef, Expr, Problem, Window};

impl Parser<'_, '_> {
    pub fn call(&mut self, path: &[Name], start: Span) -> Parsed<Expr> {
        // A function in a database is the user's own, whatever its name.
        let name = if let [name] = path { name.as_str() } else { "user function" };
        if self.query_in_parentheses(self.at) && self.ahead(1).key != "("
            || name == "exists" && self.query_in_parentheses(self.at)
        {
            if !matches!(name, "exists" | "array" | "table" | "any" | "some" | "all") {
                return Err(Problem::syntax(
                    self.since(start),
                    format!("`{name}` cannot take a query"),
                    "put the query in its own parentheses, or add the keyword that is missing before it",
                ));
            }
            return Ok(Expr::call(name, [self.subquery()?]));
        }
        if matches!(name, "cast" | "try_cast") {
            return self.parenthesised(|parser| {
                let value = parser.expression()?;
                parser.expect("as")?;
                let to = parser.data_type()?;
                let to = parser.after("format", Self::text_literal)?.map_or(to, |_| "formatted");
                Ok(Expr::call(&format!("cast {to}"), [value]))
            });
        }
        // Unlike `count(*)`, it looks at every column.
        let name = if name == "count" && self.sees("( distinct *") { "count distinct" } else { name };
        let mut arguments = self.parenthesised(|parser| parser.arguments(name))?;
        if let ("identifier", [Expr::Text(column)]) = (name, &arguments[..]) {
            let path = column.replace('`', "").to_lowercase().split('.').map(Name::from).collect();
            return Ok(Expr::Column(ColumnRef { path, span: self.since(start) }));
        }
        if self.eat("within group") {
            arguments.extend(self.parenthesised(|parser| parser.expect("order by").and_then(|()| parser.sort_keys()))?);
        }
        if self.sees("filter ( where") {
            self.advance();
            arguments.push(self.parenthesised(|parser| parser.expect("where").and_then(|()| parser.expression()))?);
        }
        self.eat_any(&["ignore nulls", "respect nulls"]);
        let function = Expr::call(name, arguments);
        if self.key() == "over" && !matches!(self.ahead(1).key, "," | "from") {
            self.advance();
            return Ok(Expr::Window(Box::new(self.window(function)?)));
        }
        Ok(function)
    }

    fn arguments(&mut self, function: &str) -> Parsed<Vec<Expr>> {
        let mut arguments = Vec::new();
        if self.key() == ")" {
            return Ok(arguments);
        }
        let second = self.ahead(1).key;
        let takes_unit = matches!(
            function,
            "timestampadd" | "timestampdiff" | "timediff" | "dateadd" | "date_add" | "datediff" | "date_diff"
        );
        if function == "extract" && second == "from"
            || takes_unit && second == "," && time_unit(self.key()).is_some() && self.argument_count() == 3
        {
            let unit = self.advance();
            arguments.push(Expr::Text(if unit.key.is_empty() { unit.text } else { unit.key }.into()));
            self.advance();
        } else if function == "trim"
            && !matches!(second, ")" | "," | ".")
            && (self.eat_any(&["both", "leading", "trailing"]) | self.eat("from"))
        {
            arguments.push(Expr::Constant);
        } else if !matches!(second, ")" | "," | ".") && self.eat_any(&["distinct", "all"]) {
            // Both only change how an aggregate counts.
        }
        let separators: &[&str] = match function {
            "substring" | "substr" | "trim" | "overlay" => &[",", "from", "for", "placing"],
            "position" => &[",", "in"],
            "floor" => &[",", "to"],
            _ => &[","],
        };
        loop {
            if self.ahead(1).key == "=>" {
                self.at += 2;
            }
            let after_to = function == "floor" && self.token(self.at - 1).key == "to" && self.interval_unit().is_some();
            arguments.push(match () {
                () if after_to => Expr::Constant,
                () if function == "position" => self.nested(Self::value)?,
                () if self.key() == "table" && self.ahead(1).is_name() => Expr::Subquery(Box::new(self.query()?)),
                () if self.sees("table (") && !self.query_in_parentheses(self.at + 1) => {
                    self.advance();
                    let typed = self.parenthesised(Self::typed_name)?;
                    Expr::Subquery(Box::new(self.relation_named(&typed)?))
                }
                () => self.expression()?,
            });
            if matches!(function, "struct" | "named_struct") {
                self.after("as", Self::name)?;
            }
            self.eat_any(&["ignore nulls", "respect nulls"]);
            if !self.eat_any(separators) {
                return Ok(arguments);
            }
        }
    }

    /// How many arguments the call has whose first argument comes next.
    fn argument_count(&self) -> usize {
        let (mut at, mut count) = (self.at, 1);
        while at < self.closers[self.at - 1] {
            count += usize::from(self.token(at).key == ",");
            at = if self.token(at).key == "(" { self.closers[at] } else { at } + 1;
        }
        count
    }

    pub fn window(&mut self, function: Expr) -> Parsed<Window> {
        let mut window = Window { function, partition_by: Vec::new(), order_by: Vec::new(), named: self.key() != "(" };
        if window.named {
            self.name()?;
            return Ok(window);
        }
        self.parenthesised(|parser| {
            if parser.peek().is_name()
                && matches!(parser.ahead(1).key, ")" | "order" | "sort" | "partition" | "rows" | "range")
            {
                window.named = true;
                parser.name()?;
            }
            if parser.eat_any(&["partition by", "distribute by", "cluster by"]) {
                window.partition_by = parser.list(Self::expression)?;
            }
            if parser.eat_any(&["order by", "sort by"]) {
                window.order_by = parser.sort_keys()?;
            }
            if parser.eat_any(&["rows", "range"]) {
                if parser.eat("between") {
                    parser.frame_bound()?;
                    parser.expect("and")?;
                }
                parser.frame_bound()?;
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
            let key = parser.expression()?;
            parser.eat_any(&["asc", "desc"]);
            parser.eat_any(&["nulls first", "nulls last"]);
            Ok(key)
        })
    }
}
