//! A recorded turn beside the same turn under today's templates.

use std::sync::Arc;

use crate::model::Section;
use crate::replay::Replayed;
use crate::text::{signed, thousands, visible};
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, DocumentBuilder, write_beside};

/// The Replay tab: the changes within `section`, after a word on the turn.
pub fn section(replayed: &Replayed, section: &Arc<Section>, cells: usize) -> Document {
    let is_within = |id: &str| section.leaves().any(|leaf| &*leaf.id == id);
    let mut page = DocumentBuilder::default();
    if let Some(over) = replayed.overflow() {
        page.line(
            Tone::Error,
            &format!(
                "This turn would be {} tokens over its limit.",
                thousands(over)
            ),
        );
    }
    let changed = super::changed(replayed);
    let has_change = changed.iter().any(|id| is_within(id));
    let has_template = section
        .leaves()
        .any(|leaf| leaf.is_sent() && (leaf.template().is_some() || !leaf.matches().is_empty()));
    let verdict = if !replayed.refusals.is_empty() {
        "This turn has no preview. Ctrl-R reruns the application.".to_owned()
    } else if has_change {
        format!(
            "Preview: {} tokens. R: the whole run. Ctrl-R reruns the application.",
            signed(replayed.token_delta())
        )
    } else if !has_template {
        "No template is known for this, so it stays as recorded.".to_owned()
    } else {
        "Today's template gives the recorded text, byte for byte. e edits it.".to_owned()
    };
    page.line(Tone::Dim, &verdict);
    if !has_change && !changed.is_empty() {
        page.line(
            Tone::Changed,
            &visible(&format!(
                "Elsewhere in this turn, replay changes: {}",
                changed.join(", ")
            )),
        );
    }
    write_changes(&mut page, replayed, is_within, cells);
    Document {
        focus: 0,
        ..page.finish()
    }
}

/// Every change of a turn.
pub fn whole_turn(replayed: &Replayed, cells: usize) -> Document {
    let mut page = DocumentBuilder::default();
    write_changes(&mut page, replayed, |_| true, cells);
    if replayed.changed.is_empty() && replayed.refusals.is_empty() {
        page.line(Tone::Dim, "This turn comes out as it was recorded.");
    }
    page.finish()
}

fn write_changes(
    page: &mut DocumentBuilder,
    replayed: &Replayed,
    is_wanted: impl Fn(&str) -> bool,
    cells: usize,
) {
    for refusal in &replayed.refusals {
        page.line(Tone::Warning, &visible(&format!("{refusal}.")));
    }
    for changed in replayed
        .changed
        .iter()
        .filter(|changed| is_wanted(&changed.recorded.id))
    {
        let old = &changed.recorded;
        let new = &changed.replayed;
        let titles = [
            format!("{}, recorded: {}", old.id, old.tokens()),
            format!("replayed: {} tokens", new.tokens()),
        ];
        write_beside(page, [&titles[0], &titles[1]], &old.text, &new.text, cells);
        page.gap();
    }
}
