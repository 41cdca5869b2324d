//! Trust that travels with an exported trace, whose reader may lack the files or turns that showed it.

use crate::model::{Basis, KeptValue, Pasted, Section, Source, TurnId};

/// The values in a leaf that come from a document, or from a turn that is not `is_exported`.
pub fn kept_values(leaf: &Section, is_exported: impl Fn(TurnId) -> bool) -> Vec<KeptValue> {
    let unseen = |value: &&Pasted| !value.turn.is_some_and(&is_exported);
    let kept = |value: &Pasted| KeptValue {
        text: leaf.text.slice(value.range.clone()),
        trust: value.trust,
        source: value.origin.to_string().into(),
    };
    let mut values: Vec<_> = leaf.pasted().iter().filter(unseen).map(kept).collect();
    let is_document = leaf.pasted().is_empty()
        && leaf.source.basis == Basis::Matched
        && leaf.trust.basis == Basis::Inferred
        && leaf.trust.value > leaf.role.usual_trust();
    values.extend(is_document.then(|| KeptValue {
        text: leaf.text.trim().into(),
        trust: leaf.trust.value,
        source: leaf.source.value.to_string().into(),
    }));
    values
}

/// Those of the kept values that are in a leaf, and less trusted than it.
pub fn values_in(leaf: &Section, kept: &[KeptValue]) -> Vec<Pasted> {
    let place = |value: &KeptValue| {
        let wanted = Some(value.text.trim()).filter(|text| !text.is_empty())?;
        let start = leaf.text.peek().find(wanted)?;
        Some(Pasted {
            range: start..start + wanted.len(),
            trust: value.trust,
            origin: Source::from(&*value.source),
            turn: None,
        })
    };
    let lower = kept.iter().filter(|value| value.trust > leaf.trust.value);
    lower.filter_map(place).collect()
}
