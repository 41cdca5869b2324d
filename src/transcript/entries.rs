//! What one turn adds to the transcript of its conversation.

use std::sync::Arc;

use super::incoming::{is_tool_error, rejection};
use super::layout::{LaidOutLine, changed_lines, lines_of, plain, without_tags};
use super::preview;
use crate::analysis::{Change, Compaction, Delta, LeafChange, is_from_person};
use crate::display;
use crate::model::{Area, Name, Role, Section, Text, Trace, Turn, TurnId};
use crate::text::{clip, counted};

const LONGEST_CALL_IN_TITLE: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    /// What a person wrote.
    Person,
    /// What the calling agent asks of a subagent.
    Brief,
    /// A subagent's conversation in short, under the call that started it.
    Subagent,
    /// What the application put among the messages: a file, a reminder, a summary.
    Context,
    /// What the model wrote.
    Said,
    Thinking,
    Call,
    Result,
    ToolError,
    /// The system prompt or the tools that a conversation starts with.
    Instructions,
    /// Instructions, a tool, the model or an earlier message differ from the call before.
    PromptChange,
    /// History was taken out.
    Cut,
    /// History was replaced by a summary.
    Compaction,
    /// The call to the model failed.
    Failure,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub kind: EntryKind,
    /// Where the turn's tree has it. A message that is cut into several leaves has its first here.
    pub section: Option<Arc<Section>>,
    /// Who speaks, which tool it is, or what happened.
    pub title: String,
    /// As it was sent. The blocks of a person's message are joined by line breaks.
    pub text: Text,
    /// What a change or a cut took away.
    pub before: Text,
    pub tokens: i64,
    /// The turn of another conversation that it stands for, or comes from.
    pub leads_to: Option<TurnId>,
}

impl Entry {
    /// Whether its text is that of a leaf, or of a message that was cut into this leaf and others.
    pub fn shows(&self, leaf: &Section) -> bool {
        let own = self.section.as_ref();
        own.is_some_and(|own| own.text == leaf.text || own.same_part(leaf))
    }

    /// The text, laid out for reading. For a change, these are the lines that differ.
    pub fn lines(&self) -> Vec<LaidOutLine> {
        if matches!(self.kind, EntryKind::PromptChange | EntryKind::Cut) {
            return changed_lines(&self.before, &self.text);
        }
        match &self.section {
            Some(leaf) if leaf.text == self.text => lines_of(leaf),
            _ => plain(&self.text).collect(),
        }
    }

    /// An entry that has only a title.
    pub fn event(kind: EntryKind, title: String) -> Entry {
        Entry {
            kind,
            section: None,
            title,
            text: Text::default(),
            before: Text::default(),
            tokens: 0,
            leads_to: None,
        }
    }

    /// `leaves` are the pieces of one block of a message. There is at least one.
    fn of_block(turn: &Turn, leaves: &[&Arc<Section>]) -> Entry {
        let first = leaves[0];
        let kind = if is_tool_error(first) {
            EntryKind::ToolError
        } else if first.is_tool_call() {
            EntryKind::Call
        } else if first.is_tool_result() {
            EntryKind::Result
        } else if first.is_reasoning() {
            EntryKind::Thinking
        } else if first.role == Role::Assistant {
            EntryKind::Said
        } else if turn.is_brief(first) {
            EntryKind::Brief
        } else if leaves.iter().any(|leaf| is_from_person(turn, leaf)) {
            EntryKind::Person
        } else {
            EntryKind::Context
        };
        let caller = turn.started_by().filter(|_| kind == EntryKind::Brief);
        let title = match (kind, first.tool()) {
            (EntryKind::Brief, _) => match caller {
                Some(call) => format!("brief from {}", display::starting_call(call)),
                None => "brief from another agent".to_owned(),
            },
            (EntryKind::Person, _) => "user".to_owned(),
            (EntryKind::Said, _) => turn.bot.as_deref().unwrap_or("model").to_owned(),
            (EntryKind::Thinking, _) => "thinking".to_owned(),
            (_, Some(tool)) => tool.to_string(),
            (_, None) => first.source.value.to_string(),
        };
        Entry {
            section: Some(first.clone()),
            text: joined(leaves),
            tokens: leaves.iter().map(|leaf| leaf.tokens()).sum(),
            leads_to: caller.map(|call| call.turn),
            ..Entry::event(kind, title)
        }
    }

