use std::collections::BTreeSet;

use crate::export::{export, with_note};
use crate::logs::*;
use crate::support::{Sandbox, seeded};
use promptscope::internals::export::{Export, Format};
use promptscope::internals::filter::Remarks;
use promptscope::internals::notes::{Anchor, Note, Notes};
use proptest::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

fn captures(pattern: &str, page: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    pattern
        .captures_iter(page)
        .map(|found| found[1].to_owned())
        .collect()
}

/// Every link leads to one place in the page.
fn assert_links_hold(page: &str) {
    let ids = captures(r#" id="([^"]*)""#, page);
    let targets: BTreeSet<_> = ids.iter().map(|id| format!("#{id}")).collect();
    assert_eq!(targets.len(), ids.len(), "an id is used twice");
    for link in captures(r#" href="([^"]*)""#, page) {
        assert!(targets.contains(&link), "{link} leads nowhere");
    }
}

fn assert_in_order(page: &str, texts: &[&str]) {
    let mut rest = page.split_once("<main>").unwrap().1;
    for text in texts {
        rest = rest
            .split_once(text)
            .unwrap_or_else(|| panic!("no {text} in {rest}"))
            .1;
    }
}

#[test]
fn the_page_opens_on_notes_and_findings_with_their_evidence() {
    let mut log = conversation(&["Be [role].\n\nAsk first.", "Be [role]."]);
    log[0]["sections"] = json!([{"id": "approve", "text": "Ask first.", "source": "approve.md"}]);
    let page = export(
        &with_note(&log, Some("approve"), "Ada\nLast seen here."),
        &["html"],
    );
    assert_in_order(
        &page,
        &[
            "Flagged",
            "by Ada, 2026-12-01 09:30 UTC",
            "Ada\nLast seen here.",
            "approve.md",
            "Ask first.",
            "Findings",
            "unresolved-variable",
            "<mark>[role]</mark>",
            "Turn 1",
            "Last seen here.",
            "Question 0",
            "What the model saw",
            "Turn 2",
            "approve removed",
            "Question 1",
            "What the model saw",
        ],
    );
    assert_links_hold(&page);
    assert!(page.contains("content=\"default-src 'none'; style-src 'sha256-"));
}

#[test]
fn the_links_of_every_sample_hold_in_a_whole_report_and_in_a_part() {
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/sample-traces");
    for entry in std::fs::read_dir(samples).unwrap() {
        let path = entry.unwrap().path();
        if path
            .extension()
            .is_some_and(|extension| extension == "jsonl")
        {
            let sandbox = Sandbox::new();
            sandbox.write("t.jsonl", std::fs::read(path).unwrap());
            assert_links_hold(&export(&sandbox, &["html"]));
            assert_links_hold(&export(&sandbox, &["html", "--where", "-turn:2"]));
        }
    }
}

#[test]
fn a_part_holds_its_own_turns_and_says_what_it_skips() {
    let mut log = conversation(&["Hi."; 5]);
    log.push(plain("Other.", &[user("A stranger's question")]));
    let sandbox = with_note(&log, None, "On the first.");
    let page = export(&sandbox, &["html", "--turn", "2-5", "--where", "-turn:3-4"]);
    assert_eq!(captures(r#"id="turn-(\d+)""#, &page), ["2", "5"]);
    assert_in_order(
        &page,
        &[
            "2 of 6 turns",
            "Earlier turns are not",
            "The turns since",
            "Question 3",
        ],
    );
    assert!(!page.contains("stranger") && !page.contains("On the first."));
    assert_links_hold(&page);
}

#[test]
fn the_size_follows_the_distinct_text() {
    let page = |turns: usize| {
        let systems: Vec<_> = (0..turns)
            .map(|turn| {
                format!(
                    "It is minute {turn}.\n{}The last rule.",
                    "Keep to the rules.\n".repeat(500)
                )
            })
            .collect();
        export(&saved(&conversation(&systems)), &["html"])
    };
    let sizes = [20, 40, 60].map(|turns| page(turns).len());
    assert!(
        sizes[2] - sizes[1] < (sizes[1] - sizes[0]) * 21 / 20,
        "{sizes:?}"
    );
    let page = page(20);
    assert_eq!(page.matches("The last rule.").count(), 1);
    assert_links_hold(&page);
}

/// A page with `text` in every place that is the user's.
fn page_with(text: &str) -> String {
    let text = format!("a{text}z");
    let arguments = json!({&text: text, "old_string": "x", "new_string": text}).to_string();
    let call =
        json!({"id": "c1", "type": "function", "function": {"name": text, "arguments": arguments}});
    let asks = json!({"role": "assistant", "tool_calls": [call]});
    let messages = [user(&text), asks, result(&text)];
    let mut turn: Value = answered(
        json!({"content": text}),
        offering(&[&text], plain(&text, &messages)),
    );
    turn["sections"] = json!([{"id": text, "text": text, "source": text, "reason": text}]);
    for field in ["thread", "bot", "error", "model"] {
        turn[field] = json!(text);
    }
    let trace = load(&[turn]);
    let mut note = Note::new(
        Anchor::new(&trace, &trace.turns[0], Some(&text)),
        &text,
        true,
    );
    note.sign(&text);
    let notes = Notes {
        marks: Vec::new(),
        notes: vec![note],
        problems: Vec::new(),
    };
    let remarks = Remarks {
        notes: &notes.resolve(&trace),
        ..Remarks::default()
    };
    let mut page = Vec::new();
    Export::of_turns(
        &trace,
        &Vec::from_iter(trace.turns.iter().map(|turn| turn.id)),
    )
    .with(remarks, &[])
    .write(Format::Html, &mut page)
    .unwrap();
    String::from_utf8(page).unwrap()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn prompt_text_stays_text(
        pieces in prop::collection::vec(prop::sample::select(&[
            "<script>", "</pre>", "</style>", "</title>", "<!--", "-->", "<img src=x onerror=y>", "\"", "'",
            "&lt;", "&", "<", ">", " onclick=", "javascript:", "\u{1b}[31m", "\u{202e}", "\0", "\r", "\n", "é",
        ][..]), 1..8),
    ) {
        let text = pieces.concat();
        let page = page_with(&text);
        let body = page.split_once("</style>").unwrap().1;
        let own_tag = Regex::new(concat!(
            r"^/?(html|head|body|main|header|footer|nav|section|article|aside|figure|figcaption|details|summary",
            r#"|h[1-4]|div|span|pre|p|a|b|i|small|ins|del|mark)( (class|id|href|dir)="[#a-z0-9 -]*"| open)*$"#,
        )).unwrap();
        let tags = captures("<([^>]*)>", body);
        prop_assert_eq!(tags.len(), body.matches('<').count());
        for tag in tags {
            prop_assert!(own_tag.is_match(&tag), "<{}>", tag);
        }
        let has_hidden = page.contains(['\u{1b}', '\u{202e}', '\0', '\r']);
        prop_assert!(!has_hidden);
        if text.chars().all(|c| !c.is_control() && c != '\u{202e}') {
            let read = body.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&");
            let whole = format!(">a{text}z\n</pre>");
            prop_assert!(read.contains(&whole));
        }
    }
}

#[test]
fn a_credential_is_redacted_before_its_text_is_cut() {
    let key = format!("sk-SECRET{}", "made0up1".repeat(5));
    let log: Vec<_> = (0..700).step_by(7).map(|length| {
        let command = json!({"command": format!("{} {key}", "x".repeat(length))}).to_string();
        let call = |id| json!({"id": id, "type": "function", "function": {"name": "run", "arguments": command}});
        let asks = json!({"role": "assistant", "tool_calls": [call("c1"), call("c2")]});
        let question = user(&format!("Run {length}."));
        let first = answered(asks.clone(), plain("Hi.", std::slice::from_ref(&question)));
        [first, plain("Hi.", &[question, asks, result("Done.")])]
    }).collect();
    assert!(!export(&saved(&log.concat()), &["html"]).contains("SECRET"));
}

#[test]
fn a_finding_does_not_quote_a_conversation_that_is_left_out() {
    let log = ["Ada", "Bo"].map(|name| {
        let mut turn = plain(
            &format!("Greet {name}, plan: [object Object]"),
            &[user("Hi")],
        );
        turn["thread"] = json!(name);
        turn
    });
    for format in ["html", "markdown"] {
        let report = export(&saved(&log), &[format, "--thread", "Bo"]);
        assert!(
            report.contains("broken-value") && !report.contains("Ada"),
            "{report}"
        );
    }
}

#[test]
fn a_pattern_runs_through_sections() {
    let system =
        "# Rules\nBe kind.\n\n# Customer\nAda Quill\n\n## Address\n4 Elm Row\n\n# Tone\nBe brief.";
    let log = saved(&[plain(system, &[user("Hi")])]);
    for format in ["html", "markdown", "trace"] {
        let report = export(&log, &[format, "--redact", "(?s)# Customer.*# Tone"]);
        assert!(
            !report.contains("Quill") && !report.contains("Elm Row"),
            "{report}"
        );
        assert!(report.contains("Be kind.") && report.contains("Be brief."));
    }
}
