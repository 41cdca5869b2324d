//! The features of what went into the calls. What the model wrote is never one.

use std::sync::Arc;

use serde_json::Value;

use super::feature::{Feature, Kind};
use super::sides::{Member, Sides};
use crate::Result;
use crate::analysis::{Prompts, SlotKind, is_tool_error};
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::memo::{Memo, OrderedMap};
use crate::model::{Area, Role, Section, Trace, Turn, TurnId, hash_of, parse_json};
use crate::text::{ValueKind, sentences_by_line};

/// Lacking a thing is a feature only if at least one conversation in so many has the thing.
const RAREST_MISSED: usize = 20;
/// A longer string in a tool's result is read as sentences, and not as one value.
const LONGEST_VALUE: usize = 80;

/// Passages, tools, results, the model, settings and metadata.
pub fn in_calls<'a>(trace: &Trace, sides: &Sides<'a>, cancel: &Cancel) -> Result<Vec<Feature<'a>>> {
    let mut gatherer = Gatherer::default();
    for (member, turns) in (0..).zip(&sides.conversations) {
        cancel.check()?;
        gatherer.member = member;
        for turn in turns {
            gatherer.call(turn, trace.predecessor(turn).map(|before| &**before));
        }
        gatherer.end_conversation(turns.len());
    }
    Ok(gatherer.features(sides.conversations.len()))
}

/// The values of the slots in the instructions. A passage that is there or not is found by its
/// sentences, so only an empty one is added here.
pub fn in_slots<'a>(prompts: &'a Prompts, sides: &Sides) -> Vec<Feature<'a>> {
    let mut features = Vec::new();
    for slot in prompts.list().into_iter().flat_map(|prompt| &prompt.slots) {
        for value in slot.values.iter().filter(|value| value.turns.len() > 1) {
            let is_empty_passage =
                slot.kind == SlotKind::Passage && value.shape == ValueKind::Blank;
            if slot.kind == SlotKind::Inline || is_empty_passage {
                let members = sides.members_with(&value.turns);
                features.push(Feature::new(Kind::Slot(slot, value), members));
            }
        }
    }
    features
}

pub fn in_findings(findings: &[Finding], sides: &Sides) -> Vec<Feature<'static>> {
    let mut checks: OrderedMap<_, Vec<TurnId>> = OrderedMap::default();
    for finding in findings {
        checks
            .entry(finding.check)
            .or_default()
            .extend(&finding.turns);
    }
    let feature = |(check, mut turns): (&'static str, Vec<TurnId>)| {
        turns.sort_unstable();
        let members = sides.members_with(&turns);
        Feature::new(Kind::Finding(check, turns), members)
    };
    checks.into_iter().map(feature).collect()
}

/// A feature while it is being counted.
struct Counted<'a> {
    feature: Feature<'a>,
    /// The conversations in which every call has it, if it is a standing part of a call.
    always: Vec<Member>,
    /// How many calls of the current conversation have it as a standing part, and the latest.
    calls: usize,
    latest: Option<TurnId>,
}

#[derive(Default)]
struct Gatherer<'a> {
    /// By a hash of what the feature is.
    counted: OrderedMap<u64, Counted<'a>>,
    /// The features of the texts that were read lately.
    in_text: Memo<u64, Arc<[usize]>>,
    member: Member,
    /// The standing features of the current conversation.
    standing: Vec<usize>,
}

impl<'a> Gatherer<'a> {
    fn call(&mut self, turn: &'a Turn, before: Option<&Turn>) {
        let mut standing = Vec::new();
        let areas = Area::STANDING.map(|area| turn.area(area));
        for leaf in areas.into_iter().flatten().flat_map(Section::leaves) {
            standing.extend(self.in_leaf(leaf).iter());
        }
        if let Some(model) = &turn.model {
            standing.push(self.place(("model", model), || Kind::Model(model)));
        }
        // This is not standing, since a call that failed does not lack it.
        if let Some(model) = turn.answered_by() {
            let place = self.place(("answered by", model), || Kind::Model(model));
            self.count(place, turn);
        }
        if let Some(agent) = &turn.bot {
            standing.push(self.place(("agent", agent), || Kind::Agent(agent)));
        }
        for (name, json) in turn.prompt.settings.iter().filter(|it| it.0 != "model") {
            standing.extend(self.in_field(name, &json.to_string()).iter());
        }
        for (name, text) in &turn.exchange.metadata {
            standing.extend(self.in_field(name, text).iter());
        }
        if let Some(user) = &turn.exchange.ids.user {
            standing.extend(self.in_field("user", user).iter());
        }
        for place in standing {
            self.count(place, turn);
            let counted = &mut self.counted[place];
            if counted.latest.replace(turn.id) != Some(turn.id) {
                counted.calls += 1;
                self.standing.extend((counted.calls == 1).then_some(place));
            }
        }

        let shared = before.map_or(0, |before| turn.shared_history(before));
        for leaf in turn.history().iter().skip(shared).flat_map(Section::leaves) {
            if leaf.role != Role::Assistant || leaf.is_tool_result() {
                for place in self.in_leaf(leaf).iter() {
                    self.count(*place, turn);
                }
            }
        }
    }

    fn count(&mut self, place: usize, turn: &Turn) {
        let feature = &mut self.counted[place].feature;
        if feature.members.last() != Some(&self.member) {
            feature.members.push(self.member);
            feature.first_turn.get_or_insert(turn.id);
        }
    }

