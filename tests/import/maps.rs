//! Logs that are read through the user's map.

use promptscope::internals::notes::{Anchor, Note, Notes};
use serde_json::json;

use crate::fixtures::ask;
use crate::support::{Sandbox, shown};
use crate::{MODELS, completion, lines, load_lines, load_mapped, pairs, sent};

const MAP: &str = "{prompt: .q, response: .a}";
const LOG: &str = "{\"q\": \"one\", \"a\": 1}\n\n{\"q\": \"two\"}\n";

#[test]
fn every_field_of_a_call_can_be_mapped() {
    let map = r#"{system: "s", messages: [{role: "assistant", content: "Hello."}], prompt: .q, response: .a,
        thread: "t", time: 1780000000, model: "gpt-4o", error: (if .a then null else "no reply" end), grade: 2}"#;
    let trace = load_mapped(LOG, map).unwrap();
    let [first, second] = [0, 1].map(|index| &trace.turns[index]);
    assert_eq!(sent(first), ["system: s", "assistant: Hello.", "user: one"]);
    assert_eq!(pairs(&trace)[0], "one > 1");
    assert_eq!(
        (shown(&first.thread), first.model.as_deref()),
        ("t", Some("gpt-4o"))
    );
    assert!(first.time.is_some() && first.exchange.taken.is_empty());
    assert_eq!(shown(&first.exchange.metadata[0].0), "grade");
    assert_eq!(
        (&first.error, second.error.as_deref()),
        (&None, Some("no reply"))
    );
    assert_eq!((first.place.line, second.place.line), (1, 3));
}

#[test]
fn a_map_may_yield_any_number_of_values_in_any_format() {
    let call = json!({"request": ask("s", "q"), "response": completion("a")});
    let talk = json!([{"role": "user", "content": "r"}, {"role": "assistant", "content": "b"}]);
    let text = lines(&[
        json!({"all": [call, null, talk, {"prompt": "alone"}]}),
        json!({"all": []}),
    ]);
    let trace = load_mapped(&text, ".all[]").unwrap();
    assert_eq!(pairs(&trace), ["q > a", "r > b", "alone > "]);
}

#[test]
fn a_record_on_which_the_map_fails_is_reported_and_the_rest_is_read() {
    let trace = load_mapped(LOG, "{prompt: .q, response: (.a * 2)}").unwrap();
    assert_eq!(pairs(&trace), ["one > 2"]);
    assert_eq!(trace.problems[0].place.line, 3);
}

