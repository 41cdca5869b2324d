//! What keeps a search's answer from being the whole truth.

use super::{Answer, Found};
use crate::display;
use crate::model::{Gaps, Trace, Turn};
use crate::text::{counted, thousands};

/// If the provider counted over twice our tokens, and over this many more, the log lacks text.
const UNEXPLAINED_TOKENS: i64 = 1000;

/// What the model was sent that the file does not hold.
pub fn unrecorded(trace: &Trace) -> Option<String> {
    let gaps = display::gaps(
        trace
            .turns
            .iter()
            .fold(Gaps::default(), |gaps, turn| gaps | turn.gaps),
    );
    let unexplained = |turn: &Turn| {
        // Hidden framing can explain a small difference, but only where the request is whole.
        let least = if turn.exchange.from_text {
            0
        } else {
            UNEXPLAINED_TOKENS
        };
        Some(turn.remainder()).filter(|more| *more > turn.tokens().max(least))
    };
    let most = trace
        .turns
        .iter()
        .filter_map(|turn| unexplained(turn))
        .max();
    let counted_only = most.map(|tokens| {
        format!(
            "up to {} tokens that the provider counted",
            thousands(tokens)
        )
    });
    let skipped =
        (!trace.problems.is_empty()).then(|| counted(trace.problems.len(), "unreadable line"));
    let is_from_text = trace.turns.iter().any(|turn| turn.exchange.from_text);
    let added =
        is_from_text.then(|| "whatever the application added to the logged text".to_owned());
    gaps.or(counted_only)
        .or(added)
        .into_iter()
        .chain(skipped)
        .reduce(|gaps, skipped| format!("{gaps}, {skipped}"))
}

/// An agent may have cleared the text, or a server cut it off, without recording that it did.
pub fn cleared(trace: &Trace, answer: &Answer) -> Option<String> {
    let sent = answer.hits.iter().filter(|hit| hit.status == Found::Sent);
    let has_hit = |turn: &Turn| {
        sent.clone()
            .any(|hit| hit.turns.binary_search(&turn.id).is_ok())
    };
    let first = trace
        .turns
        .iter()
        .find(|turn| turn.shows_too_much() && has_hit(turn))?;
    let fate = if first.gaps.any() {
        "cleared"
    } else {
        "cut off"
    };
    Some(format!(
        "but from turn {} the provider counted less than the file holds, so it may have been {fate}",
        first.id
    ))
}
