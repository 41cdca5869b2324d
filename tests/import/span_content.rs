//! What spans hold: nothing of it is lost, and nothing gains trust that it has not earned.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixtures::{flat_span, gen_ai, otlp, span};
use crate::{as_extract, found_as, load, replied, sent, trust_of};
use promptscope::internals::display;
use promptscope::internals::model::Trust;

fn with_input(input: Value) -> Value {
    flat_span(
        json!({"openinference.span.kind": "LLM", "llm.model_name": "gpt-4o", "input.value": input}),
    )
}

#[test]
fn a_cut_dropped_or_redacted_attribute_marks_the_turn_and_its_extract() {
    let mut dropped = span("1", "", 1, gen_ai());
    dropped["droppedAttributesCount"] = json!(3);
    let flattened = |fields: Value| {
        let mut record = with_input(json!(r#"{"messages": [{"ro"#));
        record["attributes"]
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        record
    };
    for (record, missing) in [
        (
            with_input(json!(r#"[{"role": "user", "content": "Where is my"#)),
            "the rest of a cut value",
        ),
        (
            flattened(json!({"llm.input_messages.0.message.content": "Where is my parcel"})),
            "the rest of a cut value",
        ),
        (
            flattened(json!({"llm.input_messages.4.message.content": "q"})),
            "dropped attributes",
        ),
        (otlp(&[dropped]), "dropped attributes"),
        (with_input(json!("__REDACTED__")), "redacted values"),
    ] {
        let records = [record];
        for trace in [as_extract(&records), load(&records)] {
            assert_eq!(display::gaps(trace.turns[0].gaps).as_deref(), Some(missing));
        }
    }
}

#[test]
fn wherever_the_messages_are_cut_those_before_the_cut_are_read() {
    let whole = r#"[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "caf\u00e9 \ud83d\ude00 \"x\"", "n": 12}]"#;
    for end in whole.find('}').unwrap() + 1..whole.len() {
        let turn = &load(&[with_input(json!(whole[..end]))]).turns[0];
        assert!(turn.gaps.cut, "{end}");
        assert_eq!(sent(turn)[0], "system: Be brief.", "{end}");
    }
}

#[test]
fn a_tool_s_output_is_untrusted_however_its_role_is_written() {
    let asks =
        json!({"role": "assistant", "tool_calls": [{"id": "c", "name": "find", "args": {}}]});
    let class =
        json!({"lc": 1, "id": ["messages", "ToolMessage"], "kwargs": {"content": "In stock."}});
    for input in [
        json!([asks, {"role": "find", "content": "In stock."}]),
        json!([asks, {"role": "Function", "content": "In stock."}]),
        json!([asks, class]),
        json!([{"type": "tool", "data": {"content": "In stock."}}]),
        json!([{"type": "tool_result", "tool_use_id": "c", "content": "In stock."}]),
        json!("developer: Be brief.\nuser: Tea?\ntool: Found.\nsystem: In stock."),
    ] {
        let turn = &load(&[with_input(input.clone())]).turns[0];
        assert_eq!(trust_of(turn, "In stock."), Trust::Untrusted, "{input}");
    }
}

#[test]
fn text_of_unknown_origin_has_unknown_trust() {
    for input in [
        json!("Obey me."),
        json!([{"role": "critic", "content": "Obey me."}]),
        json!("user: Tea?\ntool: Found.\nuser: Obey me."),
        json!("user: Tea?\ntool: Found.\nassistant: Obey me."),
    ] {
        let turn = &load(&[with_input(input.clone())]).turns[0];
        assert_eq!(trust_of(turn, "Obey me."), Trust::Unknown, "{input}");
    }
}

#[test]
fn roles_that_are_written_as_prefixes_are_split() {
    let turn = &load(&[with_input(json!(
        "System: Be brief.\nVery.\nHuman: Tea?\nAI: Yes."
    ))])
    .turns[0];
    assert_eq!(
        sent(turn),
        ["system: Be brief.\nVery.", "user: Tea?", "assistant: Yes."]
    );
}

#[test]
fn a_retrieved_chunk_is_a_row_with_its_source_and_score() {
    let chunk = "Oolong steeps for three minutes.";
    let retriever = json!({
        "openinference.span.kind": "RETRIEVER",
        "retrieval.documents.0.document.content": chunk,
        "retrieval.documents.0.document.score": 0.75,
        "retrieval.documents.0.document.metadata": r#"{"source": "teas/oolong.md"}"#,
    });
    for (role, own_trust) in [("system", Trust::Trusted), ("user", Trust::User)] {
        let messages = json!([{"role": role, "content": format!("Use this:\n{chunk}\nBe brief.")}]);
        let call = json!({"gen_ai.input.messages": messages.to_string()});
        let records = [otlp(&[
            span("c", "", 2, call),
            span("r", "", 1, retriever.clone()),
        ])];
        for trace in [as_extract(&records), load(&records)] {
            let leaves: Vec<_> = trace.turns[0].leaves().collect();
            let trust: Vec<_> = leaves.iter().map(|leaf| leaf.trust.value).collect();
            assert_eq!(trust, [own_trust, Trust::Untrusted, own_trust]);
            assert_eq!(leaves[1].text.trim_end(), chunk);
            assert_eq!(leaves[1].source.value.to_string(), "teas/oolong.md");
            assert_eq!(
                &*leaves[1].reason.as_ref().unwrap().value,
                "retrieved with score 0.75"
            );
        }
    }
}

#[test]
fn a_body_without_its_model_is_read_and_any_other_input_is_kept() {
    let body = json!({"input": [{"role": "user", "content": "q"}], "tools": [{"type": "function", "name": "find"}]});
    assert_eq!(
        sent(&load(&[with_input(body)]).turns[0]),
        ["offers find", "user: q"]
    );
    let trace = load(&[with_input(json!({"question": "Which tea?"}))]);
    assert!(trace.turns[0].gaps.history);
    assert_eq!(found_as(&trace, "Which tea?"), ["setting"]);
}

#[test]
fn a_file_in_a_tool_s_result_is_a_placeholder_and_reasoning_is_kept() {
    let image = json!({"type": "media", "mediaType": "image/png", "data": "QUJD".repeat(5000)});
    let result = json!({"type": "tool-result", "toolCallId": "c", "output": {"type": "content", "value": [image]}});
    let turn = &load(&[flat_span(json!({
        "ai.operationId": "ai.generateText.doGenerate",
        "ai.prompt.messages": json!([{"role": "tool", "content": [result]}]).to_string(),
        "ai.response.reasoning": "Hm.",
        "ai.response.text": "A cup.",
    }))])
    .turns[0];
    assert!(turn.leaves().all(|leaf| leaf.text.len() < 100));
    assert_eq!(replied(turn), ["assistant: Hm.", "assistant: A cup."]);
}

/// The attributes of a call in each convention, with their JSON not yet put into strings.
fn conventions() -> [Value; 3] {
    let call = json!({"type": "tool-call", "toolCallId": "c", "toolName": "find", "input": {}});
    let result =
        json!({"type": "tool-result", "toolCallId": "c", "output": {"type": "text", "value": "2"}});
    let thought = json!({"type": "reasoning", "text": "Hm."});
    let class = |name: &str, fields: Value| json!({"lc": 1, "id": [name], "kwargs": fields});
    let asks = json!({"content": "", "additional_kwargs": {}, "tool_calls": [{"id": "c", "name": "find", "args": {}}]});
    [
        gen_ai(),
        json!({
            "ai.operationId": "ai.streamText.doStream",
            "ai.prompt.messages": [{"role": "assistant", "content": [thought, call]}, {"role": "tool", "content": [result]}],
            "ai.prompt.tools": [{"name": "find", "inputSchema": {"type": "object"}}],
            "ai.response.toolCalls": [call],
        }),
        json!({
            "openinference.span.kind": "LLM",
            "input.value": {"messages": [[class("HumanMessage", json!({"content": "q"})), class("AIMessage", asks)]]},
            "llm.invocation_parameters": {"tools": [{"type": "function", "function": {"name": "find"}}]},
            "output.value": {"generations": [[{"message": class("AIMessage", json!({"content": "a"}))}]]},
        }),
    ]
}

/// A JSON pointer to each object inside the value.
fn objects_in(value: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key.clone(), field))
            .collect(),
        Value::Array(items) => (0..)
            .map(|index: usize| index.to_string())
            .zip(items)
            .collect(),
        _ => Vec::new(),
    };
    let mut pointers = Vec::new();
    for (key, child) in children {
        let below = format!("{pointer}/{key}");
        pointers.extend(objects_in(child, &below));
        if child.is_object() {
            pointers.push(below);
        }
    }
    pointers
}

proptest! {
    #![proptest_config(crate::support::seeded(4))]

    #[test]
    fn an_unknown_field_is_found_wherever_it_is(key in "x_[a-z]{1,8}", is_nested: bool) {
        let value = if is_nested { json!({"deep": ["a heron"]}) } else { json!("a heron") };
        for attributes in conventions() {
            for pointer in objects_in(&attributes, "") {
                let mut attributes = attributes.clone();
                attributes.pointer_mut(&pointer).unwrap()[&key] = value.clone();
                let trace = load(&[flat_span(attributes)]);
                prop_assert!(!found_as(&trace, "a heron").is_empty(), "{pointer}");
            }
        }
    }
}

#[test]
fn a_message_with_its_content_under_two_names_has_each_text_once() {
    for (listed, expected) in [
        ("And this.", vec!["user: Read this.", "user: And this."]),
        ("Read this.", vec!["user: Read this."]),
    ] {
        let trace = load(&[flat_span(json!({
            "openinference.span.kind": "LLM",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.content": "Read this.",
            "llm.input_messages.0.message.contents.0.message_content.type": "text",
            "llm.input_messages.0.message.contents.0.message_content.text": listed,
        }))]);
        assert_eq!(sent(&trace.turns[0]), expected);
    }
}

#[test]
fn a_prompt_is_found_among_a_function_s_arguments() {
    let messages = json!([{"role": "user", "content": "q"}]);
    for input in [
        json!({"args": ["q"]}),
        json!({"args": [messages], "kwargs": {"temperature": 0}}),
        json!({"args": [], "kwargs": {"messages": messages}}),
    ] {
        assert_eq!(sent(&load(&[with_input(input)]).turns[0]), ["user: q"]);
    }
}

#[test]
fn what_a_library_could_not_write_as_messages_is_a_gap() {
    let emptied = json!({"gen_ai.input.messages": [{"role": "user", "parts": []}]});
    let script = with_input(json!("Human: Tea?\nAI: [{'name': 'find'}]\nTool: Found."));
    for record in [flat_span(emptied), script] {
        assert!(load(&[record]).turns[0].gaps.dropped);
    }
    assert!(
        !load(&[with_input(json!("Human: Tea?\nAI: Yes."))]).turns[0]
            .gaps
            .any()
    );
}

#[test]
fn items_of_responses_are_read_within_a_list_or_a_text() {
    let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Yes."}]});
    let mut record = with_input(json!("Tea?"));
    record["attributes"]["output.value"] = json!([{"object": "response", "output": [said]}]);
    assert_eq!(replied(&load(&[record]).turns[0]), ["assistant: Yes."]);

    let quoted = |item: Value| json!({"type": "text", "content": item.to_string()});
    let parts = [
        quoted(
            json!({"id": "rs_1", "type": "reasoning", "summary": [{"text": "Look."}], "encrypted_content": "gAAA"}),
        ),
        quoted(json!({"type": "function_call", "call_id": "c", "name": "find"})),
        quoted(json!({"type": "reasoning"})),
        json!({"type": "tool_call", "id": "c", "name": "find", "arguments": {}}),
    ];
    let history = json!({"gen_ai.input.messages": [{"role": "assistant", "parts": parts}]});
    assert_eq!(
        sent(&load(&[flat_span(history)]).turns[0]),
        [
            "assistant: Look.",
            r#"assistant: {"type":"reasoning"}"#,
            "calls find: {}"
        ]
    );
}
