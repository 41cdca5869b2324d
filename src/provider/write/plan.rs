//! What a list of edits does to each message, with the removals that follow from them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Edit, NewMessage, refusal};
use crate::Result;
use crate::model::{Form, Message, MessageAt, Part, PartAt, Prompt, Role, Sequence, Text, calls};

#[derive(Default)]
pub struct Plan {
    pub messages: BTreeMap<MessageAt, MessagePlan>,
    /// Instructions for a request that has none.
    pub new_system: Vec<Text>,
}

/// What happens to the parts of one message, by their index.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct MessagePlan {
    /// Only reasoning that nothing follows goes as a whole message.
    pub is_removed: bool,
    pub parts: BTreeMap<usize, PartPlan>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct PartPlan {
    pub is_removed: bool,
    /// In order, and not overlapping.
    pub replacements: Vec<(Range<usize>, Text)>,
    /// By the parameter's pointer, or `None` for the tool itself.
    pub descriptions: Vec<(Option<String>, Text)>,
}

impl PartPlan {
    /// What is left of a part's text.
    pub fn applied_to(&self, old: &str) -> String {
        if self.is_removed {
            return String::new();
        }
        let mut text = String::new();
        let mut end = 0;
        for (range, new) in &self.replacements {
            text.push_str(&old[end..range.start]);
            text.push_str(new);
            end = range.end;
        }
        text + &old[end..]
    }
}

impl MessagePlan {
    pub fn removes(&self, part: usize) -> bool {
        self.is_removed || self.parts.get(&part).is_some_and(|plan| plan.is_removed)
    }

    /// Whether the part goes, because it is removed or its text is left blank.
    fn leaves_out(&self, index: usize, part: &Part) -> bool {
        let is_emptied = |plan: &PartPlan| plan.applied_to(&part.text).trim().is_empty();
        self.removes(index)
            || (part.call.is_none() && self.parts.get(&index).is_some_and(is_emptied))
    }
}

impl Plan {
    pub fn new(prompt: &Prompt, edits: &[Edit]) -> Result<Plan> {
        let mut plan = Plan::default();
        for edit in edits {
            plan.add(prompt, edit)?;
        }
        for message in plan.messages.values_mut() {
            for part in message.parts.values_mut() {
                let ranges = &mut part.replacements;
                ranges.sort_by_key(|(range, _)| (range.start, range.end));
                if ranges
                    .windows(2)
                    .any(|pair| pair[0].0.end > pair[1].0.start)
                {
                    return Err(refusal("two edits change the same text"));
                }
            }
        }
        let touches_history = |at: &MessageAt| matches!(at, MessageAt::History(_));
        if plan.messages.keys().any(touches_history) {
            plan.remove_partners(prompt);
            plan.remove_lone_reasoning(prompt);
        }
        check_insertions(prompt, edits)?;
        Ok(plan)
    }

    pub fn removes(&self, at: PartAt) -> bool {
        let message = self.messages.get(&at.message);
        message.is_some_and(|message| message.removes(at.index))
    }

    fn add(&mut self, prompt: &Prompt, edit: &Edit) -> Result<()> {
        let part_at = |at: &PartAt| {
            prompt
                .part(*at)
                .ok_or_else(|| refusal("it has no such part"))
        };
        match edit {
            Edit::ReplaceText { part, range, text } => {
                let old = part_at(part)?;
                let is_text = matches!(old.form, Form::Text | Form::ToolCall | Form::Unknown(_));
                if !is_text && old.schema_place().is_none() {
                    return Err(refusal(
                        "media, reasoning and a tool's JSON can only be removed",
                    ));
                }
                if old.text.get(range.clone()).is_none() {
                    return Err(refusal("an edit lies outside its text"));
                }
                self.part(*part)
                    .replacements
                    .push((range.clone(), text.clone()));
            }
            Edit::Describe {
                tool,
                pointer,
                text,
            } => {
                part_at(tool)?;
                let description = (pointer.clone(), text.clone());
                self.part(*tool).descriptions.push(description);
            }
            Edit::RemovePart(part) => {
                part_at(part)?;
                self.part(*part).is_removed = true;
            }
            Edit::AddInstructions(text) => {
                let system = prompt
                    .parts()
                    .take_while(|(at, _)| at.message < MessageAt::Tools);
                let texts = system.filter(|(_, part)| matches!(part.form, Form::Text));
                match texts.last() {
                    Some((at, last)) => {
                        let end = last.text.len()..last.text.len();
                        self.part(at)
                            .replacements
                            .push((end, format!("\n\n{text}").into()));
                    }
                    None => self.new_system.push(text.clone()),
                }
            }
            Edit::InsertMessage { .. } | Edit::SetModel(_) => {}
        }
        Ok(())
    }

