//! What a reviewer keeps: notes on turns, verdicts on conversations, and the reading position.

mod anchor;
mod author;
mod mark;
mod marking;
mod notebook;
mod position;
mod released;
mod verdicts;

pub use anchor::{Anchor, Anchors, KnownSpots, Spot};
pub use author::author;
pub use mark::{Mark, Opinion, Verdict, is_same_tag, tag_named};
pub use marking::{MarkChanges, MarkPlace};
pub use notebook::{Note, Notebook, Notes, PlacedNote};
pub use position::Bookmark;
pub use verdicts::{Tally, Verdicts};
