//! A word on its way through expansion: first its parts, and then the fields that it is split into.

use crate::script::text::{ABSENT, Text, WORDS};

/// A segment of a word's value.
pub enum Part {
    Bare(Text),
    Quoted(Text),
    /// The value of an expansion outside quotes, which white space splits.
    Loose(Text),
    /// The gap between the items of `"$@"`.
    Gap,
    /// What follows stands for any number of items.
    Many,
}

pub fn whole(parts: &[Part]) -> Text {
    parts.iter().fold(Text::default(), |whole, part| match part {
        Part::Bare(text) | Part::Quoted(text) | Part::Loose(text) if whole.is_empty() => text.clone(),
        Part::Bare(text) | Part::Quoted(text) | Part::Loose(text) if !text.is_only(ABSENT) => whole.plus(text),
        Part::Gap => whole.and(" "),
        _ => whole,
    })
}

#[derive(Clone)]
pub struct Field {
    pub text: Text,
    /// The field stands for any number of words, of which its text is a sample.
    pub is_many: bool,
    /// A wildcard in it is not quoted.
    pub is_glob: bool,
}

impl Field {
    pub fn plain(text: Text) -> Self {
        Self { text, is_many: false, is_glob: false }
    }
}

pub fn texts_of(fields: &[Field]) -> Vec<Text> {
    fields.iter().map(|field| field.text.clone()).collect()
}

/// Returns fields as a function or a script gets them. Nothing is known from the first one on that stands for any
/// number.
pub fn arguments_of(fields: &[Field]) -> Vec<Text> {
    let known = fields.iter().take_while(|field| !field.is_many).count();
    let rest = fields.get(known).map(|field| Text::hole(WORDS, field.text.location()));
    fields[..known].iter().map(|field| field.text.clone()).chain(rest).collect()
}
