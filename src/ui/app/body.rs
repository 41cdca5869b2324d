//! The middle of the screen: the side list, and the view that it leads to.

use ratatui::layout::{Position, Rect};

use super::App;
use crate::ui::action::{Action, Motion};
use crate::ui::side_list::{self, SideList, row_after, row_at};
use crate::ui::trace::View;
use crate::ui::widgets::Canvas;

impl App {
    /// Always `Sections` in a workspace, which has no other view.
    pub(super) fn view(&self) -> View {
        self.screens
            .shown_trace()
            .map_or(View::Sections, |trace| trace.view())
    }

    pub(super) fn fit_body(&mut self, body: Rect) {
        let rows = self.screens.shown().side_list().count();
        self.screens.viewer_mut().set_side_rows(rows);
        if self.screens.body().side_pane(body).is_empty() {
            self.screens.viewer_mut().leave_side_list();
        }
        self.screens.body_mut().fit(body);
    }

    pub(super) fn draw_body(&self, canvas: &mut Canvas, body: Rect) {
        let screen = self.screens.shown();
        let has_keys = self.overlays.is_empty();
        let in_list = has_keys && screen.viewer().is_in_side_list();
        let side = self.screens.body().side_pane(body);
        side_list::draw(&*screen.side_list(), canvas, side, in_list);
        self.screens.body().draw(canvas, body, screen, has_keys);
    }

    /// False if the side list does not have the keys, or the action is not for it.
    pub(super) fn act_in_side_list(&mut self, action: Action) -> bool {
        if !self.screens.viewer().is_in_side_list() {
            return false;
        }
        let side = self.screens.body().side_pane(self.regions().body);
        match action {
            Action::Move(motion) => self.choose_in_side_list(|list| row_after(list, motion, side)),
            Action::Accept | Action::Right | Action::SwitchPane | Action::Back => {
                self.screens.viewer_mut().leave_side_list()
            }
            Action::Left | Action::ToggleFold => self
                .shell
                .tell("the list unfolds as you move; Enter goes to what is selected"),
            _ => return false,
        }
        true
    }

    pub(super) fn wheel_in_body(&mut self, at: Position, motion: Motion, body: Rect) {
        let side = self.screens.body().side_pane(body);
        if side.contains(at) {
            let one_row = Motion::Rows(motion.rows(1).signum());
            self.choose_in_side_list(|list| row_after(list, one_row, side));
        } else {
            self.screens.body_mut().wheel(at, motion, body);
        }
    }

    pub(super) fn click_in_body(&mut self, at: Position, body: Rect) {
        let side = self.screens.body().side_pane(body);
        if side.contains(at) {
            self.screens.viewer_mut().enter_side_list();
            self.choose_in_side_list(|list| row_at(list, at, side));
        } else {
            self.screens.body_mut().click(at, body, &mut self.shell);
        }
    }

    fn choose_in_side_list(&mut self, find: impl FnOnce(&dyn SideList) -> Option<usize>) {
        let screen = self.screens.shown_mut();
        let found = find(&*screen.side_list());
        if let Some(index) = found {
            screen.choose_in_side_list(index, &mut self.shell);
        }
    }
}
