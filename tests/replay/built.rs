//! Texts that code builds: their rows, reasons and left-out branches, the libraries and documents
//! that wrote the rest, and the list of a repository's prompts.

use promptscope::internals::model::Status;
use promptscope::internals::replay::{Replayer, Today};

use super::own_files::git;
use super::*;

const PYTHON: &str = r#"from textwrap import dedent
OPENING = dedent("""\
    You answer for a made-up lending library.
    """)
HABITS = ["Whisper at all times.", "Never fold the corner of a page."]

def greeting(reader):
    text = OPENING + f"The reader is {reader.name}. "
    text += f"Their card is {reader.colour}.\n"
    if reader.age < 12:
        text += "Recommend only books with pictures.\n"
    elif reader.is_staff:
        text += "Staff may borrow from the archive.\n"
    else:
        text += "Recommend one novel and one history.\n"
    if reader.fines:
        text += "Remind them of " + reader.fines + " in fines.\n"
    return text

def habits():
    return "Habits:\n" + "\n".join(f"{n}. {h}" for n, h in enumerate(HABITS, 1))
"#;
const GREETING: &str = "You answer for a made-up lending library.\nThe reader is Ida Moss. Their card is green.\nRecommend one novel and one history.\n";
const HABITS: &str = "Habits:\n1. Whisper at all times.\n2. Never fold the corner of a page.";

const TYPESCRIPT: &str = r#"const Help = () => <p>Put them in src/*.md, or use a ` sign</p>;
export function briefing(ship: Ship) {
  const lines = [`You keep the log of the ${ship.name}.`, ship.isOld && "Mind the leaks."].filter(Boolean);
  if (ship.flag === "NL") lines.push("Write the log in Dutch.");
  lines.push(`In fog, ${ship.hasRadar ? "hold the course" : "drop the anchor"} at once.`);
  return lines.join("\n");
}
"#;
const BRIEFING: &str =
    "You keep the log of the Petrel.\nWrite the log in Dutch.\nIn fog, drop the anchor at once.";

fn turn_of(name: &str, code: &str, sent: &str) -> (Sandbox, Arc<Turn>) {
    let sandbox = Sandbox::new();
    sandbox.write(name, code);
    let turn = matched(&request(sent), None, &[sandbox.root().to_owned()]);
    (sandbox, turn)
}

/// The line and the reason of each matched row, with a minus before one that was left out.
fn rows(name: &str, code: &str, sent: &str) -> Vec<String> {
    let (_sandbox, turn) = turn_of(name, code, sent);
    let leaves = turn.leaves();
    let rows = leaves.filter_map(|leaf| {
        let sign = if leaf.status == Status::Dropped {
            "-"
        } else {
            ""
        };
        let reason = leaf.reason.as_ref().map_or("", |reason| &reason.value);
        let row = format!("{sign}{} {reason}", leaf.source.value.line()?);
        Some(row.trim_end().to_owned())
    });
    rows.collect()
}

#[test]
fn a_function_is_one_row_with_its_reasons_and_what_it_left_out() {
    assert_eq!(
        rows("a.py", PYTHON, GREETING),
        [
            "3",
            "-11 not taken: if reader.age < 12",
            "-13 not taken: elif reader.is_staff",
            "15 else of if reader.age < 12, elif reader.is_staff",
            "-17 not taken: if reader.fines",
        ]
    );
    let (_sandbox, turn) = turn_of("a.py", PYTHON, GREETING);
    let first = &turn.find("system/a.greeting").unwrap().children[0];
    let values: Vec<_> = first
        .holes()
        .iter()
        .map(|it| it.value.to_string())
        .collect();
    assert_eq!(values, ["Ida Moss", "green"]);
    let name = GREETING.find("Ida").unwrap();
    assert_eq!(
        first.source_of(name..name + 3).to_string(),
        "value of reader.name"
    );
    assert_eq!(
        rows("a.py", PYTHON, HABITS),
        ["5 for n, h in enumerate(HABITS, 1)"; 2]
    );
}

