//! The commands that explain and review a run.

pub mod check;
pub mod compare;
pub mod contrast;
pub mod costs;
pub mod diff;
pub mod export;
pub mod find;
pub mod mark;
pub mod prompts;
