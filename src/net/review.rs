//! Keeps one comment on a merge request or a pull request up to date, whichever host it is on.
//!
//! The comment starts with a hidden marker, by which later runs find it. It has two parts, which different jobs write.

use crate::model::Result;

const TRIAL_MARKER: &str = "\n\n<!-- sqldag-try:";
const CUT_NOTICE: &str = "\n\nThe rest is too long for a comment. The job's log has all of it.";

/// The change under review, on GitLab or GitHub.
pub trait ReviewHost {
    /// The most that a comment may hold.
    fn max_characters(&self) -> usize;
    /// The comment by our own account that starts with `marker`.
    fn find(&self, marker: &str) -> Result<Option<Comment>>;
    /// Replaces the text of the comment with that id, or with none, posts a new one.
    fn write(&self, id: Option<u64>, body: &str) -> Result<Posted>;
}

pub struct Comment {
    pub id: u64,
    pub body: String,
}

impl Comment {
    /// Reads a comment as both hosts list it, if it starts with the marker.
    pub(super) fn marked(listed: &serde_json::Value, marker: &str) -> Option<Self> {
        let body = listed["body"].as_str().filter(|body| body.starts_with(marker))?;
        Some(Self { id: listed["id"].as_u64()?, body: body.to_owned() })
    }
}

pub enum Posted {
    New,
    Updated,
    Unchanged,
    /// The host forbids it for this reason, as it does with the token of a pull request from a fork.
    NotAllowed(String),
}

#[derive(Clone, Copy)]
pub enum Part {
    Review,
    Trial,
}

/// What one job has to say.
pub struct Contribution<'a> {
    /// The project's name, which tells apart the comments of several projects in one repository.
    pub project: &'a str,
    /// The commit that the job runs on.
    pub commit: &'a str,
    pub part: Part,
    pub markdown: &'a str,
}

impl Contribution<'_> {
    pub fn post(&self, host: &dyn ReviewHost) -> Result<Posted> {
        let marker = format!("<!-- sqldag:{} -->", self.project.replace("--", "-_"));
        let old = host.find(&marker)?;
        let old_parts = old.as_ref().and_then(|comment| comment.body.strip_prefix(&marker)).unwrap_or_default();
        // Each part gets a fixed share, so that a long one cannot push the other out.
        let room = (host.max_characters() - marker.len()) / 2 - 200;
        let body = format!("{marker}{}", self.in_place_of_its_part(old_parts, room));
        match old {
            Some(old) if old.body == body => Ok(Posted::Unchanged),
            _ => host.write(old.map(|comment| comment.id), &body),
        }
    }

    /// The numbers that a trial gave for an earlier commit would mislead, so a review drops them.
    fn in_place_of_its_part(&self, old: &str, room: usize) -> String {
        let trial_marker = format!("{TRIAL_MARKER}{} -->\n", self.commit.replace("--", ""));
        let (review, trial) = old.split_at(old.find(TRIAL_MARKER).unwrap_or(old.len()));
        let new = fitted(self.markdown.trim_end(), room);
        match self.part {
            Part::Review if trial.starts_with(&trial_marker) => format!("\n{new}{trial}"),
            Part::Review => format!("\n{new}"),
            Part::Trial => format!("{review}{trial_marker}{new}"),
        }
    }
}

/// Cuts Markdown at the end of a line, and closes the block of code in which that line stands.
fn fitted(markdown: &str, characters: usize) -> String {
    let Some((end, _)) = markdown.char_indices().nth(characters) else { return markdown.to_owned() };
    let kept = markdown[..end].rsplit_once('\n').map_or("", |(lines, _)| lines);
    let mut open_fence = "";
    for line in kept.lines() {
        let fence = &line[..line.len() - line.trim_start_matches('`').len()];
        if open_fence.is_empty() && fence.len() >= 3 && !line[fence.len()..].contains('`') {
            open_fence = fence;
        } else if line == open_fence {
            open_fence = "";
        }
    }
    format!("{kept}\n{open_fence}{CUT_NOTICE}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_closes_its_block_of_code() {
        assert_eq!(fitted("a\n```sql\nb\nccc\n```", 12), format!("a\n```sql\nb\n```{CUT_NOTICE}"));
        assert_eq!(fitted("长长长", 3), "长长长");
    }
}
