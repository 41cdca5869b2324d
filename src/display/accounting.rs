//! The rows that make a turn's token column add up.

use std::sync::Arc;

use super::gaps;
use crate::model::{Fact, Section, SectionId, Trust, Turn};

/// The turn's sections, then one row for each kind of token that belongs to none of them.
pub fn rows(turn: &Turn) -> Vec<Arc<Section>> {
    let mut rows = turn.sections.clone();
    let Some(tally) = turn.tally.as_ref() else {
        return rows;
    };
    if tally.framing != 0 {
        let reason = if tally.framing > 0 {
            "roles, separators, preambles"
        } else {
            "roles, less text not charged"
        };
        rows.push(row(
            SectionId::FRAMING,
            "API",
            Trust::Trusted,
            reason,
            tally.framing,
        ));
    }
    rows.extend(beyond_our_count(turn));
    rows
}

/// The row for the difference between the provider's count and ours.
fn beyond_our_count(turn: &Turn) -> Option<Arc<Section>> {
    let beyond = turn.remainder();
    let providers = |id, reason: &str, tokens| row(id, "provider", Trust::Unknown, reason, tokens);
    if let Some(missing) = gaps(turn.gaps) {
        let warning = if turn.shows_too_much() {
            "some text shown was not sent; "
        } else {
            ""
        };
        let reason = format!("{warning}not in this file: {missing}");
        Some(providers(SectionId::UNRECORDED, &reason, beyond))
    } else if turn.shows_too_much() {
        let reason = "the provider counted far less: some text may not have been read";
        Some(providers(SectionId::REMAINDER, reason, 0))
    } else {
        (beyond > 0).then(|| providers(SectionId::REMAINDER, "reported beyond our count", beyond))
    }
}

/// The plain name of a row that [`rows`] added. Such a row has no text, and its id is also its kind.
pub fn accounting_name(section: &Section) -> Option<&'static str> {
    if section.id.as_str() != section.kind.as_str() || !section.text.is_empty() {
        return None;
    }
    plain_name(&section.id)
}

/// What the screen calls the row with this id, if the id is one of accounting.
pub fn plain_name(id: &str) -> Option<&'static str> {
    match id {
        SectionId::FRAMING => Some("framing"),
        SectionId::REMAINDER => Some("unexplained"),
        SectionId::UNRECORDED => Some("not in the log"),
        _ => None,
    }
}

fn row(id: &str, source: &str, trust: Trust, reason: &str, tokens: i64) -> Arc<Section> {
    Arc::new(Section {
        id: id.into(),
        kind: id.into(),
        source: Fact::inferred(source),
        trust: Fact::inferred(trust),
        reason: Some(Fact::inferred(reason)),
        cost: Some(tokens),
        ..Section::default()
    })
}
