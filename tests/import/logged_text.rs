//! What a log's text can and cannot show of the prompt that was sent.

use promptscope::internals::analysis::said;
use promptscope::internals::model::Trust;
use serde_json::json;

use crate::fixtures::ask;
use crate::{as_extract, found_as, load, trust_of, verdict};

#[test]
fn history_and_tools_beside_the_prompt_were_sent() {
    let tool = json!({"type": "function", "function": {"name": "f", "description": "neap"}});
    for record in [
        json!({"history": [["neap", "yes"], ["and?", null]], "prompt": "q", "response": "a"}),
        json!({"history": [["human", "neap"]], "prompt": "q", "response": "a"}),
        json!({"chat_history": "Human: neap\nAI: yes", "prompt": "q", "response": "a"}),
        json!({"chat_history": [{"role": "CHATBOT", "message": "neap"}], "message": "q", "response": "a"}),
        json!({"request": ask("s", "q"), "tools": [tool], "response": "a"}),
    ] {
        let trace = load(std::slice::from_ref(&record));
        assert_eq!(found_as(&trace, "neap"), ["sent"], "{record}");
        assert!(trace.turns[0].rebuilt);
    }
}

#[test]
fn only_a_whole_request_shows_that_a_text_was_not_sent() {
    let rag = [json!({"model": "gpt-4o", "question": "q", "context": "neap", "answer": "a"})];
    for trace in [load(&rag), as_extract(&rag)] {
        for text in ["neap", "ebb"] {
            let verdict = verdict(&trace, text);
            assert!(
                verdict.starts_with("not in what was recorded") && !verdict.contains("outside"),
                "{verdict}"
            );
        }
    }
    let counted = load(&[json!({"prompt": "q", "response": "a", "prompt_tokens": 500})]);
    assert!(verdict(&counted, "ebb").contains("that the provider counted"));

    let mut request = ask("s", "q");
    request["documents"] = json!([{"text": "neap"}]);
    let whole = load(&[json!({"request": request, "note": "spring"})]);
    assert!(verdict(&whole, "neap").starts_with("the model may have read it"));
    assert!(verdict(&whole, "spring").starts_with("outside the prompt"));
    assert_eq!(verdict(&whole, "ebb"), "never sent");
}

#[test]
fn a_tool_s_output_never_has_the_user_s_trust() {
    let listed =
        |message| json!({"model": "m", "messages": [{"role": "user", "content": "q"}, message]});
    for (record, trust) in [
        (listed(json!(["tool", "neap"])), Trust::Untrusted),
        (
            listed(json!([{"type": "tool", "content": "neap"}])),
            Trust::Untrusted,
        ),
        (
            json!({"model": "m", "messages": [{"type": "tool", "data": {"content": "neap"}}]}),
            Trust::Untrusted,
        ),
        (
            json!({"model": "m", "messages": [{"type": "Outcome", "content": "neap"}]}),
            Trust::Unknown,
        ),
        (
            json!({"prompt": "User: q\nTool: neap\nAssistant:", "response": "a"}),
            Trust::Unknown,
        ),
        (
            json!({"prompt": "Which tool: neap?", "response": "a"}),
            Trust::User,
        ),
    ] {
        assert_eq!(
            trust_of(&load(std::slice::from_ref(&record)).turns[0], "neap"),
            trust,
            "{record}"
        );
    }
}

#[test]
fn a_logger_s_mark_is_a_gap_and_a_mark_that_was_sent_is_none() {
    let litellm = |text: &str| json!({"call_type": "completion", "startTime": 1, "messages": ask("s", text)["messages"]});
    let mut with_result = ask("s", "q");
    with_result["messages"][1] = json!({"role": "tool", "content": "ls [truncated]"});
    for (record, has_gap) in [
        (
            litellm("a... (litellm_truncated skipped 9 chars) ...z"),
            true,
        ),
        (
            json!({"prompt": "Rules: ... [truncated 90 chars]", "response": "a"}),
            true,
        ),
        (
            json!({"payload": ask("Rules... (90 more characters)", "q")}),
            true,
        ),
        (
            json!({"level": 30, "request": ask("s", "[Redacted]")}),
            true,
        ),
        (litellm("a [truncated]"), false),
        (json!({"request": ask("s", "a [truncated]")}), false),
        (json!({"payload": with_result}), false),
        (
            json!({"prompt": "Why is it [truncated] here?", "response": "a"}),
            false,
        ),
    ] {
        assert_eq!(
            load(std::slice::from_ref(&record)).turns[0].gaps.any(),
            has_gap,
            "{record}"
        );
    }
}

