//! What analysis adds to a trace before anyone looks at it: matched sources, then traced trust.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Options, Run};
use crate::Result;
use crate::config::Folders;
use crate::model::Trace;
use crate::tokens::Models;
use crate::workspace::Workspace;

/// A [`Run`] for whoever has a whole trace at a time.
pub struct Refiner {
    sources: Vec<PathBuf>,
    folders: Folders,
    run: Option<Run>,
}

impl Refiner {
    pub fn new(sources: &[PathBuf], folders: &Folders) -> Refiner {
        Refiner {
            sources: sources.to_vec(),
            folders: folders.clone(),
            run: None,
        }
    }

    pub fn refine(
        &mut self,
        trace: &Trace,
        workspace: Option<&Workspace>,
        models: &Models,
    ) -> Result<Trace> {
        let mut run = match self.run.take() {
            Some(run) if trace.turns.starts_with(&run.recorded.turns, Arc::ptr_eq) => run,
            Some(run) => run.emptied(),
            None => Run::new(Options {
                models: Arc::new(models.clone()),
                folders: self.folders.clone(),
                sources: self.sources.clone(),
                workspace: workspace.cloned(),
                checks: None,
            })?,
        };
        if let Some(workspace) = workspace {
            run.set_workspace(workspace.clone(), &Default::default())?;
        }
        for turn in trace.turns.iter().skip(run.recorded.turns.len()) {
            run.append(turn.clone());
        }
        let refined = Trace {
            problems: trace.problems.clone(),
            ..run.trace().clone()
        };
        self.run = Some(run);
        Ok(refined)
    }
}
