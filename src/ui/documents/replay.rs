//! A recorded turn beside the same turn under today's templates.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::beside::write_beside;
use crate::checks::{Comparison, Finding};
use crate::model::Section;
use crate::replay::{Replayed, ReplayedTrace};
use crate::text::{counted, signed, thousands, turns_named, visible};
use crate::ui::state::{Document, Writer};
use crate::ui::theme::Tone;

const MOST_OUTDATED: usize = 2;
const AS_RECORDED: &str = "Selections and replies stay as recorded.";

/// The Replay tab: the changes within `section`, after a word on the turn.
pub fn replay(replayed: &Replayed, section: &Arc<Section>, cells: usize) -> Document {
    let is_within = |id: &str| section.leaves().any(|leaf| &*leaf.id == id);
    let mut writer = Writer::default();
    if let Some(over) = replayed.overflow() {
        writer.line(
            Tone::Error,
            &format!(
                "This turn would be {} tokens over its limit.",
                thousands(over)
            ),
        );
    }
    let has_change = replayed
        .changed
        .iter()
        .any(|changed| is_within(&changed.recorded.id));
    let has_doubt = replayed
        .unproven
        .iter()
        .any(|unproven| is_within(&unproven.section));
    let others: Vec<&str> = replayed
        .changed
        .iter()
        .map(|changed| &*changed.recorded.id)
        .collect();
    let verdict = match section
        .leaves()
        .any(|leaf| leaf.is_sent() && leaf.template().is_some())
    {
        _ if has_change => format!(
            "This turn: {} tokens. {AS_RECORDED} R: the run.",
            signed(replayed.token_delta())
        ),
        true if has_doubt => String::new(),
        true => "Today's template gives the recorded text, byte for byte. e edits it.".to_owned(),
        false => "No template is known for this, so it stays as recorded.".to_owned(),
    };
    writer.line(Tone::Dim, &verdict);
    if !has_change && !others.is_empty() {
        writer.line(
            Tone::Changed,
            &visible(&format!(
                "Elsewhere in this turn, replay changes: {}",
                others.join(", ")
            )),
        );
    }
    write_changes(&mut writer, replayed, is_within, cells);
    for outdated in &replayed.outdated {
        writer.line(Tone::Warning, &visible(outdated));
    }
    Document {
        focus: 0,
        ..writer.finish()
    }
}

/// Every change of a turn.
pub fn replayed_turn(replayed: &Replayed, cells: usize) -> Document {
    let mut writer = Writer::default();
    write_changes(&mut writer, replayed, |_| true, cells);
    if replayed.changed.is_empty() {
        writer.line(Tone::Dim, "This turn comes out as it was recorded.");
    }
    writer.finish()
}

fn write_changes(
    writer: &mut Writer,
    replayed: &Replayed,
    is_wanted: impl Fn(&str) -> bool,
    cells: usize,
) {
    for unproven in replayed
        .unproven
        .iter()
        .filter(|unproven| is_wanted(&unproven.section))
    {
        writer.line(
            Tone::Warning,
            &visible(&format!(
                "{} is not replayed: {}.",
                unproven.section, unproven.doubt
            )),
        );
    }
    for changed in replayed
        .changed
        .iter()
        .filter(|changed| is_wanted(&changed.recorded.id))
    {
        for name in &changed.unresolved {
            writer.line(Tone::Error, &visible(&name.message()));
        }
        let (old, new) = (&changed.recorded, &changed.replayed);
        let titles = [
            format!("{}, recorded: {}", old.id, old.tokens()),
            format!("replayed: {} tokens", new.tokens()),
        ];
        write_beside(
            writer,
            [&titles[0], &titles[1]],
            &old.text,
            &new.text,
            cells,
        );
        writer.gap();
    }
}

/// What a replay does to the whole run, a line for each thing worth saying.
pub fn run_summary(
    run: &ReplayedTrace,
    before: &[Finding],
    after: &[Finding],
) -> Vec<(String, Tone)> {
    let changed = run.changed();
    let mut lines = vec![match changed.len() {
        0 => ("No turn changes.".to_owned(), Tone::Dim),
        _ => (
            format!(
                "Changes {}: {} tokens in all. {AS_RECORDED}",
                turns_named(&changed),
                signed(run.token_delta())
            ),
            Tone::Text,
        ),
    }];
    lines.extend(
        run.blind_spot()
            .filter(|_| changed.is_empty())
            .map(|text| (text, Tone::Dim)),
    );
    let over = run.overflowing();
    lines.extend((!over.is_empty()).then(|| {
        (
            format!("Over the budget in {}.", turns_named(&over)),
            Tone::Error,
        )
    }));
    let outdated: BTreeSet<&String> = run.turns.iter().flat_map(|turn| &turn.outdated).collect();
    lines.extend(
        outdated
            .into_iter()
            .take(MOST_OUTDATED)
            .map(|outdated| (outdated.clone(), Tone::Warning)),
    );
    let Comparison { appeared, gone } = Comparison::between(before, after);
    for (findings, verb, tone) in [
        (appeared, "appear", Tone::Error),
        (gone, "go away", Tone::Added),
    ] {
        // A replayed turn has today's template by definition.
        let names: Vec<&str> = findings
            .iter()
            .map(|finding| finding.check)
            .filter(|check| *check != "stale-template")
            .collect();
        lines.extend((!names.is_empty()).then(|| {
            (
                format!(
                    "{} would {verb}: {}",
                    counted(names.len(), "finding"),
                    names.join(", ")
                ),
                tone,
            )
        }));
    }
    lines
}
