//! Editing a file that is in no workspace.

use promptscope::internals::edit::{Draft, Edits, Saved, WholeFile};

use super::*;

fn edits(sandbox: &Sandbox) -> Edits {
    let root = sandbox.path("app").canonicalize().unwrap();
    Edits::new(&root, &Folders::under(&sandbox.path("user")))
}

fn resume(edits: &Edits, path: &str) -> promptscope::Result<Draft<WholeFile>> {
    edits.resume(&WholeFile { path: path.into() }, "")
}

#[test]
fn only_the_edited_bytes_change_and_the_earlier_texts_are_known() {
    let sandbox = Sandbox::new();
    let file = |limit: u32| format!("\u{FEFF}# é\r\nLIMIT = {limit}\r\nx = 1\n\r\n");
    sandbox.write("app/.config/rules.py", file(50));
    let edits = edits(&sandbox);
    for (old, new) in [("50", "60"), ("60", "70")] {
        let mut draft = resume(&edits, ".config/rules.py").unwrap();
        draft.text = draft.text.replace(old, new);
        assert_eq!(edits.save(&draft).unwrap(), Saved::Written);
    }
    assert_eq!(sandbox.read("app/.config/rules.py"), file(70));
    let earlier: Vec<_> = edits
        .earlier_texts(|path| path == ".config/rules.py")
        .map(|earlier| String::from_utf8(earlier.bytes).unwrap())
        .collect();
    assert_eq!(earlier, [file(60), file(50)]);
    edits.undo().unwrap();
    assert_eq!(sandbox.read("app/.config/rules.py"), file(60));
}

#[test]
fn a_draft_survives_a_conflict_and_another_editor_and_is_not_a_workspaces() {
    let sandbox = Sandbox::new();
    sandbox.write("app/promptscope.toml", "");
    sandbox.write("app/a.j2", "Old.\n");
    let edits = edits(&sandbox);
    let lent = edits.lend(&resume(&edits, "a.j2").unwrap()).unwrap();
    assert_eq!(std::fs::read_to_string(&lent).unwrap(), "Old.\n");
    std::fs::write(&lent, "Mine.\n").unwrap();
    sandbox.write("app/a.j2", "Theirs.");
    let theirs = Some("Theirs.".to_owned());
    assert_eq!(
        edits.save(&resume(&edits, "a.j2").unwrap()).unwrap(),
        Saved::Conflict { theirs }
    );
    assert_eq!(resume(&edits, "a.j2").unwrap().text, "Mine.\n");

    let workspace = Workspace::open(&sandbox.path("app")).unwrap();
    let writer = Writer::new(&workspace, &Folders::under(&sandbox.path("user")));
    assert_eq!(writer.drafts(), []);
}

#[test]
fn nothing_outside_the_folder_is_read_or_written() {
    let sandbox = Sandbox::new();
    sandbox.write("app/a.py", "");
    sandbox.write("private.txt", "Private.");
    let edits = edits(&sandbox);
    let absolute = sandbox.path("private.txt").display().to_string();
    for path in ["../private.txt", "new/../../private.txt", &absolute] {
        assert!(resume(&edits, path).is_err(), "{path}");
        assert!(edits.overwrite(path, "Mine.").is_err(), "{path}");
        assert!(edits.remove(path).is_err(), "{path}");
    }
    assert_eq!(sandbox.read("private.txt"), "Private.");
}
