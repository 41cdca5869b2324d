//! `/` asks whether the model saw some text, in any turn. `n` and `N` go through the matches in this one.

mod hits;
mod matches;

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::action::{Action, Motion, Way};
use super::filtering::{self, OpenRun};
use super::keys::KeyScope;
use super::notes::Review;
use super::overlays::{Afterwards, List, ListId, Overlay, Overlays, Table};
use super::screen::Screen;
use super::shell::{Lane, Shell};
use super::viewer::Viewer;
use super::widgets::{Canvas, TextField};
use crate::analysis::Query;
use crate::cancel::Cancel;
use crate::filter::Filter;
use crate::text::counted;
use crate::workspace::Workspace;

const LIST: ListId = ListId("search");
const INVITATION: &str = "Type text to see whether, and in which turns, the model saw it.";

/// How much of the trace there is to search.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Extent {
    pub turns: usize,
    pub restarts: usize,
    pub is_partial: bool,
}

#[derive(Default)]
pub struct Searcher {
    query: Option<Arc<Query>>,
    /// What was typed after ` | `.
    filter: Filter,
    is_open: bool,
    /// The text has changed since the last search began.
    is_retyped: bool,
    searched: Extent,
    /// Enter was pressed before the search finished. It takes effect when the hits arrive.
    awaits_hit: bool,
}

impl Searcher {
    pub fn query(&self) -> Option<&Query> {
        self.query.as_deref()
    }

    /// Whether keys should wait for the jump to the first hit.
    pub fn awaits_hit(&self) -> bool {
        self.awaits_hit
    }

    pub fn open(&mut self, shell: &mut Shell) {
        self.is_open = true;
        let list = List::new(LIST, "Did the model see this?", Table::remark(INVITATION));
        shell.open(SearchList(list.with_query_field()));
    }

    /// Stops highlighting. False if nothing was being searched for.
    pub fn end(&mut self) -> bool {
        self.query.take().is_some()
    }

    pub fn next_match(&self, way: Way, viewer: &Viewer, shell: &mut Shell) {
        match &self.query {
            Some(query) => matches::go_to_next(query, way, viewer, shell),
            None => shell.tell("nothing is being searched for; / searches"),
        }
    }

    /// Searches if the text has changed or, while the list is open, if more turns have arrived.
    pub fn keep_up(
        &mut self,
        screen: &dyn Screen,
        review: &Review,
        extent: Extent,
        workspace: Option<&Workspace>,
        shell: &mut Shell,
    ) {
        let is_behind = self.is_open
            && self.query.is_some()
            && self.searched != extent
            && !shell.jobs.is_busy(Lane::Search);
        if !std::mem::take(&mut self.is_retyped) && !is_behind {
            return;
        }
        self.searched = extent;
        let query = self.query.clone();
        let filter = self.filter.clone();
        let run = OpenRun::of(screen, review.notes().cloned().collect());
        let here = screen.viewer().turn().id;
        let workspace = workspace.cloned();
        let work = move |cancel: &Cancel| {
            let Some(query) = query else {
                return Table::remark(INVITATION);
            };
            let trace = run.trace.only(&run.select(&filter, cancel));
            if trace.turns.is_empty() && !filter.is_empty() {
                return Table::remark(format!("no turn matches {filter}"));
            }
            let mut table = hits::table(&trace, workspace.as_ref(), query, here, cancel);
            if !filter.is_empty() {
                table.summary[0]
                    .0
                    .insert_str(0, &format!("Only {filter}: "));
            }
            if extent.is_partial {
                let caveat = format!(
                    "Still loading. In the first {}: ",
                    counted(extent.turns, "turn")
                );
                table.summary[0].0.insert_str(0, &caveat);
            }
            table
        };
        shell.jobs.run(Lane::Search, work, Searcher::receive);
    }

    fn retype(&mut self, typed: &str, shell: &mut Shell) {
        shell.jobs.cancel(Lane::Search);
        let mut text = typed;
        self.filter = Filter::default();
        if let Some((before, after)) = typed.rsplit_once(" | ")
            && let Some(filter) = filtering::meant_filter(after, shell)
        {
            text = before;
            self.filter = filter;
        }
        self.query = Query::new(text).ok().map(Arc::new);
        self.is_retyped = true;
    }

    fn receive(&mut self, table: Table, shell: &mut Shell) {
        if self.is_open {
            shell.send(|overlays: &mut Overlays, shell| overlays.fill(LIST, || table, shell));
        } else if std::mem::take(&mut self.awaits_hit) {
            self.go_to_first_hit(&table, shell);
        }
    }

    /// Enter, with the first hit selected. `table` is what the list showed, which may be outdated.
    fn accept(&mut self, table: &Table, shell: &mut Shell) {
        self.is_open = false;
        if self.query.is_some() && (self.is_retyped || shell.jobs.is_busy(Lane::Search)) {
            self.awaits_hit = true;
        } else {
            self.go_to_first_hit(table, shell);
        }
    }

    fn go_to_first_hit(&self, table: &Table, shell: &mut Shell) {
        if self.query.is_none() {
            return;
        }
        if table.rows.count() > 0 {
            table.rows.choose(0, shell);
        }
        let Some((verdict, _)) = table.summary.first().cloned() else {
            return;
        };
        // Queued, so that the verdict is added to the notice that the jump leaves.
        shell.send(move |(): &mut (), shell| match shell.notice().cloned() {
            Some((said, _)) => shell.tell(format!("{said} · {verdict}")),
            None => shell.tell(verdict),
        });
    }

    fn close(&mut self, shell: &mut Shell) {
        shell.jobs.cancel(Lane::Search);
        self.is_open = false;
        self.is_retyped = false;
    }
}

/// The list of hits, whose field holds the query.
struct SearchList(List);

impl Overlay for SearchList {
    fn scopes(&self) -> Vec<KeyScope> {
        self.0.scopes()
    }

    fn act(&mut self, action: Action, shell: &mut Shell) -> Afterwards {
        match action {
            Action::Accept if !self.0.has_moved() => {
                let table = self.0.table().clone();
                shell.send(move |search: &mut Searcher, shell| search.accept(&table, shell));
                return Afterwards::Close;
            }
            Action::Accept => shell.send(Searcher::close),
            Action::Back => shell.send(|search: &mut Searcher, shell| {
                search.close(shell);
                search.end();
            }),
            _ => {}
        }
        self.0.act(action, shell)
    }

    fn draw(&self, canvas: &mut Canvas, room: Rect) {
        self.0.draw(canvas, room);
    }

    fn fit(&mut self, room: Rect) {
        self.0.fit(room);
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.0.field()
    }

    fn retyped(&mut self, shell: &mut Shell) {
        self.0.retyped(shell);
        let typed = self.0.typed();
        shell.send(move |search: &mut Searcher, shell| search.retype(&typed, shell));
    }

    fn wheel(&mut self, at: Position, motion: Motion, room: Rect) {
        self.0.wheel(at, motion, room);
    }

    fn click(&mut self, at: Position, room: Rect) -> Option<Action> {
        self.0.click(at, room)
    }

    fn list(&mut self) -> Option<&mut List> {
        Some(&mut self.0)
    }
}
