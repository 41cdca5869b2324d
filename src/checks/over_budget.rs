use rustc_hash::FxHashSet;

use super::finding::named;
use super::{Check, Finding, Report, Subject};
use crate::display;
use crate::model::{Section, SectionId, Status, ThreadId, Turn};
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
    in_turns,
    in_files: None,
};

fn in_turns(subject: &Subject, report: &mut Report) {
    let mut lost: FxHashSet<(&ThreadId, &SectionId)> = FxHashSet::default();
    for turn in &subject.trace.turns {
        for leaf in turn.leaves().filter(|leaf| is_crowded_out(leaf, turn)) {
            let was_sent = || {
                subject
                    .trace
                    .predecessor(turn)
                    .and_then(|before| before.find(&leaf.id))
                    .is_some_and(|old| old.is_sent())
            };
            if lost.contains(&(&turn.thread, &leaf.id)) || was_sent() {
                lost.insert((&turn.thread, &leaf.id));
                report.add(turn, &leaf.id, || {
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
        let reported = turn
            .usage
            .input
            .filter(|reported| turn.is_estimated() || *reported > turn.tokens());
        let tokens = reported.unwrap_or(turn.tokens());
        let limits = [
            ("its budget", turn.budget),
            ("the model's window", window(turn)),
        ];
        let exceeded = limits
            .into_iter()
            .find_map(|(name, limit)| Some((name, limit.filter(|limit| tokens > *limit)?)));
        let Some((name, limit)) = exceeded else {
            continue;
        };
        report.add(turn, (name, limit, &turn.bot), || {
            let count = reported.map_or_else(|| display::tokens(turn, tokens), thousands);
            let over = format!(
                "{count} tokens are {} over {name} of {}",
                thousands(tokens - limit),
                thousands(limit)
            );
            match turn.sent_leaves().max_by_key(|leaf| leaf.tokens()) {
                Some(largest) => {
                    let size = display::tokens(turn, largest.tokens());
                    Finding::about(
                        largest,
                        format!(
                            "{over}; cut or drop something, such as {} ({size})",
                            largest.id
                        ),
                    )
                }
                None => Finding::new(format!("{over}; send less")),
            }
        });
    }
}

fn is_crowded_out(leaf: &Section, turn: &Turn) -> bool {
    leaf.status == Status::Dropped
        && leaf.role.instructs()
        && !matches!(&*leaf.kind, "memory" | "preference" | "tools" | "message")
        && turn.budget.is_some()
        && leaf
            .reason
            .as_ref()
            .is_some_and(|reason| reason.value.to_lowercase().contains("budget"))
}

/// Some providers sell a longer window under the same name. A call that was answered had one.
fn window(turn: &Turn) -> Option<i64> {
    let was_answered = turn.error.is_none() && turn.usage.input.is_some();
    turn.tally
        .as_ref()?
        .window
        .filter(|_| !(was_answered && turn.is_estimated()))
}
