//! From a key to text: which layer wins, what its variables hold, and the substitution itself.

mod layers;
mod substitute;
mod values;

pub use layers::{Layers, Winner};
pub use substitute::{Bindings, Rendered, Slot, Span, Syntax, Unresolved, slots};
pub use values::{SUFFIX, flatten, transcript};
