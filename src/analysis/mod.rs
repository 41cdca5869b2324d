//! Answers about a run. Each is a plain function of a trace, so it can run on any thread.

pub mod credentials;
pub(crate) mod escapes;
