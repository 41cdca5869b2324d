//! Editing a workspace so that nothing is lost.

mod disk;
mod drafts;
mod history;
mod impact;
mod init;
mod review;
mod style;
mod target;
mod toml_field;
mod writer;

pub use drafts::Draft;
pub use history::Undone;
pub use impact::{Hider, Reach, Shadowed};
pub use init::init;
pub use review::Warning;
pub use target::{PersonaField, Target};
pub use writer::{Saved, Writer};
