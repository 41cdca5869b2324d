//! The Diff tab.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::analysis::{CacheBreak, Delta, LeafChange, SettingChange};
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
    if section.id.is_in_reply() {
        return replies(turn, base);
    }
    let delta = Delta::between(&base.turn, turn);
    let within: FxHashSet<_> = section.leaves().map(|leaf| &leaf.id).collect();
    let mut page = DocumentBuilder::default();
    let mut changes = delta
        .changes
        .iter()
        .filter(|it| within.contains(&it.leaf.id))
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
    for changed in changes {
        let LeafChange { leaf, change, old } = changed;
        let tokens = changed.added_tokens();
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
            old.as_ref().map_or("", |leaf| &leaf.text),
            changed.now().map_or("", |leaf| &leaf.text),
        );
    }
    if CacheBreak::between(&base.turn, turn).is_some() {
        let verdict = CacheBreak::verdict(&base.turn, turn);
        page.gap()
            .line(Tone::Dim, &format!("The cacheable {}.", visible(&verdict)));
    }
    page.finish()
}

fn replies(turn: &Turn, base: &Baseline) -> Document {
    let [old, new] = [&*base.turn, turn].map(|turn| {
        let texts = turn.reply_leaves().map(|leaf| leaf.text.as_str());
        Vec::from_iter(texts).join("\n")
    });
    if old == new {
        return Document::remark(&format!("The reply is the same as that of {base}."));
    }
    let mut page = DocumentBuilder::default();
    page.line(
        Tone::Dim,
        &format!("The whole reply, against that of {base}"),
    );
    write_diff(&mut page, &old, &new);
    page.finish()
}
