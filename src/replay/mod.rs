//! The loop from a recorded turn to its template, and back.
//!
//! The `replayer` asks `workspace` and `files` what today's templates make of a turn's own values, and
//! `splice` puts the answers into the turn. The `outcome` is the same for both: the changed turn, and a
//! `refusal` for each edit whose effect cannot be known. `capture` makes a scenario of a turn. No trace
//! is ever changed.

mod capture;
mod files;
mod outcome;
mod refusal;
mod replayer;
mod report;
mod sendable;
mod splice;
mod workspace;

pub use capture::{Captured, Guard, capture};
pub use outcome::{Changed, Replayed, ReplayedTrace};
pub use refusal::{Refusal, Why};
pub use replayer::{Replayer, Today};
pub use sendable::replay_to_send;
