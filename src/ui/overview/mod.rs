//! A whole run at a glance: its findings, and its conversations with the troubled ones first.

mod conversations;
mod preview;
mod reviewing;

use std::sync::Arc;

use conversations::{Listing, Narrowing};
use ratatui::layout::{Position, Rect};

use super::action::{Action, Motion};
use super::filtering::{self, OpenRun};
use super::findings;
use super::overlays::{List, ListId, Overlay, Table};
use super::shell::{Lane, Shell};
use super::widgets::Canvas;
use super::widgets::layout::{split_top, to_u16};
use crate::analysis::Threads;
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::filter::Filter;
use crate::model::Trace;
use crate::notes::{Tally, Verdicts};

/// From 12 rows on, a list shows a preview, for which the overview has no room.
const HIGHEST_FINDINGS: u16 = 11;
const FINDINGS: usize = 0;
const CONVERSATIONS: usize = 1;

pub struct Overview {
    lists: [List; 2],
    focus: usize,
    filter: Filter,
    /// How many of the conversations are drawn at random, if not all are listed.
    sample: Option<usize>,
    verdicts: Arc<Verdicts>,
    listing: Option<(Arc<Listing>, Tally)>,
    /// How many turns and which findings the lists were made from.
    made_from: Option<(usize, Option<Arc<Vec<Finding>>>)>,
}

impl Default for Overview {
    fn default() -> Overview {
        let list = |title| List::new(ListId("overview"), title, Table::remark("Loading…"));
        Overview {
            lists: [list("Findings"), list("Conversations")],
            focus: CONVERSATIONS,
            filter: Filter::default(),
            sample: None,
            verdicts: Arc::default(),
            listing: None,
            made_from: None,
        }
    }
}

impl Overview {
    pub fn filter(&self) -> &Filter {
        &self.filter
    }

    pub fn set_filter(&mut self, filter: Filter, shell: &mut Shell) {
        self.filter = filter;
        self.start_over(shell);
    }

    /// Forgets all but what the user chose to list.
    pub fn restart(&mut self, shell: &mut Shell) {
        shell.jobs.cancel(Lane::Overview);
        *self = Overview {
            filter: std::mem::take(&mut self.filter),
            sample: self.sample,
            ..Overview::default()
        };
    }

    /// Empties the list of conversations until it has been made anew, so that no key acts on it.
    fn start_over(&mut self, shell: &mut Shell) {
        shell.jobs.cancel(Lane::Overview);
        self.lists[CONVERSATIONS].fill(Table::remark("Loading…"), shell);
        self.lists[CONVERSATIONS].select(0);
        self.listing = None;
        self.made_from = None;
    }

    /// Makes the lists again, on another thread, if the run has changed. `findings` is `None` while
    /// they are still to come.
    pub fn keep_up(
        &mut self,
        trace: &Trace,
        threads: &Threads,
        findings: Option<&Arc<Vec<Finding>>>,
        shell: &mut Shell,
    ) {
        let is_current = self.made_from.as_ref().is_some_and(|(turns, known)| {
            *turns == trace.turns.len()
                && known.as_ref().map(Arc::as_ptr) == findings.map(Arc::as_ptr)
        });
        if is_current {
            return;
        }
        let were_awaited = self
            .made_from
            .as_ref()
            .is_none_or(|(_, known)| known.is_none());
        self.made_from = Some((trace.turns.len(), findings.cloned()));
        let sample = self.sample;
        if !self.filter.is_empty() {
            let is_checked = findings.is_some();
            return fill_filtered(
                self.filter.clone(),
                sample,
                threads.clone(),
                is_checked,
                shell,
            );
        }
        let table = match findings {
            Some(findings) => findings::table(findings, trace.clone()),
            None => Table::remark("Checking…"),
        };
        if were_awaited && table.rows.count() > 0 && !self.lists[CONVERSATIONS].has_moved() {
            self.focus = FINDINGS;
        }
        self.lists[FINDINGS].fill(table, shell);
        let trace = trace.clone();
        let threads = threads.clone();
        let findings = findings.cloned().unwrap_or_default();
        let only = Narrowing {
            selected: None,
            sample,
        };
        shell.jobs.queue(
            Lane::Overview,
            move |_| Arc::new(Listing::of(trace, threads, &findings, only)),
            Overview::list,
        );
    }

