//! Where a turn stops matching the provider's prompt cache, and what is to blame.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::delta::{differing_leaves, reads_alike};
use crate::display;
use crate::model::{Area, Message, Section, Trace, Turn};
use crate::provider::Caching;
use crate::text::{counted, likeness::shared_start, thousands};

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
    /// The setting whose change breaks the prefix here, although the text is the same.
    pub setting: Option<&'static str>,
}

/// Why a turn gets nothing from the cache, wherever its prefix breaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Uncached {
    TooShort {
        minimum: i64,
    },
    NoMarker,
    /// The prompt is long enough, but the part of it that is marked is not.
    EarlyMarker {
        minimum: i64,
    },
    Expired {
        lifetime: Duration,
    },
}

impl Uncached {
    /// `None` if `after` could read from the cache what `before` left there.
    pub fn between(before: &Turn, after: &Turn) -> Option<Uncached> {
        // The provider reported a cache hit, which overrules its published rules.
        if after.usage.cached.is_some_and(|cached| cached > 0) {
            return None;
        }
        let Caching { rules, minimum } = Caching::of(after);
        let is_short = |turn: &Turn| match turn.usage.input {
            Some(reported) => reported < minimum,
            None => turn.tokens() < minimum && !turn.gaps.any(),
        };
        if is_short(before) || is_short(after) {
            return Some(Uncached::TooShort { minimum });
        }
        if lacks_marker(before) || lacks_marker(after) {
            return Some(Uncached::NoMarker);
        }
        if marks_too_little(after, minimum) {
            return Some(Uncached::EarlyMarker { minimum });
        }
        let [then, now] = [before, after].map(|turn| turn.time.as_ref()?.instant());
        let pause = Duration::try_from(now?.duration_since(then?)).ok()?;
        let lifetime = (rules.lifetime)(&before.prompt)?;
        (pause > lifetime).then_some(Uncached::Expired { lifetime })
    }

    /// The word for it in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Uncached::TooShort { .. } | Uncached::EarlyMarker { .. } => "too-short",
            Uncached::NoMarker => "no-marker",
            Uncached::Expired { .. } => "expired",
        }
    }
}

impl fmt::Display for Uncached {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Uncached::TooShort { minimum } => {
                write!(
                    f,
                    "this model caches nothing under {} tokens",
                    thousands(*minimum)
                )
            }
            Uncached::NoMarker => f.write_str("nothing is cached without a cache marker"),
            Uncached::EarlyMarker { minimum } => write!(
                f,
                "the last cache marker comes before the {} tokens that this model needs",
                thousands(*minimum)
            ),
            Uncached::Expired { lifetime } => {
                let minutes = counted(lifetime.as_secs() as usize / 60, "minute");
                write!(f, "the earlier call was cached for only {minutes}")
            }
        }
    }
}

/// Whether the provider caches only up to a marker, and the log would show one.
fn goes_by_markers(turn: &Turn) -> bool {
    turn.request.is_some() && !turn.rebuilt && (Caching::of(turn).rules.needs_marker)(&turn.prompt)
}

fn lacks_marker(turn: &Turn) -> bool {
    let prompt = &turn.prompt;
    let standing = prompt.system.iter().chain(&prompt.tools);
    goes_by_markers(turn) && !has_marker(standing.chain(prompt.messages.iter().rev()))
}

fn has_marker<'a>(mut messages: impl Iterator<Item = &'a Arc<Message>>) -> bool {
    messages.any(|message| message.parts.iter().any(|part| part.cache_marker))
}

/// The leaf `first` and all that a provider caches behind it.
pub fn cached_from<'a>(
    turn: &'a Turn,
    first: &Arc<Section>,
) -> impl Iterator<Item = &'a Arc<Section>> {
    turn.in_cache_order()
        .skip_while(move |leaf| !Arc::ptr_eq(leaf, first))
}

/// Whether the last marker is in the tools or the system prompt, clearly short of `minimum`.
fn marks_too_little(turn: &Turn, minimum: i64) -> bool {
    /// About the most that a provider writes into the prompt to explain tools.
    const TOOL_PREAMBLE: i64 = 500;
    if !goes_by_markers(turn) || turn.gaps.any() {
        return false;
    }
    let mut tokens = turn.prompt.tools.as_ref().map_or(0, |_| TOOL_PREAMBLE);
    let mut marked = None;
    let areas = [Area::Tools, Area::System].map(|area| turn.area(area));
    for leaf in areas.into_iter().flatten().flat_map(Section::leaves) {
        tokens += leaf.tokens();
        if leaf.cache_marker {
            marked = Some(tokens);
        }
    }
    // Our count is an estimate, and may be a quarter too low.
    marked.is_some_and(|tokens| tokens + tokens / 4 < minimum)
        && !has_marker(turn.prompt.messages.iter().rev())
}

