//! A conversation as people read it: what was said, what was run and what came back, with the
//! changes to the prompt where they happen. Every request repeats the history, so each turn adds
//! only the entries that are new in it.

mod entries;
mod incoming;
mod layout;
mod preview;
mod subagents;

pub use entries::{Entry, EntryKind, entries};
pub use incoming::{asked_of, is_tool_error, person_said, rejection, since_the_model_spoke};
pub use layout::{LaidOutLine, changed_lines, laid_out, lines_of};
pub use preview::{first_words, preview};
pub use subagents::with_subagents;
