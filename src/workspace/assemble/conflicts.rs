//! What may not be sent together, or not in the system role.

use rustc_hash::FxHashMap;

use super::Assembler;
use super::item::Form;
use crate::model::{Role, Trust};

/// A topic without what people vary when they type it twice.
fn spelling(topic: &str) -> String {
    topic
        .to_lowercase()
        .split([' ', '_', '-', '.'])
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

impl Assembler<'_> {
    /// State can move to a message. A template cannot, as it would stop being the system prompt.
    pub(super) fn keep_untrusted_text_out(&mut self) {
        for item in self.items.iter_mut().filter(|item| item.role().instructs()) {
            if item.section.trust < Some(Trust::Untrusted) || !item.is_sent() {
                continue;
            }
            let section = &mut item.section;
            if section.template.is_some() {
                self.errors.push(format!(
                    "section `{}` would put untrusted text in the system role; use it in a section with role = \"user\"",
                    section.id
                ));
            } else {
                section.role = Some(Role::User);
                let reason = section.reason.as_deref().unwrap_or_default();
                section.reason =
                    Some(format!("{reason}; untrusted, so not in the system role").into());
            }
        }
    }

    /// Of the rules on one topic, the highest priority wins, then the most trusted, then the first.
    pub(super) fn settle_conflicts(&mut self) {
        let settings = self.workspace.settings();
        let mut order = Vec::new();
        for (index, item) in self
            .items
            .iter_mut()
            .enumerate()
            .filter(|(_, item)| !matches!(item.form, Form::Heading(_)))
        {
            let rank = settings.rank(item.kind());
            item.section.priority = rank.into();
            if let Some(topic) = item.topic.as_ref().filter(|_| item.is_sent()) {
                order.push((rank, item.section.trust, index, spelling(topic)));
            }
        }
        order.sort();
        let mut winners = FxHashMap::default();
        for (_, _, index, topic) in order {
            let winner = *winners.entry(topic.clone()).or_insert(index);
            if winner != index {
                let (id, kind) = (&self.items[winner].section.id, self.items[winner].kind());
                let reason = format!("overruled on \"{topic}\" by {id} ({kind})");
                self.items[index].drop(&reason);
            }
        }
    }
}
