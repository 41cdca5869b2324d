//! What a list shows. A table can be made on any thread, and a row is formatted only when it is
//! needed, so a long list opens as fast as a short one.

use std::any::Any;
use std::sync::Arc;

use crate::model::{Trace, TurnId};
use crate::ui::action::Action;
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, Toned};

/// The rows of a list, and what they do. Every `index` is below `count`.
pub trait Rows: Any + Send + Sync {
    fn count(&self) -> usize;
    fn cells(&self, index: usize) -> Vec<Toned>;
    /// Called on Enter, which also closes the list unless that is a form.
    fn choose(&self, index: usize, shell: &mut Shell);

    /// The list shows previews only if the first row has one.
    fn preview(&self, _index: usize) -> Option<Document> {
        None
    }

    /// The turns that a row is about. The list takes a filter only if the first row returns `Some`.
    fn turns(&self, _index: usize) -> Option<Vec<TurnId>> {
        None
    }

    /// The trace that those turns belong to, if it may differ from the open one.
    fn trace(&self) -> Option<&Trace> {
        None
    }

    /// Handles a key of the list's own scope. The list stays open.
    fn act(&self, _index: usize, _action: Action, _shell: &mut Shell) {}
}

/// A column's heading, and the side that its cells keep to.
#[derive(Clone, Copy)]
pub enum Heading {
    Left(&'static str),
    Right(&'static str),
}

impl Heading {
    pub(super) fn text(self) -> &'static str {
        match self {
            Heading::Left(text) | Heading::Right(text) => text,
        }
    }
}

#[derive(Clone)]
pub struct Table {
    /// With none, a row is one line, and its cells follow each other.
    pub headings: Vec<Heading>,
    pub rows: Arc<dyn Rows>,
    /// Lines above the rows.
    pub summary: Vec<Toned>,
    /// The row that is selected until the user moves.
    pub selected: usize,
}

impl Default for Table {
    fn default() -> Table {
        Table::new(&[], Vec::<MenuEntry>::new())
    }
}

impl Table {
    /// It opens on the first entry that is current.
    pub fn of_menu(headings: &[Heading], entries: Vec<MenuEntry>) -> Table {
        let current = entries.iter().position(|entry| entry.is_current);
        Table::new(headings, entries).selecting(current)
    }

    pub fn new(headings: &[Heading], rows: impl Rows) -> Table {
        Table {
            headings: headings.to_vec(),
            rows: Arc::new(rows),
            summary: Vec::new(),
            selected: 0,
        }
    }

    /// A table with no rows, only something to say.
    pub fn remark(text: impl Into<String>) -> Table {
        Table::default().with_summary(vec![(text.into(), Tone::Dim)])
    }

    pub fn with_summary(self, summary: Vec<Toned>) -> Table {
        Table { summary, ..self }
    }

    pub fn selecting(self, selected: Option<usize>) -> Table {
        Table {
            selected: selected.unwrap_or(0),
            ..self
        }
    }
}

/// What a key does in a row.
pub trait OnKey: FnOnce(&mut Shell) + Clone + Send + Sync + 'static {}

impl<T: FnOnce(&mut Shell) + Clone + Send + Sync + 'static> OnKey for T {}

type Handler = Box<dyn Fn(&mut Shell) + Send + Sync>;

/// A row of a short list, made in advance. A `Vec` of them is [`Rows`].
pub struct MenuEntry {
    cells: Vec<Toned>,
    preview: Option<Document>,
    keys: Vec<(Action, Handler)>,
    /// Whether a menu opens on it.
    is_current: bool,
}

impl MenuEntry {
    pub fn new<S: Into<String>>(
        cells: impl IntoIterator<Item = (S, Tone)>,
        choose: impl OnKey,
    ) -> MenuEntry {
        let cells = cells.into_iter().map(|(text, tone)| (text.into(), tone));
        let entry = MenuEntry {
            cells: cells.collect(),
            preview: None,
            keys: Vec::new(),
            is_current: false,
        };
        entry.on_key(Action::Accept, choose)
    }

    /// The first cell is a name, and the others are dim.
    pub fn named(cells: &[&str], choose: impl OnKey) -> MenuEntry {
        let tones = [Tone::Text].into_iter().chain(std::iter::repeat(Tone::Dim));
        MenuEntry::new(cells.iter().copied().zip(tones), choose)
    }

    /// Handles a key of the list's own scope.
    pub fn on_key(mut self, action: Action, then: impl OnKey) -> MenuEntry {
        self.keys
            .push((action, Box::new(move |shell| then.clone()(shell))));
        self
    }

    pub fn has_key(&self, action: Action) -> bool {
        self.keys.iter().any(|(own, _)| *own == action)
    }

    pub fn with_preview(self, preview: Document) -> MenuEntry {
        MenuEntry {
            preview: Some(preview),
            ..self
        }
    }

    pub fn current_if(self, is_current: bool) -> MenuEntry {
        MenuEntry { is_current, ..self }
    }
}

impl Rows for Vec<MenuEntry> {
    fn count(&self) -> usize {
        self.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        self[index].cells.clone()
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        self.act(index, Action::Accept, shell);
    }

    fn act(&self, index: usize, action: Action, shell: &mut Shell) {
        if let Some((_, then)) = self[index].keys.iter().find(|(own, _)| *own == action) {
            then(shell);
        }
    }

    fn preview(&self, index: usize) -> Option<Document> {
        self[index].preview.clone()
    }
}
