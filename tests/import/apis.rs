//! What each provider's requests and responses hold: streams, failures and odd content.

mod caching;
mod calls;
mod media;
mod reading;
mod streaming;
mod unread;
mod writing;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::fixtures::{ARGUMENTS, anthropic, ask, bedrock, chat, gemini, responses};
use crate::{load, replied, sent};

/// For each API, a request and the events of a reply that says "Let me look." and calls `find`.
pub fn streams() -> Vec<(Value, Vec<Value>)> {
    let (start, end) = ARGUMENTS.split_at(12);
    let delta = |delta: Value| json!({"choices": [{"index": 0, "delta": delta}]});
    let block = |index: usize, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let fragment = |index: usize, delta: Value| json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}});
    let part = |part: Value, count: i64| json!({"candidates": [{"content": {"parts": [part]}}], "usageMetadata": {"promptTokenCount": count}});
    let streams = [
        (
            chat(),
            json!([
                delta(json!({"content": "Let me"})),
                delta(json!({"content": " look."})),
                delta(json!({"tool_calls": [{"index": 0, "id": "c2", "function": {"name": "find", "arguments": start}}]})),
                delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": end}}]})),
                {"choices": [{"index": 0, "finish_reason": "tool_calls"}]},
                {"choices": [], "usage": {"prompt_tokens": 70}},
            ]),
        ),
        (
            anthropic(),
            json!([
                {"type": "message_start", "message": {"usage": {"input_tokens": 70}}},
                {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
                block(0, json!({"text": "Let me"})),
                block(0, json!({"text": " look."})),
                {"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "id": "c2", "name": "find", "input": {}}},
                block(1, json!({"partial_json": start})),
                block(1, json!({"partial_json": end})),
                {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": 9000, "output_tokens": 5}},
            ]),
        ),
        (
            responses().remove(0),
            json!([
                {"type": "response.output_item.added", "output_index": 0, "item": {"type": "message", "role": "assistant", "content": []}},
                {"type": "response.output_text.delta", "output_index": 0, "delta": "Let me"},
                {"type": "response.output_text.delta", "output_index": 0, "delta": " look."},
                {"type": "response.output_item.done", "output_index": 1, "item": {"type": "function_call", "name": "find", "arguments": ARGUMENTS}},
                {"type": "response.completed", "response": {"status": "completed", "output": [], "usage": {"input_tokens": 70}}},
            ]),
        ),
        (
            gemini(),
            json!([
                part(json!({"text": "Let me"}), 169),
                part(json!({"text": " look."}), 169),
                part(json!({"functionCall": {"name": "find", "args": {"title": "Middlemarch"}}}), 70),
                {"candidates": [{"finishReason": "STOP"}]},
            ]),
        ),
        (
            bedrock(),
            json!([
                {"messageStart": {"role": "assistant"}},
                fragment(0, json!({"text": "Let me"})),
                fragment(0, json!({"text": " look."})),
                {"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "c2", "name": "find"}}}},
                fragment(1, json!({"toolUse": {"input": start}})),
                fragment(1, json!({"toolUse": {"input": end}})),
                {"messageStop": {"stopReason": "tool_use"}},
                {"metadata": {"usage": {"inputTokens": 70}}},
            ]),
        ),
    ];
    streams
        .into_iter()
        .map(|(call, events)| (call["request"].clone(), events.as_array().unwrap().clone()))
        .collect()
}

#[test]
fn a_stream_is_joined_however_it_was_logged() {
    for (request, events) in streams() {
        let text = |end: &str| {
            events
                .iter()
                .map(|event| format!("event: e{end}data: {event}{end}{end}"))
                .collect::<String>()
        };
        let wrapped: Vec<_> = events
            .iter()
            .map(|event| json!({"event": "e", "data": event}))
            .collect();
        for response in [
            json!({"body_raw": text("\n") + "data: [DONE]\n"}),
            json!(text("\r\n")),
            json!(events),
            json!({"body": null, "sse_events": wrapped}),
        ] {
            let turn = &load(&[json!({"request": request, "response": response})]).turns[0];
            assert_eq!(
                replied(turn),
                [
                    "assistant: Let me look.".to_owned(),
                    format!("calls find: {ARGUMENTS}")
                ],
                "{response}"
            );
            assert_eq!(turn.usage.input, Some(70), "{response}");
        }
    }
}

#[test]
fn a_stream_that_was_cut_keeps_what_arrived() {
    for (request, events) in streams() {
        let turn =
            &load(&[json!({"request": request, "response": events[..events.len() - 1]})]).turns[0];
        assert_eq!(replied(turn)[0], "assistant: Let me look.");
        let early = &load(&[json!({"request": request, "response": events[..1]})]).turns[0];
        assert_eq!(
            early.error.as_deref(),
            Some("the stream ends before the reply does")
        );
        assert_eq!(
            load(&[json!({"request": request, "response": events})]).turns[0].error,
            None
        );
    }
}

#[test]
fn a_failed_call_is_a_turn_that_says_why() {
    for (fields, error) in [
        (
            json!({"response": {"status_code": 429, "body": {"error": {"message": "Slow down"}}}}),
            "HTTP 429: Slow down",
        ),
        (
            json!({"response": {"status": 502, "body": "<html>"}}),
            "HTTP 502",
        ),
        (
            json!({"response": "data: {\"error\":{\"message\":\"Overloaded\"}}\n"}),
            "Overloaded",
        ),
        (json!({"response": null, "error": "timed out"}), "timed out"),
    ] {
        let mut record = fields;
        record["request"] = ask("s", "q");
        assert_eq!(load(&[record]).turns[0].error.as_deref(), Some(error));
    }
}

#[test]
fn unknown_content_is_shown_raw() {
    let odd = json!({"type": "hologram", "beam": 7});
    for request in [
        json!({"model": "gpt-4o", "messages": [{"role": "user", "content": [odd]}]}),
        json!({"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": [odd]}]}),
        json!({"modelId": "m", "messages": [{"role": "user", "content": [odd]}]}),
        json!({"model": "gpt-5", "input": [odd]}),
        json!({"contents": [{"parts": [odd]}]}),
    ] {
        assert_eq!(sent(&load(&[request]).turns[0]), [format!("user: {odd}")]);
    }
}

#[test]
fn a_large_image_is_a_placeholder_that_costs_what_its_pixels_do() {
    let mut png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x04\0\0\0\x04\0".to_vec();
    png.resize(5_000_001, 7);
    let image = json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{}", STANDARD.encode(png))}});
    let turn =
        &load(&[json!({"model": "gpt-4o", "messages": [{"role": "user", "content": [image]}]})])
            .turns[0];
    assert_eq!(sent(turn), ["user: [image: image/png, 1024x1024, 5.0 MB]"]);
    assert_eq!(turn.tokens(), 765 + 7);
}

#[test]
fn the_model_and_cache_markers_are_found_where_each_api_keeps_them() {
    let trace = load(&[gemini(), bedrock(), anthropic()]);
    let found = trace.turns.iter().map(|turn| {
        (
            turn.model.as_deref().unwrap(),
            turn.leaves().next().unwrap().cache_marker,
        )
    });
    let expected = [
        ("gemini-2.5-flash", false),
        ("us.anthropic.claude-haiku-4-5-v1:0", true),
        ("claude-sonnet-4-5", true),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn history_that_the_server_holds_is_rebuilt_or_said_to_be_missing() {
    let state = |records: &[Value]| {
        let turn = load(records).turns.last().unwrap().clone();
        (
            turn.rebuilt,
            turn.gaps.history,
            turn.request
                .as_ref()
                .unwrap()
                .get("input")
                .unwrap()
                .items()
                .len(),
        )
    };
    assert_eq!(state(&responses()), (true, false, 1));
    assert_eq!(state(&responses()[1..]), (false, true, 1));
}

#[test]
fn a_request_without_url_or_response_is_known_by_its_shape() {
    for (call, api) in [
        (chat(), "openai-chat"),
        (anthropic(), "anthropic"),
        (bedrock(), "bedrock"),
    ] {
        let mut body = call["request"]
            .get("body")
            .unwrap_or(&call["request"])
            .clone();
        body.as_object_mut()
            .unwrap()
            .retain(|key, _| key == "messages");
        assert_eq!(load(&[body]).turns[0].prompt.api, api);
    }
}
