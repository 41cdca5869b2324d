//! What a reviewer keeps: notes and the reading position.

mod anchor;
mod author;
mod notebook;
mod position;
mod released;

pub use anchor::{Anchor, Anchors, Spot};
pub use author::author;
pub use notebook::{Note, Notebook, Notes, PlacedNote};
pub use position::Bookmark;
