//! Parses shell code with `brush-parser`, and refuses what would take that parser too long.

use std::rc::Rc;

use brush_parser::{ParseError, ParserOptions, Token, ast};

use super::Shell;
use crate::model::HashMap;
use crate::script::flow::{Flow, Going};
use crate::script::text::Text;

/// The parser's time doubles with each level of some brackets.
const MAX_BRACKETS: usize = 12;
/// How deep conditions, loops and groups may nest, since the parser needs stack for each.
const MAX_BLOCKS: usize = 300;
pub const UNREADABLE: &str = "this is a typing mistake, or shell syntax that sqldag does not follow";

/// Each text is parsed once, however often a loop or another pass over the script comes to it.
#[derive(Default)]
pub struct Parsed(HashMap<String, Rc<ast::Program>>);

pub fn options() -> ParserOptions {
    ParserOptions::default()
}

impl Shell<'_, '_> {
    /// Runs each text that this one may be as commands of this shell.
    pub(super) fn run_each(&mut self, text: &Text) -> Going {
        if self.reader.holes.variants(text).is_none() {
            self.reader.give_up(text.location());
            self.set_unknown_status();
            return Ok(());
        }
        match self.reader.holes.first_choice(text) {
            Some(fork) => {
                self.by_branch(fork, |shell, branch| shell.run_each(&shell.reader.holes.choose(text, fork, branch)))
            }
            None => self.run_text(text),
        }
    }

    pub(super) fn run_text(&mut self, text: &Text) -> Going {
        if self.reader.budget.is_spent() && self.reader.budget.depth > 0 {
            self.give_up(text.location());
            return Ok(());
        }
        let Some(program) = self.parse(text) else {
            self.set_unknown_status();
            return Ok(());
        };
        self.reader.budget.depth += 1;
        let outer = std::mem::replace(&mut self.source, text.clone());
        let going = program.complete_commands.iter().try_for_each(|list| self.list(list));
        self.source = outer;
        self.reader.budget.depth -= 1;
        going
    }

    fn parse(&mut self, text: &Text) -> Option<Rc<ast::Program>> {
        let raw = format!("{text}\n");
        self.reader.budget.copy(raw.len());
        if let Some(program) = self.parsed.0.get(&raw) {
            return Some(Rc::clone(program));
        }
        self.reader.budget.copy(raw.len() * 20);
        match parsed(&raw) {
            Ok(program) => Some(Rc::clone(self.parsed.0.entry(raw).or_insert(Rc::new(program)))),
            Err((at, cause)) => {
                let location = text.get(at).or(text.last()).map_or(0, |character| character.location);
                self.reader.unknown_sql(location, format!("{UNREADABLE}: {cause}"));
                None
            }
        }
    }
}

/// The error has the index of the character at fault.
fn parsed(text: &str) -> Result<ast::Program, (usize, String)> {
    if has_deep_expansions(text) {
        return Err((0, format!("it nests expansions more than {MAX_BRACKETS} deep")));
    }
    let tokens = brush_parser::uncached_tokenize_str(text, &options().tokenizer_options());
    if let Some(at) = tokens.as_deref().ok().and_then(first_deep_block) {
        return Err((at, format!("it nests more than {MAX_BLOCKS} blocks, or more than {MAX_BRACKETS} brackets")));
    }
    let program = match tokens {
        Ok(tokens) => brush_parser::parse_tokens(&tokens, &options()),
        // Only the parser's own reading tells where the tokenizer stopped.
        Err(_) => brush_parser::Parser::new(text.as_bytes(), &options()).parse_program(),
    };
    program.map_err(|error| match error {
        ParseError::ParsingNear(position) => (position.index, "it does not expect this".into()),
        ParseError::ParsingAtEndOfInput => (text.len(), "it ends before an `if`, a loop or a bracket is closed".into()),
        ParseError::Tokenizing { inner, position } => {
            (position.map_or(0, |position| position.index), inner.to_string())
        }
    })
}

fn has_deep_expansions(text: &str) -> bool {
    // For each open bracket, how many expansions are open with it.
    let mut open: Vec<usize> = Vec::new();
    text.as_bytes().windows(2).any(|pair| {
        let expansions = open.last().copied().unwrap_or(0);
        match pair {
            [b'$', b'(' | b'{' | b'['] => open.push(expansions + 1),
            [_, b'(' | b'{' | b'['] => open.push(expansions),
            [_, b')' | b'}' | b']'] => _ = open.pop(),
            _ => {}
        }
        expansions > MAX_BRACKETS
    })
}

fn first_deep_block(tokens: &[Token]) -> Option<usize> {
    let mut blocks = 0usize;
    let mut brackets = 0usize;
    let is_too_deep = |token: &&Token| {
        match token.to_str() {
            "if" | "case" | "do" | "{" => blocks += 1,
            "fi" | "esac" | "done" | "}" => blocks = blocks.saturating_sub(1),
            "(" => brackets += 1,
            ")" => brackets = brackets.saturating_sub(1),
            _ => {}
        }
        blocks > MAX_BLOCKS || brackets > MAX_BRACKETS
    };
    tokens.iter().find(is_too_deep).map(|token| token.location().start.index)
}
