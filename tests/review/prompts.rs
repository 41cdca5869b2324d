//! Templates that are worked out from a log, the marks that follow from them, and `odd-value`.

use promptscope::internals::analysis::{Prompts, SlotKind};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::logs::{answered, call, conversation, load, marks_of, offering, plain, user};
use crate::support::{Sandbox, seeded};

const NAMES: [&str; 7] = [
    "Ada Obi",
    "Bo Chen",
    "Dr. Cy Roy",
    "Di Obi",
    "Ed Fox",
    "Flo de Wit",
    "Gil Ng",
];

/// A made-up library's help desk, with one call a conversation. `days` is the loan period of each.
pub fn library(count: usize, day: usize, days: impl Fn(usize) -> &'static str) -> Vec<Value> {
    let turn = |index: usize| {
        let name = NAMES[(index + day) % NAMES.len()];
        let mut system = format!(
            "You work at the desk of a library. Today is 2026-03-{day:02}.\nThe time is 09:{:02}.\n\n# Reader\nThe reader is {name}, card C-{day}{index:05}.\n",
            index % 60
        );
        if index % 3 == 1 {
            system += &format!("Remind {name} of the overdue book.\n");
        }
        let days = days(index);
        system += &format!(
            "\n# Loans\nLend books for {days} days at most.\nThe desk closes at 17:00.\nNever waive a fine."
        );
        let tool = if days.is_empty() { "waive" } else { "lend" };
        let turn = offering(
            &["lend", "waive"],
            plain(&system, &[user(&format!("Book {index}, please."))]),
        );
        let mut turn = answered(call(tool), turn);
        turn["request"]["metadata"] = json!({"conversation_id": format!("visit-{index}")});
        turn["request"]["user"] = json!(name);
        turn["thread"] = json!(format!("visit-{index}"));
        turn
    };
    (0..count).map(turn).collect()
}

fn with_one_blank(index: usize) -> &'static str {
    match index {
        37 => "",
        _ => ["14", "14", "28", "14"][index % 4],
    }
}

pub fn separate(systems: &[String]) -> Vec<Value> {
    let turn =
        |(index, system): (usize, &String)| plain(system, &[user(&format!("Question {index}"))]);
    systems.iter().enumerate().map(turn).collect()
}

fn templates(systems: &[String]) -> Vec<String> {
    let prompts = Prompts::of(&load(&separate(systems)));
    prompts
        .list()
        .iter()
        .map(|prompt| prompt.text.clone())
        .collect()
}

#[test]
fn a_template_has_its_slots_and_optional_passages_with_what_the_model_did() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("t.jsonl", &library(40, 1, with_one_blank));
    let prompts = sandbox.json(&["prompts", "t.jsonl"]);
    assert_eq!(prompts.as_array().unwrap().len(), 1);
    assert_eq!(
        prompts[0]["template"],
        "You work at the desk of a library. Today is 2026-03-01.\nThe time is {1}.\n\n# Reader\n\
         The reader is {2}, card {3}.\n\n[4: Remind {5} of the overdue book.]\n\n\
         # Loans\nLend books for {6} days at most.\nThe desk closes at 17:00.\nNever waive a fine."
    );
    let values = prompts[0]["slots"][5]["values"].as_array().unwrap();
    let counted: Vec<_> = values
        .iter()
        .map(|it| json!([it["value"], it["conversations"], it["odd"]]))
        .collect();
    assert_eq!(
        json!(counted),
        json!([["14", 29, false], ["28", 10, false], ["", 1, true]])
    );
    let table = sandbox.run(&["prompts", "t.jsonl"]).stdout;
    assert!(
        table.contains("lend never, waive 100%  ! odd: visit-37"),
        "{table}"
    );
}

#[test]
fn documents_are_one_passage_and_other_prompts_stay_apart() {
    let documents = [
        "Owls hunt at night.\nThey swallow mice whole.",
        "Basalt is volcanic.",
        "Tea grows on hills. Pickers start early.",
    ];
    let mut systems: Vec<_> = documents
        .iter()
        .map(|text| format!("Answer from these notes:\n{text}\nBe brief."))
        .collect();
    systems.push("Give this chat a title of five words.".to_owned());
    assert_eq!(
        templates(&systems),
        [
            "Answer from these notes:\n{1}\nBe brief.",
            "Give this chat a title of five words."
        ]
    );
}

