//! Cache verdicts follow each provider's rules.

use promptscope::internals::analysis::CacheBreak;
use serde_json::{Value, json};

use crate::load;
use crate::support::Sandbox;

/// Four calls of one conversation with `rules` rules, each changed by `change`.
fn conversation(model: &str, rules: usize, change: impl Fn(usize, &mut Value)) -> Vec<Value> {
    let mut messages = Vec::new();
    let mut calls = Vec::new();
    for number in 0..4 {
        messages.push(json!({"role": "user", "content": format!("Question {number}")}));
        let mut request = json!({
            "model": model,
            "cache_control": {"type": "ephemeral"},
            "tools": [{"name": "find", "input_schema": {}}],
            "system": "Return books within three weeks. ".repeat(rules),
            "messages": messages,
        });
        change(number, &mut request);
        calls.push(json!({"thread": "desk", "request": request}));
        messages.push(json!({"role": "assistant", "content": "Yes."}));
    }
    calls
}

fn verdict(calls: &[Value]) -> String {
    let trace = load(calls);
    CacheBreak::verdict(&trace.turns[1], &trace.turns[2])
}

fn findings(calls: &[Value]) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write_lines("log.jsonl", calls);
    let findings = sandbox.json(&["check", "log.jsonl"]);
    let volatile = findings
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["check"] == "volatile-prefix");
    volatile
        .map(|finding| finding["message"].as_str().unwrap().to_owned())
        .collect()
}

fn add_clock(number: usize, request: &mut Value) {
    request["system"] = json!(format!(
        "It is 9:0{number}. {}",
        request["system"].as_str().unwrap()
    ));
}

const SONNET: &str = "claude-sonnet-4-5";

#[test]
fn a_setting_invalidates_its_level_and_those_after_it() {
    let alternating = |key: &'static str, values: [Value; 2]| {
        conversation(SONNET, 300, move |number, request| {
            request[key] = values[number % 2].clone()
        })
    };
    let speed = alternating("speed", [json!("fast"), json!("standard")]);
    assert!(verdict(&speed).starts_with("prefix breaks at system/text, as speed changed"));
    assert!(findings(&speed)[0].starts_with("speed changes on 3 of 3 turns"));
    let choice = alternating("tool_choice", [json!({"type": "any"}), Value::Null]);
    assert!(
        verdict(&choice).starts_with("prefix breaks at messages/1/user, as tool_choice changed")
    );
    for harmless in [
        alternating("tool_choice", [json!({"type": "auto"}), Value::Null]),
        alternating("temperature", [json!(0), json!(1)]),
    ] {
        assert_eq!(verdict(&harmless), "the prefix is intact");
    }
}

#[test]
fn a_new_deferred_tool_leaves_the_prefix_intact() {
    let calls = conversation(SONNET, 300, |number, request| {
        let more = (0..number).map(|n| json!({"name": format!("lend{n}"), "defer_loading": true}));
        request["tools"].as_array_mut().unwrap().extend(more);
    });
    assert_eq!(verdict(&calls), "the prefix is intact");
    assert!(findings(&calls).is_empty());
}

#[test]
fn a_clock_matters_only_in_a_prompt_that_the_model_would_cache() {
    assert_eq!(findings(&conversation(SONNET, 300, add_clock)).len(), 1);
    let short = conversation("anthropic/claude-opus-4.6", 300, add_clock);
    assert!(verdict(&short).ends_with("this model caches nothing under 4,096 tokens"));
    assert!(findings(&short).is_empty());
}

#[test]
fn only_text_up_to_a_marker_is_cached() {
    let automatic = conversation(SONNET, 300, |_, _| {});
    assert!(load(&automatic).turns.iter().all(|turn| {
        let marked: Vec<_> = turn
            .leaves()
            .filter(|leaf| leaf.cache_marker)
            .map(|leaf| &leaf.id)
            .collect();
        marked == [&turn.leaves().last().unwrap().id]
    }));
    let unmarked = conversation(SONNET, 300, |_, request| {
        request["cache_control"] = Value::Null
    });
    assert_eq!(
        verdict(&unmarked),
        "the prefix is intact; nothing is cached without a cache marker"
    );

    let clock_last = conversation(SONNET, 300, |number, request| {
        let rules = json!({"type": "text", "text": request["system"], "cache_control": request["cache_control"].take()});
        let clock = format!(
            "It is 9:0{number}. {}",
            "Shelves are by author. ".repeat(50)
        );
        request["system"] = json!([rules, {"type": "text", "text": clock}]);
    });
    assert!(verdict(&clock_last).ends_with("that is after the last cache marker"));
    assert!(findings(&clock_last).is_empty());
}

#[test]
fn the_cache_expires_unless_it_was_asked_to_last() {
    let every_ten_minutes = |ttl: &'static str| {
        let mut calls = conversation(SONNET, 300, |_, request| {
            request["cache_control"]["ttl"] = json!(ttl)
        });
        for (number, call) in calls.iter_mut().enumerate() {
            call["time"] = json!(format!("2026-12-01T09:{number}0:00Z"));
        }
        verdict(&calls)
    };
    assert!(every_ten_minutes("5m").ends_with("cached for only 5 minutes"));
    assert_eq!(every_ten_minutes("1h"), "the prefix is intact");
}

#[test]
fn the_minimum_is_for_the_text_before_the_last_marker() {
    let marked = |rules: usize| {
        verdict(&conversation(SONNET, rules, |_, request| {
            let marker = request["cache_control"].take();
            request["system"] =
                json!([{"type": "text", "text": request["system"], "cache_control": marker}]);
            request["messages"][0]["content"] = json!("A long letter. ".repeat(500));
        }))
    };
    assert!(marked(2).ends_with("comes before the 1,024 tokens that this model needs"));
    assert_eq!(marked(300), "the prefix is intact");
}

#[test]
fn another_output_schema_invalidates_claudes_cache() {
    let calls = conversation(SONNET, 300, |number, request| {
        request["output_config"] = json!({"format": {"schema": {"title": number.to_string()}}});
    });
    assert!(verdict(&calls).starts_with("prefix breaks at system/text, as format changed"));
}

#[test]
fn a_piece_of_another_name_brings_no_makers_rules() {
    let of = |model: &str| verdict(&conversation(model, 2, |_, _| {}));
    assert_eq!(of("sao10k/l3-euryale"), "the prefix is intact");
    assert!(of("openai/o1").ends_with("nothing under 1,024 tokens"));
}
