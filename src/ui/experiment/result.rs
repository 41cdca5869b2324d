//! The page with a result. If blame found a cause, the tree behind the page selects it.

use crate::model::{Turn, TurnId};
use crate::results::{Cause, LineKind, Stored};
use crate::ui::action::Action;
use crate::ui::editor::Editor;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::Page;
use crate::ui::shell::{Intent, Shell};
use crate::ui::sources::SourceFiles;
use crate::ui::theme::Tone;
use crate::ui::viewer::Jump;
use crate::ui::widgets::DocumentBuilder;

pub fn show(result: &Stored, turn: &Turn, shell: &mut Shell) {
    let mut document = DocumentBuilder::default();
    for line in result.lines(Some(Page::cells(shell.area))) {
        let tone = match line.kind {
            LineKind::Headline => Tone::Title,
            LineKind::Heading => Tone::Accent,
            LineKind::Text => Tone::Text,
            LineKind::Aside => Tone::Dim,
        };
        document.push(tone, &line.text).push(Tone::Text, "\n");
    }
    let page = Page::new(result.title(), document.finish());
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
    };
    shell.ask(Intent::Act(Action::Edit));
    // Sent in two steps, so that it is queued after the intent that opens the editor.
    shell.send(|(): &mut (), shell| shell.send(go_there));
}
