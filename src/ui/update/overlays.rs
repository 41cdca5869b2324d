//! Actions on whatever lies over the screen.

use crate::ui::App;
use crate::ui::action::{Action, Motion};
use crate::ui::jobs::Lane;
use crate::ui::state::{Field, List, ListKind, Overlay, Table};

impl App {
    pub(super) fn act_on_overlay(&mut self, action: Action) {
        match (self.overlays.last_mut(), action) {
            (Some(Overlay::List(list)), Action::Move(motion)) => {
                list.cursor.go(motion, list.shown.len());
                list.moved = true;
            }
            (Some(Overlay::List(list)), Action::ScrollText(way)) => {
                list.preview.scroll(Motion::Rows(3 * way.sign()))
            }
            (Some(Overlay::List(list)), Action::Narrow) => list.field = Some(Field::line("")),
            (Some(Overlay::List(list)), Action::Back)
                if list.field.is_some() && list.kind != ListKind::Search =>
            {
                list.field = None;
                list.narrow();
            }
            (Some(Overlay::Page(page)), Action::Move(motion)) => page.reader.scroll(motion),
            (Some(Overlay::Page(page)), Action::Confirm) => {
                let choice = page.on_yes.take().unwrap_or_default();
                self.overlays.pop();
                self.choose(choice);
            }
            (_, Action::Back) => self.close_overlay(),
            (_, Action::Accept) => self.accept(),
            _ => self.act_on_item(action),
        }
    }

    fn close_overlay(&mut self) {
        match self.overlays.pop() {
            Some(Overlay::List(list)) if list.kind == ListKind::Search => self.query = None,
            Some(Overlay::Prompt(prompt)) => self.abandon(*prompt),
            _ => {}
        }
    }

    fn accept(&mut self) {
        match self.overlays.pop() {
            Some(Overlay::Prompt(prompt)) => self.answer(*prompt),
            Some(Overlay::List(list)) if list.kind == ListKind::Search && !list.moved => {
                self.accept_search(list.table)
            }
            Some(Overlay::List(list)) => match list.selected().map(|item| item.choice.clone()) {
                Some(choice) => self.choose(choice),
                None if self.jobs.is_busy(Lane::List)
                    || self.findings_pending() && list.kind == ListKind::Findings =>
                {
                    self.overlays.push(Overlay::List(list));
                    self.accept_when_filled = true;
                }
                None => {}
            },
            other => self.overlays.extend(other),
        }
    }

    /// The text of the top overlay's field has changed.
    pub(super) fn retyped(&mut self) {
        let Some(Overlay::List(list)) = self.overlays.last_mut() else {
            return;
        };
        match (list.kind, list.field.as_ref().map(Field::text)) {
            (ListKind::Search, Some(typed)) => {
                list.moved = false;
                self.search_for(&typed);
            }
            _ => list.narrow(),
        }
    }

    pub(super) fn list_mut(&mut self, kind: ListKind) -> Option<&mut List> {
        self.overlays
            .iter_mut()
            .rev()
            .find_map(|overlay| match overlay {
                Overlay::List(list) if list.kind == kind => Some(&mut **list),
                _ => None,
            })
    }

    /// Opens a list at once, and fills it when `work` is done.
    pub(super) fn open_list(
        &mut self,
        kind: ListKind,
        title: &str,
        work: impl FnOnce() -> Table + Send + 'static,
    ) {
        self.overlays
            .push(Overlay::list(kind, title, Table::remark("Working…")));
        self.jobs.run(Lane::List, work, move |app, table| {
            app.fill_list(kind, table)
        });
    }

    pub(super) fn fill_list(&mut self, kind: ListKind, table: Table) {
        if let Some(list) = self.list_mut(kind) {
            list.fill(table);
            if std::mem::take(&mut self.accept_when_filled) {
                self.accept();
            }
        }
    }
}
