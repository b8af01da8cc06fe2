//! A script's SQL with its variables filled in, so that each name stands in the text just as the engine will read it.
//! That makes it possible to put another name in its place.

use crate::bind::bound::Bound;
use crate::bind::{self, Catalog};
use crate::model::{SourceFile, Span, join};
use crate::sql::plan::{Plan, TableRef};
use crate::sql::{self, Context, Unit};

pub struct Concrete {
    pub unit: Unit,
    pub plan: Plan,
    pub bound: Bound,
    /// Each name in the text that stands for a table or a permanent view, in order.
    references: Vec<TableRef>,
}

impl Concrete {
    /// Fills in the variables. A date variable that `context` has no text for stays in the SQL as `${name}`.
    pub fn of(file: &SourceFile, context: &Context, catalog: &Catalog) -> Self {
        let statements = sql::render(&file.text, context).into_iter().map(|statement| format!("{statement}\n;\n"));
        Self::of_text(&file.path, join(statements, ""), context, catalog)
    }

    /// Binds SQL whose variables have been filled in already.
    pub fn of_text(path: &str, text: String, context: &Context, catalog: &Catalog) -> Self {
        let unit = Unit::new(SourceFile::new(path, text), Context { assembly: None, ..context.clone() });
        let plan = unit.parse();
        let bound = bind::bind(&plan, &unit, &|table| catalog.entry(table));
        let references = bound.table_references().into_iter().cloned().collect();
        Self { unit, plan, bound, references }
    }

    pub fn text(&self, span: Span) -> &str {
        &self.unit.file.text[span.range()]
    }

    /// The names of tables and permanent views within a span.
    pub fn references(&self, span: Span) -> impl Iterator<Item = &TableRef> {
        let first = self.references.partition_point(|table| table.span.start < span.start);
        self.references[first..].iter().take_while(move |table| table.span.end <= span.end)
    }

    /// The text of a span with each name in full, so that it means the same whatever database is current.
    pub fn qualified(&self, span: Span) -> String {
        let mut text = String::new();
        let mut done = span.start;
        for table in self.references(span).filter(|table| !table.temporary) {
            text += self.text(Span { start: done, end: table.span.start });
            text += &sql::table_in_sql(table.name);
            done = table.span.end;
        }
        text + self.text(Span { start: done, end: span.end })
    }
}
