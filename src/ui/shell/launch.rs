//! What the interface is started with.

use std::path::PathBuf;
use std::sync::Arc;

use crate::checks::Checks;
use crate::config::Folders;
use crate::import::{Input, Maps};
use crate::replay::Today;
use crate::run::Options;
use crate::sources::Sources;
use crate::tokens::Models;
use crate::ui::theme::Theme;
use crate::workspace::Workspace;

/// Settings, validated before the terminal is touched.
pub struct Setup {
    pub folders: Folders,
    pub models: Arc<Models>,
    pub maps: Maps,
    pub theme: Theme,
    pub checks: Checks,
    pub sources: Vec<PathBuf>,
    pub mouse: bool,
    /// Where the picker looks for traces.
    pub trace_folder: PathBuf,
    /// The home whose coding agents' logs the picker also lists.
    pub home: Option<PathBuf>,
    /// Reads the variables that hold a model's address and key. Tests give it none.
    pub variable: fn(&str) -> Option<String>,
}

impl Setup {
    /// What a trace is read with. Nothing is checked.
    pub fn options(&self, workspace: Option<&Workspace>) -> Options {
        Options {
            models: self.models.clone(),
            maps: self.maps.clone(),
            sources: self.sources(),
            workspace: workspace.cloned(),
            checks: None,
        }
    }

    /// Whether there are any files to replay under.
    pub fn can_replay(&self, workspace: Option<&Workspace>) -> bool {
        workspace.is_some() || !self.sources.is_empty()
    }

    /// The files as they are saved, to replay under.
    pub fn today(&self, workspace: Option<&Workspace>) -> Today {
        Today::of(workspace).within(self.sources())
    }

    pub fn sources(&self) -> Sources {
        Sources {
            paths: self.sources.clone(),
            base: None,
            folders: self.folders.clone(),
        }
    }
}

/// What to open: the traces if there are any, else the workspace, else the picker.
pub struct Launch {
    pub setup: Setup,
    pub traces: Vec<Input>,
    /// The number that the user gave, which may be that of no turn.
    pub turn: Option<usize>,
    pub workspace: Option<Workspace>,
    /// Whether to start in the picker even if there is a workspace.
    pub pick: bool,
    /// Shown above the first turn.
    pub greeting: Option<String>,
}
