//! What can lie over the screen: a list to choose from, a page to read, a line to type.

use super::{Asks, Choice, Cursor, Document, Field, Reader};
use crate::text::{clip, width};
use crate::ui::theme::Tone;

const WIDEST_CELL: usize = 160;

pub enum Overlay {
    List(Box<List>),
    Page(Box<Page>),
    Prompt(Box<Prompt>),
}

pub struct Page {
    pub title: String,
    pub reader: Reader,
    /// Makes the page a question, which `y` answers.
    pub on_yes: Option<Choice>,
}

pub struct Prompt {
    pub title: String,
    pub field: Field,
    pub asks: Asks,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ListKind {
    #[default]
    Plain,
    Traces,
    Turns,
    Search,
    Findings,
    Costs,
    Replay,
    Notes,
    Templates,
    Scenarios,
}

#[derive(Default)]
pub struct Item {
    pub cells: Vec<(String, Tone)>,
    pub choice: Choice,
    pub preview: Option<Document>,
}

/// A list's rows. Made on any thread.
#[derive(Default)]
pub struct Table {
    /// A heading that starts with `>` aligns its column to the right.
    pub headings: Vec<&'static str>,
    pub items: Vec<Item>,
    /// Lines above the rows.
    pub summary: Vec<(String, Tone)>,
    pub selected: usize,
}

#[derive(Default)]
pub struct List {
    pub kind: ListKind,
    pub title: String,
    pub table: Table,
    /// The indexes of the items that the typed text lets through.
    pub shown: Vec<usize>,
    /// The cells that each column would like.
    pub widths: Vec<usize>,
    pub cursor: Cursor,
    pub field: Option<Field>,
    pub preview: Reader,
    pub has_previews: bool,
    /// Whether the user has moved the selection.
    pub moved: bool,
}

impl Overlay {
    pub fn page(title: impl Into<String>, document: Document) -> Overlay {
        Overlay::Page(Box::new(Page {
            title: title.into(),
            reader: Reader::new(document),
            on_yes: None,
        }))
    }

    pub fn question(title: impl Into<String>, document: Document, on_yes: Choice) -> Overlay {
        Overlay::Page(Box::new(Page {
            title: title.into(),
            reader: Reader::new(document),
            on_yes: Some(on_yes),
        }))
    }

    pub fn prompt(title: impl Into<String>, text: &str, asks: Asks) -> Overlay {
        Overlay::Prompt(Box::new(Prompt {
            title: title.into(),
            field: Field::line(text),
            asks,
        }))
    }

    pub fn list(kind: ListKind, title: impl Into<String>, table: Table) -> Overlay {
        let field = (kind == ListKind::Search).then(|| Field::line(""));
        let mut list = List {
            kind,
            title: title.into(),
            field,
            ..List::default()
        };
        list.fill(table);
        Overlay::List(Box::new(list))
    }
}

impl Item {
    pub fn new<S: Into<String>>(
        cells: impl IntoIterator<Item = (S, Tone)>,
        choice: Choice,
    ) -> Item {
        Item {
            cells: cells
                .into_iter()
                .map(|(text, tone)| (text.into(), tone))
                .collect(),
            choice,
            preview: None,
        }
    }

    pub fn with_preview(self, preview: Document) -> Item {
        Item {
            preview: Some(preview),
            ..self
        }
    }
}

impl Table {
    /// A list with no rows, only something to say.
    pub fn remark(text: impl Into<String>) -> Table {
        Table {
            summary: vec![(text.into(), Tone::Dim)],
            ..Table::default()
        }
    }
}

impl List {
    pub fn fill(&mut self, table: Table) {
        let widest = |column: usize| {
            let cells = table.items.iter().filter_map(|item| item.cells.get(column));
            cells
                .map(|(text, _)| width(&clip(text, WIDEST_CELL)))
                .max()
                .unwrap_or(0)
        };
        let with_heading = |(column, heading): (usize, &&str)| match widest(column) {
            0 => 0,
            cells => cells.max(heading.trim_start_matches('>').len()),
        };
        self.widths = table
            .headings
            .iter()
            .enumerate()
            .map(with_heading)
            .collect();
        self.has_previews = table.items.iter().any(|item| item.preview.is_some());
        if !self.moved {
            self.cursor.index = table.selected;
        }
        self.table = table;
        self.narrow();
    }

    /// In a search, the typed text made the rows, so it does not narrow them.
    pub fn narrow(&mut self) {
        let typed = self
            .field
            .as_ref()
            .filter(|_| self.kind != ListKind::Search)
            .map(|field| field.text().to_lowercase());
        let fits = |item: &Item| {
            typed.as_ref().is_none_or(|typed| {
                item.cells
                    .iter()
                    .any(|(cell, _)| cell.to_lowercase().contains(typed))
            })
        };
        self.shown = (0..self.table.items.len())
            .filter(|index| fits(&self.table.items[*index]))
            .collect();
        self.cursor.index = self.cursor.index.min(self.shown.len().saturating_sub(1));
    }

    pub fn selected(&self) -> Option<&Item> {
        self.table.items.get(*self.shown.get(self.cursor.index)?)
    }
}
