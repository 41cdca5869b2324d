//! A conversation that goes on without its system prompt.

use rustc_hash::FxHashMap;

use super::finding::quote;
use super::messages::has_whole_history;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::model::{Role, Section, Turn, TurnId};

pub const CHECK: Check = Check {
    name: "lost-instructions",
    fires: "a conversation loses its system prompt",
    rationale: "\
The model goes on with none of its rules. The usual causes are a framework that adds the system prompt only to an
empty history, trimming that counts it as the oldest message, and `previous_response_id`, which does not carry
`instructions` over. A call to another model, or one that also drops the tools, is taken for a helper's.",
    example: "\
turn 1  system  Never promise a refund.   user  Do you take bicycles?
turn 2                                    user  Do you take bicycles? ... Refund my ticket.",
    observer: || Box::new(LostInstructions::default()),
};

#[derive(Default)]
struct LostInstructions {
    /// For each turn that has lost them, the last turn that had them.
    lost: FxHashMap<TurnId, TurnId>,
}

impl Observer for LostInstructions {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let turn = step.turn;
        let Some(link) = &step.succession else { return };
        let before = link.before;
        if turn.gaps.system || !has_whole_history(turn) || has_system_prompt(turn) {
            return;
        }
        let had = match self.lost.get(&before.id) {
            Some(id) => &step.subject.trace.turns[id.index()],
            None if has_system_prompt(before) => before,
            None => return,
        };
        let Some(lost) = had.sent_leaves().find(|leaf| instructs(leaf)) else {
            return;
        };
        if !link.goes_on() || !is_same_agent(turn, before) || is_still_sent(turn, had, lost) {
            return;
        }
        self.lost.insert(turn.id, had.id);
        report.add(turn.id, &turn.bot, || {
            let text = quote(&lost.text, 0..lost.text.len());
            let what = format!("the system prompt of turn {} ({text}) is gone", had.id);
            Finding::near(
                turn.history().first().and_then(|row| row.leaves().next()),
                format!("{what}; send it with every call"),
            )
        });
    }
}

fn has_system_prompt(turn: &Turn) -> bool {
    let mut parts = turn.prompt.system.iter().flat_map(|message| &message.parts);
    parts.any(|part| !part.text.is_empty())
}

fn instructs(leaf: &Section) -> bool {
    leaf.is_instruction() && !leaf.text.trim().is_empty()
}

fn is_same_agent(turn: &Turn, before: &Turn) -> bool {
    let drops_tools = before.prompt.tools.is_some() && turn.prompt.tools.is_none();
    let mut newest_first = turn.prompt.messages.iter().rev();
    turn.bot == before.bot
        && !turn.has_other_model(before)
        && !drops_tools
        && newest_first.any(|message| message.role == Role::Assistant)
}

/// Whether the prompt moved into the history, or the provider's count shows that a tracer merely
/// left it out.
fn is_still_sent(turn: &Turn, had: &Turn, lost: &Section) -> bool {
    let is_counted = turn.rebuilt && turn.remainder() - had.remainder() >= lost.tokens() * 3 / 4;
    let start = lost.text.trim().lines().next().unwrap_or_default();
    let mut opening = turn.history().iter().take(2).flat_map(Section::leaves);
    is_counted || opening.any(|leaf| instructs(leaf) || leaf.text.contains(start))
}
