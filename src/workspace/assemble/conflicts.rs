//! What may not be sent together, or not in the system role.

use rustc_hash::FxHashMap;

use super::Assembler;
use super::proposal::Payload;
use crate::model::Trust;

/// A topic in lower case, with spaces between its words, so that `Refund_Limit` is `refund limit`.
fn normalised(topic: &str) -> String {
    topic
        .to_lowercase()
        .split([' ', '_', '-', '.'])
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

impl Assembler<'_> {
    /// Moves untrusted sections from the system role to a user message. An untrusted template is an
    /// error instead, since moving it would take away the system prompt.
    pub(super) fn keep_untrusted_text_out(&mut self) {
        for proposal in &mut self.proposals {
            let section = &proposal.section;
            let is_untrusted = section.trust >= Some(Trust::Untrusted);
            if !(is_untrusted && proposal.role().instructs() && proposal.is_sent()) {
                continue;
            }
            if section.template.is_some() {
                self.errors.push(format!(
                    "section `{}` would put untrusted text in the system role; use it in a section with role = \"user\"",
                    section.id
                ));
            } else {
                proposal.demote();
            }
        }
    }

    /// Of the rules on one topic, the highest priority wins, then the most trusted, then the first.
    pub(super) fn settle_conflicts(&mut self) {
        let settings = self.workspace.settings();
        let mut order = Vec::new();
        for (index, proposal) in self
            .proposals
            .iter_mut()
            .enumerate()
            .filter(|(_, proposal)| !matches!(proposal.payload, Payload::Heading(_)))
        {
            let rank = settings.rank(proposal.kind());
            proposal.section.priority = rank.into();
            if let Some(topic) = &proposal.topic
                && proposal.is_sent()
            {
                order.push((rank, proposal.section.trust, index, normalised(topic)));
            }
        }
        order.sort();
        let mut winners = FxHashMap::default();
        for (_, _, index, topic) in order {
            let winner = *winners.entry(topic.clone()).or_insert(index);
            if winner != index {
                let id = &self.proposals[winner].section.id;
                let kind = self.proposals[winner].kind();
                let reason = format!("overruled on \"{topic}\" by {id} ({kind})");
                self.proposals[index].reject(&reason);
            }
        }
    }
}
