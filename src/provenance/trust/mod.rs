//! Follows untrusted text into later system prompts, and corrects what was inferred about them.

mod arrivals;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use arrivals::Arrivals;

use crate::model::{Basis, Fact, Section, Source, Trace, Traced, Trust, Turn};
use crate::tokens::{self, Models};

/// The trace, with system text that first arrived in a tool result marked as untrusted and given
/// that result as its source. Recorded facts stay, and untouched turns are shared with `trace`.
pub fn trace_trust(trace: &Trace, models: &Models) -> Trace {
    let arrivals = Arrivals::of(trace);
    if arrivals.is_empty() {
        return trace.clone();
    }
    let mut corrector = Corrector {
        arrivals,
        done: FxHashMap::default(),
    };
    let correct = |turn: &Arc<Turn>| match corrector.all(&turn.sections) {
        Some(sections) => {
            let mut corrected = turn.with_sections(sections);
            tokens::count(&mut corrected, models);
            Arc::new(corrected)
        }
        None => turn.clone(),
    };
    Trace {
        turns: trace.turns.iter().map(correct).collect(),
        ..trace.clone()
    }
}

struct Corrector {
    arrivals: Arrivals,
    /// What turns shared before, they share afterwards.
    done: FxHashMap<*const Section, Option<Arc<Section>>>,
}

impl Corrector {
    /// `None` if none of them changes.
    fn all(&mut self, sections: &[Arc<Section>]) -> Option<Vec<Arc<Section>>> {
        let mut corrected: Option<Vec<_>> = None;
        for (at, section) in sections.iter().enumerate() {
            if let Some(better) = self.shared(section) {
                corrected.get_or_insert_with(|| sections.to_vec())[at] = better;
            }
        }
        corrected
    }

    fn shared(&mut self, section: &Arc<Section>) -> Option<Arc<Section>> {
        if let Some(known) = self.done.get(&Arc::as_ptr(section)) {
            return known.clone();
        }
        let better = if section.is_leaf() {
            self.leaf(section)
        } else {
            self.group(section)
        }
        .map(Arc::new);
        self.done.insert(Arc::as_ptr(section), better.clone());
        better
    }

    fn leaf(&self, leaf: &Section) -> Option<Section> {
        let passages = self.arrivals.in_section(leaf);
        let passage = passages.first()?;
        let mut better = leaf.clone();
        better.trust.correct(Fact::inferred(Trust::Untrusted));
        if leaf.source.basis == Basis::Inferred {
            let foreign: usize = passages.iter().map(|passage| passage.range.len()).sum();
            let traced = Traced {
                origin: passage.origin.source.value.clone(),
                turn: passage.turn,
                is_partial: 2 * foreign < leaf.text.len(),
            };
            better
                .source
                .correct(Fact::inferred(Source::Traced(traced.into())));
        }
        (better.trust != leaf.trust || better.source != leaf.source).then_some(better)
    }

    fn group(&mut self, group: &Section) -> Option<Section> {
        let Section {
            children, trust, ..
        } = Section::group(
            "",
            "",
            Source::default(),
            self.all(&group.children.to_vec())?,
        );
        let mut better = Section {
            children,
            ..group.clone()
        };
        better.trust.correct(trust);
        Some(better)
    }
}
