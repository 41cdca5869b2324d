//! Something that the user said, and that the model is no longer sent.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::messages::{has_whole_history, leaf_of_message, quote_part, user_speaks};
use super::{Check, CheckReport, CheckStep, Finding};
use crate::analysis::{Succession, spoken};
use crate::model::{Name, Part, Turn};

pub const CHECK: Check = Check {
    name: "lost-message",
    fires: "something that the user said leaves the context, by trimming or at a handoff (a note)",
    rationale: "\
The model cannot act on an allergy or an account number that it is no longer sent. Trimming is usually intended,
so this is a note, and it quotes the first message that was lost. A handoff is a tool call after which an agent
with other tools gets the user's last message. Greetings, and text that moved elsewhere in the prompt, are left out.",
    example: "\
turn 3  user  My son has a peanut allergy. ...   user  How long does it keep?
turn 4                                           user  How long does it keep? ...",
    observer: || Box::new(observe),
};

/// In bytes. What is shorter and holds no number is a greeting or a "yes".
const SHORTEST: usize = 16;
/// How many calls of other conversations may lie between the two sides of a handoff.
const MOST_BETWEEN: usize = 32;
/// How many of the missing texts are looked for in the rest of the prompt.
const MOST_SOUGHT: usize = 8;

fn observe(step: &CheckStep, report: &mut CheckReport) {
    let turn = step.turn;
    let before = match &step.succession {
        Some(link) if link.only_appends() => return,
        Some(link) => link.before,
        None => match handed_over_by(step) {
            Some(before) => before,
            None => return,
        },
    };
    let tool = handoff(turn, before);
    // A guard or a classifier is given only the last message, and takes nothing from the chat.
    let is_continued = |link: &Succession| link.goes_on() && link.is_same_agent();
    let goes_on = tool.is_some() || step.succession.as_ref().is_some_and(is_continued);
    if !goes_on || !has_whole_history(turn) || !has_whole_history(before) {
        return;
    }
    let Some(lost) = first_lost(turn, before) else {
        return;
    };
    report.add(turn.id, (tool, &turn.bot), || {
        let what = format!("the user's {} was last sent in turn {}", quote_part(lost), before.id);
        let message = match tool {
            Some(tool) => format!(
                "{what}, and is lost at the handoff {tool}; pass on the history, or the facts in it"
            ),
            None => format!(
                "{what}, and is then cut from the history; if it still matters, keep it or a summary"
            ),
        };
        Finding::near(leaf_of_message(turn, 0), message).note()
    });
}

/// An agent that is given only the last message shares no history with the one before it, so without
/// ids it starts a conversation of its own.
fn handed_over_by<'a>(step: &CheckStep<'a>) -> Option<&'a Arc<Turn>> {
    let turn = step.turn;
    if turn.thread.is_recorded() || !all_spoken(turn).any(|part| says_something(part)) {
        return None;
    }
    let earlier = (0..turn.id.index()).rev().take(MOST_BETWEEN);
    earlier
        .map(|index| &step.subject.trace.turns[index])
        .find(|before| {
            before.exchange.ids.user == turn.exchange.ids.user && handoff(turn, before).is_some()
        })
}

/// The tool that `before` called, if `turn` is another agent's go at the same message.
fn handoff<'a>(turn: &Turn, before: &'a Turn) -> Option<&'a Name> {
    let tools = |turn: &Turn| turn.prompt.tools.as_ref().map(|tools| tools.content);
    let last_said = |turn: &Turn| {
        let mut newest_first = turn.prompt.messages.iter().rev();
        Some(newest_first.find(|message| user_speaks(message))?.content)
    };
    if tools(turn) == tools(before) || last_said(turn)? != last_said(before)? {
        return None;
    }
    let call = before.reply_leaves().find(|leaf| leaf.is_tool_call())?;
    let tool = call.tool()?;
    let is_still_offered = turn.prompt.tools().any(|offered| offered.name == *tool);
    (!is_still_offered).then_some(tool)
}

fn first_lost<'a>(turn: &Turn, before: &'a Turn) -> Option<&'a Arc<Part>> {
    let (old, new) = (&before.prompt.messages, &turn.prompt.messages);
    // If the last message stayed where it was, those before it were edited, and none was cut.
    let last = old.len().checked_sub(1)?;
    if new.get(last).map(|message| message.content) == Some(old[last].content) {
        return None;
    }
    let kept: FxHashSet<u64> = new.iter().map(|message| message.content).collect();
    // Only answered messages count. The others may be context that is rebuilt for each call.
    let is_answered = |index: usize| !user_speaks(&old[index + 1]);
    (0..last)
        .filter(|index| !kept.contains(&old[*index].content) && is_answered(*index))
        .flat_map(|index| spoken(&old[index]))
        .filter(|part| says_something(part))
        .take(MOST_SOUGHT)
        .find(|part| !is_elsewhere(turn, part))
}

fn all_spoken(turn: &Turn) -> impl Iterator<Item = &Arc<Part>> {
    turn.prompt.messages.iter().flat_map(|it| spoken(it))
}

fn says_something(part: &Part) -> bool {
    part.text.len() >= SHORTEST || part.text.contains(|c: char| c.is_ascii_digit())
}

/// It may now be quoted in a longer text, or be sent without the context that was wrapped around it.
fn is_elsewhere(turn: &Turn, missing: &Part) -> bool {
    let missing = missing.text.peek();
    let mut parts = turn.prompt.parts();
    parts.any(|(_, part)| part.text.peek().contains(missing.trim()))
        || all_spoken(turn)
            .any(|part| part.text.len() >= SHORTEST && missing.contains(&*part.text.peek()))
}
