//! The page with a result. If blame found a cause, the tree behind the page selects it.

use crate::model::{Turn, TurnId};
use crate::results::{Cause, Stored};
use crate::ui::action::Action;
use crate::ui::editor::Editor;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::Page;
use crate::ui::report;
use crate::ui::shell::{Intent, Shell};
use crate::ui::sources::SourceFiles;
use crate::ui::viewer::Jump;

pub fn show(result: &Stored, turn: &Turn, shell: &mut Shell) {
    let report = result.report(Some(Page::cells(shell.area)));
    let page = Page::new(result.title(), report::document(&report));
    let Some(cause) = result.causes().first() else {
        return shell.open(page);
    };
    shell.ask(Intent::Jump(jump_to(cause, turn)));
    // If only an earlier turn has the cause, there is no leaf here.
    let leaf = turn
        .find(&cause.section)
        .filter(|_| cause.from_turn.is_none())
        .cloned();
    let cause = cause.clone();
    let edit = move |files: &mut SourceFiles, shell: &mut Shell| {
        let source = cause.source.as_str().into();
        if !leaf.is_some_and(|leaf| files.edit_line(&leaf, source, shell)) {
            edit_selected(&cause, shell);
        }
    };
    shell.open(page.on_key(KeyScope::Cause, Action::Edit, edit));
}

fn jump_to(cause: &Cause, turn: &Turn) -> Jump {
    let section = Some(cause.section.as_str().into());
    if let Some(earlier) = cause.from_turn.and_then(TurnId::numbered) {
        return Jump::to(earlier, section);
    }
    let start = turn
        .find(&cause.section)
        .and_then(|leaf| leaf.text.find(&cause.text));
    Jump {
        range: start.map(|start| start..start + cause.text.len()),
        ..Jump::to(turn.id, section)
    }
}

/// Does what `e` does in the tree, and then goes to the sentence.
fn edit_selected(cause: &Cause, shell: &mut Shell) {
    let start = cause.text.lines().next().unwrap_or_default().to_owned();
    let go_there = move |editor: &mut Editor, _: &mut Shell| {
        editor.go_to_line(|text| Some(text.lines().position(|line| line.contains(&start))? + 1));
        editor.go_to_words(&start);
    };
    shell.ask(Intent::Act(Action::Edit));
    // Sent in two steps, so that it is queued after the intent that opens the editor.
    shell.send(|(): &mut (), shell| shell.send(go_there));
}
