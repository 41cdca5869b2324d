//! The ways out when the file was changed from outside during an edit.

use similar::TextMerge;

use super::{Editor, OpenDraft};
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, MenuEntry};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::{DocumentBuilder, changes};
use crate::{Error, Result};

const MARKERS: [&str; 2] = ["<<<<<<< yours", ">>>>>>> the file's"];

#[derive(Debug, Clone, Copy)]
enum Resolution {
    Merge,
    SaveMine,
    TakeTheirs,
}

pub(super) fn refuse_markers(text: &str) -> Result<()> {
    match text.lines().position(|line| MARKERS.contains(&line)) {
        Some(index) => Err(Error::NotApplicable(format!(
            "not saved: line {} still marks the conflict; take the marks out",
            index + 1
        ))),
        None => Ok(()),
    }
}

/// `theirs` is the file's text now, or `None` if the file has gone.
pub(super) fn menu(draft: &dyn OpenDraft, theirs: Option<String>) -> List {
    let legend = if theirs.is_some() {
        "[-only in the file-] {+only in your draft+}"
    } else {
        "The file has been removed."
    };
    let mut preview = DocumentBuilder::default();
    preview.line(Tone::Dim, legend).append(&changes(
        theirs.as_deref().unwrap_or_default(),
        draft.text(),
    ));
    let preview = preview.finish();
    let entry = |what: &str, resolution| {
        let theirs = theirs.clone();
        let choose = move |shell: &mut Shell| {
            shell.send(move |editor: &mut Editor, shell| editor.resolve(resolution, theirs, shell));
        };
        MenuEntry::named(&[what], choose).with_preview(preview.clone())
    };
    let entries = vec![
        entry("merge both in the editor", Resolution::Merge),
        entry(
            "save mine over it; u brings the file's text back",
            Resolution::SaveMine,
        ),
        entry(
            "take the file's text; Ctrl-U brings mine back",
            Resolution::TakeTheirs,
        ),
    ];
    List::menu_of(
        format!("{} was changed from outside", draft.path()),
        &[Left("NOTHING WAS SAVED. WHAT NOW?")],
        entries,
    )
}

impl Editor {
    fn resolve(&mut self, resolution: Resolution, theirs: Option<String>, shell: &mut Shell) {
        let their_text = theirs.clone().unwrap_or_default();
        let start = self.draft.start().to_owned();
        self.draft.overrule(theirs);
        self.has_conflict = false;
        self.is_stale = true;
        match resolution {
            Resolution::Merge => {
                self.field
                    .replace(&merged(&start, &self.field.text(), &their_text))
            }
            Resolution::SaveMine => self.save_anyway(shell),
            Resolution::TakeTheirs => self.field.replace(&their_text),
        }
    }
}

/// Both sets of changes. Where they touch the same lines, both versions stand between the markers.
fn merged(start: &str, mine: &str, theirs: &str) -> String {
    let [start, mine, theirs] = [start, mine, theirs].map(|text| format!("{text}\n"));
    let merged = TextMerge::from_lines(&start, &mine, &theirs)
        .labels("", "yours", "the file's")
        .to_string();
    merged.strip_suffix('\n').unwrap_or(&merged).to_owned()
}