    /// False if the action is not for the overview.
    pub fn act(&mut self, action: Action, shell: &mut Shell) -> bool {
        match action {
            Action::SwitchPane
                if self.lists[FINDINGS].table().rows.count() == 0
                    && self.focus == CONVERSATIONS =>
            {
                shell.tell("there are no findings to go to");
            }
            Action::SwitchPane => {
                self.focus = if self.focus == FINDINGS {
                    CONVERSATIONS
                } else {
                    FINDINGS
                }
            }
            Action::FilterTurns => filtering::ask(&self.filter, shell, |filter, shell| {
                shell
                    .send(move |overview: &mut Overview, shell| overview.set_filter(filter, shell));
            }),
            Action::ScrollText(_) => {
                self.lists[CONVERSATIONS].act(action, shell);
            }
            Action::Move(_) | Action::Accept => {
                self.lists[self.focus].act(action, shell);
            }
            _ => return false,
        }
        true
    }

    pub fn click(&mut self, at: Position, body: Rect, shell: &mut Shell) {
        let (index, pane) = self.pane_at(at, body);
        let had_focus = self.focus == index;
        self.focus = index;
        if let Some(action) = self.lists[index].click(at, pane)
            && had_focus
        {
            self.act(action, shell);
        }
    }

    pub fn wheel(&mut self, at: Position, motion: Motion, body: Rect) {
        let (index, pane) = self.pane_at(at, body);
        self.focus = index;
        self.lists[index].wheel(at, motion, pane);
    }

    pub fn fit(&mut self, body: Rect) {
        for (index, pane) in self.panes(body).into_iter().enumerate() {
            self.lists[index].set_focus(index == self.focus);
            self.lists[index].fit(pane);
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, body: Rect) {
        for (list, pane) in self.lists.iter().zip(self.panes(body)) {
            list.draw(canvas, pane);
        }
    }

    fn pane_at(&self, at: Position, body: Rect) -> (usize, Rect) {
        let panes = self.panes(body);
        let index = if panes[FINDINGS].contains(at) {
            FINDINGS
        } else {
            CONVERSATIONS
        };
        (index, panes[index])
    }

    fn panes(&self, body: Rect) -> [Rect; 2] {
        let findings = self.lists[FINDINGS].table();
        let rows = findings.rows.count();
        let wanted = to_u16(rows + usize::from(rows > 0) + findings.summary.len() + 2);
        split_top(body, wanted.min(HIGHEST_FINDINGS).min(body.height / 2))
    }
}

/// Fills both lists with the rows that have a turn for which the filter holds.
fn fill_filtered(
    filter: Filter,
    sample: Option<usize>,
    threads: Threads,
    is_checked: bool,
    shell: &mut Shell,
) {
    OpenRun::fetch(shell, move |run, shell| {
        let work = move |cancel: &Cancel| {
            let (extent, selected) = match run.select(&filter, cancel) {
                Ok(selected) => (filtering::extent_of(&run.trace, &selected), selected),
                Err(error) => (error.to_string(), Vec::new()),
            };
            // The rows stay where they are while verdicts are given.
            let when = if filter.needs_verdicts() {
                " at the start"
            } else {
                ""
            };
            let mut kept = run.findings.to_vec();
            kept.retain(|finding| filtering::has_any(&finding.turns, &selected));
            let only = Narrowing {
                selected: Some((&selected, format!("Only {filter}: {extent}{when}"))),
                sample,
            };
            let findings = if is_checked {
                findings::table(&Arc::new(kept), run.trace.clone())
            } else {
                Table::remark("Checking…")
            };
            (
                findings,
                Listing::of(run.trace, threads, &run.findings, only),
            )
        };
        let show =
            |overview: &mut Overview, (findings, listing): (Table, Listing), shell: &mut Shell| {
                if findings.rows.count() == 0 {
                    overview.focus = CONVERSATIONS;
                }
                overview.lists[FINDINGS].fill(findings, shell);
                overview.list(Arc::new(listing), shell);
            };
        shell.jobs.queue(Lane::Overview, work, show);
    });
}
