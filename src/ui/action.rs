//! Everything a key can ask for. The key table says what each one does.

use super::detail::Tab;
use crate::notes::Verdict;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Quit,
    Suspend,
    Redraw,
    Help,
    Palette,
    Back,
    ToggleMouse,

    Move(Motion),
    Left,
    Right,
    Accept,
    ToggleFold,
    FoldAll(bool),
    SwitchPane,
    Zoom,
    Verbatim,
    ScrollText(Way),
    OpenTab(Tab),
    Search,
    NextMatch(Way),
    Sort,
    Filter,
    Copy,
    CopyAll,
    Info,
    Findings,
    SwitchScreen,
    Open,

    Step(Way, Landmark),
    Transcript,
    Overview,
    GoToTurn,
    Turns,
    StayInThread,
    NewOnly,
    Follow,
    Pin,
    PinOther,
    Costs,
    Prompts,
    CompareRuns,
    FilterTurns,
    Note,
    Notes,
    Mark(MarkAction),
    Tags,
    Sample,
    Contrast,
    Export,
    Replay,
    SaveScenario,
    Ask,
    Blame,
    Rerun,

    Edit,
    EditOutside,
    Reset,
    Undo,
    Redo,
    EditHistory,
    SwitchLayer,
    Workspace(WorkspaceAction),

    Save,
    Complete,
    UndoTyping,
    RedoTyping,
    Discard,
    FlagNote,
    NewLine,
    Narrow,
    Delete,
    Confirm,
}

/// What a reviewer does to a conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MarkAction {
    Judge(Verdict),
    Tag,
    Clear,
    TakeBack,
}

/// What only the workspace's screen does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkspaceAction {
    Templates,
    Bots,
    Scenarios,
    StepScenario(Way),
    Modes,
    ToggleAdvanced,
    ToggleSystemTool,
    ToggleGroupChat,
    BotSettings,
    Layers,
    Changes,
    New,
    RunTests,
    NewSkill,
    Publish,
}

/// The turns that a step stops at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Landmark {
    Turn,
    Change,
    Failure,
    Person,
    ToolError,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Back,
    Forward,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    Rows(isize),
    HalfPage(Way),
    Page(Way),
    Edge(Way),
}

impl Way {
    pub fn sign(self) -> isize {
        if self == Way::Back { -1 } else { 1 }
    }
}

impl Motion {
    /// A few rows, as for one notch of the wheel.
    pub fn nudge(way: Way) -> Motion {
        Motion::Rows(3 * way.sign())
    }

    /// How many rows it moves in a pane of this height.
    pub fn rows(self, height: usize) -> isize {
        match self {
            Motion::Rows(rows) => rows,
            Motion::HalfPage(way) => way.sign() * (height / 2).max(1) as isize,
            Motion::Page(way) => way.sign() * height.saturating_sub(1).max(1) as isize,
            Motion::Edge(way) => way.sign() * isize::MAX,
        }
    }
}
