//! promptscope shows each call to a language model as a tree of sections, each with its source,
//! trust level, selection reason and token cost.
//!
//! Data flows one way: files → [`import`] or [`workspace`] → [`model`] → [`analysis`] → [`ui`] or
//! [`cli`].

#![deny(clippy::unwrap_used)]

pub mod analysis;
pub mod cli;
pub mod config;
mod error;
pub mod import;
pub mod limits;
pub mod model;
pub mod refine;
pub mod replay;
pub mod review;
pub mod text;
pub mod tokens;
pub mod ui;
pub mod workspace;

pub use error::{Error, Result};