impl CacheBreak {
    /// The break between a turn and its predecessor. `None` if the turn only adds to the end.
    pub fn of(trace: &Trace, turn: &Turn) -> Option<CacheBreak> {
        CacheBreak::between(trace.predecessor(turn)?, turn)
    }

    /// The first break, whether text or a setting causes it.
    pub fn between(before: &Turn, after: &Turn) -> Option<CacheBreak> {
        let breaks = [
            CacheBreak::by_setting(before, after),
            CacheBreak::in_text(before, after),
        ];
        // If both are at one section, the break in the text wins: `max_by_key` takes the last.
        breaks
            .into_iter()
            .flatten()
            .max_by_key(|broken| broken.tokens_after)
    }

    /// Whether all that the turn asks to have cached lies before the break.
    pub fn is_behind_markers(&self, turn: &Turn) -> bool {
        let mut behind = cached_from(turn, &self.section);
        goes_by_markers(turn) && !lacks_marker(turn) && !behind.any(|leaf| leaf.cache_marker)
    }

    /// Such as "prefix breaks at state: 3,120 tokens behind it", or "the prefix is intact", and then
    /// why the cache does not serve the turn anyway, and what the provider reported.
    pub fn verdict(before: &Turn, after: &Turn) -> String {
        let broken = CacheBreak::between(before, after);
        let prefix = broken.as_ref().map_or_else(
            || "the prefix is intact".to_owned(),
            |broken| broken.describe(after),
        );
        let ours = match (Uncached::between(before, after), broken) {
            (Some(why), _) => format!("{prefix}; {why}"),
            (None, Some(broken)) if broken.is_behind_markers(after) => {
                format!("{prefix}; that is after the last cache marker")
            }
            (None, _) => prefix,
        };
        match display::usage(after.usage) {
            Some(theirs) if after.usage.cached == Some(0) => {
                format!("{ours}; the provider {theirs}, none cached")
            }
            Some(theirs) => format!("{ours}; the provider {theirs}"),
            None => ours,
        }
    }

    fn by_setting(before: &Turn, after: &Turn) -> Option<CacheBreak> {
        let caching = Caching::of(after);
        let mut changed = caching.changed_setting(&before.prompt, &after.prompt);
        if changed.is_none()
            && caching.rules.images_invalidate
            && has_image(before) != has_image(after)
        {
            changed = Some(("images", Area::Messages));
        }
        let (setting, first) = changed?;
        let areas = Area::CACHE_ORDER
            .into_iter()
            .skip_while(|area| *area != first);
        let leaves = areas
            .filter_map(|area| after.area(area))
            .flat_map(Section::leaves);
        let behind: Vec<_> = leaves.filter(|leaf| leaf.is_in_prefix()).collect();
        let section = Arc::clone(behind.first()?);
        Some(CacheBreak {
            replaced: section.clone(),
            section,
            range: 0..0,
            variable: None,
            tokens_after: behind.iter().map(|leaf| leaf.tokens()).sum(),
            is_other_model: after.has_other_model(before),
            setting: Some(setting),
        })
    }

    /// `None` if `after` only adds to the end of `before`, or stops short of it. Another model has
    /// another cache, so there the prefix breaks at once.
    fn in_text(before: &Turn, after: &Turn) -> Option<CacheBreak> {
        let [mut old, mut new] = differing_leaves(before, after, &[Area::Tools, Area::System]);
        old.retain(|leaf| leaf.is_in_prefix());
        new.retain(|leaf| leaf.is_in_prefix());
        let at = (0..old.len().min(new.len()))
            .find(|at| after.has_other_model(before) || !reads_alike(&old[*at..], &new[*at..]))?;
        let (replaced, section) = (old[at], new[at]);
        Some(CacheBreak {
            section: section.clone(),
            replaced: replaced.clone(),
            range: differing(&replaced.text, &section.text),
            variable: variable(replaced, section),
            tokens_after: cached_from(after, section).map(|leaf| leaf.tokens()).sum(),
            is_other_model: after.has_other_model(before),
            setting: None,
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
        if let Some(setting) = self.setting {
            let id = &self.section.id;
            return format!(
                "prefix breaks at {id}, as {setting} changed: {behind} tokens behind it"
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

fn has_image(turn: &Turn) -> bool {
    turn.tally
        .as_ref()
        .is_some_and(|tally| tally.history.has_image)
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
