//! The open run: what it finds as turns arrive, and what it publishes.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use promptscope::internals::checks::Checks;
use promptscope::internals::config::Folders;
use promptscope::internals::import::Input;
use promptscope::internals::model::{Trace, Turn};
use promptscope::internals::run::{LiveRun, Options, Run, Snapshot};
use promptscope::internals::sources::Sources;
use promptscope::tokens::Models;
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::logs::{load, numbers};
use crate::support::{Sandbox, seeded};

fn options() -> Options {
    Options {
        models: Arc::new(Models::builtin()),
        maps: Default::default(),
        sources: Sources {
            paths: Vec::new(),
            base: None,
            folders: Folders::under("unused".as_ref()),
        },
        workspace: None,
        checks: Some(Checks::default()),
    }
}

pub fn run_of(trace: &Trace) -> Run {
    let mut run = Run::new(options()).unwrap();
    for turn in &trace.turns {
        run.append(turn.clone());
    }
    run
}

fn call(system: &str, tools: &[&str], messages: &[Value]) -> Value {
    let tools: Vec<_> = tools
        .iter()
        .map(|name| json!({"type": "function", "function": {"name": name}}))
        .collect();
    let messages = [&[json!({"role": "system", "content": system})], messages].concat();
    json!({"thread": "t", "request": {"model": "gpt-4o", "messages": messages, "tools": tools}})
}

fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

#[test]
fn a_tool_that_is_offered_later_shows_that_an_earlier_prompt_promised_it() {
    let system = "Use roll_back if a deploy fails.";
    let without = call(system, &["deploy"], &[user("Go.")]);
    let with = call(system, &["deploy", "roll_back"], &[user("Go.")]);
    assert!(
        run_of(&load(std::slice::from_ref(&without)))
            .findings()
            .is_empty()
    );
    let findings = run_of(&load(&[without.clone(), with, without])).findings();
    assert_eq!(findings[0].check, "capability-mismatch");
    assert_eq!(numbers(&findings[0].turns), [1, 3]);
}

proptest! {
    #![proptest_config(seeded(16))]

    /// A turn that is read by itself has no predecessor to take anything over from.
    #[test]
    fn a_turn_has_the_same_count_and_faults_in_a_run_as_alone(
        steps in vec((0..90usize, vec(0..8u8, 1..45)), 1..6),
    ) {
        let message = |kind: &u8| match kind {
            0 => user("The database is postgres://app:x9Kq2Lm7Zp4@db/main"),
            1 => json!({"role": "developer", "content": "Greet {user_name} first."}),
            2..5 => json!({"role": "assistant", "content": "Done."}),
            _ => user("And the next?"),
        };
        let mut history = vec![user("Hello.")];
        let mut log = Vec::new();
        for (kept, added) in &steps {
            history.truncate(kept + 1);
            history.extend(added.iter().map(message));
            log.push(call("Be brief.", &[], &history));
        }
        let faults = |run: &Run, turn: &Turn| -> Vec<&str> {
            let findings = run.findings().into_iter().filter(|finding| finding.turns.contains(&turn.id));
            let mut checks: Vec<_> = findings.map(|finding| finding.check).collect();
            checks.retain(|check| ["secret", "unresolved-variable"].contains(check));
            checks.sort();
            checks
        };
        let run = run_of(&load(&log));
        for (turn, line) in run.trace().turns.iter().zip(log) {
            let alone = run_of(&load(&[line]));
            let only = &alone.trace().turns[0];
            prop_assert_eq!(turn.tokens(), only.tokens());
            prop_assert_eq!(turn.sections[1].tokens(), only.sections[1].tokens());
            prop_assert_eq!(faults(&run, turn), faults(&alone, only));
        }
    }
}

#[test]
fn a_live_run_previews_the_first_turn_and_then_follows_the_file() {
    let sandbox = Sandbox::new();
    let first = call("Be brief.", &[], &[user("Hello.")]);
    sandbox.write_lines("t.jsonl", std::slice::from_ref(&first));
    let (sender, snapshots) = mpsc::channel();
    let inputs = vec![Input::named(&sandbox.path("t.jsonl"))];
    let live = LiveRun::open(inputs, options(), move |snapshot| {
        drop(sender.send(snapshot.unwrap()))
    });
    let next = || snapshots.recv_timeout(Duration::from_secs(60));
    let loaded = |turns: usize| -> Snapshot {
        let mut all = std::iter::repeat_with(|| next().unwrap());
        all.find(|snapshot| snapshot.loading.is_none() && snapshot.trace.turns.len() == turns)
            .unwrap()
    };

    assert!(next().unwrap().trace.turns[0].tally.is_none());
    let before = loaded(1);
    assert!(before.trace.turns[0].tokens() > 0 && before.findings.unwrap().is_empty());

    let second = call("Be brief, {user_name}.", &[], &[user("Hello.")]);
    let mut file = std::fs::File::options()
        .append(true)
        .open(sandbox.path("t.jsonl"))
        .unwrap();
    std::io::Write::write_all(&mut file, format!("{second}\n").as_bytes()).unwrap();
    let after = loaded(2);
    assert!(Arc::ptr_eq(&before.trace.turns[0], &after.trace.turns[0]));
    assert!(after.marks[1].instructions);
    assert_eq!(after.findings.unwrap()[0].check, "unresolved-variable");

    // Notes are placed at the first snapshot with findings, so that must have every turn.
    sandbox.write_lines("new.jsonl", &[second.clone(), first, second]);
    std::fs::rename(sandbox.path("new.jsonl"), sandbox.path("t.jsonl")).unwrap();
    let mut all = std::iter::repeat_with(|| next().unwrap());
    let checked = all.find(|snapshot| snapshot.restarts > 0 && snapshot.findings.is_some());
    assert_eq!(checked.unwrap().trace.turns.len(), 3);

    drop(live);
    while next().is_ok() {}
    assert_eq!(next().unwrap_err(), mpsc::RecvTimeoutError::Disconnected);
}