#[test]
fn lists_and_ternaries_are_followed_in_a_file_with_elements() {
    assert_eq!(
        rows("a.tsx", TYPESCRIPT, BRIEFING),
        [
            "3",
            "-3 not taken: if ship.isOld",
            "4 if ship.flag === \"NL\"",
            "5",
            "-5 not taken: if ship.hasRadar",
            "5 else of if ship.hasRadar",
            "5",
        ]
    );
}

#[test]
fn jinja_gives_reasons_too() {
    let template = "You answer for a made-up lending library.\n{% if late %}\nAsk for the book back.\n{% else %}\nThank them warmly.\n{% endif %}";
    let sent = "You answer for a made-up lending library.\nThank them warmly.";
    assert_eq!(
        rows("a.j2", template, sent),
        ["1", "-3 not taken: if late", "5 else of if late"]
    );
}

#[test]
fn nothing_is_claimed_that_the_source_does_not_show() {
    let sent = "You answer for a made-up lending library, and for nothing else.";
    let function = |rest: &str| format!("def f(a, b):\n    text = '{sent}'\n{rest}");
    let later = "    if b:\n        text += ' Be quick about it.'\n    return text\n";
    for rest in [
        // It may have returned before it came to the condition.
        format!("    if a:\n        return text\n{later}"),
        "    if a:\n        text += ' This is broken.'\n        raise Error(text)\n    return text\n".into(),
        "    if a:\n        pass\n    else:\n        text = 'Never sent at all.'\n        return 0\n    return text\n".into(),
        "    if False:\n        text += ' Be quick about it.'\n    return text\n".into(),
        "    while False:\n        text += ' Be quick about it.'\n    return text\n".into(),
        "    if True:\n        pass\n    else:\n        text += ' Be quick about it.'\n    return text\n".into(),
        // The branch may have been taken, and its words cut off or replaced.
        later.replace("return text", "return text[:63]"),
        later.replace("return text", "return text.replace(a, '')"),
        "    parts = [text]\n    if b:\n        parts.append('Be quick about it.')\n    del parts[1:]\n    return ' '.join(parts)\n".into(),
        "    if a:\n        log('Another text entirely.')\n    return text\n".into(),
    ] {
        assert_eq!(rows("a.py", &function(&rest), sent), ["2"], "{rest}");
    }
    assert_eq!(
        rows("a.py", &function(later), sent),
        ["2", "-4 not taken: if b"]
    );
}

#[test]
fn a_reason_is_only_that_of_its_own_text() {
    let code = "def f(day, late):\n    try:\n        text = f'The library has been open since {since()}.\\n'\n    except KeyError:\n        text = 'Its age is unknown.\\n'\n    text += f'Today: {day}\\n'\n    if late:\n        text += 'It is about to close.'\n    return text\n";
    let sent = "The library has been open since 1902.\nToday: 2026-01-05\nIt is about to close.";
    assert_eq!(
        rows("a.py", code, sent),
        ["3", "-5 not taken: except KeyError", "8 if late"]
    );
}

#[test]
fn a_left_out_branch_names_only_the_conditions_that_may_have_failed() {
    let code = "def f(r):\n    text = 'You answer for a made-up lending library.\\n'\n    if r.loans:\n        text += 'Loans:\\n'\n        for b in r.loans:\n            text += f'They have borrowed {b}.\\n'\n            if b.late:\n                text += 'That one is overdue.\\n'\n    match r.card:\n        case 'gold':\n            text += 'Offer them a chair.'\n    return text\n";
    let opening = "You answer for a made-up lending library.\n";
    let sent = format!("{opening}Loans:\nThey have borrowed Emma.\nOffer them a chair.");
    assert_eq!(
        rows("a.py", code, &sent),
        [
            "2",
            "6 if r.loans; for b in r.loans",
            "-8 not taken: if b.late",
            "11 match r.card case 'gold'"
        ]
    );
    let all = "-8 not taken: if r.loans; for b in r.loans; if b.late".to_owned();
    assert!(rows("a.py", code, opening).contains(&all));
}

