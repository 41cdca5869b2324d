//! What an overlay's answer is for.

use std::ops::Range;
use std::path::PathBuf;

use super::{Base, Filter, Tab};
use crate::model::SectionId;
use crate::notes::{Note, Notebook};
use crate::workspace::{Selection, Target};

/// What choosing a row, or answering yes, does.
#[derive(Clone, Default)]
pub enum Choice {
    #[default]
    Nothing,
    Jump(Jump),
    /// A jump, and then to the first match of the search there.
    Hit(Jump),
    Filter(Filter),
    /// Asks for one line, with this title and first text.
    Ask(String, String, Asks),
    OpenTrace(PathBuf),
    /// Lists this trace's turns, to pin one.
    PinFrom(PathBuf),
    Pin(Base),
    /// The note's index, and where it is.
    Note(usize, Option<Jump>),
    DeleteNote(Notebook, Box<Note>),
    /// Closes the prompt under the question.
    DiscardTyping,
    /// Assembles this, then goes to a section of it.
    Select(Selection, Option<Jump>),
    Edit(Target),
    Reset(Target),
    DiscardDraft,
    /// What to do about the text that the file has now.
    Resolve(Resolution, Option<String>),
}

/// A place in the trace, or in the assembled turn.
#[derive(Debug, Clone, Default)]
pub struct Jump {
    pub turn: usize,
    pub section: Option<SectionId>,
    pub range: Option<Range<usize>>,
    pub tab: Option<Tab>,
}

#[derive(Debug, Clone, Copy)]
pub enum Resolution {
    SaveMine,
    TakeTheirs,
    Merge,
}

/// What a typed line is for.
#[derive(Clone)]
pub enum Asks {
    Turn,
    TraceToOpen,
    TraceToPin,
    Note(Box<NoteDraft>),
    ExportPath(ExportKind),
    NewBot,
    NewScenario,
}

#[derive(Clone)]
pub struct NoteDraft {
    pub notebook: Notebook,
    /// Where it is attached, with no words yet if it is new.
    pub note: Note,
    pub flagged: bool,
    /// For a new note, the place that Tab switches to.
    pub elsewhere: Option<Note>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExportKind {
    RunReport,
    TurnReport,
    Extract,
    Request,
    ReplayedRequest,
}

impl NoteDraft {
    pub fn title(&self) -> String {
        let anchor = &self.note.anchor;
        let section = anchor
            .section
            .as_ref()
            .map(|id| format!(", {id}"))
            .unwrap_or_default();
        format!(
            "{} on turn {}{section}",
            if self.flagged { "Flagged note" } else { "Note" },
            anchor.turn
        )
    }
}
