//! Where a turn stops matching the provider's prompt cache, and what is to blame.

use std::ops::Range;
use std::sync::Arc;

use crate::analysis::PrefixBreak;
use crate::display;
use crate::model::{Section, Trace, Turn};

#[derive(Debug, Clone)]
pub struct CacheBreak {
    pub section: Arc<Section>,
    /// What the earlier turn had in that place.
    pub replaced: Arc<Section>,
    /// The bytes of the section that differ, widened to whole words.
    pub range: Range<usize>,
    /// The variable whose value differs there, if the section's template is known.
    pub variable: Option<String>,
    /// The tokens of that section and of every section after it.
    pub tokens_after: i64,
    pub is_other_model: bool,
}

impl CacheBreak {
    /// The break between a turn and its predecessor. `None` if the turn only adds to the end.
    pub fn of(trace: &Trace, turn: &Turn) -> Option<CacheBreak> {
        CacheBreak::between(trace.predecessor(turn)?, turn)
    }

    pub fn between(before: &Turn, after: &Turn) -> Option<CacheBreak> {
        let PrefixBreak {
            section,
            replaced,
            tokens_after,
        } = PrefixBreak::between(before, after)?;
        let range = differing(&replaced.text, &section.text);
        Some(CacheBreak {
            variable: variable(&replaced, &section),
            section,
            replaced,
            range,
            tokens_after,
            is_other_model: after.has_other_model(before),
        })
    }

    /// Such as "prefix breaks at state, variable now: 3,120 tokens behind it".
    pub fn describe(&self, turn: &Turn) -> String {
        let behind = display::tokens(turn, self.tokens_after);
        if self.is_other_model {
            return format!(
                "prefix breaks at the start, as the model is another: {behind} tokens behind it"
            );
        }
        let variable = self
            .variable
            .as_ref()
            .map(|name| format!(", variable {name}"))
            .unwrap_or_default();
        let gone = turn
            .find(&self.replaced.id)
            .is_none_or(|section| !section.is_sent());
        let instead = if gone {
            format!(", where {} was", self.replaced.id)
        } else {
            String::new()
        };
        format!(
            "prefix breaks at {}{variable}{instead}: {behind} tokens behind it",
            self.section.id
        )
    }
}

/// What is left of `new` without the start and the end that it shares with `old`.
fn differing(old: &str, new: &str) -> Range<usize> {
    let start = shared_start(old, new);
    let shared_end = old[start..]
        .bytes()
        .rev()
        .zip(new[start..].bytes().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let end = new.ceil_char_boundary(new.len() - shared_end);
    let in_word = |c: char| c.is_ascii_graphic();
    new[..start].trim_end_matches(in_word).len()
        ..new.len() - new[end..].trim_start_matches(in_word).len()
}

/// Of the variables that changed, the one whose value lies where the two texts first differ.
fn variable(old: &Section, new: &Section) -> Option<String> {
    let (before, after) = (old.template()?, new.template()?);
    if before.key != after.key || before.text != after.text {
        return None;
    }
    let first = shared_start(&old.text, &new.text);
    let explains = |was: &str, now: &str| {
        let start = first.saturating_sub(shared_start(was, now));
        let has = |text: &str, value: &str| {
            text.get(start..)
                .is_some_and(|rest| rest.starts_with(value))
        };
        has(&old.text, was) && has(&new.text, now)
    };
    let changed = after
        .variables
        .iter()
        .filter_map(|(name, now)| Some((name, &before.variables.get(name)?.value, &now.value)));
    let changed: Vec<_> = changed.filter(|(_, was, now)| was != now).collect();
    let found = changed
        .iter()
        .find(|(_, was, now)| changed.len() == 1 || explains(was, now));
    found.map(|(name, ..)| name.to_string())
}

fn shared_start(old: &str, new: &str) -> usize {
    new.floor_char_boundary(
        old.bytes()
            .zip(new.bytes())
            .take_while(|(a, b)| a == b)
            .count(),
    )
}
