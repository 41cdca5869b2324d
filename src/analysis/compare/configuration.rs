//! Compares the tools and the settings of two runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::Difference;
use crate::analysis::prompts::words::{SLOT, stretches};
use crate::model::{Tool, Turn};
use crate::secrets::redact::{self, Redactor};

/// A tool or setting with more variants than this in one run is taken for users' data.
const MOST_VARIANTS: usize = 4;
/// Stands between the variants of one thing.
const EITHER: &str = " | ";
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

/// Each different text that one thing had in a run. It stops growing past [`MOST_VARIANTS`].
#[derive(Default, PartialEq)]
struct Variants(BTreeSet<String>);

impl Variants {
    fn add(&mut self, text: impl FnOnce() -> String) {
        if !self.is_data() {
            self.0.insert(text());
        }
    }

    fn is_data(&self) -> bool {
        self.0.len() > MOST_VARIANTS
    }

    /// The texts or, if they are data, what they have in common.
    fn shown(&self) -> String {
        let mut texts = self.0.iter().cloned();
        if !self.is_data() {
            return texts.collect::<Vec<_>>().join(EITHER);
        }
        let first = texts.next().unwrap_or_default();
        texts.fold(first, |common, text| {
            let pieces = stretches(&common, &text).into_iter().map(|stretch| {
                if stretch.is_shared {
                    stretch.old.concat()
                } else {
                    SLOT.to_owned()
                }
            });
            pieces.collect()
        })
    }
}

#[derive(Default)]
struct Definitions {
    descriptions: Variants,
    /// The rest of each definition, as JSON.
    schemas: Variants,
}

/// What differs in the tools, then in the settings.
pub fn differences(old: &[&Turn], new: &[&Turn]) -> Vec<Difference> {
    let mut found = tools(old, new);
    found.extend(settings(old, new));
    found
}

/// As [`differences`], for the turns of one agent. They can be few, so what varies among them is
/// left out: a tool that only some offer, and a setting that still has one of its old values.
pub fn of_agent(old: &[&Turn], new: &[&Turn]) -> Vec<Difference> {
    let is_steady = |difference: &Difference| {
        let Some(name) = difference.section.strip_prefix("tools/") else {
            let [before, after] = [&difference.before, &difference.after].map(|it| {
                it.iter()
                    .flat_map(|it| it.split(EITHER))
                    .collect::<BTreeSet<_>>()
            });
            return before.is_disjoint(&after);
        };
        [old, new].iter().all(|turns| {
            let offers = |turn: &&&Turn| turn.prompt.tools().any(|tool| &*tool.name == name);
            [0, turns.len()].contains(&turns.iter().filter(offers).count())
        })
    };
    differences(old, new)
        .into_iter()
        .filter(is_steady)
        .collect()
}

fn tools(old: &[&Turn], new: &[&Turn]) -> Vec<Difference> {
    let (old, new) = (definitions(old), definitions(new));
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let mut found = Vec::new();
    for name in names {
        let section = format!("tools/{name}");
        let (Some(before), Some(after)) = (old.get(name), new.get(name)) else {
            let [before, after] = [&old, &new].map(|run| Some(run.get(name)?.descriptions.shown()));
            found.push(Difference::new(
                section,
                before.as_deref(),
                after.as_deref(),
            ));
            continue;
        };
        found.extend(changed(&section, &before.descriptions, &after.descriptions));
        found.extend(changed(&section, &before.schemas, &after.schemas));
    }
    found
}

fn changed(section: &str, old: &Variants, new: &Variants) -> Option<Difference> {
    let (before, after) = (old.shown(), new.shown());
    let has_slot = |tokens: &[&str]| tokens.contains(&SLOT);
    let is_same = stretches(&before, &after)
        .iter()
        .all(|stretch| stretch.is_shared || has_slot(&stretch.old) || has_slot(&stretch.new));
    (!is_same).then(|| Difference::new(section.to_owned(), Some(&before), Some(&after)))
}

fn definitions<'a>(turns: &[&'a Turn]) -> BTreeMap<&'a str, Definitions> {
    let mut definitions: BTreeMap<&str, Definitions> = BTreeMap::new();
    let mut seen = FxHashSet::default();
    let lists = turns.iter().filter_map(|turn| turn.prompt.tools.as_ref());
    for list in lists.filter(|list| seen.insert(Arc::as_ptr(list))) {
        for tool in list.parts.iter().filter_map(|part| part.definition()) {
            let known = definitions.entry(&tool.name).or_default();
            known
                .descriptions
                .add(|| redact::text(&tool.description).into_owned());
            known.schemas.add(|| schema(tool));
        }
    }
    definitions
}

/// The same for every API: the parameters and `strict`. A provider's own tool has only its definition.
fn schema(tool: &Tool) -> String {
    let mut schema = tool.parameters.clone();
    if schema.is_null() && tool.description.is_empty() {
        schema = tool.definition.clone();
        if let Some(fields) = schema.as_object_mut() {
            fields.remove("cache_control");
        }
    }
    let text = canonical("", schema);
    if tool.definition["strict"] == true || tool.definition["function"]["strict"] == true {
        format!("strict {text}")
    } else {
        text
    }
}

/// Redacted, and with its keys sorted, since their order can differ between processes.
fn canonical(name: &str, mut value: Value) -> String {
    let mut redactor = Redactor::default();
    redactor.learn_under(name, &value);
    redactor.json_under(name, &mut value);
    value.sort_all_objects();
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

fn settings(old: &[&Turn], new: &[&Turn]) -> Vec<Difference> {
    let (old, new) = (values(old), values(new));
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let mut found = Vec::new();
    for name in names {
        let sides = [old.get(name), new.get(name)];
        if sides[0] != sides[1] && !sides.iter().flatten().any(|values| values.is_data()) {
            let [before, after] = sides.map(|values| values.map(Variants::shown));
            let section = format!("settings/{name}");
            found.push(Difference::new(
                section,
                before.as_deref(),
                after.as_deref(),
            ));
        }
    }
    found
}

fn values<'a>(turns: &[&'a Turn]) -> BTreeMap<&'a str, Variants> {
    let mut values: BTreeMap<&str, Variants> = BTreeMap::new();
    let mut models = BTreeSet::new();
    let mut seen = FxHashSet::default();
    for turn in turns {
        models.extend(turn.model.as_deref());
        for (name, json) in turn.prompt.settings.iter() {
            let is_known = json
                .raw()
                .is_some_and(|raw| !seen.insert((name, raw.fingerprint())));
            if is_known || ABOUT_THE_CALL.contains(&&**name) {
                continue;
            }
            if let Some(value) = turn.prompt.setting(name).filter(|value| !value.is_null()) {
                values
                    .entry(name)
                    .or_default()
                    .add(|| canonical(name, value));
            }
        }
    }
    // However many models there are, they are never users' data.
    if !models.is_empty() {
        let listed = models.into_iter().collect::<Vec<_>>().join(EITHER);
        values.insert("model", Variants(BTreeSet::from([listed])));
    }
    values
}
