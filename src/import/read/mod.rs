//! From bytes to JSON records.

mod input;
mod parser;
mod pipe;
mod records;

pub use input::{Growth, Input, Opened};
pub use parser::Parser;
pub use pipe::Pipe;
pub use records::{Next, Records};
