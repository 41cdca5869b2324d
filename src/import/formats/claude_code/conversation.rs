//! The tree of a transcript's records, and the messages that lead to any point in it.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::origin;
use super::walk::{Joined, Walk};
use crate::import::formats::metadata;
use crate::model::{Injected, Name, Role, Sequence, Text};
use crate::provider::{items, name};

/// What Claude Code leaves in place of an old tool result.
const CLEARED: &str = "[Old tool result content cleared]";

#[derive(Default)]
pub struct Conversation {
    entries: Vec<Entry>,
    by_uuid: FxHashMap<Name, usize>,
    /// The newest entry of the main chain and of each subagent's.
    newest: FxHashMap<(bool, Option<Name>), usize>,
    replies: Vec<Reply>,
    reply_by_id: FxHashMap<Name, usize>,
    /// By the id of the call. The results of parallel calls hang off side branches.
    results: FxHashMap<Name, ToolResult>,
    /// A compaction's summary, and the older records that are put back after it.
    preserved: Option<(Value, Vec<usize>)>,
    /// The messages before each reply. The next call only adds the records since.
    walks: FxHashMap<usize, Walk>,
    joined: Joined,
    /// The texts that Claude Code wrote itself, found since the last call was made.
    pub injected: Vec<(Text, Injected)>,
    /// The errors since then, and the attachments whose wording in the prompt is not known.
    pub metadata: Vec<(Name, Text)>,
}

struct Entry {
    uuid: Name,
    parent: Option<usize>,
    /// Its parent is not in the file, and nothing comes before it.
    is_cut: bool,
    content: Content,
}

#[derive(Clone)]
enum Content {
    User(Vec<Text>),
    Reply(usize),
}

#[derive(Default)]
struct Reply {
    blocks: Vec<Text>,
    calls: Vec<Name>,
    sent_back: bool,
}

struct ToolResult {
    /// The reply that made the call.
    reply: usize,
    block: Option<Text>,
}

/// A record that holds one block of a reply.
pub struct Link {
    entry: usize,
    pub reply: usize,
    pub is_first: bool,
}

pub struct History {
    pub messages: Sequence<Text>,
    /// The id of the record that the chain starts at.
    pub root: Name,
    pub is_cut: bool,
}

impl Conversation {
    /// Adds any record, since all of them are links of the chain. `Some` for a new line of a reply.
    pub fn add(&mut self, record: &Value) -> Option<Link> {
        let uuid = name(&record["uuid"])?;
        let entry = self.entries.len();
        // A resumed session writes some records again.
        let repeated = self
            .by_uuid
            .get(&uuid)
            .map(|earlier| self.entries[*earlier].content.clone());
        let is_reply = record["type"] == "assistant" && record["isApiErrorMessage"] != true;
        let link =
            (is_reply && repeated.is_none()).then(|| self.add_to_reply(record, entry, &uuid));
        let content = match &link {
            Some(link) => Content::Reply(link.reply),
            None => repeated.unwrap_or_else(|| Content::User(self.user_blocks(record))),
        };
        let preceding = self.newest.insert(
            (record["isSidechain"] == true, name(&record["agentId"])),
            entry,
        );
        let named = &record["parentUuid"];
        let mut parent = self.splice(named).or(self.entry_of(named));
        if parent.is_none() && !named.is_null() {
            // The file has lost the parent, so the chain goes on from the record before.
            parent = preceding;
        }
        self.entries.push(Entry {
            uuid: uuid.clone(),
            parent,
            is_cut: parent.is_none() && !named.is_null(),
            content,
        });
        self.by_uuid.insert(uuid, entry);
        self.compact(record);
        link
    }

    /// Whether a later call had the reply in its history, so that it is known to be whole.
    pub fn was_sent_back(&self, reply: usize) -> bool {
        self.replies[reply].sent_back
    }

    /// The messages that were sent for this reply.
    pub fn before(&mut self, link: &Link) -> History {
        let mut chain = Vec::new();
        let mut at = link.entry;
        let mut walk = loop {
            if let Some(walk) = self.walks.get(&at) {
                break walk.clone();
            }
            match self.entries[at].parent {
                // Splicing can make a damaged file's chain a circle.
                Some(parent) if chain.len() < self.entries.len() => at = parent,
                _ => break Walk::starting_at(at),
            }
            chain.push(at);
        };
        for entry in chain.into_iter().rev() {
            match &self.entries[entry].content {
                Content::User(blocks) => walk.add(Role::User, blocks, &mut self.joined),
                Content::Reply(index) if *index != link.reply && walk.meets(*index) => {
                    let reply = &mut self.replies[*index];
                    reply.sent_back = true;
                    let results = reply
                        .calls
                        .iter()
                        .filter_map(|id| self.results.get(id)?.block.as_ref());
                    walk.add(Role::Assistant, &reply.blocks, &mut self.joined);
                    walk.add(Role::User, results, &mut self.joined);
                }
                Content::Reply(_) => {}
            }
        }
        let root = &self.entries[walk.root];
        let history = History {
            messages: walk.messages(&mut self.joined),
            root: root.uuid.clone(),
            is_cut: root.is_cut,
        };
        self.walks.insert(link.entry, walk);
        history
    }

