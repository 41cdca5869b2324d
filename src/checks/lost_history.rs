//! A conversation that does not keep what has happened in it.

use rustc_hash::FxHashMap;

use super::messages::{has_whole_history, leaf_of_message, pause, quote_part, user_speaks};
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::analysis::{Course, Succession, calls, said, spoken};
use crate::model::{Message, Part, Role, Turn, TurnId};
use crate::text::counted;

pub const CHECK: Check = Check {
    name: "lost-history",
    fires: "each question takes the place of the one before, or finished work vanishes with no summary",
    rationale: "\
The model meets a follow-up as a stranger, or runs its tools a second time. The first kind needs a recorded conversation
id. A batch under one id is left out: its questions share a template, its answers are data, or its calls come with no
pause. It is an error from the third call that has no history at all, and until then a note. Work that vanishes is a
note if the user adds nothing, as when an answer is asked for anew.",
    example: "\
turn 1  user  Book two seats to Ulsay.   ->  Booked.
turn 2  user  Add a bicycle to that.     ->  To what?",
    observer: || Box::new(LostHistory::default()),
};

/// In seconds, the least that a person takes to read and to type.
const HUMAN_PAUSE: i64 = 3;
/// In bytes. Questions that start or end with this much in common were made from a template.
const TEMPLATE: usize = 20;
/// In bytes. A longer message may be a summary.
const SHORTEST_SUMMARY: usize = 200;
/// In bytes. A shorter reply is a label or a score.
const SHORTEST_PROSE: usize = 12;
/// In bytes, how much a system prompt's length changes with its clock alone.
const CLOCK: usize = 16;

#[derive(Default)]
struct LostHistory {
    /// For the latest call of each conversation that forgets, how many in a row have.
    streaks: FxHashMap<TurnId, usize>,
}

impl Observer for LostHistory {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let Some(link) = &step.succession else { return };
        let streak = self.streaks.remove(&link.before.id).unwrap_or(0) + 1;
        let (turn, before) = (step.turn, link.before);
        if link.course != Course::Left || !has_whole_history(turn) || !has_whole_history(before) {
            return;
        }
        vanished_work(link, report);
        let Some(forgotten) = replaced_question(link) else {
            return;
        };
        self.streaks.insert(turn.id, streak);
        let has_history = (turn.prompt.messages.iter()).any(|it| it.role == Role::Assistant);
        // Within a history, that is how an edited question looks.
        if has_history && streak == 1 {
            return;
        }
        let fault = ("replaced", &turn.bot, has_history);
        report.add(turn.id, fault, || {
            let (asked, id) = (quote_part(forgotten), before.id);
            let what = format!("{asked} and its reply, from turn {id}, are not sent");
            let advice = "if this is one conversation, send its history with each call";
            let leaf = leaf_of_message(turn, link.shared);
            Finding::near(leaf, format!("{what}; {advice}")).note()
        });
        if !has_history && streak > 1 && pause(before, turn).is_some() {
            report.raise(fault);
        }
    }
}

/// The earlier question, if a person's next one stands in its place and nothing tells of it.
fn replaced_question<'a>(link: &Succession<'a>) -> Option<&'a Part> {
    let (turn, before) = (link.turn, link.before);
    let lengths = [&**before, turn].map(|turn| turn.prompt.messages.len());
    // A log that keeps only the user's words does not show what was sent with them.
    let has_only_words = turn.exchange.from_text && link.shared == 0;
    if has_only_words
        || !turn.thread.is_recorded()
        || lengths != [link.shared + 1; 2]
        || pause(before, turn).is_some_and(|seconds| seconds < HUMAN_PAUSE)
    {
        return None;
    }
    let old = spoken(link.displaced().next()?).last()?;
    let new = spoken(link.added().next()?).last()?;
    let answer = said(before);
    let is_prose = answer.len() >= SHORTEST_PROSE && !answer.starts_with(['{', '[', '`']);
    let is_chat = is_prose && calls(before).next().is_none() && !share_a_template(old, new);
    let is_retold = || new.text.contains(old.text.trim()) || new.text.contains(answer.trim());
    (is_chat && keeps_instructions(link) && !is_retold()).then_some(old)
}

fn share_a_template(old: &Part, new: &Part) -> bool {
    let (old, new) = (old.text.as_bytes(), new.text.as_bytes());
    let starts = [old, new].map(|text| text.first_chunk::<TEMPLATE>());
    let ends = [old, new].map(|text| text.last_chunk::<TEMPLATE>());
    [starts, ends].iter().any(|[a, b]| a.is_some() && a == b)
}

/// A system prompt that has grown may have gained the history, or a summary of it.
fn keeps_instructions(link: &Succession) -> bool {
    let size = |turn: &Turn| turn.prompt.system.iter().map(|it| bytes(it)).sum::<usize>();
    size(link.before).abs_diff(size(link.turn)) <= CLOCK && link.is_same_agent()
}

fn bytes(message: &Message) -> usize {
    message.parts.iter().map(|part| part.text.len()).sum()
}

/// The task is still there, and the tools' results are not, nor is any reply that could sum them up.
fn vanished_work(link: &Succession, report: &mut CheckReport) {
    let is_brief = |message: &Message| user_speaks(message) && bytes(message) < SHORTEST_SUMMARY;
    let added: Vec<_> = link.added().take(2).collect();
    if link.shared == 0 || added.len() > 1 || !added.iter().all(|it| is_brief(it)) {
        return;
    }
    let parts = link.displaced().flat_map(|message| &message.parts);
    let results = parts.filter(|part| part.is_result()).count();
    if results == 0 || link.displaced().any(|it| user_speaks(it)) || !keeps_instructions(link) {
        return;
    }
    let turn = link.turn;
    let may_be_meant = added.is_empty() || turn.rebuilt;
    report.add(turn.id, ("vanished", &turn.bot, may_be_meant), || {
        let (work, id) = (counted(results, "tool result"), link.before.id);
        let what = format!("the work up to turn {id}, with {work}, is gone with no summary");
        let advice = "store each step as it ends, also when a run is interrupted";
        let leaf = leaf_of_message(turn, link.shared - 1);
        Finding::near(leaf, format!("{what}; {advice}")).note_if(may_be_meant)
    });
}
