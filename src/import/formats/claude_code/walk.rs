//! The messages along one chain of records. Neighbouring blocks of one role make one message.

use rustc_hash::FxHashMap;

use crate::model::{Role, Sequence, Text, hash_of};

/// Each message's JSON by its blocks, so that a chain that is walked again gives the same texts.
pub type Joined = FxHashMap<u64, Text>;

/// Cheap to clone, so that a branch can go on from any reply.
#[derive(Clone, Default)]
pub struct Walk {
    /// The entry that the chain starts at.
    pub root: usize,
    /// The replies that it has met. One reply may have several records on the chain.
    replies: Sequence<usize>,
    newest_reply: Option<usize>,
    finished: Sequence<Text>,
    /// The last message, which the next record may add to.
    role: Role,
    blocks: Vec<Text>,
}

impl Walk {
    pub fn starting_at(root: usize) -> Walk {
        Walk {
            root,
            ..Walk::default()
        }
    }

    /// Notes a reply, and says whether it is met for the first time.
    pub fn meets(&mut self, reply: usize) -> bool {
        let is_new =
            self.newest_reply < Some(reply) || !self.replies.iter().rev().any(|it| *it == reply);
        if is_new {
            self.replies.push(reply);
            self.newest_reply = self.newest_reply.max(Some(reply));
        }
        is_new
    }

    pub fn add<'a>(
        &mut self,
        role: Role,
        blocks: impl IntoIterator<Item = &'a Text>,
        joined: &mut Joined,
    ) {
        for block in blocks {
            if role != self.role {
                self.finished.extend(self.last_message(joined));
                self.blocks.clear();
                self.role = role;
            }
            self.blocks.push(block.clone());
        }
    }

    pub fn messages(&self, joined: &mut Joined) -> Sequence<Text> {
        let mut messages = self.finished.clone();
        messages.extend(self.last_message(joined));
        messages
    }

    fn last_message(&self, joined: &mut Joined) -> Option<Text> {
        if self.blocks.is_empty() {
            return None;
        }
        let message = joined
            .entry(hash_of((self.role, &self.blocks)))
            .or_insert_with(|| {
                let content: Vec<&str> = self.blocks.iter().map(Text::as_str).collect();
                format!(
                    r#"{{"role":"{}","content":[{}]}}"#,
                    self.role,
                    content.join(",")
                )
                .into()
            });
        Some(message.clone())
    }
}
