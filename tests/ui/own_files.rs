//! Editing an application's own files from a trace.

use promptscope::workspace::Writer;

use super::*;

const TEMPLATE: &str =
    "You are Wren, the assistant of a made-up bookshop.\nYou are talking to {{ name }} today.\n";

fn shop(sandbox: &Sandbox) -> Headless {
    sandbox.write("app/system.j2", TEMPLATE);
    let turn = |name| chat(&TEMPLATE.replace("{{ name }}", name), &["Hello."]);
    sandbox.write_lines("log.jsonl", &[turn("Ada"), turn("Bo")]);
    open_with_sources(sandbox, launch(sandbox, Some("log.jsonl"), None))
}

fn open_with_sources(sandbox: &Sandbox, mut launch: Launch) -> Headless {
    launch.setup.sources = vec![sandbox.path("app")];
    let mut ui = Headless::new(launch, 140, 40);
    ui.settle();
    ui
}

#[test]
fn a_matched_file_is_edited_replayed_saved_and_undone() {
    let sandbox = Sandbox::new();
    let mut ui = shop(&sandbox);
    assert_shows(ui.press("g e Hi. Space"), &["2 of 2 turns would change"]);
    assert_shows(ui.press("{{boss}}"), &["`boss` is new"]);
    ui.press(&"Backspace ".repeat(8)).press("Ctrl-S");
    assert_eq!(sandbox.read("app/system.j2"), format!("Hi. {TEMPLATE}"));
    assert_shows(ui.press("R"), &["2 of 2 turns would change"]);
    ui.press("Esc u");
    assert_eq!(sandbox.read("app/system.j2"), TEMPLATE);
}

#[test]
fn saving_a_file_that_the_application_could_not_read_asks_first() {
    let sandbox = Sandbox::new();
    let rule = "Keep a warm and patient tone with everyone at all times.";
    let file = format!("tone: |\n  {rule}\nname: Wren\n");
    sandbox.write("app/p.yaml", &file);
    sandbox.write_lines("log.jsonl", &[chat(rule, &["Hello."])]);
    let mut ui = open_with_sources(&sandbox, launch(&sandbox, Some("log.jsonl"), None));
    ui.press("g e End Enter Smile. Ctrl-S");
    assert_shows(&mut ui, &["Save it with this mistake?", "not valid YAML"]);
    assert_eq!(sandbox.read("app/p.yaml"), file);
}

#[test]
fn an_edit_made_in_another_program_is_replayed() {
    let sandbox = Sandbox::new();
    let mut ui = shop(&sandbox);
    sandbox.write("app/system.j2", TEMPLATE.replace("Wren", "Robin"));
    assert_shows(ui.press("R"), &["2 of 2 turns would change", "Robin"]);
}

#[test]
fn a_file_opens_at_the_line_of_the_search_hit_and_has_no_layer() {
    let sandbox = Sandbox::new();
    let mut ui = shop(&sandbox);
    assert_lacks(ui.press("/ talking Enter e Hi. Space"), "Ctrl-L");
    ui.press("Ctrl-S");
    let edited = TEMPLATE.replace("You are talking", "Hi. You are talking");
    assert_eq!(sandbox.read("app/system.j2"), edited);
}

#[test]
fn a_folder_with_no_trace_lists_its_prompts_to_preview_and_edit() {
    let sandbox = Sandbox::new();
    sandbox.write("app/system.j2", TEMPLATE);
    let mut ui = open(&sandbox, None, None);
    assert_shows(&mut ui, &["app/system.j2:1", "talking to sample name"]);
    assert_shows(ui.press("Enter Hi. Space"), &["With sample values"]);
    ui.press("Ctrl-S");
    assert_eq!(sandbox.read("app/system.j2"), format!("Hi. {TEMPLATE}"));
}

#[test]
fn a_recording_shows_which_prompts_were_never_sent() {
    let sandbox = Sandbox::new();
    shop(&sandbox);
    sandbox.write(
        "app/prompt.md",
        "Tell them that the shop is about to close.",
    );
    let mut ui = open(&sandbox, None, None);
    assert_shows(ui.press("Down Enter"), &["log.jsonl", "never"]);
    assert_shows(ui.press("Down"), &["talking to Ada"]);
}

