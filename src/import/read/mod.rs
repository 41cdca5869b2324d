//! From bytes to JSON records.

mod input;
mod parser;
mod records;

pub use input::{Growth, Input, Opened};
pub use parser::Parser;
pub use records::{Next, Records};
