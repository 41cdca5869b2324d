//! The calls of Claude Code and Codex, rebuilt from their transcripts.

use crate::fixtures::{
    ANSWER, QUESTION, RESULT, SYSTEM, answers, ask, calls, claude_code, codex, entry, item,
    rollout, says, token_count, user,
};
use crate::support::Sandbox;
use crate::{found_as, load, replied, sent, trust_of};
use promptscope::internals::analysis::has_tool_error;
use promptscope::internals::display;
use promptscope::internals::import::discover;
use promptscope::internals::model::{Trust, TurnId};
use serde_json::{Value, json};

/// What was sent in the last call of `start` followed by `more`.
fn last_sent(start: Vec<Value>, more: &[Value]) -> Vec<String> {
    sent(load(&[&start, more].concat()).turns.last().unwrap())
}

#[test]
fn lines_with_one_message_id_are_one_turn_and_parallel_results_are_all_sent() {
    let trace = load(&[
        entry("1", "", user(json!("q"))),
        entry("2", "1", says("m1", "Both, then.")),
        entry("3", "2", calls("m1", "c1")),
        entry("4", "3", answers("c1")),
        entry("5", "3", calls("m1", "c2")),
        entry("6", "5", answers("c2")),
        entry("7", "4", says("m2", "a")),
    ]);
    assert_eq!(trace.turns.len(), 2);
    assert_eq!(replied(&trace.turns[0]).len(), 3);
    assert_eq!(
        trace.turns[1]
            .sent_leaves()
            .filter(|leaf| leaf.text.as_str() == RESULT)
            .count(),
        2
    );
    assert!(trace.turns[1].rebuilt);
}

#[test]
fn a_missing_parent_continues_from_the_record_before_or_is_a_gap() {
    let more = [
        entry("6", "lost", user(json!("Thanks."))),
        entry("7", "6", says("m3", "a")),
    ];
    assert_eq!(last_sent(claude_code(), &more).len(), 5);
    assert!(load(&more).turns[0].gaps.history);
}

#[test]
fn a_rewound_branch_is_not_sent_and_a_made_up_reply_is_no_call() {
    let mut synthetic = says("m3", "No response requested.");
    synthetic["message"]["model"] = json!("<synthetic>");
    let more = [
        entry("6", "1", synthetic),
        entry("7", "6", user(json!("Again."))),
        entry("8", "7", says("m4", "a")),
    ];
    assert_eq!(
        load(&[claude_code(), more.to_vec()].concat()).turns.len(),
        3
    );
    assert_eq!(
        last_sent(claude_code(), &more)[1..],
        ["assistant: No response requested.", "user: Again."]
    );
}

#[test]
fn a_compaction_replaces_the_history_but_for_what_it_preserves() {
    let mut summary = user(json!("So far: a book."));
    summary["isCompactSummary"] = json!(true);
    let after = |metadata: Value| {
        let boundary = json!({"type": "system", "subtype": "compact_boundary", "logicalParentUuid": "5", "compactMetadata": metadata});
        let more = [
            entry("6", "", boundary),
            entry("7", "6", summary.clone()),
            entry("8", "7", user(json!("More?"))),
            entry("9", "8", says("m3", "a")),
        ];
        last_sent(claude_code(), &more)
    };
    assert_eq!(after(json!({})), ["user: So far: a book.", "user: More?"]);
    let preserved = [
        "user: So far: a book.".to_owned(),
        format!("assistant: {ANSWER}"),
        "user: More?".to_owned(),
    ];
    assert_eq!(
        after(json!({"preservedSegment": {"headUuid": "5", "tailUuid": "5", "anchorUuid": "7"}})),
        preserved
    );
    assert_eq!(
        after(json!({"preservedMessages": {"uuids": ["5"], "anchorUuid": "7"}})),
        preserved
    );
}

#[test]
fn a_microcompaction_clears_results_from_later_calls_only() {
    let boundary = json!({"type": "system", "subtype": "microcompact_boundary", "microcompactMetadata": {"compactedToolIds": ["c1"]}});
    let trace = load(
        &[
            claude_code(),
            vec![entry("6", "5", boundary), entry("7", "6", says("m3", "a"))],
        ]
        .concat(),
    );
    assert_eq!(sent(&trace.turns[1])[2], format!("find gives: {RESULT}"));
    assert_eq!(
        sent(&trace.turns[2])[2],
        "find gives: [Old tool result content cleared]"
    );
}

