//! The loop from a recorded turn to its template, and back.
//!
//! `rerender` fills today's templates with a turn's own variables, and `splice` puts the result into
//! the turn. `capture` makes a scenario of a turn. No trace is ever changed.

mod capture;
mod outdated;
mod rerender;
mod sendable;
mod splice;

pub use capture::{Captured, Guard, capture};
pub use rerender::{Changed, Doubt, Replayed, ReplayedTrace, Replayer, Unproven};
pub use sendable::replay_to_send;
