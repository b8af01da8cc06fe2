//! `hdfs dfs` and `hadoop fs`.

use crate::script::files::file_name;
use crate::script::reader::Reader;
use crate::script::text::{Location, Text};
use crate::script::words::is_option;
use crate::sql::FolderRole;

/// Follows one command. `words` start after `dfs` or `fs`, and `folder` is the one that the command runs in.
pub fn hdfs(reader: &mut Reader<'_>, words: &[Text], folder: &str, location: Location) {
    let Some(at) = words.iter().position(|word| is_option(word) && word.after("-D").is_none()) else { return };
    let paths: Vec<&Text> = words[at + 1..].iter().filter(|word| !is_option(word)).collect();
    let Some((last, before)) = paths.split_last() else { return };
    let (reads, writes) = match words[at].to_string().as_str() {
        "-put" | "-copyFromLocal" | "-moveFromLocal" | "-appendToFile" => (&[][..], Some(last)),
        "-cp" | "-mv" | "-distcp" => (before, Some(last)),
        "-get" | "-getmerge" | "-copyToLocal" => {
            let local = if before.is_empty() { Text::from(file_name(&last.to_string())) } else { (*last).clone() };
            reader.forget_file(&local, folder);
            (&paths[..before.len().max(1)], None)
        }
        "-touchz" | "-touch" => return reader.use_folder(FolderRole::Mark, last, location),
        "-cat" | "-text" => (&paths[..], None),
        _ => return,
    };
    for path in reads {
        reader.use_folder(FolderRole::Read, path, location);
    }
    if let Some(path) = writes {
        reader.use_folder(FolderRole::Write, path, location);
    }
}
