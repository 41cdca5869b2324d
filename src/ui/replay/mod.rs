//! Recorded turns under today's templates: the Replay tab, the list for the whole run, and the
//! preview of an edit that is made from a trace.

mod pages;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::detail::Tab;
use super::editor::EditPreview;
use super::findings::STALE_TEMPLATE;
use super::overlays::Heading::{Left, Right};
use super::overlays::{List, Rows, Table};
use super::report;
use super::screen::Screen;
use super::shell::{Intent, Setup, Shell};
use super::theme::Tone;
use super::trace::TraceScreen;
use super::viewer::Jump;
use super::widgets::layout::preview_width;
use super::widgets::{Document, Toned};
use crate::cancel::Cancel;
use crate::checks::{Checks, Comparison, Finding};
use crate::filter::Waivers;
use crate::model::{Section, SectionId, Trace, Turn, TurnId};
use crate::replay::{Replayed, ReplayedTrace, Replayer, Today};
use crate::sources::Sources;
use crate::text::{signed, thousands};
use crate::tokens::Models;
use crate::workspace::Workspace;
use crate::{Result, display};

pub fn tab(
    workspace: Option<&Workspace>,
    models: &Models,
    turn: &Arc<Turn>,
    section: &Arc<Section>,
    cells: usize,
) -> Document {
    pages::section(
        &Replayer::new(&Today::of(workspace), models).turn(turn),
        section,
        cells,
    )
}

/// The open trace as it is now, to be replayed on another thread.
pub struct Rehearsal {
    trace: Trace,
    current: TurnId,
    file: Option<PathBuf>,
    /// Of the checks alone, with the waived ones. `None` while they are still to come.
    findings: Option<Arc<Vec<Finding>>>,
    checks: Checks,
    models: Arc<Models>,
    sources: Sources,
}

impl Rehearsal {
    pub fn of(screen: &TraceScreen, setup: &Setup) -> Rehearsal {
        Rehearsal {
            trace: screen.trace(),
            current: screen.viewer().turn().id,
            file: screen.feed.files().next().map(Path::to_owned),
            findings: screen.feed.findings().cloned(),
            checks: setup.checks.clone(),
            models: setup.models.clone(),
            sources: setup.sources(),
        }
    }

    /// What these texts do to this turn and to the run, and the turn as it was recorded.
    pub fn preview(
        &self,
        today: &Today,
        cells: usize,
        cancel: &Cancel,
    ) -> Result<(EditPreview, Arc<Turn>)> {
        let index = self.trace.numbered(self.current.number())?.id.index();
        let run = Replayer::new(today, &self.models).run(&self.trace);
        cancel.check()?;
        let here = &run.turns[index];
        let title = if here.refusals.is_empty() {
            format!(
                "Preview of turn {}: {} tokens ({})",
                self.current,
                display::tokens(&here.turn, here.turn.tokens()),
                signed(here.token_delta())
            )
        } else {
            format!(
                "No preview of turn {}: save, and Ctrl-R reruns the application",
                self.current
            )
        };
        let preview = EditPreview {
            title,
            document: pages::whole_turn(here, cells),
            effects: self.summary(&run, today.workspace.as_ref()),
            ..EditPreview::default()
        };
        Ok((preview, here.recorded.clone()))
    }

    /// What a replay does to the whole run, a line for each thing worth saying.
    fn summary(&self, run: &ReplayedTrace, workspace: Option<&Workspace>) -> Vec<Toned> {
        let check = |trace: &Trace| Arc::new(self.checks.trace(trace, workspace));
        let before = self.findings.clone().unwrap_or_else(|| check(&self.trace));
        let mut findings = Comparison::between(&before, &check(&run.trace()));
        // The trace's screen says if the file cannot be read.
        let waivers = Waivers::beside(self.file.as_ref()).unwrap_or_default();
        // A replayed turn has today's template by definition.
        findings.retain(|finding| finding.check != STALE_TEMPLATE && !waivers.cover(finding));
        report::remarks(&run.conclusion(&findings, true))
    }

