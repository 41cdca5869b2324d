//! The form of a bot's settings.

use insta::assert_snapshot;

use super::*;

const CLERK: &str = "w/bots/clerk/bot.toml";

fn with_clerk(file: &str) -> (Sandbox, Headless) {
    let (sandbox, _) = starter();
    sandbox.write(CLERK, file);
    let tools = json!([{"name": "read_a"}, {"name": "read_b"}, {"name": "search_orders"}]);
    sandbox.write("w/tools.json", tools.to_string());
    let ui = open_starter(&sandbox);
    (sandbox, ui)
}

#[test]
fn the_form_shows_every_setting_over_the_prompt() {
    let (_sandbox, mut ui) = starter();
    assert_snapshot!(ui.press("c").screen());
}

#[test]
fn each_change_is_saved_with_the_comments_and_is_what_render_gives() {
    let file = "# The clerk.\r\nname = \"Clerk\" # shown\r\n# Cheap.\r\nbudget = 900 # for now\r\n";
    let (sandbox, mut ui) = with_clerk(file);
    ui.press("c Enter X Enter j Enter Kind. Enter");
    ui.press("/ mode Enter / task Enter / reasoning Enter j Enter");
    ui.press("/ model Enter gpt-4.1 Enter / budget Enter Ctrl-U 2,000 Enter");
    assert_eq!(
        sandbox.read(CLERK).replace("\r\n", "|"),
        "# The clerk.|name = \"ClerkX\" # shown|# Cheap.|budget = 2000 # for now|\
         description = \"Kind.\"|mode = \"task\"|reasoning = \"planning\"|model = \"gpt-4.1\"|"
    );
    let prompt = rendered(&sandbox);
    assert_shows(
        ui.press("K K K K"),
        &["Bot settings", prompt.lines().next().unwrap()],
    );
    ui.press("d");
    assert!(sandbox.read(CLERK).contains("# Cheap.\r\n# for now\r\n"));
    ui.press("u u u u u u u");
    assert_eq!(sandbox.read(CLERK), file);
}

#[test]
fn a_budget_that_is_no_number_is_asked_for_again() {
    let (sandbox, mut ui) = with_clerk("");
    ui.press("c / budget Enter lots Enter");
    assert_shows(&mut ui, &["`lots` is no number", "The most tokens"]);
    assert_eq!(sandbox.read(CLERK), "");
}

#[test]
fn skills_and_tools_are_ticked_and_a_pattern_gives_way_to_its_other_names() {
    let (sandbox, mut ui) = with_clerk("tools = ['read_*'] # mine\n");
    ui.press("c / tools Enter");
    assert_shows(&mut ui, &["[x] read_a", "[ ] search_orders", "[x] read_*"]);
    assert_shows(
        ui.press("Space j j Space"),
        &["[ ] read_a", "[x] search_orders"],
    );
    assert_shows(ui.press("Esc / skills Enter"), &["[x] no list"]);
    ui.press("Space");
    let tools = "tools = [\"read_b\", \"search_orders\"] # mine\n";
    assert_eq!(
        sandbox.read(CLERK),
        format!("{tools}skills = [\"lookup\"]\n")
    );
    ui.press("j Space");
    assert_eq!(sandbox.read(CLERK), tools);
}

#[test]
fn rules_and_resources_are_added_reworded_and_removed() {
    let (sandbox, mut ui) = with_clerk("mode = 'agent'\nrules = 'Read.'\n");
    ui.press("c / rules Enter Enter ! Enter G Enter Smile. Enter");
    assert!(rendered(&sandbox).contains("- Read.!\n\n- Smile."));
    ui.press("g d Esc / resources Enter Enter FAQ Enter Answers. Enter");
    assert_eq!(
        sandbox.read(CLERK),
        "mode = 'agent'\nrules = [\"Smile.\"]\n\n[[resources]]\nname = \"FAQ\"\ndescription = \"Answers.\"\n"
    );
}

#[test]
fn the_form_comes_back_after_the_editor_and_has_the_switches() {
    let (sandbox, mut ui) = with_clerk("mode = 'persona'\n");
    assert_shows(ui.press("c / goal Enter"), &["Editing persona goal"]);
    assert_shows(ui.press("Help. Ctrl-S"), &["Bot settings", "Help."]);
    ui.press("j j Enter j Enter");
    assert_eq!(
        sandbox.read(CLERK),
        "mode = 'persona'\ngoal = \"Help.\"\nadvanced = true\nsystem_tools = []\n"
    );
    ui.press("j Enter Own. Ctrl-S");
    assert!(sandbox.read("w/bots/clerk/advanced.md").starts_with("Own."));
    ui.press("d y");
    assert!(!sandbox.path("w/bots/clerk/advanced.md").exists());
}

#[test]
fn a_file_that_cannot_be_read_opens_in_the_editor() {
    let (_sandbox, mut ui) = with_clerk("budget = 'much'\n");
    assert_shows(
        ui.press("c"),
        &["Editing bots/clerk/bot.toml", "mend this first"],
    );
}

#[test]
fn a_field_that_was_changed_while_it_was_typed_is_not_overwritten() {
    let (sandbox, mut ui) = with_clerk("name = 'Clerk'\n");
    ui.press("c Enter X");
    sandbox.write(CLERK, "name = 'Theirs'\n");
    assert_shows(ui.press("Enter"), &["changed meanwhile"]);
    assert_eq!(sandbox.read(CLERK), "name = 'Theirs'\n");

    ui.press("Esc j Enter Kind.");
    sandbox.write(CLERK, "name = 'Again'\n");
    ui.press("Enter");
    assert_eq!(
        sandbox.read(CLERK),
        "name = 'Again'\ndescription = \"Kind.\"\n"
    );
}
