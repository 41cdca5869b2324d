//! A file that changes while it is open.

use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crate::fixtures::{self, ask, entry, gen_ai, otlp, says, span};
use crate::support::Sandbox;
use crate::{MODELS, lines, load, replied, sent};
use promptscope::internals::import::{Event, Input, Mode, stream};
use promptscope::internals::model::Trace;
use serde_json::json;

/// What an interface would hold.
struct Follower {
    sandbox: Sandbox,
    events: Receiver<Event>,
    trace: Trace,
    waiting_lines: Vec<usize>,
    restarts: usize,
}

impl Follower {
    fn of(content: &str) -> Follower {
        let sandbox = Sandbox::new();
        sandbox.write("log", content);
        Follower::start(sandbox)
    }

    fn start(sandbox: Sandbox) -> Follower {
        Follower::through(sandbox, None)
    }

    fn through(sandbox: Sandbox, map: Option<&str>) -> Follower {
        let maps = crate::maps_of(map).unwrap();
        let (sender, events) = channel();
        let inputs = [Input::File(sandbox.path("log"))];
        let forward = move |event| {
            sender
                .send(event)
                .map_or(ControlFlow::Break(()), ControlFlow::Continue)
        };
        std::thread::spawn(move || stream(&inputs, &maps, &MODELS, Mode::Follow, forward));
        Follower {
            sandbox,
            events,
            trace: Trace::default(),
            waiting_lines: Vec::new(),
            restarts: 0,
        }
    }

    fn append(&self, bytes: impl AsRef<[u8]>) {
        append(&self.sandbox.path("log"), bytes.as_ref());
    }

    fn until(&mut self, holds: impl Fn(&Follower) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !holds(self) {
            match self.events.recv_timeout(deadline - Instant::now()).unwrap() {
                Event::Turn(turn, _) => self.trace.turns.push(turn),
                Event::Problem(problem) => panic!("{problem}"),
                Event::CaughtUp(unfinished) => {
                    self.waiting_lines = unfinished.iter().map(|line| line.place.line).collect()
                }
                Event::Restarted => {
                    (self.trace, self.restarts) = (Trace::default(), self.restarts + 1)
                }
                Event::Idle => assert!(Instant::now() < deadline, "still {:?}", self.questions()),
            }
        }
    }

    fn questions(&self) -> Vec<String> {
        self.trace
            .turns
            .iter()
            .map(|turn| turn.leaves().last().unwrap().text.to_string())
            .collect()
    }
}

fn append(path: &Path, bytes: &[u8]) {
    fs::OpenOptions::new()
        .append(true)
        .open(path)
        .unwrap()
        .write_all(bytes)
        .unwrap();
}

fn asking(questions: &[&str]) -> String {
    lines(
        &questions
            .iter()
            .map(|question| ask("s", question))
            .collect::<Vec<_>>(),
    )
}

fn summary(trace: &Trace) -> Vec<(Vec<String>, Vec<String>, Option<i64>)> {
    trace
        .turns
        .iter()
        .map(|turn| (sent(turn), replied(turn), turn.usage.input))
        .collect()
}

#[test]
fn a_half_written_line_waits_for_its_end() {
    let mut follower = Follower::of(&asking(&["one"]));
    follower.until(|now| now.questions() == ["one"]);
    let line = asking(&["двa"]);
    let (start, end) = line.as_bytes().split_at(line.find('в').unwrap() + 1);
    follower.append(start);
    follower.until(|now| now.waiting_lines == [2]);
    follower.append(end);
    follower.until(|now| now.questions() == ["one", "двa"] && now.waiting_lines.is_empty());
    assert_eq!(follower.restarts, 0);
}

#[test]
fn a_truncated_or_rotated_file_is_read_again() {
    let mut follower = Follower::of(&asking(&["one", "two"]));
    follower.until(|now| now.questions().len() == 2);
    follower.sandbox.write("log", "");
    follower.until(|now| now.restarts == 1);
    follower.append(asking(&["three"]));
    follower.until(|now| now.questions() == ["three"]);

    fs::rename(follower.sandbox.path("log"), follower.sandbox.path("log.1")).unwrap();
    follower
        .sandbox
        .write("log", asking(&["four", "five", "six"]));
    follower.until(|now| now.questions() == ["four", "five", "six"]);
}

