//! A prompt of which the provider read only a part.

use super::messages::largest_leaf;
use super::{Check, CheckReport, CheckStep, Finding};
use crate::display;
use crate::model::Turn;
use crate::text::thousands;

pub const CHECK: Check = Check {
    name: "truncated-input",
    fires: "the provider read clearly less than was sent",
    rationale: "\
A local server cuts what does not fit its window, often from the start, and answers as if nothing had happened.
The only sign is its count of input tokens. That must be far below ours, with a wider margin where ours is an
estimate, or be well below it and the size of a usual window. Only the latter counts for an estimate of text in
another script than Latin. Prompts with media or reasoning are left out, and so are counts that may omit cached tokens.",
    example: r#"{"request": {...9,000 tokens...}, "response": {"usage": {"prompt_tokens": 2048}}}"#,
    observer: || Box::new(observe),
};

/// No window is smaller, so a lower count has another cause.
const SMALLEST_WINDOW: i64 = 500;
/// A server keeps a few tokens of its window free.
const SPARE: u64 = 8;

fn observe(step: &CheckStep, report: &mut CheckReport) {
    let turn = step.turn;
    let Some(read) = turn.usage.input.filter(|read| *read >= SMALLEST_WINDOW) else {
        return;
    };
    let fills_a_window = (read as u64).next_power_of_two() - read as u64 <= SPARE;
    let is_short = if fills_a_window {
        turn.tokens() / 3 > read / 2
    } else {
        // Tracers differ in whether their count includes what was read from the cache.
        !turn.rebuilt && turn.usage.cached.unwrap_or(0) == 0 && turn.shows_too_much()
    };
    if !is_short
        || turn.gaps.any()
        || turn.error.is_some()
        || turn.is_stale()
        || has_more_than_text(turn)
    {
        return;
    }
    if !fills_a_window && turn.is_estimated() && !is_mostly_ascii(turn) {
        return;
    }
    report.add(turn.id, &turn.model, || {
        let what = format!(
            "the provider read {} of the {} tokens that were sent",
            thousands(read),
            display::tokens(turn, turn.tokens())
        );
        Finding::near(
            largest_leaf(turn),
            format!("{what}; raise the server's context length (num_ctx in Ollama), or send less"),
        )
    });
}

/// In other scripts, two tokenizers can differ several times over.
fn is_mostly_ascii(turn: &Turn) -> bool {
    let (mut all, mut other) = (0, 0);
    for leaf in turn.sent_leaves() {
        all += leaf.text.len();
        other += leaf.text.bytes().filter(|byte| !byte.is_ascii()).count();
    }
    other * 10 <= all
}

/// What media and reasoning cost, and whether they are read at all, differs from server to server.
fn has_more_than_text(turn: &Turn) -> bool {
    let mut parts = turn.prompt.parts();
    parts.any(|(_, part)| part.media().is_some() || part.is_reasoning())
}