#[test]
fn agents_with_one_preamble_and_other_tools_stay_apart() {
    let agent = |tool: &str| {
        let system = format!("You are one of several agents who share this work.\nYou {tool}.");
        offering(&[tool], plain(&system, &[user(tool)]))
    };
    assert_eq!(
        Prompts::of(&load(&[agent("route"), agent("bill")]))
            .list()
            .len(),
        2
    );
}

#[test]
fn slots_are_found_in_a_script_without_spaces() {
    let systems = [("王芳", 100), ("李明", 80)]
        .map(|(name, limit)| format!("你正在帮助顾客{name}。退款上限是{limit}元。"));
    assert_eq!(
        templates(&systems),
        ["你正在帮助顾客{1}。退款上限是{2}元。"]
    );
}

#[test]
fn a_credential_in_a_slot_is_redacted() {
    let systems = ["x9Kq2Lm7Zp4w", "b7Tr5Nc1Vy8e"]
        .map(|key| format!("Log in to the shop with password={key} when asked."));
    let sandbox = Sandbox::new();
    sandbox.write_lines("t.jsonl", &separate(&systems));
    let shown = sandbox.run(&["prompts", "t.jsonl"]).stdout
        + &sandbox.json(&["prompts", "t.jsonl"]).to_string();
    assert!(
        shown.contains("[redacted]") && !shown.contains("x9Kq"),
        "{shown}"
    );
}

fn odd_values(log: &[Value]) -> Vec<Value> {
    let sandbox = Sandbox::new();
    sandbox.write_lines("t.jsonl", log);
    let mut findings = sandbox
        .json(&["check", "t.jsonl"])
        .as_array()
        .unwrap()
        .clone();
    findings.retain(|finding| finding["check"] == "odd-value");
    findings
}

#[test]
fn a_rare_value_of_another_kind_is_a_finding() {
    let found = odd_values(&library(40, 1, with_one_blank));
    assert_eq!((found.len(), &found[0]["turn"]), (1, &json!(38)));
    let message = found[0]["message"].as_str().unwrap();
    assert!(
        message.contains("is blank in 1 of 40 conversations, and elsewhere 14 or 28"),
        "{message}"
    );
}

/// The severities of the findings in forty conversations, where `{}` is `odd` in the first `count`.
fn severities(line: &str, usual: [&str; 3], odd: &str, count: usize) -> Value {
    let system = |index: usize| {
        let value = if index < count { odd } else { usual[index % 3] };
        format!(
            "You work at a library.\n{}\nBe brief.",
            line.replace("{}", value)
        )
    };
    let found = odd_values(&separate(&(0..40).map(system).collect::<Vec<_>>()));
    found.iter().map(|it| it["severity"].clone()).collect()
}

const NUMBERS: [&str; 3] = ["7", "14", "28"];
const WORDS: [&str; 3] = ["Owls hunt", "Basalt", "Tea grows here"];

#[test]
fn none_among_names_is_an_error() {
    let system = |index: usize| match index {
        0 => "You work at a library.\nReader: None\nBe brief.".to_owned(),
        _ => format!(
            "You work at a library.\nReader: An{}a\nBe brief.",
            "n".repeat(index)
        ),
    };
    let found = odd_values(&separate(&(0..20).map(system).collect::<Vec<_>>()));
    assert_eq!(found[0]["severity"], "error");
}

#[test]
fn a_missing_value_is_an_error_and_a_real_one_at_most_a_note() {
    for (line, usual, odd, severity) in [
        ("Lend for {} days.", NUMBERS, "None", "error"),
        ("Lend for {} days.", NUMBERS, "unlimited", "note"),
        ("Lend for {} days.", NUMBERS, "1209600", "note"),
        ("Likes: {}", WORDS, "None", "note"),
        ("Likes: {}", WORDS, "undefined", "error"),
    ] {
        assert_eq!(
            severities(line, usual, odd, 2),
            json!([severity]),
            "{line} {odd}"
        );
    }
}

