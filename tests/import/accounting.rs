//! A log that must be guessed at is read whole, or refused with a map that reads it.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixtures::ask;
use crate::support::{seeded, shown};
use crate::{MODELS, lines, load, load_as_advised, load_lines, load_mapped, load_text, pairs};

const TALKS: [[&str; 4]; 3] = [
    [
        "When is high tide?",
        "At six sharp.",
        "And tomorrow?",
        "An hour later.",
    ],
    [
        "May dogs come along?",
        "Only on a lead.",
        "Even small ones?",
        "Yes, all of them.",
    ],
    [
        "Where do I moor?",
        "By the red buoy.",
        "Is it deep there?",
        "Four metres or so.",
    ],
];

/// Each question with its reply, as [`pairs`] writes them.
fn all_pairs() -> Vec<String> {
    let exchanges = TALKS.as_flattened().chunks(2);
    exchanges.map(|pair| pair.join(" > ")).collect()
}

fn messages(talk: &[&str], [role, content]: [&str; 2], speakers: [&str; 2]) -> Value {
    let spoken = talk.iter().zip(speakers.iter().cycle());
    spoken
        .map(|(text, who)| json!({role: who, content: text}))
        .collect()
}

fn chat(talk: &[&str]) -> Value {
    messages(talk, ["role", "content"], ["user", "assistant"])
}

/// A record for each exchange.
fn each(record: impl Fn(&str, &str) -> Vec<Value>) -> String {
    let exchanges = TALKS.as_flattened().chunks(2);
    lines(
        &exchanges
            .flat_map(|it| record(it[0], it[1]))
            .collect::<Vec<_>>(),
    )
}

#[test]
fn chats_filed_by_id_or_title_are_conversations_of_their_own() {
    let by_id = json!({"k1": chat(&TALKS[0]), "k2": chat(&TALKS[1]), "k3": chat(&TALKS[2])});
    let trace = load(&[by_id]);
    assert_eq!(pairs(&trace), all_pairs());
    let threads: Vec<_> = trace.turns.iter().map(|turn| shown(&turn.thread)).collect();
    assert_eq!(threads, ["k1", "k1", "k2", "k2", "k3", "k3"]);

    let titled = |talk: &[&str]| json!({"title": "Harbour", "messages": chat(talk)});
    let trace =
        load(&[json!({"a": titled(&[]), "b": titled(&["q"]), "c": titled(&["q", "a", "r"])})]);
    assert_eq!(pairs(&trace), ["q > ", "q > a", "r > "]);
}

#[test]
fn a_conversation_that_is_saved_as_it_grows_has_each_call_once() {
    let saved = |length: usize| json!({"session_id": "s", "messages": chat(&TALKS[0][..length])});
    assert_eq!(pairs(&load(&[saved(2), saved(4)])), all_pairs()[..2]);
}

#[test]
fn a_role_that_takes_turns_with_the_user_is_the_assistant_s() {
    let own = |talk: &[&str]| messages(talk, ["role", "content"], ["user", "pilot"]);
    let trace = load(&TALKS.map(|talk| json!({"conversation": own(&talk)})));
    assert_eq!(pairs(&trace), all_pairs());
    let trace = load_as_advised(&own(&TALKS[0]).to_string());
    assert_eq!(pairs(&trace), all_pairs()[..2]);
}

#[test]
fn a_reply_below_its_label_is_read() {
    for reply in [
        r#"{"text":"At six.","sure":true}"#,
        r#"{"message":"At six."}"#,
        "At six,\nor so.",
    ] {
        let call = format!(
            "INFO REQUEST:\n{:#}\nINFO [desk] RESPONSE:\n{reply}\nINFO done\n",
            ask("s", "q")["messages"]
        );
        let expected = format!("q > {reply}");
        assert_eq!(pairs(&load_text(&call.repeat(2))), [&*expected; 2]);
    }
}

#[test]
fn agents_that_take_turns_in_one_role_are_not_one_request() {
    let mut talk = messages(&TALKS[0], ["name", "content"], ["Old Tom", "Young Ann"]);
    for message in talk.as_array_mut().unwrap() {
        message["role"] = "user".into();
    }
    assert_eq!(pairs(&load_as_advised(&talk.to_string())), all_pairs()[..2]);
    let request = json!({"model": "gpt-4o", "messages": talk});
    assert_eq!(load(&[request]).turns.len(), 1);
}

#[test]
fn a_guess_in_which_no_reply_finds_its_request_is_refused() {
    let asked = |q: &str| json!({"type": "history", "data": {"messages": chat(&[q])}});
    let answered = json!({"type": "raw", "data": {"responseContent": "Six"}});
    let text = lines(&[asked("When?"), asked("Where?"), answered]);
    let refusal = load_lines("log", &text, &MODELS).unwrap_err().to_string();
    assert!(refusal.contains("no reply can be paired"), "{refusal}");
}

