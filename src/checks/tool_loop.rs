//! A model that makes the same call and gets the same result, again and again.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::messages::{last_reply_start, leaf_of_message, quote_part, user_speaks};
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::analysis::is_tool_error;
use crate::model::{Part, Trace, Turn, TurnId, hash_of};
use crate::text::{pattern, without_stamps};

pub const CHECK: Check = Check {
    name: "tool-loop",
    fires: "the same call gets the same result again and again",
    rationale: "\
The model has learnt nothing from the result, and each round costs the whole prompt. A loop is one call, or a
cycle of up to three, that comes four times with the same arguments and results while the user says nothing. A poll
whose result changes in the end is not reported. Errors that differ only in a request's id or a time are the same
result. It is a note if the result says that work is under way, or only that all is well.",
    example: "\
turn 2  find_ferry({\"route\": \"Ulsay\"})  ->  \"\"
turn 5  find_ferry({\"route\": \"Ulsay\"})  ->  \"\"",
    observer: || Box::new(ToolLoops::default()),
};

const LEAST_TIMES: usize = 4;
const LONGEST_CYCLE: usize = 3;
const MOST_ROUNDS: usize = LEAST_TIMES * LONGEST_CYCLE;

/// The calls of one reply and their results, each as a hash.
#[derive(Clone, Copy, PartialEq)]
struct Round {
    calls: u64,
    results: u64,
}

struct Loop {
    cycle: Vec<Round>,
    turns: Vec<TurnId>,
    /// One of its calls got another result in the end.
    was_poll: bool,
}

#[derive(Default)]
struct ToolLoops {
    loops: Vec<Loop>,
    /// The place in that list of each loop that may go on, by its latest turn.
    open: FxHashMap<TurnId, usize>,
}

impl Observer for ToolLoops {
    fn observe(&mut self, step: &CheckStep, _: &mut CheckReport) {
        let turn = step.turn;
        let open = turn.predecessor.and_then(|id| self.open.remove(&id));
        if open.is_none() && !repeats_a_call(turn) {
            return;
        }
        let recent: Vec<Round> = rounds(turn, gist).take(MOST_ROUNDS).collect();
        let Some(newest) = recent.first() else { return };
        if let Some(place) = open {
            let known = &mut self.loops[place];
            if known.cycle.contains(newest) {
                known.turns.push(turn.id);
                self.open.insert(turn.id, place);
                return;
            }
            known.was_poll = known.cycle.iter().any(|round| round.calls == newest.calls);
        }
        let length = (1..=LONGEST_CYCLE).find(|length| times(&recent, *length) >= LEAST_TIMES);
        if let Some(length) = length {
            self.open.insert(turn.id, self.loops.len());
            self.loops.push(Loop {
                cycle: recent[..length].to_vec(),
                turns: vec![turn.id],
                was_poll: false,
            });
        }
    }

    fn conclude(&self, trace: &Trace, report: &mut CheckReport) {
        for found in self.loops.iter().filter(|found| !found.was_poll) {
            let [first, last] =
                [0, found.turns.len() - 1].map(|at| &*trace.turns[found.turns[at].index()]);
            let Some((call, result)) = newest_call(first) else {
                continue;
            };
            let tool = call.call.as_ref().and_then(|call| call.tool.as_deref());
            let may_be_meant = may_be_meant(result);
            report.add_all(&found.turns, (tool, may_be_meant), || {
                let all: Vec<Round> = rounds(last, gist).collect();
                let got = if result.text.peek().trim().is_empty() {
                    "an empty result".to_owned()
                } else {
                    format!("the result {}", quote_part(result))
                };
                let message = format!(
                    "{} is called {} times with the same arguments and gets {got} each time; \
                     make the result say what to do instead, and limit the rounds",
                    tool.unwrap_or("a tool"),
                    times(&all, found.cycle.len()).max(LEAST_TIMES)
                );
                let leaf = leaf_of_message(first, first.prompt.messages.len() - 1);
                Finding::near(leaf, message).note_if(may_be_meant)
            });
        }
    }
}

/// Whether the newest call came often enough for a loop. It spares most turns the reading of results.
fn repeats_a_call(turn: &Turn) -> bool {
    let mut recent = rounds(turn, |_| 1).take(MOST_ROUNDS);
    recent.next().is_some_and(|newest| {
        1 + recent.filter(|round| round.calls == newest.calls).count() >= LEAST_TIMES
    })
}

/// Equal for results that say the same. An error often has a new id or time on each try.
fn gist(result: &Part) -> u64 {
    /// Short ids and durations, which only their names give away.
    static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)(?:request|req|trace|span|correlation|error|event|ray)[ _-]?id\W{1,6}[\w-]+",
            r"|(?:timestamp|duration|elapsed|latency)\w*\W{1,6}[0-9][0-9.:T-]*",
        ))
    });
    if is_failure(result) {
        hash_of(without_stamps(
            &LABELLED.replace_all(&result.text.peek(), ""),
        ))
    } else {
        result.text.fingerprint()
    }
}

/// The rounds since the user last spoke, the newest first. `digest` stands for a result's text.
fn rounds(turn: &Turn, digest: fn(&Part) -> u64) -> impl Iterator<Item = Round> {
    let mut end = turn.prompt.messages.len();
    std::iter::from_fn(move || {
        let start = last_reply_start(turn, end)?;
        let mut round = Round {
            calls: 0,
            results: 0,
        };
        for index in start..end {
            let message = &turn.prompt.messages[index];
            if user_speaks(message) {
                return None;
            }
            for part in &message.parts {
                let Some(link) = &part.call else { continue };
                if part.is_call() {
                    round.calls = hash_of((round.calls, &link.tool, &part.text));
                } else {
                    let media = part.media().map(|media| media.fingerprint);
                    round.results = hash_of((round.results, digest(part), media));
                }
            }
        }
        end = start;
        (round.calls != 0 && round.results != 0).then_some(round)
    })
}

/// How often the first `length` rounds come in a row.
fn times(rounds: &[Round], length: usize) -> usize {
    let cycles = rounds.chunks_exact(length);
    cycles
        .take_while(|cycle| **cycle == rounds[..length])
        .count()
}

/// The turn's last call, and its last result.
fn newest_call(turn: &Turn) -> Option<(&Part, &Part)> {
    let newest_first = || {
        let messages = turn.prompt.messages.iter().rev();
        messages.flat_map(|message| message.parts.iter().rev())
    };
    let call = newest_first().find(|part| part.is_call())?;
    let result = newest_first().find(|part| part.is_result())?;
    Some((call, result))
}

/// A poll that the log ends in, or a key that is pressed several times.
fn may_be_meant(result: &Part) -> bool {
    static HARMLESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)please wait|not.ready|^\W*(ok|done|success|true)\W*$"));
    static UNDER_WAY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)pending|running|in.progress|processing|queued|wait"));
    let text = result.text.peek();
    // "Error processing request" says nothing of work that goes on.
    HARMLESS.is_match(&text) || (UNDER_WAY.is_match(&text) && !is_failure(result))
}

/// Whether it is marked as an error, or opens as one. A key such as `"error": null` is no sign.
fn is_failure(result: &Part) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#"(?i)^\W*(?:\w+ ){0,3}(?:\w*error|\w*exception|failed|failure|cannot|could not|unable)(?:[^"'\w]|$)"#,
            r#"|^\W*status\W+(?:error|failed)"#,
        ))
    });
    is_tool_error(result) || OPENING.is_match(&result.text.peek())
}
