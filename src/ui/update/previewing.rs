//! While the user types: the kept draft, the highlighted variables, and what the edit would do.

use std::sync::Arc;

use crate::display;
use crate::model::{Section, Turn};
use crate::text::{signed, thousands};
use crate::tokens::Models;
use crate::ui::jobs::Lane;
use crate::ui::layout::preview_width;
use crate::ui::state::{Document, Outlook, Screen};
use crate::ui::theme::Tone;
use crate::ui::{App, documents};
use crate::workspace::{Draft, Selection, Target, Workspace};

impl App {
    /// In a trace, the variables are those that the turn recorded.
    pub(super) fn bind_variables(&mut self) {
        let (Some(author), Some(editor)) = (&self.author, &mut self.editor) else {
            return;
        };
        let (workspace, target) = (&author.workspace, &editor.draft.target);
        let recorded = made_from(workspace, target, &self.trace_view.turn)
            .filter(|_| self.screen == Screen::Trace);
        let recorded = recorded.and_then(|section| workspace.bindings_in(target, section));
        editor.bindings = recorded
            .or_else(|| workspace.bindings(target, &author.selection))
            .map(Arc::new);
    }

    pub(super) fn refresh_preview(&mut self) {
        let (Some(author), Some(editor)) = (&self.author, &mut self.editor) else {
            return;
        };
        if let Some(bindings) = &editor.bindings {
            let (known, unknown) = (
                self.setup.theme.style(Tone::Variable),
                self.setup.theme.style(Tone::Error),
            );
            editor.field.highlight(self.area.height.into(), |line| {
                let rendered = bindings.render(line);
                let filled = rendered.spans.into_iter().map(|span| (span.source, known));
                filled
                    .chain(
                        rendered
                            .unresolved
                            .into_iter()
                            .map(|name| (name.source, unknown)),
                    )
                    .collect()
            });
        }
        if !std::mem::take(&mut editor.stale) {
            return;
        }
        editor.draft.text = editor.field.text();
        self.jobs.run(
            Lane::Draft,
            editor.keep_later(author.writer.clone()),
            |app, kept| {
                kept.unwrap_or_else(|error| {
                    app.warn(format!("the draft is only in memory: {error}"))
                });
            },
        );

        let (workspace, draft, bindings) = (
            author.workspace.clone(),
            editor.draft.clone(),
            editor.bindings.clone(),
        );
        let (selection, models, target) = (
            author.selection.clone(),
            self.setup.models.clone(),
            draft.target.clone(),
        );
        let replay =
            (self.screen == Screen::Trace).then(|| self.replay_outlook(preview_width(self.area)));
        let work = move || {
            let warnings = workspace.warnings(&draft.target, &draft.text, bindings.as_deref());
            let at = |line: Option<usize>| {
                line.map(|line| format!("line {line}: "))
                    .unwrap_or_default()
            };
            let outlook = match replay {
                Some(replay) => replay(&workspace, &draft),
                None => assembly_outlook(&workspace, &draft, &selection, &models),
            };
            let mut outlook = outlook.unwrap_or_else(|error| Outlook {
                title: "Preview".into(),
                preview: Document::remark(&error.to_string()),
                ..Outlook::default()
            });
            outlook.reach = format!(
                "Writes {} · {}",
                draft.target.path(),
                workspace.reach(&draft.target)
            );
            outlook.warnings.splice(
                ..0,
                warnings
                    .iter()
                    .map(|warning| at(warning.line) + &warning.message),
            );
            outlook.warnings.splice(
                ..0,
                workspace
                    .can_write(&draft.target)
                    .err()
                    .map(|error| error.to_string()),
            );
            outlook
        };
        self.jobs.run(Lane::Preview, work, move |app, mut outlook| {
            if let Some(editor) = app
                .editor
                .as_mut()
                .filter(|editor| editor.draft.target == target)
            {
                let mut preview = std::mem::take(&mut outlook.preview);
                // The preview follows the typing, wherever the first change of the draft may be.
                let shown = &editor.preview.document.text;
                let same = shown
                    .bytes()
                    .zip(preview.text.bytes())
                    .take_while(|(a, b)| a == b)
                    .count();
                if !shown.is_empty() && app.screen == Screen::Workspace {
                    preview.focus = preview.text.floor_char_boundary(same);
                }
                editor.preview.show(preview);
                editor.outlook = outlook;
            }
        });
    }
}

/// The section of `turn` that was rendered from the target's key.
pub(super) fn made_from<'a>(
    workspace: &Workspace,
    target: &Target,
    turn: &'a Turn,
) -> Option<&'a Arc<Section>> {
    let key = workspace.key_of(target)?;
    turn.leaves().find(|leaf| {
        leaf.template()
            .is_some_and(|template| template.key == key.name)
    })
}

fn assembly_outlook(
    workspace: &Workspace,
    draft: &Draft,
    selection: &Selection,
    models: &Models,
) -> crate::Result<Outlook> {
    let edited = workspace.with_draft(draft)?;
    let after = edited.assemble(selection, models)?;
    let before = workspace
        .assemble(selection, models)
        .map_or_else(|_| after.turn.clone(), |assembly| assembly.turn);
    let (turn, path) = (&after.turn, draft.target.path());
    let section = made_from(workspace, &draft.target, turn)
        .or_else(|| turn.leaves().find(|leaf| leaf.source.value.is_file(&path)));
    let budget = turn
        .budget
        .map(|budget| format!(" of {}", thousands(budget)))
        .unwrap_or_default();
    let lost = before
        .sent_leaves()
        .filter_map(|was| turn.find(&was.id))
        .filter(|now| !now.is_sent());
    let lost = lost.map(|now| {
        format!(
            "{} is now left out: {}",
            now.id,
            now.reason.as_ref().map_or("", |reason| &reason.value)
        )
    });
    Ok(Outlook {
        title: format!(
            "Assembled: {}{budget} tokens ({})",
            display::tokens(turn, turn.tokens()),
            signed(turn.tokens() - before.tokens())
        ),
        preview: documents::assembled(&before, turn, section.map(|section| &*section.text)),
        no_effect: edited.no_effect(&draft.target, &after),
        warnings: after
            .errors
            .iter()
            .filter(|error| !error.starts_with(&path))
            .cloned()
            .chain(lost)
            .collect(),
        ..Outlook::default()
    })
}
