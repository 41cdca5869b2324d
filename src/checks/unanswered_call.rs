//! A conversation that ends on a tool call of a kind that is usually answered.

use rustc_hash::FxHashMap;

use super::messages::pause;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::model::{Name, ThreadId, Trace, TurnId};

pub const CHECK: Check = Check {
    name: "unanswered-call",
    fires: "a conversation ends on a tool call whose result the model never gets (a note)",
    rationale: "\
The tool crashed or the loop ran out of steps, and the user is left with no answer. It needs a recorded conversation id,
and a log that goes on for ten more minutes. Some tools are meant to end a task, so the tool must get its result at least
three times as often as not.",
    example: "turn 9  user  Book the 07:10.   ->  book({\"time\": \"07:10\"})      (the conversation's last call)",
    observer: || Box::new(UnansweredCalls::default()),
};

/// In seconds, how long a tool may take.
const PATIENCE: i64 = 600;
const USUALLY: usize = 3;

#[derive(Default)]
struct UnansweredCalls {
    /// The last turn of each conversation that has, so far, ended on a call.
    waiting: FxHashMap<ThreadId, TurnId>,
    /// How many results of each tool were sent.
    answered: FxHashMap<Name, usize>,
}

impl Observer for UnansweredCalls {
    fn observe(&mut self, step: &CheckStep, _: &mut CheckReport) {
        let turn = step.turn;
        if !turn.thread.is_recorded() {
            return;
        }
        if self.waiting.remove(&turn.thread).is_some() {
            let results = step.new_sent().filter(|(_, leaf)| leaf.is_tool_result());
            for tool in results.filter_map(|(_, leaf)| leaf.tool().cloned()) {
                *self.answered.entry(tool).or_default() += 1;
            }
        }
        if turn
            .answer_leaves()
            .last()
            .is_some_and(|leaf| leaf.is_tool_call())
        {
            self.waiting.insert(turn.thread.clone(), turn.id);
        }
    }

    fn conclude(&self, trace: &Trace, report: &mut CheckReport) {
        let mut by_tool: FxHashMap<&Name, Vec<TurnId>> = FxHashMap::default();
        let last_leaf = |id: TurnId| trace.turns[id.index()].answer_leaves().last();
        for &id in self.waiting.values() {
            let waited =
                (trace.turns.last()).and_then(|last| pause(&trace.turns[id.index()], last));
            if waited >= Some(PATIENCE)
                && let Some(tool) = last_leaf(id).and_then(|leaf| leaf.tool())
            {
                by_tool.entry(tool).or_default().push(id);
            }
        }
        for (tool, mut turns) in by_tool {
            let answered = self.answered.get(tool).copied().unwrap_or(0);
            if answered >= USUALLY * turns.len() {
                turns.sort();
                report.add_all(&turns, tool, || {
                    let what = format!("the conversation ends on a call of {tool}, which elsewhere gets its result {answered} times");
                    let advice = "see what stopped the application, and send the model errors too";
                    Finding::near(last_leaf(turns[0]), format!("{what}; {advice}")).note()
                });
            }
        }
    }
}
