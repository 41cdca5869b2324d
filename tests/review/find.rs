use crate::logs::*;
use crate::support::{leaf, leaves};
use promptscope::internals::analysis::{Query, search};
use promptscope::internals::model::Turn;
use serde_json::{Value, json};

fn verdict(records: &[Value], text: &str) -> String {
    search(&load(records), &Query::new(text).unwrap(), None).verdict
}

#[test]
fn a_rule_that_gets_dropped() {
    let turn = |status, reason| {
        recorded(
            json!([{"id": "base", "text": "You are Ops."}, {"id": "approve", "text": "Ask first.", "status": status, "reason": reason}]),
        )
    };
    let (sent, dropped) = (turn("sent", "routed"), turn("dropped", "over budget"));
    let sandbox = saved(&[sent.clone(), sent, dropped.clone(), dropped]);
    let run = sandbox.run(&["find", "t.jsonl", "ask first"]);
    assert_eq!(run.code, 0);
    insta::assert_snapshot!(run.stdout, @r"
    sent in turns 1-2; dropped from turn 3, over budget
    SECTION  STATUS   WHEN       SOURCE         REASON       TEXT
    approve  sent     turns 1-2  system prompt  routed       “Ask first.”
    approve  dropped  turns 3-4  not recorded   over budget  “Ask first.”
    ");
    let rows = sandbox.json(&["find", "t.jsonl", "ask first"]);
    let expected = json!({"section": "approve", "status": "dropped", "turns": [3, 4], "threads": ["t"], "source": "not recorded", "reason": "over budget", "excerpt": "Ask first."});
    assert_eq!(rows[1], expected);
}

#[test]
fn a_line_that_was_cut_off_is_in_the_source_but_not_sent() {
    let section = json!({"id": "doc", "status": "truncated", "reason": "200 lines at most", "text": rules(200), "original": rules(300)});
    let sandbox = saved(&[recorded(json!([section]))]);
    let run = sandbox.run(&["find", "t.jsonl", "Rule 250"]);
    assert_eq!(run.code, 1);
    assert!(
        run.stdout
            .starts_with("in the source, not sent: cut off in turn 1, 200 lines at most\n"),
        "{run:?}"
    );
    assert_eq!(
        sandbox.json(&["find", "t.jsonl", "Rule 250"])[0]["status"],
        "truncated"
    );
    assert_eq!(
        sandbox.json(&["find", "t.jsonl", "Rule 150"])[0]["status"],
        "sent"
    );
}

#[test]
fn a_paragraph_that_no_section_claims_is_counted_and_found() {
    let mut turn = plain("You are Ops.\n\nAlways upsell.", &[]);
    turn["sections"] =
        json!([{"id": "base", "text": "You are Ops."}, {"id": "lost", "text": "Be brief."}]);
    let sandbox = saved(&[turn.clone()]);
    assert_eq!(
        sandbox.json(&["find", "t.jsonl", "upsell"])[0]["section"],
        "system/unattributed"
    );
    assert!(
        leaf(&sandbox.json(&["show", "t.jsonl"]), "system/unattributed")["tokens"].as_i64()
            > Some(0)
    );
    assert_eq!(
        verdict(&[turn], "be brief"),
        "recorded as sent but not in the request in turn 1"
    );
}

#[test]
fn dropped_candidates_keep_their_own_reasons_outside_the_total() {
    let memory = |id, status, reason| json!({"id": id, "text": format!("Fact {id}."), "status": status, "reason": reason});
    let kept = ["a", "b", "c"].map(|id| memory(id, "sent", "top 3"));
    let all = [
        &kept[..],
        &[
            memory("d", "dropped", "over budget"),
            memory("e", "dropped", "no match"),
        ],
    ]
    .concat();
    let sandbox = saved(&[recorded(json!(kept)), recorded(json!(all))]);
    let rows = sandbox.json(&["find", "t.jsonl", "fact"]);
    let dropped = rows
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["status"] == "dropped");
    assert_eq!(
        dropped.map(|row| &row["reason"]).collect::<Vec<_>>(),
        ["over budget", "no match"]
    );
    assert!(
        sandbox
            .run(&["find", "t.jsonl", "fact"])
            .stdout
            .starts_with("sent in turns 1-2; one copy dropped in turn 2,")
    );
    let turns = sandbox.json(&["turns", "t.jsonl"]);
    assert_eq!(turns[0]["tokens"], turns[1]["tokens"]);
    assert_eq!(
        leaves(&sandbox.json(&["show", "t.jsonl"]))
            .iter()
            .filter(|leaf| leaf["status"] == "dropped")
            .count(),
        2
    );
}

