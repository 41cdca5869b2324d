//! Replayed turns that are going to leave the program, and so must be fit to send to a model.

use std::collections::BTreeSet;

use super::Replayer;
use super::tree::forget_deltas;
use crate::model::Trace;
use crate::tokens::Models;
use crate::workspace::Workspace;
use crate::{Error, Result};

/// Replays one turn of `trace`, or all of them, in place, and returns what the user should know.
/// Refuses a broken workspace, and a template with a variable that a turn has no value for.
pub fn replay_to_send(
    trace: &mut Trace,
    only: Option<usize>,
    workspace: &Workspace,
    models: &Models,
) -> Result<BTreeSet<String>> {
    if let Some(problem) = workspace.problems().iter().find(|problem| problem.broken) {
        return Err(Error::Refused(problem.to_string()));
    }
    let mut replayer = Replayer::new(workspace, models);
    let (mut cautions, mut changed) = (BTreeSet::new(), vec![false; trace.turns.len()]);
    for turn in trace
        .turns
        .iter_mut()
        .filter(|turn| only.is_none_or(|number| number == turn.number))
    {
        let replayed = replayer.turn(turn);
        if let Some(name) = replayed
            .changed
            .iter()
            .flat_map(|change| &change.unresolved)
            .next()
        {
            let advice = "take it out of the template";
            return Err(Error::Refused(format!(
                "turn {} has no value for {}; {advice}",
                turn.number, name.written
            )));
        }
        let doubts = replayed
            .unproven
            .iter()
            .map(|one| format!("{} stays as recorded: {}", one.section, one.doubt));
        cautions.extend(doubts.chain(replayed.outdated.iter().cloned()));
        cautions.extend(
            replayed
                .overflow()
                .map(|_| "the replayed text does not fit the budget".to_owned()),
        );
        changed[turn.number - 1] = !replayed.changed.is_empty();
        *turn = replayed.turn;
    }
    forget_deltas(trace, &changed);
    if !changed.contains(&true) {
        cautions.insert(
            "no section with a known template changes; this is what was recorded".to_owned(),
        );
    }
    Ok(cautions)
}