#[test]
fn calls_that_were_held_back_end_up_whole_and_once_wherever_the_file_was_first_seen() {
    let mut transcript = fixtures::claude_code();
    transcript.push(entry("6", "5", says("m2", "Shall I hold one?")));
    let usage_only = json!({"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 90});
    let spans = vec![
        otlp(&[span("out", "", 1, usage_only)]),
        otlp(&[span("in", "out", 2, gen_ai())]),
        otlp(&[span("next", "", 3, gen_ai())]),
    ];
    std::thread::scope(|scope| {
        for (records, first_call) in [(&transcript, 3), (&fixtures::codex(), 5), (&spans, 1)]
            .map(|(records, at)| (records.clone(), at))
        {
            for cut in first_call..records.len() {
                let records = records.clone();
                scope.spawn(move || {
                    let mut follower = Follower::of(&lines(&records[..cut]));
                    let start = summary(&load(&records[..cut]));
                    follower.until(|now| summary(&now.trace) == start);
                    follower.append(lines(&records[cut..]));
                    let whole = summary(&load(&records));
                    follower.until(|now| summary(&now.trace) == whole);
                });
            }
        }
    });
}

#[cfg(unix)]
#[test]
fn a_pipe_that_stays_open_shows_its_last_call() {
    let sandbox = Sandbox::new();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(sandbox.path("log"))
            .status()
            .unwrap()
            .success()
    );
    let mut follower = Follower::start(sandbox);
    let mut writer = fs::OpenOptions::new()
        .write(true)
        .open(follower.sandbox.path("log"))
        .unwrap();
    writer
        .write_all(lines(&fixtures::claude_code()).as_bytes())
        .unwrap();
    follower.until(|now| now.trace.turns.len() == 2);
    assert_eq!(
        summary(&follower.trace),
        summary(&load(&fixtures::claude_code()))
    );
}

#[test]
fn following_goes_on_in_a_longer_copy_that_is_renamed_over_the_file() {
    let mut follower = Follower::of(&asking(&["one"]));
    follower.until(|now| now.questions() == ["one"]);
    follower.sandbox.write("copy", asking(&["one", "two"]));
    fs::rename(follower.sandbox.path("copy"), follower.sandbox.path("log")).unwrap();
    follower.until(|now| now.questions() == ["one", "two"]);
    follower.append(asking(&["three"]));
    follower.until(|now| now.questions() == ["one", "two", "three"]);
}

#[test]
fn a_reply_that_is_logged_later_reaches_its_turn() {
    let request = format!("10:00:00 INFO request {}\n", ask("s", "one"));
    let mut follower = Follower::of(&(request + "10:00:09 INFO {\"respon"));
    follower.until(|now| now.questions() == ["one"] && now.waiting_lines == [2]);
    follower.append("se\": \"Done.\"}\n");
    follower.until(|now| {
        now.trace
            .turns
            .iter()
            .any(|turn| replied(turn) == ["assistant: Done."])
    });
}

#[test]
fn a_mapped_table_is_followed_and_a_half_written_row_waits() {
    let sandbox = Sandbox::new();
    sandbox.write("log", "q,a\none,1\n\"two,");
    let mut follower = Follower::through(sandbox, Some("{prompt: .q, response: .a}"));
    follower.until(|it| it.waiting_lines == [3]);
    follower.append("\nplease\",2\nthree,3");
    follower.until(|it| it.trace.turns.len() == 3);
    follower.append("3\n");
    follower.until(|it| crate::pairs(&it.trace) == ["one > 1", "two,\nplease > 2", "three > 33"]);
    let lines = follower.trace.turns.iter().map(|turn| turn.place.line);
    assert_eq!(lines.collect::<Vec<_>>(), [2, 3, 5]);
}
