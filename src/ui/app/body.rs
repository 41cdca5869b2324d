//! The middle of the screen: the side list, and the view that it leads to.

use ratatui::layout::{Position, Rect};

use super::App;
use crate::ui::action::{Action, Motion};
use crate::ui::side_list;
use crate::ui::trace::View;
use crate::ui::widgets::Canvas;

impl App {
    /// Always `Sections` in a workspace, which has no other view.
    pub(super) fn view(&self) -> View {
        self.screens
            .shown_trace()
            .map_or(View::Sections, |trace| trace.view())
    }

    pub(super) fn side_pane(&self, body: Rect) -> Rect {
        match self.screens.shown_trace() {
            Some(trace) => trace.side_pane(body),
            None => self.screens.shown().viewer().side_pane(body),
        }
    }

    pub(super) fn fit_body(&mut self, body: Rect) {
        let rows = self.screens.shown().count();
        self.screens.shown_mut().viewer_mut().set_side_rows(rows);
        if self.side_pane(body).is_empty() {
            self.screens.shown_mut().viewer_mut().leave_side_list();
        }
        if self.screens.is_on_trace() {
            self.screens.trace.fit_view(body);
        } else {
            self.screens.shown_mut().viewer_mut().fit(body);
        }
    }

    pub(super) fn draw_body(&self, canvas: &mut Canvas, body: Rect) {
        let screen = self.screens.shown();
        let has_keys = self.overlays.is_empty();
        let in_list = screen.viewer().is_in_side_list();
        side_list::draw(screen, canvas, self.side_pane(body), has_keys && in_list);
        match self.screens.shown_trace() {
            Some(trace) => trace.draw_view(canvas, body, has_keys),
            None => screen.viewer().draw(canvas, body, screen, has_keys),
        }
    }

    /// False if the side list does not have the keys, or the action is not for it.
    pub(super) fn act_in_side_list(&mut self, action: Action) -> bool {
        let pane = self.side_pane(self.regions().body);
        let screen = self.screens.shown_mut();
        if !screen.viewer().is_in_side_list() {
            return false;
        }
        match action {
            Action::Move(motion) => side_list::go(screen, motion, pane, &mut self.shell),
            Action::Accept | Action::Right | Action::SwitchPane | Action::Back => {
                screen.viewer_mut().leave_side_list()
            }
            Action::Left | Action::ToggleFold => self
                .shell
                .tell("the list unfolds as you move; Enter goes to what is selected"),
            _ => return false,
        }
        true
    }

    pub(super) fn wheel_in_body(&mut self, at: Position, motion: Motion, body: Rect) {
        let side = self.side_pane(body);
        if side.contains(at) {
            let one_row = Motion::Rows(motion.rows(1).signum());
            side_list::go(self.screens.shown_mut(), one_row, side, &mut self.shell);
        } else if self.screens.is_on_trace() {
            self.screens.trace.wheel(at, motion, body);
        } else {
            self.screens
                .shown_mut()
                .viewer_mut()
                .wheel(at, motion, body);
        }
    }

    pub(super) fn click_in_body(&mut self, at: Position, body: Rect) {
        let side = self.side_pane(body);
        if side.contains(at) {
            self.screens.shown_mut().viewer_mut().enter_side_list();
            side_list::click(self.screens.shown_mut(), at, side, &mut self.shell);
        } else if self.screens.is_on_trace() {
            self.screens.trace.click(at, body, &mut self.shell);
        } else {
            self.screens.shown_mut().viewer_mut().click(at, body);
        }
    }
}
