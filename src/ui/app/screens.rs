//! The screens, and which of them is shown.

use crate::ui::action::Action;
use crate::ui::screen::{Body, Screen, ScreenKind};
use crate::ui::trace::{TraceScreen, View};
use crate::ui::viewer::{Jump, Viewer};
use crate::ui::workspace::WorkspaceScreen;
use crate::workspace::Workspace;

pub struct Screens {
    pub kind: ScreenKind,
    pub trace: TraceScreen,
    pub workspace: Option<WorkspaceScreen>,
}

impl Screens {
    pub fn is_on_trace(&self) -> bool {
        self.kind == ScreenKind::Trace
    }

    /// The trace's screen, if it is the one shown.
    pub fn shown_trace(&self) -> Option<&TraceScreen> {
        self.is_on_trace().then_some(&self.trace)
    }

    /// Whether the screen that is shown would refuse the action, since it has a lone template.
    pub fn refuses(&self, action: Action) -> bool {
        let workspace = self.workspace.as_ref().filter(|_| !self.is_on_trace());
        matches!((workspace, action), (Some(screen), Action::Workspace(own)) if screen.refuses(own))
    }

    /// The trace's screen, if it is shown and has the transcript open.
    pub fn transcript(&mut self) -> Option<&mut TraceScreen> {
        (self.is_on_trace() && self.trace.view() == View::Transcript).then_some(&mut self.trace)
    }

    pub fn jump(&mut self, jump: Jump) {
        if self.is_on_trace() {
            self.trace.jump(jump);
        } else {
            self.viewer_mut().jump(jump);
        }
    }

    pub fn shown(&self) -> &dyn Screen {
        match (self.kind, &self.workspace) {
            (ScreenKind::Workspace, Some(screen)) => screen,
            _ => &self.trace,
        }
    }

    pub fn shown_mut(&mut self) -> &mut dyn Screen {
        match (self.kind, &mut self.workspace) {
            (ScreenKind::Workspace, Some(screen)) => screen,
            _ => &mut self.trace,
        }
    }

    pub fn viewer(&self) -> &Viewer {
        self.shown().viewer()
    }

    pub fn viewer_mut(&mut self) -> &mut Viewer {
        self.shown_mut().viewer_mut()
    }

    /// A workspace has no view but its viewer.
    pub fn body(&self) -> &dyn Body {
        match self.kind {
            ScreenKind::Trace => &self.trace,
            ScreenKind::Workspace => self.viewer(),
        }
    }

    pub fn body_mut(&mut self) -> &mut dyn Body {
        match self.kind {
            ScreenKind::Trace => &mut self.trace,
            ScreenKind::Workspace => self.viewer_mut(),
        }
    }

    /// The workspace's files, as they were last read.
    pub fn files(&self) -> Option<&Workspace> {
        self.workspace.as_ref().map(WorkspaceScreen::workspace)
    }

    pub fn show(&mut self, kind: ScreenKind) {
        self.kind = kind;
        // Job results go to the screen that is shown, so this one may have missed its document.
        self.viewer_mut().detail_mut().outdate();
    }
}
