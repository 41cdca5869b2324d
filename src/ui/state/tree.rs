//! The tree of one turn as a flat list of rows. Folds and the selection are kept by id, so they
//! carry over from turn to turn.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Cursor;
use crate::analysis::Change;
use crate::display;
use crate::model::{Area, Section, SectionId, Status, Trust, walk};
use crate::text::width;
use crate::ui::action::Motion;

/// The id of the row that folds away older messages.
pub const EARLIER: &str = "messages/earlier";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Filter {
    #[default]
    All,
    Trust(Trust),
    Status(Status),
    /// New messages and the reply.
    New,
}

pub struct Row {
    pub section: Arc<Section>,
    pub parent: Option<usize>,
    pub depth: usize,
    pub open: bool,
    /// For a group, `Changed` stands for any mix of changes inside it.
    pub change: Option<Change>,
}

#[derive(Default)]
pub struct Tree {
    pub rows: Vec<Row>,
    pub cursor: Cursor,
    pub by_cost: bool,
    pub filter: Filter,
    pub changes: FxHashMap<SectionId, Change>,
    /// The cells that the widest row's name takes, with its indent and arrow.
    pub longest_name: usize,
    roots: Vec<Arc<Section>>,
    /// Groups that the user opened or closed.
    open: FxHashMap<SectionId, bool>,
    all_open: Option<bool>,
    /// Stays the same through turns that lack it.
    wanted: Option<SectionId>,
}

impl Tree {
    pub fn show(&mut self, roots: Vec<Arc<Section>>, changes: FxHashMap<SectionId, Change>) {
        (self.roots, self.changes) = (roots, changes);
        self.rebuild();
    }

    pub fn selected(&self) -> Option<&Arc<Section>> {
        self.rows.get(self.cursor.index).map(|row| &row.section)
    }

