//! Trust follows the value: text keeps the trust of whoever supplied it, wherever it is pasted.
//!
//! `documents` knows the files that an application looks up, and `values` finds exact copies of what
//! users, tools and the model supplied. Untrusted text in instructions matters most, so `arrivals`
//! also finds it when it is cut or wrapped anew.

mod arrivals;
mod documents;
mod exported;
mod phrases;
mod values;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use arrivals::Arrivals;
pub use exported::kept_values;
pub use phrases::{copied, phrases_in};

use crate::memo::Memo;
use crate::model::joined::is_sent_prose;
use crate::model::rewrite::{Changed, Same, change_rows};
use crate::model::{
    Area, Basis, Fact, Pasted, Role, Section, Sequence, Source, Trace, Traced, Trust, Turn,
};
use crate::tokens::{self, Models};
use values::Values;

/// A leaf's text, and what was taken for its trust.
type Key = (u64, Trust);

/// Gives a leaf the trust of the least trusted value in it and, if it has no source, that value's.
/// Recorded facts stay.
#[derive(Default)]
pub struct TrustTracer {
    arrivals: Arrivals,
    values: Values,
    examined: Memo<Key, ()>,
    /// The documents and values in each text that has any.
    pasted: FxHashMap<Key, Vec<Pasted>>,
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
        self.observe(trace, turn);
        if self.arrivals.is_empty() && self.pasted.is_empty() {
            return turn.clone();
        }
        let Some(mut sections) = change_rows(turn, predecessor, |row| self.section(row)) else {
            return turn.clone();
        };
        let history = sections
            .iter_mut()
            .find(|it| it.area == Some(Area::Messages));
        if let Some(history) = history.filter(|it| it.trust.value != Trust::Unknown) {
            let trust = Fact::inferred(Section::shared_trust(&history.children));
            if history.trust != trust {
                Arc::make_mut(history).trust.correct(trust);
            }
        }
        let mut corrected = turn.with_sections(sections);
        let profile = models.profile(turn.model.as_deref().unwrap_or_default());
        tokens::count_after(&mut corrected, predecessor.map(|before| before.to), profile);
        Arc::new(corrected)
    }

    /// In a running conversation, new instructions may come from the newest message. In its first
    /// call, nothing shows that they were not there all along.
    fn observe(&mut self, trace: &Trace, turn: &Turn) {
        let sent = arrivals::new_leaves(trace, turn).filter(|leaf| leaf.is_sent());
        let new: SmallVec<[_; 16]> = sent.collect();
        let is_first = turn.predecessor.is_none();
        for instructs in [is_first, !is_first] {
            for leaf in new.iter().filter(|leaf| leaf.role.instructs() == instructs) {
                self.examine(leaf, trace, turn);
                if !instructs {
                    self.values.add(leaf, turn.id);
                }
            }
        }
        for leaf in turn.reply_leaves().filter(|_| turn.error.is_none()) {
            self.values.add(leaf, turn.id);
        }
    }

    fn examine(&mut self, leaf: &Arc<Section>, trace: &Trace, turn: &Turn) {
        let key = key_of(leaf);
        if !may_hold_values(leaf) || self.pasted.contains_key(&key) || !self.examined.is_new(key) {
            return;
        }
        let mut pasted = self.values.in_leaf(leaf, trace);
        // Those are for `arrivals` to judge, so that a row and its finding agree.
        pasted.retain(|value| value.trust != Trust::Untrusted || !leaf.role.instructs());
        pasted.extend(documents::documents_in(leaf));
        if pasted.is_empty() {
            pasted = exported::values_in(leaf, &turn.exchange.pasted);
        }
        if !pasted.is_empty() {
            self.pasted.insert(key, pasted);
        }
    }

    fn pasted_in(&self, leaf: &Section) -> impl Iterator<Item = Pasted> {
        let passages = self.arrivals.in_section(leaf).iter().map(|passage| Pasted {
            range: passage.range.clone(),
            trust: Trust::Untrusted,
            origin: passage.origin.source.value.clone(),
            turn: Some(passage.turn),
        });
        let values = self
            .pasted
            .get(&key_of(leaf))
            .filter(|_| may_hold_values(leaf));
        passages.chain(values.into_iter().flatten().cloned())
    }

    fn section(&mut self, section: &Arc<Section>) -> Arc<Section> {
        if section
            .leaves()
            .all(|leaf| self.pasted_in(leaf).next().is_none())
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
        let mut pasted: Vec<Pasted> = self.pasted_in(leaf).collect();
        pasted.sort_by_key(|value| value.range.start);
        let trust = pasted.iter().map(|value| value.trust).max()?;
        let least_trusted = || pasted.iter().filter(|value| value.trust == trust);
        let first = least_trusted().next()?;
        let mut better = leaf.clone();
        better.trust.correct(Fact::inferred(trust));
        if let Some(turn) = first.turn.filter(|_| leaf.source.basis == Basis::Inferred) {
            let foreign: usize = least_trusted().map(|value| value.range.len()).sum();
            better.source = Fact::inferred(Source::Traced(Arc::new(Traced {
                origin: first.origin.clone(),
                turn,
                is_partial: 2 * foreign < leaf.text.len(),
            })));
        }
        // A document's own row has nothing pasted into it.
        let is_document = first.turn.is_none() && first.origin.path() == leaf.source.value.path();
        if !is_document {
            better.details.get_or_insert_default().pasted = pasted;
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

fn key_of(leaf: &Section) -> Key {
    (leaf.text.fingerprint(), leaf.trust.value)
}

/// Whether an application may have put the leaf together, and did not record its trust.
fn may_hold_values(leaf: &Section) -> bool {
    is_sent_prose(leaf)
        && leaf.trust.basis != Basis::Recorded
        && leaf.trust.value < Trust::Untrusted
        && (leaf.role.instructs() || leaf.role == Role::User)
}
