//! The loop from a recorded turn to its template, and back.
//!
//! `matching` finds the files that recorded text came from, and `locate` opens them safely.
//! `rerender` fills today's templates with a turn's own variables, and `splice` puts the result into
//! the turn. `capture` makes a scenario of a turn. No trace is ever changed.

mod capture;
mod locate;
mod matching;
mod outdated;
mod rerender;
mod sendable;
mod splice;
mod tree;

pub use capture::{Captured, Guard, capture};
pub use locate::{Location, locate};
pub use matching::Matcher;
pub use rerender::{Changed, Doubt, Replayed, Replayer, Run, Unproven};
pub use sendable::replay_to_send;
