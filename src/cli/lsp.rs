//! `sqldag lsp` connects the language server to standard input and output.

use std::path::Path;

use clap::Args;
use lsp_server::Connection;

use super::Outcome;
use super::session::{Session, cache_of};

use crate::lsp::{End, serve};
use crate::model::{Error, Result};

/// Serve findings, hover, navigation, completion and rename to an editor, on standard input and output
#[derive(Args)]
#[command(after_help = "Example:\n  sqldag lsp    # your editor starts it; docs/editors.md says how")]
pub struct Lsp {
    /// Changes nothing: many editors add it
    #[arg(long)]
    stdio: bool,
}

impl Lsp {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let open_cache = |root: &Path| {
            let root = root.canonicalize().ok().filter(|_| session.cache.is_kept());
            root.and_then(|root| cache_of(&root)).unwrap_or_default()
        };
        let (connection, threads) = Connection::stdio();
        let end = serve(&connection, &session.directory, &open_cache)?;
        drop(connection);
        threads.join().map_err(|error| Error::cannot("talk to the editor", error))?;
        Ok(Outcome::failed_if(end == End::WithoutShutdown))
    }
}
