//! Gathers one check's findings, folding the turns of a fault into one.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::finding::in_file;
use super::messages::rows_are_messages;
use super::{CheckStep, Finding, Severity, SharedRow};
use crate::memo::OrderedMap;
use crate::model::{TurnId, hash_of};
use crate::secrets::redact;
use crate::workspace::Target;

#[derive(Default)]
pub struct CheckReport {
    check: &'static str,
    /// By their identities.
    findings: OrderedMap<u64, Finding>,
    /// For each turn that has faults in its rows, each row with its finding's place.
    in_rows: FxHashMap<TurnId, Vec<(SharedRow, usize)>>,
    /// The latest turn that has a fault.
    latest: Option<TurnId>,
}

impl CheckReport {
    pub fn new(check: &'static str) -> CheckReport {
        CheckReport {
            check,
            ..CheckReport::default()
        }
    }

    /// Notes that `turn` has a fault. `describe` is only called for the first turn that has it.
    pub fn add(&mut self, turn: TurnId, fault: impl Hash, describe: impl FnOnce() -> Finding) {
        self.add_all(&[turn], fault, describe);
    }

    /// As [`CheckReport::add`], for ascending turns.
    pub fn add_all(
        &mut self,
        turns: &[TurnId],
        fault: impl Hash,
        describe: impl FnOnce() -> Finding,
    ) {
        self.record(hash_of((self.check, fault)), turns, describe);
    }

    /// Notes a fault that lies in one of the step's new rows and depends on nothing else. Later turns
    /// that keep the row get the fault without being looked at.
    pub fn add_in(
        &mut self,
        step: &CheckStep,
        row: SharedRow,
        fault: impl Hash,
        describe: impl FnOnce() -> Finding,
    ) {
        let place = self.record(hash_of((self.check, fault)), &[step.turn.id], describe);
        let rows = self.in_rows.entry(step.turn.id).or_default();
        // A turn that keeps a row of the history keeps all before it, so the first with the fault will do.
        let covers = |known: SharedRow| match (known, row) {
            (SharedRow::History(known), SharedRow::History(new)) => known <= new,
            _ => known == row,
        };
        if !rows
            .iter()
            .any(|(known, at)| *at == place && covers(*known))
        {
            rows.push((row, place));
        }
    }

    /// As [`CheckReport::add_in`], for a fault that lasts while the history is kept up to message `index`.
    pub fn add_in_message(
        &mut self,
        step: &CheckStep,
        index: usize,
        fault: impl Hash,
        describe: impl FnOnce() -> Finding,
    ) {
        if rows_are_messages(step.turn) {
            self.add_in(step, SharedRow::History(index), fault, describe);
        } else {
            self.add(step.turn.id, fault, describe);
        }
    }

    /// Notes a fault in a workspace's file. `describe` gives its line, if it has one, and the message.
    pub fn in_file(
        &mut self,
        target: &Target,
        fault: impl Hash,
        describe: impl FnOnce() -> (Option<usize>, String),
    ) {
        let identity = in_file(hash_of((self.check, fault)), Some(&target.path()));
        self.record(identity, &[], || {
            let (line, message) = describe();
            Finding {
                file: Some(target.path()),
                line,
                bot: target.bot().map(str::to_owned),
                ..Finding::new(message)
            }
        });
    }

    /// Adds to the message of a fault that has been noted.
    pub fn append(&mut self, fault: impl Hash, words: &str) {
        if let Some(finding) = self.findings.get_mut(&hash_of((self.check, fault))) {
            finding.message += words;
        }
    }

    /// Makes a fault that has been noted an error.
    pub fn raise(&mut self, fault: impl Hash) {
        if let Some(finding) = self.findings.get_mut(&hash_of((self.check, fault))) {
            finding.severity = Severity::Error;
        }
    }

    /// Gives the step's turn the faults of the rows that it keeps from its predecessor.
    pub fn carry_over(&mut self, step: &CheckStep) {
        let Some(earlier) = step
            .turn
            .predecessor
            .and_then(|before| self.in_rows.get(&before))
        else {
            return;
        };
        let kept: Vec<_> = earlier
            .iter()
            .copied()
            .filter(|(row, _)| step.keeps(*row))
            .collect();
        for (_, place) in &kept {
            merge(&mut self.findings[*place].turns, &[step.turn.id]);
        }
        if !kept.is_empty() {
            self.latest = Some(step.turn.id);
            self.in_rows.insert(step.turn.id, kept);
        }
    }

    /// Whether `turn`, which is the latest that was observed, has a fault.
    pub fn has_latest(&self, turn: TurnId) -> bool {
        self.latest == Some(turn)
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.values()
    }

    /// Returns the finding's place.
    fn record(
        &mut self,
        identity: u64,
        turns: &[TurnId],
        describe: impl FnOnce() -> Finding,
    ) -> usize {
        self.latest = self.latest.max(turns.last().copied());
        let count = self.findings.len();
        let entry = self.findings.entry(identity);
        let place = entry.index();
        let known = entry.or_default();
        // A later turn can show that an earlier one was at fault.
        if place == count || turns.first() < known.turns.first() {
            let finding = describe();
            let message = redact::text(&finding.message).into_owned();
            *known = Finding {
                check: self.check,
                identity,
                message,
                turns: std::mem::take(&mut known.turns),
                ..finding
            };
        }
        merge(&mut known.turns, turns);
        place
    }
}

/// Both lists are ascending, and `turns` stays so.
fn merge(turns: &mut Vec<TurnId>, more: &[TurnId]) {
    match more {
        [first, ..] if turns.last() < Some(first) => turns.extend_from_slice(more),
        [only] => {
            if let Err(at) = turns.binary_search(only) {
                turns.insert(at, *only);
            }
        }
        _ => {
            turns.extend_from_slice(more);
            turns.sort();
            turns.dedup();
        }
    }
}