#[test]
fn a_number_that_a_sentence_needs_is_missed_however_often() {
    for count in [5, 20, 37] {
        assert_eq!(
            severities("Waive up to ${}.", NUMBERS, "", count),
            json!(["error"])
        );
        assert_eq!(severities("Discount: {}", NUMBERS, "", count), json!([]));
    }
    let additions = [" in Leith", " for children", " at night"];
    assert_eq!(
        severities("You are the only helper{}.", additions, "", 1),
        json!([])
    );
}

#[test]
fn a_retrieval_that_found_nothing() {
    let documents = "<documents>\n{}\n</documents>";
    for odd in ["", "None", "[]"] {
        assert_eq!(
            severities(documents, WORDS, odd, 2),
            json!(["error"]),
            "{odd}"
        );
    }
    assert_eq!(severities(documents, WORDS, "", 15), json!(["note"]));
    assert_eq!(
        severities("What you remember:\n{}", WORDS, "", 2),
        json!([])
    );
}

#[test]
fn a_rare_number_is_no_finding() {
    assert!(
        odd_values(&library(20, 1, |index| if index == 5 {
            "90"
        } else {
            "14"
        }))
        .is_empty()
    );
}

#[test]
fn the_timeline_marks_a_new_limit_but_no_clock_id_or_running_counter() {
    let system = |time: &str, steps: usize, limit: usize| {
        format!(
            "It is {time}.\nRequest req-a{steps}f3c.\nSteps left: {steps}.\nSpend up to {limit}."
        )
    };
    let systems = [
        system("Monday, 2 March 23:58", 9, 50),
        system("Monday, 2 March 23:59", 9, 50),
        system("Tuesday, 3 March 00:01", 8, 50),
        system("Tuesday, 3 March 00:02", 7, 50),
        system("Tuesday, 3 March 00:03", 6, 500),
    ];
    let marks = marks_of(&load(&conversation(&systems)));
    let marked: Vec<_> = marks.iter().map(|marks| marks.instructions).collect();
    assert_eq!(marked, [false, false, true, false, true]);
}

#[test]
fn the_timeline_passes_over_a_retrieved_passage_but_not_an_edit() {
    let system = |passage: &str, rule: &str| format!("Help.\n\nContext:\n{passage}\n\n{rule}");
    let systems = [
        system("Atlases are on the top floor.", "Be brief."),
        system("Fines go to charity.\nWe close at six.", "Be brief."),
        system("Fines go to charity.\nWe close at ten.", "Be brief."),
        system("Atlases are on the top floor.", "Explain everything."),
    ];
    let marks = marks_of(&load(&conversation(&systems)));
    let marked: Vec<_> = marks.iter().map(|marks| marks.instructions).collect();
    assert_eq!(marked, [false, false, true, true]);
}

proptest! {
    #![proptest_config(seeded(64))]

    /// Whatever a template has become, each of its turns still fits it and is counted.
    #[test]
    fn every_turn_has_one_value_in_each_slot_outside_optional_passages(
        systems in vec("Be kind to (Al|Bo Li|)\\.\n((one two|one six|two|é|部)(\\. |\n| |: |。)){0,6}", 1..12)
    ) {
        let prompts = Prompts::of(&load(&separate(&systems)));
        let list = prompts.list();
        prop_assert_eq!(list.iter().map(|prompt| prompt.turns.len()).sum::<usize>(), systems.len());
        for prompt in list {
            let optional = prompt.slots.iter().position(|slot| slot.kind == SlotKind::Optional);
            for slot in prompt.slots.iter().take(optional.map_or(usize::MAX, |at| at + 1)) {
                let mut turns: Vec<_> = slot.values.iter().flat_map(|value| value.turns.clone()).collect();
                turns.sort();
                prop_assert_eq!(&turns, &prompt.turns);
            }
        }
    }
}