    fn call_id(&self) -> Option<&Name> {
        self.section.as_ref()?.call_id()
    }

    /// Whether both are pieces of what a person wrote in one message, such as a picture and a question.
    fn goes_on_in(&self, next: &Entry) -> bool {
        let message = |entry: &Entry| {
            let leaf = entry.section.as_ref()?;
            let is_typed =
                entry.kind == EntryKind::Person && leaf.part.as_ref()?.injected.is_none();
            let (parent, _) = leaf.id.rsplit_once('/')?;
            // `messages/3/user/text` is in the message `messages/3/user`.
            (is_typed && parent.contains('/')).then(|| parent.to_owned())
        };
        message(self).is_some() && message(self) == message(next)
    }

    /// A reply comes back as history in the next request, perhaps cut into other leaves.
    fn repeats(&self, reply: &Entry) -> bool {
        let is_same_call = self.call_id().is_some() && self.call_id() == reply.call_id();
        self.kind == reply.kind && (is_same_call || self.text.trim() == reply.text.trim())
    }
}

/// In order: how the prompt changed, the messages that are new, the reply, and a failure.
pub fn entries(trace: &Trace, turn: &Turn) -> Vec<Entry> {
    let mut entries = match trace.predecessor(turn) {
        Some(before) => since(before, turn),
        None => opening(turn),
    };
    let mut reply = Vec::from_iter(blocks(turn, turn.reply_leaves()));
    for entry in reply.iter_mut().filter(|_| turn.is_stale()) {
        entry.title += &format!(" ({})", display::STALE);
    }
    if !turn.has_error_for_reply() {
        entries.extend(reply);
    }
    if let Some(error) = &turn.error {
        entries.push(Entry {
            text: error.as_str().into(),
            ..Entry::event(EntryKind::Failure, "the call failed".into())
        });
    }
    entries
}

fn opening(turn: &Turn) -> Vec<Entry> {
    let mut entries = Vec::new();
    for area in Area::STANDING {
        let Some(group) = turn.area(area) else {
            continue;
        };
        let leaves: Vec<_> = group.leaves().filter(|leaf| leaf.is_sent()).collect();
        let (title, lines): (String, Vec<String>) = if area == Area::Tools {
            let describe = |leaf: &&Arc<Section>| {
                format!("{}: {}", display::label(leaf, &group.id), preview(leaf))
            };
            (
                counted(leaves.len(), "tool"),
                leaves.iter().map(describe).collect(),
            )
        } else {
            let texts = leaves.iter().map(|leaf| leaf.text.trim_end().to_owned());
            let title = if area == Area::Schema {
                "output schema"
            } else {
                "system prompt"
            };
            (title.into(), texts.collect())
        };
        entries.push(Entry {
            section: Some(group.clone()),
            text: lines.join("\n").into(),
            tokens: group.tokens(),
            ..Entry::event(EntryKind::Instructions, title)
        });
    }
    let history = turn.history().iter().flat_map(Section::leaves);
    entries.extend(blocks(turn, history.filter(|leaf| leaf.is_sent())));
    entries
}

fn since(before: &Turn, turn: &Turn) -> Vec<Entry> {
    let mut entries = Vec::new();
    if turn.has_other_model(before) {
        let model = turn.model.as_deref().unwrap_or_default();
        entries.push(Entry::event(
            EntryKind::PromptChange,
            format!("the model is now {model}"),
        ));
    }
    let delta = Delta::between(before, turn);
    let compaction = Compaction::within(&delta, before, turn);
    let newest = turn.history().last();
    let is_newest = |leaf: &Section| {
        newest.is_some_and(|message| message.leaves().any(|own| own.id == leaf.id))
    };
    let mut new = Vec::new();
    let mut cut = Vec::new();
    for LeafChange { leaf, change, old } in &delta.changes {
        let is_message = !leaf.role.instructs();
        match change {
            Change::Added if is_message => new.push(leaf),
            // An application that keeps no history puts each question in the place of the last.
            Change::Changed if is_message && is_newest(leaf) => new.push(leaf),
            Change::Changed if is_message && compaction.is_some() => new.push(leaf),
            Change::Removed if is_message => cut.push(leaf),
            _ => entries.push(prompt_change(
                leaf,
                *change,
                old.as_ref().map(|old| &old.text),
            )),
        }
    }
    if let Some(compaction) = compaction {
        entries.push(Entry {
            text: compaction.lines().join("\n").into(),
            ..Entry::event(EntryKind::Compaction, compaction.headline())
        });
        let summary = turn.find(&compaction.summary.section);
        let is_summary = |leaf: &Section| summary.is_some_and(|it| it.same_part(leaf));
        let mut sums_up = blocks(turn, new.extract_if(.., |leaf| is_summary(leaf)));
        for entry in &mut sums_up {
            (entry.kind, entry.title) = (EntryKind::Context, "the summary".to_owned());
        }
        entries.extend(sums_up);
    } else if delta.drops_history() && !turn.lacks_history_of(before) {
        entries.push(history_cut(turn, &cut));
    }
    let replied = blocks(before, before.reply_leaves());
    let arrived = blocks(turn, new.into_iter()).into_iter();
    entries.extend(arrived.filter(|entry| !replied.iter().any(|reply| entry.repeats(reply))));
    name_calls(&mut entries, &replied);
    entries
}

