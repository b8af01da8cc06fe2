//! sed's commands `s`, `d` and `p`, and the regular expressions that it shares with grep.

use regex_lite::Regex;

use super::Run;
use crate::script::holes::Holes;
use crate::script::text::{Char, Text};
use crate::script::words::{is_option, operands, options};

struct Command {
    address: Address,
    action: Action,
}

enum Address {
    All,
    Lines(usize, usize),
    Last,
    Matching(Regex),
}

enum Action {
    Substitute { regex: Regex, replacement: Text, most: usize },
    Delete,
    Print,
}

pub fn sed(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let mut scripts = options(run.words, &["-e"]);
    let mut files = operands(run.words, "-e");
    if scripts.is_empty() && !files.is_empty() {
        scripts.push(files.remove(0));
    }
    let flags: Vec<String> =
        run.words.iter().filter(|word| is_option(word) && !scripts.contains(word)).map(Text::to_string).collect();
    if !flags
        .iter()
        .all(|flag| ["-e", "-E", "-r", "-n"].contains(&flag.as_str()) || flag == "-i" || flag.starts_with("-i."))
    {
        return None;
    }
    let has_flag = |wanted: &str| flags.iter().any(|flag| flag.starts_with(wanted));
    let commands = commands(&Text::joined(&scripts, &Text::from("\n")), has_flag("-E") || has_flag("-r"))?;
    let edit = |holes: &Holes, text: &Text| edited(holes, text, &commands, has_flag("-n"));
    if !has_flag("-i") {
        return Some(run.filter(&files, edit));
    }
    for path in &files {
        let text = run.filter(std::slice::from_ref(path), edit);
        let folder = run.shell.folder();
        run.shell.reader.write_file(path, &folder, text);
    }
    Some(Text::default())
}

fn commands(script: &Text, is_extended: bool) -> Option<Vec<Command>> {
    let mut commands = Vec::new();
    let mut rest = &script[..];
    let regex = |source: Text| Regex::new(&posix_regex(&source.known()?, is_extended)?).ok();
    loop {
        take_while(&mut rest, |character| character.is_whitespace() || character == ';');
        let Some(first) = rest.first().map(|first| first.value) else { return Some(commands) };
        let address = match first {
            '/' => {
                rest = &rest[1..];
                Address::Matching(regex(delimited(&mut rest, '/')?)?)
            }
            '$' => rest.split_off_first().map(|_| Address::Last)?,
            '0'..='9' => {
                let range = take_while(&mut rest, |character| character.is_ascii_digit() || ",$".contains(character));
                let (from, to) = range.split_once(',').unwrap_or((&range, &range));
                Address::Lines(from.parse().ok()?, if to == "$" { usize::MAX } else { to.parse().ok()? })
            }
            _ => Address::All,
        };
        let action = match rest.split_off_first()?.value {
            'd' => Action::Delete,
            'p' => Action::Print,
            's' => {
                let delimiter = rest.split_off_first()?.value;
                let pattern = delimited(&mut rest, delimiter)?;
                let replacement = delimited(&mut rest, delimiter)?;
                let flags = take_while(&mut rest, char::is_alphanumeric);
                // POSIX takes the longest of several alternatives, and this library the first.
                let regex = regex(pattern).filter(|regex| !regex.as_str().replace("\\|", "").contains('|'))?;
                let most = match flags.as_str() {
                    "" => 1,
                    "g" => usize::MAX,
                    _ => return None,
                };
                Action::Substitute { regex, replacement, most }
            }
            _ => return None,
        };
        commands.push(Command { address, action });
    }
}

fn take_while(rest: &mut &[Char], is_taken: impl Fn(char) -> bool) -> String {
    let taken: String = rest.iter().map(|character| character.value).take_while(|value| is_taken(*value)).collect();
    *rest = &rest[taken.chars().count()..];
    taken
}

/// The text up to the next delimiter that has no backslash before it.
fn delimited(rest: &mut &[Char], delimiter: char) -> Option<Text> {
    let mut text = Vec::new();
    loop {
        match *rest.split_off_first()? {
            end if end.value == delimiter => return Some(text.into_iter().collect()),
            backslash if backslash.value == '\\' => {
                let next = *rest.split_off_first()?;
                text.extend(
                    (next.value != delimiter || delimiter == '.').then_some(backslash).into_iter().chain([next]),
                );
            }
            plain => text.push(plain),
        }
    }
}

