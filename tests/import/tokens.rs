//! Counts, and the user's changes to the model table.

use crate::fixtures::{anthropic, ask, chat};
use crate::load;
use crate::support::{Sandbox, leaf};
use promptscope::internals::display;
use promptscope::internals::model::{Area, SectionId};
use serde_json::{Value, json};

fn tokens(request: &Value) -> i64 {
    load(std::slice::from_ref(request)).turns[0].tokens()
}

fn with(mut request: Value, key: &str, value: Value) -> Value {
    request[key] = value;
    request
}

#[test]
fn rows_keep_their_counts_and_the_remainder_has_its_own() {
    let texts =
        ["one", "two", "six"].map(|word| format!("{word}{}", format!(" {word}").repeat(99)));
    let sections: Vec<_> = texts
        .iter()
        .map(|text| json!({"id": text[..3], "text": text}))
        .collect();
    let record = json!({"sections": sections, "request": ask(&texts.join("\n\n"), "q"), "response": {"usage": {"prompt_tokens": 640}}});
    let turn = &load(&[record]).turns[0];
    assert_eq!(
        ["one", "two", "six"].map(|id| turn.find(id).unwrap().tokens()),
        [100; 3]
    );
    let rows: Vec<_> = display::rows(turn)
        .iter()
        .map(|row| (row.id.to_string(), row.tokens()))
        .collect();
    let expected = [
        (Area::System.as_str(), 300),
        (Area::Messages.as_str(), 1),
        (SectionId::FRAMING, 13),
        (SectionId::REMAINDER, 326),
    ];
    assert_eq!(rows, expected.map(|(id, tokens)| (id.to_owned(), tokens)));
}

#[test]
fn cached_tokens_are_part_of_the_reported_input_in_every_api() {
    for (call, usage) in [
        (
            chat(),
            json!({"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}}),
        ),
        (
            anthropic(),
            json!({"input_tokens": 100, "cache_read_input_tokens": 900}),
        ),
    ] {
        let turn = &load(&[with(call, "response", json!({"usage": usage}))]).turns[0];
        assert_eq!(
            display::usage(turn.usage).unwrap(),
            "reported 1,000, 90% cached"
        );
    }
}

#[test]
fn the_model_chooses_the_encoding_and_only_a_public_one_is_exact() {
    for (model, count, estimated) in [
        ("gpt-4o", 10, false),
        ("gpt-4", 23, false),
        ("claude-haiku-4-5", 25, true),
        ("mystery", 10, true),
    ] {
        let turn = &load(&[with(
            ask("s", "部署到生产环境之前必须先获得批准。"),
            "model",
            json!(model),
        )])
        .turns[0];
        assert_eq!(
            (turn.leaves().last().unwrap().tokens(), turn.is_estimated()),
            (count, estimated),
            "{model}"
        );
    }
}

#[test]
fn openai_tools_cost_their_typescript_and_a_preamble() {
    let question = json!({"model": "gpt-4o", "messages": [{"role": "user", "content": "q"}]});
    let with_tools = with(
        question.clone(),
        "tools",
        chat()["request"]["tools"].clone(),
    );
    let typescript = crate::MODELS
        .profile("gpt-4o")
        .text("type find = (_: { title: string }) => any;\n\n");
    assert_eq!(
        (tokens(&question), tokens(&with_tools)),
        (8, 8 + 16 + typescript)
    );
}

#[test]
fn anthropic_s_preamble_depends_on_the_model_and_the_tool_choice() {
    let request = anthropic()["request"].clone();
    let beside =
        |key: &str, value: Value| tokens(&with(request.clone(), key, value)) - tokens(&request);
    assert_eq!(beside("tool_choice", json!({"type": "any"})), 588 - 496);
    assert_eq!(beside("model", json!("claude-3-haiku-20240307")), 264 - 496);
}

#[test]
fn thinking_is_free_once_the_user_has_spoken_again_unless_the_model_keeps_it() {
    let cost_of_thinking = |model: &str, next: &Value| {
        let request = |thought: &str| {
            let reply =
                json!([{"type": "thinking", "thinking": thought}, {"type": "text", "text": "a"}]);
            json!({"model": model, "messages": [{"role": "user", "content": "q"}, {"role": "assistant", "content": reply}, {"role": "user", "content": next}]})
        };
        tokens(&request("Let me think.")) - tokens(&request(""))
    };
    let result = json!([{"type": "tool_result", "tool_use_id": "c", "content": "r"}]);
    assert_eq!(cost_of_thinking("claude-sonnet-4-5", &json!("more")), 0);
    assert_eq!(cost_of_thinking("claude-sonnet-4-5", &result), 4);
    assert_eq!(cost_of_thinking("claude-opus-4-6", &json!("more")), 4);
}

#[test]
fn an_override_changes_only_the_fields_it_names() {
    let sandbox = Sandbox::new();
    let table = "[family.openai]\nper_request = 10\n\n[[model]]\nnames = ['gpt-4']\nwindow = 5000\n\n[[model]]\nnames = ['house']\nfamily = 'openai'\n";
    sandbox.write("config/promptscope/models.toml", table);
    for (model, window, count) in [
        ("gpt-4-0613", json!(5000), 23),
        ("gpt-4o", json!(128_000), 10),
        ("House-7b", json!(null), 10),
    ] {
        sandbox.write_lines(
            "log",
            &[with(
                ask("s", "部署到生产环境之前必须先获得批准。"),
                "model",
                json!(model),
            )],
        );
        let shown = sandbox.json(&["show", "log"]);
        assert_eq!(
            (&shown["window"], &shown["estimated"]),
            (&window, &json!(false)),
            "{model}"
        );
        assert_eq!(
            [
                &leaf(&shown, "messages/1/user")["tokens"],
                &leaf(&shown, "framing")["tokens"]
            ],
            [count, 18],
            "{model}"
        );
    }
}

#[test]
fn a_mistake_in_the_model_table_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("log", &[chat()]);
    for (fields, cause) in [
        ("names = ['m']\nwindo = 5", "unknown field `windo`"),
        ("names = ['m']\nencoding = 'p50k'", "o200k_base"),
        ("names = ['m']\nfamily = 'llama'", "unknown family `llama`"),
        ("names = ['m']\nscale = nan", "`scale` must be"),
        ("window = 5", "needs `names`"),
    ] {
        sandbox.write(
            "config/promptscope/models.toml",
            format!("# Mine.\n[[model]]\n{fields}\n"),
        );
        let run = sandbox.run(&["turns", "log"]);
        assert!(
            run.code == 2 && run.stderr.contains("models.toml:2") && run.stderr.contains(cause),
            "{run:?}"
        );
    }
}