    fn end_conversation(&mut self, calls: usize) {
        for place in self.standing.drain(..) {
            let counted = &mut self.counted[place];
            if std::mem::take(&mut counted.calls) == calls {
                counted.always.push(self.member);
            }
        }
    }

    /// Each feature, and for a common standing one, that some call lacks it.
    fn features(self, conversations: usize) -> Vec<Feature<'a>> {
        let mut features = Vec::new();
        for Counted {
            feature, always, ..
        } in self.counted.into_values()
        {
            if always.len() > 1 && always.len() * RAREST_MISSED >= conversations {
                let mut always = always.into_iter().peekable();
                let all = (0..).take(conversations);
                let lacking = all.filter(|member| always.next_if_eq(member).is_none());
                features.push(Feature {
                    is_lacking: true,
                    ..Feature::new(feature.kind.clone(), lacking.collect())
                });
            }
            if feature.members.len() > 1 {
                features.push(feature);
            }
        }
        features
    }

    fn place(&mut self, identity: impl std::hash::Hash, kind: impl FnOnce() -> Kind<'a>) -> usize {
        let entry = self.counted.entry(hash_of(identity));
        let place = entry.index();
        entry.or_insert_with(|| Counted {
            feature: Feature::new(kind(), Vec::new()),
            always: Vec::new(),
            calls: 0,
            latest: None,
        });
        place
    }

    fn remembered(&mut self, key: u64, read: impl FnOnce(&mut Self) -> Vec<usize>) -> Arc<[usize]> {
        if let Some(places) = self.in_text.get(&key) {
            return places.clone();
        }
        let places: Arc<[usize]> = read(self).into();
        self.in_text.insert(key, places.clone());
        places
    }

    fn in_leaf(&mut self, leaf: &'a Section) -> Arc<[usize]> {
        if !leaf.is_sent() {
            return Arc::default();
        }
        let has_failed = leaf.part.as_deref().is_some_and(is_tool_error);
        let key = hash_of((leaf.text.fingerprint(), leaf.role, leaf.tool(), has_failed));
        self.remembered(key, |gatherer| {
            let tool = leaf.tool_name().unwrap_or("a tool");
            if leaf.area == Some(Area::Schema) {
                return vec![gatherer.place(("schema", key), || Kind::Definition(leaf))];
            }
            if leaf.is_tool_definition() {
                return vec![
                    gatherer.place(("tool", tool), || Kind::Offered(leaf)),
                    gatherer.place(("definition", key), || Kind::Definition(leaf)),
                ];
            }
            let mut places = gatherer
                .in_result(leaf)
                .unwrap_or_else(|| gatherer.in_prose(leaf));
            if has_failed {
                places.push(gatherer.place(("error", tool), || Kind::ToolError(leaf)));
            }
            places
        })
    }

    fn in_prose(&mut self, leaf: &'a Section) -> Vec<usize> {
        let text = leaf.text.peek();
        let mut places = Vec::new();
        for range in sentences_by_line(&text) {
            let identity = ("sentence", leaf.role, &text[range.clone()]);
            places.push(self.place(identity, || Kind::Passage(leaf, range)));
        }
        // The slots of the instructions are worked out from the log, with or without sources.
        if !leaf.is_instruction() {
            for hole in leaf.holes() {
                let identity = hash_of((&hole.source, &hole.expression, hole.value.fingerprint()));
                places.push(self.place(identity, || Kind::Hole(leaf, Box::new(hole))));
            }
        }
        places
    }

    /// `None` unless the leaf is a tool's result in JSON.
    fn in_result(&mut self, leaf: &'a Section) -> Option<Vec<usize>> {
        let text = leaf.text.peek();
        if !leaf.is_tool_result() || !text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        let mut places = Vec::new();
        each_value("", &parse_json(&text).ok()?, &mut |path, value| {
            let mut add = |value: &Value| {
                let kind = || Kind::Returned(leaf, Box::new((path.to_owned(), value.clone())));
                places.push(self.place((leaf.tool(), path, value), kind));
            };
            match value {
                Value::String(text) if text.len() > LONGEST_VALUE => {
                    let sentences = sentences_by_line(text).into_iter();
                    sentences.for_each(|range| add(&text[range].into()));
                }
                _ => add(value),
            }
        });
        Some(places)
    }

    /// `text` is JSON, or else a string as it is.
    fn in_field(&mut self, name: &str, text: &str) -> Arc<[usize]> {
        self.remembered(hash_of((name, text)), |gatherer| {
            let json = parse_json(text).unwrap_or_else(|_| Value::from(text));
            let mut places = Vec::new();
            each_value(name, &json, &mut |path, value| {
                let kind = || Kind::Field(Box::new((path.to_owned(), value.clone())));
                places.push(gatherer.place((path, value), kind));
            });
            places
        })
    }
}

/// Each value that holds no other, with its path. The items of a list share the list's path.
fn each_value(path: &str, json: &Value, visit: &mut dyn FnMut(&str, &Value)) {
    match json {
        Value::Array(items) if !items.is_empty() => {
            items.iter().for_each(|item| each_value(path, item, visit));
        }
        Value::Object(fields) if !fields.is_empty() => {
            let dot = if path.is_empty() { "" } else { "." };
            for (name, value) in fields {
                each_value(&format!("{path}{dot}{name}"), value, visit);
            }
        }
        _ => visit(path, json),
    }
}
