//! From bytes to JSON records.

mod archive;
mod cassette;
mod input;
pub mod log_line;
mod non_finite;
mod parser;
mod pipe;
mod records;
mod table;
mod window;

pub use cassette::is_cassette;
pub use input::{Growth, Input, Opened};
pub use parser::Parser;
pub use pipe::Pipe;
pub use records::{Next, Records};
pub use window::Nesting;
