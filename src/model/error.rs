//! Why a command could not do its job.

use std::fmt::{self, Display};

use super::Place;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    pub help: Option<String>,
    pub place: Option<Place>,
    /// A service heard the request and said no, so the same request is unlikely to do better.
    pub is_refusal: bool,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, place: None, is_refusal: false }
    }

    /// Makes the error `cannot <action>: <cause>`.
    pub fn cannot(action: impl Display, cause: impl Display) -> Self {
        Self::new(format!("cannot {action}: {cause}"))
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn refusal_if(self, is_refusal: bool) -> Self {
        Self { is_refusal, ..self }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{place}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
