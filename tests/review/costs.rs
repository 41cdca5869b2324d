//! What filled the context, and what a compaction made of it.

use std::collections::BTreeMap;

use promptscope::internals::analysis::Costs;
use serde_json::{Value, json};

use crate::logs::load;
use crate::support::Sandbox;

const ASKED: &str = "Never touch the production database.";
const SUMMARY: &str = "We read metadata.rs and tides.md, and they are about the database.";

fn said(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

/// A call and its result, which has this many words.
fn exchange(id: &str, tool: &str, arguments: Value, words: usize) -> [Value; 2] {
    let function = json!({"name": tool, "arguments": arguments.to_string()});
    [
        json!({"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]}),
        json!({"role": "tool", "tool_call_id": id, "content": " word".repeat(words)}),
    ]
}

/// An agent reads two files, one of them twice, and its history then becomes `last`.
fn log(last: &[Value]) -> Sandbox {
    let mut messages = vec![said("user", ASKED)];
    let mut histories = vec![messages.clone()];
    for exchange in [
        exchange("a", "read", json!({"path": "src/data.rs"}), 1000),
        exchange("b", "read", json!({"path": "tides.md"}), 100),
        exchange("c", "shell", json!({"cmd": "cat src/data.rs"}), 500),
    ] {
        messages.extend(exchange);
        histories.push(messages.clone());
    }
    histories.push(last.to_vec());
    let line = |messages: &Vec<Value>| json!({"thread": "s", "request": {"model": "gpt-4o", "messages": messages}});
    let sandbox = Sandbox::new();
    sandbox.write_lines("log", &Vec::from_iter(histories.iter().map(line)));
    sandbox
}

fn compacted() -> Sandbox {
    log(&[said("user", SUMMARY), said("user", "Go on.")])
}

#[test]
fn calls_and_results_are_summed_by_tool_and_by_file() {
    let costs = compacted().json(&["costs", "log"]);
    let hundreds = |rows: &Value| -> Value {
        let row = |row: &Value| {
            let [tokens, added] = ["tokens", "added"].map(|key| row[key].as_i64().unwrap() / 100);
            json!([
                row["name"],
                tokens,
                added,
                row["times"],
                row["largest"]["turn"]
            ])
        };
        rows.as_array().unwrap().iter().map(row).collect()
    };
    assert_eq!(
        hundreds(&costs["tools"]),
        json!([["read", 32, 11, 2, 2], ["shell", 5, 5, 1, 4]])
    );
    assert_eq!(
        hundreds(&costs["files"]),
        json!([["src/data.rs", 35, 15, 2, 2], ["tides.md", 2, 1, 1, 3]])
    );
}

#[test]
fn a_compaction_says_what_went_in_and_what_the_summary_has() {
    let sandbox = compacted();
    let costs = sandbox.json(&["costs", "log"]);
    let compaction = &costs["compactions"][0];
    assert_eq!(
        (&compaction["turn"], &compaction["went_in"][0]["what"]),
        (&json!(5), &json!("read"))
    );
    assert_eq!(
        compaction["said"],
        json!([{"text": ASKED, "words": 4, "kept": 1}])
    );
    let page = sandbox.run(&["export", "log", "--format", "html"]).stdout;
    for line in ["does not name 1 file: data.rs", "names 1 file: tides.md"] {
        assert!(page.contains(line), "{line}");
    }
    insta::assert_snapshot!(sandbox.run(&["costs", "log", "--top", "2"]).stdout);
}

#[test]
fn a_cut_with_no_summary_is_no_compaction() {
    let question = said(
        "user",
        "Now tell me all that you know about the tides at Wick.",
    );
    let kept = exchange("c", "shell", json!({"cmd": "cat src/data.rs"}), 500);
    for last in [vec![question.clone()], [&kept[..], &[question]].concat()] {
        assert_eq!(log(&last).json(&["costs", "log"])["compactions"], json!([]));
    }
}

#[test]
fn a_call_and_a_result_without_ids_are_one_use_of_the_tool() {
    let contents = json!([
        {"role": "user", "parts": [{"text": "When?"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "look", "response": {"at": 6}}}]},
    ]);
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "t.jsonl",
        &[json!({"model": "gemini-2.5-flash", "contents": contents})],
    );
    let costs = sandbox.json(&["costs", "t.jsonl"]).to_string();
    assert!(costs.contains(r#""times":1"#), "{costs}");
}

#[test]
fn results_without_ids_go_to_the_files_of_their_calls_in_order() {
    let call = |path: &str| json!({"functionCall": {"name": "read", "args": {"path": path}}});
    let result = |words: usize| json!({"functionResponse": {"name": "read", "response": {"output": " word".repeat(words)}}});
    let contents = json!([
        {"role": "user", "parts": [{"text": "Go."}]},
        {"role": "model", "parts": [call("a.py"), call("b.py")]},
        {"role": "user", "parts": [result(100), result(300)]},
        {"role": "model", "parts": [call("c.py")]},
        {"role": "user", "parts": [result(200)]},
    ]);
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "t.jsonl",
        &[json!({"model": "gemini-2.5-pro", "contents": contents})],
    );
    let costs = sandbox.json(&["costs", "t.jsonl"]);
    let files = costs["files"].as_array().unwrap().iter();
    let files = files.map(|it| json!([it["name"], it["tokens"].as_i64().unwrap() / 100]));
    assert_eq!(
        Value::from_iter(files),
        json!([["b.py", 3], ["c.py", 2], ["a.py", 1]])
    );
}

#[test]
fn the_same_call_counts_in_each_conversation_that_makes_it() {
    let line = |thread: &str| {
        let [call, result] = exchange("call_1", "clock", json!({}), 10);
        let request = json!({"model": "gpt-4o", "messages": [said("user", ASKED), call, result]});
        json!({"thread": thread, "request": request})
    };
    let sandbox = Sandbox::new();
    sandbox.write_lines("t.jsonl", &["a", "b", "c"].map(line));
    let clock = &sandbox.json(&["costs", "t.jsonl"])["tools"][0];
    assert_eq!(
        (&clock["times"], &clock["added"]),
        (&json!(3), &clock["tokens"])
    );
}

#[test]
fn rows_count_for_every_turn_that_keeps_them_however_a_history_branches() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut histories = vec![vec![said("user", ASKED)]];
    for step in 0..80 {
        let mut history =
            histories[random.usize(histories.len().saturating_sub(4)..histories.len())].clone();
        if random.u8(..4) == 0 {
            history.truncate(1 + 2 * random.usize(..=history.len() / 2));
        }
        let path = json!({"path": format!("{}.py", step % 5)});
        history.extend(exchange(
            &format!("c{step}"),
            "read",
            path,
            random.usize(1..9),
        ));
        histories.push(history);
    }
    let line =
        |messages| json!({"thread": "t", "request": {"model": "gpt-4o", "messages": messages}});
    let whole = load(&Vec::from_iter(histories.iter().map(line)));
    let some = Vec::from_iter(whole.turns.iter().map(|it| it.id).filter(|_| random.bool()));
    for trace in [whole.only(&some), whole] {
        let mut expected: BTreeMap<&str, (i64, usize)> = BTreeMap::new();
        let mut in_tools = 0;
        for leaf in trace.turns.iter().flat_map(|turn| turn.sent_leaves()) {
            let (tokens, turns) = expected.entry(&leaf.id).or_default();
            (*tokens, *turns) = (*tokens + leaf.tokens(), *turns + 1);
            in_tools += leaf.tool().map_or(0, |_| leaf.tokens());
        }
        let costs = Costs::of(&trace);
        let found = costs
            .sections
            .iter()
            .map(|it| (&*it.section, (it.tokens, it.turns)));
        assert_eq!(BTreeMap::from_iter(found), expected);
        assert_eq!(
            costs.files.iter().map(|it| it.tokens).sum::<i64>(),
            in_tools
        );
    }
}
