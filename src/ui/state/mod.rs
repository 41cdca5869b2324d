//! Everything that the interface knows. Nothing here draws or reads the terminal.

mod app;
mod author;
mod banner;
mod choice;
mod cursor;
mod document;
mod editor;
mod field;
mod outline;
mod overlay;
mod reader;
mod run;
mod tree;
mod view;
pub mod wrap;

pub use app::{App, Effect, Extent, Launch, Screen, Setup};
pub use author::Author;
pub use choice::{Asks, Choice, ExportKind, Jump, NoteDraft, Resolution};
pub use cursor::Cursor;
pub use document::{Document, Spans, Syntax, Writer};
pub use editor::{Editor, Outlook};
pub use field::Field;
pub use outline::{GONE, SETTINGS};
pub use overlay::{Item, List, ListKind, Overlay, Prompt, Table};
pub use reader::Reader;
pub use run::{Mark, Review, Run};
pub use tree::{Filter, Row, Tree};
pub use view::{Base, Pane, Tab, View};
