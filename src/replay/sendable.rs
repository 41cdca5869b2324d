//! Replayed turns that are going to leave the program, and so must be fit to send to a model.

use std::collections::BTreeSet;

use super::{Replayer, Today};
use crate::model::{Trace, TurnId};
use crate::tokens::Models;
use crate::workspace::Workspace;
use crate::{Error, Result};

/// Replays one turn of `trace`, or all of them, in place, and returns what the user should know.
/// Refuses a broken workspace, and any edit whose effect cannot be known.
pub fn replay_to_send(
    trace: &mut Trace,
    only: Option<TurnId>,
    today: &Today,
    models: &Models,
) -> Result<BTreeSet<String>> {
    let mut problems = today.workspace.iter().flat_map(Workspace::problems);
    if let Some(problem) = problems.find(|problem| problem.broken) {
        return Err(Error::BrokenWorkspace {
            faults: vec![problem.to_string()],
        });
    }
    let mut replayer = Replayer::new(today, models);
    let mut cautions = BTreeSet::new();
    let mut any_changed = false;
    let recorded = trace.turns.clone();
    for (index, turn) in recorded.iter().enumerate() {
        if only.is_some_and(|id| id != turn.id) {
            continue;
        }
        let replayed = replayer.turn(turn);
        replayed.require_sendable()?;
        if replayed.overflow().is_some() {
            cautions.insert("the replayed text does not fit the budget".to_owned());
        }
        any_changed |= !replayed.changed.is_empty();
        trace.turns.set(index, replayed.turn);
    }
    if !any_changed {
        cautions.insert(
            "no section with a known template changes; this is what was recorded".to_owned(),
        );
    }
    Ok(cautions)
}
