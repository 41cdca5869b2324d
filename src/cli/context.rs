//! What every command needs: validated settings, and somewhere to write.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::output::Output;
use super::{Global, warn};
use crate::Result;
use crate::config::{Config, Folders};
use crate::import::{self, Input};
use crate::model::Trace;
use crate::refine::Refiner;
use crate::text::counted;
use crate::tokens::Models;
use crate::workspace::Workspace;

const MOST_PROBLEMS_SHOWN: usize = 20;

pub struct Context {
    pub folders: Folders,
    pub config: Config,
    pub models: Arc<Models>,
    /// The folder given with `-w`.
    pub workspace: Option<PathBuf>,
    /// The folders given with `--sources` and in the settings.
    pub sources: Vec<PathBuf>,
    pub out: Output,
}

impl Context {
    pub(super) fn new(global: Global) -> Result<Context> {
        let folders = Folders::of_user()?;
        let config = Config::load(&folders)?;
        Ok(Context {
            models: Arc::new(Models::load(&folders)?),
            workspace: global.workspace,
            sources: global.sources.into_iter().chain(config.existing_sources()).collect(),
            out: Output::new(global.color),
            folders,
            config,
        })
    }

    /// A trace as it was recorded. Skipped lines are reported on standard error.
    pub fn recorded_trace(&self, path: &Path) -> Result<Trace> {
        self.load(&[Input::named(path)])
    }

    pub fn load(&self, inputs: &[Input]) -> Result<Trace> {
        let trace = import::load(inputs, &self.models)?;
        trace.problems.iter().take(MOST_PROBLEMS_SHOWN).for_each(|problem| warn(format!("{problem}; skipped")));
        if trace.problems.len() > MOST_PROBLEMS_SHOWN {
            warn(format!("{} skipped in all", counted(trace.problems.len(), "line")));
        }
        Ok(trace)
    }

    /// As [`Context::recorded_trace`], with the sources and trust that analysis can add.
    pub fn trace(&self, path: &Path) -> Result<Trace> {
        self.refined(self.recorded_trace(path)?, self.workspace_near(Some(path))?.as_ref())
    }

    pub fn refined(&self, trace: Trace, workspace: Option<&Workspace>) -> Result<Trace> {
        Refiner::new(&self.sources).refine(&trace, workspace, &self.models)
    }

    /// The workspace named with `-w`, else the nearest above the current folder, else above the trace.
    pub fn workspace_near(&self, trace: Option<&Path>) -> Result<Option<Workspace>> {
        let nearest = || Workspace::find(Path::new(".")).or_else(|| Workspace::find(trace?));
        self.workspace.clone().or_else(nearest).map(|path| Workspace::open(&path)).transpose()
    }
}
