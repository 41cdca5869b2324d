//! Images and files in a request, and what they cost.

use base64::Engine;
use serde_json::json;

use super::calls::{claude, gpt, says};
use crate::{found_as, load, sent};

#[test]
fn a_files_base64_is_never_counted_as_text() {
    let data = "UERG".repeat(20_000);
    let document = json!({"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}});
    let fetched = json!({"type": "web_fetch_tool_result", "tool_use_id": "s", "content": {"type": "web_fetch_result", "content": document}});
    for call in [
        claude(&[says("assistant", vec![fetched])]),
        claude(&[says(
            "user",
            json!([{"type": "hologram", "frames": [data]}]),
        )]),
        gpt(json!([says(
            "user",
            json!([{"type": "input_audio", "audio_url": format!("data:audio/wav;base64,{data}")}])
        )])),
    ] {
        let turn = load(&[call]).turns[0].clone();
        assert!(
            turn.tokens() < 100 && sent(&turn).concat().contains("60.0 kB]"),
            "{:?}",
            sent(&turn)
        );
    }
}

#[test]
fn images_and_examples_cost_what_the_provider_says() {
    let png = |side: u32| {
        let header = [
            &b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..],
            &side.to_be_bytes(),
            &side.to_be_bytes(),
        ]
        .concat();
        base64::engine::general_purpose::STANDARD.encode(header)
    };
    let openai = |side: u32, detail: &str| {
        let url = format!("data:image/png;base64,{}", png(side));
        gpt(json!([says(
            "user",
            json!([{"type": "input_image", "detail": detail, "image_url": url}])
        )]))
    };
    let anthropic = |side: u32| {
        let source = json!({"type": "base64", "media_type": "image/png", "data": png(side)});
        claude(&[says("user", json!([{"type": "image", "source": source}]))])
    };
    let trace = load(&[
        openai(3200, "original"),
        openai(3200, "high"),
        anthropic(1000),
        anthropic(200),
    ]);
    let costs: Vec<i64> = trace
        .turns
        .iter()
        .map(|turn| turn.leaves().last().unwrap().tokens())
        .collect();
    assert_eq!(costs, [12_000, 3000, 1296, 64]);
    assert!(trace.turns[0].is_estimated());

    let mut call = crate::fixtures::anthropic();
    let plain = load(std::slice::from_ref(&call)).turns[0].tokens();
    call["request"]["tools"][0]["input_examples"] = json!([{"title": "Emma ".repeat(100)}]);
    assert!(load(&[call]).turns[0].tokens() > plain + 100);
}

#[test]
fn a_text_file_is_read_and_counted() {
    // "Returns take nine days."
    let data = "UmV0dXJucyB0YWtlIG5pbmUgZGF5cy4=";
    let file =
        json!({"type": "file", "file": {"file_data": format!("data:text/plain;base64,{data}")}});
    let document = json!({"document": {"format": "txt", "name": "faq", "source": {"bytes": data}}});
    let requests = [
        json!({"model": "gpt-4o", "messages": [{"role": "user", "content": [file]}]}),
        json!({"contents": [{"role": "user", "parts": [{"inlineData": {"mimeType": "text/csv", "data": data}}]}]}),
        json!({"modelId": "amazon.nova-pro-v1:0", "messages": [{"role": "user", "content": [document]}]}),
    ];
    for request in requests {
        let trace = load(&[request]);
        assert_eq!(found_as(&trace, "take nine days"), ["sent"]);
        let mut leaves = trace.turns[0].leaves();
        let file = leaves.find(|leaf| leaf.text.contains("nine")).unwrap();
        assert!(file.tokens() >= 5);
    }
}
