//! The pane that shows the selected section, with a file for each kind of tab.

mod diff;
mod draw;
mod history;
mod text;
mod why;

use std::ops::Range;
use std::sync::Arc;

pub use text::leaf_text;

use super::action::{Action, Motion};
use super::keys::{self, KeyScope};
use super::replay;
use super::shell::{Lane, Shell};
use super::tree::Tree;
use super::viewer::{ShownTurn, Viewer};
use super::widgets::{Document, TextReader};
use crate::model::{Section, Trace, Turn, words};
use crate::workspace::Workspace;

words!(
    /// A pane has the tabs that the key table gives a key, in that order.
    #[derive(Default)]
    Tab, "tab" {
        #[default]
        Text = "Text",
        Why = "Why",
        Diff = "Diff",
        History = "History",
        Raw = "Raw",
        Replay = "Replay",
    }
);

/// Every tab, with the key that opens it.
fn keyed_tabs() -> impl Iterator<Item = (&'static str, Tab)> {
    keys::bindings(&[KeyScope::Sections]).filter_map(|binding| match binding.action {
        Action::OpenTab(tab) => Some((*binding.keys.first()?, tab)),
        _ => None,
    })
}

/// What the tabs are made from.
pub struct DetailInputs<'a> {
    pub shown: &'a ShownTurn,
    pub tree: &'a Tree,
    pub trace: &'a Trace,
    pub workspace: Option<&'a Workspace>,
    /// The width that text in two columns is laid out for.
    pub cells: usize,
}

#[derive(Default)]
pub struct Detail {
    tabs: Vec<Tab>,
    tab: Tab,
    reader: TextReader,
    /// Whether the user has asked for all text as it was sent.
    wants_verbatim: bool,
    /// Whether the reader shows tool calls and results laid out, rather than as they were sent.
    is_laid_out: bool,
    /// The section and tab that the reader shows or is waiting for. `None` forces a rebuild.
    made_for: Option<(Arc<Section>, Tab)>,
    /// The width that the Replay tab was made for.
    cells: usize,
    /// The reader as it was before a job began, so that the same text can keep its place.
    set_aside: Option<TextReader>,
}

impl Detail {
    pub fn new(can_replay: bool) -> Detail {
        let tabs = keyed_tabs().map(|(_, tab)| tab);
        Detail {
            tabs: tabs
                .filter(|tab| can_replay || *tab != Tab::Replay)
                .collect(),
            ..Detail::default()
        }
    }

    pub fn tab(&self) -> Tab {
        self.tab
    }

    pub fn reader(&self) -> &TextReader {
        &self.reader
    }

    /// Does nothing if the pane has no such tab.
    pub fn open(&mut self, tab: Tab) {
        if self.tabs.contains(&tab) {
            self.tab = tab;
        }
    }

    pub fn cycle_tabs(&mut self, step: isize) {
        let place = self
            .tabs
            .iter()
            .position(|tab| *tab == self.tab)
            .unwrap_or(0);
        let index = (place as isize + step).rem_euclid(self.tabs.len() as isize);
        self.tab = self.tabs[index as usize];
    }

    pub fn wants_verbatim(&self) -> bool {
        self.wants_verbatim
    }

    pub fn toggle_verbatim(&mut self) {
        self.wants_verbatim = !self.wants_verbatim;
        self.tab = Tab::Text;
        self.outdate();
    }

    pub fn scroll(&mut self, motion: Motion) {
        self.reader.scroll(motion);
    }

    /// Makes the next refresh rebuild the document.
    pub fn outdate(&mut self) {
        self.made_for = None;
    }

    /// Shows the selected section's text, with these bytes marked and in view.
    pub fn point_at(&mut self, range: Range<usize>, turn: &Turn, tree: &Tree) {
        if let Some(section) = tree.selected() {
            self.made_for = Some((section.clone(), Tab::Text));
            self.is_laid_out = false;
            self.show(text::text(turn, section, tree));
            self.reader.point_at(range);
        }
    }

    pub fn stop_pointing(&mut self) {
        self.reader.stop_pointing();
    }

    pub fn copied_text(&self, turn: &Turn, selected: Option<&Arc<Section>>) -> String {
        match selected {
            Some(section) if self.tab == Tab::Text => text::copied_text(turn, section),
            _ => self.reader.document().text.to_string(),
        }
    }

    pub fn refresh(&mut self, inputs: &DetailInputs, shell: &mut Shell) {
        let Some(section) = inputs.tree.selected().cloned() else {
            self.outdate();
            return self.show(Document::default());
        };
        let is_resized = self.tab == Tab::Replay && self.cells != inputs.cells;
        if self.is_made_for(&section, self.tab) && !is_resized {
            return;
        }
        self.made_for = Some((section.clone(), self.tab));
        self.cells = inputs.cells;
        shell.jobs.cancel(Lane::Detail);
        let turn = inputs.shown.turn.clone();
        self.is_laid_out = false;
        match self.tab {
            Tab::Text => self.show_text(&turn, &section, inputs.tree),
            Tab::Why => self.show(why::why(inputs.shown, &section, inputs.workspace)),
            Tab::Diff => {
                let baseline = inputs.shown.baseline.clone();
                self.make_later(section, shell, move |section| {
                    diff::diff(&turn, baseline.as_ref(), section)
                });
            }
            Tab::History => {
                let trace = inputs.trace.clone();
                self.make_later(section, shell, move |section| {
                    history::history(&trace, &turn, section)
                });
            }
            Tab::Raw => self.make_later(section, shell, move |section| text::raw(&turn, section)),
            Tab::Replay => {
                let workspace = inputs.workspace.cloned();
                let models = shell.setup.models.clone();
                let cells = inputs.cells;
                self.make_later(section, shell, move |section| {
                    replay::tab(workspace.as_ref(), &models, &turn, section, cells)
                });
            }
        }
    }

    fn show_text(&mut self, turn: &Turn, section: &Arc<Section>, tree: &Tree) {
        // A marked range refers to the text as it was sent, so that text must not be laid out.
        let is_pointed_at =
            self.reader.pointed().is_some() && self.reader.document().text == section.text;
        if !self.wants_verbatim
            && !is_pointed_at
            && let Some(document) = text::laid_out_text(turn, section, tree)
        {
            self.is_laid_out = true;
            self.show(document);
        } else {
            self.show(text::text(turn, section, tree));
        }
    }

    fn is_made_for(&self, section: &Arc<Section>, tab: Tab) -> bool {
        self.made_for
            .as_ref()
            .is_some_and(|(made, made_tab)| Arc::ptr_eq(made, section) && *made_tab == tab)
    }

    fn show(&mut self, document: Document) {
        if let Some(reader) = self.set_aside.take() {
            self.reader = reader;
        }
        self.reader.show(document);
    }

    /// The pane is blank until the document is made, so that it never shows another section's.
    fn make_later(
        &mut self,
        section: Arc<Section>,
        shell: &mut Shell,
        make: impl FnOnce(&Arc<Section>) -> Document + Send + 'static,
    ) {
        if self.set_aside.is_none() {
            self.set_aside = Some(std::mem::take(&mut self.reader));
        }
        let tab = self.tab;
        shell.jobs.run(
            Lane::Detail,
            move |_| (make(&section), section),
            move |viewer: &mut Viewer, (document, section), _| {
                let detail = viewer.detail_mut();
                if detail.is_made_for(&section, tab) {
                    detail.show(document);
                }
            },
        );
    }
}
