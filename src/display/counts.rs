//! A turn's token counts, and what they leave out.

use crate::model::{Gaps, Turn, TurnId, Usage};
use crate::text::{marked_count, percent, ranges, thousands, turns_named};

/// A count of ours in this turn, with `~` if it is an estimate.
pub fn tokens(turn: &Turn, count: i64) -> String {
    marked_count(count, turn.is_estimated())
}

/// Such as "7,912 / 8,000 tokens (99%)". Where the file lacks part of the input, only the provider's
/// count says how full the turn was.
pub fn fullness(turn: &Turn) -> String {
    let ours = tokens(turn, turn.tokens());
    let (count, shown, recorded) = match turn.usage.input {
        Some(reported) if turn.gaps.any() && turn.remainder() > 0 => {
            (reported, thousands(reported), format!(", {ours} recorded"))
        }
        _ => (turn.tokens(), ours, String::new()),
    };
    match turn.limit() {
        Some(limit) if turn.limit_is_guessed() => {
            format!(
                "{shown} tokens{recorded}, window guessed at {}",
                thousands(limit)
            )
        }
        Some(limit) if limit > 0 => {
            format!(
                "{shown} / {} tokens ({}){recorded}",
                thousands(limit),
                percent(count, limit)
            )
        }
        _ => format!("{shown} tokens{recorded}"),
    }
}

/// Such as "reported 1,000, 90% cached".
pub fn usage(usage: Usage) -> Option<String> {
    let input = usage.input?;
    let cached = match usage.cached {
        Some(cached) if cached > 0 => format!(", {} cached", percent(cached, input)),
        _ => String::new(),
    };
    Some(format!("reported {}{cached}", thousands(input)))
}

/// Such as "system prompt, tool schemas". `None` if nothing is missing.
pub fn gaps(gaps: Gaps) -> Option<String> {
    let all = [
        (gaps.system, "system prompt"),
        (gaps.tools, "tool schemas"),
        (gaps.history, "earlier history"),
        (gaps.cut, "the rest of a cut value"),
        (gaps.dropped, "dropped attributes"),
        (gaps.redacted, "redacted values"),
    ];
    let missing: Vec<_> = all
        .into_iter()
        .filter_map(|(missing, name)| missing.then_some(name))
        .collect();
    gaps.any().then(|| missing.join(", "))
}

/// Ascending turns as `turn 3`, `turns 1-13, 15` or `40 of turns 1-120`.
pub fn turns(turns: &[TurnId]) -> String {
    turns_named(&numbers(turns))
}

/// As [`turns`], for a column that is already headed "turns".
pub fn turn_ranges(turns: &[TurnId]) -> String {
    ranges(&numbers(turns))
}

fn numbers(turns: &[TurnId]) -> Vec<usize> {
    turns.iter().map(|turn| turn.number()).collect()
}
