//! Every string of a call is accounted for.

use promptscope::internals::analysis::Found;
use promptscope::internals::import::load_lines;
use promptscope::internals::model::{Role, Status, Trust};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use super::calls::{MARK, claude, found, gpt, says};
use super::streams;
use crate::fixtures::{anthropic, bedrock, chat, gemini, responses};
use crate::support::Sandbox;
use crate::{MODELS, lines, load, replied, sent};

fn interaction() -> Value {
    json!({
        "request": {
            "model": "gemini-3-pro",
            "system_instruction": "Lend books.",
            "tools": [{"type": "function", "name": "find", "parameters": {"type": "object"}}],
            "input": [{"type": "user_input", "content": [{"type": "text", "text": "Any Austen?"}]}],
        },
        "response": {
            "id": "i1",
            "status": "requires_action",
            "steps": [{"type": "function_call", "id": "c1", "name": "find", "arguments": {}}],
            "usage": {"total_input_tokens": 40},
        },
    })
}

/// A call in each API, whole and streamed.
fn calls() -> Vec<Value> {
    let streamed = streams()
        .into_iter()
        .map(|(request, events)| json!({"request": request, "response": events}));
    let mut calls = vec![chat(), anthropic(), gemini(), bedrock(), interaction()];
    calls.extend(responses().into_iter().chain(streamed));
    for call in &mut calls {
        for side in ["request", "response"] {
            if let Some(body) = call[side].get("body") {
                call[side] = body.clone();
            }
        }
        // Headers are never kept.
        if let Some(response) = call["response"].as_object_mut() {
            response.remove("ResponseMetadata");
        }
    }
    calls
}

/// The pointer of every object in `value`.
fn objects(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                objects(field, format!("{pointer}/{key}"), found);
            }
            found.push(pointer);
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                objects(item, format!("{pointer}/{index}"), found);
            }
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(1000))]

    #[test]
    fn an_unknown_field_is_found_wherever_it_is(call: Index, object: Index, shape in 0..3usize, first: bool) {
        static CALLS: std::sync::LazyLock<Vec<Value>> = std::sync::LazyLock::new(calls);
        let mut call = call.get(&CALLS).clone();
        let before = load(std::slice::from_ref(&call)).turns[0].clone();
        let mut pointers = Vec::new();
        for side in ["request", "response"] {
            objects(&call[side], format!("/{side}"), &mut pointers);
        }
        let pointer: &String = object.get(&pointers);
        let field = [json!(MARK), json!([MARK]), json!({"inner": {"text": MARK}})][shape].clone();
        let fields = call.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
        fields.shift_insert(if first { 0 } else { fields.len() }, "novelty".into(), field);

        let trace = load(&[call]);
        prop_assert!(!found(&trace).is_empty(), "{pointer}");
        // The model does read schemas, arguments and results, whatever fields they have.
        let read = ["parameters", "input_schema", "inputSchema", "json", "/args", "0/input", "toolUse/input", "arguments", "function_response/response"];
        if !read.iter().any(|name| pointer.contains(name)) {
            prop_assert_eq!(found(&trace), [Found::Setting], "{}", pointer);
            prop_assert_eq!(trace.turns[0].tokens(), before.tokens());
            prop_assert_eq!(replied(&trace.turns[0]), replied(&before));
        }
    }
}

#[test]
fn an_unknown_field_gets_a_row_and_bookkeeping_does_not() {
    let rows = |call: Value| -> Vec<String> {
        let turn = load(&[call]).turns[0].clone();
        let reply = turn.reply.iter().flat_map(|reply| reply.section.leaves());
        let fields = turn
            .leaves()
            .chain(reply)
            .filter(|leaf| leaf.status == Status::Setting);
        fields.map(|leaf| leaf.id.to_string()).collect()
    };
    for call in calls() {
        assert_eq!(rows(call.clone()), [""; 0], "{call}");
    }
    let mut call = chat();
    call["request"]["messages"][1]["mood"] = json!("calm");
    call["request"]["tools"][0]["function"]["owner"] = json!("desk");
    call["request"]["region"] = json!("north");
    call["response"]["choices"][0]["verdict"] = json!({"safe": "yes"});
    assert_eq!(
        rows(call),
        [
            "tools/owner",
            "messages/1/user/mood",
            "fields/region",
            "reply/verdict"
        ]
    );

    let mut call = chat();
    call["request"]["messages"][3]["tool_call_id"] = json!(MARK);
    assert_eq!(found(&load(&[call])), [Found::Setting]);
}

#[test]
fn a_reply_with_an_unknown_field_still_links_when_it_is_sent_back() {
    let answer = "The reading room is open until eight on weekdays.";
    let mut first = claude(&[says("user", "When do you close?")]);
    first["response"]["content"] = json!([{"type": "text", "text": answer, "tone": "warm"}]);
    let trimmed = claude(&[
        says("user", "Earlier: hours."),
        says("assistant", answer),
        says("user", "Thanks."),
    ]);
    let trace = load(&[first, trimmed]);
    assert_eq!(trace.turns[1].predecessor, Some(trace.turns[0].id));
}

