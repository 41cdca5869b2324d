//! promptscope shows each call to a language model as a tree of sections, each with its source,
//! trust level, selection reason and token cost.
//!
//! The library's public part lets an application assemble its prompts from a [`workspace`], with
//! the counts in [`tokens`]. Everything else serves the `promptscope` program.

#![deny(clippy::unwrap_used)]

mod analysis;
mod batches;
mod cancel;
mod changes;
mod checks;
mod cli;
mod compression;
mod config;
mod contrast;
mod display;
mod edit;
mod error;
mod experiment;
mod export;
mod filter;
mod http;
mod import;
#[doc(hidden)]
pub mod internals;
mod kept;
mod limits;
mod matching;
mod memo;
mod model;
mod notes;
mod parallel;
mod program;
mod provider;
mod record;
mod replay;
mod report;
mod repository;
mod rerun;
mod results;
mod run;
mod secrets;
mod sources;
mod template;
mod text;
pub mod tokens;
mod transcript;
mod trust;
mod ui;
pub mod workspace;

#[doc(hidden)]
pub use cli::main;
pub use error::{Error, Result};

/// The settings of a property test that tries the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// For a property test: texts made of this many of the pieces.
#[cfg(test)]
fn text_of(
    pieces: &'static [&'static str],
    count: std::ops::Range<usize>,
) -> impl proptest::strategy::Strategy<Value = String> {
    let chosen = proptest::collection::vec(proptest::sample::select(pieces), count);
    proptest::strategy::Strategy::prop_map(chosen, |chosen| chosen.concat())
}
