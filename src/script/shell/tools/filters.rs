//! Tools that change or pick the lines of their input.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::printing::{EscapedQuotes, unescaped};
use super::sed::posix_regex;
use super::{Run, as_lines};
use crate::script::holes::Holes;
use crate::script::text::{Char, DIGITS, Text, UNSET, is_hole};
use crate::script::words::{is_option, operands, option};

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))").expect("it is constant"));

impl Run<'_, '_, '_> {
    /// Works as `filter` does, for a tool that needs to know where each line ends.
    fn filter_lines(&mut self, files: &[Text], change: impl Fn(&Holes, Vec<Text>) -> Option<Vec<Text>>) -> Text {
        self.filter(files, |holes, text| Some(as_lines(change(holes, (!text.has_unknown()).then(|| text.lines())?)?)))
    }

    /// Returns whether each of its options starts with one of these.
    fn has_only(&self, options: &[&str]) -> Option<()> {
        let is_known = |word: &Text| options.iter().any(|option| word.after(option).is_some());
        self.words.iter().all(|word| !is_option(word) || is_known(word)).then_some(())
    }
}

pub fn tr(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let words = run.known_words()?;
    let (old, new) = match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["-d", old] => (characters_of_set(old)?, Vec::new()),
        [old, new] if old.len() == 1 || !old.starts_with('-') => {
            (characters_of_set(old)?, characters_of_set(new).filter(|new| !new.is_empty())?)
        }
        _ => return None,
    };
    let input = run.input(&[]);
    let holes = &mut run.shell.reader.holes;
    let has_numbers = holes.may_hold(&input, &|character| character == DIGITS || holes.get(character).is_some());
    if has_numbers && old.iter().any(char::is_ascii_digit) {
        return None;
    }
    let changes_words = new.iter().any(char::is_ascii_whitespace);
    Some(holes.translated(&input, &|character| match old.iter().rposition(|old| *old == character) {
        Some(at) => new.get(at).or(new.last()).copied(),
        None if changes_words && crate::script::text::is_unknown(character) => Some(crate::script::text::UNKNOWN),
        None => Some(character),
    }))
}

/// What a set of `tr` stands for, in order. It takes bytes, so only ASCII is followed.
fn characters_of_set(set: &str) -> Option<Vec<char>> {
    let classes = [
        ("[:lower:]", "a-z"),
        ("[:upper:]", "A-Z"),
        ("[:digit:]", "0-9"),
        ("[:space:]", "\t\n\x0b\x0c\r "),
        ("[:blank:]", "\t "),
    ];
    let set = classes.iter().fold(set.to_owned(), |set, (class, members)| set.replace(class, members));
    let set = unescaped(&Text::from(&*set), EscapedQuotes::Kept)
        .known()
        .filter(|set| set.is_ascii() && !set.contains("[:") && !set.contains('*'))?;
    let mut characters = Vec::new();
    let mut rest = set.as_bytes();
    while !rest.is_empty() {
        let (first, last, length) =
            if let [first, b'-', last, ..] = rest { (*first, *last, 3) } else { (rest[0], rest[0], 1) };
        (first <= last).then(|| characters.extend((first..=last).map(char::from)))?;
        rest = &rest[length..];
    }
    Some(characters)
}

pub fn cut(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    run.has_only(&["-c", "-b", "-d", "-f"])?;
    let characters = option(run.words, &["-c", "-b"]);
    let fields = option(run.words, &["-f"]);
    let separator = option(run.words, &["-d"]).unwrap_or(Text::from("\t"));
    separator.known().filter(|separator| separator.len() == 1 && !separator.contains(char::is_numeric))?;
    let range = |item: &str| -> Option<Range<usize>> {
        let (from, to) = item.split_once('-').unwrap_or((item, item));
        let number = |text: &str, otherwise: usize| if text.is_empty() { Some(otherwise) } else { text.parse().ok() };
        Some(number(from, 1)?.checked_sub(1)?..number(to, usize::MAX)?)
    };
    let ranges: Vec<Range<usize>> =
        characters.clone().or(fields)?.known()?.split(',').map(range).collect::<Option<_>>()?;
    let is_wanted = |at: usize| ranges.iter().any(|range| range.contains(&at));
    let of_line = |holes: &Holes, line: &Text| {
        if characters.is_some() {
            let is_countable =
                holes.has_fixed_width(line) && line.iter().all(|it| it.value.is_ascii() || is_hole(it.value));
            return is_countable
                .then(|| line.iter().enumerate().filter(|(at, _)| is_wanted(*at)).map(|(_, it)| *it).collect());
        }
        let fields = line.split_by(&separator);
        let wanted = fields.iter().enumerate().filter(|(at, _)| is_wanted(*at) || fields.len() == 1);
        Some(Text::joined(&wanted.map(|(_, field)| field.clone()).collect::<Vec<_>>(), &separator))
    };
    Some(run.filter_lines(&operands(run.words, "-c -b -d -f"), |holes, lines| {
        lines.iter().map(|line| of_line(holes, line)).collect()
    }))
}

