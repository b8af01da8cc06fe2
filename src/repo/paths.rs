//! A project's paths, which are relative to its root and have `/` on every system.

use std::path::Path;

pub fn slashed(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}

pub fn is_foreign(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules"
}
