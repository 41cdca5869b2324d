use crate::logs::*;
use crate::support::Sandbox;
use promptscope::internals::config::Folders;
use promptscope::internals::import::load_lines;
use promptscope::internals::model::Trace;
use promptscope::internals::notes::{Anchor, Anchors, Bookmark, Note, Notebook, Notes};
use promptscope::tokens::Models;
use serde_json::{Value, json};

fn note(trace: &Trace, turn: usize, section: Option<&str>, text: &str) -> Note {
    Note::new(
        Anchor::new(trace, &trace.turns[turn - 1], section),
        text,
        false,
    )
}

fn places(notes: &[Note], trace: &Trace) -> Vec<String> {
    Notes {
        marks: Vec::new(),
        notes: notes.to_vec(),
        problems: Vec::new(),
    }
    .resolve(trace)
    .iter()
    .map(|placed| placed.place())
    .collect()
}

fn texts(notebook: &Notebook) -> Vec<String> {
    let mut texts: Vec<_> = notebook
        .read()
        .unwrap()
        .notes
        .into_iter()
        .map(|note| note.text)
        .collect();
    texts.sort();
    texts
}

fn empty_notebook() -> (Sandbox, Notebook, Trace) {
    let sandbox = Sandbox::new();
    let notebook = Notebook::beside(&sandbox.path("t.jsonl"));
    (sandbox, notebook, load(&conversation(&["Hi."; 3])))
}

#[test]
fn notes_follow_their_turns_when_the_trace_grows_or_is_sorted() {
    let log = conversation(&["Hi."; 3]);
    let trace = load(&log);
    let notes = [
        note(&trace, 1, None, "a"),
        note(&trace, 2, Some("messages/3/user"), "b"),
    ];
    let other = plain("Other.", &[user("Hello")]);
    assert_eq!(
        places(
            &notes,
            &load(&[other.clone(), log[1].clone(), log[0].clone()])
        ),
        ["turn 2, messages/3/user", "turn 3"]
    );
    let orphan = "a turn that is not in the trace (it was turn 2, messages/3/user)";
    assert_eq!(
        places(&notes, &load(&[log[0].clone(), other])),
        ["turn 1", orphan]
    );
}

#[test]
fn a_note_follows_a_message_whose_number_changes() {
    let mut log = [
        plain("Hi.", &[user("One"), call("a"), result("Two")]),
        plain("Hi.", &[call("b"), user("Three")]),
    ];
    log.iter_mut().for_each(|turn| turn["thread"] = json!("t"));
    let trace = load(&log);
    let id = trace.turns[1].leaves().last().unwrap().id.clone();
    assert_ne!(&*id, "messages/2/user");
    assert_eq!(
        places(&[note(&trace, 2, Some(&id), "")], &load(&log[1..])),
        ["turn 1, messages/2/user"]
    );
}

#[test]
fn retries_of_one_request_are_told_apart() {
    let retry = |reply: &str| answered(json!({"content": reply}), plain("Hi.", &[user("Go")]));
    let trace = load(&[retry("No"), retry("Yes"), retry("Yes")]);
    let notes = [note(&trace, 1, None, ""), note(&trace, 3, None, "")];
    assert_eq!(
        places(
            &notes,
            &load(&[retry("Yes"), retry("Yes"), retry("Maybe"), retry("No")])
        ),
        ["turn 2", "turn 4"]
    );
    assert!(places(&notes[..1], &load(&[retry("Yes")]))[0].contains("not in the trace"));
}

#[test]
fn a_note_stays_on_its_record_however_that_is_read() {
    let mut log = conversation(&["Hi."; 3]);
    let said = |role: &str, text: &str| json!({"role": role, "content": text});
    let saved = ["A", "B"].map(|text| [said("user", text), said("assistant", text)]);
    log.push(json!({"conversation": saved.concat()}));
    let load = |log: &[Value]| {
        let text: String = log.iter().map(|line| format!("{line}\n")).collect();
        load_lines("log", &text, &Models::builtin()).unwrap()
    };
    let trace = load(&log);
    let by_another_reader = |turn: usize| {
        let mut stored = json!(note(&trace, turn, None, ""));
        stored["on"]["input"] = json!("another input");
        stored["on"]["reply"] = json!("another reply");
        serde_json::from_value(stored).unwrap()
    };
    let notes = [1, 4].map(by_another_reader);
    log.rotate_right(1);
    assert_eq!(places(&notes, &load(&log)), ["turn 1", "turn 3"]);
    assert!(places(&notes[..1], &load(&log[2..]))[0].contains("not in the trace"));
}

#[test]
fn a_note_stays_on_its_call_when_the_log_is_saved_in_another_form() {
    let mut log = conversation(&["Hi."; 3]);
    let notes = [note(&load(&log), 2, None, "")];
    log.iter_mut().for_each(|line| line["host"] = json!("b"));
    assert_eq!(places(&notes, &load(&log)), ["turn 2"]);
}

#[test]
fn a_file_of_the_first_format_still_resolves() {
    let (sandbox, notebook, trace) = empty_notebook();
    let mut written = note(&trace, 2, Some("system/text"), "Why?");
    written.written = "2026-12-01T09:30:00Z".into();
    notebook.add(&written).unwrap();
    insta::assert_snapshot!(sandbox.read("t.jsonl.notes"));
    assert_eq!(
        notebook.read().unwrap().resolve(&trace)[0].place(),
        "turn 2, system/text"
    );
}

