//! Changed requests: what is written reads back as the edit, and stays valid.

use std::sync::Arc;

use promptscope::internals::import::load_lines;
use promptscope::internals::model::{Form, Part, PartAt, Role, Turn};
use promptscope::internals::provider::{Edit, NewMessage, spans, write};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::fixtures::{
    ARGUMENTS, QUESTION, RESULT, SYSTEM, anthropic, bedrock, chat, gemini, item, whole,
};
use crate::{MODELS, load, sent};

/// The same conversation in each API, as a bare body.
fn bodies() -> Vec<Value> {
    let body = |call: Value| {
        call["request"]
            .get("body")
            .unwrap_or(&call["request"])
            .clone()
    };
    let responses = json!({
        "model": "gpt-5",
        "instructions": SYSTEM,
        "tools": [{"type": "function", "name": "find", "parameters": chat()["request"]["tools"][0]["function"]["parameters"]}],
        "input": [
            item("user", QUESTION),
            {"type": "function_call", "call_id": "c1", "name": "find", "arguments": ARGUMENTS},
            {"type": "function_call_output", "call_id": "c1", "output": RESULT},
        ],
    });
    vec![
        body(chat()),
        body(anthropic()),
        body(gemini()),
        body(bedrock()),
        responses,
    ]
}

fn read(body: impl ToString) -> Arc<Turn> {
    load_lines("test", &body.to_string(), &MODELS)
        .unwrap()
        .turns[0]
        .clone()
}

fn written(turn: &Turn, edits: &[Edit]) -> Value {
    write(turn, edits).unwrap().parse().unwrap()
}

fn refusal(turn: &Turn, edits: &[Edit]) -> String {
    write(turn, edits).unwrap_err().to_string()
}

fn place(turn: &Turn, is_wanted: impl Fn(&Part) -> bool) -> PartAt {
    turn.prompt
        .parts()
        .find(|(_, part)| is_wanted(part))
        .unwrap()
        .0
}

fn saying(turn: &Turn, text: &str) -> PartAt {
    place(turn, |part| &*part.text == text)
}

fn tool(turn: &Turn) -> PartAt {
    place(turn, |part| part.definition().is_some())
}

fn replace(turn: &Turn, old: &str, new: &str) -> Edit {
    Edit::ReplaceText {
        part: saying(turn, old),
        range: 0..old.len(),
        text: new.into(),
    }
}

fn insert(before: usize, role: Role, text: &str) -> Edit {
    Edit::InsertMessage {
        before,
        message: NewMessage::Text {
            role,
            text: text.into(),
        },
    }
}

/// A string as Python writes it, with everything but ASCII escaped.
fn escaped(text: &str) -> String {
    let mut literal = String::new();
    for unit in json!(text).to_string().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => literal.push(byte.into()),
            _ => literal.push_str(&format!("\\u{unit:04x}")),
        }
    }
    literal
}

