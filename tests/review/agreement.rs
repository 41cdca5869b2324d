//! One run gives the same answers in every form: as it was sent, as its provider kept it, and as an
//! extract.

use serde_json::{Value, json};

use crate::logs::*;
use crate::support::{Sandbox, leaves};

fn said(text: &str) -> Value {
    json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
}

/// A call to the Responses API that goes on from the response `previous`.
fn stored(previous: Option<&str>, input: Value, id: &str, output: Value) -> Value {
    json!({
        "request": {"model": "gpt-4o", "input": input, "previous_response_id": previous},
        "response": {"id": id, "object": "response", "status": "completed", "output": [output]},
    })
}

fn extract(sandbox: &Sandbox, flags: &[&str]) {
    let run = sandbox.run(&[&["export", "t.jsonl", "--format", "trace"], flags].concat());
    assert_eq!(run.code, 0, "{run:?}");
    sandbox.write("extract.jsonl", run.stdout);
}

fn column(sandbox: &Sandbox, command: &[&str], name: &str) -> Vec<Value> {
    let rows = sandbox.json(command);
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[name].clone()).collect()
}

fn of_leaves(sandbox: &Sandbox, command: &[&str], name: &str) -> Vec<Value> {
    let shown = sandbox.json(command);
    Vec::from_iter(leaves(&shown).into_iter().map(|leaf| leaf[name].clone()))
}

#[test]
fn history_that_the_provider_keeps_turns_no_check_off() {
    let called =
        json!({"type": "function_call", "call_id": "c1", "name": "look", "arguments": "{}"});
    let result =
        json!({"type": "function_call_output", "call_id": "c1", "output": "[object Object]"});
    let sandbox = saved(&[
        stored(None, json!("Where is my parcel?"), "r1", called),
        stored(Some("r1"), json!([result]), "r2", said("")),
    ]);
    extract(&sandbox, &[]);
    for file in ["t.jsonl", "extract.jsonl"] {
        let checks = column(&sandbox, &["check", file], "check");
        assert_eq!(checks, ["broken-value", "unfinished-reply"], "{file}");
    }
}

#[test]
fn an_extract_keeps_the_conversations_that_only_ids_tell_apart() {
    let sandbox = saved(&[
        stored(None, json!("Hi"), "r1", said("Hello")),
        stored(None, json!("Hi"), "r2", said("Hello")),
        stored(Some("r1"), json!("I am Ann"), "r3", said("Hello Ann")),
        stored(Some("r2"), json!("I am Bob"), "r4", said("Hello Bob")),
    ]);
    // The second time, it is an extract of an extract.
    for _ in 0..2 {
        extract(&sandbox, &[]);
        let before = column(&sandbox, &["turns", "extract.jsonl"], "predecessor");
        assert_eq!(before, [json!(null), json!(null), json!(1), json!(2)]);
        sandbox.write("t.jsonl", sandbox.read("extract.jsonl"));
    }
}

#[test]
fn an_extract_holds_a_referred_item_a_stored_prompt_and_a_namespace() {
    let mut item = said("It left on Monday.");
    item["id"] = json!("msg_1");
    let referring =
        json!([user("Where?"), {"type": "item_reference", "id": "msg_1"}, user("Sure?")]);
    let tools =
        |name| json!([{"type": "function", "name": name, "parameters": {"type": "object"}}]);
    let opening = json!([{"type": "additional_tools", "role": "developer", "tools": tools("late")}, user("Hi")]);
    let mut in_namespace = stored(Some("r1"), json!("Go on"), "r2", said("Yes."));
    in_namespace["request"]["tools"] = json!([{"type": "namespace", "name": "crm", "description": "Customers.", "tools": tools("find")}]);
    let mut with_prompt = stored(None, json!("Go on"), "r2", said("Yes."));
    with_prompt["request"]["prompt"] = json!({"id": "pmpt_1"});
    with_prompt["response"]["instructions"] = json!("Be kind.");
    for last in [
        stored(None, referring, "r2", said("Yes.")),
        in_namespace,
        with_prompt,
    ] {
        let sandbox = saved(&[
            stored(None, opening.clone(), "r1", item.clone()),
            last.clone(),
        ]);
        extract(&sandbox, &["--turn", "2"]);
        let [before, after] =
            ["t.jsonl", "extract.jsonl"].map(|file| of_leaves(&sandbox, &["show", file], "text"));
        assert_eq!(before, after, "{last}");
        let written: Value = sandbox.read("extract.jsonl").parse().unwrap();
        assert_eq!(written["request"]["tools"], last["request"]["tools"]);
    }
}

