use crate::logs::*;
use crate::support::leaves;
use promptscope::internals::analysis::{Marks, SectionEvent, SectionHistory};
use promptscope::internals::model::TurnId;
use serde_json::{Value, json};

fn clocked(second: u32) -> String {
    format!(
        "# Role\nYou are Ops.\n# Now\nIt is 09:30:{second:02}.\n# Rules\n{}",
        rules(20)
    )
}

#[test]
fn a_clock_breaks_the_prefix_at_its_section() {
    let mut log = conversation(&[clocked(1), clocked(7)]);
    log[1]["response"] =
        json!({"usage": {"prompt_tokens": 200, "prompt_tokens_details": {"cached_tokens": 50}}});
    let sandbox = saved(&log);
    let shown = sandbox.json(&["show", "t.jsonl"]);
    let behind = leaves(&shown)
        .into_iter()
        .skip(1)
        .take_while(|leaf| leaf["id"] != "framing");
    let behind: i64 = behind.map(|leaf| leaf["tokens"].as_i64().unwrap()).sum();
    let expected = json!({"turn": 2, "section": "system/Now", "tokens_after": behind, "variable": null, "setting": null, "cached_tokens": 50});
    assert_eq!(
        sandbox.json(&["diff", "t.jsonl", "1", "2"])["prefix_break"],
        expected
    );
    insta::assert_snapshot!(sandbox.run(&["diff", "t.jsonl", "1", "2"]).stdout);
}

#[test]
fn the_variable_that_broke_the_prefix_is_named() {
    let turn = |now: &str, alerts: &str| {
        let template = json!({"key": "state", "text": "Ops. {{ now }}, {{ alerts }}", "variables": {"alerts": alerts, "now": now}});
        recorded(
            json!([{"id": "state", "text": format!("Ops. {now}, {alerts}"), "template": template}]),
        )
    };
    let sandbox = saved(&[
        turn("09:30:01", "3"),
        turn("09:30:07", "0"),
        turn("09:30:07", "9"),
    ]);
    let costs = sandbox.json(&["costs", "t.jsonl"]);
    assert_eq!(
        [0, 1].map(|at| &costs["prefix_breaks"][at]["variable"]),
        ["now", "alerts"]
    );
}

#[test]
fn a_cache_marker_that_moves_past_a_helper_call_is_no_change() {
    let text = |text: &str, marked: bool| match marked {
        true => json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]),
        false => json!([{"type": "text", "text": text}]),
    };
    let turn = |messages: Value| json!({"model": "claude-sonnet-4-5", "max_tokens": 9, "system": "Preamble.", "messages": messages});
    let log = [
        turn(json!([{"role": "user", "content": text("Fix it", true)}])),
        turn(json!([{"role": "user", "content": text("Name this chat", true)}])),
        turn(
            json!([{"role": "user", "content": text("Fix it", false)}, {"role": "assistant", "content": "Done"}, {"role": "user", "content": text("Thanks", true)}]),
        ),
    ];
    let trace = load(&log);
    assert_eq!(trace.turns[2].predecessor, Some(TurnId::FIRST));
    assert_eq!(marks_of(&trace), [Marks::default(); 3]);
    let diff = saved(&log).json(&["diff", "t.jsonl", "1", "3"]);
    assert_eq!(diff["prefix_break"], Value::Null);
    assert!(
        diff["changes"]
            .as_array()
            .unwrap()
            .iter()
            .all(|change| change["change"] == "added"),
        "{diff:#}"
    );
}

