//! What every feature is handed: the settings, background jobs, the notice line, and ways to reach
//! other features and the terminal.

mod jobs;
mod launch;
mod update;
mod watching;

use std::collections::VecDeque;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::mpsc::Sender;

use ratatui::layout::Rect;

pub use jobs::{Jobs, Lane, Post, Wakeup};
pub use launch::{Launch, Setup};
pub use update::{Feature, Update};
pub use watching::{LOOK_EVERY, Watcher};

use super::action::Action;
use super::editor::{Editor, Ending};
use super::overlays::Overlay;
use super::screen::ScreenKind;
use super::theme::Tone;
use super::viewer::Jump;
use super::widgets::Toned;
use crate::edit::Unrecorded;
use crate::{Error, Result};

/// Something that a feature asks [`App`](super::app::App) to route. Intents are carried out in
/// order, as soon as the feature returns.
pub enum Intent {
    Update(Update),
    /// Acts as if the action's key had been pressed.
    Act(Action),
    Open(Box<dyn Overlay>),
    Show(ScreenKind),
    /// Goes to a place on whichever screen is shown.
    Jump(Jump),
    OpenTrace(PathBuf),
    OpenEditor(Box<Editor>),
    CloseEditor(Ending),
    /// The workspace's files were read again.
    WorkspaceChanged,
    /// What the list of templates shows has changed.
    TemplatesChanged,
    FindingsChanged,
    NotesChanged,
}

/// Runs when `$EDITOR` has ended, with the reason if it failed.
type AfterEditor = Box<dyn FnOnce(Result<(), String>, &mut Shell)>;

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

pub struct Shell {
    pub setup: Setup,
    pub jobs: Jobs,
    /// The whole terminal, as of the last frame.
    pub area: Rect,
    intents: VecDeque<Intent>,
    effects: Vec<Effect>,
    notice: Option<Toned>,
    fatal: Option<Error>,
}

impl Shell {
    pub fn new(setup: Setup, sender: Sender<Wakeup>) -> Shell {
        Shell {
            setup,
            jobs: Jobs::new(sender),
            area: Rect::ZERO,
            intents: VecDeque::new(),
            effects: Vec::new(),
            notice: None,
            fatal: None,
        }
    }

    pub fn ask(&mut self, intent: Intent) {
        self.intents.push_back(intent);
    }

    /// Calls on the feature of type `F`, if it is open.
    pub fn send<F: Feature>(&mut self, change: impl FnOnce(&mut F, &mut Shell) + Send + 'static) {
        self.ask(Intent::Update(Update::to(change)));
    }

    /// Like [`Shell::send`], and warns if the change fails.
    pub fn attempt<F: Feature>(
        &mut self,
        change: impl FnOnce(&mut F, &mut Shell) -> Result<()> + Send + 'static,
    ) {
        self.send(|feature: &mut F, shell| {
            let done = change(feature, shell);
            shell.warn_if_failed(done);
        });
    }

    pub fn open(&mut self, overlay: impl Overlay) {
        self.ask(Intent::Open(Box::new(overlay)));
    }

    pub fn next_intent(&mut self) -> Option<Intent> {
        self.intents.pop_front()
    }

    pub fn perform(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn has_effects(&self) -> bool {
        !self.effects.is_empty()
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        self.effects.pop()
    }

    pub fn toggle_mouse(&mut self) {
        self.setup.mouse = !self.setup.mouse;
        self.perform(Effect::CaptureMouse);
        self.tell(if self.setup.mouse {
            "the mouse scrolls and selects rows"
        } else {
            "the mouse selects text"
        });
    }

    /// What the footer says until the next key.
    pub fn notice(&self) -> Option<&Toned> {
        self.notice.as_ref()
    }

    pub fn clear_notice(&mut self) {
        self.notice = None;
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

    pub fn warn_if_failed(&mut self, result: Result<(), impl Display>) {
        if let Err(error) = result {
            self.warn(error);
        }
    }

    /// With the data folder full, a change is made but cannot be undone.
    pub fn warn_if_unrecorded(&mut self, unrecorded: Option<Unrecorded>) {
        if let Some(unrecorded) = unrecorded {
            self.warn(format!("saved, but {unrecorded}"));
        }
    }

    /// Ends the program with an error.
    pub fn fail(&mut self, error: Error) {
        self.fatal = Some(error);
        self.perform(Effect::Quit);
    }

    pub fn has_failed(&self) -> bool {
        self.fatal.is_some()
    }

    /// The error that was given to [`Shell::fail`], if any.
    pub fn take_failure(&mut self) -> Result<()> {
        self.fatal.take().map_or(Ok(()), Err)
    }
}
