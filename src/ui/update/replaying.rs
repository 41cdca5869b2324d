//! The loop from a recorded turn to its template and back: replay, sources and scenarios.

use std::sync::Arc;

use crate::model::Section;
use crate::provenance::locate;
use crate::replay::{Guard, Replayer, capture};
use crate::text::signed;
use crate::ui::layout::{Areas, inside, preview_width};
use crate::ui::state::{Effect, ListKind, Outlook, Screen, Tab};
use crate::ui::{App, documents, tables};
use crate::workspace::{Draft, Workspace};
use crate::{Error, Result, display};

impl App {
    /// A job that replays the run under a draft.
    pub(super) fn replay_outlook(
        &self,
        cells: usize,
    ) -> impl FnOnce(&Workspace, &Draft) -> Result<Outlook> + Send + use<> {
        let (trace, current, before) = (
            self.run.trace.clone(),
            self.run.current,
            self.review.findings.clone(),
        );
        let (checks, models) = (self.setup.checks.clone(), self.setup.models.clone());
        move |workspace, draft| {
            let edited = workspace.with_draft(draft)?;
            let run = Replayer::new(&edited, &models).run(&trace);
            let here = &run.turns[trace.numbered(current)?.id.index()];
            Ok(Outlook {
                title: format!(
                    "Turn {current} replayed: {} tokens ({})",
                    display::tokens(&here.turn, here.turn.tokens()),
                    signed(here.token_delta())
                ),
                preview: documents::replayed_turn(here, cells),
                no_effect: edited.no_effect_on_replay(&draft.target, &here.recorded),
                effects: documents::run_summary(
                    &run,
                    &before,
                    &checks.trace(&run.trace(), Some(&edited)),
                ),
                ..Outlook::default()
            })
        }
    }

    pub(super) fn open_replay(&mut self) -> Result<()> {
        let workspace = self.author()?.workspace.clone();
        let (trace, current) = (self.run.trace.clone(), self.run.current);
        let (checks, models) = (self.setup.checks.clone(), self.setup.models.clone());
        let cells = preview_width(Areas::of(self).body);
        self.open_list(
            ListKind::Replay,
            "The run under today's templates",
            move || {
                let run = Replayer::new(&workspace, &models).run(&trace);
                let [before, after] =
                    [&trace, &run.trace()].map(|trace| checks.trace(trace, Some(&workspace)));
                tables::replay(
                    &run,
                    documents::run_summary(&run, &before, &after),
                    current,
                    cells,
                )
            },
        );
        Ok(())
    }

    /// After a save or a reset from a trace, the result is what one wants to see.
    pub(super) fn show_the_replay(&mut self) {
        if self.screen == Screen::Trace {
            self.trace_view.tab = Tab::Replay;
        }
    }

    /// The width that the Replay tab's two columns are laid out for.
    pub(super) fn detail_width(&self) -> usize {
        let areas = Areas::of(self);
        inside(if areas.detail.is_empty() {
            areas.body
        } else {
            areas.detail
        })
        .width
        .into()
    }

    /// Opens the selected section's source file at its line. False if it has none that may be opened.
    pub(super) fn open_source(&mut self) -> bool {
        let (section, workspace) = (self.view().tree.selected(), self.workspace());
        let file_of = |section: &Arc<Section>| {
            locate(
                &section.source.value,
                workspace.as_ref(),
                &self.setup.sources,
            )
        };
        let Some(found) = section
            .and_then(|section| file_of(section).or_else(|| section.leaves().find_map(file_of)))
        else {
            return false;
        };
        let then =
            |app: &mut App, ended: Result<(), String>| ended.unwrap_or_else(|why| app.warn(why));
        self.effects.push(Effect::RunEditor {
            path: found.path,
            line: Some(found.line),
            then: Box::new(then),
        });
        true
    }

    pub(super) fn save_turn_as_scenario(&mut self) -> Result<()> {
        let (turn, models) = (self.trace_view.turn.clone(), self.setup.models.clone());
        let section = self
            .trace_view
            .tree
            .selected()
            .filter(|section| section.is_leaf())
            .cloned();
        let author = self.author()?;
        let section = section.ok_or_else(|| {
            Error::NotApplicable("select the one section that the scenario should test".into())
        })?;
        let guard = Guard::suggested(&author.workspace, &turn, &section);
        let captured = capture(&author.workspace, &turn, &section, guard, &models)?;
        let target = author
            .writer
            .create_scenario(&captured.name, None, Some(&captured.text))?;
        let today = match (captured.failures.first(), guard) {
            (Some(why), _) => format!("fails until that is fixed: {why}"),
            (None, Guard::Fixed) => "passes now, and fails with the recorded template".to_owned(),
            (None, _) => {
                "passes already, so this workspace does not show a fault; to guard an edit, make it first".to_owned()
            }
        };
        self.reload();
        self.tell(format!(
            "saved {}, which expects that {} {}. It {today}",
            target.path(),
            section.id,
            guard.describe()
        ));
        Ok(())
    }
}
