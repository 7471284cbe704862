//! How a question can fail, and how doubts about its answer are told.

use std::io;

use rib::Completeness;

/// Why a command's output is not all there.
#[derive(Debug, thiserror::Error)]
pub enum AskError {
    /// The command was answered with this message.
    #[error("{0}")]
    Refused(String),
    /// The daemon takes no body of that size.
    #[error("{0}")]
    TooLarge(String),
    #[error(
        "cannot reach the daemon at {0}: {1}. Start it with `ribstream serve`, or read a file with --mrt"
    )]
    Unreachable(String, String),
    #[error("the reply is cut short: {0}")]
    Cut(String),
    /// Writing the output failed.
    #[error(transparent)]
    Output(#[from] io::Error),
}

pub fn refused(cause: impl ToString) -> AskError {
    AskError::Refused(cause.to_string())
}

pub fn cut(cause: impl ToString) -> AskError {
    AskError::Cut(cause.to_string())
}

/// FRR's formats say so themselves, and the others have no place for it.
pub fn tell_doubts(state: &str, reason: &str, codes: &str) {
    if state != Completeness::Synced.name() {
        tracing::warn!("the view is {state}: {reason} [{codes}]");
    } else if !codes.is_empty() {
        tracing::info!("the view is {state}: {reason} [{codes}]");
    }
}
