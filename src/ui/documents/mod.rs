//! The library's answers as text to read. Most are plain functions, so they can run on a worker.

mod beside;
mod diff;
mod help;
mod history;
mod layers;
mod preview;
mod replay;
mod section;
mod turn_info;
mod why;

pub use diff::{changes, diff};
pub use help::help;
pub use history::history;
pub use layers::{layers, reset};
pub use preview::assembled;
pub use replay::{replay, replayed_turn, run_summary};
pub use section::{copied_text, leaf_text, raw, text};
pub use turn_info::turn_info;
pub use why::why;
