//! Users' text as text, in each kind of markup.

fn on_one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A code span, in which GitLab runs no quick action and notifies nobody.
pub fn markdown_code(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", on_one_line(text))
}

/// Prose in which no sign starts a link, a tag or an emphasis.
pub fn markdown_text(text: &str) -> String {
    let escaped = |it: char| if "\\`*_[]<>#&|~!".contains(it) { format!("\\{it}") } else { it.to_string() };
    on_one_line(text).chars().map(escaped).collect()
}

/// A block of code that nothing in its text can close.
pub fn markdown_block(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n")
}

pub fn slack(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Returns a code span for Slack. A backtick is replaced, since Slack cannot escape one.
pub fn slack_code(text: &str) -> String {
    format!("`{}`", slack(&on_one_line(text)).replace('`', "'"))
}

pub fn xml(text: &str) -> String {
    slack(text)
        .replace('"', "&quot;")
        .replace(|c: char| c.is_control() && c != '\n' || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

pub fn mermaid(text: &str) -> String {
    let character =
        |c: char| if c.is_alphanumeric() || " ._-".contains(c) { c.to_string() } else { format!("#{};", c as u32) };
    format!("\"{}\"", text.chars().map(character).collect::<String>())
}

pub fn dot(text: &str) -> String {
    format!("\"{}\"", on_one_line(text).replace('\\', "\\\\").replace('"', "\\\""))
}

/// Guards a cell that starts like a formula, which a spreadsheet would run.
pub fn csv_cell(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.to_owned() }
}

/// Cuts a text to at most `bytes`, at the end of a line if there is one.
pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let kept = &text[..text.floor_char_boundary(bytes - "\n…".len())];
    format!("{}\n…", kept.rsplit_once('\n').map_or(kept, |(lines, _)| lines))
}

pub fn percent(chance: f64) -> String {
    format!("{:.0}%", chance * 100.0)
}
