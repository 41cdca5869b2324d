//! Replacing leaves in trees that turns share, without undoing the sharing.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{Section, Trace, Turn};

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
    let children: Vec<_> = section
        .children
        .iter()
        .filter_map(|child| rewrite(child, replacements))
        .collect();
    (!children.is_empty()).then(|| with_children(section, children))
}

pub fn with_children(group: &Arc<Section>, children: Vec<Arc<Section>>) -> Arc<Section> {
    if are_same(&group.children, &children) {
        return group.clone();
    }
    Arc::new(Section {
        children,
        ..uncounted(group)
    })
}

pub fn are_same(these: &[Arc<Section>], those: &[Arc<Section>]) -> bool {
    these.len() == those.len()
        && these
            .iter()
            .zip(those)
            .all(|(this, that)| Arc::ptr_eq(this, that))
}

/// A copy whose text may be changed.
pub fn uncounted(section: &Section) -> Section {
    Section {
        cost: Default::default(),
        ..section.clone()
    }
}

/// A turn remembers how it differs from its predecessor, which is wrong once only that has changed.
pub fn forget_deltas(trace: &mut Trace, changed: &[bool]) {
    for (turn, is_changed) in trace.turns.iter_mut().zip(changed) {
        if !is_changed
            && turn
                .predecessor
                .is_some_and(|number| changed.get(number - 1) == Some(&true))
        {
            *turn = Arc::new(Turn {
                delta: Default::default(),
                ..Turn::clone(turn)
            });
        }
    }
}