#[test]
fn a_faulty_map_is_refused_with_its_cause() {
    for (map, cause) in [
        ("{prompt: .q", "expected closing brace"),
        ("{prompt: env.HOME}", "no filter `env`"),
        ("{prompt: $ENV.HOME}", "no variable `$ENV`"),
        ("input", "no filter `input`"),
        (r#"include "log"; ."#, "cannot read files"),
        (r#"import "log" as $log; ."#, "cannot read files"),
        ("@missing.jq", "missing.jq"),
        (".q", "make it an object"),
        ("{prompt: .question}", ".q  \"one\""),
        ("halt", "no model call"),
        ("last(range(infinite))", "steps"),
        ("def f: [f]; f", "too deeply"),
        (r#"{prompt: ("x" * 4000000)} | repeat(.)"#, "256 MiB"),
    ] {
        let refusal = load_mapped(LOG, map).expect_err(map).to_string();
        assert!(refusal.contains(cause), "{map}: {refusal}");
    }
}

#[test]
fn a_refusal_shows_no_credential() {
    let key = format!("sk-proj-{}", "Zq7xW2pL9vB4".repeat(4));
    let text =
        lines(&[json!({"note": format!("use {key}"), "db": {"password": "hunter2"}, "n": 1})]);
    let refusals = [
        load_lines("log", &text, &MODELS).unwrap_err(),
        load_mapped(&text, ".note - .n").unwrap_err(),
    ];
    for refusal in refusals.map(|error| error.to_string()) {
        assert!(refusal.contains("use [redacted]"), "{refusal}");
        assert!(
            !refusal.contains("Zq7x") && !refusal.contains("hunter2"),
            "{refusal}"
        );
    }
}

#[test]
fn the_settings_tie_a_map_to_names_and_the_option_wins() {
    let sandbox = Sandbox::new();
    let (_, folder) = (sandbox.environment().into_iter())
        .find(|(name, _)| *name == "PROMPTSCOPE_CONFIG_DIR")
        .unwrap();
    let setting = |name: &str, text: &str| sandbox.write(folder.join(name).to_str().unwrap(), text);
    setting(
        "config.toml",
        "[maps]\n\"*.eval\" = \"empty\"\n\"runs/*.eval\" = \"@own.jq\"\n",
    );
    setting("own.jq", &format!("# Ours.\n{MAP}\n"));
    sandbox.write("runs/a.eval", LOG);
    sandbox.write("b.eval", LOG);
    sandbox.write_lines("runs/plain.jsonl", &[ask("s", "q")]);
    let count = |args: &[&str]| sandbox.json(args).as_array().unwrap().len();
    assert_eq!(count(&["turns", "runs/a.eval"]), 2);
    assert_eq!(count(&["turns", "runs/plain.jsonl"]), 1);
    assert_eq!(sandbox.run(&["turns", "b.eval"]).code, 2);
    assert_eq!(count(&["turns", "b.eval", "--map", MAP]), 2);
}

#[test]
fn a_note_stays_on_its_record_when_the_map_changes() {
    let trace = load_mapped(LOG, MAP).unwrap();
    let note = Note::new(Anchor::new(&trace, &trace.turns[1], None), "Look.", false);
    let notes = Notes {
        notes: vec![note],
        ..Notes::default()
    };
    let better = load_mapped(LOG, r#"{system: "s", prompt: .q, response: .a}"#).unwrap();
    for trace in [trace, better] {
        let place = notes.resolve(&trace)[0].place();
        assert!(place.starts_with("turn 2"), "{place}");
    }
}

#[test]
fn a_verdict_stays_on_a_mapped_conversation() {
    let sandbox = Sandbox::new();
    sandbox.write("log", LOG);
    let map = "{prompt: .q, response: .a, thread: .q}";
    let marked = sandbox.run(&["mark", "log", "--map", map, "--thread", "two", "fail"]);
    assert_eq!(marked.code, 0, "{marked:?}");
    let threads = sandbox.json(&["threads", "log", "--map", map]);
    assert_ne!(threads[0]["verdict"], "fail");
    assert_eq!(threads[1]["verdict"], "fail");
}

#[test]
fn a_missing_field_is_joined_as_nothing_as_in_jq() {
    let map = r#"select(.q | IN("one", "three")) | {prompt: ([.q, .b, .a] | join("-")), response: ([.] | INDEX(.q) | keys[0])}"#;
    assert_eq!(pairs(&load_mapped(LOG, map).unwrap()), ["one--1 > one"]);
}

#[test]
fn fields_and_items_are_deleted_and_gathered_as_in_jq() {
    let record = r#"{"m": ["a", "b", "c", "d"], "h": [{"name": "k", "value": false}], "o": {"a": 1, "b": 2, "c": [3, 4]}}"#;
    for (expression, expected) in [
        (".m | del(.[0, 1])", r#"["c","d"]"#),
        (".m | del(.[-1], .[-2], .[9])", r#"["a","b"]"#),
        (".m | del(.[1:3], .[0])", r#"["d"]"#),
        (".m | del(.[2:][0])", r#"["a","b","d"]"#),
        (r#".m | del(.[] | select(. > "a"))"#, r#"["a"]"#),
        (".o | del(.b, .c[0], .x[0]) | [.a, .b, .c]", "[1,null,[4]]"),
        (".h | from_entries", r#"{"k":false}"#),
    ] {
        let map = format!(r#"{{prompt: ("=" + ({expression} | tojson)), response: "a"}}"#);
        assert_eq!(
            pairs(&load_mapped(record, &map).unwrap()),
            [format!("={expected} > a")]
        );
    }
}
