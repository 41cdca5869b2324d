//! Text as it comes from files, as it is read, and as it goes to a terminal.
//!
//! | Question | Answered by |
//! |---|---|
//! | Where do its sentences end? | [`sentences`], [`sentences_by_line`] |
//! | What are its words, and how much do they say? | [`prose`] |
//! | Which script is it in? | [`Script`], [`is_unspaced`] |
//! | Which part is code? | [`CodeSpans`], [`Fence`] |
//! | Are two sentences one, and where do they differ? | [`likeness`], [`word_diff()`] |
//! | Which lines, words or messages changed? | [`diff`] |
//! | Is it a clock, an id or a number? | [`ValueKind`], [`without_stamps`], [`dates`] |
//! | What does it say once it is decoded? | [`escapes`] |

mod code;
pub mod dates;
pub mod diff;
mod edges;
pub mod escapes;
mod file;
pub mod likeness;
mod numbers;
mod places;
pub mod prose;
mod replace;
mod script;
mod sentence;
mod spelling;
mod terminal;
mod value_kind;
mod word_diff;

pub use code::{CodeSpans, Fence};
pub use diff::{Edit, PATIENCE, line_diff};
pub use edges::{after_line_breaks, line_start, with_marks};
pub use file::{
    decoder, file_name, folder_of, line_of, parse_toml, read_file, read_plain, read_text, slashed,
};
pub use numbers::{
    byte_size, counted, marked_count, percent, ranges, signed, thousands, turns_named,
};
pub use places::{as_number, first_run, is_one_of, places, places_within};
pub use replace::{lock_folder, remove_leftovers, write_whole};
pub use script::{Script, is_letter, is_unspaced};
pub use sentence::{sentences, sentences_by_line};
pub use spelling::closest;
pub use terminal::{
    clip, in_quotes, inert, one_line, pad, stand_in, visible, visible_block, visible_lines, width,
};
pub use value_kind::{ValueKind, is_in_date, is_stamp, is_uuid, without_stamps};
pub use word_diff::{DiffPiece, word_diff};

/// A regular expression that is part of the program.
pub fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is valid")
}

/// A regular expression that the user wrote. The error reads on from "this is".
pub fn users_pattern(written: &str, ignores_case: bool) -> Result<regex::Regex, String> {
    let mut builder = regex::RegexBuilder::new(written);
    builder
        .case_insensitive(ignores_case)
        .multi_line(true)
        .crlf(true);
    builder.build().map_err(|error| {
        // The library's message draws the pattern, and ends with the cause.
        let message = error.to_string();
        let cause = message.rsplit("error: ").next().unwrap_or_default();
        format!("no regular expression: {cause}; put \\ before a sign that is meant as text")
    })
}
