//! Histories that repeat, move or lose what was said.

use serde_json::{Value, json};

use crate::logs::*;

fn asked(number: usize) -> Value {
    user(&format!("Please book seat {number} on the morning boat."))
}

fn reply(number: usize) -> Value {
    json!({"role": "assistant", "content": format!("Seat {number} is now booked on the morning boat to Ulsay.")})
}

/// A conversation in which call `n` sends the nth history and gets the nth reply.
fn sending(histories: &[&[Value]]) -> Vec<Value> {
    let turn = |(history, number): (&&[Value], usize)| {
        let mut turn = answered(reply(number), plain("Be kind.", history));
        turn["thread"] = "t".into();
        turn["promptscope"] = 1.into();
        turn
    };
    histories.iter().zip(1..).map(turn).collect()
}

#[test]
fn a_message_twice_in_a_row() {
    fires("repeated-message", &sending(&[&[asked(1), asked(1)]]));
    is_clean(&sending(&[&[user("hello?"), user("hello?")]]));
}

#[test]
fn a_doubled_history_but_not_a_user_who_repeats_a_question() {
    let doubled = [asked(1), reply(1), asked(1), reply(1), asked(2)];
    let (finding, _) = fires("repeated-message", &sending(&[&[asked(1)], &doubled]));
    assert_eq!(numbers(&finding.turns), [2]);
    assert!(finding.is_error());
    let again = [asked(1), reply(1), asked(1), reply(2), asked(2)];
    is_clean(&sending(&[&again[..1], &again[..3], &again]));
    let mut alike = sending(&[&doubled[..1], &doubled[..3], &doubled]);
    alike[1] = answered(reply(1), alike[1].clone());
    is_clean(&alike);
}

#[test]
fn a_reversed_history_but_not_context_that_moves() {
    let reversed = sending(&[
        &[asked(1)],
        &[reply(1), asked(1), asked(2)],
        &[reply(2), asked(2), reply(1), asked(1), asked(3)],
    ]);
    assert_eq!(
        numbers(&fires("reordered-history", &reversed).0.turns),
        [2, 3]
    );

    let context = || user("The timetable is 07:10 and 11:40.");
    is_clean(&sending(&[
        &[context(), asked(1)],
        &[asked(1), reply(1), context(), asked(2)],
        &[asked(1), reply(1), asked(2), reply(2), context(), asked(3)],
    ]));
}

#[test]
fn instructions_are_lost_until_they_come_back() {
    let mut log = conversation(&["Never promise a refund."; 4]);
    for turn in &mut log[1..3] {
        turn["request"]["messages"]
            .as_array_mut()
            .unwrap()
            .remove(0);
    }
    assert_eq!(numbers(&fires("lost-instructions", &log).0.turns), [2, 3]);
    log[1]["request"]["model"] = "gpt-4o-mini".into();
    is_clean(&log[..2]);
}

#[test]
fn trimming_is_a_note_that_quotes_what_was_lost() {
    let log = |first: Value| {
        sending(&[
            std::slice::from_ref(&first),
            &[first.clone(), reply(1), asked(2)],
            &[asked(2), reply(2), asked(3)],
        ])
    };
    let (finding, _) = fires("lost-message", &log(user("My son is allergic to peanuts.")));
    assert!(!finding.is_error() && finding.message.contains("allergic to peanuts"));
    assert_eq!(numbers(&finding.turns), [3]);
    is_clean(&log(user("Hello!")));
}

#[test]
fn a_guard_that_is_given_only_the_last_message_loses_none() {
    let chat = [user("My son is allergic to peanuts."), reply(1), asked(2)];
    let mut log = [
        plain("You run a bakery.", &chat[..1]),
        plain("You run a bakery.", &chat),
        plain("Say whether this is safe.", &chat[2..]),
    ];
    log.iter_mut()
        .for_each(|call| call["session_id"] = json!("s"));
    is_clean(&log);
}

#[test]
fn a_handoff_without_ids_loses_a_message_unless_it_is_passed_on() {
    let account = "My account is ACC-4410.";
    let charged = || user("I was charged twice.");
    let log = |system: &str| {
        let triage = plain("Route them.", &[user(account), reply(1), charged()]);
        [
            answered(call("to_billing"), offering(&["to_billing"], triage)),
            offering(&["refund"], plain(system, &[charged()])),
        ]
    };
    let (finding, _) = fires("lost-message", &log("You do billing."));
    assert!(finding.message.contains("ACC-4410") && finding.message.contains("to_billing"));
    is_clean(&log(&format!("You do billing. They said: {account}")));
}

/// One call for each result, with all the results before it.
fn polling(results: &[&str]) -> Vec<Value> {
    let mut messages = vec![user("When is the boat?")];
    let mut log = Vec::new();
    for (number, text) in results.iter().enumerate() {
        let (mut calling, mut answer) = (call("times"), result(text));
        calling["tool_calls"][0]["id"] = format!("c{number}").into();
        answer["tool_call_id"] = format!("c{number}").into();
        messages.extend([calling, answer]);
        log.push(plain("Be kind.", &messages));
    }
    log
}

#[test]
fn a_loop_but_not_a_poll_that_ends() {
    let (finding, _) = fires("tool-loop", &polling(&[""; 6]));
    assert!(finding.is_error() && finding.message.starts_with("times is called 6 times"));
    assert_eq!(numbers(&finding.turns), [4, 5, 6]);
    is_clean(&polling(&["", "", ""]));
    is_clean(&polling(&["no", "no", "no", "no", "no", "07:10"]));
    assert!(!fires("tool-loop", &polling(&["pending"; 5])).0.is_error());
}

#[test]
fn a_loop_on_an_error_whatever_its_words_and_ids() {
    for error in [
        "Error processing the route",
        "Failed while running the query",
    ] {
        assert!(fires("tool-loop", &polling(&[error; 5])).0.is_error());
    }
    let under_way = r#"{"error": null, "status": "processing"}"#;
    assert!(!fires("tool-loop", &polling(&[under_way; 5])).0.is_error());

    let numbered = |text: &str| {
        let results = ["1", "2", "3", "4", "5"].map(|number| text.replace('#', number));
        polling(&results.each_ref().map(String::as_str))
    };
    let log = numbered(r#"{"error": "no such route", "request_id": "req_a#"}"#);
    assert!(fires("tool-loop", &log).0.is_error());
    is_clean(&numbered(r#"{"error": "seat # is taken"}"#));
    is_clean(&numbered(r#"{"booked": true, "request_id": "req_a#"}"#));
}