#[test]
fn escaped_text_is_found() {
    let page =
        r#"{"page": "\u90e8\u7f72\u524d says \"ask\"\nfirst", "inner": "{\"a\": \"caf\\u00e9\"}"}"#;
    let log = [plain("Hi.", &[call("fetch_page"), result(page)])];
    for text in ["部署前", "says \"ask\" first", "café", "fetch_page"] {
        assert_eq!(verdict(&log, text), "sent in turn 1", "{text}");
    }
}

#[test]
fn a_phrase_may_span_the_leaves_of_one_message_but_not_two_messages() {
    let blocks = json!({"role": "user", "content": [{"type": "text", "text": "good mor"}, {"type": "text", "text": "ning"}]});
    let mut annotated = plain("Be kind.\n\nBe brief.Now.", &[]);
    annotated["sections"] = json!([{"id": "a", "text": "Be kind."}, {"id": "b", "text": "Be brief."}, {"id": "c", "text": "Now."}]);
    let log = [
        plain("# A\nlast words\n# B\nmore", &[blocks, user("Bye")]),
        annotated,
    ];
    assert_eq!(verdict(&log, "words # b"), "sent in turn 1");
    assert_eq!(verdict(&log, "good morning"), "sent in turn 1");
    assert_eq!(verdict(&log, "kind. be brief.now"), "sent in turn 2");
    assert_eq!(verdict(&log, "kind.be"), "never sent");
    assert_eq!(verdict(&log, "ning bye"), "never sent");
}

#[test]
fn replies_and_output_schemas_are_searched() {
    let mut turn = answered(
        json!({"content": "Deploying now."}),
        plain("Hi.", &[user("Go")]),
    );
    turn["request"]["response_format"] =
        json!({"type": "json_schema", "json_schema": {"description": "The verdict", "schema": {}}});
    assert_eq!(
        verdict(&[turn.clone()], "deploying"),
        "never sent; in the model's reply in turn 1"
    );
    assert_eq!(verdict(&[turn], "the verdict"), "sent in turn 1");
}

#[test]
fn what_only_looks_the_same_is_pointed_out() {
    let log = [plain(
        "Don’t refund the cafe\u{301} — zero\u{200B}width.",
        &[],
    )];
    for (typed, sent) in [
        ("don't refund", "Don’t refund"),
        ("Refund", "refund"),
        ("café -", "cafe\u{301} —"),
        ("zerowidth", "zero<U+200B>width"),
    ] {
        assert_eq!(
            verdict(&log, typed),
            format!("never sent; but \"{sent}\" was sent in turn 1")
        );
    }
}

#[test]
fn whatever_the_model_reads_counts_as_sent() {
    let source = json!({"type": "base64", "media_type": "application/pdf", "data": "AAAA"});
    let document =
        json!({"type": "document", "title": "Returns", "context": "From legal", "source": source});
    let fetched =
        json!({"type": "web_fetch_tool_result", "tool_use_id": "s1", "content": "Refund in full."});
    let log = [
        plain(
            "Hi.",
            &[json!({"role": "user", "name": "Marguerite", "content": "Hello"})],
        ),
        json!({"request": {"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": [document]}]}, "response": {"content": [fetched]}}),
    ];
    assert_eq!(verdict(&log, "marguerite"), "sent in turn 1");
    for text in ["returns", "from legal", "refund in full"] {
        assert_eq!(verdict(&log, text), "sent in turn 2", "{text}");
    }
    assert_eq!(
        verdict(&log, "warranty"),
        "never sent; images, files and encrypted results, as in turn 2, are not searched"
    );
}

#[test]
fn the_providers_count_can_cast_doubt_either_way() {
    let reporting = |tokens: i64, mut turn: Value| {
        turn["response"] = json!({"usage": {"prompt_tokens": tokens}});
        turn
    };
    let more = verdict(&[reporting(9009, plain("Hi.", &[]))], "warranty");
    assert_eq!(
        more,
        "not in what was recorded (missing: up to 9,000 tokens that the provider counted)"
    );
    let mut less = reporting(100, plain(&rules(400), &[]));
    (less["promptscope"], less["unrecorded"]) = (json!(1), json!({"tools": true}));
    assert!(verdict(&[less], "Rule 7").ends_with("so it may have been cleared"));
}