#[test]
fn each_subagent_is_a_thread_of_its_own() {
    let side = |mut record: Value| {
        record["isSidechain"] = json!(true);
        record
    };
    let mut records = claude_code();
    let agents = [("a", "s1"), ("b", "s2")].map(|(root, reply)| {
        [
            entry(root, "", side(user(json!(root)))),
            entry(reply, root, side(says(reply, "done"))),
        ]
    });
    records.splice(3..3, agents.concat());
    let trace = load(&records);
    let threads: Vec<_> = trace
        .turns
        .iter()
        .map(|turn| {
            (
                crate::support::shown(&turn.thread),
                turn.predecessor.map(TurnId::number),
            )
        })
        .collect();
    assert_eq!(
        threads,
        [
            ("5e551011", None),
            ("5e551011/agent-a", None),
            ("5e551011/agent-b", None),
            ("5e551011", Some(1))
        ]
    );
    assert_eq!(sent(&trace.turns[2]), ["user: b"]);
}

#[test]
fn an_attachment_of_an_unknown_kind_can_be_found() {
    let files = json!([{"uri": "a.py", "diagnostics": [{"message": "Unused import"}]}]);
    let attachment =
        json!({"type": "attachment", "attachment": {"type": "diagnostics", "files": files}});
    let trace = load(&[
        entry("1", "", user(json!("Fix it."))),
        entry("2", "1", attachment),
        entry("3", "2", says("m1", "a")),
    ]);
    assert_eq!(found_as(&trace, "Unused import"), ["setting"]);
}

#[test]
fn injected_text_has_its_own_source_and_never_more_trust_than_the_user() {
    let typed = "<system-reminder>\nContext:\nContents of /shop/CLAUDE.md (project instructions):\nUse tabs.\n</system-reminder>\nFix it.";
    let attachment = json!({"type": "attachment", "attachment": {"type": "skill_listing", "content": "- review"}});
    let mut trace = load(&[
        entry("1", "", user(json!(typed))),
        entry("2", "1", attachment),
        entry("3", "2", says("m1", "a")),
    ]);
    trace.turns.extend(
        load(&[ask("s", "# AGENTS.md instructions for /shop\n\nUse tabs.")])
            .turns
            .to_vec(),
    );
    let facts = |number: usize| -> Vec<_> {
        trace.turns[number]
            .leaves()
            .map(|leaf| (crate::support::shown(&leaf.source.value), leaf.trust.value))
            .collect()
    };
    let (harness, own) = (Trust::Contextual, Trust::User);
    let claude = [
        ("Claude Code", harness),
        ("/shop/CLAUDE.md", own),
        ("user", own),
        ("Claude Code", harness),
    ];
    assert_eq!(facts(0), claude);
    assert_eq!(facts(1)[1], ("/shop/AGENTS.md", own));
}

fn next_exchange() -> Vec<Value> {
    vec![
        rollout("response_item", item("user", "More?")),
        rollout("response_item", item("assistant", "No.")),
        token_count(50, 200),
    ]
}

#[test]
fn codex_counts_belong_to_their_calls_whichever_side_of_the_results_they_are_on() {
    let mut earlier_order = codex();
    earlier_order.swap(5, 6);
    for records in [codex(), earlier_order] {
        let counts: Vec<_> = load(&records)
            .turns
            .iter()
            .map(|turn| (turn.usage.input, sent(turn).len()))
            .collect();
        assert_eq!(counts, [(Some(60), 2), (Some(90), 4)]);
    }
}

#[test]
fn codex_history_follows_compactions_and_roll_backs() {
    let after = |kind: &str, payload: Value| {
        last_sent(
            codex(),
            &[vec![rollout(kind, payload)], next_exchange()].concat(),
        )[1..]
            .to_vec()
    };
    assert_eq!(
        after(
            "compacted",
            json!({"replacement_history": [item("user", "Sum.")]})
        ),
        ["user: Sum.", "user: More?"]
    );
    assert_eq!(
        after("compacted", json!({"message": "Sum."})),
        [&format!("user: {QUESTION}"), "user: Sum.", "user: More?"]
    );
    assert_eq!(
        after(
            "event_msg",
            json!({"type": "thread_rolled_back", "num_turns": 1})
        ),
        ["user: More?"]
    );
}

