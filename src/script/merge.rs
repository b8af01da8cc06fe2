//! How several states become one: **joining** after a condition, and **widening** in a loop of unknown length.
//!
//! States are persistent maps, so a copy costs nothing, and merging costs only as much as the states differ.

use std::collections::BTreeSet;

use imbl::OrdMap;
use imbl::ordmap::DiffItem;

use super::fork::{Branches, Fork, RuledOut};
use super::holes::Holes;
use super::text::{Char, Text, UNKNOWN, WORD, is_hole, repeat_of_loop};

/// A variable may collect so many different texts in a loop before it counts as unknown.
pub const MAX_WIDENED_VARIANTS: usize = 16;
/// So many times a loop may add to the texts that a variable can have.
pub const ROUNDS_OF_COLLECTING: usize = 2;

/// What a state holds under one key.
pub trait Merge: Clone + PartialEq {
    /// Joins the versions of several paths. A path that lacks the key has `None`.
    fn joined(versions: &[Option<&Self>], join: &mut Join<'_>) -> Option<Self>;

    /// Returns a version that covers both. If `old` did not cover `new`, this sets `has_grown`.
    fn widened(old: Option<&Self>, new: Option<&Self>, widening: &mut Widening<'_>) -> Option<Self>;
}

/// The meeting of several paths.
pub struct Join<'a> {
    pub holes: &'a mut Holes,
    pub fork: Fork,
    ruled_out: Vec<RuledOut>,
    path_of_branch: Vec<usize>,
}

impl<'a> Join<'a> {
    /// Starts a join. `tentative_branches` has a bit for each path that may well never be taken.
    pub fn new(holes: &'a mut Holes, ruled_out: Vec<RuledOut>, tentative_branches: Branches) -> Self {
        // Paths that parted on an earlier fork meet on that fork again, and so stay tied to its other choices.
        let differing = differing_keys(&ruled_out.iter().collect::<Vec<_>>());
        let parted_on = |fork: &Fork| {
            let possible: Vec<Branches> = ruled_out.iter().map(|it| holes.forks.possible(*fork, it)).collect();
            let in_all = possible.iter().fold(0, |all, branches| all | branches).count_ones();
            let path_of = |branch: usize| possible.iter().position(|branches| branches >> branch & 1 == 1).unwrap_or(0);
            let are_apart = in_all == possible.iter().map(|branches| branches.count_ones()).sum::<u32>();
            are_apart.then(|| (*fork, (0..holes.forks.branch_count(*fork)).map(path_of).collect()))
        };
        let (fork, path_of_branch) = differing.iter().find_map(parted_on).unwrap_or_else(|| {
            (holes.forks.add_with_tentative(ruled_out.len(), tentative_branches), (0..ruled_out.len()).collect())
        });
        Self { holes, fork, ruled_out, path_of_branch }
    }

    /// For each branch of the fork, what `narrow` makes of its path's version with that path's knowledge.
    pub fn by_branch<T: Clone>(&mut self, versions: &[T], narrow: impl Fn(&mut Holes, &T) -> T) -> Vec<T> {
        let mut narrowed = Vec::with_capacity(versions.len());
        for (version, ruled_out) in versions.iter().zip(&self.ruled_out) {
            self.holes.forks.ruled_out = ruled_out.clone();
            narrowed.push(narrow(self.holes, version));
        }
        self.path_of_branch.iter().map(|path| narrowed[*path].clone()).collect()
    }

    pub fn texts(&mut self, texts: &[Text]) -> Text {
        if texts.iter().all(|text| *text == texts[0]) {
            return texts[0].clone();
        }
        let branches = self.by_branch(texts, Holes::narrowed);
        self.holes.one_of(self.fork, &branches)
    }

    /// Leaves ruled out only what is so on every path.
    pub fn finish(self) {
        self.holes.forks.ruled_out = ruled_out_in_all(&self.ruled_out.iter().collect::<Vec<_>>());
    }
}

pub fn ruled_out_in_all(paths: &[&RuledOut]) -> RuledOut {
    let mut common = paths[0].clone();
    for fork in differing_keys(paths) {
        match paths.iter().fold(Branches::MAX, |all, path| all & path.get(&fork).copied().unwrap_or(0)) {
            0 => common.remove(&fork),
            branches => common.insert(fork, branches),
        };
    }
    common
}

/// One round in the search for a state that covers every turn of a loop.
pub struct Widening<'a> {
    pub holes: &'a mut Holes,
    pub round: usize,
    /// The loop's number. Objects with a higher one were made within it.
    pub loop_number: u32,
    pub has_grown: bool,
    /// The state has taken in an object of a kind that it had, so one more turn should see that object too.
    pub has_new_sample: bool,
}

