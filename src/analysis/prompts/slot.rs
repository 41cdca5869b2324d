//! The places where a prompt varies, and the values that each took.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::instructions::InstructionReader;
use super::setting::Setting;
use super::template::{Item, Passage, Template};
use crate::model::{Name, Section, Source, TurnId, hash_of, words};
use crate::secrets::redact;
use crate::text::{ValueKind, file_name, one_line};

/// Bytes of fixed text that are kept on each side of a slot, to say where it is.
const SURROUNDINGS: usize = 22;

words!(
    SlotKind, "kind of slot" {
        /// Words within a sentence.
        Inline = "value",
        /// A passage that is there or not.
        Optional = "optional",
        /// Sentences that differ from prompt to prompt.
        Passage = "passage",
    }
);

#[derive(Debug, Clone)]
pub struct Slot {
    /// Counted from 1 within its prompt.
    pub number: usize,
    pub kind: SlotKind,
    /// Its place among the words round it, such as `refunds of up to ${6} without approval.`
    pub label: String,
    /// In the order in which they first came.
    pub values: Vec<Value>,
    /// How many turns had a value of each [`ValueKind`].
    pub by_shape: [usize; ValueKind::COUNT],
    pub(super) setting: Setting,
    places: FxHashMap<u64, usize>,
}

/// One value of a slot. Its text is not stored, but read from its first turn when needed.
#[derive(Debug, Clone)]
pub struct Value {
    /// Ascending.
    pub turns: SmallVec<[TurnId; 4]>,
    pub shape: ValueKind,
    /// In the instructions of the first turn.
    range: Range<usize>,
}

/// Where a value stands in its first turn.
pub struct Whereabouts {
    pub section: Arc<Section>,
    /// As bytes of that section.
    pub range: Range<usize>,
    /// The file and line that put it there, if the text was matched or recorded.
    pub source: Option<Source>,
    /// What the matched template has in its place.
    pub expression: Option<Name>,
}

impl Slot {
    fn new(number: usize, kind: SlotKind, label: &str, setting: Setting) -> Slot {
        Slot {
            number,
            kind,
            label: label.trim().to_owned(),
            setting,
            values: Vec::new(),
            by_shape: [0; ValueKind::COUNT],
            places: FxHashMap::default(),
        }
    }

    /// The place among [`Slot::values`] of the value in this range of `text`. A new one is added.
    pub(super) fn place_of(&mut self, text: &str, range: Range<usize>) -> usize {
        let value = text[range.clone()].trim_start();
        let start = range.end - value.len();
        let value = value.trim_end();
        let key = match self.kind {
            SlotKind::Optional => u64::from(value.is_empty()),
            _ => hash_of(value),
        };
        let place = *self.places.entry(key).or_insert(self.values.len());
        if place == self.values.len() {
            self.values.push(Value {
                turns: SmallVec::new(),
                shape: ValueKind::of(value),
                range: start..start + value.len(),
            });
        }
        place
    }

    pub(super) fn count(&mut self, place: usize, turn: TurnId) {
        let value = &mut self.values[place];
        value.turns.push(turn);
        self.by_shape[value.shape as usize] += 1;
    }

    /// The shape that most of its real values have, if there is any.
    pub fn usual_shape(&self) -> Option<ValueKind> {
        let shapes = [
            ValueKind::Clock,
            ValueKind::Id,
            ValueKind::Number,
            ValueKind::Words,
        ]
        .into_iter();
        let usual = shapes.max_by_key(|shape| self.by_shape[*shape as usize])?;
        (self.by_shape[usual as usize] > 0).then_some(usual)
    }

    /// The share of its turns in which it is blank or a null.
    pub(super) fn missing_share(&self) -> f64 {
        let missing =
            self.by_shape[ValueKind::Blank as usize] + self.by_shape[ValueKind::Null as usize];
        missing as f64 / self.by_shape.iter().sum::<usize>().max(1) as f64
    }

    pub fn commonest_first(&self) -> Vec<&Value> {
        let mut values: Vec<_> = self.values.iter().collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.turns.len()));
        values
    }

    /// Where its first value that is not absent stands.
    pub fn whereabouts(&self, run: &InstructionReader) -> Option<Whereabouts> {
        let mut values = self.values.iter();
        values
            .find(|value| value.shape != ValueKind::Blank)?
            .whereabouts(run)
    }

    /// Its label or, where it was matched to a template, its expression and line.
    pub fn title(&self, run: &InstructionReader) -> String {
        match self.whereabouts(run) {
            Some(Whereabouts {
                source: Some(source),
                expression: Some(expression),
                ..
            }) if self.kind != SlotKind::Optional => {
                let source = source.to_string();
                format!("{{{}}} {expression}  {}", self.number, file_name(&source))
            }
            _ => self.label.clone(),
        }
    }

    /// Its label with `text` in its place.
    pub fn label_with(&self, text: &str) -> String {
        self.label.replace(&format!("{{{}}}", self.number), text)
    }

    /// A value on one line, as lists show it.
    pub fn caption(&self, value: &Value, run: &InstructionReader) -> String {
        match (self.kind, value.shape) {
            (SlotKind::Inline, ValueKind::Blank) => "(blank)".to_owned(),
            (_, ValueKind::Blank) => "(absent)".to_owned(),
            (SlotKind::Optional, _) => "(present)".to_owned(),
            _ => one_line(&value.text(run)),
        }
    }
}

