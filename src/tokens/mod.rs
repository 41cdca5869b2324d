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

use std::sync::Arc;

use crate::model::{Section, Status, Tally, Turn};
pub(crate) use request::count_message;

/// Counts a turn, and those of its sections that are not counted yet.
pub(crate) fn count(turn: &mut Turn, models: &Models) {
    let profile = models.profile(turn.model.as_deref().unwrap_or_default());
    let reply = turn.reply.as_mut().map(|reply| &mut reply.section);
    for section in turn.sections.iter_mut().chain(reply) {
        count_section(section, profile);
    }
    let claimed: i64 = turn.sections.iter().map(|area| area.sent_tokens()).sum();
    let total = request::cost(turn, profile);
    turn.tally = Some(Tally {
        total,
        framing: total - claimed,
        estimated: profile.estimated,
        encoding: profile.encoding.name(),
        window: profile.window,
    });
}

/// Counts a section and all below it. Count a section before turns share it, or each gets a copy.
pub(crate) fn count_section(section: &mut Arc<Section>, profile: &Profile) {
    if section.cost.is_some() {
        return;
    }
    let section = Arc::make_mut(section);
    if section.is_leaf() {
        section.cost = Some(leaf_cost(section, profile));
        return;
    }
    section.children.change_where(
        |child| child.cost.is_none(),
        |child| count_section(child, profile),
    );
    let children = section.children.iter();
    // A dropped group shows what it would have cost.
    section.cost = Some(if section.is_sent() {
        children.map(|child| child.sent_tokens()).sum()
    } else {
        children.map(|child| child.tokens()).sum()
    });
}

fn leaf_cost(leaf: &Section, profile: &Profile) -> i64 {
    if leaf.status == Status::Missing {
        return 0;
    }
    match &leaf.part {
        Some(part) if part.text == leaf.text => request::part_cost(part, profile),
        _ => profile.text(&leaf.text),
    }
}