    /// This turn as it was recorded, and under these texts.
    pub fn before_and_after(&self, today: Today) -> Result<[Arc<Turn>; 2]> {
        let turn = self.trace.numbered(self.current.number())?;
        let today = today.within(self.sources.clone());
        let replayed = Replayer::new(&today, &self.models).turn(turn);
        replayed.require_sendable()?;
        Ok([replayed.recorded, replayed.turn])
    }

    fn table(&self, workspace: Option<&Workspace>, cells: usize, cancel: &Cancel) -> Result<Table> {
        let today = Today::of(workspace).within(self.sources.clone());
        let run = Replayer::new(&today, &self.models).run(&self.trace);
        cancel.check()?;
        let summary = self.summary(&run, workspace);
        let mut turns = run.turns;
        turns.retain(|turn| !turn.changed.is_empty() || !turn.refusals.is_empty());
        let selected = turns
            .iter()
            .position(|turn| turn.recorded.id >= self.current);
        let headings = [
            Right("TURN"),
            Left("CHANGED"),
            Right("RECORDED"),
            Right("REPLAYED"),
            Right("CHANGE"),
            Right("OVER BY"),
            Left("NOT REPLAYED"),
        ];
        Ok(Table::new(&headings, ReplayRows { turns, cells })
            .with_summary(summary)
            .selecting(selected))
    }
}

/// Lists each turn that changes or cannot be replayed.
pub fn open_list(screen: &TraceScreen, workspace: Option<&Workspace>, shell: &mut Shell) {
    let rehearsal = Rehearsal::of(screen, &shell.setup);
    let workspace = workspace.cloned();
    let cells = preview_width(shell.area);
    List::open_slow("The run under today's templates", shell, move |cancel| {
        rehearsal.table(workspace.as_ref(), cells, cancel)
    });
}

struct ReplayRows {
    turns: Vec<Replayed>,
    /// The width of the preview.
    cells: usize,
}

fn changed(turn: &Replayed) -> Vec<SectionId> {
    turn.changed
        .iter()
        .map(|changed| changed.recorded.id.clone())
        .collect()
}

fn refused(turn: &Replayed) -> Vec<SectionId> {
    let sections = turn.refusals.iter().map(|it| it.section.clone());
    sections.flatten().collect()
}

impl Rows for ReplayRows {
    fn count(&self) -> usize {
        self.turns.len()
    }

    fn turns(&self, index: usize) -> Option<Vec<TurnId>> {
        Some(vec![self.turns[index].recorded.id])
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let turn = &self.turns[index];
        let refused = turn.refusals.iter().map(|refusal| {
            let file = refusal.place.as_ref().and_then(|place| place.path());
            refusal
                .section
                .as_deref()
                .or(file)
                .unwrap_or("the workspace")
        });
        vec![
            (turn.recorded.id.to_string(), Tone::Text),
            (changed(turn).join(", "), Tone::Changed),
            (
                display::tokens(&turn.recorded, turn.recorded.tokens()),
                Tone::Dim,
            ),
            (display::tokens(&turn.turn, turn.turn.tokens()), Tone::Text),
            (signed(turn.token_delta()), Tone::Text),
            (
                turn.overflow().map(thousands).unwrap_or_default(),
                Tone::Error,
            ),
            (refused.collect::<Vec<_>>().join(", "), Tone::Warning),
        ]
    }

    fn preview(&self, index: usize) -> Option<Document> {
        Some(pages::whole_turn(&self.turns[index], self.cells))
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let turn = &self.turns[index];
        let section = changed(turn).into_iter().chain(refused(turn)).next();
        shell.ask(Intent::Jump(Jump {
            tab: Some(Tab::Replay),
            ..Jump::to(turn.recorded.id, section)
        }));
    }
}