#[test]
fn a_question_that_got_no_reply_keeps_its_time() {
    let said = |session: &str, role: &str, time: &str| json!({"timestamp": time, "session_id": session, "role": role, "content": "Ahoy"});
    let trace = load(&[
        said("a", "user", "2026-05-01T10:00:00Z"),
        said("b", "user", "2026-05-01T11:00:00Z"),
        said("b", "assistant", "2026-05-01T11:00:05Z"),
    ]);
    let time = trace.turns[1].time.as_ref().unwrap();
    assert_eq!(time.as_str(), "2026-05-01T10:00:00Z");
}

#[test]
fn a_status_can_say_that_a_call_failed() {
    let call = |status: &str| json!({"request": ask("s", "q"), "response": "", "status": status});
    let trace = load(&["ok", "error:Overloaded", "FAILED", "fail"].map(call));
    let failed: Vec<_> = trace
        .turns
        .iter()
        .map(|turn| turn.error.is_some())
        .collect();
    assert_eq!(failed, [false, true, true, false]);
}

#[test]
fn a_failed_row_is_a_turn_whatever_its_prompt_is_called() {
    for (failed, good) in [
        (
            json!({"model": "m", "question": "q1", "answer": null, "status": "error"}),
            json!({"model": "m", "question": "q2", "answer": "a"}),
        ),
        (
            json!({"user_message": "q1", "error": "timeout"}),
            json!({"user_message": "q2", "bot_response": "a"}),
        ),
    ] {
        let trace = load(&[failed, good]);
        let failures = Vec::from_iter(trace.turns.iter().map(|turn| turn.error.is_some()));
        assert_eq!(failures, [true, false]);
    }
    let in_halves = load(&[
        json!({"event": "llm_request", "id": 1, "model": "m", "user_message": "q"}),
        json!({"event": "llm_error", "id": 1, "model": "m", "user_message": "q", "error": "timeout"}),
    ]);
    assert_eq!(in_halves.turns.len(), 1);
    let among_others = load(&[
        json!({"prompt": "q", "response": "a"}),
        json!({"system": "billing", "user": "ann", "error": "declined"}),
        json!({"event": "validation_failed", "user_input": "q", "error": "too short"}),
        json!({"model": "Order", "query": "SELECT 1", "error": "locked"}),
    ]);
    assert_eq!(among_others.turns.len(), 1);
}

#[test]
fn a_reply_may_be_a_number_or_a_flag() {
    let trace = load(&[
        json!({"prompt": "q1", "response": 420}),
        json!({"prompt": "q2", "response": true}),
        json!({"prompt": "q3", "answer": 4.5}),
    ]);
    assert_eq!(pairs(&trace), ["q1 > 420", "q2 > true", "q3 > 4.5"]);
    let with_status = load(&[json!({"request": ask("s", "q"), "response": 200})]);
    assert_eq!(
        with_status.turns[0]
            .answer_leaves()
            .filter(|it| &*it.text == "200")
            .count(),
        0
    );
}

