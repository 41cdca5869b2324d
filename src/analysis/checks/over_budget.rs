use super::{Check, Finding, Report, Subject};
use crate::model::Turn;
use crate::text::thousands;

pub const CHECK: Check = Check {
    name: "over-budget",
    fires: "the turn exceeds its budget or the model's window",
    rationale: "\
Past the window, the provider refuses the call or cuts it where you cannot see. Past your own budget, the
assembler's limit is not holding. The provider's count is used where it is higher than ours, or ours is an
estimate. The finding points at the largest section.",
    example: r#"{"budget": 8000, "request": {...}, "response": {"usage": {"prompt_tokens": 9140}}}"#,
    run,
};

fn run(subject: &Subject, report: &mut Report) {
    for turn in &subject.trace.turns {
        let reported = turn.usage.input.filter(|reported| turn.is_estimated() || *reported > turn.tokens());
        let tokens = reported.unwrap_or(turn.tokens());
        let limits = [("its budget", turn.budget), ("the model's window", window(turn))];
        let exceeded =
            limits.into_iter().find_map(|(name, limit)| Some((name, limit.filter(|limit| tokens > *limit)?)));
        let Some((name, limit)) = exceeded else { continue };
        report.add(turn, (name, limit, &turn.bot), || {
            let count = reported.map_or_else(|| turn.marked(tokens), thousands);
            let over = format!("{count} tokens are {} over {name} of {}", thousands(tokens - limit), thousands(limit));
            match turn.sent_leaves().max_by_key(|leaf| leaf.tokens()) {
                Some(largest) => {
                    let size = turn.marked(largest.tokens());
                    Finding::about(largest, format!("{over}; cut or drop something, such as {} ({size})", largest.id))
                }
                None => Finding::new(format!("{over}; send less")),
            }
        });
    }
}

/// Some providers sell a longer window under the same name. A call that was answered had one.
fn window(turn: &Turn) -> Option<i64> {
    let was_answered = turn.error.is_none() && turn.usage.input.is_some();
    turn.tally.get()?.window.filter(|_| !(was_answered && turn.is_estimated()))
}