    pub fn label<'a>(&self, row: &'a Row) -> &'a str {
        let parent = row
            .parent
            .map_or("", |parent| &self.rows[parent].section.id);
        display::label(
            &row.section,
            if parent == EARLIER {
                Area::Messages.as_str()
            } else {
                parent
            },
        )
    }

    /// Every leaf, also those that are folded or filtered away.
    pub fn all_leaves(&self) -> impl Iterator<Item = &Arc<Section>> {
        walk(&self.roots).filter(|section| section.is_leaf())
    }

    pub fn go(&mut self, motion: Motion) {
        self.cursor.go(motion, self.rows.len());
        self.select_row(self.cursor.index);
    }

    pub fn select_row(&mut self, index: usize) {
        if let Some(row) = self.rows.get(index) {
            (self.cursor.index, self.wanted) = (index, Some(row.section.id.clone()));
        }
    }

    /// Selects a section, wherever it is folded or filtered away. False if the turn has none such.
    pub fn select(&mut self, id: &str) -> bool {
        let path = path_to(&self.roots, id);
        let Some(section) = path.first().cloned() else {
            return false;
        };
        if !self.passes(&section) {
            self.filter = Filter::All;
        }
        self.open.extend(
            path[1..]
                .iter()
                .filter(|group| &*group.id != EARLIER)
                .map(|group| (group.id.clone(), true)),
        );
        self.wanted = Some(section.id.clone());
        self.rebuild();
        true
    }

    pub fn set_open(&mut self, open: bool) {
        if let Some(id) = self
            .selected()
            .filter(|section| !section.is_leaf())
            .map(|section| section.id.clone())
        {
            self.open.insert(id.clone(), open);
            self.wanted = Some(id);
            self.rebuild();
        }
    }

    pub fn is_open(&self) -> bool {
        self.rows.get(self.cursor.index).is_some_and(|row| row.open)
    }

    pub fn set_all_open(&mut self, open: bool) {
        while let Some(parent) = self
            .rows
            .get(self.cursor.index)
            .and_then(|row| row.parent)
            .filter(|_| !open)
        {
            self.select_row(parent);
        }
        self.open.clear();
        self.all_open = Some(open);
        self.rebuild();
    }

    pub fn fold_or_climb(&mut self) {
        match self.rows.get(self.cursor.index) {
            Some(row) if row.open => self.set_open(false),
            Some(Row {
                parent: Some(parent),
                ..
            }) => self.select_row(*parent),
            _ => {}
        }
    }

    pub fn unfold_or_descend(&mut self) {
        if self.is_open() {
            self.go(Motion::Rows(1))
        } else {
            self.set_open(true)
        }
    }

    pub fn rebuild(&mut self) {
        let path = self
            .wanted
            .as_ref()
            .map(|id| path_to(&self.roots, id))
            .unwrap_or_default();
        let mut rows = Vec::new();
        self.add_rows(&self.roots, None, &path, &mut rows);
        let found = rows
            .iter()
            .position(|row| Some(&row.section.id) == self.wanted.as_ref());
        self.cursor.index = found
            .unwrap_or(self.cursor.index)
            .min(rows.len().saturating_sub(1));
        self.rows = rows;
        self.longest_name = self
            .rows
            .iter()
            .map(|row| 2 * row.depth + 3 + width(self.label(row)))
            .max()
            .unwrap_or(0);
    }

    /// `path` leads to the selection, which stays in view inside a folded group.
    fn add_rows(
        &self,
        sections: &[Arc<Section>],
        parent: Option<usize>,
        path: &[Arc<Section>],
        rows: &mut Vec<Row>,
    ) {
        let depth = parent.map_or(0, |parent| rows[parent].depth + 1);
        let on_path = |section: &Arc<Section>| path.iter().any(|step| Arc::ptr_eq(step, section));
        let folded = parent.is_some_and(|parent| !rows[parent].open);
        let mut shown: Vec<_> = sections
            .iter()
            .filter(|s| (!folded || on_path(s)) && self.passes(s))
            .collect();
        if self.by_cost {
            shown.sort_by_key(|section| {
                (
                    &*section.id == SectionId::REPLY,
                    !section.is_sent(),
                    -section.tokens(),
                )
            });
        }
        for section in shown {
            let change = self.change_of(section);
            let open = !section.is_leaf() && self.is_open_group(section, change);
            rows.push(Row {
                section: section.clone(),
                parent,
                depth,
                open,
                change,
            });
            if open || on_path(section) {
                self.add_rows(&section.children.to_vec(), Some(rows.len() - 1), path, rows);
            }
        }
    }

    fn is_open_group(&self, group: &Section, change: Option<Change>) -> bool {
        let usual = match &*group.id {
            _ if self.filter != Filter::All => true,
            EARLIER => false,
            _ if &*group.kind == Area::Tools.as_str() => change.is_some(),
            _ => true,
        };
        self.open
            .get(&group.id)
            .copied()
            .or(self.all_open)
            .unwrap_or(usual)
    }

    fn change_of(&self, section: &Arc<Section>) -> Option<Change> {
        if section.is_leaf() || self.changes.is_empty() {
            return self.changes.get(&section.id).copied();
        }
        let changes = section
            .leaves()
            .map(|leaf| self.changes.get(&leaf.id).copied());
        changes
            .reduce(|a, b| if a == b { a } else { Some(Change::Changed) })
            .flatten()
    }

    pub fn passes(&self, section: &Arc<Section>) -> bool {
        let passes = |leaf: &Arc<Section>| match self.filter {
            Filter::All => true,
            Filter::Trust(trust) => leaf.trust.value == trust,
            Filter::Status(status) => leaf.status == status,
            Filter::New => leaf.id.starts_with(SectionId::REPLY) || self.is_new_message(leaf),
        };
        self.filter == Filter::All || section.leaves().any(passes)
    }

    fn is_new_message(&self, leaf: &Section) -> bool {
        let is_new = matches!(
            self.changes.get(&leaf.id),
            Some(Change::Added | Change::Changed)
        );
        !leaf.role.instructs() && leaf.is_sent() && (is_new || self.changes.is_empty())
    }
}

/// The section with this id, then the groups around it. Empty if there is none.
fn path_to(sections: &[Arc<Section>], id: &str) -> Vec<Arc<Section>> {
    let through = |section: &Arc<Section>| {
        let mut path = if &*section.id == id {
            Vec::new()
        } else {
            Some(path_to(&section.children.to_vec(), id)).filter(|path| !path.is_empty())?
        };
        path.push(section.clone());
        Some(path)
    };
    sections.iter().find_map(through).unwrap_or_default()
}
