//! The options among the words of a command.

use super::text::Text;

/// The last value of `--name value` or `--name=value`, or for a name of one letter, of `-nvalue`.
pub fn option(words: &[Text], names: &[&str]) -> Option<Text> {
    options(words, names).pop()
}

pub fn options(words: &[Text], names: &[&str]) -> Vec<Text> {
    let mut values = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if names.iter().any(|name| word.is(name)) {
            values.extend(words.next().cloned());
            continue;
        }
        let joined = |name: &&str| if name.len() == 2 { word.after(name) } else { word.after(&format!("{name}=")) };
        values.extend(names.iter().find_map(joined));
    }
    values
}

pub fn is_option(word: &Text) -> bool {
    word.len() > 1 && word[0].value == '-'
}

/// Returns the words from the first one that is no option. `valued` lists the options that take the next word.
pub fn after_options<'a>(words: &'a [Text], valued: &str) -> &'a [Text] {
    let mut at = 0;
    while let Some(word) = words.get(at).filter(|word| is_option(word)) {
        if word.is("--") {
            return &words[at + 1..];
        }
        at += 1 + usize::from(valued.split_whitespace().any(|flag| word.is(flag)));
    }
    words.get(at..).unwrap_or_default()
}

/// All words that are neither options nor their values.
pub fn operands(mut words: &[Text], valued: &str) -> Vec<Text> {
    let mut operands = Vec::new();
    while let Some((first, rest)) = after_options(words, valued).split_first() {
        operands.push(first.clone());
        words = rest;
    }
    operands
}

/// Returns whether a list of names that spaces separate has this one.
pub fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known == name)
}