#[test]
fn a_fork_inherits_its_parent_s_history_but_not_its_calls() {
    let own = rollout(
        "session_meta",
        json!({"id": "0200-bb", "forked_from_id": "0100-aa", "agent_nickname": "Ada"}),
    );
    let started = rollout(
        "event_msg",
        json!({"type": "task_started", "turn_id": "0201"}),
    );
    let trace = load(&[vec![own], codex(), vec![started], next_exchange()].concat());
    assert_eq!(trace.turns.len(), 1);
    assert_eq!(
        (
            crate::support::shown(&trace.turns[0].thread),
            sent(&trace.turns[0]).len()
        ),
        ("bb/Ada", 5)
    );
}

#[test]
fn a_base_prompt_that_is_in_the_history_is_not_doubled() {
    let tools = json!({"type": "additional_tools", "role": "developer", "tools": [{"type": "namespace", "name": "n", "tools": [{"name": "find"}]}]});
    let mut records = codex();
    records.splice(
        1..1,
        [
            rollout("response_item", tools),
            rollout("response_item", item("developer", SYSTEM)),
        ],
    );
    let turn = &load(&records).turns[0];
    assert_eq!(
        sent(turn),
        [
            format!("developer: {SYSTEM}"),
            "offers find".into(),
            format!("user: {QUESTION}")
        ]
    );
    assert_eq!(display::gaps(turn.gaps), None);
}

#[test]
fn what_codex_logs_but_does_not_send_is_unread() {
    let policy = json!({"model": "gpt-5", "truncation_policy": {"mode": "bytes", "limit": 100}});
    let output = format!("first {0} heron {0} last", "é".repeat(200));
    let more = vec![
        rollout("turn_context", policy),
        rollout(
            "response_item",
            json!({"type": "function_call_output", "call_id": "c9", "output": output}),
        ),
        rollout(
            "response_item",
            json!({"type": "ghost_snapshot", "ghost_commit": {"id": "snapshot-1"}}),
        ),
    ];
    let records = [codex(), more, next_exchange()].concat();
    for trace in [&crate::as_extract(&records), &load(&records)] {
        let found =
            ["first é", "é last", "heron", "snapshot-1"].map(|text| crate::found_as(trace, text));
        assert_eq!(found, [["sent"], ["sent"], ["unread"], ["unread"]]);
    }
}

#[test]
fn a_message_from_another_codex_agent_is_sent_with_no_trust() {
    let message = json!({"author": "/a", "recipient": "/root", "content": "Tea is ready.", "trigger_turn": true});
    for record in [
        rollout("inter_agent_communication", message.clone()),
        rollout("response_item", item("assistant", &message.to_string())),
    ] {
        let trace = load(&[codex(), vec![record], next_exchange()].concat());
        assert_eq!(trace.turns.len(), 3);
        let leaf = trace.turns[2]
            .sent_leaves()
            .find(|leaf| leaf.text.contains("Tea is ready."));
        assert_eq!(leaf.unwrap().trust.value, Trust::Unknown);
    }
}

#[test]
fn a_codex_roll_back_counts_a_prompt_that_starts_with_a_tag() {
    let more = [
        vec![
            rollout("response_item", item("user", "<p>Why is this red?</p>")),
            rollout(
                "response_item",
                item("user", "<turn_aborted>Stopped.</turn_aborted>"),
            ),
            rollout(
                "event_msg",
                json!({"type": "thread_rolled_back", "num_turns": 1}),
            ),
        ],
        next_exchange(),
    ];
    assert_eq!(
        last_sent(codex(), &more.concat()),
        last_sent(codex(), &next_exchange())
    );
}

#[test]
fn a_codex_session_that_starts_in_another_file_says_so() {
    let mut records = codex();
    records[0]["payload"]["history_base"] = json!({"thread_id": "earlier"});
    assert!(load(&records).turns.iter().all(|turn| turn.gaps.history));
}

#[test]
fn a_transcript_s_window_is_a_guess_and_an_early_output_count_is_left_out() {
    let turn_with = |output: i64| {
        let mut reply = says("m1", &"Many words. ".repeat(50));
        reply["message"]["model"] = json!("claude-opus-4-6");
        reply["message"]["stop_reason"] = Value::Null;
        reply["message"]["usage"] = json!({"input_tokens": 900, "output_tokens": output});
        load(&[entry("1", "", user(json!("q"))), entry("2", "1", reply)]).turns[0].clone()
    };
    assert_eq!(
        [4, 150].map(|output| turn_with(output).usage.output),
        [None, Some(150)]
    );
    assert!(display::fullness(&turn_with(4)).ends_with("window guessed at 1,000,000"));
}

