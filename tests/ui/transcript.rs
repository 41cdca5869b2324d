//! Reading a conversation: what was asked, what was run, what came back, and what changed.

use insta::assert_snapshot;

use super::*;

/// A made-up agent that reads a file, has an edit refused, and is then told what to do instead.
fn agent_log() -> Vec<Value> {
    let call = |id: &str, name: &str, input: Value| json!([{"type": "tool_use", "id": id, "name": name, "input": input}]);
    let result = |id: &str, text: &str, is_error: bool| json!([{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}]);
    let file: String = (1..=40)
        .map(|line| format!("setting_{line} = on\n"))
        .collect();
    let edit = json!({"file_path": "app/limits.py", "old_string": "# limits\nRETRIES = 3", "new_string": "# limits\nRETRIES = 30"});
    let exchanges = [
        (
            json!("Make the upload more patient."),
            call("a", "Read", json!({"file_path": "app/limits.py"})),
        ),
        (result("a", &file, false), call("b", "Edit", edit)),
        (
            result("b", "The user refused this edit.", true),
            json!([{"type": "text", "text": "What would you prefer?"}]),
        ),
        (
            json!("Raise the timeout instead."),
            json!([{"type": "text", "text": "It is now a minute."}]),
        ),
    ];
    let mut messages = Vec::new();
    let mut lines = Vec::new();
    for (index, (sent, reply)) in exchanges.into_iter().enumerate() {
        messages.push(json!({"role": "user", "content": sent}));
        let system = if index < 3 {
            "Ask before edits."
        } else {
            "Edit freely."
        };
        lines.push(json!({
            "request": {"model": "claude-sonnet-4-5", "max_tokens": 100, "system": system, "messages": messages},
            "response": {"type": "message", "role": "assistant", "content": reply},
        }));
        messages.push(json!({"role": "assistant", "content": reply}));
    }
    lines
}

#[test]
fn everything_is_told_once_and_in_order() {
    let mut ui = open_lines(&Sandbox::new(), &agent_log());
    ui.resize(80, 44);
    assert_snapshot!(ui.press("v").screen());
}

#[test]
fn keys_go_to_the_person_and_to_tool_errors_in_both_views() {
    let mut ui = open_lines(&Sandbox::new(), &agent_log());
    for view in ["", "v"] {
        ui.press(": 1 Enter").press(view);
        assert!(selected(ui.press(">")).contains("⊘ Edit"));
        assert_shows(&mut ui, &["turn 3/4", "The user refused this edit."]);
        assert_shows(ui.press(">"), &["no later tool error"]);
        assert!(selected(ui.press(")")).contains("user"));
        assert_shows(&mut ui, &["turn 4/4", "Raise the timeout instead."]);
        assert_shows(ui.press("("), &["turn 1/4"]);
    }
}

#[test]
fn what_the_person_said_on_rejecting_a_call_is_theirs() {
    let rejection = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\\nLeave the retries.";
    let log = json!(agent_log()).to_string();
    let log = log.replace("The user refused this edit.", rejection);
    let lines: Vec<Value> = serde_json::from_str(&log).unwrap();
    let mut ui = open_lines(&Sandbox::new(), &lines);
    assert_shows(
        ui.press("v )"),
        &["turn 3/4", "Edit rejected", "◆ user, rejecting it"],
    );
}

#[test]
fn the_costs_name_the_file_that_a_result_holds() {
    let mut ui = open_lines(&Sandbox::new(), &agent_log());
    assert!(selected(ui.press("c")).contains("Read"));
    assert_shows(&mut ui, &["FILE", "app/limits.py"]);
}