fn edited(holes: &Holes, text: &Text, commands: &[Command], is_quiet: bool) -> Option<Text> {
    // An unknown value within SQL stays unknown. Lines can be counted or picked only if all are known.
    let only_substitutes =
        commands.iter().all(|it| matches!((&it.address, &it.action), (Address::All, Action::Substitute { .. })));
    if !only_substitutes && text.has_unknown() {
        return None;
    }
    let lines = text.lines();
    let mut printed = Vec::new();
    'lines: for (index, mut line) in lines.iter().cloned().enumerate() {
        for Command { address, action } in commands {
            let applies = match address {
                Address::All => true,
                Address::Lines(from, to) => (*from..=*to.max(from)).contains(&(index + 1)),
                Address::Last => index + 1 == lines.len(),
                Address::Matching(regex) => holes.matches(&line, regex)?,
            };
            match action {
                _ if !applies => {}
                Action::Delete => continue 'lines,
                Action::Print => printed.push(line.clone()),
                Action::Substitute { regex, replacement, most } => {
                    let was_unknown = line.has_unknown();
                    line = line.with_matches_replaced(&holes.for_regex(&line, regex)?, regex, *most, |groups| {
                        filled(replacement, groups)
                    })?;
                    if was_unknown && !line.has_unknown() {
                        return None;
                    }
                }
            }
        }
        if !is_quiet {
            printed.push(line);
        }
    }
    let ends_in_line_break = text.last().is_some_and(|last| last.value == '\n') && !printed.is_empty();
    Some(Text::joined(&printed, &Text::from("\n")).and(if ends_in_line_break { "\n" } else { "" }))
}

/// A replacement with `&` and `\1` filled in.
fn filled(replacement: &Text, groups: &[Option<Text>]) -> Option<Text> {
    let mut text = Text::default();
    let mut characters = replacement.iter();
    while let Some(character) = characters.next() {
        match character.value {
            '&' => text.push(groups[0].as_ref()?),
            '\\' => match *characters.next()? {
                next if let Some(number) = next.value.to_digit(10) => {
                    text.push(&groups.get(number as usize)?.clone().unwrap_or_default());
                }
                next if next.value == 'n' => text.push(&[Char { value: '\n', ..next }]),
                next if next.value == 't' => text.push(&[Char { value: '\t', ..next }]),
                next if next.value.is_ascii_alphabetic() => return None,
                next => text.push(&[next]),
            },
            _ => text.push(&[*character]),
        }
    }
    Some(text)
}

/// A basic or an extended POSIX expression in the spelling of our library. Returns `None` for what that lacks.
pub fn posix_regex(pattern: &str, is_extended: bool) -> Option<String> {
    let mut regex = String::new();
    let mut rest = pattern;
    while let Some(first) = rest.chars().next() {
        let is_escaped = first == '\\';
        let sign = if is_escaped { rest.chars().nth(1)? } else { first };
        rest = &rest[usize::from(is_escaped) + sign.len_utf8()..];
        let is_at_start =
            regex.is_empty() || regex.ends_with(['(', '|']) && !regex.ends_with("\\(") && !regex.ends_with("\\|");
        let is_at_end = rest.is_empty() || rest.starts_with("\\)") || rest.starts_with("\\|");
        match (sign, is_escaped) {
            ('(' | ')' | '{' | '}' | '+' | '?' | '|', _) if is_escaped != is_extended => regex.push(sign),
            ('.', false) => regex.push('.'),
            ('*', false) if !is_at_start && regex != "^" => regex.push('*'),
            ('^', false) if is_at_start || is_extended => regex.push('^'),
            ('$', false) if is_at_end || is_extended => regex.push('$'),
            ('[', false) => {
                let (class, after) = bracket_expression(rest)?;
                regex += &class;
                rest = after;
            }
            ('s' | 'S' | 'n' | 't' | 'r', true) => regex.extend(['\\', sign]),
            (_, true) if sign.is_alphanumeric() || "<>".contains(sign) => return None,
            _ => regex += &regex_lite::escape(&sign.to_string()),
        }
    }
    Some(regex)
}

/// Reads on from a `[`, and returns the class and what follows it.
fn bracket_expression(text: &str) -> Option<(String, &str)> {
    let (mut class, mut rest) = text.strip_prefix('^').map_or(("[".to_owned(), text), |rest| ("[^".to_owned(), rest));
    let start = class.len();
    loop {
        let length = if rest.starts_with("[:") { rest.find(":]")? + 2 } else { rest.chars().next()?.len_utf8() };
        let (member, after) = rest.split_at(length);
        match member {
            "]" if class.len() > start => return Some((class + "]", after)),
            "\\" if after.starts_with(['t', 'n', 'r']) => class += member,
            "]" | "[" | "\\" | "&" | "~" => class += &format!("\\{member}"),
            _ => class += member,
        }
        rest = after;
    }
}
