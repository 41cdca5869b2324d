//! Before each frame: start the work that the state calls for, and fit what scrolls to the screen.

use std::sync::Arc;

use ratatui::layout::{Rect, Size};

use crate::replay::Replayer;
use crate::ui::jobs::Lane;
use crate::ui::layout::{Areas, EditorAreas, ListAreas, inside};
use crate::ui::state::{Document, Overlay, Reader, Screen, Tab};
use crate::ui::{App, documents, highlight};

impl App {
    pub(in crate::ui) fn prepare(&mut self, size: Size) {
        // Text in two columns is laid out for one width.
        if size.width != self.area.width {
            self.trace_view.detail_of = None;
            self.editor
                .iter_mut()
                .for_each(|editor| editor.stale = true);
        }
        self.area = Rect::new(0, 0, size.width, size.height);
        self.keep_up();
        self.analyse();
        self.assemble();
        self.refresh_search();
        self.refresh_preview();
        self.refresh_detail();
        self.fit();
        self.colour();
    }

    /// Gives the detail pane the document for the selected section and tab.
    pub(super) fn refresh_detail(&mut self) {
        let view = self.view_mut();
        let Some(section) = view.tree.selected().cloned() else {
            return view.reader.show(Document::default());
        };
        let (turn, base, tab) = (view.turn.clone(), view.base.clone(), view.tab);
        match view.detail_of.replace((section.clone(), tab)) {
            Some((shown, shown_tab)) if Arc::ptr_eq(&shown, &section) && shown_tab == tab => return,
            Some(_) => {}
            None => self.refresh_flags(),
        }
        let work: Box<dyn FnOnce() -> Document + Send> = match (tab, section.clone()) {
            (Tab::Text, section) => {
                let text = documents::text(&turn, &section, &self.view().tree);
                return self.view_mut().reader.show(text);
            }
            (Tab::Why, section) => {
                let why = documents::why(self, &section);
                return self.view_mut().reader.show(why);
            }
            (Tab::Diff, section) => {
                Box::new(move || documents::diff(&turn, base.as_ref(), &section))
            }
            (Tab::Raw, section) => Box::new(move || documents::raw(&turn, &section)),
            (Tab::History, section) => {
                let trace = self.shown_trace();
                Box::new(move || documents::history(&trace, &turn, &section))
            }
            (Tab::Replay, section) => {
                let (Some(workspace), models, cells) = (
                    self.workspace(),
                    self.setup.models.clone(),
                    self.detail_width(),
                ) else {
                    return;
                };
                Box::new(move || {
                    documents::replay(
                        &Replayer::new(&workspace, &models).turn(&turn),
                        &section,
                        cells,
                    )
                })
            }
        };
        let (screen, before) = (self.screen, std::mem::take(&mut self.view_mut().reader));
        self.jobs.run(Lane::Detail, work, move |app, document| {
            let view = if screen == Screen::Trace {
                &mut app.trace_view
            } else {
                &mut app.workspace_view
            };
            if view.detail_of.as_ref().is_some_and(|(wanted, wanted_tab)| {
                Arc::ptr_eq(wanted, &section) && *wanted_tab == tab
            }) {
                view.reader = before;
                view.reader.show(document);
            }
        });
    }

    fn fit(&mut self) {
        let areas = Areas::of(self);
        let view = self.view_mut();
        view.tree
            .cursor
            .fit(view.tree.rows.len(), areas.tree_parts()[1].height.into());
        view.reader.fit(areas.detail_parts()[1].as_size());
        if let Some(editor) = &mut self.editor {
            editor
                .preview
                .fit(inside(EditorAreas::of(editor, areas.body).preview).as_size());
        }
        match self
            .overlays
            .last_mut()
            .map(|overlay| (areas.popup(overlay), overlay))
        {
            Some((popup, Overlay::Page(page))) => page.reader.fit(inside(popup).as_size()),
            Some((popup, Overlay::List(list))) => {
                let areas = ListAreas::of(list, popup);
                list.cursor.fit(list.shown.len(), areas.rows.height.into());
                list.preview.show(
                    list.selected()
                        .and_then(|item| item.preview.clone())
                        .unwrap_or_default(),
                );
                list.preview.fit(inside(areas.preview).as_size());
            }
            _ => {}
        }
    }

    /// Asks for syntax colours where the screen has none yet.
    fn colour(&mut self) {
        let reader: &Reader = self
            .editor
            .as_ref()
            .map_or(&self.view().reader, |editor| &editor.preview);
        let (text, on_screen) = (reader.document.text.clone(), reader.on_screen());
        let covered = &self.colours.covered;
        let has_them = self.colours.text == text.fingerprint()
            && covered.start <= on_screen.start
            && on_screen.end <= covered.end;
        let Some(syntax) = reader
            .document
            .syntax
            .filter(|_| !has_them && !self.jobs.is_busy(Lane::Highlight))
        else {
            return;
        };
        let work = move || {
            let covered = highlight::neighbourhood(&text, &on_screen);
            highlight::Colours {
                text: text.fingerprint(),
                spans: highlight::colour(&text, syntax, covered.clone()),
                covered,
            }
        };
        self.jobs
            .run(Lane::Highlight, work, |app, colours| app.colours = colours);
    }
}
