//! A list to choose from, which typing can narrow.

use std::any::Any;

use ratatui::layout::{Position, Rect};

use super::list_view::{self, ListAreas};
use super::narrowing::containing;
use super::{Afterwards, Heading, MenuEntry, Overlay, Overlays, Rows, Table};
use crate::Result;
use crate::cancel::Cancel;
use crate::text::{clip, width};
use crate::ui::action::{Action, Motion};
use crate::ui::filtering;
use crate::ui::keys::KeyScope;
use crate::ui::shell::{Lane, Shell};
use crate::ui::widgets::layout::inside;
use crate::ui::widgets::{Canvas, Cursor, TextField, TextReader};

const WIDEST_CELL: usize = 160;
/// Columns are sized for this many rows at each end, and grow when wider rows come on screen.
const MEASURED_ROWS: usize = 100;
/// A longer list is narrowed in the background.
const MOST_NARROWED_AT_ONCE: usize = 1000;

/// Lets a feature find its list again, to give it new rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ListId(pub &'static str);

impl ListId {
    /// The id that every menu has.
    pub const MENU: ListId = ListId("menu");
}

/// What a list whose field holds a query tells its owner.
pub enum QueryEvent {
    Retyped(String),
    /// Enter, before the selection was moved. The table may be behind the query.
    Entered(Table),
    /// Enter, on a row that the list now goes to.
    Chosen,
    Left,
}

#[derive(Default)]
pub struct List {
    pub(super) id: ListId,
    pub(super) title: String,
    pub(super) table: Table,
    /// The width that each column needs, before it is squeezed to fit.
    pub(super) widths: Vec<usize>,
    pub(super) cursor: Cursor,
    pub(super) field: Option<TextField>,
    pub(super) preview: TextReader,
    pub(super) has_previews: bool,
    /// A menu takes only the room that it needs.
    pub(super) is_menu: bool,
    /// A form stays open after Enter.
    is_form: bool,
    /// False for a list that shares the screen, while another pane has the keys.
    pub(super) has_focus: bool,
    /// Whether the field is there from the start, so that Esc closes the list and not just the field.
    keeps_field: bool,
    scopes: &'static [KeyScope],
    /// Set if the typed text is a query for the owner, and does not narrow the rows.
    on_query: Option<fn(QueryEvent, &mut Shell)>,
    /// The rows that the typed text lets through. `None` is all of them.
    narrowed: Option<Vec<usize>>,
    /// The row whose preview is shown.
    previewed: Option<usize>,
    has_moved: bool,
    awaits_rows: bool,
    awaits_narrowing: bool,
    /// Enter was pressed while the rows were loading. It takes effect when they arrive.
    early_enter: bool,
}

impl List {
    pub fn new(id: ListId, title: impl Into<String>, table: Table) -> List {
        let mut list = List {
            id,
            title: title.into(),
            table,
            has_focus: true,
            ..List::default()
        };
        list.adopt_table();
        list
    }

    pub fn menu(title: impl Into<String>, table: Table) -> List {
        List {
            is_menu: true,
            ..List::new(ListId::MENU, title, table)
        }
    }

    /// A menu of settings, which its owner fills again as they change.
    pub fn form(id: ListId, title: impl Into<String>, table: Table) -> List {
        List {
            is_menu: true,
            is_form: true,
            ..List::new(id, title, table)
        }
    }

    /// A menu that opens on its current entry.
    pub fn menu_of(
        title: impl Into<String>,
        headings: &[Heading],
        entries: Vec<MenuEntry>,
    ) -> List {
        List::menu(title, Table::of_menu(headings, entries))
    }

    /// A list that says `remark` until [`Overlays::fill`] gives it rows.
    pub fn waiting(id: ListId, title: impl Into<String>, remark: &str) -> List {
        List {
            awaits_rows: true,
            ..List::new(id, title, Table::remark(remark))
        }
    }

    /// Opens a list at once, and fills it when `work` is done. Closing the list cancels the work.
    pub fn open_slow(
        title: impl Into<String>,
        shell: &mut Shell,
        work: impl FnOnce(&Cancel) -> Result<Table> + Send + 'static,
    ) {
        const ID: ListId = ListId("slow");
        shell.open(List::waiting(ID, title, "Working…"));
        List::fill_later(ID, shell, work);
    }

    /// Gives the list the rows that `work` makes on another thread, or else its error.
    pub fn fill_later(
        id: ListId,
        shell: &mut Shell,
        work: impl FnOnce(&Cancel) -> Result<Table> + Send + 'static,
    ) {
        let show = move |overlays: &mut Overlays, table: Result<Table>, shell: &mut Shell| {
            let table = table.unwrap_or_else(|error| Table::remark(error.to_string()));
            overlays.fill(id, || table, shell);
        };
        shell.jobs.run(Lane::List, work, show);
    }

