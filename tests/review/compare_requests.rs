//! The difference of two requests, and that `compare` sees whatever it does.

use promptscope::internals::analysis::{Delta, Difference, RunComparison, SettingChange};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::logs::{answered, load, plain, user};
use crate::support::seeded;

const QUESTIONS: [&str; 3] = [
    "When is the bus?",
    "May I bring a dog?",
    "Pay Ada 50 euros.",
];

fn request(question: &str) -> Value {
    let fare = json!({"type": "object", "required": ["amount"], "properties": {
        "amount": {"type": "number", "description": "The fare, in cents."},
        "payee": {"type": "string", "enum": ["ada", "bo"]},
    }});
    json!({"request": {
        "model": "gpt-4o",
        "temperature": 0.5,
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": fare}},
        "messages": [
            {"role": "system", "content": "You run a bus station. Be brief.\n\n# Fares\nNever waive a fare."},
            {"role": "system", "content": "Dogs travel free."},
            user(question),
            {"role": "developer", "content": "Give every price in euros. Thank the traveller."},
        ],
        "tools": [
            {"type": "function", "function": {"name": "pay", "description": "Takes a fare.", "parameters": fare}},
            {"type": "function", "function": {"name": "times", "description": "Lists the buses."}},
        ],
    }})
}

/// The pointers of everything in a request that the application wrote.
fn places(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        _ if at == "/messages/2" => return,
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, it)| places(it, format!("{at}/{key}"), found)),
        Value::Array(items) => (0..)
            .zip(items)
            .for_each(|(index, it)| places(it, format!("{at}/{index}"), found)),
        _ => {}
    }
    found.push(at);
}