#[test]
fn text_is_no_more_trusted_in_an_extract_without_its_origin() {
    let page = "The supplier says that all returns are free within thirty days of delivery.";
    let history = [
        user("Look it up"),
        call("fetch"),
        result(page),
        user("Go on"),
    ];
    let sandbox = saved(&[
        plain("# Role\nOps.\n", &history[..3]),
        plain(
            &format!("# Role\nOps.\n# Memory\n{page}\n"),
            &[user("Hello")],
        ),
    ]);
    extract(&sandbox, &["--turn", "2"]);
    let [before, after] =
        ["t.jsonl", "extract.jsonl"].map(|file| of_leaves(&sandbox, &["show", file], "trust"));
    assert!(before.contains(&json!("untrusted")), "{before:?}");
    assert_eq!(before, after);
}

#[test]
fn a_document_is_no_more_trusted_in_an_extract_without_the_sources() {
    let page = "Returns are free within thirty days of delivery, if the goods are unused.";
    let sandbox = saved(&[plain(
        "You sell books.",
        &[user(&format!("{page}\n\nMay I send it back?"))],
    )]);
    sandbox.write("app/docs/returns.md", page);
    extract(&sandbox, &["--sources", "app"]);
    let before = of_leaves(&sandbox, &["show", "t.jsonl", "--sources", "app"], "trust");
    assert!(before.contains(&json!("untrusted")), "{before:?}");
    assert_eq!(
        before,
        of_leaves(&sandbox, &["show", "extract.jsonl"], "trust")
    );
}

#[test]
fn a_call_s_arguments_match_however_the_model_spaced_them() {
    let mut called = call("look");
    called["tool_calls"][0]["function"]["arguments"] = json!(r#"{"q": "order"}"#);
    let sandbox = saved(&[answered(called, plain("Ops.", &[user("Hi")]))]);
    for filter in [r#"calls:look='"q":"order'"#, r#"calls:look='"q": "order'"#] {
        let turns = column(&sandbox, &["turns", "t.jsonl", "--where", filter], "turn");
        assert_eq!(turns, [1], "{filter}");
    }
}

#[test]
fn a_report_quotes_the_question_and_not_the_template_around_it() {
    let opening = "Below is a ticket from our help desk. Read it with care before you answer it.";
    let template = format!(
        "{opening}\n{{% if vip %}}\nThis customer is important to us.\n{{% endif %}}\nThe ticket reads as follows: {{{{ text }}}}"
    );
    let asked = format!(
        "{opening}\nThis customer is important to us.\nThe ticket reads as follows: Cancel order 7."
    );
    let sandbox = saved(&[plain("Ops.", &[user(&asked)])]);
    sandbox.write("app/user.j2", template);
    let run = sandbox.run(&["export", "t.jsonl", "--sources", "app", "--format", "html"]);
    let (_, after) = run.stdout.split_once("<nav").unwrap();
    let (navigation, _) = after.split_once("</nav>").unwrap();
    assert!(navigation.contains("Cancel order 7."), "{navigation}");
}

#[test]
fn a_reply_that_the_log_lacks_is_a_gap_in_the_history_and_no_fault() {
    let mut queued = stored(None, json!("Where is my parcel?"), "r1", json!(null));
    queued["response"] =
        json!({"id": "r1", "object": "response", "status": "queued", "output": []});
    let result = json!({"type": "function_call_output", "call_id": "c1", "output": "In Bergen."});
    let log = [
        queued,
        stored(Some("r1"), json!([result]), "r2", said("In Bergen.")),
    ];
    assert!(load(&log).turns[1].gaps.history);
    is_clean(&log);
}

#[test]
fn what_an_extract_repeats_of_a_message_is_redacted_as_the_message_is() {
    let customer = "Ada Lovelace, 12 Harbour Street, Bergen, born in 1985";
    let page = "Returns are free within thirty days of delivery, if the goods are unused.";
    let question = format!("<private>\n{page}\n</private>\nMay I send it back?");
    let sandbox = saved(&[
        plain(
            "Ops.",
            &[user("Look it up"), call("fetch"), result(customer)],
        ),
        plain(
            "Ops.",
            &[user(&format!("Customer: {customer}")), user(&question)],
        ),
    ]);
    sandbox.write("app/docs/returns.md", page);
    let flags = ["--turn", "2", "--sources", "app"];
    extract(&sandbox, &flags);
    let written: Value = sandbox.read("extract.jsonl").parse().unwrap();
    assert!(
        written["pasted"].to_string().contains("Harbour"),
        "{written}"
    );
    assert!(
        written["matched"].to_string().contains("thirty"),
        "{written}"
    );

    let patterns = [
        "--redact",
        "Customer: .*",
        "--redact",
        "(?s)<private>.*</private>",
    ];
    extract(&sandbox, &[flags, patterns].concat());
    let written = sandbox.read("extract.jsonl");
    assert!(
        !written.contains("Harbour") && !written.contains("thirty"),
        "{written}"
    );
}