    /// Adds keys of the list's own, which go to [`Rows::act`].
    pub fn with_scopes(self, scopes: &'static [KeyScope]) -> List {
        List { scopes, ..self }
    }

    /// Adds a field whose text the list's owner makes the rows from.
    pub fn with_query_field(self, on_query: fn(QueryEvent, &mut Shell)) -> List {
        List {
            on_query: Some(on_query),
            ..self.narrowed_by_typing()
        }
    }

    /// Opens with the field that narrows it.
    pub fn narrowed_by_typing(self) -> List {
        List {
            field: Some(TextField::line("")),
            keeps_field: true,
            ..self
        }
    }

    pub fn set_focus(&mut self, has_focus: bool) {
        self.has_focus = has_focus;
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    fn typed(&self) -> String {
        self.field.as_ref().map(TextField::text).unwrap_or_default()
    }

    /// Whether the user has moved the selection.
    pub fn has_moved(&self) -> bool {
        self.has_moved
    }

    /// The rows, if they are an `R`, and the index of the selected one.
    pub fn selection<R: Rows>(&self) -> Option<(&R, usize)> {
        let rows: &dyn Any = &*self.table.rows;
        Some((rows.downcast_ref()?, self.selected()?))
    }

    /// Selects the row at this place among those shown, as if the user had moved there.
    pub fn select(&mut self, index: usize) {
        self.cursor.index = index;
        self.has_moved = true;
    }

    pub fn fill(&mut self, table: Table, shell: &mut Shell) {
        self.table = table;
        self.awaits_rows = false;
        self.adopt_table();
        self.narrow(shell);
    }

    pub(super) fn take_early_enter(&mut self) -> bool {
        !self.is_waiting() && std::mem::take(&mut self.early_enter)
    }

    /// How many rows the typed text lets through.
    pub(super) fn shown(&self) -> usize {
        self.narrowed
            .as_ref()
            .map_or(self.table.rows.count(), Vec::len)
    }

    /// The table's index of the row at this place among those shown.
    pub(super) fn index_at(&self, place: usize) -> usize {
        self.narrowed
            .as_ref()
            .map_or(place, |narrowed| narrowed[place])
    }

    fn selected(&self) -> Option<usize> {
        (self.cursor.index < self.shown()).then(|| self.index_at(self.cursor.index))
    }

    fn is_waiting(&self) -> bool {
        self.awaits_rows || self.awaits_narrowing
    }

    fn adopt_table(&mut self) {
        let count = self.table.rows.count();
        self.widths = vec![0; self.table.headings.len()];
        let head = count.min(MEASURED_ROWS);
        for index in (0..head).chain(count.saturating_sub(MEASURED_ROWS).max(head)..count) {
            self.make_room_for(index);
        }
        self.has_previews = count > 0 && self.table.rows.preview(0).is_some();
        self.previewed = None;
        if let Some(narrowed) = &mut self.narrowed {
            narrowed.retain(|&index| index < count);
        }
        if !self.has_moved {
            self.cursor.index = self.table.selected;
        }
    }

    /// A column with nothing in it takes no room, not even for its heading.
    fn make_room_for(&mut self, index: usize) {
        let columns = self.widths.iter_mut().zip(&self.table.headings);
        for ((widest, heading), (text, _)) in columns.zip(self.table.rows.cells(index)) {
            let cells = width(&clip(&text, WIDEST_CELL));
            if cells > 0 {
                *widest = cells.max(heading.text().len()).max(*widest);
            }
        }
    }

    fn narrow(&mut self, shell: &mut Shell) {
        if std::mem::take(&mut self.awaits_narrowing) {
            shell.jobs.cancel(Lane::Narrowing);
        }
        let typed = self.typed().to_lowercase();
        if typed.is_empty() || self.on_query.is_some() {
            return self.show_only(None);
        }
        let rows = self.table.rows.clone();
        if let Some(filter) = filtering::typed_filter(&self.typed(), &*rows, shell) {
            self.awaits_narrowing = true;
            return filtering::narrow(self.id, rows, filter, shell);
        }
        if rows.count() <= MOST_NARROWED_AT_ONCE {
            return self.show_only(Some(containing(&*rows, &typed, &Cancel::default())));
        }
        self.awaits_narrowing = true;
        let id = self.id;
        let work = move |cancel: &Cancel| containing(&*rows, &typed, cancel);
        shell.jobs.run(
            Lane::Narrowing,
            work,
            move |overlays: &mut Overlays, found, shell| {
                overlays.show_only(id, found, shell);
            },
        );
    }

    /// Shows every row again, and stays on the selected one.
    fn stop_narrowing(&mut self, shell: &mut Shell) {
        self.cursor.index = self.selected().unwrap_or(0);
        self.field = None;
        self.narrow(shell);
    }

    pub(super) fn show_only(&mut self, narrowed: Option<Vec<usize>>) {
        self.narrowed = narrowed;
        self.awaits_narrowing = false;
        self.cursor.index = self.cursor.index.min(self.shown().saturating_sub(1));
    }

    fn go(&mut self, motion: Motion) {
        self.cursor.go(motion, self.shown());
        self.has_moved = true;
    }
}

impl Overlay for List {
    fn scopes(&self) -> Vec<KeyScope> {
        if self.field.is_some() {
            return vec![KeyScope::Field];
        }
        if self.is_form {
            return vec![KeyScope::Form, KeyScope::Moving];
        }
        [self.scopes, &[KeyScope::List, KeyScope::Moving]].concat()
    }

