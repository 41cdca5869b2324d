//! What a reviewer keeps and shares: notes, the reading position, and exports.

mod anchor;
pub mod export;
mod notebook;
mod position;

pub use anchor::{Anchor, Anchors, Spot};
pub use notebook::{Note, Notebook, Notes, PlacedNote};
pub use position::Bookmark;
