//! Where the tokens of a whole run go.

mod compaction;
mod filling;
mod report;
mod resending;

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

pub use compaction::Compaction;
use filling::{Filler, Filling};
pub use report::CostDetail;
use resending::{NewRows, new_rows};

use crate::Result;
use crate::cancel::Cancel;
use crate::model::{Area, Name, Section, SectionId, Trace, Turn, TurnId};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Costs {
    /// The input of every turn, by our count.
    pub total: i64,
    /// What providers reported beyond that.
    pub remainder: i64,
    /// Some of the counts are estimates.
    pub estimated: bool,
    /// The system prompt, the tools, the messages and the framing. They add up to the total.
    pub areas: Vec<SectionCost>,
    /// Every leaf that was sent, dearest first.
    pub sections: Vec<SectionCost>,
    /// The calls and results of each tool, and all that is about each file. Dearest first.
    pub tools: Vec<Filler>,
    pub files: Vec<Filler>,
    /// Tools that were offered but never called, dearest first. `section` is the tool's name.
    pub unused_tools: Vec<SectionCost>,
}

#[derive(Debug, Clone, Serialize)]
pub struct SectionCost {
    pub section: Name,
    /// Summed over the turns that sent it.
    pub tokens: i64,
    /// How many turns sent it.
    pub turns: usize,
    pub first_turn: TurnId,
    /// The leaf as it was first sent or, for a tool's result, the call that says what it is. The rows
    /// of areas and unused tools have none.
    #[serde(skip)]
    pub leaf: Option<Arc<Section>>,
}

impl Costs {
    pub fn of(trace: &Trace) -> Costs {
        Costs::until(trace, &Cancel::default()).unwrap_or_default()
    }

    /// As [`Costs::of`], which fails only if it is cancelled.
    pub fn until(trace: &Trace, cancel: &Cancel) -> Result<Costs> {
        let mut areas = Ledger::default();
        let mut sections = Ledger::default();
        let mut tools = Ledger::default();
        let mut filling = Filling::default();
        let mut called = FxHashSet::default();
        for (turn, new) in trace.turns.iter().zip(new_rows(trace)) {
            cancel.check()?;
            for area in turn.sections.iter().filter(|area| area.is_sent()) {
                areas.add(
                    area.area.unwrap_or_default().as_str(),
                    area.tokens(),
                    turn,
                    1,
                );
            }
            areas.add(
                SectionId::FRAMING,
                turn.tally.as_ref().map_or(0, |tally| tally.framing),
                turn,
                1,
            );
            for (leaf, turns) in leaves_to_count(turn, &new) {
                filling.add(leaf, turn, turns);
                let cost = sections.add(&leaf.id, leaf.tokens(), turn, turns);
                cost.leaf.get_or_insert_with(|| {
                    leaf.answered_call().map_or_else(|| leaf.clone(), Arc::new)
                });
                match leaf.tool_name() {
                    Some(tool) if leaf.is_tool_definition() => {
                        tools.add(tool, leaf.tokens(), turn, turns);
                    }
                    used => called.extend(used),
                }
            }
            called.extend(turn.reply_leaves().filter_map(|leaf| leaf.tool_name()));
        }
        tools.0.retain(|name, _| !called.contains(name));
        let [by_tool, by_file] = filling.finish();
        Ok(Costs {
            tools: by_tool,
            files: by_file,
            total: trace.turns.iter().map(|turn| turn.tokens()).sum(),
            remainder: trace
                .turns
                .iter()
                .map(|turn| turn.remainder())
                .fold(0, i64::saturating_add),
            estimated: trace.turns.iter().any(|turn| turn.is_estimated()),
            areas: areas.dearest_first(),
            sections: sections.dearest_first(),
            unused_tools: tools.dearest_first(),
        })
    }
}

/// The turn's sent leaves, each with the number of turns that it counts for. A row of the history is
/// counted where it is first sent, and for all the turns that keep it.
fn leaves_to_count<'a>(
    turn: &'a Turn,
    new: &NewRows,
) -> impl Iterator<Item = (&'a Arc<Section>, usize)> {
    let history = turn.history().iter().skip(new.start);
    let areas = turn.sections.iter();
    let standing = areas.filter(|area| area.area != Some(Area::Messages));
    let rows = standing.map(|area| (area, 1));
    rows.chain(history.zip(new.turns.iter().copied()))
        .flat_map(|(row, turns)| row.leaves().map(move |leaf| (leaf, turns)))
        .filter(|(leaf, _)| leaf.is_sent())
}

#[derive(Default)]
struct Ledger<'a>(FxHashMap<&'a str, SectionCost>);

impl<'a> Ledger<'a> {
    /// `turn` is the first of so many `turns` that send these tokens.
    fn add(&mut self, name: &'a str, tokens: i64, turn: &Turn, turns: usize) -> &mut SectionCost {
        let new = || SectionCost {
            section: name.into(),
            tokens: 0,
            turns: 0,
            first_turn: turn.id,
            leaf: None,
        };
        let cost = self.0.entry(name).or_insert_with(new);
        cost.tokens += tokens * turns as i64;
        cost.turns += turns;
        cost
    }

    fn dearest_first(self) -> Vec<SectionCost> {
        let mut costs: Vec<_> = self.0.into_values().collect();
        costs.sort_by_key(|cost| (Reverse(cost.tokens), cost.first_turn, cost.section.clone()));
        costs
    }
}
