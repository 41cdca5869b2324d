//! From files to turns, in four steps:
//!
//! 1. `read` cuts a byte stream into JSON records.
//! 2. `formats` find the model calls in those records.
//! 3. `provider` reads each provider's request and response.
//! 4. `tree` makes the tree of sections and links the turn to its predecessor.

mod body_reader;
mod call;
mod discover;
mod event;
mod file;
mod formats;
mod intake;
mod loader;
mod pairing;
mod read;
mod reader;
mod refusal;
mod request_ids;
mod tree;

pub use body_reader::BodyReader;
pub use discover::{Discovered, discover, recordings_first};
pub use event::{Event, Mode, Progress};
pub use loader::{load, load_lines, preview, stream};
pub use read::Input;