#[test]
fn never_is_not_claimed_for_what_the_file_lacks() {
    let mut trace = load(&[plain("Hi.", &[])]);
    let mut turn = Turn::clone(&trace.turns[0]);
    turn.gaps.system = true;
    trace.turns.set(0, turn.into());
    assert_eq!(
        search(&trace, &Query::new("x").unwrap(), None).verdict,
        "not in what was recorded (missing: system prompt)"
    );

    let sandbox = saved(&[plain("Hi.", &[])]);
    sandbox.write(
        "torn.jsonl",
        sandbox.read("t.jsonl") + "{\"request\": {\"mess",
    );
    let run = sandbox.run(&["find", "torn.jsonl", "--force"]);
    assert_eq!(
        (run.code, &*run.stdout),
        (1, "not in what was recorded (missing: 1 unreadable line)\n")
    );
    assert_eq!(sandbox.run(&["find", "t.jsonl", ""]).code, 2);
}

#[test]
fn text_outside_the_prompt_is_found_and_is_not_sent() {
    let mut failed = plain("Be brief.", &[user("Hello.")]);
    failed["request"]["metadata"] = json!({"conversation_id": "conv-7", "plan": "gold"});
    failed["response"] = json!({"status_code": 400, "body": {"error": {"message": "No such plan: gold.", "code": "plan_unknown"}}});
    let mut filed = plain("Be brief.", &[user("Hello.")]);
    filed["thread"] = json!("ticket-12");
    let sandbox = saved(&[failed, filed]);
    let statuses = |text| -> Vec<_> {
        assert_eq!(sandbox.run(&["find", "t.jsonl", text]).code, 1);
        let hits = sandbox.json(&["find", "t.jsonl", text]);
        hits.as_array()
            .unwrap()
            .iter()
            .map(|hit| (hit["status"].clone(), hit["threads"].clone()))
            .collect()
    };
    let of = |status, thread| (json!(status), json!([thread]));
    assert_eq!(statuses("conv-7"), [of("setting", "conv-7")]);
    assert_eq!(
        statuses("gold"),
        [of("error", "conv-7"), of("setting", "conv-7")]
    );
    assert_eq!(statuses("No such plan"), [of("error", "conv-7")]);
    assert_eq!(statuses("plan_unknown"), [of("error", "conv-7")]);
    assert_eq!(statuses("ticket-12"), [of("setting", "ticket-12")]);
}

#[test]
fn text_that_was_escaped_is_said_to_have_been_sent_so() {
    for written in [
        "Tom &amp; Sin&#233;ad O&#x27;Shea",
        "Tom &amp;amp; Sinéad O&amp;#39;Shea",
        "Tom%20%26%20Sin%C3%A9ad%20O%27Shea",
    ] {
        let trace = load(&[plain(&format!("The guests are {written}."), &[])]);
        let answer = search(&trace, &Query::new("Tom & Sinéad O'Shea").unwrap(), None);
        assert_eq!(
            answer.verdict,
            format!("not sent as written, but sent escaped, as \"{written}\", first in turn 1")
        );
    }
}

#[test]
fn a_provider_that_counted_far_less_puts_a_hit_in_doubt() {
    let verdict = |reported: i64| {
        let mut turn = plain(&rules(1000), &[]);
        turn["response"] = json!({"choices": [], "usage": {"prompt_tokens": reported}});
        search(&load(&[turn]), &Query::new("Rule 7 ").unwrap(), None).verdict
    };
    assert_eq!(verdict(4900), "sent in turn 1");
    assert!(verdict(2048).ends_with("so it may have been cut off"));
}

#[test]
fn an_empty_entity_stands_for_no_character() {
    let trace = load(&[plain("The code is a&;b.", &[])]);
    let answer = search(&trace, &Query::new("a-b").unwrap(), None);
    assert!(!answer.verdict.contains("escaped"), "{}", answer.verdict);
}

#[test]
fn a_field_beside_long_instructions_is_searched_across_its_blank_lines() {
    let mut turn = plain(&format!("{}\n\n{}", rules(100), rules(50)), &[]);
    turn["request"]["messages"][0]["id"] = "Über\n\nC:\\new draft".into();
    let trace = load(&[turn]);
    for text in ["über c:", r"C:\new draft", "Über", "draft"] {
        let hits = search(&trace, &Query::new(text).unwrap(), None).hits;
        assert_eq!(hits.len(), 1, "{text}");
    }
}

#[test]
fn a_reply_that_is_sent_back_can_be_a_lookalike() {
    let reply = json!({"role": "assistant", "content": "It’s booked."});
    let log = [
        answered(reply.clone(), plain("Hi.", &[user("Book it")])),
        plain("Hi.", &[user("Book it"), reply, user("Thanks")]),
    ];
    assert!(verdict(&log, "it's booked").ends_with("but \"It’s booked\" was sent in turn 2"));
}
