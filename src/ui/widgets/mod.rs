//! The parts that features are built from. None of them knows a feature.

mod bars;
mod beside;
mod canvas;
mod cursor;
mod document;
mod field;
mod highlight;
pub mod layout;
mod reader;
mod shorten;
mod word_diff;
pub mod wrap;

pub use bars::{HeaderPart, draw_header, draw_hints, draw_notice};
pub use beside::write_beside;
pub use canvas::Canvas;
pub use cursor::Cursor;
pub use document::{Document, DocumentBuilder, TextSyntax, ToneSpans, line_tones};
pub use field::TextField;
pub use highlight::Highlighter;
pub use reader::TextReader;
pub use shorten::{shorten, shorten_name, shorten_source};
pub use word_diff::{changes, write_diff};

/// A piece of text, and the tone that it is drawn in.
pub type Toned = (String, super::theme::Tone);
