//! Editing a draft in `$EDITOR`. That works on a copy, so that its result is saved, and can be
//! undone, like any other edit.

use std::time::{Duration, Instant};

use super::{Editor, OpenDraft};
use crate::Result;
use crate::ui::action::Action;
use crate::ui::shell::{Effect, Shell};

/// A program that returns sooner, with nothing changed, has probably only opened a window.
const QUICKEST_EDIT: Duration = Duration::from_secs(2);

pub fn edit_outside(draft: Box<dyn OpenDraft>, shell: &mut Shell) -> Result<()> {
    let path = draft.lend()?;
    let started = Instant::now();
    let then = move |ended, shell: &mut Shell| {
        let taken = take_back(draft, ended, started.elapsed(), shell);
        shell.warn_if_failed(taken);
    };
    shell.perform(Effect::RunEditor {
        path,
        line: None,
        then: Box::new(then),
    });
    Ok(())
}

fn take_back(
    mut draft: Box<dyn OpenDraft>,
    ended: Result<(), String>,
    took: Duration,
    shell: &mut Shell,
) -> Result<()> {
    let lent_text = draft.text().to_owned();
    draft.take_back()?;
    match ended {
        // The copy stays, since the window may still save it.
        Ok(()) if draft.text() == lent_text && took < QUICKEST_EDIT => {
            shell.tell("the editor returned at once; give $EDITOR its --wait option. What you save there becomes a draft");
        }
        Ok(()) => {
            Editor::open(draft, shell);
            shell.send(|editor: &mut Editor, shell| editor.act(Action::Save, shell));
        }
        Err(why) if draft.is_changed() => {
            Editor::open(draft, shell);
            shell.warn(format!("{why}, so this is not saved yet"));
        }
        Err(why) => {
            draft.discard()?;
            shell.warn(why);
        }
    }
    Ok(())
}