#[test]
fn a_cut_request_to_a_common_path_is_reported() {
    let cut = json!({"request": {"url": "/api/chat", "body": r#"{"model":"qwen3","mess"#}});
    let own = json!({"request": {"url": "/api/chat", "body": r#"{"room":7}"#}});
    let trace = load_lines("log", &lines(&[ask("s", "q"), cut, own]), &MODELS).unwrap();
    let reported: Vec<_> = trace.problems.iter().map(|it| it.place.line).collect();
    assert_eq!(reported, [2]);
}

#[test]
fn a_refusal_offers_a_map_that_works_as_printed() {
    let rows: Vec<_> = (TALKS.as_flattened().chunks(2))
        .map(|it| json!({"case": {"what's asked": it[0]}, "got": it[1]}))
        .collect();
    for text in [
        each(|q, a| {
            vec![json!({"id": "e1", "question": q, "expected": "Some other words.", "answer": a})]
        }),
        each(|q, a| {
            vec![
                json!({"event": "began", "text": q}),
                json!({"event": "ended", "text": a}),
            ]
        }),
        each(|q, a| vec![json!({"ts": 1, "payload": ask("s", q), "bot_said": a})]),
        each(|q, a| vec![json!({"model": "m", "messages": chat(&[q]), "bot_said": a})]),
        each(|q, a| vec![ask("s", q), json!({"step": {"said": a}})]),
        each(|q, a| {
            vec![json!({"request": ask("s", q), "response": {"output": {"said": a}, "usage": {}}})]
        }),
        each(|q, a| {
            vec![
                json!({"crew": "Old Tom", "model_name": "Big One", "user_question": q, "desk_answer": a}),
            ]
        }),
        json!({"run": {"rows": rows}}).to_string(),
        lines(&TALKS.map(|it| json!({"log": messages(&it, ["who", "line"], ["guest", "desk"])}))),
    ] {
        assert_eq!(pairs(&load_as_advised(&text)), all_pairs(), "{text}");
    }
}

#[test]
fn a_log_of_requests_alone_is_not_refused_for_its_logger_s_words() {
    let text = each(|q, a| {
        let who = a.split(' ').next().unwrap();
        vec![
            json!({"msg": format!("The guest asks: {q}")}),
            json!({"payload": ask("s", q), "note": format!("Sent on behalf of the guest {who}.")}),
            json!({"msg": "Waiting for the model."}),
        ]
    });
    assert_eq!(load_text(&text).turns.len(), 6);
}

#[test]
fn a_map_of_a_dot_shows_what_was_found() {
    let text = each(|q, a| vec![json!({"payload": ask("s", q), "bot_said": a})]);
    assert_eq!(load_mapped(&text, ".").unwrap().turns.len(), 6);
}

/// How one conversation is kept.
fn held(messages: Value, key: &str, way: usize) -> Value {
    match way {
        0 => messages,
        1 => json!({key: messages}),
        2 => json!({"title": "Harbour", key: messages}),
        3 => json!({"model": "gpt-4o", "created_at": 1_780_000_000, key: messages}),
        _ => json!({key: messages.to_string()}),
    }
}

/// How the conversations lie in their file.
fn filed(chats: [Value; 3], wrappers: &[&str], way: usize) -> String {
    let wrap = |inner: Value| {
        wrappers
            .iter()
            .fold(inner, |inner, key| json!({*key: inner}))
    };
    let under = |keys: [&str; 3]| Value::from_iter(keys.into_iter().zip(chats.clone()));
    match way {
        0 => lines(&chats.map(wrap)),
        1 => format!("{:#}", wrap(json!(chats))),
        2 => wrap(under(["c1", "c2", "c3"])).to_string(),
        _ => wrap(under(["ann", "bo", "cy"])).to_string(),
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn conversations_are_read_whole_or_refused_however_they_are_kept(
        names in prop::sample::select(vec![["role", "content"], ["role", "content"], ["role", "text"], ["type", "content"], ["who", "line"]]),
        speakers in prop::sample::select(vec![["user", "assistant"], ["user", "assistant"], ["human", "ai"], ["user", "pilot"], ["guest", "desk"]]),
        key in prop::sample::select(vec!["messages", "history", "conversation", "turns", "input", "output"]),
        wrappers in prop::collection::vec(prop::sample::select(vec!["data", "store", "result", "body"]), 0..3),
        (holding, filing) in (0..5usize, 0..4usize),
    ) {
        // These are examples for fine-tuning, each of which is one call.
        prop_assume!(key != "messages" || holding != 1 || filing > 1 || !wrappers.is_empty());
        let chats = TALKS.map(|talk| held(messages(&talk, names, speakers), key, holding));
        let text = filed(chats, &wrappers, filing);
        if let Ok(trace) = load_lines("log", &text, &MODELS) {
            prop_assert_eq!(pairs(&trace), all_pairs(), "{}", text);
        }
    }

    #[test]
    fn calls_are_read_with_their_replies_or_refused_whatever_their_fields_are_called(
        asked in prop::sample::select(vec!["prompt", "question", "input", "sent", "messages", "request"]),
        replied in prop::sample::select(vec!["response", "answer", "text", "bot_said", "message"]),
        wrappers in prop::collection::vec(prop::sample::select(vec!["data", "store", "result"]), 0..3),
        (form, is_on_next_line, has_model) in (0..3usize, any::<bool>(), any::<bool>()),
    ) {
        let wrap = |inner: Value| wrappers.iter().fold(inner, |inner, key| json!({*key: inner}));
        let text = each(|q, a| {
            let prompt = [json!(q), chat(&[q]), ask("s", q)][form].clone();
            let mut record = json!({"ts": 1_780_000_000, asked: prompt});
            if has_model {
                record["model"] = "gpt-4o".into();
            }
            if is_on_next_line {
                return vec![wrap(record), wrap(json!({replied: a}))];
            }
            record[replied] = a.into();
            vec![wrap(record)]
        });
        if let Ok(trace) = load_lines("log", &text, &MODELS) {
            prop_assert_eq!(pairs(&trace), all_pairs(), "{}", text);
        }
    }
}

#[test]
fn a_reply_in_the_application_s_own_object_is_read_and_its_question_is_sent_once() {
    let line = |reply: Value| json!({"model": "gpt-4o", "userMessage": "q", "history": [{"role": "user", "content": "q"}], "aiResponse": reply});
    let trace = load(&[line(json!({"message": "a", "mood": "calm"}))]);
    assert_eq!(pairs(&trace), ["q > a"]);
    assert_eq!(trace.turns[0].prompt.messages.len(), 1);
    let trace = load(&[line(
        json!({"message": "Too many requests", "code": "busy"}),
    )]);
    assert_eq!(pairs(&trace), ["q > "]);
}

#[test]
fn two_answers_in_a_row_are_not_lost_to_a_map_that_pairs() {
    let line = |direction: &str, text: &str| json!({"direction": direction, "text": text});
    let text = lines(&[
        line("in", "Any ferry today?"),
        line("out", "Good morning."),
        line("out", "At nine."),
    ]);
    let pairing = r#"if .direction == "in" then {prompt: .text} else {response: .text} end"#;
    let trace = crate::load_mapped(&text, pairing).unwrap();
    assert_eq!(trace.problems[0].place.line, 3);
    assert_eq!(
        pairs(&load_as_advised(&text))[1],
        "Good morning. > At nine."
    );
}
