//! The tables in the SQL of other engines, which `sqlparser` reads. Our own grammar knows only Spark and Hive.

use std::ops::ControlFlow;

use sqlparser::ast::{
    AssignmentTarget, CopySource, Expr, FromTable, FunctionArguments, Ident, InTarget, JoinOperator, ObjectName,
    ObjectType, Query, Select, SetExpr, Spanned, Statement, TableFactor, TableObject, TableWithJoins, Visit, Visitor,
};
use sqlparser::dialect::{
    ClickHouseDialect, Dialect, GenericDialect, HiveDialect, MsSqlDialect, MySqlDialect, OracleDialect,
    PostgreSqlDialect,
};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};

use super::Product;
use crate::script::guard::guarded;
use crate::script::text::{Text, is_hole, is_repeat, is_unknown};
use crate::script::words::is_among;
use crate::sql::{FolderRole, TableEffect};

/// Statements that start with one of these move no rows.
const WITHOUT_ROWS: &str = "analyze begin commit comment compute desc describe end exit explain flush grant invalidate \
    lock optimize quit refresh reset revoke rollback set show start unlock vacuum";
/// Functions that stand for a table, and take the path of its files.
const FILE_FUNCTIONS: &str = "hdfs hdfscluster s3 s3cluster files";
/// Functions that stand for a table elsewhere, and name it in a way that is not followed.
const REMOTE_FUNCTIONS: &str = "hive mysql postgresql jdbc odbc remote cluster iceberg deltalake hudi dblink";

pub enum TransferStep {
    /// The parts of a name, and what happens to that table.
    Table(Vec<Text>, TableEffect),
    Folder(FolderRole, Text),
    Enter {
        catalog: Option<Text>,
        name: Option<Text>,
    },
    /// A statement that may touch tables, and that could not be read.
    Unread(Text),
}

/// Returns what some statements do to tables. `sql` must hold no choice.
pub fn steps(sql: &Text, product: Product) -> Vec<TransferStep> {
    let sql: Text = sql.iter().filter(|character| !is_repeat(character.value)).copied().collect();
    let sql = with_client_commands_as_sql(&sql);
    let dialect: &dyn Dialect = match product {
        Product::MySql => &MySqlDialect {},
        Product::PostgreSql => &PostgreSqlDialect {},
        Product::Impala | Product::Hive => &HiveDialect {},
        Product::ClickHouse => &ClickHouseDialect {},
        Product::SqlServer => &MsSqlDialect {},
        Product::Oracle => &OracleDialect {},
        Product::Trino | Product::Other => &GenericDialect {},
    };
    // Each hole is spelled as one sign, so that a name's place in the parsed text is its place in ours.
    let spelled = sql.mapped(|value| {
        if is_unknown(value) {
            'x'
        } else if is_hole(value) {
            '1'
        } else {
            value
        }
    });
    let line_starts = sql.iter().enumerate().filter(|(_, it)| it.value == '\n').map(|(at, _)| at + 1);
    let source = Source { text: &sql, line_starts: std::iter::once(0).chain(line_starts).collect(), dialect };
    let read = || {
        let mut tokens = Tokenizer::new(dialect, &spelled.to_string()).tokenize_with_location().ok()?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        let statements = tokens.split(|token| token.token == Token::SemiColon).filter(|tokens| !tokens.is_empty());
        Some(statements.flat_map(|tokens| source.statement(tokens)).collect())
    };
    guarded(read).ok().flatten().unwrap_or_else(|| vec![TransferStep::Unread(sql.clone())])
}

/// psql's `\copy` is a COPY that ends with its line. Its other commands touch no table, but for `\i`.
fn with_client_commands_as_sql(sql: &Text) -> Text {
    let line = |line: &Text| match line.trim_start(char::is_whitespace).after("\\") {
        Some(command) if command.to_string().to_lowercase().starts_with(['c', 'i']) => command.and(";"),
        Some(_) => Text::default(),
        None => line.clone(),
    };
    Text::joined(&sql.lines().iter().map(line).collect::<Vec<_>>(), &Text::from("\n"))
}

