//! A subagent's brief stands in the user's role. Its rows are given the model as their source.

use std::sync::Arc;

use crate::model::{Delegation, Fact, Role, Section, Sequence, Source, Traced, Trust, Turn};

/// The rows that `before` has were marked with it.
pub fn mark(history: &mut Sequence<Arc<Section>>, before: Option<&Turn>, by: &Delegation) {
    let marked = before.map_or(0, |it| history.common_start(it.history(), Arc::ptr_eq));
    for index in marked..history.len() {
        let row = as_brief(&history[index], by);
        history.set(index, row);
    }
}

fn as_brief(section: &Arc<Section>, by: &Delegation) -> Arc<Section> {
    if !section.leaves().any(|leaf| by.is_brief(leaf)) {
        return section.clone();
    }
    let mut brief = Section {
        source: Fact::inferred(source(by)),
        children: section.children.iter().map(|it| as_brief(it, by)).collect(),
        ..Section::clone(section)
    };
    if !brief.is_leaf() {
        brief.trust = Fact::inferred(Section::shared_trust(&brief.children));
    } else if !by.is_wrapped && brief.trust.value == Trust::User {
        brief.trust = Fact::inferred(Role::Assistant.usual_trust());
    }
    Arc::new(brief)
}

fn source(by: &Delegation) -> Source {
    let Some(call) = &by.call else {
        return "another agent".into();
    };
    Source::Traced(Arc::new(Traced {
        origin: Source::Speaker {
            role: Role::Assistant,
            name: None,
        },
        turn: call.turn,
        is_partial: by.is_wrapped,
    }))
}
