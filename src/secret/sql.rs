//! The slots of SQL: properties that take a secret, URLs, and the variables that lead into those.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::url::slots_in_urls;
use super::{Slots, is_secret_name, slots_in_command, unquoted};
use crate::sql::{FragmentKind, fragments};

/// Text with none of these has no slot. Most scripts are like that, and need no closer look.
const MARKS: [&str; 22] = [
    "密",
    "口令",
    "pass",
    "pw",
    "secret",
    "token",
    "credential",
    "key",
    "auth",
    "jaas",
    "sas",
    "webhook",
    "://",
    "jdbc:",
    "identified",
    "aes_",
    " -p",
    " -u",
    " -a",
    " -w",
    "!connect",
    "@",
];

/// A name and then a string on the same line. It finds what a missing quote has put out of the reach of tokens.
static LOOSE_PAIR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([\w.-]+)['"`]?[ =]*('[^\n]*|"[^\n]*)"#).expect("it is constant"));

/// "Password" or "key" in Chinese, and then its value.
static CHINESE_NOTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?:密码|口令|密钥) *[:：=是为] *([!-~]+)").expect("it is constant"));
/// An entry of a header's `vars`.
static HEADER_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([\w.]+)"?: +("[^"\n]*"|'[^'\n]*'|[^\s,{}]+)"#).expect("it is constant"));

#[derive(Clone, Copy, PartialEq)]
enum WordKind {
    Word,
    Text,
    Sign,
}

struct Token {
    kind: WordKind,
    range: Range<usize>,
}

struct Finder<'a> {
    text: &'a str,
    slots: Slots,
    /// Each variable that a SET or the header binds, with the range of its value.
    assignments: Vec<(&'a str, Range<usize>)>,
}

/// Returns the slots of a text, which need not be valid SQL, and may hold Jinja.
pub fn slots_in_sql(text: &str) -> Slots {
    let lower = text.to_ascii_lowercase();
    if !MARKS.iter().any(|mark| lower.contains(mark)) {
        return Slots::default();
    }
    let mut finder = Finder { text, slots: Slots::default(), assignments: Vec::new() };
    let mut tokens = Vec::new();
    let mut has_doubtful_quotes = false;
    for fragment in fragments(text, 0) {
        let range = fragment.span.range();
        match fragment.kind {
            FragmentKind::Semicolon => finder.statement(&std::mem::take(&mut tokens)),
            FragmentKind::LineComment | FragmentKind::BlockComment => finder.comment(range),
            FragmentKind::Code => add_tokens(text, range, &mut tokens),
            FragmentKind::QuotedName => tokens.push(Token { kind: WordKind::Word, range }),
            FragmentKind::Text | FragmentKind::RawText => {
                has_doubtful_quotes |= !fragment.is_closed() || text[range.clone()].contains('\n');
                tokens.push(Token { kind: WordKind::Text, range });
            }
        }
    }
    finder.statement(&tokens);
    if has_doubtful_quotes {
        finder.loose_pairs(0..text.len());
        finder.slots.add_within(0, slots_in_urls(text));
    }
    finder.follow_variables();
    Slots { are_in_sql: true, ..finder.slots }
}

fn add_tokens(text: &str, code: Range<usize>, tokens: &mut Vec<Token>) {
    let is_word_part = |character: char| character.is_alphanumeric() || "_.-:${}".contains(character);
    for (offset, character) in text[code.clone()].char_indices() {
        let start = code.start + offset;
        let range = start..start + character.len_utf8();
        match tokens.last_mut() {
            _ if character.is_whitespace() => {}
            Some(last) if is_word_part(character) && last.kind == WordKind::Word && last.range.end == start => {
                last.range.end = range.end;
            }
            _ => tokens
                .push(Token { kind: if is_word_part(character) { WordKind::Word } else { WordKind::Sign }, range }),
        }
    }
}

