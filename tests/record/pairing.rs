//! Pairing calls across runs, and serving a reply in another form than it came in.

use fastrand::Rng;
use promptscope::internals::analysis::{Arrival, Pairing, calls, said};
use promptscope::internals::import::load_lines;
use promptscope::internals::model::{Json, Trace};
use promptscope::internals::provider::{Framing, named};
use promptscope::tokens::Models;
use serde_json::{Value, json};

const USERS: usize = 30;
const STEPS: usize = 3;

fn trace_of(lines: &[Value]) -> Trace {
    let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let trace = load_lines("t.jsonl", &text, &Models::builtin()).unwrap();
    assert!(trace.problems.is_empty());
    trace
}

fn reply(text: &str) -> Value {
    json!({"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]})
}

/// The recorded turn's number, and whether the request differs from it.
fn pair(pairing: &mut Pairing, api: &str, body: &Value) -> Option<(usize, bool)> {
    let pair = pairing.pair(&Arrival {
        api: named(api).unwrap(),
        body: &Json::from_value(body),
        model: "gpt-4o",
        time: None,
    })?;
    Some((pair.recorded.id.number(), pair.has_diverged))
}

/// What an edit of the application does to each request.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Edit {
    None,
    Instructions,
    Wrapper,
    Trimming,
}

/// Every user opens with the same words and gets the same first reply. Only the prompt has their name.
fn request(user: usize, step: usize, edit: Edit, random: &mut Rng) -> Value {
    let tone = if edit == Edit::Instructions {
        "Be formal"
    } else {
        "Be kind"
    };
    let now = format!(
        "2027-01-01T10:{:02}:{:02}Z",
        random.u8(0..60),
        random.u8(0..60)
    );
    let system = format!(
        "You help a shop's customers.\n{tone} to user{user}, and answer in a few words.\nIt is {now}."
    );
    let mut messages = Vec::new();
    for at in 0..=step {
        let words = if at == 0 {
            "Hi there".to_owned()
        } else {
            format!("Where is parcel {user}-{at}?")
        };
        let words = if edit == Edit::Wrapper {
            format!("Customer: {words}")
        } else {
            words
        };
        messages.push(json!({"role": "user", "content": words}));
        messages
            .extend((at < step).then(|| json!({"role": "assistant", "content": "One moment."})));
    }
    if edit == Edit::Trimming && step == 2 {
        messages.drain(..2);
    }
    messages.insert(0, json!({"role": "system", "content": system}));
    json!({"model": "gpt-4o", "messages": messages})
}

/// The calls of concurrent conversations, in a seeded order.
fn interleaved(random: &mut Rng) -> Vec<(usize, usize)> {
    let mut users: Vec<usize> = (0..USERS * STEPS).map(|call| call % USERS).collect();
    random.shuffle(&mut users);
    let mut steps = [0; USERS];
    let next = |user: usize| {
        steps[user] += 1;
        (user, steps[user] - 1)
    };
    users.into_iter().map(next).collect()
}

#[test]
fn each_call_finds_its_own_place_in_any_order_and_under_any_edit() {
    for seed in 0..8 {
        let mut random = Rng::with_seed(seed);
        let order = interleaved(&mut random);
        let line = |&(user, step): &(usize, usize)| json!({"request": request(user, step, Edit::None, &mut random), "response": reply("One moment.")});
        let recording = trace_of(&Vec::from_iter(order.iter().map(line)));
        for edit in [
            Edit::None,
            Edit::Instructions,
            Edit::Wrapper,
            Edit::Trimming,
        ] {
            let mut pairing = Pairing::with(&recording);
            for (user, step) in interleaved(&mut random) {
                let own = order.iter().position(|call| *call == (user, step)).unwrap() + 1;
                let paired = pair(
                    &mut pairing,
                    "openai-chat",
                    &request(user, step, edit, &mut random),
                );
                assert_eq!(
                    paired.map(|it| it.0),
                    Some(own),
                    "{seed} {edit:?} {user} {step}"
                );
                assert!(edit != Edit::None || paired == Some((own, false)));
            }
        }
    }
}

#[test]
fn users_who_open_alike_may_get_each_others_first_reply() {
    let call = |said: &[&str]| {
        let roles = ["user", "assistant"].iter().cycle();
        let messages = roles
            .zip(said)
            .map(|(role, text)| json!({"role": role, "content": text}));
        json!({"model": "gpt-4o", "messages": Vec::from_iter(messages)})
    };
    let recording = trace_of(&[
        json!({"request": call(&["Hi"]), "response": reply("Hello!")}),
        json!({"request": call(&["Hi"]), "response": reply("Good day.")}),
        json!({"request": call(&["Hi", "Hello!", "I want a refund."]), "response": reply("No.")}),
        json!({"request": call(&["Hi", "Good day.", "Is it open?"]), "response": reply("Yes.")}),
    ]);
    let mut pairing = Pairing::with(&recording);
    for (said, own) in [
        (&["Hi"][..], 1),
        (&["Hi"], 2),
        (&["Hi", "Hello!", "Is it open?"], 4),
        (&["Hi", "Good day.", "I want a refund."], 3),
    ] {
        assert_eq!(
            pair(&mut pairing, "openai-chat", &call(said)),
            Some((own, false))
        );
    }
    assert_eq!(pair(&mut pairing, "openai-chat", &call(&["Hi"])), None);
}

#[test]
fn a_question_keeps_its_pair_when_other_documents_are_retrieved() {
    let call = |documents: &str, question: &str| {
        let text = format!(
            "Context follows here.\n{documents}\nQuery: {question}\nAnswer it in one line:"
        );
        json!({"model": "gpt-4o", "messages": [{"role": "user", "content": text}]})
    };
    let old =
        "Claims go by fax to the finance team, who sign them on the first Monday of the month.";
    let new = "The office opens at nine, and claims are entered in the portal by each of you.";
    let recording = trace_of(&[
        json!({"request": call(old, "How do I claim?"), "response": reply("By fax.")}),
        json!({"request": call(new, "When do you open?"), "response": reply("At nine.")}),
    ]);
    let paired = pair(
        &mut Pairing::with(&recording),
        "openai-chat",
        &call(new, "How do I claim?"),
    );
    assert_eq!(paired, Some((1, true)));
}

#[test]
fn a_change_in_history_that_the_provider_holds_reaches_the_calls_after_it() {
    let response = |id: &str| json!({"id": id, "status": "completed", "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": id}]}]});
    let first = |text: &str| json!({"model": "gpt-4o", "input": text});
    let next = |id: &str| json!({"model": "gpt-4o", "input": "Go on.", "previous_response_id": id});
    let recording = trace_of(&[
        json!({"request": first("Tell me a short tale."), "response": response("r1")}),
        json!({"request": first("What is two and two?"), "response": response("r2")}),
        json!({"request": next("r1"), "response": response("r3")}),
        json!({"request": next("r2"), "response": response("r4")}),
    ]);
    let mut pairing = Pairing::with(&recording);
    let calls = [
        first("Tell me a long tale."),
        first("What is two and two?"),
        next("r2"),
        next("r1"),
    ];
    let paired = calls.map(|body| pair(&mut pairing, "openai-responses", &body).unwrap());
    assert_eq!(paired, [(1, true), (2, false), (4, false), (3, true)]);
}

