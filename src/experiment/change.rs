//! The changes that `ask` can make to a turn.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::left_out::left_out;
use super::{GONE, described};
use crate::model::{Form, Part, Section, Text, Trace, Turn, parse_json};
use crate::provider::{Edit, Span, spans};
use crate::secrets::redact;
use crate::text::escapes::find_through_escapes;
use crate::text::{clip, pattern};
use crate::{Error, Result};

const LONGEST_IN_LABEL: usize = 40;

/// What the user asks to change.
#[derive(Debug, Clone, Default)]
pub struct Change {
    /// Ids of sections to take out.
    pub without: Vec<String>,
    /// Ids of dropped or truncated sections to put back, or `trimmed`.
    pub with: Vec<String>,
    /// Texts to replace wherever the prompt has them, each with its replacement.
    pub replace: Vec<(String, String)>,
    pub model: Option<String>,
}

/// A turn, and the edits to make to its request.
pub struct Changed {
    pub turn: Arc<Turn>,
    pub edits: Vec<Edit>,
    /// Such as "without system/2".
    pub label: String,
}

impl Changed {
    /// A turn that is changed already.
    pub fn to(turn: Arc<Turn>, label: &str) -> Changed {
        Changed {
            turn,
            edits: Vec::new(),
            label: label.to_owned(),
        }
    }
}

impl Change {
    /// Stands for all the history that earlier turns had and this one lacks.
    pub const TRIMMED: &str = "trimmed";

    /// Adds this change to `earlier`, or else to `turn`. `None` if nothing is changed.
    pub fn apply(
        &self,
        trace: &Trace,
        turn: &Arc<Turn>,
        earlier: Option<Changed>,
    ) -> Option<Changed> {
        let mut labels: Vec<String> = earlier.iter().map(|it| it.label.clone()).collect();
        let mut changed = earlier.unwrap_or_else(|| Changed::to(turn.clone(), ""));
        let mut add = |label: String, edits: Vec<Edit>| {
            if !edits.is_empty() {
                labels.push(label);
                changed.edits.extend(edits);
            }
        };
        for id in &self.without {
            add(format!("without {id}"), removal(&changed.turn, id));
        }
        for id in &self.with {
            add(
                format!("with {id} put back"),
                restoration(trace, &changed.turn, id),
            );
        }
        for (old, new) in &self.replace {
            // Half a credential is not recognised, so it is redacted before it is cut.
            let shown = |text: &String| clip(&redact::text(text), LONGEST_IN_LABEL).to_string();
            let [shown_old, shown_new] = [old, new].map(shown);
            let label = format!("with \"{shown_new}\" for \"{shown_old}\"");
            add(label, replacement(&changed.turn, old, new));
        }
        if let Some(model) = &self.model {
            add(format!("with {model}"), vec![Edit::SetModel(model.into())]);
        }
        changed.label = labels.join(", ");
        (!labels.is_empty()).then_some(changed)
    }

    /// Fails on the first id or text that changes nothing in any of the turns.
    pub fn require_effect(&self, trace: &Trace, turns: &[Arc<Turn>]) -> Result<()> {
        let is_idle =
            |edits: &dyn Fn(&Turn) -> Vec<Edit>| turns.iter().all(|it| edits(it).is_empty());
        let unknown = |what, id: &str| Error::UnknownName {
            what,
            name: id.to_owned(),
            advice: Some("`promptscope show` lists a turn's sections".into()),
        };
        for id in &self.without {
            if is_idle(&|turn| removal(turn, id)) {
                return Err(unknown("sent section", id));
            }
        }
        for (old, new) in &self.replace {
            if is_idle(&|turn| replacement(turn, old, new)) {
                return Err(Error::NotApplicable(format!(
                    "the prompt does not hold `{old}`; `promptscope find` shows how a text was sent"
                )));
            }
        }
        let mut with = self.with.iter();
        match with.find(|id| is_idle(&|turn| restoration(trace, turn, id))) {
            Some(id) if id == Change::TRIMMED => Err(Error::NotApplicable(
                "there is no trimmed history to put back: earlier turns of the conversation have nothing more".into(),
            )),
            Some(id) => Err(unknown("left-out section", id)),
            None => Ok(()),
        }
    }
}

fn leaves_of<'a>(turn: &'a Turn, id: &str) -> Vec<&'a Arc<Section>> {
    turn.find(id)
        .into_iter()
        .flat_map(Section::leaves)
        .collect()
}