    /// Sets the result of a call, and returns whether the call is known.
    fn answer(&mut self, id: &Value, block: impl FnOnce() -> Value) -> bool {
        let Some(result) = id.as_str().and_then(|id| self.results.get_mut(id)) else {
            return false;
        };
        result.block = Some(block().to_string().into());
        if self.replies[result.reply].sent_back {
            self.walks.clear();
        }
        true
    }

    fn entry_of(&self, uuid: &Value) -> Option<usize> {
        self.by_uuid.get(uuid.as_str()?).copied()
    }

    fn add_to_reply(&mut self, record: &Value, entry: usize, uuid: &Name) -> Link {
        let id = name(&record["message"]["id"]).unwrap_or_else(|| uuid.clone());
        let reply = *self.reply_by_id.entry(id).or_insert(self.replies.len());
        let is_first = reply == self.replies.len();
        if is_first {
            self.replies.push(Reply::default());
        } else if self.replies[reply].sent_back {
            self.walks.clear();
        }
        for block in blocks_of(&record["message"]["content"]) {
            if block["type"] == "tool_use"
                && let Some(call) = name(&block["id"])
            {
                self.results
                    .entry(call.clone())
                    .or_insert(ToolResult { reply, block: None });
                self.replies[reply].calls.push(call);
            }
            self.replies[reply].blocks.push(block.to_string().into());
        }
        Link {
            entry,
            reply,
            is_first,
        }
    }

    /// What a record adds to a user message. Results are set aside, to follow their calls.
    fn user_blocks(&mut self, record: &Value) -> Vec<Text> {
        if let Some((text, origin)) = origin::of_attachment(&record["attachment"]) {
            let block = json!({"type": "text", "text": text});
            self.injected.push((text.into(), origin));
            return vec![block.to_string().into()];
        }
        self.metadata
            .extend(origin::as_metadata(&record["attachment"]));
        if record["isApiErrorMessage"] == true {
            let error = record["message"]["content"][0]["text"].clone();
            self.metadata
                .extend(metadata::entry("earlier_error", error));
        }
        let content = match record["type"].as_str() {
            Some("user") => &record["message"]["content"],
            Some("system") if record["subtype"] == "local_command" => &record["content"],
            _ => return Vec::new(),
        };
        let mut own = Vec::new();
        for block in blocks_of(content) {
            let text = block["text"].as_str().unwrap_or_default();
            self.injected
                .extend(origin::of_text(record, text).map(|origin| (text.into(), origin)));
            if !self.answer(&block["tool_use_id"], || block.clone()) {
                own.push(block.to_string().into());
            }
        }
        own
    }

    fn compact(&mut self, record: &Value) {
        for id in items(&record["microcompactMetadata"]["compactedToolIds"]) {
            self.answer(
                id,
                || json!({"type": "tool_result", "tool_use_id": id, "content": CLEARED}),
            );
        }
        let [list, segment] =
            ["preservedMessages", "preservedSegment"].map(|key| &record["compactMetadata"][key]);
        if list.is_object() {
            let kept = items(&list["uuids"])
                .iter()
                .filter_map(|uuid| self.entry_of(uuid))
                .collect();
            self.preserved = Some((list["anchorUuid"].clone(), kept));
        } else if let Some(head) = self.entry_of(&segment["headUuid"]) {
            let back = std::iter::successors(self.entry_of(&segment["tailUuid"]), |entry| {
                self.entries[*entry].parent
            });
            let mut kept: Vec<_> = back
                .take(self.entries.len())
                .take_while(|entry| *entry >= head)
                .collect();
            kept.reverse();
            self.preserved = Some((segment["anchorUuid"].clone(), kept));
        }
    }

    /// If `parent` is the summary that preserved records follow, hangs them there and gives the last.
    fn splice(&mut self, parent: &Value) -> Option<usize> {
        let mut last = self.entry_of(parent)?;
        let (_, kept) = self.preserved.take_if(|(anchor, _)| anchor == parent)?;
        self.walks.clear();
        for entry in kept {
            self.entries[entry].parent = Some(last);
            last = entry;
        }
        Some(last)
    }
}

fn blocks_of(content: &Value) -> Vec<Value> {
    if content.is_string() {
        vec![json!({"type": "text", "text": content})]
    } else {
        items(content).to_vec()
    }
}
