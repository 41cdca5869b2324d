//! Everything a key can ask for. The key table says what each one does.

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
    Tab(usize),
    Search,
    NextMatch(Way),
    Sort,
    Filter,
    Copy,
    Info,
    Findings,
    SwitchScreen,
    Open,

    Step(Way),
    StepToChange(Way),
    StepToFailure(Way),
    StepToPerson(Way),
    StepToToolError(Way),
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
    Export,
    Replay,
    SaveScenario,
    Ask,
    Blame,

    Edit,
    EditOutside,
    Reset,
    Undo,
    Redo,
    EditHistory,
    SwitchLayer,
    Templates,
    Bots,
    Scenarios,
    Modes,
    ToggleAdvanced,
    ToggleSystemTool,
    ToggleGroupChat,
    BotSettings,
    RunTests,
    NewSkill,
    Publish,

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
