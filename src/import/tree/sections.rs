//! The sections that the turns of one model have in common. Each is made and counted once.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::infer;
use crate::model::{Message, Name, Prompt, Section, SectionId, Sequence, Turn, calls, hash_of};
use crate::provider::{self, Api};
use crate::tokens::{self, Profile};

#[derive(Default)]
pub struct Sections {
    /// `None` leaves them uncounted.
    profile: Option<Profile>,
    /// Those of areas and messages, by a hash of what they were made from.
    known: FxHashMap<u64, Arc<Section>>,
    ids: FxHashSet<SectionId>,
    reasons: FxHashSet<Name>,
}

impl Sections {
    pub fn new(profile: Option<Profile>) -> Sections {
        Sections {
            profile,
            ..Sections::default()
        }
    }

    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }

    /// The row for the request's top-level fields that its API does not have, if there are any.
    pub fn unknown_fields(&mut self, api: &dyn Api, prompt: &Prompt) -> Option<Arc<Section>> {
        let fields = provider::unknown_settings(api, &prompt.settings);
        (!fields.is_empty())
            .then(|| self.section(hash_of(&fields), || infer::unknown_fields(&fields)))
    }

    pub fn system_area(&mut self, system: &[Arc<Message>]) -> Arc<Section> {
        self.section(key_of(system), || infer::system(system))
    }

    pub fn tools_area(&mut self, tools: &Arc<Message>) -> Arc<Section> {
        self.section(key_of(std::slice::from_ref(tools)), || infer::tools(tools))
    }

    pub fn schema_area(&mut self, schema: &Arc<Message>, id: SectionId) -> Arc<Section> {
        let key = hash_of((key_of(std::slice::from_ref(schema)), &id));
        self.section(key, || infer::schema(schema, id))
    }

    /// One section for each message. Those that the predecessor has are taken from it.
    pub fn history(
        &mut self,
        prompt: &Prompt,
        numbers: &Sequence<u32>,
        predecessor: Option<&Turn>,
    ) -> Sequence<Arc<Section>> {
        let messages = &prompt.messages;
        let mut rows = match predecessor {
            Some(before) if before.recorded.is_none() => before
                .history()
                .start(prompt.shared_messages(&before.prompt)),
            _ => Sequence::new(),
        };
        rows.extend((rows.len()..messages.len()).map(|index| {
            let message = &messages[index];
            let calls: SmallVec<[_; 4]> = (0..message.parts.len())
                .map(|nth| calls::answered(messages, index, nth))
                .collect();
            let mut key = hash_of((key_of(std::slice::from_ref(message)), numbers[index]));
            for call in calls.iter().flatten() {
                key = hash_of((key, call.content()));
            }
            self.section(key, || infer::message(message, &calls, numbers[index]))
        }));
        rows
    }

    fn section(&mut self, key: u64, make: impl FnOnce() -> Arc<Section>) -> Arc<Section> {
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let mut section = make();
        self.share_names(&mut section);
        if let Some(profile) = &self.profile {
            tokens::count_section(&mut section, profile);
        }
        self.known.insert(key, section.clone());
        section
    }

    pub fn share_name(&mut self, mut name: Name) -> Name {
        share(&mut self.reasons, &mut name);
        name
    }

    /// Every conversation has a `messages/1/user`, and one copy of that id, or of a reason, serves them all.
    pub fn share_names(&mut self, section: &mut Arc<Section>) {
        let section = Arc::make_mut(section);
        share(&mut self.ids, &mut section.id);
        if let Some(reason) = &mut section.reason {
            share(&mut self.reasons, &mut reason.value);
        }
        for index in 0..section.children.len() {
            self.share_names(section.children.get_mut(index));
        }
    }
}

fn share<T: Clone + Eq + Hash>(known: &mut FxHashSet<T>, value: &mut T) {
    match known.get(value) {
        Some(copy) => *value = copy.clone(),
        None => {
            known.insert(value.clone());
        }
    }
}

/// Equal for messages that give the same sections.
pub fn key_of(messages: &[Arc<Message>]) -> u64 {
    let mut key = 0;
    for message in messages {
        key = hash_of((key, &message.raw, message.content, &message.extras));
        for part in &message.parts {
            key = hash_of((key, part.unread, part.cache_marker));
        }
    }
    key
}
