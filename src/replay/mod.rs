//! The loop from a recorded turn to its template, and back.
//!
//! `rerender` fills a workspace's templates with a turn's own variables, `files` does the same for the
//! user's own files, and `splice` puts the result into the turn. `capture` makes a scenario of a turn.
//! No trace is ever changed.

mod capture;
mod files;
mod outcome;
mod outdated;
mod refusal;
mod rerender;
mod sendable;
mod splice;

pub use capture::{Captured, Guard, capture};
pub use outcome::{Changed, Replayed, ReplayedTrace};
pub use refusal::{Refusal, Why};
pub use rerender::{Replayer, Today};
pub use sendable::replay_to_send;