struct Source<'a> {
    text: &'a Text,
    line_starts: Vec<usize>,
    dialect: &'a dyn Dialect,
}

fn word(token: &TokenWithSpan) -> String {
    if let Token::Word(word) = &token.token { word.value.to_lowercase() } else { String::new() }
}

impl Source<'_> {
    fn statement(&self, tokens: &[TokenWithSpan]) -> Vec<TransferStep> {
        let words: Vec<String> = tokens.iter().take(3).map(word).collect();
        let steps = match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["switch", ..] => self.entering_catalog(&tokens[1..]),
            ["set" | "use", "catalog", _] => self.entering_catalog(&tokens[2..]),
            ["use" | "c" | "connect", ..] => self.name_at(&tokens[1..]).map(|mut parts| {
                let name = parts.pop();
                vec![TransferStep::Enter { catalog: parts.pop(), name }]
            }),
            ["refresh", "materialized", "view"] => {
                let skipped = 3 + usize::from(tokens.get(3).is_some_and(|token| word(token) == "concurrently"));
                self.name_at(&tokens[skipped..]).map(|name| vec![TransferStep::Table(name, TableEffect::Overwrite)])
            }
            [first, ..] if is_among(first, WITHOUT_ROWS) => Some(Vec::new()),
            ["call" | "exec" | "execute" | "do", ..] => None,
            _ => self.parsed(tokens).or_else(|| self.loading(tokens)),
        };
        let whole = Span::new(tokens[0].span.start, tokens[tokens.len() - 1].span.end);
        steps.unwrap_or_else(|| vec![TransferStep::Unread(self.at(whole))])
    }

    fn entering_catalog(&self, tokens: &[TokenWithSpan]) -> Option<Vec<TransferStep>> {
        Some(vec![TransferStep::Enter { catalog: self.name_at(tokens)?.pop(), name: None }])
    }

    fn parsed(&self, tokens: &[TokenWithSpan]) -> Option<Vec<TransferStep>> {
        // What the engine's own dialect lacks, such as Doris's additions to MySQL, the generic one often has.
        let statement = [self.dialect, &GenericDialect {}].into_iter().find_map(|dialect| {
            let mut parser = Parser::new(dialect).with_tokens_with_locations(tokens.to_vec());
            parser.parse_statement().ok().filter(|_| parser.peek_token().token == Token::EOF)
        })?;
        let mut tables =
            Tables { source: self, queries: Vec::new(), arrays: Vec::new(), reads: Vec::new(), writes: Vec::new() };
        statement.visit(&mut tables).continue_value()?;
        Some(tables.reads.into_iter().chain(tables.writes).collect())
    }

    /// Each engine has its own words between the target of a load and its query, if it has one.
    fn loading(&self, tokens: &[TokenWithSpan]) -> Option<Vec<TransferStep>> {
        let position = |words: &str| tokens.iter().position(|token| is_among(&word(token), words));
        let first = word(&tokens[0]);
        let before = match first.as_str() {
            "copy" | "truncate" => 0,
            "insert" | "upsert" | "replace" | "load" => position("into overwrite")?,
            "create" | "alter" if position("table")? < 4 => {
                position("exists").filter(|at| *at < 7).or(position("table"))?
            }
            _ => return None,
        };
        let before = before + usize::from(tokens.get(before + 1).is_some_and(|token| word(token) == "table"));
        let target = self.name_at(&tokens[before + 1..])?;
        let query = position("select");
        if first == "alter"
            && query.is_none()
            && let Some(at) = position("from to with").filter(|at| *at > before)
        {
            // ClickHouse and MySQL move partitions between two tables in this way.
            let after = &tokens[at + 1 + usize::from(tokens.get(at + 1).is_some_and(|token| word(token) == "table"))..];
            let effect = if word(&tokens[at]) == "from" { TableEffect::Read } else { TableEffect::Change };
            if position("partition rename").is_some() && position("column").is_none() {
                return Some(vec![
                    TransferStep::Table(self.name_at(after)?, effect),
                    TransferStep::Table(target, TableEffect::Change),
                ]);
            }
        }
        let effect = match first.as_str() {
            "copy" if position("to").is_some() => TableEffect::Read,
            "create" if query.is_none() => return Some(Vec::new()),
            "alter" | "truncate" => TableEffect::Delete,
            _ if position("overwrite").is_some() => TableEffect::Overwrite,
            _ => TableEffect::Append,
        };
        let opens_query =
            |at: &usize| word(&tokens[*at]) == "with" && tokens.get(at + 2).is_some_and(|it| word(it) == "as");
        let mut steps = match query {
            Some(query) => self.parsed(&tokens[(0..query).find(opens_query).unwrap_or(query)..])?,
            None => tokens.iter().filter_map(|token| self.path(token)).collect(),
        };
        steps.push(TransferStep::Table(target, effect));
        Some(steps)
    }

    fn path(&self, token: &TokenWithSpan) -> Option<TransferStep> {
        let (Token::SingleQuotedString(text) | Token::DoubleQuotedString(text)) = &token.token else { return None };
        text.contains("://").then(|| TransferStep::Folder(FolderRole::Read, self.unquoted(token.span)))
    }

    fn name_at(&self, tokens: &[TokenWithSpan]) -> Option<Vec<Text>> {
        let mut parser = Parser::new(&GenericDialect {}).with_tokens_with_locations(tokens.to_vec());
        self.parts(&parser.parse_object_name(false).ok()?)
    }

    fn parts(&self, name: &ObjectName) -> Option<Vec<Text>> {
        name.0.iter().map(|part| Some(self.unquoted(part.as_ident()?.span))).collect()
    }

    fn unquoted(&self, span: Span) -> Text {
        self.at(span).trim(|character| "`\"'[]".contains(character))
    }

    fn at(&self, span: Span) -> Text {
        let offset = |place: Location| {
            let start = self.line_starts.get((place.line as usize).saturating_sub(1)).copied().unwrap_or(0);
            (start + place.column as usize).saturating_sub(1)
        };
        self.text.get(offset(span.start)..offset(span.end)).unwrap_or_default().into()
    }
}

