//! `/`, `n` and `N`: the answer over all turns, and the matches within this one.

use std::ops::Range;

use crate::analysis::Query;
use crate::model::{SectionId, Text};
use crate::text::counted;
use crate::ui::action::Way;
use crate::ui::jobs::Lane;
use crate::ui::state::{Extent, Jump, ListKind, Overlay, Screen, Spans, Table};
use crate::ui::theme::Tone;
use crate::ui::{App, documents, tables};

/// A match that begins or ends this far off screen is still highlighted.
const MARGIN: usize = 4096;
/// Counting every `e` of a huge turn would help nobody.
const MOST_MATCHES: usize = 10_000;
const INVITATION: &str = "Type text to see whether, and in which turns, the model saw it.";

impl App {
    pub(super) fn open_search(&mut self) {
        self.overlays.push(Overlay::list(
            ListKind::Search,
            "Did the model see this?",
            Table::remark(INVITATION),
        ));
    }

    pub(super) fn search_for(&mut self, typed: &str) {
        self.query = Query::new(typed).ok();
        self.awaits_hit = false;
        self.start_search();
    }

    /// An open search is answered again when more turns have arrived.
    pub(super) fn refresh_search(&mut self) {
        let is_behind = self.searched != self.extent() && !self.jobs.is_busy(Lane::Search);
        if is_behind && self.query.is_some() && self.list_mut(ListKind::Search).is_some() {
            self.start_search();
        }
    }

    fn extent(&self) -> Extent {
        Extent {
            turns: self.run.trace.turns.len(),
            restarts: self.run.restarts,
            is_partial: self.is_loading() && self.screen == Screen::Trace,
        }
    }

    fn start_search(&mut self) {
        self.searched = self.extent();
        let (trace, here, query) = (
            self.shown_trace(),
            self.view().turn.id.number(),
            self.query.clone(),
        );
        let (
            workspace,
            Extent {
                turns, is_partial, ..
            },
        ) = (self.workspace(), self.searched);
        let work = move || {
            let Some(query) = query else {
                return Table::remark(INVITATION);
            };
            let mut table = tables::hits(&trace, workspace.as_ref(), &query, here);
            if is_partial {
                table.summary[0].0.insert_str(
                    0,
                    &format!("Still loading. In the first {}: ", counted(turns, "turn")),
                );
            }
            table
        };
        self.jobs.run(Lane::Search, work, move |app, table| {
            if !app.jobs.is_busy(Lane::Search) {
                app.show_hits(table);
            }
        });
    }

    fn show_hits(&mut self, table: Table) {
        if let Some(list) = self.list_mut(ListKind::Search) {
            return list.fill(table);
        }
        // Enter came before the answer did.
        let verdict = table
            .summary
            .first()
            .map(|(verdict, _)| verdict.clone())
            .unwrap_or_default();
        if std::mem::take(&mut self.awaits_hit)
            && let Some(first) = table.items.into_iter().next()
        {
            self.choose(first.choice);
        }
        if self.query.is_some() {
            self.add_verdict(&verdict);
        }
    }

    /// Enter, with the first hit selected.
    pub(super) fn accept_search(&mut self, table: Table) {
        self.awaits_hit = true;
        if !self.jobs.is_busy(Lane::Search) {
            self.show_hits(table);
        }
    }

    pub(super) fn go_to_hit(&mut self, jump: Jump) {
        let (id, is_in_text) = (jump.section.clone(), jump.tab.is_none());
        self.jump(jump);
        let matches = self.matches();
        if let Some(index) = matches
            .iter()
            .position(|found| Some(&found.id) == id.as_ref())
            .filter(|_| is_in_text)
        {
            self.go_to_match(&matches, index);
        }
    }

    fn add_verdict(&mut self, verdict: &str) {
        let before = self
            .notice
            .take()
            .map(|(text, _)| format!("{text} · "))
            .unwrap_or_default();
        self.tell(format!("{before}{verdict}"));
    }

    pub(super) fn next_match(&mut self, way: Way) {
        let Some(typed) = self.query.as_ref().map(|query| query.as_str().to_owned()) else {
            return self.tell("nothing is being searched for; / searches");
        };
        let (matches, view) = (self.matches(), self.view());
        if matches.is_empty() {
            return self.tell(format!(
                "no match for \"{typed}\" in this turn; / searches them all"
            ));
        }
        let first_leaf = view
            .tree
            .selected()
            .and_then(|section| section.leaves().next());
        let leaf = view
            .tree
            .all_leaves()
            .position(|leaf| first_leaf.is_some_and(|first| first.id == leaf.id));
        let here = (
            leaf.unwrap_or(0),
            view.reader.pointed.as_ref().map(|range| range.start),
        );
        let index = match way {
            Way::Forward => {
                matches.partition_point(|found| (found.leaf, Some(found.range.start)) <= here)
            }
            Way::Back => {
                matches.partition_point(|found| (found.leaf, Some(found.range.start)) < here)
                    + matches.len()
                    - 1
            }
        };
        self.go_to_match(&matches, index % matches.len());
    }

    fn go_to_match(&mut self, matches: &[Match], index: usize) {
        let Match { id, range, .. } = &matches[index];
        self.jump(Jump {
            turn: self.view().turn.id.number(),
            section: Some(id.clone()),
            range: Some(range.clone()),
            tab: None,
        });
        let more = if matches.len() == MOST_MATCHES {
            "+"
        } else {
            ""
        };
        self.tell(format!("match {}/{}{more} here", index + 1, matches.len()));
    }

    fn matches(&self) -> Vec<Match> {
        let Some(query) = &self.query else {
            return Vec::new();
        };
        let in_leaf = |(leaf, section): (usize, &std::sync::Arc<crate::model::Section>)| {
            let id = section.id.clone();
            query
                .ranges(&documents::leaf_text(section).text)
                .into_iter()
                .map(move |range| Match {
                    leaf,
                    id: id.clone(),
                    range,
                })
        };
        self.view()
            .tree
            .all_leaves()
            .enumerate()
            .flat_map(in_leaf)
            .take(MOST_MATCHES)
            .collect()
    }

    /// The matches to highlight in the part of `text` that is on screen.
    pub(in crate::ui) fn hits_in(&self, text: &Text, on_screen: Range<usize>) -> Spans {
        let start = text.floor_char_boundary(on_screen.start.saturating_sub(MARGIN));
        let near = &text[start..text.ceil_char_boundary(on_screen.end + MARGIN)];
        let ranges = self.query.iter().flat_map(|query| query.ranges(near));
        ranges
            .map(|range| (start + range.start..start + range.end, Tone::Hit))
            .collect()
    }
}

struct Match {
    /// The leaf's place among the turn's leaves.
    leaf: usize,
    id: SectionId,
    range: Range<usize>,
}