#[test]
fn rows_are_not_nested_under_a_name_that_says_nothing_of_them() {
    let sandbox = Sandbox::new();
    let hours = "# Hours\n\nThe reading room closes at nine on every day but Sunday.";
    sandbox.write("a.py", PYTHON);
    sandbox.write("hours.md", hours);
    let sent = format!("{GREETING}Today is Monday.\n{hours}\n\n{HABITS}");
    let turn = matched(&request(&sent), None, &[sandbox.root().to_owned()]);
    let rows = turn.find("system").unwrap().children.iter();
    let names = ["a.greeting", "text", "hours.md", "a.habits"];
    assert_eq!(
        rows.map(|row| row.id.to_string()).collect::<Vec<_>>(),
        names.map(|name| format!("system/{name}"))
    );
}

#[test]
fn white_space_tells_two_copies_apart() {
    let text = "Answer from the passages below, and from nothing else.";
    let code = format!("A = '{text}\\nAnswer:\\n'\nB = '{text}\\nAnswer: '\nC = '{text} Answer: '");
    assert_eq!(rows("a.py", &code, &format!("{text}\nAnswer: ")), ["2"]);
}

#[test]
fn a_field_of_an_example_has_a_source_but_a_quotation_has_none() {
    let sandbox = Sandbox::new();
    let why = "The book came back a week too late.";
    let task = "Decide whether the reader of a made-up library owes a fine.";
    sandbox.write("demos.json", json!([task, why]).to_string());
    let sources = |answer: String| {
        let mut line = request(task);
        let messages = line["messages"].as_array_mut().unwrap();
        messages.push(json!({"role": "assistant", "content": answer}));
        sources_of(&matched(&line, None, &[sandbox.root().to_owned()])).len()
    };
    assert_eq!(
        sources(format!("<why>\n{why}\n</why>\n<fine>\nyes\n</fine>")),
        2
    );
    assert_eq!(sources(format!("I was told this:\n{why}\nSo they do.")), 1);
}

#[test]
fn the_descriptions_of_a_schema_count_as_sent() {
    let sandbox = Sandbox::new();
    let description = "The title of the book, exactly as its cover prints it";
    sandbox.write("a.ts", format!("z.string().describe('{description}')"));
    let mut line = request("Be brief.");
    let schema = json!({"properties": {"title": {"description": description}}});
    line["response_format"] = json!({"type": "json_schema", "json_schema": {"schema": schema}});
    sandbox.write_lines("log.jsonl", &[line]);
    let listed = sandbox.json(&["templates", "--sources", ".", "--trace", "log.jsonl"]);
    assert_eq!(listed[0]["used"], 1);
}

#[test]
fn each_piece_can_be_reworded() {
    let cases = [
        (
            "a.py",
            PYTHON,
            GREETING,
            ["Their card is", "They hold a card that is"],
        ),
        ("a.py", PYTHON, GREETING, ["The reader is", "You serve"]),
        ("a.py", PYTHON, GREETING, ["lending", "travelling"]),
        ("a.py", PYTHON, GREETING, ["one novel", "a writer's novel"]),
        ("a.py", PYTHON, GREETING, ["with pictures", "that rhyme"]),
        ("a.py", PYTHON, HABITS, ["Habits:", "House rules:"]),
        ("a.py", PYTHON, HABITS, ["Whisper at", "Don't shout at"]),
        (
            "a.tsx",
            TYPESCRIPT,
            BRIEFING,
            ["drop the anchor", "sound the horn"],
        ),
        (
            "a.tsx",
            TYPESCRIPT,
            BRIEFING,
            ["hold the course", "slow down"],
        ),
        ("a.tsx", TYPESCRIPT, BRIEFING, ["In fog", "In mist"]),
    ];
    let replay = |name, code: &str, sent, [old, new]: [&str; 2]| {
        let (sandbox, turn) = turn_of(name, code, sent);
        sandbox.write(name, code.replacen(old, new, 1));
        let replayed = Replayer::new(&Today::default(), &Models::builtin()).turn(&turn);
        crate::body_of(&replayed)
    };
    for (name, code, sent, [old, new]) in cases {
        let expected = request(&sent.replacen(old, new, 1)).to_string();
        assert_eq!(replay(name, code, sent, [old, new]), Ok(expected));
    }
    for edit in [
        ["< 12", "< 90"],
        ["Their card", "{reader.name}'s card"],
        ["novel", "nov\"el"],
    ] {
        assert!(replay("a.py", PYTHON, GREETING, edit).is_err(), "{edit:?}");
    }
}

