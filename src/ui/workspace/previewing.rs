//! What the editor shows beside a draft of one of the workspace's files.

use std::ops::Range;
use std::sync::Arc;

use super::editing::WorkspaceDraft;
use super::{WorkspaceScreen, assembled};
use crate::cancel::Cancel;
use crate::model::Turn;
use crate::replay::Today;
use crate::text::{signed, thousands};
use crate::tokens::Models;
use crate::ui::editor::{EditPreview, Editor, Previewer};
use crate::ui::replay::Rehearsal;
use crate::ui::screen::Screen;
use crate::ui::shell::Setup;
use crate::ui::theme::Tone;
use crate::ui::trace::TraceScreen;
use crate::ui::widgets::Document;
use crate::workspace::{Bindings, Draft, Selection, Target, Workspace};
use crate::{Error, Result, display};

struct WorkspacePreviewer {
    workspace: Workspace,
    selection: Selection,
    /// Whether `selection` differs from the screen's, because that one does not use the edited
    /// template.
    is_elsewhere: bool,
    models: Arc<Models>,
    draft: Draft,
    /// The variables that can be used. `None` if the draft is not of a template.
    bindings: Option<Bindings>,
    /// For an edit that is made from a trace, which is then replayed in place of assembling.
    rehearsal: Option<Rehearsal>,
}

fn turn_to_send(
    workspace: &Workspace,
    selection: &Selection,
    models: &Models,
) -> Result<Arc<Turn>> {
    match workspace.turn_to_send(&workspace.inputs(selection)?, models) {
        Err(error) if selection.scenario.is_none() => Err(Error::NotApplicable(format!(
            "choose a scenario first: {error}"
        ))),
        turn => turn,
    }
}

impl WorkspaceScreen {
    /// The screen shows a prompt with faults too, but a model must not be sent one.
    pub fn require_sendable(&self, models: &Models) -> Result<()> {
        turn_to_send(self.workspace(), &self.selection, models).map(drop)
    }

    /// Gives the editor its preview, if it edits one of the workspace's files. From a trace, the
    /// variables are those that the turn recorded.
    pub fn plug_into(&self, editor: &mut Editor, from_trace: Option<&TraceScreen>, setup: &Setup) {
        editor.follow_file(|open: &WorkspaceDraft| self.workspace().begin(&open.draft.target));
        let Some(open) = editor.draft_as::<WorkspaceDraft>() else {
            return;
        };
        let draft = open.draft.clone();
        let workspace = self.workspace();
        let recorded = from_trace
            .zip(workspace.key_of(&draft.target))
            .and_then(|(screen, key)| screen.viewer().turn().made_from(&key.name))
            .and_then(|section| workspace.impact(&draft.target).bindings_in(section));
        let elsewhere = workspace
            .impact(&draft.target)
            .selection_showing(&self.selection);
        let is_elsewhere = elsewhere.is_some();
        let selection = elsewhere.unwrap_or_else(|| self.selection.clone());
        editor.plug(Arc::new(WorkspacePreviewer {
            workspace: workspace.clone(),
            is_elsewhere,
            models: setup.models.clone(),
            bindings: recorded.or_else(|| workspace.impact(&draft.target).bindings(&selection)),
            selection,
            draft,
            rehearsal: from_trace.map(|screen| Rehearsal::of(screen, setup)),
        }));
    }
}

impl Previewer for WorkspacePreviewer {
    fn highlights(&self, line: &str) -> Vec<(Range<usize>, Tone)> {
        let Some(bindings) = &self.bindings else {
            return Vec::new();
        };
        let rendered = bindings.render(line);
        let known = rendered
            .spans
            .into_iter()
            .map(|span| (span.source, Tone::Variable));
        let unknown = rendered
            .unresolved
            .into_iter()
            .map(|name| (name.source, Tone::Error));
        known.chain(unknown).collect()
    }

    fn variables(&self) -> Vec<String> {
        let Some(bindings) = &self.bindings else {
            let impact = self.workspace.impact(&self.draft.target);
            return impact.jinja_variables(&self.selection);
        };
        bindings
            .completions()
            .into_iter()
            .map(|(written, _)| written)
            .collect()
    }

