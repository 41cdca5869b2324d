//! The tree of one turn's sections, as a flat list of rows. Folds and the selection are kept by id,
//! so they carry over from turn to turn.

mod draw;
mod facts;
mod filter;
mod outline;
mod words;

use std::cell::OnceCell;
use std::sync::Arc;

use ratatui::layout::{Position, Rect};
use rustc_hash::FxHashMap;

pub use draw::TreeFrame;
pub use filter::SectionFilter;
use outline::{TreeOutline, is_overhead};
pub use outline::{is_earlier_messages, is_settings, plain_name};

use super::action::Motion;
use super::timeline::Badge;
use super::widgets::Cursor;
use super::widgets::layout::{split_top, within_border};
use crate::analysis::Change;
use crate::model::{Area, Section, SectionId, SectionKind, Status, Turn, walk};
use crate::text::width;
use crate::workspace::static_prefix_end;

const LOWEST_WITH_HEADINGS: u16 = 12;

struct TreeRow {
    section: Arc<Section>,
    parent: Option<usize>,
    depth: usize,
    open: bool,
    /// For a group, `Changed` stands for any mix of changes inside it.
    change: Option<Change>,
    /// What follows the name of a folded group.
    count: String,
    /// For one of several results in a message, the call that it answers.
    answers: Option<Arc<Section>>,
    /// Found when the row is first drawn, since a folded group may hold a long history.
    badge: OnceCell<Option<Badge>>,
}

#[derive(Default)]
pub struct Tree {
    outline: TreeOutline,
    /// The outline's roots, arranged for the order and the filter.
    roots: Vec<Arc<Section>>,
    rows: Vec<TreeRow>,
    cursor: Cursor,
    by_cost: bool,
    filter: SectionFilter,
    /// The sections that have a finding or a note.
    badges: FxHashMap<SectionId, Badge>,
    /// The cells that the widest row's name takes, with its indent and arrow.
    longest_name: usize,
    /// Whether every row takes the lines that its facts need. Otherwise only the selected one does.
    unfolds_all: bool,
    /// The last leaf of the long-lived prefix.
    static_end: Option<SectionId>,
    /// Groups that the user opened or closed.
    open: FxHashMap<SectionId, bool>,
    all_open: Option<bool>,
    /// The section to select. It is remembered through turns that lack it.
    wanted: Option<SectionId>,
}

impl Tree {
    /// Shows `turn`, with its changes since `before` marked.
    pub fn show(&mut self, turn: &Turn, before: Option<&Turn>) {
        self.outline = TreeOutline::of(turn, before);
        self.static_end = static_prefix_end(turn).map(|leaf| leaf.id.clone());
        self.arrange();
    }

    pub fn set_badges(&mut self, badges: FxHashMap<SectionId, Badge>) {
        self.badges = badges;
        for row in &mut self.rows {
            row.badge.take();
        }
    }

    pub fn selected(&self) -> Option<&Arc<Section>> {
        self.selected_row().map(|row| &row.section)
    }

    fn selected_row(&self) -> Option<&TreeRow> {
        self.rows.get(self.cursor.index)
    }

    /// Every leaf, also those that are folded or filtered away.
    pub fn all_leaves(&self) -> impl Iterator<Item = &Arc<Section>> {
        walk(&self.roots).filter(|section| section.is_leaf())
    }

    pub fn is_added(&self, leaf: &Section) -> bool {
        self.outline.changes.get(&leaf.id) == Some(&Change::Added)
    }

    pub fn filter(&self) -> SectionFilter {
        self.filter
    }

    pub fn set_filter(&mut self, filter: SectionFilter) {
        self.filter = filter;
        self.arrange();
    }

    pub fn toggle_order(&mut self) {
        self.by_cost = !self.by_cost;
        self.arrange();
    }

    pub fn go(&mut self, motion: Motion) {
        self.cursor.go(motion, self.rows.len());
        self.select_row(self.cursor.index);
    }

    fn select_row(&mut self, index: usize) {
        if let Some(row) = self.rows.get(index) {
            self.cursor.index = index;
            self.wanted = Some(row.section.id.clone());
        }
    }

    /// Selects a section, even one that is folded or filtered away. False if the turn lacks it.
    pub fn select(&mut self, id: &SectionId) -> bool {
        let path = path_to(&self.roots, id);
        let Some((section, groups)) = path.split_first() else {
            return false;
        };
        if !self.passes(section) {
            self.filter = SectionFilter::All;
        }
        for group in groups.iter().filter(|group| !is_earlier_messages(group)) {
            self.open.insert(group.id.clone(), true);
        }
        self.wanted = Some(id.clone());
        self.lay_out();
        true
    }

