//! The parts of a URL that take a secret.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Slots, is_secret_name};

/// Each of these forms has the secret as its first group.
static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r#"://[^\s/:@'"]*:([^\s'"]+)@"#,
        r#"jdbc:oracle:\w+:[\w${}]+/([^\s'"]+)@"#,
        // The address of a chat's webhook is its own password.
        r#"://[^\s'"]+/(?:services/T\w+/B\w+|hook|webhooks?)/([\w/-]{16,})"#,
    ]
    .map(|form| Regex::new(form).expect("it is constant"))
});
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[?&;#:,/]([\w.-]+)=(\{[^}'"]*\}|[^\s&;'"]+)"#).expect("it is constant"));

pub fn is_url(text: &str) -> bool {
    text.contains("://") || text.contains("jdbc:")
}

pub fn slots_in_urls(text: &str) -> Slots {
    let mut slots = Slots::default();
    if !is_url(text) {
        return slots;
    }
    for found in FORMS.iter().flat_map(|form| form.captures_iter(text)).filter_map(|groups| groups.get(1)) {
        // In `//host:3306/shop?user=a@b`, what follows the colon is a port.
        let after_port = found.as_str().trim_start_matches(|c: char| c.is_ascii_digit());
        let is_port = after_port.len() < found.len() && after_port.starts_with(['/', ';']) && after_port.contains('=');
        if !is_port {
            slots.ranges.push(found.range());
        }
    }
    // Some drivers put commas between parameters, so the next one may lie within what looks like this one's value.
    let mut from = 0;
    while let Some(parameter) = PARAMETER.captures_at(text, from) {
        let name = &parameter[1];
        from = parameter.get(1).map_or(text.len(), |name| name.end());
        if is_secret_name(name) || ["key", "sig", "sign", "signature"].contains(&name.to_lowercase().as_str()) {
            slots.ranges.extend(parameter.get(2).map(|value| value.range()));
        }
    }
    slots
}
