//! Learning the keys: help, the footer, the palette, and keys that say why they do nothing.

use crossterm::event::Event;

use super::*;

#[test]
fn the_palette_finds_an_action_by_its_words() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    assert_shows(
        ui.press("Ctrl-P failed Space next Enter"),
        &["This call failed"],
    );
    assert_lacks(ui.press("Ctrl-P Esc"), "Actions");
}

#[test]
fn help_opens_on_the_keys_that_matter_on_each_screen() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    assert_shows(
        ui.press("?"),
        &["To start with", "as a transcript", "Ctrl-P"],
    );
    assert_shows(ui.press("Esc w ?"), &["To start with", "pick a scenario"]);
}

#[test]
fn the_footer_follows_the_context_and_uses_its_width() {
    let sandbox = samples();
    let mut ui = incident(&sandbox);
    assert_lacks(&mut ui, "c costs");
    assert_shows(ui.press("Tab"), &["Esc back", "y copy"]);
    ui.resize(200, 30);
    assert_shows(ui.press("Esc"), &["c costs"]);
}

#[test]
fn a_key_that_cannot_act_says_why() {
    let mut ui = open_lines(&Sandbox::new(), &[chat("S", &["Hi"])]);
    assert_shows(ui.press("&"), &["& does nothing here; ? lists the keys"]);
    assert_shows(ui.press("W"), &["W does nothing here. In a workspace"]);
    assert_shows(ui.press("6"), &["nothing to replay"]);
    assert_shows(ui.press("j Space"), &["nothing to fold"]);
}

#[test]
fn control_z_undoes_in_every_field() {
    for opening in ["m", "/", ":", "e"] {
        let sandbox = samples();
        let mut ui = incident(&sandbox);
        ui.press(opening).send(Event::Paste("oops".into()));
        assert_lacks(ui.press("Ctrl-Z"), "oops");
        assert_shows(ui.press("Ctrl-R"), &["oops"]);
    }
}

#[test]
fn every_hit_is_listed_with_its_context() {
    let mut ui = open_lines(
        &Sandbox::new(),
        &[chat("Never refund twice.", &["A refund, please."])],
    );
    assert_shows(
        ui.press("/ refund"),
        &["Never refund twice.", "A refund, please."],
    );
}
