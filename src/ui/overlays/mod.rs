//! What lies over the screen: a list to choose from, a page to read, a line to type. Overlays form
//! a stack, whose top gets the keys.

mod list;
mod list_view;
mod narrowing;
mod page;
mod prompt;
mod table;

use std::any::Any;

use ratatui::layout::{Position, Rect};

pub use list::{List, ListId, QueryEvent};
pub use page::Page;
pub use prompt::LinePrompt;
pub use table::{Heading, MenuEntry, OnKey, Rows, Table};

use super::action::{Action, Motion};
use super::keys::KeyScope;
use super::shell::Shell;
use super::widgets::{Canvas, TextField};
use crate::Result;

/// What becomes of an overlay after an action.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Afterwards {
    Stay,
    Close,
}

/// `room` is the part of the screen that an overlay may cover.
pub trait Overlay: Any {
    /// The parts of the key table that apply, the most specific first.
    fn scopes(&self) -> Vec<KeyScope>;
    fn act(&mut self, action: Action, shell: &mut Shell) -> Afterwards;
    fn draw(&self, canvas: &mut Canvas, room: Rect);

    /// Whether it stays in view under what opens over it, and comes back after the editor.
    fn is_lasting(&self) -> bool {
        false
    }

    /// Fits what scrolls to the room, before each frame.
    fn fit(&mut self, _room: Rect) {}

    /// Where keys that are not bound, and pastes, go.
    fn field(&mut self) -> Option<&mut TextField> {
        None
    }

    /// The text of the field has changed.
    fn retyped(&mut self, _shell: &mut Shell) {}

    fn wheel(&mut self, _at: Position, _motion: Motion, _room: Rect) {}

    /// Returns the action that the click stands for, if any.
    fn click(&mut self, _at: Position, _room: Rect) -> Option<Action> {
        None
    }

    /// Stores whatever would be lost if the program ended now.
    fn keep_typing(&mut self, _shell: &mut Shell) -> Result<()> {
        Ok(())
    }
}

#[derive(Default)]
pub struct Overlays {
    stack: Vec<Box<dyn Overlay>>,
    /// The lasting ones, while the editor is open.
    aside: Vec<Box<dyn Overlay>>,
}

impl Overlays {
    pub fn is_empty(&self) -> bool {
        self.stack.is_empty()
    }

    pub fn push(&mut self, overlay: Box<dyn Overlay>) {
        self.stack.push(overlay);
    }

    pub fn close_top(&mut self) {
        self.stack.pop();
    }

    pub fn top(&self) -> Option<&dyn Overlay> {
        self.stack.last().map(Box::as_ref)
    }

    pub fn top_mut(&mut self) -> Option<&mut dyn Overlay> {
        self.stack.last_mut().map(Box::as_mut)
    }

    /// What is drawn, from the bottom up.
    pub fn shown(&self) -> &[Box<dyn Overlay>] {
        &self.stack[self.lowest_shown()..]
    }

    pub fn shown_mut(&mut self) -> &mut [Box<dyn Overlay>] {
        let lowest = self.lowest_shown();
        &mut self.stack[lowest..]
    }

    fn lowest_shown(&self) -> usize {
        let below = &self.stack[..self.stack.len().saturating_sub(1)];
        let hidden = below.iter().rposition(|overlay| !overlay.is_lasting());
        hidden.map_or(0, |index| index + 1)
    }

    pub fn set_aside(&mut self) {
        let lasting = self.stack.extract_if(.., |overlay| overlay.is_lasting());
        self.aside.extend(lasting);
    }

    pub fn bring_back(&mut self) {
        self.stack.splice(..0, self.aside.drain(..));
    }

    /// The open overlay that is a `T`.
    pub fn find<T: Overlay>(&mut self) -> Option<&mut T> {
        let mut all = self.stack.iter_mut();
        all.find_map(|overlay| (&mut **overlay as &mut dyn Any).downcast_mut())
    }

    /// The top overlay, if it is a `T`.
    pub fn top_as<T: Overlay>(&self) -> Option<&T> {
        let top: &dyn Any = self.top()?;
        top.downcast_ref()
    }

    pub fn act(&mut self, action: Action, shell: &mut Shell) {
        if let Some(top) = self.top_mut()
            && top.act(action, shell) == Afterwards::Close
        {
            self.close_top();
        }
    }

    pub fn keep_typing(&mut self, shell: &mut Shell) -> Result<()> {
        self.stack
            .iter_mut()
            .try_for_each(|overlay| overlay.keep_typing(shell))
    }

    /// Closes every overlay that is a `T`.
    pub fn close<T: Overlay>(&mut self) {
        self.stack
            .retain(|overlay| !(&**overlay as &dyn Any).is::<T>());
    }

    /// The topmost list with this id.
    pub fn list(&mut self, id: ListId) -> Option<&mut List> {
        let all = self.stack.iter_mut().rev();
        all.filter_map(|overlay| as_list(overlay.as_mut()))
            .find(|list| list.id == id)
    }

    pub fn close_list(&mut self, id: ListId) {
        self.stack
            .retain_mut(|overlay| as_list(overlay.as_mut()).is_none_or(|list| list.id != id));
    }

    /// Gives a list new rows. They are made only if it is open.
    pub fn fill(&mut self, id: ListId, table: impl FnOnce() -> Table, shell: &mut Shell) {
        self.change_list(id, shell, |list, shell| list.fill(table(), shell));
    }

    /// Narrows a list to the rows with these indexes.
    pub fn show_only(&mut self, id: ListId, rows: Vec<usize>, shell: &mut Shell) {
        self.change_list(id, shell, |list, _| list.show_only(Some(rows)));
    }

    fn change_list(
        &mut self,
        id: ListId,
        shell: &mut Shell,
        change: impl FnOnce(&mut List, &mut Shell),
    ) {
        let Some(list) = self.list(id) else {
            return;
        };
        change(list, shell);
        if let Some(list) = self.top_mut().and_then(as_list)
            && list.take_early_enter()
        {
            self.act(Action::Accept, shell);
        }
    }
}

fn as_list(overlay: &mut dyn Overlay) -> Option<&mut List> {
    (overlay as &mut dyn Any).downcast_mut()
}