#[test]
fn text_that_the_model_reads_outside_messages_is_sent() {
    let mut namespace = gpt(json!("Hi."));
    namespace["request"]["tools"] = json!([{"type": "namespace", "name": "desk", "description": MARK, "tools": [{"type": "function", "name": "find"}]}]);
    let converse = |block: Value| json!({"modelId": "amazon.nova-pro-v1:0", "messages": [says("user", vec![block])]});
    let mut schema = converse(json!({"text": "Hi."}));
    schema["outputConfig"] = json!({"textFormat": {"structure": {"jsonSchema": {"schema": json!({"title": MARK}).to_string()}}}});
    let mut interaction = interaction();
    interaction["request"]["system_instruction"] = json!(MARK);
    for call in [
        namespace,
        schema,
        interaction,
        converse(json!({"document": {"name": "a", "context": MARK, "source": {"bytes": "AAAA"}}})),
        converse(json!({"document": {"name": "a", "source": {"text": MARK}}})),
        gpt(json!([says(
            "user",
            json!([{"type": "input_file", "filename": MARK, "file_id": "f"}])
        )])),
        json!({"request": {"prompt": {"id": "p"}, "input": MARK}}),
        json!({"request": {"prompt": {"id": "p"}}, "response": {"output": [], "instructions": [says("developer", MARK)]}}),
    ] {
        let trace = load(std::slice::from_ref(&call));
        assert_eq!(found(&trace), [Found::Sent], "{call}");
    }
}

#[test]
fn a_record_that_looks_like_a_call_is_never_passed_over() {
    let cut = json!({"request": {"url": "https://example.test/v1/chat/completions", "body": "{\"model\":\"gpt-4o\",\"mess"}});
    let other_api = json!({"request": {"model": "m", "tokens": [7, 9]}, "response": {"choices": [{"text": " upon"}]}});
    let embedding = json!({"request": {"model": "text-embedding-3", "input": "a"}, "response": {"data": [], "usage": {"prompt_tokens": 1}}});
    let trace = load_lines(
        "test",
        &lines(&[chat(), cut, other_api, embedding]),
        &MODELS,
    )
    .unwrap();
    assert_eq!((trace.turns.len(), trace.problems.len()), (1, 2));
}

#[test]
fn history_that_is_held_elsewhere_is_followed_or_named() {
    let mut opened = claude(&[says("user", MARK)]);
    opened["request"]["thread"] = json!({"type": "create"});
    opened["response"]["id"] = json!("m1");
    let mut continued = claude(&[says("user", "And?")]);
    continued["request"]["thread"] = json!({"type": "continue", "previous_message_id": "m1"});

    let mut answered = gpt(json!("Name one."));
    answered["response"] =
        json!({"output": [{"type": "message", "id": "m1", "role": "assistant", "content": MARK}]});
    let referring = gpt(
        json!([says("user", "Name one."), {"type": "item_reference", "id": "m1"}, says("user", "And?")]),
    );

    let mut asked = interaction();
    asked["request"]["input"] = json!(MARK);
    let result = json!({"type": "function_result", "call_id": "c1", "result": "Six."});
    let resumed =
        json!({"model": "gemini-3-pro", "previous_interaction_id": "i1", "input": [result]});

    for pair in [[opened, continued], [answered, referring], [asked, resumed]] {
        let whole = load(&pair).turns[1].clone();
        assert!(
            sent(&whole).iter().any(|text| text.ends_with(MARK)),
            "{pair:?}"
        );
        assert!(
            !whole.gaps.history && whole.predecessor.is_some(),
            "{pair:?}"
        );
        assert!(load(&pair[1..]).turns[0].gaps.history, "{pair:?}");
    }
}