impl Value {
    /// The turns that have any of these values, ascending.
    pub fn turns_of(values: &[&Value]) -> Vec<TurnId> {
        let mut turns: Vec<_> = values.iter().flat_map(|it| &it.turns).copied().collect();
        turns.sort();
        turns
    }

    pub fn is_among(&self, values: &[&Value]) -> bool {
        values.iter().any(|value| std::ptr::eq(*value, self))
    }

    /// With credentials redacted. The words before a value can be what shows it to be one.
    pub fn text(&self, run: &InstructionReader) -> String {
        let Some(whole) = run.read(self.turns[0]) else {
            return String::new();
        };
        redact::without(
            &whole.text,
            self.range.clone(),
            whole.secrets().iter().cloned(),
        )
    }

    pub fn whereabouts(&self, run: &InstructionReader) -> Option<Whereabouts> {
        let instructions = run.read(self.turns[0])?;
        let (section, start) = instructions.leaf_at(self.range.start)?;
        let range = start..(start + self.range.len()).min(section.text.len());
        let hole = section.holes().into_iter().find(|hole| {
            !hole.is_include && hole.range.start <= range.end && range.start <= hole.range.end
        });
        let source = match &hole {
            Some(hole) => hole.source.clone(),
            None => section.source_at(start),
        };
        Some(Whereabouts {
            section: section.clone(),
            range,
            source: source.path().is_some().then_some(source),
            expression: hole.map(|hole| hole.expression),
        })
    }
}

/// Writes a template for people, with `{1}` for a slot and `[2: …]` for an optional passage, and
/// adds its slots in the order of [`Template::read`].
pub(super) fn spell(template: &Template, text: &mut String, slots: &mut Vec<Slot>) {
    for (index, item) in template.items.iter().enumerate() {
        let number = slots.len() + 1;
        match item {
            Item::Sentence(sentence) => {
                let pieces = sentence.redacted();
                // The lines of a private key are one credential.
                if pieces == [redact::MARK] && text.trim_end().ends_with(redact::MARK) {
                    continue;
                }
                text.push_str(&pieces[0]);
                for (number, pair) in (number..).zip(pieces.windows(2)) {
                    let label = format!("{}{{{number}}}{}", ending(&pair[0]), opening(&pair[1]));
                    let setting = Setting::between(&pair[0], &pair[1]);
                    slots.push(Slot::new(number, SlotKind::Inline, &label, setting));
                    text.push_str(&format!("{{{number}}}{}", pair[1]));
                }
                let is_followed = index + 1 < template.items.len();
                if is_followed && sentence.spacing.is_empty() && !text.ends_with('。') {
                    text.push('\n');
                }
                text.push_str(&sentence.spacing);
            }
            Item::Passage(Passage::Optional(inner)) => {
                let setting = Setting::under(last_line(text));
                slots.push(Slot::new(number, SlotKind::Optional, "", setting));
                let mut inside = String::new();
                spell(inner, &mut inside, slots);
                let passage = inside.trim_end();
                let start = opening(&passage.replace('\n', " "));
                slots[number - 1].label = format!("[{number}: {start}]");
                text.push_str(&format!(
                    "[{number}: {passage}]{}",
                    &inside[passage.len()..]
                ));
            }
            Item::Passage(_) => {
                let label = format!("{} {{{number}}}", ending(last_line(text)));
                let setting = Setting::under(last_line(text));
                slots.push(Slot::new(number, SlotKind::Passage, &label, setting));
                text.push_str(&format!("{{{number}}}\n"));
            }
        }
    }
}

fn last_line(text: &str) -> &str {
    text.trim_end().rsplit('\n').next().unwrap_or_default()
}

/// The first few words.
fn opening(text: &str) -> String {
    let text = redact::text(text);
    if text.len() <= SURROUNDINGS {
        return text.into_owned();
    }
    let start = &text[..text.floor_char_boundary(SURROUNDINGS)];
    format!(
        "{}…",
        start.rsplit_once(' ').map_or(start, |(words, _)| words)
    )
}

/// The last few words.
fn ending(text: &str) -> String {
    let text = redact::text(text);
    if text.len() <= SURROUNDINGS {
        return text.into_owned();
    }
    let end = &text[text.ceil_char_boundary(text.len() - SURROUNDINGS)..];
    format!("…{}", end.split_once(' ').map_or(end, |(_, words)| words))
}