#[test]
fn an_error_in_place_of_a_reply_is_no_turn_but_can_be_found() {
    let mut error = says("e", "API Error: 529");
    error["message"]["model"] = json!("<synthetic>");
    error["isApiErrorMessage"] = json!(true);
    let trace = load(&[
        entry("1", "", user(json!("q"))),
        entry("2", "1", says("m1", "a")),
        entry("3", "2", error.clone()),
        entry("4", "3", user(json!("More."))),
        entry("5", "4", error),
        entry("6", "5", user(json!("Again."))),
        entry("7", "6", says("m2", "b")),
    ]);
    assert_eq!(trace.turns.len(), 2);
    assert_eq!(found_as(&trace, "API Error"), ["setting"]);
}

#[test]
fn a_step_of_a_trajectory_keeps_its_source_and_its_other_fields() {
    let steps = json!([
        {"source": "tool", "message": "Emma", "extra": {"shelf": "nine"}},
        {"source": "environment", "message": "Persuasion"},
        {"source": "agent", "message": "a"},
    ]);
    let trace = load(&[json!({"schema_version": "ATIF-v1.6", "steps": steps})]);
    assert_eq!(trust_of(&trace.turns[0], "Emma"), Trust::Untrusted);
    assert_eq!(trust_of(&trace.turns[0], "Persuasion"), Trust::Unknown);
    assert_eq!(found_as(&trace, "nine"), ["setting"]);
}

#[test]
fn a_reply_that_the_user_stopped_says_so() {
    let trace = load(&[
        entry("1", "", user(json!("q"))),
        entry("2", "1", says("m1", "First I")),
        entry("3", "2", user(json!("[Request interrupted by user]"))),
    ]);
    assert_eq!(&*trace.turns[0].exchange.metadata[0].0, "interrupted");
}

#[test]
fn a_script_that_failed_is_a_tool_s_error() {
    let output = |text: &str| {
        let result = json!({"type": "custom_tool_call_output", "call_id": "c", "output": [{"type": "input_text", "text": text}]});
        json!({"model": "gpt-5", "input": [{"role": "user", "content": "q"}, result]})
    };
    let trace = load(&["Script failed\nWall time 1 second\n", "Script completed\n"].map(output));
    let failed: Vec<_> = trace
        .turns
        .iter()
        .map(|turn| has_tool_error(turn))
        .collect();
    assert_eq!(failed, [true, false]);
}

#[test]
fn a_slash_command_s_arguments_are_the_first_question_everywhere() {
    let command =
        "<command-name>/plan</command-name>\n<command-args>Mend the tide table</command-args>";
    let mut expansion = entry(
        "2",
        "1",
        user(json!("Split the work into steps, and take them in order.")),
    );
    expansion["isMeta"] = true.into();
    let sandbox = Sandbox::new();
    sandbox.write_lines(
        "log",
        &[
            entry("1", "", user(json!(command))),
            expansion,
            entry("3", "2", says("m1", "a")),
        ],
    );
    let title = discover(sandbox.root(), None).remove(0).title;
    assert_eq!(title.as_deref(), Some("Mend the tide table"));
    assert_eq!(
        sandbox.json(&["threads", "log"])[0]["asked"],
        "Mend the tide table"
    );
}

#[test]
fn a_reply_that_codex_summed_up_is_not_lost() {
    let history = [item("user", "More?"), item("user", "Sum.")];
    let compacted = rollout(
        "compacted",
        json!({"message": "Sum.", "replacement_history": history}),
    );
    let records = [
        &codex()[..2],
        &next_exchange(),
        &[compacted],
        &next_exchange(),
    ]
    .concat();
    let trace = load(&records);
    assert_eq!(trust_of(&trace.turns[1], "Sum."), Trust::Contextual);
    let findings = promptscope::internals::checks::Checks::default().trace(&trace, None);
    assert!(
        findings.iter().all(|it| it.check != "lost-reply"),
        "{findings:?}"
    );
}
