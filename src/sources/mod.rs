//! Everything that may have written a prompt, as one [`Library`] of templates.
//!
//! `walk` finds the files under the user's folders, and `reading` the templates in each. `layers` does
//! the same for a workspace. The library indexes them all by `keys`, so that a text leads to the few
//! files that can have written it. A log may be older than a file, so each `file` has `versions`,
//! and the folder's `past` says which of them a call was made with. The packages that are `installed`
//! for the application make a library of their own. Code is indexed by its bare `words`, and is parsed
//! only once a text leads to it.

mod catalogue;
mod file;
mod installed;
mod keys;
mod layers;
mod library;
mod locate;
mod past;
mod reading;
mod versions;
mod walk;
mod words;

pub use catalogue::{Listed, may_hold_prompts, prompts, texts_of};
pub use file::{Dated, File};
pub use installed::Environments;
pub use keys::{Key, key_of, keys_at};
pub use layers::{KeyLayer, without_root};
pub use library::{Library, Moment};
pub use locate::{Location, locate};
pub use past::{Past, Sources, State, Witness, time_of};
pub use reading::{Language, read, skim, syntax_fault};
pub use versions::{Indexed, Version, lines_now};
pub use walk::{Standing, is_documentation};
pub use words::plain_words;
