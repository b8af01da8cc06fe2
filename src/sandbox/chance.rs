//! The columns whose values depend on chance, or on the clock.

use crate::bind::bound::{Action, Bound, ColumnId, Definition, Expr, ExprKind, Rel, RelId, Rows};
use crate::model::{HashMap, HashSet, Name, TableName};

const RANDOM: [&str; 9] = [
    "rand",
    "randn",
    "random",
    "uuid",
    "shuffle",
    "monotonically_increasing_id",
    "spark_partition_id",
    "input_file_name",
    "randstr",
];
const CLOCK: [&str; 5] = ["now", "current_timestamp", "localtimestamp", "current_date", "curdate"];

/// What depends on one kind of call, among a world's tables so far.
pub struct Dependents {
    is_such_a_call: fn(&Expr) -> bool,
    pub columns: HashSet<(TableName, Name)>,
    /// The tables whose rows such a call decides.
    pub rows: HashSet<TableName>,
}

fn is_random(expr: &Expr) -> bool {
    expr.function().is_some_and(|name| RANDOM.contains(&name))
}

fn reads_the_clock(expr: &Expr) -> bool {
    expr.function().is_some_and(|name| CLOCK.contains(&name) || name == "unix_timestamp" && expr.operands().is_empty())
}

impl Dependents {
    pub fn of_chance() -> Self {
        Self { is_such_a_call: is_random, columns: HashSet::default(), rows: HashSet::default() }
    }

    pub fn of_the_clock() -> Self {
        Self { is_such_a_call: reads_the_clock, ..Self::of_chance() }
    }

    /// Follows a script that has run. Its readers come later, and inherit from it.
    pub fn take_in(&mut self, bound: &Bound) {
        let mut known = HashMap::default();
        for action in bound.statements.iter().flatten() {
            let (rel, columns) = match action {
                Action::Insert(insert) => (Some(insert.rows.rel), &insert.rows.columns),
                Action::Create { rows: Some(Rows { rel, columns }), .. }
                | Action::Move { rows: Rows { rel, columns }, .. } => (Some(*rel), columns),
                Action::Change(change) => (change.source, &change.assignments),
                _ => continue,
            };
            let Some(table) = action.target() else { continue };
            for (name, column) in columns {
                if self.varies(bound, *column, &mut known) {
                    self.columns.extend(name.map(|name| (table.name, name)));
                }
            }
            if rel.is_some_and(|rel| self.picks_rows(bound, rel)) {
                self.rows.insert(table.name);
            }
        }
    }

    /// Returns whether a column's value depends on such a call. No filter on the way to it counts.
    fn varies(&self, bound: &Bound, column: ColumnId, known: &mut HashMap<ColumnId, bool>) -> bool {
        if let Some(varies) = known.get(&column) {
            return *varies;
        }
        let mut columns: Vec<ColumnId> = Vec::new();
        let mut exprs: Vec<&Expr> = Vec::new();
        let mut varies = false;
        match &bound[column].definition {
            Definition::Stored { scan, name, behind } => {
                columns.extend(behind.iter().flatten());
                if let Rel::Scan(scan) = &bound[*scan].rel
                    && let Some(name) = name
                {
                    varies = self.columns.contains(&(scan.table.name, *name));
                }
            }
            Definition::Computed { expr, .. } | Definition::Generated { call: expr, .. } => exprs.push(expr),
            Definition::Listed { cells } => exprs.extend(cells.iter()),
            Definition::Used { of, .. } | Definition::Optional { of, .. } | Definition::Presumed(of) => {
                columns.push(*of);
            }
            Definition::Likeliest { column, .. } => columns.push(*column),
            Definition::Merged { branches: all, .. }
            | Definition::OneOf(all)
            | Definition::Pivoted { values: all, .. } => {
                columns.extend(all);
            }
            _ => {}
        }
        while let Some(expr) = exprs.pop() {
            varies |= (self.is_such_a_call)(expr);
            columns.extend(expr.as_column());
            if let ExprKind::Subquery { columns: inner, .. } = &expr.kind {
                columns.extend(inner);
            }
            exprs.extend(expr.operands());
        }
        varies = varies || columns.into_iter().any(|inner| self.varies(bound, inner, known));
        known.insert(column, varies);
        varies
    }

    fn picks_rows(&self, bound: &Bound, rel: RelId) -> bool {
        let mut open = vec![rel];
        let mut seen = HashSet::default();
        while let Some(rel) = open.pop() {
            let picks = match &bound[rel].rel {
                Rel::Scan(scan) => self.rows.contains(&scan.table.name),
                Rel::Select(select) => {
                    let sorts = select.order_by.iter().filter(|_| !select.limit.is_empty());
                    select.filter.iter().chain(sorts).any(|expr| expr.any(&self.is_such_a_call))
                }
                _ => false,
            };
            if picks {
                return true;
            }
            open.extend(bound.inputs(rel).into_iter().filter(|input| seen.insert(*input)));
        }
        false
    }
}