#[test]
fn a_file_in_a_folder_that_is_a_workspace_too_is_undone_at_once() {
    let sandbox = Sandbox::new();
    shop(&sandbox);
    sandbox.write("app/promptscope.toml", "model = 'gpt-4o'");
    let launch = launch(&sandbox, Some("log.jsonl"), Some("app"));
    let mut ui = open_with_sources(&sandbox, launch);
    ui.press("g e Hi. Space Ctrl-S");
    assert_eq!(sandbox.read("app/system.j2"), format!("Hi. {TEMPLATE}"));
    ui.press("u");
    assert_eq!(sandbox.read("app/system.j2"), TEMPLATE);
}

#[test]
fn tools_without_a_description_have_a_scratch_copy_each() {
    let sandbox = Sandbox::new();
    let tool = |name| serde_json::json!({"type": "function", "function": {"name": name}});
    let request = serde_json::json!({"model": "gpt-4o", "tools": [tool("aaa"), tool("bbb")],
        "messages": [{"role": "user", "content": "Hello."}]});
    sandbox.write_lines("log.jsonl", &[request]);
    let mut ui = open(&sandbox, Some("log.jsonl"), None);
    ui.press("g l j");
    assert_shows(ui.press("e Okapi"), &["Okapi"]);
    ui.press("Ctrl-S");
    assert_shows(ui.press("j e"), &["a scratch copy of tools/bbb"]);
    assert_lacks(&mut ui, "Okapi");
}

#[test]
fn a_draft_of_a_file_is_recalled_until_it_is_saved() {
    let sandbox = Sandbox::new();
    let reminder = "There is an unsaved draft of system.j2";
    assert_shows(shop(&sandbox).press("g e Hi. Space Esc"), &[reminder]);
    let mut ui = shop(&sandbox);
    assert_shows(&mut ui, &[reminder]);
    assert_lacks(ui.press("g e Ctrl-S"), reminder);
}

#[test]
fn the_history_lists_the_edits_of_a_workspace_and_of_the_sources() {
    let sandbox = Sandbox::new();
    shop(&sandbox);
    sandbox.write("w/promptscope.toml", "");
    let launch = launch(&sandbox, Some("log.jsonl"), Some("w"));
    let writer = Writer::new(launch.workspace.as_ref().unwrap(), &launch.setup.folders);
    writer.overwrite("prompts/role.md", "Be kind.").unwrap();
    let mut ui = open_with_sources(&sandbox, launch);
    assert_shows(
        ui.press("g e Hi. Space Ctrl-S H"),
        &["History of edits", "prompts/role.md"],
    );
    assert_shows(ui.press("Enter"), &["Hi. You are Wren"]);
}

