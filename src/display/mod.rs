//! The model in words, as both the commands and the interface show it.

mod accounting;
mod counts;
mod facts;

pub use accounting::{accounting_name, plain_name, rows};
pub use counts::{fullness, gaps, tokens, turn_ranges, turns, usage};
pub use facts::{
    basis_sign, delegation, fact, has_mixed_trust, label, model, origin, quiet_fact, reason,
    starting_call, trust,
};

pub const STALE: &str = "stale reply, recorded for another request";
