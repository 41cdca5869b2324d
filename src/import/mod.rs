//! From files to turns, in four steps:
//!
//! 1. `read` cuts a byte stream into JSON records.
//! 2. `formats` find the model calls in those records.
//! 3. `provider` reads each provider's request and response.
//! 4. `tree` makes the tree of sections and links the turn to its predecessor.

mod call;
mod discover;
mod file;
mod formats;
mod loader;
mod read;
mod tree;

pub use discover::{Discovered, discover};
pub use loader::{Event, Mode, Progress, load, load_lines, stream};
pub use read::Input;
