//! Which options, properties and variables take a secret.

/// A name with a word that ends in one of these takes a secret, as `PGPASSWORD` and `client.secret.value` do.
const ANYWHERE: [&str; 11] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "credential",
    "credentials",
    "apikey",
    "accesskey",
    "secretkey",
    "authorization",
    "jaas",
];
/// These words count only at the end of a name, since `pass_rate` and `token_count` are data.
const AT_THE_END: [&str; 5] = ["pw", "pwd", "pass", "token", "webhook"];
/// The words that make a `key` after them a secret.
const KINDS_OF_KEY: [&str; 9] =
    ["access", "account", "aes", "api", "app", "encrypt", "encryption", "private", "signing"];
/// A name that ends in one of these tells where a secret is or what it is like, as `password-file` does.
const POINTERS: [&str; 15] = [
    "alias", "bypass", "class", "column", "compass", "dir", "enabled", "env", "file", "length", "name", "path",
    "provider", "table", "type",
];

pub fn is_secret_name(name: &str) -> bool {
    let words = words_of(name);
    let Some(last) = words.last().filter(|last| !POINTERS.contains(&last.as_str())) else { return false };
    if ["is", "has", "use", "need", "enable"].contains(&words[0].as_str()) {
        return false;
    }
    let is_secret_pair = |pair: &[String]| match (pair[0].as_str(), pair[1].as_str()) {
        (kind, "key") => KINDS_OF_KEY.contains(&kind),
        pair => matches!(pair, ("webhook", "url") | ("auth", "user") | ("fs", "sas") | ("azure", "sas")),
    };
    words.iter().any(|word| ANYWHERE.iter().any(|end| word.ends_with(end)))
        || AT_THE_END.iter().any(|end| last.ends_with(end))
        || words.windows(2).any(is_secret_pair)
}

/// Cuts at punctuation, at digits, and where a capital follows a small letter. The words come in lower case.
fn words_of(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for character in name.chars() {
        if !character.is_alphabetic() || previous.is_lowercase() && character.is_uppercase() {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| character.is_alphabetic()) {
            word.extend(character.to_lowercase());
        }
        previous = character;
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::is_secret_name;

    #[test]
    fn names_of_secrets_are_told_from_names_of_data() {
        for name in ["DB_PW", "PGPASSWORD", "dbpass2", "accessKeySecret", "fs.azure.account.key.shop", "api-key"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["pass_rate", "password-file", "token_count", "primary_key", "bypass", "credentials.provider", ""] {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
