//! Token counts: of text, of sections, and of whole requests with the provider's framing.

mod encoding;
mod image;
mod models;
mod profile;
mod request;
mod schema;

pub use encoding::Encoding;
pub use models::Models;
pub use profile::Profile;

use crate::model::{Section, Status, Tally, Turn};

/// Fills in the counts of a turn and its sections. What is shared with a counted turn is free.
pub fn count(turn: &Turn, models: &Models) {
    let profile = models.profile(turn.model.as_deref().unwrap_or_default());
    let claimed: i64 = turn
        .sections
        .iter()
        .map(|section| sent_cost(section, profile))
        .sum();
    if let Some(reply) = &turn.reply {
        sent_cost(&reply.section, profile);
    }
    let total = request::cost(turn, profile);
    turn.tally.get_or_init(|| Tally {
        total,
        framing: total - claimed,
        estimated: profile.estimated,
        encoding: profile.encoding.name(),
        window: profile.window,
    });
}

/// Counts a section, and returns what it adds to the total.
fn sent_cost(section: &Section, profile: &Profile) -> i64 {
    let cost = *section.cost.get_or_init(|| {
        if !section.is_leaf() {
            let sent = section
                .children
                .iter()
                .map(|child| sent_cost(child, profile))
                .sum();
            return if section.is_sent() {
                sent
            } else {
                section.children.iter().map(|child| child.tokens()).sum()
            };
        }
        match &section.part {
            _ if section.status == Status::Missing => 0,
            Some(part) if part.text == section.text => request::part_cost(part, profile),
            _ => profile.text(&section.text),
        }
    });
    if section.is_sent() { cost } else { 0 }
}
