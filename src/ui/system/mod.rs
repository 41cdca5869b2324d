//! The outside world: the terminal, the event loop, the clipboard and the user's editor.

mod clipboard;
mod event_loop;
mod external_editor;
mod terminal;

pub use event_loop::run;
pub use terminal::has_light_background;
