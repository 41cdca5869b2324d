//! Undo, redo and the history of edits, and editing when things around it go wrong.

use promptscope::internals::edit::Window;
use promptscope::workspace::Writer;

use super::*;

const TEMPLATE: &str = "w/bots/a/prompts/role.md";

fn agent() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("w/promptscope.toml", "");
    sandbox.write("w/bots/a/bot.toml", "mode = 'agent'\ntools = ['ship']\n");
    sandbox.write("w/scenarios/s.toml", "task = 'Deploy it.'\n");
    sandbox.write(TEMPLATE, "Old.\n");
    sandbox
}

/// Selects the row that shows `text`.
fn select(ui: &mut Headless, text: &str) {
    ui.press("g");
    for _ in 0..20 {
        if selected(ui).contains(text) {
            return;
        }
        ui.press("j");
    }
    panic!("no row shows {text:?} in:\n{}", ui.screen());
}

#[test]
fn its_own_change_is_undone_at_once_and_another_windows_is_shown_first() {
    let sandbox = agent();
    let mut ui = open(&sandbox, None, Some("w"));
    select(&mut ui, "role");
    ui.press("e Mine. Ctrl-S u");
    assert_eq!(sandbox.read(TEMPLATE), "Old.\n");
    assert_shows(ui.press("H"), &["History of edits", "undone", "role.md"]);
    ui.press("Esc U");
    assert_eq!(sandbox.read(TEMPLATE), "Mine.Old.\n");

    let folders = Folders::under(&sandbox.path("user"));
    let workspace = Workspace::open(&sandbox.path("w")).unwrap();
    let other = Writer::new(&workspace, &folders).in_window(Window::Process(7));
    other
        .overwrite("bots/a/prompts/role.md", "Theirs.\n")
        .unwrap();
    assert_shows(ui.press("u"), &["Undo this?", "another window", "[-Theirs"]);
    ui.press("n");
    assert_eq!(sandbox.read(TEMPLATE), "Theirs.\n");
    ui.press("u y");
    assert_eq!(sandbox.read(TEMPLATE), "Mine.Old.\n");
}

#[test]
fn saving_and_quitting_work_when_the_data_folder_takes_nothing() {
    let sandbox = agent();
    std::fs::remove_file(sandbox.path(TEMPLATE)).unwrap();
    sandbox.write("user", "not a folder");
    let mut ui = open(&sandbox, None, Some("w"));
    select(&mut ui, "role");
    assert_shows(
        ui.press("e Mine. Ctrl-S"),
        &["saved, but this cannot be undone"],
    );
    assert!(sandbox.read(TEMPLATE).starts_with("Mine."));
    assert_shows(
        ui.press("e More. Ctrl-C"),
        &["Quit, and lose what you typed?"],
    );
    assert_shows(ui.press("n"), &["More.Mine."]);
    ui.press("Ctrl-C y").close().unwrap();
}

#[test]
fn a_change_of_triggers_says_what_left() {
    let sandbox = agent();
    sandbox.write("w/tools.json", r#"[{"name": "ship"}]"#);
    sandbox.write(
        "w/skills/k/SKILL.md",
        "---\ntriggers: deploy\ntools: ship\n---\nShip it.\n",
    );
    let mut ui = open(&sandbox, None, Some("w"));
    select(&mut ui, "skills");
    assert_shows(
        ui.press("e Up Up Up End x"),
        &["skill/k is now left out", "tools/ship is now left out"],
    );
    assert_lacks(&mut ui, "No effect");
    assert_shows(
        ui.press("Ctrl-S"),
        &["After your edit, skill/k is now left out"],
    );
}

#[test]
fn editing_a_memory_opens_its_entry() {
    let sandbox = agent();
    let entry = |id: &str| format!("[[memory]]\nid = '{id}'\ntext = 'Deploy {id}.'\n");
    sandbox.write("w/memory/m.toml", entry("first") + &entry("second"));
    let mut ui = open(&sandbox, None, Some("w"));
    select(&mut ui, "memory");
    select(&mut ui, "second");
    ui.press("e End Left ! Ctrl-S");
    assert!(
        sandbox
            .read("w/memory/m.toml")
            .ends_with("'Deploy second.!'\n")
    );
}

#[test]
fn a_new_file_that_cannot_be_undone_says_so_at_once() {
    let sandbox = agent();
    sandbox.write("user", "not a folder");
    let mut ui = open(&sandbox, None, Some("w"));
    assert_shows(
        ui.press("Ctrl-N / skill Enter lookup Enter"),
        &["saved, but this cannot be undone"],
    );
}
