//! A moved workspace, a data folder that takes nothing, and a killed save.

use std::fs;

use promptscope::internals::edit::{Caution, Direction};
use promptscope::workspace::{Draft, Saved, Target};

use super::*;

const PATH: &str = "prompts/role.md";

fn writer_in(sandbox: &Sandbox, folder: &str) -> Writer {
    let workspace = Workspace::open(&sandbox.path(folder)).unwrap();
    Writer::new(&workspace, &Folders::under(&sandbox.path("user")))
}

fn typed(sandbox: &Sandbox, folder: &str, text: &str) -> Draft {
    let workspace = Workspace::open(&sandbox.path(folder)).unwrap();
    let mut draft = workspace.begin(&Target::at(PATH)).unwrap();
    draft.text = text.into();
    draft
}

fn offered(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let drafts = writer_in(sandbox, folder).drafts();
    drafts.into_iter().map(|draft| draft.text).collect()
}

#[test]
fn a_draft_follows_its_workspace_with_what_was_typed_after_the_move() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init", "old"]);
    sandbox.run(&["init", "other"]);
    let writer = writer_in(&sandbox, "old");
    let mut draft = typed(&sandbox, "old", "Before.");
    writer.keep(&draft).unwrap();
    fs::rename(sandbox.path("old"), sandbox.path("new")).unwrap();
    draft.text += " After.";
    let refusal = writer.save(&draft).unwrap_err().to_string();
    assert!(refusal.contains("has been moved") && !sandbox.path("old").exists());
    assert_eq!(offered(&sandbox, "other"), [""; 0]);
    assert_eq!(offered(&sandbox, "new"), ["Before. After."]);
}

#[test]
fn a_copy_gets_the_draft_only_once_the_original_is_gone() {
    let sandbox = Sandbox::new();
    for folder in ["old", "copy"] {
        sandbox.write(&format!("{folder}/promptscope.toml"), "salt = 'a1'");
    }
    writer_in(&sandbox, "old")
        .keep(&typed(&sandbox, "old", "Mine."))
        .unwrap();
    assert_eq!(offered(&sandbox, "copy"), [""; 0]);
    fs::remove_dir_all(sandbox.path("old")).unwrap();
    assert_eq!(offered(&sandbox, "copy"), ["Mine."]);
}

#[test]
fn saving_works_when_the_data_folder_takes_nothing() {
    let sandbox = sandbox(&[
        (PATH, "Old.\n"),
        ("user", "not a folder"),
        ("data", "not a folder"),
    ]);
    let writer = writer(&sandbox);
    let draft = typed(&sandbox, ".", "New.");
    assert!(writer.keep(&draft).is_err());
    assert_eq!(writer.save(&draft).unwrap(), Saved::Written);
    assert_eq!(sandbox.read(PATH), "New.\n");
    let copy = writer.take_unrecorded().unwrap().copy.unwrap();
    assert_eq!(fs::read_to_string(&copy).unwrap(), "Old.\n");
    fs::remove_file(copy).unwrap();
    writer
        .keep(&open(&sandbox).begin(&draft.target).unwrap())
        .unwrap();

    let run = sandbox.run_with_input(&["set", "policy"], "Ours.");
    assert!(
        run.code == 0 && run.stderr.contains("cannot be undone"),
        "{run:?}"
    );
    assert_eq!(sandbox.read("prompts/policy.md"), "Ours.");
}

#[test]
fn undo_asks_before_it_reaches_past_a_change_that_has_no_record() {
    let sandbox = sandbox(&[(PATH, "Old.")]);
    let writer = writer(&sandbox);
    writer.set(&Target::key("policy", None), "First.").unwrap();
    let store = sandbox
        .path("user/data/workspaces")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    // A folder is in the way of the next record.
    fs::create_dir(store.join("undo/0000000002.before")).unwrap();
    writer.set(&Target::at(PATH), "Second.").unwrap();
    fs::remove_file(writer.take_unrecorded().unwrap().copy.unwrap()).unwrap();
    assert_eq!(
        writer.preview(Direction::Undo).unwrap().caution,
        Some(Caution::NotLast)
    );
}

#[test]
fn opening_a_workspace_removes_what_a_killed_save_left() {
    let sandbox = sandbox(&[]);
    writer(&sandbox).set(&Target::at(PATH), "Ours.").unwrap();
    let leftover = "prompts/.promptscope-abc123.saving";
    sandbox.write(leftover, "Half");
    assert_eq!(writer(&sandbox).drafts(), []);
    assert!(!sandbox.path(leftover).exists());
}
