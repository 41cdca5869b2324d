//! From files to counted turns.

#[path = "../support/mod.rs"]
mod support;

mod accounting;
mod agents;
mod apis;
mod bad_input;
mod captures;
mod discovery;
mod files;
mod fixtures;
mod following;
mod formats;
mod gateways;
mod home_grown;
mod identity;
mod logged_text;
mod maps;
mod mutation;
mod ollama;
mod order;
mod recorded;
mod saved;
mod schema;
mod sessions;
mod several;
mod shipped;
mod span_content;
mod subagents;
mod tables;
mod threads;
mod tokens;
mod tracing;

use promptscope::internals::analysis::{Query, search};
use promptscope::internals::config::{Config, Folders};
use promptscope::internals::display;
use promptscope::internals::import::{Input, Maps, Mode, load_lines, stream};
use promptscope::internals::model::{Section, Trace, Trust, Turn, walk};
use promptscope::tokens::Models;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::LazyLock;

static MODELS: LazyLock<Models> = LazyLock::new(Models::builtin);

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// The turns of records that must all be readable.
fn load(records: &[Value]) -> Trace {
    load_text(&lines(records))
}

fn load_text(text: &str) -> Trace {
    let trace = load_lines("test", text, &MODELS).unwrap();
    assert!(trace.problems.is_empty(), "{:?}", trace.problems);
    trace.turns.iter().for_each(|turn| assert_sound(turn));
    trace
}

/// The trace after it has been exported and opened again.
fn as_extract(records: &[Value]) -> Trace {
    let sandbox = support::Sandbox::new();
    sandbox.write_lines("log", records);
    let extract = sandbox.run(&["export", "log", "--format", "trace"]).stdout;
    load_lines("extract", &extract, &MODELS).unwrap()
}

/// The statuses under which `find` has the text.
fn found_as(trace: &Trace, text: &str) -> Vec<&'static str> {
    let answer = search(trace, &Query::new(text).unwrap(), None);
    let mut statuses: Vec<_> = answer.hits.iter().map(|hit| hit.status.as_str()).collect();
    statuses.dedup();
    statuses
}

fn verdict(trace: &Trace, text: &str) -> String {
    search(trace, &Query::new(text).unwrap(), None).verdict
}

/// The turns of a text that is read through a map.
fn load_mapped(text: &str, map: &str) -> promptscope::Result<Trace> {
    let sandbox = support::Sandbox::new();
    sandbox.write("log", text);
    let (inputs, maps) = ([Input::File(sandbox.path("log"))], maps_of(Some(map))?);
    let mut trace = Trace::default();
    stream(&inputs, &maps, &MODELS, Mode::Once, |event| {
        event.add_to(&mut trace);
        ControlFlow::Continue(())
    })?;
    Ok(trace)
}

fn maps_of(map: Option<&str>) -> promptscope::Result<Maps> {
    Maps::new(map, &Config::default(), &Folders::under("unused".as_ref()))
}

/// The turns of a text that must be refused, under the map that the refusal offers.
fn load_as_advised(text: &str) -> Trace {
    let refusal = load_lines("log", text, &MODELS)
        .expect_err(text)
        .to_string();
    let mut lines = refusal.lines();
    let advice = lines.find_map(|line| line.strip_prefix("A map to try: --map "));
    let words = shell_words::split(advice.unwrap_or_else(|| panic!("{text}\n{refusal}"))).unwrap();
    let trace = load_mapped(text, &words[0]).unwrap();
    assert!(trace.problems.is_empty(), "{refusal}\n{:?}", trace.problems);
    trace
}

fn trust_of(turn: &Turn, text: &str) -> Trust {
    let leaf = turn.leaves().find(|leaf| leaf.text.contains(text));
    leaf.unwrap().trust.value
}

fn completion(text: &str) -> Value {
    json!({"choices": [{"message": {"role": "assistant", "content": text}}]})
}

/// Each turn's last message and its reply.
fn pairs(trace: &Trace) -> Vec<String> {
    let pair = |turn: &Turn| format!("{} > {}", sent(turn).pop().unwrap(), replied(turn).join(""));
    trace
        .turns
        .iter()
        .map(|turn| pair(turn).replace("user: ", "").replace("assistant: ", ""))
        .collect()
}

/// What holds for every turn: ids are unique, and the token column adds up.
fn assert_sound(turn: &Turn) {
    let mut ids = HashSet::new();
    for section in walk(&turn.sections) {
        assert!(ids.insert(&section.id), "{} is there twice", section.id);
        if !section.is_leaf() && section.is_sent() {
            let sent = section.children.iter().filter(|child| child.is_sent());
            assert_eq!(
                section.tokens(),
                sent.map(|child| child.tokens()).sum::<i64>(),
                "{}",
                section.id
            );
        }
    }
    let column: i64 = display::rows(turn)
        .iter()
        .filter(|row| row.is_sent())
        .map(|row| row.tokens())
        .sum();
    assert_eq!(column, turn.tokens().max(turn.usage.input.unwrap_or(0)));
}

/// Each leaf that was sent, as `role: text`. A tool's definition is only named.
fn sent(turn: &Turn) -> Vec<String> {
    turn.sent_leaves().map(|leaf| brief(leaf)).collect()
}

fn replied(turn: &Turn) -> Vec<String> {
    turn.reply_leaves().map(|leaf| brief(leaf)).collect()
}

fn brief(leaf: &Section) -> String {
    match leaf.tool() {
        Some(tool) if leaf.is_tool_definition() => format!("offers {tool}"),
        Some(tool) if leaf.is_tool_call() => format!("calls {tool}: {}", leaf.text),
        Some(tool) => format!("{tool} gives: {}", leaf.text),
        None => format!("{}: {}", leaf.role, leaf.text),
    }
}
