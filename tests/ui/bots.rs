//! Tests, previews, skills and a bot's settings, on the workspace's screen.

use super::*;

const BOT: &str = "name = \"Alpha\" # shown to users\n";
const SCENARIO: &str = "bot = \"a\"\ntask = \"Go.\"\n[expect]\ncontains = [\"Zebra\"]\n";
const MEMORIES: &str = "[[memory]]\nid = \"m\"\ntext = \"Tea.\"\nbot = \"a\" # only\n";

fn workspace() -> (Sandbox, Headless) {
    let sandbox = Sandbox::new();
    sandbox.write("w/promptscope.toml", "");
    sandbox.write("w/bots/a/bot.toml", BOT);
    sandbox.write("w/bots/a/prompts/role.md", "Own.\r\n");
    sandbox.write("w/bots/a/logo.bin", [0xff, 0]);
    sandbox.write("w/bots/b/bot.toml", "");
    sandbox.write("w/memory/m.toml", MEMORIES);
    sandbox.write("w/scenarios/fine.toml", "bot = \"b\"\n");
    sandbox.write("w/scenarios/strict.toml", SCENARIO);
    let mut ui = open(&sandbox, None, Some("w"));
    ui.resize(120, 40);
    (sandbox, ui)
}

fn assert_as_at_first(sandbox: &Sandbox) {
    assert_eq!(sandbox.read("w/bots/a/bot.toml"), BOT);
    assert_eq!(sandbox.read("w/bots/a/prompts/role.md"), "Own.\r\n");
    assert_eq!(
        std::fs::read(sandbox.path("w/bots/a/logo.bin")).unwrap(),
        [0xff, 0]
    );
    assert_eq!(sandbox.read("w/scenarios/strict.toml"), SCENARIO);
    assert_eq!(sandbox.read("w/memory/m.toml"), MEMORIES);
    assert_eq!(sandbox.path("w/bots").read_dir().unwrap().count(), 2);
}

#[test]
fn the_tests_list_failures_first_and_lead_to_their_scenario() {
    let (_sandbox, mut ui) = workspace();
    assert_shows(
        ui.press("T"),
        &["1 passed, 1 failed", "FAIL", "should contain \"Zebra\""],
    );
    assert_lacks(ui.press("j Enter"), "Zebra");
    assert_shows(ui.press("T Enter"), &["[expect] fails"]);
}

#[test]
fn group_chat_is_toggled_without_changing_a_file() {
    let (sandbox, mut ui) = workspace();
    assert_shows(ui.press("C"), &["group chat is on"]);
    assert_shows(ui.press("g"), &["group chat"]);
    assert_shows(ui.press("C"), &["group chat is off"]);
    assert_as_at_first(&sandbox);
}

#[test]
fn a_key_is_previewed_in_a_mode_that_sends_it() {
    for (key, title) in [
        ("group_chat", "In session mode, group"),
        ("planning", "In task mode, planning"),
        ("memory_extraction", "In memory_extraction mode"),
    ] {
        let (sandbox, mut ui) = workspace();
        ui.press("t g");
        let keys = Workspace::open(&sandbox.path("w")).unwrap();
        for _ in keys.keys().iter().take_while(|other| *other.name != *key) {
            ui.press("j");
        }
        assert_shows(ui.press("e Okapi"), &[title]);
        assert_eq!(ui.screen().matches("Okapi").count(), 2, "{}", ui.screen());
    }
}

#[test]
fn renaming_follows_the_references_and_is_one_step() {
    let (sandbox, mut ui) = workspace();
    assert_shows(
        ui.press("c G k Enter End Backspace B Enter"),
        &["exists already"],
    );
    ui.press("Backspace z Enter");
    for _ in 0..2 {
        assert!(!sandbox.path("w/bots/a").exists());
        assert_eq!(sandbox.read("w/bots/z/prompts/role.md"), "Own.\r\n");
        assert!(
            sandbox
                .read("w/scenarios/strict.toml")
                .starts_with("bot = \"z\"\n")
        );
        assert!(
            sandbox
                .read("w/memory/m.toml")
                .contains("bot = \"z\" # only")
        );
        assert_shows(ui.press("u"), &["undid the rename of bots/a to bots/z"]);
        assert_as_at_first(&sandbox);
        ui.press("U");
    }
    // With one file changed since, none is touched.
    sandbox.write("w/bots/z/bot.toml", "");
    assert_shows(ui.press("u"), &["has changed since"]);
    assert!(!sandbox.path("w/bots/a").exists());
}

#[test]
fn deleting_asks_first_and_is_one_step() {
    let (sandbox, mut ui) = workspace();
    assert_shows(
        ui.press("c G Enter"),
        &[
            "Delete a?",
            "bots/a/logo.bin",
            "scenarios/strict.toml",
            "the memory m in memory/m.toml",
        ],
    );
    ui.press("y");
    assert!(!sandbox.path("w/bots/a").exists());
    assert!(!sandbox.path("w/memory/m.toml").exists());
    assert_eq!(ui.press("H").screen().matches("deletion").count(), 1);
    ui.press("Esc u");
    assert_as_at_first(&sandbox);
}

