//! What a replay gives.

use std::sync::Arc;

use super::Refusal;
use crate::checks::{Checks, Comparison};
use crate::model::{Basis, Section, Trace, Turn};
use crate::text::counted;
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub struct Replayed {
    pub recorded: Arc<Turn>,
    /// Counted. It keeps the recorded reply, but not the provider's counts. Its `request` is the body
    /// to send, where the recorded turn had one. If nothing changed, this is `recorded` itself.
    pub turn: Arc<Turn>,
    pub changed: Vec<Changed>,
    /// How many templates gave back the recorded bytes.
    pub proven: usize,
    /// The edits that `turn` leaves out. If there are any, it is only a preview of the others.
    pub refusals: Vec<Refusal>,
}

#[derive(Debug, Clone)]
pub struct Changed {
    pub recorded: Arc<Section>,
    pub replayed: Arc<Section>,
}

impl Replayed {
    /// Fails, naming the edit, if the replayed turn is not what the application would send.
    pub fn require_sendable(&self) -> Result<()> {
        match self.refusals.first() {
            Some(refusal) => Err(Error::Unsendable(format!(
                "turn {} cannot be replayed: {refusal}",
                self.recorded.id
            ))),
            None => Ok(()),
        }
    }

    pub fn token_delta(&self) -> i64 {
        self.turn.tokens() - self.recorded.tokens()
    }

    /// The tokens of instructions with no known source. They may be from a template that has changed.
    pub fn unmatched(&self) -> i64 {
        let instructions = self
            .recorded
            .sent_leaves()
            .filter(|leaf| leaf.is_instruction());
        let unknown = instructions
            .filter(|leaf| leaf.source.basis == Basis::Inferred && leaf.template().is_none());
        unknown.map(|leaf| leaf.tokens()).sum()
    }

    /// By how many tokens a changed turn is over its budget, or else the model's window.
    pub fn overflow(&self) -> Option<i64> {
        let over = self.turn.tokens() - self.turn.binding_limit()?;
        (over > 0 && !self.changed.is_empty()).then_some(over)
    }
}

/// A whole trace, replayed.
#[derive(Debug, Clone, Default)]
pub struct ReplayedTrace {
    pub turns: Vec<Replayed>,
}

impl ReplayedTrace {
    pub fn token_delta(&self) -> i64 {
        self.turns.iter().map(Replayed::token_delta).sum()
    }

    /// The numbers of the turns that change.
    pub fn changed(&self) -> Vec<usize> {
        self.numbers(|turn| !turn.changed.is_empty())
    }

    /// Each edit that cannot be replayed, with the numbers of the turns that it concerns.
    pub fn refusals(&self) -> Vec<(String, Vec<usize>)> {
        let mut all: Vec<(String, Vec<usize>)> = Vec::new();
        for turn in &self.turns {
            let number = turn.recorded.id.number();
            for refusal in turn.refusals.iter().map(Refusal::to_string) {
                match all.iter_mut().find(|(known, _)| *known == refusal) {
                    Some((_, numbers)) if numbers.last() == Some(&number) => {}
                    Some((_, numbers)) => numbers.push(number),
                    None => all.push((refusal, vec![number])),
                }
            }
        }
        all
    }

    /// The numbers of the turns that cannot be replayed.
    pub fn refused(&self) -> Vec<usize> {
        self.numbers(|turn| !turn.refusals.is_empty())
    }

    /// The numbers of the turns that would be over their limit.
    pub fn overflowing(&self) -> Vec<usize> {
        self.numbers(|turn| turn.overflow().is_some())
    }

    /// Why "no change" may not be the whole truth.
    pub fn blind_spot(&self) -> Option<String> {
        let most = self
            .turns
            .iter()
            .map(Replayed::unmatched)
            .max()
            .filter(|most| *most > 0)?;
        Some(format!(
            "Up to {} of instructions in a turn match no template, so they are not replayed.",
            counted(most as usize, "token")
        ))
    }

    fn numbers(&self, wanted: impl Fn(&Replayed) -> bool) -> Vec<usize> {
        self.turns
            .iter()
            .filter(|turn| wanted(turn))
            .map(|turn| turn.recorded.id.number())
            .collect()
    }

    /// The findings that appear or go away. The run must be of a whole trace.
    pub fn findings(&self, checks: &Checks) -> Comparison {
        if self.changed().is_empty() {
            return Comparison::default();
        }
        let recorded = Trace {
            turns: self
                .turns
                .iter()
                .map(|turn| turn.recorded.clone())
                .collect(),
            ..Trace::default()
        };
        Comparison::between(
            &checks.trace(&recorded, None),
            &checks.trace(&self.trace(), None),
        )
    }

    /// The replayed turns as a trace, to run the checks on.
    pub fn trace(&self) -> Trace {
        Trace {
            turns: self.turns.iter().map(|turn| turn.turn.clone()).collect(),
            ..Trace::default()
        }
    }
}
