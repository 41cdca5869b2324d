//! The background pass over a trace: sources, trust, findings, notes and the timeline's marks.

use std::sync::{Arc, PoisonError};

use crate::analysis::Marks;
use crate::model::{Section, Trace, TurnId};
use crate::notes::{Anchor, Anchors, Bookmark, Spot};
use crate::ui::jobs::Lane;
use crate::ui::state::{Jump, ListKind, Mark, Overlay, Review, Screen, Table};
use crate::ui::theme::Tone;
use crate::ui::{App, tables};

struct Analysis {
    trace: Trace,
    marks: Vec<Option<Mark>>,
    review: Review,
    /// Where the reader stopped last time.
    stopped_at: Option<Spot>,
}

impl App {
    pub(super) fn analyse(&mut self) {
        // A file is analysed once it is loaded. A pipe may never end, so it is analysed as it goes.
        let is_loading_files = self
            .run
            .loading
            .is_some_and(|progress| progress.bytes_total.is_some());
        if !self.run.stale
            || is_loading_files
            || !self.trace_view.counted
            || self.jobs.is_busy(Lane::Analysis)
        {
            return;
        }
        self.run.stale = false;
        let (recorded, workspace, notebooks) = (
            self.run.recorded.clone(),
            self.workspace(),
            self.notebooks(),
        );
        let (checks, models, bookmark) = (
            self.setup.checks.clone(),
            self.setup.models.clone(),
            self.bookmark(),
        );
        let refiner = self.refiner.clone();
        let work = move || {
            let mut refiner = refiner.lock().unwrap_or_else(PoisonError::into_inner);
            let (trace, unread) = match refiner.refine(&recorded, workspace.as_ref(), &models) {
                Ok(trace) => (trace, None),
                Err(error) => (recorded, Some(error.to_string())),
            };
            let findings = checks.trace(&trace, workspace.as_ref()).into();
            let mut review = Review {
                findings,
                ..super::notes::read(&notebooks, &trace)
            };
            review.problems.extend(unread);
            let stopped_at = bookmark
                .and_then(|bookmark| bookmark.load())
                .and_then(|anchor| Anchors::of(&trace).resolve(&anchor));
            Analysis {
                marks: marks(&trace, &review),
                trace,
                review,
                stopped_at,
            }
        };
        let (ticket, restarts) = (self.run.lease.ticket(), self.run.restarts);
        self.jobs.run(Lane::Analysis, work, move |app, analysis| {
            if !ticket.has_expired() && app.run.restarts == restarts {
                app.on_analysed(analysis);
            }
        });
    }

    fn on_analysed(&mut self, analysis: Analysis) {
        let run = &mut self.run;
        run.analysed = analysis.trace.turns.len();
        let mut turns = analysis.trace.turns;
        turns.extend(run.trace.turns.iter().skip(run.analysed).cloned());
        run.trace.turns = turns;
        (run.marks, self.review) = (analysis.marks, analysis.review);
        match analysis
            .stopped_at
            .filter(|_| std::mem::take(&mut run.resume))
        {
            Some(spot) => {
                if spot.turn > TurnId::FIRST {
                    self.tell(format!("resumed at turn {}, where you stopped", spot.turn));
                }
                self.jump(Jump {
                    turn: spot.turn.number(),
                    section: spot.section,
                    ..Jump::default()
                });
            }
            None => self.show_turn(self.run.current),
        }
        if self.screen == Screen::Trace {
            self.refresh_findings();
        }
    }

    pub(super) fn open_findings(&mut self) {
        self.overlays.push(Overlay::list(
            ListKind::Findings,
            "Findings",
            Table::remark("Checking…"),
        ));
        if !self.findings_pending() {
            self.refresh_findings();
        }
    }

    pub(super) fn refresh_findings(&mut self) {
        self.refresh_flags();
        if self.list_mut(ListKind::Findings).is_some() {
            let table = tables::findings(self.findings());
            self.fill_list(ListKind::Findings, table);
        }
    }

    pub(super) fn refresh_flags(&mut self) {
        let notes = self
            .review
            .notes
            .iter()
            .filter_map(|(_, placed)| placed.spot.as_ref());
        let notes =
            notes.filter(|spot| self.screen == Screen::Trace && spot.turn == self.run.current);
        let notes = notes.filter_map(|spot| Some((spot.section.clone()?, Mark::Note)));
        let findings = self
            .findings_here()
            .filter_map(|finding| Some((finding.section.clone()?, Mark::Finding)));
        self.flags = notes.chain(findings).collect();
    }

    /// The findings that apply to the turn on screen.
    pub(in crate::ui) fn findings_here(&self) -> impl Iterator<Item = &crate::checks::Finding> {
        self.findings().iter().filter(|finding| {
            match self
                .author
                .as_ref()
                .filter(|_| self.screen == Screen::Workspace)
            {
                Some(author) => {
                    let fits = |own: &Option<String>, chosen: Option<&str>| {
                        own.is_none() || own.as_deref() == chosen
                    };
                    fits(&finding.bot, author.selection.bot.as_deref())
                        && fits(&finding.scenario, author.selection.scenario.as_deref())
                }
                None => finding
                    .turns
                    .binary_search(&self.trace_view.turn.id)
                    .is_ok(),
            }
        })
    }

    /// The sign for a row. A folded group shows that of any leaf in it.
    pub(in crate::ui) fn flag_of(
        &self,
        section: &Arc<Section>,
        open: bool,
    ) -> (&'static str, Tone) {
        let inside = (!open && !self.flags.is_empty())
            .then(|| section.leaves())
            .into_iter()
            .flatten();
        inside
            .chain([section])
            .filter_map(|section| self.flags.get(&section.id))
            .max()
            .map_or((" ", Tone::Text), |mark| mark.look())
    }

    fn bookmark(&self) -> Option<Bookmark> {
        self.run
            .files()
            .next()
            .map(|path| Bookmark::of(path, &self.setup.folders))
    }

    pub(super) fn remember_position(&self) {
        // While `resume` is set, the old position has not been gone to yet, and must not be lost.
        if let Some(bookmark) = self
            .bookmark()
            .filter(|_| self.run.current > 0 && !self.run.resume)
        {
            let section = self.trace_view.tree.selected().map(|section| &*section.id);
            // A position is a convenience; failing to keep it must not fail the program.
            let _ = bookmark.save(&Anchor::new(
                &self.run.trace,
                &self.trace_view.turn,
                section,
            ));
        }
    }
}

pub(super) fn marks(trace: &Trace, review: &Review) -> Vec<Option<Mark>> {
    let of_turn = |(turn, marks): (&Arc<crate::model::Turn>, Marks)| {
        let all = [
            (turn.error.is_some(), Mark::Failure),
            (marks.instructions, Mark::Change),
            (marks.compaction, Mark::Compaction),
        ];
        all.into_iter()
            .filter_map(|(applies, mark)| applies.then_some(mark))
            .max()
    };
    let mut marks: Vec<_> = trace
        .turns
        .iter()
        .zip(Marks::all(trace))
        .map(of_turn)
        .collect();
    let findings = review
        .findings
        .iter()
        .filter_map(|finding| Some((finding.turn()?, Mark::Finding)));
    let notes = review
        .notes
        .iter()
        .filter_map(|(_, placed)| Some((placed.spot.as_ref()?.turn, Mark::Note)));
    for (turn, mark) in findings.chain(notes) {
        marks[turn.index()] = marks[turn.index()].max(Some(mark));
    }
    marks
}