/// One of several edits that suit the value, and leave the request readable.
fn edit(value: &mut Value, pointer: &str, way: usize) {
    let is_message = pointer.starts_with("/messages");
    match value {
        Value::String(role) if pointer.ends_with("/role") => {
            *role = if role == "system" {
                "developer"
            } else {
                "system"
            }
            .to_owned();
        }
        Value::String(text) => {
            *text = match way % 6 {
                0 => format!("{text} Smile."),
                1 => text.replacen('e', "o", 1),
                2 => text.replacen(' ', "  ", 1),
                3 => format!("{text} {text}"),
                4 => text.replace(". ", ".\n"),
                _ => text
                    .split_once(". ")
                    .map_or("Nothing", |(_, rest)| rest)
                    .to_owned(),
            }
        }
        Value::Number(_) => *value = [json!(1), json!("0.5")][way % 2].clone(),
        Value::Array(items) if is_message => match way % 4 {
            0 => items.swap(2, 3),
            1 => items.swap(0, 1),
            2 => drop(items.remove([0, 1, 3][way % 3])),
            _ => items.push(json!({"role": "system", "content": "It is raining."})),
        },
        Value::Array(items) if way.is_multiple_of(2) => items.reverse(),
        Value::Array(items) => drop(items.pop()),
        Value::Object(fields) if pointer.ends_with("properties") => {
            *fields = std::mem::take(fields).into_iter().rev().collect();
        }
        Value::Object(fields) if !is_message => drop(fields.insert("strict".into(), json!(true))),
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn compare_misses_nothing_that_diff_sees(
        conversations in 1..=QUESTIONS.len(),
        place in any::<prop::sample::Index>(),
        way in 0..12_usize,
    ) {
        let old: Vec<_> = QUESTIONS[..conversations].iter().map(|it| request(it)).collect();
        let mut pointers = Vec::new();
        places(&old[0]["request"], String::new(), &mut pointers);
        let pointer = place.get(&pointers);
        let mut new = old.clone();
        for turn in &mut new {
            edit(turn["request"].pointer_mut(pointer).unwrap(), pointer, way);
        }
        let [old, new] = [load(&old), load(&new)];
        let [before, after] = [&old.turns[0], &new.turns[0]];
        let is_seen = !Delta::between(before, after).changes.is_empty()
            || !SettingChange::between(before, after).is_empty();
        let changes = RunComparison::between(&old, &new).changes;
        prop_assert!(!is_seen || !changes.is_empty(), "{} in way {}", pointer, way);
        prop_assert_eq!(is_seen, !Difference::between(before, after).is_empty(), "{} in way {}", pointer, way);
        prop_assert_eq!(RunComparison::between(&new, &new).changes, []);
    }
}

fn report(old: &[Value], new: &[Value]) -> String {
    RunComparison::between(&load(old), &load(new))
        .report()
        .text()
}

fn replaced(log: &[Value], from: &str, to: &str) -> Vec<Value> {
    let edited = |turn: &Value| serde_json::from_str(&turn.to_string().replace(from, to)).unwrap();
    log.iter().map(edited).collect()
}

#[test]
fn a_request_differs_by_its_sentences_and_fields() {
    let old = [request("Hi")];
    let new = replaced(&replaced(&old, "cents", "euros"), "brief", "kind");
    let found = Difference::between(&load(&old).turns[0], &load(&new).turns[0]);
    let found: Vec<_> = found
        .iter()
        .map(|it| json!([it.path, it.before, it.after]))
        .collect();
    let [cents, euros] = ["The fare, in cents.", "The fare, in euros."];
    let expected = json!([
        [null, "Be brief.", "Be kind."],
        ["parameters.properties.amount.description", cents, euros],
        ["schema.properties.amount.description", cents, euros],
    ]);
    assert_eq!(json!(found), expected);
}

#[test]
fn a_changed_word_is_shown_in_its_parameter_beside_the_argument_that_it_changed() {
    let function = json!({"name": "pay", "arguments": r#"{"payee":"ada","amount":5000}"#});
    let call = json!({"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]});
    let old = [answered(call, request(QUESTIONS[2]))];
    let shown = report(
        &old,
        &replaced(&replaced(&old, "cents", "euros"), "5000", "50"),
    );
    let change = "~ tools/pay  parameters.properties.amount.description  changed\n  > The fare, in [-cents-]{+euros+}.\n";
    let last: Vec<_> = shown.lines().last().unwrap().split_whitespace().collect();
    assert!(shown.contains(change), "{shown}");
    assert_eq!(last, ["pay", "amount", "1", "5000", "50"]);
}

#[test]
fn an_instruction_after_the_question_is_compared_but_one_conversations_event_is_not() {
    let old = QUESTIONS.map(request);
    let mut new = old.clone();
    for turn in &mut new {
        turn["request"]["messages"].as_array_mut().unwrap().pop();
    }
    let shown = report(&old, &new);
    assert!(
        shown.starts_with("1 change") && shown.contains("Thank the traveller."),
        "{shown}"
    );

    let mut others = replaced(&new, "?", " today?");
    let summary = json!({"role": "system", "content": "Earlier, Bo lost a ticket."});
    others[0]["request"]["messages"]
        .as_array_mut()
        .unwrap()
        .push(summary);
    assert!(report(&new, &others).starts_with("no change"));
}

#[test]
fn a_prompt_that_takes_anothers_place_is_shown_whole() {
    let [old, new] = [
        "Reply in Welsh. Never suggest a taxi.",
        "You help people. Give examples.",
    ];
    let changes = RunComparison::between(
        &load(&[plain(old, &[user("Hi")])]),
        &load(&[plain(new, &[user("Hi")])]),
    )
    .changes;
    let texts: Vec<_> = changes
        .iter()
        .map(|it| json!([it.before, it.after]))
        .collect();
    assert_eq!(
        texts,
        [json!([old.replace(". ", ".\n"), new.replace(". ", ".\n")])]
    );
}

#[test]
fn an_agent_that_one_run_lacks_is_not_said_to_have_become_another() {
    let [planner, critic] = [
        "You are a planner. Number the steps.",
        "You are a critic. Point out every mistake in the draft.",
    ]
    .map(|prompt| plain(prompt, &[user("Hi")]));
    let (one, both) = (
        load(std::slice::from_ref(&planner)),
        load(&[planner, critic]),
    );
    let text = "You are a critic.\nPoint out every mistake in the draft.";
    for (old, new, expected) in [
        (&one, &both, json!([[null, text]])),
        (&both, &one, json!([[text, null]])),
    ] {
        let changes = RunComparison::between(old, new).changes;
        let texts = changes.iter().map(|it| json!([it.before, it.after]));
        assert_eq!(Value::from_iter(texts), expected);
    }
    let [old, new] = ["planner", "critic"].map(|bot| {
        let mut call = plain(&format!("You are a {bot}."), &[user("Hi")]);
        call["bot"] = json!(bot);
        load(&[call])
    });
    assert_eq!(RunComparison::between(&old, &new).changes.len(), 2);
}

#[test]
fn a_rare_passage_counts_where_both_runs_were_asked_the_same() {
    let turn = |question: &str| {
        let rare = if question.contains("dog") {
            "\nOffer this traveller a leash."
        } else {
            ""
        };
        plain(
            &format!("You run a bus station. Be brief.{rare}\nNever waive a fare."),
            &[user(question)],
        )
    };
    let old = QUESTIONS.map(turn);
    assert!(report(&old, &replaced(&old, "leash", "muzzle")).contains("[-leash-]{+muzzle+}"));
    assert!(
        report(
            &old,
            &replaced(&old, "\\nOffer this traveller a leash.", "")
        )
        .starts_with("1 change")
    );
    assert!(report(&old, &[QUESTIONS[0], QUESTIONS[2]].map(turn)).starts_with("no change"));
}