#[test]
fn an_edit_from_a_stale_copy_loses_neither_version() {
    let (_sandbox, notebook, trace) = empty_notebook();
    let first = note(&trace, 1, None, "first\nline two");
    notebook.add(&first).unwrap();
    let mine = first.edited("mine", true);
    assert_eq!(
        notebook.replace(&first, &mine).unwrap().notes,
        std::slice::from_ref(&mine)
    );
    notebook
        .replace(&first, &first.edited("theirs", false))
        .unwrap();
    notebook.remove(&first).unwrap();
    assert_eq!(texts(&notebook), ["mine", "theirs"]);
    notebook.remove(&mine).unwrap();
    assert_eq!(texts(&notebook), ["theirs"]);
}

#[test]
fn a_note_keeps_its_lines_and_names_each_author_once() {
    let (sandbox, notebook, trace) = empty_notebook();
    let mut written = note(&trace, 1, None, "One.\n\nTwo.");
    for name in ["Quill, Zoë", "", "Ada", "Quill, Zoë"] {
        written.sign(name);
    }
    let read = notebook.add(&written).unwrap().notes.remove(0);
    assert_eq!(
        (&*read.text, &*read.author),
        ("One.\n\nTwo.", "Quill, Zoë, Ada")
    );
    assert_eq!(sandbox.read("t.jsonl.notes").lines().count(), 1);
}

#[test]
fn writers_at_the_same_time_lose_nothing() {
    let (_sandbox, notebook, trace) = empty_notebook();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let (notebook, trace) = (notebook.clone(), &trace);
            scope.spawn(move || {
                (0..10).for_each(|n| {
                    drop(
                        notebook
                            .add(&note(trace, 1, None, &format!("{writer}.{n}")))
                            .unwrap(),
                    )
                })
            });
        }
    });
    assert_eq!(texts(&notebook).len(), 40);
}

#[test]
fn lines_that_cannot_be_read_are_reported_and_kept() {
    let (sandbox, notebook, trace) = empty_notebook();
    notebook.add(&note(&trace, 1, None, "good")).unwrap();
    let good = sandbox.read("t.jsonl.notes").replace('\n', "\r\n");
    let foreign: [&[u8]; 4] = [
        b"<<<<<<< HEAD",
        b"caf\xE9",
        b"{\"promptscope_note\":3}",
        b"{\"promptscope_note\":1,\"on",
    ];
    sandbox.write(
        "t.jsonl.notes",
        [
            "\u{FEFF}".as_bytes(),
            good.as_bytes(),
            good.as_bytes(),
            &foreign.join(&b'\n'),
        ]
        .concat(),
    );
    let problems = notebook.read().unwrap().problems;
    assert_eq!(
        problems
            .iter()
            .map(|problem| problem.place.line)
            .collect::<Vec<_>>(),
        [3, 4, 5, 6]
    );
    assert!(problems[2].message.contains("upgrade"));

    notebook.add(&note(&trace, 2, None, "new")).unwrap();
    assert_eq!(texts(&notebook), ["good", "new"]);
    let saved = std::fs::read(notebook.path()).unwrap();
    assert!(
        foreign
            .iter()
            .all(|line| saved.split(|byte| *byte == b'\n').any(|kept| kept == *line))
    );
}

#[test]
fn a_save_that_fails_leaves_the_file_as_it_was() {
    let (_sandbox, notebook, trace) = empty_notebook();
    notebook.add(&note(&trace, 1, None, "kept")).unwrap();
    let error = notebook
        .add(&note(
            &trace,
            1,
            None,
            &"a".repeat(promptscope::internals::limits::TEMPLATE_BYTES),
        ))
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("t.jsonl.notes: the notes are over the limit"),
        "{error}"
    );
    assert_eq!(texts(&notebook), ["kept"]);
}

#[test]
fn the_reading_position_is_found_again_by_content() {
    let log = conversation(&["Hi."; 3]);
    let (sandbox, trace) = (saved(&log), load(&log));
    let bookmark = |name| Bookmark::of(&sandbox.path(name), &Folders::under(sandbox.root()));
    bookmark("t.jsonl")
        .save(&Anchor::new(&trace, &trace.turns[2], Some("system")))
        .unwrap();
    let spot = Anchors::of(&load(&log[1..]))
        .resolve(&bookmark("./t.jsonl").load().unwrap())
        .unwrap();
    assert_eq!(
        (spot.turn.number(), spot.section.as_deref()),
        (2, Some("system"))
    );
    assert_eq!(bookmark("other.jsonl").load(), None);
}

#[cfg(unix)]
#[test]
fn a_notes_file_that_is_a_link_is_never_written() {
    for target in ["profile", "missing"] {
        let (sandbox, notebook, trace) = empty_notebook();
        sandbox.write("profile", "  indented\n\nkept\n");
        std::os::unix::fs::symlink(target, notebook.path()).unwrap();
        let new = note(&trace, 1, None, "new");
        for refused in [notebook.add(&new), notebook.remove(&new)] {
            assert!(refused.unwrap_err().to_string().contains("is a link"));
        }
        assert_eq!(sandbox.read("profile"), "  indented\n\nkept\n");
        assert!(notebook.path().is_symlink() && !sandbox.path("missing").exists());
    }
}
