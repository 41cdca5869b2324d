//! The shape of providers' rules for caching prompts. Each provider's file holds its own.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::anthropic;
use super::api::every;
use crate::memo::Memo;
use crate::model::{Area, Prompt, Turn, hash_of};

pub struct CacheRules {
    /// The fewest tokens that are cached, by a piece of the model's name. The longest match counts.
    pub minimums: &'static [(&'static str, i64)],
    /// Whether only text up to a marker is cached.
    pub needs_marker: fn(&Prompt) -> bool,
    /// After this long without a call, nothing is left in the cache. `None` where that is not stated.
    pub lifetime: fn(&Prompt) -> Option<Duration>,
    /// Settings that are written into the prompt, as JSON pointers, each with the first area that a
    /// change to it invalidates and the JSON that leaving it out stands for.
    pub settings: &'static [(&'static str, Area, &'static str)],
    /// Whether gaining the first image, or losing the last, invalidates the messages.
    pub images_invalidate: bool,
}

/// For any other model: local servers reuse whatever prefix they can.
const ANY_PREFIX: CacheRules = CacheRules {
    minimums: &[],
    needs_marker: |_| false,
    lifetime: |_| None,
    settings: &[],
    images_invalidate: false,
};

/// The rules for one turn.
#[derive(Clone, Copy)]
pub struct Caching {
    pub rules: &'static CacheRules,
    pub minimum: i64,
}

impl Caching {
    /// The rules go by the model, since gateways offer every model in every API.
    pub fn of(turn: &Turn) -> Caching {
        thread_local! {
            static KNOWN: RefCell<Memo<u64, Caching>> = RefCell::default();
        }
        let model = turn.model.as_deref().unwrap_or_default();
        KNOWN.with_borrow_mut(|known| *known.get_or(hash_of(model), || Caching::of_model(model)))
    }

    fn of_model(model: &str) -> Caching {
        let model = model.to_ascii_lowercase().replace('.', "-");
        // `o1` is in `openai/o1-mini`, but not in `sao10k/euryale`.
        let breaks = model.match_indices(|c: char| !c.is_alphanumeric());
        let mut words: Vec<&str> = breaks.map(|(at, it)| &model[at + it.len()..]).collect();
        words.push(&model);
        let mut best = Caching {
            rules: &ANY_PREFIX,
            minimum: 0,
        };
        let mut longest = 0;
        for rules in every().filter_map(|api| api.spec().cache_rules) {
            for &(name, minimum) in rules.minimums {
                if name.len() > longest && words.iter().any(|word| word.starts_with(name)) {
                    longest = name.len();
                    best = Caching { rules, minimum };
                }
            }
        }
        best
    }

    /// Whether the request asks for a marker after its last block.
    pub fn marks_the_end(prompt: &Prompt) -> bool {
        prompt.setting(anthropic::AUTOMATIC_MARKER).is_some()
    }

    /// The changed setting that invalidates the most, and the first area that it invalidates.
    pub fn changed_setting(self, before: &Prompt, after: &Prompt) -> Option<(&'static str, Area)> {
        let [old_tools, new_tools] = [before, after].map(|it| it.tools.as_ref().map(Arc::as_ptr));
        if Arc::ptr_eq(&before.settings, &after.settings) && old_tools == new_tools {
            return None;
        }
        let changed = self.rules.settings.iter().filter(|(pointer, _, default)| {
            let [old, new] = [before, after].map(|prompt| setting_at(prompt, pointer));
            let or_default = |value: Option<Value>| value.or_else(|| default.parse().ok());
            old != new && or_default(old) != or_default(new)
        });
        let rank = |area: &Area| Area::CACHE_ORDER.iter().position(|own| own == area);
        let (pointer, area, _) = changed.min_by_key(|(_, area, _)| rank(area))?;
        Some((pointer.rsplit('/').next()?, *area))
    }
}

fn setting_at(prompt: &Prompt, pointer: &str) -> Option<Value> {
    let key = pointer.split('/').nth(1)?;
    // Bedrock keeps the choice of tool with the tools.
    let tools = prompt.tools.as_ref().map(|tools| &tools.raw);
    let mut field = match tools {
        Some(json) if key == "toolConfig" && json.starts_with('{') => json.parse().ok()?,
        _ => prompt.setting(key)?,
    };
    field
        .pointer_mut(&pointer[1 + key.len()..])
        .map(Value::take)
}

/// Whether a marker, or the setting that stands for one, asks for this lifetime.
pub fn asks_for_ttl(prompt: &Prompt, ttl: &str) -> bool {
    let names_it = |json: &str| super::mentions(json, &["ttl"]) && super::mentions(json, &[ttl]);
    let messages = prompt
        .system
        .iter()
        .chain(&prompt.tools)
        .chain(&prompt.messages);
    let mut marked = messages.filter(|message| message.parts.iter().any(|part| part.cache_marker));
    let mut settings = prompt.settings.iter().filter_map(|(_, value)| value.raw());
    settings.any(|json| names_it(json)) || marked.any(|message| names_it(&message.raw.peek()))
}
