//! Which turn comes before which, and ids that last.

use crate::fixtures::ask;
use crate::load;
use promptscope::internals::analysis::{Ages, CacheBreak, Change, Delta};
use promptscope::internals::model::{Trace, TurnId};
use serde_json::{Value, json};

/// A request whose last message has the cache marker.
fn call(system: &str, texts: &[&str]) -> Value {
    let message = |(index, text): (usize, &&str)| {
        let marker = (index + 1 == texts.len()).then(|| json!({"type": "ephemeral"}));
        json!({"role": (["user", "assistant"][index % 2]), "content": [{"type": "text", "text": text, "cache_control": marker}]})
    };
    json!({"model": "claude-haiku-4-5", "system": system, "messages": texts.iter().enumerate().map(message).collect::<Vec<_>>()})
}

fn predecessors(trace: &Trace) -> Vec<Option<usize>> {
    trace
        .turns
        .iter()
        .map(|turn| turn.predecessor.map(TurnId::number))
        .collect()
}

#[test]
fn a_helper_between_two_calls_is_not_the_predecessor_and_a_moved_marker_is_no_change() {
    let preamble = "You work for the library.";
    let trace = load(&[
        call(preamble, &["Find a book."]),
        call(preamble, &["Title this chat."]),
        call(preamble, &["Find a book.", "Which?", "Emma."]),
    ]);
    assert_eq!(predecessors(&trace), [None, None, Some(1)]);
    assert!(
        Delta::of(&trace, &trace.turns[2])
            .unwrap()
            .changes
            .iter()
            .all(|it| it.change == Change::Added)
    );
    assert!(CacheBreak::between(&trace.turns[0], &trace.turns[2]).is_none());
}

#[test]
fn a_recorded_thread_wins_over_shared_history() {
    let records = [json!("a"), json!(7), json!("a")]
        .map(|thread| json!({"thread": thread, "request": ask("s", "q")}));
    assert_eq!(predecessors(&load(&records)), [None, None, Some(1)]);
}

#[test]
fn a_sliding_window_keeps_its_thread_and_its_ids() {
    let trace = load(&[
        call("s", &["1", "2", "3", "4", "5"]),
        call("s", &["3", "4", "5", "6", "7"]),
    ]);
    assert_eq!(predecessors(&trace), [None, Some(1)]);
    let id_of_five = |number: usize| {
        &trace.turns[number]
            .leaves()
            .find(|leaf| leaf.text.as_str() == "5")
            .unwrap()
            .id
    };
    assert_eq!(id_of_five(0), id_of_five(1));
}

#[test]
fn a_clock_changes_one_section() {
    let at = |time: &str| format!("# Role\nHelp.\n\n# Now\n{time}\n\n# Tone\nKind.");
    let trace = load(&[
        call(&at("09:30:01"), &["q"]),
        call(&at("09:30:02"), &["q", "a", "more"]),
    ]);
    assert_eq!(
        &*CacheBreak::between(&trace.turns[0], &trace.turns[1])
            .unwrap()
            .section
            .id,
        "system/Now"
    );
}

#[test]
fn an_opening_that_was_answered_starts_another_conversation_when_it_comes_again() {
    let answered = |request, text| json!({"request": request, "response": {"content": [{"type": "text", "text": text}]}});
    let trace = load(&[
        answered(call("s", &["Hi"]), "Hello, you."),
        answered(call("s", &["Hi"]), "Good day."),
        call("s", &["Hi", "Hello, you.", "More"]),
        call("s", &["Hi", "Good day.", "More"]),
        call("s", &["Hi", "Good day.", "More"]),
    ]);
    assert_eq!(
        predecessors(&trace),
        [None, None, Some(1), Some(2), Some(4)]
    );
}

fn chat(system: &str, messages: &[(&str, &str)], reply: &str) -> Value {
    let all = [("system", system)]
        .into_iter()
        .chain(messages.iter().copied());
    let messages: Vec<_> = all
        .map(|(role, text)| json!({"role": role, "content": text}))
        .collect();
    json!({
        "request": {"model": "gpt-4o", "messages": messages},
        "response": {"choices": [{"message": {"role": "assistant", "content": reply}}]},
    })
}

fn with(mut call: Value, field: &str, value: Value) -> Value {
    call["request"][field] = value;
    call
}

fn threads(trace: &Trace) -> Vec<String> {
    trace
        .turns
        .iter()
        .map(|turn| turn.thread.to_string())
        .collect()
}