#[test]
fn a_tools_output_is_untrusted_however_it_is_spelled() {
    let openai = |message: Value| json!({"model": "gpt-4o", "messages": [message]});
    let google = |part: Value| json!({"contents": [{"role": "model", "parts": [part]}]});
    let mut failed = gpt(json!("Hi."));
    failed["response"] = json!({"output": [{"type": "mcp_call", "name": "find", "arguments": "{}", "error": {"content": MARK}}]});
    let mut grounded = json!({"request": google(json!({"text": "Hi."}))});
    grounded["response"] = json!({"candidates": [{"groundingMetadata": {"groundingChunks": [{"retrievedContext": {"text": MARK}}]}}]});
    for call in [
        openai(says("ipython", MARK)),
        openai(says("Tool_Response", MARK)),
        openai(json!({"role": "user", "tool_call_id": "c", "content": MARK})),
        openai(says(
            "user",
            json!([{"type": "tool-result", "output": MARK}]),
        )),
        google(json!({"codeExecutionResult": {"output": MARK}})),
        google(json!({"tool_response": {"response": {"page": MARK}}})),
        gpt(json!([{"type": "mcp_list_tools", "tools": [{"description": MARK}]}])),
        gpt(json!([{"type": "program_output", "call_id": "c", "result": MARK}])),
        claude(&[says(
            "user",
            json!([{"type": "search_result", "content": [{"type": "text", "text": MARK}]}]),
        )]),
        json!({"modelId": "m", "messages": [says("user", json!([{"searchResult": {"content": [{"text": MARK}]}}]))]}),
        failed,
        grounded,
    ] {
        let turn = load(std::slice::from_ref(&call)).turns[0].clone();
        let mut leaves = turn.leaves().chain(turn.reply_leaves());
        let leaf = leaves.find(|leaf| leaf.text.contains(MARK)).unwrap();
        assert_eq!(
            (leaf.role, leaf.trust.value),
            (Role::Tool, Trust::Untrusted),
            "{call}"
        );
    }
    let stranger = load(&[openai(says("critic", MARK))]).turns[0].clone();
    assert_eq!(
        stranger.leaves().next().unwrap().trust.value,
        Trust::Unknown
    );
}

#[test]
fn each_choice_is_apart_with_its_own_reason_to_stop() {
    let delta = |index: u8, text: &str, stop: Value| json!({"choices": [{"index": index, "delta": {"content": text}, "finish_reason": stop}]});
    let piece = |index: u8, text: &str, stop: Value| json!({"candidates": [{"index": index, "content": {"parts": [{"text": text}]}, "finishReason": stop}]});
    let events = |event: &dyn Fn(u8, &str, Value) -> Value| {
        json!([
            event(0, "Em", Value::Null),
            event(1, "Iv", Value::Null),
            event(0, "ma", json!("stop")),
            event(1, "an", json!("length"))
        ])
    };
    for (call, response) in [(chat(), events(&delta)), (gemini(), events(&piece))] {
        let turn =
            load(&[json!({"request": call["request"], "response": response})]).turns[0].clone();
        let shown = turn.reply_leaves().map(|leaf| {
            format!(
                "{} {} {}",
                leaf.id,
                leaf.text,
                leaf.reason.as_ref().unwrap().value
            )
        });
        assert_eq!(
            shown.collect::<Vec<_>>(),
            [
                "reply/choice 1 Emma stop: stop",
                "reply/choice 2 Ivan stop: length"
            ]
        );
    }
}

#[test]
fn replies_and_errors_are_whole() {
    let answered = |call: Value, response: Value| {
        load(&[json!({"request": call["request"], "response": response})]).turns[0].clone()
    };
    let said = |call: Value, response: Value| replied(&answered(call, response)).pop().unwrap();
    let audio = |transcript: &str| json!({"choices": [{"delta": {"audio": {"transcript": transcript}}, "finish_reason": "stop"}]});
    assert_eq!(
        said(chat(), json!([audio("Hu"), audio("sh.")])),
        "assistant: Hush."
    );
    let compaction = json!([
        {"type": "message_start", "message": {}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "compaction", "content": null}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "compaction_delta", "content": "A loan."}},
    ]);
    assert_eq!(said(anthropic(), compaction), "assistant: A loan.");
    let text = |text: &str| json!({"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": text}});
    let steps = json!([
        {"event_type": "interaction.created", "interaction": {"id": "i1", "status": "in_progress"}},
        {"event_type": "step.start", "index": 0, "step": {"type": "model_output"}},
        text("Six "),
        text("novels."),
        {"event_type": "interaction.completed", "interaction": {"status": "completed"}},
    ]);
    assert_eq!(said(interaction(), steps), "assistant: Six novels.");

    for response in [
        json!([{"messageStart": {"role": "assistant"}}, {"throttlingException": {"message": "Slow down"}}]),
        json!({"Error": {"Code": "throttlingException", "Message": "Slow down"}}),
    ] {
        assert_eq!(
            answered(bedrock(), response).error.as_deref(),
            Some("throttlingException: Slow down")
        );
    }
    let mut failed = anthropic();
    failed["request"]["messages"][2]["content"][0]["status"] = json!("failed");
    let turn = load(&[failed]).turns[0].clone();
    assert_eq!(
        &*turn.leaves().last().unwrap().reason.as_ref().unwrap().value,
        "failed call to find"
    );
}

#[test]
fn the_token_for_an_mcp_server_does_not_reach_the_model() {
    let token = format!("tok-{MARK}-8f3a91c27d5e");
    let mut call = gpt(json!("Hi."));
    call["request"]["tools"] = json!([{"type": "mcp", "server_label": "desk", "authorization": token, "headers": {"X-Key": token}}]);
    assert_eq!(found(&load(std::slice::from_ref(&call))), [Found::Setting]);
    let sandbox = Sandbox::new();
    sandbox.write_lines("log.jsonl", &[call]);
    assert_eq!(sandbox.json(&["check", "log.jsonl"]), json!([]));
}
