//! The terminal interface. Keys become actions, actions change state, drawing reads state.
//!
//! | Folder | Job |
//! |---|---|
//! | `keys`, `action` | what each key asks for |
//! | `update` | what each action does to the state |
//! | `state` | everything that is known |
//! | `documents`, `tables` | the library's answers, as text and rows |
//! | `layout`, `draw` | the state on screen |
//! | `jobs` | slow work, on other threads |
//! | `system` | the terminal and the event loop |

mod action;
mod documents;
mod draw;
mod headless;
mod highlight;
mod jobs;
mod keys;
mod layout;
mod state;
mod system;
mod tables;
mod theme;
mod update;

pub use headless::Headless;
pub use keys::reference as key_reference;
use state::App;
pub use state::{Launch, Setup};
pub use system::{has_light_background, run};
pub use theme::Theme;
