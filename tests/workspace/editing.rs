use std::time::Duration;

use promptscope::workspace::{Draft, Saved, Target};

use super::*;

const PATH: &str = "prompts/role.md";

fn draft(sandbox: &Sandbox, text: &str) -> Draft {
    let mut draft = open(sandbox).begin(&Target::at(PATH)).unwrap();
    draft.text = text.into();
    draft
}

#[test]
fn an_edit_starts_from_what_wins_and_saves_to_the_bots_layer() {
    let sandbox = sandbox(&[(PATH, "Ours.\n"), ("bots/b/bot.toml", "mode = 'agent'")]);
    let (workspace, assembly) = (open(&sandbox), assemble(&sandbox));
    let mut draft = workspace
        .begin(
            &workspace
                .target_of(&assembly.turn, section(&assembly, "role"))
                .unwrap(),
        )
        .unwrap();
    assert_eq!(draft.text, "Ours.");
    draft.text += " Mine.";
    let preview = workspace
        .with_draft(&draft)
        .unwrap()
        .assemble(&selection(&workspace), &Models::builtin())
        .unwrap();
    assert_eq!(writer(&sandbox).save(&draft).unwrap(), Saved::Written);
    assert_eq!(
        (sandbox.read("bots/b/prompts/role.md"), sandbox.read(PATH)),
        ("Ours. Mine.\n".into(), "Ours.\n".into())
    );
    assert_eq!(preview.line, assemble(&sandbox).line);
    assert_eq!(
        &*open(&sandbox).beneath(&draft.target).unwrap().text,
        "Ours."
    );
}

#[test]
fn saving_unchanged_after_a_reset_creates_no_override() {
    let sandbox = sandbox(&[(PATH, "Ours.\n")]);
    let writer = writer(&sandbox);
    assert!(writer.reset(&Target::at(PATH)).unwrap());
    assert_eq!(
        writer
            .save(&open(&sandbox).begin(&Target::at(PATH)).unwrap())
            .unwrap(),
        Saved::Unchanged
    );
    assert!(!sandbox.path(PATH).exists());
}

#[test]
fn a_change_from_outside_is_a_conflict_that_loses_neither_text() {
    let sandbox = sandbox(&[(PATH, "Old.\n")]);
    writer(&sandbox).keep(&draft(&sandbox, "Mine.")).unwrap();
    sandbox.write(PATH, "Theirs.\n");

    let writer = writer(&sandbox);
    let mut kept = writer.resume(&open(&sandbox), &Target::at(PATH)).unwrap();
    let theirs = Some("Theirs.".to_owned());
    assert_eq!(
        writer.save(&kept).unwrap(),
        Saved::Conflict {
            theirs: theirs.clone()
        }
    );
    assert_eq!(
        (
            writer.drafts()[0].text.as_str(),
            sandbox.read(PATH).as_str()
        ),
        ("Mine.", "Theirs.\n")
    );

    kept.overrule(theirs);
    assert_eq!(writer.save(&kept).unwrap(), Saved::Written);
    assert_eq!(
        (writer.drafts(), sandbox.read(PATH).as_str()),
        (vec![], "Mine.\n")
    );
    writer.undo().unwrap();
    assert_eq!(sandbox.read(PATH), "Theirs.\n");
}

#[test]
fn two_drafts_of_one_file_are_both_kept() {
    let sandbox = sandbox(&[]);
    for text in ["One.", "Two."] {
        writer(&sandbox).keep(&draft(&sandbox, text)).unwrap();
    }
    assert_eq!(writer(&sandbox).drafts().len(), 2);
}

