//! A task's settings inside its script: `-- sqldag: {core: true}`, or in a program, `# sqldag: …`.

use std::sync::Arc;

use crate::model::{ClockTime, Error, Place, Result, SourceFile, Span};
use crate::settings::{TaskEntry, yaml};

/// Returns whether the text may have a header. This is much quicker than finding the script's comments.
pub fn may_have_one(text: &str) -> bool {
    memchr::memchr2_iter(b'q', b'Q', text.as_bytes())
        .any(|at| text.as_bytes().get(at..at + 5).is_some_and(|word| word.eq_ignore_ascii_case(b"qldag")))
}

/// The inside of each line that starts with `#`.
pub fn hash_comments(text: &str) -> Vec<Span> {
    let span = |inside: &str| {
        let start = inside.as_ptr() as usize - text.as_ptr() as usize;
        Span::new(start, start + inside.len())
    };
    text.lines().filter_map(|line| line.trim_start().strip_prefix('#')).map(span).collect()
}

/// Reads the headers among a script's comments. One whose braces are still open goes on in the next comments.
pub fn read(file: &Arc<SourceFile>, comments: impl Iterator<Item = Span>, start: ClockTime) -> Result<Vec<TaskEntry>> {
    let mut comments = comments.map(Span::range).peekable();
    let mut headers = Vec::new();
    while let Some(comment) = comments.next() {
        let text = file.text[comment.clone()].trim_start_matches(['-', '*', ' ', '\t', '\n', '\u{3000}']);
        let Some(rest) =
            text.get(..6).filter(|word| word.eq_ignore_ascii_case("sqldag")).map(|_| text[6..].trim_start())
        else {
            continue;
        };
        let Some(body) = rest.strip_prefix([':', '：']).or(rest.starts_with('{').then_some(rest)) else { continue };
        let offset = comment.end - body.len();
        let mut yaml = body.to_owned();
        loop {
            let is_open = yaml.matches('{').count() > yaml.matches('}').count();
            let end = offset + yaml.len();
            let Some(next) =
                comments.next_if(|next| is_open && matches!(file.text[end..next.start].trim(), "--" | "#"))
            else {
                break;
            };
            yaml += &file.text[end..next.start].replace(['-', '#'], " ");
            yaml += &file.text[next];
        }
        let place = Place::new(file, Span::new(comment.end - text.len(), offset + yaml.trim_end().len()));
        if yaml.trim().is_empty() {
            return Err(Error::new("this header holds no settings")
                .help("start them on the same line: `-- sqldag: {core: true}`")
                .at(place));
        }
        let entry: TaskEntry = yaml::parse(&yaml.replace('\t', " "), file, offset)?;
        entry.validate(start)?;
        headers.push(entry);
    }
    Ok(headers)
}