/// Models `awk` for `{print $1}` and its like.
pub fn awk(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    run.has_only(&["-F"])?;
    let operands = operands(run.words, "-F");
    let (program, files) = operands.split_first()?;
    let program = program.known()?.replace([' ', ';'], "");
    let fields: Vec<String> = program
        .strip_prefix("{print")?
        .strip_suffix('}')?
        .split(',')
        .map(|field| Some(field.strip_prefix('$')?.to_owned()))
        .collect::<Option<_>>()?;
    let separator = option(run.words, &["-F"])
        .map(|separator| unescaped(&separator, EscapedQuotes::Kept))
        .filter(|separator| !separator.is(" "));
    if !separator.iter().all(|separator| separator.len() == 1 && !separator[0].value.is_alphanumeric()) {
        return None;
    }
    let of_line = |line: &Text| {
        let parts = separator.as_ref().map_or(line.words(), |separator| line.split_by(separator));
        let part = |field: &String| match if field == "NF" { parts.len() } else { field.parse().ok()? } {
            0 => Some(line.clone()),
            number => Some(parts.get(number - 1).cloned().unwrap_or_default()),
        };
        Some(Text::joined(&fields.iter().map(part).collect::<Option<Vec<_>>>()?, &Text::from(" ")))
    };
    Some(run.filter_lines(files, |_, lines| lines.iter().map(of_line).collect()))
}

/// The syntax of a pattern, where no option chooses one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RegexSyntax {
    Extended,
    Basic,
}

pub fn grep(run: &mut Run<'_, '_, '_>, syntax: RegexSyntax) -> Option<Text> {
    let flags: String =
        run.words.iter().filter(|word| is_option(word)).map(|word| word.to_string()[1..].to_owned()).collect();
    if !flags.chars().all(|flag| "vEFiqxc".contains(flag)) {
        return None;
    }
    let operands = operands(run.words, "");
    let (pattern, files) = operands.split_first().filter(|(_, files)| files.len() <= 1)?;
    let pattern = if flags.contains('F') {
        regex_lite::escape(&pattern.known()?)
    } else {
        posix_regex(&pattern.known()?, syntax == RegexSyntax::Extended || flags.contains('E'))?
    };
    let pattern = if flags.contains('x') { format!("^(?:{pattern})$") } else { pattern };
    let regex = Regex::new(&if flags.contains('i') { format!("(?i){pattern}") } else { pattern }).ok()?;
    let output = run.filter(files, |holes, text| {
        let mut kept = Vec::new();
        for line in text.lines() {
            // Where comments are taken out of SQL, a line with an unknown value in it is still a line of SQL.
            let is_sql = flags.contains('v')
                && regex.as_str().starts_with('^')
                && line.first().is_some_and(|first| !is_hole(first.value));
            let matches =
                if is_sql { regex.is_match(&holes.for_regex(&line, &regex)?) } else { holes.matches(&line, &regex)? };
            if matches != flags.contains('v') {
                kept.push(line);
            }
        }
        Some(as_lines(kept))
    });
    let holes = &mut run.shell.reader.holes;
    let has_found = holes.is_empty(&output).negated();
    let count = |text: &Text| {
        if text.has_unknown() {
            Text::hole(crate::script::text::WORD, 0)
        } else {
            Text::from(&*text.lines().len().to_string())
        }
    };
    let output = if flags.contains('c') { holes.map(&output, &mut |_, text| count(text)).and("\n") } else { output };
    run.shell.set_status(has_found);
    Some(if flags.contains('q') { Text::default() } else { output })
}

/// The end of the input whose lines are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputEnd {
    Head,
    Tail,
}

