//! A turn that does not fit, or only fits because it lost instructions.

use rustc_hash::FxHashSet;

use super::finding::named;
use super::messages::largest_leaf;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::display;
use crate::model::{Section, SectionId, SectionKind, Status, ThreadId, Turn};
use crate::text::thousands;

pub const CHECK: Check = Check {
    name: "over-budget",
    fires: "the turn exceeds its budget or the model's window, or only fits because it lost instructions",
    rationale: "\
Past the window, the provider refuses the call or cuts it where you cannot see. Past your own budget, the
assembler's limit is not holding. The provider's count is used where it is higher than ours, or ours is an
estimate. The finding points at the largest section.

A turn that fits is still reported if instructions that its conversation had been sending are now recorded as
dropped for the budget: the model goes on without a rule that it had. Memories, tools and
history are expected to come and go.",
    example: r#"{"budget": 8000, "request": {...}, "response": {"usage": {"prompt_tokens": 9140}}}"#,
    observer: || Box::new(OverBudget::default()),
};

#[derive(Default)]
struct OverBudget {
    /// The instructions that each conversation has lost to its budget.
    lost: FxHashSet<(ThreadId, SectionId)>,
}

impl Observer for OverBudget {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        if step.turn.budget.is_some() {
            self.lost_instructions(step, report);
        }
        over_limit(step.turn, report);
    }
}

impl OverBudget {
    fn lost_instructions(&mut self, step: &CheckStep, report: &mut CheckReport) {
        for leaf in step.turn.leaves().filter(|leaf| is_crowded_out(leaf)) {
            let key = (step.turn.thread.clone(), leaf.id.clone());
            let earlier = step.predecessor.and_then(|before| before.find(&leaf.id));
            if !self.lost.contains(&key) && !earlier.is_some_and(|earlier| earlier.is_sent()) {
                continue;
            }
            self.lost.insert(key);
            report.add(step.turn.id, &leaf.id, || {
                let what = format!(
                    "{} no longer fits the budget, so the model goes on without it",
                    named(leaf)
                );
                Finding::at(
                    leaf,
                    0..leaf.text.len(),
                    format!("{what}; raise its priority, or drop history first"),
                )
            });
        }
    }
}

fn over_limit(turn: &Turn, report: &mut CheckReport) {
    let reported = turn.surer_count();
    let tokens = reported.unwrap_or(turn.tokens());
    let (name, limit) = match (turn.budget, window(turn)) {
        (Some(budget), _) if tokens > budget => ("its budget", budget),
        (_, Some(window)) if tokens > window => ("the model's window", window),
        _ => return,
    };
    report.add(turn.id, (name, limit, &turn.bot), || {
        let count = reported.map_or_else(|| display::tokens(turn, tokens), thousands);
        let over = format!(
            "{count} tokens are {} over {name} of {}",
            thousands(tokens - limit),
            thousands(limit)
        );
        too_long(turn, &over).unwrap_or_else(|| Finding::new(format!("{over}; send less")))
    });
}

/// A finding that says `what` is wrong, and points at the largest section.
pub fn too_long(turn: &Turn, what: &str) -> Option<Finding> {
    let largest = largest_leaf(turn)?;
    let size = display::tokens(turn, largest.tokens());
    let advice = format!("cut or drop something, such as {} ({size})", largest.id);
    Some(Finding::about(largest, format!("{what}; {advice}")))
}

fn is_crowded_out(leaf: &Section) -> bool {
    leaf.status == Status::Dropped
        && leaf.role.instructs()
        && !matches!(
            leaf.kind,
            SectionKind::Memory
                | SectionKind::Preference
                | SectionKind::Tools
                | SectionKind::Message
        )
        && leaf
            .reason
            .as_ref()
            .is_some_and(|reason| reason.value.to_lowercase().contains("budget"))
}

/// `None` if the window is uncertain: an open model's depends on its server, and a call that was
/// answered may have had a longer one that is sold under the same name.
fn window(turn: &Turn) -> Option<i64> {
    let was_answered = turn.error.is_none() && turn.usage.input.is_some();
    if turn.window_varies() || (was_answered && turn.is_estimated()) {
        return None;
    }
    turn.tally.as_ref()?.window
}