    fn is_lasting(&self) -> bool {
        self.is_form
    }

    fn act(&mut self, action: Action, shell: &mut Shell) -> Afterwards {
        match (self.on_query, action) {
            (Some(tell), Action::Accept) if !self.has_moved => {
                tell(QueryEvent::Entered(self.table.clone()), shell);
                return Afterwards::Close;
            }
            (Some(tell), Action::Accept) => tell(QueryEvent::Chosen, shell),
            (Some(tell), Action::Back) => tell(QueryEvent::Left, shell),
            _ => {}
        }
        match action {
            Action::Move(motion) => self.go(motion),
            Action::ScrollText(way) => self.preview.scroll(Motion::nudge(way)),
            Action::Narrow => self.field = Some(TextField::line("")),
            Action::Back if self.field.is_some() && !self.keeps_field => self.stop_narrowing(shell),
            Action::Back => {
                if self.awaits_rows {
                    shell.jobs.cancel(Lane::List);
                }
                return Afterwards::Close;
            }
            Action::Accept if self.is_waiting() => self.early_enter = true,
            Action::Accept => {
                if let Some(index) = self.selected() {
                    self.table.rows.choose(index, shell);
                }
                if !self.is_form {
                    return Afterwards::Close;
                }
                self.stop_narrowing(shell);
            }
            _ => {
                if let Some(index) = self.selected() {
                    self.table.rows.act(index, action, shell);
                }
            }
        }
        Afterwards::Stay
    }

    fn draw(&self, canvas: &mut Canvas, room: Rect) {
        list_view::draw(self, canvas, room);
    }

    fn fit(&mut self, room: Rect) {
        let areas = ListAreas::of(self, room);
        self.cursor.fit(self.shown(), areas.rows.height.into());
        for place in self.cursor.on_screen(self.shown()) {
            self.make_room_for(self.index_at(place));
        }
        let selected = self.selected();
        if selected.is_none() || selected != self.previewed {
            self.previewed = selected;
            let preview = selected.and_then(|index| self.table.rows.preview(index));
            self.preview.show(preview.unwrap_or_default());
        }
        self.preview.fit(inside(areas.panes.second).as_size());
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.field.as_mut()
    }

    fn retyped(&mut self, shell: &mut Shell) {
        if let Some(tell) = self.on_query {
            self.has_moved = false;
            tell(QueryEvent::Retyped(self.typed()), shell);
        } else {
            self.select(0);
            self.narrow(shell);
        }
    }

    fn wheel(&mut self, at: Position, motion: Motion, room: Rect) {
        if ListAreas::of(self, room).panes.second.contains(at) {
            self.preview.scroll(motion);
        } else {
            self.go(motion);
        }
    }

    fn click(&mut self, at: Position, room: Rect) -> Option<Action> {
        let place = self.cursor.row_at(ListAreas::of(self, room).rows, at)?;
        if place == self.cursor.index {
            return Some(Action::Accept);
        }
        if place < self.shown() {
            self.select(place);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::ui::action::Way;
    use crate::ui::theme::Tone;
    use crate::ui::widgets::Toned;

    /// A million rows, which count how many of them are formatted.
    struct Counting(Arc<AtomicUsize>);

    impl Rows for Counting {
        fn count(&self) -> usize {
            1_000_000
        }

        fn cells(&self, index: usize) -> Vec<Toned> {
            self.0.fetch_add(1, Ordering::Relaxed);
            vec![(index.to_string(), Tone::Text)]
        }

        fn choose(&self, _: usize, _: &mut Shell) {}
    }

    #[test]
    fn a_long_list_formats_few_rows() {
        let formatted = Arc::new(AtomicUsize::new(0));
        let table = Table::new(&[Heading::Right("N")], Counting(formatted.clone()));
        let mut list = List::new(ListId("test"), "", table);
        list.go(Motion::Edge(Way::Forward));
        list.fit(Rect::new(0, 0, 80, 24));
        assert_eq!(list.selected(), Some(999_999));
        assert_eq!(list.widths, [6]);
        assert!(formatted.load(Ordering::Relaxed) <= 2 * MEASURED_ROWS + 24);
    }
}