    fn fault(&self, text: &str) -> Option<String> {
        let edited = self.workspace.with_text(&self.draft.target, text).ok()?;
        let path = self.draft.target.path();
        let own = edited.problems().iter().find(|it| it.path == path)?;
        Some(own.to_string())
    }

    fn before_and_after(&self, text: String) -> Result<[Arc<Turn>; 2]> {
        let mut draft = self.draft.clone();
        draft.text = text;
        let edited = self.workspace.with_draft(&draft)?;
        if let Some(rehearsal) = &self.rehearsal {
            return rehearsal.before_and_after(Today::of(Some(&edited)));
        }
        let turn_of = |workspace| turn_to_send(workspace, &self.selection, &self.models);
        Ok([turn_of(&self.workspace)?, turn_of(&edited)?])
    }

    fn preview(&self, text: String, cells: usize, cancel: &Cancel) -> EditPreview {
        let mut draft = self.draft.clone();
        draft.text = text;
        let mut preview = self
            .outcome(&draft, cells, cancel)
            .unwrap_or_else(|error| EditPreview {
                title: "Preview".into(),
                document: Document::remark(&error.to_string()),
                ..EditPreview::default()
            });
        preview.follows_typing = self.rehearsal.is_none();
        preview.reach = format!(
            "Writes {} · {}",
            draft.target.path(),
            self.workspace.impact(&draft.target).reach()
        );
        preview.warnings = [self.warnings(&draft), preview.warnings].concat();
        preview
    }
}

impl WorkspacePreviewer {
    fn warnings(&self, draft: &Draft) -> Vec<String> {
        let impact = self.workspace.impact(&draft.target);
        let mut warnings = Vec::new();
        if let Err(error) = impact.can_write() {
            warnings.push(error.to_string());
        }
        for warning in impact.warnings(&draft.text, self.bindings.as_ref()) {
            warnings.push(match warning.line {
                Some(line) => format!("line {line}: {}", warning.message),
                None => warning.message,
            });
        }
        warnings
    }

    fn outcome(&self, draft: &Draft, cells: usize, cancel: &Cancel) -> Result<EditPreview> {
        let edited = self.workspace.with_draft(draft)?;
        let Some(rehearsal) = &self.rehearsal else {
            return self.assemble(&edited, &draft.target);
        };
        let (mut preview, recorded) =
            rehearsal.preview(&Today::of(Some(&edited)), cells, cancel)?;
        preview.no_effect = edited.impact(&draft.target).no_effect_on_replay(&recorded);
        Ok(preview)
    }

    fn assemble(&self, edited: &Workspace, target: &Target) -> Result<EditPreview> {
        let after = edited.assemble(&self.selection, &self.models)?;
        let turn = &after.turn;
        let before = match self.workspace.assemble(&self.selection, &self.models) {
            Ok(assembly) => assembly.turn,
            Err(_) => turn.clone(),
        };
        let path = target.path();
        let section = (self.workspace.key_of(target))
            .and_then(|key| turn.made_from(&key.name))
            .or_else(|| turn.leaves().find(|leaf| leaf.source.value.is_file(&path)));
        // The problems of the edited file itself are among the draft's own warnings.
        let own = edited
            .problems()
            .iter()
            .filter(|problem| problem.path == path);
        let own: Vec<String> = own.map(ToString::to_string).collect();
        let mut warnings: Vec<String> = after
            .errors
            .iter()
            .filter(|error| !own.contains(error))
            .cloned()
            .collect();
        if target.is_jinja() {
            warnings.extend(after.unresolved_messages());
        }
        let effect = edited.impact(target).effect(&before, &after);
        warnings.extend(effect.left);
        let budget = turn
            .budget
            .map(|budget| format!(" of {}", thousands(budget)))
            .unwrap_or_default();
        let place = match &self.selection.assumed {
            _ if !self.is_elsewhere => "Assembled".to_owned(),
            Some(when) => format!("In {} mode, {when}", after.mode),
            None => format!("In {} mode", after.mode),
        };
        Ok(EditPreview {
            title: format!(
                "{place}: {}{budget} tokens ({})",
                display::tokens(turn, turn.tokens()),
                signed(turn.tokens() - before.tokens())
            ),
            document: assembled::assembled(&before, turn, section.map(|section| &*section.text)),
            no_effect: effect.none,
            warnings,
            ..EditPreview::default()
        })
    }
}
