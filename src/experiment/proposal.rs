//! A filter that describes a reply.

use crate::analysis::{calls, said};
use crate::filter::quoted;
use crate::model::Turn;

/// A model seldom repeats more of its opening than this.
const OPENING_WORDS: usize = 3;

/// A filter that holds for the turn's recorded reply, for the user to start from.
pub fn proposed_filter(turn: &Turn) -> Option<String> {
    if let Some((tool, _)) = calls(turn).next() {
        return Some(format!("calls:{}", quoted(tool)));
    }
    let said = said(turn);
    let line = said.trim_start().lines().next()?;
    let opening: String = line.split_inclusive(' ').take(OPENING_WORDS).collect();
    let pattern = regex::escape(opening.trim_end()).replace(['\'', '"'], ".");
    Some(format!("says:{}", quoted(&pattern)))
}
