//! A page to read, which may ask for a yes.

use ratatui::layout::{Position, Rect};

use super::{Afterwards, Overlay};
use crate::ui::action::{Action, Motion};
use crate::ui::keys::KeyScope;
use crate::ui::shell::{Feature, Intent, Shell, Update};
use crate::ui::widgets::layout::{centred, inside, rows_of};
use crate::ui::widgets::{Canvas, Document, TextReader};

const WIDEST_PAGE: u16 = 100;

pub struct Page {
    title: String,
    reader: TextReader,
    /// The scope of the page's own key, that key's action, and what it does.
    own_key: Option<(KeyScope, Action, Update)>,
    is_help: bool,
}

impl Page {
    pub fn new(title: impl Into<String>, document: Document) -> Page {
        Page {
            title: title.into(),
            reader: TextReader::new(document),
            own_key: None,
            is_help: false,
        }
    }

    /// A page that the help key closes again.
    pub fn help(title: &str, document: Document) -> Page {
        Page {
            is_help: true,
            ..Page::new(title, document)
        }
    }

    /// A page on which `y` calls on the feature `F`.
    pub fn question<F: Feature>(
        title: impl Into<String>,
        document: Document,
        on_yes: impl FnOnce(&mut F, &mut Shell) + Send + 'static,
    ) -> Page {
        Page::new(title, document).on_key(KeyScope::Question, Action::Confirm, on_yes)
    }

    /// Gives the page a key of its own, which closes it and calls on the feature `F`.
    pub fn on_key<F: Feature>(
        self,
        scope: KeyScope,
        action: Action,
        then: impl FnOnce(&mut F, &mut Shell) + Send + 'static,
    ) -> Page {
        Page {
            own_key: Some((scope, action, Update::to(then))),
            ..self
        }
    }

    /// The width of a page's text.
    pub fn cells(room: Rect) -> usize {
        room.width.min(WIDEST_PAGE).saturating_sub(6).into()
    }

    pub fn is_help(&self) -> bool {
        self.is_help
    }

    fn area(&self, room: Rect) -> Rect {
        let cells = room.width.min(WIDEST_PAGE).saturating_sub(4);
        let rows = rows_of(&self.reader.document().text, cells, room.height.into());
        centred(room, WIDEST_PAGE.into(), usize::from(rows) + 2)
    }
}

impl Overlay for Page {
    fn scopes(&self) -> Vec<KeyScope> {
        match self.own_key {
            Some((scope, ..)) => vec![scope, KeyScope::Moving],
            None => vec![KeyScope::Moving],
        }
    }

    fn act(&mut self, action: Action, shell: &mut Shell) -> Afterwards {
        if let Some((.., update)) = self.own_key.take_if(|(_, own, _)| *own == action) {
            shell.ask(Intent::Update(update));
            return Afterwards::Close;
        }
        match action {
            Action::Move(motion) => self.reader.scroll(motion),
            Action::Back => return Afterwards::Close,
            _ => {}
        }
        Afterwards::Stay
    }

    fn draw(&self, canvas: &mut Canvas, room: Rect) {
        let area = self.area(room);
        canvas.clear(area);
        canvas.reader_pane(canvas.titled(area, &self.title, true), &self.reader, area);
    }

    fn fit(&mut self, room: Rect) {
        self.reader.fit(inside(self.area(room)).as_size());
    }

    fn wheel(&mut self, _: Position, motion: Motion, _: Rect) {
        self.reader.scroll(motion);
    }
}