fn text() -> impl Strategy<Value = String> {
    let pieces = vec![
        "user",
        "text",
        "\"",
        "\\",
        "\n",
        " ",
        "é",
        "😀",
        "\\u00e9",
        "<bash-stdout>x</bash-stdout>\n",
    ];
    vec(select(pieces), 0..6).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::support::seeded(400))]

    #[test]
    fn only_the_edited_text_differs(
        body in select(bodies()),
        old in text(),
        new in text(),
        part: Index,
        ends: [Index; 2],
    ) {
        // The instructions and the question are equal, so that only a position tells them apart.
        let literal = escaped(&format!("{old}."));
        let line = body.to_string().replace(&escaped(SYSTEM), &literal).replace(&escaped(QUESTION), &literal);
        let turn = read(&line);
        let prose: Vec<_> = turn.prompt.parts()
            .filter(|(_, part)| matches!(part.form, Form::Text) && part.call.is_none())
            .collect();
        let (at, part) = *part.get(&prose);
        let mut ends = ends.map(|end| part.text.floor_char_boundary(end.index(part.text.len())));
        ends.sort();
        let range = ends[0]..ends[1];
        let edit = Edit::ReplaceText { part: at, range: range.clone(), text: new.as_str().into() };
        let changed = write(&turn, &[edit]).unwrap().to_string();

        let mut expected = String::new();
        for (place, part) in turn.prompt.parts() {
            let mut text = part.text.to_string();
            if place == at {
                text.replace_range(range.clone(), &new);
            }
            expected += &text;
        }
        let texts: String = read(&changed).prompt.parts().map(|(_, part)| part.text.as_str()).collect();
        prop_assert_eq!(texts, expected);
        // No other byte moved: not even an escape was written anew.
        let growth = json!(new).to_string().len() as i64 - escaped(&part.text[range]).len() as i64;
        prop_assert_eq!(changed.len() as i64 - line.len() as i64, growth);
    }

    #[test]
    fn whatever_is_removed_the_rest_is_whole(body in select(bodies()), removed in vec(any::<Index>(), 1..4)) {
        let turn = read(&body);
        let places: Vec<PartAt> = turn.prompt.parts().map(|(at, _)| at).collect();
        let edits: Vec<Edit> = removed.iter().map(|index| Edit::RemovePart(*index.get(&places))).collect();
        let removed: Vec<usize> = removed.iter().map(|index| index.index(places.len())).collect();
        let (question, call, result) = (2, 3, 4);
        let loses_call = removed.contains(&call) || removed.contains(&result);
        let mut expected = whole();
        for index in (0..places.len()).rev() {
            if removed.contains(&index) || (index >= call && loses_call) {
                expected.remove(index);
            }
        }
        match write(&turn, &edits) {
            Ok(body) => {
                let json = body.to_string();
                prop_assert!(!json.contains("[]") && !json.contains("{}"), "{json}");
                let call = json!({"promptscope": 1, "api": turn.prompt.api, "request": body.parse::<Value>().unwrap()});
                prop_assert_eq!(sent(&load(&[call]).turns[0]), expected);
            }
            Err(_) => prop_assert!(removed.contains(&question) || turn.prompt.api == "bedrock"),
        }
    }
}

#[test]
fn a_message_that_is_sent_twice_is_changed_once() {
    let yes = json!({"role": "user", "content": "Yes."});
    let turn = read(
        json!({"model": "gpt-4o", "messages": [yes, {"role": "assistant", "content": "Sure?"}, yes]}),
    );
    let last = turn.leaves().last().unwrap();
    let edit = spans(&turn, &[last]).pop().unwrap().replaced_by("No.");
    assert_eq!(
        sent(&read(written(&turn, &[edit]))),
        ["user: Yes.", "assistant: Sure?", "user: No."]
    );
}

#[test]
fn descriptions_messages_and_the_model_can_be_set_in_every_api() {
    for body in bodies() {
        let turn = read(&body);
        let edits = [
            Edit::Describe {
                tool: tool(&turn),
                pointer: None,
                text: "Finds books.".into(),
            },
            Edit::Describe {
                tool: tool(&turn),
                pointer: Some("/properties/title".into()),
                text: "In full.".into(),
            },
            Edit::AddInstructions("Whisper.".into()),
            insert(0, Role::User, "Hello."),
            insert(3, Role::User, "Thanks."),
            Edit::SetModel("other".into()),
        ];
        let changed = read(written(&turn, &edits));
        let tool = changed.prompt.tools().next().unwrap();
        assert_eq!(tool.description, "Finds books.");
        assert_eq!(
            tool.parameters["properties"]["title"],
            json!({"type": "string", "description": "In full."})
        );
        let mut expected = whole();
        expected[0] += "\n\nWhisper.";
        expected.insert(2, "user: Hello.".into());
        expected.push("user: Thanks.".into());
        assert_eq!(sent(&changed), expected);
        assert_eq!(changed.model.is_some(), body.get("model").is_some());
        assert!(
            changed
                .model
                .as_deref()
                .is_none_or(|model| model == "other")
        );
        let alternates = ["bedrock", "gemini"].contains(&turn.prompt.api);
        assert_eq!(
            changed.prompt.messages.len(),
            if alternates { 3 } else { 5 }
        );

        let bare = read(written(&turn, &[Edit::RemovePart(saying(&turn, SYSTEM))]));
        assert_eq!(
            sent(&read(written(
                &bare,
                &[Edit::AddInstructions(SYSTEM.into())]
            ))),
            whole()
        );
    }
}