    fn part(&mut self, at: PartAt) -> &mut PartPlan {
        let message = self.messages.entry(at.message).or_default();
        message.parts.entry(at.index).or_default()
    }

    /// Removes the result of a removed call, and the call of a removed result.
    fn remove_partners(&mut self, prompt: &Prompt) {
        for pair in pairs(&prompt.messages) {
            let Some(call) = pair.call else { continue };
            let result_goes =
                !pair.result.is_empty() && pair.result.iter().all(|at| self.removes(*at));
            if self.removes(call) || result_goes {
                for at in pair.result.into_iter().chain([call]) {
                    self.part(at).is_removed = true;
                }
            }
        }
    }

    /// APIs refuse reasoning that nothing follows. In OpenAI's Responses it is a message of its own,
    /// before the reply.
    fn remove_lone_reasoning(&mut self, prompt: &Prompt) {
        let untouched = MessagePlan::default();
        let mut reply_follows = false;
        let mut next_is_gone = false;
        for (index, message) in prompt.messages.iter().enumerate().rev() {
            let at = MessageAt::History(index);
            let plan = self.messages.get(&at);
            let is_affected = plan.is_some() || next_is_gone;
            let parts = message.parts.iter().enumerate();
            let kept: Vec<&Arc<Part>> = parts
                .filter(|(index, part)| !plan.unwrap_or(&untouched).leaves_out(*index, part))
                .map(|(_, part)| part)
                .collect();
            let only_reasons = !kept.is_empty() && kept.iter().all(|part| part.is_reasoning());
            if only_reasons && is_affected && !reply_follows {
                self.messages.entry(at).or_default().is_removed = true;
                next_is_gone = true;
            } else if kept.is_empty() && plan.is_some() {
                next_is_gone = true;
            } else {
                next_is_gone = false;
                reply_follows = message.role == Role::Assistant;
            }
        }
    }
}

/// A call and the parts of its result. A recorded request may lack either.
#[derive(Default)]
struct Pair {
    call: Option<PartAt>,
    result: Vec<PartAt>,
}

fn pairs(messages: &Sequence<Arc<Message>>) -> Vec<Pair> {
    let mut pairs: Vec<Pair> = Vec::new();
    // Equal messages share their parts, and a result answers the newest of them.
    let mut of_calls: FxHashMap<*const Part, usize> = FxHashMap::default();
    for (number, message) in messages.iter().enumerate() {
        for (index, part) in message.parts.iter().enumerate() {
            let at = PartAt::in_history(number, index);
            if part.is_call() {
                of_calls.insert(Arc::as_ptr(part), pairs.len());
                pairs.push(Pair {
                    call: Some(at),
                    result: Vec::new(),
                });
            } else if let Some(call) = calls::answered(messages, number, index) {
                pairs[of_calls[&Arc::as_ptr(call)]].result.push(at);
            } else if part.is_result() {
                pairs.push(Pair {
                    call: None,
                    result: vec![at],
                });
            }
        }
    }
    pairs
}

/// A new message must not separate a call from its result, or add one without the other.
fn check_insertions(prompt: &Prompt, edits: &[Edit]) -> Result<()> {
    let mut places = BTreeSet::new();
    let mut recorded = Vec::new();
    for edit in edits {
        if let Edit::InsertMessage { before, message } = edit {
            places.insert(MessageAt::History(*before));
            if let NewMessage::Recorded(message) = message {
                recorded.push(message);
            }
        }
    }
    if places.is_empty() {
        return Ok(());
    }
    let is_parted = |pair: &Pair| {
        let (Some(call), Some(result)) = (pair.call, pair.result.first()) else {
            return false;
        };
        places
            .iter()
            .any(|place| call.message < *place && *place <= result.message)
    };
    if pairs(&prompt.messages).iter().any(is_parted) {
        return Err(refusal(
            "a new message would stand between a tool call and its result",
        ));
    }
    let is_half = |pair: &Pair| pair.call.is_none() || pair.result.is_empty();
    if pairs(&recorded.into_iter().cloned().collect())
        .iter()
        .any(is_half)
    {
        return Err(refusal(
            "a tool call must be inserted together with its result",
        ));
    }
    Ok(())
}
