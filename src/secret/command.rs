//! The slots of a command line: options and assignments that take a secret, and URLs.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::url::{is_url, slots_in_urls};
use super::{Slots, is_secret_name, slots_in_sql, unquoted};

/// How an option's value holds a secret.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Secret,
    /// Only a value in the same word counts, as in `mysql -pSECRET`. The next word would be a database.
    JoinedSecret,
    /// A user's name, this sign, and then the secret.
    Login(char),
}

/// Options whose names do not say that they take a secret, each with a part of its program's name.
const OPTIONS: [(&str, &str, Takes); 21] = [
    ("7z", "-p", Takes::JoinedSecret),
    ("bcp", "-P", Takes::Secret),
    ("beeline", "-p", Takes::Secret),
    ("cqlsh", "-p", Takes::Secret),
    ("curl", "-u", Takes::Login(':')),
    ("curl", "-U", Takes::Login(':')),
    ("curl", "--user", Takes::Login(':')),
    ("curl", "--proxy-user", Takes::Login(':')),
    ("gsql", "-W", Takes::Secret),
    ("ldap", "-w", Takes::Secret),
    ("lftp", "-u", Takes::Login(',')),
    ("maria", "-p", Takes::JoinedSecret),
    ("mongo", "-p", Takes::Secret),
    ("mysql", "-p", Takes::JoinedSecret),
    ("obclient", "-p", Takes::JoinedSecret),
    ("redis", "-a", Takes::Secret),
    ("smbclient", "-U", Takes::Login('%')),
    ("sqlcmd", "-P", Takes::Secret),
    ("sshpass", "-p", Takes::Secret),
    ("vsql", "-w", Takes::Secret),
    ("zip", "-P", Takes::Secret),
];
/// These programs take `user/secret@database`.
const ORACLE_PROGRAMS: [&str; 5] = ["sqlplus", "sqlldr", "sqluldr", "expdp", "impdp"];
/// How deep commands may be quoted within commands.
const MAX_NESTING: usize = 4;

/// A name and its value as programs and data files spell them: `name="x"`, `name: x`, and `"name", "x"`.
static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#"\\"[^\n]*?\\"|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'"#;
    let bare = r#"(?:Bearer |Basic )?[^\s'"=]\S*"#;
    let pair = format!(r#"([\w.-]+)(?:\\?['"]?\]?\s*[=:]\s*({quoted})|['"]\s*,\s*({quoted})|['"]?(?:=|: *)({bare}))"#);
    Regex::new(&pair).expect("it is constant")
});

/// The slots of a command that a shell has cut into words already, by word. It does not look into a word with white
/// space, which is SQL or a further command, and is read as such if it runs.
pub fn slots_in_words(words: &[&str]) -> Vec<Slots> {
    let mut slots: Vec<Slots> = words.iter().map(|_| Slots::default()).collect();
    let mut programs: Vec<String> = Vec::new();
    for (at, word) in words.iter().enumerate() {
        if word.contains(char::is_whitespace) && !word.starts_with('-') && !starts_with_assignment(word) {
            continue;
        }
        let own = slots_in_assignment(word);
        slots[at].add_within(0, own);
        if !word.starts_with('-') {
            if programs.iter().any(|program| ORACLE_PROGRAMS.iter().any(|name| program.contains(name))) {
                slots[at].ranges.extend(oracle_password(word));
            }
            programs.push(word.rsplit('/').next().unwrap_or_default().to_lowercase());
            continue;
        }
        let Some((option, takes)) = option_of(word, &programs, words) else { continue };
        let (index, start) = match words.get(at + 1) {
            _ if word.len() > option => (at, option + usize::from(word[option..].starts_with('='))),
            Some(next) if takes != Takes::JoinedSecret && !next.starts_with("--") => (at + 1, 0),
            _ => continue,
        };
        let value = unquoted(words[index], start..words[index].len());
        match takes {
            Takes::Login(sign) => {
                let secret = words[index][value.clone()].find(sign).map(|name| value.start + name + 1..value.end);
                slots[index].ranges.extend(secret);
            }
            Takes::Secret | Takes::JoinedSecret => slots[index].ranges.push(value),
        }
    }
    slots
}