#[test]
fn deleting_leaves_the_other_memories_as_they_were() {
    let heading = "# What the bots know.\n\n";
    let shared = "# For all.\n[[memory]]\nid = 'n'\ntext = 'Milk.'\n";
    let (sandbox, _) = workspace();
    sandbox.write("w/memory/m.toml", format!("{heading}{MEMORIES}\n{shared}"));
    let inline = "memory = [{ id = 'o', text = 'x' }, { id = 'p', text = 'y', bot = 'A' }]\n";
    sandbox.write("w/memory/n.toml", inline);
    let mut ui = open(&sandbox, None, Some("w"));
    ui.press("c G Enter y");
    assert_eq!(
        sandbox.read("w/memory/m.toml"),
        format!("{heading}{shared}")
    );
    assert_eq!(Workspace::open(&sandbox.path("w")).unwrap().problems(), []);
    ui.press("u");
    assert_eq!(sandbox.read("w/memory/n.toml"), inline);
}

#[test]
fn a_draft_follows_its_bot_through_a_rename_a_deletion_and_their_undoing() {
    let (sandbox, _) = workspace();
    sandbox.write("w/scenarios/strict.toml", "bot = 'a'");
    let launch = launch(&sandbox, None, Some("w"));
    let workspace = launch.workspace.clone().unwrap();
    let writer = promptscope::workspace::Writer::new(&workspace, &launch.setup.folders);
    let target = promptscope::workspace::Target::key("default_session_system", Some("a"));
    let mut draft = workspace.begin(&target).unwrap();
    draft.text = "Okapi".into();
    writer.keep(&draft).unwrap();
    let mut ui = Headless::new(launch, 120, 40);
    ui.settle();

    ui.press("c G k Enter End Backspace z Enter Esc");
    assert_shows(ui.press("g"), &["draft of bots/z/prompts"]);
    assert_shows(ui.press("u g"), &["draft of bots/a/prompts"]);
    assert_shows(ui.press("U g"), &["draft of bots/z/prompts"]);
    assert_shows(ui.press("c G Enter"), &["your unsaved draft of bots/z"]);
    assert_lacks(ui.press("y g"), "draft");
    assert_shows(ui.press("u g"), &["draft of bots/z/prompts"]);

    writer.save(&writer.drafts()[0]).unwrap();
    assert_eq!(
        sandbox.read("w/bots/z/prompts/default_session_system.md"),
        "Okapi\n"
    );
}

#[test]
fn typing_in_a_skill_starts_in_its_body() {
    let (sandbox, mut ui) = workspace();
    ui.press("a tea Enter Steep. Ctrl-S");
    let skill = sandbox.read("w/skills/tea/SKILL.md");
    assert!(
        skill.starts_with("---\n") && skill.ends_with("---\nSteep.\n"),
        "{skill}"
    );
}

#[test]
fn a_mode_that_is_not_saved_is_marked_as_a_preview() {
    let (sandbox, mut ui) = workspace();
    ui.press("S / fine Enter M / task Enter");
    assert_shows(&mut ui, &["task mode (preview)", "only with --mode task"]);
    assert_lacks(ui.press("M / session Enter"), "preview");
    assert_shows(ui.press("M / task Enter c"), &["previews task, unsaved"]);
    assert_lacks(ui.press("j j Enter Enter"), "preview");
    assert_eq!(sandbox.read("w/bots/b/bot.toml"), "mode = \"task\"\n");
}

#[test]
fn saving_a_file_that_cannot_be_read_asks_first() {
    let (sandbox, mut ui) = workspace();
    ui.press("t / bot.toml Enter oops Enter Ctrl-S");
    assert_shows(
        &mut ui,
        &["Save it with this mistake?", "bots/a/bot.toml:1"],
    );
    assert_shows(ui.press("n"), &["Editing", "oops"]);
    assert_as_at_first(&sandbox);
    ui.press("Ctrl-S y");
    assert_eq!(sandbox.read("w/bots/a/bot.toml"), format!("oops\n{BOT}"));
}

#[test]
#[cfg(unix)]
fn a_hard_link_survives_a_save_and_its_undoing() {
    let (sandbox, mut ui) = workspace();
    std::fs::hard_link(sandbox.path("w/bots/a/bot.toml"), sandbox.path("twin")).unwrap();
    ui.press("c Enter End X Enter");
    assert_eq!(sandbox.read("twin"), BOT.replace("Alpha", "AlphaX"));
    ui.press("u");
    assert_eq!(sandbox.read("twin"), BOT);
}

#[test]
fn a_skill_is_created_and_publishing_draws_a_salt() {
    let (sandbox, mut ui) = workspace();
    assert_shows(
        ui.press("a tea Enter"),
        &["skills/tea/SKILL.md", "triggers: []"],
    );
    ui.press("Esc P y");
    let workspace = Workspace::open(&sandbox.path("w")).unwrap();
    assert_eq!(&*workspace.skills()[0].name, "tea");
    assert!(workspace.settings().salt().is_some());
}

#[test]
fn a_lone_template_is_edited_in_its_own_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a.j2", "Hello {{ 6 * 7 }}.\n");
    let mut launch = launch(&sandbox, None, None);
    launch.workspace = Some(Workspace::open_lone(&sandbox.path("a.j2"), None).unwrap());
    let mut ui = Headless::new(launch, 120, 30);
    assert_shows(ui.settle(), &["Hello 42."]);
    assert_lacks(&mut ui, "b bot");
    assert_shows(ui.press("b"), &["needs a workspace"]);
    assert_shows(ui.press("e End {{7*8}}"), &["Hello 42.56"]);
    assert_shows(ui.press("Ctrl-S"), &["Hello 42.56"]);
    assert_eq!(sandbox.read("a.j2"), "Hello {{ 6 * 7 }}.{{7*8}}\n");
}
