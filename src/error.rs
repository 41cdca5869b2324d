//! The library's error type. Each message names its file and says what to do.

use std::io;
use std::path::{Path, PathBuf};

/// A result whose error is this library's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong, by what a caller can do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused. `action` completes "cannot …", as in "read".
    #[error("{}: cannot {action}: {source}", path.display())]
    Io {
        path: PathBuf,
        action: &'static str,
        source: io::Error,
    },
    /// A file's content is wrong.
    #[error("{}{}: {message}", path.display(), line.map(|n| format!(":{n}")).unwrap_or_default())]
    Invalid {
        path: PathBuf,
        line: Option<usize>,
        message: String,
    },
    /// Something that the program relies on failed. `action` completes "cannot …".
    #[error("cannot {action}: {cause}")]
    System { action: &'static str, cause: String },
    /// The terminal or standard output failed.
    #[error("cannot write the output: {0}")]
    Output(io::Error),

    /// No bot, key, check or the like has this name. `advice` says what there is.
    #[error("there is no {what} `{name}`{}", advice.as_ref().map(|advice| format!("; {advice}")).unwrap_or_default())]
    UnknownName {
        what: &'static str,
        name: String,
        advice: Option<String>,
    },
    /// A turn's number is outside the trace.
    #[error("there is no turn {number}: the trace has {turns} turn{}, counted from 1", if *turns == 1 { "" } else { "s" })]
    NoSuchTurn { number: usize, turns: usize },
    /// The arguments, or what was typed, make no sense.
    #[error("{0}")]
    Usage(String),

    /// A workspace is needed and none was found.
    #[error(
        "no promptscope.toml here or above; name a workspace with -w, or run `promptscope init`"
    )]
    NoWorkspace,
    /// Files that the prompt needs are broken. Each fault names its file.
    #[error("{}", faults.join("\n"))]
    BrokenWorkspace { faults: Vec<String> },
    /// No request body can be made that the API would accept.
    #[error("{0}")]
    Unsendable(String),
    /// As many calls to a model were made as the user allowed.
    #[error(
        "stopped at the limit of {limit} calls; the replies so far are kept, so another run goes on from here"
    )]
    OutOfCalls { limit: usize },
    /// A model's server gave no reply that can be used.
    #[error("{host}: {message}")]
    NoReply { host: String, message: String },
    /// The action does not apply to what is selected, or not yet.
    #[error("{0}")]
    NotApplicable(String),
    /// An edit was not written. Its draft is kept.
    #[error("not saved: {0}")]
    NotSaved(Box<Error>),
    /// The history of edits is empty.
    #[error("there is nothing to undo")]
    NothingToUndo,
    /// Nothing was undone since the last change.
    #[error("there is nothing to redo")]
    NothingToRedo,
    /// Whoever asked for the work no longer waits for it.
    #[error("the work was stopped")]
    Cancelled,
}

impl Error {
    /// For `map_err`: `fs::read(path).map_err(Error::io("read", path))`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |source| Error::Io {
            path: path.to_owned(),
            action,
            source,
        }
    }

    pub(crate) fn invalid(path: &Path, line: Option<usize>, message: impl Into<String>) -> Error {
        Error::Invalid {
            path: path.to_owned(),
            line,
            message: message.into(),
        }
    }

    /// For `map_err`, as [`Error::io`] is.
    pub(crate) fn system<E: ToString>(action: &'static str) -> impl FnOnce(E) -> Error {
        move |cause| Error::System {
            action,
            cause: cause.to_string(),
        }
    }
}
