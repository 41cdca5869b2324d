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
    /// Called on Enter, which also closes the list.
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

impl Table {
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
        Table::new(&[], Vec::<MenuEntry>::new()).with_summary(vec![(text.into(), Tone::Dim)])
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

/// A row of a short list, made in advance. A `Vec` of them is [`Rows`].
pub struct MenuEntry {
    cells: Vec<Toned>,
    preview: Option<Document>,
    choose: Box<dyn Fn(&mut Shell) + Send + Sync>,
}

impl MenuEntry {
    pub fn new<S: Into<String>>(
        cells: impl IntoIterator<Item = (S, Tone)>,
        choose: impl Fn(&mut Shell) + Send + Sync + 'static,
    ) -> MenuEntry {
        MenuEntry {
            cells: cells
                .into_iter()
                .map(|(text, tone)| (text.into(), tone))
                .collect(),
            preview: None,
            choose: Box::new(choose),
        }
    }

    pub fn with_preview(self, preview: Document) -> MenuEntry {
        MenuEntry {
            preview: Some(preview),
            ..self
        }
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
        (self[index].choose)(shell);
    }

    fn preview(&self, index: usize) -> Option<Document> {
        self[index].preview.clone()
    }
}