#[test]
fn a_save_keeps_the_encoding_and_the_line_endings() {
    let utf16 = |text: &str| {
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let cases: [(Vec<u8>, Vec<u8>); 5] = [
        ("a\nb".into(), "a\né\nb".into()),
        ("a\r\nb\r\n".into(), "a\r\né\r\nb\r\n".into()),
        ("a\r\nb\n".into(), "a\r\né\r\nb\n".into()),
        ("\u{FEFF}a\nb\n".into(), "\u{FEFF}a\né\nb\n".into()),
        (utf16("\u{FEFF}a\r\nb"), utf16("\u{FEFF}a\r\né\r\nb")),
    ];
    for (before, after) in cases {
        let sandbox = sandbox(&[]);
        sandbox.write(PATH, &before);
        let draft = draft(&sandbox, "a\né\nb");
        assert_eq!(draft.start, "a\nb");
        writer(&sandbox).save(&draft).unwrap();
        assert_eq!(std::fs::read(sandbox.path(PATH)).unwrap(), after);
        writer(&sandbox).undo().unwrap();
        assert_eq!(std::fs::read(sandbox.path(PATH)).unwrap(), before);
    }
}

#[test]
fn a_failed_save_keeps_the_draft_and_says_why() {
    let sandbox = sandbox(&[]);
    let draft = draft(&sandbox, "Mine.");
    sandbox.write("prompts", "a file where the folder should be");
    assert!(
        writer(&sandbox)
            .save(&draft)
            .unwrap_err()
            .to_string()
            .contains("role.md: cannot")
    );
    assert_eq!(writer(&sandbox).drafts(), [draft]);
}

#[test]
fn a_bot_and_a_scenario_can_be_created_and_taken_back() {
    let sandbox = sandbox(&[]);
    let writer = writer(&sandbox);
    writer.create_bot("b", "task").unwrap();
    writer.create_scenario("s", Some("b"), None).unwrap();
    assert_eq!(sent_ids(&assemble(&sandbox)), ["base", "messages/1/user"]);
    assert!(
        writer
            .create_bot("b", "agent")
            .unwrap_err()
            .to_string()
            .contains("exists already")
    );
    assert_eq!(
        [writer.undo().unwrap().path, writer.undo().unwrap().path],
        ["scenarios/s.toml", "bots/b/bot.toml"]
    );
    assert!(open(&sandbox).bots().is_empty());
}

#[test]
fn the_watcher_reports_changes_and_not_reads() {
    let sandbox = sandbox(&[]);
    let (sender, changes) = std::sync::mpsc::channel();
    let _watcher = open(&sandbox)
        .watch(move |workspace| drop(sender.send(workspace)))
        .unwrap();
    let path = "bots/b/prompts/role.md";
    for text in ["First.", "Second."] {
        open(&sandbox);
        sandbox.write("notes.txt", text);
        std::thread::sleep(Duration::from_millis(100));
        assert!(changes.try_recv().is_err());
        sandbox.write(path, text);
        while changes
            .recv_timeout(Duration::from_secs(20))
            .unwrap()
            .text(path)
            != Some(text)
        {}
    }
}

#[test]
fn saving_back_any_target_of_the_sample_changes_no_byte() {
    let (sample, sandbox) = (
        Workspace::open(support::sample("workspace").as_ref()).unwrap(),
        Sandbox::new(),
    );
    sample
        .paths()
        .for_each(|path| sandbox.write(path, sample.text(path).unwrap()));
    let workspace = open(&sandbox);
    for target in workspace
        .targets(Some("shop"))
        .iter()
        .filter(|target| workspace.has(target))
    {
        let mut draft = workspace.begin(target).unwrap();
        draft.start.push('x');
        writer(&sandbox).save(&draft).unwrap();
        assert_eq!(
            sandbox.read(&target.path()),
            sample.text(&target.path()).unwrap(),
            "{}",
            target.label()
        );
    }
}

#[test]
fn a_resumed_draft_replaces_the_kept_one_unless_that_was_typed_in_meanwhile() {
    let sandbox = sandbox(&[]);
    let (writer, mut first) = (writer(&sandbox), draft(&sandbox, "One."));
    let texts = || {
        writer
            .drafts()
            .into_iter()
            .map(|draft| draft.text)
            .collect::<std::collections::BTreeSet<_>>()
    };
    writer.keep(&first).unwrap();
    let mut second = writer.resume(&open(&sandbox), &first.target).unwrap();
    second.text += " Two.";
    writer.keep(&second).unwrap();
    assert_eq!(Vec::from_iter(texts()), ["One. Two."]);
    first.text += " More.";
    [&first, &second]
        .into_iter()
        .for_each(|draft| writer.keep(draft).unwrap());
    assert_eq!(Vec::from_iter(texts()), ["One. More.", "One. Two."]);
}

#[test]
fn whatever_another_program_saves_in_a_lent_file_is_a_draft_however_late() {
    let sandbox = sandbox(&[]);
    let (writer, target) = (writer(&sandbox), draft(&sandbox, "").target);
    let file = writer
        .lend(&open(&sandbox).begin(&target).unwrap())
        .unwrap();
    assert_eq!(writer.drafts(), []);
    std::fs::write(&file, b"Caf\xE9").unwrap();
    writer
        .discard(&writer.resume(&open(&sandbox), &target).unwrap())
        .unwrap();
    assert!(file.exists());
    std::fs::write(&file, "Café\r\n").unwrap();
    writer
        .save(&writer.resume(&open(&sandbox), &target).unwrap())
        .unwrap();
    assert_eq!(
        (sandbox.read(PATH), writer.drafts()),
        ("Café\n".into(), vec![])
    );
    std::fs::write(&file, "Later still.").unwrap();
    assert_eq!(writer.drafts()[0].text, "Later still.");
}

#[test]
fn a_file_of_many_entries_opens_at_the_selected_one() {
    let sandbox = sandbox(&[
        (
            "bots/b/bot.toml",
            "mode = 'agent'\nrules = [\n'Rule one.',\n{ text = 'Rule two.' },\n]",
        ),
        (
            "memory/m.toml",
            "[[memory]]\nid = 'a'\ntext = \"Like 'b'.\"\n\n[[memory]]\nid = 'b'\ntext = 'Second.'",
        ),
        (
            "tools.json",
            "[\n{\"name\": \"x\", \"description\": \"y\"},\n{\"name\": \"y\"}\n]",
        ),
        (
            "scenarios/s.toml",
            "\ntask = 'Go.'\n[[messages]]\nrole = 'user'\ncontent = 'One.'\n[[messages]]\nrole = 'user'\ncontent = 'Two.'",
        ),
    ]);
    let workspace = open(&sandbox);
    let assembly = assemble(&sandbox);
    for (id, line) in [
        ("a", Some(3)),
        ("b", Some(7)),
        ("permissions/2", Some(4)),
        ("tools/y", Some(3)),
        ("task", Some(2)),
        ("messages/2/user", Some(8)),
        ("policy", None),
    ] {
        let section = section(&assembly, id);
        let target = workspace.target_of(&assembly.turn, section).unwrap();
        let text = workspace.begin(&target).unwrap().text;
        assert_eq!(
            promptscope::workspace::line_of_entry(section, &text),
            line,
            "{id}"
        );
    }
}
