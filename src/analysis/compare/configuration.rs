//! Compares the tools, the output schemas and the settings of two runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use crate::analysis::Difference;
use crate::analysis::difference::fields::{self, EITHER};
use crate::model::{Area, Section, Turn, TurnId, parse_json};
use crate::secrets::redact::Redactor;

/// No more variants of one tool or setting are read.
const MOST_READ: usize = 32;
/// Fields of a request that say who or what it is for, and not how the model is to behave.
const ABOUT_THE_CALL: &[&str] = &[
    "model",
    "user",
    "metadata",
    "requestMetadata",
    "labels",
    "safety_identifier",
    "prompt_cache_key",
    "previous_response_id",
    "previous_interaction_id",
    "conversation",
    "container",
    "context",
    "cachedContent",
    "client_metadata",
    "session_id",
    "promptVariables",
];

/// The tools and settings of some turns. They are redacted, so that another key is no change.
#[derive(Default)]
pub struct Configuration<'a> {
    turns: usize,
    tools: BTreeMap<&'a str, Offer<'a>>,
    tool_orders: BTreeSet<Vec<&'a str>>,
    /// Each distinct output schema, with the first turn that has it.
    schemas: Vec<(Value, &'a Turn, &'a Arc<Section>)>,
    settings: BTreeMap<&'a str, Vec<Value>>,
}

/// One tool, in all the turns that offer it.
struct Offer<'a> {
    definitions: Vec<Value>,
    turns: usize,
    first: (&'a Turn, &'a Arc<Section>),
}

