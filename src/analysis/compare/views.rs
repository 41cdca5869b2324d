//! Instructions that stand elsewhere than in the system prompt, as a run that has them there. Then
//! they are read and compared as a system prompt is.

use std::sync::Arc;

use crate::analysis::prompts::Instructions;
use crate::model::joined::is_sent_prose;
use crate::model::{Area, Section, Trace, Turn};

/// The system and developer messages that each turn adds among its history.
pub fn late_instructions(trace: &Trace) -> Trace {
    view(trace, |turn| {
        let shared = trace
            .predecessor(turn)
            .map_or(0, |it| turn.shared_history(it));
        let leaves = turn.history().iter().skip(shared).flat_map(Section::leaves);
        leaves
            .filter(|leaf| leaf.is_sent() && leaf.is_instruction())
            .cloned()
            .collect()
    })
}

/// The text that opens the history, where there is no system prompt.
pub fn first_messages(trace: &Trace) -> Trace {
    view(trace, |turn| {
        let first = turn.history().first();
        let first = first.filter(|_| Instructions::leaves(turn).is_empty());
        let leaves = first.into_iter().flat_map(Section::leaves);
        leaves.filter(|leaf| is_sent_prose(leaf)).cloned().collect()
    })
}

/// The turns for which `leaves` gives any, with those as their system prompt.
fn view(trace: &Trace, leaves: impl Fn(&Turn) -> Vec<Arc<Section>>) -> Trace {
    let turns = trace.turns.iter().filter_map(|turn| {
        let leaves = Some(leaves(turn)).filter(|leaves| !leaves.is_empty())?;
        let system = Arc::new(Section::of_area(Area::System, leaves));
        Some(Arc::new(turn.with_sections(vec![system])))
    });
    Trace {
        turns: turns.collect(),
        ..Trace::default()
    }
}
