//! Filters that describe a reply.

use crate::analysis::{calls, said};
use crate::filter::{Filter, quoted};
use crate::model::Turn;
use crate::{Error, Result};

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

/// Parses a filter that fresh replies are tested with.
pub fn reply_filter(written: &str) -> Result<Filter> {
    let filter = Filter::parse(written)?;
    if !filter.describes_reply() || filter.needs_findings() || filter.needs_notes() {
        return Err(Error::Usage(
            "describe the reply with calls:NAME or says:PATTERN; other terms are about the prompt, and a new reply has no findings or notes".into(),
        ));
    }
    Ok(filter)
}
