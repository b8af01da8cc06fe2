//! Turns what was handed to an engine, with all its choices, into the sessions that can really come about.

use super::handed::{Call, Handed, Handing};
use super::holes::MAX_VARIANTS;
use super::reader::Reader;
use super::text::{SEPARATOR, Text, is_repeat};
use super::words::is_among;
use crate::model::HashSet;
use crate::sql::TableEffect;

/// One way in which a session can go. None of its texts holds a choice.
pub struct Session {
    /// The values of the call's variables, in their order.
    pub values: Vec<Text>,
    pub parts: Vec<Part>,
}

pub struct Part {
    pub text: Text,
    pub kind: Handing,
    pub branch: u32,
    pub is_tentative: bool,
}

/// Texts whose choices have been made together.
struct Combination {
    texts: Vec<Text>,
    /// If there are several combinations, each is a branch of its own.
    branch: Option<u32>,
    is_tentative: bool,
}

/// Returns a call's sessions. A client has one for each way in which it can be started. An interactive session is only
/// one, with each form of each of its statements.
pub fn sessions(reader: &mut Reader<'_>, call: &Call) -> Vec<Session> {
    let mut texts: Vec<Text> = call.variables.iter().flatten().map(|(_, value)| value.clone()).collect();
    let count = texts.len();
    if !call.is_interactive {
        texts.extend(call.parts.iter().map(|part| part.text.clone()));
    }
    let mut sessions = Vec::new();
    for Combination { texts: mut values, branch, is_tentative } in combinations(reader, &texts) {
        let part = |(part, text): (&Handed, Text)| Part {
            text,
            kind: part.kind,
            branch: branch.unwrap_or(part.branch),
            is_tentative,
        };
        let parts = if call.is_interactive {
            statements(reader, &call.parts)
        } else {
            call.parts.iter().zip(values.split_off(count)).map(part).collect()
        };
        sessions.push(Session { values, parts });
    }
    sessions
}

/// Each statement in each of its forms, and in each database that may be current for it.
fn statements(reader: &mut Reader<'_>, handed: &[Handed]) -> Vec<Part> {
    let mut parts = Vec::<Part>::new();
    let mut current = vec![Text::default(); 2];
    let mut seen = HashSet::default();
    for Handed { text, kind, branch: outer_branch, whereabouts } in handed {
        let together = [&whereabouts[..], std::slice::from_ref(text)].concat();
        for Combination { mut texts, branch, is_tentative } in combinations(reader, &together) {
            let branch = branch.unwrap_or(*outer_branch);
            // Following a loop repeats its queries, and once is enough until something is written.
            if *kind != Handing::Effect(TableEffect::Read) && !is_query(&texts[2]) {
                seen.clear();
            } else if !seen.insert(texts.clone()) && branch > 0 {
                continue;
            }
            let text = texts.pop().unwrap_or_default();
            let mut add = |text: Text, kind: Handing| parts.push(Part { text, kind, branch, is_tentative });
            if texts != current {
                let only_moves_on = texts[0] == current[0] && !texts[1].is_empty();
                if !only_moves_on && current.iter().any(|statement| !statement.is_empty()) {
                    add(Text::at("default", text.location()), Handing::Effect(TableEffect::LeaveDatabase));
                }
                for statement in texts.iter().skip(only_moves_on.into()).filter(|statement| !statement.is_empty()) {
                    add(statement.clone(), Handing::Sql(None));
                }
                current = texts;
            }
            add(text, *kind);
        }
    }
    parts
}

fn is_query(sql: &Text) -> bool {
    let start = sql.iter().map(|character| character.value).skip_while(|value| value.is_whitespace());
    start.take(6).collect::<String>().eq_ignore_ascii_case("select")
}

fn combinations(reader: &mut Reader<'_>, texts: &[Text]) -> Vec<Combination> {
    if texts.iter().all(|text| reader.holes.first_choice(text).is_none()) {
        return vec![Combination { texts: texts.to_vec(), branch: None, is_tentative: false }];
    }
    let separator = Text::hole(SEPARATOR, 0);
    let together = Text::joined(texts, &separator);
    // Through `USE` or a variable, one word decides what another means, so all their combinations count.
    let are_words_apart = || {
        let is_plain = |text: &Text| reader.holes.first_choice(text).is_none();
        let sets_something = |word: &Text| is_among(&word.to_string().to_lowercase(), "use set") || word.has('$');
        let words = together.words();
        texts[..texts.len() - 1].iter().all(is_plain)
            && !words.windows(2).any(|pair| sets_something(&pair[0]) && !is_plain(&pair[1]))
    };
    let covering = || are_words_apart().then(|| reader.holes.covering_variants(&together))?;
    let Some(mut variants) = reader.holes.variants(&together).or_else(covering) else {
        let location = texts.last().map_or(0, Text::location);
        reader.unknown_sql(location, format!("conditions give this SQL more than {MAX_VARIANTS} forms"));
        return Vec::new();
    };
    // A list of unknown length may be empty for all that we know, though the script would hardly get that far.
    let lists = |text: &Text| text.iter().filter(|character| is_repeat(character.value)).count();
    let most_lists = variants.iter().map(|variant| lists(&variant.text)).max().unwrap_or(0);
    for variant in &mut variants {
        variant.is_tentative |= lists(&variant.text) < most_lists;
    }
    let is_only = variants.len() == 1;
    let are_all_tentative = variants.iter().all(|variant| variant.is_tentative);
    let mut combinations = Vec::new();
    for variant in variants {
        combinations.push(Combination {
            texts: variant.text.split_by(&separator),
            branch: (!is_only).then(|| reader.next_number()),
            is_tentative: variant.is_tentative && !are_all_tentative,
        });
    }
    combinations
}
