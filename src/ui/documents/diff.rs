//! The Diff tab, and word-level diffs wherever else they are shown.

use std::sync::Arc;

use crate::analysis::{CacheBreak, Change, Delta, Edit, SettingChange, word_diff};
use crate::display;
use crate::model::{Section, SectionId, Turn};
use crate::text::{signed, visible};
use crate::ui::state::{Base, Document, SETTINGS, Writer};
use crate::ui::theme::Tone;

/// Adds `new` with its differences from `old` marked. The brackets let it be read without colour.
pub fn write_diff(writer: &mut Writer, old: &str, new: &str) {
    for run in word_diff(old, new) {
        let (tone, open, close) = match run.edit {
            Edit::Equal => {
                writer.push(Tone::Text, &run.text);
                continue;
            }
            Edit::Removed => (Tone::Deleted, "[-", "-]"),
            Edit::Added => (Tone::Inserted, "{+", "+}"),
        };
        writer
            .mark_focus()
            .push(Tone::Dim, open)
            .push(tone, &run.text)
            .push(Tone::Dim, close);
    }
}

pub fn diff(turn: &Turn, base: Option<&Base>, section: &Arc<Section>) -> Document {
    let Some(base) = base else {
        return Document::remark(
            "This is the first call of its conversation. p pins a turn to compare others with.",
        );
    };
    if [
        SectionId::FRAMING,
        SectionId::REMAINDER,
        SectionId::UNRECORDED,
    ]
    .contains(&&*section.kind)
        && section.text.is_empty()
    {
        let was = display::rows(&base.turn)
            .iter()
            .find(|row| row.id == section.id)
            .map_or(0, |row| row.tokens());
        return Document::remark(&format!(
            "This has no text. Its tokens since {}: {}.",
            base.name,
            signed(section.tokens() - was)
        ));
    }
    let delta = Delta::between(&base.turn, turn);
    let within: rustc_hash::FxHashSet<_> = section.leaves().map(|leaf| &leaf.id).collect();
    let old: rustc_hash::FxHashMap<_, _> = base
        .turn
        .sent_leaves()
        .map(|leaf| (&leaf.id, leaf))
        .collect();
    let mut writer = Writer::default();
    let mut changes = delta
        .changes
        .iter()
        .filter(|(leaf, _)| within.contains(&leaf.id))
        .peekable();
    let settings = if &*section.id == SETTINGS {
        SettingChange::between(&base.turn, turn)
    } else {
        Vec::new()
    };
    for change in &settings {
        let [old, new] = change.texts();
        writer
            .end_line()
            .push(Tone::Changed, &format!("{} ", visible(&change.setting)));
        write_diff(&mut writer, &old, &new);
    }
    if changes.peek().is_none() && settings.is_empty() {
        writer.line(Tone::Dim, &format!("No change since {}.", base.name));
    }
    for (leaf, change) in changes {
        let before = old.get(&leaf.id);
        let now = (*change != Change::Removed).then_some(leaf);
        let tokens = now.map_or(0, |leaf| leaf.tokens()) - before.map_or(0, |leaf| leaf.tokens());
        let name = if section.is_leaf() {
            String::new()
        } else {
            format!("{} ", visible(&leaf.id))
        };
        writer.gap().push(
            (*change).into(),
            &format!("{name}{} since {}", change.as_str(), base.name),
        );
        writer.line(
            Tone::Dim,
            &format!(
                ", {} token{}",
                signed(tokens),
                if tokens.abs() == 1 { "" } else { "s" }
            ),
        );
        write_diff(
            &mut writer,
            before.map_or("", |leaf| &leaf.text),
            now.map_or("", |leaf| &leaf.text),
        );
    }
    if let Some(broken) = CacheBreak::between(&base.turn, turn) {
        writer.gap().push(
            Tone::Dim,
            &format!("The cacheable {}", visible(&broken.describe(turn))),
        );
        writer.line(
            Tone::Dim,
            &display::usage(turn.usage)
                .map_or(".".into(), |usage| format!("; the provider {usage}.")),
        );
    }
    writer.finish()
}

pub fn changes(old: &str, new: &str) -> Document {
    let mut writer = Writer::default();
    write_diff(&mut writer, old, new);
    writer.finish()
}