impl Widening<'_> {
    pub fn text(&mut self, old: &Text, new: &Text) -> Text {
        if old == new {
            return old.clone();
        }
        if let Some(added) = new.strip_prefix(&old[..]).map(Text::from).filter(|added| self.is_list_item(added)) {
            return self.repeated(old, &added);
        }
        let is_number = |text: &Text| text.is_only(WORD) || text.number().is_some();
        let both = [self.holes.each(old), self.holes.each(new)].concat();
        if both.iter().all(is_number) {
            self.has_grown |= !old.is_only(WORD);
            return Text::hole(WORD, new.location());
        }
        self.collected(old, new)
    }

    /// Returns whether a text that a loop adds stands apart from its neighbours, as `col,` does and a letter of a name does not.
    fn is_list_item(&self, added: &Text) -> bool {
        let separates = |character: &Char| character.value.is_whitespace() || ",;()".contains(character.value);
        let stands_apart = |text: &Text| text.first().is_none_or(separates) || text.last().is_some_and(separates);
        self.holes.each(added).iter().all(stands_apart)
    }

    /// Keeps one sample of what a loop adds, behind a mark that says that there may be more. So `SET a = s.a, b = s.b`
    /// stays a statement that can be read, and a table that the loop adds is still seen.
    fn repeated(&mut self, old: &Text, added: &Text) -> Text {
        let mark = repeat_of_loop(self.loop_number);
        let Some(at) = old.iter().rposition(|character| character.value == mark) else {
            self.has_grown = true;
            return old.clone().plus(&Text::hole(mark, added.location())).plus(added);
        };
        let sample = self.collected_within(&old[at + 1..].into(), added, 2 * ROUNDS_OF_COLLECTING);
        Text::from(&old[..=at]).plus(&sample)
    }

    /// Any of the variants of both, while those are few.
    pub fn collected(&mut self, old: &Text, new: &Text) -> Text {
        if old == new { old.clone() } else { self.collected_within(old, new, ROUNDS_OF_COLLECTING) }
    }

    fn collected_within(&mut self, old: &Text, new: &Text, rounds: usize) -> Text {
        if old.is_only(UNKNOWN) {
            self.holes.lost(new);
            return old.clone();
        }
        let mut variants = self.holes.each(old);
        let known = variants.len();
        for variant in self.holes.each(new) {
            if !variants.contains(&variant) {
                variants.push(variant);
            }
        }
        let grows = variants.len() > known;
        self.has_grown |= grows;
        // A date that moves with each turn would go on to give new ones.
        let has_date = |text: &Text| text.iter().any(|it| is_hole(it.value) && self.holes.get(it.value).is_some());
        let moves = self.round > 0 && variants[known..].iter().any(has_date);
        if grows && (self.round >= rounds || moves || variants.len() > MAX_WIDENED_VARIANTS) {
            self.holes.lost(old);
            return self.holes.lost(new);
        }
        self.holes.any_of(&variants)
    }
}

/// The keys under which not all of the maps hold the same.
fn differing_keys<K: Ord + Clone, V: PartialEq>(maps: &[&OrdMap<K, V>]) -> BTreeSet<K> {
    let key = |item: DiffItem<'_, '_, K, V>| match item {
        DiffItem::Add(key, _) | DiffItem::Remove(key, _) | DiffItem::Update { old: (key, _), .. } => key.clone(),
    };
    let neighbours = maps.windows(2).filter(|pair| !pair[0].ptr_eq(pair[1]));
    neighbours.flat_map(|pair| pair[0].diff(pair[1]).map(key)).collect()
}

pub fn joined_maps<K: Ord + Clone, V: Merge>(maps: &[&OrdMap<K, V>], join: &mut Join<'_>) -> OrdMap<K, V> {
    let mut joined = maps[0].clone();
    for key in differing_keys(maps) {
        let versions: Vec<Option<&V>> = maps.iter().map(|map| map.get(&key)).collect();
        match V::joined(&versions, join) {
            Some(value) => joined.insert(key, value),
            None => joined.remove(&key),
        };
    }
    joined
}

/// Returns `earlier`, with the entries added that only `later` has.
pub fn completed<K: Ord + Clone, V: Clone + PartialEq>(earlier: &OrdMap<K, V>, later: &OrdMap<K, V>) -> OrdMap<K, V> {
    let mut completed = earlier.clone();
    for item in earlier.diff(later) {
        if let DiffItem::Add(key, value) = item {
            completed.insert(key.clone(), value.clone());
        }
    }
    completed
}

pub fn widened_map<K: Ord + Clone, V: Merge>(
    old: &OrdMap<K, V>,
    new: &OrdMap<K, V>,
    widening: &mut Widening<'_>,
) -> OrdMap<K, V> {
    let mut widened = new.clone();
    for key in differing_keys(&[old, new]) {
        match V::widened(old.get(&key), new.get(&key), widening) {
            Some(value) => widened.insert(key, value),
            None => widened.remove(&key),
        };
    }
    widened
}
