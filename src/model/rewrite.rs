//! Replacing leaves in trees that turns share, without undoing the sharing.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Area, Section, Sequence, Turn};

/// A shared value as a key, by identity. Holding it keeps its address from being used again.
pub struct Same<T>(pub Arc<T>);

impl<T> Same<T> {
    pub fn of(value: &Arc<T>) -> Same<T> {
        Same(value.clone())
    }
}

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Same<T>) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Eq for Same<T> {}

impl<T> Hash for Same<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// What takes the place of each leaf. `None` removes it.
pub type Replacements = FxHashMap<*const Section, Option<Arc<Section>>>;

/// `section` with its leaves replaced. What did not change is shared, and a group left empty goes.
pub fn rewrite(section: &Arc<Section>, replacements: &Replacements) -> Option<Arc<Section>> {
    if section.is_leaf() {
        return replacements
            .get(&Arc::as_ptr(section))
            .cloned()
            .unwrap_or_else(|| Some(section.clone()));
    }
    let children: Sequence<_> = section
        .children
        .iter()
        .filter_map(|child| rewrite(child, replacements))
        .collect();
    (!children.is_empty()).then(|| with_children(section, children))
}

pub fn with_children(group: &Arc<Section>, children: Sequence<Arc<Section>>) -> Arc<Section> {
    if children.len() == group.children.len()
        && children.common_start(&group.children, Arc::ptr_eq) == children.len()
    {
        return group.clone();
    }
    Arc::new(Section {
        children,
        ..uncounted(group)
    })
}

fn are_same(these: &[Arc<Section>], those: &[Arc<Section>]) -> bool {
    these.len() == those.len()
        && these
            .iter()
            .zip(those)
            .all(|(this, that)| Arc::ptr_eq(this, that))
}

/// A copy whose text may be changed.
pub fn uncounted(section: &Section) -> Section {
    Section {
        cost: None,
        ..section.clone()
    }
}

/// A turn as it was, and as one pass of changes left it.
#[derive(Clone, Copy)]
pub struct Changed<'a> {
    pub from: &'a Turn,
    pub to: &'a Turn,
}

/// The turn's areas with `change` applied to the system prompt and to each row of the history, or
/// `None` if nothing changes. Rows that the turn shares with its predecessor get what they got there.
pub fn change_rows(
    turn: &Turn,
    predecessor: Option<Changed>,
    mut change: impl FnMut(&Arc<Section>) -> Arc<Section>,
) -> Option<Vec<Arc<Section>>> {
    let mut change_area = |area: &Arc<Section>| match area.area {
        Some(Area::System) => change(area),
        Some(Area::Messages) => {
            let (mut rows, done) = match predecessor {
                Some(Changed { from, to }) if std::ptr::eq(from.history(), to.history()) => {
                    (area.children.clone(), turn.shared_history(from))
                }
                Some(Changed { from, to }) => {
                    let done = turn.shared_history(from);
                    let mut rows = to.history().start(done);
                    rows.extend(area.children.iter().skip(done).cloned());
                    (rows, done)
                }
                None => (area.children.clone(), 0),
            };
            for (index, row) in area.children.iter().enumerate().skip(done) {
                let changed = change(row);
                if !Arc::ptr_eq(&changed, row) {
                    rows.set(index, changed);
                }
            }
            with_children(area, rows)
        }
        _ => area.clone(),
    };
    let areas: Vec<_> = turn.sections.iter().map(&mut change_area).collect();
    (!are_same(&areas, &turn.sections)).then_some(areas)
}