#[test]
fn a_turn_is_compared_with_one_from_another_trace() {
    let sandbox = saved(&[plain("# A\na\n# B\nb\n# C\nc\n# D\n必须批准\n", &[])]);
    sandbox.write_lines(
        "bad.jsonl",
        &[plain("# D\n无需批准\n# E\ne\n# B\nb\n# A\na\n", &[])],
    );
    let diff = sandbox.json(&["diff", "t.jsonl", "1", "1", "--against", "bad.jsonl"]);
    let changes = diff["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["change"].as_str().unwrap());
    assert_eq!(
        changes.collect::<Vec<_>>(),
        ["changed", "added", "moved", "removed"]
    );
    assert!(
        sandbox
            .run(&["diff", "t.jsonl", "1", "1", "--against", "bad.jsonl"])
            .stdout
            .contains("[-必须-]{+无需+}批准")
    );
    let run = sandbox.run(&["diff", "t.jsonl", "1", "2"]);
    assert!(
        run.code == 2 && run.stderr.contains("there is no turn 2"),
        "{run:?}"
    );
}

#[test]
fn a_history_runs_through_its_own_conversation() {
    let base = "# Role\nOps.\n";
    let memories = [
        "",
        "# Memory\nOne.",
        "# Memory\nOne.",
        "# Memory\nOne. Two.",
        "",
    ];
    let mut log = conversation(&memories.map(|memory| format!("{base}{memory}")));
    log.insert(2, plain("# Memory\nAnother agent's.", &[user("Summarise")]));
    let trace = load(&log);
    let history = SectionHistory::of(&trace, &trace.turns[1], "system/Memory");
    let steps: Vec<_> = history
        .steps
        .iter()
        .map(|step| (step.turn.number(), step.event))
        .collect();
    assert_eq!(
        steps,
        [
            (2, SectionEvent::Entered),
            (5, SectionEvent::Changed),
            (6, SectionEvent::Left)
        ]
    );
    let tokens: Vec<_> = history
        .tokens
        .iter()
        .map(|(turn, tokens)| (turn.number(), *tokens))
        .collect();
    assert_eq!(tokens, [(1, 0), (2, 5), (4, 5), (5, 7), (6, 0)]);
    let marked = marks_of(&trace).into_iter().map(|marks| marks.instructions);
    assert_eq!(
        marked.collect::<Vec<_>>(),
        [false, true, false, false, true, true]
    );
}

#[test]
fn taking_history_out_is_marked_as_a_compaction() {
    let mut log = [
        plain("Hi.", &[user("One"), call("a"), result("Long")]),
        plain("Hi.", &[user("Summary")]),
    ];
    log.iter_mut().for_each(|turn| turn["thread"] = json!("t"));
    assert_eq!(
        marks_of(&load(&log))[1],
        Marks {
            instructions: false,
            compaction: true
        }
    );
}

#[test]
fn costs_add_up_and_name_the_tools_that_were_never_called() {
    let mut log: Vec<_> = conversation(&[1, 2, 3].map(clocked))
        .into_iter()
        .map(|turn| offering(&["read", "wipe"], turn))
        .collect();
    log[2] = answered(call("read"), log[2].clone());
    let sandbox = saved(&log);
    let costs = sandbox.json(&["costs", "t.jsonl"]);
    let sum = |rows: &Value| {
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| row["tokens"].as_i64().unwrap())
            .sum::<i64>()
    };
    assert_eq!(
        sum(&costs["areas"]),
        sum(&sandbox.json(&["turns", "t.jsonl"]))
    );
    assert_eq!(
        costs["sections"][0],
        json!({"section": "system/Rules", "tokens": 309, "turns": 3, "first_turn": 1})
    );
    assert_eq!(
        costs["unused_tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row["section"])
            .collect::<Vec<_>>(),
        ["wipe"]
    );
    insta::assert_snapshot!(sandbox.run(&["costs", "t.jsonl", "--top", "4"]).stdout);
}

#[test]
fn a_break_names_the_section_that_left() {
    let sandbox = saved(&conversation(&["# A\na\n# B\nb", "# B\nb"]));
    assert!(
        sandbox
            .run(&["diff", "t.jsonl", "1", "2"])
            .stdout
            .contains("breaks at system/B, where system/A was")
    );
}

#[test]
fn another_model_or_setting_is_a_change() {
    let mut log = [plain("Hi.", &[user("Go")]), plain("Hi.", &[user("Go")])];
    (log[1]["request"]["model"], log[1]["request"]["temperature"]) =
        (json!("gpt-4o-mini"), json!(2));
    let sandbox = saved(&log);
    let expected = json!([
        {"setting": "model", "before": "gpt-4o", "after": "gpt-4o-mini"},
        {"setting": "temperature", "before": null, "after": 2},
    ]);
    assert_eq!(
        sandbox.json(&["diff", "t.jsonl", "1", "2"])["settings"],
        expected
    );
    assert_eq!(
        sandbox.json(&["diff", "t.jsonl", "1", "2"])["prefix_break"]["section"],
        "system/text"
    );
    assert!(
        sandbox
            .run(&["diff", "t.jsonl", "1", "2"])
            .stdout
            .contains("as the model is another")
    );
}

#[test]
fn a_new_last_section_does_not_change_its_neighbour_but_a_new_line_break_does() {
    let sandbox = saved(
        &["# A\na", "# A\na\n\n# B\nb", "# A\na\n"].map(|system| plain(system, &[user("Go")])),
    );
    let appended = sandbox.json(&["diff", "t.jsonl", "1", "2"]);
    assert_eq!(appended["changes"].as_array().unwrap().len(), 1);
    assert_eq!(
        [
            &appended["changes"][0]["section"],
            &appended["prefix_break"]["section"]
        ],
        ["system/B"; 2]
    );
    assert_eq!(
        sandbox.json(&["diff", "t.jsonl", "1", "3"])["changes"][0]["change"],
        "changed"
    );
}

#[test]
fn another_speaker_a_result_that_now_failed_or_a_coarser_image_is_a_change() {
    let named = |name: &str| {
        plain(
            "Help.",
            &[json!({"role": "user", "name": name, "content": "Go."})],
        )
    };
    let result = |is_error: bool| {
        let result = json!({"type": "tool_result", "tool_use_id": "c", "is_error": is_error, "content": "7"});
        let messages = json!([{"role": "user", "content": [result]}]);
        json!({"model": "claude-sonnet-4-5", "messages": messages})
    };
    let image = |detail: &str| {
        let image = json!({"url": "https://pictures.example/a.png", "detail": detail});
        let content = json!([{"type": "image_url", "image_url": image}]);
        plain("Help.", &[json!({"role": "user", "content": content})])
    };
    for log in [
        ["guest", "admin"].map(named),
        [false, true].map(result),
        ["high", "low"].map(image),
    ] {
        let printed = saved(&log).run(&["diff", "t.jsonl", "1", "2"]).stdout;
        assert!(printed.contains("prefix breaks at messages/1"), "{printed}");
    }
}

#[test]
fn the_history_of_the_reply_has_each_turn_that_says_something_else() {
    let mut log = conversation(&["Ops."; 3].map(str::to_owned));
    for (line, said) in log.iter_mut().zip(["One.", "One.", "Two."]) {
        line["thread"] = json!("a");
        line["response"] =
            json!({"choices": [{"message": {"role": "assistant", "content": said}}]});
    }
    let trace = load(&log);
    let history = SectionHistory::of(&trace, &trace.turns[0], "reply");
    let steps = Vec::from_iter(history.steps.iter().map(|it| (it.turn.number(), it.event)));
    assert_eq!(
        steps,
        [(1, SectionEvent::Entered), (3, SectionEvent::Changed)]
    );
}