#[test]
fn a_reply_reads_the_same_in_every_form_of_every_api() {
    let user = json!([{"role": "user", "content": "Hi"}]);
    let arguments = json!({"to": "test"});
    let function = json!({"name": "ship", "arguments": arguments.to_string()});
    let text = json!({"type": "text", "text": "On it."});
    for (api, path, request, response, framings) in [
        (
            "openai-chat",
            "/v1/chat/completions",
            json!({"messages": user}),
            json!({"choices": [{"message": {"role": "assistant", "content": "On it.", "tool_calls": [{"id": "c", "type": "function", "function": function}]}, "finish_reason": "tool_calls"}]}),
            &[Framing::Events][..],
        ),
        (
            "openai-responses",
            "/v1/responses",
            json!({"input": user}),
            json!({"status": "completed", "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "On it."}]}, {"type": "function_call", "call_id": "c", "name": "ship", "arguments": arguments.to_string()}]}),
            &[Framing::Events],
        ),
        (
            "anthropic",
            "/v1/messages",
            json!({"messages": user}),
            json!({"role": "assistant", "stop_reason": "tool_use", "content": [text, {"type": "tool_use", "id": "c", "name": "ship", "input": arguments}]}),
            &[Framing::Events, Framing::Frames],
        ),
        (
            "gemini",
            "/v1beta/models/m:generateContent",
            json!({"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}),
            json!({"candidates": [{"content": {"parts": [{"text": "On it."}, {"functionCall": {"name": "ship", "args": arguments}}]}, "finishReason": "STOP"}]}),
            &[Framing::Events, Framing::List],
        ),
        (
            "gemini-interactions",
            "/v1beta/interactions",
            json!({"input": "Hi"}),
            json!({"status": "completed", "steps": [{"type": "model_output", "content": [text]}, {"type": "function_call", "id": "c", "name": "ship", "arguments": arguments}]}),
            &[Framing::Events],
        ),
        (
            "bedrock",
            "/model/m/converse",
            json!({"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}),
            json!({"stopReason": "tool_use", "output": {"message": {"role": "assistant", "content": [{"text": "On it."}, {"toolUse": {"toolUseId": "c", "name": "ship", "input": arguments}}]}}}),
            &[Framing::Frames],
        ),
        (
            "ollama-chat",
            "/api/chat",
            json!({"messages": user}),
            json!({"model": "m", "done": true, "message": {"role": "assistant", "content": "On it.", "tool_calls": [{"function": {"name": "ship", "arguments": arguments}}]}}),
            &[Framing::Lines],
        ),
    ] {
        for framing in framings.iter().chain(&[Framing::Whole]) {
            let bytes = framing.write(named(api).unwrap(), response.clone());
            let mut request = request.clone();
            request["model"] = json!("m");
            let body = base64::Engine::encode(&base64::engine::general_purpose::STANDARD, bytes);
            let line = json!({"promptscope": 1, "request": {"url": path, "body": request}, "response": {"status_code": 200, "body": body, "encoding": "base64"}});
            let trace = trace_of(&[line]);
            let turn = trace.numbered(1).unwrap();
            let read = (&turn.error, &*said(turn), Vec::from_iter(calls(turn)));
            assert_eq!(
                read,
                (&None, "On it.", vec![("ship", &*arguments.to_string())]),
                "{api} {framing:?}"
            );
        }
    }
}