/// The length of the option with which a word starts, if that takes a secret.
fn option_of(word: &str, programs: &[String], words: &[&str]) -> Option<(usize, Takes)> {
    let is_run = |part: &str| programs.iter().any(|program| program.contains(part));
    // What follows the command that `sshpass` starts is that command's own.
    let is_past_sshpass = programs.iter().any(|program| ["ssh", "scp", "sftp", "rsync"].contains(&program.as_str()));
    let known = OPTIONS.iter().find(|(program, option, _)| {
        let rest = word.strip_prefix(option).filter(|_| *program != "sshpass" || !is_past_sshpass);
        is_run(program)
            && rest.is_some_and(|rest| !option.starts_with("--") || rest.is_empty() || rest.starts_with('='))
    });
    let is_named = !word.contains('=') && !word.starts_with("--no-") && is_secret_name(word);
    // Any program that is given a user takes its `-p` for that user's password, but for those that take a port.
    let is_login = word == "-p"
        && words.iter().any(|other| ["-u", "-n", "--user", "--username"].contains(other))
        && !["ssh", "psql", "pg_", "datax"].iter().any(|part| is_run(part));
    match known {
        Some((_, option, takes)) if *takes == Takes::JoinedSecret || !is_named => Some((option.len(), *takes)),
        _ if is_named || is_login => Some((word.len(), Takes::Secret)),
        _ => None,
    }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_.:-".contains(c))
}

fn starts_with_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}

/// Follows `--conf=name=value` from one `=` to the next, until a name takes a secret.
fn slots_in_assignment(word: &str) -> Slots {
    let mut slots = slots_in_urls(word);
    let mut rest = 0..word.len();
    while let Some((name, _)) = word[rest.clone()].split_once('=').filter(|(name, _)| is_name(name)) {
        // In a call such as `connect(passwd="x")`, the bracket is no part of the value.
        let value = &word[rest.start + name.len() + 1..rest.end];
        let length =
            if value.starts_with(['"', '\'']) { value.trim_end_matches([')', ',']).len() } else { value.len() };
        rest = unquoted(word, rest.end - value.len()..rest.end - value.len() + length);
        if is_secret_name(name) {
            slots.ranges.push(rest);
            break;
        }
    }
    slots
}

fn oracle_password(word: &str) -> Option<Range<usize>> {
    let (user, rest) = word.split_once('/').filter(|(user, _)| !user.is_empty() && !user.starts_with(['@', '.']))?;
    let is_login = !user.contains('=') || user.to_lowercase().starts_with("user");
    is_login.then(|| user.len() + 1..user.len() + 1 + rest.rfind('@').unwrap_or(rest.len()))
}

/// The slots of a command as it is written. It also serves for comments and settings, which may quote a command.
pub fn slots_in_command(text: &str) -> Slots {
    slots_at_depth(text, 0)
}

fn slots_at_depth(text: &str, depth: usize) -> Slots {
    let mut slots = Slots::default();
    let mut sql_words: Vec<Range<usize>> = Vec::new();
    for command in commands(text) {
        let words: Vec<&str> = command.iter().map(|word| &text[word.clone()]).collect();
        for (at, inner) in slots_in_words(&words).into_iter().enumerate() {
            let start = command[at].start;
            slots.add_within(start, inner);
            if at > 0 && ["-e", "--execute", "--query"].contains(&words[at - 1]) && words[at].contains(' ') {
                slots.add_within(start, slots_in_sql(words[at]));
                sql_words.push(command[at].clone());
            } else if depth < MAX_NESTING && words[at].contains(char::is_whitespace) {
                let first_quote = words[at].find(['"', '\'']).filter(|_| starts_with_assignment(words[at]));
                let quoted = unquoted(text, start + first_quote.unwrap_or(0)..command[at].end);
                slots.add_within(quoted.start, slots_at_depth(&text[quoted], depth + 1));
            }
        }
    }
    let mut from = 0;
    while let Some(pair) = PAIR.captures_at(text, from) {
        let Some((name, value)) = pair.get(1).zip(pair.iter().skip(2).flatten().next()) else { break };
        from = name.end();
        let is_known = |slot: &Range<usize>| slot.start <= value.start() + 1 && value.start() < slot.end;
        let is_in_url = is_url(text[..name.start()].rsplit(char::is_whitespace).next().unwrap_or_default());
        if is_secret_name(name.as_str()) && !is_in_url && !slots.ranges.iter().chain(&sql_words).any(is_known) {
            slots.ranges.push(unquoted(text, value.range()));
        }
    }
    slots
}

