//! Replacing leaves in trees that turns share, without undoing the sharing.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Section, Sequence};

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
