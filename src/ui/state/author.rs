//! The open workspace, and what is selected in it.

use std::sync::Arc;

use super::Jump;
use crate::checks::Finding;
use crate::model::Name;
use crate::workspace::{Assembly, Draft, Selection, Target, Watcher, Workspace, Writer};

pub struct Author {
    pub workspace: Workspace,
    pub writer: Writer,
    pub selection: Selection,
    /// The selection that is on screen, and how it was assembled.
    pub assembled: Option<(Selection, Assembly)>,
    /// Why the selection cannot be assembled, and the expectations that it fails.
    pub failures: Vec<String>,
    pub findings: Arc<Vec<Finding>>,
    pub drafts: Vec<Draft>,
    /// Whether `e` and `r` act on the workspace's layer rather than the bot's.
    pub on_workspace_layer: bool,
    /// What was edited last, so that the screen can say if that changed nothing here.
    pub last_edit: Option<Target>,
    /// Where to go once the selection is assembled.
    pub destination: Option<Jump>,
    /// Whether the screen is behind the files or the selection.
    pub stale: bool,
    /// Watching lasts as long as this is held.
    pub _watcher: Option<Watcher>,
}

impl Author {
    /// `bot` in the first of its scenarios that leaves its mode alone.
    pub fn selection_for(workspace: &Workspace, bot: Option<Name>) -> Selection {
        let own_mode = bot
            .as_deref()
            .and_then(|bot| workspace.bot(bot).ok())
            .map(|bot| bot.mode());
        let fitting = workspace
            .scenarios()
            .iter()
            .filter(|scenario| scenario.bot.is_none() || scenario.bot == bot);
        let plain = fitting
            .filter(|scenario| scenario.mode.is_none() || scenario.mode.as_deref() == own_mode);
        let scenario = plain
            .min_by_key(|scenario| scenario.bot != bot)
            .map(|scenario| scenario.name.clone());
        Selection {
            bot,
            scenario,
            mode: None,
        }
    }

    pub fn assembly(&self) -> Option<&Assembly> {
        self.assembled.as_ref().map(|(_, assembly)| assembly)
    }

    /// `target` at the layer that `e` and `r` act on.
    pub fn at_layer(&self, target: Target) -> Target {
        match self.workspace.key_of(&target) {
            Some(key) if self.on_workspace_layer => Target::key(&key.name, None),
            _ => target,
        }
    }

    pub fn has_draft(&self, target: &Target) -> bool {
        self.drafts.iter().any(|draft| draft.target == *target)
    }
}
