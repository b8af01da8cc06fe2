//! Text in another tool's spelling of a variable. The engine leaves it as it is, and whoever typed it may not know.

use super::{ParseFinding, ParseFindingKind};
use crate::model::{DateName, Span};

pub const JINJA_HELP: &str = "set `templates: jinja` in sqldag.yml, or end the file's name in `.j2`";
const MACRO_HELP: &str =
    "write the data day as `${ds}` or `${ds_nodash}`, and define other values under `vars` in sqldag.yml";

/// What opens and closes each other tool's placeholder.
const BRACKETS: [(&str, &str); 11] = [
    ("<%=", "%>"),
    ("{%", "%}"),
    ("#{", "}"),
    ("$[", "]"),
    ("@{", "}"),
    ("${", "}"),
    ("$(", ")"),
    ("%(", ")s"),
    ("{", "}"),
    ("@", "@"),
    ("<", ">"),
];

#[derive(Clone, Copy)]
pub struct Placeholder<'a> {
    /// The placeholder with its brackets.
    whole: &'a str,
    inside: &'a str,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Jinja,
    Shell,
    /// Brackets that nothing but a scheduler uses.
    Macro,
    /// Brackets that data may hold too.
    Loose,
}

/// Where a string stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    /// The string is the value of a partition, or a path.
    Partition,
    /// The string is compared with something, or selected as it is.
    Value,
    /// The string follows LIKE, where `%` is a wildcard.
    Pattern,
    Argument,
}

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Returns whether it goes on from a name, as in `app_$1`. A price or a piece of JSON does not.
fn is_joined(text: &str, part: &str) -> bool {
    text.split_once(part).is_some_and(|(before, after)| before.ends_with(is_name_part) || after.starts_with('_'))
}

impl<'a> Placeholder<'a> {
    pub fn find(text: &'a str) -> Option<Self> {
        if !text.bytes().any(|byte| b"{$%@<".contains(&byte)) {
            return None;
        }
        let between = |open: &str, close: &str| {
            let start = text.find(open)?;
            let inside = text[start + open.len()..].split_once(close)?.0;
            Some((&text[start..start + open.len() + inside.len() + close.len()], inside))
        };
        if let Some((whole, inside)) = between("{{", "}}") {
            let is_data = inside.trim_start().starts_with('"') && inside.contains(':');
            return (!is_data).then_some(Self { whole, inside, form: Form::Jinja });
        }
        let bracketed = BRACKETS.iter().enumerate().find_map(|(index, (open, close))| {
            let (whole, inside) = between(open, close)?;
            let starts_as_name = inside.trim_start().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            let is_name = starts_as_name && inside.trim().chars().all(|c| is_name_part(c) || ".[]".contains(c));
            let form = if index < 5 { Form::Macro } else { Form::Loose };
            let fits = if form == Form::Macro {
                starts_as_name
            } else {
                is_name
                    || matches!(text, "{}" | "{0}")
                    || is_joined(text, whole) && matches!(whole, "{}" | "{0}" | "{1}")
            };
            (fits && (*open != "<" || whole == text)).then_some(Self { whole, inside, form })
        });
        let shell = text.match_indices('$').find_map(|(at, _)| {
            let inside = text[at + 1..].split(|c| !is_name_part(c)).next().filter(|name| !name.is_empty())?;
            let whole = &text[at..=at + inside.len()];
            let is_variable = !inside.starts_with(|c: char| c.is_ascii_digit())
                || inside.len() == 1 && (whole == text || is_joined(text, whole));
            is_variable.then_some(Self { whole, inside, form: Form::Shell })
        });
        let is_upper_name = |name: &str| name.len() > 1 && name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        let is_percent =
            text.split(|c| !is_name_part(c) && c != '%').flat_map(|word| word.split('_')).any(|word| word == "%s")
                || text.strip_prefix('%').and_then(|rest| rest.strip_suffix('%')).is_some_and(is_upper_name);
        bracketed.or(shell).or(is_percent.then_some(Self { whole: text, inside: "", form: Form::Loose }))
    }

    /// Returns a finding, which is an error only where nothing else can be meant: events are named `$pageview`, and
    /// templates get stored.
    pub fn finding(
        self,
        text: &str,
        position: Position,
        is_defined: impl Fn(&str) -> bool,
        span: Span,
    ) -> Option<ParseFinding> {
        let mut words = self.inside.split(|c| !is_name_part(c));
        let names_date = words.any(|word| word.len() > 1 && DateName::of(word).is_some());
        let is_certain = match self.form {
            Form::Jinja | Form::Macro => {
                position != Position::Argument || names_date || self.inside.contains("params.")
            }
            Form::Shell => {
                self.whole == text && (position == Position::Partition || names_date || is_defined(self.inside))
            }
            Form::Loose => false,
        };
        let kind = if is_certain { ParseFindingKind::UndefinedInString } else { ParseFindingKind::PossiblePlaceholder };
        let (message, help) = if is_certain { self.describe(is_defined(self.inside)) } else { self.describe_doubt() };
        let is_wildcard = position == Position::Pattern && self.inside.is_empty();
        (is_certain || position != Position::Argument && !is_wildcard)
            .then(|| ParseFinding::new(kind, span, message, help))
    }

    /// Returns the finding for a placeholder in a table's name, where it hides which table is meant.
    pub fn finding_in_name(self, span: Span) -> ParseFinding {
        let (message, help) = self.describe(false);
        ParseFinding::new(ParseFindingKind::UndefinedInCode, span, message, help)
    }

    fn describe_doubt(self) -> (String, String) {
        let help =
            "write a variable as `${name}`; if the text is meant, add `-- sqldag: {allow: [undefined-variable]}`";
        (format!("`{}` looks like a placeholder, and the engine would leave it as text", self.whole), help.into())
    }

    fn describe(self, is_defined: bool) -> (String, String) {
        let Self { whole, inside, form } = self;
        match form {
            Form::Jinja => (format!("`{whole}` is Jinja, and this script is not rendered"), JINJA_HELP.into()),
            Form::Shell => {
                let define = if is_defined { "" } else { ", and give it a value under `vars` in sqldag.yml" };
                (
                    format!("`{whole}` is a shell variable, and the engine would leave it as text"),
                    format!("write `${{{inside}}}`{define}"),
                )
            }
            Form::Macro | Form::Loose => (
                format!("`{whole}` is another scheduler's placeholder, and the engine would leave it as text"),
                MACRO_HELP.into(),
            ),
        }
    }
}
