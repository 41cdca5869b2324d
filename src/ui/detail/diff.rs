//! The Diff tab.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{CacheBreak, Change, Delta, SettingChange};
use crate::display;
use crate::model::{Section, Turn};
use crate::text::{signed, visible};
use crate::ui::theme::Tone;
use crate::ui::tree::is_settings;
use crate::ui::viewer::Baseline;
use crate::ui::widgets::{Document, DocumentBuilder, write_diff};

pub fn diff(turn: &Turn, base: Option<&Baseline>, section: &Arc<Section>) -> Document {
    let Some(base) = base else {
        return Document::remark(
            "This is the first call of its conversation. p pins a turn to compare others with.",
        );
    };
    if display::accounting_name(section).is_some() {
        let was = display::rows(&base.turn)
            .iter()
            .find(|row| row.id == section.id)
            .map_or(0, |row| row.tokens());
        return Document::remark(&format!(
            "This has no text. Its tokens since {base}: {}.",
            signed(section.tokens() - was)
        ));
    }
    let delta = Delta::between(&base.turn, turn);
    let within: FxHashSet<_> = section.leaves().map(|leaf| &leaf.id).collect();
    let old: FxHashMap<_, _> = base
        .turn
        .sent_leaves()
        .map(|leaf| (&leaf.id, leaf))
        .collect();
    let mut page = DocumentBuilder::default();
    let mut changes = delta
        .changes
        .iter()
        .filter(|(leaf, _)| within.contains(&leaf.id))
        .peekable();
    let settings = if is_settings(section) {
        SettingChange::between(&base.turn, turn)
    } else {
        Vec::new()
    };
    for change in &settings {
        let [old, new] = change.texts();
        page.end_line()
            .push(Tone::Changed, &format!("{} ", visible(&change.setting)));
        write_diff(&mut page, &old, &new);
    }
    if changes.peek().is_none() && settings.is_empty() {
        page.line(Tone::Dim, &format!("No change since {base}."));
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
        page.gap().push(
            (*change).into(),
            &format!("{name}{} since {base}", change.as_str()),
        );
        page.line(
            Tone::Dim,
            &format!(
                ", {} token{}",
                signed(tokens),
                if tokens.abs() == 1 { "" } else { "s" }
            ),
        );
        write_diff(
            &mut page,
            before.map_or("", |leaf| &leaf.text),
            now.map_or("", |leaf| &leaf.text),
        );
    }
    if let Some(broken) = CacheBreak::between(&base.turn, turn) {
        page.gap().push(
            Tone::Dim,
            &format!("The cacheable {}", visible(&broken.describe(turn))),
        );
        page.line(
            Tone::Dim,
            &display::usage(turn.usage)
                .map_or(".".into(), |usage| format!("; the provider {usage}.")),
        );
    }
    page.finish()
}
