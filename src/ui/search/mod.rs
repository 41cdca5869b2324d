//! `/` asks whether the model saw some text, in any turn. `n` and `N` go through the matches in this one,
//! or in the transcript.

mod hits;
mod matches;

use std::sync::Arc;

use super::action::Way;
use super::app::Screens;
use super::filtering::{self, OpenRun};

use super::notes::Review;
use super::overlays::{List, ListId, Overlays, QueryEvent, Table};
use super::screen::Screen;
use super::shell::{Lane, Shell};

use crate::analysis::Query;
use crate::cancel::Cancel;
use crate::filter::Filter;
use crate::text::counted;
use crate::workspace::Workspace;

const LIST: ListId = ListId("search");
const INVITATION: &str = "Type text to see whether, and in which turns, the model saw it.";

/// How much of the trace there is to search.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Searchable {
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
    searched: Searchable,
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
        shell.open(list.with_query_field(|event, shell| {
            shell.send(|search: &mut Searcher, shell| search.take(event, shell));
        }));
    }

    fn take(&mut self, event: QueryEvent, shell: &mut Shell) {
        match event {
            QueryEvent::Retyped(typed) => self.retype(&typed, shell),
            QueryEvent::Entered(table) => self.accept(&table, shell),
            QueryEvent::Chosen => self.close(shell),
            QueryEvent::Left => {
                self.close(shell);
                self.end();
            }
        }
    }

    /// Stops highlighting. False if nothing was being searched for.
    pub fn end(&mut self) -> bool {
        self.query.take().is_some()
    }

    pub fn next_match(&self, way: Way, screens: &mut Screens, shell: &mut Shell) {
        let Some(query) = &self.query else {
            return shell.tell("nothing is being searched for; / searches");
        };
        let is_found = screens
            .transcript()
            .is_some_and(|it| it.find_in_transcript(query, way));
        if !is_found {
            matches::go_to_next(query, way, screens.viewer(), shell);
        }
    }

    /// Searches if the text has changed or, while the list is open, if more turns have arrived.
    pub fn keep_up(
        &mut self,
        screen: &dyn Screen,
        review: &Review,
        extent: Searchable,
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
        let run = OpenRun::of(screen, review);
        let here = screen.viewer().turn().id;
        let workspace = workspace.cloned();
        let work = move |cancel: &Cancel| {
            let Some(query) = query else {
                return Table::remark(INVITATION);
            };
            let trace = match run.select(&filter, cancel) {
                Ok(selected) => run.trace.only(&selected),
                Err(error) => return Table::remark(error.to_string()),
            };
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
