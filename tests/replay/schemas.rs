//! An output schema is a section in every API.

use super::own_files::git;
use super::*;

const NET: &str = "The sum to pay. Use the figure before tax.";
const GROSS: &str = "The sum to pay. Use the figure \"after\" tax.";

fn code(description: &str) -> String {
    let description = json!(description);
    format!(
        "export const Bill = shape({{\n  payee: text(\"The name of whoever sent the bill\"),\n  sum: number({description}),\n}});\n"
    )
}

/// A request in each API, and a pointer to a setting that stands beside its schema.
fn requests(description: &str) -> Vec<(Value, &'static str)> {
    let schema = json!({"type": "object", "properties": {
        "payee": {"type": "string", "description": "The name of whoever sent the bill"},
        "sum": {"type": "number", "description": description},
    }});
    let messages = json!([{"role": "user", "content": "Read it."}]);
    let format = json!({"type": "json_schema", "name": "bill", "schema": schema});
    let in_a_string = json!({"structure": {"jsonSchema": {"schema": schema.to_string()}}});
    let bodies = [
        (
            "/v1/chat/completions",
            "/model",
            json!({"model": "gpt-4o", "messages": messages,
            "response_format": {"type": "json_schema", "json_schema": {"name": "bill", "schema": schema}}}),
        ),
        (
            "/v1/responses",
            "/text/verbosity",
            json!({"model": "gpt-4o", "input": "Read it.",
            "text": {"format": format, "verbosity": "low"}}),
        ),
        (
            "/v1/messages",
            "/output_config/effort",
            json!({"model": "claude-haiku-4-5", "messages": messages,
            "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": schema}}}),
        ),
        (
            "/model/claude-haiku-4-5/converse",
            "/messages",
            json!({
            "messages": [{"role": "user", "content": [{"text": "Read it."}]}],
            "outputConfig": {"textFormat": in_a_string}}),
        ),
        (
            "/v1beta/models/gemini-2.5-flash:generateContent",
            "/generationConfig/seed",
            json!({
            "contents": [{"parts": [{"text": "Read it."}]}],
            "generationConfig": {"seed": 1, "responseJsonSchema": schema}}),
        ),
        (
            "/v1beta/interactions",
            "/model",
            json!({"model": "gemini-2.5-flash", "input": "Read it.",
            "response_format": {"type": "text", "schema": schema}}),
        ),
        (
            "/api/chat",
            "/model",
            json!({"model": "llama3.1", "messages": messages, "format": schema}),
        ),
    ];
    let line = |(url, beside, body)| {
        (
            json!({"promptscope": 1, "request": {"url": url, "body": body}}),
            beside,
        )
    };
    bodies.map(line).into()
}

#[test]
fn a_description_has_its_line_and_its_edit_is_replayed_and_compared() {
    for ((old, _), (new, _)) in requests(NET).into_iter().zip(requests(GROSS)) {
        let url = &old["request"]["url"];
        let sandbox = Sandbox::new();
        sandbox.write("app/bill.ts", code(NET));
        sandbox.write_lines("old.jsonl", std::slice::from_ref(&old));
        sandbox.write_lines("new.jsonl", std::slice::from_ref(&new));
        git(&sandbox, &["init", "-q"]);
        git(&sandbox, &["add", "app"]);
        git(&sandbox, &["commit", "-qm", "Read bills"]);

        let turn = matched(&old, None, &[sandbox.path("app")]);
        let schema = turn.find("schema").expect("it has a row");
        let at = schema.text.find("Use the figure").unwrap();
        assert_eq!(schema.source_at(at).to_string(), "bill.ts:3", "{url}");
        let selected = sandbox.json(&["turns", "old.jsonl", "--where", "sent:figure"]);
        assert_eq!(selected.as_array().unwrap().len(), 1, "{url}");

        sandbox.write("app/bill.ts", code(GROSS));
        let flags = [
            "--sources",
            "app",
            "--base",
            "HEAD",
            "--replayed",
            "--format",
            "request",
        ];
        let replayed = sandbox.run(&[&["export", "old.jsonl"], &flags[..]].concat());
        let body: Value = serde_json::from_str(&replayed.stdout).expect(&replayed.stderr);
        assert_eq!(body, new["request"]["body"]);

        let compared = sandbox.run(&["compare", "old.jsonl", "new.jsonl", "--sources", "app"]);
        let changes: Vec<_> = compared
            .stdout
            .lines()
            .filter(|it| it.contains("changed"))
            .collect();
        assert!(
            matches!(changes[..], [only] if only.contains("~ schema") && only.contains("bill.ts:3")),
            "{url}: {}",
            compared.stdout
        );
    }
}

#[test]
fn taking_it_out_leaves_the_settings_beside_it() {
    use promptscope::internals::provider::{Edit, write};
    for (line, beside) in requests(NET) {
        let turn = matched(&line, None, &[]);
        let (at, _) = turn
            .prompt
            .parts()
            .find(|it| it.1.schema_place().is_some())
            .unwrap();
        let body: Value = write(&turn, &[Edit::RemovePart(at)])
            .unwrap()
            .parse()
            .unwrap();
        assert!(!body.to_string().contains("payee"), "{body}");
        assert!(!body.to_string().contains("json_schema"), "{body}");
        assert_eq!(
            body.pointer(beside),
            line["request"]["body"].pointer(beside)
        );
    }
}

#[test]
fn a_scratch_copy_of_it_takes_its_place() {
    use promptscope::internals::model::pretty_json;
    use promptscope::internals::provider::{Edit, write};
    let edited = NET.replace("before", "after");
    for ((old, _), (new, _)) in requests(NET).into_iter().zip(requests(&edited)) {
        let turn = matched(&old, None, &[]);
        let mut parts = turn.prompt.parts();
        let (part, schema) = parts.find(|it| it.1.schema_place().is_some()).unwrap();
        let edit = Edit::ReplaceText {
            part,
            range: 0..schema.text.len(),
            text: pretty_json(&schema.text).replace(NET, &edited).into(),
        };
        let body: Value = write(&turn, &[edit]).unwrap().parse().unwrap();
        assert_eq!(body, new["request"]["body"]);
    }
}