#[test]
fn the_text_as_sent_is_one_key_away() {
    let mut ui = open_lines(&Sandbox::new(), &agent_log());
    assert_shows(
        ui.press("] G"),
        &["- RETRIES = 3 ", "+ RETRIES = 30", "laid out"],
    );
    assert_shows(ui.press("V"), &[r##""old_string":"# limits\nRETRIES"##]);
    assert_shows(ui.press("v"), &["Transcript", r#""old_string":"#]);
    assert_shows(ui.press("V"), &["+ RETRIES = 30"]);
}

#[test]
fn a_long_result_unfolds_and_leads_to_its_section() {
    let mut ui = open_lines(&Sandbox::new(), &agent_log());
    assert_shows(ui.press("v ]"), &["37 more lines"]);
    assert_shows(ui.press("Space"), &["setting_12 = on"]);
    assert!(selected(ui.press("Enter")).contains("← Read"));
    assert_shows(&mut ui, &["Sections", "untrusted"]);
}

#[test]
fn a_cut_names_what_the_person_had_said() {
    let history = [
        "I am allergic.",
        "Noted.",
        "A soup?",
        "Lentil.",
        "How long?",
    ];
    let lines = [&history[..1], &history[..3], &history[2..]]
        .map(|sent| json!({"thread": "one", "request": chat("Cook.", sent)}));
    let mut ui = open_lines(&Sandbox::new(), &lines);
    assert_shows(
        ui.press("v G"),
        &["▼ history was cut", "- I am allergic.", "How long?"],
    );
}

#[test]
fn a_command_without_arguments_is_one_entry() {
    let typed = "<command-name>/clear</command-name>\n<command-args></command-args>";
    let mut ui = open_lines(&Sandbox::new(), &[chat("Help.", &[typed])]);
    assert_shows(ui.press("v"), &["/clear"]);
    assert_eq!(ui.screen().matches("◆ user").count(), 1);
}

#[test]
fn results_that_come_together_say_which_call_they_answer() {
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": format!("/home/dev/app/{id}.py")}});
    let result =
        |id: &str| json!({"type": "tool_result", "tool_use_id": id, "content": "import os"});
    let question = json!({"role": "user", "content": [{"type": "text", "text": "Compare these."}, {"type": "text", "text": "Be quick."}]});
    let calls =
        json!({"type": "message", "role": "assistant", "content": [call("old"), call("new")]});
    let results = json!({"role": "user", "content": [result("new"), result("old")]});
    let echoed = json!({"role": "assistant", "content": calls["content"]});
    let request = |messages: Value| json!({"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": messages});
    let lines = [
        json!({"request": request(json!([question])), "response": calls}),
        json!({"request": request(json!([question, echoed, results]))}),
    ];
    let mut ui = open_lines(&Sandbox::new(), &lines);
    ui.resize(100, 50);
    let screen = ui.press("]").screen();
    let results: Vec<_> = screen
        .lines()
        .filter(|line| line.contains("← Read"))
        .collect();
    assert!(
        results[0].contains("app/new.py") && results[1].contains("app/old.py"),
        "{screen}"
    );
    assert_shows(
        ui.press("v"),
        &["← Read …/app/new.py", "← Read …/app/old.py"],
    );
    assert_eq!(ui.screen().matches("◆ user").count(), 1);
}

#[test]
fn a_long_history_keeps_its_older_text_under_earlier() {
    let mut messages = vec!["filler"; 121];
    messages[0] = "the very first";
    let mut ui = open_lines(&Sandbox::new(), &[chat("S", &messages)]);
    assert_shows(
        ui.press("j j"),
        &["The 117 messages before these are under `earlier`."],
    );
    assert_shows(ui.press("j"), &["│ the very first"]);
}

#[test]
fn a_subagent_is_under_its_call_and_enter_goes_there_and_back() {
    let brief = "Look up high tide at Wick.";
    let call = json!([{"type": "tool_use", "id": "c", "name": "ask", "input": {"task": brief}}]);
    let line = |system: &str, asked: &str, reply: Value| {
        json!({
            "thread": "s",
            "request": {"model": "claude-sonnet-4-5", "max_tokens": 100, "system": system, "messages": [{"role": "user", "content": asked}]},
            "response": {"type": "message", "role": "assistant", "content": reply},
        })
    };
    let log = [
        line("You sail.", "When should we leave?", call),
        line(
            "You look things up.",
            brief,
            json!([{"type": "text", "text": "At six."}]),
        ),
    ];
    let mut ui = open_lines(&Sandbox::new(), &log);
    ui.resize(130, 24);
    assert_snapshot!(ui.press(": 1 Enter v G").screen());
    assert_shows(
        ui.press("Enter"),
        &["↳ brief from ask in turn 1", "At six."],
    );
    assert_lacks(&mut ui, "◆ user");
    assert_shows(ui.press("Enter"), &["returned: At six."]);
    assert_shows(ui.press("Enter"), &["↳ brief from ask in turn 1"]);
}

#[test]
fn a_reply_is_compared_with_the_one_before_and_an_error_is_not_the_model_s_words() {
    let sandbox = Sandbox::new();
    let call = |messages: &[&str], response| json!({"request": chat("Help.", messages), "response": response});
    let says = |text| json!({"choices": [{"message": {"role": "assistant", "content": text}}]});
    let log = [
        call(&["A?"], says("Take one.")),
        call(&["A?", "Take one.", "B?"], says("Take two.")),
        call(
            &["A?", "Take one.", "B?", "Take two.", "C?"],
            json!({"error": {"message": "Slow down"}}),
        ),
    ];
    let mut ui = open_lines(&sandbox, &log);
    assert_shows(ui.press("] G 3"), &["[-one-]{+two+}"]);
    assert_lacks(ui.press("2"), "unchanged since");
    assert_eq!(
        ui.press("Esc ] v G").screen().matches("Slow down").count(),
        1
    );
    let said = sandbox.json(&["turns", "log.jsonl", "--where", "says:Slow"]);
    assert_eq!(said, json!([]));
}

#[test]
fn a_search_stays_in_the_transcript_and_goes_round_its_matches() {
    let sandbox = Sandbox::new();
    let long = format!("{}The second ferry.", "Some more.\n".repeat(60));
    let said = ["A ferry?", "Which?", "Any.", "Well.", &long];
    let mut ui = open_lines(
        &sandbox,
        &[1, 3, 5].map(|count| chat("Help.", &said[..count])),
    );
    assert_shows(ui.press("] v / ferry Enter"), &["Transcript", "turn 1/3"]);
    assert!(selected(&mut ui).contains("A ferry?"));
    assert!(selected(ui.press("n")).contains("The second ferry."));
    assert!(selected(ui.press("n")).contains("A ferry?"));
    assert_shows(ui.press("N"), &["Transcript", "turn 3/3"]);
}

#[test]
fn a_search_opens_the_chosen_message_and_visits_each_match_in_it() {
    let sandbox = Sandbox::new();
    let long = format!("A ferry?\n{}The second ferry.", "Some more.\n".repeat(60));
    let mut ui = open_lines(&sandbox, &[chat("Help.", &[&long, "No ferry.", "Oh."])]);
    assert!(selected(ui.press("v / ferry Enter")).contains("A ferry?"));
    assert_shows(ui.press("n"), &["The second ferry."]);
    assert!(selected(ui.press("n")).contains("No ferry."));
}

#[test]
fn a_reply_that_the_error_quotes_is_still_the_model_s() {
    let sandbox = Sandbox::new();
    let response = json!({"choices": [{"message": {"role": "assistant", "content": "Sorry."}}]});
    let call = json!({"request": chat("Help.", &["A?"]), "response": response, "error": "Not JSON: Sorry."});
    sandbox.write("log.jsonl", call.to_string());
    let said = sandbox.json(&["turns", "log.jsonl", "--where", "says:Sorry"]);
    assert_eq!(said[0]["answered"], "Sorry.");
}

#[test]
fn results_without_ids_say_which_call_they_answer() {
    let call = |path: &str| json!({"functionCall": {"name": "read", "args": {"path": path}}});
    let result = json!({"functionResponse": {"name": "read", "response": {"output": "Empty."}}});
    let asked = json!({"role": "user", "parts": [{"text": "Read both."}]});
    let reply = json!({"role": "model", "parts": [call("one.py"), call("two.py")]});
    let results = json!({"role": "user", "parts": [result, result]});
    let lines = [
        json!({"request": {"contents": [asked]}, "response": {"candidates": [{"content": reply}]}}),
        json!({"request": {"contents": [asked, reply, results]}}),
    ];
    let mut ui = open_lines(&Sandbox::new(), &lines);
    ui.resize(100, 40);
    let screen = ui.press("v").screen();
    assert!(
        screen.contains("read one.py") && screen.contains("read two.py"),
        "{screen}"
    );
}
