//! The table of bots against keys, and the pane of uncommitted changes.

use insta::assert_snapshot;

use super::*;

fn with_overrides() -> Sandbox {
    let (sandbox, _) = starter();
    sandbox.write("w/prompts/role.md", "Be careful.\n");
    sandbox.write("w/bots/guide/prompts/role.md", "Be quick.\n");
    sandbox.write("w/bots/assistant/system.md", "Own.\n");
    sandbox
}

#[test]
fn the_table_names_the_layer_that_wins_in_each_cell() {
    let sandbox = with_overrides();
    assert_snapshot!(open_starter(&sandbox).press("B j").screen());
}

#[test]
fn a_cell_is_edited_and_reset_at_its_own_layer() {
    let sandbox = with_overrides();
    let mut ui = open_starter(&sandbox);
    assert_shows(ui.press("B j r"), &["no override", "prompts/role.md"]);
    assert_shows(ui.press("e Hm. Esc"), &[">workspace*"]);
    assert_shows(ui.press("e Ctrl-S"), &["Which layer wins", ">bot"]);
    assert_eq!(
        sandbox.read("w/bots/clerk/prompts/role.md"),
        "Hm.Be careful.\n"
    );
    assert_shows(ui.press("l r y"), &[">(workspace)"]);
    assert!(!sandbox.path("w/bots/guide/prompts/role.md").exists());
    assert_shows(ui.press("u"), &[">(bot)"]);
    ui.press("h h h e No. Ctrl-S g j l e My Ctrl-S");
    assert_eq!(sandbox.read("w/prompts/role.md"), "No.Be careful.\n");
    assert_eq!(sandbox.read("w/bots/assistant/system.md"), "MyOwn.\n");
}

#[test]
fn the_table_scrolls_to_every_bot_at_any_size() {
    let sandbox = with_overrides();
    for number in 10..40 {
        sandbox.write(&format!("w/bots/z{number}/bot.toml"), "");
    }
    let mut ui = open_starter(&sandbox);
    ui.press("B").press(&"l ".repeat(40));
    for (width, height) in [(200, 60), (80, 24), (40, 12)] {
        ui.resize(width, height);
        assert_shows(&mut ui, &["z39", ">(default)"]);
    }
    ui.resize(24, 8);
    assert_shows(&mut ui, &["KEY"]);
}

#[test]
fn the_pane_says_what_the_edits_do_to_each_bot() {
    let sandbox = with_overrides();
    assert_shows(open_starter(&sandbox).press("D"), &["no git repository"]);
    sandbox.commit();
    assert_shows(
        open_starter(&sandbox).press("D"),
        &["No prompt has changed"],
    );
    sandbox.write("w/prompts/role.md", "Be careful.\nAsk first.\n");
    sandbox.write("w/bots/clerk/bot.toml", "mode = 'agent'\n");
    let mut ui = open_starter(&sandbox);
    assert_snapshot!(ui.press("b k Enter D j").screen());
    assert_shows(ui.press("j"), &["Hidden from guide by its own override"]);
    assert_lacks(&mut ui, "Breaks");
    assert_shows(ui.press("k Enter"), &["clerk  order", "[expect] fails"]);
}
