//! One turn on screen: its tree beside the detail of the selected section. The trace's screen and
//! the workspace's each have a viewer.

mod info;
mod shown;

use std::ops::Range;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use rustc_hash::FxHashMap;

pub use info::{header_parts, turn_info};
pub use shown::{Baseline, BaselineKind, ShownTurn};

use super::action::{Action, Motion};
use super::detail::{Detail, DetailInputs, Tab};
use super::screen::{Body, Screen};
use super::shell::{Effect, Shell};
use super::timeline::Badge;
use super::tree::{SectionFilter, Tree, TreeFrame};
use super::widgets::layout::{Split, WIDE_FOR_READING, inside, split_top, to_u16};
use super::widgets::{Canvas, TextReader};
use crate::analysis::Ages;
use crate::checks::Finding;
use crate::model::{Section, SectionId, Trace, Turn, TurnId};
use crate::notes::PlacedNote;
use crate::results::Stored;
use crate::workspace::Workspace;

/// A lower screen shows one pane at a time.
const LOWEST_SHARED: u16 = 10;

/// A place to go to. What is `None` stays as it is, except that a section opens on its text.
#[derive(Debug, Clone, Default)]
pub struct Jump {
    pub turn: Option<TurnId>,
    pub section: Option<SectionId>,
    /// Bytes of the section's text to point at.
    pub range: Option<Range<usize>>,
    pub tab: Option<Tab>,
}

