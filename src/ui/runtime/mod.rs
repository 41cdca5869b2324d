//! What runs the app: the event loop on a terminal, or a test without one. The clipboard and the
//! user's editor are reached from here too.

mod clipboard;
mod clusters;
mod event_loop;
mod external_editor;
mod headless;
mod terminal;

pub use event_loop::run;
pub use headless::Headless;
pub use terminal::has_light_background;