/// The words of each command, without the quotes around a whole word, or the brackets and commas of a list.
fn commands(text: &str) -> Vec<Vec<Range<usize>>> {
    let mut commands = vec![Vec::new()];
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        if text[at..].starts_with("\\\n") {
            at += 2;
        } else if "\n;|&".contains(first) {
            commands.push(Vec::new());
            at += 1;
        } else if first.is_whitespace() || "[(".contains(first) {
            at += first.len_utf8();
        } else {
            let end = end_of_word(text, at);
            let listed = at..at + text[at..end].trim_end_matches([',', ']', ')']).len();
            let inside = unquoted(text, listed.clone());
            let is_item = inside != listed || text[at..].starts_with('-') && listed.len() <= 2;
            if let Some(command) = commands.last_mut() {
                command.push(if is_item { inside } else { at..end });
            }
            at = end;
        }
    }
    commands
}

/// A quote that is never closed, such as the apostrophe in a comment, is a character like any other.
fn end_of_word(text: &str, start: usize) -> usize {
    let mut at = start;
    while let Some(character) = text[at..].chars().next() {
        let after = at + character.len_utf8();
        at = match character {
            '\\' if text[after..].starts_with('\n') => break,
            '\\' => text.ceil_char_boundary((after + 1).min(text.len())),
            '\'' if text[start..at].chars().all(char::is_alphabetic) && at > start => after,
            '"' | '\'' => text[after..].find(character).map_or(after, |length| after + length + 1),
            ';' | '|' | '&' if !is_url(&text[start..at]) => break,
            _ if character.is_whitespace() => break,
            _ => after,
        };
    }
    at
}

#[cfg(test)]
mod tests {
    use crate::secret::masked_command;

    #[test]
    fn a_value_is_masked_where_an_option_takes_a_secret() {
        for command in [
            "beeline -u jdbc:hive2://h:10000/dw \\\n  -n etl \\\n  -p HUSH -f a.sql",
            "$BEELINE -p 'HUSH'",
            "mysql -h db -uetl -pHUSH shop",
            "sshpass -p HUSH ssh -p 22 host",
            "curl -u etl:HUSH https://example.com",
            "curl -H 'Authorization: HUSH' https://example.com",
            "DB_PW=HUSH bin/load",
            "sqoop import --password HUSH --password-file /etc/pw",
            "spark-submit --conf spark.hadoop.fs.s3a.secret.key=HUSH job.py",
            "bin/copy 'jdbc:mysql://db:3306/shop?user=a@b&password=HUSH&ssl=true'",
            "bin/copy postgres://etl:HUSH@db/shop",
            "sqlplus -s etl/HUSH@orcl @/opt/a.sql",
            "ssh host \"mysql -pHUSH -e 'select 1'\"",
            "hive -e \"SET fs.s3a.secret.key=HUSH; SELECT 1 FROM a JOIN b ON a.token=b.token\"",
            "options: [\"--password\", \"HUSH\"]",
            "connect(host=\"db\", passwd=\"HUSH\")",
        ] {
            assert_eq!(masked_command(command), command.replace("HUSH", "***"));
        }
    }

    #[test]
    fn other_values_and_references_stay() {
        for command in ["mkdir -p /data", "mysql -p shop", "beeline -p \"$PW\"", "bin/load --password {pw} --day {ds}"]
        {
            assert_eq!(masked_command(command), command);
        }
    }
}
