//! Counts, and the user's changes to the model table.

use crate::fixtures::{anthropic, ask, chat};
use crate::load;
use crate::support::{Sandbox, leaf};
use promptscope::internals::display;
use promptscope::internals::model::{Area, SectionId};
use promptscope::internals::text::thousands;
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
        ("claude-haiku-4-5", 20, true),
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
    let sandbox = Sandbox::new();
    let table = "[family.claude]\ntool_preamble = [1000, 3000]\n\n[[model]]\nnames = ['claude-house']\ntool_preamble = [10000, 50000]\n";
    sandbox.write("config/promptscope/models.toml", table);
    let mut requests = Vec::new();
    for model in ["claude-sonnet-4-5", "claude-house"] {
        let request = with(anthropic()["request"].clone(), "model", json!(model));
        for choice in ["auto", "any", "tool"] {
            requests.push(with(
                request.clone(),
                "tool_choice",
                json!({"type": choice}),
            ));
        }
        requests.push(with(request, "tools", json!([])));
    }
    sandbox.write_lines("log", &requests);
    let turns = sandbox.json(&["turns", "log"]);
    let thousands = |turn: &Value| turn["tokens"].as_i64().unwrap() / 1000;
    let counted: Vec<_> = turns.as_array().unwrap().iter().map(thousands).collect();
    assert_eq!(counted, [1, 3, 3, 0, 10, 50, 50, 0]);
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
fn thinking_that_claude_does_not_show_still_costs_something() {
    let with_reply = |reply: Value| {
        let user = json!({"role": "user", "content": "q"});
        let messages = json!([user, {"role": "assistant", "content": reply}, user]);
        tokens(&json!({"model": "claude-opus-4-7", "messages": messages}))
    };
    let text = json!({"type": "text", "text": "a"});
    let hidden = json!({"type": "thinking", "thinking": "", "signature": "s"});
    assert_eq!(
        with_reply(json!([hidden, text])) - with_reply(json!([text])),
        60
    );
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
        (
            "names = ['m']\nfamily = 'alpaca'",
            "unknown family `alpaca`",
        ),
        ("names = ['m']\nscale = nan", "`scale` must be"),
        ("names = ['m']\nweights.han = [-1, 0]", "between 0 and 10"),
        ("names = ['m']\nweights.runic = [1, 0]", "`cyrillic`"),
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

const CHINESE: &str = "部署到生产环境之前必须先获得批准。";

fn question(model: &str, text: &str) -> Value {
    json!({"model": model, "messages": [{"role": "user", "content": text}]})
}

/// What `show` counts for a text, under a user's `models.toml`.
fn count_under(table: &str, model: &str, text: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("config/promptscope/models.toml", table);
    sandbox.write_lines("log", &[question(model, text)]);
    leaf(&sandbox.json(&["show", "log"]), "messages/1/user")["tokens"].clone()
}

#[test]
fn claude_s_newer_tokenizer_costs_more_only_in_the_latin_alphabet() {
    let counts = |text: &str| {
        ["claude-opus-4-5", "claude-opus-4-7"].map(|model| crate::MODELS.profile(model).text(text))
    };
    let [older, newer] = counts("Deployments to production require written approval.");
    assert!(newer > older * 5 / 4, "{older} {newer}");
    assert_eq!(counts(CHINESE), [20, 20]);
}

#[test]
fn a_user_s_scale_is_the_only_factor_and_a_weight_changes_one_script() {
    let claude = "claude-haiku-4-5";
    let scaled = "[family.claude]\nscale = 2";
    assert_eq!(count_under(scaled, claude, CHINESE), 2 * 23);
    let other = "[family.other]\nscale = 2";
    assert_eq!(count_under(other, "qwen3", CHINESE), 2 * 10);
    let weighted = "[family.claude.weights]\nhan = [0, 3]";
    assert_eq!(count_under(weighted, claude, CHINESE), 3 * 17);
    let russian = "Сначала получите разрешение";
    assert_eq!(
        count_under(weighted, claude, russian),
        crate::MODELS.profile(claude).text(russian)
    );
}

#[test]
fn gemini_s_output_schema_is_free_from_2_5_on() {
    let cost_of_schema = |model: &str| {
        let request = json!({"model": model, "contents": [{"parts": [{"text": "q"}]}]});
        let config = json!({"responseSchema": {"type": "STRING"}});
        tokens(&with(request.clone(), "generationConfig", config)) - tokens(&request)
    };
    assert!(cost_of_schema("gemini-2.0-flash") > 0);
    assert_eq!(cost_of_schema("gemini-2.5-flash"), 0);
    assert_eq!(cost_of_schema("gemini-3-pro"), 0);
}

#[test]
fn gemini_counts_earlier_thoughts_but_no_signature() {
    let with_part = |part: Value| {
        let user = json!({"role": "user", "parts": [{"text": "q"}]});
        let reply = json!({"role": "model", "parts": [part, {"text": "a"}]});
        tokens(&json!({"model": "gemini-2.5-pro", "contents": [user, reply, user]}))
    };
    let plain = with_part(json!({"text": ""}));
    let signature = "Q2lnbmF0dXJl".repeat(8);
    assert_eq!(with_part(json!({"thoughtSignature": signature})), plain);
    let thought = json!({"text": "Let me think.", "thought": true, "thoughtSignature": signature});
    assert_eq!(with_part(thought), plain + 4);
}

#[test]
fn an_open_model_pays_for_its_chat_template() {
    for (model, framing) in [
        ("deepseek-v4-flash", 4),
        ("Qwen/Qwen3-4B", 8),
        ("llama3:8b", 10),
        ("us.meta.llama3-3-70b-instruct-v1:0", 35),
        ("mistral-large-latest", 3),
    ] {
        assert_eq!(tokens(&question(model, "Hello")), framing + 1, "{model}");
    }
}

#[test]
fn forbidden_tools_are_free_where_the_server_leaves_them_out() {
    let cost_of_tools = |model: &str| {
        let request = with(question(model, "q"), "tool_choice", json!("none"));
        let tools = chat()["request"]["tools"].clone();
        tokens(&with(request.clone(), "tools", tools)) - tokens(&request)
    };
    assert_eq!(cost_of_tools("mistral-small"), 0);
    assert!(cost_of_tools("gpt-4o") > 0);
}

#[test]
fn an_open_model_is_over_its_window_only_if_the_user_named_one() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("log", &[question("llama3", &"word ".repeat(9000))]);
    let is_reported = || {
        sandbox
            .run(&["check", "log"])
            .stdout
            .contains("over-budget")
    };
    assert_eq!(sandbox.json(&["show", "log"])["window"], 8192);
    assert!(!is_reported());
    let table = "[[model]]\nnames = ['llama3']\nwindow = 8192";
    sandbox.write("config/promptscope/models.toml", table);
    assert!(is_reported());
}

