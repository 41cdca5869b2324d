//! The whole state of the interface.

use std::collections::VecDeque;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use crossterm::event::Event;
use ratatui::layout::Rect;
use rustc_hash::FxHashMap;

use super::{Author, Editor, Mark, Overlay, Review, Run, Tab, View};
use crate::Error;
use crate::analysis::Query;
use crate::checks::{Checks, Finding};
use crate::config::Folders;
use crate::import::Input;
use crate::model::{SectionId, Trace};
use crate::run::Refiner;
use crate::tokens::Models;
use crate::ui::highlight::Colours;
use crate::ui::jobs::{Jobs, Lane, Message};
use crate::ui::theme::{Theme, Tone};
use crate::workspace::Workspace;

/// Settings, validated before the terminal is touched.
pub struct Setup {
    pub folders: Folders,
    pub models: Arc<Models>,
    pub theme: Theme,
    pub checks: Checks,
    pub sources: Vec<PathBuf>,
    pub mouse: bool,
    /// Where the picker looks for traces.
    pub trace_folder: PathBuf,
    /// The home whose coding agents' logs the picker also lists.
    pub home: Option<PathBuf>,
}

/// What to open: the traces if there are any, else the workspace, else the picker.
pub struct Launch {
    pub setup: Setup,
    pub traces: Vec<Input>,
    pub turn: Option<usize>,
    pub workspace: Option<Workspace>,
    /// Whether to start in the picker even if there is a workspace.
    pub pick: bool,
    /// Shown above the first screen.
    pub greeting: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Screen {
    Trace,
    Workspace,
}

/// How much of the trace there was when a search began.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Extent {
    pub turns: usize,
    pub restarts: usize,
    pub is_partial: bool,
}

type AfterEditor = Box<dyn FnOnce(&mut App, Result<(), String>)>;

/// What only the event loop can do.
pub enum Effect {
    Quit,
    Suspend,
    Redraw,
    CaptureMouse,
    Copy(String),
    RunEditor {
        path: PathBuf,
        line: Option<usize>,
        then: AfterEditor,
    },
}

pub struct App {
    pub setup: Setup,
    pub jobs: Jobs,
    pub typed_ahead: VecDeque<Event>,
    pub effects: Vec<Effect>,
    pub area: Rect,
    pub screen: Screen,

    pub run: Run,
    pub review: Review,
    pub refiner: Arc<Mutex<Refiner>>,
    pub trace_view: View,
    pub author: Option<Author>,
    pub workspace_view: View,
    pub editor: Option<Editor>,
    pub overlays: Vec<Overlay>,

    pub query: Option<Query>,
    pub searched: Extent,
    /// The sections of the turn on screen that have a finding or a note.
    pub flags: FxHashMap<SectionId, Mark>,
    pub colours: Colours,
    /// Stays until the next key.
    pub notice: Option<(String, Tone)>,
    pub greeting: Option<String>,

    /// Enter came before the answer that it was meant for.
    pub awaits_hit: bool,
    pub accept_when_filled: bool,
    /// The trace named on the command line has not given a turn yet, so its errors end the program.
    pub is_starting: bool,
    pub fatal: Option<Error>,
}

impl App {
    pub fn new(launch: Launch, sender: Sender<Message>) -> App {
        let mut app = App {
            refiner: Arc::new(Mutex::new(Refiner::new(
                &launch.setup.sources,
                &launch.setup.folders,
            ))),
            setup: launch.setup,
            jobs: Jobs::new(sender),
            typed_ahead: VecDeque::new(),
            effects: Vec::new(),
            area: Rect::ZERO,
            screen: Screen::Trace,
            run: Run::default(),
            review: Review::default(),
            trace_view: View::default(),
            author: None,
            workspace_view: View::default(),
            editor: None,
            overlays: Vec::new(),
            query: None,
            searched: Extent::default(),
            flags: FxHashMap::default(),
            colours: Colours::default(),
            notice: None,
            greeting: launch.greeting,
            awaits_hit: false,
            accept_when_filled: false,
            is_starting: !launch.traces.is_empty(),
            fatal: None,
        };
        if let Some(workspace) = launch.workspace {
            app.open_workspace(workspace);
        }
        match (launch.traces.is_empty(), &app.author) {
            (false, _) => app.open_trace(launch.traces, launch.turn),
            (true, Some(_)) if !launch.pick => app.screen = Screen::Workspace,
            (true, _) => app.pick_trace(false),
        }
        app
    }

    pub fn view(&self) -> &View {
        if self.screen == Screen::Trace {
            &self.trace_view
        } else {
            &self.workspace_view
        }
    }

    pub fn view_mut(&mut self) -> &mut View {
        if self.screen == Screen::Trace {
            &mut self.trace_view
        } else {
            &mut self.workspace_view
        }
    }

    pub fn tabs(&self) -> &'static [Tab] {
        &Tab::ALL[..if self.screen == Screen::Trace && self.author.is_some() {
            6
        } else {
            5
        }]
    }

    pub fn workspace(&self) -> Option<Workspace> {
        self.author.as_ref().map(|author| author.workspace.clone())
    }

    /// The open trace or, on the workspace's screen, its one assembled turn.
    pub fn shown_trace(&self) -> Trace {
        match self.screen {
            Screen::Trace => self.run.trace.clone(),
            Screen::Workspace => Trace::of_one(self.workspace_view.turn.clone()),
        }
    }

    pub fn findings(&self) -> &Arc<Vec<Finding>> {
        match &self.author {
            Some(author) if self.screen == Screen::Workspace => &author.findings,
            _ => &self.review.findings,
        }
    }

    pub fn findings_pending(&self) -> bool {
        match &self.author {
            Some(author) if self.screen == Screen::Workspace => {
                author.stale || self.jobs.is_busy(Lane::Checks)
            }
            _ => self.run.analysed == 0 && !self.run.inputs.is_empty(),
        }
    }

    /// What could not be read, of the files behind this screen.
    pub fn problems(&self) -> Vec<String> {
        match &self.author {
            Some(author) if self.screen == Screen::Workspace => author
                .workspace
                .problems()
                .iter()
                .map(ToString::to_string)
                .collect(),
            _ => self
                .run
                .problems()
                .map(ToString::to_string)
                .chain(self.review.problems.clone())
                .collect(),
        }
    }

    pub fn is_loading(&self) -> bool {
        self.run.loading.is_some()
    }

    pub fn awaits_first_turn(&self) -> bool {
        self.is_loading() && self.run.trace.turns.is_empty()
    }

    /// Whether work is under way that usually ends within a frame.
    pub fn is_about_to_change(&self) -> bool {
        [Lane::Highlight, Lane::Detail, Lane::Assembly]
            .into_iter()
            .any(|lane| self.jobs.is_busy(lane))
    }

    pub fn tell(&mut self, text: impl Display) {
        self.notice = Some((text.to_string(), Tone::Accent));
    }

    pub fn warn(&mut self, text: impl Display) {
        self.notice = Some((text.to_string(), Tone::Error));
    }

    pub fn report(&mut self, result: Result<impl Display, impl Display>) {
        match result {
            Ok(text) => self.tell(text),
            Err(text) => self.warn(text),
        }
    }

    /// Ends the program with an error.
    pub fn fail(&mut self, error: Error) {
        self.fatal = Some(error);
        self.effects.push(Effect::Quit);
    }
}