fn hit(sandbox: &Sandbox, phrase: &str) -> Value {
    sandbox.json(&["find", "log.jsonl", "--sources", ".", phrase])[0].clone()
}

#[test]
fn find_answers_with_a_branch_that_was_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", PYTHON);
    sandbox.write_lines("log.jsonl", &[request(GREETING)]);
    let found = sandbox
        .run(&["find", "log.jsonl", "--sources", ".", "the archive"])
        .stdout;
    for part in ["dropped", "a.py:13", "elif reader.is_staff"] {
        assert!(found.contains(part), "{found}");
    }
}

#[test]
fn libraries_and_documents_are_sources_and_the_rest_is_said_to_be_in_none() {
    let sandbox = Sandbox::new();
    let of_python = "Answer from the passages below, and from nothing else.";
    let of_node = "Think about which tool fits best before you call any of them.";
    let document = "The reading room closes at nine on every day but Sunday.";
    let stored = "Members who joined before the flood of the cellar may keep their books for twice as long as others.";
    sandbox.write("a.py", PYTHON);
    sandbox.write("docs/hours.md", document);
    sandbox.write("env/pyvenv.cfg", "");
    let packages = "env/lib/python3.12/site-packages";
    sandbox.write(
        &format!("{packages}/ask_kit-1.2.dist-info/RECORD"),
        "kit/qa.py,,\n",
    );
    sandbox.write(
        &format!("{packages}/kit/qa.py"),
        format!("\nQA = '{of_python}'"),
    );
    let manifest = json!({"name": "@made/up", "version": "3.0.1"}).to_string();
    sandbox.write("node_modules/@made/up/package.json", manifest);
    for build in ["index.js", "index.mjs"] {
        sandbox.write(
            &format!("node_modules/@made/up/{build}"),
            format!("let a = '{of_node}';"),
        );
    }
    let sent = format!("{GREETING}\n{of_python}\n\n{of_node}\n\n{document}\n\n{stored}");
    sandbox.write_lines("log.jsonl", &[request(&sent)]);
    assert_eq!(
        hit(&sandbox, "passages")["source"],
        "ask-kit@1.2/kit/qa.py:2"
    );
    assert_eq!(
        hit(&sandbox, "which tool")["source"],
        "@made/up@3.0.1/index.js:1"
    );
    assert_eq!(hit(&sandbox, "reading room")["source"], "docs/hours.md:1");
    let reason = hit(&sandbox, "the flood")["reason"].to_string();
    assert!(reason.contains("a database or a service"), "{reason}");
}

#[test]
fn a_file_is_matched_where_it_was_moved_to() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", PYTHON);
    git(&sandbox, &["init", "-q"]);
    git(&sandbox, &["add", "a.py"]);
    git(&sandbox, &["commit", "-qm", "Open the library"]);
    sandbox.write_lines("log.jsonl", &[request(GREETING)]);
    git(&sandbox, &["mv", "a.py", "b.py"]);
    assert_eq!(hit(&sandbox, "one novel")["source"], "b.py:15");
}

#[test]
fn a_repository_lists_its_prompts_and_how_often_each_was_sent() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", PYTHON);
    sandbox.write("closing.j2", "Tell {{ reader }} that the library is about to close, and that all books must go back now.");
    sandbox.write(
        "README.md",
        "This is a made-up application, which has no purpose other than to be read by a test.",
    );
    sandbox.write_lines("log.jsonl", &[request(GREETING), request(GREETING)]);
    let listed = |flags: &[&str]| {
        let rows = sandbox.json(&[&["templates", "--sources", "."], flags].concat());
        let row = |it: &Value| json!([it["source"], it["name"], it["variables"], it["used"]]);
        Value::from_iter(rows.as_array().unwrap().iter().map(row))
    };
    let expected = |[sent, unsent]: [Value; 2]| {
        json!([
            [
                "a.py:3",
                "a.greeting",
                ["reader.name", "reader.colour", "reader.fines"],
                sent
            ],
            ["closing.j2:1", "closing.j2", ["reader"], unsent],
        ])
    };
    assert_eq!(listed(&[]), expected([Value::Null, Value::Null]));
    assert_eq!(
        listed(&["--trace", "log.jsonl"]),
        expected([2.into(), 0.into()])
    );
}