#[test]
fn groq_s_usage_is_read_from_its_own_field() {
    let usage = json!({"prompt_tokens": 41, "completion_tokens": 2});
    let response = json!({"choices": [{"message": {"content": "a"}}], "x_groq": {"usage": usage}});
    let turn = &load(&[with(chat(), "response", response)]).turns[0];
    assert_eq!([turn.usage.input, turn.usage.output], [Some(41), Some(2)]);
}

#[test]
fn the_page_s_table_of_models_is_current() {
    const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/models.md");
    const MARKER: &str = "<!-- The rest is made from src/tokens/models.toml: UPDATE_DOCS=1 cargo test --test import tokens -->\n";
    let table: toml::Table = include_str!("../../src/tokens/models.toml")
        .parse()
        .unwrap();
    // One row for each family and window, in the order of the file.
    let mut rows: Vec<(String, String)> = Vec::new();
    for entry in table["model"].as_array().unwrap() {
        for name in entry["names"].as_array().unwrap() {
            let name = name.as_str().unwrap();
            let window = crate::MODELS.profile(name).window;
            let window = window.map_or("none".to_owned(), thousands);
            let cells = format!("{} | {window}", entry["family"].as_str().unwrap());
            match rows.iter_mut().find(|(known, _)| *known == cells) {
                Some((_, names)) => *names += &format!(" `{name}`"),
                None => rows.push((cells, format!("`{name}`"))),
            }
        }
    }
    let page = std::fs::read_to_string(PAGE).unwrap();
    let written = page.split_once(MARKER).unwrap().0;
    let mut made = format!("{written}{MARKER}\n| Family | Window | Names |\n|---|---|---|\n");
    for (cells, names) in rows {
        made += &format!("| {cells} | {names} |\n");
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(PAGE, made).unwrap();
    }
    assert!(page == made, "run this test with UPDATE_DOCS=1");
}
