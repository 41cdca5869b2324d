//! What a template is, how its tags are found, and how it is filled in.
//!
//! A [`Template`] is fixed text, holes, branches and loops. It is what matching and replay work on,
//! whether it came from a file of the user's or from a workspace. [`scan()`] is the one place that
//! knows how tags are spelled, and [`parse()`] makes a template of a [`Literal`] with it.
//!
//! A workspace's templates are also rendered for real: plain ones by [`Bindings`], which gives a
//! [`Rendered`], and those with logic by [`jinja`].

mod bindings;
mod conditions;
pub mod jinja;
mod literal;
mod logic;
mod parse;
mod rendered;
mod scan;
mod shape;
mod slots;
mod trimming;

pub use bindings::Bindings;
pub use conditions::{ArmWords, NESTED, otherwise};
pub use literal::{
    Expression, InCode, Literal, Treatment, Treatments, indentation, margin_of, names_in,
};
pub use parse::{is_prose, parse};
pub use rendered::{Rendered, Span, Unresolved};
pub use scan::{Engine, Token, scan};
pub use shape::{Arm, Filler, Fixed, Indent, Logic, Tag, TagKind, Template};
pub use slots::{Slot, Syntax, slots};
pub use trimming::Trimming;
