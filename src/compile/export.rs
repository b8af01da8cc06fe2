//! The export of the metastore, and the DDL that it was taken with.
//!
//! An export shows production at one moment. What the DDL has gained since then is a migration that is on its way, so
//! scripts are judged against the export with that migration made. Git tells when the export was last changed. An export
//! that is newer than the last release cannot show what that release lacks either, since it is run just before the next.

use rayon::prelude::*;

use super::{Script, declarers};
use crate::bind::{History, Metastore};
use crate::cache::Cache;
use crate::model::{Error, HashSet, Place, Result};
use crate::repo::{Git, RELEASE_BRANCH};
use crate::settings::{Project, Role};

pub(super) fn metastore(project: &Project) -> Result<Metastore> {
    let mut metastore = Metastore::default();
    for path in project.metastore_paths() {
        let file = project.snapshot.text(path, project.settings.encoding.0)?;
        let is_named = || project.settings.schemas.raw.iter().any(|glob| glob.to_lowercase().ends_with(".csv"));
        if !metastore.add(&file, project.namespace)? && is_named() {
            let help = "start it with the line `table,column,type,position,partition`";
            return Err(Error::new("this export of the metastore has no header").help(help).at(Place::whole(&file)));
        }
    }
    Ok(metastore)
}

/// Returns the history as it was when the export was made. Returns `None` if git cannot tell, or if the export is newer
/// than any commit; the export then stands as it is.
pub(super) fn history_at_export(project: &Project, today: &History, cache: &Cache) -> Option<History> {
    let git = Git::around(&project.snapshot.root).ok()?;
    let snapshot = &project.snapshot;
    let exports = project.metastore_paths();
    let released = git.has_branch(RELEASE_BRANCH).then(|| git.base(RELEASE_BRANCH).ok()).flatten();
    let earlier = match released {
        Some((released, _)) if !released.has_the_same(snapshot, &exports) => released,
        _ => git.since_unchanged(snapshot, &exports).ok()??,
    };
    let earlier = Project::open(earlier).ok()?;
    let definitions = today.defined().flat_map(|(_, definitions)| definitions);
    let defining: HashSet<&str> = definitions.map(|definition| definition.source.unit.file.path.as_str()).collect();
    let mut paths = earlier.script_paths();
    paths.retain(|path| earlier.role(path) == Role::Schema || defining.contains(path));
    let files: Result<Vec<Vec<Script>>> =
        paths.par_iter().map(|path| Script::outline_file(&earlier, path, cache)).collect();
    Some(History::of(&declarers(&files.ok()?.concat())))
}
