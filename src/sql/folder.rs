//! The folders that statements and commands name, by which one job hands files to another.

use serde::{Deserialize, Serialize};

use super::substitute::Bindings;
use super::token::{Token, TokenKind};
use crate::model::{Span, TableName, join};

/// This stands for a date in a folder's name.
pub const DATED: &str = "#";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FolderUse {
    pub role: FolderRole,
    pub folder: Folder,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FolderRole {
    Read,
    Write,
    /// An empty file is put there, as a sign for sensors.
    Mark,
    /// A table, or one of its partitions, keeps its files there.
    LocationOf(TableName),
}

/// The parts of an absolute path, without its scheme and host. `*` stands for what is not known.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Folder(pub Vec<String>);

impl Folder {
    /// Returns `None` for a path that names no folder for certain.
    pub fn of(path: &str) -> Option<Self> {
        let path = match path.split_once(":/").filter(|(scheme, _)| !scheme.contains('/')) {
            // A bucket is part of the name, and a name node is not.
            Some((scheme, rest)) if !matches!(scheme, "hdfs" | "viewfs" | "file") => rest,
            Some((_, rest)) => rest.strip_prefix('/').map_or(Some(rest), |rest| Some(rest.split_once('/')?.1))?,
            None => path.strip_prefix('/')?,
        };
        let mut parts: Vec<String> =
            path.split('/').filter(|part| !matches!(*part, "" | ".")).map(with_plain_glob).collect();
        while parts.pop_if(|last| last == "*").is_some() {}
        parts.first().is_some_and(|first| !first.contains('*')).then_some(Self(parts))
    }

    /// Returns whether one of the two may lie within the other.
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a == b || may_be(a, b) || may_be(b, a))
    }

    /// Returns the folder's name up to its first date, as the graph shows it.
    pub fn name(&self) -> String {
        format!(
            "/{}",
            join(self.0.iter().take_while(|part| !part.starts_with(['#', '*']) && !part.contains("=#")), "/")
        )
    }
}

/// Hadoop's globs also have `?`, `[a-c]` and `{a,b}`. A `*` in their place matches all that they do.
fn with_plain_glob(part: &str) -> String {
    match part.find(['?', '[', '{']).zip(part.rfind(['?', ']', '}'])) {
        Some((first, last)) if first <= last => format!("{}*{}", &part[..first], &part[last + 1..]),
        _ => part.to_owned(),
    }
}

fn may_be(pattern: &str, name: &str) -> bool {
    let (Some(first), Some(last)) = (pattern.find(['*', '#']), pattern.rfind(['*', '#'])) else { return false };
    let middle = name.strip_prefix(&pattern[..first]).and_then(|rest| rest.strip_suffix(&pattern[last + 1..]));
    middle
        .is_some_and(|middle| pattern.contains('*') || middle.chars().all(|c| c.is_ascii_digit() || "#-_*".contains(c)))
}

/// Returns the folders that one statement uses. `target` is the table that it acts on.
pub(super) fn uses(tokens: &[Token<'_>], target: Option<TableName>, bindings: &Bindings<'_>) -> Vec<FolderUse> {
    let is_local = |at: usize| at > 0 && tokens[at - 1].key == "local";
    let has = |word: &str| tokens.iter().take(6).any(|token| token.key == word);
    // A temporary table or view is gone with its script, so all that it does with its folder is to read or fill it.
    let of_storage = match target {
        _ if has("directory") => Some(FolderRole::Write),
        _ if !has("temporary") && !has("temp") => target.map(FolderRole::LocationOf),
        _ if tokens.iter().any(|token| token.key == "select") => Some(FolderRole::Write),
        _ => Some(FolderRole::Read),
    };
    let is_path_option = |at: usize| {
        let name = if at > 0 && tokens[at].key == "=" { at - 1 } else { at };
        let option = tokens[name].text.trim_matches(['\'', '"', '`']);
        (option.eq_ignore_ascii_case("path") || option.eq_ignore_ascii_case("paths"))
            && tokens[..name].iter().any(|token| token.key == "options")
    };
    let found = |at: usize, pair: &[Token<'_>]| {
        let role = match (pair[0].key, pair[1].kind) {
            ("inpath", TokenKind::Text) => FolderRole::Read,
            ("directory", TokenKind::Text) if !is_local(at) => FolderRole::Write,
            ("location", TokenKind::Text) => of_storage?,
            ("to", TokenKind::Text) if tokens[0].key == "export" => FolderRole::Write,
            ("from", TokenKind::Text) if matches!(tokens[0].key, "import" | "copy") => FolderRole::Read,
            (_, TokenKind::Text) if is_path_option(at) && !has("local") => of_storage?,
            (".", TokenKind::QuotedName)
                if at > 1 && matches!(tokens[at - 2].key, "into" | "overwrite" | "table" | "update") =>
            {
                FolderRole::Write
            }
            (".", TokenKind::QuotedName) => FolderRole::Read,
            _ => return None,
        };
        let paths =
            bindings.spelled(pair[1].text.trim_matches('`'), |_, is_date| if is_date { DATED } else { "*" }.into());
        // The option `paths` holds a list in JSON.
        let paths: Vec<String> = serde_json::from_str(&paths).unwrap_or_else(|_| vec![paths]);
        let folders = paths.into_iter().filter_map(|path| Folder::of(&path));
        Some(folders.map(|folder| FolderUse { role, folder, span: pair[1].span }).collect::<Vec<_>>())
    };
    let mut uses = Vec::new();
    for (at, pair) in tokens.windows(2).enumerate() {
        if matches!(pair[1].kind, TokenKind::Text | TokenKind::QuotedName) {
            uses.extend(found(at, pair).unwrap_or_default());
        }
    }
    uses
}
