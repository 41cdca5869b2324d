//! The wheel scrolls what is under it, and a click selects.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use crate::ui::action::{Action, Motion};
use crate::ui::layout::{Areas, EditorAreas, ListAreas};
use crate::ui::state::{Overlay, Pane};
use crate::ui::{App, draw};

const WHEEL_ROWS: isize = 3;

impl App {
    pub(super) fn mouse(&mut self, event: MouseEvent) {
        let at = Position::new(event.column, event.row);
        match event.kind {
            MouseEventKind::ScrollUp => self.wheel(at, -1),
            MouseEventKind::ScrollDown => self.wheel(at, 1),
            MouseEventKind::Down(MouseButton::Left) => self.click(at),
            _ => {}
        }
    }

    fn wheel(&mut self, at: Position, sign: isize) {
        let areas = Areas::of(self);
        let motion = Motion::Rows(sign * WHEEL_ROWS);
        match (
            self.overlays
                .last_mut()
                .map(|overlay| (areas.popup(overlay), overlay)),
            &mut self.editor,
        ) {
            (Some((popup, Overlay::List(list))), _)
                if ListAreas::of(list, popup).preview.contains(at) =>
            {
                list.preview.scroll(motion)
            }
            (Some(_), _) => self.act(Action::Move(motion)),
            (None, Some(editor)) if EditorAreas::of(editor, areas.body).preview.contains(at) => {
                editor.preview.scroll(motion)
            }
            (None, Some(editor)) => editor.field.scroll(sign * WHEEL_ROWS),
            _ if areas.detail.contains(at) => self.view_mut().reader.scroll(motion),
            _ if areas.timeline.contains(at) => {
                self.go_to_turn(self.run.current.saturating_add_signed(sign))
            }
            _ => self.view_mut().tree.go(motion),
        }
    }

    fn click(&mut self, at: Position) {
        let areas = Areas::of(self);
        match (
            self.overlays
                .last_mut()
                .map(|overlay| (areas.popup(overlay), overlay)),
            &mut self.editor,
        ) {
            (Some((popup, Overlay::List(list))), _) => {
                match row_at(ListAreas::of(list, popup).rows, at, list.cursor.top) {
                    Some(row) if row == list.cursor.index => self.act(Action::Accept),
                    Some(row) if row < list.shown.len() => {
                        (list.cursor.index, list.moved) = (row, true)
                    }
                    _ => {}
                }
            }
            (Some(_), _) => {}
            (None, Some(editor)) => editor.field.click(at),
            (None, None) => self.click_on_turn(at, &areas),
        }
    }

    fn click_on_turn(&mut self, at: Position, areas: &Areas) {
        if areas.timeline.contains(at) {
            if let Some(number) = draw::turn_at(self, areas.timeline, at.x) {
                self.go_to_turn(number);
            }
        } else if areas.detail.contains(at) {
            let tab = draw::tab_at(self, areas.detail, at.x).filter(|_| at.y == areas.detail.y);
            let view = self.view_mut();
            (view.focus, view.tab) = (Pane::Detail, tab.unwrap_or(view.tab));
        } else if let Some(row) = row_at(areas.tree_parts()[1], at, self.view().tree.cursor.top) {
            let view = self.view_mut();
            view.focus = Pane::Tree;
            if row == view.tree.cursor.index {
                view.tree.set_open(!view.tree.is_open())
            } else {
                view.tree.select_row(row)
            }
        }
    }
}

fn row_at(rows: Rect, at: Position, top: usize) -> Option<usize> {
    rows.contains(at).then(|| top + usize::from(at.y - rows.y))
}
