//! Finds the real cause where a statement fails to parse because it is not what it was taken for.

use super::ParseFinding;
use super::split::RawStatement;
use super::substitute::Bindings;

const MYSQL: [&str; 4] = ["engine=innodb", "engine=myisam", "auto_increment", "defaultcharset="];

/// Returns the same finding, with the real cause where the statement shows one.
pub fn explained(finding: ParseFinding, text: &str, statement: &RawStatement, bindings: &Bindings<'_>) -> ParseFinding {
    let (Some(first), Some(last)) = (statement.fragments.first(), statement.fragments.last()) else { return finding };
    let raw = &text[first.span.to(last.span).range()];
    let packed = raw.to_lowercase().replace(char::is_whitespace, "");
    let is_conflict = |line: &str| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ") || line == "=======";
    let help = if raw.lines().any(is_conflict) {
        "this is a merge conflict: keep one side, and remove the markers"
    } else if MYSQL.iter().any(|mark| packed.contains(mark)) {
        "this is MySQL, which the warehouse does not run: list the file under `exclude`"
    } else if statement.code(text).any(|code| bindings.has_unknown_hole(code)) {
        return ParseFinding::unknown_sql(
            finding.span,
            "part of this statement cannot be known before the script runs",
        );
    } else {
        return finding;
    };
    ParseFinding { help: help.into(), ..finding }
}
