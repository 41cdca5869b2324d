//! Every action of the screen, found by typing words of its description.

use crate::ui::action::Action;
use crate::ui::keys::{self, KeyScope};
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, MenuEntry};
use crate::ui::shell::Intent;
use crate::ui::theme::Tone;

pub fn palette(active: &[KeyScope]) -> List {
    let mut entries = Vec::new();
    for binding in keys::bindings(active) {
        let action = binding.action;
        if !matches!(action, Action::Move(_) | Action::Palette) {
            let cells = [
                (binding.help.to_owned(), Tone::Text),
                (binding.keys[0].to_owned(), Tone::Key),
            ];
            entries.push(MenuEntry::new(cells, move |shell| {
                shell.ask(Intent::Act(action))
            }));
        }
    }
    List::menu_of("Actions", &[Left("TYPE TO FIND"), Left("KEY")], entries).narrowed_by_typing()
}
