//! What becomes of a bot's drafts when it is renamed or deleted.

use super::{Draft, Target, Writer};
use crate::Result;
use crate::edit::{Direction, Operation, Step, Undone};
use crate::workspace::Workspace;

impl Writer {
    /// Takes a step in the history. If that renames a bot, its drafts go along.
    pub fn take(&self, step: &Step) -> Result<Undone> {
        let undone = (**self).take(step)?;
        if let Some((old, new)) = Writer::renamed_by(step) {
            self.move_drafts(old, new)?;
        }
        Ok(undone)
    }

    /// A bot's name before and after the step, if that undoes or redoes a rename.
    pub fn renamed_by(step: &Step) -> Option<(&str, &str)> {
        if step.change.action != Operation::Rename {
            return None;
        }
        // As `rename_bot` records it. No name has a `/`, so there is one way to read this.
        let names = step.change.path.strip_prefix("bots/")?;
        let (old, new) = names.split_once(" to bots/")?;
        Some(match step.direction {
            Direction::Undo => (new, old),
            Direction::Redo => (old, new),
        })
    }

    pub(super) fn move_drafts(&self, old: &str, new: &str) -> Result<()> {
        let folder = format!("bots/{old}/");
        self.retarget_drafts(|target: &Target| {
            let path = format!("bots/{new}/{}", target.path().strip_prefix(&folder)?);
            Some(match target {
                Target::Persona { field, .. } => Target::Persona {
                    bot: new.into(),
                    field: *field,
                },
                _ => Target::at(&path),
            })
        })
    }

    /// The drafts to remind of, newest first. Those of a deleted bot wait unseen for an undo.
    pub fn live_drafts(&self, workspace: &Workspace) -> Vec<Draft> {
        let mut drafts = self.drafts();
        drafts.retain(|draft| {
            let is_gone = match &draft.target {
                Target::Scenario { name } => workspace.scenario(name).is_err(),
                target => workspace.missing_owner(target).is_some(),
            };
            !is_gone || !self.was_deleted(&draft.target.path())
        });
        drafts
    }
}

#[doc(hidden)]
impl Workspace {
    /// The bot in whose folder the target lies, if there is no such bot.
    pub fn missing_owner(&self, target: &Target) -> Option<String> {
        let path = target.path();
        let (bot, _) = path.strip_prefix("bots/")?.split_once('/')?;
        self.bot(bot).is_err().then(|| bot.to_owned())
    }
}