    pub fn is_on_folded_group(&self) -> bool {
        self.selected_row()
            .is_some_and(|row| !row.open && !row.section.is_leaf())
    }

    pub fn toggle_fold(&mut self) {
        let Some(row) = self.rows.get(self.cursor.index) else {
            return;
        };
        if !row.section.is_leaf() {
            self.open.insert(row.section.id.clone(), !row.open);
            self.wanted = Some(row.section.id.clone());
            self.lay_out();
        }
    }

    pub fn set_all_open(&mut self, open: bool) {
        if !open {
            while let Some(parent) = self.selected_row().and_then(|row| row.parent) {
                self.select_row(parent);
            }
        }
        self.open.clear();
        self.all_open = Some(open);
        self.lay_out();
    }

    pub fn fold_or_climb(&mut self) {
        let Some(row) = self.selected_row() else {
            return;
        };
        if row.open {
            self.toggle_fold();
        } else if let Some(parent) = row.parent {
            self.select_row(parent);
        }
    }

    pub fn unfold_or_descend(&mut self) {
        if self.selected_row().is_some_and(|row| row.open) {
            self.go(Motion::Rows(1));
        } else {
            self.toggle_fold();
        }
    }

    /// A click selects a row, and one on the selected row folds or unfolds it. False if it missed
    /// the rows.
    pub fn click(&mut self, at: Position, pane: Rect) -> bool {
        let [_, rows] = heading_and_rows(pane);
        if !rows.contains(at) {
            return false;
        }
        let columns = self.columns(rows);
        let mut bottom = usize::from(rows.y);
        let is_hit = |index: &usize| {
            bottom += self.lines_of(*index, &columns);
            bottom > at.y.into()
        };
        let count = self.rows.len();
        let index = (self.cursor.top()..count).find(is_hit).unwrap_or(count);
        if index == self.cursor.index {
            self.toggle_fold();
        } else {
            self.select_row(index);
        }
        true
    }

    /// A tree that has its pane's whole height is the narrower for it, so there all rows unfold.
    pub fn fit(&mut self, pane: Rect, is_tall: bool) {
        let [_, rows] = heading_and_rows(pane);
        self.unfolds_all = is_tall;
        let columns = self.columns(rows);
        let mut cursor = self.cursor;
        let lines_of = |index| self.lines_of(index, &columns);
        cursor.fit_lines(self.rows.len(), rows.height.into(), lines_of);
        self.cursor = cursor;
    }

    fn parent_of(&self, row: &TreeRow) -> Option<&Section> {
        Some(&self.rows[row.parent?].section)
    }

    fn arrange(&mut self) {
        self.roots = if self.by_cost || self.filter != SectionFilter::All {
            self.outline.roots.clone()
        } else {
            self.outline.with_older_messages_folded()
        };
        self.lay_out();
    }

    fn lay_out(&mut self) {
        let path = match &self.wanted {
            Some(id) => path_to(&self.roots, id),
            None => Vec::new(),
        };
        let mut rows = Vec::new();
        self.add_rows(&self.roots, None, &path, &mut rows);
        let found = rows
            .iter()
            .position(|row| Some(&row.section.id) == self.wanted.as_ref());
        self.cursor.index = found
            .unwrap_or(self.cursor.index)
            .min(rows.len().saturating_sub(1));
        self.rows = rows;
        let cells = self.rows.iter().map(|row| self.name_cells(row));
        self.longest_name = cells.max().unwrap_or(0);
    }

    /// With its indent and its arrow.
    fn name_cells(&self, row: &TreeRow) -> usize {
        let name = words::name(&row.section, self.parent_of(row));
        row.depth + 2 + width(&name) + width(&self.suffix(row))
    }

    /// What follows a row's name.
    fn suffix(&self, row: &TreeRow) -> String {
        let mut suffix = row.count.clone();
        if row.section.cache_marker {
            suffix += " ¤";
        }
        if self.static_end.as_ref() == Some(&row.section.id) {
            suffix += " ┄static";
        }
        suffix
    }

