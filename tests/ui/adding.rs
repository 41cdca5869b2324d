//! Adding memories, Jinja templates, includes and expectations.

use super::*;

const ROLE: &str = "w/bots/clerk/prompts/role.md";
const JINJA: &str = "w/bots/clerk/prompts/role.j2";

#[test]
fn a_memory_is_added_for_all_or_for_one_bot_and_is_selected() {
    let (sandbox, mut ui) = starter();
    let before = sandbox.read("w/memory/notes.toml");
    ui.press("Ctrl-N Enter Each Space order Space \"ships\". Enter");
    assert!(
        selected(&mut ui).contains("mem-each-order"),
        "{}",
        ui.screen()
    );
    assert!(rendered(&sandbox).contains("Each order \"ships\"."));
    ui.press("Ctrl-N j Enter Each Space order Space ships! Enter");
    let added = "\n[[memory]]\nid = \"mem-each-order-ships-2\"\ntext = \"Each order ships!\"\nbot = \"clerk\"\n";
    let after = sandbox.read("w/memory/notes.toml");
    assert!(
        after.starts_with(&before) && after.ends_with(added),
        "{after}"
    );
}

#[test]
fn the_first_memory_makes_its_file() {
    let (sandbox, _) = starter();
    std::fs::remove_dir_all(sandbox.path("w/memory")).unwrap();
    open_starter(&sandbox).press("Ctrl-N Enter Tea. Enter");
    assert_eq!(
        sandbox.read("w/memory/notes.toml"),
        "[[memory]]\nid = \"mem-tea\"\ntext = \"Tea.\"\n"
    );
}

#[test]
fn a_template_becomes_jinja_in_one_step_and_sends_the_same() {
    let (sandbox, _) = starter();
    let text =
        "You are {bot_name}. Use `{% raw %}`, `{# a #}`, ${{ secret }} and {\"a\": {\"b\": 1}}.\n";
    sandbox.write(ROLE, text);
    let before = rendered(&sandbox);
    let mut ui = open_starter(&sandbox);
    ui.press("Ctrl-N / Jinja Enter / role Enter");
    assert_shows(&mut ui, &["Editing role", "You are {{ bot_name }}."]);
    assert!(!sandbox.path(ROLE).exists());
    assert_eq!(rendered(&sandbox), before);
    assert_shows(
        ui.press("{{ Space bot_d Tab"),
        &["{{ bot_description }}You"],
    );
    ui.press("Ctrl-G y u");
    assert!(!sandbox.path(JINJA).exists());
    assert_eq!(sandbox.read(ROLE), text);
}

#[test]
fn every_built_in_key_sends_the_same_as_jinja() {
    let (sandbox, _) = starter();
    let folders = Folders::under(&sandbox.path("user"));
    let workspace = Workspace::open(&sandbox.path("w")).unwrap();
    let prompts = || {
        let now = workspace.reload();
        let of_mode = |mode: &promptscope::workspace::Name| {
            let scenario = promptscope::workspace::Scenario {
                mode: Some(mode.clone()),
                ..now.scenario("visit").unwrap().clone()
            };
            let assembly = now.assemble_scenario(&scenario, None, &Models::builtin());
            assembly.unwrap().line["request"].clone()
        };
        Vec::from_iter(now.modes().map(of_mode))
    };
    let before = prompts();
    let writer = promptscope::workspace::Writer::new(&workspace, &folders);
    for key in workspace.keys() {
        writer.make_jinja(&workspace, key, None).unwrap();
    }
    assert_eq!(prompts(), before);
}

#[test]
fn an_include_is_made_previewed_and_shared() {
    let (sandbox, mut ui) = starter();
    ui.press("Ctrl-N / include Enter / role Enter ../tone Enter");
    assert_shows(&mut ui, &["cannot name a part"]);
    ui.press("Ctrl-U tone Enter Okapi.");
    assert_eq!(ui.screen().matches("Okapi.").count(), 2, "{}", ui.screen());
    ui.press("Ctrl-S Ctrl-N / include Enter / policy Enter tone Enter Esc");
    assert!(
        sandbox
            .read(JINJA)
            .ends_with("{% include \"parts/tone.j2\" %}\n")
    );
    assert_eq!(rendered(&sandbox).matches("Okapi.").count(), 2);
    ui.press("u u u");
    assert!(!sandbox.path(JINJA).exists() && !sandbox.path("w/prompts/parts/tone.j2").exists());
}

#[test]
fn a_draft_is_not_left_without_its_file() {
    let (sandbox, mut ui) = starter();
    ui.press("t / role Enter Mine. Esc Ctrl-N / Jinja Enter / role Enter");
    assert_shows(&mut ui, &["save or discard your draft"]);
    assert!(!sandbox.path(JINJA).exists());
}

#[test]
fn expectations_are_added_and_tested_at_once() {
    let (sandbox, _) = starter();
    let scenario = "bot = 'clerk' # Mine.\ntask = 'Where is my order?'\n";
    sandbox.write("w/scenarios/order.toml", scenario);
    let mut ui = open_starter(&sandbox);
    ui.press("j");
    let expect = "Ctrl-N / expectation Enter /";
    for keys in ["present Enter", "tools Enter", "lacks Enter Okapi Enter"] {
        assert_shows(ui.press(expect).press(keys), &["order passes"]);
    }
    ui.press(expect).press("reply Enter sent:x Enter");
    assert_shows(&mut ui, &["describe the reply"]);
    ui.press("Esc")
        .press(expect)
        .press("max_tokens Enter Ctrl-U 5 Enter");
    assert_shows(&mut ui, &["order now fails: should take at most 5"]);
    let added = "\n[expect]\npresent = [\"policy\"]\ntools = [\"search_orders\"]\nlacks = [\"Okapi\"]\nmax_tokens = 5\n";
    assert_eq!(
        sandbox.read("w/scenarios/order.toml"),
        format!("{scenario}{added}")
    );
    assert_eq!(sandbox.run(&["test", "-w", "w"]).code, 1);
}