/// Gathers the tables of one statement. It breaks off at one that it cannot name.
struct Tables<'a> {
    source: &'a Source<'a>,
    /// For each query around the visited node, the names of its CTEs and where each definition ends.
    queries: Vec<Vec<(String, Location)>>,
    /// Where the arrays of ClickHouse's ARRAY JOIN stand, which the parser takes for tables.
    arrays: Vec<Span>,
    reads: Vec<TransferStep>,
    writes: Vec<TransferStep>,
}

impl Tables<'_> {
    fn write(&mut self, name: &ObjectName, effect: TableEffect) -> ControlFlow<()> {
        let Some(parts) = self.source.parts(name) else { return ControlFlow::Break(()) };
        self.writes.push(TransferStep::Table(parts, effect));
        ControlFlow::Continue(())
    }

    fn write_factor(&mut self, factor: &TableFactor, effect: TableEffect) -> ControlFlow<()> {
        let TableFactor::Table { name, .. } = factor else { return ControlFlow::Break(()) };
        self.write(name, effect)
    }

    /// MySQL may change several of the tables that it joins, and names them by their aliases. With no names, it is the
    /// first.
    fn write_named(&mut self, tables: &[TableWithJoins], names: &[&Ident], effect: TableEffect) -> ControlFlow<()> {
        let joined = tables
            .iter()
            .flat_map(|table| [&table.relation].into_iter().chain(table.joins.iter().map(|it| &it.relation)));
        let is_named = |factor: &&TableFactor| {
            let TableFactor::Table { name, alias, .. } = factor else { return false };
            let own = alias.as_ref().map(|alias| &alias.name).or(name.0.last().and_then(|part| part.as_ident()));
            own.is_some_and(|own| names.iter().any(|name| name.value.eq_ignore_ascii_case(&own.value)))
        };
        let mut targets: Vec<&TableFactor> = joined.clone().filter(is_named).collect();
        if targets.is_empty() {
            targets.extend(joined.take(1));
        }
        for factor in targets {
            self.write_factor(factor, effect)?;
        }
        ControlFlow::Continue(())
    }

    /// Returns the name of a table that an expression or a function's arguments give, as `'db.t'` or `db.t`.
    fn name_in(&self, span: Span) -> Vec<Text> {
        self.source.unquoted(span).split_by(&Text::from("."))
    }

    fn names_cte(&self, name: &ObjectName) -> bool {
        let Some(ident) = name.0[0].as_ident().filter(|_| name.0.len() == 1) else { return false };
        let names =
            |(name, end): &(String, Location)| ident.value.eq_ignore_ascii_case(name) && *end <= ident.span.start;
        self.queries.iter().flatten().any(names)
    }

    fn is_written(&self, parts: &[Text]) -> bool {
        let is_same = |a: &[Text]| a == parts && a[0].location() == parts[0].location();
        self.writes.iter().any(
            |step| matches!(step, TransferStep::Table(written, TableEffect::Change | TableEffect::Delete) if is_same(written)),
        )
    }
}

