//! Editing a workspace: what can be edited, whom an edit reaches, and the changes themselves.

mod bots;
mod drafts;
mod effect;
mod entry;
mod histories;
mod impact;
mod init;
mod jinja;
mod lookup;
mod preview;
mod review;
mod target;
mod toml_field;
mod writer;

pub use effect::Effect;
pub use entry::line_of_entry;
pub use histories::{edits_of_sources, histories, next_to_step};
pub use impact::{HiddenBy, Impact, Reach, Shadowed};
pub use init::init;
pub use review::Warning;
pub use target::{Draft, PersonaField, Target};
pub use toml_field::FieldEdit;
pub use writer::Writer;
