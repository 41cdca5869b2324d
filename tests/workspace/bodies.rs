//! Request bodies are what the API takes, or are refused with the reason.

use serde_json::{Value, json};

use super::*;

fn with_tools(tools: Value, permitted: &str, scenario: &str) -> Sandbox {
    sandbox(&[
        ("tools.json", &tools.to_string()),
        ("bots/b/bot.toml", &format!("tools = {permitted}")),
        ("scenarios/s.toml", &format!("bot = 'b'\n{scenario}")),
    ])
}

fn render(sandbox: &Sandbox, format: &str) -> support::Run {
    sandbox.run(&["render", "--scenario", "s", "--format", format])
}

fn body(sandbox: &Sandbox, format: &str) -> Value {
    let run = render(sandbox, format);
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"))
}

#[test]
fn a_strict_tool_is_strict_for_both_apis() {
    let tools =
        json!([{"type": "function", "function": {"name": "a", "strict": true}}, {"name": "b"}]);
    let sandbox = with_tools(tools, "'*'", "task = 'Go.'");
    assert_eq!(
        body(&sandbox, "openai")["tools"][0]["function"]["strict"],
        true
    );
    let tools = &body(&sandbox, "anthropic")["tools"];
    assert_eq!(
        [&tools[0]["strict"], &tools[1]["strict"]],
        [&json!(true), &Value::Null]
    );
}

#[test]
fn a_last_assistant_message_is_refused_only_for_a_model_that_refuses_it() {
    for (model, is_refused) in [
        ("claude-sonnet-4-5", false),
        ("claude-sonnet-4-6", true),
        ("anthropic/claude-opus-4.6", true),
        ("claude-opus-4-7", true),
        ("claude-opus-5", true),
    ] {
        let scenario = format!(
            "model = '{model}'\nmessages = ['Hi.', {{ role = 'assistant', content = 'Dear' }}]"
        );
        let sandbox = with_tools(json!([]), "[]", &scenario);
        let run = render(&sandbox, "anthropic");
        assert_eq!(run.stdout.is_empty(), is_refused, "{model}");
        assert_eq!(
            run.stderr.contains("refuses a last assistant message"),
            is_refused
        );
        assert_eq!(render(&sandbox, "text").code, 0);
    }
}

#[test]
fn a_name_with_a_dot_fails_only_a_body_that_offers_it() {
    let tools = || json!([{"name": "files.read", "inputSchema": {}}, {"name": "mail"}]);
    let without = with_tools(tools(), "'mail'", "task = 'Go.'");
    assert_eq!(body(&without, "anthropic")["tools"][0]["name"], "mail");
    assert_eq!(open(&without).problems(), []);

    let with = with_tools(tools(), "'*'", "task = 'Go.'");
    assert!(render(&with, "text").stdout.contains("files.read"));
    for format in ["openai", "anthropic"] {
        let run = render(&with, format);
        assert_eq!((run.code, run.stdout.as_str()), (2, ""));
        assert!(
            run.stderr
                .contains("tools.json: `files.read` is a name that"),
            "{run:?}"
        );
    }
}

#[test]
fn the_risk_of_an_mcp_tool_follows_the_defaults_of_its_hints() {
    let mcp = |hints: Value| json!({"name": "t", "inputSchema": {}, "annotations": hints});
    for (tool, is_high) in [
        (mcp(Value::Null), true),
        (mcp(json!({"readOnlyHint": false})), true),
        (mcp(json!({"destructiveHint": true})), true),
        (mcp(json!({"destructiveHint": false})), false),
        (mcp(json!({"readOnlyHint": true})), false),
        (
            mcp(json!({"readOnlyHint": true, "destructiveHint": true})),
            false,
        ),
        (
            json!({"name": "t", "inputSchema": {}, "risk": "low"}),
            false,
        ),
        (json!({"name": "t", "input_schema": {}}), false),
    ] {
        let workspace = open(&with_tools(json!([tool]), "[]", ""));
        assert_eq!(workspace.tools()[0].high_risk, is_high, "{tool}");
    }
}

#[test]
fn logic_in_a_template_is_a_finding_and_gives_no_body_unless_it_is_an_example() {
    let sandbox = with_tools(json!([]), "[]", "task = 'Go.'\ncontext.x = 'Ely'");
    let path = "prompts/default_session_system.md";
    for tag in ["{% if x %}", "{# internal #}", "{{ x | upper }}"] {
        sandbox.write(
            path,
            format!("You are {{bot_name}} in {{{{ x }}}}.\n{tag}\n"),
        );
        let run = render(&sandbox, "openai");
        assert_eq!((run.code, run.stdout.as_str()), (2, ""));
        assert!(
            run.stderr.contains(&format!("{path}: {tag} would reach")),
            "{run:?}"
        );
        let check = sandbox.run(&["check"]);
        assert!(check.code == 1 && check.stdout.contains(tag), "{check:?}");
        assert_eq!(sandbox.run(&["test"]).code, 1);

        sandbox.write(path, format!("An example:\n```\n{tag}\n```\n"));
        let system = &body(&sandbox, "openai")["messages"][0]["content"];
        assert!(system.as_str().unwrap().contains(tag));
        assert_eq!(
            [sandbox.run(&["check"]).code, sandbox.run(&["test"]).code],
            [0, 0]
        );
    }
}
