//! Text as it comes from files and as it goes to a terminal.

pub mod escapes;
mod file;
pub mod prose;
mod replace;
mod spelling;
mod terminal;
mod word_diff;
mod words;

pub use file::{decoder, line_of, parse_toml, read_file, read_plain, read_text};
pub use replace::{remove_leftovers, write_whole};
pub use spelling::closest;
pub use terminal::{clip, inert, pad, stand_in, visible, visible_lines, width};
pub use word_diff::{DiffPiece, Edit, word_diff};
pub use words::{
    byte_size, counted, marked_count, percent, ranges, signed, thousands, turns_named,
};
