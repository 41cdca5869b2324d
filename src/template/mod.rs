//! Fills in templates, and remembers which bytes came from which variable.
//!
//! The caller says which variables there are, in [`Bindings`]. The result is a [`Rendered`].
//! Templates with logic go through [`jinja`].

mod bindings;
pub mod jinja;
mod logic;
mod rendered;
mod slots;

pub use bindings::Bindings;
pub use rendered::{Rendered, Span, Unresolved};
pub use slots::{Slot, Syntax, slots};
