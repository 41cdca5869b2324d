//! What the workspace's screen tells the rest of the interface about itself.

use std::sync::Arc;

use super::WorkspaceScreen;
use super::side_list::BotSideList;
use crate::checks::Finding;
use crate::model::{Trace, Turn};
use crate::ui::keys::KeyScope;

use crate::ui::screen::Screen;
use crate::ui::shell::{Jobs, Lane, Shell};
use crate::ui::side_list::SideList;
use crate::ui::theme::Tone;
use crate::ui::viewer::Viewer;
use crate::ui::widgets::{HeaderPart, Toned};
use crate::workspace::{Bot, Effect, Selection};

impl WorkspaceScreen {
    /// The mode that was picked with `M`, if the files give another.
    pub(super) fn previewed_mode(&self) -> Option<&str> {
        let picked = self.selection.mode.as_deref()?;
        let as_saved = Selection {
            mode: None,
            ..self.selection.clone()
        };
        let scenario = self.workspace().inputs(&as_saved).ok()?;
        let bot = scenario
            .bot
            .as_deref()
            .and_then(|id| self.workspace().bot(id).ok());
        let saved = scenario.mode.as_deref().or(bot.map(Bot::mode));
        (!saved.is_some_and(|saved| saved.eq_ignore_ascii_case(picked))).then_some(picked)
    }

    /// Answers "why did my edit do nothing?" for a recorded turn, or else for the assembled one.
    pub fn idle_edit(&self, recorded: Option<&Turn>) -> Option<String> {
        let target = self.files.last_edit.as_ref()?;
        let why = match recorded {
            Some(turn) => self.workspace().impact(target).no_effect_on_replay(turn)?,
            None if self.is_stale => return None,
            None => {
                let after = self.assembly()?;
                let why = self.workspace().impact(target).no_effect(after)?;
                if let Some(before) = self.viewer.baseline()
                    && let Effect { left, none: None } =
                        self.workspace().impact(target).effect(&before.turn, after)
                {
                    return Some(format!("After your edit, {}", left.join("; ")));
                }
                why
            }
        };
        Some(format!(
            "Your edit of {} has no effect here: {why}",
            target.path()
        ))
    }
}

impl Screen for WorkspaceScreen {
    fn scope(&self) -> KeyScope {
        KeyScope::Workspace
    }

    fn viewer(&self) -> &Viewer {
        &self.viewer
    }

    fn viewer_mut(&mut self) -> &mut Viewer {
        &mut self.viewer
    }

    fn side_list(&self) -> Box<dyn SideList + '_> {
        Box::new(BotSideList::of(self.workspace(), &self.selection))
    }

    fn choose_in_side_list(&mut self, index: usize, shell: &mut Shell) {
        let selection = BotSideList::of(self.workspace(), &self.selection).selection_at(index);
        self.select(selection, None, shell);
    }

    fn trace(&self) -> Trace {
        Trace::of_one(self.viewer.turn().clone())
    }

    fn findings(&self) -> &Arc<Vec<Finding>> {
        &self.findings
    }

    fn is_checking(&self) -> bool {
        self.is_stale || self.is_checking
    }

    fn findings_here(&self) -> Vec<Finding> {
        let fits =
            |own: &Option<String>, chosen: Option<&str>| own.is_none() || own.as_deref() == chosen;
        let is_here = |finding: &&Finding| {
            fits(&finding.bot, self.selection.bot.as_deref())
                && fits(&finding.scenario, self.selection.scenario.as_deref())
        };
        self.findings.iter().filter(is_here).cloned().collect()
    }

    fn problems(&self) -> Vec<String> {
        self.workspace()
            .problems()
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    fn fault(&self) -> Option<Toned> {
        if let Some(failure) = self.failures.first() {
            return Some((failure.clone(), Tone::Error));
        }
        let problem = self.workspace().problems().first().map(ToString::to_string);
        let preview = self.previewed_mode().map(|mode| {
            format!(
                "A preview: {mode} mode is not saved, so render gives this only with --mode {mode}. c saves it."
            )
        });
        Some((problem.or(preview)?, Tone::Warning))
    }

    fn header(&self) -> Vec<HeaderPart> {
        let folder = self
            .workspace()
            .root()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        if self.workspace().is_lone() {
            let files: Vec<&str> = self.workspace().paths().collect();
            return vec![HeaderPart::name(9, Tone::Title, &files.join(", "))];
        }
        let mut parts = vec![
            HeaderPart::name(2, Tone::Title, &folder),
            HeaderPart::name(
                9,
                Tone::Accent,
                self.selection.bot.as_deref().unwrap_or("no bot"),
            ),
            HeaderPart::name(
                8,
                Tone::Text,
                self.selection.scenario.as_deref().unwrap_or("no scenario"),
            ),
        ];
        if let Some(mode) = self.previewed_mode() {
            parts.push(HeaderPart::new(
                9,
                Tone::Warning,
                format!("{mode} mode (preview)"),
            ));
        } else if let Some(assembly) = self.assembly() {
            parts.push(HeaderPart::new(
                6,
                Tone::Text,
                format!("{} mode", assembly.mode),
            ));
        }
        if self.is_group_chat() {
            parts.push(HeaderPart::new(7, Tone::Text, "group chat"));
        }
        parts
    }

    fn modes(&self) -> Vec<String> {
        Vec::new()
    }

    fn why_empty(&self) -> &'static str {
        if !self.failures.is_empty() {
            "Nothing can be assembled; t lists the files, to mend them."
        } else if self.assembled.is_none() {
            "Assembling…"
        } else {
            "Nothing was sent."
        }
    }

    fn is_almost_ready(&self, jobs: &Jobs) -> bool {
        self.is_stale || jobs.is_busy(Lane::Assembly)
    }
}
