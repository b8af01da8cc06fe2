//! Turns a panic into an error, since the parsers that we use were not written for every input.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    /// While work is guarded, this is `Some`. It then holds the source file in which the work has panicked, if it has.
    static GUARDED: Cell<Option<Option<String>>> = const { Cell::new(None) };
}

/// Runs `work`, and turns a panic into an error that names our source file. The panic's message is left out, since it
/// may quote a secret of the input.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match GUARDED.take() {
            Some(_) => GUARDED.set(Some(panic.location().map(|place| short_path(place.file(), place.line())))),
            None => usual(panic),
        }));
    });
    let outer = GUARDED.replace(Some(None));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let place = GUARDED.replace(outer).flatten();
    result.map_err(|_| place.unwrap_or_default())
}

/// Returns a source file's path from the crate's own folder on, without the folders of the machine that built it.
fn short_path(path: &str, line: u32) -> String {
    let before = path.rfind("/src/").map_or("", |at| &path[..at]);
    format!("{}:{line}", &path[before.rfind('/').map_or(0, |at| at + 1)..])
}
