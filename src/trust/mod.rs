//! Follows untrusted text into later system prompts, and corrects what was inferred about them.

mod arrivals;
mod phrases;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use arrivals::Arrivals;

use crate::model::rewrite::{Changed, Same, change_rows};
use crate::model::{Basis, Fact, Section, Sequence, Source, Trace, Traced, Trust, Turn};
use crate::tokens::{self, Models};

/// Marks system text that first arrived in a tool result as untrusted, and gives it that result as
/// its source. Recorded facts stay.
#[derive(Default)]
pub struct TrustTracer {
    arrivals: Arrivals,
    /// Remembered, so that turns which shared a section also share its correction.
    corrected: FxHashMap<Same<Section>, Arc<Section>>,
}

impl TrustTracer {
    pub fn arrivals(&self) -> &Arrivals {
        &self.arrivals
    }

    /// Corrects `turn`, which is the next turn of `trace`. `predecessor` is what this gave for the
    /// turn before it in its conversation.
    pub fn turn(
        &mut self,
        trace: &Trace,
        turn: &Arc<Turn>,
        predecessor: Option<Changed>,
        models: &Models,
    ) -> Arc<Turn> {
        self.arrivals.observe(trace, turn);
        if self.arrivals.is_empty() {
            return turn.clone();
        }
        let Some(sections) = change_rows(turn, predecessor, |row| self.section(row)) else {
            return turn.clone();
        };
        let mut corrected = turn.with_sections(sections);
        let profile = models.profile(turn.model.as_deref().unwrap_or_default());
        tokens::count_after(&mut corrected, predecessor.map(|before| before.to), profile);
        Arc::new(corrected)
    }

    fn section(&mut self, section: &Arc<Section>) -> Arc<Section> {
        if section
            .leaves()
            .all(|leaf| self.arrivals.in_section(leaf).is_empty())
        {
            return section.clone();
        }
        if let Some(known) = self.corrected.get(&Same::of(section)) {
            return known.clone();
        }
        let better = if section.is_leaf() {
            self.leaf(section)
        } else {
            self.group(section)
        };
        let better = better.map_or_else(|| section.clone(), Arc::new);
        self.corrected.insert(Same::of(section), better.clone());
        better
    }

    /// `None` if its facts were recorded.
    fn leaf(&self, leaf: &Section) -> Option<Section> {
        let passages = self.arrivals.in_section(leaf);
        let first = passages.first()?;
        let mut better = leaf.clone();
        better.trust.correct(Fact::inferred(Trust::Untrusted));
        if leaf.source.basis == Basis::Inferred {
            let foreign: usize = passages.iter().map(|passage| passage.range.len()).sum();
            better.source = Fact::inferred(Source::Traced(Arc::new(Traced {
                origin: first.origin.source.value.clone(),
                turn: first.turn,
                is_partial: 2 * foreign < leaf.text.len(),
            })));
        }
        (better.trust != leaf.trust || better.source != leaf.source).then_some(better)
    }

    fn group(&mut self, group: &Section) -> Option<Section> {
        let children: Sequence<_> = group
            .children
            .iter()
            .map(|child| self.section(child))
            .collect();
        if children.starts_with(&group.children, Arc::ptr_eq) {
            return None;
        }
        let mut better = group.clone();
        better
            .trust
            .correct(Fact::inferred(Section::shared_trust(&children)));
        better.children = children;
        Some(better)
    }
}