#[test]
fn an_emptied_result_stays_with_its_call() {
    for body in bodies() {
        let turn = read(&body);
        let changed = sent(&read(written(&turn, &[replace(&turn, RESULT, "")])));
        assert_eq!(changed[..4], whole()[..4]);
        assert_eq!(changed[4].trim_end_matches("{}"), "find gives: ");
    }
}

#[test]
fn what_needs_a_removed_part_goes_with_it() {
    let turn = read(json!({
        "model": "gpt-5",
        "tools": [{"type": "function", "name": "find"}],
        "tool_choice": {"type": "function", "name": "find"},
        "input": [
            {"type": "additional_tools", "tools": [{"type": "function", "name": "lend"}]},
            item("user", QUESTION),
            {"type": "reasoning", "summary": [], "encrypted_content": "AAAA"},
            {"type": "function_call", "call_id": "c1", "name": "find", "arguments": ARGUMENTS},
            {"type": "function_call_output", "call_id": "c1", "output": RESULT},
        ],
    }));
    let edits = [
        Edit::RemovePart(saying(&turn, RESULT)),
        Edit::RemovePart(tool(&turn)),
    ];
    let body = written(&turn, &edits);
    assert_eq!(
        sent(&read(&body)),
        ["offers lend".to_owned(), format!("user: {QUESTION}")]
    );
    assert_eq!(body.get("tool_choice"), None);
}

#[test]
fn a_file_goes_together_with_its_name() {
    let data = "data:application/pdf;base64,AAAA";
    let question = json!({"type": "text", "text": QUESTION});
    let message = |file: Value| json!([{"role": "user", "content": [file, question]}]);
    for body in [
        json!({"model": "gpt-4o", "messages": message(json!({"type": "file", "file": {"filename": "a", "file_data": data}}))}),
        json!({"model": "gpt-5", "input": message(json!({"type": "input_file", "filename": "a", "file_data": data}))}),
        json!({"modelId": "m", "messages": message(json!({"document": {"name": "a", "source": {"bytes": "AAAA"}}}))}),
    ] {
        let turn = read(&body);
        for part in [
            saying(&turn, "a"),
            place(&turn, |part| part.media().is_some()),
        ] {
            let changed = read(written(&turn, &[Edit::RemovePart(part)]));
            assert_eq!(sent(&changed), [format!("user: {QUESTION}")]);
        }
    }
}

#[test]
fn what_cannot_be_valid_is_refused() {
    let turn = read(&bodies()[1]);
    assert!(
        refusal(&turn, &[insert(2, Role::User, "Wait.")])
            .contains("between a tool call and its result")
    );
    assert!(refusal(&turn, &[insert(3, Role::Assistant, "Done.")]).contains("nothing to answer"));
    assert!(refusal(&turn, &[replace(&turn, ARGUMENTS, "{")]).contains("must stay JSON"));
    let twice = [replace(&turn, SYSTEM, "a"), replace(&turn, SYSTEM, "b")];
    assert!(refusal(&turn, &twice).contains("the same text"));

    let continued = load(&crate::fixtures::responses()).turns[1].clone();
    assert!(
        refusal(&continued, &[replace(&continued, QUESTION, "?")]).contains("the provider holds")
    );
}
