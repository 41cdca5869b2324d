//! The one thing that the user should know about the screen, for as long as it holds.

use super::{App, Author, Screen};
use crate::text::counted;
use crate::ui::theme::Tone;

impl App {
    pub fn banner(&self) -> Option<(String, Tone)> {
        if let Some(editor) = &self.editor {
            let conflict = format!(
                "{} was changed from outside. Your draft is kept; Ctrl-S shows both.",
                editor.draft.target.path()
            );
            return editor.conflict.as_ref().map(|_| (conflict, Tone::Error));
        }
        let author = self.author.as_ref();
        let own = match author.filter(|_| self.screen == Screen::Workspace) {
            Some(author) => workspace_fault(author),
            None => self.trace_fault(),
        };
        let layer = author
            .filter(|author| author.on_workspace_layer)
            .map(|author| self.layer_warning(author));
        let draft = author.and_then(|author| author.drafts.first());
        let draft = draft.map(|draft| {
            format!(
                "There is an unsaved draft of {}. Editing it again resumes it.",
                draft.target.path()
            )
        });
        let advice = layer
            .or_else(|| self.idle_edit(author?))
            .map(|text| (text, Tone::Warning));
        advice.or(own).or(draft
            .or(self
                .greeting
                .clone()
                .filter(|_| self.screen == Screen::Trace && self.run.current == 1))
            .map(|text| (text, Tone::Accent)))
    }

    fn trace_fault(&self) -> Option<(String, Tone)> {
        let failure = self
            .trace_view
            .turn
            .error
            .as_ref()
            .map(|error| (format!("This call failed: {error}"), Tone::Error));
        let skipped = self.run.problems().next().map(|first| {
            let more = self.run.problems().count() - 1;
            let more = if more > 0 {
                format!(" (and {}; i lists them)", counted(more, "more line"))
            } else {
                String::new()
            };
            format!("Skipped line {}: {}{more}", first.place.line, first.message)
        });
        failure.or(skipped
            .or(self.review.problems.first().cloned())
            .map(|text| (text, Tone::Warning)))
    }

    fn layer_warning(&self, author: &Author) -> String {
        let selected = self
            .selected_target()
            .ok()
            .filter(|target| target.is_override());
        let reach = selected
            .map(|target| format!(": {} {}", target.path(), author.workspace.reach(&target)));
        format!(
            "On the workspace's layer (L leaves it){}",
            reach.unwrap_or_default()
        )
    }

    /// The answer to "why did my edit do nothing?".
    fn idle_edit(&self, author: &Author) -> Option<String> {
        let target = author.last_edit.as_ref()?;
        let why = match self.screen {
            Screen::Workspace => author
                .workspace
                .no_effect(target, author.assembly().filter(|_| !author.stale)?),
            Screen::Trace => author
                .workspace
                .no_effect_on_replay(target, &self.trace_view.turn),
        };
        Some(format!(
            "Your edit of {} has no effect here: {}",
            target.path(),
            why?
        ))
    }

    /// What an empty tree says.
    pub fn why_empty(&self) -> &'static str {
        match &self.author {
            Some(author) if self.screen == Screen::Workspace && !author.failures.is_empty() => {
                "Nothing can be assembled; t lists the files, to mend them."
            }
            Some(author) if self.screen == Screen::Workspace && author.assembled.is_none() => {
                "Assembling…"
            }
            _ if self.awaits_first_turn() => "Waiting for the first call…",
            _ if self.screen == Screen::Trace && self.run.current == 0 => {
                "No turn to show; o opens a trace."
            }
            _ => "Nothing was sent.",
        }
    }
}

fn workspace_fault(author: &Author) -> Option<(String, Tone)> {
    let failure = author
        .failures
        .first()
        .map(|failure| (failure.clone(), Tone::Error));
    failure.or_else(|| {
        Some((
            author.workspace.problems().first()?.to_string(),
            Tone::Warning,
        ))
    })
}