impl Visitor for Tables<'_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let mut names = Vec::new();
        for (with, cte) in query.with.iter().flat_map(|with| with.cte_tables.iter().map(move |cte| (with, cte))) {
            // Within its own definition the name still means the table, unless the CTE is recursive.
            let known_from =
                if with.recursive { cte.alias.name.span.start } else { cte.closing_paren_token.0.span.start };
            names.push((cte.alias.name.value.clone(), known_from));
        }
        self.queries.push(names);
        if let SetExpr::Table(table) = &*query.body {
            let parts = [&table.schema_name, &table.table_name].into_iter().flatten();
            let name = parts.map(|part| self.source.unquoted(part.span)).collect();
            self.reads.push(TransferStep::Table(name, TableEffect::Read));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.queries.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        use JoinOperator::{ArrayJoin, InnerArrayJoin, LeftArrayJoin};
        let joins = select.from.iter().flat_map(|table| &table.joins);
        let arrays = joins.filter(|join| matches!(join.join_operator, ArrayJoin | InnerArrayJoin | LeftArrayJoin));
        self.arrays.extend(arrays.map(|join| join.relation.span()));
        for target in select.into.iter().filter(|into| !into.temporary).flat_map(|into| &into.targets) {
            let name = self.name_in(target.span());
            if !name[0].has('@') {
                self.writes.push(TransferStep::Table(name, TableEffect::Overwrite));
            }
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        match expression {
            // ClickHouse takes a table after IN.
            Expr::In { target: InTarget::Table { name, args: None }, .. } if !self.names_cte(name) => {
                let parts = self.source.parts(name).filter(|parts| !parts.iter().any(Text::has_unknown));
                self.reads.extend(parts.map(|parts| TransferStep::Table(parts, TableEffect::Read)));
            }
            Expr::In { expr, target: InTarget::List(list), .. }
                if let [name @ Expr::CompoundIdentifier(_)] = &list[..]
                    && !self.source.at(Span::new(expr.span().end, name.span().start)).has('(') =>
            {
                self.reads.push(TransferStep::Table(self.name_in(name.span()), TableEffect::Read));
            }
            Expr::Function(function) if function.name.to_string().starts_with("dictGet") => {
                let FunctionArguments::List(list) = &function.args else { return ControlFlow::Break(()) };
                let names = list.args.iter().take(1).map(|first| self.name_in(first.span()));
                self.reads.extend(names.map(|name| TransferStep::Table(name, TableEffect::Read)).collect::<Vec<_>>());
            }
            // A function of the team's own schema is how PostgreSQL calls a procedure.
            Expr::Function(function) if function.name.0.len() > 1 => {
                self.reads.push(TransferStep::Unread(self.source.at(function.name.span())));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        let TableFactor::Table { name, args, .. } = factor else { return ControlFlow::Continue(()) };
        let Some(parts) = self.source.parts(name) else { return ControlFlow::Break(()) };
        if let Some(arguments) = args {
            let function = name.to_string().to_lowercase();
            let spans = arguments.args.iter().map(Spanned::span);
            // After the address, these take a database and a table, as one argument or as two.
            if is_among(&function, "mysql postgresql remote cluster") && arguments.args.len() > 1 {
                let name = spans.clone().skip(1).take(2).flat_map(|span| self.name_in(span)).take(2).collect();
                self.reads.push(TransferStep::Table(name, TableEffect::Read));
                return ControlFlow::Continue(());
            }
            let mut paths = spans
                .flat_map(|span| self.source.at(span).split_by(&Text::from("=\"")))
                .map(|it| it.trim(|c| "'\" ".contains(c)));
            match paths.find(|path| path.to_string().contains("://")).filter(|_| is_among(&function, FILE_FUNCTIONS)) {
                Some(path) => self.reads.push(TransferStep::Folder(FolderRole::Read, path)),
                None if is_among(&function, FILE_FUNCTIONS) || is_among(&function, REMOTE_FUNCTIONS) => {
                    self.reads.push(TransferStep::Unread(parts[0].clone()));
                }
                None => {}
            }
            return ControlFlow::Continue(());
        }
        if !self.names_cte(name) && !self.is_written(&parts) && !self.arrays.contains(&factor.span()) {
            self.reads.push(TransferStep::Table(parts, TableEffect::Read));
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        match statement {
            Statement::Insert(insert) => {
                let TableObject::TableName(name) = &insert.table else { return ControlFlow::Break(()) };
                self.write(name, if insert.overwrite { TableEffect::Overwrite } else { TableEffect::Append })
            }
            Statement::Update(update) => {
                let columns = update.assignments.iter().flat_map(|assignment| match &assignment.target {
                    AssignmentTarget::ColumnName(column) => std::slice::from_ref(column),
                    AssignmentTarget::Tuple(columns) => columns,
                });
                let names: Vec<&Ident> =
                    columns.filter_map(|column| column.0.iter().rev().nth(1)?.as_ident()).collect();
                self.write_named(std::slice::from_ref(&update.table), &names, TableEffect::Change)
            }
            Statement::Merge(merge) => self.write_factor(&merge.table, TableEffect::Change),
            Statement::Delete(delete) => {
                let (FromTable::WithFromKeyword(tables) | FromTable::WithoutKeyword(tables)) = &delete.from;
                let names: Vec<&Ident> = delete.tables.iter().filter_map(|name| name.0.last()?.as_ident()).collect();
                self.write_named(tables, &names, TableEffect::Delete)
            }
            Statement::CreateTable(create) if create.query.is_some() => {
                self.write(&create.name, TableEffect::Overwrite)
            }
            Statement::CreateView(view) => self.write(&view.name, TableEffect::Overwrite),
            Statement::Truncate(truncate) => {
                truncate.table_names.iter().try_for_each(|table| self.write(&table.name, TableEffect::Truncate))
            }
            Statement::Drop { object_type: ObjectType::Table | ObjectType::View, names, .. } => {
                names.iter().try_for_each(|name| self.write(name, TableEffect::Drop))
            }
            Statement::RenameTable(renames) => {
                renames.iter().try_for_each(|rename| self.write(&rename.new_name, TableEffect::Overwrite))
            }
            Statement::Copy { source: CopySource::Table { table_name, .. }, to, .. } => {
                self.write(table_name, if *to { TableEffect::Read } else { TableEffect::Append })
            }
            Statement::Query(_)
            | Statement::Copy { .. }
            | Statement::CreateTable(_)
            | Statement::CreateIndex(_)
            | Statement::CreateSchema { .. }
            | Statement::CreateDatabase { .. }
            | Statement::CreateSequence { .. }
            | Statement::Drop { .. } => ControlFlow::Continue(()),
            // Any other may move rows, as an ALTER TABLE does in words that differ with each engine.
            _ => ControlFlow::Break(()),
        }
    }
}
