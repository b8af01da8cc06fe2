//! Runs tasks on a real engine without touching production, for `try` and `test`.
//!
//! Every table that a task writes is replaced by a table of the sandbox, which lies in one database and has a name that
//! only this run uses. The steps are:
//!
//! 1. `script` fills in a script's variables, and sorts its statements into those that run, those that are left out, and
//!    those for which the whole task is skipped.
//! 2. `rewrite` puts the sandbox's names in place of the real ones. A `world` knows which name that is.
//! 3. `guard` reads the final text afresh, and refuses it unless all that it writes belongs to this run.
//! 4. `session` hands it to the engine, and notes what has to be dropped afterwards.
//!
//! `trial` does this for the tasks that a change can `reach`, in one world for each side, and has the engine `compare`
//! the two. `unit_test` does it for one task, and compares with the rows that the test expects.

mod chance;
mod compare;
mod findings;
mod fixtures;
mod guard;
mod reach;
mod rewrite;
mod rows;
mod runner;
mod script;
mod session;
mod shape;
mod trial;
mod unit_test;
mod world;

use crate::model::{Error, Place};
pub use compare::{Comparison, Matching, Sample, SampleKind};
pub use findings::TableResult;
pub use fixtures::Fixtures;
pub use guard::Fence;
pub use runner::{State, TaskResult};
pub use session::{Engine, Made, Reply, Sandbox, Site};
pub use trial::{Request, Trial};
pub use unit_test::{TestResult, UnitTest};

/// Why a task's statements were not all run.
enum Stop {
    /// The sandbox cannot run the statements safely, or not as production would.
    Skipped(Cause),
    /// The statements would fail in production too.
    Failed(Cause),
    /// The engine is gone, so nothing more can run.
    Broken(Error),
}

#[derive(Clone)]
pub struct Cause {
    pub message: String,
    pub place: Option<Place>,
}

impl Stop {
    fn skipped(message: impl Into<String>) -> Self {
        Self::Skipped(Cause { message: message.into(), place: None })
    }

    fn failed(message: impl Into<String>) -> Self {
        Self::Failed(Cause { message: message.into(), place: None })
    }

    /// Gives the cause a place, unless it has one already, which is more exact.
    fn at(mut self, place: Place) -> Self {
        if let Self::Skipped(cause) | Self::Failed(cause) = &mut self {
            cause.place.get_or_insert(place);
        }
        self
    }

    /// Turns the stop into an error, for work without which the command cannot go on.
    fn into_error(self, action: &str) -> Error {
        match self {
            Self::Skipped(cause) | Self::Failed(cause) => {
                Error { place: cause.place, ..Error::cannot(action, cause.message) }
            }
            Self::Broken(error) => error,
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{}:{}: {}", place.path(), place.line(), self.message),
            None => f.write_str(&self.message),
        }
    }
}
