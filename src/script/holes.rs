//! What the holes in a text stand for: the digits of a date, or one of several texts.
//!
//! Each digit of a date is a character of its own, so that slicing and replacing need know nothing of dates.

use std::rc::Rc;

use super::fork::{Fork, Forks, MAX_BRANCHES, Outcome};
use super::text::{Char, FIRST_HOLE, LAST_HOLE, Location, SEPARATOR, Text, UNKNOWN, is_hole, is_unknown};
use super::time::Time;
use crate::model::{DateVariable, Grain, HashMap};

/// One text may have so many variants. Past this, a statement cannot be known.
pub const MAX_VARIANTS: usize = 64;
/// A choice may have so many branches, counting those of the choices within it. A larger one is unknown, so every walk
/// over one is short.
const MAX_CHOICE_SIZE: u32 = 1024;
/// So many holes are kept for dates, however many choices a script makes.
const HOLES_FOR_DATES: u32 = 16_000;

#[derive(Clone, PartialEq)]
pub enum Hole {
    Digit(Digit),
    /// Seconds since 1970.
    Epoch(Time),
    /// One of several texts, with one for each branch of the fork.
    Choice {
        fork: Fork,
        texts: Rc<[Text]>,
        size: u32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digit {
    /// The date's format is a single directive.
    pub date: DateVariable,
    pub index: u8,
    pub is_clock: bool,
}

/// One of the forms that conditions give a text.
pub struct Variant {
    pub text: Text,
    /// The variant comes about only in a tentative branch.
    pub is_tentative: bool,
    /// The branches that lead to the variant.
    taken: Vec<(Fork, usize)>,
}

#[derive(Default)]
pub struct Holes {
    all: Vec<Hole>,
    digits: HashMap<Digit, char>,
    pub forks: Forks,
    /// Where a text with a query in it became unknown.
    pub lost_queries: Vec<Location>,
    pub grain: Grain,
    /// The branches that have been walked through since the budget last took note.
    pub branches_walked: usize,
}

impl Holes {
    pub fn get(&self, character: char) -> Option<&Hole> {
        self.all.get((character as u32).checked_sub(FIRST_HOLE)? as usize)
    }

    pub fn digit(&self, character: char) -> Option<Digit> {
        if let Hole::Digit(digit) = self.get(character)? { Some(*digit) } else { None }
    }

    pub fn choice(&self, character: char) -> Option<(Fork, &Rc<[Text]>)> {
        if let Hole::Choice { fork, texts, .. } = self.get(character)? { Some((*fork, texts)) } else { None }
    }

    pub fn add(&mut self, hole: Hole) -> char {
        if let Hole::Digit(digit) = &hole
            && let Some(known) = self.digits.get(digit)
        {
            return *known;
        }
        let next = FIRST_HOLE + self.all.len() as u32;
        let last = if matches!(hole, Hole::Choice { .. }) { LAST_HOLE - HOLES_FOR_DATES } else { LAST_HOLE };
        let Some(character) = char::from_u32(next).filter(|_| next <= last) else { return UNKNOWN };
        if let Hole::Digit(digit) = hole {
            self.digits.insert(digit, character);
        }
        self.all.push(hole);
        character
    }

    /// The unknown text that takes the place of one which is no longer followed.
    pub fn lost(&mut self, text: &Text) -> Text {
        if text.len() > 12 && text.has_query() {
            self.lost_queries.push(text.location());
        }
        let within: Vec<Text> =
            text.iter().filter_map(|it| self.choice(it.value)).flat_map(|(_, texts)| texts.iter().cloned()).collect();
        for text in &within {
            self.lost(text);
        }
        Text::unknown(text.location())
    }

    /// A text for each branch of a fork, as one. What they start with stays plain, so that a statement which grew in one
    /// branch is still one text.
    pub fn one_of(&mut self, fork: Fork, texts: &[Text]) -> Text {
        let Some(first) = texts.first() else { return Text::default() };
        if texts.iter().all(|text| text == first) {
            return first.clone();
        }
        let shared_with = |text: &Text| text.iter().zip(first.iter()).take_while(|(a, b)| a == b).count();
        let mut shared = texts.iter().map(shared_with).min().unwrap_or(0);
        // Texts that were written apart are cut between words, so that each word keeps its own location.
        if texts.iter().all(|text| text.len() > shared) {
            shared = first[..shared].iter().rposition(|it| it.value.is_whitespace()).map_or(0, |at| at + 1);
        }
        let texts: Rc<[Text]> = texts.iter().map(|text| text[shared..].into()).collect();
        let location = texts.iter().map(Text::location).max().unwrap_or(0);
        let size = texts.iter().map(|text| 1 + self.size(text)).sum();
        let value = if size > MAX_CHOICE_SIZE {
            UNKNOWN
        } else {
            self.add(Hole::Choice { fork, texts: Rc::clone(&texts), size })
        };
        if value == UNKNOWN {
            for text in texts.iter() {
                _ = self.lost(text);
            }
        }
        Text::from(&first[..shared]).plus(&[Char { value, location }])
    }

    fn size(&self, text: &Text) -> u32 {
        let of_hole = |hole: &Hole| if let Hole::Choice { size, .. } = hole { *size } else { 0 };
        let sizes = text.iter().filter_map(|character| self.get(character.value)).map(of_hole);
        sizes.fold(0, |sum, size| (sum + size).min(MAX_CHOICE_SIZE))
    }

    /// One of these texts, by a condition that nothing else depends on.
    pub fn any_of(&mut self, texts: &[Text]) -> Text {
        let mut distinct: Vec<Text> = Vec::new();
        for text in texts {
            if !distinct.contains(text) {
                distinct.push(text.clone());
            }
            if distinct.len() > MAX_BRANCHES {
                return self.lost(&Text::joined(texts, &Text::from(" ")));
            }
        }
        if distinct.len() < 2 {
            return distinct.pop().unwrap_or_default();
        }
        let fork = self.forks.add(distinct.len());
        self.one_of(fork, &distinct)
    }

    pub fn first_choice(&self, text: &[Char]) -> Option<Fork> {
        text.iter().find_map(|character| Some(self.choice(character.value)?.0))
    }

    /// Returns the text without the branches that cannot have been taken on the way here.
    pub fn narrowed(&mut self, text: &Text) -> Text {
        if self.forks.ruled_out.is_empty() || self.first_choice(text).is_none() {
            return text.clone();
        }
        let mut result = Text::default();
        for character in text.iter() {
            let Some((fork, texts)) = self.choice(character.value).map(|(fork, texts)| (fork, Rc::clone(texts))) else {
                result.push(&[*character]);
                continue;
            };
            let narrowed = self.for_each_branch(fork, |holes, branch| holes.narrowed(&texts[branch]));
            if narrowed[..] == texts[..] {
                result.push(&[*character]);
            } else {
                result.push(&self.one_of(fork, &narrowed));
            }
        }
        result
    }

    /// What `make` gives in each branch of a fork. A branch that is ruled out gets the result of one that is not.
    pub fn for_each_branch<T: Clone>(&mut self, fork: Fork, mut make: impl FnMut(&mut Self, usize) -> T) -> Vec<T> {
        let before = self.forks.ruled_out.clone();
        let mut results: Vec<Option<T>> = vec![None; self.forks.branch_count(fork)];
        for branch in self.forks.possible_branches(fork) {
            self.branches_walked += 1;
            self.forks.keep_only(fork, 1 << branch);
            results[branch] = Some(make(self, branch));
            self.forks.ruled_out = before.clone();
        }
        let stand_in = results.iter().flatten().next().cloned();
        results.into_iter().filter_map(|result| result.or_else(|| stand_in.clone())).collect()
    }

    /// Returns every text that this one may be, or `None` if they are more than the limit.
    pub fn variants(&self, text: &Text) -> Option<Vec<Variant>> {
        let mut done: Vec<Variant> = Vec::new();
        let mut open = vec![(text.clone(), Vec::<(Fork, usize)>::new())];
        for _ in 0..MAX_VARIANTS * 16 {
            let Some((text, taken)) = open.pop() else { return Some(done) };
            let Some(fork) = self.first_choice(&text) else {
                let is_tentative = self.is_any_tentative(&taken);
                match done.iter_mut().find(|known| known.text == text) {
                    Some(known) => known.is_tentative &= is_tentative,
                    None => done.push(Variant { text, is_tentative, taken }),
                }
                if done.len() > MAX_VARIANTS {
                    return None;
                }
                continue;
            };
            let made = taken.iter().find(|(known, _)| *known == fork).map(|(_, branch)| vec![*branch]);
            for branch in made.unwrap_or_else(|| self.forks.possible_branches(fork)).into_iter().rev() {
                open.push((self.choose(&text, fork, branch), [&taken[..], &[(fork, branch)]].concat()));
            }
        }
        None
    }

    fn is_any_tentative(&self, taken: &[(Fork, usize)]) -> bool {
        taken.iter().any(|(fork, branch)| self.forks.is_tentative(*fork, *branch))
    }

    /// Returns enough variants that each form of each word is in one, or `None` past the limit. Twenty optional filters
    /// give a million statements, and twenty-one of those name all the tables.
    pub fn covering_variants(&self, text: &Text) -> Option<Vec<Variant>> {
        let starts_word =
            |branch: &Text| branch.first().is_none_or(|first| first.value.is_whitespace() || first.value == ',');
        let is_apart = |character: &Char| self.each(&Text::from(&[*character][..])).iter().all(starts_word);
        // A choice that may be empty parts the words around it only if what follows it does so too.
        let mut starts = vec![true; text.len() + 1];
        for (at, character) in text.iter().enumerate().rev() {
            let is_choice = self.choice(character.value).is_some();
            starts[at] = character.value.is_whitespace() || is_choice && starts[at + 1] && is_apart(character);
        }
        let mut covering: Vec<Variant> = Vec::new();
        let mut from: usize = 0;
        for end in (1..=text.len()).filter(|at| starts[*at]) {
            let word = Text::from(&text[std::mem::replace(&mut from, end)..end]);
            if self.first_choice(&word).is_none() {
                continue;
            }
            for Variant { taken, .. } in self.variants(&word)? {
                let whole = self.with_branches(text, &taken);
                if covering.iter().all(|known| known.text != whole) {
                    covering.push(Variant { text: whole, is_tentative: self.is_any_tentative(&taken), taken });
                }
                if covering.len() > 4 * MAX_VARIANTS {
                    return None;
                }
            }
        }
        Some(covering)
    }

    /// The text in these branches, and in a usual branch of every other fork.
    fn with_branches(&self, text: &Text, taken: &[(Fork, usize)]) -> Text {
        let mut chosen = Text::default();
        for character in text.iter() {
            let Some((fork, texts)) = self.choice(character.value) else {
                chosen.push(&[*character]);
                continue;
            };
            let given = taken.iter().find(|(known, _)| *known == fork).map(|(_, branch)| *branch);
            let usual = (0..texts.len()).find(|branch| !self.forks.is_tentative(fork, *branch));
            chosen.push(&self.with_branches(&texts[given.or(usual).unwrap_or(0)], taken));
        }
        chosen
    }

    /// The texts of `variants`, or an unknown one past the limit.
    pub fn each(&self, text: &Text) -> Vec<Text> {
        match self.variants(text) {
            Some(variants) => variants.into_iter().map(|variant| variant.text).collect(),
            None => vec![Text::unknown(text.location())],
        }
    }

    /// Applies `change` within each choice, so that the result still follows its condition.
    pub fn map(&mut self, text: &Text, change: &mut dyn FnMut(&mut Self, &Text) -> Text) -> Text {
        if self.first_choice(text).is_some() && self.variants(text).is_none() {
            return self.lost(text);
        }
        self.map_within_limit(text, change)
    }

    fn map_within_limit(&mut self, text: &Text, change: &mut dyn FnMut(&mut Self, &Text) -> Text) -> Text {
        let Some(fork) = self.first_choice(text) else { return change(self, text) };
        let results = self
            .for_each_branch(fork, |holes, branch| holes.map_within_limit(&holes.choose(text, fork, branch), change));
        self.one_of(fork, &results)
    }

    /// Takes a separator off the start of a list whose items each bring their own, and any of which may be absent.
    pub fn without_start(&mut self, text: &Text, separator: &Text) -> Text {
        match text.strip_prefix(&separator[..]) {
            Some(rest) => rest.into(),
            None => self.map(text, &mut |_, text| text.strip_prefix(&separator[..]).unwrap_or(text).into()),
        }
    }

    /// Replaces character by character, within choices too. It has no limit, as it combines no choices.
    pub fn translated(&mut self, text: &Text, change: &dyn Fn(char) -> Option<char>) -> Text {
        let mut result = Vec::with_capacity(text.len());
        for character in text.iter() {
            let Some((fork, texts)) = self.choice(character.value).map(|(fork, texts)| (fork, Rc::clone(texts))) else {
                result.extend(change(character.value).map(|value| Char { value, ..*character }));
                continue;
            };
            let changed: Vec<Text> = texts.iter().map(|text| self.translated(text, change)).collect();
            if changed[..] == texts[..] {
                result.push(*character);
            } else {
                result.extend_from_slice(&self.one_of(fork, &changed));
            }
        }
        result.into_iter().collect()
    }

    /// Applies a test within each choice. `None` from the test is an outcome that may differ from run to run.
    pub fn test(&mut self, text: &Text, test: &dyn Fn(&Self, &Text) -> Option<bool>) -> Outcome {
        if self.first_choice(text).is_some() && self.variants(text).is_none() {
            return Outcome::Unknown;
        }
        self.test_within_limit(text, test)
    }

    fn test_within_limit(&mut self, text: &Text, test: &dyn Fn(&Self, &Text) -> Option<bool>) -> Outcome {
        let Some(fork) = self.first_choice(text) else { return test(self, text).into() };
        let outcomes = self
            .for_each_branch(fork, |holes, branch| holes.test_within_limit(&holes.choose(text, fork, branch), test));
        Outcome::by_branch(fork, outcomes)
    }

    /// Does what `test` does, for two texts whose choices may depend on the same conditions.
    pub fn test_pair(
        &mut self,
        left: &Text,
        right: &Text,
        test: &dyn Fn(&Self, &Text, &Text) -> Option<bool>,
    ) -> Outcome {
        if self.first_choice(left).is_none() && self.first_choice(right).is_none() {
            return test(self, left, right).into();
        }
        self.test(&left.clone().plus(&Text::hole(SEPARATOR, 0)).plus(right), &|holes, both| {
            let (left, right) = both.split_at_first(SEPARATOR)?;
            test(holes, &left, &right)
        })
    }

    /// The text in one branch of a fork.
    pub fn choose(&self, text: &Text, wanted: Fork, branch: usize) -> Text {
        let mut chosen = Vec::with_capacity(text.len());
        for character in text.iter() {
            match self.choice(character.value) {
                Some((fork, texts)) if fork == wanted => chosen.extend_from_slice(&texts[branch]),
                _ => chosen.push(*character),
            }
        }
        chosen.into_iter().collect()
    }

    /// Returns whether any character of the text, or of the choices in it, passes a test.
    pub fn may_hold(&self, text: &[Char], is_wanted: &dyn Fn(char) -> bool) -> bool {
        text.iter().any(|character| match self.choice(character.value) {
            Some((fork, texts)) => {
                self.forks.possible_branches(fork).into_iter().any(|branch| self.may_hold(&texts[branch], is_wanted))
            }
            None => is_wanted(character.value),
        })
    }

    /// Returns whether the text's characters can be counted.
    pub fn has_fixed_width(&self, text: &[Char]) -> bool {
        let is_one =
            |value: char| !is_hole(value) || self.digit(value).is_some_and(|digit| !digit.date.format.contains('-'));
        text.iter().all(|character| is_one(character.value))
    }

    pub fn is_empty(&mut self, text: &Text) -> Outcome {
        if text.iter().any(|character| !is_hole(character.value)) {
            return false.into();
        }
        self.test(text, &|_, text| {
            if text.iter().all(|character| is_unknown(character.value)) {
                text.is_empty().then_some(true)
            } else {
                Some(false)
            }
        })
    }
}