const WELCOME: &str = "Hello, and welcome to the harbour office. How can I help?";

/// The three calls of a user who opens as everybody does.
fn visit(system: &str, name: &str) -> Vec<Value> {
    let question = format!("Where is the boat of {name}?");
    let answer = format!("The boat of {name} is at the north quay.");
    let history = [
        ("user", "Hi"),
        ("assistant", WELCOME),
        ("user", &*question),
        ("assistant", &*answer),
        ("user", "Thanks"),
    ];
    vec![
        chat(system, &history[..1], WELCOME),
        chat(system, &history[..3], &answer),
        chat(system, &history, "You are welcome."),
    ]
}

#[test]
fn an_id_in_the_requests_metadata_names_the_conversation_however_it_is_spelt() {
    let first = || chat("s", &[("user", "Hi")], WELCOME);
    let trace = load(&[
        with(
            first(),
            "metadata",
            json!({"conversation_id": "c-1", "session_id": "s-1"}),
        ),
        with(first(), "metadata", json!({"threadId": 7})),
        with(first(), "metadata", json!({"Session-ID": "c-1"})),
        with(first(), "metadata", json!({"session_id": ""})),
    ]);
    assert_eq!(threads(&trace), ["c-1", "7", "c-1", "#1"]);
    assert_eq!(predecessors(&trace), [None, None, Some(1), None]);
}

#[test]
fn a_helper_in_a_recorded_conversation_does_not_come_between_its_calls() {
    let [first, second, _] = &visit("s", "Ada")[..] else {
        panic!()
    };
    let helper = chat(
        "Give it a title.",
        &[("user", "A chat about boats")],
        "Boats",
    );
    let calls = [first.clone(), helper, second.clone()];
    let trace = load(&calls.map(|call| with(call, "metadata", json!({"thread_id": "t"}))));
    assert_eq!(predecessors(&trace), [None, Some(1), Some(1)]);
}

#[test]
fn where_two_conversations_cannot_be_told_apart_a_third_one_starts() {
    let [ada, bo] = ["Ada", "Bo"].map(|name| visit("s", name));
    let trace = load(&[&ada[0], &bo[0], &bo[1], &ada[1], &ada[2], &bo[2]].map(Value::clone));
    assert_eq!(
        predecessors(&trace),
        [None, None, None, None, Some(4), Some(3)]
    );
    let one_after_another = load(&[ada, bo].concat());
    assert_eq!(
        threads(&one_after_another),
        ["#1", "#1", "#1", "#2", "#2", "#2"]
    );
}

#[test]
fn a_failed_opening_is_followed_by_its_retry_and_not_by_another_users() {
    let failed = |system| {
        let mut call = chat(system, &[("user", "Hi")], "");
        call["response"] =
            json!({"status_code": 429, "body": {"error": {"message": "Slow down."}}});
        call
    };
    let trace = load(&[
        failed("For Ada."),
        failed("For Bo."),
        visit("For Ada.", "Ada").remove(0),
    ]);
    assert_eq!(predecessors(&trace), [None, None, Some(1)]);
}

const ASKED: [(&str, &str); 3] = [
    ("user", "Two seats."),
    ("user", "And a bicycle."),
    ("user", "What do I owe?"),
];
const SAID: [(&str, &str); 2] = [("assistant", "Booked."), ("assistant", "Added.")];

/// Three calls whose histories are these, and which get the replies in `SAID`.
fn booking(histories: [&[(&str, &str)]; 3]) -> Trace {
    let replies = [SAID[0].1, SAID[1].1, "Ten pounds."];
    let calls = histories
        .into_iter()
        .zip(replies)
        .map(|(history, reply)| chat("s", history, reply));
    let trace = load(&calls.collect::<Vec<_>>());
    assert_eq!(predecessors(&trace), [None, Some(1), Some(2)]);
    for turn in &trace.turns {
        let number = |id: &str| id.split('/').nth(1).unwrap().parse::<u32>().unwrap();
        assert!(
            turn.history()
                .iter()
                .map(|row| number(&row.id))
                .is_sorted_by(|a, b| a < b)
        );
    }
    trace
}

fn last_changes(trace: &Trace) -> Vec<(String, Change)> {
    let delta = Delta::of(trace, trace.turns.last().unwrap()).unwrap();
    delta
        .changes
        .iter()
        .map(|it| (it.leaf.text.to_string(), it.change))
        .collect()
}

