//! From a key to text: which layer wins, which variables it has, and what they hold.

mod filling;
mod jinja;
mod layers;
mod values;
mod variables;

pub use filling::Filling;
pub use jinja::JinjaDoubt;
pub use layers::{Layers, Winner};
pub use values::{SUFFIX, comes_from_bot, flatten, transcript};
pub use variables::{CONTEXT_PREFIX, REQUEST_PREFIX, slots};
