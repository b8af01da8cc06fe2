//! The patterns of `case`, `[[ … == … ]]` and `${name#…}`.

use brush_parser::ast;
use regex_lite::Regex;

use super::Shell;
use super::word::{Part, whole};
use crate::script::fork::Outcome;
use crate::script::holes::Holes;
use crate::script::text::{Text, is_unknown};

pub enum Pattern {
    /// A pattern with no wildcard. It may hold dates.
    Plain(Text),
    /// A pattern with wildcards, as a regular expression without anchors.
    Wild(String),
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Anchor {
    ShortestStart,
    LongestStart,
    ShortestEnd,
    LongestEnd,
    First,
    Everywhere,
}

fn source_of_glob(glob: &str) -> Option<String> {
    // The translation takes time that doubles with each level of these.
    (glob.matches('(').count() <= 8).then(|| brush_parser::pattern::pattern_to_regex_str(glob, true).ok())?
}

/// Returns a regular expression that matches whole texts, or `None` for `!(…)`, which none can express.
pub fn regex_of_glob(glob: &str) -> Option<Regex> {
    Regex::new(&format!("(?s)^(?:{})$", source_of_glob(glob)?)).ok()
}

impl Shell<'_, '_> {
    pub(super) fn pattern(&mut self, raw: &Text) -> Pattern {
        let parts = self.parts_of(raw);
        let is_special = |it: char| "*?[(\\".contains(it) || is_unknown(it);
        let is_wild = |part: &Part| matches!(part, Part::Bare(text) | Part::Loose(text) if self.reader.holes.may_hold(text, &is_special));
        if !parts.iter().any(is_wild) {
            return Pattern::Plain(whole(&parts));
        }
        let escaped = |character: char| {
            if character.is_ascii_punctuation() { format!("\\{character}") } else { character.into() }
        };
        let spelled = |part: &Part| match part {
            Part::Bare(text) | Part::Loose(text) => text.known(),
            Part::Quoted(text) => Some(text.known()?.chars().map(escaped).collect()),
            Part::Gap | Part::Many => None,
        };
        let glob = parts.iter().map(spelled).collect::<Option<String>>();
        glob.and_then(|glob| source_of_glob(&glob)).map_or(Pattern::Unknown, Pattern::Wild)
    }

    pub(super) fn matches(&mut self, value: &Text, pattern: &ast::Word) -> Outcome {
        match self.pattern(&self.raw(pattern)) {
            Pattern::Wild(source) if source == ".*" => true.into(),
            _ if self.is_on("nocasematch") => Outcome::Unknown,
            Pattern::Plain(text) => self.are_equal(value, &text),
            Pattern::Wild(source) => match Regex::new(&format!("(?s)^(?:{source})$")) {
                Ok(regex) => self.reader.holes.test(value, &|holes, value| holes.matches(value, &regex)),
                Err(_) => Outcome::Unknown,
            },
            Pattern::Unknown => Outcome::Unknown,
        }
    }
}

/// `text` with what a pattern matches replaced. Returns `None` where that cannot be known. Neither text holds a choice.
pub fn replaced(holes: &Holes, text: &Text, pattern: &Pattern, anchor: Anchor, new: &Text) -> Option<Text> {
    let source = match pattern {
        Pattern::Plain(old) => return plainly_replaced(holes, text, old, anchor, new),
        // A regular expression takes the first alternative that fits, and a pattern the longest.
        Pattern::Wild(source) if !source.contains('(') => source,
        _ => return None,
    };
    let regex = match anchor {
        Anchor::ShortestStart => format!("^(){}", source.replace(".*", ".*?")),
        Anchor::LongestStart => format!("^(){source}"),
        Anchor::ShortestEnd => format!("^(.*){source}$"),
        Anchor::LongestEnd => format!("(){source}$"),
        Anchor::First | Anchor::Everywhere => format!("(){source}"),
    };
    let regex = Regex::new(&format!("(?s){regex}")).ok()?;
    let most = if anchor == Anchor::Everywhere { usize::MAX } else { 1 };
    let result = text.with_matches_replaced(&holes.for_regex(text, &regex)?, &regex, most, |groups| {
        let is_empty_match = groups[0].as_ref()?.is_empty() && anchor == Anchor::Everywhere && !text.is_empty();
        Some(if is_empty_match { Text::default() } else { groups[1].clone()?.plus(new) })
    })?;
    // In `${path##*/}` an unknown folder changes nothing. Elsewhere the match may lie within the unknown part.
    let is_file_name = anchor == Anchor::LongestStart && source.starts_with(".*");
    (!text.has_unknown() || result.has_unknown() || is_file_name).then_some(result)
}

fn plainly_replaced(holes: &Holes, text: &Text, old: &Text, anchor: Anchor, new: &Text) -> Option<Text> {
    // Where the end of a text is unknown, it stays so with or without the match.
    let stays_unknown = |part: &[_]| Text::from(part).has_unknown() && !old.has_unknown();
    let length = old.len().min(text.len());
    match anchor {
        Anchor::ShortestStart | Anchor::LongestStart => match holes.starts_with(text, old) {
            Some(true) => Some(new.clone().plus(&text[length..])),
            None if !stays_unknown(&text[..length.min(1)]) => None,
            _ => Some(text.clone()),
        },
        Anchor::ShortestEnd | Anchor::LongestEnd => match holes.ends_with(text, old) {
            Some(true) => Some(Text::from(&text[..text.len() - length]).plus(new)),
            None if !stays_unknown(&text[text.len() - length.min(1)..]) => None,
            _ => Some(text.clone()),
        },
        Anchor::First | Anchor::Everywhere => {
            holes.replaced(text, old, new, if anchor == Anchor::First { 1 } else { usize::MAX })
        }
    }
}