/// Where several calls were made at once, each result says which one it answers.
fn name_calls(entries: &mut [Entry], replied: &[Entry]) {
    let calls = replied.iter().filter(|entry| entry.kind == EntryKind::Call);
    if calls.count() < 2 {
        return;
    }
    for entry in entries {
        if let Some(call) = entry.section.as_ref().and_then(|it| it.answered_call()) {
            entry.title += &format!(" {}", clip(&preview(&call), LONGEST_CALL_IN_TITLE));
        }
    }
}

fn prompt_change(leaf: &Arc<Section>, change: Change, earlier: Option<&Text>) -> Entry {
    let title = format!("{} {}", leaf.id, change.as_str());
    let mut entry = Entry::event(EntryKind::PromptChange, title);
    entry.section = Some(leaf.clone());
    match change {
        Change::Added => entry.text = leaf.text.clone(),
        Change::Removed => entry.before = leaf.text.clone(),
        Change::Changed => {
            entry.text = leaf.text.clone();
            entry.before = earlier.cloned().unwrap_or_default();
        }
        Change::Moved => {}
    }
    entry
}

/// Lists what the person had said in the removed history, since the model no longer sees it.
fn history_cut(turn: &Turn, cut: &[&Arc<Section>]) -> Entry {
    let tokens = display::tokens(turn, cut.iter().map(|leaf| leaf.tokens()).sum());
    let said: Vec<_> = cut
        .iter()
        .filter(|leaf| is_from_person(turn, leaf))
        .map(|leaf| preview(leaf))
        .collect();
    Entry {
        before: said.join("\n").into(),
        ..Entry::event(
            EntryKind::Cut,
            format!("history was cut by {tokens} tokens"),
        )
    }
}

/// An entry for each block that has anything to read. An empty result is worth seeing.
fn blocks<'a>(turn: &Turn, leaves: impl Iterator<Item = &'a Arc<Section>>) -> Vec<Entry> {
    let leaves: Vec<_> = leaves.collect();
    let is_of_a_tool = |entry: &Entry| {
        matches!(
            entry.kind,
            EntryKind::Call | EntryKind::Result | EntryKind::ToolError
        )
    };
    let mut entries: Vec<Entry> = Vec::new();
    for pieces in leaves.chunk_by(|one, next| one.same_part(next)) {
        let entry = Entry::of_block(turn, pieces);
        match entries.last_mut() {
            _ if !is_of_a_tool(&entry)
                && without_tags(pieces[0], &entry.text).trim().is_empty() => {}
            Some(last) if last.goes_on_in(&entry) => {
                last.text = format!("{}\n{}", last.text, entry.text).into();
                last.tokens += entry.tokens;
            }
            _ => entries.push(entry),
        }
        if let Some(said) = rejection(pieces[0]).filter(|said| !said.is_empty()) {
            entries.push(Entry {
                section: Some(pieces[0].clone()),
                text: said.into(),
                ..Entry::event(EntryKind::Person, "user, rejecting it".to_owned())
            });
        }
    }
    entries
}

fn joined(leaves: &[&Arc<Section>]) -> Text {
    match leaves {
        [only] => only.text.clone(),
        _ => leaves
            .iter()
            .map(|leaf| &*leaf.text)
            .collect::<String>()
            .into(),
    }
}
