//! Writing files so that nothing is lost or seen half-done.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::model::{Error, Result};

/// Within a project: what sqldag keeps for itself, which git is told to ignore.
pub const STATE_FOLDER: &str = ".sqldag";

/// Readers see the old content or the new, never a part.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || -> std::io::Result<()> {
        create_folder(folder)?;
        // Opened like any new file, since a private one would be unreadable to Airflow's user.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| Error::cannot(format!("write {}", path.display()), error))
}

/// Waits until no other process holds the folder. The lock ends with the file that is given.
pub fn lock_folder(folder: &Path) -> Result<File> {
    let lock = || {
        create_folder(folder)?;
        let file = File::create(folder.join(".sqldag.lock"))?;
        file.lock().map(|()| file)
    };
    lock().map_err(|error| Error::cannot(format!("lock {}", folder.display()), error))
}

fn create_folder(folder: &Path) -> std::io::Result<()> {
    let is_new_and_ours = folder.ends_with(STATE_FOLDER) && !folder.exists();
    std::fs::create_dir_all(folder)?;
    if is_new_and_ours { std::fs::write(folder.join(".gitignore"), "*\n") } else { Ok(()) }
}