/// A tool's result is emptied and keeps its call. A call takes its result along.
fn removal(turn: &Turn, id: &str) -> Vec<Edit> {
    let leaves = leaves_of(turn, id);
    let mut edits = Vec::new();
    let is_named = |span: &Span| leaves.iter().any(|leaf| Arc::ptr_eq(leaf, span.leaf));
    for spans in spans(turn, &leaves).chunk_by(|a, b| a.part == b.part) {
        let Some(part) = turn.prompt.part(spans[0].part) else {
            continue;
        };
        // Anthropic refuses an empty result that is marked as an error.
        let has_failed = part.call.as_ref().is_some_and(|call| call.failed);
        let needs_filler = has_failed && spans.iter().all(is_named);
        for (index, span) in spans.iter().filter(|span| is_named(span)).enumerate() {
            edits.push(match part.form {
                Form::Text if needs_filler && index == 0 => span.replaced_by(GONE),
                Form::Text => span.replaced_by(""),
                _ => Edit::RemovePart(span.part),
            });
        }
    }
    edits
}

/// In messages, instructions, the arguments of calls and descriptions alike.
fn replacement(turn: &Turn, old: &str, new: &str) -> Vec<Edit> {
    if old.is_empty() {
        return Vec::new();
    }
    let mut edits = Vec::new();
    for (at, part) in turn.prompt.parts() {
        match &part.form {
            Form::Text | Form::ToolCall => {
                let changes = changes_in(part, old, new).into_iter();
                edits.extend(changes.map(|(range, text)| Edit::ReplaceText {
                    part: at,
                    range,
                    text,
                }));
            }
            Form::Definition(tool) => {
                for (pointer, text) in tool.descriptions() {
                    if text.contains(old) {
                        edits.push(described(at, pointer, &text.replace(old, new)));
                    }
                }
            }
            _ => {}
        }
    }
    edits
}

/// Each place where the part has `old`, as `find` sees it, with `new` as it must be spelt there.
fn changes_in(part: &Part, old: &str, new: &str) -> Vec<(Range<usize>, Text)> {
    let text = part.text.as_str();
    let found = find_through_escapes(text, &mut |text: &str| {
        let starts = text.match_indices(old).map(|(start, _)| start);
        starts.map(|at| (at..at + old.len(), ())).collect()
    });
    let strings = LazyCell::new(|| strings_in(text));
    // A call's arguments must stay JSON, so `five` does not replace the number 5.
    let breaks_arguments =
        LazyCell::new(|| part.is_call() && is_json(text) && !is_json(&text.replace(old, new)));
    let change = |(range, ()): (Range<usize>, ())| {
        let opened = strings.partition_point(|string| string.start < range.start);
        let is_in_string = strings[..opened]
            .last()
            .is_some_and(|it| range.end < it.end);
        let written = &text[range.clone()];
        if written != old || (is_in_string && !old.contains('\\')) {
            return Some((range, escaped_like(written, old, new).into()));
        }
        (is_in_string || !*breaks_arguments).then(|| (range, new.into()))
    };
    found.into_iter().filter_map(change).collect()
}

fn is_json(text: &str) -> bool {
    text.starts_with(['{', '[']) && parse_json::<IgnoredAny>(text).is_ok()
}

/// With their quotes. A text that is no JSON has none.
fn strings_in(text: &str) -> Vec<Range<usize>> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*""#));
    if !is_json(text) {
        return Vec::new();
    }
    STRING.find_iter(text).map(|it| it.range()).collect()
}

/// `new` with JSON's escapes, twice over if that is how `old` is `written`.
fn escaped_like(written: &str, old: &str, new: &str) -> String {
    let escaped = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    if escaped(old) != written && escaped(&escaped(old)) == written {
        escaped(&escaped(new))
    } else {
        escaped(new)
    }
}

fn restoration(trace: &Trace, turn: &Turn, id: &str) -> Vec<Edit> {
    let leaves = leaves_of(turn, id);
    let mut edits = Vec::new();
    for missing in left_out(trace, turn) {
        let is_named = match missing.from_turn {
            Some(_) => id == Change::TRIMMED,
            None => leaves.iter().any(|leaf| Arc::ptr_eq(leaf, &missing.leaf)),
        };
        if is_named {
            edits.extend(missing.put_back(&missing.text));
        }
    }
    edits
}