impl Jump {
    pub fn to(turn: TurnId, section: Option<SectionId>) -> Jump {
        Jump {
            turn: Some(turn),
            section,
            ..Jump::default()
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Pane {
    SideList,
    #[default]
    Tree,
    Detail,
}

#[derive(Default)]
pub struct Viewer {
    shown: ShownTurn,
    /// Whether `shown` has the findings and notes of its turn, as they are now.
    is_annotated: bool,
    tree: Tree,
    detail: Detail,
    focus: Pane,
    zoomed: bool,
    /// How many rows the screen's side list has, which takes its room from the tree.
    side_rows: usize,
}

impl Viewer {
    pub fn new(can_replay: bool) -> Viewer {
        Viewer {
            detail: Detail::new(can_replay),
            ..Viewer::default()
        }
    }

    pub fn show(&mut self, turn: Arc<Turn>, baseline: Option<Baseline>, ages: Ages) {
        self.tree
            .show(&turn, baseline.as_ref().map(|baseline| &*baseline.turn));
        self.shown = ShownTurn {
            turn,
            baseline,
            ages,
            ..ShownTurn::default()
        };
        self.is_annotated = false;
        self.detail.outdate();
    }

    /// Hands over the ages, so that the next turn's can be computed from them.
    pub fn take_ages(&mut self) -> Ages {
        std::mem::take(&mut self.shown.ages)
    }

    pub fn clear(&mut self) {
        self.show(Arc::default(), None, Ages::default());
    }

    pub fn turn(&self) -> &Arc<Turn> {
        &self.shown.turn
    }

    pub fn baseline(&self) -> Option<&Baseline> {
        self.shown.baseline.as_ref()
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub fn selected(&self) -> Option<&Arc<Section>> {
        self.tree.selected()
    }

    pub fn reader(&self) -> &TextReader {
        self.detail.reader()
    }

    pub fn is_zoomed(&self) -> bool {
        self.zoomed
    }

    pub fn is_in_text(&self) -> bool {
        self.focus == Pane::Detail
    }

    pub fn is_in_side_list(&self) -> bool {
        self.focus == Pane::SideList
    }

    pub fn enter_side_list(&mut self) {
        self.focus = Pane::SideList;
    }

    pub fn leave_side_list(&mut self) {
        if self.is_in_side_list() {
            self.focus = Pane::Tree;
        }
    }

    pub fn set_side_rows(&mut self, rows: usize) {
        self.side_rows = rows;
    }

    pub fn detail(&self) -> &Detail {
        &self.detail
    }

    pub fn detail_mut(&mut self) -> &mut Detail {
        &mut self.detail
    }

    pub fn is_annotated(&self) -> bool {
        self.is_annotated
    }

    pub fn results(&self) -> &[Stored] {
        &self.shown.results
    }

    pub fn outdate_annotations(&mut self) {
        self.is_annotated = false;
    }

    /// Takes the findings and notes of the turn, and what `ask` and `blame` found on it.
    pub fn annotate(
        &mut self,
        findings: Vec<Finding>,
        notes: Vec<PlacedNote>,
        results: Vec<Stored>,
    ) {
        let mut badges = FxHashMap::default();
        for section in notes
            .iter()
            .filter_map(|placed| placed.spot.as_ref()?.section.clone())
        {
            badges.insert(section, Badge::Note);
        }
        for finding in &findings {
            if let Some(section) = finding.section.clone() {
                let badge = if finding.is_error() {
                    Badge::Finding
                } else {
                    Badge::Remark
                };
                let shown = badges.entry(section).or_insert(badge);
                *shown = badge.max(*shown);
            }
        }
        for cause in results.iter().flat_map(Stored::causes) {
            if cause.from_turn.is_none() {
                badges.insert(cause.section.as_str().into(), Badge::Cause);
            }
        }
        self.tree.set_badges(badges);
        self.shown.results = results;
        self.shown.findings = findings;
        self.shown.notes = notes;
        self.is_annotated = true;
        if self.detail.tab() == Tab::Why {
            self.detail.outdate();
        }
    }

    pub fn select(&mut self, id: &SectionId) -> bool {
        self.tree.select(id)
    }

    /// The part of a jump that is within the turn.
    pub fn jump(&mut self, jump: Jump) {
        if !jump.section.is_some_and(|id| self.tree.select(&id)) {
            return;
        }
        self.detail.open(Tab::Text);
        if let Some(tab) = jump.tab {
            self.detail.open(tab);
        } else if let Some(range) = jump.range {
            self.detail.point_at(range, &self.shown.turn, &self.tree);
        }
    }

    pub fn act(&mut self, action: Action, shell: &mut Shell) {
        let in_tree = self.focus == Pane::Tree;
        match action {
            Action::Move(motion) if in_tree => self.tree.go(motion),
            Action::Move(motion) => self.detail.scroll(motion),
            Action::ScrollText(way) => self.detail.scroll(Motion::nudge(way)),
            Action::Left if in_tree => self.tree.fold_or_climb(),
            Action::Right if in_tree => self.tree.unfold_or_descend(),
            Action::Left => self.detail.cycle_tabs(-1),
            Action::Right => self.detail.cycle_tabs(1),
            Action::OpenTab(tab) => {
                self.detail.open(tab);
                if self.detail.tab() != tab {
                    shell.tell("there is nothing to replay here; that needs a recorded turn, and its templates");
                }
            }
            Action::ToggleFold if self.selected().is_some_and(|section| section.is_leaf()) => {
                shell.tell("this row has nothing to fold; Enter reads its text");
            }
            Action::ToggleFold => self.tree.toggle_fold(),
            Action::FoldAll(fold) => self.tree.set_all_open(!fold),
            Action::Accept if self.tree.is_on_folded_group() => self.tree.toggle_fold(),
            Action::Accept => self.focus = Pane::Detail,
            Action::SwitchPane if !in_tree && self.has_side_list(shell.area) => {
                self.focus = Pane::SideList
            }
            Action::SwitchPane => self.focus = if in_tree { Pane::Detail } else { Pane::Tree },
            Action::Verbatim => self.detail.toggle_verbatim(),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Sort => {
                self.tree.toggle_order();
                self.detail.outdate();
            }
            Action::NewOnly if self.tree.filter() == SectionFilter::New => {
                self.set_filter(SectionFilter::All)
            }
            Action::NewOnly => self.set_filter(SectionFilter::New),
            Action::Filter => shell.open(self.tree.filter().menu(self.turn(), |filter, shell| {
                shell.send(move |viewer: &mut Viewer, _| viewer.set_filter(filter));
            })),
            Action::Copy => shell.perform(Effect::Copy(
                self.detail.copied_text(self.turn(), self.selected()),
            )),
            _ => {}
        }
    }

    /// Esc leaves the zoom, then the detail pane, then the search, and last the filter.
    pub fn back_out(&mut self, end_search: impl FnOnce() -> bool) {
        if self.zoomed {
            self.zoomed = false;
        } else if self.focus != Pane::Tree {
            self.focus = Pane::Tree;
        } else if end_search() {
            self.detail.stop_pointing();
        } else {
            self.set_filter(SectionFilter::All);
        }
    }

    fn set_filter(&mut self, filter: SectionFilter) {
        self.tree.set_filter(filter);
        self.detail.outdate();
    }

    /// Gives the detail pane the document for the selected section.
    pub fn refresh(
        &mut self,
        trace: &Trace,
        workspace: Option<&Workspace>,
        body: Rect,
        shell: &mut Shell,
    ) {
        let pane = self.panes(body).second;
        let cells = inside(if pane.is_empty() { body } else { pane })
            .width
            .into();
        self.detail.refresh(
            &DetailInputs {
                shown: &self.shown,
                tree: &self.tree,
                trace,
                workspace,
                cells,
            },
            shell,
        );
    }

    fn has_side_list(&self, room: Rect) -> bool {
        !self.zoomed && self.side_rows > 1 && room.width >= WIDE_FOR_READING
    }

    /// The tree, then the detail.
    fn panes(&self, body: Rect) -> Split {
        if !self.zoomed && body.height >= LOWEST_SHARED {
            let mut panes = Split::for_reading(body);
            let [_, tree] = split_top(panes.first, self.side_pane(body).height);
            panes.first = tree;
            return panes;
        }
        match self.focus {
            Pane::SideList | Pane::Tree => Split::only_first(body),
            Pane::Detail => Split::only_second(body),
        }
    }
}

impl Body for Viewer {
    fn side_pane(&self, body: Rect) -> Rect {
        let column = Split::for_reading(body).first;
        if !self.has_side_list(body) || body.height < LOWEST_SHARED {
            return Rect::ZERO;
        }
        let [pane, _] = split_top(
            column,
            to_u16(self.side_rows + 2).min(column.height * 2 / 5),
        );
        pane
    }

    fn fit(&mut self, body: Rect) {
        let panes = self.panes(body);
        self.tree.fit(panes.first, !panes.stacked);
        self.detail.fit(panes.second);
    }

    fn wheel(&mut self, at: Position, motion: Motion, body: Rect) {
        if self.panes(body).second.contains(at) {
            self.detail.scroll(motion);
        } else {
            self.tree.go(motion);
        }
    }

    fn click(&mut self, at: Position, body: Rect, _: &mut Shell) {
        let panes = self.panes(body);
        if panes.second.contains(at) {
            self.focus = Pane::Detail;
            self.detail.click(at, panes.second);
        } else if self.tree.click(at, panes.first) {
            self.focus = Pane::Tree;
        }
    }

    fn draw(&self, canvas: &mut Canvas, body: Rect, screen: &dyn Screen, has_keys: bool) {
        let panes = self.panes(body);
        let frame = TreeFrame {
            pane: panes.first,
            focused: has_keys && self.focus == Pane::Tree,
            shows_position: !panes.stacked || panes.first.width >= 70,
            turn: &self.shown.turn,
            modes: screen.modes(),
            why_empty: screen.why_empty(),
        };
        self.tree.draw(canvas, &frame);
        let border = canvas.pane(has_keys && self.focus == Pane::Detail, panes.stacked);
        self.detail
            .draw(canvas, border, panes.second, &self.shown, self.selected());
    }
}
