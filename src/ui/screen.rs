//! What the trace's screen and the workspace's have in common.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::action::Motion;
use super::keys::KeyScope;
use super::shell::{Jobs, Shell};
use super::side_list::SideList;
use super::viewer::Viewer;
use super::widgets::{Canvas, HeaderPart, Toned};
use crate::checks::Finding;
use crate::model::Trace;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ScreenKind {
    Trace,
    Workspace,
}

/// What fills the middle of a screen, around the side list.
pub trait Body {
    /// Empty if there is no room for the side list, or nothing to choose from in it.
    fn side_pane(&self, body: Rect) -> Rect;
    fn fit(&mut self, body: Rect);
    fn wheel(&mut self, at: Position, motion: Motion, body: Rect);
    fn click(&mut self, at: Position, body: Rect, shell: &mut Shell);
    /// `has_keys` is false under an overlay.
    fn draw(&self, canvas: &mut Canvas, body: Rect, screen: &dyn Screen, has_keys: bool);
}

pub trait Screen {
    /// The part of the key table that is the screen's own.
    fn scope(&self) -> KeyScope;
    fn viewer(&self) -> &Viewer;
    fn viewer_mut(&mut self) -> &mut Viewer;
    fn side_list(&self) -> Box<dyn SideList + '_>;
    fn choose_in_side_list(&mut self, index: usize, shell: &mut Shell);
    /// The turns that a search or a history covers.
    fn trace(&self) -> Trace;
    fn findings(&self) -> &Arc<Vec<Finding>>;
    /// Whether the findings are still to come.
    fn is_checking(&self) -> bool;
    /// The findings that apply to the turn in the viewer.
    fn findings_here(&self) -> Vec<Finding>;
    /// What could not be read, of the files behind the screen.
    fn problems(&self) -> Vec<String>;
    /// The worst thing that is wrong, for the banner.
    fn fault(&self) -> Option<Toned>;
    /// The first parts of the header, which name what is open.
    fn header(&self) -> Vec<HeaderPart>;
    /// Words for the tree's title, such as "following".
    fn modes(&self) -> Vec<String>;
    /// What the tree says when it has no rows.
    fn why_empty(&self) -> &'static str;
    /// Whether keys should wait a moment. Acting at once would make `]` or `e` depend on how fast
    /// one types.
    fn is_almost_ready(&self, jobs: &Jobs) -> bool;
}