/// Models `head` and `tail`.
pub fn end_of_input(run: &mut Run<'_, '_, '_>, end: InputEnd) -> Option<Text> {
    let short = run.words.iter().filter_map(|word| word.after("-")).find(|count| count.number().is_some());
    let raw = option(run.words, &["-n"]).or(short.clone()).map_or(Some("10".into()), |count| count.known())?;
    if short.is_none() {
        run.has_only(&["-n"])?;
    }
    let count = raw.parse::<usize>().ok()?;
    let files = operands(run.words, "-n");
    if files.len() > 1 {
        return None;
    }
    let output = run.filter_lines(&files, |_, lines| {
        let start = if raw.starts_with('+') { count.saturating_sub(1) } else { lines.len().saturating_sub(count) };
        Some(if end == InputEnd::Head {
            lines.into_iter().take(count).collect()
        } else {
            lines.into_iter().skip(start).collect()
        })
    });
    if files.is_empty() && end == InputEnd::Head {
        // Nobody can tell how much of its input the tool has used up.
        run.shell.leave_unread(0, Text::unknown(run.location));
    }
    Some(output)
}

pub fn sort(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let flags: String =
        run.words.iter().filter(|word| is_option(word)).map(|word| word.to_string()[1..].to_owned()).collect();
    if !flags.chars().all(|flag| "run".contains(flag)) {
        return None;
    }
    Some(run.filter_lines(&operands(run.words, ""), |_, mut lines| {
        if !lines.iter().all(|line| if flags.contains('n') { line.number().is_some() } else { line.known().is_some() })
        {
            return None;
        }
        lines.sort_by_key(|line| (line.number().filter(|_| flags.contains('n')), line.to_string()));
        // Most locales pass over case and punctuation, so the order is known only where that changes nothing.
        let letters = |line: &Text| line.to_string().to_lowercase().replace(|it: char| !it.is_ascii_alphanumeric(), "");
        if !(flags.contains('n') || lines.is_sorted_by(|a, b| a == b || letters(a) < letters(b))) {
            return None;
        }
        if flags.contains('u') {
            lines.dedup();
        }
        if flags.contains('r') {
            lines.reverse();
        }
        Some(lines)
    }))
}

/// Models `paste`, as far as it joins all lines into one.
pub fn paste(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let words = run.known_words()?.concat();
    let separator = words.strip_prefix("-s")?.trim_start_matches('-').strip_prefix('d')?;
    let separator = Text::from(separator.strip_suffix('-').filter(|rest| !rest.is_empty()).unwrap_or(separator));
    (separator.len() == 1).then(|| run.filter_lines(&[], |_, lines| Some(vec![Text::joined(&lines, &separator)])))
}

pub fn envsubst(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let only = run.known_words()?.pop();
    let environment = run.shell.environment();
    let is_wanted = |name: &str| {
        only.as_ref()
            .is_none_or(|only| only.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == name))
    };
    Some(run.filter(&[], |_, text| {
        text.with_matches_replaced(&text.to_string(), &VARIABLE, usize::MAX, |groups| {
            let whole = groups[0].clone()?;
            let name = groups[1].as_ref().or(groups[2].as_ref())?.to_string();
            let unset = Text::from(&[Char { value: UNSET, location: whole.location() }][..]);
            Some(if is_wanted(&name) { environment.get(&name).cloned().unwrap_or(unset) } else { whole })
        })
    }))
}

/// Models `jq -r` for paths such as `.tables[].name`.
pub fn jq(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let [flag, path, files @ ..] = run.words else { return None };
    let path = path.known().filter(|_| flag.is("-r"))?.replace('[', ".[");
    let location = run.location;
    Some(run.filter(files, |_, text| {
        let document: Value = serde_json::from_str(&text.known()?).ok()?;
        let mut values = vec![&document];
        for step in path.split('.').filter(|step| !step.is_empty()) {
            let mut next = Vec::new();
            for value in values {
                match step.strip_prefix('[').and_then(|index| index.strip_suffix(']')) {
                    Some("") => next.extend(value.as_array()?),
                    Some(index) => next.push(value.get(index.parse::<usize>().ok()?)?),
                    None => next.push(value.get(step)?),
                }
            }
            values = next;
        }
        let line = |value: &Value| {
            Some(Text::at(&value.as_str().map(str::to_owned).or(value.as_i64().map(|it| it.to_string()))?, location))
        };
        Some(as_lines(values.into_iter().map(line).collect::<Option<Vec<_>>>()?))
    }))
}
