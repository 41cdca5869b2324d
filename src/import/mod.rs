//! From files to turns, in four steps:
//!
//! 1. [`read`] cuts a byte stream into JSON records.
//! 2. [`containers`] find the model calls in those records.
//! 3. [`dialects`] read each provider's request and response.
//! 4. [`build`] makes the tree of sections and links the turn to its predecessor.

mod build;
mod call;
mod containers;
mod dialects;
mod discover;
mod file;
mod loader;
mod read;

pub use discover::{Discovered, discover};
pub use loader::{Event, Mode, Progress, load, load_lines, stream};
pub use read::Input;
