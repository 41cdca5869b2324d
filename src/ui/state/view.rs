//! One turn on screen: its tree, and the detail of the selected section.

use std::sync::Arc;

use super::outline::{self, SETTINGS};
use super::{Reader, Tree};
use crate::analysis::{Ages, Change, Delta, SettingChange};
use crate::display;
use crate::model::{Section, Status, Trace, Turn};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pane {
    #[default]
    Tree,
    Detail,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Text,
    Why,
    Diff,
    History,
    Raw,
    Replay,
}

impl Tab {
    pub const ALL: [Tab; 6] = [
        Tab::Text,
        Tab::Why,
        Tab::Diff,
        Tab::History,
        Tab::Raw,
        Tab::Replay,
    ];
}

/// The turn that another is compared with.
#[derive(Clone)]
pub struct Base {
    pub turn: Arc<Turn>,
    /// Such as "turn 3".
    pub name: String,
}

#[derive(Default)]
pub struct View {
    pub turn: Arc<Turn>,
    pub base: Option<Base>,
    pub ages: Arc<Ages>,
    pub tree: Tree,
    pub reader: Reader,
    pub tab: Tab,
    pub focus: Pane,
    pub zoomed: bool,
    /// What the reader holds, or is about to. `None` has it made again.
    pub detail_of: Option<(Arc<Section>, Tab)>,
    /// Whether the tree has the turn's token counts yet.
    pub counted: bool,
    delta: Option<Delta>,
}

impl View {
    pub fn show(&mut self, trace: &Trace, turn: Arc<Turn>, base: Option<Base>) {
        self.delta = base.as_ref().map(|base| Delta::between(&base.turn, &turn));
        self.ages = Arc::new(if trace.turns.is_empty() {
            Ages::default()
        } else {
            Ages::of(trace, &turn)
        });
        (self.turn, self.base) = (turn, base);
        self.rebuild();
    }

    /// The selected section's source, trust, tokens and reason.
    pub fn facts(&self) -> Option<[String; 4]> {
        let section = self.tree.selected()?;
        let count = if self.counted {
            display::tokens(&self.turn, section.tokens())
        } else {
            "…".into()
        };
        let status = if section.status == Status::Sent {
            String::new()
        } else {
            format!(", {}", section.status)
        };
        Some([
            display::fact(&section.source),
            display::trust(section),
            format!(
                "{count} token{}{status}",
                if section.tokens() == 1 { "" } else { "s" }
            ),
            display::fact(&self.ages.reason(section)),
        ])
    }

    pub fn rebuild(&mut self) {
        self.detail_of = None;
        self.counted = self.turn.tally.is_some();
        let changes = self.delta.iter().flat_map(|delta| &delta.changes);
        let has_other_settings = self
            .base
            .as_ref()
            .is_some_and(|base| !SettingChange::between(&base.turn, &self.turn).is_empty());
        let settings = has_other_settings.then(|| (SETTINGS.into(), Change::Changed));
        let changes = changes
            .map(|(leaf, change)| (leaf.id.clone(), *change))
            .chain(settings)
            .collect();
        let in_order = !self.tree.by_cost && self.tree.filter == Default::default();
        self.tree.show(
            outline::roots(
                &self.turn,
                self.delta.as_ref(),
                in_order,
                has_other_settings,
            ),
            changes,
        );
    }
}