impl<'a> Configuration<'a> {
    pub fn of(turns: &[&'a Turn], redactor: &Redactor) -> Configuration<'a> {
        let mut configuration = Configuration::default();
        let mut seen = FxHashSet::default();
        let mut add = |variants: &mut Vec<Value>, name: &'a str, key, value: &dyn Fn() -> Value| {
            if variants.len() < MOST_READ && seen.insert((name, key)) {
                let mut value = value();
                redactor.json_under(name, &mut value);
                variants.extend(Some(value).filter(|value| !value.is_null()));
            }
        };
        let mut plain = PlainTurns::default();
        for &turn in turns {
            configuration.turns += 1;
            let mut order = Vec::new();
            for leaf in definitions(turn, &mut plain) {
                let Some(tool) = leaf.part.as_ref().and_then(|part| part.definition()) else {
                    continue;
                };
                let offer = configuration.tools.entry(&tool.name).or_insert(Offer {
                    definitions: Vec::new(),
                    turns: 0,
                    first: (turn, leaf),
                });
                offer.turns += 1;
                add(&mut offer.definitions, "", leaf.text.fingerprint(), &|| {
                    fields::of_tool(tool)
                });
                order.push(&*tool.name);
            }
            configuration
                .tool_orders
                .extend(Some(order).filter(|it| !it.is_empty()));
            if let Some(leaf) = turn.area(Area::Schema) {
                let mut new = Vec::new();
                if configuration.schemas.len() < MOST_READ {
                    let read = || parse_json(&leaf.text).unwrap_or_default();
                    add(
                        &mut new,
                        Area::Schema.as_str(),
                        leaf.text.fingerprint(),
                        &read,
                    );
                }
                let new = new.into_iter().map(|schema| (schema, turn, leaf));
                configuration.schemas.extend(new);
            }
            for (name, json) in turn.prompt.settings.iter() {
                if !ABOUT_THE_CALL.contains(&&**name) {
                    let key = json
                        .raw()
                        .map_or(turn.id.number() as u64, |raw| raw.fingerprint());
                    let variants = configuration.settings.entry(name).or_default();
                    add(variants, name, key, &|| {
                        turn.prompt.setting_beside_schema(name)
                    });
                }
            }
        }
        // However many models there are, they are never users' data.
        let models = BTreeSet::from_iter(turns.iter().filter_map(|turn| turn.model.as_deref()));
        if !models.is_empty() {
            let listed = Vec::from_iter(models).join(EITHER);
            configuration.settings.insert("model", vec![listed.into()]);
        }
        configuration
    }

    /// What `new` has otherwise: in the tools, in the output schema, then in the settings.
    pub fn differences(&self, new: &Configuration) -> Vec<Difference> {
        let mut found = Vec::new();
        for name in BTreeSet::from_iter(self.tools.keys().chain(new.tools.keys())) {
            let offers = [self.tools.get(name), new.tools.get(name)];
            let [before, after] =
                offers.map(|it| Vec::from_iter(it.iter().flat_map(|it| &it.definitions)));
            let changes = fields::in_tool(&format!("tools/{name}"), &before, &after).into_iter();
            let first = offers[1].map(|offer| offer.first);
            found.extend(changes.map(|difference| placed(difference, first)));
        }
        let orders = [self.tool_orders.clone(), new.tool_orders.clone()];
        found.extend(fields::reordered(Area::Tools.as_str(), orders));
        found.extend(self.in_schemas(new));
        for name in BTreeSet::from_iter(self.settings.keys().chain(new.settings.keys())) {
            let [before, after] = [self.settings.get(name), new.settings.get(name)]
                .map(|variants| Vec::from_iter(variants.into_iter().flatten()));
            found.extend(fields::differences(
                &format!("settings/{name}"),
                &before,
                &after,
            ));
        }
        found
    }

    /// An application may ask for several, so those that both runs have are set aside.
    fn in_schemas(&self, new: &Configuration) -> Vec<Difference> {
        let [before, after] = [(self, new), (new, self)].map(|(own, other)| {
            let is_shared = |leaf: &Section| other.schemas.iter().any(|it| it.2.text == leaf.text);
            Vec::from_iter(own.schemas.iter().filter(|it| !is_shared(it.2)))
        });
        // If that leaves one side none, the rest may be users' data, which only all of them show.
        let is_one_sided = before.is_empty() || after.is_empty();
        let first = after.first().map(|(_, turn, leaf)| (*turn, *leaf));
        let [before, after] = match is_one_sided {
            true => [self, new].map(|run| Vec::from_iter(run.schemas.iter().map(|it| &it.0))),
            false => [before, after].map(|side| Vec::from_iter(side.into_iter().map(|it| &it.0))),
        };
        let found = fields::differences(Area::Schema.as_str(), &before, &after);
        found.into_iter().map(|it| placed(it, first)).collect()
    }

    /// As [`Configuration::differences`], for the turns of one agent. They can be few, so what varies
    /// among them is left out: a tool that only some offer, and a setting that still has an old value.
    pub fn steady_differences(&self, new: &Configuration) -> Vec<Difference> {
        let mut found = self.differences(new);
        found.retain(
            |difference| match difference.section.strip_prefix("tools/") {
                Some(name) => [self, new].iter().all(|it| {
                    it.tools
                        .get(name)
                        .is_none_or(|offer| offer.turns >= it.turns)
                }),
                None => {
                    let [before, after] = [&difference.before, &difference.after]
                        .map(|it| BTreeSet::from_iter(it.iter().flat_map(|it| it.split(EITHER))));
                    before.is_disjoint(&after)
                }
            },
        );
        found
    }
}

/// `first` is where the newer run first has the definition, if it does.
fn placed(difference: Difference, first: Option<(&Turn, &Arc<Section>)>) -> Difference {
    match first {
        Some((turn, leaf)) => difference.written_in_tool(leaf).in_turn(turn.id),
        None => difference,
    }
}

/// Those that have no tools among their messages.
type PlainTurns<'a> = FxHashMap<TurnId, &'a Turn>;

/// The leaves that may define a tool. Some APIs take more tools among the messages.
fn definitions<'a>(
    turn: &'a Turn,
    plain: &mut PlainTurns<'a>,
) -> impl Iterator<Item = &'a Arc<Section>> + use<'a> {
    let messages = &turn.prompt.messages;
    let before = turn.predecessor.and_then(|id| plain.get(&id));
    let known = before.map_or(0, |it| turn.prompt.shared_messages(&it.prompt));
    let is_in_history = messages.iter().skip(known).any(|it| it.lists_tools());
    if !is_in_history {
        plain.insert(turn.id, turn);
    }
    let history = turn.area(Area::Messages).filter(|_| is_in_history);
    turn.area(Area::Tools)
        .into_iter()
        .chain(history)
        .flat_map(Section::leaves)
}