#[test]
fn a_reversed_history_is_one_conversation_whose_messages_moved() {
    let ([one, two, three], [booked, added]) = (ASKED, SAID);
    let trace = booking([
        &[one],
        &[booked, one, two],
        &[added, two, booked, one, three],
    ]);
    let changes = last_changes(&trace);
    let kinds: Vec<_> = changes.iter().map(|(_, change)| *change).collect();
    assert_eq!(kinds, [Change::Added, Change::Moved, Change::Added]);
    assert_eq!(changes[1].0, two.1);
}

#[test]
fn a_doubled_history_is_one_conversation_that_only_grew() {
    let ([one, two, three], [booked, added]) = (ASKED, SAID);
    booking([
        &[one, one],
        &[one, booked, two, two],
        &[one, booked, two, added, three, three],
    ]);
    let trace = booking([
        &[one],
        &[one, booked, two],
        &[one, booked, one, booked, two, added, three],
    ]);
    let expected = [one, booked, added, three].map(|(_, text)| (text.to_owned(), Change::Added));
    assert_eq!(last_changes(&trace), expected);
    let turn = &trace.turns[2];
    assert_eq!(Ages::of(&trace, turn).since(&turn.history()[4]), 2);
}

#[test]
fn a_trimmed_history_is_one_conversation_that_lost_its_start() {
    let ([one, two, three], [booked, added]) = (ASKED, SAID);
    let trace = booking([&[one], &[one, booked, two], &[two, added, three]]);
    assert!(Delta::of(&trace, &trace.turns[2]).unwrap().drops_history());
}

proptest::proptest! {
    #![proptest_config(crate::support::seeded(64))]

    #[test]
    fn no_call_follows_another_users_however_they_interleave(
        order in proptest::strategy::Strategy::prop_shuffle(proptest::strategy::Just((0..18).map(|call| call % 6).collect::<Vec<usize>>())),
        by_user_field: bool,
    ) {
        let mut visits: Vec<_> = (0..6)
            .map(|user| {
                let name = format!("user{user}");
                let system = if by_user_field { "s".to_owned() } else { format!("You help {name}.") };
                let calls = visit(&system, &name).into_iter();
                calls.map(move |call| if by_user_field { with(call, "user", json!(name)) } else { call })
            })
            .collect();
        let calls: Vec<_> = order.iter().map(|user| visits[*user].next().unwrap()).collect();
        let own_last = |at: usize| order[..at].iter().rposition(|user| *user == order[at]).map(|at| at + 1);
        assert_eq!(predecessors(&load(&calls)), (0..order.len()).map(own_last).collect::<Vec<_>>());
    }
}

#[test]
fn a_session_that_the_request_names_is_its_conversation() {
    let messages = json!([{"role": "user", "content": "Hi"}]);
    let request = json!({"model": "gpt-4o", "session_id": "visit-7", "messages": messages});
    let trace = load(&[json!({"request": request})]);
    assert_eq!(trace.turns[0].thread.to_string(), "visit-7");
}

#[test]
fn a_greeting_joins_no_conversation_that_got_another_reply() {
    let follows = |opening: &str, resent: &str| {
        let first = json!({"request": call("s", &[opening]), "response": "Hi Bob.\n"});
        let second = call("s", &[opening, resent, "Refund me."]);
        predecessors(&load(&[first, second]))[1].is_some()
    };
    assert!(!follows("Hello", "Hi Ann."));
    for altered in ["Hi Bob.", "Hi&nbsp;Bob!\r\n", "Hi Bo..."] {
        assert!(follows("Hello", altered), "{altered}");
    }
    assert!(follows("Hello, this is about order 4711", "Hi Ann."));
}

#[test]
fn a_call_follows_the_message_that_anthropic_s_thread_names() {
    let line = |id: &str, text: &str, thread: Value| {
        let request = json!({"model": "claude-sonnet-4", "max_tokens": 9, "thread": thread, "messages": [{"role": "user", "content": text}]});
        let response = json!({"id": id, "type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hello."}]});
        json!({"request": request, "response": response})
    };
    let trace = load(&[
        line("m1", "Hi", json!({})),
        line("m2", "Hi", json!({})),
        line("m3", "More", json!({"previous_message_id": "m1"})),
    ]);
    assert_eq!(trace.turns[2].predecessor, Some(trace.turns[0].id));
}