#[test]
fn a_body_that_is_logged_as_a_string_is_the_reply() {
    let chunk = json!({"choices": [{"delta": {"content": "Hello"}, "finish_reason": "stop"}]});
    let stream = format!("data: {chunk}\n\ndata: [DONE]\n\n");
    for body in [stream, crate::completion("Hello").to_string()] {
        let log = format!(
            "10:00:00 INFO request: {}\n10:00:01 INFO response: {}\n",
            ask("s", "Hi"),
            json!(body)
        );
        assert_eq!(crate::pairs(&crate::load_text(&log)), ["Hi > Hello"]);
    }
}

#[test]
fn several_choices_are_not_run_together() {
    let choice = |text: &str| json!({"message": {"role": "assistant", "content": text}});
    let response = json!({"choices": [choice("Yes"), choice("No")]});
    let trace = load(&[json!({"request": ask("s", "Hi"), "response": response})]);
    assert_eq!(said(&trace.turns[0]), "Yes\n\nNo");
}

#[test]
fn a_quoted_value_goes_on_over_its_line_breaks() {
    for quote in ["\"", "'"] {
        let entry = "2026-03-01 10:00:03 INFO llm prompt=«one\n\ntwo« reply=«Yes.«\n";
        let trace = crate::load_text(&entry.replace('«', quote).repeat(2));
        assert_eq!(crate::pairs(&trace), ["one\n\ntwo > Yes."; 2]);
    }
}

#[test]
fn a_value_that_is_never_closed_leaves_the_request_whole() {
    let request = json!({"model": "m", "messages": [{"role": "user", "content": "Hi"}]});
    for entry in [
        format!(r#"dir="C:\app\" user=7 request={request}"#),
        format!("q=\"Where is my par...\n{request:#}"),
    ] {
        let trace = crate::load_text(&format!("2026-03-01 10:00:03 INFO llm {entry}\n"));
        assert_eq!(trace.turns[0].model.as_deref(), Some("m"));
    }
}

#[test]
fn a_model_s_name_does_not_hide_a_conversation() {
    let messages = json!([{"role": "user", "content": [{"text": "Hi"}]}]);
    let trace = load(&[
        json!({"schemaType": "ModelInvocationLog", "operation": "Converse", "modelId": "endpoint/moderation", "input": {"inputBodyJson": {"messages": messages}}}),
    ]);
    assert_eq!(trace.turns.len(), 1);
    let models = [
        "ft:gpt-4o:acme:reranker:9a",
        "profile/x7ttsq",
        "gpt-4o-mini-tts",
    ];
    let trace = load(&models.map(|model| json!({"request": {"model": model, "input": "Hi"}})));
    assert_eq!(trace.turns.len(), 2);
}

#[test]
fn messages_of_chat_are_known_under_the_name_input() {
    let tools = json!([{"type": "function", "function": {"name": "find"}}]);
    let input = json!([{"role": "tool", "tool_call_id": "c", "content": "Found."}]);
    let output = json!([{"role": "assistant", "content": "Yes."}]);
    let span =
        json!({"span_data": {"model": "m", "input": input, "output": output, "tools": tools}});
    let trace = load(&[span]);
    assert!(trace.turns[0].find("tools/find").is_some());
    assert_eq!(trust_of(&trace.turns[0], "Found."), Trust::Untrusted);
}

#[test]
fn a_question_that_the_history_ends_in_is_sent_once_in_any_spelling() {
    for last in [
        json!({"role": "human", "content": "Any Austen?"}),
        json!({"role": "user", "content": [{"type": "text", "text": "Any Austen?"}]}),
        json!({"role": "user", "parts": [{"text": "Any Austen?"}]}),
    ] {
        let record =
            json!({"model": "m", "history": [last], "prompt": "Any Austen?", "response": "Yes."});
        assert_eq!(
            crate::sent(&load(&[record]).turns[0]),
            ["user: Any Austen?"]
        );
    }
}

#[test]
fn a_response_that_is_only_an_error_is_a_failure_even_without_a_message() {
    for error in [json!({}), json!({"message": "None", "code": "500"})] {
        let trace = load(&[json!({"request": ask("s", "Hi"), "response": {"error": error}})]);
        assert!(trace.turns[0].error.is_some(), "{error}");
    }
}
