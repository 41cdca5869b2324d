//! `ask` and `blame`. Each goes through the same steps: a filter to correct, a quote to agree to, a
//! box that Esc stops, and the result.

mod result;
mod running;

use std::sync::Arc;

use running::{Plan, start};

use super::editor::Editor;
use super::keys::KeyScope;
use super::overlays::Heading::Left;
use super::overlays::{LinePrompt, List, MenuEntry};
use super::screen::Screen;
use super::shell::Shell;
use super::theme::Tone;
use super::viewer::Viewer;
use crate::experiment::{
    Ask, Blame, Change, Changed, Question, Setup, USUAL_SAMPLES, proposed_filter,
};
use crate::filter::Filter;
use crate::model::{Trace, Turn};
use crate::replay::{Replayer, Today};
use crate::results::Stored;
use crate::workspace::Workspace;
use crate::{Error, Result};

/// Makes the turn as it is and as it is changed. It runs in the background.
type Variants = Arc<dyn Fn(&Setup) -> Result<(Arc<Turn>, Option<Changed>)> + Send + Sync>;

/// `B`: looks for the sentence that causes this turn's reply.
pub fn blame(screen: &dyn Screen, shell: &mut Shell) {
    let trace = screen.trace();
    let turn = screen.viewer().turn().clone();
    let title = "Blame: find what makes the reply match this filter";
    with_filter(
        title,
        &usual_filter(screen.viewer()),
        shell,
        move |when, setup| {
            Blame::plan(&trace, &turn, when, setup)
                .map(|blame| Plan::Blame(blame.into(), turn.clone()))
        },
    );
}

/// `Q`: a menu of what can be changed, and of the results so far.
pub fn open_menu(screen: &dyn Screen, workspace: Option<&Workspace>, shell: &mut Shell) {
    let viewer = screen.viewer();
    let filter = usual_filter(viewer);
    let mut entries = Vec::new();
    let mut offer = |label: String, variants: Variants| {
        let filter = filter.clone();
        entries.push(MenuEntry::named(&[&label], move |shell| {
            ask(variants, &filter, shell)
        }));
    };
    let trace = screen.trace();
    let turn = viewer.turn();
    offer("as it is".into(), variants(&trace, turn, Change::default()));
    if screen.scope() == KeyScope::Trace && shell.setup.can_replay(workspace) {
        offer(
            "under today's templates and sources".into(),
            replayed(turn, shell.setup.today(workspace)),
        );
    }
    let selected = viewer.selected().map(|section| section.id.to_string());
    let removals = selected.iter().map(|id| Change {
        without: vec![id.clone()],
        ..Change::default()
    });
    let left_out = selected.iter().map(String::as_str).chain([Change::TRIMMED]);
    let restorations = left_out.map(|id| Change {
        with: vec![id.into()],
        ..Change::default()
    });
    for change in removals.chain(restorations) {
        if let Some(changed) = change.apply(&trace, turn, None) {
            offer(changed.label, variants(&trace, turn, change));
        }
    }
    entries.push(other_model(trace, turn.clone(), filter));
    entries.extend(
        viewer
            .results()
            .iter()
            .rev()
            .map(|result| earlier(result, turn)),
    );
    let headings = [Left("NOTHING IS SENT UNTIL YOU AGREE")];
    shell.open(List::menu_of("Ask the model again", &headings, entries));
}

/// Ctrl-T: compares the turn under the editor's unsaved text with the turn as it is.
pub fn ask_with_draft(editor: &Editor, viewer: &Viewer, shell: &mut Shell) {
    let Some((previewer, text)) = editor.previewer_and_text() else {
        return shell.warn("this file is no part of a prompt");
    };
    let variants: Variants = Arc::new(move |_| {
        let [before, after] = previewer.before_and_after(text.clone())?;
        let edits = previewer.edits(&text);
        if edits.is_empty() {
            return compared(before, after, "with the draft");
        }
        let changed = Changed::to(after, "with the draft");
        Ok((before, Some(Changed { edits, ..changed })))
    });
    ask(variants, &usual_filter(viewer), shell);
}

fn variants(trace: &Trace, turn: &Arc<Turn>, change: Change) -> Variants {
    let trace = trace.clone();
    let turn = turn.clone();
    Arc::new(move |_| Ok((turn.clone(), change.apply(&trace, &turn, None))))
}

fn replayed(turn: &Arc<Turn>, today: Today) -> Variants {
    let turn = turn.clone();
    Arc::new(move |setup| {
        let replayed = Replayer::new(&today, &setup.models).turn(&turn);
        replayed.require_sendable()?;
        compared(replayed.recorded, replayed.turn, "replayed")
    })
}

fn compared(
    before: Arc<Turn>,
    after: Arc<Turn>,
    label: &str,
) -> Result<(Arc<Turn>, Option<Changed>)> {
    let body = |turn: &Turn| turn.request.as_ref().map(ToString::to_string);
    if before.request.is_some() && body(&before) == body(&after) {
        return Err(Error::NotApplicable(
            "the edit changes nothing in this turn".into(),
        ));
    }
    Ok((before, Some(Changed::to(after, label))))
}

fn other_model(trace: Trace, turn: Arc<Turn>, filter: String) -> MenuEntry {
    MenuEntry::named(&["with another model"], move |shell| {
        let recorded = turn.model.clone().unwrap_or_default();
        shell.open(LinePrompt::new(
            "Model",
            &recorded,
            move |(): &mut (), model, shell| {
                let change = Change {
                    model: Some(model.into()),
                    ..Change::default()
                };
                ask(variants(&trace, &turn, change), &filter, shell);
                Ok(())
            },
        ));
    })
}

fn earlier(stored: &Stored, turn: &Arc<Turn>) -> MenuEntry {
    let stored = stored.clone();
    let turn = turn.clone();
    MenuEntry::new(
        [(format!("see again: {}", stored.title()), Tone::Dim)],
        move |shell| result::show(&stored, &turn, shell),
    )
}

fn ask(variants: Variants, filter: &str, shell: &mut Shell) {
    let title = "Ask: count the replies that match this filter";
    with_filter(title, filter, shell, move |when, setup| {
        let (turn, changed) = variants(&setup)?;
        let question = Question {
            turn: turn.clone(),
            changed,
            when: Some(when),
        };
        Ask::plan(vec![question], USUAL_SAMPLES, setup).map(|ask| Plan::Ask(ask.into(), turn))
    });
}

fn with_filter(
    title: &str,
    proposed: &str,
    shell: &mut Shell,
    plan: impl FnOnce(Filter, Setup) -> Result<Plan> + Clone + Send + Sync + 'static,
) {
    shell.open(LinePrompt::new(
        title,
        proposed,
        move |(): &mut (), typed, shell| {
            let when = Filter::of_reply(typed)?;

            start(move |setup| plan(when, setup), shell);
            Ok(())
        },
    ));
}

/// The filter that was last used on this turn, or else one that fits its reply.
fn usual_filter(viewer: &Viewer) -> String {
    let mut results = viewer.results().iter().rev();
    let used = results.find_map(Stored::when).map(str::to_owned);
    used.or_else(|| proposed_filter(viewer.turn()))
        .unwrap_or_else(|| "calls:*".into())
}