#[test]
fn the_commands_undo_an_edit_of_the_sources_or_of_the_repository() {
    let sandbox = Sandbox::new();
    shop(&sandbox);
    sandbox.write("app/.git/HEAD", "");
    let run = |folder: &str, args: &[&str]| {
        let mut command = sandbox.command(args);
        let output = command.current_dir(sandbox.path(folder)).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(run("app", &["history"]).contains("no changes yet"));
    assert!(run("", &["history"]).contains("with --sources"));
    assert!(run("", &["undo", "--sources", "gone"]).contains("gone"));

    let mut launch = launch(&sandbox, Some("log.jsonl"), None);
    launch.setup.folders.data = sandbox.path("data/promptscope");
    open_with_sources(&sandbox, launch).press("g e Hi. Space Ctrl-S");
    for (folder, options) in [("", &["--sources", "app"][..]), ("app", &[])] {
        let run = |args: &[&str]| run(folder, &[args, options].concat());
        assert!(run(&["history"]).contains("system.j2"));
        assert!(run(&["undo", "--dry-run"]).contains("-Hi. You are Wren"));
        run(&["undo", "--yes"]);
        assert_eq!(sandbox.read("app/system.j2"), TEMPLATE);
        run(&["redo", "--yes"]);
        assert_eq!(sandbox.read("app/system.j2"), format!("Hi. {TEMPLATE}"));
    }
}

#[test]
fn the_commands_find_an_edit_of_a_subfolder_but_not_of_another_repository() {
    let sandbox = Sandbox::new();
    shop(&sandbox);
    sandbox.write(".git/HEAD", "");
    let mut launch = launch(&sandbox, Some("log.jsonl"), None);
    launch.setup.folders.data = sandbox.path("data/promptscope");
    open_with_sources(&sandbox, launch).press("g e Hi. Space Ctrl-S");
    let run = |args: &[&str]| {
        let mut command = sandbox.command(args);
        let output = command.env("HOME", sandbox.path("home")).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };

    assert!(run(&["history", "--sources", "."]).contains("app/system.j2"));
    assert!(run(&["undo", "--yes"]).contains("of app/system.j2"));
    assert_eq!(sandbox.read("app/system.j2"), TEMPLATE);
    sandbox.write("app/.git/HEAD", "");
    assert!(run(&["history"]).contains("no changes yet"));
}

#[cfg(unix)]
fn with_an_editor_that_adds_a_line(sandbox: &Sandbox) -> pty::Pty {
    sandbox.write("editor", "for file; do :; done; echo Okapi. >> \"$file\"");
    let mut pty = shell(
        sandbox,
        "EDITOR='sh editor' exec promptscope log.jsonl --sources app",
    );
    pty.wait_for("=system.j2");
    pty
}

#[cfg(unix)]
#[test]
fn what_an_outside_editor_saves_in_place_is_undone_and_redone() {
    let sandbox = Sandbox::new();
    shop(&sandbox);
    let mut pty = with_an_editor_that_adds_a_line(&sandbox);
    pty.send("gEH")
        .wait_for("save")
        .send("\x1b")
        .wait_for_no("save");
    assert_eq!(sandbox.read("app/system.j2"), format!("{TEMPLATE}Okapi.\n"));
    pty.send("u").wait_for("undid");
    assert_eq!(sandbox.read("app/system.j2"), TEMPLATE);
    pty.send("U").wait_for("redid");
    assert_eq!(sandbox.read("app/system.j2"), format!("{TEMPLATE}Okapi.\n"));
}

#[test]
fn a_file_that_another_program_left_alone_makes_no_step() {
    let sandbox = Sandbox::new();
    sandbox.write("app/a/b.txt", "One.");
    let folders = launch(&sandbox, None, None).setup.folders;
    let edits = Writer::edits_in(&sandbox.path("app"), &folders);
    for (text, steps) in [("One.", 0), ("Two.", 1)] {
        let handed = edits.hand_over(&sandbox.path("app/a/b.txt")).unwrap();
        sandbox.write("app/a/b.txt", text);
        edits.record_outside_change(handed).unwrap();
        let history = edits.history();
        assert_eq!(
            Vec::from_iter(history.iter().map(|it| &*it.path)),
            ["a/b.txt"][..steps]
        );
    }
}

#[cfg(unix)]
#[test]
fn an_outside_editor_goes_on_from_a_draft() {
    let sandbox = Sandbox::new();
    shop(&sandbox);
    with_an_editor_that_adds_a_line(&sandbox)
        .send("geHi. ")
        .wait_for("Hi. You are Wren")
        .send("\x1b")
        .wait_for("unsaved draft")
        .send("E")
        .wait_for("saved system.j2");
    assert_eq!(
        sandbox.read("app/system.j2"),
        format!("Hi. {TEMPLATE}Okapi.\n")
    );
}

#[test]
fn a_tool_opens_at_its_description() {
    let sandbox = Sandbox::new();
    let description = "Look an order up by its number, and say where the parcel is now.";
    let source =
        format!("TOOL = {{\"name\": \"find_order\", \"description\": \"{description}\"}}\n");
    sandbox.write("app/tools.py", &source);
    let tool =
        json!({"type": "function", "function": {"name": "find_order", "description": description}});
    let request = json!({"model": "gpt-4o", "tools": [tool], "messages": [{"role": "user", "content": "Hello."}]});
    sandbox.write_lines("log.jsonl", &[request]);
    let mut ui = open_with_sources(&sandbox, launch(&sandbox, Some("log.jsonl"), None));
    ui.press("g l j e Hi. Space Ctrl-S");
    assert_eq!(
        sandbox.read("app/tools.py"),
        source.replace("Look", "Hi. Look")
    );
}