impl<'a> Finder<'a> {
    fn inside(&self, token: &Token) -> &'a str {
        &self.text[unquoted(self.text, token.range.clone())]
    }

    fn is(&self, token: Option<&Token>, word: &str) -> bool {
        token.is_some_and(|token| self.text[token.range.clone()].eq_ignore_ascii_case(word))
    }

    fn add_slot(&mut self, value: &Token) {
        self.slots.ranges.push(unquoted(self.text, value.range.clone()));
    }

    fn add_command(&mut self, range: Range<usize>) {
        self.slots.add_within(range.start, slots_in_command(&self.text[range]));
    }

    /// A comment may hold a command, a note such as `password: x`, or SQL that is switched off.
    fn comment(&mut self, range: Range<usize>) {
        let start = range.start + 2;
        let text = &self.text[range.start + 2..range.end];
        let mut slots = slots_in_command(text);
        // In `a.token=b.token`, a column is compared with its namesake.
        slots.ranges.retain(|slot| {
            let column = text[slot.clone()].rsplit_once('.').map(|(_, column)| column);
            column.is_none_or(|column| !text[..slot.start].ends_with(&format!(".{column}=")))
        });
        slots.ranges.extend(CHINESE_NOTE.captures_iter(text).filter_map(|note| Some(note.get(1)?.range())));
        self.slots.add_within(start, slots);
        for (name, value) in HEADER_ENTRY.captures_iter(text).filter_map(|entry| entry.get(1).zip(entry.get(2))) {
            self.assignments.push((name.as_str(), unquoted(self.text, start + value.start()..start + value.end())));
        }
        self.loose_pairs(range);
    }

    fn loose_pairs(&mut self, range: Range<usize>) {
        let mut from = range.start;
        while let Some(pair) = LOOSE_PAIR.captures_at(&self.text[..range.end], from) {
            let Some((name, rest)) = pair.get(1).zip(pair.get(2)) else { break };
            from = name.end();
            let word_before = self.text[..name.start()].split_whitespace().next_back().unwrap_or_default();
            if is_secret_name(name.as_str()) || word_before.eq_ignore_ascii_case("identified") {
                let (quote, value) = rest.as_str().split_at(1);
                self.slots.ranges.push(rest.start() + 1..rest.start() + 1 + value.find(quote).unwrap_or(value.len()));
            }
        }
    }

    fn statement(&mut self, tokens: &[Token]) {
        let Some((first, last)) = tokens.first().zip(tokens.last()) else { return };
        if self.is(Some(first), "!") && self.is(tokens.get(1), "connect") {
            // After the address and the user comes the password.
            let line = self.text[first.range.start..].lines().next().unwrap_or_default();
            let password = line.split_whitespace().nth(3).and_then(|word| Some((line.rfind(word)?, word.len())));
            self.slots
                .ranges
                .extend(password.map(|(at, length)| first.range.start + at..first.range.start + at + length));
        }
        if ["dfs", "!", "add"].iter().any(|word| self.is(Some(first), word)) {
            self.add_command(first.range.start..last.range.end);
        }
        let mut assigns_columns = false;
        // How many brackets are open, counted from the one that starts a list of properties.
        let mut depth_in_properties = 0;
        for (at, token) in tokens.iter().enumerate() {
            let previous = at.checked_sub(1).map(|before| &tokens[before]);
            assigns_columns |= self.is(Some(token), "update");
            if self.is(Some(token), "(") && (depth_in_properties > 0 || self.starts_properties(previous)) {
                depth_in_properties += 1;
            } else if self.is(Some(token), ")") && depth_in_properties > 0 {
                depth_in_properties -= 1;
            } else if self.is(Some(token), "set") && !assigns_columns {
                self.set(&tokens[at + 1..], at == 0);
            } else if token.kind == WordKind::Text && (depth_in_properties > 0 || self.is(previous, "using")) {
                self.add_command(unquoted(self.text, token.range.clone()));
            } else if token.kind == WordKind::Text {
                self.slots.add_within(token.range.start, slots_in_urls(&self.text[token.range.clone()]));
            }
            if token.kind != WordKind::Sign {
                self.property(&tokens[at..], depth_in_properties > 0);
            }
        }
    }

    fn starts_properties(&self, before_bracket: Option<&Token>) -> bool {
        let word = before_bracket.map(|token| self.inside(token).to_ascii_lowercase()).unwrap_or_default();
        word.ends_with("properties") || ["options", "with", "credential", "encryption"].contains(&word.as_str())
    }

    /// `tokens` start with what may be a name that takes a secret.
    fn property(&mut self, tokens: &[Token], is_in_properties: bool) {
        let name = self.inside(&tokens[0]);
        let is_operator = |token: &&Token| self.is(Some(token), "=") || self.is(Some(token), ">");
        let operators = tokens[1..].iter().take_while(is_operator).count();
        let Some(value) = tokens.get(1 + operators) else { return };
        let is_key_of_cipher = self.is(Some(value), "(") && name.to_ascii_lowercase().contains("aes_");
        if is_key_of_cipher {
            return self.cipher_key(&tokens[2..]);
        }
        if name.eq_ignore_ascii_case("identified") {
            let password = tokens.iter().take(6).find(|token| token.kind == WordKind::Text);
            return self.slots.ranges.extend(password.map(|token| unquoted(self.text, token.range.clone())));
        }
        // Elsewhere `token = 'x'` compares a column. A string right after a name, or compared with a string, does not.
        let is_property = match value.kind {
            WordKind::Text => is_in_properties || operators != 1 || tokens[0].kind == WordKind::Text,
            WordKind::Word => is_in_properties,
            WordKind::Sign => false,
        };
        let is_comparison =
            operators == 1 && !self.is(tokens.get(1), "=") || operators == 2 && self.is(tokens.get(1), ">");
        if is_property && !is_comparison && is_secret_name(name) {
            // Strings that stand side by side are one value.
            let further = tokens[2 + operators..].iter().take_while(|token| token.kind == WordKind::Text);
            for part in [value].into_iter().chain(further) {
                self.add_slot(part);
            }
        }
    }

    /// `arguments` are the tokens after the bracket of a call such as `aes_decrypt(value, key)`.
    fn cipher_key(&mut self, arguments: &[Token]) {
        let mut depth = 0;
        let mut commas = 0;
        for token in arguments {
            match &self.text[token.range.clone()] {
                "(" => depth += 1,
                ")" if depth == 0 => return,
                ")" => depth -= 1,
                "," if depth == 0 => commas += 1,
                _ if commas == 1 && token.kind == WordKind::Text => self.add_slot(token),
                _ => {}
            }
        }
    }

    /// `tokens` follow the word SET. Where that does not start its statement, a `;` may be missing before it, or it
    /// may be Jinja's. It then counts to the end of its line.
    fn set(&mut self, tokens: &[Token], starts_statement: bool) {
        let [name, equals, first, ..] = tokens else { return };
        if !self.is(Some(equals), "=") {
            return;
        }
        let rest = &self.text[first.range.start..tokens[tokens.len() - 1].range.end];
        let raw = if starts_statement { rest } else { rest.lines().next().unwrap_or_default() };
        let raw = raw.split("%}").next().unwrap_or_default().trim_end_matches([' ', '-']);
        let value = unquoted(self.text, first.range.start..first.range.start + raw.len());
        let name = self.inside(name).rsplit(':').next().unwrap_or_default();
        if is_secret_name(name) {
            self.slots.ranges.push(value);
        } else {
            // The value may be a piece of a query, in which `token='x'` compares a column.
            if name.contains('.') {
                self.add_command(value.clone());
            }
            self.slots.add_within(value.start, slots_in_urls(&self.text[value.clone()]));
            self.assignments.push((name, value));
        }
    }

    /// A variable is bound before it is used, so one pass from the last SET to the first finds every chain.
    fn follow_variables(&mut self) {
        let mut secret_names = self.slots.variables(self.text);
        for (name, value) in std::mem::take(&mut self.assignments).into_iter().rev() {
            if secret_names.contains(&name) {
                secret_names.extend(Slots { ranges: vec![value.clone()], are_in_sql: true }.variables(self.text));
                self.slots.ranges.push(value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::secret::masked_sql;

    #[test]
    fn a_value_is_masked_where_a_property_takes_a_secret() {
        for sql in [
            "CREATE TEMPORARY VIEW v USING jdbc OPTIONS (user 'etl', password 'HUSH', dbtable 'a')",
            "CREATE TABLE t USING jdbc OPTIONS (`password` = \"HUSH\")",
            "CREATE TABLE t (a INT) TBLPROPERTIES ('hive.sql.dbcp.password'\n = 'HUSH', 'orc.compress' = 'ZLIB')",
            "CREATE TABLE t USING jdbc OPTIONS (url 'jdbc:mysql://db/shop?password=HUSH')",
            "CREATE TABLE t (a INT) LOCATION 's3a://id:HUSH@bucket/t'",
            "SET fs.s3a.secret.key = HUSH; SELECT 1",
            "SET hivevar:a=HUSH; SET b=${a}; CREATE TABLE t USING jdbc OPTIONS (password '${hiveconf:b}')",
            "USE dw\nSET my.password=HUSH\nSELECT 1",
            "{% set a = 'HUSH' %} CREATE TABLE t USING jdbc OPTIONS (password '{{ a }}')",
            "CREATE TABLE t USING jdbc OPTIONS (user 'etl,\n password 'HUSH",
            "SELECT aes_decrypt(unbase64(phone), 'HUSH', 'ECB') FROM t",
            "-- beeline -p HUSH -f this.sql\n-- OPTIONS (password 'HUSH')\nSELECT 1",
            "dfs -Dfs.s3a.access.key=HUSH -ls /a",
            "-- sqldag: { vars: { conn: HUSH } }\nCREATE TABLE t USING jdbc OPTIONS (password '${conn}')",
            "CREATE TABLE t USING jdbc OPTIONS (url 'jdbc:teradata://db/USER=etl,PASSWORD=HUSH')",
            "CREATE TABLE t USING jdbc OPTIONS (password 'HUSH' 'HUSH')",
            "-- 密码：HUSH\nSELECT 1",
        ] {
            assert_eq!(masked_sql(sql, str::to_owned), sql.replace("HUSH", "***"));
        }
    }

    #[test]
    fn a_secret_is_masked_whatever_it_looks_like() {
        for (sql, secret) in [("OPTIONS (password '$AB')", "$AB"), ("'jdbc:sqlserver://h;password={a;b}'", "{a;b}")] {
            assert_eq!(masked_sql(sql, str::to_owned), sql.replace(secret, "***"));
        }
    }

    #[test]
    fn queries_stay_as_they_are() {
        for sql in [
            "SELECT 1 FROM a JOIN b ON a.device_token = b.device_token WHERE a.password = 'x' AND token >= 'a'",
            "SET hivevar:is_pass=Y; -- grouped by 'country' AND a.device_token=b.device_token",
            "UPDATE t SET token = 'expired', pwd = s.pwd",
            "CREATE TABLE t (password STRING COMMENT 'hashed', token STRING)",
            "SELECT named_struct('token', 'none'), 'password' AS kind, m['secret'] FROM t",
        ] {
            assert_eq!(masked_sql(sql, str::to_owned), sql);
        }
    }
}