    /// `path` leads to the selection, which stays in view inside a folded group.
    fn add_rows(
        &self,
        sections: &[Arc<Section>],
        parent: Option<usize>,
        path: &[Arc<Section>],
        rows: &mut Vec<TreeRow>,
    ) {
        let depth = parent.map_or(0, |parent| rows[parent].depth + 1);
        // Results that came together often start alike, so their calls are what tells them apart.
        let group = parent.map(|parent| &rows[parent].section);
        let is_one_message = group.is_some_and(|it| it.area.is_none() && !is_earlier_messages(it));
        let on_path = |section: &Arc<Section>| path.iter().any(|step| Arc::ptr_eq(step, section));
        let mut shown: Vec<_> = sections
            .iter()
            .filter(|section| self.passes(section))
            .collect();
        if self.by_cost {
            shown.sort_by_key(|section| {
                (
                    section.id.is_in_reply(),
                    !section.is_sent(),
                    -section.tokens(),
                )
            });
        }
        for section in shown {
            let change = self.change_of(section);
            let open = !section.is_leaf() && self.is_open(section, change);
            let call = (is_one_message && section.is_leaf()).then(|| section.answered_call());
            rows.push(TreeRow {
                section: section.clone(),
                parent,
                depth,
                open,
                change,
                count: words::count(section, open),
                answers: call.flatten().map(Arc::new),
                badge: OnceCell::new(),
            });
            if open || on_path(section) {
                let children = if open {
                    section.children.to_vec()
                } else {
                    next_on_path(path, section)
                };
                self.add_rows(&children, Some(rows.len() - 1), path, rows);
            }
        }
    }

    fn is_open(&self, group: &Section, change: Option<Change>) -> bool {
        if let Some(chosen) = self.open.get(&group.id).copied().or(self.all_open) {
            return chosen;
        }
        if self.filter != SectionFilter::All {
            return true;
        }
        let is_unchanged_tools = group.kind == SectionKind::Tools && change.is_none();
        let is_settings = group.status == Status::Setting;
        !is_earlier_messages(group) && !is_overhead(group) && !is_unchanged_tools && !is_settings
    }

    fn change_of(&self, section: &Arc<Section>) -> Option<Change> {
        let changes = &self.outline.changes;
        if changes.is_empty() {
            return None;
        }
        if section.is_leaf() {
            return changes.get(&section.id).copied();
        }
        // Looking at one unchanged message is enough, so a long history is not walked.
        let skipped = if is_earlier_messages(section) {
            self.outline
                .unchanged_messages
                .min(section.children.len())
                .saturating_sub(1)
        } else {
            0
        };
        let mut of_children = section
            .children
            .iter()
            .skip(skipped)
            .rev()
            .map(|child| self.change_of(child));
        let last = of_children.next()?;
        if of_children.all(|other| other == last) {
            last
        } else {
            Some(Change::Changed)
        }
    }

    /// Whether the filter lets the section, or any leaf in it, through.
    pub fn passes(&self, section: &Arc<Section>) -> bool {
        section.leaves().any(|leaf| match self.filter {
            SectionFilter::New => leaf.id.is_in_reply() || self.is_new_message(leaf),
            filter => filter.fits(leaf),
        })
    }

    /// With nothing to compare with, every message is new.
    fn is_new_message(&self, leaf: &Section) -> bool {
        let changes = &self.outline.changes;
        let is_new = changes.is_empty()
            || matches!(changes.get(&leaf.id), Some(Change::Added | Change::Changed));
        is_new && !leaf.role.instructs() && leaf.is_sent()
    }
}

fn heading_and_rows(pane: Rect) -> [Rect; 2] {
    split_top(
        within_border(pane),
        u16::from(pane.height >= LOWEST_WITH_HEADINGS),
    )
}

/// The section with this id, then the groups around it. Empty if there is none.
fn path_to(roots: &[Arc<Section>], id: &SectionId) -> Vec<Arc<Section>> {
    // The history may be long, so it is searched last, and from its end.
    let (history, others): (Vec<_>, Vec<_>) = roots
        .iter()
        .partition(|root| root.area == Some(Area::Messages));
    let mut in_order = others.into_iter().chain(history);
    in_order
        .find_map(|root| path_within(root, id))
        .unwrap_or_default()
}

fn path_within(section: &Arc<Section>, id: &SectionId) -> Option<Vec<Arc<Section>>> {
    let mut path = Vec::new();
    if section.id != *id {
        path = section
            .children
            .iter()
            .rev()
            .find_map(|child| path_within(child, id))?;
    }
    path.push(section.clone());
    Some(path)
}

/// The child of `group` that the path goes through, if it goes on at all.
fn next_on_path(path: &[Arc<Section>], group: &Arc<Section>) -> Vec<Arc<Section>> {
    let step = path.windows(2).find(|pair| Arc::ptr_eq(&pair[1], group));
    Vec::from_iter(step.map(|pair| pair[0].clone()))
}
